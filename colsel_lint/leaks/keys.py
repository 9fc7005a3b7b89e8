"""Columns that put rows into groups, and which of them are the likeliest to have been used so."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.hashing import mix
from colsel_lint.table.privacy import is_identifier_name

DateUnit = Literal["year", "month", "calendar month", "weekday", "day", "hour"]
DATE_UNITS: tuple[DateUnit, ...] = ("year", "month", "calendar month", "weekday", "day", "hour")

PROFILED_CELLS = 400_000
FEWEST_PROFILED_ROWS = 256
EVEN_COUNTS = 0.85  # codes occur about equally often; the values of a bell-shaped count reach 0.5 to 0.7


class KeyPart(NamedTuple):
    column: str
    unit: DateUnit | None = None  # of a date

    def values(self, columns: Mapping[str, Floats]) -> Floats:
        days = columns[self.column]
        if self.unit is None:
            return days
        if self.unit == "day":
            return np.floor(days)
        if self.unit == "hour":
            return np.floor(np.rint(days * 86_400) / 3_600) % 24
        if self.unit == "weekday":
            return np.floor(days) % 7
        dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
        months = np.where(np.isnan(days), np.nan, dates.astype("datetime64[M]").astype(np.int64))
        return {"year": months // 12, "month": months % 12, "calendar month": months}[self.unit]


Key = tuple[KeyPart, ...]  # empty: all rows are one group


class KeyColumn(NamedTuple):
    """A column whose values can label groups or times."""

    name: str
    levels: int  # in the sample
    collision_rate: float  # the chance that two rows share a value

    @property
    def evenness(self) -> float:
        """1 if all values are equally common."""
        return 1 / max(self.collision_rate * self.levels, 1)


def key_values(key: Key, columns: Mapping[str, Floats], rows: int) -> Floats:
    """A number for each row that is equal within a group. NaN where a part is missing."""
    parts = [part.values(columns) for part in key]
    if len(parts) == 1:
        return parts[0]
    hashes, missing = np.zeros(rows, np.uint64), np.zeros(rows, bool)
    for values in parts:
        hashes = mix(hashes ^ (values + 0.0).view(np.uint64))
        missing |= np.isnan(values)
    return np.where(missing, np.nan, hashes >> np.uint64(12))


def key_columns(key: Key) -> list[str]:
    return list(dict.fromkeys(part.column for part in key))


def profile_keys(target: Target) -> list[KeyColumn]:
    """Labels, dates and whole numbers, also those that are no features. The likeliest keys come first."""
    columns, declared = target.table.columns, (target.roles.group, target.roles.time)
    names = [
        name
        for name, column in sorted(columns.items())
        if name != target.name
        and column.low < column.high
        and (column.kind != "numeric" or column.whole or name in declared)
    ]
    if not names:
        return []
    rows = max(FEWEST_PROFILED_ROWS, PROFILED_CELLS // len(names))
    ordered = np.sort([target.sample[name][:rows] for name in names], axis=1)
    present = np.count_nonzero(~np.isnan(ordered), axis=1)
    is_first = np.ones(ordered.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    positions = np.arange(ordered.shape[1])
    equal_pairs = (positions - np.maximum.accumulate(positions * is_first, axis=1)).sum(axis=1)
    levels = present - np.count_nonzero(~is_first, axis=1)
    rates = equal_pairs / np.maximum(present * (present - 1) / 2, 1)
    profiles = map(KeyColumn, names, levels.tolist(), rates.tolist())
    return sorted(profiles, key=lambda one: (one.name != target.roles.group, not is_code(target, one), -one.levels))


def is_code(target: Target, profile: KeyColumn) -> bool:
    """Whether its values are labels rather than amounts."""
    is_number = target.table.columns[profile.name].kind == "numeric"
    return not is_number or profile.evenness >= EVEN_COUNTS or is_identifier_name(profile.name)


def grouping_columns(
    target: Target, profiles: Sequence[KeyColumn], group_size: float, most_flags: int = 0
) -> list[KeyColumn]:
    """Those whose groups have so many rows on average, but only a few with two values."""
    grouping = [
        profile
        for profile in profiles
        if profile.name == target.roles.group or 1 + profile.collision_rate * (target.table.rows - 1) >= group_size
    ]
    flags = [profile for profile in grouping if profile.levels <= 2]  # the declared group is the first of all
    return [profile for profile in grouping if profile.levels > 2 or profile in flags[:most_flags]]


def pairs_within_groups(groups: Floats, most: int) -> tuple[Indices, Indices]:
    """Pairs of rows with the same value, from as many different groups as there are."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    firsts = np.flatnonzero(ordered[1:] == ordered[:-1])
    turns = firsts - ordered.searchsorted(ordered[firsts])
    chosen = firsts[np.argsort(turns * len(groups) + order[firsts])[:most]]
    return order[chosen], order[chosen + 1]
