"""The reported score is the best of several candidates, compared on the same folds.

Each candidate's score is part skill and part luck, and the winner is more often a lucky one. The more candidates and
the fewer rows, the more its score overstates what new rows will give. In a plan, a list for any parameter declares a
search.

The rule is quiet when an outer loop repeats the whole search, or when the reported score comes from test rows. Test
rows that are set aside but not reported do not help.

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

from ._shared.procedure_findings import Fault, named, observe, places, require_evaluation, searches


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    require_evaluation(audit, ["cv", "test"], "score on held-out rows is")
    procedure = audit.procedure

    def word(fault: Fault) -> Observation:
        evaluation = fault.evaluation
        many = "several" if evaluation.candidates is None else f"{evaluation.candidates:,}"
        fix = "Cross-validate the whole search, or score its winner once on test rows."
        if procedure and procedure.live and fault.workflow not in audit.code:
            fix = "Cross-validate the whole search, and pass those folds as cv."
        elif procedure and evaluation.basis == "declared":
            fix = "Run the search inside an outer loop (nested = true), or report a score on test rows."
            if procedure.validation and procedure.validation.has_test_rows:
                fix = 'Report the score on the test rows (score = "test"), or nest the search.'
        return Observation(
            message=f"{named(evaluation)} gives the best score of {many} candidates, on the rows that picked it",
            fix=fix,
            basis=fault.basis,
            key=evaluation.key,
            locations=places((evaluation.chosen_at, "searched here"), (evaluation.location, "scored here")),
            evidence={"candidates": evaluation.candidates},
        )

    yield from observe(audit, lambda workflow: searches(workflow, "cv"), word, lambda lab, _: lab.scores("search"))


RULE = Rule(
    name="unnested-search",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("The best of several scores owes part of its lead to luck, and new rows will not repeat that part."),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
