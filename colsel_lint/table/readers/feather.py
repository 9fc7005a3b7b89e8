"""Arrow IPC files, also called Feather 2, and Arrow IPC streams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from colsel_lint.table.raw_table import RawTable
from colsel_lint.table.readers.columnar import Leaf, flatten_schema, group_into_parts, rebatched, select_leaves
from colsel_lint.table.stored_file import StoredFile


@dataclass
class FeatherPart:
    file: StoredFile
    batches: range
    leaves: Sequence[Leaf]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        leaves = [self.leaves[position] for position in positions]
        fields = sorted({leaf.field for leaf in leaves})
        with self.file.reporting_errors(), self.file.open() as opened:
            reader = pa.ipc.open_file(opened, options=pa.ipc.IpcReadOptions(included_fields=fields))
            yield from select_leaves(rebatched(map(reader.get_batch, self.batches), batch_rows), fields, leaves)


def read_feather(file: StoredFile, budget: int) -> RawTable:
    with file.open_seekable() as opened:
        if opened.read(6) != b"ARROW1":  # the stream form, which has no index of its batches
            table = pa.ipc.open_stream(file.read_all()).read_all()
            return flatten_schema(table.schema, file.shown).table_in_memory(table.columns)
        reader = pa.ipc.open_file(opened)
        flat = flatten_schema(reader.schema, file.shown)
        first_field = pa.ipc.open_file(opened, options=pa.ipc.IpcReadOptions(included_fields=[0]))
        rows = [first_field.get_batch(index).num_rows for index in range(reader.num_record_batches)]
        if flat.fits_in(budget, sum(rows), file):
            return flat.table_in_memory(reader.read_all().columns)
    part_groups, part_rows = group_into_parts(rows)
    return flat.table_of_parts([FeatherPart(file, groups, flat.leaves) for groups in part_groups], part_rows)
