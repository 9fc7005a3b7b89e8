"""Several files as one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import arrow
from colsel_lint.table.names import tidy_names
from colsel_lint.table.raw_table import RawPart, RawTable, common_type
from colsel_lint.words import listing


@dataclass
class AlignedPart:
    """One file of several, with its columns in the order of the first."""

    part: RawPart
    columns: Sequence[int | str]  # a position in the file, or the label that its folder gives to every row

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        wanted = [self.columns[position] for position in positions]
        in_file = [column for column in wanted if isinstance(column, int)]
        for loaded in self.part.load(in_file or [0], batch_rows):  # some column must give the number of rows
            from_file = iter(loaded)
            rows = len(loaded[0])
            yield [next(from_file) if isinstance(column, int) else _repeated(column, rows) for column in wanted]


def _repeated(label: str, rows: int) -> pa.Array:
    return arrow.take(arrow.from_strings([label]), np.zeros(rows, np.int32))


def stacked(tables: Sequence[RawTable]) -> RawTable:
    """Each table is one file. All must have the same columns, in any order."""
    layouts: list[dict[str, int | str]] = []
    for table in tables:
        own = {name: position for position, name in enumerate(tidy_names(table.names)[0])}
        layouts.append(own | {key: text for key, text in table.files[0].partition if key not in own})
        if differing := sorted(layouts[0].keys() ^ layouts[-1].keys()):
            problem = f"only one of this file and {tables[0].files[0].shown} has {listing(differing)}"
            raise InputError(f"{problem}; the files of one table need the same columns", table.files[0].shown)
    names = list(layouts[0])
    types_by_file, parts = [], []
    for table, layout in zip(tables, layouts, strict=True):
        columns = [layout[name] for name in names]
        types_by_file.append([table.types[column] if isinstance(column, int) else pa.string() for column in columns])
        parts += [AlignedPart(part, columns) for part in table.parts]
    return RawTable(
        names=names,
        types=[common_type(types) for types in zip(*types_by_file, strict=True)],
        parts=parts,
        part_rows=[rows for table in tables for rows in table.part_rows],
        files=[table.files[0] for table in tables],
        assumptions=list(dict.fromkeys(note for table in tables for note in table.assumptions)),
        decimal_votes=sum((table.decimal_votes for table in tables), Counter()),
        categorical=tables[0].categorical,
        is_spilled=any(table.is_spilled for table in tables),
        has_date_type=all(table.has_date_type for table in tables),
    )
