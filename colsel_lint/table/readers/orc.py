"""ORC files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import orc

from colsel_lint.table.raw_table import RawTable
from colsel_lint.table.readers.columnar import Leaf, flatten_schema, group_into_parts, rebatched, select_leaves
from colsel_lint.table.stored_file import StoredFile


@dataclass
class OrcPart:
    file: StoredFile
    stripes: range
    leaves: Sequence[Leaf]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        leaves = [self.leaves[position] for position in positions]
        fields = sorted({leaf.field for leaf in leaves})
        with self.file.reporting_errors(), self.file.open() as opened:
            reader = orc.ORCFile(opened)
            stripes = (reader.read_stripe(stripe, fields) for stripe in self.stripes)
            yield from select_leaves(rebatched(stripes, batch_rows), fields, leaves)


def read_orc(file: StoredFile, budget: int) -> RawTable:
    with file.open_seekable() as opened:
        reader = orc.ORCFile(opened)
        flat = flatten_schema(reader.schema, file.shown)
        if flat.fits_in(budget, reader.nrows, file):
            return flat.table_in_memory(reader.read().columns)
        rows = [reader.read_stripe(stripe, [0]).num_rows for stripe in range(reader.nstripes)]
    part_groups, part_rows = group_into_parts(rows)
    return flat.table_of_parts([OrcPart(file, groups, flat.leaves) for groups in part_groups], part_rows)
