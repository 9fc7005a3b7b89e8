"""Finds the columns of a new matrix in an older one, given rows that they share.

A column map has an entry for each column of the new matrix: its position in the old one, or NOT_FOUND.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following.row_matching import (
    MIN_TURNS,
    NOT_FOUND,
    ColumnPairs,
    Hashes,
    column_hashes,
    count_turns,
    directions,
)
from colsel_lint.observe.recording.matrices import Cells, Positions
from colsel_lint.observe.recording.snapshot import Snapshot

MIN_RESCALED_TURNS = MIN_TURNS // 2  # less evidence is needed once the rows are known to be the same


def guess_maps(new: Snapshot, old: Snapshot, supports: Sequence[Positions] = ()) -> list[Positions]:
    """Likely column maps: by name, by position, and by the `supports` of selectors that were fitted on `old`."""
    guesses = []
    if new.names and old.names:
        guesses.append(map_by_name(new, old))
    if new.width == old.width:
        guesses.append(np.arange(new.width))
    return guesses + [support for support in supports if len(support) == new.width]


def map_by_name(new: Snapshot, old: Snapshot) -> Positions:
    if not (new.names and old.names):
        return np.full(new.width, NOT_FOUND)
    if new.names == old.names:
        return np.arange(new.width)
    positions = {name: position for position, name in enumerate(old.names)}
    return np.array([positions.get(name, NOT_FOUND) for name in new.names])


def comparable_pairs(new: Snapshot, old: Snapshot, column_map: Positions) -> ColumnPairs:
    """The pairs of a map whose values were kept on both sides."""
    position_in_cells = np.full(old.width + 1, NOT_FOUND)  # the extra entry is the one that NOT_FOUND indexes
    position_in_cells[old.key_columns] = np.arange(len(old.key_columns))
    in_old = position_in_cells[column_map[new.key_columns]]
    in_new = np.flatnonzero(in_old != NOT_FOUND)
    return in_new, in_old[in_new]


def map_equal_columns(
    new: Snapshot, old: Snapshot, new_cells: Cells, old_cells: Cells, guesses: Sequence[Positions], extrapolate: bool
) -> Positions:
    """Maps the columns that have the same values on these shared rows.

    With `extrapolate`, a guess that holds for all the key columns of a large matrix is taken for its others too.
    """
    new_hashes, old_hashes = column_hashes(new_cells), column_hashes(old_cells)
    found = np.full(new.width, NOT_FOUND)
    for guess in guesses:
        in_new, in_old = comparable_pairs(new, old, guess)
        is_equal = new_hashes[in_new] == old_hashes[in_old]
        is_partly_checked = 0 < len(in_new) < np.count_nonzero(guess != NOT_FOUND)
        if extrapolate and is_partly_checked and is_equal.all():
            return guess
        confirmed = new.key_columns[in_new[is_equal]]
        confirmed = confirmed[found[confirmed] == NOT_FOUND]
        found[confirmed] = guess[confirmed]
    if (found != NOT_FOUND).all():
        return found
    varies = (new_cells != new_cells[0]).any(axis=0) & ~np.isnan(new_cells).all(axis=0)
    by_value = _map_by_hash(new, old, new_hashes, old_hashes, eligible=varies)  # a constant would match any other
    return np.where(found == NOT_FOUND, by_value, found)


def map_rescaled_columns(new: Snapshot, old: Snapshot, new_cells: Cells, old_cells: Cells) -> Positions:
    """Maps the columns that have the same name, or that rise and fall alike on these shared rows."""
    new_signs, old_signs = directions(new_cells), directions(old_cells)
    is_irregular = count_turns(new_signs) >= MIN_RESCALED_TURNS
    by_order = _map_by_hash(new, old, column_hashes(new_signs), column_hashes(old_signs), eligible=is_irregular)
    by_name = map_by_name(new, old)
    return np.where(by_name == NOT_FOUND, by_order, by_name)


def _map_by_hash(
    new: Snapshot, old: Snapshot, new_hashes: Hashes, old_hashes: Hashes, eligible: NDArray[Any]
) -> Positions:
    order = np.argsort(old_hashes, kind="stable")
    nearest = order[np.minimum(np.searchsorted(old_hashes, new_hashes, sorter=order), len(order) - 1)]
    is_found = (old_hashes[nearest] == new_hashes) & eligible
    found = np.full(new.width, NOT_FOUND)
    found[new.key_columns[is_found]] = old.key_columns[nearest[is_found]]
    return found
