"""A table read into memory, for the changes of shape that need every row at once."""

from operator import iadd

import pyarrow as pa

from colsel_lint.table.parsing.spellings import as_texts
from colsel_lint.table.passes import Passes
from colsel_lint.table.raw_table import RawTable, check_cells


def whole_columns(table: RawTable, shown: str) -> list[pa.Array]:
    """A column whose type differs between batches becomes text."""
    check_cells(table.rows * len(table.names), shown)
    batches = Passes(table).run(lambda batch: [batch.columns], iadd, range(len(table.names)))
    columns = []
    for chunks in zip(*batches, strict=True):
        has_one_type = len({chunk.type for chunk in chunks}) == 1
        columns.append(pa.concat_arrays(chunks if has_one_type else [as_texts(chunk) for chunk in chunks]))
    return columns
