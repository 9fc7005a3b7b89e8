"""Picks one or two terms from a library of candidates, for the detectors of curves and formulas."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from colsel_lint.relations.equation import Equation, Fit
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.fitting import LARGEST_TERM, LEAST_DEFINED, LOOSEST_ROUNDING, fit_equation
from colsel_lint.relations.plausibility import mimics
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import columns_of
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.fitting import best_terms, trimmed_fit

ROWS = 256
MOST_PAIRED = 150


def search_terms(pool: Pool, left: str, sources: Sequence[str], library: Sequence[Expr]) -> Equation | None:
    """The simplest equation that one or two terms give; failing that, the best pair and one more."""
    values = pool.take([left, *sources], pool.complete([left, *sources], ROWS))
    y, matrix = values[left], np.vstack([term.compute(values) for term in library])
    matrix[~(np.abs(matrix) < LARGEST_TERM)] = np.nan

    def typical(chosen: tuple[int, ...]) -> float:
        rows = ~np.isnan(matrix[list(chosen)]).any(axis=0)
        return (
            trimmed_fit(matrix[list(chosen)][:, rows], y[rows]).typical
            if rows.sum() > LEAST_DEFINED * len(y)
            else np.inf
        )

    singles = [(index,) for index in range(len(library))] if len(sources) == 1 else []
    scores = {chosen: typical(chosen) for chosen in dict.fromkeys(singles + best_terms(matrix, y))}
    best = min(scores, key=scores.__getitem__)
    if scores[best] > 1e-3 * pool.spread(left):
        scores |= {
            chosen: typical(chosen)
            for chosen in best_terms(matrix, y, given=best[:1]) + best_terms(matrix, y, given=best[1:])
        }
    least = min(scores.values())
    if least > LOOSEST_ROUNDING / 2 * pool.spread(left):
        return None
    # A further term must earn its place, and a more involved one too.
    good = [chosen for chosen, score in scores.items() if score <= 1.6 * least + 1e-9 * pool.spread(left)]
    fewest = min(map(len, good))
    good.sort(key=lambda chosen: (len(chosen), sum(library[index].cost for index in chosen), scores[chosen]))
    # Over a narrow range many formulas fit. The true one has the simplest constants.
    fitted = [
        fit_terms(pool, left, [library[index] for index in chosen]) for chosen in good[:4] if len(chosen) == fewest
    ]
    holding = [one for one in fitted if one and not mimics(one)]
    return simplest_of(sorted(holding, key=lambda one: (round(-one.support.share, 1), one.length)))


def fit_terms(pool: Pool, left: str, terms: Sequence[Expr]) -> Equation | None:
    """Only a formula may be approximate. An approximate sum is for `high-vif` to report."""
    equation = fit_equation(pool, left, terms, approximate=any(term.args for term in terms))
    if equation and not equation.has_simple_slopes and any(term.op == "log" for term in terms):
        decimal = [replace(term, op="log10") if term.op == "log" else term for term in terms]
        other = fit_equation(pool, left, decimal, approximate=True)
        return other if other and other.has_simple_slopes else equation
    return equation


def shortened(
    search: Search,
    equation: Equation,
    names: Sequence[str],
    fit: Callable[[Pool, str, list[str]], Equation | None],
    straighten: Callable[[Floats], Floats] = np.asarray,
) -> Equation:
    """Where relations overlap, a screen may reach a column the long way round. Every pair of `names` gets a try."""
    pool, left = search.pool, equation.left
    if len(equation.sources) < 3 or len(names) > MOST_PAIRED:
        return equation
    others, rows = search.usable(left, names), pool.complete(columns_of(equation), ROWS)
    values = straighten(np.array([pool[name][rows] for name in (*others, left)]))
    values = np.where(np.isfinite(values), values, np.nan)[:, np.isfinite(values[-1])]
    for pair in [chosen for chosen in best_terms(values[:-1], values[-1]) if len(chosen) == 2][:3]:
        shorter = fit(pool, left, [others[index] for index in pair])
        if shorter and shorter.fit < Fit.APPROXIMATE and shorter.support.failing <= equation.support.failing:
            return shorter
    return equation


def simplest_of(equations: Iterable[Equation | None]) -> Equation | None:
    """The first that is not approximate, or else the first. Later ones are not fitted unless needed."""
    approximate = None
    for equation in filter(None, equations):
        if equation.fit < Fit.APPROXIMATE:
            return equation
        approximate = approximate or equation
    return approximate
