"""Hashes that are the same in every process and for every batch size."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table.arrays import bytes_of

Words = NDArray[np.uint64]
MODULUS = 1 << 64


def mix(values: Words | Integers) -> Words:
    """The SplitMix64 finaliser: a bijection in which every bit moves every other."""
    mixed = values.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def digest(values: Floats, row_keys: Words) -> int:
    """A sum of each value's bits times its row's key, so that batches add up. NaN must have numpy's own bits."""
    bits = (values + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    bits ^= bits >> np.uint64(32)  # round numbers end in zero bits, which a product would keep
    return int(np.einsum("i,i", bits, row_keys))


def hash_strings(strings: pa.Array) -> Floats:
    """A 52-bit hash of each string, taken eight bytes at a time."""
    text, bounds = bytes_of(strings)
    lengths = np.diff(bounds)
    data = np.concatenate([text, np.zeros(8, np.uint8)])
    word_at_byte: Words = np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))

    word_counts = lengths // 8 + 1
    first_words = np.cumsum(word_counts) - word_counts
    place = np.arange(word_counts.sum()) - np.repeat(first_words, word_counts)
    words = word_at_byte[np.repeat(bounds[:-1], word_counts) + 8 * place]
    tail_bits = (8 * (lengths % 8)).astype(np.uint64)
    words[first_words + word_counts - 1] &= (np.uint64(1) << tail_bits) - np.uint64(1)
    sums = np.add.reduceat(mix(words ^ mix(place)), first_words)
    return (mix(sums + lengths.view(np.uint64)) >> np.uint64(12)).astype(np.float64)
