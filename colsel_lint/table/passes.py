"""Runs a function on every batch of a source and merges the results in row order, on threads or on Dask."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import limits
from colsel_lint.table.arrays import pick
from colsel_lint.table.source import Part, Source

T = TypeVar("T")
Item = TypeVar("Item")
Raw = tuple[Integers, list[pa.Array]]  # row numbers, and the columns that were asked for

MAX_THREADS = 4  # each holds a batch, so more would cost memory


@dataclass(frozen=True)
class Span:
    """Where a part lies in its table."""

    first: int
    size: int
    batch_rows: int
    chosen: Integers | None  # the rows that count, if not all do

    def load(self, part: Part, positions: Sequence[int]) -> Iterator[Raw]:
        first = self.first
        for columns in part.load(positions, self.batch_rows):
            end = first + len(columns[0])
            if self.chosen is None:
                rows = np.arange(first, end)
            else:
                rows = between(self.chosen, first, end)
                columns = [pick(column, rows - first) for column in columns]
            if len(rows):
                yield rows, columns
            first = end


def between(rows: Integers, first: int, end: int) -> Integers:
    """Those of the sorted rows from `first` up to, but without, `end`."""
    return rows[rows.searchsorted(first) : rows.searchsorted(end)]


@dataclass(frozen=True)
class Passes:
    source: Source
    chosen: Integers | None = None  # sorted row numbers; None for all
    scheduler: Any = None  # a Dask scheduler's address, or a client

    @property
    def on_dask(self) -> bool:
        return self.scheduler is not None or self.source.delayed

    def run(self, function: Callable[[Raw], T], merge: Callable[[T, T], T], positions: Sequence[int]) -> T:
        if self.on_dask:
            from colsel_lint.table.cluster import run_on_dask

            return run_on_dask(self._spans(), function, merge, positions, self.scheduler)
        batches = ((span.first, raw) for part, span in self._spans() for raw in span.load(part, positions))
        return fold_parts(batches, function, merge)

    def _spans(self) -> Iterator[tuple[Part, Span]]:
        batch_rows = min(limits.BATCH_ROWS, max(1, limits.BATCH_CELLS // len(self.source.names)))
        first = 1
        for part, size in zip(self.source.parts, self.source.sizes, strict=True):
            chosen = None if self.chosen is None else between(self.chosen, first, first + size)
            if size and (chosen is None or len(chosen)):
                yield part, Span(first, size, batch_rows, chosen)
            first += size


def fold_parts(batches: Iterable[tuple[int, Item]], function: Callable[[Item], T], merge: Callable[[T, T], T]) -> T:
    """Merges within each part and then across parts, as a cluster does, so that sums round alike in both."""
    _keep_freed_memory()
    results = in_order(lambda batch: (batch[0], function(batch[1])), batches)
    parts = groupby(results, key=itemgetter(0))
    return reduce(merge, (reduce(merge, (result for _, result in part)) for _, part in parts))


def _keep_freed_memory() -> None:
    """Once glibc has freed a large block, it reuses smaller ones and no longer returns each to the system.

    Without that, page faults on temporary arrays can take longer than the arithmetic on them.
    """
    np.empty(30 << 20, np.uint8)


def in_order(function: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """Like `map`, on threads, with only a few items loaded at a time."""
    items = iter(items)
    threads = min(pa.cpu_count(), MAX_THREADS)
    start = deque(islice(items, 2 if threads > 1 else 0))
    if len(start) < 2:
        yield from map(function, chain(start, items))
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[T]] = deque(pool.submit(function, start.popleft()) for _ in range(2))
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
