"""Columns that can be looked up: hierarchies, bins, and categories fixed by two others."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from colsel_lint.relations.expression import DATE_PARTS, Expr
from colsel_lint.relations.mapping import RARE, Bins, Lookup, look_up
from colsel_lint.relations.pool import ROWS_PER_VALUE, Pool
from colsel_lint.relations.propose.thresholds import fit_bins
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats import neighbour_screen
from colsel_lint.stats.cells import commonest, joint_codes
from colsel_lint.stats.chance import FLOOR_BITS
from colsel_lint.stats.coding import entropy_bits
from colsel_lint.table.privacy import is_identifier_name

TRIES = 6  # keys, or pairs of keys, for each column
MOST_KEYS = 150  # for pairs of keys, whose cost grows with the cube
LEAST_COVER = 0.6  # of a column's values, that two keys must give
MOST_UNEVEN = 5  # a value with so many times the usual rows, such as a zero, is no unit
LEAST_GAIN = 4  # two keys must leave so many times fewer exceptions than either alone


def nested(scope: Scope) -> Iterator[Attempt]:
    """Every column's best key gets its turn before any column's second best."""
    pool = scope.pool
    keys = {
        left: [key for key in found if _may_give(pool, key, left)][:TRIES]
        for left, found in scope.determined.items()
        if pool.repeats(left)
    }
    for turn in range(TRIES):
        for left, own in keys.items():
            if turn < len(own):
                yield [one for one in _mappings(pool, left, own[turn]) if one and not _is_chance(scope, one)]


def fixed_by_two(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    keys = [name for name in scope.sources if pool.is_key(name) and pool.is_discrete(name)]
    lefts = list(filter(pool.is_discrete, scope.lefts))
    if not lefts or not 2 <= len(keys) <= MOST_KEYS:
        return
    tries = Counter[str]()
    for _, row, *pair in neighbour_screen.fixed_by_two(scope.whole_ranks(keys), scope.whole_ranks(lefts)):
        left, names = lefts[row], [keys[one] for one in pair]
        if left not in names and tries[left] < TRIES:
            tries[left] += 1
            lookup = look_up(pool.rows, left, [pool.term(name) for name in names])
            yield [lookup] if lookup and _needs_both(pool, lookup) and not _is_chance(scope, lookup) else []


def _may_give(pool: Pool, key: Expr, left: str) -> bool:
    name = key.columns[0]
    return (
        key.op in DATE_PARTS or pool.is_key(name) or (pool.is_discrete(left) and pool.levels(name) > pool.levels(left))
    )


def _mappings(pool: Pool, left: str, key: Expr) -> Iterator[Lookup | Bins | None]:
    name = key.columns[0]
    if not pool.is_label(name) and pool.is_discrete(left) and pool.levels(name) > pool.levels(left):
        yield fit_bins(pool, left, key)
    if key.op in DATE_PARTS or pool.is_key(name):
        lookup = look_up(pool.rows, left, [key])
        # Many whole numbers may be a measurement after all, which only an almost perfect match outweighs.
        is_surely_key = pool.is_discrete(name) or key.op in DATE_PARTS
        if lookup and (is_surely_key or lookup.support.share >= 1 - RARE):
            yield lookup


def _needs_both(pool: Pool, lookup: Lookup) -> bool:
    if lookup.support.rows < max(LEAST_COVER * pool.present(lookup.left), ROWS_PER_VALUE * lookup.entries.shape[1]):
        return False
    return all(LEAST_GAIN * lookup.support.failing < _failing(pool, lookup.left, key) for key in lookup.keys)


def _failing(pool: Pool, left: str, key: Expr) -> int:
    """The rows that one key alone gets wrong, however many they are."""
    cells = Lookup(left=left, keys=(key,)).summarise(pool.rows)
    return int(cells.counts[~commonest(joint_codes(cells.values[:1])[0], cells.counts)].sum())


def _is_chance(scope: Scope, mapping: Lookup | Bins) -> bool:
    """Where its columns are measured once for each patient or year, those are the evidence, and not the rows."""
    pool, sources = scope.pool, mapping.sources
    for unit in _possible_units(scope, mapping):
        firsts = np.unique(pool[unit], return_index=True)[1]
        bits = entropy_bits(np.unique(pool[mapping.left][firsts], return_counts=True)[1]) - mapping.length.table
        if bits < FLOOR_BITS + len(sources) * math.log2(len(scope.names)) and all(
            name == unit or _is_constant_within(pool, name, unit) for name in sources
        ):
            return True
    return False


def _possible_units(scope: Scope, mapping: Lookup | Bins) -> Iterator[str]:
    pool, finest = scope.pool, max(map(scope.pool.levels, mapping.sources))
    names = [key.columns[0] for key in scope.determined[mapping.left][:TRIES] if key.op not in DATE_PARTS]
    names += [name for name in (scope.roles.group, scope.roles.time) if name and name in pool.index]
    # A number with few values may be an age that happens to differ for each patient. A label, or a long code, is none.
    may_be_attribute = all(not pool.is_label(name) and pool.is_discrete(name) for name in mapping.sources)
    for name in filter(pool.repeats, names):
        if pool.mode_share(name) * pool.levels(name) > MOST_UNEVEN:
            continue
        is_named_unit = is_identifier_name(name) or name not in scope.sources
        may_tie = is_named_unit or (may_be_attribute and not pool.is_key(name))
        if name in mapping.sources:
            if not pool.is_key(name):
                yield name
        elif pool.levels(name) >= finest + (not may_tie) and not any(map(is_identifier_name, mapping.sources)):
            yield name


def _is_constant_within(pool: Pool, name: str, unit: str) -> bool:
    lookup = look_up(pool.rows, name, [pool.term(unit)])
    return lookup is not None and not lookup.support.failing
