"""Small mixes of a few numbers, such as a × b + c, shares and distances; or else a smooth surface over them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import apply
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.term_library import A, B, C, D, TermForm, TermLibrary
from colsel_lint.relations.propose.term_search import TRIAL_ROWS, search_terms
from colsel_lint.relations.relation import Closeness, Relation, columns_of
from colsel_lint.relations.rivals import SMOOTH_BITS
from colsel_lint.relations.scope import LEADING_PARTNERS, Attempt, Scope
from colsel_lint.relations.smooth import MOST_SMOOTH_SOURCES, fit_smooth
from colsel_lint.relations.tolerances import NEGLIGIBLE_TERM
from colsel_lint.stats.arrays import TINY, Floats, centred_rows, rank_rows, spread_of, unit_rows
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.subsets import DRAW_ROWS

FEWEST_VALUES = 4  # a column with fewer is a class, which is for the detector of thresholds
# A formula is sought where a quadratic surface leaves at most this much of the spread, and of what a plane leaves.
# Such a surface only approximates a ratio or a maximum, so both are generous.
MOST_OF_SPREAD, MOST_OF_PLANE = 0.5, 0.7
HOPELESS = 0.65  # of the spread: where the surface leaves more, no change of scale will bring it under the above
FACTOR_CORRELATION = 0.6  # of a missed factor with the residuals. Chance reaches 0.25 among 1,000 columns

_DISTANCE = (A**2 + B**2) ** 0.5
_FORMS = (
    *(TermForm(term) for term in (A, A**2, apply("log", A), A**0.5)),
    *(TermForm(term, ("ab",)) for term in (A * B, apply("abs", A - B), apply("max", A, B), apply("min", A, B))),
    *(TermForm(term, ("ab",)) for term in ((A - B) ** 2, _DISTANCE, A * B / (A + B))),
    *(TermForm(term) for term in (A / _DISTANCE, A / B, A / (A + B), A / (B + 1), apply("max", A - B, 0))),
    *(TermForm(term) for term in (A * B**2, A / B**2)),
    *(TermForm(term, ("bc",)) for term in (B * C / A, A / (B + C), A / (A + B + C))),
    *(TermForm(term, ("abc",)) for term in (A * B * C, (A + B + C) / D)),
    *(TermForm(term, ("ab", "cd")) for term in (A * B / (C + D), (A + B) / (C + D))),
    TermForm(((A - B) ** 2 + (C - D) ** 2) ** 0.5, ("ab", "cd", "ac")),
)


def formulas(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    explained: list[set[str]] = []  # the columns of each plain formula so far
    for left, nominated in scope.loose_partners:
        partners = [name for name in nominated if not pool.is_date(name)]
        is_number = pool.term(left).op == "column" and not pool.is_label(left)
        if len(partners) < 2 or not is_number or pool.levels(left) < FEWEST_VALUES:
            continue
        if any(left in columns and columns <= {left, *partners} for columns in explained):
            continue
        found = _fit_formulas(scope, left, partners) if _is_curved(pool, left, partners) else []
        explained += [set(columns_of(one)) for one in found if one and _is_plain(one) and one.fit <= Closeness.ROUNDED]
        yield found


def _fit_formulas(scope: Scope, left: str, partners: Sequence[str]) -> list[Relation | None]:
    """Tries one way after another, until one gives a plain formula."""
    pool, leading = scope.pool, partners[:LEADING_PARTNERS]
    found: list[Relation | None] = [*_search(pool, left, partners)]
    if any(map(_is_plain, found)):
        return found
    factor = _small_factor(scope, left, leading)
    if factor:
        found += _only_plain(_search(pool, left, [*leading, factor]))
        if any(map(_is_plain, found)):
            return found
    if not pool.closest(left):  # beside a near-duplicate, any surface fits
        sizes = range(2, min(len(partners), MOST_SMOOTH_SOURCES) + 1)
        found += [fit_smooth(pool, left, partners[:size]) for size in sizes]

    # What is a tangle for one column may be plain for another: u = e × r / (1 − r), but r = u / (u + e).
    shortest = min(filter(None, found), key=lambda one: len(one.sources), default=None)
    if shortest:
        found += _solved_for(pool, shortest, shortest.sources)
    return found


def behind_fits(scope: Scope) -> Iterator[Attempt]:
    """A close fit may imitate a plain formula of its columns: near a half, sqrt(a / b) / 2 is close to a / (a + b)."""
    for fit in scope.fits:
        yield _solved_for(scope.pool, fit, list(filter(scope.is_left, columns_of(fit))))


def _solved_for(pool: Pool, relation: Relation, lefts: Sequence[str]) -> list[Equation | None]:
    """The plain formulas that give one of these columns from the relation's others."""
    found: list[Equation | None] = []
    if 1 < len(relation.sources) <= MOST_SMOOTH_SOURCES:
        for left in lefts:
            found += _only_plain(_search(pool, left, [name for name in columns_of(relation) if name != left]))
    return found


