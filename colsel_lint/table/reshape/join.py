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
from colsel_lint.table import arrow
from colsel_lint.table.addresses import is_address, public_address
from colsel_lint.table.names import tidy_names
from colsel_lint.table.options import Join, ReadOptions
from colsel_lint.table.parsing.spellings import as_texts
from colsel_lint.table.passes import Passes
from colsel_lint.table.raw_table import RawBatch, RawPart, RawTable
from colsel_lint.table.readers.dispatch import read_table
from colsel_lint.table.reshape.whole_columns import whole_columns
from colsel_lint.words import count


@dataclass
class JoinedPart:
    left_width: int  # the number of columns of the first table; the added ones follow
    key_position: int
    right_keys: pa.Array
    right_columns: Sequence[pa.Array]
    part: RawPart

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        left = [position for position in positions if position < self.left_width]
        right = [position for position in positions if position >= self.left_width]
        if right and self.key_position not in left:
            left.append(self.key_position)
        for columns in self.part.load(left, batch_rows):
            loaded = dict(zip(left, columns, strict=True))
            if right:
                rows = arrow.index_in(_as_keys(loaded[self.key_position]), self.right_keys)
                matches = arrow.from_numpy(np.maximum(rows, 0), valid=rows >= 0)
                loaded |= {position: self.right_columns[position - self.left_width].take(matches) for position in right}
            yield [loaded[position] for position in positions]


def joined(left: RawTable, shown: str, join: Join, options: ReadOptions, scheduler: Any, required: bool) -> RawTable:
    """A left join. Unless it is `required`, a table that has none of the keys is returned as it is."""
    path = str(join.path)
    right_shown = public_address(join.shown or (path if is_address(path) else Path(path).name))
    right = read_table(join.path, right_shown, ReadOptions(decimal=options.decimal, missing=options.missing), None)
    left_names, right_names = tidy_names(left.names)[0], tidy_names(right.names)[0]
    if join.on not in right_names:
        raise InputError(unknown("column to join on", join.on, right_names), right_shown)
    if join.on not in left_names and not required:
        return left
    columns = whole_columns(right, right_shown)
    keys = _as_keys(columns[right_names.index(join.on)])
    if join.on not in left_names:
        raise InputError(_why_no_key_column(join.on, left_names, keys, right_shown), shown)
    _refuse_repeated_keys(keys, join.on, right_shown)

    has_key = arrow.is_valid(keys)
    keys, key_position = arrow.select(keys, has_key), left_names.index(join.on)
    matched = Passes(left, scheduler=scheduler).run(partial(_count_matches, keys), add, [key_position])
    if not matched and not required:
        return left
    if not matched:
        raise InputError(f"no {join.on} of this table occurs in {right_shown}; do the two spell them alike?", shown)
    assumptions = [f"{right_shown}: {assumption}" for assumption in right.assumptions]
    if matched < left.rows:
        unmatched = count(left.rows - matched, "row")
        assumptions.append(f"{right_shown} has nothing for {unmatched}, which got missing values")

    added = [position for position, name in enumerate(right_names) if name != join.on]
    added_columns = [arrow.select(columns[position], has_key) for position in added]
    added_categorical = {new for new, old in enumerate(added, len(left_names)) if old in right.categorical}
    return replace(
        left.wrap_parts(partial(JoinedPart, len(left_names), key_position, keys, added_columns)),
        names=[*left.names, *(right.names[position] for position in added)],
        types=[*left.types, *(right.types[position] for position in added)],
        files=[*left.files, *right.files],
        assumptions=[*left.assumptions, *assumptions],
        categorical=left.categorical | added_categorical,
    )


def _why_no_key_column(key: str, names: Sequence[str], keys: pa.Array, right_shown: str) -> str:
    if set(names).isdisjoint(keys.to_pylist()):
        return unknown("column to join on", key, names)
    return f"has a column, not a row, for each {key} of {right_shown}; read it with transpose (--transpose)"


def _refuse_repeated_keys(keys: pa.Array, key: str, shown: str) -> None:
    first_rows = arrow.index_in(keys, keys)
    repeats = np.flatnonzero(arrow.is_valid(keys) & (first_rows != np.arange(len(keys))))
    if len(repeats):
        raise InputError(f"row {repeats[0] + 1:,} repeats the {key} of an earlier row; a join needs each once", shown)


def _count_matches(keys: pa.Array, batch: RawBatch) -> int:
    return int(np.count_nonzero(arrow.index_in(_as_keys(batch.columns[0]), keys) >= 0))


def _as_keys(column: pa.Array) -> pa.Array:
    """The cells as text, with whole numbers as integers, so that 17, 17.0 and "17" are equal."""
    if pa.types.is_floating(column.type):
        values = arrow.to_floats(column)
        is_present = ~np.isnan(values)
        present = values[is_present]
        if (np.abs(present) < 2.0**63).all() and (np.rint(present) == present).all():
            column = arrow.from_numpy(np.where(is_present, values, 0).astype(np.int64), is_present)
    return as_texts(column)
