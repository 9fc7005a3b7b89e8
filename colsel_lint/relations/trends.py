"""Two series that are correlated because both grow or drift over time, and not because they measure one thing."""

from functools import cached_property

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.association import pearson
from colsel_lint.table.table import Table

MOST_CHANGE = 0.25  # the variance of a drifting series' changes, against its own. Independent rows give 2
MOST_FALLS = 0.03  # of its steps, in a series that only rises: totals are corrected now and then
FEWEST_STEPS = 10


class Trends:
    """In the sample, in the order of the declared time within each group, or else in the order of the file."""

    def __init__(self, table: Table, roles: Roles) -> None:
        self._table, self._sample, self._time, self._group = table, table.sample, roles.time, roles.group
        self._drifts: dict[str, bool] = {}

    def correlation_of_changes(self, one: str, other: str) -> float | None:
        """None unless both columns drift."""
        if not (self.drifts(one) and self.drifts(other)):
            return None
        changes = self._changes(one), self._changes(other)
        shared = ~np.isnan(changes[0] + changes[1])
        r = pearson(changes[0][shared], changes[1][shared]).r if shared.sum() >= FEWEST_STEPS else np.nan
        return float(np.nan_to_num(r))

    def drifts(self, name: str) -> bool:
        if name not in self._drifts:
            changes = self._changes(name)
            changes = changes[~np.isnan(changes)]
            drifts = len(changes) >= FEWEST_STEPS and changes.var() < MOST_CHANGE * np.nanvar(self._levels(name))
            if drifts and self._time is None:
                # A file may be sorted by anything, so drifting is not enough.
                drifts = min(np.mean(changes < 0), np.mean(changes > 0)) <= MOST_FALLS
            self._drifts[name] = bool(drifts)
        return self._drifts[name]

    def _levels(self, name: str) -> Floats:
        """Scaled so that no square overflows."""
        column = self._table.columns[name]
        return self._sample[name] / max(-column.low, column.high)

    def _changes(self, name: str) -> Floats:
        order, same_group = self._steps
        return np.diff(self._levels(name)[order])[same_group]

    @cached_property
    def _steps(self) -> tuple[Indices, Mask]:
        keys = [self._sample[name] for name in (self._time, self._group) if name]
        order = np.lexsort([self._sample.rows, *keys])
        groups = self._sample[self._group][order] if self._group else np.zeros(len(order))
        return order, np.diff(groups) == 0
