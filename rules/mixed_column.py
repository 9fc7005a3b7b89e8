"""A column of numbers or dates holds some stray text, or infinities.

The column is still checked, with those cells as gaps. Usual spellings of "missing" do not count as stray.

## Fails

```python frame
frame = pd.DataFrame({"dose": rng.uniform(1, 9, 100).round(1).astype(str), "age": rng.integers(20, 80, 100)})
frame.loc[[5, 40], "dose"] = "<0.5"
```

## Passes

```python frame
frame = pd.DataFrame({"dose": rng.uniform(1, 9, 100).round(1), "age": rng.integers(20, 80, 100)})
```

## Fix

Turn the cells into numbers or gaps. If they mean something, such as a detection limit, record that in a column of its
own.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.words import count, listing


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data, words = audit.data, audit.words
    for name, column in sorted(data.table.columns.items()):
        if not (column.stray or column.infinite) or data.roles.role_of(name) not in ("feature", "target"):
            continue
        # Stray text in a column of labels would be a label too.
        shown = not words.redact and column.stray_examples and name not in data.unfit
        examples = f", such as {listing([words.label(text) for text in column.stray_examples[:2]])}" if shown else ""
        where = "" if words.redact else f" ({words.rows(column.stray_rows, column.stray)})"
        odd = [f"{count(column.stray, 'cell')} of other text{examples}{where}"] * bool(column.stray)
        odd += [count(column.infinite, "infinite value")] * bool(column.infinite)
        yield Observation(
            message=f"{name} is {'a date' if column.kind == 'date' else column.kind} but has {' and '.join(odd)}",
            fix="Correct those cells, or leave them empty. They were checked as gaps.",
            columns=(name,),
            evidence={"stray": column.stray, "infinite": column.infinite},
            private={"stray_rows": list(column.stray_rows)},
        )


RULE = Rule(
    name="mixed-column",
    check=check,
    order=30,
    severity=ByPurpose("warning"),
    why=ByPurpose("Most tools will read the whole column as text and treat each number as a category, or fail on it."),
)
