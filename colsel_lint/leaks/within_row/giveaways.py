"""Columns that pick out a class of the target by one value, or by being filled in."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import blocks
from colsel_lint.leaks.target_table import TargetTable, rows_of_each_class
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask
from colsel_lint.table.columns import Batch

SCREENED_ROWS = 128  # of each class
NOMINATED_RECALL = 0.35  # a condition is nominated if it holds on this share of one class,
NOMINATED_ELSEWHERE = 0.08  # and on less than this share of the others
CONDITIONS_PER_COLUMN = 4  # about so many are tried
IMPURITY = 0.02  # rows of other classes that meet the condition, relative to what chance would give
# Half of a small class is evidence enough where a column is merely filled in or not zero. A class that is most of the
# table, or one value among many, is often pure by nature and must be found almost whole.
LEAST_RECALL = 0.5
ALMOST_WHOLE = 0.9
ZERO_SHARE = 0.02  # a numeric target that is 0 this often has a class of its own there,
BOUND_SHARE = 0.1  # and so has one that is at its least or greatest value this often


class ValueTest(NamedTuple):
    """A column has this value, or has any other. NaN stands for missing. Values are as the table stores them."""

    column: str
    value: float
    is_equal: bool = True

    def apply(self, batch: Batch) -> tuple[Mask, Mask]:
        """The rows on which it holds, and those on which it can be judged."""
        values = batch[self.column]
        if np.isnan(self.value):
            return np.isnan(values) == self.is_equal, np.ones(len(values), bool)
        return (values == self.value) == self.is_equal, ~np.isnan(values)


class Giveaway(NamedTuple):
    condition: ValueTest  # on a feature
    outcome: ValueTest  # on the target
    rows: int  # that meet the condition
    hits: int  # those among them that have the outcome
    class_rows: int  # that have the outcome
    all_rows: int


Nominee = tuple[ValueTest, ValueTest]  # a condition and an outcome


def find_giveaways(target: TargetTable, skip: set[str]) -> list[Giveaway]:
    """At most one for each column."""
    names = [name for name in target.features if name not in skip]
    classes, outcomes = _classes(target)
    if len(classes) < 2:
        return []
    nominees = [one for block in blocks(len(names)) for one in _nominate(target, names[block], classes, outcomes)]
    if not nominees:
        return []
    columns = [target.name, *(condition.column for condition, _ in nominees)]
    counted = target.table.fold(partial(_count, nominees), add, columns)
    candidates = [Giveaway(*nominee, *counts) for nominee, counts in zip(nominees, counted.tolist(), strict=True)]
    found: dict[str, Giveaway] = {}
    for giveaway in sorted(candidates, key=lambda one: (one.class_rows, not one.condition.is_equal)):
        if _is_convincing(target, giveaway, len(names)):
            found.setdefault(giveaway.condition.column, giveaway)
    return [found[name] for name in sorted(found)]


def _classes(target: TargetTable) -> tuple[list[Indices], list[ValueTest]]:
    """Some sampled rows of each class, and the test for that class."""
    stored = np.where(np.isnan(target.y), np.nan, target.sample[target.name])
    if target.is_discrete:
        classes = rows_of_each_class(stored, SCREENED_ROWS)
        return classes, [ValueTest(target.name, float(stored[rows[0]])) for rows in classes]
    usual = _usual_value(target.y)
    if usual is None:
        return [], []
    classes = rows_of_each_class(np.sign(np.abs(stored - usual)), SCREENED_ROWS)
    return classes, [ValueTest(target.name, usual, bool(stored[rows[0]] == usual)) for rows in classes]


def _usual_value(y: Floats) -> float | None:
    """The value at which a numeric target piles up, if there is one."""
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    if counts[values == 0].sum() >= ZERO_SHARE * counts.sum():
        return 0.0
    end = 0 if counts[0] > counts[-1] else -1
    return float(values[end]) if counts[end] >= BOUND_SHARE * counts.sum() else None


def _nominate(
    target: TargetTable, names: Sequence[str], classes: Sequence[Indices], outcomes: Sequence[ValueTest]
) -> Iterator[Nominee]:
    """Conditions that are common in one class and rare in the others."""
    rows = np.concatenate(classes)
    values = np.array([target.sample[name][rows] for name in names])
    starts = np.cumsum([0, *map(len, classes[:-1])])
    seen = set()
    for tested, is_equal, is_known in _tests(values, starts):
        known = np.add.reduceat(is_known, starts, axis=1, dtype=np.int64)  # features × classes
        equal = np.add.reduceat(is_equal, starts, axis=1, dtype=np.int64)
        known_elsewhere = known.sum(axis=1, keepdims=True) - known
        for wants_equal, meeting in ((True, equal), (False, known - equal)):
            elsewhere = meeting.sum(axis=1, keepdims=True) - meeting
            is_likely = (meeting > NOMINATED_RECALL * known) & (elsewhere < NOMINATED_ELSEWHERE * known_elsewhere)
            for feature, level in zip(*np.nonzero(is_likely), strict=True):
                nominee = ValueTest(names[feature], float(tested[feature]), wants_equal), outcomes[level]
                if repr(nominee) not in seen:  # by its text, since NaN does not equal itself
                    seen.add(repr(nominee))
                    yield nominee


def _tests(values: Floats, starts: Indices) -> Iterator[tuple[Floats, Mask, Mask]]:
    """A value for each feature, the cells that have it, and those that count: first NaN, then each class's median."""
    is_missing = np.isnan(values)
    yield np.full(len(values), np.nan), is_missing, np.ones_like(is_missing)
    for of_class in np.split(values, starts[1:], axis=1):
        middle = np.count_nonzero(~np.isnan(of_class), axis=1) // 2
        medians = np.nan_to_num(np.sort(of_class, axis=1)[np.arange(len(values)), middle])
        yield medians, values == medians[:, None], ~is_missing


def _count(nominees: Sequence[Nominee], batch: Batch) -> Integers:
    """For each nominee, the four counts of a `Giveaway`."""
    counts = []
    for condition, outcome in nominees:
        (meets, has_feature), (in_class, has_target) = condition.apply(batch), outcome.apply(batch)
        known = has_feature & has_target
        meets, in_class = meets & known, in_class & known
        counts.append([np.count_nonzero(rows) for rows in (meets, meets & in_class, in_class, known)])
    return np.array(counts)


def _is_convincing(target: TargetTable, found: Giveaway, columns: int) -> bool:
    if not 0 < found.class_rows < found.all_rows or not found.rows:
        return False
    class_share = found.class_rows / found.all_rows
    if found.rows - found.hits > IMPURITY * found.rows * (1 - class_share):
        return False
    column, value = target.table.columns[found.condition.column], found.condition.value
    is_blank = np.isnan(value) or len(column.levels) == 2 or (value == 0 and not column.levels)
    is_minority = 2 * found.class_rows <= found.all_rows
    if found.hits < (LEAST_RECALL if is_blank and is_minority else ALMOST_WHOLE) * found.class_rows:
        return False
    surprise = chance.of_share(found.hits / found.rows, class_share, found.rows)
    return chance.clears_floor(surprise, found.hits, CONDITIONS_PER_COLUMN * columns)
