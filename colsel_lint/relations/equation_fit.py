"""From a guess at the terms to an equation with simple constants and the tightest tolerance that it meets."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.equation import ROUNDING_SLACK, Equation
from colsel_lint.relations.expression import Expr, Values
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import LEAST_SHARE, Fit
from colsel_lint.relations.score import tolerance_bits
from colsel_lint.stats.arrays import Floats, Mask, order_statistic
from colsel_lint.stats.precision import Precision
from colsel_lint.stats.robust_fit import Estimate, least_squares, trimmed_fit
from colsel_lint.stats.snapping import digits_of, is_simple, snap

# These five are in units of the left side's spread.
LOOSEST_FIT = 0.15  # three quarters of the errors must be smaller, or the terms are given up at once
LOOSEST_APPROXIMATION = 0.07  # the same for an approximate equation: about R² 0.996
NEGLIGIBLE_ERROR = 2e-6  # always counts as rounding: 32-bit arithmetic, or digits lost in a spreadsheet
SINGLE_ERROR = 1e-5  # the most that 32-bit arithmetic may leave
NEGLIGIBLE_TERM = 1e-9  # adds no more than float error

FIT_ROWS = 1_024
FEWEST_APPROXIMATE_ROWS = 60
MARGIN_ERRORS = 4  # an approximate equation allows so many times the 90th percentile of its errors
MOST_VARIANCE = 1.8  # of rounding errors, against uniform ones. Halves that are always rounded up reach 1.5
LEAST_VARIANCE = 0.6  # a count that was really computed and rounded errs by all of its step
MOST_STILL_FAILING = 0.6  # a looser tolerance must account for the failing rows, and not just catch a few
NEAR_MISS, MOST_NEAR_MISSES = 5, 0.02  # times the tolerance, and the share of rows
LARGEST_INTERCEPT = 1_000  # times the column's size. Beyond it a curve is only imitating a line or a logarithm
LARGEST_TERM = 1e150  # its square must not overflow
LEAST_DEFINED = 0.7  # a formula that has a value on fewer of the rows does not account for the column
LEAST_CUT_OFF_ERROR = 0.25  # of a step; cutting digits off leaves larger errors than rounding does


class Form(NamedTuple):
    equation: Equation
    bits: float  # its length with its errors
    failing: int


def term_values(
    pool: Pool, left: str, terms: Sequence[Expr], most: int, balanced: bool = True
) -> tuple[Floats, Floats, dict[str, Floats]]:
    """The terms, the left side and the columns, on rows where all have values."""
    names = list(dict.fromkeys([left, *(name for term in terms for name in term.columns)]))
    needed = [left] if any(term.parts("fill") for term in terms) else names
    rows = pool.complete(needed, most) if balanced else np.flatnonzero(pool.are_complete(needed))[:most]
    values = pool.take(names, rows)
    matrix = np.vstack([term.compute(values) for term in terms])
    finite = (np.abs(matrix) < LARGEST_TERM).all(axis=0)
    if not finite.all():
        finite &= is_defined_enough(finite, values[left] == pool.mode(left))
        matrix, values = matrix[:, finite], {name: column[finite] for name, column in values.items()}
    return matrix, values[left], values


def is_defined_enough(has_value: Mask, is_at_mode: Mask) -> bool:
    """Where a rate or a logarithm has no value, people often write a zero. Those rows do not count against it."""
    return bool(np.mean(has_value | is_at_mode) >= LEAST_DEFINED)


def fit_equation(pool: Pool, left: str, terms: Sequence[Expr]) -> Equation | None:
    """The equation in these terms, with its support in the pool, if one holds."""
    spread = pool.spread(left)
    matrix, y, values = term_values(pool, left, terms, max(FIT_ROWS, 16 * len(terms)))
    if len(y) < len(terms) + 2:
        return None
    trimmed = trimmed_fit(matrix, y)
    if trimmed.typical > LOOSEST_FIT * spread:
        return None
    estimate = least_squares(matrix[:, trimmed.inliers], y[trimmed.inliers])
    if estimate is None:
        return None
    is_exact = trimmed.typical <= NEGLIGIBLE_TERM * spread
    least_effect = NEGLIGIBLE_TERM * spread if is_exact else max(SINGLE_ERROR * spread, trimmed.typical)
    matters = np.abs(estimate.values[:-1]) * np.ptp(matrix, axis=1) > least_effect
    if not matters.all():
        return fit_equation(pool, left, list(compress(terms, matters))) if matters.any() else None

    fitted = Equation(
        left=left,
        terms=tuple(terms),
        coefficients=tuple(estimate.values[:-1].tolist()),
        intercept=estimate.intercept,
        mode=pool.mode(left),
    )
    if not fitted.is_linear and abs(fitted.intercept) > LARGEST_INTERCEPT * (abs(pool.median(left)) + spread):
        return None
    best = _best_form(pool, fitted, estimate, values, trimmed.typical)
    if best and best.fit != Fit.APPROXIMATE and not (best.has_simple_coefficients and is_simple(best.intercept)):
        best = _refitted(pool, best) or best
    return best.conclude(best.summarise(pool.rows)) if best else None


def _best_form(pool: Pool, fitted: Equation, estimate: Estimate, values: Values, typical: float) -> Equation | None:
    """Of a few roundings of the constants, the one that is shortest with its errors. `typical` is the fit's error."""
    spread, rows = pool.spread(fitted.left), len(values[fitted.left])
    all_rounded = replace(fitted, rounded={name: pool.rounding(name) for name in values})
    widest = ROUNDING_SLACK * order_statistic(all_rounded.rounding(values).sum(axis=0), 0.9) + SINGLE_ERROR * spread
    best_possible = Fit.EXACT if typical <= NEGLIGIBLE_TERM * spread else Fit.ROUNDED
    # Rounding is not always unbiased, and 32-bit arithmetic errs by more than it scatters, so bold moves get a try.
    boldest = math.sqrt(rows) * max(2, SINGLE_ERROR * spread / typical)
    guesses: list[Equation] = []
    forms: list[Form] = []
    step = pool.rounding(fitted.left).step
    may_be_cut_off = not fitted.is_linear and LEAST_CUT_OFF_ERROR * step < typical < step
    for coefficients, intercept in _constants(estimate, boldest, rows, step if may_be_cut_off else 0):
        guess = replace(fitted, coefficients=coefficients, intercept=intercept)
        if not all(coefficients) or guess in guesses:
            continue
        guesses.append(guess)
        if typical <= widest and (form := _within_rounding(pool, guess, values)):
            forms.append(form)
            if form.equation.fit <= best_possible and not form.failing:
                break
    forms = forms or list(filter(None, (_approximate(pool, guess, values) for guess in guesses)))
    return min(forms, key=lambda form: form.bits).equation if forms else None


