"""Columns that can be looked up: hierarchies, bins, and categories fixed by two others."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from colsel_lint.relations.expression import DATE_PARTS, Expr
from colsel_lint.relations.mapping import Bins, Lookup, look_up
from colsel_lint.relations.pool import ROWS_PER_VALUE, Pool
from colsel_lint.relations.propose.bins import fit_bins
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats import neighbour_screen
from colsel_lint.stats.chance import FLOOR_BITS
from colsel_lint.stats.coding import entropy_bits
from colsel_lint.stats.contingency import commonest, joint_codes
from colsel_lint.table.privacy import is_identifier_name

TRIES = 6  # keys, or pairs of keys, for each column: the levels of a deep hierarchy all fix its top
MOST_KEYS = 150  # for pairs of keys, whose screen grows with the cube and takes a tenth of a second for so many
LEAST_COVER = 0.6  # of a column's values, that two keys must give. With fewer, the column holds more than they do
LEAST_GAIN = 4  # two keys must leave so many times fewer exceptions than either alone, or the second only fits typos
ALMOST_ALL = 0.995  # of the rows: a measurement gives no other column on so many
MOST_UNEVEN = 5  # a column is no unit if one value, such as a zero, has so many times the usual rows
OWN_VALUES = 0.9  # two keys identify a column that has a value of its own for this share of their combinations
FEWEST_UNITS = 10  # a key with fewer levels leaves few entries to fit by chance
MOST_CHANGED = 0.2  # of the rows differ from their unit's usual value, in an attribute that seldom changes
FULL_GRID = 0.6  # of all combinations occur if a column joins two keys, such as a year and a month


def nested(scope: Scope) -> Iterator[Attempt]:
    """Every column's best key gets its turn before any column's second best."""
    pool = scope.pool
    keys = {
        left: [key for key in scope.determined[left] if _is_key(pool, key) or _is_finer(pool, key, left)]
        for left in filter(pool.repeats, scope.lefts)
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
    for hit in neighbour_screen.fixed_by_two(scope.whole_ranks(keys), scope.whole_ranks(lefts)):
        left, names = lefts[hit.column], [keys[hit.first_key], keys[hit.second_key]]
        if left not in names and tries[left] < TRIES:
            tries[left] += 1
            lookup = look_up(pool.rows, left, [pool.term(name) for name in names])
            yield [lookup] if lookup and _is_fixed_by_both(scope, lookup) else []


def _is_key(pool: Pool, key: Expr) -> bool:
    return key.op in DATE_PARTS or pool.is_key(key.columns[0])


def _is_finer(pool: Pool, key: Expr, left: str) -> bool:
    """Whether `left` could be bins of the key."""
    return pool.is_discrete(left) and pool.levels(key.columns[0]) > pool.levels(left)


def _mappings(pool: Pool, left: str, key: Expr) -> Iterator[Lookup | Bins | None]:
    name = key.columns[0]
    if _is_finer(pool, key, left) and not pool.is_label(name):
        yield fit_bins(pool, left, key)
    if _is_key(pool, key):
        lookup = look_up(pool.rows, left, [key])
        # Many whole numbers may be a measurement after all, which only an almost perfect match outweighs.
        is_surely_key = pool.is_discrete(name) or key.op in DATE_PARTS
        if lookup and (is_surely_key or lookup.support.share >= ALMOST_ALL):
            yield lookup


def _is_fixed_by_both(scope: Scope, lookup: Lookup) -> bool:
    if not _needs_both(scope.pool, lookup) or _only_tell_apart(lookup):
        return False
    return not _patches_attribute(scope.pool, lookup) and not _is_chance(scope, lookup)


def _needs_both(pool: Pool, lookup: Lookup) -> bool:
    if lookup.support.rows < max(LEAST_COVER * pool.present(lookup.left), ROWS_PER_VALUE * lookup.entries.shape[1]):
        return False
    return all(LEAST_GAIN * lookup.support.failing < _exceptions(pool, lookup.left, key) for key in lookup.keys)


def _only_tell_apart(lookup: Lookup) -> bool:
    """Whether the keys are attributes of the left side, such as the make and year of a few trucks, which all differ."""
    first, second, values = (len(np.unique(row)) for row in lookup.entries)
    combinations = len(lookup.entries[-1])
    return values >= OWN_VALUES * combinations and combinations < FULL_GRID * first * second


def _patches_attribute(pool: Pool, lookup: Lookup) -> bool:
    """Whether the left side seldom changes within a country or the like. Any column that changed then too would fit."""
    unit = max(lookup.keys, key=lambda key: pool.levels(key.columns[0]))
    units = pool.levels(unit.columns[0])
    if units < FEWEST_UNITS or pool.levels(lookup.left) >= units:
        return False
    return _exceptions(pool, lookup.left, unit) <= MOST_CHANGED * pool.present(lookup.left)


def _exceptions(pool: Pool, left: str, key: Expr) -> int:
    """The rows that one key alone gets wrong, however many they are."""
    cells = Lookup(left=left, keys=(key,)).summarise(pool.rows)
    return int(cells.counts[~commonest(joint_codes(cells.values[:1])[0], cells.counts)].sum())


def _is_chance(scope: Scope, mapping: Lookup | Bins) -> bool:
    """If its columns are measured once for each patient or year, the evidence is in those units, and not in rows."""
    pool = scope.pool
    least_bits = FLOOR_BITS + len(mapping.sources) * math.log2(len(scope.names))
    for unit in _possible_units(scope, mapping):
        first_rows = np.unique(pool[unit], return_index=True)[1]
        counts = np.unique(pool[mapping.left][first_rows], return_counts=True)[1]
        is_weak = entropy_bits(counts) - mapping.length.table < least_bits
        if is_weak and all(name == unit or _is_constant_within(pool, name, unit) for name in mapping.sources):
            return True
    return False


def _possible_units(scope: Scope, mapping: Lookup | Bins) -> list[str]:
    """Columns with a few rows for each value, within which the left side is constant, and the group and the time."""
    pool = scope.pool
    names = [key.columns[0] for key in scope.determined[mapping.left][:TRIES] if key.op not in DATE_PARTS]
    names += [name for name in (scope.roles.group, scope.roles.time) if name and name in pool.index]
    even = [name for name in names if pool.repeats(name) and pool.mode_share(name) * pool.levels(name) <= MOST_UNEVEN]
    return [name for name in even if _may_be_unit(scope, mapping, name)]


def _may_be_unit(scope: Scope, mapping: Lookup | Bins, name: str) -> bool:
    pool = scope.pool
    if name in mapping.sources:
        return not pool.is_key(name)  # a measurement that repeats was taken once for each unit
    if any(map(is_identifier_name, mapping.sources)):
        return False  # the source is the unit itself
    source_levels = max(map(pool.levels, mapping.sources))
    if pool.levels(name) != source_levels:
        return pool.levels(name) > source_levels
    # With equally many values, either could be the unit. A number with few values may be an age that happens to differ
    # for each patient, but a label or a long code is no such attribute.
    is_named_unit = is_identifier_name(name) or name not in scope.sources
    are_attributes = all(not pool.is_label(source) and pool.is_discrete(source) for source in mapping.sources)
    return is_named_unit or (are_attributes and not pool.is_key(name))


def _is_constant_within(pool: Pool, name: str, unit: str) -> bool:
    lookup = look_up(pool.rows, name, [pool.term(unit)])
    return lookup is not None and not lookup.support.failing
