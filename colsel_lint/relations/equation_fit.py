"""From a guess at the terms to an equation with simple constants and the tightest tolerance that it meets."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from colsel_lint.relations.equation import ROUNDING_SLACK, Equation
from colsel_lint.relations.expression import Expr, Values
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import LEAST_SHARE, Fit
from colsel_lint.relations.score import tolerance_bits
from colsel_lint.stats.arrays import Floats, order_statistic
from colsel_lint.stats.precision import Precision
from colsel_lint.stats.robust_fit import Estimate, least_squares, trimmed_fit
from colsel_lint.stats.snapping import is_simple, snap

# These four are in units of the left side's spread.
LOOSEST_FIT = 0.15  # three quarters of the errors must be smaller, or the terms are given up at once
LOOSEST_APPROXIMATION = 0.07  # the same for an approximate equation: about R² 0.996
NEGLIGIBLE_ERROR = 2e-6  # always counts as rounding: 32-bit arithmetic, or digits lost in a spreadsheet
NEGLIGIBLE_TERM = 1e-9  # adds no more than float error

FIT_ROWS = 1_024
FEWEST_APPROXIMATE_ROWS = 60
LEAST_APPROXIMATE_TRAVEL = 25  # see Pool.travel; 60 independent rows give about 45
MARGIN_ERRORS = 4  # an approximate equation allows so many times the 90th percentile of its errors
MOST_VARIANCE = 1.8  # of rounding errors, against uniform ones. Halves that are always rounded up reach 1.5
LEAST_VARIANCE = 0.6  # a count that was really computed and rounded errs by all of its step
LARGEST_TERM = 1e150  # its square must not overflow
LEAST_DEFINED = 0.7  # a formula that has a value on fewer of the rows does not account for the column

Form = tuple[float, int, Equation]  # an equation, after its length in bits with its errors, and its failing rows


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
        finite &= finite.mean() >= LEAST_DEFINED
        matrix, values = matrix[:, finite], {name: column[finite] for name, column in values.items()}
    return matrix, values[left], values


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
    matters = np.abs(estimate.values[:-1]) * np.ptp(matrix, axis=1) > max(NEGLIGIBLE_TERM * spread, trimmed.typical)
    if not matters.all():
        return fit_equation(pool, left, list(compress(terms, matters))) if matters.any() else None

    fitted = Equation(
        left=left,
        terms=tuple(terms),
        coefficients=tuple(estimate.values[:-1].tolist()),
        intercept=estimate.intercept,
        mode=pool.mode(left),
    )
    best = _best_form(pool, fitted, estimate, values, trimmed.typical)
    if best and best.fit != Fit.APPROXIMATE and not (best.has_simple_coefficients and is_simple(best.intercept)):
        best = _refitted(pool, best) or best
    return best.conclude(best.summarise(pool.rows)) if best else None


def _best_form(pool: Pool, fitted: Equation, estimate: Estimate, values: Values, typical: float) -> Equation | None:
    """Of a few roundings of the constants, each under each tolerance, the one that is shortest with its errors."""
    root = math.sqrt(len(values[fitted.left]))
    # Rounding is not always unbiased, and 32-bit arithmetic errs by more than it scatters, so bold moves get a try.
    boldest = root * max(2, 5 * NEGLIGIBLE_ERROR * pool.spread(fitted.left) / max(typical, 1e-300))
    guesses: list[Equation] = []
    forms: list[Form] = []
    for standard_errors in (boldest, 0.3 * root + 3, 3, 1):
        coefficients, intercept = snap(estimate, standard_errors)
        guess = replace(fitted, coefficients=coefficients, intercept=intercept)
        if not all(coefficients) or guess in guesses:
            continue
        guesses.append(guess)
        forms += _within_rounding(pool, guess, values)
        if any(form.fit <= Fit.ROUNDED and not failing for _, failing, form in forms):
            break
    if not forms:
        forms = [form for guess in guesses for form in _approximate(pool, guess, values)]
    return min(forms, key=lambda form: form[0])[2] if forms else None


def _within_rounding(pool: Pool, guess: Equation, values: Values) -> Iterator[Form]:
    """The guess under each tolerance that it meets."""
    spread = pool.spread(guess.left)
    if _is_whole(pool, guess):
        guess = replace(guess, float_error=0.0)
    errors, noise = guess.errors(values)
    finest = max(2 * NEGLIGIBLE_ERROR * spread, pool.precision(guess.left).step)  # no tolerance gains by being finer
    for fit, rounded in _tolerances(pool, guess):
        # Even an exact equation has a margin, since constants inside a term are fitted less finely than floats are.
        margin = (NEGLIGIBLE_TERM if fit == Fit.EXACT else NEGLIGIBLE_ERROR) * spread if guess.float_error else 0.0
        form = replace(guess, fit=fit, rounded=rounded, margin=margin)
        effects = form.rounding(values)
        holds = errors <= noise + margin + ROUNDING_SLACK * effects.sum(axis=0)
        failing = int(np.count_nonzero(~holds))
        if holds.mean() < LEAST_SHARE:
            continue
        variances = ((effects**2).sum(axis=0) + (noise + margin) ** 2) / 3
        if fit == Fit.EXACT or _look_like_rounding(pool, form, errors[holds] ** 2 / variances[holds]):
            yield tolerance_bits(pool, form, np.maximum(np.sqrt(12 * variances), finest), holds), failing, form
            if not failing:
                return


def _tolerances(pool: Pool, guess: Equation) -> Iterator[tuple[Fit, dict[str, Precision]]]:
    """From the tightest, each with the columns that it takes for rounded."""
    yield Fit.EXACT, {}
    rounded = {guess.left: pool.rounding(guess.left)}
    yield Fit.ROUNDED, rounded
    # Counts have no rounding error. Only where a whole total has whole parts may all have been rounded together.
    is_same_unit = guess.shape == "copy" and abs(guess.coefficients[0]) == 1
    counts_too = pool.is_count(guess.left) and guess.has_simple_coefficients and not is_same_unit
    sources = [name for name in guess.sources if counts_too or not pool.is_count(name)]
    yield Fit.ALL_ROUNDED, rounded | {name: pool.rounding(name) for name in sources}


def _look_like_rounding(pool: Pool, form: Equation, ratios: Floats) -> bool:
    """`ratios` are the squared errors over what rounding gives. A regression's errors have a size of their own."""
    is_count = form.is_linear and len(form.terms) > 1 and pool.is_count(form.left)
    return bool((LEAST_VARIANCE if is_count else 0) <= ratios.mean() <= MOST_VARIANCE)


