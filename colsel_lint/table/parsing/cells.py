"""Any Arrow column as text: its distinct spellings, and which of them each row has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Integers, Mask
from colsel_lint.table.arrays import bytes_of, from_numpy, from_strings, offsets, stored, valid

# Missing values in a column of numbers, dates or truth values. In a column of labels they may be real answers.
MISSING_WORDS = (
    r"-?nan|n\.?/?a\.?|n\.d\.|n/d|nat|null|none|nil|missing|<na>|\(null\)|\(blank\)|\\n|-+|–|—|\.+|\?"
    r"|#(?:n/a|na|null!|div/0!|value!|ref!|num!|name\?)"
)
_TO_STRINGS = pc.CastOptions(pa.large_string())
_PROBE = 1_024  # the first cells, which show whether a column repeats its values
_FULL_WIDTH_LEAD_BYTE = 0xEF
_PADDING = "\0\t\n\v\f\r \u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"


class BadColumn(Exception):
    """A column that cannot be read. Whoever knows the column's name and file makes the message of it."""

    def __init__(self, problem: str, quoted: str = "") -> None:
        super().__init__(problem)
        self.quoted = quoted


@dataclass(frozen=True)
class Spellings:
    texts: pa.Array  # large strings without padding; not always distinct, and some may be unused
    indices: NDArray[Any]  # for each row; a null has the index len(texts)

    def lengths(self) -> Integers:
        return np.diff(offsets(self.texts))

    def filled(self) -> Mask:
        return (self.lengths() > 0) & valid(self.texts)

    def counts(self) -> Integers:
        """Rows with each spelling; none for a blank one."""
        return np.bincount(self.indices, minlength=len(self.texts) + 1)[:-1] * self.filled()

    def spread(self, values: NDArray[Any], at_null: Any) -> NDArray[Any]:
        """One value for each spelling becomes one for each row."""
        return np.append(values, np.array(at_null, values.dtype)).take(self.indices)


def is_string(type_: pa.DataType) -> bool:
    return bool(pa.types.is_string(type_) or pa.types.is_large_string(type_))


def is_missing_word(text: str) -> bool:
    return re.fullmatch(MISSING_WORDS, text, re.IGNORECASE) is not None


def without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars writes string views, which few of Arrow's functions accept."""
    type_ = column.type
    if pa.types.is_string_view(type_):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(type_) and pa.types.is_string_view(type_.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column


def spelled(cell: object) -> str:
    """A Python value as a text file would hold it."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def from_cells(cells: Sequence[Any]) -> pa.Array:
    """Python values, with None for a missing one: as doubles if those hold them exactly, or else as text."""
    types = set(map(type, cells)) - {type(None)}
    if types & {time, timedelta}:
        return from_cells([_in_seconds(cell) for cell in cells])
    if types <= {float, int} and (int not in types or all(abs(cell) < 2**53 for cell in cells if type(cell) is int)):
        values = np.array(cells, np.float64)
        return from_numpy(values, ~np.isnan(values))
    return from_strings(list(map(spelled, cells)))


def _in_seconds(cell: Any) -> Any:
    """Spreadsheets and SPSS store a duration under a day as they store a time of day."""
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second, microseconds=cell.microsecond)
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def has_few_repeats(strings: pa.Array) -> bool:
    return len(strings) > _PROBE and len(pc.unique(strings.slice(0, _PROBE))) > _PROBE // 2


def spellings_of(array: pa.Array) -> Spellings:
    if not pa.types.is_dictionary(array.type):
        array = array if is_string(array.type) else _as_strings(array)
        if has_few_repeats(array):
            # Looking for repeats costs more than it saves where there are few.
            return Spellings(_tidied(array), np.arange(len(array)))
        array = pc.dictionary_encode(array)
    texts = _tidied(array.dictionary)
    indices = stored(array.indices)
    if array.indices.null_count:
        indices = np.where(valid(array.indices), indices.astype(np.intp), len(texts))
    return Spellings(texts, indices.astype(np.intp, copy=False))


def _tidied(array: pa.Array) -> pa.Array:
    """Text without its padding, and with ASCII in place of the full-width numbers that East Asian keyboards type."""
    texts = pc.utf8_trim(_as_strings(array), _PADDING)
    if not (bytes_of(texts)[0] == _FULL_WIDTH_LEAD_BYTE).any():
        return texts
    is_number = pc.match_substring_regex(texts, "^[-+.,%0-9－＋．，％０-９]+$")
    return pc.if_else(is_number, pc.utf8_normalize(texts, "NFKC"), texts)


def _as_strings(array: pa.Array) -> pa.Array:
    try:
        return pc.call_function("cast", [array], _TO_STRINGS)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        return from_strings(["" if cell is None else str(cell) for cell in array.to_pylist()])
