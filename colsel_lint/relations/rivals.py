"""The other accounts of a column that a formula must beat, in the same bits: a list of values, and a regression.

Each takes the rows on which the formula holds, away from the commonest value, and the widths to which it narrows them.
"""

from collections.abc import Callable

import numpy as np

from colsel_lint.relations.equation import LAPLACE_WIDTH, Equation
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import FIT_BITS, ROWS_WEIGHED, Fit, Relation, formula_bits
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.cells import joint_codes
from colsel_lint.stats.coding import flag_bits
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.smoothing import fit_smoother

SHARP_ROWS_WEIGHED = 150  # no regression has errors that stop dead at half a step
SMOOTH_BITS = 25  # a curve or surface without a formula. A longer formula must fit better than that does
MOST_SMOOTH_SAVING = 8  # bits for each row (R² 0.99998); a closer fit than that is no accident of free constants
LEAST_SAVING = 3  # bits for each row. Columns rounded more coarsely agree whenever they are well correlated
CONSTANT_BITS_PER_BIT = 7  # each further bit saved on each row buys about two digits of fitted constants
LEAST_TRAVEL = 25  # see Pool.travel; 60 independent rows give about 45
ROWS = 400


def holds_sharply(relation: Relation) -> bool:
    """One term that is within half a step on every row, with no help from the rounding of its sources."""
    is_one_term = isinstance(relation, Equation) and len(relation.terms) == 1 and not relation.right.parts("+", "-")
    return is_one_term and relation.fit == Fit.ROUNDED and not relation.support.failing


def beats_list_of_values(relation: Relation, pool: Pool, rows: Indices, widths: Floats) -> bool:
    """Free constants can thread a few distinct points, however often each repeats."""
    length = relation.length
    if relation.is_linear and relation.fit == Fit.EXACT and length.free <= 2:
        return True  # it makes a design singular, whatever else is true
    _, firsts = np.unique(joint_codes(pool.grid(pool.matrix, relation.sources, rows))[0], return_index=True)
    bits = pool.code(relation.left).full_bits(rows[firsts], widths[firsts])
    spare_points = len(firsts) - length.free
    return bool(spare_points * bits.mean() > formula_bits(relation) + length.constants)


def beats_regression(relation: Relation, pool: Pool, rows: Indices, widths: Floats) -> bool:
    """A formula that is not exact must do better than a plane, and a long one better than a smooth surface."""
    rows, code = rows[:ROWS], pool.code(relation.left)
    saving, bits = float(code.full_bits(rows, widths[:ROWS]).mean()), formula_bits(relation)
    is_sharp = holds_sharply(relation) and not pool.is_count(relation.left)
    weighed = min(SHARP_ROWS_WEIGHED if is_sharp else ROWS_WEIGHED, len(rows) / 2)
    if saving < LEAST_SAVING or weighed * saving < bits - len(relation.sources):
        return False
    if isinstance(relation, Equation) and _is_merely_fitted(relation, pool, saving, is_sharp):
        return False
    if relation.is_linear:
        return True

    def saving_of(errors: Floats) -> float:
        width = max(LAPLACE_WIDTH * float(errors.mean()), pool.precision(relation.left).step)
        return float(code.full_bits(rows, np.full(len(rows), width)).mean())

    columns, y = _predictors(relation, pool, rows), pool[relation.left][rows]
    approximation = FIT_BITS[relation.fit] if relation.fit == Fit.APPROXIMATE else 0
    if weighed * (saving - _plane_saving(columns, y, saving_of)) < bits + approximation:
        return False
    if relation.length.free and len(relation.sources) > 2:
        bits += approximation
    if is_sharp or bits - SMOOTH_BITS <= weighed * max(saving - MOST_SMOOTH_SAVING, 0):
        return True
    smoother = fit_smoother(columns, y)
    if smoother is None:
        return True
    smooth_saving = min(saving_of(smoother.errors[smoother.inliers]), MOST_SMOOTH_SAVING)
    return weighed * (saving - smooth_saving) > bits - SMOOTH_BITS


def _is_merely_fitted(equation: Equation, pool: Pool, saving: float, is_sharp: bool) -> bool:
    length, has_several = equation.length, len(equation.sources) > 1
    # The errors of several rounded columns add up to noise, so a weighted sum is a regression unless it is close.
    if has_several and not is_sharp and length.constants > CONSTANT_BITS_PER_BIT * (saving - LEAST_SAVING + 1):
        return True
    # Series that drift are close to all sorts of formulas of each other.
    is_loose = equation.fit == Fit.APPROXIMATE or (has_several and length.free > 1 and saving < MOST_SMOOTH_SAVING)
    return is_loose and pool.travel(equation.left, equation.sources) < LEAST_TRAVEL


def _predictors(relation: Relation, pool: Pool, rows: Indices) -> Floats:
    """Next to a near-duplicate all kinds of formulas fit, so the regression may use that column too."""
    names = sorted(name for name in {*relation.sources, *pool.closest(relation.left)[:1]} if not pool.is_label(name))
    return np.vstack([np.nan_to_num(pool[name][rows], nan=pool.median(name)) for name in names])


def _plane_saving(columns: Floats, y: Floats, saving_of: Callable[[Floats], float]) -> float:
    """The rows that it fits and the rest each get their own scale: one face of a crease is no account of the other."""
    plane = trimmed_fit(columns, y)
    parts = [np.abs(plane.residuals[part]) for part in (plane.inliers, ~plane.inliers) if part.any()]
    return (sum(len(part) * saving_of(part) for part in parts) - flag_bits(len(parts[0]), len(y))) / len(y)
