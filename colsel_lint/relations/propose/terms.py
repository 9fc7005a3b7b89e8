"""Picks a few terms from a library of candidates, for the detectors of curves, formulas, sums and products."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import LARGEST_TERM, LOOSEST_FIT, fit_equation, is_defined_enough
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import ROWS_WEIGHED
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.robust_fit import DRAW_ROWS, best_terms, trimmed_fit

ROWS = 256
MOST_FITTED = 3  # sets of terms, from each library
CLOSE_FIT = 1e-3  # of the left side's spread: with errors below this, no third term is tried
MOST_PAIRED = 150  # columns, among which every pair is tried
TERMS_PER_FIT = 60  # searching so many terms is as much work as a fit, and the budget counts it so
PAIR_R2 = 0.9999
CONSTANT_BITS = 6  # a guess at what a term's coefficient will take


def search_terms(pool: Pool, left: str, sources: Sequence[str], library: Sequence[Expr]) -> list[Equation | None]:
    """The equations that the most promising one, two or three terms give."""
    rows = pool.complete([left, *sources], 2 * ROWS)
    # A zero beside a zero may stand where a rate or a logarithm has no value.
    is_filled_in = (pool[left][rows] == 0) & (pool.grid(pool.matrix, sources, rows) == 0).any(axis=0)
    if np.count_nonzero(~is_filled_in) >= DRAW_ROWS:
        rows = rows[~is_filled_in]
    values = pool.take([left, *sources], rows[:ROWS])
    y, matrix = values[left], np.vstack([term.compute(values) for term in library])
    matrix[~(np.abs(matrix) < LARGEST_TERM)] = np.nan
    spread, term_bits = pool.spread(left), np.array([term.shape_bits + CONSTANT_BITS for term in library])

    def typical_error(chosen: tuple[int, ...]) -> float:
        terms = matrix[list(chosen)]
        rows = ~np.isnan(terms).any(axis=0)
        return (
            trimmed_fit(terms[:, rows], y[rows]).typical
            if rows.sum() > FEWEST_ROWS and is_defined_enough(rows, y == pool.mode(left))
            else np.inf
        )

    def bits(chosen: tuple[int, ...]) -> float:
        error = max(errors[chosen], 1e-9 * spread, pool.precision(left).step / 4)
        return ROWS_WEIGHED * float(np.log2(error)) + float(term_bits[list(chosen)].sum())

    errors = {chosen: typical_error(chosen) for chosen in best_terms(matrix, y, term_bits)}
    best = min(errors, key=errors.__getitem__)
    if CLOSE_FIT * spread < errors[best] < np.inf and len(sources) > 1:
        for given in (best[:1], best[1:]):
            errors |= {
                chosen: typical_error(chosen)
                for chosen in best_terms(matrix, y, term_bits, given)
                if chosen not in errors
            }
    promising = sorted((chosen for chosen in errors if errors[chosen] <= LOOSEST_FIT * spread), key=bits)
    promising = [chosen for chosen in promising[:MOST_FITTED] if bits(chosen) < bits(promising[0]) + ROWS_WEIGHED]
    equations = [one for chosen in promising for one in fit_terms(pool, left, [library[index] for index in chosen])]
    return [*equations, *[None] * (1 + len(library) // TERMS_PER_FIT)]


def fit_terms(pool: Pool, left: str, terms: Sequence[Expr]) -> Iterator[Equation | None]:
    """With natural logarithms, and with decimal ones if the coefficients suggest it."""
    equation = fit_equation(pool, left, terms)
    yield equation
    if equation and not equation.has_simple_coefficients and any(term.op == "log" for term in terms):
        yield fit_equation(pool, left, [replace(term, op="log10") if term.op == "log" else term for term in terms])


def best_pairs(
    pool: Pool, left: str, names: Sequence[str], straighten: Callable[[Floats], Floats] = np.asarray
) -> list[list[str]]:
    """Pairs of these columns that give `left` almost exactly. Where relations overlap, a screen can miss them."""
    rows = pool.complete([left], ROWS)
    if not 2 <= len(names) <= MOST_PAIRED:
        return []
    values = straighten(pool.grid(pool.matrix, [*names, left], rows))
    values = np.where(np.isfinite(values), values, np.nan)[:, np.isfinite(values[-1])]
    if values.shape[1] < FEWEST_ROWS:
        return []
    values = values[:, np.argsort(np.isnan(values).sum(axis=0), kind="stable")]  # a draw needs complete rows
    pairs = [
        chosen
        for chosen in best_terms(values[:-1], values[-1], np.zeros(len(names)), least_r2=PAIR_R2)
        if len(chosen) == 2
    ]
    return [[names[index] for index in pair] for pair in pairs[:MOST_FITTED]]
