"""A profiled table, which serves its rows the same way from memory, from disk and from a cluster."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import iadd, itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from colsel_lint.result import Input
from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table import limits
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.parsing.convert import ColumnReading, convert
from colsel_lint.table.passes import Passes, fold_batches, rows_between
from colsel_lint.table.rare import rare_rows
from colsel_lint.table.raw_table import RawBatch

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
Array = TypeVar("Array", bound=NDArray[Any])


@dataclass(eq=False, kw_only=True)
class Table:
    """A table's columns and profile, with passes over its rows. `open_table` makes it."""

    path: str  # as shown to users
    rows: int  # the number of rows that are checked
    total_rows: int
    columns: dict[str, Column] = field(repr=False)  # in the file's order
    assumptions: tuple[str, ...]
    readings: Mapping[str, ColumnReading] = field(repr=False)
    passes: Passes = field(repr=False)
    held: Sequence[Batch] = field(repr=False)  # in memory: all rows, or those of the sample if it is streamed

    @property
    def streamed(self) -> bool:
        return sum(map(len, self.held)) < self.rows

    def inputs(self) -> tuple[Input, ...]:
        """The files that were read, with their hashes."""
        return self._inputs

    def row_numbers(self) -> Integers:
        """The number of each row that is checked. Under `max_rows`, rows keep the numbers they have in the file."""
        return np.arange(1, self.rows + 1) if self.passes.chosen is None else self.passes.chosen

    @cached_property
    def sample(self) -> Batch:
        """Seeded random rows, or all of a small table. They are shuffled, so any prefix is a random sample too."""
        rows = draw_rows(self.rows, sample_size(len(self.readings)), self.passes.chosen)
        return _gather(self.held, rows, list(self.columns))

    @cached_property
    def rare(self) -> Batch:
        """Further rows that the sample misses: of rare levels, and of columns that are mostly empty or one value."""
        if len(self.sample) == self.rows:
            return self.take([], self.columns)
        return self.take(rare_rows(self.columns, self.sample, self.fold), self.columns)

    @cached_property
    def unsampled(self) -> "Table":
        """The table with the rows that `max_rows` left out. Its columns, sample and rare rows are this table's.

        A label that occurs only in the rows left out is read as a missing value.
        """
        if self.rows == self.total_rows:
            return self
        whole = replace(self, rows=self.total_rows, passes=replace(self.passes, chosen=None))
        whole.sample, whole.rare = self.sample, self.rare
        return whole

    def fold(self, function: Callable[[Batch], T], merge: Callable[[T, T], T], columns: Iterable[str]) -> T:
        """Calls `function` on every batch, perhaps on other threads or machines, and merges in row order."""
        names = list(dict.fromkeys(columns))
        if self.streamed:
            return self._stream(self.passes, function, merge, names)
        part_ends = np.cumsum(self.passes.raw.part_rows)
        batches = (
            (int(part_ends.searchsorted(batch.rows[0])), Batch(batch.rows, {name: batch[name] for name in names}))
            for batch in self.held
        )
        return fold_batches(batches, function, merge)

    def take(self, rows: ArrayLike, columns: Iterable[str]) -> Batch:
        """The rows with these numbers, in the order given."""
        numbers, names = np.asarray(rows, np.int64), list(columns)
        if not self.streamed or np.isin(numbers, self.sample.rows).all():
            return _gather(self.held, numbers, names)
        passes = replace(self.passes, chosen=np.unique(numbers))
        return _gather(self._stream(passes, _as_list, iadd, names), numbers, names)

    def column(self, name: str) -> Floats:
        """A whole column, in row order."""
        if not self.streamed and len(self.held) == 1:
            return self.held[0][name]
        return _read_only(self.fill(np.empty(self.rows), itemgetter(name), [name]))

    def fill(self, out: Array, function: Callable[[Batch], Array], columns: Iterable[str]) -> Array:
        """Fills and returns an array whose last axis is the table's rows. `function` gives one batch's part of it.

        This takes half the memory of collecting the parts with `fold` and then joining them.
        """

        def write(first_row: int, values: Array) -> None:
            start = first_row - 1 if self.passes.chosen is None else self.passes.chosen.searchsorted(first_row)
            out[..., start : start + values.shape[-1]] = values

        if self.passes.on_dask:  # its workers cannot write to this process's memory
            for first_row, values in self.fold(lambda batch: [(batch.rows[0], function(batch))], iadd, columns):
                write(first_row, values)
        else:
            self.fold(lambda batch: write(batch.rows[0], function(batch)), lambda *_: None, columns)
        return out

    def frame(self, columns: Iterable[str], max_rows: int | None = None) -> "pd.DataFrame":
        """Rows in the file's order, indexed by their numbers; seeded random ones past `max_rows`."""
        from colsel_lint.table.pandas_export import to_pandas

        if max_rows is None or max_rows >= self.rows:
            rows = self.row_numbers()
        else:
            rows = np.sort(draw_rows(self.rows, max_rows, self.passes.chosen))
        return to_pandas(self.take(rows, columns), self.columns)

    @cached_property
    def _inputs(self) -> tuple[Input, ...]:
        files = self.passes.raw.files
        if not files:
            return (Input(self.path, None),)
        return tuple(Input(file.shown, file.sha256()) for file in files)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.readings)}

    def _stream(
        self, passes: Passes, function: Callable[[Batch], T], merge: Callable[[T, T], T], names: list[str]
    ) -> T:
        readings = {name: self.readings[name] for name in names}
        positions = [self._positions[name] for name in readings] or [0]  # some column must give the row count
        return passes.run(partial(_call_converted, function, readings), merge, positions)