def _approximate(pool: Pool, guess: Equation, values: Values) -> Iterator[Form]:
    """A sum that is only close is a regression, which is for `high-vif` to report."""
    if guess.is_linear or len(values[guess.left]) < FEWEST_APPROXIMATE_ROWS or pool.is_discrete(guess.left):
        return
    if pool.travel(guess.left, guess.sources) < LEAST_APPROXIMATE_TRAVEL:
        return
    errors, _ = guess.errors(values)
    spread, typical = pool.spread(guess.left), order_statistic(errors, 0.75)
    # An equation that is exact on too few rows must not be passed off as approximate on all.
    if NEGLIGIBLE_TERM * spread < typical <= LOOSEST_APPROXIMATION * spread:
        margin = MARGIN_ERRORS * order_statistic(errors, 0.9)
        holds = errors <= margin
        form = replace(guess, fit=Fit.APPROXIMATE, margin=margin, mean_error=float(errors[holds].mean()))
        yield tolerance_bits(pool, form, np.full(len(errors), form.mean_error), holds), 0, form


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
    return _best_form(pool, equation, estimate, values, order_statistic(errors, 0.75)) if estimate else None


def _is_whole(pool: Pool, equation: Equation) -> bool:
    """Sums of whole numbers have no float error, however large they are."""
    columns = (pool.table.columns[name] for name in (equation.left, *equation.sources))
    constants = (*equation.coefficients, equation.intercept)
    return equation.is_linear and all(column.whole for column in columns) and not any(c % 1 for c in constants)
