"""The correlations of all pairs of columns, in 32 bits. They only nominate pairs for a closer look.

Each matrix has a row for each column, as `unit_rows` gives it.
"""

from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Indices, Mask, Singles, order_statistic, unit_rows

BLOCK_CELLS = 4_000_000  # correlations that are held at once
LEAST_VARIANCE_KEPT = 0.3  # if missing values may leave a column less, the bound on its correlations rules nothing out
BOUNDED_SHARE = 0.97  # of the columns. The few with most missing values would loosen the bound for all the others
FLOAT_SLACK = 1e-3  # for the error of 32-bit sums


class Screened(NamedTuple):
    pairs: dict[tuple[int, int], float]  # the size of each strong correlation
    strongest_other: Singles  # for each column, the size of its largest correlation among those that are not strong


def strong_pairs(units: Singles, present: Mask, firsts: int, least: float, most: int) -> Screened:
    """Pairs of columns that are correlated beyond ±`least` on the rows that they share.

    For each of the first so many columns, it gives only the `most` strongest pairs with later ones.
    """
    pairs, strongest_other = {}, np.zeros(len(units), np.float32)
    pairwise = None if present.all() else _PairwiseComplete(units, present)
    size = max(1, BLOCK_CELLS // len(units))
    for first in range(0, firsts, size):
        block, later = slice(first, min(first + size, firsts)), slice(first, None)
        plain = _sizes(units[block], units[later])
        sizes = pairwise.sizes(plain, block, later, least) if pairwise else plain
        for square in (plain[:, : len(plain)], sizes[:, : len(plain)]):
            square[np.tri(len(plain), dtype=bool)] = 0  # each pair counts once
        for row in np.flatnonzero(sizes.max(axis=1) >= least).tolist():
            hits = np.flatnonzero(sizes[row] >= least)
            kept = hits[np.argsort(-sizes[row, hits], kind="stable")[:most]]
            for hit, strength in zip(kept.tolist(), sizes[row, kept].tolist(), strict=True):
                pairs[first + row, first + hit] = strength
            plain[row, hits] = 0
        np.maximum(strongest_other[block], plain.max(axis=1), out=strongest_other[block])
        np.maximum(strongest_other[later], plain.max(axis=0), out=strongest_other[later])
    return Screened(pairs, strongest_other)


def closest_partners(probes: Singles, units: Singles, own: Indices, rows: int | None) -> tuple[Indices, Singles]:
    """For each probe, the column other than its `own` that it is most correlated with, and the size of that.

    The partner is chosen on the first `rows` rows, and the correlation is taken on all.
    """
    partners = np.empty(len(probes), np.intp)
    first_probes, first_units = unit_rows(probes[:, :rows]), unit_rows(units[:, :rows])
    size = max(1, BLOCK_CELLS // len(units))
    for first in range(0, len(probes), size):
        block = slice(first, first + size)
        sizes = _sizes(first_probes[block], first_units)
        sizes[np.arange(len(sizes)), own[block]] = -1
        partners[block] = sizes.argmax(axis=1)
    return partners, np.abs(np.einsum("ij,ij->i", probes, units[partners]))


def _sizes(these: Singles, those: Singles) -> Singles:
    sizes: Singles = these @ those.T
    np.abs(sizes, out=sizes)
    return sizes


class _PairwiseComplete:
    """Correlations on the rows that two columns share take six products. A bound from one rules most pairs out."""

    def __init__(self, units: Singles, present: Mask) -> None:
        self._units, self._present, self._squares = units, present.astype(np.float32), units**2
        rows = units.shape[1]
        missing = rows - np.count_nonzero(present, axis=1)
        most_missing = max(int(order_statistic(missing * 1.0, BOUNDED_SHARE)), 1)
        # At worst, the other column is missing at a column's largest values, all on one side of its mean.
        largest = np.partition(self._squares, rows - most_missing, axis=1)[:, rows - most_missing :].sum(axis=1)
        squared_shifts = largest * most_missing / max(rows - 2 * most_missing, 1)
        variances = 1 - largest - squared_shifts
        self._unbounded = (missing > most_missing) | (variances < LEAST_VARIANCE_KEPT)
        self._stretch = np.where(self._unbounded, 0, np.maximum(variances, LEAST_VARIANCE_KEPT) ** -0.5)
        shifts = np.sqrt(squared_shifts) * self._stretch
        self._slack = shifts * shifts.max() + FLOAT_SLACK

    def sizes(self, plain: Singles, block: slice, later: slice, least: float) -> Singles:
        """From those with the mean in place of missing values. Right where they reach `least`, and less elsewhere."""
        sizes: Singles = plain * self._stretch[block, None]
        sizes *= self._stretch[later]
        may_reach = (sizes >= least - self._slack[block, None]).any(axis=0) | self._unbounded[later]
        unbounded, others = np.flatnonzero(self._unbounded[block]), np.flatnonzero(may_reach)
        if len(unbounded) == len(sizes) or len(others) > len(may_reach) / 2:
            return self._exact(block, later)
        sizes[:, others] = self._exact(block, others + later.start)
        sizes[unbounded] = self._exact(unbounded + block.start, later)
        return sizes

    def _exact(self, these: slice | Indices, those: slice | Indices) -> Singles:
        units, present = self._units[these], self._present[these]
        other_units, other_present = self._units[those], self._present[those]
        shared = np.maximum(present @ other_present.T, 1)
        sums, other_sums = units @ other_present.T, present @ other_units.T
        variances = np.maximum(self._squares[these] @ other_present.T - sums**2 / shared, 0)
        variances *= np.maximum(present @ self._squares[those].T - other_sums**2 / shared, 0)
        covariances = units @ other_units.T - sums * other_sums / shared
        sizes: Singles = np.abs(covariances) / np.sqrt(variances + 1e-16)
        sizes *= shared > 2
        return sizes
