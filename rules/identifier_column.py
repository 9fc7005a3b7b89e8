"""A feature labels the rows instead of measuring anything.

It fires on text that differs on every row, and on whole numbers that never repeat although their range is too tight
for that to be chance, or whose name says that they are a label. Years, times and measurements that merely happen to be
distinct are left alone. Labels that mostly differ are a note. All of these are set aside from the other checks.

## Fails

```python frame
frame = pd.DataFrame({"order": range(1001, 1101), "load": rng.normal(size=100)})
```

## Passes

```python frame
frame = pd.DataFrame({"year": range(1921, 2021), "load": rng.normal(size=100)})
```

## Fix

Put it under `exclude`. If it marks the order of events, make it the plan's `time`.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.result import Drop
from colsel_lint.words import count


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    for name, unfit in audit.data.unfit.items():
        rows = count(unfit.present, "row")
        if unfit.kind in ("row number", "label"):
            what = (
                f"is a row number: it counts the {rows}"
                if unfit.kind == "row number"
                else f"has a different value on each of its {rows}"
            )
            yield Observation(
                message=f"{name} {what}",
                fix=f"Exclude {name} from the features.",
                columns=(name,),
                drops=() if name in audit.roles.keep else (Drop(name, (), "it labels the rows"),),
            )
        elif unfit.kind in ("nearly a label", "text"):
            yield Observation(
                message=f"{name} has too many different labels on its {rows} to be checked as a category",
                fix=f"Exclude {name}, or derive features from it.",
                columns=(name,),
                at_most="note",
            )


RULE = Rule(
    name="identifier-column",
    check=check,
    order=20,
    severity=ByPurpose("warning"),
    why=ByPurpose(
        "A model can memorise rows by it, or pick up the order in which they were collected. Neither carries over to "
        "new rows."
    ),
)
