"""Finds the rows that a random sample misses: those of rare levels, and the few filled or unusual cells of a column."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table import limits
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.hashing import mix

ENOUGH_UNUSUAL_ROWS = 128  # that differ from a column's commonest value; enough to fit a relation on
ENOUGH_ROWS_OF_LEVEL = 4  # enough to see whether another column is constant within the level
# Of a level's rows, about so many are drawn before any are sorted. Fewer than four come up once in 10**10 draws.
_DRAWN_ROWS_OF_LEVEL = 32


class _Candidates(NamedTuple):
    """The rows that could make up for what the sample lacks in one column."""

    rows: Integers
    levels: Integers  # of each row; all 0 if the column is not searched by level
    most_per_level: int

    def trimmed(self) -> "_Candidates":
        """The rows that come first by their hash, with the levels taking turns. Batch sizes do not affect them."""
        order = np.lexsort((mix(self.rows), self.levels))
        rows, levels = self.rows[order], self.levels[order]
        turns = np.arange(len(rows)) - levels.searchsorted(levels)
        kept = np.flatnonzero(turns < self.most_per_level)
        kept = kept[np.lexsort((mix(rows[kept]), turns[kept]))][: limits.RARE_ROWS]
        return _Candidates(rows[kept], levels[kept], self.most_per_level)


_Search = Callable[[Integers, Floats], _Candidates]  # takes rows, and a column's values in them
_ByColumn = dict[str, _Candidates]
_Fold = Callable[[Callable[[Batch], _ByColumn], Callable[[_ByColumn, _ByColumn], _ByColumn], Iterable[str]], _ByColumn]


def rare_rows(columns: Mapping[str, Column], sample: Batch, fold: _Fold) -> Integers:
    """The sorted numbers of the rows to add to the sample. `fold` is the table's method of that name.

    Columns and levels take turns until the bound is reached, so that none crowds out the others.
    """
    searches = {name: search for name, column in columns.items() if (search := _search_for(column, sample[name]))}
    if not searches:
        return np.empty(0, np.int64)
    found = fold(partial(_search_batch, searches, np.sort(sample.rows)), _merge, searches).values()
    rows = np.concatenate([candidates.rows for candidates in found])
    turns = np.concatenate([np.arange(len(candidates.rows)) for candidates in found])
    queue = rows[np.lexsort((mix(rows), turns))]
    _, first_positions = np.unique(queue, return_index=True)
    most_rows = min(limits.RARE_ROWS, len(sample))
    return np.sort(queue[np.sort(first_positions)[:most_rows]])


def _search_for(column: Column, sampled: Floats) -> _Search | None:
    """How to find the rows that the sample lacks in this column, or None if it lacks none."""
    present = sampled[~np.isnan(sampled)]
    if len(column.levels) > 2:
        rows_in_sample = np.bincount(present.astype(np.intp), minlength=len(column.levels))
        is_rare = rows_in_sample < np.minimum(column.counts, ENOUGH_ROWS_OF_LEVEL)
        if is_rare.any():
            drawn_shares = _DRAWN_ROWS_OF_LEVEL / np.maximum(column.counts, 1)
            return partial(_rows_of_levels, np.where(is_rare, drawn_shares, 0))
    is_constant = column.low == column.high
    if np.isnan(column.low) or (is_constant and not column.missing):
        return None
    if len(present) < ENOUGH_UNUSUAL_ROWS:
        return partial(_rows_other_than, np.nan)  # every value differs from NaN
    # A value that nearly every row has is also the median of the first few.
    first_few = np.sort(present[: 2 * ENOUGH_UNUSUAL_ROWS + 1])
    commonest = float(first_few[len(first_few) // 2])
    if is_constant or np.count_nonzero(present != commonest) >= ENOUGH_UNUSUAL_ROWS:
        return None
    return partial(_rows_other_than, commonest)


def _rows_of_levels(drawn_shares: Floats, rows: Integers, values: Floats) -> _Candidates:
    levels = values.astype(np.int64)
    is_drawn = mix(rows) / 2.0**64 < drawn_shares[levels]
    return _Candidates(rows[is_drawn], levels[is_drawn], ENOUGH_ROWS_OF_LEVEL)


def _rows_other_than(commonest: float, rows: Integers, values: Floats) -> _Candidates:
    unusual = rows[values != commonest]
    return _Candidates(unusual, np.zeros_like(unusual), ENOUGH_UNUSUAL_ROWS)


def _search_batch(searches: Mapping[str, _Search], sampled_rows: Integers, batch: Batch) -> _ByColumn:
    is_new = ~np.isin(batch.rows, sampled_rows)
    found = {}
    for name, search in searches.items():
        usable = is_new & ~np.isnan(batch[name])
        found[name] = search(batch.rows[usable], batch[name][usable]).trimmed()
    return found


def _merge(earlier: _ByColumn, later: _ByColumn) -> _ByColumn:
    merged = {}
    for name, candidates in earlier.items():
        rows = np.concatenate([candidates.rows, later[name].rows])
        levels = np.concatenate([candidates.levels, later[name].levels])
        merged[name] = _Candidates(rows, levels, candidates.most_per_level).trimmed()
    return merged
