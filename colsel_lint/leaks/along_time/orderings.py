"""The orders in which rows may have stood when a window was taken over them, and stretches of rows in each."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import correlations
from colsel_lint.leaks.along_time.series import Series
from colsel_lint.leaks.keys import (
    EVEN_COUNTS,
    Key,
    KeyColumn,
    KeyPart,
    grouping_columns,
    is_code,
    key_columns,
    key_values,
)
from colsel_lint.leaks.target import Target, join_batches
from colsel_lint.stats.arrays import Floats, Indices, Integers, rank_rows
from colsel_lint.stats.association import collision_rate
from colsel_lint.table.columns import Batch

FEWEST_GROUP_ROWS = 3  # on average; shorter groups hold no window
MOST_KEYS = 12  # are tested for making a panel with a time
MOST_FLAGS = 2  # keys with two values; a table may hold thousands of dummies
MOST_PAIRED_KEYS = 6
MOST_GUESSED_KEYS = 5  # are tried with no sign of a panel
MOST_TIMES = 3  # of the dates, and again of the counters
MOST_ORDERINGS = 12
UNIQUENESS_ROWS = 4_096
FEWEST_DUPLICATES = 5  # that chance would give, for their absence to show a panel
STRAY_DUPLICATES = 0.02  # as a share of those; real panels have a few
SERIAL_RANGE = 10  # numbers for each row
EARLIEST_STAMP = 1e7  # below both 19000101 and any recent count of seconds
RANKED_ROWS = 256
TARGET_LIKE = 0.9  # Spearman's correlation
FILE_LIKE = 0.9999
FEWEST_GROUPS = 3  # in a stretch, so that one odd group does not hide a formula


class Ordering(NamedTuple):
    key: Key = ()
    time: str | None = None  # None: the order of the file, which also breaks ties
    is_dated: bool = False  # the time is declared or a date, so that "later" is no guess

    @property
    def columns(self) -> list[str]:
        return key_columns(self.key) + ([self.time] if self.time else [])


class Stretch(NamedTuple):
    """Whole groups from their start, sorted."""

    series: Series
    names: list[str]
    features: Floats  # names × rows

    def only(self, names: Collection[str]) -> "Stretch":
        rows = [row for row, name in enumerate(self.names) if name in names]
        return Stretch(self.series, [self.names[row] for row in rows], self.features[rows])


class _Selection(NamedTuple):
    """The rows of some groups up to a time."""

    ordering: Ordering
    groups: Floats | None = None  # None: all
    last: tuple[float, int] = (np.inf, 0)  # the time and the number of the last row

    def positions(self, batch: Batch) -> Indices:
        times, (last_time, last_row) = _times(self.ordering, batch), self.last
        early = np.flatnonzero(times <= last_time)
        early = early[(times[early] < last_time) | (batch.rows[early] <= last_row)]
        columns = {name: batch[name][early] for name in key_columns(self.ordering.key)}
        groups = key_values(self.ordering.key, columns, len(early))
        return early[~np.isnan(groups) if self.groups is None else np.isin(groups, self.groups)]


def likely_orderings(target: Target, profiles: Sequence[KeyColumn]) -> list[Ordering]:
    """The declared order first, then dates, the order of the file, and whole numbers that count periods."""
    columns, roles = target.table.columns, target.roles
    dates = [profile for profile in profiles if profile.name == roles.time]
    dates = dates or [profile for profile in profiles if columns[profile.name].kind == "date"][:MOST_TIMES]
    grouping = grouping_columns(target, profiles, FEWEST_GROUP_ROWS, MOST_FLAGS)
    keys = [profile for profile in grouping if columns[profile.name].kind != "date" and profile not in dates]
    panels = _Panels(target.sample, keys[:MOST_KEYS])
    declared: list[Key] = [(KeyPart(roles.group),)] if roles.group else []
    codes = [profile for profile in keys if is_code(target, profile)]
    guessed: list[Key] = [(KeyPart(profile.name),) for profile in [*codes, *keys[len(codes) :][:1]][:MOST_GUESSED_KEYS]]

    dated, counted, panel_keys = [], [], []
    for date in dates:
        found = panels.keys_with(date)
        panel_keys += found
        dated += [Ordering(key, date.name, True) for key in [*found, *declared, (), *([] if found else guessed)]]
    for counter in [] if roles.time else _counters(target, profiles):
        found = [*declared, (), *guessed[:1]] if _is_serial(target, counter) else panels.keys_with(counter)
        counted += [Ordering(key, counter.name) for key in found]
    in_file = [
        Ordering(key) for key in [*panel_keys, *declared, (), *([] if panel_keys else guessed[: 1 if dates else None])]
    ]
    half = MOST_ORDERINGS // 2
    ranked = [*dated[:half], *counted[:MOST_TIMES], *in_file, *dated[half:], *counted[MOST_TIMES:]]
    return list(dict.fromkeys(ranked))[:MOST_ORDERINGS]


def take_stretches(
    target: Target, features: Mapping[Ordering, Sequence[str]], rows: int
) -> Iterator[tuple[Ordering, Stretch]]:
    """About so many rows in each order, with the features asked for. One pass over the table serves them all."""
    selections = [_select(target, ordering, rows) for ordering in features]
    if target.is_sample_whole:
        place = {name: row for row, name in enumerate(target.numbers)}
        for selection, names in zip(selections, features.values(), strict=True):
            series, order = _sort(target, selection.ordering, target.sample, selection.positions(target.sample))
            yield (
                selection.ordering,
                Stretch(series, list(names), target.matrix[np.ix_(np.array([place[name] for name in names]), order)]),
            )
        return
    needed = [[target.name, *ordering.columns, *names] for ordering, names in features.items()]
    every = [name for names in needed for name in names]
    taken = target.table.fold(partial(_take, selections, needed), _join_each, every)
    for (ordering, names), columns, batches in zip(features.items(), needed, taken, strict=True):
        batch = join_batches(batches, columns)
        series, order = _sort(target, ordering, batch, np.arange(len(batch)))
        yield ordering, Stretch(series, list(names), target.stack(batch, names)[:, order])


class _Panels:
    """Finds keys that have one row for each time."""

    def __init__(self, sample: Batch, keys: Sequence[KeyColumn]) -> None:
        self._sample, self._keys = sample, keys
        self._codes: dict[str, Integers] = {}

    def keys_with(self, time: KeyColumn) -> list[Key]:
        """The coarsest such columns, or pairs of columns such as store and item."""
        keys = [key for key in self._keys if key != time]
        found = [(key,) for key in keys if self._is_panel(time, key)]
        # A rank within each day also has one row for each time, so a single column does not rule out a pair.
        pairs = combinations([key for key in keys if (key,) not in found][:MOST_PAIRED_KEYS], 2)
        panels = [*found, *(pair for pair in pairs if self._is_panel(time, *pair))]
        panels.sort(key=lambda parts: -self._expected_duplicates(parts))
        return [tuple(KeyPart(part.name) for part in parts) for parts in panels[:2]]

    def _is_panel(self, *columns: KeyColumn) -> bool:
        expected = self._expected_duplicates(columns)
        if expected < FEWEST_DUPLICATES:
            return False
        joint = np.zeros(1, np.int64)
        for column in columns:
            joint = joint * UNIQUENESS_ROWS + self._codes_of(column.name)
        joint.sort()
        return bool(np.count_nonzero(joint[1:] == joint[:-1]) <= STRAY_DUPLICATES * min(expected, len(joint)))

    def _expected_duplicates(self, columns: Sequence[KeyColumn]) -> float:
        rows = min(len(self._sample), UNIQUENESS_ROWS)
        return rows**2 / 2 * float(np.prod([column.collision_rate for column in columns]))

    def _codes_of(self, name: str) -> Integers:
        if name not in self._codes:
            values = self._sample[name][:UNIQUENESS_ROWS]
            self._codes[name] = np.unique(values, return_inverse=True, equal_nan=False)[1]
        return self._codes[name]


def _counters(target: Target, profiles: Sequence[KeyColumn]) -> list[KeyColumn]:
    """Whole numbers, or labels such as 2024-W07, that may count periods: their values are about equally common."""
    columns = target.table.columns
    counters = [
        profile
        for profile in profiles
        if (columns[profile.name].whole or "".join(label[0] for label in columns[profile.name].levels[:9]).isdigit())
        and not columns[profile.name].missing
        and profile.levels > FEWEST_GROUP_ROWS
    ]
    counters.sort(key=lambda profile: (profile.evenness < EVEN_COUNTS, -profile.levels))
    del counters[3 * MOST_TIMES :]
    if not counters:
        return []
    values = np.array([target.sample[profile.name][:RANKED_ROWS] for profile in counters])
    others = np.vstack([target.y[:RANKED_ROWS], target.sample.rows[:RANKED_ROWS]])
    with_target, with_file = correlations(rank_rows(values).astype(np.float64), rank_rows(others).astype(np.float64)).T
    # Sorted by a measure of the target, any such measure looks like a window. The file's own order is tried anyway.
    is_new = (with_target < TARGET_LIKE) & ((with_file < FILE_LIKE) | [bool(one.collision_rate) for one in counters])
    return list(compress(counters, is_new))[: 2 * MOST_TIMES]


def _is_serial(target: Target, counter: KeyColumn) -> bool:
    """Whether it numbers the rows, or is a time in seconds. A few large amounts are all different too."""
    column = target.table.columns[counter.name]
    is_dense = column.high - column.low < SERIAL_RANGE * target.table.rows
    return not counter.collision_rate and (is_dense or column.low >= EARLIEST_STAMP)


def _select(target: Target, ordering: Ordering, rows: int) -> _Selection:
    """Chosen from the sample alone, so that a streamed table gives the same rows as one in memory."""
    table, sample = target.table, target.table.sample
    if table.rows <= rows:
        return _Selection(ordering)
    groups, times = key_values(ordering.key, sample.values, len(sample)), _times(ordering, sample)
    known = ~np.isnan(groups + times)
    group_rows = 1 + collision_rate(groups[known]) * (table.rows - 1)
    distinct, firsts = np.unique(groups[known], return_index=True)
    chosen = distinct[np.argsort(firsts)[: max(FEWEST_GROUPS, round(rows / group_rows))]]
    among = np.flatnonzero(known & np.isin(groups, chosen))
    share = rows / max(len(chosen) * group_rows, 1)
    if share >= 1 or not len(among):
        return _Selection(ordering, chosen)
    last = among[np.lexsort((sample.rows[among], times[among]))[int(share * len(among))]]
    return _Selection(ordering, chosen, (float(times[last]), int(sample.rows[last])))


def _times(ordering: Ordering, batch: Batch) -> Floats:
    return batch[ordering.time] if ordering.time else batch.rows.astype(np.float64)


def _take(selections: Sequence[_Selection], needed: Sequence[Sequence[str]], batch: Batch) -> list[list[Batch]]:
    taken = []
    for selection, names in zip(selections, needed, strict=True):
        positions = selection.positions(batch)
        taken.append([Batch(batch.rows[positions], {name: batch[name][positions] for name in names})])
    return taken


def _join_each(earlier: list[list[Batch]], later: list[list[Batch]]) -> list[list[Batch]]:
    return [ours + [batch for batch in theirs if len(batch)] for ours, theirs in zip(earlier, later, strict=True)]


def _sort(target: Target, ordering: Ordering, batch: Batch, positions: Indices) -> tuple[Series, Indices]:
    groups, times = key_values(ordering.key, batch.values, len(batch)), _times(ordering, batch)
    order = positions[np.lexsort((batch.rows[positions], times[positions], groups[positions]))]
    y = target.read(target.name, batch[target.name][order])
    if ordering.time is None:
        return Series(y, groups[order]), order
    column = target.table.columns[ordering.time]
    if column.kind == "date":
        return Series(y, groups[order], np.rint(times[order] * 86_400), is_date=True), order
    return Series(y, groups[order], times[order] if column.whole else None), order
