"""Missing values that were filled in with the mean or median of the row's own class."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import FLOAT_ERROR
from colsel_lint.leaks.target import Target, rows_of_each_class
from colsel_lint.stats.arrays import Floats, Mask

CLASS_ROWS = 512
FEWEST_FILLED = 8  # rows of each of two classes
IMPURITY = 0.1  # other classes may have the same value by chance, but at most this often, relative to the class
FEWEST_VALUES = 20  # among fewer, each class has its usual value by nature
SPIKE = 3  # times as common as the next commonest value
MIDDLE = (0.48, 0.52)


class ClassFill(NamedTuple):
    feature: str
    statistic: Literal["mean", "median"]
    rows: int  # that hold their class's value

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.feature,)


def find_class_fills(target: Target, skip: set[str]) -> Iterator[ClassFill]:
    classes = rows_of_each_class(target.y, CLASS_ROWS)[:2] if target.is_discrete and target.numbers else []
    if len(classes) < 2:
        return
    ours, theirs = (target.matrix[:, rows] for rows in classes)
    is_likely = _has_own_value(ours, theirs) & _has_own_value(theirs, ours)
    names = [name for name, likely in zip(target.numbers, is_likely, strict=True) if likely and name not in skip]
    for name, feature, y in target.whole_with_target(names):
        by_class = [feature[(y == level) & ~np.isnan(feature)] for level in target.distinct]
        for statistic in ("median", "mean"):
            filled = [_filled_rows(target, name, values, statistic) for values in by_class]
            if np.count_nonzero(filled) >= 2:
                yield ClassFill(name, statistic, sum(filled))
                break


def _has_own_value(ours: Floats, theirs: Floats) -> Mask:
    """For each feature, whether its commonest value in one class is rare in the other."""
    ordered = np.sort(ours, axis=1)
    positions = np.arange(ordered.shape[1])
    is_first = np.diff(ordered, axis=1, prepend=np.nan) != 0
    lengths = positions + 1 - np.maximum.accumulate(positions * is_first, axis=1)
    commonest = ordered[np.arange(len(ordered)), lengths.argmax(axis=1)]
    elsewhere = (theirs == commonest[:, None]).mean(axis=1)
    counts = lengths.max(axis=1)
    is_own = (counts >= FEWEST_FILLED) & (elsewhere <= IMPURITY * counts / ours.shape[1])
    return np.asarray(is_own & (is_first.sum(axis=1) >= FEWEST_VALUES))


def _filled_rows(target: Target, name: str, values: Floats, statistic: str) -> int:
    """The rows at the class's commonest value, if that stands out and is the statistic of the class's other values."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < FEWEST_VALUES:
        return 0
    second, first = np.argsort(counts, kind="stable")[-2:]
    value, rows = distinct[first], int(counts[first])
    if rows < max(FEWEST_FILLED, SPIKE * counts[second]):
        return 0
    others = values[values != value]
    # A few measured values may equal the median, and leaving them out moves it to a neighbour.
    middle = np.quantile(others, MIDDLE) if statistic == "median" else np.full(2, others.mean())
    tolerance = np.max(target.half_step(name, distinct[[first]])) + FLOAT_ERROR * abs(value)
    return rows if middle[0] - tolerance <= value <= middle[1] + tolerance else 0
