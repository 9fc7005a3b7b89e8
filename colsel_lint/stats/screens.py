"""Cheap screens over all columns at once. They only nominate; each matrix has a row for each column."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Indices, Mask, Singles

Ranks = NDArray[np.int16]  # 0 for a gap
BLOCK_CELLS = 4_000_000


def correlation_blocks(units: Singles, present: Mask | None, firsts: int) -> Iterator[tuple[int, Singles]]:
    """Sizes of the correlations of the first so many columns with each later one, on the rows that each pair shares."""
    size = max(1, BLOCK_CELLS // len(units))
    if present is not None:
        seen, squares = present.astype(np.float32), units**2
    for first in range(0, firsts, size):
        block, rest = slice(first, min(first + size, firsts)), slice(first, None)
        products = units[block] @ units[rest].T
        if present is not None:
            shared = np.maximum(seen[block] @ seen[rest].T, 1)
            sums, other_sums = units[block] @ seen[rest].T, seen[block] @ units[rest].T
            variances = np.maximum(squares[block] @ seen[rest].T - sums**2 / shared, 0)
            variances *= np.maximum(seen[block] @ squares[rest].T - other_sums**2 / shared, 0)
            products = (products - sums * other_sums / shared) / np.sqrt(variances + 1e-16) * (shared > 2)
        np.abs(products, out=products)
        width = len(products)
        products[:, :width] = np.triu(products[:, :width], 1)
        yield first, products


def strong_pairs(
    units: Singles, present: Mask | None, firsts: int, least: float, most: int
) -> dict[tuple[int, int], float]:
    """Pairs correlated beyond ±`least`, but for each column only its `most` strongest among later ones."""
    pairs = {}
    for first, block in correlation_blocks(units, present, firsts):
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
            block = units[first : first + size] @ others[start:].T
            np.abs(block, out=block)
            np.fill_diagonal(block[:, first - start :], 0)
            np.maximum(closest[first : first + size], block.max(axis=1), out=closest[first : first + size])
            np.maximum(closest[start:], block.max(axis=0), out=closest[start:])
    return closest


def forward_partners(
    targets: Singles, candidates: Singles, banned: Sequence[Sequence[int]], most: int, z: float
) -> tuple[list[list[int]], Singles]:
    """Forward selection for all targets at once, while a candidate helps by `z` standard errors.

    Returns each target's partners and its residual. Rows must be centred and of length 1.
    """
    rows = targets.shape[1]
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
        going = (gain * (rows - step - 2) > z * z * (left - gain)) & (left > 1e-5)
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

    def __init__(self, ranks: Ranks, caps: Ranks) -> None:
        self._rows = np.ascontiguousarray(ranks.T)
        self._caps = caps
        self._present = None if self._rows.all() else self._rows > 0
        rows = np.arange(len(self._rows))
        steps, pairs = self._steps(rows, np.roll(rows, len(rows) // 3 + 1))
        self._by_chance = steps / np.maximum(pairs, 1)

    def among(self, first: Indices, second: Indices) -> Singles:
        steps, pairs = self._steps(first, second)
        expected = self._by_chance * pairs
        return np.where(expected >= 2.5, steps / np.maximum(expected, 1), 1).astype(np.float32)

    def _steps(self, first: Indices, second: Indices) -> tuple[Singles, Indices | int]:
        steps = self._rows[first]
        steps -= self._rows[second]
        np.minimum(np.abs(steps, out=steps), self._caps, out=steps)
        if self._present is None:
            return steps.sum(axis=0, dtype=np.int32) / self._caps, len(first)
        both = self._present[first] & self._present[second]
        steps *= both
        return steps.sum(axis=0, dtype=np.int32) / self._caps, both.sum(axis=0, dtype=np.int32)


def fixed_by_two(ranks: Ranks, keys: Sequence[int], lefts: Sequence[int]) -> Iterator[tuple[float, int, int, int]]:
    """(score, left, key, key) where rows that agree on both keys agree on `left` far more than on either alone."""
    rows = np.ascontiguousarray(ranks.T)
    key_rows, left_rows = rows[:, keys], rows[:, lefts]
    differing = np.zeros((len(keys), len(keys), len(lefts)), np.float32)
    compared = np.zeros_like(differing)
    for index, key in enumerate(keys):
        first, second = neighbours_of(ranks[key], only_ties=True)
        agree = ((key_rows[first] == key_rows[second]) & (key_rows[first] > 0)).astype(np.float32).T
        both = (left_rows[first] > 0) & (left_rows[second] > 0)
        differing[index] = agree @ (both & (left_rows[first] != left_rows[second])).astype(np.float32)
        compared[index] = agree @ both.astype(np.float32)
    differing, compared = differing + differing.transpose(1, 0, 2), compared + compared.transpose(1, 0, 2)
    rates = differing / np.maximum(compared, 1)
    alone = rates[np.arange(len(keys)), np.arange(len(keys))]
    expected = np.minimum(alone[:, None], alone[None, :])
    hits = (rates <= 0.4 * expected) & (rates <= 0.15) & (expected * compared >= 8)
    for one, other, left in zip(*np.nonzero(hits), strict=True):
        if one < other:
            score = (differing[one, other, left] + 1) / (expected * compared)[one, other, left]
            yield float(score), lefts[left], keys[one], keys[other]
