"""Arrow IPC files, also called Feather 2, and Arrow IPC streams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from colsel_lint.table.files import File
from colsel_lint.table.readers.columnar import Leaf, columns_of, group_into_parts, rebatched, select
from colsel_lint.table.source import Source


@dataclass(frozen=True)
class FeatherPart:
    file: File
    batches: range
    leaves: Sequence[Leaf]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        leaves = [self.leaves[position] for position in positions]
        fields = sorted({leaf.field for leaf in leaves})
        with self.file.failures(), self.file.open() as opened:
            reader = pa.ipc.open_file(opened, options=pa.ipc.IpcReadOptions(included_fields=fields))
            yield from select(rebatched(map(reader.get_batch, self.batches), batch_rows), fields, leaves)


def read_feather(file: File, budget: int) -> Source:
    with file.seekable() as opened:
        if opened.read(6) != b"ARROW1":  # the stream form, which has no index of its batches
            table = pa.ipc.open_stream(file.unpacked()).read_all()
            return columns_of(table.schema, file.shown).held(table)
        reader = pa.ipc.open_file(opened)
        columns = columns_of(reader.schema, file.shown)
        first_field = pa.ipc.open_file(opened, options=pa.ipc.IpcReadOptions(included_fields=[0]))
        rows = [first_field.get_batch(index).num_rows for index in range(reader.num_record_batches)]
        if columns.fit_in(budget, sum(rows), file):
            return columns.held(reader.read_all())
    runs, sizes = group_into_parts(rows)
    return columns.streamed([FeatherPart(file, run, columns.leaves) for run in runs], sizes)
