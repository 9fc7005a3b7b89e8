"""Hashes that are the same in every process and for every batch size."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table import arrow

Hashes = NDArray[np.uint64]
_WORD_BYTES = 8
_STRINGS_AT_ONCE = 4_096  # so that their words stay in the processor's cache over all the passes
_MANTISSA_BITS = 52  # a float holds a hash of so many bits exactly


def mix(values: Hashes | Integers) -> Hashes:
    """The output function of SplitMix64: a bijection in which every input bit affects every output bit."""
    mixed = values.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def digests(columns: Floats, row_keys: Hashes) -> list[int]:
    """A digest of each column in an array of shape (columns, rows). Every NaN must have the bits of `np.nan`.

    It is the sum of each value's bits times its row's key, modulo 2**64, so the digests of batches add up.
    """
    bits = (columns + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    bits ^= bits >> np.uint64(32)  # round numbers end in zero bits, which would stay zero in the product
    sums: list[int] = np.einsum("ij,j", bits, row_keys).tolist()
    return sums


def hash_strings(strings: pa.Array) -> Floats:
    """A 52-bit hash of each string: the sum of the hashes of its 8-byte words, each salted with its position."""
    starts = range(0, max(len(strings), 1), _STRINGS_AT_ONCE)
    return np.concatenate([_hash_some(strings.slice(start, _STRINGS_AT_ONCE)) for start in starts])


def _hash_some(strings: pa.Array) -> Floats:
    text, offsets = arrow.string_bytes(strings)
    lengths = np.diff(offsets)
    padded = np.concatenate([text, np.zeros(_WORD_BYTES, np.uint8)])
    word_at_byte: Hashes = np.ndarray((len(text) + 1,), "<u8", padded, strides=(1,))

    word_counts = lengths // _WORD_BYTES + 1
    first_words = np.cumsum(word_counts) - word_counts
    position_in_string = np.arange(word_counts.sum()) - np.repeat(first_words, word_counts)
    words = word_at_byte[np.repeat(offsets[:-1], word_counts) + _WORD_BYTES * position_in_string]
    # The last word of a string reaches into the next string, whose bytes are masked.
    last_bits = (8 * (lengths % _WORD_BYTES)).astype(np.uint64)
    words[first_words + word_counts - 1] &= (np.uint64(1) << last_bits) - np.uint64(1)

    salts = mix(np.arange(word_counts.max(initial=0)))
    words ^= salts.take(position_in_string)
    sums = np.add.reduceat(mix(words), first_words)
    return (mix(sums + lengths.view(np.uint64)) >> np.uint64(64 - _MANTISSA_BITS)).astype(np.float64)
