"""A profiled table, which serves its rows the same way from memory, from disk and from a cluster."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import iadd
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from colsel_lint.result import Input
from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table import limits
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.parsing.convert import Reading, convert
from colsel_lint.table.passes import Passes, Raw, between, fold_parts
from colsel_lint.table.rare import rare_rows

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


@dataclass(eq=False, kw_only=True)
class Table:
    """Made by `open_table`."""

    path: str  # as shown to users
    rows: int  # that are checked
    total_rows: int
    columns: dict[str, Column] = field(repr=False)  # in the file's order
    assumptions: tuple[str, ...]
    readings: Mapping[str, Reading] = field(repr=False)
    passes: Passes = field(repr=False)
    held: Sequence[Batch] = field(repr=False)  # every row if the table is small, or else the rows of the sample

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
        return self.take(rare_rows(self), self.columns)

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
        part_ends = np.cumsum(self.passes.source.sizes)
        batches = (
            (int(part_ends.searchsorted(batch.rows[0])), Batch(batch.rows, {name: batch[name] for name in names}))
            for batch in self.held
        )
        return fold_parts(batches, function, merge)

    def take(self, rows: ArrayLike, columns: Iterable[str]) -> Batch:
        """The rows with these numbers, in the order given."""
        numbers, names = np.asarray(rows, np.int64), list(columns)
        if not self.streamed or np.isin(numbers, self.sample.rows).all():
            return _gather(self.held, numbers, names)
        passes = Passes(self.passes.source, np.unique(numbers), self.passes.scheduler)
        return _gather(self._stream(passes, _listed, iadd, names), numbers, names)

    def column(self, name: str) -> Floats:
        """A whole column, in row order."""
        batches = self.fold(_listed, iadd, [name]) if self.streamed else self.held
        return batches[0][name] if len(batches) == 1 else _read_only(np.concatenate([part[name] for part in batches]))

    def frame(self, columns: Iterable[str], max_rows: int | None = None) -> "pd.DataFrame":
        """Rows in the file's order, indexed by their numbers; seeded random ones past `max_rows`."""
        from colsel_lint.table.frames import to_pandas

        every = max_rows is None or max_rows >= self.rows
        rows = self.row_numbers() if every else np.sort(draw_rows(self.rows, max_rows or 0, self.passes.chosen))
        return to_pandas(self.take(rows, columns), self.columns)

    @cached_property
    def _inputs(self) -> tuple[Input, ...]:
        return tuple(Input(file.shown, file.sha256()) for file in self.passes.source.files) or (Input(self.path, None),)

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
    """Seeded random rows in random order: of 1 to `rows`, or of `numbers`."""
    drawn = np.random.default_rng(0).choice(rows, min(rows, most), replace=False)
    return drawn + 1 if numbers is None else numbers[drawn]


def _call_converted(function: Callable[[Batch], T], readings: Mapping[str, Reading], raw: Raw) -> T:
    rows, columns = raw
    pairs = zip(readings.items(), columns, strict=False)
    return function(Batch(rows, {name: convert(array, reading).values for (name, reading), array in pairs}))


def _listed(batch: Batch) -> list[Batch]:
    return [batch]


def _read_only(values: Floats) -> Floats:
    values.flags.writeable = False
    return values


def _gather(batches: Sequence[Batch], rows: Integers, names: Sequence[str]) -> Batch:
    wanted, order = np.unique(rows, return_inverse=True)
    pieces = []
    for batch in filter(len, batches):
        within = between(wanted, batch.rows[0], batch.rows[-1] + 1)
        positions = batch.rows.searchsorted(within)
        if len(within) and np.array_equal(batch.rows[positions], within):
            pieces.append((batch, positions))
    if sum(len(positions) for _, positions in pieces) != len(wanted):
        raise IndexError("some of these rows are not in the table")
    if len(pieces) == 1:
        batch, positions = pieces[0][0], pieces[0][1][order]
        return Batch(rows, {name: _read_only(batch[name][positions]) for name in names})
    joined = (np.concatenate([np.empty(0), *(batch[name][at] for batch, at in pieces)]) for name in names)
    return Batch(rows, {name: _read_only(values[order]) for name, values in zip(names, joined, strict=True)})
