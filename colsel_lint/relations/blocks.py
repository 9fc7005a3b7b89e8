"""Sets of columns that are one thing: the dummies of a factor, or many mixtures of a few sources.

Each is recognised once. Inside a large one, every column follows from others in endless ways, so it is not searched.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from colsel_lint.relations.pool import Pool
from colsel_lint.stats.arrays import Floats, Indices, Singles
from colsel_lint.stats.chance import FLOOR_BITS

MOST_LONE_FLAGS = 30  # that exclude no other, commonest first, before the rarer flags are left alone
FEWEST_IN_BLOCK = 30  # columns. A smaller block may be a handful of totals and means, each worth naming
COLUMNS_PER_SOURCE = 3  # at least, in a low-rank block. With fewer, the relations can still be told apart
MOST_SOURCES = 64  # the time to find a block grows with this
ROWS_PER_SOURCE = 4  # at least. With as many sources as rows, they would explain any column
CORE_COLUMNS = 4 * MOST_SOURCES  # a few columns for each possible source are enough to count the sources
MOST_UNEXPLAINED = 1e-4  # of a column's variance, for it to be in a block: rounding to two or three digits leaves less
CORE_UNEXPLAINED = MOST_UNEXPLAINED / 10  # sources are counted until this is left, so that weak ones count too
NOISE_EDGE = 2.858  # times the median singular value: smaller ones are noise (Gavish and Donoho, 2014)
RIM_UNEXPLAINED = 10 * MOST_UNEXPLAINED  # the edge of a block, such as the weak end of a spectrum, has more noise


class Dummies(NamedTuple):
    """Flags of which no row has more than one."""

    columns: tuple[str, ...]  # the commonest first
    is_full: bool  # every row has one, so there is no baseline level


class LowRank(NamedTuple):
    columns: tuple[str, ...]
    rank: int


def find_dummies(pool: Pool, names: Sequence[str]) -> list[Dummies]:
    flags = [name for name in names if _is_flag(pool, name)]
    if len(flags) < 2:
        return []
    is_set = np.zeros((len(flags), math.ceil(len(pool.rows) / 64) * 64), bool)
    for own, name in zip(is_set, flags, strict=True):
        own[: len(pool.rows)] = pool[name] == 1
    ones = np.packbits(is_set, axis=1).view(np.uint64)  # 64 rows are then compared at once
    counts = np.array([np.count_nonzero(own) for own in is_set])
    is_free = np.ones(len(flags), bool)
    found = []
    # Rare levels of different factors exclude each other by chance, so flags with one prefix are tried together first.
    for candidates in [*_by_prefix(flags), list(range(len(flags)))]:
        queue = np.array(sorted(filter(is_free.item, candidates), key=lambda row: -counts[row]), np.intp)
        lone_flags = 0
        while len(queue) > 1 and lone_flags < MOST_LONE_FLAGS:
            members = _exclusive(ones, queue)
            dummies = _beyond_chance(pool, [flags[row] for row in members], counts[members].tolist(), len(flags))
            if dummies:
                found.append(dummies)
                is_free[[row for row in members if flags[row] in dummies.columns]] = False
                queue = queue[is_free[queue]]
            else:
                lone_flags += 1
                queue = queue[1:]
    return found


def _is_flag(pool: Pool, name: str) -> bool:
    column = pool.table.columns[name]
    return (column.low, column.high) == (0, 1) and pool.levels(name) == 2 and not pool.is_label(name)


def _by_prefix(flags: Sequence[str]) -> list[list[int]]:
    """The places of the flags whose names are alike up to the last separator, as in `colour_red` and `colour_blue`."""
    groups = defaultdict(list)
    for row, name in enumerate(flags):
        if match := re.match(r"(.+)[_=:.\[ ]", name):
            groups[match[1]].append(row)
    return list(groups.values())


def _exclusive(ones: NDArray[np.uint64], queue: Indices) -> list[int]:
    """The first flag, and then each time the commonest one that shares no row with those taken."""
    members = []
    while len(queue):
        taken, rest = queue[0], queue[1:]
        members.append(int(taken))
        queue = rest[~(ones.take(rest, axis=0) & ones[taken]).any(axis=1)]
    return members


def _beyond_chance(pool: Pool, names: list[str], counts: list[int], flags: int) -> Dummies | None:
    """Those of some exclusive flags that chance would not keep apart, among so many `flags` in all."""
    complete = pool.are_complete(names)
    rows = int(complete.sum())
    if rows < len(pool.rows):
        counts = [int(pool[name][complete].sum()) for name in names]
    total = sum(counts)
    if len(names) < 2 or not all(counts):
        return None
    # How unlikely it is, in bits, that each flag avoids the rows of all the others.
    bits = [-count * math.log2(1 - (total - count) / rows) for count in counts]
    if total == rows:
        return Dummies(tuple(names), is_full=True) if sum(bits) / 2 > FLOOR_BITS + math.log2(flags) else None
    kept = [name for name, own in zip(names, bits, strict=True) if own > FLOOR_BITS + 2 * math.log2(flags)]
    return Dummies(tuple(kept), is_full=False) if len(kept) > 1 else None


def find_low_rank(pool: Pool, names: Sequence[str]) -> Iterator[LowRank]:
    rest = [name for name in names if pool.enters_formulas(name) and not pool.is_discrete(name)]
    while len(rest) >= FEWEST_IN_BLOCK:
        members, rank = _low_rank_rows(pool.value_units[pool.positions(rest)])
        if len(members) < max(FEWEST_IN_BLOCK, COLUMNS_PER_SOURCE * rank):
            return
        block = LowRank(tuple(rest[row] for row in members), rank)
        yield block
        rest = sorted(set(rest) - set(block.columns))


def _low_rank_rows(units: Singles) -> tuple[list[int], int]:
    """The members of a block and its rank. A few columns span any block, and those that they explain then define it."""
    spanning = _spanning_rows(units)
    basis = np.linalg.qr(units[spanning].T.astype(np.float64))[0].T
    is_explained = _unexplained(units, basis) < MOST_UNEXPLAINED
    is_explained[spanning] = False
    if is_explained.sum() < FEWEST_IN_BLOCK / 2:
        return [], 0
    core = units[is_explained][:: is_explained.sum() // CORE_COLUMNS + 1].astype(np.float64)
    _, singular, directions = np.linalg.svd(core, full_matrices=False)
    rank = _count_sources(singular)
    return np.flatnonzero(_unexplained(units, directions[:rank]) < RIM_UNEXPLAINED).tolist(), rank


def _count_sources(singular: Floats) -> int:
    """Enough to explain the columns, and any weaker ones that stand out from the noise."""
    unexplained_by_rank = np.cumsum(singular[::-1] ** 2)[::-1] / (singular @ singular)
    is_needed = unexplained_by_rank > MOST_UNEXPLAINED
    stands_out = (unexplained_by_rank > CORE_UNEXPLAINED) & (singular > NOISE_EDGE * np.median(singular))
    return int(np.count_nonzero(is_needed | stands_out))


def _spanning_rows(units: Singles) -> Indices:
    """Some of the columns with the largest sums of squared correlations."""
    columns, rows = units.shape
    count = min(MOST_SOURCES, columns // 2, rows // ROWS_PER_SOURCE)
    # Both give the same sums, each through the smaller square matrix.
    squares = (units @ units.T) ** 2 if columns <= rows else (units @ (units.T @ units)) * units
    connected = np.argsort(-squares.sum(axis=1).round(2), kind="stable")[: max(2 * count, columns // 2)]
    # They are spread out, since the very best connected are neighbours in a spectrum, and span little.
    spanning: Indices = connected[np.linspace(0, len(connected) - 1, count).astype(int)]
    return spanning


def _unexplained(units: Singles, directions: Floats) -> Singles:
    shares: Singles = 1 - ((units @ directions.T.astype(np.float32)) ** 2).sum(axis=1)
    return shares
