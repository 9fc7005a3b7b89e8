"""Finds the rows of one matrix in another, by their values.

A guess at their positions (the same order, a recorded fold, a pandas index, a slice) is confirmed on a few rows, by
whether the columns rise and fall alike. That also works for columns with few values, and after the program has
rescaled them. Without a guess, rows are looked up by a hash, but only if their values could not agree by chance.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.recording.matrices import Cells, Positions, distinct_counts, evenly_spaced
from colsel_lint.observe.recording.snapshot import Snapshot

NOT_FOUND = -1

PROBE_ROWS = 64  # are enough to confirm a guess
LARGE_PROBE_ROWS = 2048  # for a target, since a rare class shows on few rows
# Two columns count as the same if they share so many changes of direction. Each is about one bit of evidence.
MIN_TURNS = 24
MIN_TARGET_TURNS = 12  # lower, since only one pair of columns is compared
MIN_RUN_LENGTHS = 4  # a sorted or alternating target has fewer, and says nothing about which rows these are
MIN_ROWS_FOR_ORDER = 16  # fewer rows cannot show an order, so their values must be equal
MIN_EQUAL_VALUES = 4  # distinct ones among those few rows, since zeros and ones agree by chance
MAX_KEY_COLUMNS = 48  # enough for binary columns to tell a million rows apart
VALUES_SOUGHT = 6  # of a column, to see whether another column holds them
# The share of rows that may match another row by chance. It must stay below the share that counts as an overlap.
MAX_CHANCE_MATCHES = 0.01
MIN_SHARE_FOUND = 0.9  # of the smaller matrix's rows. Fewer matches are repeats in the data, not the same rows.

Hashes = NDArray[np.uint64]
ColumnPairs = tuple[Positions, Positions]  # positions in the `cells` of two snapshots


@cache
def _odd_multipliers(size: int) -> Hashes:
    return np.random.default_rng(0).integers(2**63, size=size, dtype=np.uint64) * np.uint64(2) + np.uint64(1)


def column_hashes(values: NDArray[Any]) -> Hashes:
    """A multiplicative hash of each column of cells or of directions."""
    bits: Any = values.view(np.uint32 if values.dtype == np.float32 else np.uint8)
    multipliers = _odd_multipliers(1 << len(values).bit_length())[: len(values)]  # a few sizes serve all lengths
    hashes: Hashes = np.einsum("i,ij->j", multipliers, bits)
    return hashes


def row_hashes(cells: Cells) -> Hashes:
    return column_hashes(cells.T)


def directions(cells: Cells) -> NDArray[np.int8]:
    """1, 0 or −1 as each column rises, stays or falls from row to row. Any increasing transformation keeps these."""
    rises, falls = cells[1:] > cells[:-1], cells[1:] < cells[:-1]
    signs: NDArray[np.int8] = rises.astype(np.int8) - falls.astype(np.int8)
    return signs


def count_turns(signs: NDArray[np.int8]) -> NDArray[np.intp]:
    """How often each column changes direction."""
    counts: NDArray[np.intp] = (signs[1:] != signs[:-1]).sum(axis=0)
    return counts


def is_confirmed(part: Snapshot, whole: Snapshot, positions: Positions) -> bool:
    """Whether the rows of `part` are those of `whole` at these positions."""
    if part.target_cells is not None and whole.target_cells is not None:
        probe = evenly_spaced(part.rows, LARGE_PROBE_ROWS)
        pattern = _shared_target_pattern(part.target_cells[probe], whole.target_cells[positions[probe]])
        if pattern is None:
            return False
        if _is_irregular(pattern):
            return True
    probe = evenly_spaced(part.rows, PROBE_ROWS)
    part_cells, whole_cells = part.cells[probe], whole.cells[positions[probe]]
    if part.rows < MIN_ROWS_FOR_ORDER and _have_equal_values(part_cells, whole_cells):
        return True
    is_shuffled = bool((np.diff(positions[probe]) < 0).any())
    return _move_alike(part_cells, whole_cells, needs_majority=not is_shuffled)


def _move_alike(first: Cells, second: Cells, needs_majority: bool) -> bool:
    """Whether enough columns of one block have the directions of a column of the other.

    In rows that keep their order, a column such as the weekday agrees with many other rows too. Most of the columns
    must then agree.
    """
    first_signs, second_signs = directions(first), directions(second)
    first_turns, second_turns = count_turns(first_signs), count_turns(second_signs)
    hashes = column_hashes(first_signs)
    is_shared = np.isin(hashes, column_hashes(second_signs)) & (first_turns > 0)
    varying_columns = min(np.count_nonzero(first_turns), np.count_nonzero(second_turns))
    if needs_majority and is_shared.sum() <= varying_columns / 2:
        return False
    _, distinct = np.unique(hashes[is_shared], return_index=True)
    return bool(first_turns[is_shared][distinct].sum() >= MIN_TURNS)


def _shared_target_pattern(first: Cells, second: Cells) -> NDArray[Any] | None:
    """What two codings of one target have in common, or None if they cannot be the same target."""
    if np.array_equal(directions(first), directions(second)):
        return directions(first)
    changes = first[1:] != first[:-1]  # labels may have been numbered in any order
    has_classes = not changes.all() and len(np.unique(first)) <= len(first) / 2
    return changes if has_classes and np.array_equal(changes, second[1:] != second[:-1]) else None


def _is_irregular(pattern: NDArray[Any]) -> bool:
    turns = np.flatnonzero(pattern[1:] != pattern[:-1])
    return len(turns) >= MIN_TARGET_TURNS and len(np.unique(np.diff(turns))) >= MIN_RUN_LENGTHS


def _have_equal_values(first: Cells, second: Cells) -> bool:
    """Whether each column of the narrower block is a column of the wider one."""
    narrow, wide = sorted((first, second), key=lambda cells: cells.shape[1])
    if narrow.shape == wide.shape:
        is_equal = column_hashes(narrow) == column_hashes(wide)
    else:
        is_equal = np.isin(column_hashes(narrow), column_hashes(wide))
    return bool(is_equal.all() and len(np.unique(narrow)) >= MIN_EQUAL_VALUES)


def find_by_index(part_index: Any, whole_index: Any) -> Positions | None:
    """Where the labels of one pandas index are in another, if they all are."""
    if part_index is None or whole_index is None or not whole_index.is_unique:
        return None
    if (part_index.nlevels, part_index.dtype) != (whole_index.nlevels, whole_index.dtype):
        return None
    positions: Positions = whole_index.get_indexer(part_index)
    return None if (positions == NOT_FOUND).any() else positions


def guess_positions(part: Snapshot, whole_index: Any, whole_rows: int) -> Iterator[Positions]:
    """Where the rows of `part` may lie in a matrix that has at least as many: by label, at its start, or at its end."""
    leading = np.arange(part.rows)
    by_label = find_by_index(part.index, whole_index)
    if by_label is not None and not np.array_equal(by_label, leading):
        yield by_label
    if part.rows <= whole_rows:
        yield leading
    if part.rows < whole_rows:
        yield leading + (whole_rows - part.rows)


def find_by_value(part: Snapshot, whole: Snapshot, likely_pairs: Sequence[ColumnPairs]) -> Positions | None:
    """The position in `whole` of each row of `part`, or NOT_FOUND. None if these are other rows."""
    candidates = list(likely_pairs)
    if part.width != whole.width:
        candidates.append(pair_columns_by_value(part.cells, whole.cells))
    for pairs in candidates:
        in_part, in_whole = _usable_key(part, whole, pairs)
        if len(in_part) and is_identifying(whole.cells, in_whole):
            positions = look_up_rows(part.cells[:, in_part], whole.cells[:, in_whole])
            if (positions != NOT_FOUND).mean() >= MIN_SHARE_FOUND:
                return positions
    return None


def _usable_key(part: Snapshot, whole: Snapshot, pairs: ColumnPairs) -> ColumnPairs:
    """The most varied of these pairs of columns, without those that have few values in common."""
    in_part, in_whole = pairs
    probe = part.cells[evenly_spaced(part.rows, PROBE_ROWS)][:, in_part]
    most_varied = np.argsort(-distinct_counts(probe), kind="stable")[:MAX_KEY_COLUMNS]
    sought = probe[evenly_spaced(len(probe), VALUES_SOUGHT)][:, most_varied]
    kept = []
    for pair, values in zip(most_varied, sought.T, strict=True):
        column = np.ascontiguousarray(whole.cells[:, in_whole[pair]]).view(np.uint32)
        found = sum(value in column for value in values.view(np.uint32))
        if found > len(values) / 2:
            kept.append(pair)
    return in_part[kept], in_whole[kept]


def pair_columns_by_value(part: Cells, whole: Cells) -> ColumnPairs:
    """Pairs the most varied columns of `part` with the only columns of `whole` that hold their values."""
    probe = part[evenly_spaced(len(part), PROBE_ROWS)]
    pairs = []
    for column in np.argsort(-distinct_counts(probe), kind="stable")[:VALUES_SOUGHT]:
        holders = _columns_holding(np.unique(probe[:, column]), whole)
        if len(holders) == 1:
            pairs.append((column, holders[0]))
    in_part, in_whole = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return in_part, in_whole


def _columns_holding(values: Cells, cells: Cells) -> Positions:
    holders = np.arange(cells.shape[1])
    for value in values[~np.isnan(values)]:
        holds_value = (cells == value).any(axis=0)
        if not holds_value.all():
            holders, cells = holders[holds_value], cells[:, holds_value]
    return holders


def is_identifying(cells: Cells, key: Positions | None = None) -> bool:
    """Whether rows that agree in the key columns are one row or its copies, and do not merely agree by chance.

    The chance that two rows agree is estimated as the product of each column's collision rate. Rows that are equal
    in all columns are taken for copies and count once, unless there is only one column to show it.
    """
    probe = cells[evenly_spaced(len(cells), LARGE_PROBE_ROWS)]
    distinct = probe
    if cells.shape[1] > 1:
        distinct = probe[np.unique(row_hashes(probe), return_index=True)[1]]
    ordered_pairs = len(distinct) * (len(distinct) - 1)
    if not ordered_pairs:
        return False
    chance_matches = len(cells) * len(distinct) / len(probe)
    for column in distinct.T if key is None else distinct.T[key]:
        _, counts = np.unique(column, return_counts=True)
        equal_pairs = (counts * (counts - 1)).sum()
        chance_matches *= min(1.0, (equal_pairs + 1) / ordered_pairs)
        if chance_matches < MAX_CHANCE_MATCHES:
            return True
    return False


def look_up_rows(wanted: Cells, among: Cells) -> Positions:
    """The position of an equal row for each wanted one, or NOT_FOUND. Repeats get different rows if possible."""
    wanted_keys, keys = row_hashes(wanted), row_hashes(among)
    wanted_order, order = np.argsort(wanted_keys, kind="stable"), np.argsort(keys, kind="stable")
    wanted_keys, keys = wanted_keys[wanted_order], keys[order]
    start = np.searchsorted(keys, wanted_keys, side="left")
    end = np.searchsorted(keys, wanted_keys, side="right")
    repeat_number = np.arange(len(wanted_keys)) - np.searchsorted(wanted_keys, wanted_keys)
    positions = np.empty(len(wanted_keys), dtype=np.intp)
    positions[wanted_order] = np.where(start < end, order[np.minimum(start + repeat_number, end - 1)], NOT_FOUND)
    return positions
