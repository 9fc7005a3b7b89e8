"""A feature labels rows or units and measures nothing.

It fires on text that differs on every row, and on whole numbers that never repeat, if they count the rows, are serial
numbers, or are named as an identifier. Years, times, ranks and measurements that merely happen to be distinct are left
alone. Labels that mostly differ are a note. A count that is out of order may be a rank, and is not advised away. All
of these are set aside from the other checks.

It also fires on client or patient numbers that repeat, such as `customer_id`, since a model reads them as quantities.
Those stay in the other checks, and are not advised away.

## Fails

```python frame
frame = pd.DataFrame({"order": range(1001, 1101), "load": rng.normal(size=100)})
```

## Passes

```python frame
frame = pd.DataFrame({"year": range(1921, 2021), "load": rng.normal(size=100)})
```

## Fix

Put it under `exclude`. If it marks the order of events, make it the plan's `time`; if it repeats, the plan's `group`.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.relations.keep import is_wanted
from colsel_lint.result import Drop
from colsel_lint.words import count


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    leaking = audit.leaking
    for name, unfit in audit.data.unfit.items():
        if name in leaking:
            continue
        rows = count(unfit.present, "row")
        if unfit.kind == "row number" and _may_be_rank(audit, name):
            yield Observation(
                message=f"{name} is a row number or a rank: it counts the {rows}, in another order than the file",
                fix=f"Exclude {name} if it only labels the rows. If it is a rank, keep it.",
                columns=(name,),
            )
        elif unfit.kind == "row number":
            yield _observe_label(audit, name, f"{name} is a row number: it counts the {rows}")
        elif unfit.kind == "label":
            yield _observe_label(audit, name, f"{name} has a different value on each of its {rows}")
        elif unfit.kind in ("nearly a label", "text"):
            yield Observation(
                message=f"{name} has too many different labels on its {rows} to be checked as a category",
                fix=f"Exclude {name}, or derive features from it.",
                columns=(name,),
                at_most="note",
            )
    for name, units in audit.data.unit_numbers.items():
        is_copy = any(copy.left == name for copy in audit.data.relations("copy"))  # which duplicate-column drops
        yield Observation(
            message=f"{name} numbers {count(units, 'unit')}, and a model would read those numbers as a quantity",
            fix=f"Make {name} the plan's group, or else list it under categorical or exclude.",
            columns=(name,),
            at_most="note" if is_copy else "error",
        )


def _may_be_rank(audit: Audit, name: str) -> bool:
    from colsel_lint.relations.unusable_columns import may_be_rank  # late, since a plan alone must not load numpy

    return may_be_rank(audit.data.table, name)


def _observe_label(audit: Audit, name: str, message: str) -> Observation:
    is_number = audit.data.table.columns[name].whole
    return Observation(
        message=message,
        fix=f"Exclude {name} from the features." if is_number else f"Exclude {name}, or derive features from it.",
        columns=(name,),
        drops=() if is_wanted(audit.roles, name) else (Drop(name, (), "it labels the rows"),),
    )


RULE = Rule(
    name="identifier-column",
    check=check,
    after=("target-leak",),  # an identifier that leaks is reported as a leak
    severity=ByPurpose("warning"),
    why=ByPurpose(
        "A model can memorise rows by it, or pick up the order in which they were collected. Neither carries over to "
        "new rows."
    ),
)
