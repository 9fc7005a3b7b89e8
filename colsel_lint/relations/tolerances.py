"""How closely an equation with given constants holds: exactly, to the rounding of its columns, or approximately."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.equation import FLOAT_ERROR, ROUNDING_SLACK, Equation
from colsel_lint.relations.expression import Values
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import LEAST_SHARE, Closeness
from colsel_lint.relations.rivals import drifts
from colsel_lint.relations.score import tolerance_bits
from colsel_lint.stats.arrays import Floats, Mask, order_statistic
from colsel_lint.stats.snapping import digits_of, is_power_of_ten

# These three are in units of the left side's spread.
NEGLIGIBLE_TERM = 1e-9  # adds no more than float error
NEGLIGIBLE_ERROR = 2e-6  # always counts as rounding: 32-bit arithmetic, or digits lost in a spreadsheet
LOOSEST_APPROXIMATION = 0.07  # three quarters of an approximate equation's errors must be smaller: about R² 0.996

FEWEST_APPROXIMATE_ROWS = 60  # on fewer, one of the many formulas that are tried comes that close by chance
MARGIN_ERRORS = 4  # an approximate equation allows so many times the 90th percentile of its errors
MOST_STILL_FAILING = 0.6  # a looser tolerance must explain the failing rows, and not just catch a few
# The variance of the errors, against that of uniform rounding errors.
MOST_VARIANCE = 1.8  # halves that are always rounded up reach 1.5
LEAST_VARIANCE = 0.6  # a count that was really computed and rounded errs by all of its step
# Typos miss by far. Rows that miss by less than so many times the tolerance show noise, if they exceed this share.
NEAR_MISS, MOST_NEAR_MISSES = 5, 0.02
MOST_NEAR_MISSES_IF_FITTED = 0.005  # a fitted constant is chosen to keep them few


class Form(NamedTuple):
    equation: Equation
    bits: float  # its length with its errors
    failing: int


class Tolerance(NamedTuple):
    fit: Closeness
    rounded: tuple[str, ...] = ()  # the columns that are taken to be rounded
    is_truncated: bool = False  # their further digits were cut off


def within_rounding(pool: Pool, guess: Equation, values: Values) -> Form | None:
    """The guess under the tightest tolerance that it meets, or a looser one that explains its failing rows."""
    spread = pool.spread(guess.left)
    guess = replace(guess, float_error=0.0 if _is_whole(pool, guess) else FLOAT_ERROR)
    plain_errors, float_errors = guess.errors(values)
    finest_width = max(2 * NEGLIGIBLE_ERROR * spread, pool.precision(guess.left).step)
    effects = rounding_effects(pool, guess, values)
    best = None
    for fit, rounded, is_truncated in dict.fromkeys(_tolerances(pool, guess)):
        # Even an exact equation has a margin, since constants inside a term are fitted less finely than floats are.
        margin = (
            spread * (NEGLIGIBLE_TERM if fit == Closeness.EXACT else NEGLIGIBLE_ERROR) if guess.float_error else 0.0
        )
        precisions = {name: pool.rounding(name) for name in rounded}
        errors = plain_errors
        if is_truncated:
            errors, _ = replace(guess, rounded=precisions, truncated=rounded).errors(values)
        holds = errors <= float_errors + margin + ROUNDING_SLACK * sum(effects[name] for name in rounded)
        failing = len(holds) - int(np.count_nonzero(holds))
        if failing > (1 - LEAST_SHARE) * len(holds) or (best and failing > MOST_STILL_FAILING * best.failing):
            continue
        equation = replace(guess, fit=fit, rounded=precisions, truncated=rounded if is_truncated else (), margin=margin)
        bounds = np.vstack([*(effects[name] for name in rounded), float_errors + margin])
        shown = plain_errors > float_errors if is_truncated else slice(None)  # an exact row had no digits to lose
        if fit == Closeness.EXACT or _look_like_rounding(pool, equation, errors[shown], bounds[:, shown], holds[shown]):
            widths = np.maximum(2 * np.sqrt((bounds**2).sum(axis=0)), finest_width)
            best = Form(equation, tolerance_bits(pool, equation, widths, holds), failing)
            if not failing:
                break
    return best


def rounding_effects(pool: Pool, equation: Equation, values: Values) -> dict[str, Floats]:
    """The most that the rounding of each column can add to each row's error."""
    half_steps = {name: pool.rounding(name).half_step(column) for name, column in values.items()}
    return dict(zip(half_steps, equation.effects(values, half_steps), strict=True))


def may_be_approximate(pool: Pool, fitted: Equation, values: Values, typical_error: float) -> bool:
    """A sum that is only close is a regression, which is for `high-vif` to report."""
    if fitted.is_linear or pool.is_discrete(fitted.left) or len(values[fitted.left]) < FEWEST_APPROXIMATE_ROWS:
        return False
    return typical_error <= LOOSEST_APPROXIMATION * pool.spread(fitted.left) and not drifts(pool, fitted)


def approximately(pool: Pool, guess: Equation, values: Values) -> Form | None:
    errors, _ = guess.errors(values)
    typical_error = order_statistic(errors, 0.75) / pool.spread(guess.left)
    # An equation that is exact on too few rows must not be passed off as approximate on all.
    if not NEGLIGIBLE_TERM < typical_error <= LOOSEST_APPROXIMATION:
        return None
    margin = MARGIN_ERRORS * order_statistic(errors, 0.9)
    holds = errors <= margin
    equation = replace(guess, fit=Closeness.APPROXIMATE, margin=margin, mean_error=float(errors[holds].mean()))
    return Form(equation, tolerance_bits(pool, equation, np.full(len(errors), equation.mean_error), holds), 0)


