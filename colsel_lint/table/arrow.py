"""Arrow arrays as numpy arrays and back, and Arrow's functions with numpy results.

The conversions read the buffers of Arrow's columnar format directly. `pa.array`, `pa.scalar` and `Array.to_numpy` all
import pandas as a side effect, which takes longer than checking a small table.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats, Integers, Mask

_NUMERIC_TYPES = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_DTYPE_BY_TYPE_ID = {pa.type_for_alias(name).id: np.dtype(name) for name in _NUMERIC_TYPES.split()}
_VALIDITY_BUFFER, _VALUE_BUFFER, _TEXT_BUFFER = range(3)

# Arrow compiles a pattern anew in every call. For a few short strings, Python's cached pattern is much quicker.
_FEW_STRINGS = 100
_SHORT_STRING_BYTES = 100


def is_string(type_: pa.DataType) -> bool:
    return bool(pa.types.is_string(type_) or pa.types.is_large_string(type_))


def is_number(type_: pa.DataType) -> bool:
    """Durations count as numbers of seconds."""
    return type_.id in _DTYPE_BY_TYPE_ID or bool(pa.types.is_duration(type_))


def is_date(type_: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(type_) or pa.types.is_date(type_))


def raw_values(array: pa.Array) -> NDArray[Any]:
    """A view of an array of integers or floats. The values at its nulls are arbitrary."""
    dtype = _DTYPE_BY_TYPE_ID[array.type.id]
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[_VALUE_BUFFER], dtype, len(array), array.offset * dtype.itemsize)


def _unpack_bits(array: pa.Array, buffer: int) -> Mask:
    if not len(array):
        return np.empty(0, np.bool_)
    byte, bit = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=byte)
    return np.unpackbits(packed, count=bit + len(array), bitorder="little")[bit:].view(np.bool_)


def is_valid(array: pa.Array) -> Mask:
    """True where the array is not null."""
    return _unpack_bits(array, _VALIDITY_BUFFER) if array.null_count else np.ones(len(array), np.bool_)


def to_mask(array: pa.Array) -> Mask:
    """A boolean array, with null as false."""
    return _unpack_bits(array, _VALUE_BUFFER) & is_valid(array)


def to_floats(array: pa.Array) -> Floats:
    """A numeric or boolean array, with NaN for null. Doubles without nulls are not copied."""
    values = _unpack_bits(array, _VALUE_BUFFER) if isinstance(array, pa.BooleanArray) else raw_values(array)
    values = values.astype(np.float64, copy=False)
    return np.where(is_valid(array), values, np.nan) if array.null_count else values


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """An Arrow array of integers or floats, which is null where `valid` is false."""
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def from_strings(texts: Sequence[str]) -> pa.Array:
    """An Arrow array of large strings, in which an empty string becomes null."""
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    validity = np.packbits(np.diff(offsets) > 0, bitorder="little")
    buffers = [pa.py_buffer(validity), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def from_bytes(data: bytes) -> pa.Array:
    """An array whose one element is `data`, which is not copied."""
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])


def combine_chunks(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array. Unlike Arrow's method of this name, it does not copy a single chunk."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    return pa.concat_arrays(array.chunks) if array.num_chunks else pa.nulls(0, array.type)


def without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Casts string views, which Polars writes and few of Arrow's functions accept, to large strings."""
    type_ = column.type
    if pa.types.is_string_view(type_):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(type_) and pa.types.is_string_view(type_.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column


def take(array: pa.Array, positions: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """The elements at these positions, with a null wherever `valid` is false."""
    return array.take(from_numpy(positions, valid))


def select(array: pa.Array, mask: Mask) -> pa.Array:
    """The elements where the mask is true."""
    return array if mask.all() else take(array, np.flatnonzero(mask))


def with_nulls(array: pa.Array, mask: Mask) -> pa.Array:
    """The array with a null wherever the mask is true."""
    return take(array, np.arange(len(array)), ~mask) if mask.any() else array


def drop_rows(columns: list[pa.Array], rows: Integers) -> list[pa.Array]:
    if not len(rows):
        return columns
    kept = from_numpy(np.delete(np.arange(len(columns[0])), rows))
    return [column.take(kept) for column in columns]


def string_offsets(strings: pa.Array) -> NDArray[Any]:
    """Where each string begins in the array's text buffer, and where the last one ends."""
    dtype = np.dtype(np.int64 if isinstance(strings, pa.LargeStringArray) else np.int32)
    if not len(strings):
        return np.zeros(1, dtype)
    return np.frombuffer(strings.buffers()[_VALUE_BUFFER], dtype, len(strings) + 1, strings.offset * dtype.itemsize)


def string_lengths(strings: pa.Array) -> NDArray[Any]:
    """In bytes."""
    offsets = string_offsets(strings)
    lengths: NDArray[Any] = offsets[1:] - offsets[:-1]
    return lengths


def string_bytes(strings: pa.Array) -> tuple[NDArray[np.uint8], Integers]:
    """A view of all the strings' bytes, and the offsets of the strings within that view."""
    offsets = string_offsets(strings).astype(np.int64, copy=False)
    data = np.frombuffer(strings.buffers()[_TEXT_BUFFER] or b"", np.uint8)
    return data[offsets[0] : offsets[-1]], offsets - offsets[0]


def fullmatch(strings: pa.Array, pattern: str) -> Mask:
    """Which strings match a pattern from end to end, in any letter case. It must mean the same to `re` and to RE2."""
    if len(strings) <= _FEW_STRINGS and string_lengths(strings).max(initial=0) <= _SHORT_STRING_BYTES:
        match = _compiled(pattern).fullmatch
        return np.array([text is not None and match(text) is not None for text in strings.to_pylist()], np.bool_)
    return to_mask(pc.match_substring_regex(strings, f"(?s)^(?:{pattern})$", ignore_case=True))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII | re.DOTALL)


def index_in(strings: pa.Array, known: pa.Array) -> Integers:
    """Each string's position among the known ones, or -1."""
    found = pc.index_in(strings, value_set=known)
    positions = raw_values(found).astype(np.int64)
    return np.where(is_valid(found), positions, -1) if found.null_count else positions
