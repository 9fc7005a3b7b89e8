"""Columns that can be looked up: relabellings, hierarchies, bins, and categories fixed by two others."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from colsel_lint.relations.expression import DATE_PARTS, Expr
from colsel_lint.relations.fitting import term_values
from colsel_lint.relations.mapping import RARE, Bins, Lookup
from colsel_lint.relations.pool import FEW_VALUES, Pool
from colsel_lint.relations.screens import Nominees
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import Floats

TRIES = 10
MOST_KEYS = 150  # for pairs of keys, whose cost grows with the cube
WINDOW = 8  # sampled rows on each side of a cut


def find_relabellings(search: Search) -> None:
    """Before the formulas, so that they do not meet the same category twice."""
    pool = search.pool
    for left in sorted(filter(pool.is_key, search.screens.determined), key=search.preference, reverse=True):
        names = search.usable(left, (key.name for key in search.screens.determined[left] if not key.args))
        for name in sorted(filter(pool.is_key, names), key=search.preference):
            if pool.levels(name) == pool.levels(left) and (pool.is_label(name) or pool.is_label(left)):
                lookup = _lookup(pool, left, [pool.term(name)])
                if lookup and lookup.is_one_to_one and not lookup.support.failing and search.adopt(lookup, copy=True):
                    break


def find_nested(search: Search) -> None:
    pool, determined = search.pool, search.screens.determined
    # The coarser of two is the one to explain; of equals, the one less worth keeping.
    for left in sorted(sorted(determined, key=search.preference, reverse=True), key=pool.levels):
        if pool.repeats(left) and (search.is_open(left) or not search.among_features):
            found = sorted(filter(None, _candidates(search, left, determined[left])), key=lambda one: _merit(pool, one))
            for relation in found:
                search.adopt(relation)


def find_fixed_by_two(search: Search) -> None:
    pool = search.pool
    names = [name for name in search.screens.searched if name not in search.originals]
    keys = [name for name in names if name in search.sources and pool.is_key(name) and pool.is_discrete(name)]
    lefts = [
        name for name in names if name in search.screens.determined and pool.is_discrete(name) and search.is_open(name)
    ]
    if len(keys) > MOST_KEYS:
        search.limits.append(f"Over {MOST_KEYS} columns have few values, so none was looked up from two others.")
    if not lefts or not 2 <= len(keys) <= MOST_KEYS:
        return
    tried: dict[str, list[Lookup | None]] = {}
    for left, *pair in search.screens.fixed_by_two(keys, lefts):
        if left not in pair and len(tried.setdefault(left, [])) < TRIES:
            tried[left].append(_lookup(pool, left, [pool.term(name) for name in pair]))
    found = [lookup for lookups in tried.values() for lookup in lookups if lookup and _needs_both(pool, lookup)]
    for lookup in sorted(
        found,
        key=lambda one: (round(1 - one.support.share, 2), one.entries.shape[1], -one.support.informative, one.left),
    ):
        if not any({lookup.left, *lookup.sources} == {other.left, *other.sources} for other in search.found):
            search.adopt(lookup)


def find_comparisons(search: Search, nominees: Nominees) -> None:
    """A flag or grade that cuts the difference, sum, ratio or product of two numbers."""
    pool = search.pool
    for left, partners in nominees:
        numbers = [pool.term(name) for name in search.usable(left, partners) if not pool.is_discrete(name)]
        for a, b in combinations(numbers[:3], 2) if pool.is_discrete(left) and pool.levels(left) <= 6 else ():
            dates = a.op == "days" or b.op == "days"
            for number in (a - b,) if dates else (a - b, a + b, a / b, b / a, a * b):
                if search.is_open(left) and _is_sorted_by(pool, left, number):
                    bins = _bins(pool, left, number)
                    search.adopt(bins if bins and bins.support.share > 0.998 else None)


def _candidates(search: Search, left: str, keys: Sequence[Expr]) -> Iterator[Lookup | Bins | None]:
    pool = search.pool
    usable = [key for key in keys if search.usable(left, key.columns) == list(key.columns)]
    for key in usable[:TRIES]:
        name = key.columns[0]
        ordered = key.op in DATE_PARTS or not pool.is_label(name)
        if ordered and pool.is_discrete(left) and pool.levels(name) > pool.levels(left):
            yield _bins(pool, left, key)
        if key.op in DATE_PARTS or pool.is_key(name):
            lookup = _lookup(pool, left, [key])
            # Many whole numbers may be a measurement after all, which only an almost perfect match outweighs.
            if lookup and (pool.is_discrete(name) or key.args or lookup.support.share >= 1 - RARE):
                yield lookup


def _merit(pool: Pool, relation: Lookup | Bins) -> tuple[float, float]:
    """The fewest exceptions, and then the shortest account: a region follows from the state, not from the street."""
    if isinstance(relation, Lookup):
        length = float(relation.entries.shape[1])
    else:  # cuts that a level recurs between read worse than a short list of values
        length = len(relation.values) + 0.5 + FEW_VALUES * (len(set(relation.values)) < len(relation.values))
    covered = relation.support.rows / pool.present[pool.index[relation.left]]
    return round(1 - relation.support.share + (covered < 0.8), 3), length


def _lookup(pool: Pool, left: str, keys: Sequence[Expr]) -> Lookup | None:
    guess = Lookup(left=left, keys=tuple(keys))
    summary = guess.summarise(pool.rows)
    return guess.conclude(summary) if len(summary.counts) else None


def _needs_both(pool: Pool, lookup: Lookup) -> bool:
    if lookup.support.rows < max(0.6 * pool.present[pool.index[lookup.left]], 3 * lookup.entries.shape[1]):
        return False
    singles = (_lookup(pool, lookup.left, [key]) for key in lookup.keys)
    return all(single is None or lookup.support.failing < single.support.failing / 4 for single in singles)


def _is_sorted_by(pool: Pool, left: str, number: Expr) -> bool:
    (x,), y, _ = term_values(pool, left, [number], 256)
    return len(y) >= 100 and int(np.count_nonzero(np.diff(y[np.argsort(x)]))) <= pool.levels(left) + 1


def _bins(pool: Pool, left: str, number: Expr) -> Bins | None:
    (x,), y, _ = term_values(pool, left, [number], len(pool.rows))
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    values, ends = _runs(y)
    if not 2 <= len(values) <= min(pool.levels(left) + 2, len(y) / 10):
        return None
    windows = tuple((float(x[max(end - WINDOW, 0)]), float(x[min(start + WINDOW, len(x) - 1)])) for end, start in ends)
    guess = Bins(left=left, number=number, values=tuple(values), windows=windows)
    bins = guess.conclude(guess.summarise(pool.rows))
    if bins is None or bins.support.share >= 0.99:
        return bins
    # Exceptions that crowd around the cuts show a noisy measure of the number, and not its bins with typos.
    _, failing = bins.judge(pool.rows)
    places, cuts = x.searchsorted(number.compute(pool.rows.values)[failing]), x.searchsorted(bins.cuts)
    reach = min(2.5 * bins.support.failing, 0.15 * len(x)) / len(cuts)
    near = (np.abs(places[:, None] - cuts).min(axis=1) <= reach).mean()
    return bins if near <= 2 * reach * len(cuts) / len(x) + 0.25 else None


def _runs(ordered: Floats) -> tuple[list[float], list[tuple[int, int]]]:
    """The stretches of one value, without those short enough to be typos; and where each ends and the next starts."""
    starts = np.flatnonzero(np.diff(ordered, prepend=np.nan) != 0)
    lengths = np.diff(starts, append=len(ordered))
    _, codes, counts = np.unique(ordered, return_inverse=True, return_counts=True)
    long = lengths >= np.clip(counts[codes[starts]] / 6, 1, WINDOW)
    starts, lengths = starts[long], lengths[long]
    changes = np.flatnonzero(np.diff(ordered[starts]))
    ends = [(int(starts[run] + lengths[run] - 1), int(starts[run + 1])) for run in changes]
    return ordered[np.append(starts[:1], starts[changes + 1])].tolist(), ends