def sample_size(columns: int) -> int:
    return min(limits.SAMPLE_ROWS, max(1, limits.SAMPLE_CELLS // columns))


def draw_rows(rows: int, most: int, numbers: Integers | None = None) -> Integers:
    """At most `most` seeded random row numbers, in random order. They are drawn from `numbers`, or from 1 to `rows`."""
    drawn = np.random.default_rng(0).choice(rows, min(rows, most), replace=False)
    return drawn + 1 if numbers is None else numbers[drawn]


def _call_converted(function: Callable[[Batch], T], readings: Mapping[str, ColumnReading], raw: RawBatch) -> T:
    pairs = zip(readings.items(), raw.columns, strict=False)
    return function(Batch(raw.rows, {name: convert(array, reading).values for (name, reading), array in pairs}))


def _as_list(batch: Batch) -> list[Batch]:
    return [batch]


def _read_only(values: Floats) -> Floats:
    values.flags.writeable = False
    return values


def _gather(batches: Sequence[Batch], rows: Integers, names: Sequence[str]) -> Batch:
    """The rows with these numbers, in the order given, out of batches that are sorted by row."""
    if not len(rows):
        return Batch(rows, dict.fromkeys(names, _read_only(np.empty(0))))
    wanted, order = np.unique(rows, return_inverse=True)
    pieces = []
    for batch in filter(len, batches):
        within = rows_between(wanted, batch.rows[0], batch.rows[-1] + 1)
        positions = batch.rows.searchsorted(within)
        if len(within) and np.array_equal(batch.rows[positions], within):
            pieces.append((batch, positions))
    if sum(len(positions) for _, positions in pieces) != len(wanted):
        raise IndexError("some of these rows are not in the table")
    # One large array is many times quicker to allocate than one for each column.
    values = np.empty((len(names), len(rows)))
    if len(pieces) == 1:
        batch, positions = pieces[0]
        positions = positions[order]
        for name, column in zip(names, values, strict=True):
            batch[name].take(positions, out=column, mode="clip")  # the default mode would copy twice
    else:
        for name, column in zip(names, values, strict=True):
            in_row_order = np.concatenate([batch[name][positions] for batch, positions in pieces])
            in_row_order.take(order, out=column, mode="clip")
    return Batch(rows, dict(zip(names, _read_only(values), strict=True)))
