"""Small mixes of a few numbers, such as a × b + c, shares and distances; or else a smooth surface over them."""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, permutations

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.terms import ROWS, search_terms
from colsel_lint.relations.relation import Fit, Relation, columns_of
from colsel_lint.relations.rivals import SMOOTH_BITS
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.relations.smooth import fit_smooth
from colsel_lint.stats.arrays import Floats, rank_rows, spread_of, unit_rows
from colsel_lint.stats.robust_fit import trimmed_fit

FEWEST_ROWS = 20
FEWEST_VALUES = 4
# A formula is sought where a quadratic surface leaves at most this much of the spread, and of what a plane leaves.
MOST_OF_SPREAD, MOST_OF_PLANE = 0.5, 0.7
HOPELESS = 0.65  # of the spread: no change of scale will help
SMOOTH_OF_SPREAD = 0.45  # and a surface without a formula, where it leaves this little
MOST_SMOOTH_SOURCES = 3
FACTOR_CORRELATION = 0.6
EXACT_FIT = 1e-9
WHOLE_PLANE = 0.98  # of the rows; a plane that is exact on fewer is one face of a creased surface


def formulas(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    seen: list[set[str]] = []
    for left, partners in scope.loose_partners:
        partners = [name for name in partners if not pool.is_date(name)]
        if len(partners) < 2 or pool.levels(left) < FEWEST_VALUES or pool.term(left).op != "column":
            continue
        if pool.is_label(left) or any(left in columns and columns <= {left, *partners} for columns in seen):
            continue
        unexplained = _unexplained_if_bent(pool, left, partners)
        if unexplained is None:
            yield []
            continue
        found: list[Relation | None] = [*_search(pool, left, partners)]
        if not any(map(_is_plain, found)) and (small := _small_factor(scope, left, partners[:3])):
            found += _only_plain(_search(pool, left, [*partners[:3], small]))
        if not any(map(_is_plain, found)) and unexplained <= SMOOTH_OF_SPREAD:
            if not pool.closest(left):  # beside a near-duplicate, any surface fits
                sizes = range(2, min(len(partners), MOST_SMOOTH_SOURCES) + 1)
                found += [fit_smooth(pool, left, partners[:size]) for size in sizes]
            # What is a tangle for one column may be plain for another: u = e × r / (1 − r), but r = u / (u + e).
            close = min(filter(None, found), key=lambda one: len(one.sources), default=None)
            if close and len(close.sources) <= MOST_SMOOTH_SOURCES:
                for name in close.sources:
                    others = [other for other in columns_of(close) if other != name]
                    found += _only_plain(_search(pool, name, others))
        seen += [set(columns_of(one)) for one in found if one and _is_plain(one) and one.fit <= Fit.ROUNDED]
        yield found


def _search(pool: Pool, left: str, partners: Sequence[str]) -> list[Equation | None]:
    return search_terms(pool, left, partners, _library([pool.term(name) for name in sorted(partners)]))


def _small_factor(scope: Scope, left: str, partners: Sequence[str]) -> str | None:
    """The column that goes with what a product of the partners leaves, such as a rate of tax. The screen misses it."""
    pool = scope.pool
    logs = np.log(np.abs(pool.matrix[pool.positions([*partners, left]), : pool.screened]))
    rows = np.flatnonzero(np.isfinite(logs).all(axis=0))[:ROWS]
    others = [name for name in scope.usable(left, scope.numbers) if name not in partners and not pool.is_date(name)]
    if len(rows) < FEWEST_ROWS or not others:
        return None
    residuals = rank_rows(trimmed_fit(logs[:-1, rows], logs[-1, rows]).residuals[None])
    sizes = np.abs(unit_rows(pool.grid(pool.ranks, others, rows)) @ unit_rows(residuals)[0])
    return others[int(sizes.argmax())] if sizes.max() > FACTOR_CORRELATION else None


def _only_plain(equations: Sequence[Equation | None]) -> list[Equation | None]:
    return [one if _is_plain(one) else None for one in equations]


def _is_plain(relation: Relation | None) -> bool:
    return relation is not None and relation.fit != Fit.APPROXIMATE and relation.length.constants < SMOOTH_BITS


def _unexplained_if_bent(pool: Pool, left: str, partners: Sequence[str]) -> float | None:
    """The share of the spread that a creased quadratic surface leaves, if that is much less than a plane leaves."""
    rows = pool.complete([left, *partners], ROWS)
    if len(rows) < max(FEWEST_ROWS, (len(partners) + 1) * (len(partners) + 2)):
        return None
    for space in _straightened(np.vstack([pool[name][rows] for name in (*partners, left)])):
        spread, plane = spread_of(space[-1]), trimmed_fit(space[:-1], space[-1])
        if plane.typical <= EXACT_FIT * spread:
            return 0.0 if plane.inliers.mean() < WHOLE_PLANE else None
        surface = trimmed_fit(_quadratic(space[:-1]), space[-1]).typical
        if surface < min(MOST_OF_SPREAD * spread, MOST_OF_PLANE * plane.typical):
            return surface / spread
        if surface > HOPELESS * spread:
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
        distance = (a**2 + b**2) ** 0.5
        terms += [a * b, apply("abs", a - b), apply("max", a, b), apply("min", a, b), (a - b) ** 2]
        terms += [distance, a / distance, b / distance, a * b / (a + b)]
    for a, b in permutations(columns, 2):
        terms += [a / b, a / (a + b), a / (b + 1), apply("max", a - b, 0), a * b**2, a / b**2]
    for a, b, c in combinations(columns, 3):
        terms.append(a * b * c)
        for first, second, third in ((a, b, c), (b, a, c), (c, a, b)):
            terms += [second * third / first, first / (second + third), first / (a + b + c)]
        terms += [(a + b + c) / d for d in columns if d not in (a, b, c)]
    for a, b in combinations(columns, 2):
        for c, d in combinations([column for column in columns if column not in (a, b)], 2):
            terms += [a * b / (c + d), (a + b) / (c + d)]
    return sorted(terms, key=lambda term: term.shape_bits)
