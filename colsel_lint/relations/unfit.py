"""Columns that no model can use as they are: constants, identifiers and free text. The searches leave them out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from colsel_lint.table.columns import Column
from colsel_lint.table.privacy import MOST_NAMED_LEVELS, is_identifier_name
from colsel_lint.table.table import Table

# Names of row numbers. An index or a number is a label only alone: a price index is not.
ROW_NAME = re.compile(r"(?i)index|idx|row([\W_]?(no|nr|num|number|names?))?|obs|unnamed: 0")
# order_id, OrderID, CLIENTNUM, "account no": these say that the numbers are codes, even if they repeat.
CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)|(client|customer|cust|account|acct|member|patient|subject|employee|user|policy|card"
    r"|loan|invoice|order|case|record|serial)[\W_]?(id|no|nr|num|number|key|code))$|[a-z](ID|Id)$"
)
MAY_BE_CODE = re.compile(r"(?i)(id|no|nr|num|number)$")  # studyid, but also lipid
ENDS_IN_CODE = re.compile(r"(?i)[\W_]code$")
# A capital X is not a time: R gives that name to its row numbers.
TIME_NAME = re.compile(r"(?i:time|year|date|day|week|month|quarter|period|epoch|^(t|ts|age)$)|^x$")
INTERCEPT_NAME = re.compile(r"(?i)\(?(const|constant|intercept|_?cons|bias|ones|1)\)?")
YEARS = (1500, 2200)
FEWEST_ROWS = 10
NEARLY_ALL = 0.9
FEWEST_MISSING_REPEATS = 12  # that random numbers in so tight a range would show
LOWEST_SERIAL = 1_000  # distinct whole numbers with no such name that start lower may be the steps of an experiment
FLOAT_NOISE = 1e-13  # relative; a column that varies by no more is constant
HIGHEST_START = 10  # serial numbers that start below this and pass LOWEST_SERIAL are a count from 1 with some left out


@dataclass(frozen=True)
class Unfit:
    kind: Literal["empty", "constant", "intercept", "flag", "row number", "label", "nearly a label", "text"]
    present: int


def find_unfit(table: Table, names: Sequence[str]) -> dict[str, Unfit]:
    found = (_unfit(table, table.columns[name]) for name in names)
    return {name: unfit for name, unfit in zip(names, found, strict=True) if unfit}


def find_unit_numbers(table: Table, names: Sequence[str]) -> dict[str, int]:
    """Whole numbers that repeat and are named as the codes of clients or patients, each with its distinct values."""
    named = [name for name in names if table.columns[name].whole and CODE_NAME.search(name)]
    named = [name for name in named if not TIME_NAME.search(name)]
    counts = {name: _distinct(table, table.columns[name]) for name in named}
    return {name: distinct for name, distinct in counts.items() if distinct > MOST_NAMED_LEVELS}


def _unfit(table: Table, column: Column) -> Unfit | None:
    present = table.rows - column.missing
    if not present:
        return Unfit("empty", present)
    noise = FLOAT_NOISE * abs(column.high) if column.kind == "numeric" and not column.whole else 0
    if column.high - column.low <= noise:
        if column.missing:
            return Unfit("flag", present)
        is_intercept = column.low == 1 and INTERCEPT_NAME.fullmatch(column.name)
        return Unfit("intercept" if is_intercept else "constant", present)
    if column.kind == "text" or (column.kind == "categorical" and not column.level_numbers):
        distinct = _distinct(table, column)
        if distinct == present >= FEWEST_ROWS // 2:
            return Unfit("label", present)
        if distinct >= NEARLY_ALL * present and present >= FEWEST_ROWS:
            return Unfit("nearly a label", present)
        return Unfit("text", present) if column.kind == "text" else None
    if not column.whole:
        return None
    if _is_numbering(table, column):
        return Unfit("row number" if column.high - column.low == present - 1 else "label", present)
    if _is_named_label(table, column) and _distinct(table, column) >= NEARLY_ALL * present:
        return Unfit("nearly a label", present)
    return None


def _distinct(table: Table, column: Column) -> int:
    if column.levels:
        return sum(map(bool, column.counts))
    values = np.sort(table.column(column.name))[: table.rows - column.missing]
    return int(np.count_nonzero(np.diff(values))) + 1


def _is_named_label(table: Table, column: Column) -> bool:
    name = column.name
    is_named = bool(ROW_NAME.fullmatch(name) or CODE_NAME.search(name) or ENDS_IN_CODE.search(name))
    # A name that ends in the word for a unit, as price_per_unit does, is no sign.
    is_named |= name.isalpha() and is_identifier_name(name) and (name.islower() or name.isupper() or name.istitle())
    return column.unnamed or (is_named and table.rows - column.missing >= FEWEST_ROWS)


def _is_numbering(table: Table, column: Column) -> bool:
    """Whole numbers that never repeat. A measurement can do that too, but only if its range leaves room."""
    span = column.high - column.low + 1
    are_years = YEARS[0] <= column.low and column.high <= YEARS[1] and not column.unnamed
    if column.missing or span < table.rows or are_years:
        return False
    if not _is_named_label(table, column):
        counts_from_start = span == table.rows >= FEWEST_ROWS and column.low in (0, 1)
        is_tight = table.rows**2 / 2 / span > FEWEST_MISSING_REPEATS
        is_long = column.low >= LOWEST_SERIAL or (column.low < HIGHEST_START and column.high >= LOWEST_SERIAL)
        is_serial = is_tight and (is_long or bool(MAY_BE_CODE.search(column.name)))
        if TIME_NAME.search(column.name) or not (counts_from_start or is_serial):
            return False
    sampled = table.sample[column.name]
    return len(np.unique(sampled)) == len(sampled) and _distinct(table, column) == table.rows
