"""Picks a few terms from a library of candidates, for the detectors of curves, formulas, sums and products."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import (
    LARGEST_TERM,
    LOOSEST_FIT,
    fit_equation,
    is_defined_enough,
)
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.term_library import TermLibrary
from colsel_lint.relations.relation import ROWS_WEIGHED
from colsel_lint.relations.tolerances import NEGLIGIBLE_TERM
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.subsets import DRAW_ROWS, Draws, Subset

TRIAL_ROWS = 256  # on which a detector tries a guess. On so few, a fit costs little more than its calls to NumPy
MOST_FITTED = 3  # sets of terms from each library. The trial rows cannot rank close rivals, and the score can
CLOSE_FIT = 1e-3  # of the left side's spread: with smaller errors, no third term is tried
CONSTANT_BITS = 6  # a guess at what a term's coefficient will take: one digit and its magnitude
TERMS_PER_FIT = 60  # the budget counts a search among so many terms as one fit
MOST_PAIRED = 150  # columns, among which every pair is tried within a few milliseconds
PAIR_R2 = 0.9999  # the best of 10,000 pairs of related columns often reaches 0.999 on a few rows


def search_terms(pool: Pool, left: str, library: TermLibrary) -> list[Equation | None]:
    """The equations that the most promising one, two or three terms give, and None for the work of the search."""
    sources = [column.columns[0] for column in library.columns]
    values = pool.take([left, *sources], _trial_rows(pool, left, sources))
    y, matrix = values[left], library.compute(values)
    matrix[~(np.abs(matrix) < LARGEST_TERM)] = np.nan
    draws, spread, term_bits = Draws(matrix, y), pool.spread(left), library.bits + CONSTANT_BITS
    errors: dict[Subset, float] = {}

    def measure(subsets: dict[Subset, int]) -> None:
        is_at_mode = y == pool.mode(left)
        typical, are_defined = draws.typical_errors(list(subsets), list(subsets.values()))
        for subset, error, is_defined in zip(subsets, typical.tolist(), are_defined, strict=True):
            is_usable = np.count_nonzero(is_defined) > FEWEST_ROWS and is_defined_enough(is_defined, is_at_mode)
            errors[subset] = error if is_usable else math.inf

    measure(draws.best_subsets(term_bits))
    best = min(errors, key=errors.__getitem__)
    if CLOSE_FIT * spread < errors[best] < math.inf and len(sources) > 1:
        longer = {subset: draw for term in best for subset, draw in draws.best_subsets(term_bits, (term,)).items()}
        if new := {subset: draw for subset, draw in longer.items() if subset not in errors}:
            measure(new)

    least_error = max(NEGLIGIBLE_TERM * spread, pool.precision(left).step / 4)  # what rounding alone leaves
    bits = {
        subset: ROWS_WEIGHED * math.log2(max(error, least_error)) + term_bits[list(subset)].sum()
        for subset, error in errors.items()
        if error <= LOOSEST_FIT * spread
    }
    equations: list[Equation | None] = []
    for subset in sorted(bits, key=bits.__getitem__)[:MOST_FITTED]:
        if bits[subset] < min(bits.values()) + ROWS_WEIGHED:  # within a factor of two of the best error
            equations += fit_terms(pool, left, [library[index] for index in subset])
    return equations + [None] * (1 + len(library) // TERMS_PER_FIT)


def _trial_rows(pool: Pool, left: str, sources: Sequence[str]) -> Indices:
    """Without the rows on which a zero may have been written for a rate or a logarithm that has no value."""
    rows = pool.complete([left, *sources], 2 * TRIAL_ROWS)
    is_filled_in = (pool[left][rows] == 0) & (pool.stack(sources, rows) == 0).any(axis=0)
    if np.count_nonzero(~is_filled_in) >= DRAW_ROWS:
        rows = rows[~is_filled_in]
    return rows[:TRIAL_ROWS]


def fit_terms(pool: Pool, left: str, terms: Sequence[Expr]) -> Iterator[Equation | None]:
    """Fits the terms with natural logarithms, and again with decimal ones if the coefficients suggest it."""
    equation = fit_equation(pool, left, terms)
    yield equation
    if equation and not equation.has_simple_coefficients and any(term.op == "log" for term in terms):
        yield fit_equation(pool, left, [replace(term, op="log10") if term.op == "log" else term for term in terms])


def best_pairs(
    pool: Pool,
    left: str,
    names: Sequence[str],
    transform: Callable[[Floats], Floats] = np.asarray,
    least_r2: float = PAIR_R2,
) -> list[list[str]]:
    """Pairs of these columns that give `left` almost exactly. Where relations overlap, a screen can miss them."""
    if not 2 <= len(names) <= MOST_PAIRED:
        return []
    values = transform(pool.stack([*names, left], pool.complete([left], TRIAL_ROWS)))
    values = np.where(np.isfinite(values), values, np.nan)[:, np.isfinite(values[-1])]
    if values.shape[1] < FEWEST_ROWS:
        return []
    values = values[:, np.argsort(np.isnan(values).sum(axis=0), kind="stable")]  # a draw needs complete rows
    subsets = Draws(values[:-1], values[-1]).best_subsets(np.zeros(len(names)), least_r2=least_r2)
    return [[names[index] for index in subset] for subset in subsets if len(subset) == 2][:MOST_FITTED]
