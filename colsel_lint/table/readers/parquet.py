"""Parquet files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from colsel_lint.table import arrow
from colsel_lint.table.raw_table import RawTable
from colsel_lint.table.readers.columnar import FlatSchema, Leaf, flatten_schema, group_into_parts, rebatched
from colsel_lint.table.stored_file import StoredFile

_LONG_COLUMN_ROWS = 2_000  # on shorter columns, threads and dictionaries cost more time than they save
_LOCAL_BUFFER_BYTES = 1 << 16
_STORE_BUFFER_BYTES = 1 << 21  # each read from an object store is a request


@dataclass
class ParquetPart:
    file: StoredFile
    row_groups: range
    fields: Sequence[tuple[str, int]]  # each field's name, and how many earlier fields have that name too
    leaves: Sequence[Leaf]
    dictionaries: Sequence[str]  # the columns to read as dictionary arrays

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        leaves = [self.leaves[position] for position in positions]
        names = list(dict.fromkeys(self.fields[leaf.field][0] for leaf in leaves))
        with self.file.reporting_errors(), self.file.open() as opened:
            # Without a buffer size, or with pre-buffering, Arrow holds every row group's bytes at once.
            buffer_size = _LOCAL_BUFFER_BYTES if self.file.store is None else _STORE_BUFFER_BYTES
            reader = _reader(
                opened, self.file, read_dictionary=self.dictionaries, pre_buffer=False, buffer_size=buffer_size
            )
            for table in rebatched(reader.iter_batches(batch_rows, self.row_groups, names), batch_rows):
                yield [arrow.combine_chunks(leaf.within(self._field(table, leaf))) for leaf in leaves]

    def _field(self, table: pa.Table, leaf: Leaf) -> pa.ChunkedArray:
        name, repeat = self.fields[leaf.field]
        return table.column(table.schema.get_all_field_indices(name)[repeat])


def read_parquet(file: StoredFile, budget: int) -> RawTable:
    with file.open_seekable() as opened:
        reader = _reader(opened, file)
        schema, metadata = reader.schema_arrow, reader.metadata
        flat = flatten_schema(schema, file.shown)
        row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        has_long_columns = metadata.num_rows >= _LONG_COLUMN_ROWS
        dictionaries = _readable_as_dictionaries(flat, metadata, row_groups) if has_long_columns else []
        if flat.fits_in(budget, metadata.num_rows, file, sum(group.total_byte_size for group in row_groups)):
            if dictionaries:
                reader = _reader(opened, file, metadata=metadata, read_dictionary=dictionaries)
            return flat.table_in_memory(reader.read(use_threads=has_long_columns))
    part_groups, part_rows = group_into_parts([group.num_rows for group in row_groups])
    fields = _numbered(schema.names)
    parts = [ParquetPart(file, groups, fields, flat.leaves, dictionaries) for groups in part_groups]
    return flat.table_of_parts(parts, part_rows)


def _reader(opened: pa.NativeFile, file: StoredFile, **options: Any) -> pq.ParquetFile:
    # Reading all bytes ahead saves requests to an object store, but only costs memory for a local file.
    options.setdefault("pre_buffer", file.store is not None)
    # Spark's INT96 timestamps overflow as nanoseconds, which turns 9999-12-31 into a day in 1816.
    return pq.ParquetFile(opened, coerce_int96_timestamp_unit="us", **options)


def _readable_as_dictionaries(flat: FlatSchema, metadata: pq.FileMetaData, row_groups: Sequence[Any]) -> list[str]:
    """The text columns, which are quicker to read as dictionaries, except those that Arrow cannot read as one."""
    text_columns = {name for name, type_ in zip(flat.names, flat.types, strict=True) if arrow.is_string(type_)}
    if not text_columns:
        return []
    schema = metadata.schema
    readable, delta_encoded = set(), set()
    for index in range(metadata.num_columns):
        path = schema.column(index).path
        if path in text_columns:
            readable.add(path)
            if any("DELTA" in encoding for group in row_groups for encoding in group.column(index).encodings):
                delta_encoded.add(path)
    return sorted(readable - delta_encoded)


def _numbered(names: Sequence[str]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        numbered.append((name, seen[name]))
        seen[name] += 1
    return numbered
