"""Finds the columns of one matrix in another, given rows that they share."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following.row_matching import FEWEST_TURNS, column_digests, signs, turns
from colsel_lint.observe.recording.matrices import Cells, Positions
from colsel_lint.observe.recording.snapshot import Snapshot

UNKNOWN = -1


def column_maps(new: Snapshot, old: Snapshot, supports: Sequence[Positions] = ()) -> Iterator[Positions]:
    """Guesses at which column of `old` each column of `new` is: by name, by position, or as a selector chose them."""
    if new.names and old.names:
        yield by_name(new, old)
    if new.width == old.width:
        yield np.arange(new.width)
    yield from (support for support in supports if len(support) == new.width)


def by_name(new: Snapshot, old: Snapshot) -> Positions:
    if not (new.names and old.names):
        return np.full(new.width, UNKNOWN)
    if new.names == old.names:
        return np.arange(new.width)
    positions = {name: position for position, name in enumerate(old.names)}
    return np.array([positions.get(name, UNKNOWN) for name in new.names])


def comparable(new: Snapshot, old: Snapshot, guess: Positions) -> tuple[Positions, Positions]:
    """The pairs of a guess whose values are known on both sides, as positions in each one's `cells`."""
    in_cells = np.full(old.width + 1, UNKNOWN)  # the last entry serves for UNKNOWN itself
    in_cells[old.compared] = np.arange(len(old.compared))
    theirs = in_cells[guess[new.compared]]
    ours = np.flatnonzero(theirs != UNKNOWN)
    return ours, theirs[ours]


def equal_columns(
    new: Snapshot, old: Snapshot, ours: Cells, theirs: Cells, guesses: Sequence[Positions], extend: bool
) -> Positions:
    """For each column of `new`, one of `old` with the same values on these rows, or UNKNOWN.

    With `extend`, a guess that holds for all the compared columns of a large matrix is taken for its others too.
    """
    our_digests, their_digests = column_digests(ours), column_digests(theirs)
    found = np.full(new.width, UNKNOWN)
    for guess in guesses:
        mine, other = comparable(new, old, guess)
        is_equal = our_digests[mine] == their_digests[other]
        if extend and len(mine) and is_equal.all() and len(mine) < np.count_nonzero(guess != UNKNOWN):
            return guess
        confirmed = new.compared[mine[is_equal]]
        confirmed = confirmed[found[confirmed] == UNKNOWN]
        found[confirmed] = guess[confirmed]
    if (found == UNKNOWN).any():
        varies = (ours != ours[0]).any(axis=0) & ~np.isnan(ours).all(axis=0)  # constants would match any other
        found = np.where(found == UNKNOWN, _matches(new, old, our_digests, their_digests, varies), found)
    return found


def rescaled_columns(new: Snapshot, old: Snapshot, ours: Cells, theirs: Cells) -> Positions:
    """For each column of `new`, one of `old` that puts these rows in the same order or has its name, or UNKNOWN."""
    our_signs = signs(ours)
    is_telling = turns(our_signs) >= FEWEST_TURNS // 2
    found = _matches(new, old, column_digests(our_signs), column_digests(signs(theirs)), is_telling)
    named = by_name(new, old)
    return np.where(named == UNKNOWN, found, named)


def _matches(
    new: Snapshot, old: Snapshot, ours: NDArray[Any], theirs: NDArray[Any], eligible: NDArray[Any]
) -> Positions:
    order = np.argsort(theirs, kind="stable")
    nearest = order[np.minimum(np.searchsorted(theirs, ours, sorter=order), len(theirs) - 1)]
    is_found = (theirs[nearest] == ours) & eligible
    found = np.full(new.width, UNKNOWN)
    found[new.compared[is_found]] = old.compared[nearest[is_found]]
    return found
