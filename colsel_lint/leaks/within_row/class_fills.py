"""Missing values that were filled in with the mean or median of the row's own class."""

from collections.abc import Iterator
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import FLOAT_ERROR
from colsel_lint.leaks.feature_matrix import blocks
from colsel_lint.leaks.group_keys import equal_values_before
from colsel_lint.leaks.target_table import TargetTable, rows_of_each_class
from colsel_lint.stats.arrays import Floats, Mask

SCREENED_ROWS = 512  # of each of two classes
FEWEST_FILLED = 8  # rows of each of two classes
IMPURITY = 0.1  # other classes may have the same value by chance, but at most this often, relative to the class
FEWEST_VALUES = 20  # among fewer, each class has a commonest value by nature
SPIKE = 3  # the filled value is this many times as common as the next
# A few measured values may equal the median, and leaving them out moves it to a neighbour within these quantiles.
AROUND_MEDIAN = (0.48, 0.52)


class ClassFill(NamedTuple):
    feature: str
    statistic: Literal["mean", "median"]
    rows: int  # that hold their class's value

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.feature,)


def find_class_fills(target: TargetTable, skip: set[str]) -> Iterator[ClassFill]:
    for name, feature, y in target.whole_with_target([name for name in _nominate(target) if name not in skip]):
        by_class = [feature[(y == level) & ~np.isnan(feature)] for level in target.distinct]
        for statistic in ("median", "mean"):
            filled = [_filled_rows(target, name, values, statistic) for values in by_class]
            if np.count_nonzero(filled) >= 2:
                yield ClassFill(name, statistic, sum(filled))
                break


def _nominate(target: TargetTable) -> Iterator[str]:
    classes, numbers = rows_of_each_class(target.y, SCREENED_ROWS)[:2], target.numbers
    if len(classes) < 2:
        return
    for block in blocks(len(numbers.names)):
        one, other = (numbers.values[block].take(rows, axis=1) for rows in classes)
        is_likely = _has_own_value(one, other)
        is_likely[is_likely] = _has_own_value(other[is_likely], one[is_likely])
        yield from compress(numbers.names[block], is_likely)


def _has_own_value(own: Floats, other: Floats) -> Mask:
    """For each feature, whether its commonest value in one class is rare in the other."""
    ordered = np.sort(own, axis=1)
    equal_before = equal_values_before(ordered)
    commonest = ordered[np.arange(len(ordered)), equal_before.argmax(axis=1)]
    counts = equal_before.max(axis=1) + 1
    is_rare_elsewhere = (other == commonest[:, None]).mean(axis=1) <= IMPURITY * counts / own.shape[1]
    has_many_values = np.count_nonzero(equal_before == 0, axis=1) >= FEWEST_VALUES
    return np.asarray((counts >= FEWEST_FILLED) & is_rare_elsewhere & has_many_values)


def _filled_rows(target: TargetTable, name: str, values: Floats, statistic: str) -> int:
    """The rows at the class's commonest value, if that stands out and is the statistic of the class's other values."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < FEWEST_VALUES:
        return 0
    second, first = np.argsort(counts, kind="stable")[-2:]
    value, rows = distinct[first], int(counts[first])
    if rows < max(FEWEST_FILLED, SPIKE * counts[second]):
        return 0
    others = values[values != value]
    low, high = np.quantile(others, AROUND_MEDIAN) if statistic == "median" else np.full(2, others.mean())
    tolerance = np.max(target.rounding_error(name, distinct[[first]])) + FLOAT_ERROR * abs(value)
    return rows if low - tolerance <= value <= high + tolerance else 0
