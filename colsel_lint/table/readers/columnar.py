"""What Parquet, Feather and ORC files share: an Arrow schema, and groups of rows that are read by column."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from colsel_lint.table import arrow
from colsel_lint.table.raw_table import MemoryPart, RawPart, RawTable, check_width, dictionary_positions
from colsel_lint.table.stored_file import StoredFile

PART_ROWS = 1_000_000  # a part is one task on a cluster
_USUAL_COMPRESSION_RATIO = 4  # for a file that does not say how large it is once unpacked
_UNNAMED_INDEX_PREFIXES = ("__index_level_", "__null_dask_index__")


class Leaf(NamedTuple):
    """Where a column lies: in which field of the file, and in which children if that field is a struct."""

    field: int
    children: tuple[int, ...] = ()

    def within(self, field: pa.ChunkedArray) -> pa.ChunkedArray:
        """The column, out of its field."""
        if pa.types.is_primitive(field.type):
            return field
        for child in self.children:
            field = _storage(field).flatten()[child]
        return arrow.without_views(_storage(field))


class FlatSchema(NamedTuple):
    """The columns of a schema. A struct gives columns named like `address.city`, as a JSON object does."""

    names: list[str]
    types: list[pa.DataType]
    leaves: list[Leaf]
    categorical: frozenset[int] = frozenset()

    def fits_in(self, budget: int, rows: int, file: StoredFile, unpacked_bytes: int | None = None) -> bool:
        """Whether to hold the file in memory. One that was compressed as a whole is there already."""
        value_bytes = 8 * rows * len(self.names)
        size = max(value_bytes, unpacked_bytes or _USUAL_COMPRESSION_RATIO * file.size)
        return size <= budget or file.compression is not None

    def table_of_parts(self, parts: Sequence[RawPart], part_rows: Sequence[int]) -> RawTable:
        return RawTable(
            names=self.names,
            types=self.types,
            parts=parts,
            part_rows=part_rows,
            categorical=self.categorical,
            has_date_type=True,
        )

    def table_in_memory(self, fields: Sequence[pa.ChunkedArray]) -> RawTable:
        columns = [leaf.within(fields[leaf.field]) for leaf in self.leaves]
        return self.table_of_parts([MemoryPart(columns)], [len(columns[0]) if columns else 0])


def flatten_schema(schema: pa.Schema, shown: str) -> FlatSchema:
    flat = FlatSchema([], [], [])
    for position, (name, type_) in enumerate(zip(schema.names, schema.types, strict=True)):
        if not name.startswith(_UNNAMED_INDEX_PREFIXES):  # an index is not a column of the frame that was saved
            _add_field(flat, name, type_, Leaf(position))
    check_width(len(flat.names), shown)
    in_pandas = _pandas_categoricals(schema)
    categorical = {position for position, name in enumerate(flat.names) if name in in_pandas}
    return flat._replace(categorical=dictionary_positions(flat.types) | categorical)


def _add_field(flat: FlatSchema, name: str, type_: pa.DataType, leaf: Leaf) -> None:
    if isinstance(type_, pa.BaseExtensionType):
        type_ = type_.storage_type
    if isinstance(type_, pa.StructType):
        for position, child in enumerate(type_):
            _add_field(flat, f"{name}.{child.name}", child.type, Leaf(leaf.field, (*leaf.children, position)))
    else:
        flat.names.append(name)
        flat.types.append(type_)
        flat.leaves.append(leaf)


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


def group_into_parts(group_rows: Sequence[int]) -> tuple[list[range], list[int]]:
    """Joins small groups of rows into parts. Returns each part's groups, and its number of rows."""
    part_groups, part_rows = [], []
    start = rows = 0
    for end, rows_in_group in enumerate(group_rows, 1):
        rows += rows_in_group
        if rows >= PART_ROWS or end == len(group_rows):
            part_groups.append(range(start, end))
            part_rows.append(rows)
            start, rows = end, 0
    return part_groups, part_rows


def rebatched(batches: Iterable[pa.RecordBatch], batch_rows: int) -> Iterator[pa.Table]:
    """Batches of exactly so many rows, except the last. Arrow's own bounds depend on the columns that are read."""
    pending: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        while len(batch):
            piece = batch.slice(0, batch_rows - rows)
            batch = batch.slice(len(piece))
            pending.append(piece)
            rows += len(piece)
            if rows == batch_rows:
                yield pa.Table.from_batches(pending)
                pending, rows = [], 0
    if pending:
        yield pa.Table.from_batches(pending)


def select_leaves(
    tables: Iterable[pa.Table], fields: Sequence[int], leaves: Sequence[Leaf]
) -> Iterator[list[pa.Array]]:
    """The columns at `leaves`, out of tables that hold only these `fields` of the file."""
    position_of = {field: position for position, field in enumerate(fields)}
    for table in tables:
        yield [arrow.combine_chunks(leaf.within(table.column(position_of[leaf.field]))) for leaf in leaves]
