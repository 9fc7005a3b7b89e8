"""Rows that occur more than once, and whether chance explains them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import iadd

import numpy as np

from colsel_lint.relations.relation import FIRST_ROWS
from colsel_lint.table.columns import Batch
from colsel_lint.table.hashing import Words, mix
from colsel_lint.table.table import Table

TELLING = 4  # the columns that tell rows apart best


@dataclass(frozen=True)
class Repeats:
    count: int  # rows that repeat an earlier one
    first_rows: tuple[int, ...] = ()
    by_chance: bool = True


def find_repeats(table: Table, names: Sequence[str], independent: Sequence[str], least: float) -> Repeats | None:
    """None if fewer than `least` rows can repeat. `independent` are the names less those that follow from others."""
    collisions = {name: _collision_rate(table, name) for name in independent[:200]}
    telling = sorted(collisions, key=lambda name: (collisions[name], name))[:TELLING]
    # Where a few columns already tell nearly all rows apart, the rest need not be read.
    if len(names) > 2 * TELLING and _repeating(_hashes(table, telling)).sum() < least:
        return None
    repeating = _repeating(_hashes(table, names))
    count = int(repeating.sum())
    if count < least:
        return Repeats(count)
    first = tuple(table.row_numbers()[repeating][:FIRST_ROWS].tolist())
    expected = table.rows**2 / 2 * float(np.prod(list(collisions.values())))
    if expected > count / 20:
        return Repeats(count, first)
    # Related columns collide more often than that. But then rows that differ in just one column are common too.
    nearly = (_repeating(_hashes(table, [name for name in independent if name != one])).sum() for one in telling)
    return Repeats(count, first, len(independent) < 2 or any(others > 1.5 * count for others in nearly))


def _collision_rate(table: Table, name: str) -> float:
    values = table.sample[name][:2_048]
    counts = np.unique(values, return_counts=True)[1]
    return float(max(counts @ (counts - 1), 1) / max(len(values) * (len(values) - 1), 1))


def _hashes(table: Table, names: Sequence[str]) -> Words:
    return np.concatenate(table.fold(partial(_hash_rows, names), iadd, names))


def _hash_rows(names: Sequence[str], batch: Batch) -> list[Words]:
    hashes = np.zeros(len(batch), np.uint64)
    for name in names:
        values = batch[name]
        hashes = mix(hashes ^ np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64))
    return [hashes]


def _repeating(hashes: Words) -> np.ndarray:
    ordered = np.sort(hashes)
    repeating = np.zeros(len(hashes), bool)
    if (ordered[1:] == ordered[:-1]).any():
        repeating[:] = True
        repeating[np.unique(hashes, return_index=True)[1]] = False
    return repeating
