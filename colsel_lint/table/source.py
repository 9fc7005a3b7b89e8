"""What every reader gives: names, types, and parts that load Arrow columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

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
    delayed: bool = False  # the parts are Dask tasks that give a Part


def in_memory(names: Sequence[str], columns: Sequence[pa.Array | pa.ChunkedArray]) -> Source:
    rows = len(columns[0]) if columns else 0
    return Source(names=names, types=[column.type for column in columns], parts=[MemoryPart(columns)], sizes=[rows])
