"""Ordinary p-values are reported for columns that were selected on the same rows.

An ordinary p-value or confidence interval assumes that its column was fixed before anyone looked at the target. A
column that was kept because it fits well will fit well when it is tested, whether or not it matters. Selecting inside
the folds corrects the score but not the p-values. Neither does a multiple-testing correction over the columns that are
left. A lasso model selects too.

The rule does not fire for columns that were fixed in advance, selected on other rows, or selected without the target.
It gives a note for p-values that the plan calls `exploratory`, and for a target-encoded column, which was built from
the target but not selected.

## Fails

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "forward"
fit_on = "train"

[reporting]
p_values = "same-rows"
```

## Passes

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "forward"
fit_on = "non-test"

[validation]
test_size = 0.5

[reporting]
p_values = "held-out"
```

## Fix

Report the selection-adjusted p-values and intervals that `--measure` computes, and declare `p_values = "selective"`.
List the exposure and the known confounders in `force`, so that no step can remove them. Or select the columns on one
part of the rows and test them on the other. If the numbers only guide further work, declare `p_values = "exploratory"`.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.plan.workflow import Workflow
from colsel_lint.words import listing

from ._shared.procedure_findings import Fault, named, observe, places, require_evaluation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    require_evaluation(audit, ["p-values"], "confirmatory p-values are")
    exploratory = audit.procedure is not None and audit.procedure.reporting.p_values == "exploratory"

    def word(fault: Fault) -> Observation:
        fits, evaluation = fault.fits, fault.evaluation
        chose = fits[0].role == "select"
        names = listing(list(dict.fromkeys(fit.name for fit in fits)), most=3)
        return Observation(
            message=f"{names} {'chose' if chose else 'built'} columns from the targets of the rows "
            f"on which {named(evaluation)} then reports ordinary p-values",
            fix="Report the selection-adjusted p-values that --measure computes, test the columns on other rows, "
            "or label these p-values as exploratory.",
            basis=fault.basis,
            key=fits[0].key,
            locations=places(
                *((fit.location, "chosen here") for fit in fits[:3]), (evaluation.location, "tested here")
            ),
            evidence={"steps": [fit.name for fit in fits]},
            at_most="error" if chose and not exploratory else "note",
        )

    yield from observe(
        audit,
        _find,
        word,
        lambda lab, _: lab.p_values(),
        same=lambda declared, traced: declared.fits[0].role == traced.fits[0].role,
    )


def _find(workflow: Workflow) -> Iterator[Fault]:
    """A selection that is tested again and again, as in backward elimination, is one fault."""
    blamed: set[str] = set()
    for evaluation in workflow.evaluations:
        seen = [fit for fit in evaluation.exposed if fit.saw_target and evaluation.kind == "p-values"]
        fits = [fit for fit in seen if fit.role == "select"] or [fit for fit in seen if fit.role == "prepare"]
        if fits and not any(fit.key in blamed for fit in fits):
            yield Fault(workflow, evaluation, tuple(fits))
        blamed.update(fit.key for fit in fits)


RULE = Rule(
    name="post-selection-pvalues",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose(
        "Columns that were kept for looking significant will look significant. The p-values are too small, the "
        "intervals too narrow and the coefficients too large."
    ),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