def _tolerances(pool: Pool, guess: Equation) -> Iterator[Tolerance]:
    """From the tightest to the loosest."""
    left, columns = guess.left, (guess.left, *guess.sources)
    measured = tuple(name for name in columns if not pool.is_count(name))
    has_plain_factor = _has_one_digit_coefficients(guess) or guess.is_linear
    may_be_truncated = guess.may_be_truncated and has_plain_factor and not guess.intercept
    yield Tolerance(Closeness.EXACT)
    yield Tolerance(Closeness.ROUNDED, (left,))
    if may_be_truncated:
        yield Tolerance(Closeness.ROUNDED, (left,), is_truncated=True)
    if _is_fitted_polynomial(guess):
        return
    if set(measured) - {left}:
        yield Tolerance(Closeness.ALL_ROUNDED, measured)
        if may_be_truncated:
            yield Tolerance(Closeness.ALL_ROUNDED, measured, is_truncated=True)
    if _may_round_counts(pool, guess):
        yield Tolerance(Closeness.ALL_ROUNDED, columns)
    elif pool.is_count(left) and measured:
        yield Tolerance(Closeness.ALL_ROUNDED, (left, *measured))


def _is_fitted_polynomial(guess: Equation) -> bool:
    """Within the rounding of both its columns, such a curve can pass for any smooth one."""
    return len(guess.sources) == 1 < len(guess.terms) and not _has_one_digit_coefficients(guess)


def _may_round_counts(pool: Pool, guess: Equation) -> bool:
    """Counts have no rounding error, so whole sources are taken for rounded measurements only in a plain formula."""
    are_counts = [pool.is_count(name) for name in guess.sources]
    if not any(are_counts) or pool.is_discrete(guess.left):  # a step either way would cover much of a discrete scale
        return False
    # A file rounds its columns alike, so either all are whole or the result and another source have decimals. A whole
    # total is an exception, and so is a percentage of counts that are estimates.
    left_is_count = pool.is_count(guess.left)
    is_whole_total = left_is_count and guess.is_linear and min(guess.coefficients) > 0
    is_percentage = not left_is_count and guess.coefficients == (100,) and guess.terms[0].op == "/"
    if left_is_count != all(are_counts) and not (is_whole_total or is_percentage):
        return False
    if len(guess.terms) > 1:
        is_whole_or_mean = guess.has_one_factor or not any(value % 1 for value in guess.coefficients)
        return is_whole_or_mean and _has_one_digit_coefficients(guess)
    if len(guess.sources) > 1 and not guess.is_linear:  # a fitted factor would let in a near-duplicate of a source
        return is_power_of_ten(guess.coefficients[0])
    is_plain_copy = guess.is_linear and abs(guess.coefficients[0]) == 1  # rounding would change both sides alike
    return guess.has_simple_coefficients and not is_plain_copy


def _look_like_rounding(pool: Pool, equation: Equation, errors: Floats, bounds: Floats, holds: Mask) -> bool:
    """Whether the errors are spread as rounding errors are. Each row of `bounds` limits one uniform error."""
    counts = {name for name in equation.rounded if pool.is_count(name)}
    if not equation.is_linear:
        counts.discard(equation.left)
    rounds_counts = len(equation.sources) > 1 and bool(counts)

    uniform_variances = (bounds[:, holds] ** 2).sum(axis=0) / 3
    variance = np.mean(errors[holds] ** 2 / uniform_variances)
    if not variance <= MOST_VARIANCE or (rounds_counts and variance < LEAST_VARIANCE):
        return False
    # A curve of one column that is right to its decimals is no regression, even if some rows were computed sloppily.
    is_fitted_line = equation.is_linear and equation.length.free > 1
    if len(equation.sources) == 1 and not pool.is_count(equation.left) and not is_fitted_line:
        return True

    reach = bounds.sum(axis=0)
    near_misses = (errors > reach) & (errors <= NEAR_MISS * reach)
    if not _has_one_digit_coefficients(equation):
        # Where rounding is coarse, some typos are near misses too. But then more of them miss by far.
        near, far = np.count_nonzero(near_misses & ~holds), np.count_nonzero(~near_misses & ~holds)
        if near - far > MOST_NEAR_MISSES_IF_FITTED * len(errors):
            return False
    may_be_regression = equation.length.free > 1 or (rounds_counts and equation.is_linear)
    # The search stops at short formulas, and a factor can be fitted to make up for a source that is only similar.
    is_plain_pair = len(equation.sources) <= 2 and all(map(is_power_of_ten, equation.coefficients))
    may_lack_a_part = not equation.is_linear and not is_plain_pair
    if may_be_regression or may_lack_a_part:
        return bool(np.count_nonzero(near_misses) <= MOST_NEAR_MISSES * len(errors))
    return True


def _has_one_digit_coefficients(equation: Equation) -> bool:
    return all(min(digits_of(value), digits_of(1 / value)) == 1 for value in equation.coefficients)


def _is_whole(pool: Pool, equation: Equation) -> bool:
    """Sums of whole numbers have no float error, however large they are."""
    if not equation.is_linear or any(value % 1 for value in (*equation.coefficients, equation.intercept)):
        return False
    return all(pool.table.columns[name].whole for name in (equation.left, *equation.sources))
