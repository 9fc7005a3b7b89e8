"""Choices were made on the test rows.

Test rows give an unbiased score once. If models, columns, settings or cut-offs were compared on them, they have served
as validation rows, and the best score among those is too good. A plan declares this with `test_uses`. In code, all
the comparisons on the same test rows are one finding.

## Fails

```toml
data = "data.csv"
target = "y"

[validation]
test_size = 0.2
test_uses = 12

[reporting]
score = "test"
```

## Passes

```toml
data = "data.csv"
target = "y"

[validation]
test_size = 0.2
test_uses = 1

[reporting]
score = "test"
```

## Fix

Make every choice by cross-validation on the other rows. Test rows that are already spent cannot be restored: score
the final model on new ones.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings

from ._shared.procedure_findings import Fault, absent, observe, places, workflows
from ._shared.procedure_searches import candidate_count, searches


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    if not any(evaluation.kind == "test" for workflow in workflows(audit) for evaluation in workflow.evaluations):
        raise absent(audit, "no test rows are declared or traced")
    yield from observe(audit, lambda workflow: searches(workflow, "test"), _describe)


def _describe(fault: Fault) -> Observation:
    evaluation = fault.evaluation
    return Observation(
        message=f"{candidate_count(evaluation)} choices were compared on the test rows, "
        "so these no longer stand for new rows",
        fix="Compare the choices by cross-validation on the other rows, and score the winner once on fresh test rows.",
        basis=fault.basis,
        key=evaluation.key,
        locations=places(
            (evaluation.chosen_at, "chosen here"),
            (evaluation.location, "scored here"),
            *((other.chosen_at, "chosen here too") for other in fault.repeats),
        ),
        evidence={"candidates": evaluation.candidates},
    )


RULE = Rule(
    name="test-set-reuse",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose("Rows that steered a choice cannot also judge it. Nothing is left to show how the model will do."),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
