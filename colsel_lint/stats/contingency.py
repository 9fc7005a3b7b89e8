"""The distinct rows of a few columns, counted. Batches merge, so this is the contingency table of any table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask

SMALL_RANGE = 1_024  # whole numbers within it are their own codes, which saves a sort
CODES_PER_ROW = 4  # with more possible codes, numbering the used ones afresh is quicker than counting them all


class Cells(NamedTuple):
    values: Floats  # a row for each column; cells are sorted by the first column, then the second, …
    counts: Integers
    first_rows: Integers

    def merge(self, other: "Cells") -> "Cells":
        values = np.concatenate([self.values, other.values], axis=1)
        return _combined(values, np.append(self.first_rows, other.first_rows), np.append(self.counts, other.counts))


def count_cells(columns: Sequence[Floats], rows: Integers) -> Cells:
    """Rows with a missing value are left out."""
    values = np.vstack(columns)
    complete = ~np.isnan(values).any(axis=0)
    if not complete.all():
        values, rows = values.compress(complete, axis=1), rows[complete]
    return _combined(values, rows, None)


def joint_codes(values: Floats) -> tuple[Indices, int]:
    """A code for each distinct column of `values`, in sorted order, and a bound on the codes."""
    codes, size = np.zeros(values.shape[1], np.intp), 1
    for column in values:
        own, levels = _codes(column)
        codes, size = codes * levels + own, size * levels
        if size > max(CODES_PER_ROW * len(codes), SMALL_RANGE):
            distinct, codes = np.unique(codes, return_inverse=True)
            size = len(distinct)
    return codes, size


def commonest(keys: Indices, counts: Integers) -> Mask:
    """Marks, for each key, its cell with the most rows. Of equal cells it takes the first."""
    order = np.lexsort((-counts, keys))
    chosen = np.zeros(len(keys), bool)
    chosen[order[np.diff(keys[order], prepend=-1) != 0]] = True
    return chosen


def _codes(column: Floats) -> tuple[Indices, int]:
    if not len(column):
        return np.empty(0, np.intp), 0
    low, high = column.min(), column.max()
    if high - low < SMALL_RANGE:
        whole = (column - low).astype(np.intp)
        if (whole + low == column).all():
            return whole, int(high - low) + 1
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, len(distinct)


def _combined(values: Floats, rows: Integers, weights: Integers | None) -> Cells:
    codes, size = joint_codes(values)
    counts = np.bincount(codes, weights, minlength=size).astype(np.int64)
    first_rows = np.full(size, np.iinfo(np.int64).max)
    np.minimum.at(first_rows, codes, rows)
    examples = np.zeros(size, np.intp)
    examples[codes] = np.arange(len(codes))
    used = counts > 0
    return Cells(values[:, examples[used]], counts[used], first_rows[used])
