"""Rows that are copies of each other, told apart from rows that are equal by chance."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import iadd

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask
from colsel_lint.table.columns import Batch
from colsel_lint.table.hashing import Words, mix
from colsel_lint.table.table import Table

RATE_ROWS = 2_048  # enough to estimate how often two rows share a value
VARIED_COLUMNS = 4  # the columns with the most values are left out one at a time
# Independent columns must explain under a twentieth of the equal rows, since related columns agree more often.
INDEPENDENCE_MARGIN = 20
# Rows that agree on all other columns agree on one more up to this many times as often as any two rows do.
DEPENDENCE_FACTOR = 10
NEAR_MISS_MARGIN = 5  # copies must be this many times as common as the near misses suggest
FEWEST_COPIES = 3  # distinct rows; one or two are usually default rows, such as all zeros
# A test set drawn like the training rows finds its equal among them as often as they do themselves.
EXCESS_RATIO = 1.5
EXCESS_DEVIATIONS = 6


def copy_groups(matrix: Floats) -> Indices | None:
    """A code for each row, equal for copies of one row. None if chance explains the rows that are equal.

    `matrix` is rows × columns, with NaN for missing values and the target as its last column.
    """
    columns = list(matrix.T)
    some = np.random.default_rng(0).permutation(len(matrix))[:RATE_ROWS]
    rates = [collision_rate(values[some]) for values in columns]
    return _groups(_hashes(columns, _most_varied(rates)), rates)


def find_repeated(table: Table, names: Sequence[str]) -> Integers:
    """The numbers of the rows that are copies of an earlier row in these columns. The target comes last."""
    rates = [collision_rate(table.sample[name][:RATE_ROWS]) for name in names]
    codes = _groups(_fold_hashes(table, partial(_hash_batch, names, _most_varied(rates)), names), rates)
    if codes is None:
        return np.empty(0, np.int64)
    return np.delete(table.row_numbers(), np.unique(codes, return_index=True)[1])


def find_overlap(training: Table, test: Table, names: Sequence[str]) -> Integers:
    """The numbers of the test rows that are copies of a training row in these columns. The target comes last."""
    rates = [collision_rate(training.sample[name][:RATE_ROWS]) for name in names]
    varied = _most_varied(rates)
    hash_batch = partial(_hash_batch, names, varied)
    known, *known_partly = _fold_hashes(training, hash_batch, names)
    scored, *scored_partly = _fold_hashes(test, hash_batch, names)

    is_shared = _is_among(scored, known)
    near_misses = {
        place: len(np.unique(scored[_is_among(ours, theirs) & ~is_shared]))
        for place, ours, theirs in zip(varied, scored_partly, known_partly, strict=True)
    }
    counts = np.unique(known, return_counts=True)[1]
    copies = len(np.unique(scored[is_shared]))
    pairs = len(counts) * len(np.unique(scored))
    expected = test.rows * counts[counts > 1].sum() / training.rows
    in_excess = is_shared.sum() > EXCESS_RATIO * expected + EXCESS_DEVIATIONS * math.sqrt(expected + 1)
    beyond_chance = (in_excess and copies >= FEWEST_COPIES) or not _is_chance(copies, pairs, rates, near_misses)
    return test.row_numbers()[is_shared & beyond_chance]


def collision_rate(values: Floats) -> float:
    """The chance that two rows have the same value. Missing values count as equal."""
    counts = np.unique(values, return_counts=True)[1]
    return max(int(counts @ (counts - 1)), 1) / max(len(values) * (len(values) - 1), 1)


def _groups(hashes: Words, rates: Sequence[float]) -> Indices | None:
    distinct, codes, counts = np.unique(hashes[0], return_inverse=True, return_counts=True)
    copies = int(np.count_nonzero(counts > 1))
    if copies < FEWEST_COPIES:
        return None
    without_one = zip(_most_varied(rates), hashes[1:], strict=True)
    near_misses = {place: len(distinct) - len(np.unique(others)) for place, others in without_one}
    return None if _is_chance(copies, len(distinct) ** 2 / 2, rates, near_misses) else codes


def _is_chance(copies: int, pairs: float, rates: Sequence[float], near_misses: dict[int, int]) -> bool:
    """Where rows are equal by chance, rows that differ in just one column are common too."""
    if copies < FEWEST_COPIES or pairs * math.prod(rates) * INDEPENDENCE_MARGIN > copies:
        return True
    expected = (count * min(1, DEPENDENCE_FACTOR * rates[place]) for place, count in near_misses.items())
    # Equal features with another target are no copies at all, however rarely two targets agree.
    return NEAR_MISS_MARGIN * max(*expected, near_misses[len(rates) - 1]) > copies


def _most_varied(rates: Sequence[float]) -> list[int]:
    """The positions of the columns with the most values, and that of the last column."""
    last = len(rates) - 1
    return [*sorted(range(last), key=rates.__getitem__)[:VARIED_COLUMNS], last]


def _is_among(hashes: Words, others: Words) -> Mask:
    ordered = np.sort(others)
    found: Mask = ordered[np.minimum(ordered.searchsorted(hashes), len(ordered) - 1)] == hashes
    return found


def _fold_hashes(table: Table, hash_batch: Callable[[Batch], list[Words]], names: Sequence[str]) -> Words:
    return np.concatenate(table.fold(hash_batch, iadd, names), axis=1)


def _hash_batch(names: Sequence[str], varied: Sequence[int], batch: Batch) -> list[Words]:
    return [_hashes([batch[name] for name in names], varied)]


def _hashes(columns: Sequence[Floats], varied: Sequence[int]) -> Words:
    """Each row's hash over all columns, and then over all but one, for each of the `varied` columns."""
    whole = np.zeros(len(columns[0]), np.uint64)
    for place, values in enumerate(columns):
        whole += _hash_column(values, place)
    return np.vstack([whole, *(whole - _hash_column(columns[place], place) for place in varied)])


def _hash_column(values: Floats, place: int) -> Words:
    """Fractions are compared in single precision, since one table may have been saved in it."""
    with np.errstate(over="ignore"):
        comparable = np.where(values == np.rint(values), values, values.astype(np.float32))
    bits = np.where(np.isnan(values), np.nan, comparable + 0.0).view(np.uint64)  # one NaN, and no −0
    return mix(bits ^ mix(np.array([place])))
