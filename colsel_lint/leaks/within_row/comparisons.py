"""A target whose class follows from whether one column is below, equal to or above another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.target_table import TargetTable, rows_of_each_class
from colsel_lint.stats.arrays import Floats, Indices

FEWEST_IN_CLASS = 10
EXCEPTIONS = 0.02  # of the smallest class; a strong predictor has more
SCREENED_ROWS = 20  # of each of two classes; chance orders so many alike once in 10¹² pairs of columns
SCREENED_EXCEPTIONS = 2
MOST_COLUMNS = 500
MOST_NOMINEES = 10


class ColumnComparison(NamedTuple):
    left: str
    right: str
    levels: tuple[float | None, ...]  # the class if left is below, equal and above; None where that never happens
    rows: int
    failing: int

    @property
    def columns(self) -> tuple[str, ...]:
        return self.left, self.right


def find_comparisons(target: TargetTable, skip: set[str]) -> Iterator[ColumnComparison]:
    if not 2 <= len(target.distinct) <= 3:
        return
    columns = target.table.columns
    dates = [name for name in target.usable if columns[name].kind == "date" and name not in skip]
    numbers = [name for name in target.numbers.names if columns[name].kind == "numeric" and name not in skip]
    named: set[str] = set()
    for pair in [*_nominate(target, dates), *_nominate(target, numbers[:MOST_COLUMNS])]:
        names = [*pair, target.name]
        if not named.isdisjoint(pair) or not _compare(*pair, *map(target.sampled, names)):
            continue
        if comparison := _compare(*pair, *(target.read(*column) for column in target.whole_columns(names))):
            named.update(pair)
            yield comparison


def _nominate(target: TargetTable, names: Sequence[str]) -> list[tuple[str, str]]:
    """Every pair is tried, since two nearly equal prices can decide a class that neither is correlated with."""
    classes = rows_of_each_class(target.y, SCREENED_ROWS)[:2]
    if len(names) < 2 or min(map(len, classes)) < FEWEST_IN_CLASS:
        return []
    above, compared = [], []  # for each class, a count of rows for each pair of columns
    for rows in classes:
        values = np.array([target.read(name, target.sample[name][rows]) for name in names]).T
        above.append((values[:, :, None] > values[:, None, :]).sum(axis=0, dtype=np.int8))
        present = (~np.isnan(values)).astype(np.float64)
        compared.append(present.T @ present)
    # One column should be above the other in one class, and not in the other class.
    exceptions = np.minimum(compared[0] - above[0] + above[1], compared[1] - above[1] + above[0])
    is_likely = (exceptions <= SCREENED_EXCEPTIONS) & (np.minimum(*compared) >= FEWEST_IN_CLASS)
    pairs = sorted(zip(*np.nonzero(is_likely), strict=True), key=lambda pair: exceptions[pair])
    return list(dict.fromkeys((names[min(pair)], names[max(pair)]) for pair in pairs))[:MOST_NOMINEES]


def _compare(left: str, right: str, lefts: Floats, rights: Floats, y: Floats) -> ColumnComparison | None:
    known = ~np.isnan(lefts + rights + y)
    lefts, rights = lefts[known], rights[known]
    levels, classes = np.unique(y[known], return_inverse=True)
    if len(levels) < 2:
        return None
    counts = np.zeros((3, len(levels)), np.int64)  # below, equal and above × classes
    np.add.at(counts, (np.sign(lefts - rights).astype(np.intp) + 1, classes), 1)
    failing = int(counts.sum() - counts.max(axis=1).sum())
    if failing > EXCEPTIONS * counts.sum(axis=0).min():
        return None
    # If one column does as well alone, the other only happens to lie at its threshold.
    if min(_errors_alone(lefts, classes), _errors_alone(rights, classes)) <= failing + SCREENED_EXCEPTIONS:
        return None
    outcomes = tuple(float(levels[row.argmax()]) if row.any() else None for row in counts)
    return ColumnComparison(left, right, outcomes, len(classes), failing)


def _errors_alone(values: Floats, classes: Indices) -> int:
    """The errors of the best threshold on one column, for the class that it tells apart worst."""
    order = np.argsort(values, kind="stable")
    cuts = np.flatnonzero(np.diff(values[order], append=np.inf))
    worst = 0
    for level in range(classes.max() + 1):
        in_class = classes[order] == level
        hits = np.cumsum(in_class)[cuts]  # if the rows up to the cut are given this class
        errors = (in_class.sum() - hits) + (cuts + 1 - hits)
        worst = max(worst, int(min(errors.min(), len(values) - errors.max())))
    return worst
