"""The design matrix of a table, one batch of rows at a time, and what is summed over those batches."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import starmap
from typing import Any

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Singles, order_statistic
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.table import Table

CHUNK_ROWS = 4_096  # fit in the processor's cache
SMALL_RANGE = 64  # squares of whole numbers up to this add up to at most 2²⁴ in a chunk, which 32 bits hold exactly
CENTRING_ROWS = 128  # are enough for a rough median
SAFE_RANGES = (1e-100, 1e100)  # of a column whose squares neither underflow nor overflow
SPARSE_SHARE = 0.03  # with fewer cells that are not zero, a sparse product is the faster
SPARSE_WORK = 2e10  # multiplications in a dense product, from which SciPy saves more time than its import takes

# The cross-products among measurements, of counts with measurements, and among counts. The last may be sparse.
Blocks = list[Any]


class DesignLayout:
    """The columns of the design: an intercept, the measurements, the counts, and a dummy for every level.

    Numbers are centred at a typical value, so that their cross-products lose no digits. Counts are whole numbers with
    a small range. Their products with each other and with dummies are exact in 32 bits, at twice the speed.
    """

    def __init__(self, table: Table, numbers: Sequence[str], factors: Sequence[str]) -> None:
        columns = table.columns
        self._measurements = [name for name in numbers if not _is_small_count(columns[name])]
        self._counts = [name for name in numbers if _is_small_count(columns[name])]
        self.numbers = [*self._measurements, *self._counts]
        self.factors = list(factors)
        self.scales = {name: _scale(columns[name]) for name in self._measurements}
        self._centres = {name: _typical_value(table, name) for name in numbers}
        self._incomplete = [name for name in numbers if columns[name].missing]

        self.levels: dict[str, Indices] = {}  # the places of each factor's dummies; the last is for missing values
        self.width = 1 + len(numbers)
        for name in factors:
            size = len(columns[name].levels) + 1
            self.levels[name] = np.arange(self.width, self.width + size)
            self.width += size
        self._first_count = 1 + len(self._measurements)
        self._may_be_sparse = table.rows * (self.width - self._first_count) ** 2 > SPARSE_WORK

    def cross_products(self, table: Table) -> Floats:
        """Of all the columns, over the table's complete rows."""
        blocks = table.fold(self._blocks_of_batch, _add_blocks, [*self.numbers, *self.factors])
        products = np.empty((self.width, self.width))
        head, tail = slice(self._first_count), slice(self._first_count, None)
        products[head, head], products[tail, head], products[head, tail] = blocks[0], blocks[1], blocks[1].T
        products[tail, tail] = blocks[2] if isinstance(blocks[2], np.ndarray) else blocks[2].toarray()
        return products

    def triangular_factor(self, places: Indices, batch: Batch) -> Floats:
        """R of the QR decomposition of these columns."""
        factor = np.empty((0, len(places)))
        for chunk in self._chunks(batch):
            factor = merge_factors(factor, np.vstack(chunk, dtype=np.float64)[places].T)
        return factor

    def sums_of_squares(self, combinations: Floats, batch: Batch) -> Floats:
        """For each row of `combinations`, the sum of squares of that combination of the design's columns."""
        sums = np.zeros(len(combinations))
        for chunk in self._chunks(batch):
            sums += ((combinations @ np.vstack(chunk)) ** 2).sum(axis=1)
        return sums

    def _blocks_of_batch(self, batch: Batch) -> Blocks:
        return reduce(_add_blocks, starmap(self._blocks_of_chunk, self._chunks(batch)))

    def _blocks_of_chunk(self, measurements: Floats, counts: Singles) -> Blocks:
        among_measurements = measurements @ measurements.T
        if not self._may_be_sparse or np.count_nonzero(counts != 0) > SPARSE_SHARE * counts.size:
            return [among_measurements, counts @ measurements.T, (counts @ counts.T).astype(np.float64)]
        from scipy.sparse import csr_array

        cells = np.flatnonzero(counts != 0)
        sparse = csr_array((counts.take(cells), np.divmod(cells, counts.shape[1])), counts.shape, np.float64)
        return [among_measurements, sparse @ measurements.T, sparse @ sparse.T]

    def _chunks(self, batch: Batch) -> Iterator[tuple[Floats, Singles]]:
        """The intercept and the measurements, and the counts and dummies: each columns × rows, on complete rows."""
        for first in range(0, len(batch), CHUNK_ROWS):
            rows = slice(first, first + CHUNK_ROWS)
            size = len(batch.rows[rows])
            measurements = np.empty((self._first_count, size))
            measurements[0] = 1
            for name, values in zip(self._measurements, measurements[1:], strict=True):
                np.subtract(batch[name][rows], self._centres[name], out=values)
                if self.scales[name] != 1:
                    values /= self.scales[name]

            counts = np.zeros((self.width - self._first_count, size), np.float32)
            for name, values in zip(self._counts, counts, strict=False):
                np.subtract(batch[name][rows], self._centres[name], out=values)
            every_row = np.arange(size)
            for name, places in self.levels.items():
                codes = np.fmin(batch[name][rows], len(places) - 1).astype(np.intp)
                counts[places[0] - self._first_count + codes, every_row] = 1

            is_complete = np.ones(size, bool)
            for name in self._incomplete:
                is_complete &= ~np.isnan(batch[name][rows])
            if not is_complete.all():
                measurements, counts = measurements.compress(is_complete, 1), counts.compress(is_complete, 1)
            yield measurements, counts


def merge_factors(one: Floats, other: Floats) -> Floats:
    """The triangular factor of two sets of rows together."""
    return np.asarray(np.linalg.qr(np.vstack([one, other]), mode="r")) if len(other) else one


def _add_blocks(total: Blocks, more: Blocks) -> Blocks:
    for place, block in enumerate(more):
        if isinstance(block, np.ndarray) and isinstance(total[place], np.ndarray):
            total[place] += block
        else:
            total[place] = total[place] + block
    return total


def _is_small_count(column: Column) -> bool:
    return column.whole and column.high - column.low <= SMALL_RANGE


def _scale(column: Column) -> float:
    """A power of two, which loses no digit, to divide a column by if its squares would not fit a float."""
    half_range = column.high / 2 - column.low / 2
    if SAFE_RANGES[0] < half_range < SAFE_RANGES[1]:
        return 1.0
    return float(np.ldexp(1.0, np.frexp(half_range)[1]))


def _typical_value(table: Table, name: str) -> float:
    values = table.sample[name][:CENTRING_ROWS]
    values = values[~np.isnan(values)]
    return order_statistic(values, 0.5) if len(values) else table.columns[name].low
