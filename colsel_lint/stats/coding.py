"""Code lengths in bits: what it takes to write a column's values down when nothing else is known."""

import math

import numpy as np

from colsel_lint.stats.arrays import TINY, Floats, Indices

FEWEST_NEIGHBOURS = 3  # on each side of a value. Fewer would give a density that scatters by more than a bit


class ColumnCode:
    """A value is written in full the first time, and after that as a pointer to an earlier row."""

    def __init__(self, values: Floats, step: float) -> None:
        filled = np.where(np.isnan(values), np.inf, values)  # NaN would slow the sort
        distinct, places, counts = np.unique(filled, return_inverse=True, return_counts=True)
        if np.isinf(distinct[-1]):
            distinct, counts = distinct[:-1], counts[:-1]
            places = np.minimum(places, len(distinct) - 1)
        ordered, starts = np.repeat(distinct, counts), np.cumsum(counts) - counts
        rows = len(ordered)
        # The density comes from the spacing of the nearest values, so it needs no bins and no units.
        reach = max(FEWEST_NEIGHBOURS, round(math.sqrt(rows) / 2))
        low, high = np.maximum(starts - reach, 0), np.minimum(starts + counts - 1 + reach, rows - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            densities = (high - low) / rows / (ordered[high] - ordered[low] + step)
        self._rows = rows
        self._densities: Floats = densities[places]
        self._counts: Indices = counts[places]

    def pointer_bits(self, rows: Indices) -> Floats:
        """For each of these rows, the bits that pick its value from those that occur."""
        return np.log2(self._rows / self._counts[rows])

    def full_bits(self, rows: Indices, widths: Floats) -> Floats:
        """The bits that narrow each row's value down to an interval of this width."""
        return -np.log2(np.clip(self._densities[rows] * widths, TINY, 1))

    def bits(self, rows: Indices, widths: Floats) -> Floats:
        """The same, but a value that recurs is written in full only once, and its repeats share that cost.

        A value that occurs twice still counts in full both times, as the second row may be a stray copy of the first.
        """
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
