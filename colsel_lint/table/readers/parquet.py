"""Parquet files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from colsel_lint.table.arrays import whole
from colsel_lint.table.files import File
from colsel_lint.table.parsing.cells import is_string
from colsel_lint.table.readers.columnar import Columns, Leaf, columns_of, group_into_parts, rebatched
from colsel_lint.table.source import Source

_ROWS_FOR_DICTIONARIES = 2_000  # with fewer, opening the file again takes longer than dictionaries save
_LOCAL_BUFFER_BYTES = 1 << 16
_STORE_BUFFER_BYTES = 1 << 21  # each read from an object store is a request


@dataclass(frozen=True)
class ParquetPart:
    file: File
    row_groups: range
    fields: Sequence[tuple[str, int]]  # each field's name, and how many earlier fields have that name too
    leaves: Sequence[Leaf]
    dictionaries: Sequence[str]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        leaves = [self.leaves[position] for position in positions]
        names = list(dict.fromkeys(self.fields[leaf.field][0] for leaf in leaves))
        with self.file.failures(), self.file.open() as opened:
            # Without these two settings Arrow holds every row group's bytes at once.
            buffer_size = _LOCAL_BUFFER_BYTES if self.file.store is None else _STORE_BUFFER_BYTES
            reader = _reader(opened, read_dictionary=self.dictionaries, pre_buffer=False, buffer_size=buffer_size)
            for table in rebatched(reader.iter_batches(batch_rows, self.row_groups, names), batch_rows):
                yield [whole(leaf.within(self._field(table, leaf))) for leaf in leaves]

    def _field(self, table: pa.Table, leaf: Leaf) -> pa.ChunkedArray:
        name, repeat = self.fields[leaf.field]
        return table.column(table.schema.get_all_field_indices(name)[repeat])


def read_parquet(file: File, budget: int) -> Source:
    with file.seekable() as opened:
        reader = _reader(opened)
        schema, metadata = reader.schema_arrow, reader.metadata
        columns = columns_of(schema, file.shown)
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        worthwhile = metadata.num_rows >= _ROWS_FOR_DICTIONARIES
        dictionaries = _stored_as_dictionaries(columns, metadata, groups) if worthwhile else []
        if columns.fit_in(budget, metadata.num_rows, file, sum(group.total_byte_size for group in groups)):
            if dictionaries:
                reader = _reader(opened, metadata=metadata, read_dictionary=dictionaries)
            return columns.held(reader.read())
    runs, sizes = group_into_parts([group.num_rows for group in groups])
    fields = _numbered(schema.names)
    return columns.streamed([ParquetPart(file, run, fields, columns.leaves, dictionaries) for run in runs], sizes)


def _reader(opened: pa.NativeFile, **options: Any) -> pq.ParquetFile:
    # Spark's INT96 timestamps overflow as nanoseconds, which turns 9999-12-31 into a day in 1816.
    return pq.ParquetFile(opened, coerce_int96_timestamp_unit="us", **options)


def _stored_as_dictionaries(columns: Columns, metadata: pq.FileMetaData, groups: Sequence[Any]) -> list[str]:
    """The text columns that are quicker to read as dictionaries. Arrow cannot read a DELTA encoding as one."""
    texts = {name for name, type_ in zip(columns.names, columns.types, strict=True) if is_string(type_)}
    if not texts:
        return []
    schema = metadata.schema
    paths = [schema.column(index).path for index in range(metadata.num_columns)]
    delta = {
        path
        for index, path in enumerate(paths)
        if path in texts and any("DELTA" in name for group in groups for name in group.column(index).encodings)
    }
    return sorted(texts.intersection(paths) - delta)


def _numbered(names: Sequence[str]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        numbered.append((name, seen[name]))
        seen[name] += 1
    return numbered
