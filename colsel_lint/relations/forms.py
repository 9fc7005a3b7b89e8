"""One equation can be written in several ways. Each is fitted and scored, so that the derived column can come first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from colsel_lint.relations.algebra import factored, solved_for
from colsel_lint.relations.choose import Scored
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.keep import preference
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Closeness, Relation, columns_of
from colsel_lint.relations.scope import Scope
from colsel_lint.relations.score import RATE_WORDS, score, words_in

MOST_DIRECTIONS = 6  # columns for which one equation is solved, since each takes a fit
MOST_RESCUED_CONSTANTS = 2  # a rejected equation with more fitted constants is a regression in any form

Tried = set[tuple[str, frozenset[Expr]]]  # left sides with their terms


class Implausibility(NamedTuple):
    """What the score cannot know about how columns are computed. It sorts the likeliest form of an equation first."""

    worth_keeping: tuple[float, ...]  # the left side of a copy is the one that is dropped
    gives_date: bool  # a duration is computed from two dates
    rounds_count: bool  # and a rate from two counts
    uses_rate: bool  # the same, where only the name tells which column is the rate


def scored_forms(relation: Relation, scope: Scope, tried: Tried) -> list[Scored]:
    """The relation, and an equation's other forms, less those that are plainly not how the columns were computed."""
    own_score = score(relation, scope.pool, len(scope.names))
    if not isinstance(relation, Equation):
        return [Scored(relation, own_score)] if own_score else []
    if own_score is None and (relation.fit == Closeness.APPROXIMATE or relation.length.free > MOST_RESCUED_CONSTANTS):
        return []
    tried.add((relation.left, frozenset(relation.terms)))
    scored = [Scored(relation, own_score, _implausibility(relation, scope))] if own_score else []
    for form in _other_forms(relation, scope, tried):
        if form_score := score(form, scope.pool, len(scope.names)):
            scored.append(Scored(form, form_score, _implausibility(form, scope)))
    scored = [one for one in scored if one.score.is_strong] or scored
    scored = [one for one in scored if one.relation.fit != Closeness.APPROXIMATE] or scored
    likeliest = min((one.implausibility for one in scored), default=None)
    return [one for one in scored if one.implausibility == likeliest]


def _other_forms(equation: Equation, scope: Scope, tried: Tried) -> Iterator[Equation]:
    pool = scope.pool
    columns = set(columns_of(equation))

    def fit(left: str, terms: Sequence[Expr] | None) -> Equation | None:
        if not terms or (left, frozenset(terms)) in tried:
            return None
        tried.add((left, frozenset(terms)))
        form = fit_equation(pool, left, terms)
        return form if form and set(columns_of(form)) == columns else None

    if shorter := fit(equation.left, factored(equation)):
        equation = shorter
        yield shorter
    for name in _other_left_sides(equation, pool):
        if solved := fit(name, solved_for(equation, name, pool.term(equation.left))):
            yield solved
            if shorter := fit(name, factored(solved)):
                yield shorter


def _other_left_sides(equation: Equation, pool: Pool) -> list[str]:
    has_fitted_exponent = any(power.constants for power in equation.right.parts("^"))
    if has_fitted_exponent and len(equation.sources) > 1:
        return []  # the detector of power laws has fitted each direction
    if equation.terms[0].is_duration:
        return []
    names = [name for name in equation.sources if not pool.is_label(name)]
    if equation.is_linear:  # a total varies more than its parts
        weights = dict(zip(equation.sources, map(abs, equation.coefficients), strict=True))
        names.sort(key=lambda name: -weights[name] * pool.spread(name))
    return names[:MOST_DIRECTIONS]


def _implausibility(equation: Equation, scope: Scope) -> Implausibility:
    pool = scope.pool
    # The rest of the search sees only the source of a copy, so that must be the column which stays.
    worth_keeping: tuple[float, ...] = ()
    if equation.shape == "copy" and scope.roles.target not in columns_of(equation):
        worth_keeping = tuple(-part for part in preference(scope.roles, pool.table.columns[equation.left]))
    return Implausibility(
        worth_keeping=worth_keeping,
        gives_date=pool.is_date(equation.left),
        rounds_count=not equation.is_linear and _rounds_count(equation, pool),
        uses_rate=not equation.is_linear and _uses_rate(equation),
    )


def _rounds_count(equation: Equation, pool: Pool) -> bool:
    """Whether it gives a count only to rounding. From measurements alone, that may well be how the count was made."""
    columns = pool.table.columns
    if any(columns[name].whole for name in equation.sources) and columns[equation.left].whole:
        return equation.fit > (Closeness.EXACT if pool.is_count(equation.left) else Closeness.ROUNDED)
    return pool.is_count(equation.left) and equation.fit > Closeness.ROUNDED


def _uses_rate(equation: Equation) -> bool:
    """Where every column was rounded afterwards, the values cannot show whether a rate was computed or applied."""
    if equation.fit < Closeness.ALL_ROUNDED or words_in(equation.left) & RATE_WORDS:
        return False
    return any(words_in(name) & RATE_WORDS for name in equation.sources)
