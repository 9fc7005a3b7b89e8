"""Finds the rows that a random sample would miss."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from colsel_lint.stats.arrays import Floats, Integers, Mask
from colsel_lint.table import limits
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.hashing import mix

if TYPE_CHECKING:
    from colsel_lint.table.table import Table

ENOUGH_VALUES = 128  # rows away from a column's commonest value
ENOUGH_OF_LEVEL = 4

# What a column lacks: for each level whether it is scarce, or else the value that nearly every row has.
Lack = Mask | float
Found = dict[str, tuple[Integers, Integers]]  # for each column: rows, and the level of each


def rare_rows(table: "Table") -> Integers:
    """Sorted. Columns and levels take turns until the bound is reached, so that none crowds out the others."""
    sample = table.sample
    if len(sample) == table.rows:
        return np.empty(0, np.int64)
    lacks = {name: lack for name, column in table.columns.items() if (lack := _lack(column, sample[name])) is not None}
    if not lacks:
        return np.empty(0, np.int64)
    found = table.fold(partial(_find, lacks, np.sort(sample.rows)), _merge, lacks)
    rows = np.concatenate([rows for rows, _ in found.values()])
    turns = np.concatenate([np.arange(len(rows)) for rows, _ in found.values()])
    queue = rows[np.lexsort((mix(rows), turns))]
    _, firsts = np.unique(queue, return_index=True)
    return np.sort(queue[np.sort(firsts)[: min(limits.RARE_ROWS, len(sample))]])


def _lack(column: Column, sampled: Floats) -> Lack | None:
    present = sampled[~np.isnan(sampled)]
    if len(column.levels) > 2:
        seen = np.bincount(present.astype(np.intp), minlength=len(column.levels))
        scarce: Mask = seen < np.minimum(column.counts, ENOUGH_OF_LEVEL)
        if scarce.any():
            return scarce
    if np.isnan(column.low) or (column.low == column.high and not column.missing):
        return None
    if len(present) < ENOUGH_VALUES:
        return np.nan  # equal to nothing, so every filled row counts
    # A value that nearly every row has is also the median of the first few.
    usual = float(np.sort(present[: 2 * ENOUGH_VALUES + 1])[min(ENOUGH_VALUES, len(present) // 2)])
    return usual if column.low < column.high and np.count_nonzero(present != usual) < ENOUGH_VALUES else None


def _find(lacks: Mapping[str, Lack], sampled: Integers, batch: Batch) -> Found:
    unseen = ~np.isin(batch.rows, sampled)
    found = {}
    for name, lack in lacks.items():
        values = batch[name]
        wanted = unseen & ~np.isnan(values)
        if isinstance(lack, float):
            rows = batch.rows[wanted & (values != lack)]
            found[name] = _first(rows, np.full(len(rows), -1))
        else:
            levels = values[wanted].astype(np.int64)
            found[name] = _first(batch.rows[wanted][lack[levels]], levels[lack[levels]])
    return found


def _merge(earlier: Found, later: Found) -> Found:
    return {
        name: _first(np.concatenate([rows, later[name][0]]), np.concatenate([levels, later[name][1]]))
        for name, (rows, levels) in earlier.items()
    }


def _first(rows: Integers, levels: Integers) -> tuple[Integers, Integers]:
    """The rows that come first by their hash, a few of each level in turn. Level -1 stands for a whole column."""
    order = np.lexsort((mix(rows), levels))
    rows, levels = rows[order], levels[order]
    turns = np.arange(len(rows)) - levels.searchsorted(levels)
    kept = np.flatnonzero(turns < np.where(levels < 0, ENOUGH_VALUES, ENOUGH_OF_LEVEL))
    kept = kept[np.lexsort((mix(rows[kept]), turns[kept]))][: limits.RARE_ROWS]
    return rows[kept], levels[kept]
