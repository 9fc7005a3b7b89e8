"""Counts, the median and the mode of many columns at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats, row_blocks

RARELY_REPEATS = 0.02  # with a smaller share of repeats no value is common, and the median stands in for the mode


class Tally(NamedTuple):
    present: int
    distinct: int
    median: float
    mode: float
    mode_share: float  # of the values that are present


def tally_rows(matrix: Floats) -> Iterator[Tally]:
    """For each row of the matrix. Missing values do not count."""
    width = matrix.shape[1]
    for block in row_blocks(matrix):
        ordered = np.sort(matrix[block], axis=1)
        # A run of equal values ends before each change, and at each end of the row.
        changes = np.ones((len(ordered), width + 1), bool)
        changes[:, 1:-1] = ordered[:, 1:] != ordered[:, :-1]
        for values, own_changes in zip(ordered, changes, strict=True):
            present = int(values.searchsorted(np.nan))
            distinct = int(np.count_nonzero(own_changes[:present]))
            median = mode = values.item(max(present - 1, 0) // 2)
            mode_rows = min(present, 1)
            if present - distinct > RARELY_REPEATS * present:
                starts = own_changes.nonzero()[0]
                lengths = starts[1:] - starts[:-1]
                longest = lengths.argmax()
                mode, mode_rows = values.item(starts[longest]), lengths.item(longest)
            yield Tally(present, distinct, median, mode, mode_rows / max(present, 1))
