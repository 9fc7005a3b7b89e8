"""Any Arrow column as text: its distinct spellings, and which of them each row has."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Integers, Mask
from colsel_lint.table import arrow

# These mean "missing" in a column of numbers, dates or booleans. In a column of labels they may be real answers.
MISSING_WORDS = (
    r"-?nan|n\.?/?a\.?|n\.d\.|n/d|nat|null|none|nil|missing|<na>|\(null\)|\(blank\)|\\n|-+|–|—|\.+|\?"
    r"|#(?:n/a|na|null!|div/0!|value!|ref!|num!|name\?)"
)
_PADDING = "\0\t\n\v\f\r \u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_FULL_WIDTH_NUMBER = "^[-+.,%0-9－＋．，％０-９]+$"
_FULL_WIDTH_LEAD_BYTE = 0xEF  # in UTF-8
_PROBED_CELLS = 1_024  # the first cells show whether a column repeats its values
_TO_LARGE_STRINGS = pc.CastOptions(pa.large_string())


class Spellings(NamedTuple):
    """A column as a dictionary, so that each spelling is parsed once however many rows have it."""

    texts: pa.Array  # large strings without padding; not always distinct, and some may be unused
    indices: NDArray[Any]  # each row's position in `texts`; a null has the position len(texts)

    def is_filled(self) -> Mask:
        """For each spelling, whether it is neither empty nor null."""
        is_filled: Mask = arrow.string_lengths(self.texts) > 0
        return is_filled & arrow.is_valid(self.texts) if self.texts.null_count else is_filled

    def row_counts(self) -> Integers:
        """The number of rows with each spelling, and 0 for an empty one."""
        return np.where(self.is_filled(), np.bincount(self.indices, minlength=len(self.texts) + 1)[:-1], 0)

    def by_row(self, values: NDArray[Any], at_null: Any) -> NDArray[Any]:
        """Turns one value for each spelling into one for each row."""
        return np.concatenate([values, np.array([at_null], values.dtype)]).take(self.indices)


def spellings_of(array: pa.Array) -> Spellings:
    if not isinstance(array, pa.DictionaryArray):
        array = encode_if_repetitive(array if arrow.is_string(array.type) else _as_large_strings(array))
    if not isinstance(array, pa.DictionaryArray):
        return Spellings(_tidied(array), np.arange(len(array)))
    texts, codes = _tidied(array.dictionary), array.indices
    indices = arrow.raw_values(codes).astype(np.intp)
    if codes.null_count:
        indices[~arrow.is_valid(codes)] = len(texts)
    return Spellings(texts, indices)


def as_texts(column: pa.Array) -> pa.Array:
    """Each cell as a string without padding, or null if it is empty."""
    spellings = spellings_of(column)
    return arrow.take(spellings.texts, spellings.indices, spellings.by_row(spellings.is_filled(), False))


def encode_if_repetitive(strings: pa.Array) -> pa.Array:
    """The strings as a dictionary array, unless most differ. Then looking for repeats costs more than it saves."""
    if len(strings) > _PROBED_CELLS and len(pc.unique(strings.slice(0, _PROBED_CELLS))) > _PROBED_CELLS // 2:
        return strings
    return pc.call_function("dictionary_encode", [strings])


def _tidied(array: pa.Array) -> pa.Array:
    """Strings without padding, and with ASCII in place of the full-width numbers that East Asian keyboards type."""
    texts = _as_large_strings(array)
    if _is_tidy_ascii(texts):
        return texts
    texts = pc.utf8_trim(texts, _PADDING)
    if not (arrow.string_bytes(texts)[0] == _FULL_WIDTH_LEAD_BYTE).any():
        return texts
    return pc.if_else(pc.match_substring_regex(texts, _FULL_WIDTH_NUMBER), pc.utf8_normalize(texts, "NFKC"), texts)


def _is_tidy_ascii(texts: pa.Array) -> bool:
    """Whether the strings are ASCII, and none begins or ends with a space or a control character."""
    data, offsets = arrow.string_bytes(texts)
    if not len(data):
        return True
    edges = data.take(np.concatenate([offsets, offsets - 1]), mode="clip")
    return bool(edges.min() > ord(" ") and data.max() < 0x80)


def _as_large_strings(array: pa.Array) -> pa.Array:
    if isinstance(array, pa.LargeStringArray):
        return array
    try:
        return pc.call_function("cast", [array], _TO_LARGE_STRINGS)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        return arrow.from_strings(["" if cell is None else str(cell) for cell in array.to_pylist()])
