"""Ordinary p-values are reported for columns that were selected on the same rows.

An ordinary p-value or confidence interval assumes that its column was chosen without looking at the target. A column
that was kept because it fits well will also fit well in its test, whether or not it matters. Selecting inside the folds
corrects the score but not the p-values, and neither does a multiple-testing correction over the kept columns. A lasso
model counts as a selection.

Columns that were fixed in advance, selected on other rows, or selected without the target are fine. The finding is a
note for p-values that the plan calls `exploratory`, and for a target-encoded column.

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

MOST_NAMED_STEPS = 3


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    require_evaluation(audit, ["p-values"], "confirmatory p-values are")
    is_exploratory = audit.procedure is not None and audit.procedure.reporting.p_values == "exploratory"
    yield from observe(
        audit,
        _find_faults,
        lambda fault: _observation(fault, is_exploratory),
        lambda experiments, _: experiments.p_values(),
        same=lambda declared, traced: declared.fits[0].role == traced.fits[0].role,
    )


def _find_faults(workflow: Workflow) -> Iterator[Fault]:
    """A selection that is tested again and again, as in backward elimination, is one fault."""
    reported: set[str] = set()
    for evaluation in workflow.evaluations:
        if evaluation.kind != "p-values":
            continue
        supervised = [fit for fit in evaluation.exposed if fit.saw_target]
        selections = [fit for fit in supervised if fit.role == "select"]
        fits = selections or [fit for fit in supervised if fit.role == "prepare"]
        if fits and reported.isdisjoint(fit.key for fit in fits):
            yield Fault(workflow, evaluation, tuple(fits))
        reported.update(fit.key for fit in fits)


def _observation(fault: Fault, is_exploratory: bool) -> Observation:
    fits, evaluation = fault.fits, fault.evaluation
    is_selection = fits[0].role == "select"
    names = listing(list(dict.fromkeys(fit.name for fit in fits)), most=MOST_NAMED_STEPS)
    verb = "chose" if is_selection else "built"
    chosen_at = [(fit.location, "chosen here") for fit in fits[:MOST_NAMED_STEPS]]
    return Observation(
        message=f"{names} {verb} columns using the target, "
        f"and {named(evaluation)} reports ordinary p-values on the same rows",
        fix="Report the selection-adjusted p-values that --measure computes, test the columns on other rows, "
        "or label these p-values as exploratory.",
        basis=fault.basis,
        key=fits[0].key,
        locations=places(*chosen_at, (evaluation.location, "tested here")),
        evidence={"steps": [fit.name for fit in fits]},
        at_most="error" if is_selection and not is_exploratory else "note",
    )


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
