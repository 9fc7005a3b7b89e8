"""ORC files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import orc

from colsel_lint.table.files import File
from colsel_lint.table.readers.columnar import Leaf, columns_of, group_into_parts, rebatched, select
from colsel_lint.table.source import Source


@dataclass(frozen=True)
class OrcPart:
    file: File
    stripes: range
    leaves: Sequence[Leaf]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        leaves = [self.leaves[position] for position in positions]
        fields = sorted({leaf.field for leaf in leaves})
        with self.file.failures(), self.file.open() as opened:
            reader = orc.ORCFile(opened)
            stripes = (reader.read_stripe(stripe, fields) for stripe in self.stripes)
            yield from select(rebatched(stripes, batch_rows), fields, leaves)


def read_orc(file: File, budget: int) -> Source:
    with file.seekable() as opened:
        reader = orc.ORCFile(opened)
        columns = columns_of(reader.schema, file.shown)
        if columns.fit_in(budget, reader.nrows, file):
            return columns.held(reader.read())
        rows = [reader.read_stripe(stripe, [0]).num_rows for stripe in range(reader.nstripes)]
    runs, sizes = group_into_parts(rows)
    return columns.streamed([OrcPart(file, run, columns.leaves) for run in runs], sizes)
