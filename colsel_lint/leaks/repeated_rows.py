"""Rows that are copies of each other, told apart from rows that are equal by chance.

Rows are compared by a hash that is a sum over their columns, so that one column can be taken out of it again. That
gives the near misses: rows that differ in that column alone. Where rows are equal by chance, near misses are common.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask
from colsel_lint.stats.association import collision_rate
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.hashing import Hashes, mix
from colsel_lint.table.table import Table

RATE_ROWS = 2_048  # are enough to estimate how often two rows share a value
FIRST_COLUMNS = 4  # are hashed first; if they tell the rows apart, the others need not be read
VARIED_COLUMNS = 4  # the columns with the most values are taken out one at a time
# Independent columns must explain under a twentieth of the equal rows, since related columns agree more often.
INDEPENDENCE_MARGIN = 20
# Rows that agree on all other columns agree on one more up to this many times as often as any two rows do.
DEPENDENCE_FACTOR = 10
NEAR_MISS_MARGIN = 5  # copies must be this many times as common as the near misses suggest
FEWEST_COPIES = 3  # distinct rows; one or two are usually default rows, such as all zeros
# Test rows that are drawn like the training rows equal one of those as often as the training rows do themselves.
# Copies must exceed that by this ratio, and by so many standard deviations.
EXCESS_RATIO = 1.5
EXCESS_DEVIATIONS = 6

Places = Mapping[str, int]  # of some columns among all that are compared


class _ChanceModel:
    """How often rows would be equal by chance. Columns are known by their places."""

    def __init__(self, samples: Mapping[int, Floats], target: int | None) -> None:
        self._rates = {place: collision_rate(values[:RATE_ROWS]) for place, values in samples.items()}
        self._target = target
        features = sorted(self._rates.keys() - {target}, key=lambda place: (self._rates[place], place))
        self.left_out = features[:VARIED_COLUMNS] + ([] if target is None else [target])

    def explains(self, copies: int, pairs: float, near_misses: Mapping[int, int]) -> bool:
        """Whether chance explains so many distinct rows with a copy, among so many pairs of rows."""
        if copies < FEWEST_COPIES or pairs * math.prod(self._rates.values()) * INDEPENDENCE_MARGIN > copies:
            return True
        for place, count in near_misses.items():
            if NEAR_MISS_MARGIN * count * self._conditional_rate(place) > copies:
                return True
        return False

    def _conditional_rate(self, place: int) -> float:
        """A bound on how often rows that agree on all other columns agree on this one."""
        if place == self._target:
            return 1.0  # equal features with another target are no copies at all, however rarely two targets agree
        # The root allows for a column with many values of which the others leave few, such as a date a few days later.
        return min(1.0, max(DEPENDENCE_FACTOR * self._rates[place], math.sqrt(self._rates[place])))

    def explains_repeats(self, hashes: Hashes, column_hashes: Iterable[Hashes]) -> bool:
        """For the rows of one table. `column_hashes` are those of the columns in `left_out`."""
        counts = np.unique(hashes, return_counts=True)[1]
        distinct = [len(hashes) - _count_repeats(hashes - own) for own in column_hashes]
        near_misses = {place: len(counts) - rows for place, rows in zip(self.left_out, distinct, strict=True)}
        return self.explains(int(np.count_nonzero(counts > 1)), len(counts) ** 2 / 2, near_misses)


def find_repeated(
    table: Table, names: Sequence[str], target: str | None, least: float = 0, derived: Collection[str] = ()
) -> Integers:
    """The numbers of the rows that repeat an earlier row in these columns, of which the target may be one.

    There are none if they are fewer than `least`, or if chance explains them. The `derived` columns follow from
    others. They are compared too, but do not make equal rows any less likely.
    """
    none, least = np.empty(0, np.int64), max(least, FEWEST_COPIES)
    places = {name: place for place, name in enumerate(names)}
    if len(names) > 2 * FIRST_COLUMNS:
        first = sorted(names, key=lambda name: -_most_values(table.columns[name]))[:FIRST_COLUMNS]
        if _count_repeats(_hash_table(table, [{name: places[name] for name in first}])[0]) < least:
            return none
    independent = {name: place for name, place in places.items() if name not in derived}
    hashes, of_derived = _hash_table(table, [independent, {name: places[name] for name in places.keys() - independent}])
    if _count_repeats(hashes + of_derived) < least or len(independent) < 2:
        return none
    chance = _chance_model(table, independent, target)
    if chance.explains_repeats(hashes, _hash_table(table, [{names[place]: place} for place in chance.left_out])):
        return none
    return np.delete(table.row_numbers(), np.unique(hashes + of_derived, return_index=True)[1])


def find_overlap(training: Table, test: Table, names: Sequence[str], target: str | None) -> Integers:
    """The numbers of the test rows that equal a training row in these columns. None if chance explains them."""
    places = {name: place for place, name in enumerate(names)}
    chance = _chance_model(training, places, target)
    column_sets = [places, *({names[place]: place} for place in chance.left_out)]
    # One of the tables may have been saved in single precision. A time in it would be rounded to minutes.
    rounded = {name for name in names if training.columns[name].kind == "numeric"}
    known, *known_columns = _hash_table(training, column_sets, rounded)
    scored, *scored_columns = _hash_table(test, column_sets, rounded)

    is_shared = _is_among(scored, known)
    near_misses = {}
    for place, scored_column, known_column in zip(chance.left_out, scored_columns, known_columns, strict=True):
        is_near = _is_among(scored - scored_column, known - known_column) & ~is_shared
        near_misses[place] = len(np.unique(scored[is_near]))
    counts = np.unique(known, return_counts=True)[1]
    copies = len(np.unique(scored[is_shared]))
    expected = test.rows * counts[counts > 1].sum() / training.rows
    most_by_chance = EXCESS_RATIO * expected + EXCESS_DEVIATIONS * math.sqrt(expected + 1)
    is_in_excess = copies >= FEWEST_COPIES and is_shared.sum() > most_by_chance
    if is_in_excess or not chance.explains(copies, len(counts) * len(np.unique(scored)), near_misses):
        return test.row_numbers()[is_shared]
    return np.empty(0, np.int64)


def copy_groups(matrix: Floats) -> Indices | None:
    """A code for each row, which copies of one row share. None if chance explains the rows that are equal.

    `matrix` is rows × columns, with NaN for missing values and the target as its last column.
    """
    columns = list(matrix.T)
    hashes = np.zeros(len(matrix), np.uint64)
    for place, values in enumerate(columns):
        hashes += _hash_column(_single_precision(values), place)
    if _count_repeats(hashes) < FEWEST_COPIES:
        return None
    sample = matrix[np.random.default_rng(0).permutation(len(matrix))[:RATE_ROWS]]
    chance = _ChanceModel(dict(enumerate(sample.T)), target=len(columns) - 1)
    column_hashes = (_hash_column(_single_precision(columns[place]), place) for place in chance.left_out)
    return None if chance.explains_repeats(hashes, column_hashes) else np.unique(hashes, return_inverse=True)[1]


def _chance_model(table: Table, places: Places, target: str | None) -> _ChanceModel:
    samples = {place: table.sample[name] for name, place in places.items()}
    return _ChanceModel(samples, None if target is None else places.get(target))


def _most_values(column: Column) -> float:
    """An upper bound on a column's distinct values."""
    if column.levels:
        return len(column.levels)
    return column.high - column.low + 1 if column.whole else math.inf


