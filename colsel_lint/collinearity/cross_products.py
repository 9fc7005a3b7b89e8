"""A design's cross-products, and its triangular factor, as functions of one batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.columns import Batch

CHUNK = 4_096  # rows that fit in the processor's cache
SMALL_COUNT = 64  # the widest range whose squares, added over a chunk, stay below 2²⁴
MANY_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Layout:
    """A column of ones, the numbers less their `centres` and over their `scales`, then a dummy for every level."""

    numbers: tuple[str, ...]
    centres: Floats
    scales: Floats
    factors: tuple[str, ...]
    sizes: tuple[int, ...]  # levels of each factor; the last stands for a missing value
    are_small_counts: bool = False  # then 32 bits hold a chunk's cross-products exactly, at twice the speed

    @property
    def starts(self) -> Indices:
        """Where each factor's dummies begin among all the dummies, and where the last ones end."""
        return np.cumsum([0, *self.sizes])

    def cross_products(self, batch: Batch) -> Floats:
        count, starts = len(self.numbers) + 1, self.starts
        products = np.zeros((count + starts[-1],) * 2)
        among_levels = products[count:, count:]
        # Counting pairs of codes beats multiplying dummies once factors have many levels.
        counting = starts[-1] > MANY_LEVELS * len(self.factors)
        for numbers, codes in self._chunks(batch):
            operand = numbers.astype(np.float32) if self.are_small_counts else numbers
            products[:count, :count] += operand @ operand.T
            if not self.factors:
                continue
            dummies = self._dummies(codes)
            products[:count, count:] += numbers @ dummies.T
            if not counting:
                singles = dummies.astype(np.float32)  # faster, and exact for a chunk's counts
                among_levels += singles @ singles.T
            for one, other in combinations_with_replacement(range(len(codes)), 2) if counting else ():
                shape = self.sizes[one], self.sizes[other]
                counts = np.bincount(codes[one] * shape[1] + codes[other], minlength=shape[0] * shape[1])
                among_levels[starts[one] : starts[one + 1], starts[other] : starts[other + 1]] += counts.reshape(shape)
        if counting:
            among_levels += np.triu(among_levels, 1).T
        products[count:, :count] = products[:count, count:].T
        return products

    def factor(self, columns: Indices, batch: Batch) -> Floats:
        """R of the QR decomposition of these columns."""
        factor = np.empty((0, len(columns)))
        for numbers, codes in self._chunks(batch):
            factor = merge_factors(factor, np.vstack([numbers, self._dummies(codes)])[columns].T)
        return factor

    def _chunks(self, batch: Batch) -> Iterator[tuple[Floats, Indices]]:
        """The rows that have every number."""
        for first in range(0, len(batch), CHUNK):
            rows = slice(first, min(first + CHUNK, len(batch)))
            numbers = np.ones((len(self.numbers) + 1, rows.stop - first))
            for index, name in enumerate(self.numbers):
                np.subtract(batch[name][rows], self.centres[index], out=numbers[index + 1])
            numbers[1:] /= self.scales[:, None]
            codes = np.empty((len(self.factors), numbers.shape[1]), np.intp)
            for index, name in enumerate(self.factors):
                codes[index] = np.fmin(batch[name][rows], self.sizes[index] - 1)
            complete = ~np.isnan(numbers.sum(axis=0))
            if not complete.all():
                numbers, codes = numbers.compress(complete, axis=1), codes.compress(complete, axis=1)
            yield numbers, codes

    def _dummies(self, codes: Indices) -> Floats:
        dummies = np.zeros((self.starts[-1], codes.shape[1]))
        dummies[codes + self.starts[:-1, None], np.arange(codes.shape[1])] = 1
        return dummies


def merge_factors(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack([one, other]), mode="r")) if len(other) else one
