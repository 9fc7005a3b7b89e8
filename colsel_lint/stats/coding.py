"""Code lengths in bits: what it takes to write a column's values down when nothing else is known."""

import math

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices

FEWEST_NEIGHBOURS = 3  # on each side of a value, for its density


class ColumnCode:
    """A value is written in full the first time, and after that as a pointer to an earlier row."""

    def __init__(self, values: Floats, step: float) -> None:
        present = ~np.isnan(values)
        ordered = np.sort(values[present])
        distinct, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
        rows = len(ordered)
        # The density comes from the spacing of the nearest values, so it needs no bins and no units.
        reach = max(FEWEST_NEIGHBOURS, round(math.sqrt(rows) / 2))
        low, high = np.maximum(starts - reach, 0), np.minimum(starts + counts - 1 + reach, rows - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            densities = (high - low) / rows / (ordered[high] - ordered[low] + step)
        places = np.minimum(distinct.searchsorted(values), len(distinct) - 1)
        self._rows = rows
        self._densities: Floats = densities[places]
        self._counts: Indices = counts[places]

    def pointer_bits(self, rows: Indices) -> Floats:
        """For each of these rows, the bits that pick its value from those that occur."""
        return np.log2(self._rows / self._counts[rows])

    def full_bits(self, rows: Indices, widths: Floats) -> Floats:
        """The bits that narrow each row's value down to an interval of this width."""
        return -np.log2(np.clip(self._densities[rows] * widths, 1e-300, 1))

    def bits(self, rows: Indices, widths: Floats) -> Floats:
        """The same, with the cost of a value's first time shared among its repeats. One repeat may be a stray copy."""
        full, counts = self.full_bits(rows, widths), self._counts[rows]
        repeated = np.minimum(full, self.pointer_bits(rows))
        shared: Floats = repeated + (full - repeated) / np.maximum(counts - 1, 1)
        return shared


def entropy_bits(counts: Floats | Indices) -> float:
    """The bits that a sequence with these counts of its symbols takes, in all."""
    used = counts[counts > 0]
    return float(used @ np.log2(used.sum() / used))


def flag_bits(flagged: int, rows: int) -> float:
    """The bits that say which of the rows are the flagged ones."""
    return entropy_bits(np.array([flagged, rows - flagged]))
