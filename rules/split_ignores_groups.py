"""The split cuts through rows that belong together.

Rows of one patient, customer or device resemble each other. If some of them train the model and others score it, the
model is rewarded for recognising the group. `kfold`, `stratified` and `holdout` split at random.

Under a split by time this is a note, since predicting later rows of known groups may be the task. Folds whose score is
not the reported one get a warning. If every group has one row, the rule passes. With `test_data`, it counts the test
rows whose group is also in the table; that is a note if the plan has a `time`.

In code that declares no group, it fires where `groups=` is passed to folds that ignore it, such as `cv=5` or `KFold`.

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
from ._shared.split_findings import BothTables, in_both_tables, judge_declared, judge_undeclared, test_table_finding

_FIX_OVER_TIME = "Nothing, if the model will meet these groups again. Otherwise hold out new groups."


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    column = audit.roles.group
    live = audit.procedure.live if audit.procedure else None
    if column is None and (live is None or live.groups is None):
        yield from judge_undeclared(audit, _has_groups, _describe_ignored_groups, "no group is declared")
        return

    def is_wrong(evaluation: Evaluation) -> bool:
        return evaluation.split != "group" and not evaluation.separates_groups and _groups_repeat(audit)

    def describe(evaluation: Evaluation) -> Observation:
        if evaluation.split == "time":
            fix = _FIX_OVER_TIME
        elif evaluation.basis == "declared" and not live:
            fix = 'Split by group: method = "group".'
        else:
            fix = "Split with GroupKFold or GroupShuffleSplit."
        return Observation(
            message=f"{evaluation.name} puts rows with the same {column or 'group'} on both sides of a split",
            fix=fix,
            columns=(column,) if column else (),
            evidence={"split": evaluation.split},
            at_most="note" if evaluation.split == "time" else "error",
        )

    groups = in_both_tables(audit, column)
    yield from judge_declared(audit, "group", is_wrong, describe, tables_compared=groups is not None)
    if column and groups:
        yield from _groups_in_both_tables(audit, column, groups)


def _groups_in_both_tables(audit: Audit, column: str, groups: BothTables) -> Iterator[Observation]:
    import numpy as np

    rows = int(np.isin(groups.test, groups.train).sum())
    problem = f"share their {column} with rows of {audit.data.table.path}"
    if rows and audit.roles.time:
        yield test_table_finding(audit, column, rows, problem, _FIX_OVER_TIME, "note")
    elif rows:
        yield test_table_finding(audit, column, rows, problem, f"Keep all rows of one {column} in the same table.")


def _has_groups(evaluation: Evaluation) -> bool:
    return evaluation.split == "group" or evaluation.ignored_groups is not None


def _describe_ignored_groups(evaluation: Evaluation) -> Observation | None:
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


def _groups_repeat(audit: Audit) -> bool:
    """False only where the table shows that every group has one row."""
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
