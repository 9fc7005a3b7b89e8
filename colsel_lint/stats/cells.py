"""The distinct rows of a few columns, counted. Batches merge, so this is the contingency table of any table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask

SMALL_RANGE = 1_024  # whole numbers within it are their own codes


@dataclass(frozen=True)
class Cells:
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
    return _combined(values, rows, None) if complete.all() else _combined(values[:, complete], rows[complete], None)


def joint_codes(values: Floats) -> tuple[Indices, int]:
    """A code for each distinct column of `values`, in sorted order, and a bound on the codes."""
    codes, size = np.zeros(values.shape[1], np.intp), 1
    for column in values:
        own, levels = _codes(column)
        codes, size = codes * levels + own, size * levels
        if size > 4 * len(codes) + 64:
            distinct, codes = np.unique(codes, return_inverse=True)
            size = len(distinct)
    return codes, size


def commonest(keys: Indices, counts: Integers) -> Mask:
    """For each key, its cell with the most rows; the first of equals."""
    order = np.lexsort((-counts, keys))
    chosen = np.zeros(len(keys), bool)
    chosen[order[np.diff(keys[order], prepend=-1) != 0]] = True
    return chosen


def _codes(column: Floats) -> tuple[Indices, int]:
    if len(column) and column.max() - (low := column.min()) < SMALL_RANGE:
        whole = (column - low).astype(np.intp)
        if (whole + low == column).all():  # the usual case needs no sort
            return whole, int(whole.max()) + 1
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
