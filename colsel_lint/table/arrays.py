"""Arrow arrays to numpy and back, through their buffers.

pa.array, pa.scalar and Array.to_numpy all import pandas, which takes longer than checking a small table.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats, Integers, Mask

Bytes = NDArray[np.uint8]

_NAMES = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_DTYPES = {pa.type_for_alias(name).id: np.dtype(name) for name in _NAMES.split()}
# Up to this many strings of this many bytes, compiling a pattern in Arrow costs more than matching it in Python.
_FEW = 100
_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL


def stored(array: pa.Array) -> NDArray[Any]:
    """A view of an integer or floating array. What stands at its nulls is arbitrary."""
    dtype = _DTYPES[array.type.id]
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _bits(array: pa.Array, buffer: int) -> Mask:
    if not len(array):
        return np.empty(0, np.bool_)
    byte, bit = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=byte)
    return np.unpackbits(packed, count=bit + len(array), bitorder="little")[bit:].view(np.bool_)


def valid(array: pa.Array) -> Mask:
    return _bits(array, 0) if array.null_count else np.ones(len(array), np.bool_)


def truths(array: pa.Array) -> Mask:
    """A boolean array, with null as false."""
    return _bits(array, 1) & valid(array)


def floats(array: pa.Array) -> Floats:
    """A numeric or boolean array, with NaN for null. No copy is made of doubles without nulls."""
    values = _bits(array, 1) if pa.types.is_boolean(array.type) else stored(array)
    values = values.astype(np.float64, copy=False)
    return np.where(valid(array), values, np.nan) if array.null_count else values


def from_numpy(values: NDArray[Any], present: Mask | None = None) -> pa.Array:
    """An Arrow array of integers or floats."""
    validity = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.type_for_alias(values.dtype.name), len(values), [validity, data])


def from_strings(texts: Sequence[str]) -> pa.Array:
    """An empty string becomes null."""
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    validity = np.packbits(np.diff(offsets) > 0, bitorder="little")
    buffers = [pa.py_buffer(validity), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def from_bytes(data: bytes) -> pa.Array:
    """An array of one element, without a copy."""
    bounds = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(data)])


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    return pa.concat_arrays(array.chunks) if array.num_chunks else pa.nulls(0, array.type)


def pick(array: pa.Array, positions: NDArray[Any]) -> pa.Array:
    """The elements at some positions, or where a mask is true."""
    return array.take(from_numpy(np.flatnonzero(positions) if positions.dtype == np.bool_ else positions))


def without(columns: list[pa.Array], rows: Integers | None) -> list[pa.Array]:
    if rows is None or not len(rows):
        return columns
    kept = from_numpy(np.delete(np.arange(len(columns[0])), rows))
    return [column.take(kept) for column in columns]


def offsets(strings: pa.Array) -> NDArray[Any]:
    """Where each string begins in the data buffer, and where the last one ends."""
    dtype = np.dtype(np.int64 if pa.types.is_large_string(strings.type) else np.int32)
    if not len(strings):
        return np.zeros(1, dtype)
    return np.frombuffer(strings.buffers()[1], dtype, len(strings) + 1, strings.offset * dtype.itemsize)


def bytes_of(strings: pa.Array) -> tuple[Bytes, Integers]:
    """A view of the strings' bytes, and where each begins in it and the last one ends."""
    bounds = offsets(strings).astype(np.int64)
    data = np.frombuffer(strings.buffers()[2] or b"", np.uint8)
    return data[bounds[0] : bounds[-1]], bounds - bounds[0]


def matches(strings: pa.Array, pattern: str) -> Mask:
    """Which strings fit a pattern from end to end, in any letter case. It must mean the same to `re` and to RE2."""
    bounds = offsets(strings)
    if len(strings) > _FEW or (bounds[-1] - bounds[0] > _FEW and np.diff(bounds).max() > _FEW):
        return truths(pc.match_substring_regex(strings, f"(?s)^(?:{pattern})$", ignore_case=True))
    fits = re.compile(pattern, _FLAGS).fullmatch
    return np.array([text is not None and fits(text) is not None for text in strings.to_pylist()], np.bool_)


def positions_in(strings: pa.Array, known: pa.Array) -> Integers:
    """Each string's position among the known ones, or -1."""
    found = pc.index_in(strings, value_set=known)
    return np.where(valid(found), stored(found), -1).astype(np.int64)
