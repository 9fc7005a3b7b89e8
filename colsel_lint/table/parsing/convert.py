"""The one conversion: an Arrow column becomes floats, by a Reading that holds for all its rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Floats, Integers, Mask
from colsel_lint.table import arrays
from colsel_lint.table.columns import Kind
from colsel_lint.table.hashing import hash_strings
from colsel_lint.table.options import DateOrder
from colsel_lint.table.parsing.cells import MISSING_WORDS, Spellings, is_string, spellings_of
from colsel_lint.table.parsing.dates import (
    END_DAY,
    FIRST_DAY,
    POSIX_LAST_YEAR,
    TICKS_PER_SECOND,
    days_of,
    is_date,
    parse_dates,
)
from colsel_lint.table.parsing.missing import MissingCodes
from colsel_lint.table.parsing.numbers import beyond_floats, parse_integers, parse_numbers, plain_numbers
from colsel_lint.table.parsing.shapes import shapes_of
from colsel_lint.table.parsing.units import without_unit

TRUTH_LEVELS = ("false", "true")


@dataclass(frozen=True, eq=False)
class Reading:
    kind: Kind
    decimal: str = "."
    date_order: DateOrder | None = None
    last_year: int = POSIX_LAST_YEAR  # the latest that a two-digit year can be
    unit: str | None = None  # written after the numbers
    offset: int = 0
    levels: tuple[str, ...] = ()
    level_numbers: tuple[float, ...] = ()
    spellings: pa.Array | None = None  # of a categorical column; several may mean one level
    codes: Floats | None = None  # for each spelling, then NaN for any other
    missing: MissingCodes | None = None


class Converted(NamedTuple):
    values: Floats
    infinite: int = 0
    stray: Integers | None = None  # positions of the cells that hold other text
    integers: pa.Array | None = None  # the exact values, where floats cannot hold them


def is_number(type_: pa.DataType) -> bool:
    return bool(pa.types.is_floating(type_) or pa.types.is_integer(type_) or pa.types.is_duration(type_))


def typed_reading(type_: pa.DataType) -> Reading | None:
    """The reading that a type settles by itself. Other columns need a look at their cells."""
    if is_number(type_):
        return Reading("numeric")
    if pa.types.is_boolean(type_):
        return Reading("boolean", levels=TRUTH_LEVELS)
    return Reading("date") if is_date(type_) else None


def convert(array: pa.Array, reading: Reading) -> Converted:
    if reading.unit and not is_number(array.type):
        array = without_unit(array, reading.unit)
    if reading.missing:
        array = reading.missing.blank_out(array, reading.decimal if reading.kind == "numeric" else None)
    converted = _convert(array, reading)
    converted.values.flags.writeable = False
    return converted


def _convert(array: pa.Array, reading: Reading) -> Converted:
    type_ = array.type
    if reading.kind == "numeric" and is_number(type_):
        return _typed_numbers(array, reading.offset)
    if reading.kind == "numeric" and is_string(type_) and not reading.offset:
        plain = plain_numbers(array, reading.decimal)
        if plain is not None and not beyond_floats(arrays.floats(plain)):
            return _typed_numbers(plain, 0)
    if reading.kind == "boolean" and pa.types.is_boolean(type_):
        return Converted(arrays.floats(array))
    if reading.kind == "date" and is_date(type_):
        # Databases store the date "infinity" as the largest number that the type holds.
        days = days_of(array)
        return _finite(np.where((days < FIRST_DAY) | (days >= END_DAY), np.inf, days))
    return _from_text(spellings_of(array), reading)


def _typed_numbers(array: pa.Array, offset: int) -> Converted:
    if pa.types.is_duration(array.type):
        return Converted(arrays.floats(array.view(pa.int64())) / TICKS_PER_SECOND[array.type.unit])
    values = arrays.floats(array)
    if pa.types.is_floating(array.type):
        return _finite(values - offset if offset else values)
    if array.type.bit_width < 64 or not beyond_floats(values):
        return Converted(values - offset if offset else values)
    if offset:
        # The difference is taken modulo 2**64, which is exact wherever the result is small enough to matter.
        near = (arrays.stored(array).view(np.uint64) - np.uint64(offset % 2**64)).view(np.int64)
        values = np.where(np.abs(values - offset) < 2.0**62, near, values - offset)
    return Converted(values, integers=array)


def _finite(values: Floats) -> Converted:
    finite = np.isfinite(values)
    if finite.all():
        return Converted(values)
    return Converted(np.where(finite, values, np.nan), infinite=int(np.count_nonzero(np.isinf(values))))


def _from_text(cells: Spellings, reading: Reading) -> Converted:
    texts = cells.texts
    if reading.kind == "text":
        return Converted(cells.spread(np.where(cells.filled(), hash_strings(texts), np.nan), np.nan))
    if reading.codes is not None:
        return Converted(cells.spread(reading.codes[arrays.positions_in(texts, reading.spellings)], np.nan))
    shapes = shapes_of(texts)
    if reading.kind == "boolean":
        values = np.where(arrays.matches(texts, "true|1"), 1, np.where(arrays.matches(texts, "false|0"), 0, np.nan))
    elif reading.kind == "date":
        values = parse_dates(texts, shapes, reading.date_order, reading.last_year)
    else:
        values = parse_numbers(texts, shapes, reading.decimal)
    stray = _stray(cells, np.isnan(values))
    if reading.kind == "numeric" and beyond_floats(values):
        integers = parse_integers(texts, shapes, ~np.isnan(values), reading.decimal)
        if integers is not None:
            by_row = integers.take(arrays.from_numpy(cells.indices, cells.indices < len(texts)))
            return _typed_numbers(by_row, reading.offset)._replace(stray=stray)
    return _finite(cells.spread(values - reading.offset, np.nan))._replace(stray=stray)


def _stray(cells: Spellings, unread: Mask) -> Integers | None:
    unread = unread & cells.filled()
    if unread.any():
        unread[unread] = ~arrays.matches(arrays.pick(cells.texts, unread), MISSING_WORDS)
    return np.flatnonzero(cells.spread(unread, False)) if unread.any() else None
