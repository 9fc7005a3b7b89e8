"""The reported score is the best of several candidates, compared on the same folds.

Each candidate's score is partly chance, and the winner is more often a lucky one. The more candidates and the fewer
rows, the more its score overstates what new rows will give. In a plan, a list for any parameter declares a search.

The rule passes when an outer loop repeats the whole search, or when the reported score comes from test rows. In code,
it passes when the winner is scored on rows that the search did not see.

## Fails

```toml
data = "data.csv"
target = "y"

[model]
method = "ridge"
alpha = [0.1, 1, 10]

[validation]
method = "kfold"
```

## Passes

```toml
data = "data.csv"
target = "y"

[model]
method = "ridge"
alpha = [0.1, 1, 10]

[validation]
method = "kfold"
nested = true
```

## Fix

Cross-validate the search itself, as in `cross_val_score(GridSearchCV(...), X, y)`, or score the winner once on rows
that were set aside.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings

from ._shared.procedure_findings import Fault, named, observe, places, require_evaluation
from ._shared.procedure_searches import candidate_count, searches


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    require_evaluation(audit, ["cv", "test"], "score on held-out rows is")

    def describe(fault: Fault) -> Observation:
        evaluation = fault.evaluation
        return Observation(
            message=f"{named(evaluation)} gives the best score of {candidate_count(evaluation)} candidates, "
            "on the rows that picked it",
            fix=_fix(audit, fault),
            basis=fault.basis,
            key=evaluation.key,
            locations=places((evaluation.chosen_at, "searched here"), (evaluation.location, "scored here")),
            evidence={"candidates": evaluation.candidates},
        )

    yield from observe(
        audit,
        lambda workflow: searches(workflow, "cv"),
        describe,
        measure=lambda experiments, _: experiments.scores("search"),
    )


def _fix(audit: Audit, fault: Fault) -> str:
    procedure = audit.procedure
    if procedure and procedure.live and fault.workflow not in audit.code:
        return "Cross-validate the whole search, and pass those folds as cv."
    if procedure is None or fault.evaluation.basis != "declared":
        return "Cross-validate the whole search, or score its winner once on test rows."
    if procedure.validation and procedure.validation.has_test_rows:
        return 'Report the score on the test rows (score = "test"), or nest the search.'
    return "Run the search inside an outer loop (nested = true), or report a score on test rows."


RULE = Rule(
    name="unnested-search",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("The best of several scores owes part of its lead to luck, and new rows will not repeat that part."),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
