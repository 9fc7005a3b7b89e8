"""Equations that fit, but only because their free constants could fit almost anything."""

import numpy as np

from colsel_lint.relations.equation import Equation, Fit
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.cells import joint_codes
from colsel_lint.stats.snapping import digits_of

FINE_ROUNDING = 0.01  # of the left side's spread
EXOTIC = ("^", "+", "-", "abs", "cos", "exp", "log", "max", "min", "sin", "sqrt", "tanh")


def is_too_supple(equation: Equation, spread: float) -> bool:
    """Whether its free constants could bend it to any smooth shape within its errors."""
    error = equation.typical_error / spread
    if equation.is_linear:
        return False
    if abs(equation.intercept) > 1e4 * (abs(equation.centre) + spread):
        return True  # the limit of a family of curves, such as a tiny power for a logarithm
    if len(equation.sources) > 1:
        return equation.fit == Fit.APPROXIMATE and equation.constants > 2 and error > 0.004
    if equation.fit == Fit.APPROXIMATE:
        shifted = abs(equation.intercept) > 0.2 * spread and not equation.right.uses(
            "log", "log10", "sin", "cos", "abs"
        )
        return equation.constants > 2 or (shifted and error > 0.004)
    # A source that was rounded coarsely leaves a curve much room.
    return bool(equation.terms[0].fitted_constants or len(equation.terms) > 2) and error > 0.003


def has_enough_points(equation: Equation, fitted: Floats, spread: float) -> bool:
    """Free constants can thread a few distinct points, however often each repeats."""
    constants = equation.constants
    if equation.slopes == (1.0,) or (equation.fit == Fit.EXACT and equation.is_linear and equation.has_simple_slopes):
        return True
    points = len(np.unique(joint_codes(fitted)[0]))
    if equation.fit == Fit.EXACT:
        return points > constants + 2 * (len(equation.terms) > 1 and not equation.is_linear)
    # Terms that are nearly the same only lend each other a bend.
    alike = not equation.is_linear and np.abs(np.triu(np.atleast_2d(np.corrcoef(fitted)), 1)).max() > 0.99
    fine = equation.typical_error < FINE_ROUNDING / 5 * spread
    return points >= (4 if fine else 14) * constants and not (alike and len(equation.sources) > 1)


def mimics(equation: Equation) -> bool:
    """Within rounding, a few exotic terms with odd constants can follow any smooth shape. Nobody wrote those."""
    if len(equation.terms) == 1 or equation.fit == Fit.EXACT:
        return False
    if len(equation.sources) > 1 and max(map(digits_of, equation.slopes)) == 1:
        return False
    if len(equation.terms) > 2 and not equation.has_simple_slopes:
        return True
    exotic = EXOTIC + ("/",) * (len(equation.sources) == 1)
    return any(term.uses(*exotic) for term in equation.terms)
