"""The split cuts through rows that belong together.

Rows of one patient, customer or device resemble each other. When some are used to train and others to score, the
model is rewarded for recognising the group, which it cannot do for a new one. `kfold`, `stratified` and `holdout`
split at random.

Under a split by time this is a note, since predicting the later rows of known groups may be the very task. Folds
whose score is not the reported one get a warning. If every group has one row, nothing is cut. With `test_data`,
it counts the test rows whose group is also in the table: a note, if the plan has a `time`.

In code that declares nothing, it fires where `groups=` is passed to folds that ignore it, such as `cv=5` or `KFold`.

## Fails

```toml
data = "data.csv"
target = "y"
group = "patient"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

visits = pd.read_csv("data.csv")
print(cross_val_score(Ridge(), visits[["dose", "age"]], visits["y"], groups=visits["patient"], cv=5))
```

## Passes

```toml
data = "data.csv"
target = "y"
group = "patient"

[validation]
method = "group"
```

```python script
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_score

visits = pd.read_csv("data.csv")
print(cross_val_score(Ridge(), visits[["dose", "age"]], visits["y"], groups=visits["patient"], cv=GroupKFold()))
```

## Fix

Keep each group on one side of every split, with `GroupKFold`, `StratifiedGroupKFold` or `GroupShuffleSplit`.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.plan.workflow import Evaluation

from ._shared.procedure_findings import named, places
from ._shared.split_findings import across_files, in_test_file, judge_code_splits, judge_splits

_OVER_TIME = "Nothing, if the model will meet these groups again. Otherwise hold out new groups."


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    column, live = audit.roles.group, audit.procedure and audit.procedure.live
    if column is None and not (live and live.groups is not None):
        yield from judge_code_splits(audit, _has_groups, _ignored_in_code, "no group is declared")
        return
    same = f"the same {column}" if column else "the same group"

    def word(evaluation: Evaluation) -> Observation:
        in_plan = evaluation.basis == "declared" and not live
        by_time = evaluation.split == "time"
        fix = 'Split by group: method = "group".' if in_plan else "Split with GroupKFold or GroupShuffleSplit."
        return Observation(
            message=f"{evaluation.name} puts rows with {same} on both sides of a split",
            fix=_OVER_TIME if by_time else fix,
            columns=(column,) if column else (),
            evidence={"split": evaluation.split},
            at_most="note" if by_time else "error",
        )

    groups = across_files(audit, column)
    yield from judge_splits(audit, "group", lambda each: each.split != "group" and _repeats(audit), word, bool(groups))
    if column and groups:
        import numpy as np

        if known := int(np.isin(groups[1], groups[0]).sum()):
            have = f"share their {column} with rows of {audit.data.table.path}"
            fix = _OVER_TIME if audit.roles.time else f"Keep all rows of one {column} in the same table."
            yield in_test_file(audit, column, known, have, fix, "note" if audit.roles.time else "error")


def _has_groups(evaluation: Evaluation) -> bool:
    return evaluation.split == "group" or evaluation.ignored_groups is not None


def _ignored_in_code(evaluation: Evaluation) -> Observation | None:
    if evaluation.ignored_groups is None:
        return None
    return Observation(
        message=f"groups are passed to folds that ignore them, so {named(evaluation)} scores known groups",
        fix="Pass cv=GroupKFold() or StratifiedGroupKFold(). Other splitters, and a number of folds, ignore groups.",
        basis=evaluation.basis,
        key=evaluation.key,
        locations=places((evaluation.ignored_groups, "split here"), (evaluation.location, "scored here")),
        evidence={"split": evaluation.split},
    )


def _repeats(audit: Audit) -> bool:
    if audit.measurements is None or audit.roles.group is None:
        return True
    table = audit.measurements.table
    if table.rows < table.total_rows:  # a sample may hold one row of each group
        return True
    import numpy as np

    labels = table.column(audit.roles.group)
    return len(np.unique(labels, equal_nan=False)) < len(labels)


RULE = Rule(
    name="split-ignores-groups",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose("The score shows how well the model does on groups that it knows, and says little about new ones."),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
