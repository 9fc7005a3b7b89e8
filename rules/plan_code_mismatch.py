"""The code does something that the plan denies.

A plan is only worth signing if it is true. This rule holds the scripts and notebooks in `code` against it, and fires
when the code

- fits a step on held-out rows, and the plan says that the step does not see them, or leaves the step out;
- tests chosen columns on the same rows, and the plan says `none`, `held-out` or `selective` for `p_values`;
- reports the best score of a search, and the plan says that the search is nested;
- compares choices on the test rows, and the plan says that they are used once;
- splits at random, and the plan splits by group or by time.

The leak itself is reported by its own rule. Code that is more careful than its plan is left alone, and so is whatever
a plan does not speak of. An unsupervised step that is left out of the plan gets a warning,
unless its leak is waived. Otherwise a waiver of the leak leaves this finding, since the plan is still untrue: make
`fit_on` say what the code does, and the waiver covers both.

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
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow
from colsel_lint.result import Finding, Location

from ._shared.leaking_fits import counterparts, kind_of, leaks
from ._shared.procedure_findings import places, searches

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


def _mismatch(says: str, said_at: Location, does: str, fact: Fit | Evaluation, topic: str) -> Observation:
    return Observation(
        message=f"the plan {says}, but {fact.name} ({fact.location}) {does}",
        fix="Change the code to match the plan, or correct the plan.",
        basis=fact.basis,
        key=f"{topic} {fact.key}",
        locations=places((said_at, "declared here"), (fact.location, "done here")),
    )


def _steps(plan: Procedure, code: Workflow, waived: Sequence[Finding]) -> Iterator[Observation]:
    declared = workflow_of(plan).fits
    fit_on = {step.key: plan.rows_of(step) for step in plan.steps}
    for leak in leaks(code):
        fit = leak.fits[0]
        does = f"is fitted on {fit.rows}, and {leak.evaluation.location} scores some of them as new"
        # Folds inside the non-test rows are no news to a plan that fits the step on those rows.
        admitting = {"all"} if leak.evaluation.kind == "test" else {"all", "non-test"}
        steps = counterparts(fit, declared)
        rule = f"{kind_of(fit)}-leak"
        accepted = any(one.rule == rule and str(one.locations[0]) == str(fit.location) for one in waived)
        if steps and not any(fit_on[step.key] in admitting for step in steps):
            denial = _mismatch(f"fits {steps[0].name} on {steps[0].rows}", steps[0].location, does, fit, "step")
            truth = "all" if leak.evaluation.kind == "test" or fit.rows == "all rows" else "non-test"
            fix = f'The leak is waived, but the plan denies it. Say fit_on = "{truth}".'
            yield replace(denial, fix=fix) if accepted else denial
        elif not steps and (plan.steps or plan.model) and not (accepted and kind_of(fit) == "preprocessing"):
            omission = _mismatch("has no such step", plan.place("code"), does, fit, "step")
            yield replace(omission, at_most="warning" if kind_of(fit) == "preprocessing" else "error")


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
    for search in searches(code, "cv") if validation.nested else ():
        does = "reports the best score of a search with no outer loop"
        yield _mismatch("nests its search", plan.place("validation.nested"), does, search.evaluation, "search")
    for reuse in searches(code, "test") if validation.has_test_rows and validation.test_uses == 1 else ():
        said_at = plan.place("validation.test_uses", "validation.test_size", "validation.test_data")
        yield _mismatch("uses the test rows once", said_at, "compares choices on them", reuse.evaluation, "test")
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
