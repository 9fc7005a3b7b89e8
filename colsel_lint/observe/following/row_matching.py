"""Finds the rows of one matrix in another, by their values.

A guess at the positions (the same order, a recorded fold, a pandas index, a slice) is confirmed on a few rows. That
works for columns with few values, and after a program has rescaled them. Without a guess, rows are looked up by a
hash, but only if their values could not agree by chance.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.recording.matrices import Cells, Positions
from colsel_lint.observe.recording.snapshot import Snapshot, distinct_counts, spread

PROBED_ROWS = 64  # confirm a guess
PROBED_TARGETS = 2048  # more than that, since a rare class shows on few rows
FEWEST_TURNS = 24  # changes between rising, level and falling that two orders must share: about one bit each
FEWEST_TARGET_TURNS = 12
FEWEST_RUN_LENGTHS = 4  # a sorted or alternating target has fewer, and says nothing about which rows these are
FEW_ROWS = 16  # too few to show an order, so that values must be equal
FEWEST_EQUAL_VALUES = 4
MOST_KEY_COLUMNS = 48  # enough for two-valued columns to tell a million rows apart
SOUGHT_VALUES = 6  # of a column, to see whether another column holds it
MOST_CHANCE_MATCHES = 0.05  # expected for each row
LEAST_FOUND = 0.9  # of the smaller matrix's rows. Fewer matches are repeats in the data, and not the same rows.

Digests = NDArray[np.uint64]


@cache
def _weights(size: int) -> Digests:
    return np.random.default_rng(0).integers(2**63, size=size, dtype=np.uint64) * np.uint64(2) + np.uint64(1)


def column_digests(values: NDArray[Any]) -> Digests:
    """Equal for equal columns of cells, or of signs."""
    bits = values.view(np.uint32 if values.dtype == np.float32 else np.uint8).astype(np.uint64)
    digests: Digests = _weights(1 << len(values).bit_length())[: len(values)] @ bits
    return digests


def row_digests(cells: Cells) -> Digests:
    return column_digests(cells.T)


def signs(cells: Cells) -> NDArray[np.int8]:
    """Whether each column rises or falls from row to row. Scaling it, or taking its logarithm, keeps that."""
    rises: NDArray[np.int8] = (cells[1:] > cells[:-1]).astype(np.int8) - (cells[1:] < cells[:-1])
    return rises


def turns(of_signs: NDArray[np.int8]) -> NDArray[np.intp]:
    counts: NDArray[np.intp] = (of_signs[1:] != of_signs[:-1]).sum(axis=0)
    return counts


def confirms(part: Snapshot, whole: Snapshot, positions: Positions) -> bool:
    """Whether the rows of `part` are those of `whole` at these positions."""
    if part.target_cells is not None and whole.target_cells is not None:
        probe = spread(part.rows, PROBED_TARGETS)
        pattern = _shared_pattern(part.target_cells[probe], whole.target_cells[positions[probe]])
        if pattern is None:
            return False
        if _is_irregular(pattern):
            return True
    probe = spread(part.rows, PROBED_ROWS)
    ours, theirs = part.cells[probe], whole.cells[positions[probe]]
    if part.rows < FEW_ROWS and _are_equal(ours, theirs):
        return True
    our_signs, their_signs = signs(ours), signs(theirs)
    our_turns, their_turns = turns(our_signs), turns(their_signs)
    digests = column_digests(our_signs)
    shared = np.isin(digests, column_digests(their_signs)) & (our_turns > 0)
    # A majority, since a column such as the weekday agrees on many other rows too.
    is_majority = 2 * shared.sum() > min(np.count_nonzero(our_turns), np.count_nonzero(their_turns))
    distinct = np.unique(digests[shared], return_index=True)[1]
    return bool(is_majority and our_turns[shared][distinct].sum() >= FEWEST_TURNS)


def _shared_pattern(ours: Cells, theirs: Cells) -> NDArray[Any] | None:
    """What two codings of one target have in common, or None if they cannot be the same target."""
    if np.array_equal(signs(ours), signs(theirs)):
        return signs(ours)
    changes = ours[1:] != ours[:-1]  # labels may have been numbered in any order
    is_categorical = not changes.all() and 2 * len(np.unique(ours)) <= len(ours)
    return changes if is_categorical and np.array_equal(changes, theirs[1:] != theirs[:-1]) else None


def _is_irregular(pattern: NDArray[Any]) -> bool:
    turning = np.flatnonzero(pattern[1:] != pattern[:-1])
    return len(turning) >= FEWEST_TARGET_TURNS and len(np.unique(np.diff(turning))) >= FEWEST_RUN_LENGTHS


def _are_equal(ours: Cells, theirs: Cells) -> bool:
    if ours.shape[1] > theirs.shape[1]:
        ours, theirs = theirs, ours
    if ours.shape == theirs.shape:
        equal = column_digests(ours) == column_digests(theirs)
    else:
        equal = np.isin(column_digests(ours), column_digests(theirs))
    return bool(equal.all() and len(np.unique(ours)) >= FEWEST_EQUAL_VALUES)


def by_index(part: Snapshot, whole: Snapshot) -> Positions | None:
    """Where the labels of one pandas index are in another, if they all are."""
    ours, theirs = part.index, whole.index
    if ours is None or theirs is None or (ours.nlevels, ours.dtype) != (theirs.nlevels, theirs.dtype):
        return None
    positions: Positions | None = theirs.get_indexer(ours) if theirs.is_unique else None
    return positions if positions is not None and positions.min() >= 0 else None


def guesses(part: Snapshot, whole: Snapshot) -> Iterator[Positions]:
    """Where the rows of `part` may lie in `whole`, which has at least as many."""
    leading = np.arange(part.rows)
    by_label = by_index(part, whole)
    if by_label is not None and not np.array_equal(by_label, leading):
        yield by_label
    yield leading
    if part.rows < whole.rows:
        yield leading + (whole.rows - part.rows)


def find_by_value(
    part: Snapshot, whole: Snapshot, column_maps: Sequence[tuple[Positions, Positions]]
) -> Positions | None:
    """The position in `whole` of each row of `part`, or −1. Each map pairs columns of their `cells`."""
    for ours, theirs in (*column_maps, _columns_by_value(part, whole, needed=part.width != whole.width)):
        ours, theirs = _key_columns(part, whole, ours, theirs)
        if len(ours) and are_identifying(whole.cells[:, theirs]):
            positions = look_up_rows(part.cells[:, ours], whole.cells[:, theirs])
            if (positions >= 0).mean() >= LEAST_FOUND:
                return positions
    return None


def _key_columns(part: Snapshot, whole: Snapshot, ours: Positions, theirs: Positions) -> tuple[Positions, Positions]:
    """The most varied of these pairs of columns, among those that do share their values."""
    probe = part.cells[spread(part.rows, PROBED_ROWS)][:, ours]
    varied = np.argsort(-distinct_counts(probe), kind="stable")[:MOST_KEY_COLUMNS]
    sought = probe[spread(len(probe), SOUGHT_VALUES)][:, varied].view(np.uint32)
    held = np.ascontiguousarray(whole.cells[:, theirs[varied]]).view(np.uint32)
    found = np.mean([(held == values).any(axis=0) for values in sought], axis=0)
    shared = varied[found > 0.5]
    return ours[shared], theirs[shared]


def _columns_by_value(part: Snapshot, whole: Snapshot, needed: bool) -> tuple[Positions, Positions]:
    """Pairs a few unnamed columns of `part` with the only columns of `whole` that hold their values."""
    probe = part.cells[spread(part.rows, PROBED_ROWS)]
    pairs = []
    for column in np.argsort(-distinct_counts(probe), kind="stable")[:SOUGHT_VALUES] if needed else ():
        values = np.unique(probe[:, column])
        holding = np.arange(whole.cells.shape[1])
        for value in values[~np.isnan(values)]:
            cells = whole.cells if len(holding) == whole.cells.shape[1] else whole.cells[:, holding]
            holding = holding[(cells == value).any(axis=0)]
            if not len(holding):
                break
        if len(holding) == 1:
            pairs.append((column, holding[0]))
    ours, theirs = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return ours, theirs


def are_identifying(cells: Cells) -> bool:
    """Whether rows that agree in all these columns are one row or its copies, and not alike by chance."""
    probe = cells[spread(len(cells), PROBED_TARGETS)]
    distinct = probe[np.unique(row_digests(probe), return_index=True)[1]]
    pairs = len(distinct) * (len(distinct) - 1)
    if not pairs:
        return False
    chance = len(cells) * len(distinct) / len(probe)
    for column in distinct.T:
        counts = np.unique(column, return_counts=True)[1]
        chance *= min(1.0, ((counts * (counts - 1)).sum() + 1) / pairs)
        if chance < MOST_CHANCE_MATCHES:
            return True
    return False


def look_up_rows(ours: Cells, theirs: Cells) -> Positions:
    """For each of our rows an equal one of theirs, or −1. Repeats go to different rows while there are any."""
    our_keys, their_keys = row_digests(ours), row_digests(theirs)
    our_order, their_order = np.argsort(our_keys, kind="stable"), np.argsort(their_keys, kind="stable")
    our_keys, their_keys = our_keys[our_order], their_keys[their_order]
    first, end = np.searchsorted(their_keys, our_keys), np.searchsorted(their_keys, our_keys, side="right")
    repeat = np.arange(len(our_keys)) - np.searchsorted(our_keys, our_keys)
    positions = np.empty(len(our_keys), dtype=np.intp)
    positions[our_order] = np.where(first < end, their_order[np.minimum(first + repeat, end - 1)], -1)
    return positions
