"""One column that is another: identical, or in other units."""

from collections import defaultdict
from collections.abc import Sequence

from colsel_lint.relations.equation import Equation, Fit
from colsel_lint.relations.fitting import fit_equation
from colsel_lint.relations.search import Search

TRIES = 3
LEAST_CORRELATION = 0.99  # coarse rounding can bring a copy down to this


def find_identical(search: Search, set_aside: Sequence[str]) -> None:
    """By the digests of all rows. `set_aside` are text and row labels, which no other search sees."""
    pool = search.pool
    groups = defaultdict(list)
    for name in sorted(search.lefts, key=search.preference) + sorted(set_aside):
        column = pool.table.columns[name]
        groups[column.digest, column.kind, column.levels, column.offset].append(name)
    for original, *copies in groups.values():
        mode, by_chance = float("nan"), 1e-4
        if original in pool.index:
            mode = pool.mode(original)
            by_chance = max((1 - pool.mode_share(original)) / max(pool.levels(original) - 1, 1), by_chance)
        for name in copies:
            terms = (pool.term(original),)
            equation = Equation(left=name, terms=terms, slopes=(1.0,), intercept=0.0, mode=mode, by_chance=by_chance)
            rows = pool.rows if name in pool.index and original in pool.index else pool.table.sample
            search.adopt(equation.conclude(equation.summarise(rows)), copy=True)


def find_rescaled(search: Search) -> None:
    """Columns are taken best first, so each copy is stated in terms of the one to keep."""
    pool, correlated = search.pool, search.screens.correlated
    numbers = filter(pool.enters_formulas, search.lefts)
    places = {name: place for place, name in enumerate(sorted(numbers, key=search.preference))}
    for left, place in places.items():
        close = [name for name, score in correlated[left].items() if score >= LEAST_CORRELATION]
        better = [name for name in search.usable(left, close) if places.get(name, place) < place]
        for source in better[:TRIES] if search.is_open(left) else ():
            if adopt_copy(search, left, source):
                break


def adopt_copy(search: Search, left: str, source: str) -> bool:
    if search.among_features and search.is_open(source) and search.preference(left) < search.preference(source):
        left, source = source, left
    pool = search.pool
    equation = fit_equation(pool, left, [pool.term(source)])
    # Rounded down to a few values, a number is binned, and not in other units.
    binned = pool.is_discrete(left) and pool.levels(source) > 2 * pool.levels(left)
    return not (equation and binned and equation.fit > Fit.EXACT) and search.adopt(equation, copy=True)