def _search(pool: Pool, left: str, partners: Sequence[str]) -> list[Equation | None]:
    return search_terms(pool, left, TermLibrary(_FORMS, [pool.term(name) for name in sorted(partners)]))


def _small_factor(scope: Scope, left: str, partners: Sequence[str]) -> str | None:
    """A column that explains what a product of the partners leaves. The screen misses one as small as a tax rate."""
    pool = scope.pool
    logs = np.log(np.abs(pool.stack([*partners, left], slice(pool.screened))))
    rows = np.flatnonzero(np.isfinite(logs).all(axis=0))[:TRIAL_ROWS]
    others = [name for name in scope.usable(left, scope.numbers) if name not in partners and not pool.is_date(name)]
    if len(rows) < DRAW_ROWS or not others:
        return None
    residuals = rank_rows(trimmed_fit(logs[:-1, rows], logs[-1, rows]).residuals[None])
    sizes = np.abs(unit_rows(pool.ranks_at(others, rows)) @ unit_rows(residuals)[0])
    return others[int(sizes.argmax())] if sizes.max() > FACTOR_CORRELATION else None


def _only_plain(equations: Sequence[Equation | None]) -> list[Equation | None]:
    return [one if _is_plain(one) else None for one in equations]


def _is_plain(relation: Relation | None) -> bool:
    """Whether it holds to rounding with short constants, as a formula does that somebody wrote."""
    return relation is not None and relation.fit != Closeness.APPROXIMATE and relation.length.constants < SMOOTH_BITS


def _is_curved(pool: Pool, left: str, partners: Sequence[str]) -> bool:
    """Whether a quadratic surface with creases fits well, and much better than a plane, on some scale."""
    rows = pool.complete([left, *partners], TRIAL_ROWS)
    quadratic_terms = (len(partners) + 1) * (len(partners) + 2) // 2
    if len(rows) < max(DRAW_ROWS, 2 * quadratic_terms):
        return False
    for values in _scales(pool.stack([*partners, left], rows)):
        x, y = values[:-1], values[-1]
        spread, error = spread_of(y), trimmed_fit(_quadratic(x), y).typical
        if error > HOPELESS * spread:
            return False
        if error < MOST_OF_SPREAD * spread:
            plane = trimmed_fit(x, y)
            if plane.typical <= NEGLIGIBLE_TERM * spread:
                return not plane.inliers.all()  # it may be one face of a maximum or an absolute value
            if error < MOST_OF_PLANE * plane.typical:
                return True
    return False


def _scales(values: Floats) -> Iterator[Floats]:
    """The columns as they are; as ranks, for skewed ones; and as logarithms, for ratios and shares."""
    yield values
    yield rank_rows(values).astype(np.float64)
    if (values > 0).all():
        yield np.log(values)


def _quadratic(values: Floats) -> Floats:
    """The columns, their squares and products, and the absolute differences of the leading ones."""
    centred = centred_rows(values)
    centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), TINY)
    products = [centred[first] * centred[first:] for first in range(len(centred))]
    creases = [np.abs(one - other)[None] for one, other in combinations(values[:LEADING_PARTNERS], 2)]
    return np.concatenate([centred, *products, *creases])
