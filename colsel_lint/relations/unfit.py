"""Columns that no model can use as they are: constants, row labels and free text. The searches leave them out."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from colsel_lint.table.columns import Column
from colsel_lint.table.table import Table

# order_id, OrderID, "row no". An index or a number is a label only alone or of something: a price index is not.
LABEL_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)|^(index|idx|key|row|rownames?|no|nr|number|obs|unnamed: 0)"
    r"|(row|serial|order|record|case|account|customer|employee|invoice|patient)[\W_]?(no|nr|num|number|key))$"
    r"|[a-z](ID|Id)$"
)
# A capital X is not a time: R gives that name to its row numbers.
TIME_NAME = re.compile(r"(?i:time|year|date|day|week|month|quarter|period|epoch|^(t|ts|age)$)|^x$")
FEWEST_ROWS = 10
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Unfit:
    kind: Literal["empty", "constant", "flag", "row number", "label", "nearly a label", "text"]
    present: int


def find_unfit(table: Table, names: list[str]) -> dict[str, Unfit]:
    found = {}
    for name in names:
        column = table.columns[name]
        present = table.rows - column.missing
        if not present:
            found[name] = Unfit("empty", present)
        elif column.low == column.high:
            found[name] = Unfit("flag" if column.missing else "constant", present)
        elif column.kind == "text" or (column.kind == "categorical" and not column.level_numbers):
            distinct = _distinct_share(table, column)
            if distinct == 1 and present >= FEWEST_ROWS // 2:
                found[name] = Unfit("label", present)
            elif distinct >= NEARLY_ALL and present >= FEWEST_ROWS:
                found[name] = Unfit("nearly a label", present)
            elif column.kind == "text":
                found[name] = Unfit("text", present)
        elif column.whole and _is_numbering(table, column):
            found[name] = Unfit("row number" if column.high - column.low == present - 1 else "label", present)
        elif column.whole and _is_named_label(table, column) and _distinct_share(table, column) >= NEARLY_ALL:
            found[name] = Unfit("nearly a label", present)
    return found


def _distinct_share(table: Table, column: Column) -> float:
    present = table.rows - column.missing
    if column.levels:
        return sum(map(bool, column.counts)) / present
    values = np.sort(table.column(column.name))[:present]
    return float(np.count_nonzero(np.diff(values)) + 1) / present


def _is_named_label(table: Table, column: Column) -> bool:
    return column.unnamed or (bool(LABEL_NAME.search(column.name)) and table.rows - column.missing >= FEWEST_ROWS)


def _is_numbering(table: Table, column: Column) -> bool:
    """Whole numbers that never repeat. A measurement can do that too, but only if its range leaves room."""
    span = column.high - column.low + 1
    if column.missing or span < table.rows or (column.low >= 1500 and column.high <= 2200 and not column.unnamed):
        return False
    expected_repeats = table.rows**2 / 2 / span
    counts_from_start = span == table.rows and column.low in (0, 1) and table.rows >= FEWEST_ROWS
    named = _is_named_label(table, column)
    if not named and (TIME_NAME.search(column.name) or not (counts_from_start or expected_repeats > 12)):
        return False
    sampled = table.sample[column.name]
    return len(np.unique(sampled)) == len(sampled) and _distinct_share(table, column) == 1
