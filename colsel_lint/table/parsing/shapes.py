"""Cells with their digits blanked out. A column of a million prices or dates has only a few shapes to match."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Integers, Mask
from colsel_lint.table.arrays import bytes_of, matches, stored


@dataclass(frozen=True)
class Shapes:
    """Every digit is a 9, but for a 0 that begins a run of digits: -0.52 and -0.17 are both -0.99."""

    forms: pa.Array
    indices: Integers  # of each cell's form

    def matches(self, pattern: str) -> Mask:
        return matches(self.forms, pattern)[self.indices]


def shapes_of(texts: pa.Array) -> Shapes:
    data, bounds = bytes_of(texts)
    digit = data - np.uint8(ord("0")) < 10
    follows_digit = np.roll(digit, 1)
    follows_digit[bounds[bounds < len(data)]] = False
    blanked = np.where(digit & (follows_digit | (data != ord("0"))), np.uint8(ord("9")), data)
    cells = pa.Array.from_buffers(pa.large_string(), len(texts), [None, pa.py_buffer(bounds), pa.py_buffer(blanked)])
    encoded = pc.dictionary_encode(cells)
    return Shapes(encoded.dictionary, stored(encoded.indices).astype(np.int64))
