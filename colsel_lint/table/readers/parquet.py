"""Parquet and Arrow files. Only the columns that a pass asks for are read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from colsel_lint.table.arrays import whole
from colsel_lint.table.files import File
from colsel_lint.table.names import check_width
from colsel_lint.table.parsing.cells import is_string, without_views
from colsel_lint.table.source import MemoryPart, Part, Source, dictionaries

PART_ROWS = 1_000_000


@dataclass(frozen=True)
class ParquetPart:
    file: File
    row_groups: range
    names: Sequence[str]
    strings: Sequence[str]  # read as dictionaries, which is how Parquet mostly stores them

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        import pyarrow.parquet as pq

        names = [self.names[position] for position in positions]
        with self.file.failures(), self.file.open() as opened:
            # Without these two settings Arrow holds every row group's bytes at once.
            buffer_size = 1 << 16 if self.file.store is None else 1 << 21
            reader = pq.ParquetFile(opened, read_dictionary=self.strings, pre_buffer=False, buffer_size=buffer_size)
            batches = reader.iter_batches(batch_rows, self.row_groups, list(dict.fromkeys(names)))
            for table in _rebatched(batches, batch_rows):
                yield [whole(without_views(column)) for column in self._columns(table, positions)]

    def _columns(self, table: pa.Table, positions: Sequence[int]) -> Iterator[pa.ChunkedArray]:
        for position in positions:
            name = self.names[position]
            found = table.schema.get_all_field_indices(name)
            yield table.column(found[self.names[:position].count(name) if len(found) > 1 else 0])


@dataclass(frozen=True)
class ArrowPart:
    file: File
    batches: range
    fields: Sequence[int]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        wanted = sorted(self.fields[position] for position in positions)
        order = {field: index for index, field in enumerate(wanted)}
        with self.file.failures(), self.file.open() as opened:
            reader = pa.ipc.open_file(opened, options=pa.ipc.IpcReadOptions(included_fields=wanted))
            for table in _rebatched(map(reader.get_batch, self.batches), batch_rows):
                yield [whole(without_views(table.column(order[self.fields[position]]))) for position in positions]


def read_parquet(file: File, budget: int) -> Source:
    import pyarrow.parquet as pq

    with file.open() as opened:
        reader = pq.ParquetFile(opened)
        schema, metadata = reader.schema_arrow, reader.metadata
        check_width(len(schema), file.shown)
        fields, source = _described(schema)
        strings = [name for name, type_ in zip(source.names, source.types, strict=True) if is_string(type_)]
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        if max(8 * metadata.num_rows * len(schema), sum(group.total_byte_size for group in groups)) <= budget:
            if strings:
                reader = pq.ParquetFile(opened, metadata=metadata, read_dictionary=strings)
            return _holding(source, reader.read(), fields)
    runs, sizes = _runs([group.num_rows for group in groups])
    return replace(source, parts=[ParquetPart(file, run, source.names, strings) for run in runs], sizes=sizes)


def read_arrow(file: File, budget: int) -> Source:
    with file.open() as opened:
        if opened.read(6) != b"ARROW1":  # the streaming form, which has no index of its batches
            table = pa.ipc.open_stream(file.unpacked()).read_all()
            fields, source = _described(table.schema)
            return _holding(source, table, fields)
        reader = pa.ipc.open_file(opened)
        check_width(len(reader.schema), file.shown)
        fields, source = _described(reader.schema)
        narrow = pa.ipc.open_file(opened, options=pa.ipc.IpcReadOptions(included_fields=fields[:1]))
        runs, sizes = _runs([narrow.get_batch(index).num_rows for index in range(reader.num_record_batches)])
        if max(8 * sum(sizes) * len(fields), 4 * file.size) <= budget:
            return _holding(source, reader.read_all(), fields)
    parts: list[Part] = [ArrowPart(file, run, fields) for run in runs]
    return replace(source, parts=parts, sizes=sizes)


def _described(schema: pa.Schema) -> tuple[list[int], Source]:
    """The fields that are columns. The unnamed index that pandas stores is none, as in the frame it came from."""
    names, types = schema.names, schema.types
    fields = [
        index for index, name in enumerate(names) if not re.fullmatch(r"__(index_level_\d+|null_dask_index)__", name)
    ]
    names, types = [names[index] for index in fields], [types[index] for index in fields]
    return fields, Source(names=names, types=types, parts=[], sizes=[], labelled=dictionaries(types))


def _holding(source: Source, table: pa.Table, fields: Sequence[int]) -> Source:
    columns = table.columns
    return replace(source, parts=[MemoryPart([without_views(columns[index]) for index in fields])], sizes=[len(table)])


def _runs(sizes: Sequence[int]) -> tuple[list[range], list[int]]:
    """Joins small row groups into parts. Gives each part's groups, and its rows."""
    runs, rows, start, held = [], [], 0, 0
    for end, size in enumerate(sizes, 1):
        held += size
        if held >= PART_ROWS or end == len(sizes):
            runs.append(range(start, end))
            rows.append(held)
            start, held = end, 0
    return runs, rows


def _rebatched(batches: Iterable[pa.RecordBatch], batch_rows: int) -> Iterator[pa.Table]:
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
