"""Sets of columns that are one thing: the dummies of a factor, or many mixtures of a few sources.

Each is recognised once. Inside a large one, every column follows from others in endless ways, so it is not searched.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from colsel_lint.relations.pool import Pool
from colsel_lint.stats.arrays import Singles
from colsel_lint.stats.chance import FLOOR_BITS

MOST_FRUITLESS_SEEDS = 30  # flags that exclude no other, commonest first, before the rarer ones are left alone
FEWEST_IN_BLOCK = 30  # columns; a smaller block may be a handful of totals and means, each worth naming
COLUMNS_PER_SOURCE = 3  # at least, in a low-rank block
MOST_SOURCES = 64
MOST_UNEXPLAINED = 1e-4  # of each column's variance
CORE_UNEXPLAINED = MOST_UNEXPLAINED / 10  # sources are counted until this is left, so that weak ones count too
RIM_UNEXPLAINED = 10 * MOST_UNEXPLAINED  # a block's rim, such as the weak end of a spectrum, has more noise


@dataclass(frozen=True)
class Dummies:
    """Flags of which no row has more than one."""

    columns: tuple[str, ...]  # the commonest first
    is_full: bool  # every row has one, so there is no baseline level


@dataclass(frozen=True)
class LowRank:
    columns: tuple[str, ...]
    rank: int


def find_dummies(pool: Pool, names: Sequence[str]) -> list[Dummies]:
    columns = pool.table.columns
    flags = [name for name in names if (columns[name].low, columns[name].high) == (0, 1) and pool.levels(name) == 2]
    flags = [name for name in flags if not pool.is_label(name)]
    if len(flags) < 2:
        return []
    ones = np.array([np.packbits(pool[name] == 1) for name in flags])
    counts = np.array([np.count_nonzero(pool[name] == 1) for name in flags])
    free = np.ones(len(flags), bool)
    found = []
    # Rare levels of different factors exclude each other by chance, so flags with one prefix are tried together first.
    for candidates in [*_by_prefix(flags), list(range(len(flags)))]:
        queue = np.array(sorted(candidates, key=lambda row: -counts[row]))
        fruitless = 0
        while len(queue := queue[free[queue]]) > 1 and fruitless < MOST_FRUITLESS_SEEDS:
            members = _exclusive(ones, queue)
            dummies = _beyond_chance(pool, [flags[row] for row in members], counts[members].tolist(), len(flags))
            if dummies:
                found.append(dummies)
                free[[row for row in members if flags[row] in dummies.columns]] = False
            else:
                fruitless += 1
                queue = queue[1:]
    return found


def _by_prefix(flags: Sequence[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for row, name in enumerate(flags):
        if match := re.match(r"(.+)[_=:.\[ ]", name):
            groups[match[1]].append(row)
    return list(groups.values())


def _exclusive(ones: NDArray[np.uint8], queue: NDArray[np.intp]) -> list[int]:
    """The first flag, and then each time the commonest one that shares no row with those taken."""
    members = []
    while len(queue):
        members.append(int(queue[0]))
        queue = queue[1:][~(ones[queue[1:]] & ones[queue[0]]).any(axis=1)]
    return members


def _beyond_chance(pool: Pool, names: list[str], counts: list[int], flags: int) -> Dummies | None:
    complete = pool.are_complete(names)
    rows = int(complete.sum())
    if rows < len(pool.rows):
        counts = [int(pool[name][complete].sum()) for name in names]
    total = sum(counts)
    if len(names) < 2 or not all(counts):
        return None
    # The bits by which each flag's avoiding all the others is beyond chance.
    bits = [-count * math.log2(1 - (total - count) / rows) for count in counts]
    if total == rows:
        return Dummies(tuple(names), True) if sum(bits) / 2 > FLOOR_BITS + math.log2(flags) else None
    kept = [place for place, own in enumerate(bits) if own > FLOOR_BITS + 2 * math.log2(flags)]
    return Dummies(tuple(names[place] for place in kept), False) if len(kept) > 1 else None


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
    """Some of the best connected columns span any block. The columns that they explain then define it."""
    columns, rows = units.shape
    tried = min(MOST_SOURCES, columns // 2, rows // 4)
    squares = (units @ units.T) ** 2 if columns <= rows else (units @ (units.T @ units)) * units
    connected = np.argsort(-squares.sum(axis=1).round(2), kind="stable")[: max(2 * tried, columns // 2)]
    # Spread out, since the very best connected are neighbours in a spectrum, and span little.
    spanning = connected[np.linspace(0, len(connected) - 1, tried).astype(int)]
    explained = _unexplained(units, np.linalg.qr(units[spanning].T.astype(np.float64))[0].T) < MOST_UNEXPLAINED
    explained[spanning] = False
    if explained.sum() < FEWEST_IN_BLOCK / 2:
        return [], 0
    core = units[explained][:: explained.sum() // (4 * MOST_SOURCES) + 1].astype(np.float64)
    _, singular, directions = np.linalg.svd(core, full_matrices=False)
    left_after = np.cumsum(singular[::-1] ** 2)[::-1] / len(core)
    rank = int(np.count_nonzero(left_after > CORE_UNEXPLAINED))
    return np.flatnonzero(_unexplained(units, directions[:rank]) < RIM_UNEXPLAINED).tolist(), rank


def _unexplained(units: Singles, directions: NDArray[np.float64]) -> Singles:
    shares: Singles = 1 - ((units @ directions.T.astype(np.float32)) ** 2).sum(axis=1)
    return shares
