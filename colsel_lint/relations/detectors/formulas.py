"""Small mixes of a few numbers: a × b + c, shares, distances, absolute differences."""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, permutations

import numpy as np

from colsel_lint.relations.detectors.terms import ROWS, search_terms
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.screens import Nominees
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import Floats, rank_rows, spread_of
from colsel_lint.stats.fitting import trimmed_fit

MOST_PARTNERS = 5
MOST_FRUITLESS = 60  # columns searched in vain, likeliest first, before the rest are left


def find_formulas(search: Search, nominees: Nominees) -> None:
    pool = search.pool
    suspects = []
    for left, partners in nominees:
        partners = search.usable(left, [*partners, *search.partners.get(left, [])[:3]])
        partners = [name for name in partners if pool.table.columns[name].kind != "date"][:MOST_PARTNERS]
        if search.is_open(left) and len(partners) > 1 and pool.levels(left) > 3 and pool.term(left).op == "column":
            left_over = _bent(pool, left, partners)
            if left_over is not None:
                suspects.append((round(left_over, 3), left, partners))
    fruitless = 0
    for _, left, partners in sorted(suspects):
        partners = search.usable(left, partners)
        if not search.is_open(left) or len(partners) < 2:
            continue
        if fruitless == MOST_FRUITLESS:
            search.limits.append(f"Mixed formulas were tried for the {MOST_FRUITLESS} likeliest columns only.")
            break
        equation = _formula(pool, left, partners)
        if equation is None:
            search.suspects[left] = partners
        else:
            others = formulas_among(pool, {left, *equation.sources}, search.other_lefts(equation))
            search.adopt_most_natural([equation, *others])
        fruitless += search.is_open(left)


def formulas_among(pool: Pool, columns: set[str], lefts: Sequence[str]) -> list[Equation | None]:
    """For each of `lefts`, a formula that needs all the other columns."""
    found = (_formula(pool, left, sorted(columns - {left})) for left in lefts)
    return [one for one in found if one and columns == {one.left, *one.sources}]


def _formula(pool: Pool, left: str, partners: Sequence[str]) -> Equation | None:
    return search_terms(pool, left, partners, _library([pool.term(name) for name in sorted(partners)]))


def _bent(pool: Pool, left: str, partners: Sequence[str]) -> float | None:
    """What a creased quadratic surface leaves unexplained, if that is little and much less than a plane leaves."""
    rows = pool.complete([left, *partners], ROWS)
    values = np.vstack([pool[name][rows] for name in (*partners, left)])
    if len(rows) < max(20, (len(partners) + 1) * (len(partners) + 2)):
        return None
    for space in _straightened(values):
        spread, plane = spread_of(space[-1]), trimmed_fit(space[:-1], space[-1])
        if plane.typical < 1e-9 * spread:
            return 0.0 if plane.inliers.mean() < 0.98 else None  # one face of a creased surface
        surface = trimmed_fit(_quadratic(space[:-1]), space[-1]).typical
        if surface < min(0.5 * spread, 0.7 * plane.typical):
            return surface / spread
        if surface > 0.65 * spread:
            break
    return None


def _straightened(values: Floats) -> Iterator[Floats]:
    """As they are; as ranks, for skewed columns; and as logarithms, for ratios and shares."""
    yield values
    yield rank_rows(values).astype(np.float64)
    if (values > 0).all():
        yield np.log(values)


def _quadratic(values: Floats) -> Floats:
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    first, second = np.array(list(combinations_with_replacement(range(len(values)), 2))).T
    creases = [np.abs(one - other) for one, other in combinations(values[:3], 2)]
    return np.vstack([centred, centred[first] * centred[second], *creases])


def _library(columns: Sequence[Expr]) -> list[Expr]:
    """Candidate terms, simplest first. An equation may add up a few of them."""
    terms = [*columns, *(a**2 for a in columns), *(apply(name, a) for name in ("log", "sqrt") for a in columns)]
    for a, b in combinations(columns, 2):
        terms += [a * b, apply("abs", a - b), apply("max", a, b), apply("min", a, b), (a - b) ** 2]
        terms += [(a**2 + b**2) ** 0.5, a * b / (a + b)]
    for a, b in permutations(columns, 2):
        terms += [a / b, a / (a + b), a / (b + 1), apply("max", a - b, 0), a * b**2, a / b**2]
    for a, b, c in combinations(columns, 3):
        terms.append(a * b * c)
        for first, second, third in ((a, b, c), (b, c, a), (c, a, b)):
            terms += [second * third / first, first / (second + third), first / (a + b + c)]
    return sorted(terms, key=lambda term: term.cost)
