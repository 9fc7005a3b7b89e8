"""What Parquet, Feather and ORC files share: an Arrow schema, and groups of rows that are read by column."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from colsel_lint.table.arrays import whole
from colsel_lint.table.files import File
from colsel_lint.table.names import check_width
from colsel_lint.table.parsing.cells import without_views
from colsel_lint.table.source import MemoryPart, Part, Source, dictionaries

PART_ROWS = 1_000_000
_USUAL_COMPRESSION = 4  # for a file that does not say how large it is once unpacked
_UNNAMED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")


class Leaf(NamedTuple):
    """Where a column lies: in which field of the file, and in which children if that field is a struct."""

    field: int
    children: tuple[int, ...] = ()

    def within(self, field: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_primitive(field.type):
            return field
        for child in self.children:
            field = _storage(field).flatten()[child]
        return without_views(_storage(field))


@dataclass(frozen=True)
class Columns:
    """The columns of a schema. A struct gives columns named like `address.city`, as a JSON object does."""

    names: Sequence[str]
    types: Sequence[pa.DataType]
    leaves: Sequence[Leaf]
    labelled: frozenset[int]

    def fit_in(self, budget: int, rows: int, file: File, unpacked_bytes: int | None = None) -> bool:
        """Whether to hold the file in memory. One inside an archive is there already."""
        size = max(8 * rows * len(self.names), unpacked_bytes or _USUAL_COMPRESSION * file.size)
        return size <= budget or file.compression is not None

    def streamed(self, parts: Sequence[Part], sizes: Sequence[int]) -> Source:
        return Source(
            names=self.names, types=self.types, parts=parts, sizes=sizes, labelled=self.labelled, has_date_type=True
        )

    def held(self, table: pa.Table) -> Source:
        fields = table.columns
        return self.streamed([MemoryPart([leaf.within(fields[leaf.field]) for leaf in self.leaves])], [len(table)])


def columns_of(schema: pa.Schema, shown: str) -> Columns:
    names, types, leaves = [], [], []

    def add(name: str, type_: pa.DataType, leaf: Leaf) -> None:
        if isinstance(type_, pa.BaseExtensionType):
            type_ = type_.storage_type
        if isinstance(type_, pa.StructType):
            for index, child in enumerate(type_):
                add(f"{name}.{child.name}", child.type, Leaf(leaf.field, (*leaf.children, index)))
        else:
            names.append(name)
            types.append(type_)
            leaves.append(leaf)

    for index, (name, type_) in enumerate(zip(schema.names, schema.types, strict=True)):
        if not _UNNAMED_INDEX.fullmatch(name):  # no column, as in the frame that it came from
            add(name, type_, Leaf(index))
    check_width(len(names), shown)
    categorical = _pandas_categoricals(schema)
    labelled = dictionaries(types) | {position for position, name in enumerate(names) if name in categorical}
    return Columns(names, types, leaves, labelled)


def _storage(field: pa.ChunkedArray) -> pa.ChunkedArray:
    """Which extension types Arrow knows depends on what has been imported, so all are read as what they store."""
    if not isinstance(field.type, pa.BaseExtensionType):
        return field
    return pa.chunked_array([chunk.storage for chunk in field.chunks], field.type.storage_type)


def _pandas_categoricals(schema: pa.Schema) -> set[str]:
    """Parquet stores categories that are numbers as plain numbers. Only pandas' own metadata tells them apart."""
    metadata = (schema.metadata or {}).get(b"pandas", b"")
    if b'"categorical"' not in metadata:
        return set()
    columns = json.loads(metadata)["columns"]
    return {column.get("field_name") for column in columns if column["pandas_type"] == "categorical"}


def group_into_parts(sizes: Sequence[int]) -> tuple[list[range], list[int]]:
    """Joins small groups of rows into parts. Gives each part's groups, and its number of rows."""
    runs, rows, start, held = [], [], 0, 0
    for end, size in enumerate(sizes, 1):
        held += size
        if held >= PART_ROWS or end == len(sizes):
            runs.append(range(start, end))
            rows.append(held)
            start, held = end, 0
    return runs, rows


def rebatched(batches: Iterable[pa.RecordBatch], batch_rows: int) -> Iterator[pa.Table]:
    """Arrow ends a batch early for some column types, and the bounds must not depend on the columns."""
    waiting: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        while len(batch):
            waiting.append(batch.slice(0, batch_rows - rows))
            batch = batch.slice(len(waiting[-1]))
            rows += len(waiting[-1])
            if rows == batch_rows:
                yield pa.Table.from_batches(waiting)
                waiting, rows = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def select(tables: Iterable[pa.Table], fields: Sequence[int], leaves: Sequence[Leaf]) -> Iterator[list[pa.Array]]:
    """The columns at `leaves`, out of tables that hold only the file's `fields`."""
    place = {field: index for index, field in enumerate(fields)}
    for table in tables:
        yield [whole(leaf.within(table.column(place[leaf.field]))) for leaf in leaves]
