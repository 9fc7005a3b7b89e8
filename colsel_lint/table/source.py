"""What every reader gives: names, types, and parts that load Arrow columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.arrays import whole
from colsel_lint.table.files import File


class Part(Protocol):
    """A run of rows. It can be pickled, so a Dask worker can load it."""

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        """The columns at these positions, in batches whose bounds do not depend on which columns those are."""


@dataclass(frozen=True)
class MemoryPart:
    columns: Sequence[pa.Array | pa.ChunkedArray]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        rows = len(self.columns[0])
        if 0 < rows <= batch_rows:
            yield [whole(self.columns[position]) for position in positions]
            return
        size = even_size(rows, batch_rows)
        for start in range(0, rows, size):
            yield [whole(self.columns[position].slice(start, size)) for position in positions]


def even_size(rows: int, batch_rows: int) -> int:
    """A batch size that gives threads equal shares."""
    batches = -(-rows // batch_rows)
    return -(-rows // batches) if rows else 1


@dataclass(frozen=True, kw_only=True)
class Source:
    names: Sequence[str]  # as the file has them: perhaps padded, empty or repeated
    types: Sequence[pa.DataType]
    parts: Sequence[Part]
    sizes: Sequence[int]  # rows in each part
    files: Sequence[File] = ()
    assumptions: Sequence[str] = ()
    hints: Counter[str] = field(default_factory=Counter)  # signs of the decimal mark
    labelled: frozenset[int] = frozenset()  # positions of columns that their frame declares categorical
    has_date_type: bool = False  # the format has a type for dates, so its text columns were meant as text
    delayed: bool = False  # the parts are Dask tasks that give a Part

    def with_parts(self, wrap: Callable[[Part], Part]) -> "Source":
        if self.delayed:
            from dask.delayed import delayed

            wrap = delayed(wrap)
        return replace(self, parts=[wrap(part) for part in self.parts])


def in_memory(names: Sequence[str], columns: Sequence[pa.Array | pa.ChunkedArray]) -> Source:
    rows = len(columns[0]) if columns else 0
    return Source(names=names, types=[column.type for column in columns], parts=[MemoryPart(columns)], sizes=[rows])


def dictionaries(types: Iterable[pa.DataType]) -> frozenset[int]:
    return frozenset(position for position, type_ in enumerate(types) if pa.types.is_dictionary(type_))


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    """For a column whose parts differ. Parts keep their own types; this one only decides how the column is read."""
    known = [type_ for type_ in types if not pa.types.is_null(type_)] or [pa.null()]
    if all(pa.types.is_integer(type_) or pa.types.is_floating(type_) for type_ in known):
        return pa.float32() if pa.float32() in known else pa.float64()
    return known[0] if len({type_.id for type_ in known}) == 1 else pa.string()


def check_cells(cells: int, shown: str) -> None:
    if cells > limits.MAX_WHOLE_CELLS:
        problem = f"the table has more than {limits.MAX_WHOLE_CELLS:,} cells, the limit for one that is read whole"
        raise InputError(f"{problem}; save it as Parquet or CSV with a column for each feature", shown)