def _constants(estimate: Estimate, boldest: float, rows: int, step: float) -> Iterator[tuple[tuple[float, ...], float]]:
    """Coefficients and intercepts, from those moved by the most standard errors to those moved by the fewest."""
    coefficients, intercept = snap(estimate, boldest)
    yield coefficients, intercept
    if step and not intercept:
        yield coefficients, -step / 2  # values that were cut off, and not rounded
    for standard_errors in (0.3 * math.sqrt(rows) + 3, 3, 1):
        yield snap(estimate, standard_errors)


def _within_rounding(pool: Pool, guess: Equation, values: Values) -> Form | None:
    """The guess under the tightest tolerance that it meets, or a looser one that accounts for the failing rows."""
    spread = pool.spread(guess.left)
    if _is_whole(pool, guess):
        guess = replace(guess, float_error=0.0)
    errors, noise = guess.errors(values)
    finest = max(2 * NEGLIGIBLE_ERROR * spread, pool.precision(guess.left).step)  # no tolerance gains by being finer
    chosen = None
    for fit, rounded in _tolerances(pool, guess):
        # Even an exact equation has a margin, since constants inside a term are fitted less finely than floats are.
        margin = (NEGLIGIBLE_TERM if fit == Fit.EXACT else NEGLIGIBLE_ERROR) * spread if guess.float_error else 0.0
        equation = replace(guess, fit=fit, rounded=rounded, margin=margin)
        effects = equation.rounding(values)
        holds = errors <= noise + margin + ROUNDING_SLACK * effects.sum(axis=0)
        failing = int(np.count_nonzero(~holds))
        if holds.mean() < LEAST_SHARE or (chosen and failing > MOST_STILL_FAILING * chosen.failing):
            continue
        effects = np.vstack([effects, noise + margin])
        if fit == Fit.EXACT or _look_like_rounding(pool, equation, errors, effects, holds):
            widths = np.maximum(2 * np.sqrt((effects**2).sum(axis=0)), finest)
            chosen = Form(equation, tolerance_bits(pool, equation, widths, holds), failing)
            if not failing:
                break
    return chosen


