"""Cheap screens over all columns at once. They only nominate; each matrix has a row for each column."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Indices, Mask, Singles, order_statistic

Ranks = NDArray[np.int16]  # 0 for a missing value
BLOCK_CELLS = 4_000_000
Z_MARGIN = 0.5  # standard errors above the best that unrelated candidates usually reach
NOTHING_LEFT = 1e-5  # of a unit vector's squared length, in 32 bits
FEWEST_DISAGREEMENTS = 2.5  # expected among neighbours, for their absence to mean anything
# Rows that agree on two keys may differ in a column this much as often as on the better key alone, and so often in all.
MOST_OF_ONE_KEY, MOST_DIFFERING = 0.4, 0.15
FEWEST_DIFFERING = 8
LEAST_VARIANCE_LEFT = 0.3  # below this, the bound on a correlation with missing values rules nothing out


class _WithMissing:
    """Correlations on the rows that two columns share take six products. A bound from one rules most pairs out."""

    def __init__(self, units: Singles, present: Mask) -> None:
        self._units, self._seen, self._squares = units, present.astype(np.float32), units**2
        rows = units.shape[1]
        missing = rows - np.count_nonzero(present, axis=1)
        most = max(int(order_statistic(missing * 1.0, 0.97)), 1)
        # At worst, the other column is missing at a column's largest values, all on one side of its mean.
        lost = np.partition(self._squares, rows - most, axis=1)[:, rows - most :].sum(axis=1)
        shifts = lost * most / max(rows - 2 * most, 1)
        variances = 1 - lost - shifts
        self._unbounded = (missing > most) | (variances < LEAST_VARIANCE_LEFT)
        stretch = np.where(self._unbounded, 0, np.maximum(variances, LEAST_VARIANCE_LEFT) ** -0.5)
        self._stretched = units * stretch[:, None]
        moves = np.sqrt(shifts) * stretch
        self._slack = moves * moves.max() + 1e-3  # and float error

    def sizes(self, block: slice, rest: slice, least: float) -> Singles:
        """Right wherever they reach `least`, and below it elsewhere."""
        sizes = _sizes(self._stretched[block], self._stretched[rest])
        doubtful = (sizes >= least - self._slack[block, None]).any(axis=0) | self._unbounded[rest]
        unbounded, others = np.flatnonzero(self._unbounded[block]), np.flatnonzero(doubtful)
        if len(unbounded) == len(sizes) or len(others) > len(doubtful) / 2:
            return self._exact(block, rest)
        sizes[:, others] = self._exact(block, others + rest.start)
        sizes[unbounded] = self._exact(unbounded + block.start, rest)
        return sizes

    def _exact(self, these: slice | Indices, those: slice | Indices) -> Singles:
        units, seen, other_units, other_seen = (
            matrix[rows] for rows in (these, those) for matrix in (self._units, self._seen)
        )
        shared = np.maximum(seen @ other_seen.T, 1)
        sums, other_sums = units @ other_seen.T, seen @ other_units.T
        variances = np.maximum(self._squares[these] @ other_seen.T - sums**2 / shared, 0)
        variances *= np.maximum(seen @ self._squares[those].T - other_sums**2 / shared, 0)
        sizes: Singles = np.abs(units @ other_units.T - sums * other_sums / shared) / np.sqrt(variances + 1e-16)
        sizes *= shared > 2
        return sizes


def _sizes(these: Singles, those: Singles) -> Singles:
    sizes: Singles = these @ those.T
    np.abs(sizes, out=sizes)
    return sizes


def strong_pairs(
    units: Singles, present: Mask | None, firsts: int, least: float, most: int
) -> dict[tuple[int, int], float]:
    """Pairs correlated beyond ±`least` on the rows that they share.

    For each of the first so many columns, only its `most` strongest among later ones.
    """
    pairs, size = {}, max(1, BLOCK_CELLS // len(units))
    with_missing = None if present is None else _WithMissing(units, present)
    for first in range(0, firsts, size):
        these, rest = slice(first, min(first + size, firsts)), slice(first, None)
        block = with_missing.sizes(these, rest, least) if with_missing else _sizes(units[these], units[rest])
        block[:, : len(block)] = np.triu(block[:, : len(block)], 1)
        for row in np.flatnonzero(block.max(axis=1) >= least):
            hits = np.flatnonzero(block[row] >= least)
            for hit in hits[np.argsort(-block[row, hits], kind="stable")[:most]]:
                pairs[first + int(row), first + int(hit)] = float(block[row, hit])
    return pairs


def closest_links(units: Singles, folded: Singles) -> Singles:
    """Each column's largest correlation with any other column, or with any other's distance from its middle."""
    closest = np.zeros(len(units), np.float32)
    size = max(1, BLOCK_CELLS // len(units))
    for first in range(0, len(units), size):
        for others, start in ((units, first), (folded, 0)):
            block = _sizes(units[first : first + size], others[start:])
            np.fill_diagonal(block[:, first - start :], 0)
            np.maximum(closest[first : first + size], block.max(axis=1), out=closest[first : first + size])
            np.maximum(closest[start:], block.max(axis=0), out=closest[start:])
    return closest


def forward_partners(
    targets: Singles, candidates: Singles, banned: Sequence[Sequence[int]], most: int
) -> tuple[list[list[int]], Singles]:
    """Forward selection for all targets at once, while a candidate helps more than the best of so many would by chance.

    Returns each target's partners and its residual. Rows must be centred and of length 1.
    """
    rows, z = targets.shape[1], math.sqrt(2 * math.log(len(candidates))) + Z_MARGIN
    residuals, partners = targets.copy(), [list[int]() for _ in targets]
    active = np.arange(len(targets))
    overlaps = targets @ candidates.T
    free = np.ones_like(overlaps)  # what is left of each candidate's squared length
    for target, indices in enumerate(banned):
        free[target, list(indices)] = np.inf
    directions = np.zeros((len(targets), 0, rows), np.float32)
    for step in range(most):
        gains = overlaps**2 / np.maximum(free, 1e-4)
        best = gains.argmax(axis=1)
        left = np.einsum("ij,ij->i", residuals[active], residuals[active])
        gain = gains[np.arange(len(best)), best]
        going = (gain * (rows - step - 2) > z * z * (left - gain)) & (left > NOTHING_LEFT)
        if not going.any():
            break
        active, best, directions = active[going], best[going], directions[going]
        overlaps, free = overlaps[going], free[going]
        direction = candidates[best]
        direction -= ((directions @ direction[:, :, None]).transpose(0, 2, 1) @ directions)[:, 0]
        direction /= np.maximum(np.linalg.norm(direction, axis=1, keepdims=True), 1e-6)
        directions = np.concatenate([directions, direction[:, None]], axis=1)
        taken = np.einsum("ij,ij->i", direction, residuals[active])[:, None]
        residuals[active] -= taken * direction
        along = direction @ candidates.T
        overlaps -= taken * along
        free -= along**2
        free[np.arange(len(best)), best] = np.inf
        for target, partner in zip(active.tolist(), best.tolist(), strict=True):
            partners[target].append(partner)
    return partners, residuals


def partial_correlations(units: Singles) -> tuple[Singles, Singles]:
    """Each pair's correlation given all other columns, and each column's R² on them. Needs many more rows."""
    gram = (units @ units.T).astype(np.float64)
    inverse = np.linalg.inv(gram + 1e-5 * np.eye(len(gram)))
    scales = np.sqrt(np.diag(inverse))
    partial = np.abs(inverse / scales / scales[:, None])
    np.fill_diagonal(partial, 0)
    return partial.astype(np.float32), (1 - 1 / scales**2).astype(np.float32)


def neighbours_of(ranks: Ranks, only_ties: bool) -> tuple[Indices, Indices]:
    """Pairs of rows that are next to each other when sorted by this column; only equal ones if most are tied."""
    order = np.argsort(ranks, kind="stable")[np.count_nonzero(ranks == 0) :]
    tied = ranks[order[1:]] == ranks[order[:-1]]
    if only_ties or 2 * np.count_nonzero(tied) > len(tied):
        return order[:-1][tied], order[1:][tied]
    return order[:-1], order[1:]


class Disagreement:
    """How far neighbouring rows differ in each column, against any two rows. Near 0 if their order determines it.

    This is Chatterjee's ξ with each step capped, so that typos count for little and categories fit in.
    """

    def __init__(self, ranks: Ranks, is_discrete: Mask) -> None:
        # A step between categories counts in full; one between numbers by its length, up to a share of all ranks.
        reach = np.clip(32 / np.maximum(np.count_nonzero(ranks, axis=1), 1), 1 / 16, 1 / 4)
        self._rows = np.ascontiguousarray(ranks.T)
        self._caps = np.where(is_discrete, 1, np.maximum(1, reach * ranks.max(axis=1))).astype(np.int16)
        self._present = None if self._rows.all() else self._rows > 0
        rows = np.arange(len(self._rows))
        steps, pairs = self._steps(rows, np.roll(rows, len(rows) // 3 + 1))
        self._by_chance = steps / np.maximum(pairs, 1)

    def among(self, first: Indices, second: Indices) -> Singles:
        steps, pairs = self._steps(first, second)
        expected = self._by_chance * pairs
        return np.where(expected >= FEWEST_DISAGREEMENTS, steps / np.maximum(expected, 1), 1).astype(np.float32)

    def _steps(self, first: Indices, second: Indices) -> tuple[Singles, Indices | int]:
        steps = self._rows[first]
        steps -= self._rows[second]
        np.minimum(np.abs(steps, out=steps), self._caps, out=steps)
        if self._present is None:
            return steps.sum(axis=0, dtype=np.int32) / self._caps, len(first)
        both = self._present[first] & self._present[second]
        steps *= both
        return steps.sum(axis=0, dtype=np.int32) / self._caps, both.sum(axis=0, dtype=np.int32)


def fixed_by_two(keys: Ranks, lefts: Ranks) -> Iterator[tuple[float, int, int, int]]:
    """(score, left, key, key) where rows that agree on both keys agree on `left` far more than on either alone."""
    key_rows, left_rows = np.ascontiguousarray(keys.T), np.ascontiguousarray(lefts.T)
    differing = np.zeros((len(keys), len(keys), len(lefts)), np.float32)
    compared = np.zeros_like(differing)
    for index, key in enumerate(keys):
        first, second = neighbours_of(key, only_ties=True)
        agree = ((key_rows[first] == key_rows[second]) & (key_rows[first] > 0)).astype(np.float32).T
        both = (left_rows[first] > 0) & (left_rows[second] > 0)
        differing[index] = agree @ (both & (left_rows[first] != left_rows[second])).astype(np.float32)
        compared[index] = agree @ both.astype(np.float32)
    differing, compared = differing + differing.transpose(1, 0, 2), compared + compared.transpose(1, 0, 2)
    rates = differing / np.maximum(compared, 1)
    alone = rates[np.arange(len(keys)), np.arange(len(keys))]
    expected = np.minimum(alone[:, None], alone[None, :])
    hits = (rates <= np.minimum(MOST_OF_ONE_KEY * expected, MOST_DIFFERING)) & (expected * compared >= FEWEST_DIFFERING)
    scores = (differing + 1) / np.maximum(expected * compared, 1)
    for one, other, left in np.argwhere(hits).tolist():
        if one < other:
            yield float(scores[one, other, left]), left, one, other
