"""The other models of a column that a relation must beat, measured in the same bits.

A formula must beat a list of values and a regression. Those tests take the rows on which it holds, away from the
commonest value, and the widths of the intervals to which it narrows them. Bins with exceptions must beat a noisy
threshold.
"""

from collections.abc import Callable

import numpy as np

from colsel_lint.relations.equation import FLOAT_ERROR, LAPLACE_WIDTH, ROUNDING_SLACK, Equation
from colsel_lint.relations.mapping import MOST_UNCHECKED_TYPOS, Bins
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import FIT_BITS, ROWS_WEIGHED, Closeness, Relation, formula_bits
from colsel_lint.relations.typos import crowd_around_cuts
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.coding import flag_bits
from colsel_lint.stats.contingency import joint_codes
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.smoothing import fit_smoother
from colsel_lint.stats.snapping import is_simple

ROWS = 400  # enough for a mean saving
SMOOTH_BITS = 25  # the length of a curve or surface without a formula. A longer formula must fit better than that does
# Savings in bits for each row. Each bit halves the errors.
LEAST_SAVING = 3  # columns that are rounded more coarsely agree whenever they are well correlated
MOST_SMOOTH_SAVING = 8  # R² 0.99998; a closer fit than that is no accident of fitted constants
CONSTANT_BITS_PER_BIT = 7  # each further bit that is saved pays for about two digits of fitted constants
MOST_FITTED_IF_TYPOS = 2  # long coefficients of a rounded equation with exceptions: two rates, such as two prices
LEAST_TRAVEL = 25  # see Pool.travel; 60 independent rows give about 45


def holds_sharply(relation: Relation) -> bool:
    """Whether it is one term that is within half a step on every row. No regression has errors that end there."""
    is_one_term = isinstance(relation, Equation) and len(relation.terms) == 1 and not relation.right.parts("+", "-")
    return is_one_term and relation.fit == Closeness.ROUNDED and not relation.support.failing


def beats_list_of_values(relation: Relation, pool: Pool, rows: Indices, widths: Floats) -> bool:
    """Fitted constants can pass through a few distinct points, however often each point repeats."""
    length = relation.length
    if relation.is_linear and relation.fit == Closeness.EXACT:
        if not length.free:
            return True
        if length.free <= 2 and not relation.support.failing:
            return True  # it makes a design singular, whatever else is true
    points, _ = joint_codes(pool.stack(relation.sources, rows))
    _, firsts = np.unique(points, return_index=True)
    bits = pool.code(relation.left).full_bits(rows[firsts], widths[firsts])
    degrees_of_freedom = len(firsts) - length.free
    return bool(degrees_of_freedom * bits.mean() > formula_bits(relation) + length.constants)


def beats_regression(relation: Relation, pool: Pool, rows: Indices, widths: Floats) -> bool:
    """A formula that is not exact must do better than a plane, and a long one better than a smooth surface."""
    rows, widths, code = rows[:ROWS], widths[:ROWS], pool.code(relation.left)
    saving, bits = float(code.full_bits(rows, widths).mean()), formula_bits(relation)
    is_sharp = holds_sharply(relation) and not pool.is_count(relation.left)
    weighed = min(ROWS_WEIGHED, len(rows) / 2)
    if saving < LEAST_SAVING or weighed * saving < bits - len(relation.sources):
        return False
    if isinstance(relation, Equation) and _is_merely_fitted(relation, pool, saving, is_sharp):
        return False
    if relation.is_linear:
        return True

    def saving_of(errors: Floats) -> float:
        width = max(LAPLACE_WIDTH * float(errors.mean()), pool.precision(relation.left).step)
        return float(code.full_bits(rows, np.full(len(rows), width)).mean())

    predictors, y = _predictors(relation, pool, rows), pool[relation.left][rows]
    approximation_bits = FIT_BITS[relation.fit] if relation.fit == Closeness.APPROXIMATE else 0
    if weighed * (saving - _plane_saving(predictors, y, saving_of)) < bits + approximation_bits:
        return False
    # Among three or more sources, some formula with fitted constants comes close to any smooth surface.
    if relation.length.free and len(relation.sources) > 2:
        bits += approximation_bits
    extra_bits = bits - SMOOTH_BITS
    if is_sharp or extra_bits <= weighed * max(saving - MOST_SMOOTH_SAVING, 0):
        return True  # however well a surface fits
    smoother = fit_smoother(predictors, y)
    if smoother is None:
        return True
    smooth_saving = min(saving_of(smoother.errors[smoother.inliers]), MOST_SMOOTH_SAVING)
    return weighed * (saving - smooth_saving) > extra_bits


def beats_noisy_threshold(bins: Bins, pool: Pool) -> bool:
    """Exceptions that crowd around the cuts show a class that is only related to the number."""
    if bins.support.failing <= MOST_UNCHECKED_TYPOS * bins.support.informative:
        return True
    judged, failing = bins.judge(pool.rows)
    values = pool.take(bins.sources, np.flatnonzero(judged))
    number = bins.number.compute(values)
    cuts = np.array(bins.cuts)
    # A row that rounding may have moved across a cut shows nothing.
    reach = FLOAT_ERROR * np.abs(number)
    for name in bins.sources:
        moved = values | {name: values[name] + pool.rounding(name).half_step(values[name])}
        reach += np.abs(bins.number.compute(moved, values) - number) * ROUNDING_SLACK
    is_clear = np.abs(number[:, None] - cuts).min(axis=1) > reach
    if np.count_nonzero(is_clear) < 2:
        return False
    ordered = np.sort(number)
    rank_distances = np.abs(ordered.searchsorted(number)[:, None] - ordered.searchsorted(cuts)).min(axis=1)
    return not crowd_around_cuts(rank_distances[is_clear], failing[judged][is_clear])


def drifts(pool: Pool, equation: Equation) -> bool:
    """Series that move slowly from row to row are close to all sorts of formulas of each other."""
    return pool.travel(equation.left, equation.sources) < LEAST_TRAVEL


def _is_merely_fitted(equation: Equation, pool: Pool, saving: float, is_sharp: bool) -> bool:
    """The errors of several rounded columns add up to noise, so a weighted sum is a regression unless it is close."""
    if len(equation.sources) == 1:
        return False
    length = equation.length
    if not is_sharp and length.constants > CONSTANT_BITS_PER_BIT * (saving - LEAST_SAVING + 1):
        return True
    # With many fitted coefficients and the worst rows left out, it is a robust regression.
    if equation.support.failing and sum(not is_simple(value) for value in equation.coefficients) > MOST_FITTED_IF_TYPOS:
        return True
    return length.free > 1 and saving < MOST_SMOOTH_SAVING and drifts(pool, equation)


def _predictors(relation: Relation, pool: Pool, rows: Indices) -> Floats:
    """Next to a near-duplicate all kinds of formulas fit, so the regression may use that column too."""
    names = sorted(name for name in {*relation.sources, *pool.closest(relation.left)[:1]} if not pool.is_label(name))
    return np.vstack([np.nan_to_num(pool[name][rows], nan=pool.median(name)) for name in names])


def _plane_saving(predictors: Floats, y: Floats, saving_of: Callable[[Floats], float]) -> float:
    """The inliers and the other rows each get their own scale, since a plane may fit one side of a corner exactly."""
    plane = trimmed_fit(predictors, y)
    parts = [np.abs(plane.residuals[part]) for part in (plane.inliers, ~plane.inliers) if part.any()]
    saved = sum(len(part) * saving_of(part) for part in parts)
    return (saved - flag_bits(len(parts[0]), len(y))) / len(y)
