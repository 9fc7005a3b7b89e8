"""Set operations on the ids of rows. The ids count up from 0, so a lookup table is quicker than sorting."""

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following.row_matching import NOT_FOUND
from colsel_lint.observe.recording.matrices import Positions

RowIds = NDArray[np.int32]

# Sets of rows overlap if one holds this share of the other. Fewer may be repeats that were taken for the same row.
MIN_OVERLAP = 0.02


def _table_size(*row_sets: RowIds) -> int:
    return 1 + max(int(rows.max(initial=0)) for rows in row_sets)


def positions_in(rows: RowIds, among: RowIds) -> Positions:
    """Where each of these rows is among those, or NOT_FOUND."""
    table = np.full(_table_size(rows, among), NOT_FOUND, dtype=np.int32)
    table[among] = np.arange(len(among), dtype=np.int32)
    return table[rows]


def are_among(rows: RowIds, among: RowIds) -> NDArray[np.bool_]:
    table = np.zeros(_table_size(rows, among), dtype=bool)
    table[among] = True
    return table[rows]


def union(*row_sets: RowIds) -> RowIds:
    """In the order of the ids, which is the order in which the rows were first seen."""
    table = np.zeros(_table_size(*row_sets), dtype=bool)
    for rows in row_sets:
        table[rows] = True
    return np.flatnonzero(table).astype(np.int32)


def share_among(rows: RowIds, among: RowIds) -> float:
    return float(are_among(rows, among).mean()) if len(rows) else 0.0


def overlaps(rows: RowIds, among: RowIds) -> bool:
    return share_among(rows, among) >= MIN_OVERLAP


def is_subset(rows: RowIds, among: RowIds) -> bool:
    return share_among(rows, among) == 1


def set_key(rows: RowIds) -> tuple[int, int, int]:
    """Equal for the same rows in any order."""
    wide = rows.astype(np.uint64)
    return len(rows), int(wide.sum()), int((wide * wide * wide).sum())
