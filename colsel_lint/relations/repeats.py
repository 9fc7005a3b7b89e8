"""Rows that occur more than once, and whether chance explains them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import iadd

import numpy as np

from colsel_lint.relations.relation import FIRST_ROWS
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.columns import Batch
from colsel_lint.table.hashing import Words, mix
from colsel_lint.table.table import Table

MOST_WEIGHED = 200  # of the columns, which come with the most values first
TELLING = 4  # the columns that tell rows apart best
TIMES_CHANCE = 20  # repeats must be so many times what independent columns give, since related ones collide more often
MOST_NEAR_REPEATS = 1.5  # times the repeats, once a column is left out; copied rows do not grow in number that way


@dataclass(frozen=True)
class Repeats:
    count: int  # rows that repeat an earlier one
    first_rows: tuple[int, ...] = ()
    by_chance: bool = True


def find_repeats(table: Table, names: Sequence[str], independent: Sequence[str], least: float) -> Repeats | None:
    """None if fewer than `least` rows can repeat. `independent` are the names less those that follow from others."""
    collisions = {name: _collision_rate(table, name) for name in independent[:MOST_WEIGHED]}
    telling = sorted(collisions, key=lambda name: (collisions[name], name))[:TELLING]
    # Where a few columns already tell nearly all rows apart, the rest need not be read.
    if len(names) > 2 * TELLING and _count_repeats(_hashes(table, telling, telling)[0]) < least:
        return None
    whole, of_independent = _hashes(table, names, independent)
    count = _count_repeats(whole)
    if count < least:
        return Repeats(count)
    repeating = np.ones(table.rows, bool)
    repeating[np.unique(whole, return_index=True)[1]] = False
    first = tuple(table.row_numbers()[repeating][:FIRST_ROWS].tolist())
    if table.rows**2 / 2 * math.prod(collisions.values()) > count / TIMES_CHANCE or len(independent) < 2:
        return Repeats(count, first)
    # Related columns collide more often than that. But then rows that differ in just one column are common too.
    nearly = (_count_repeats(of_independent - _hash(table.column(name), names.index(name))) for name in telling)
    return Repeats(count, first, any(others > MOST_NEAR_REPEATS * count for others in nearly))


def _collision_rate(table: Table, name: str) -> float:
    values = table.sample[name][:2_048]
    counts = np.unique(values, return_counts=True)[1]
    return max(int(counts @ (counts - 1)), 1) / max(len(values) * (len(values) - 1), 1)


def _hashes(table: Table, names: Sequence[str], some: Sequence[str]) -> Words:
    """Each row's hash over all these columns, and over some. They are sums, so a column can be taken out again."""
    return np.concatenate(table.fold(partial(_hash_rows, names, set(some)), iadd, names), axis=1)


def _hash_rows(names: Sequence[str], some: set[str], batch: Batch) -> list[Words]:
    hashes = np.zeros((2, len(batch)), np.uint64)
    for place, name in enumerate(names):
        hashes[: 1 + (name in some)] += _hash(batch[name], place)
    return [hashes]


def _hash(values: Floats, place: int) -> Words:
    return mix(np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64) ^ mix(np.array([place])))


def _count_repeats(hashes: Words) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
