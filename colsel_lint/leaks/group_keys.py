"""Columns that put rows into groups, and which of them are the likeliest to have been used so."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import blocks
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.table.hashing import mix
from colsel_lint.table.privacy import is_identifier_name

# A "month" is one of the twelve, and a "calendar month" is that of one year. Quarters and weeks are of one year too.
DateUnit = Literal["year", "quarter", "month", "calendar month", "week", "weekday", "day", "hour"]

DAY, HOUR = 86_400, 3_600  # in seconds
FIRST_MONDAY = 4  # in days since 1970
PROFILED_CELLS = 400_000
FEWEST_PROFILED_ROWS = 256
EVEN_COUNTS = 0.85  # codes occur about equally often; the values of a bell-shaped count reach 0.5 to 0.7


class KeyPart(NamedTuple):
    column: str
    unit: DateUnit | None = None  # of a date

    def values(self, columns: Mapping[str, Floats]) -> Floats:
        days = columns[self.column]
        match self.unit:
            case None:
                return days
            case "hour":
                return np.floor(np.rint(days * DAY) / HOUR) % 24
            case "day":
                return np.floor(days)
            case "weekday":
                return np.floor(days) % 7
            case "week":
                return np.floor((days - FIRST_MONDAY) / 7)
        dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
        months = dates.astype("datetime64[M]").astype(np.int64)
        if self.unit == "month":
            months %= 12
        months //= {"year": 12, "quarter": 3}.get(self.unit, 1)
        return np.where(np.isnan(days), np.nan, months)


Key = tuple[KeyPart, ...]  # if it is empty, all rows are one group


class KeyColumn(NamedTuple):
    """A column whose values can label groups or times."""

    name: str
    levels: int  # in the sample
    collision_rate: float  # the chance that two rows share a value

    @property
    def is_even(self) -> bool:
        """Whether its values are about equally common."""
        return self.collision_rate * self.levels * EVEN_COUNTS <= 1


def key_values(key: Key, columns: Mapping[str, Floats], rows: int) -> Floats:
    """A number for each row that is equal within a group. It is NaN where a part is missing."""
    parts = [part.values(columns) for part in key]
    if len(parts) == 1:
        return parts[0]
    hashes, missing = np.zeros(rows, np.uint64), np.zeros(rows, bool)
    for values in parts:
        hashes = mix(hashes ^ (values + 0.0).view(np.uint64))
        missing |= np.isnan(values)
    return np.where(missing, np.nan, hashes >> np.uint64(12))  # a float holds 52 bits exactly


def key_columns(key: Key) -> list[str]:
    return list(dict.fromkeys(part.column for part in key))


def profile_keys(target: TargetTable) -> list[KeyColumn]:
    """Labels, dates and whole numbers, also those that are no features. The likeliest keys come first."""
    names = []
    for name, column in target.table.columns.items():
        is_discrete = column.kind != "numeric" or column.whole or name in (target.roles.group, target.roles.time)
        if is_discrete and name != target.name and column.low < column.high:
            names.append(name)
    rows = max(FEWEST_PROFILED_ROWS, PROFILED_CELLS // max(len(names), 1))
    profiles: list[KeyColumn] = []
    for block in blocks(len(names)):
        ordered = np.sort([target.sample[name][:rows] for name in names[block]], axis=1)
        present = np.count_nonzero(~np.isnan(ordered), axis=1)
        equal_before = equal_values_before(ordered)
        levels = present - np.count_nonzero(equal_before, axis=1)
        rates = equal_before.sum(axis=1) / np.maximum(present * (present - 1) / 2, 1)
        profiles += map(KeyColumn, names[block], levels.tolist(), rates.tolist())

    def unlikeliness(profile: KeyColumn) -> tuple[bool, bool, int, str]:
        return profile.name != target.roles.group, not is_code(target, profile), -profile.levels, profile.name

    return sorted(profiles, key=unlikeliness)


def equal_values_before(ordered: Floats) -> Indices:
    """For each value in the sorted rows of a matrix, how many earlier values of its row are equal to it."""
    is_first: Mask = np.ones(ordered.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    positions = np.arange(ordered.shape[1])
    return positions - np.maximum.accumulate(positions * is_first, axis=1)


def is_code(target: TargetTable, profile: KeyColumn) -> bool:
    """Whether its values are labels rather than amounts."""
    is_number = target.table.columns[profile.name].kind == "numeric"
    return not is_number or profile.is_even or is_identifier_name(profile.name)


def grouping_columns(
    target: TargetTable, profiles: Sequence[KeyColumn], group_size: float, most_flags: int = 0
) -> list[KeyColumn]:
    """The declared group, and the columns whose groups have so many rows on average. Only a few may have two values."""
    grouping = []
    flags = 0
    for profile in profiles:
        if profile.name != target.roles.group and 1 + profile.collision_rate * (target.table.rows - 1) < group_size:
            continue
        if profile.levels <= 2:
            flags += 1
            if flags > most_flags:
                continue
        grouping.append(profile)
    return grouping


def pairs_within_groups(groups: Floats, most: int) -> tuple[Indices, Indices]:
    """Pairs of rows with the same value, from as many different groups as there are."""
    order = _stable_order(groups)
    equal_before = equal_values_before(groups[order][None])[0]
    seconds = np.flatnonzero(equal_before)
    # First a pair from each group, then a second from each, and so on. Earlier rows come first.
    turns = np.sort(equal_before[seconds] * len(groups) + order[seconds - 1])[:most]
    next_in_group = np.empty(len(groups), np.intp)
    next_in_group[order[:-1]] = order[1:]
    firsts = turns % max(len(groups), 1)
    return firsts, next_in_group[firsts]


def _stable_order(values: Floats) -> Indices:
    """Small whole numbers are sorted as such, which takes a tenth of the time."""
    with np.errstate(invalid="ignore"):
        small = values.astype(np.int16)
    return np.argsort(small if np.array_equal(small, values) else values, kind="stable")


def sampled_pairs(target: TargetTable, key: Key, most: int) -> tuple[Indices, Indices]:
    """Pairs of sampled rows that have a target and the same key."""
    groups = key_values(key, target.sample.values, len(target.sample))
    return pairs_within_groups(np.where(np.isnan(target.y), np.nan, groups), most)
