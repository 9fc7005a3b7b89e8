"""A target that is one class exactly when any of some flags is set."""

from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Mask

FEWEST_IN_CLASS = 10
# Exceptions, as a share of the smaller class. A strong predictor has more, and labels that were corrected have fewer.
EXCEPTIONS = 0.06
SAMPLED_EXCEPTIONS = 2 * EXCEPTIONS
IMPURITY = 0.03  # rows of the other class on which a flag is set, for each row of its own class
FEWEST_FLAGGED = 3  # rows that each further flag must add
MOST_FLAGS = 30


class Flag(NamedTuple):
    column: str
    value: float
    is_equal: bool  # the flag is set where the column has the value, or else where it has another

    def is_set(self, values: Floats) -> Mask:
        is_set: Mask = (values == self.value) if self.is_equal else (np.abs(values - self.value) > 0)
        return is_set


class AnyFlag(NamedTuple):
    """The target is at this level when any of the flags is set."""

    flags: tuple[Flag, ...]
    level: float
    rows: int
    failing: int

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(flag.column for flag in self.flags)


def find_any_flags(target: TargetTable, skip: set[str]) -> list[AnyFlag]:
    """A class that needs all of some flags is found too, as the other class with any flag unset."""
    if len(target.distinct) != 2:
        return []
    flags = [flag for name in target.numbers.names if name not in skip for flag in _flags_of(target, name)]
    if not flags:
        return []
    is_set = np.array([flag.is_set(target.numbers[flag.column]) for flag in flags])
    for level, other_level in (target.distinct[::-1], target.distinct):
        in_class, outside = target.y == level, target.y == other_level
        is_pure = np.count_nonzero(is_set & outside, axis=1) <= IMPURITY * np.count_nonzero(is_set & in_class, axis=1)
        pure = np.flatnonzero(is_pure)
        chosen = np.sort(pure[_cover(is_set[pure], in_class)])
        smaller = min(in_class.sum(), outside.sum())
        missed = np.count_nonzero(in_class & ~is_set[chosen].any(axis=0))
        if len(chosen) < 2 or smaller < FEWEST_IN_CLASS or missed > SAMPLED_EXCEPTIONS * smaller:
            continue
        if rule := _confirm(target, tuple(flags[place] for place in chosen), float(level), len(flags)):
            return [rule]
    return []


def _flags_of(target: TargetTable, name: str) -> list[Flag]:
    """Each value of a column with two, or any value but 0 of a count."""
    column = target.table.columns[name]
    if len(column.levels) == 2 or (column.whole and column.high - column.low == 1):
        return [Flag(name, value, True) for value in target.read(name, np.array([column.high, column.low]))]
    if column.low == 0 and not column.levels:
        return [Flag(name, 0.0, False)]
    return []


def _cover(is_set: Mask, wanted: Mask) -> list[int]:
    """The flags that together are set on the wanted rows, chosen greedily."""
    chosen: list[int] = []
    uncovered = wanted
    while len(is_set) and len(chosen) < MOST_FLAGS:
        gains = np.count_nonzero(is_set & uncovered, axis=1)
        if gains.max() < FEWEST_FLAGGED:
            break
        chosen.append(int(gains.argmax()))
        uncovered = uncovered & ~is_set[chosen[-1]]
    return chosen


def _confirm(target: TargetTable, flags: tuple[Flag, ...], level: float, tried: int) -> AnyFlag | None:
    loaded = target.whole_columns([target.name, *(flag.column for flag in flags)])
    y = target.read(*next(loaded))
    any_set = np.zeros(len(y), bool)
    for flag, column in zip(flags, loaded, strict=True):
        any_set |= flag.is_set(target.read(*column))
    known = ~np.isnan(y)
    in_class, any_set = (y == level)[known], any_set[known]
    failing = int(np.count_nonzero(in_class != any_set))
    smaller = min(int(in_class.sum()), int((~in_class).sum()))
    if failing > EXCEPTIONS * smaller:
        return None
    # Among many sparse columns, some cover any small class by chance.
    surprise = chance.of_share(1 - failing / smaller, smaller / len(in_class), smaller)
    if not chance.clears_floor(surprise, smaller, float(tried) ** len(flags)):
        return None
    return AnyFlag(flags, level, len(in_class), failing)
