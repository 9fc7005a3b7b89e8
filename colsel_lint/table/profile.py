"""The profile pass: each column's missing values, range, digest and level counts over all rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table import arrow
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.hashing import Hashes, digests, mix
from colsel_lint.table.parsing.convert import ColumnReading, Converted, convert
from colsel_lint.table.parsing.numbers import EXACT_INTEGER_LIMIT
from colsel_lint.table.parsing.spellings import as_texts
from colsel_lint.table.passes import Passes, rows_between
from colsel_lint.table.raw_table import RawBatch

STRAY_EXAMPLES = 5
_STRAY_EXAMPLE_LENGTH = 80
# Short columns are summarised together, in groups of about so many cells, since each call to numpy has a fixed cost.
_GROUP_CELLS = 32_768


@dataclass(slots=True)
class ColumnProfile:
    """The statistics of a column over some batches. `Column` explains the fields."""

    missing: int
    low: float  # infinite while there is no value
    high: float
    digest: int
    whole: bool = False
    infinite: int = 0
    counts: Integers | None = None
    stray: int = 0
    stray_rows: tuple[int, ...] = ()
    stray_examples: tuple[str, ...] = ()
    least_large_integer: int | None = None  # the least value of the batches that floats cannot hold exactly

    def add(self, later: "ColumnProfile") -> None:
        self.missing += later.missing
        self.low, self.high = min(self.low, later.low), max(self.high, later.high)
        self.digest += later.digest
        self.whole &= later.whole
        self.infinite += later.infinite
        if self.counts is not None and later.counts is not None:
            self.counts = self.counts + later.counts
        if later.stray:
            self.stray += later.stray
            self.stray_rows = (self.stray_rows + later.stray_rows)[:STRAY_EXAMPLES]
            self.stray_examples = (self.stray_examples + later.stray_examples)[:STRAY_EXAMPLES]
        if self.least_large_integer is None:
            self.least_large_integer = later.least_large_integer
        elif later.least_large_integer is not None:
            self.least_large_integer = min(self.least_large_integer, later.least_large_integer)

    def offset(self) -> int | None:
        """What to subtract from integers that floats cannot tell apart, if that makes them exact."""
        if self.least_large_integer is None or self.high - self.low >= EXACT_INTEGER_LIMIT:
            return None
        return int(self.low) if abs(self.low) < EXACT_INTEGER_LIMIT else self.least_large_integer

    def to_column(self, name: str, reading: ColumnReading, unnamed: bool) -> Column:
        is_empty = self.low > self.high
        return Column(
            name=name,
            kind=reading.kind,
            missing=self.missing,
            low=np.nan if is_empty else self.low,
            high=np.nan if is_empty else self.high,
            digest=(self.digest + _digest_of_labels(reading)) % 2**64,
            levels=reading.levels,
            counts=() if self.counts is None else tuple(self.counts.tolist()),
            level_numbers=reading.level_numbers,
            declared_levels=reading.declared_levels,
            whole=self.whole and not is_empty,
            offset=reading.offset,
            infinite=self.infinite,
            stray=self.stray,
            stray_rows=self.stray_rows,
            stray_examples=tuple(dict.fromkeys(self.stray_examples)),
            unnamed=unnamed,
        )


class Profile(NamedTuple):
    columns: dict[str, ColumnProfile]
    batches: list[Batch]  # the converted values of the rows that are kept in memory


def profile_table(
    passes: Passes, readings: dict[str, ColumnReading], kept_rows: Integers | None, like: Mapping[str, ColumnReading]
) -> tuple[Profile, dict[str, ColumnReading]]:
    """Profiles every column, and keeps the values of the sorted `kept_rows`, or of all rows for None.

    Columns of very large integers are read a second time with an offset, so the readings are returned too. The columns
    in `like` keep the offset that they have.
    """
    profile = passes.run(partial(_profile_batch, readings, kept_rows), _merge, range(len(readings)))
    shifted, positions = {}, []
    for position, (name, column) in enumerate(profile.columns.items()):
        offset = column.offset()
        if offset is not None and name not in like:
            shifted[name] = readings[name]._replace(offset=offset)
            positions.append(position)
    if not shifted:
        return profile, readings

    second = passes.run(partial(_profile_batch, shifted, kept_rows), _merge, positions)
    for name, column in second.columns.items():
        # The digest stays that of the values without an offset.
        profile.columns[name] = replace(column, digest=profile.columns[name].digest)
    pairs = zip(profile.batches, second.batches, strict=True)
    batches = [Batch(batch.rows, {**batch.values, **again.values}) for batch, again in pairs]
    return Profile(profile.columns, batches), readings | shifted


def _merge(earlier: Profile, later: Profile) -> Profile:
    for name, column in earlier.columns.items():
        column.add(later.columns[name])
    earlier.batches.extend(later.batches)
    return earlier


def _profile_batch(readings: Mapping[str, ColumnReading], kept_rows: Integers | None, batch: RawBatch) -> Profile:
    rows = batch.rows
    row_keys = mix(rows) | np.uint64(1)  # an odd factor loses no bit of a value
    kept_here = rows if kept_rows is None else rows_between(kept_rows, rows[0], rows[-1] + 1)
    kept_positions = None if kept_rows is None else rows.searchsorted(kept_here)

    profiles, kept_values = {}, {}
    cells = dict(zip(readings, batch.columns, strict=True))
    for names in _groups(list(readings), len(rows)):
        group = [convert(cells[name], readings[name]) for name in names]
        for name, converted, profile in zip(names, group, _summarise(group, row_keys), strict=True):
            _add_details(profile, converted, readings[name], row_keys)
            if converted.stray is not None:
                _add_stray_cells(profile, converted.stray, cells[name], rows)
            profiles[name] = profile
            kept_values[name] = converted.values if kept_positions is None else converted.values[kept_positions]
    return Profile(profiles, [Batch(kept_here, kept_values)])


def _groups(names: Sequence[str], rows: int) -> Iterator[Sequence[str]]:
    size = max(1, _GROUP_CELLS // rows)
    return (names[start : start + size] for start in range(0, len(names), size))


def _summarise(group: Sequence[Converted], row_keys: Hashes) -> Iterator[ColumnProfile]:
    """The statistics that every kind of column has."""
    values = group[0].values[np.newaxis] if len(group) == 1 else np.array([column.values for column in group])
    missing = [int(np.count_nonzero(column)) for column in np.isnan(values)]
    lows = np.fmin.reduce(values, axis=1, initial=np.inf) + 0.0  # adding zero turns -0.0 into 0.0
    highs = np.fmax.reduce(values, axis=1, initial=-np.inf) + 0.0
    return map(ColumnProfile, missing, lows.tolist(), highs.tolist(), digests(values, row_keys))


def _add_details(profile: ColumnProfile, converted: Converted, reading: ColumnReading, row_keys: Hashes) -> None:
    """Adds the statistics that depend on the kind of column."""
    values = converted.values
    profile.infinite = converted.infinite
    if reading.kind == "numeric":
        profile.whole = _is_whole(values, profile)
    elif reading.kind in ("categorical", "boolean"):
        codes = values[~np.isnan(values)] if profile.missing else values
        profile.counts = np.bincount(codes.astype(np.intp), minlength=len(reading.levels))
    if converted.large_integers is not None:
        _add_large_integers(profile, converted.large_integers, row_keys)


def _is_whole(values: Floats, profile: ColumnProfile) -> bool:
    if profile.missing == len(values):
        return True
    if not (profile.low.is_integer() and profile.high.is_integer()):
        return False
    return bool(np.count_nonzero(np.rint(values) != values) == profile.missing)  # NaN differs from itself


def _add_stray_cells(profile: ColumnProfile, positions: Integers, cells: pa.Array, rows: Integers) -> None:
    first = positions[:STRAY_EXAMPLES]
    examples = as_texts(arrow.take(cells, first)).to_pylist()
    profile.stray = len(positions)
    profile.stray_rows = tuple(rows[first].tolist())
    profile.stray_examples = tuple(text[:_STRAY_EXAMPLE_LENGTH] for text in examples)


def _add_large_integers(profile: ColumnProfile, integers: pa.Array, row_keys: Hashes) -> None:
    """Adds to the digest what was lost in rounding to floats, which is nothing for integers that floats can hold."""
    present = arrow.is_valid(integers)
    exact = arrow.raw_values(integers)[present]
    upper_half = (exact >> 32).astype(np.float64) * 2.0**32
    lower_half = (exact & 0xFFFFFFFF).astype(np.float64)
    rounding_error = (upper_half - exact.astype(np.float64)) + lower_half
    profile.digest += digests(rounding_error[np.newaxis], mix(row_keys[present]))[0]
    profile.least_large_integer = int(exact.min())


def _digest_of_labels(reading: ColumnReading) -> int:
    """Equal codes mean equal values only under equal labels, so the labels are part of the digest."""
    if reading.kind == "numeric":
        return 0
    return int.from_bytes(blake2b(ascii((reading.kind, reading.levels)).encode(), digest_size=8).digest())
