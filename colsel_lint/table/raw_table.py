"""What every reader returns: column names, Arrow types, and parts that load the cells in batches."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrow, limits
from colsel_lint.table.stored_file import StoredFile


class RawBatch(NamedTuple):
    """Some rows as the reader gives them, before they are converted to floats."""

    rows: Integers  # each row's number in the table, counted from 1
    columns: list[pa.Array]


class RawPart(Protocol):
    """Consecutive rows of a table. A part can be pickled, so that a Dask worker can load it."""

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        """The columns at these positions, in batches whose bounds do not depend on the positions."""


@dataclass
class MemoryPart:
    columns: Sequence[pa.Array | pa.ChunkedArray]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        rows = len(self.columns[0])
        batches = -(-rows // batch_rows)
        if batches == 1:
            yield [arrow.combine_chunks(self.columns[position]) for position in positions]
        elif batches:
            size = -(-rows // batches)  # batches of equal size give threads equal shares
            for start in range(0, rows, size):
                yield [arrow.combine_chunks(self.columns[position].slice(start, size)) for position in positions]


@dataclass(kw_only=True)
class RawTable:
    names: Sequence[str]  # as the file has them: perhaps padded, empty or repeated
    types: Sequence[pa.DataType]
    parts: Sequence[RawPart]
    part_rows: Sequence[int]
    files: Sequence[StoredFile] = ()
    assumptions: Sequence[str] = ()
    decimal_votes: Counter[str] = field(default_factory=Counter)  # how many cells speak for "." and for ","
    categorical: frozenset[int] = frozenset()  # positions of the columns that the source declares categorical
    has_date_type: bool = False  # the format has a type for dates, so its text columns were meant as text
    is_spilled: bool = False  # the parts map a temporary file into memory
    is_delayed: bool = False  # each part is a Dask task that returns a RawPart

    @property
    def rows(self) -> int:
        return sum(self.part_rows)

    def wrap_parts(self, wrap: Callable[[RawPart], RawPart]) -> "RawTable":
        if self.is_delayed:
            from dask.delayed import delayed

            wrap = delayed(wrap)
        return replace(self, parts=[wrap(part) for part in self.parts])


def in_memory(names: Sequence[str], columns: Sequence[pa.Array | pa.ChunkedArray]) -> RawTable:
    """A table of these columns. Those that are dictionary arrays are declared categorical."""
    types = [column.type for column in columns]
    return RawTable(
        names=names,
        types=types,
        parts=[MemoryPart(columns)],
        part_rows=[len(columns[0]) if columns else 0],
        categorical=dictionary_positions(types),
    )


def dictionary_positions(types: Iterable[pa.DataType]) -> frozenset[int]:
    return frozenset(position for position, type_ in enumerate(types) if isinstance(type_, pa.DictionaryType))


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    """The type that decides how a column is read when its parts differ. The parts keep their own types."""
    known = [type_ for type_ in types if not pa.types.is_null(type_)] or [pa.null()]
    if all(pa.types.is_integer(type_) or pa.types.is_floating(type_) for type_ in known):
        return pa.float32() if pa.float32() in known else pa.float64()
    return known[0] if len({type_.id for type_ in known}) == 1 else pa.string()


def check_width(columns: int, shown: str) -> None:
    if columns > limits.MAX_COLUMNS:
        raise InputError(f"the table has {columns:,} columns, and the limit is {limits.MAX_COLUMNS:,}", shown)


def check_cells(cells: int, shown: str) -> None:
    if cells > limits.MAX_WHOLE_CELLS:
        problem = f"the table has more than {limits.MAX_WHOLE_CELLS:,} cells, the limit for one that is read whole"
        raise InputError(f"{problem}; save it as Parquet or CSV with a column for each feature", shown)
