"""Stretches of a table: some of its groups, each from its first row on, sorted in one order."""

from collections.abc import Collection, Sequence
from functools import partial
from operator import iadd
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.along_time.orderings import Ordering
from colsel_lint.leaks.along_time.target_series import TargetSeries
from colsel_lint.leaks.feature_matrix import FeatureMatrix
from colsel_lint.leaks.group_keys import DAY, key_columns, key_values
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Floats, Indices, Integers, Singles
from colsel_lint.stats.association import collision_rate
from colsel_lint.table.columns import Batch

FEWEST_GROUPS = 3  # so that one odd group does not hide a formula


class Stretch(NamedTuple):
    """Stretches in several orders share one matrix of features, since a wide one is dear to copy."""

    series: TargetSeries
    features: FeatureMatrix
    order: Indices  # for each row of the series, its place among the matrix's rows

    def feature(self, name: str) -> Floats:
        values: Floats = self.features[name][self.order]
        return values

    def values_at(self, rows: Indices | slice) -> Floats:
        """Features × these rows of the series."""
        return self.features.values.take(self.order[rows], axis=1)

    def singles_at(self, rows: Indices, block: slice) -> Singles:
        """These rows of the series × a block of features, on any scale."""
        singles: Singles = self.features.singles[self.order[rows], block]
        return singles

    def has_same_rows(self, other: "Stretch") -> bool:
        """In the same order, and in the same groups."""
        return np.array_equal(self.order, other.order) and np.array_equal(self.series.position, other.series.position)

    def only(self, names: Collection[str]) -> "Stretch":
        return self._replace(features=self.features.only(names))


class _Selection(NamedTuple):
    """The rows of some groups up to a time."""

    ordering: Ordering
    groups: Floats | None = None  # None stands for all
    last_time: float = np.inf
    last_row: int = 0  # among the rows at that time

    def positions(self, batch: Batch) -> Indices:
        times = _times(self.ordering, batch)
        early = np.flatnonzero(times <= self.last_time)
        early = early[(times[early] < self.last_time) | (batch.rows[early] <= self.last_row)]
        columns = {name: batch[name][early] for name in key_columns(self.ordering.key)}
        groups = key_values(self.ordering.key, columns, len(early))
        return early[~np.isnan(groups) if self.groups is None else np.isin(groups, self.groups)]


def take_stretches(
    target: TargetTable, orderings: Sequence[Ordering], names: Sequence[str], rows: int
) -> dict[Ordering, Stretch]:
    """About so many rows in each order, with these features."""
    selections = [_select(target, ordering, rows) for ordering in orderings]
    if target.is_sample_whole:
        batch = target.sample
        features = target.numbers if len(names) == len(target.numbers.names) else target.numbers.only(names)
    else:
        needed = list({target.name, *names, *(name for ordering in orderings for name in ordering.columns)})
        batch = _selected_rows(target, selections, needed)
        features = FeatureMatrix(names, target.stack(batch, names))
    return {selection.ordering: _sorted(target, selection, batch, features) for selection in selections}


def _select(target: TargetTable, ordering: Ordering, rows: int) -> _Selection:
    """Chosen from the sample alone, so that a streamed table gives the same rows as one in memory."""
    table, sample = target.table, target.table.sample
    if table.rows <= rows:
        return _Selection(ordering)
    groups, times = key_values(ordering.key, sample.values, len(sample)), _times(ordering, sample)
    known = ~np.isnan(groups + times)
    group_rows = 1 + collision_rate(groups[known]) * (table.rows - 1)
    distinct, firsts = np.unique(groups[known], return_index=True)
    chosen = distinct[np.argsort(firsts)[: max(FEWEST_GROUPS, round(rows / group_rows))]]
    sampled = np.flatnonzero(known & np.isin(groups, chosen))
    share = rows / max(len(chosen) * group_rows, 1)
    if share >= 1 or not len(sampled):
        return _Selection(ordering, chosen)
    last = sampled[np.lexsort((sample.rows[sampled], times[sampled]))[int(share * len(sampled))]]
    return _Selection(ordering, chosen, float(times[last]), int(sample.rows[last]))


def _times(ordering: Ordering, batch: Batch) -> Floats:
    return batch[ordering.time] if ordering.time else batch.rows.astype(np.float64)


def _selected_rows(target: TargetTable, selections: Sequence[_Selection], names: Sequence[str]) -> Batch:
    """The rows are found from the keys and times alone, so that most of a large table need not be read."""
    if any(selection.groups is None for selection in selections):
        return target.whole_batch(names)
    order_columns = [name for selection in selections for name in selection.ordering.columns]
    numbers = target.table.fold(partial(_selected_numbers, selections), iadd, order_columns)
    return target.table.take(np.concatenate(numbers), names)


def _selected_numbers(selections: Sequence[_Selection], batch: Batch) -> list[Integers]:
    is_selected = np.zeros(len(batch), bool)
    for selection in selections:
        is_selected[selection.positions(batch)] = True
    return [batch.rows[is_selected]]


def _sorted(target: TargetTable, selection: _Selection, batch: Batch, features: FeatureMatrix) -> Stretch:
    ordering, positions = selection.ordering, selection.positions(batch)
    groups, times = key_values(ordering.key, batch.values, len(batch)), _times(ordering, batch)
    order = positions[np.lexsort((batch.rows[positions], times[positions], groups[positions]))]
    y = target.read(target.name, batch[target.name][order])
    column = target.table.columns[ordering.time] if ordering.time else None
    if column and column.kind == "date":
        series = TargetSeries(y, groups[order], np.rint(times[order] * DAY), is_date=True)
    else:
        series = TargetSeries(y, groups[order], times[order] if column and column.whole else None)
    return Stretch(series, features, order)
