"""Parquet files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from colsel_lint.table import arrow
from colsel_lint.table.raw_table import RawTable
from colsel_lint.table.readers.columnar import FlatSchema, Leaf, flatten_schema, group_into_parts, rebatched
from colsel_lint.table.stored_file import StoredFile

_LONG_COLUMN_ROWS = 2_000  # on shorter columns, threads and dictionaries cost more time than they save
_CELLS_READ_AT_ONCE = 1_000_000
_FEWEST_FIELDS_AT_ONCE = 16  # enough to keep the threads busy
_MOST_FIELDS_AT_ONCE = 256  # each has buffers of a fixed size too
_LOCAL_BUFFER_BYTES = 1 << 16
_STORE_BUFFER_BYTES = 1 << 21  # each read from an object store is a request


class _FieldKey(NamedTuple):
    """Arrow selects a Parquet file's fields by name, and names may repeat."""

    name: str
    repeat: int  # how many earlier fields have this name too

    def within(self, table: pa.Table, schema: pa.Schema) -> pa.ChunkedArray:
        return table.column(schema.get_all_field_indices(self.name)[self.repeat])


@dataclass
class ParquetPart:
    file: StoredFile
    row_groups: range
    fields: Sequence[_FieldKey]
    leaves: Sequence[Leaf]
    dictionaries: Sequence[str]  # the columns to read as dictionary arrays

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        leaves = [self.leaves[position] for position in positions]
        names = list(dict.fromkeys(self.fields[leaf.field].name for leaf in leaves))
        with self.file.reporting_errors(), self.file.open() as opened:
            # Without a buffer size, or with pre-buffering, Arrow holds every row group's bytes at once.
            buffer_size = _LOCAL_BUFFER_BYTES if self.file.store is None else _STORE_BUFFER_BYTES
            reader = _reader(opened, read_dictionary=self.dictionaries, pre_buffer=False, buffer_size=buffer_size)
            for table in rebatched(reader.iter_batches(batch_rows, self.row_groups, names), batch_rows):
                schema = table.schema
                fields = (self.fields[leaf.field].within(table, schema) for leaf in leaves)
                yield [arrow.combine_chunks(leaf.within(field)) for leaf, field in zip(leaves, fields, strict=True)]


def read_parquet(file: StoredFile, budget: int) -> RawTable:
    pre_buffer = file.store is not None  # it saves requests to an object store, but only costs memory for a local file
    with file.open_seekable() as opened:
        reader = _reader(opened, pre_buffer=pre_buffer)
        schema, metadata = reader.schema_arrow, reader.metadata
        flat, fields = flatten_schema(schema, file.shown), _field_keys(schema.names)
        row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        has_long_columns = metadata.num_rows >= _LONG_COLUMN_ROWS
        dictionaries = _readable_as_dictionaries(flat, metadata, row_groups) if has_long_columns else []
        if flat.fits_in(budget, metadata.num_rows, file, sum(group.total_byte_size for group in row_groups)):
            if dictionaries:
                reader = _reader(opened, pre_buffer=pre_buffer, metadata=metadata, read_dictionary=dictionaries)
            return flat.table_in_memory(_read_fields(reader, fields, use_threads=has_long_columns))
    part_groups, part_rows = group_into_parts([group.num_rows for group in row_groups])
    parts = [ParquetPart(file, groups, fields, flat.leaves, dictionaries) for groups in part_groups]
    return flat.table_of_parts(parts, part_rows)


def _read_fields(reader: pq.ParquetFile, fields: Sequence[_FieldKey], use_threads: bool) -> list[pa.ChunkedArray]:
    """Reads all rows, a few fields at a time. Arrow keeps the buffers for decoding until the whole read has ended."""
    at_once = _CELLS_READ_AT_ONCE // max(reader.metadata.num_rows, 1)
    at_once = min(max(at_once, _FEWEST_FIELDS_AT_ONCE), _MOST_FIELDS_AT_ONCE)
    columns = []
    for start in range(0, len(fields), at_once):
        group = fields[start : start + at_once]
        table = reader.read(list(dict.fromkeys(field.name for field in group)), use_threads=use_threads)
        schema = table.schema
        columns += [field.within(table, schema) for field in group]
    return columns


def _reader(opened: pa.NativeFile, **options: Any) -> pq.ParquetFile:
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


def _field_keys(names: Sequence[str]) -> list[_FieldKey]:
    repeats: dict[str, int] = {}
    keys = []
    for name in names:
        repeats[name] = repeats.get(name, -1) + 1
        keys.append(_FieldKey(name, repeats[name]))
    return keys
