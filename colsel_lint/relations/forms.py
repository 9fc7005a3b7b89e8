"""One equation can be written in several ways. Each is fitted and scored, so that the derived column can come first."""

from collections.abc import Iterator, Sequence

from colsel_lint.relations.algebra import factored, solved_for
from colsel_lint.relations.choose import Scored
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.keep import preference
from colsel_lint.relations.relation import Fit, Relation, columns_of
from colsel_lint.relations.scope import Scope
from colsel_lint.relations.score import score

MOST_DIRECTIONS = 6  # columns for which one equation is solved

Tried = set[tuple[str, frozenset[Expr]]]  # left sides with their terms


def scored_forms(relation: Relation, scope: Scope, tried: Tried) -> list[Scored]:
    """The relation, and an equation's other forms, less those that are plainly not how the columns were computed."""
    pool = scope.pool
    first = score(relation, pool, len(scope.names))
    scored = [Scored(relation, first)] if first else []
    if not isinstance(relation, Equation) or (first is None and relation.fit == Fit.APPROXIMATE):
        return scored
    tried.add((relation.left, frozenset(relation.terms)))
    for form in _other_forms(relation, scope, tried):
        if own := score(form, pool, len(scope.names)):
            scored.append(Scored(form, own))
    strong = [one for one in scored if one.score.is_strong] or scored
    best = min((_implausibility(one.relation, scope) for one in strong), default=None)
    return [one for one in strong if _implausibility(one.relation, scope) == best]


def _other_forms(equation: Equation, scope: Scope, tried: Tried) -> Iterator[Equation]:
    pool = scope.pool

    def fit(left: str, terms: Sequence[Expr] | None) -> Equation | None:
        if not terms or (left, frozenset(terms)) in tried:
            return None
        tried.add((left, frozenset(terms)))
        form = fit_equation(pool, left, terms)
        return form if form and set(columns_of(form)) == set(columns_of(equation)) else None

    if shorter := fit(equation.left, factored(equation)):
        equation = shorter
        yield shorter
    sources = [name for name in equation.sources if not pool.is_label(name)]
    if equation.is_linear:  # a total varies more than its parts
        weights = dict(zip(equation.sources, map(abs, equation.coefficients), strict=True))
        sources.sort(key=lambda name: -weights[name] * pool.spread(name))
    for name in sources[:MOST_DIRECTIONS]:
        if form := fit(name, solved_for(equation, name, pool.term(equation.left))):
            yield form
            yield from filter(None, [fit(name, factored(form))])


def _implausibility(relation: Relation, scope: Scope) -> tuple[object, ...]:
    """What the bits do not know. Sorts the likeliest left side of one equation first."""
    pool, left = scope.pool, relation.left
    has_counts = any(map(pool.is_count, relation.sources))
    is_rounded_count = pool.is_count(left) and relation.fit > (Fit.EXACT if has_counts else Fit.ROUNDED)
    # The rest of the search sees only the source of a copy, so that must be the column which stays.
    is_copy = relation.shape == "copy" and scope.roles.target not in columns_of(relation)
    keeps = [-part for part in preference(scope.roles, pool.table.columns[left])] if is_copy else []
    return (
        relation.fit == Fit.APPROXIMATE,
        keeps,
        pool.is_date(left),  # a duration is computed from two dates
        is_rounded_count and not relation.is_linear,  # and a rate from two counts
    )
