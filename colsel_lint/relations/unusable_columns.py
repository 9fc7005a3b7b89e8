"""Columns that no model can use as they are: constants, identifiers and free text. The searches leave them out."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.table.columns import Column
from colsel_lint.table.privacy import MOST_NAMED_LEVELS, is_identifier_name
from colsel_lint.table.table import Table

# Names of row numbers. The whole name must match, since a price index is no label.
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
RANK_NAME = re.compile(r"(?i)rank(ing)?$|(^|[\W_])rank")
INTERCEPT_NAME = re.compile(r"(?i)\(?(const|constant|intercept|_?cons|bias|ones|1)\)?")
YEARS = (1500, 2200)  # whole numbers in this range are years, even if none repeats
FLOAT_NOISE = 1e-13  # relative; a column that varies by no more is constant
FEWEST_ROWS = 10  # among fewer, values are often distinct by chance
NEARLY_ALL = 0.9  # a label with a larger share of distinct values has about one row for each
# Distinct whole numbers without a telling name are serial numbers if random ones in the same range would repeat at
# least this often,
FEWEST_EXPECTED_REPEATS = 12
LOWEST_SERIAL = 1_000  # and if they start above this, since the steps of an experiment start lower,
HIGHEST_START = 10  # or run from below this to above that, as a count from 1 with some left out

# A "flag" has one value or else none.
UnfitKind = Literal["empty", "constant", "intercept", "flag", "row number", "label", "nearly a label", "text"]


class Unfit(NamedTuple):
    kind: UnfitKind
    present: int  # rows with a value


def find_unfit(table: Table, names: Sequence[str]) -> dict[str, Unfit]:
    found = {}
    for name in names:
        column = table.columns[name]
        present = table.rows - column.missing
        if kind := _constant_kind(column, present) or _label_kind(table, column, present):
            found[name] = Unfit(kind, present)
    return found


def find_unit_numbers(table: Table, names: Sequence[str]) -> dict[str, int]:
    """Whole numbers that repeat and are named as the codes of clients or patients, each with its distinct values."""
    named = [name for name in names if table.columns[name].whole and CODE_NAME.search(name)]
    named = [name for name in named if not TIME_NAME.search(name)]
    counts = {name: _distinct(table, table.columns[name]) for name in named}
    return {name: distinct for name, distinct in counts.items() if distinct > MOST_NAMED_LEVELS}


def may_be_rank(table: Table, name: str) -> bool:
    """Whether a column that counts the rows is not named as a label, and is out of order in the file."""
    column, sample = table.columns[name], table.sample
    if column.low != 1 or _is_named_label(table, column) or MAY_BE_CODE.search(name):
        return False
    steps = np.diff(sample[name][np.argsort(sample.rows)])
    return bool(steps.min() < 0 < steps.max())


def _constant_kind(column: Column, present: int) -> UnfitKind | None:
    if not present:
        return "empty"
    is_float = column.kind == "numeric" and not column.whole
    if column.high - column.low > (FLOAT_NOISE * abs(column.high) if is_float else 0):
        return None
    if column.missing:
        return "flag"
    return "intercept" if column.low == 1 and INTERCEPT_NAME.fullmatch(column.name) else "constant"


def _label_kind(table: Table, column: Column, present: int) -> UnfitKind | None:
    if column.kind == "text" or (column.kind == "categorical" and not column.level_numbers):
        distinct = _distinct(table, column)
        if distinct == present >= FEWEST_ROWS // 2:
            return "label"
        if distinct >= NEARLY_ALL * present and present >= FEWEST_ROWS:
            return "nearly a label"
        return "text" if column.kind == "text" else None
    if not column.whole:
        return None
    if _is_numbering(table, column):
        return "row number" if column.high - column.low == present - 1 else "label"
    if _is_named_label(table, column) and _distinct(table, column) >= NEARLY_ALL * present:
        return "nearly a label"
    return None


def _distinct(table: Table, column: Column) -> int:
    if column.levels:
        return sum(map(bool, column.counts))
    values = np.sort(table.column(column.name))[: table.rows - column.missing]
    return int(np.count_nonzero(np.diff(values))) + 1


def _is_named_label(table: Table, column: Column) -> bool:
    name = column.name
    if column.unnamed:
        return True
    if table.rows - column.missing < FEWEST_ROWS:
        return False
    if ROW_NAME.fullmatch(name) or CODE_NAME.search(name) or ENDS_IN_CODE.search(name):
        return True
    # "patient" is a label. A longer name that ends in the word for a unit, such as price_per_unit, is none.
    is_one_word = name.isalpha() and (name.islower() or name.isupper() or name.istitle())
    return is_one_word and is_identifier_name(name)


def _is_numbering(table: Table, column: Column) -> bool:
    """Whole numbers that never repeat, and whose name or range shows that they are no measurement."""
    span = column.high - column.low + 1
    are_years = YEARS[0] <= column.low and column.high <= YEARS[1] and not column.unnamed
    if column.missing or span < table.rows or are_years:
        return False
    if not (_is_named_label(table, column) or _has_serial_range(column, table.rows)):
        return False
    sampled = table.sample[column.name]
    return len(np.unique(sampled)) == len(sampled) and _distinct(table, column) == table.rows


def _has_serial_range(column: Column, rows: int) -> bool:
    if TIME_NAME.search(column.name) or RANK_NAME.search(column.name):
        return False
    span = column.high - column.low + 1
    if span == rows >= FEWEST_ROWS and column.low in (0, 1):
        return True
    expected_repeats = rows**2 / 2 / span
    is_long = column.low >= LOWEST_SERIAL or (column.low < HIGHEST_START and column.high >= LOWEST_SERIAL)
    return expected_repeats > FEWEST_EXPECTED_REPEATS and (is_long or bool(MAY_BE_CODE.search(column.name)))
