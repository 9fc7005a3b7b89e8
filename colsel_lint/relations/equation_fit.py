"""From a guess at the terms to an equation with simple constants and the tightest tolerance that it meets."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from colsel_lint.relations.equation import ROUNDING_SLACK, Equation
from colsel_lint.relations.expression import Expr, Values
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Closeness
from colsel_lint.relations.tolerances import (
    MOST_STILL_FAILING,
    NEGLIGIBLE_TERM,
    Form,
    approximately,
    may_be_approximate,
    rounding_effects,
    within_rounding,
)
from colsel_lint.stats.arrays import Floats, Mask, order_statistic
from colsel_lint.stats.estimate import Estimate, estimate_coefficients
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.snapping import choices, constant_bits, digits_of, is_power_of_ten, snap

# These two are in units of the left side's spread.
LOOSEST_FIT = 0.15  # three quarters of the errors must be smaller, or the terms are given up at once
SINGLE_ERROR = 1e-5  # the most that 32-bit arithmetic may leave

FIT_ROWS, FIT_ROWS_PER_TERM = 1_024, 16  # enough to fix constants to the digits that rounding leaves
LARGEST_INTERCEPT = 1_000  # times the column's size. Beyond it a curve is only imitating a line or a logarithm
LEAST_TERM_ERRORS = 5  # times the typical error, which is about twice the width of the errors
LEAST_TERM_GAIN = 3  # a fitted term must make the errors about so many times smaller; a regressor seldom halves them
MOST_FACTORS_TRIED = 10  # up to four more digits, each of the factor and of its reciprocal
SAME_FACTOR = 0.1  # relative; the dates of a short study fix their coefficient no better than this
CALENDAR_UNITS = (365.25, 365, 30.4375)  # the days in a year and in a month, as ages are computed
LARGEST_TERM = 1e150  # its square must not overflow
LEAST_DEFINED = 0.7  # a formula that has a value on a smaller share of the rows does not explain the column


def term_values(
    pool: Pool, left: str, terms: Sequence[Expr], most: int, balanced: bool = True
) -> tuple[Floats, Floats, dict[str, Floats]]:
    """The terms, the left side and the columns, on at most so many rows where all have values.

    If the rows are `balanced`, a sparse left side is at its commonest value in at most half of them.
    """
    names = list(dict.fromkeys([left, *(name for term in terms for name in term.columns)]))
    needed = [left] if any(term.parts("fill", "or zero") for term in terms) else names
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
    return bool(np.count_nonzero(has_value | is_at_mode) >= LEAST_DEFINED * len(has_value))


def fit_equation(pool: Pool, left: str, terms: Sequence[Expr]) -> Equation | None:
    """The equation in these terms, with its support in the pool, if one holds."""
    spread = pool.spread(left)
    matrix, y, values = term_values(pool, left, terms, max(FIT_ROWS, FIT_ROWS_PER_TERM * len(terms)))
    if len(y) < len(terms) + 2:
        return None
    trimmed = trimmed_fit(matrix, y)
    if trimmed.typical > LOOSEST_FIT * spread:
        return None
    estimate = estimate_coefficients(matrix[:, trimmed.inliers], y[trimmed.inliers])
    if estimate is None:
        return None
    matters = _matter(estimate.values[:-1], np.ptp(matrix, axis=1), trimmed.typical, spread)
    if not matters.all():
        return fit_equation(pool, left, list(compress(terms, matters))) if matters.any() else None

    if duration := _as_duration(terms, estimate.values[:-1]):
        return fit_equation(pool, left, [duration])

    fitted = Equation(
        left=left,
        terms=tuple(terms),
        coefficients=tuple(estimate.values[:-1].tolist()),
        intercept=estimate.intercept,
        mode=pool.mode(left),
    )
    if not fitted.is_linear and abs(fitted.intercept) > LARGEST_INTERCEPT * (abs(pool.median(left)) + spread):
        return None
    best = _with_simple_constants(pool, fitted, estimate, values, trimmed.typical)
    if best is None:
        return None
    if best.fit in (Closeness.ROUNDED, Closeness.ALL_ROUNDED):
        if patch := _patching_term(pool, best, term_gains(estimate, int(trimmed.inliers.sum()))):
            return fit_equation(pool, left, [term for term in terms if term != patch])
        best = _with_best_factor(pool, best, estimate)
    return best.conclude(best.summarise(pool.rows))


def term_gains(estimate: Estimate, rows: int) -> Floats:
    """The deviation of what each term adds to the others, against that of the errors. It is the t-value over √rows."""
    gains: Floats = np.abs(estimate.values / estimate.errors) / np.sqrt(rows * estimate.covariance.diagonal())
    return gains[:-1]


def _patching_term(pool: Pool, equation: Equation, gains: Floats) -> Expr | None:
    """The weakest term with a fitted coefficient, if the other terms do nearly as well without it.

    Any related column can be scaled to take a little off the errors, until they pass for rounding.
    """
    # Each item adds little to a mean of exact values. But with rounded parts, any column is a mean of its neighbours.
    is_sharp_mean = equation.has_one_factor and not equation.intercept and equation.fit == Closeness.ROUNDED
    if len(equation.terms) == 1 or is_sharp_mean:
        return None
    weak = {}
    for term, coefficient, gain in zip(equation.terms, equation.coefficients, gains.tolist(), strict=True):
        # A sparse column adds little on average, however much it adds on its own rows.
        if abs(coefficient) != 1 and gain < LEAST_TERM_GAIN and not any(map(pool.is_sparse, term.columns)):
            weak[term] = gain
    return min(weak, key=weak.__getitem__, default=None)


def _with_best_factor(pool: Pool, equation: Equation, estimate: Estimate) -> Equation:
    """A long factor gets more digits if they explain its exceptions, and the form that is shortest in print.

    Standard errors mislead where a few large rows fix the factor, so here every row of the pool judges it.
    """
    if len(equation.terms) > 1 or equation.intercept or equation.has_simple_coefficients:
        return equation
    least_bits = constant_bits(equation.coefficients[0])
    factors = [factor for factor in choices(estimate.values.item(0)) if constant_bits(factor) >= least_bits]
    options = [equation, *(replace(equation, coefficients=(factor,)) for factor in factors[:MOST_FACTORS_TRIED])]
    best, fewest = equation, math.inf
    for option in sorted(options, key=lambda one: sum(map(digits_of, one.right.constants))):
        failing = int(np.count_nonzero(option.judge(pool.rows)[1]))
        if failing <= MOST_STILL_FAILING * fewest:
            best, fewest = option, failing
        if not fewest:
            break
    return best


def _matter(coefficients: Floats, ranges: Floats, typical_error: float, spread: float) -> Mask:
    """Which terms move the result by more than the errors do. A smaller one only patches the errors of the others."""
    effects = np.abs(coefficients) * ranges
    if typical_error <= NEGLIGIBLE_TERM * spread:
        return effects > NEGLIGIBLE_TERM * spread
    # A small part of a total has the coefficient 1, which is no accident of fitting.
    is_plain_part = np.round(np.abs(coefficients)) == 1
    least_effects = typical_error * np.where(is_plain_part, 1, LEAST_TERM_ERRORS)
    matter: Mask = effects > np.maximum(least_effects, SINGLE_ERROR * spread)
    return matter


def _as_duration(terms: Sequence[Expr], coefficients: Floats) -> Expr | None:
    """Two dates with opposite coefficients give an age in months or years, which has one factor and not two."""
    if len(terms) != 2 or any(term.op != "days" for term in terms):
        return None
    start, end = np.argsort(coefficients)
    are_opposite = math.isclose(coefficients[end], -coefficients[start], rel_tol=SAME_FACTOR)
    is_in_days = math.isclose(coefficients[end], 1, rel_tol=SAME_FACTOR)
    return terms[end] - terms[start] if are_opposite and not is_in_days else None


def _with_simple_constants(
    pool: Pool, fitted: Equation, estimate: Estimate, values: Values, typical_error: float
) -> Equation | None:
    """Of a few roundings of the constants, the one that is shortest together with its errors."""
    spread = pool.spread(fitted.left)
    rounding_errors = np.sum(list(rounding_effects(pool, fitted, values).values()), axis=0)
    largest_rounding_error = ROUNDING_SLACK * order_statistic(rounding_errors, 0.9)
    rows = len(values[fitted.left])
    guesses = chain(_as_ages(fitted, values), _guesses(fitted, estimate, rows, typical_error, spread))

    forms: list[Form] = []
    tried: list[Equation] = []
    if typical_error <= largest_rounding_error + SINGLE_ERROR * spread:
        best_possible = Closeness.EXACT if typical_error <= NEGLIGIBLE_TERM * spread else Closeness.ROUNDED
        for guess in guesses:
            tried.append(guess)
            if form := within_rounding(pool, guess, values):
                forms.append(form)
                if form.equation.fit <= best_possible and not form.failing:
                    break
    if not forms and may_be_approximate(pool, fitted, values, typical_error):
        forms = list(filter(None, (approximately(pool, guess, values) for guess in (*tried, *guesses))))
    return min(forms, key=lambda form: form.bits).equation if forms else None


def _as_ages(fitted: Equation, values: Values) -> Iterator[Equation]:
    """The equation in years or months: from one date to another, or from a date to some fixed day."""
    term, slope = fitted.terms[0], fitted.coefficients[0]
    for days in CALENDAR_UNITS:
        if term.is_duration and math.isclose(slope, 1 / days, rel_tol=SAME_FACTOR):
            yield replace(fitted, coefficients=(1 / days,), intercept=0.0)
        if term.op == "days" and len(fitted.terms) == 1 and math.isclose(slope, -1 / days, rel_tol=SAME_FACTOR):
            # Rounding errors are uniform, and their outer quantiles give the centre more closely than their mean does.
            intercepts = np.quantile(values[fitted.left] + term.compute(values) / days, [0.05, 0.95])
            yield replace(fitted, coefficients=(-1 / days,), intercept=round(float(intercepts.mean()), 2))


def _guesses(
    fitted: Equation, estimate: Estimate, rows: int, typical_error: float, spread: float
) -> Iterator[Equation]:
    """The equation with its constants moved to simple numbers, by the most standard errors first."""
    # √rows standard errors move the fit by about the size of its errors. Rounding can be biased by that much, and
    # 32-bit arithmetic by more than it scatters.
    boldest = math.sqrt(rows) * max(2, SINGLE_ERROR * spread / typical_error)
    seen = set()
    plain = None
    for standard_errors in (boldest, 0.3 * math.sqrt(rows) + 3, 3, 1):
        coefficients, intercept = snap(estimate, standard_errors)
        if plain and coefficients != plain:
            return
        intercepts = [intercept]
        if abs(intercept) < typical_error and len(fitted.sources) > 1:
            intercepts = [0.0]
        elif abs(intercept) < LEAST_TERM_ERRORS * typical_error and fitted.may_be_truncated:
            intercepts = [0.0, intercept]  # it may only make up for digits that were cut off
        for constant in intercepts:
            if all(coefficients) and (coefficients, constant) not in seen:
                seen.add((coefficients, constant))
                yield replace(fitted, coefficients=coefficients, intercept=constant)
        # Where a plain copy, sum, product or percentage fits within the errors, a factor such as 0.997 only fits them.
        if all(map(is_power_of_ten, coefficients)):
            plain = coefficients
