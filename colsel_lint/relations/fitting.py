"""From a guess at the terms to an equation with simple constants and the tightest tolerance that it meets."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from colsel_lint.relations.equation import LEAST_SHARE, Equation, Fit
from colsel_lint.relations.expression import Expr, Values
from colsel_lint.relations.plausibility import FINE_ROUNDING, has_enough_points, is_too_supple
from colsel_lint.relations.pool import Pool
from colsel_lint.stats.arrays import Floats, order_statistic
from colsel_lint.stats.fitting import least_squares, trimmed_fit
from colsel_lint.stats.snapping import is_simple, snap
from colsel_lint.table.columns import Batch

# All in units of the left side's spread.
LOOSEST_ROUNDING = 0.3
APPROXIMATE_TYPICAL = 0.07  # about R² 0.996
APPROXIMATE_MARGIN = 0.45
SINGLE_ERROR = 1e-5  # what 32-bit arithmetic may leave

ROWS_FOR_COARSE = 30  # for each constant, before rounding that is not fine may account for the errors
FEWEST_APPROXIMATE = 60  # rows
LARGEST_TERM = 1e150  # its square must not overflow
LEAST_DEFINED = 0.7  # a formula with no value on more rows than this leaves does not account for the column


def term_values(pool: Pool, left: str, terms: Sequence[Expr], most: int) -> tuple[Floats, Floats, dict[str, Floats]]:
    """The terms, the left side and the columns, on rows where all have values."""
    names = list(dict.fromkeys([left, *(name for term in terms for name in term.columns)]))
    needed = [left] if any(term.uses("fill") for term in terms) else names
    values = pool.take(names, pool.complete(needed, most))
    matrix = np.vstack([term.compute(values) for term in terms])
    finite = (np.abs(matrix) < LARGEST_TERM).all(axis=0)
    if not finite.all():
        finite &= finite.mean() >= LEAST_DEFINED
        matrix, values = matrix[:, finite], {name: column[finite] for name, column in values.items()}
    return matrix, values[left], values


def fit_equation(pool: Pool, left: str, terms: Sequence[Expr], approximate: bool = False) -> Equation | None:
    """The equation in these terms, with its support in the pool, if one holds."""
    matrix, y, values = term_values(pool, left, terms, max(pool.screened, 16 * len(terms)))
    if len(y) < len(terms) + 2:
        return None
    approximate &= len(y) >= FEWEST_APPROXIMATE and not pool.is_discrete(left)
    trimmed = trimmed_fit(matrix, y)
    loosest = LOOSEST_ROUNDING / 2 if len(y) >= ROWS_FOR_COARSE else FINE_ROUNDING
    if trimmed.typical > loosest * pool.spread(left):
        return None
    estimate = least_squares(matrix[:, trimmed.inliers], y[trimmed.inliers])
    if estimate is None:
        return None
    centre, spread = float(estimate.values[-1]), pool.spread(left)
    matters = np.abs(estimate.values[:-1]) * np.ptp(matrix, axis=1) > 1e-9 * spread
    if not matters.all():
        return fit_equation(pool, left, list(compress(terms, matters)), approximate) if matters.any() else None
    fitted = Equation(
        left=left,
        terms=tuple(terms),
        slopes=tuple(estimate.values[:-1].tolist()),
        intercept=estimate.intercept,
        precisions={name: pool.precision(name) for name in values},
        centre=centre,
        reach=float(np.abs(y[trimmed.inliers] - centre).max()) or math.inf,
        mode=pool.mode(left),
        float_error=(2e-13, 1e-10 * spread),  # constants inside a term are fitted less finely than floats are
    )
    rounding = sum(replace(fitted, fit=Fit.ALL_ROUNDED).rounding(values)) + np.zeros(len(y))
    widest = 1.05 * order_statistic(rounding, 0.9) + 1e-6 * spread
    if trimmed.typical > max(widest, approximate * APPROXIMATE_TYPICAL * spread):
        return None

    # Rounding is not always unbiased, so bolder constants get a try. They win if they hold about as well.
    found = []
    root = math.sqrt(len(y))
    boldest = root * max(2, SINGLE_ERROR * spread / trimmed.typical)  # 32-bit arithmetic errs by more than it scatters
    for slopes, intercept in dict.fromkeys(snap(estimate, errors) for errors in (boldest, 0.3 * root + 3, 3.0, 1.0)):
        guess = replace(fitted, slopes=slopes, intercept=intercept)
        if guess.is_linear and _is_whole(pool, guess):
            guess = replace(guess, float_error=(0.0, 0.0))
        equation, failing = (
            _tightest(guess, values, spread, trimmed.typical * approximate) if all(slopes) else (None, 0)
        )
        if equation:
            found.append((equation, failing))
            if equation.fit <= Fit.ROUNDED and not failing:
                break
    if not found:
        return None
    fewest = min(failing for _, failing in found)
    equation = min(
        (one for one, failing in found if failing <= 1.15 * fewest),
        key=lambda one: one.fit * (one.typical_error > SINGLE_ERROR * spread),
    )
    if is_too_supple(equation, spread) or not has_enough_points(equation, matrix[:, trimmed.inliers], spread):
        return None
    equation = replace(equation, by_chance=_by_chance(pool, equation, values))
    return equation.conclude(equation.summarise(pool.rows))


def _is_whole(pool: Pool, equation: Equation) -> bool:
    """Sums of whole numbers have no float error, however large they are."""
    constants = (*equation.slopes, equation.intercept)
    return all(pool.table.columns[name].whole for name in equation.precisions) and not any(c % 1 for c in constants)


def _tightest(guess: Equation, values: Values, spread: float, best_typical: float) -> tuple[Equation | None, int]:
    """The equation under the tightest tolerance that it meets, and its failing rows."""
    errors, noise = guess.errors(values)
    guess = replace(guess, typical_error=order_statistic(errors, 0.5))
    chosen, fewest = None, math.floor((1 - LEAST_SHARE) * len(errors)) + 1
    for fit in (Fit.EXACT, Fit.ROUNDED, Fit.ALL_ROUNDED):
        equation = replace(guess, fit=fit)
        allowed = noise + equation.allowed(values)
        failing = int(np.count_nonzero(errors > allowed))
        # A looser tolerance must account for the failing rows, and not just catch a few of them.
        if failing < (0.6 * fewest if chosen else fewest) and (
            fit == Fit.EXACT or _is_rounding(equation, values, errors, allowed, spread)
        ):
            chosen, fewest = equation, failing
        if chosen and not fewest:
            break
    if chosen:
        return chosen, fewest
    typical, margin = order_statistic(errors, 0.75), 4 * order_statistic(errors, 0.9)
    if typical < 1e-9 * spread:
        return None, 0  # exact on too few rows, which a wide tolerance must not paper over
    if typical > min(APPROXIMATE_TYPICAL * spread, 1.15 * best_typical) or margin > APPROXIMATE_MARGIN * spread:
        return None, 0
    return replace(guess, fit=Fit.APPROXIMATE, margin=margin), len(errors)


def _is_rounding(equation: Equation, values: Values, errors: Floats, allowed: Floats, spread: float) -> bool:
    """Whether the errors look like rounding, and not like a strong correlation between coarse columns."""
    coarseness = order_statistic(allowed, 0.5) / spread
    if not coarseness <= LOOSEST_ROUNDING:
        return False
    if coarseness > FINE_ROUNDING and len(errors) < ROWS_FOR_COARSE * (
        equation.constants - is_simple(equation.intercept)
    ):
        return False
    holds = errors <= allowed
    variances = np.broadcast_to(sum(move**2 for move in equation.rounding(values)) / 3, len(errors))
    excess = np.mean(errors[holds] ** 2 / np.maximum(variances[holds], 1e-300))
    just_beyond = np.count_nonzero(~holds & (errors <= 3 * allowed))
    # Halves that are always rounded up, as in a mean of two whole numbers, reach 1.5.
    return bool(excess <= 1.8 and just_beyond <= 0.05 * len(errors))


def _by_chance(pool: Pool, equation: Equation, values: Values) -> float:
    y = values[equation.left]
    shuffled = Batch(np.arange(len(y)), {**values, equation.left: np.roll(y, len(y) // 3 + 1)})
    _, failing = equation.judge(shuffled)
    informative = shuffled[equation.left] != equation.mode
    seen = float((~failing)[informative].mean()) if informative.any() else 0.0
    # Rows at the mode were thinned out for the fit, which made other values look commoner than they are.
    seen *= min(1.0, 2 * (1 - pool.mode_share(equation.left)))
    width = max(float(np.median(equation.allowed(values))), pool.precision(equation.left).step / 2)
    floor = (
        width / pool.spread(equation.left) / 2
        if width
        else (1 - pool.mode_share(equation.left)) / pool.levels(equation.left)
    )
    return float(min(max(seen, floor, 1e-4), 0.9))
