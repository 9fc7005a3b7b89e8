"""A source read into memory, for the changes of shape that need every row at once."""

from operator import iadd

import pyarrow as pa

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrays
from colsel_lint.table.parsing.cells import spellings_of
from colsel_lint.table.passes import Passes, Raw
from colsel_lint.table.source import Source, check_cells


def as_texts(column: pa.Array) -> pa.Array:
    cells = spellings_of(column)
    indices: Integers = cells.indices
    return cells.texts.take(arrays.from_numpy(indices, cells.spread(cells.filled(), False)))


def whole_columns(source: Source, shown: str) -> list[pa.Array]:
    check_cells(sum(source.sizes) * len(source.names), shown)
    batches = Passes(source).run(_listed, iadd, range(len(source.names)))
    return [
        pa.concat_arrays(chunks if len({chunk.type for chunk in chunks}) == 1 else list(map(as_texts, chunks)))
        for chunks in zip(*batches, strict=True)
    ]


def _listed(raw: Raw) -> list[list[pa.Array]]:
    return [raw[1]]
