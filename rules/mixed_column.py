"""A column of numbers or dates holds other text or infinite values.

The column is still checked, with those cells as missing values. The usual spellings of "missing", and the codes under
`[read] missing`, do not count as other text.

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

Turn the cells into numbers, or leave them empty. If a word such as "refused" stands for a missing value, list it under
`[read] missing`. If the cells mean something, such as a detection limit, record that in a column of its own.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.words import count, listing


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = audit.data
    for name, column in sorted(data.table.columns.items()):
        if data.roles.role_of(name) not in ("feature", "target"):
            continue
        faults = []
        if column.stray:
            faults.append(_other_text(audit, name))
        if column.infinite:
            faults.append(count(column.infinite, "infinite value"))
        if not faults:
            continue
        yield Observation(
            message=f"{name} is {'a date' if column.kind == 'date' else column.kind} but has {' and '.join(faults)}",
            fix="Correct those cells, or leave them empty. They were checked as missing values.",
            columns=(name,),
            evidence={"stray": column.stray, "infinite": column.infinite},
            private={"stray_rows": list(column.stray_rows)},
        )


def _other_text(audit: Audit, name: str) -> str:
    column, words = audit.data.table.columns[name], audit.words
    text = f"{count(column.stray, 'cell')} of other text"
    if column.stray_examples and audit.labels.may_show(name) and name not in audit.data.unfit:
        text += f", such as {listing([words.label(example) for example in column.stray_examples[:2]])}"
    if not words.redact:
        text += f" ({words.rows(column.stray_rows, column.stray)})"
    return text


RULE = Rule(
    name="mixed-column",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("Most tools will read the whole column as text and treat each number as a category, or fail on it."),
)
