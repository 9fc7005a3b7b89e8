"""Cells with their digits blanked out. A column of a million prices or dates has only a few such shapes to match."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Integers, Mask
from colsel_lint.table import arrow


class Shapes(NamedTuple):
    """In a shape every digit is a 9, except a 0 that begins a run of digits. -0.52 and -0.17 both have -0.99."""

    distinct: pa.Array
    indices: Integers  # each cell's position in `distinct`

    def fullmatch(self, pattern: str) -> Mask:
        """For each cell, whether its shape matches."""
        return arrow.fullmatch(self.distinct, pattern)[self.indices]


def shapes_of(texts: pa.Array) -> Shapes:
    data, offsets = arrow.string_bytes(texts)
    is_digit = data - np.uint8(ord("0")) < 10  # lower bytes wrap around to high numbers
    follows_digit = np.roll(is_digit, 1)
    follows_digit[offsets[offsets < len(data)]] = False
    is_leading_zero = (data == ord("0")) & ~follows_digit
    blanked = np.where(is_digit & ~is_leading_zero, np.uint8(ord("9")), data)
    cells = pa.Array.from_buffers(pa.large_string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(blanked)])
    encoded = pc.dictionary_encode(cells)
    return Shapes(encoded.dictionary, arrow.raw_values(encoded.indices).astype(np.int64))
