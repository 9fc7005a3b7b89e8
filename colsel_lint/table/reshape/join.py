"""The columns of a second table, added by a key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError, unknown
from colsel_lint.table import arrays
from colsel_lint.table.addresses import is_address, public_address
from colsel_lint.table.names import tidy_names
from colsel_lint.table.options import Join, ReadOptions
from colsel_lint.table.passes import Passes, Raw
from colsel_lint.table.readers.formats import read_source
from colsel_lint.table.reshape.whole_columns import as_texts, whole_columns
from colsel_lint.table.source import Part, Source
from colsel_lint.words import count


@dataclass(frozen=True)
class JoinedPart:
    width: int  # of the first table
    key: int
    keys: pa.Array  # of the second table
    added: Sequence[pa.Array]
    part: Part

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        own = [position for position in positions if position < self.width]
        joining = len(own) < len(positions)
        asked = list(dict.fromkeys([*own, self.key] if joining else own))
        for columns in self.part.load(asked, batch_rows):
            loaded = dict(zip(asked, columns, strict=True))
            if joining:
                rows = arrays.positions_in(_keys(loaded[self.key]), self.keys)
                matched = arrays.from_numpy(np.maximum(rows, 0), rows >= 0)
                loaded |= {at: self.added[at - self.width].take(matched) for at in positions if at >= self.width}
            yield [loaded[position] for position in positions]


def joined(source: Source, shown: str, join: Join, options: ReadOptions, scheduler: Any, required: bool) -> Source:
    """Keeps every row of the first table, which is left as it is if the join does not fit and is not `required`."""
    on, path = join.on, str(join.path)
    other_shown = public_address(join.shown or (path if is_address(path) else Path(path).name))
    other = read_source(join.path, other_shown, ReadOptions(decimal=options.decimal, missing=options.missing), None)
    names, other_names = tidy_names(source.names)[0], tidy_names(other.names)[0]
    if on not in other_names:
        raise InputError(unknown("column to join on", on, other_names), other_shown)
    if on not in names and not required:
        return source
    columns = whole_columns(other, other_shown)
    keys = _keys(columns[other_names.index(on)])
    if on not in names:
        if not set(names).isdisjoint(keys.to_pylist()):
            problem = f"has a column, not a row, for each {on} of {other_shown}; read it with transpose (--transpose)"
            raise InputError(problem, shown)
        raise InputError(unknown("column to join on", on, names), shown)
    present = arrays.valid(keys)
    repeats = np.flatnonzero(present & (arrays.positions_in(keys, keys) != np.arange(len(keys))))
    if len(repeats):
        raise InputError(
            f"row {repeats[0] + 1:,} repeats the {on} of an earlier row; a join needs each once", other_shown
        )
    keys = arrays.pick(keys, present)

    rows = sum(source.sizes)
    matched = Passes(source, scheduler=scheduler).run(partial(_count_matches, keys), add, [names.index(on)])
    if not matched:
        if not required:
            return source
        raise InputError(f"no {on} of this table occurs in {other_shown}; do the two spell them alike?", shown)
    added = [position for position, name in enumerate(other_names) if name != on]
    assumptions = [f"{other_shown}: {note}" for note in other.assumptions]
    if matched < rows:
        assumptions.append(f"{other_shown} has nothing for {count(rows - matched, 'row')}, which got missing values")
    added_columns = [arrays.pick(columns[position], present) for position in added]
    return replace(
        source.with_parts(partial(JoinedPart, len(names), names.index(on), keys, added_columns)),
        names=[*source.names, *(other.names[position] for position in added)],
        types=[*source.types, *(other.types[position] for position in added)],
        files=[*source.files, *other.files],
        assumptions=[*source.assumptions, *assumptions],
        labelled=source.labelled | {len(names) + index for index, at in enumerate(added) if at in other.labelled},
    )


def _count_matches(keys: pa.Array, raw: Raw) -> int:
    return int(np.count_nonzero(arrays.positions_in(_keys(raw[1][0]), keys) >= 0))


def _keys(column: pa.Array) -> pa.Array:
    """As text, so that 17, 17.0 and "17" meet."""
    if pa.types.is_floating(column.type):
        values = arrays.floats(column)
        present = ~np.isnan(values)
        if (np.abs(values[present]) < 2.0**63).all() and (np.rint(values) == values)[present].all():
            column = arrays.from_numpy(np.where(present, values, 0).astype(np.int64), present)
    return as_texts(column)
