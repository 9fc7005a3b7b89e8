"""For many columns at once, the few others that predict each, in 32 bits. They only nominate.

Each matrix has a row for each column, as `unit_rows` gives it.
"""

import math
from collections.abc import Sequence

import numpy as np

from colsel_lint.stats.arrays import Indices, Singles

Z_MARGIN = 0.5  # standard errors above the best that so many unrelated candidates usually reach
NOTHING_LEFT = 1e-5  # of a unit vector's squared length: what 32-bit arithmetic leaves of an exact fit
LEAST_FREE = 1e-4  # of a candidate's squared length. If the chosen ones leave less, its gain is mostly float error
TARGET_CELLS = 100_000  # targets times candidates that are worked on at once, to stay in the processor's cache
WHOLE_PRODUCT = 0.1  # once this share of the candidates is needed, one product of all is quicker than many small ones


class ForwardSelection:
    """Selects among fixed candidates. It works on their correlations, each of which is computed once, when needed."""

    def __init__(self, candidates: Singles) -> None:
        self._candidates = candidates
        self._correlations = np.empty((len(candidates), len(candidates)), np.float32)
        self._is_known = np.zeros(len(candidates), bool)

    def among_candidates(self, targets: Indices, most: int) -> tuple[list[list[int]], Singles]:
        """`select` for targets that are candidates themselves."""
        return self._select(self._correlations_of(targets), targets[:, None].tolist(), most)

    def select(self, targets: Singles, banned: Sequence[Sequence[int]], most: int) -> tuple[list[list[int]], Singles]:
        """Each target's partners, and the share of its variance that they leave unexplained.

        A candidate is added while it helps more than the best of so many would by chance.
        """
        return self._select(targets @ self._candidates.T, banned, most)

    def residuals(self, targets: Singles, partners: Sequence[Sequence[int]]) -> Singles:
        """Of each target, after its regression on its partners."""
        residuals = targets.copy()
        for count in set(map(len, partners)) - {0}:
            rows = [row for row, own in enumerate(partners) if len(own) == count]
            designs = self._candidates[np.array([partners[row] for row in rows])]
            grams = designs @ designs.transpose(0, 2, 1) + NOTHING_LEFT * np.eye(count, dtype=np.float32)
            coefficients = np.linalg.solve(grams, designs @ targets[rows, :, None])
            residuals[rows] -= (coefficients.transpose(0, 2, 1) @ designs)[:, 0]
        return residuals

    def _correlations_of(self, rows: Indices) -> Singles:
        new = np.unique(rows[~self._is_known[rows]])
        if len(new) and len(new) + np.count_nonzero(self._is_known) > WHOLE_PRODUCT * len(self._candidates):
            self._correlations, self._is_known[:] = self._candidates @ self._candidates.T, True
        elif len(new):
            self._correlations[new], self._is_known[new] = self._candidates[new] @ self._candidates.T, True
        return self._correlations[rows]

    def _select(self, overlaps: Singles, banned: Sequence[Sequence[int]], most: int) -> tuple[list[list[int]], Singles]:
        partners: list[list[int]] = []
        unexplained = np.ones(len(overlaps), np.float32)
        size = max(TARGET_CELLS // len(self._candidates), 1)
        for first in range(0, len(overlaps), size):
            block = slice(first, first + size)
            chosen, unexplained[block] = self._select_block(overlaps[block], banned[block], most)
            partners += chosen
        return partners, unexplained

    def _select_block(
        self, overlaps: Singles, banned: Sequence[Sequence[int]], most: int
    ) -> tuple[list[list[int]], Singles]:
        """`overlaps` are the products of each target's residual with each candidate."""
        count, rows = self._candidates.shape
        z = math.sqrt(2 * math.log(count)) + Z_MARGIN
        partners: list[list[int]] = [[] for _ in overlaps]
        unexplained, active = np.ones(len(overlaps), np.float32), np.arange(len(overlaps))
        free = np.ones_like(overlaps)  # what a target's partners leave of each candidate's squared length
        for target, indices in enumerate(banned):
            free[target, list(indices)] = np.inf
        # The candidates' coordinates along each target's partners, once those are made orthonormal.
        coordinates = np.empty((len(overlaps), most, count), np.float32)
        for step in range(most):
            gains = overlaps**2 / np.maximum(free, LEAST_FREE)
            best, gain, before = gains.argmax(axis=1), gains.max(axis=1), unexplained[active]
            goes_on = (gain * (rows - step - 2) > z * z * (before - gain)) & (before > NOTHING_LEFT) & (gain > 0)
            if not goes_on.any():
                break
            if not goes_on.all():
                active, best, overlaps, free = active[goes_on], best[goes_on], overlaps[goes_on], free[goes_on]
                coordinates[: len(active), :step] = coordinates[np.flatnonzero(goes_on), :step]
            each, earlier = np.arange(len(active)), coordinates[: len(active), :step]
            along = self._correlations_of(best)
            if step:
                along -= (earlier[each, :, best][:, None] @ earlier)[:, 0]
            length = np.sqrt(np.maximum(free[each, best], NOTHING_LEFT))
            along /= length[:, None]
            taken = overlaps[each, best] / length
            coordinates[: len(active), step] = along
            unexplained[active] -= taken**2
            overlaps -= taken[:, None] * along
            free -= along**2
            free[each, best] = np.inf
            for target, partner in zip(active.tolist(), best.tolist(), strict=True):
                partners[target].append(partner)
        return partners, np.maximum(unexplained, 0)


def partial_correlations(units: Singles) -> tuple[Singles, Singles]:
    """The size of each pair's correlation given all other columns, and each column's R². Needs many more rows."""
    gram = (units @ units.T).astype(np.float64)
    inverse = np.linalg.inv(gram + NOTHING_LEFT * np.eye(len(gram)))
    scales = np.sqrt(np.diag(inverse))
    partial = np.abs(inverse / scales / scales[:, None])
    np.fill_diagonal(partial, 0)
    return partial.astype(np.float32), (1 - 1 / scales**2).astype(np.float32)
