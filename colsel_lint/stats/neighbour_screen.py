"""Screens that compare neighbouring rows: if a key determines a column, rows with like keys have like values.

They only nominate. Each matrix has a row for each column.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats, Indices, Mask, Singles

Ranks = NDArray[np.int16]  # whole ranks, with 0 for a missing value

FEWEST_DISAGREEMENTS = 2.5  # that chance would give among the neighbours, for their absence to mean anything
FULL_STEP_ROWS = 32  # a step over so many rows' ranks counts in full,
FULL_STEP_SHARES = (1 / 16, 1 / 4)  # within these shares of all rows
SUMMED_ROWS = 16  # so many capped steps always fit in 16 bits
# Rows that agree on two keys may differ in a column this much as often as on the better key alone, and so often in all.
MOST_OF_ONE_KEY, MOST_DIFFERING = 0.4, 0.15
FEWEST_DIFFERING = 8  # pairs of rows that the better key alone would leave, for the second key to show a gain


def neighbours_of(ranks: Ranks, only_ties: bool) -> tuple[Indices, Indices]:
    """Pairs of rows that are next to each other when sorted by this column; only equal ones if most are tied."""
    order = ranks.argsort(kind="stable")[len(ranks) - np.count_nonzero(ranks) :]
    ordered = ranks[order]
    tied = ordered[1:] == ordered[:-1]
    if only_ties or 2 * np.count_nonzero(tied) > len(tied):
        return order[:-1][tied], order[1:][tied]
    return order[:-1], order[1:]


class Disagreement:
    """How far neighbouring rows differ in each column, against any two rows. Near 0 if their order determines it.

    This is 1 − ξ of Chatterjee (2021) with each step capped, so that typos count for little and categories fit in.
    """

    def __init__(self, ranks: Ranks, is_discrete: Mask) -> None:
        columns, rows = ranks.shape
        shares = np.clip(FULL_STEP_ROWS / np.maximum(np.count_nonzero(ranks, axis=1), 1), *FULL_STEP_SHARES)
        self._caps = np.where(is_discrete, 1, np.maximum(1, shares * ranks.max(axis=1))).astype(np.int16)
        # NumPy is far quicker on whole arrays than when it repeats a short row.
        self._tiled_caps = np.tile(self._caps, (rows + SUMMED_ROWS, 1))
        # A last row of missing values pads each list of pairs to a multiple of SUMMED_ROWS.
        self._rows = np.zeros((rows + 1, columns), np.int16)
        self._rows[:-1] = ranks.T
        self._padding = np.full(SUMMED_ROWS, rows)
        self._present = None if ranks.all() else (self._rows > 0).astype(np.int16)
        any_rows = np.arange(rows)
        steps, pairs = self._steps(any_rows, np.roll(any_rows, rows // 3 + 1))
        self._by_chance = steps / np.maximum(pairs, 1)

    def among(self, first: Indices, second: Indices) -> Singles:
        """For each column, over these pairs of rows. It is 1 where the pairs are too few to tell."""
        steps, pairs = self._steps(first, second)
        expected = self._by_chance * pairs
        return np.where(expected >= FEWEST_DISAGREEMENTS, steps / np.maximum(expected, 1), 1).astype(np.float32)

    def _steps(self, first: Indices, second: Indices) -> tuple[Floats, Indices | int]:
        """For each column, the sum of its steps as shares of a full one, and the pairs of rows that have values."""
        pairs, padding = len(first), self._padding[len(first) % SUMMED_ROWS :]
        first, second = np.concatenate([first, padding]), np.concatenate([second, padding])
        steps = self._rows.take(first, axis=0)
        steps -= self._rows.take(second, axis=0)
        np.minimum(np.abs(steps, out=steps), self._tiled_caps[: len(steps)], out=steps)
        if self._present is None:
            return _column_sums(steps) / self._caps, pairs
        both = self._present.take(first, axis=0)
        both &= self._present.take(second, axis=0)
        steps *= both
        return _column_sums(steps) / self._caps, _column_sums(both)


def _column_sums(matrix: Ranks) -> Indices:
    """Most of the adding is done in 16 bits and along long rows, which is several times as fast."""
    folded = matrix.reshape(SUMMED_ROWS, -1).sum(axis=0, dtype=np.int16)
    sums: Indices = folded.reshape(-1, matrix.shape[1]).sum(axis=0, dtype=np.int32)
    return sums


class KeyPair(NamedTuple):
    """Two keys that may together fix a column. All three are given by their rows."""

    differing: float  # against what the better key alone would leave; less is better
    column: int
    first_key: int
    second_key: int


def fixed_by_two(keys: Ranks, columns: Ranks) -> list[KeyPair]:
    """Where rows that agree on two keys agree on a column far more than those that agree on one. The best first."""
    key_rows, column_rows = np.ascontiguousarray(keys.T), np.ascontiguousarray(columns.T)
    has_missing = not columns.all()
    # For two keys and a column: the pairs of rows that agree on both keys, and those of them that differ in the column.
    compared = np.zeros((len(keys), len(keys), len(columns) if has_missing else 1), np.float32)
    differing = np.zeros((len(keys), len(keys), len(columns)), np.float32)
    for index, key in enumerate(keys):
        first, second = neighbours_of(key, only_ties=True)
        first_keys, first_values = key_rows.take(first, axis=0), column_rows.take(first, axis=0)
        second_keys, second_values = key_rows.take(second, axis=0), column_rows.take(second, axis=0)
        agree = ((first_keys == second_keys) & (first_keys > 0)).astype(np.float32).T
        both = (first_values > 0) & (second_values > 0) if has_missing else np.ones((len(first), 1), bool)
        differ = first_values != second_values
        differing[index] = agree @ (differ & both if has_missing else differ).astype(np.float32)
        compared[index] = agree @ both.astype(np.float32)

    each = np.arange(len(keys))
    alone = differing[each, each] / np.maximum(compared[each, each], 1)
    found = []
    for one in range(1, len(keys)):
        # Each of the two keys has its own neighbouring rows, and both count.
        differ, pairs = differing[one, :one] + differing[:one, one], compared[one, :one] + compared[:one, one]
        better_alone = np.minimum(alone[one], alone[:one])
        expected = better_alone * pairs
        most_rate = np.minimum(MOST_OF_ONE_KEY * better_alone, MOST_DIFFERING)
        hits = (differ <= most_rate * pairs) & (expected >= FEWEST_DIFFERING)
        scores = ((differ[hits] + 1) / expected[hits]).tolist()
        for score, (other, column) in zip(scores, np.argwhere(hits).tolist(), strict=True):
            found.append(KeyPair(score, column, other, one))
    return sorted(found)