def _tolerances(pool: Pool, guess: Equation) -> Iterator[tuple[Fit, dict[str, Precision]]]:
    """From the tightest, each with the columns that it takes for rounded."""
    yield Fit.EXACT, {}
    yield Fit.ROUNDED, {guess.left: pool.rounding(guess.left)}
    precisions = {name: pool.rounding(name) for name in (guess.left, *guess.sources)}
    measured = {name: precision for name, precision in precisions.items() if not pool.is_count(name)}
    if measured.keys() - {guess.left}:
        yield Fit.ALL_ROUNDED, measured
    if _may_round_counts(pool, guess):
        yield Fit.ALL_ROUNDED, precisions
    elif pool.is_count(guess.left) and measured:
        yield Fit.ALL_ROUNDED, measured | {guess.left: precisions[guess.left]}


def _may_round_counts(pool: Pool, guess: Equation) -> bool:
    """Counts have no rounding error. Whole numbers are taken for rounded measurements only in a plain formula, and
    only if all its columns are whole, or it is a whole total, or its result and another source have decimals."""
    are_counts = [pool.is_count(name) for name in guess.sources]
    is_whole_total = pool.is_count(guess.left) and guess.is_linear and min(guess.coefficients) > 0
    if not any(are_counts) or (pool.is_count(guess.left) != all(are_counts) and not is_whole_total):
        return False
    if pool.is_discrete(guess.left):  # a step either way would cover much of its scale
        return False
    if len(guess.terms) == 1:
        return guess.has_simple_coefficients and not (guess.is_linear and abs(guess.coefficients[0]) == 1)
    return all(min(digits_of(one), digits_of(1 / one)) == 1 for one in guess.coefficients)


def _look_like_rounding(pool: Pool, equation: Equation, errors: Floats, effects: Floats, holds: Mask) -> bool:
    """A regression's errors have a size of their own. `effects` are the most that each rounding can add to a row's."""
    counts = [
        name for name in equation.rounded if pool.is_count(name) and (equation.is_linear or name != equation.left)
    ]
    rounds_counts = len(equation.sources) > 1 and bool(counts)
    variance = np.mean(errors[holds] ** 2 / ((effects[:, holds] ** 2).sum(axis=0) / 3))
    if not (LEAST_VARIANCE if rounds_counts else 0) <= variance <= MOST_VARIANCE:
        return False
    # Typos miss by far. Many rows that only just miss show noise, or fitted terms that mimic some other formula.
    reach = effects.sum(axis=0)
    near_misses = np.mean((errors > reach) & (errors <= NEAR_MISS * reach))
    is_doubtful = len(equation.sources) > 1 and (equation.length.free > 1 or (rounds_counts and equation.is_linear))
    return not is_doubtful or bool(near_misses <= MOST_NEAR_MISSES)


def _approximate(pool: Pool, guess: Equation, values: Values) -> Form | None:
    """A sum that is only close is a regression, which is for `high-vif` to report."""
    if guess.is_linear or len(values[guess.left]) < FEWEST_APPROXIMATE_ROWS or pool.is_discrete(guess.left):
        return None
    errors, _ = guess.errors(values)
    typical = order_statistic(errors, 0.75) / pool.spread(guess.left)
    # An equation that is exact on too few rows must not be passed off as approximate on all.
    if not NEGLIGIBLE_TERM < typical <= LOOSEST_APPROXIMATION:
        return None
    margin = MARGIN_ERRORS * order_statistic(errors, 0.9)
    holds = errors <= margin
    equation = replace(guess, fit=Fit.APPROXIMATE, margin=margin, mean_error=float(errors[holds].mean()))
    return Form(equation, tolerance_bits(pool, equation, np.full(len(errors), equation.mean_error), holds), 0)


def _refitted(pool: Pool, equation: Equation) -> Equation | None:
    """Constants of many digits need all of the pool, and most of all its far rows, where small errors grow large."""
    matrix, y, values = term_values(pool, equation.left, equation.terms, len(pool.rows))
    errors, noise = equation.errors(values)
    allowed = noise + equation.margin + ROUNDING_SLACK * equation.rounding(values).sum(axis=0)
    distances = np.abs(y - pool.median(equation.left)) / pool.spread(equation.left)
    near = errors <= allowed * (1 + distances / 2)
    if (errors[near] <= allowed[near]).all():
        return None
    estimate = least_squares(matrix[:, near], y[near])
    return _best_form(pool, equation, estimate, values, order_statistic(errors, 0.75) or 1e-300) if estimate else None


def _is_whole(pool: Pool, equation: Equation) -> bool:
    """Sums of whole numbers have no float error, however large they are."""
    columns = (pool.table.columns[name] for name in (equation.left, *equation.sources))
    constants = (*equation.coefficients, equation.intercept)
    return equation.is_linear and all(column.whole for column in columns) and not any(c % 1 for c in constants)
