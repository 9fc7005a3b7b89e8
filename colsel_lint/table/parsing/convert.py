"""Converts an Arrow column to floats, by a reading that holds for all its rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Floats, Integers, Mask
from colsel_lint.table import arrow
from colsel_lint.table.columns import Kind
from colsel_lint.table.hashing import hash_strings
from colsel_lint.table.options import DateOrder
from colsel_lint.table.parsing.dates import END_DAY, FIRST_DAY, POSIX_LAST_YEAR, TICKS_PER_SECOND, days_of, parse_dates
from colsel_lint.table.parsing.missing import MissingCodes
from colsel_lint.table.parsing.numbers import has_large_values, parse_integers, parse_numbers
from colsel_lint.table.parsing.plain import plain_numbers
from colsel_lint.table.parsing.shapes import shapes_of
from colsel_lint.table.parsing.spellings import MISSING_WORDS, Spellings, spellings_of
from colsel_lint.table.parsing.unit_suffixes import without_unit


class ColumnReading(NamedTuple):
    """How the cells of one column become floats."""

    kind: Kind
    missing: MissingCodes | None = None
    # Numbers
    decimal: str = "."
    unit: str | None = None  # written after the numbers
    offset: int = 0  # subtracted from them
    # Dates
    date_order: DateOrder | None = None  # None if both orders give the same dates
    date_order_is_assumed: bool = False  # nothing showed the order, and it does not matter within the table
    last_year: int = POSIX_LAST_YEAR  # the latest year that two digits can stand for
    # Categories; `Column` explains the first three.
    levels: tuple[str, ...] = ()
    level_numbers: tuple[float, ...] = ()
    declared_levels: tuple[str, ...] = ()
    spellings: pa.Array | None = None  # several may mean one level
    codes: Floats | None = None  # the level of each spelling, and then a NaN

    def codes_of(self, texts: pa.Array) -> Floats:
        """Each text's level in a categorical column, or NaN for an unknown spelling."""
        assert self.codes is not None
        return self.codes[arrow.index_in(texts, self.spellings)]


BOOLEAN_READING = ColumnReading("boolean", levels=("false", "true"))
_NUMERIC_READING, _DATE_READING = ColumnReading("numeric"), ColumnReading("date")


class Converted(NamedTuple):
    values: Floats
    infinite: int = 0  # the number of infinite cells, which are NaN in `values`
    stray: Integers | None = None  # positions of the cells that hold other text, if there are any
    large_integers: pa.Array | None = None  # the exact values, where floats cannot hold them


def reading_of_type(type_: pa.DataType) -> ColumnReading | None:
    """The reading that an Arrow type settles by itself. Other columns need a survey of their cells."""
    if arrow.is_number(type_):
        return _NUMERIC_READING
    if pa.types.is_boolean(type_):
        return BOOLEAN_READING
    return _DATE_READING if arrow.is_date(type_) else None


def convert(array: pa.Array, reading: ColumnReading) -> Converted:
    if reading.unit and not arrow.is_number(array.type):
        array = without_unit(array, reading.unit)
    if reading.missing:
        array = reading.missing.replace_with_nulls(array, reading.decimal if reading.kind == "numeric" else None)
    converted = _convert(array, reading)
    converted.values.setflags(write=False)
    return converted


def _convert(array: pa.Array, reading: ColumnReading) -> Converted:
    type_ = array.type
    if reading.kind == "numeric" and arrow.is_number(type_):
        return _convert_numbers(array, reading.offset)
    if reading.kind == "numeric" and arrow.is_string(type_) and not reading.offset:
        plain = plain_numbers(array, reading.decimal)
        if plain is not None and not has_large_values(arrow.to_floats(plain)):
            return _convert_numbers(plain, offset=0)
    if reading.kind == "boolean" and pa.types.is_boolean(type_):
        return Converted(arrow.to_floats(array))
    if reading.kind == "date" and arrow.is_date(type_):
        # Databases store the date "infinity" as the largest number that the type holds.
        days = days_of(array)
        return _without_infinities(np.where((days < FIRST_DAY) | (days >= END_DAY), np.inf, days))
    return _convert_text(spellings_of(array), reading)


def _convert_numbers(array: pa.Array, offset: int) -> Converted:
    if isinstance(array, pa.DurationArray):
        return Converted(arrow.to_floats(array.view(pa.int64())) / TICKS_PER_SECOND[array.type.unit])
    values = arrow.to_floats(array)
    shifted = values - offset if offset else values
    if isinstance(array, pa.FloatingPointArray):
        return _without_infinities(shifted)
    if array.type.bit_width < 64 or not has_large_values(values):
        return Converted(shifted)
    if offset:
        # The difference is taken modulo 2**64, which is exact wherever the result is small enough to matter.
        exact = (arrow.raw_values(array).view(np.uint64) - np.uint64(offset % 2**64)).view(np.int64)
        shifted = np.where(np.abs(shifted) < 2.0**62, exact, shifted)
    return Converted(shifted, large_integers=array)


def _without_infinities(values: Floats) -> Converted:
    """Also gives every NaN the same bits, as digests need."""
    is_finite = np.isfinite(values)
    if np.count_nonzero(is_finite) == len(values):
        return Converted(values)
    return Converted(np.where(is_finite, values, np.nan), infinite=int(np.count_nonzero(np.isinf(values))))


def _convert_text(spellings: Spellings, reading: ColumnReading) -> Converted:
    texts = spellings.texts
    if reading.kind == "text":
        return Converted(spellings.by_row(np.where(spellings.is_filled(), hash_strings(texts), np.nan), np.nan))
    if reading.kind == "categorical":
        return Converted(spellings.by_row(reading.codes_of(texts), np.nan))
    if reading.kind == "boolean":
        values = np.full(len(texts), np.nan)
        values[arrow.fullmatch(texts, "true|1")] = 1
        values[arrow.fullmatch(texts, "false|0")] = 0
        return _parsed(spellings, values)
    shapes = shapes_of(texts)
    if reading.kind == "date":
        return _parsed(spellings, parse_dates(texts, shapes, reading.date_order or "day-first", reading.last_year))

    values = parse_numbers(texts, shapes, reading.decimal)
    if has_large_values(values):
        integers = parse_integers(texts, shapes, ~np.isnan(values), reading.decimal)
        if integers is not None:
            by_row = arrow.take(integers, spellings.indices, spellings.indices < len(texts))
            return _convert_numbers(by_row, reading.offset)._replace(stray=_stray_rows(spellings, np.isnan(values)))
    return _parsed(spellings, values - reading.offset)


def _parsed(spellings: Spellings, values: Floats) -> Converted:
    """A column, given the value of each spelling, which is NaN where it could not be parsed."""
    converted = _without_infinities(spellings.by_row(values, np.nan))
    return converted._replace(stray=_stray_rows(spellings, np.isnan(values)))


def _stray_rows(spellings: Spellings, is_unparsed: Mask) -> Integers | None:
    is_stray = is_unparsed & spellings.is_filled()
    if not is_stray.any():
        return None
    is_stray[is_stray] = ~arrow.fullmatch(arrow.select(spellings.texts, is_stray), MISSING_WORDS)
    rows = np.flatnonzero(spellings.by_row(is_stray, False))
    return rows if len(rows) else None