def _count_repeats(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _is_among(hashes: Hashes, others: Hashes) -> Mask:
    """Several times as fast as `np.isin`, which sorts both arrays together."""
    ordered = np.sort(others)
    found: Mask = ordered[np.minimum(ordered.searchsorted(hashes), len(ordered) - 1)] == hashes
    return found


def _hash_table(table: Table, column_sets: Sequence[Places], rounded: Collection[str] = ()) -> Hashes:
    """Sets × rows: each row's hash over each set of columns, from one pass."""
    names = [name for columns in column_sets for name in columns]
    hashes = np.empty((len(column_sets), table.rows), np.uint64)
    return table.fill(hashes, partial(_hash_batch, column_sets, rounded), names)


def _hash_batch(column_sets: Sequence[Places], rounded: Collection[str], batch: Batch) -> Hashes:
    hashes = np.zeros((len(column_sets), len(batch)), np.uint64)
    for total, columns in zip(hashes, column_sets, strict=True):
        for name, place in columns.items():
            total += _hash_column(_single_precision(batch[name]) if name in rounded else batch[name], place)
    return hashes


def _single_precision(values: Floats) -> Floats:
    """Whole numbers stay as they are, since they may be codes."""
    with np.errstate(over="ignore"):
        return np.where(values == np.rint(values), values, values.astype(np.float32))


def _hash_column(values: Floats, place: int) -> Hashes:
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # with one kind of NaN, and no −0
    return mix(bits ^ mix(np.array([place])))
