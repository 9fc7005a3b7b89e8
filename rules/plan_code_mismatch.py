"""The code does something that the plan denies.

The rule compares the scripts and notebooks in `code` with the plan. It fires when the code

- fits a step on held-out rows, and the plan says that the step does not see them, or leaves the step out;
- tests chosen columns on the same rows, and the plan says `none`, `held-out` or `selective` for `p_values`;
- reports the best score of a search, and the plan says that the search is nested;
- compares choices on the test rows, and the plan says that they are used once;
- splits at random, and the plan splits by group or by time.

The leak itself is reported by its own rule. Code that is more careful than its plan is left alone. An unsupervised step
that the plan leaves out gets a warning, unless its leak is waived. Any other waiver of a leak leaves this finding,
since the plan is still untrue: make `fit_on` say what the code does, and the waiver covers both.

## Fails

```toml
code = ["train.py"]

[[steps]]
method = "anova"
fit_on = "train"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

table = pd.read_csv("data.csv")
X, y = table.drop(columns="y"), table["y"]
print(cross_val_score(LogisticRegression(), SelectKBest().fit_transform(X, y), y))
```

## Passes

```toml
code = ["train.py"]

[[steps]]
method = "anova"
fit_on = "train"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

table = pd.read_csv("data.csv")
X, y = table.drop(columns="y"), table["y"]
print(cross_val_score(make_pipeline(SelectKBest(), LogisticRegression()), X, y))
```

## Fix

Change the code to do what the plan says. If the code is right, correct the plan.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Rule, Settings, Skipped
from colsel_lint.plan.procedure_description import describe_procedure
from colsel_lint.plan.procedure_facts import workflow_of
from colsel_lint.plan.workflow import ALL_ROWS, Evaluation, Fit, Workflow
from colsel_lint.result import Finding, Location

from ._shared.leaking_fits import counterparts, leak_kind, leaks
from ._shared.procedure_findings import places
from ._shared.procedure_searches import searches

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Procedure


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    plan = audit.procedure
    if plan is None or not audit.code:
        raise Inapplicable("needs a plan that names its code")
    if not describe_procedure(plan) and "reporting.p_values" not in plan.places:
        raise Inapplicable("the plan declares no procedure")
    if not any(code.fits or code.evaluations for code in audit.code):
        raise Skipped("nothing was traced in the code")
    for code in audit.code:
        for observation in (*_steps(plan, code, audit.waived), *_p_values(plan, code), *_validation(plan, code)):
            yield replace(observation, key=f"{code.path.rpartition('/')[2]} {observation.key}")


def _mismatch(says: str, declared_at: Location, does: str, fact: Fit | Evaluation, topic: str) -> Observation:
    return Observation(
        message=f"the plan {says}, but {fact.name} ({fact.location}) {does}",
        fix="Change the code to match the plan, or correct the plan.",
        basis=fact.basis,
        key=f"{topic} {fact.key}",
        locations=places((declared_at, "declared here"), (fact.location, "done here")),
    )


def _steps(plan: Procedure, code: Workflow, waived: Sequence[Finding]) -> Iterator[Observation]:
    declared = workflow_of(plan).fits
    fit_on = {step.key: plan.rows_of(step) for step in plan.steps}
    for leak in leaks(code):
        fit, is_test = leak.fits[0], leak.evaluation.kind == "test"
        if fit.undersamples:
            continue  # it leaks nothing
        does = f"is fitted on {fit.rows}, and {leak.evaluation.location} scores some of them as new"
        steps = counterparts(fit, declared)
        # A plan that fits the step on the non-test rows admits that it sees the folds within them.
        admitting = {"all"} if is_test else {"all", "non-test"}
        if any(fit_on[step.key] in admitting for step in steps):
            continue
        if steps:
            denial = _mismatch(f"fits {steps[0].name} on {steps[0].rows}", steps[0].location, does, fit, "step")
            if _is_waived(fit, waived):
                true_rows = "all" if is_test or fit.rows == ALL_ROWS else "non-test"
                denial = replace(denial, fix=f'The leak is waived, but the plan denies it. Say fit_on = "{true_rows}".')
            yield denial
        elif plan.steps or plan.model:
            omission = _mismatch("has no such step", plan.place("code"), does, fit, "step")
            if leak_kind(fit) != "preprocessing":
                yield omission
            elif not _is_waived(fit, waived):
                yield replace(omission, at_most="warning")


def _is_waived(fit: Fit, waived: Sequence[Finding]) -> bool:
    rule = f"{leak_kind(fit)}-leak"
    return any(finding.rule == rule and str(finding.locations[0]) == str(fit.location) for finding in waived)


def _p_values(plan: Procedure, code: Workflow) -> Iterator[Observation]:
    claim = plan.reporting.p_values
    if "reporting.p_values" not in plan.places or claim in ("same-rows", "exploratory"):
        return
    for evaluation in code.evaluations:
        selectors = [fit for fit in evaluation.exposed if fit.role == "select" and fit.saw_target]
        if evaluation.kind == "p-values" and selectors:
            does = f"gives ordinary ones on the rows where {selectors[0].name} chose the columns"
            says = f"reports {'no' if claim == 'none' else claim} p-values"
            mismatch = _mismatch(says, plan.place("reporting.p_values"), does, evaluation, "p-values")
            yield replace(mismatch, basis=selectors[0].basis)
            return


def _validation(plan: Procedure, code: Workflow) -> Iterator[Observation]:
    validation = plan.validation
    if validation is None:
        return
    if validation.nested:
        for search in searches(code, "cv"):
            does = "reports the best score of a search with no outer loop"
            yield _mismatch("nests its search", plan.place("validation.nested"), does, search.evaluation, "search")
    if validation.has_test_rows and validation.test_uses == 1:
        for reuse in searches(code, "test"):
            place = plan.place("validation.test_uses", "validation.test_size", "validation.test_data")
            yield _mismatch("uses the test rows once", place, "compares choices on them", reuse.evaluation, "test")
    random = next((evaluation for evaluation in code.evaluations if evaluation.split == "random"), None)
    if random and validation.method in ("group", "time"):
        yield _mismatch(f"splits by {validation.method}", validation.location, "scores a random split", random, "split")


RULE = Rule(
    name="plan-code-mismatch",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose("What this audit says of the plan, and any sign-off that rests on it, does not hold for the code."),
    after=("selection-leak", "resampling-leak", "preprocessing-leak"),  # a waived leak is no mismatch
)
