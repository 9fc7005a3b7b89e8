"""The quick path for columns as programs write them, in which every cell is a plain number or an ISO 8601 date.

Arrow parses these by itself. Any other column stays text here, and is surveyed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.table import arrow
from colsel_lint.table.parsing.numbers import TO_DOUBLES, ZERO_PADDED, has_large_values

PLAIN_NUMBER = {mark: rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?" for mark in ".,"}
AMBIGUOUS_NUMBER = r"[1-9]\d{0,2}[.,]\d{3}"  # 1.234 and 1,234 are each about one, or over a thousand
LONG_INTEGER = r"\d{16,}"  # a double may lose its last digits
COMMON_MISSING_WORDS = frozenset(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>", "\\N", "-", "?", "."])
NO_DECIMAL_MARK = ""

_COMMON_MISSING_ARRAY = arrow.from_strings(sorted(COMMON_MISSING_WORDS))
_SHORTEST_LIKELY_NUMBER = 3  # shorter cells are often missing values
_ISO_DATE = r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d:\d\d(?P<fraction>\.\d+)?(?P<zone>Z|[-+][\d:]+)?)?"
# After a cell that fails, Arrow casts the rest too, and slowly. So a long column is first tried on a few cells.
_SHORT_COLUMN = 256
_TRIED_CELLS = 16


def plain_numbers(strings: pa.Array, decimal: str) -> pa.Array | None:
    """The column as doubles, or None if a cell is neither missing nor a plain number."""
    if len(strings) > _SHORT_COLUMN and _cast_to_doubles(strings.slice(0, _TRIED_CELLS), decimal) is None:
        return None
    return _cast_to_doubles(strings, decimal)


def lossless_numbers(strings: pa.Array, decimal: str | None) -> tuple[pa.Array, str] | None:
    """The column as doubles, and its decimal mark or `NO_DECIMAL_MARK`. With None for `decimal`, the mark is inferred.

    Returns None if the column is not plain numbers, or if doubles would lose something that its spelling shows: leading
    zeros, the last digits of a long integer, or the doubt about what 1.234 means.
    """
    first = next(filter(None, _first_cells(strings)), "0")
    if first[0].isalpha() and first not in COMMON_MISSING_WORDS and first.lower() not in ("nan", "inf"):
        return None
    data = arrow.string_bytes(strings)[0]
    mark = decimal or ("," if (data == ord(",")).any() else ".")
    numbers = plain_numbers(strings, mark)
    if numbers is None:
        return None
    has_mark = bool((data == ord(mark)).any())
    if has_mark and decimal is None and not any(_proves_mark(cell, mark) for cell in _first_cells(strings)):
        return None
    values = arrow.to_floats(numbers)
    if has_large_values(values) and arrow.fullmatch(strings, f" *[-+]?{LONG_INTEGER} *").any():
        return None
    has_fractions = has_mark and (values != np.rint(values))[~np.isnan(values)].any()
    if not has_fractions and _has_leading_zeros(strings):
        return None
    return numbers, mark if has_mark else NO_DECIMAL_MARK


def iso_dates(strings: pa.Array) -> pa.Array | None:
    """The column as Arrow's dates or timestamps, or None if a cell is neither missing nor follows ISO 8601."""
    first_cells = strings.slice(0, _TRIED_CELLS).to_pylist()
    first = re.fullmatch(_ISO_DATE, next((cell for cell in first_cells if cell and cell[0].isdecimal()), ""))
    if first is None:
        return None
    type_ = pa.date32()
    if first["time"]:
        type_ = pa.timestamp("us" if first["fraction"] else "s", "UTC" if first["zone"] else None)
    return _cast(strings, pc.CastOptions(type_))


def _first_cells(strings: pa.Array) -> Iterator[str]:
    return ((cell.as_py() or "").strip() for cell in strings.slice(0, _SHORT_COLUMN))


def _proves_mark(cell: str, mark: str) -> bool:
    """Whether a plain number can only be read with this decimal mark."""
    return mark in cell and cell != mark and not re.fullmatch(f"[-+]?{AMBIGUOUS_NUMBER}", cell)


def _has_leading_zeros(strings: pa.Array) -> bool:
    data, offsets = arrow.string_bytes(strings)
    first_bytes = data[offsets[:-1][np.diff(offsets) >= len("007")]]
    if not ((first_bytes == ord("0")) | (first_bytes == ord(" "))).any():
        return False
    return bool(arrow.fullmatch(strings, f" *{ZERO_PADDED} *").any())


def _cast_to_doubles(strings: pa.Array, decimal: str) -> pa.Array | None:
    if decimal == ",":
        strings = _missing_as_nulls(strings)
        if arrow.to_mask(pc.match_substring(strings, ".")).any():  # a point would group thousands
            return None
        strings = pc.replace_substring(strings, ",", ".")
    return _cast(strings, TO_DOUBLES)


def _cast(strings: pa.Array, options: pc.CastOptions) -> pa.Array | None:
    if len(strings) <= _SHORT_COLUMN or arrow.string_lengths(strings).min() >= _SHORTEST_LIKELY_NUMBER:
        with suppress(pa.ArrowInvalid):  # most columns have no missing value to look for
            return pc.call_function("cast", [strings], options)
    try:
        return pc.call_function("cast", [_missing_as_nulls(strings)], options)
    except pa.ArrowInvalid:
        return None


def _missing_as_nulls(strings: pa.Array) -> pa.Array:
    """The strings without padding, and with nulls for the empty cells and the commonest words for a missing value."""
    trimmed = pc.ascii_trim_whitespace(strings)
    is_missing = (arrow.string_lengths(trimmed) == 0) | (arrow.index_in(trimmed, _COMMON_MISSING_ARRAY) >= 0)
    return arrow.with_nulls(trimmed, is_missing)
