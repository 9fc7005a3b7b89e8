"""The orders in which the rows may have stood when a window was taken over them."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import abs_correlations
from colsel_lint.leaks.group_keys import Key, KeyColumn, KeyPart, grouping_columns, is_code, key_columns
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Integers, rank_rows
from colsel_lint.table.columns import Batch, Column

MOST_ORDERINGS = 12
MOST_DATED_FIRST = 6  # further orders by a date come after those of the file
FEWEST_GROUP_ROWS = 3  # on average; shorter groups hold no window
MOST_KEYS = 12  # are tested for making a panel with a time
MOST_FLAGS = 2  # keys with two values; a table may hold thousands of dummies
MOST_PAIRED_KEYS = 6
MOST_PANEL_KEYS = 2  # for each time
MOST_GUESSED_KEYS = 5  # are tried with no sign of a panel
MOST_DATES = 3

PANEL_ROWS = 4_096  # of the sample are searched for rows with the same key and time
FEWEST_DUPLICATES = 5  # that chance would give, for their absence to show a panel
STRAY_DUPLICATES = 0.02  # as a share of those; real panels have a few

# Counters are whole numbers that may count periods.
MOST_RANKED_COUNTERS, MOST_COUNTERS, MOST_COUNTED_FIRST = 9, 6, 3
INSPECTED_LABELS = 9
SERIAL_RANGE = 10  # a serial number skips fewer values than this, on average
EARLIEST_STAMP = 1e7  # below both 19000101 and any recent count of seconds
RANKED_ROWS = 256
LIKE_THE_TARGET = 0.9  # Spearman's correlation
LIKE_THE_FILE = 0.9999


class Ordering(NamedTuple):
    key: Key = ()
    time: str | None = None  # None stands for the order of the file, which also breaks ties
    is_dated: bool = False  # the time is declared or a date, so that "later" is no guess

    @property
    def columns(self) -> list[str]:
        return key_columns(self.key) + ([self.time] if self.time else [])


def likely_orderings(target: TargetTable, profiles: Sequence[KeyColumn]) -> list[Ordering]:
    """The declared order first, then dates, whole numbers that count periods, and the order of the file."""
    columns, roles = target.table.columns, target.roles
    dates = [profile for profile in profiles if profile.name == roles.time]
    dates = dates or [profile for profile in profiles if columns[profile.name].kind == "date"][:MOST_DATES]
    grouping = grouping_columns(target, profiles, FEWEST_GROUP_ROWS, MOST_FLAGS)
    keys = [profile for profile in grouping if columns[profile.name].kind != "date" and profile not in dates]
    panels = _PanelFinder(target.sample, keys[:MOST_KEYS])
    plain_keys: list[Key] = [(KeyPart(roles.group),), ()] if roles.group else [()]
    guessed_keys = _guessed_keys(target, keys)

    dated, panel_keys = [], []
    for date in dates:
        found = panels.keys_with(date)
        panel_keys += found
        date_keys = [*found, *plain_keys] if found else [*plain_keys, *guessed_keys]
        dated += [Ordering(key, date.name, is_dated=True) for key in date_keys]

    counted = []
    for counter in [] if roles.time else _counters(target, profiles):
        found = [*plain_keys, *guessed_keys[:1]] if _is_serial(target, counter) else panels.keys_with(counter)
        counted += [Ordering(key, counter.name) for key in found]

    file_keys = [*panel_keys, *plain_keys]
    if not panel_keys:
        file_keys += guessed_keys[:1] if dates else guessed_keys
    first = [*dated[:MOST_DATED_FIRST], *counted[:MOST_COUNTED_FIRST], *map(Ordering, file_keys)]
    return list(dict.fromkeys([*first, *dated, *counted]))[:MOST_ORDERINGS]


def _guessed_keys(target: TargetTable, keys: Sequence[KeyColumn]) -> list[Key]:
    """The likeliest codes, and one column of amounts if there are few codes. Codes come first among the keys."""
    guessed: list[Key] = []
    for profile in keys[:MOST_GUESSED_KEYS]:
        guessed.append((KeyPart(profile.name),))
        if profile.name != target.roles.group and not is_code(target, profile):
            break
    return guessed


class _PanelFinder:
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
        return [tuple(KeyPart(part.name) for part in parts) for parts in panels[:MOST_PANEL_KEYS]]

    def _is_panel(self, *columns: KeyColumn) -> bool:
        expected = self._expected_duplicates(columns)
        if expected < FEWEST_DUPLICATES:
            return False
        joint = np.zeros(1, np.int64)
        for column in columns:
            joint = joint * PANEL_ROWS + self._codes_of(column.name)
        joint.sort()
        return bool(np.count_nonzero(joint[1:] == joint[:-1]) <= STRAY_DUPLICATES * min(expected, len(joint)))

    def _expected_duplicates(self, columns: Sequence[KeyColumn]) -> float:
        rows = min(len(self._sample), PANEL_ROWS)
        return rows**2 / 2 * math.prod(column.collision_rate for column in columns)

    def _codes_of(self, name: str) -> Integers:
        if name not in self._codes:
            values = self._sample[name][:PANEL_ROWS]
            self._codes[name] = np.unique(values, return_inverse=True, equal_nan=False)[1]
        return self._codes[name]


def _counters(target: TargetTable, profiles: Sequence[KeyColumn]) -> list[KeyColumn]:
    """The columns that may count periods. Those whose values are about equally common come first."""
    counters = [one for one in profiles if one.levels > FEWEST_GROUP_ROWS and _counts(target.table.columns[one.name])]
    counters.sort(key=lambda profile: (not profile.is_even, -profile.levels))
    del counters[MOST_RANKED_COUNTERS:]
    if not counters:
        return []
    values = [target.sample[profile.name][:RANKED_ROWS] for profile in counters]
    ranks = rank_rows(np.array([target.y[:RANKED_ROWS], target.sample.rows[:RANKED_ROWS], *values])).astype(np.float64)
    chosen = []
    for profile, (with_target, with_file) in zip(counters, abs_correlations(ranks[2:], ranks[:2]), strict=True):
        # Sorted by a measure of the target, any such measure looks like a window. The file's order is tried anyway.
        numbers_the_rows = with_file >= LIKE_THE_FILE and not profile.collision_rate
        if with_target < LIKE_THE_TARGET and not numbers_the_rows:
            chosen.append(profile)
    return chosen[:MOST_COUNTERS]


def _counts(column: Column) -> bool:
    """Whether it holds whole numbers, or labels such as 2024-W07, on every row."""
    if column.missing:
        return False
    if column.levels:
        return all(label[:1].isdigit() for label in column.levels[:INSPECTED_LABELS])
    return column.whole


def _is_serial(target: TargetTable, counter: KeyColumn) -> bool:
    """Whether it numbers the rows, or is a time in seconds. A few large amounts are all different too."""
    column = target.table.columns[counter.name]
    is_dense = column.high - column.low < SERIAL_RANGE * target.table.rows
    return not counter.collision_rate and (is_dense or column.low >= EARLIEST_STAMP)
