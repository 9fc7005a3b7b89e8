"""A column of numbers or dates holds other text or infinite values.

The column is still checked, with those cells as missing values. The usual spellings of "missing", and the codes under
`[read] missing`, do not count as other text. Columns that hold the same other text share one finding. Whole
numbers among varied codes, such as 10001 and M7A, are read as labels and give no finding.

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

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.table.columns import Column

_SHOWN_EXAMPLES = 2
FIX_TEXT = (
    "Convert the cells that hold a value and empty those that hold none, or list a column of codes under categorical."
)
FIX_INFINITE = "Correct those cells, or leave them empty."


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    by_cause: dict[object, list[Column]] = {}
    for name, column in sorted(audit.data.table.columns.items()):
        if (column.stray or column.infinite) and audit.data.roles.role_of(name) in ("feature", "target"):
            cause = name if column.infinite else (column.kind, frozenset(column.stray_examples))
            by_cause.setdefault(cause, []).append(column)
    for columns in by_cause.values():
        yield _observation(audit, columns)


def _observation(audit: Audit, columns: Sequence[Column]) -> Observation:
    """One column with either fault, or several columns of one kind that hold the same other text."""
    first, names = columns[0], tuple(column.name for column in columns)
    stray = sum(column.stray for column in columns)
    faults = []
    if stray:
        faults.append(f"{count(stray, 'cell')} of other text{_examples(audit, columns)}{_rows(audit, columns)}")
    if first.infinite:
        faults.append(count(first.infinite, "infinite value"))
    if len(columns) == 1:
        subject = f"{first.name} is {'a date' if first.kind == 'date' else first.kind} but has"
    else:
        subject = f"{listing(names)} are {'dates' if first.kind == 'date' else first.kind} but have"
    first_rows = sorted({row for column in columns for row in column.stray_rows})[: len(first.stray_rows)]
    return Observation(
        message=f"{subject} {' and '.join(faults)}",
        fix=f"{FIX_TEXT if stray else FIX_INFINITE} They were checked as missing values.",
        columns=names,
        evidence={"stray": stray, "infinite": first.infinite},
        private={"stray_rows": first_rows},
    )


def _examples(audit: Audit, columns: Sequence[Column]) -> str:
    if not all(audit.labels.may_show(column.name) and column.name not in audit.data.unfit for column in columns):
        return ""
    return f", such as {listing([audit.words.label(text) for text in columns[0].stray_examples[:_SHOWN_EXAMPLES]])}"


def _rows(audit: Audit, columns: Sequence[Column]) -> str:
    """The rows of the other text, if they are the same in every column."""
    if audit.words.redact or len({(column.stray, column.stray_rows) for column in columns}) > 1:
        return ""
    return f" ({audit.words.rows(columns[0].stray_rows, columns[0].stray)})"


RULE = Rule(
    name="mixed-column",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("Most tools will read the whole column as text and treat each number as a category, or fail on it."),
)
