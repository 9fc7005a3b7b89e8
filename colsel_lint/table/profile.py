"""The profile pass: each column's missing values, range, digest and level counts over all rows, and the sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table import arrays
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.hashing import MODULUS, Words, digest, mix
from colsel_lint.table.parsing.cells import spellings_of
from colsel_lint.table.parsing.convert import Converted, Reading, convert
from colsel_lint.table.passes import Raw, between

STRAY_SHOWN = 5


@dataclass(slots=True)
class ColumnProfile:
    missing: int
    low: float
    high: float
    digest: int
    whole: bool
    infinite: int
    counts: Integers | None = None
    stray: int = 0
    stray_rows: tuple[int, ...] = ()
    stray_examples: tuple[str, ...] = ()
    least_integer: int | None = None  # of the batches that floats cannot hold exactly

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
            self.stray_rows = (self.stray_rows + later.stray_rows)[:STRAY_SHOWN]
            self.stray_examples = (self.stray_examples + later.stray_examples)[:STRAY_SHOWN]
        if later.least_integer is not None and (self.least_integer is None or later.least_integer < self.least_integer):
            self.least_integer = later.least_integer

    def column(self, name: str, reading: Reading, unnamed: bool) -> Column:
        empty = self.low > self.high
        return Column(
            name=name,
            kind=reading.kind,
            missing=self.missing,
            low=np.nan if empty else self.low,
            high=np.nan if empty else self.high,
            digest=(self.digest + _meaning(reading)) % MODULUS,
            levels=reading.levels,
            counts=() if self.counts is None else tuple(self.counts.tolist()),
            level_numbers=reading.level_numbers,
            whole=self.whole and not empty,
            offset=reading.offset,
            infinite=self.infinite,
            stray=self.stray,
            stray_rows=self.stray_rows,
            stray_examples=tuple(dict.fromkeys(self.stray_examples)),
            unnamed=unnamed,
        )


def _meaning(reading: Reading) -> int:
    """Equal codes are equal values only under equal labels."""
    if reading.kind == "numeric":
        return 0
    return int.from_bytes(blake2b(ascii((reading.kind, reading.levels)).encode(), digest_size=8).digest())


@dataclass
class Profile:
    columns: dict[str, ColumnProfile]
    batches: list[Batch]  # all rows if they are kept, or else those of the sample

    def __iadd__(self, later: "Profile") -> "Profile":
        for name, column in self.columns.items():
            column.add(later.columns[name])
        self.batches += later.batches
        return self


def profile_batch(readings: Mapping[str, Reading], wanted: Integers | None, raw: Raw) -> Profile:
    """`wanted` are the sorted rows whose values come back; None for all."""
    rows, columns = raw
    row_keys = mix(rows) | np.uint64(1)
    kept_rows = rows if wanted is None else between(wanted, rows[0], rows[-1] + 1)
    positions = rows.searchsorted(kept_rows) if wanted is not None else slice(None)
    profiles, kept = {}, {}
    for (name, reading), array in zip(readings.items(), columns, strict=True):
        converted = convert(array, reading)
        profile = profiles[name] = _profile(converted, reading, row_keys)
        if converted.stray is not None and len(converted.stray):
            first = converted.stray[:STRAY_SHOWN]
            cells = spellings_of(arrays.pick(array, first))
            profile.stray, profile.stray_rows = len(converted.stray), tuple(rows[first].tolist())
            profile.stray_examples = tuple(text[:80] for text in arrays.pick(cells.texts, cells.indices).to_pylist())
        kept[name] = converted.values[positions]
    return Profile(profiles, [Batch(kept_rows, kept)])


def _profile(converted: Converted, reading: Reading, row_keys: Words) -> ColumnProfile:
    values = present = converted.values
    low = values.min()
    if low != low:
        present = values.compress(values == values)
        low = present.min(initial=np.inf)
    profile = ColumnProfile(
        missing=len(values) - len(present),
        low=float(low) + 0.0,
        high=float(present.max(initial=-np.inf)) + 0.0,
        digest=digest(values, row_keys),
        whole=reading.kind == "numeric" and _all_whole(present),
        infinite=converted.infinite,
    )
    if reading.kind in ("categorical", "boolean"):
        profile.counts = np.bincount(present.astype(np.intp), minlength=len(reading.levels))
    if converted.integers is not None:
        _add_exact_digits(profile, converted.integers, row_keys)
    return profile


def _all_whole(values: Floats) -> bool:
    return not len(values) or (values[0].is_integer() and bool((np.rint(values) == values).all()))


def _add_exact_digits(profile: ColumnProfile, integers: pa.Array, row_keys: Words) -> None:
    """Adds to the digest what rounding to floats lost, which is nothing for the integers that floats can hold."""
    present = arrays.valid(integers)
    exact = arrays.stored(integers)[present]
    upper, lower = (exact >> 32).astype(np.float64) * 2.0**32, (exact & 0xFFFFFFFF).astype(np.float64)
    lost = (upper - exact.astype(np.float64)) + lower
    profile.digest += digest(lost, mix(row_keys[present]))
    profile.least_integer = int(exact.min())
