"""Two series that are correlated because both grow or drift over time, and not because they measure one thing."""

import math
import re
from functools import cached_property
from typing import NamedTuple

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.unusable_columns import RANK_NAME
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.association import codes_of, pearson, ranks_of
from colsel_lint.table.table import Table

MOST_CHANGE = 0.25  # the variance of a drifting series' changes, against its own. Independent rows give 2
MOST_FALLS = 0.03  # the share of its moves that fall, in a series that only rises: totals are corrected now and then
MOST_RUNS_PER_TIME = 1.1  # of rows in the file: a clock may be reset, but a time slot recurs every day
LEAST_TREND = 0.7  # the correlation with the row number from which a straight line explains half of a series
FEWEST_STEPS = 10  # fewer say nothing about a trend
# The autocorrelation of a series' changes. A random walk has 0, and a rolling mean more. Noise around a level, which
# is what sorting the rows by a related column leaves, has −0.5.
LEAST_PERSISTENCE = -0.25
RANKED_CHANGES = 8_192  # as many as the sample has rows; they give a correlation to about 0.01
_YEAR_NAME = re.compile(r"(?i)((fiscal|calendar|school|academic)[\W_]?)?(year|yr|season)")
_YEAR = re.compile(r"(1[89]|20)\d\d")
_TIME_NAME = re.compile(r"(?i)time(stamp)?$|(^|[\W_])(time|ts)([\W_]|$)")


class RowChanges(NamedTuple):
    """How a column changes from each row of the file to the next."""

    are_slow: bool
    are_persistent: bool
    ranks: Floats  # they ignore the jumps from one group of rows to the next


class Trends:
    def __init__(self, table: Table, roles: Roles) -> None:
        self._table, self._time, self._group = table, roles.time, roles.group
        self._drifts: dict[str, bool] = {}
        self._follows: dict[str, bool] = {}
        self._by_row: dict[str, RowChanges] = {}

    def correlation_of_changes(self, one: str, other: str) -> float | None:
        """In the sample. None unless both columns drift."""
        if not (self.drifts(one) and self.drifts(other)):
            return None
        return _correlation(self._sampled_changes(one), self._sampled_changes(other))

    def drifts(self, name: str) -> bool:
        """Whether the column moves slowly over the declared time or, with none, only rises or falls in the file."""
        if name not in self._drifts:
            changes = self._sampled_changes(name)
            is_slow = _moves_slowly(self._scaled(name, self._table.sample[name]), changes)
            # A file may be sorted by anything, so there it is not enough to move slowly. Nor is a rank a time.
            is_in_time_order = self._time is not None or (_is_monotone(changes) and not RANK_NAME.search(name))
            self._drifts[name] = is_slow and is_in_time_order
        return self._drifts[name]

    def follows_file(self, name: str) -> bool:
        """Whether the column rises or falls on the whole, from the start of the file to its end."""
        if name not in self._follows:
            sample = self._table.sample
            with_place = _correlation(self._scaled(name, sample[name]), sample.rows.astype(float))
            self._follows[name] = abs(with_place) > LEAST_TREND
        return self._follows[name]

    def is_year(self, name: str) -> bool:
        """Whether it is the year or the season of each row. The year in which a house was built is none."""
        column = self._table.columns[name]
        if not _YEAR_NAME.fullmatch(name):
            return False
        return all(map(_YEAR.match, column.levels or (f"{column.low:.0f}", f"{column.high:.0f}")))

    def is_timestamp(self, name: str) -> bool:
        """Whether it is named as a time, and the file seldom returns to a value that it has left."""
        if not _TIME_NAME.search(name):
            return False
        values = self._table.column(name)
        values = values[~np.isnan(values)]
        return bool(np.count_nonzero(np.diff(values)) < MOST_RUNS_PER_TIME * len(np.unique(values)))

    def correlation_of_changes_by_row(self, one: str, other: str) -> float | None:
        """From each row of the file to the next. None unless both columns move slowly, and one as a series does."""
        first, second = self._row_changes(one), self._row_changes(other)
        if first.are_slow and second.are_slow and (first.are_persistent or second.are_persistent):
            return _correlation(first.ranks, second.ranks)
        return None

    def _row_changes(self, name: str) -> RowChanges:
        """Kept for each column, since a bank of rolling means has thousands of pairs."""
        if name not in self._by_row:
            values = self._scaled(name, self._table.column(name))
            changes = np.diff(values)
            ranks = _ranks(changes[:: len(changes) // RANKED_CHANGES + 1])
            self._by_row[name] = RowChanges(_moves_slowly(values, changes), _are_persistent(changes), ranks)
        return self._by_row[name]

    def _scaled(self, name: str, values: Floats) -> Floats:
        """At most 1 in size, so that no square overflows."""
        column = self._table.columns[name]
        return values / max(-column.low, column.high)

    def _sampled_changes(self, name: str) -> Floats:
        order, in_same_group = self._steps
        return np.diff(self._scaled(name, self._table.sample[name])[order])[in_same_group]

    @cached_property
    def _steps(self) -> tuple[Indices, Mask]:
        """The order of the sampled rows by group, time and place in the file; and the steps that stay in a group."""
        sample = self._table.sample
        keys = [sample[name] for name in (self._time, self._group) if name]
        order = np.lexsort([sample.rows, *keys])
        groups = sample[self._group][order] if self._group else np.zeros(len(order))
        return order, np.diff(groups) == 0


def _moves_slowly(values: Floats, changes: Floats) -> bool:
    changes = changes[~np.isnan(changes)]
    return len(changes) >= FEWEST_STEPS and bool(changes.var() < MOST_CHANGE * np.nanvar(values))


def _is_monotone(changes: Floats) -> bool:
    falls, rises = np.count_nonzero(changes < 0), np.count_nonzero(changes > 0)
    return bool(min(falls, rises) <= MOST_FALLS * (falls + rises))


def _are_persistent(changes: Floats) -> bool:
    """A monotone column shows nothing, since the rows may be sorted by it. Signs ignore jumps between groups."""
    signs = np.sign(changes)
    # For normal changes, the correlation is the sine of π/2 times that of their signs.
    autocorrelation = np.sin(np.pi / 2 * _correlation(signs[:-1], signs[1:]))
    return not _is_monotone(changes) and bool(autocorrelation > LEAST_PERSISTENCE)


def _ranks(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, ranks_of(codes_of(values)))


def _correlation(one: Floats, other: Floats) -> float:
    """0 where it is undefined."""
    shared = ~np.isnan(one + other)
    if np.count_nonzero(shared) < FEWEST_STEPS:
        return 0.0
    correlation = pearson(one[shared], other[shared]).r
    return 0.0 if math.isnan(correlation) else correlation
