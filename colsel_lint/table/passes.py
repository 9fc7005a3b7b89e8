"""A pass runs a function on every batch of a table and merges the results in row order, on threads or on Dask."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrow, limits
from colsel_lint.table.raw_table import RawBatch, RawPart, RawTable
from colsel_lint.table.threads import threaded_map

T = TypeVar("T")
Item = TypeVar("Item")


@dataclass
class _PartRows:
    """Which rows of the table a part holds."""

    first: int  # the number of its first row
    batch_rows: int
    chosen: Integers | None  # those of its rows that are read; None for all

    def load(self, part: RawPart, positions: Sequence[int]) -> Iterator[RawBatch]:
        first = self.first
        for columns in part.load(positions, self.batch_rows):
            end = first + len(columns[0])
            if self.chosen is None:
                yield RawBatch(np.arange(first, end), columns)
            elif len(rows := rows_between(self.chosen, first, end)):
                within_batch = arrow.from_numpy(rows - first)
                yield RawBatch(rows, [column.take(within_batch) for column in columns])
            first = end


@dataclass
class Passes:
    """How the rows of a table are read: which of them, and on which machines."""

    raw: RawTable
    chosen: Integers | None = None  # the sorted numbers of the rows to read; None for all
    scheduler: Any = None  # a Dask scheduler's address, or a client

    @property
    def on_dask(self) -> bool:
        return self.scheduler is not None or self.raw.is_delayed

    def run(self, function: Callable[[RawBatch], T], merge: Callable[[T, T], T], positions: Sequence[int]) -> T:
        """One pass over the columns at these positions."""
        if self.on_dask:
            from colsel_lint.table.cluster import map_on_dask

            fold_part = partial(_fold_part, function, merge, positions)
            return reduce(merge, map_on_dask(fold_part, self._parts(), self.scheduler))
        batches = ((rows.first, batch) for part, rows in self._parts() for batch in rows.load(part, positions))
        result = fold_batches(batches, function, merge)
        # Arrow keeps the memory of freed batches for itself, where numpy's large arrays cannot use it.
        pa.default_memory_pool().release_unused()
        return result

    def _parts(self) -> Iterator[tuple[RawPart, _PartRows]]:
        """The parts that have rows to read."""
        batch_rows = min(limits.BATCH_ROWS, max(1, limits.BATCH_CELLS // len(self.raw.names)))
        first = 1
        for part, rows in zip(self.raw.parts, self.raw.part_rows, strict=True):
            chosen = None if self.chosen is None else rows_between(self.chosen, first, first + rows)
            if rows and (chosen is None or len(chosen)):
                yield part, _PartRows(first, batch_rows, chosen)
            first += rows


def _fold_part(
    function: Callable[[RawBatch], T],
    merge: Callable[[T, T], T],
    positions: Sequence[int],
    part: RawPart,
    rows: _PartRows,
) -> T:
    """The task of a Dask worker."""
    return reduce(merge, map(function, rows.load(part, positions)))


def fold_batches(batches: Iterable[tuple[int, Item]], function: Callable[[Item], T], merge: Callable[[T, T], T]) -> T:
    """Runs a function on threads. Each batch comes with a number that tells its part from the others.

    Results are merged within each part and then across parts, as on a cluster, so that sums round alike in both.
    """
    _reuse_freed_memory()
    results = threaded_map(lambda batch: (batch[0], function(batch[1])), batches)
    parts = groupby(results, key=itemgetter(0))
    return reduce(merge, (reduce(merge, (result for _, result in part)) for _, part in parts))


def _reuse_freed_memory() -> None:
    """Raises glibc's dynamic mmap threshold by freeing a large block, so that smaller blocks are kept and reused.

    Otherwise, page faults on temporary arrays can take longer than the arithmetic on them.
    """
    np.empty(30 << 20, np.uint8)


def rows_between(rows: Integers, first: int, end: int) -> Integers:
    """Those of the sorted row numbers that are at least `first` and below `end`."""
    return rows[rows.searchsorted(first) : rows.searchsorted(end)]
