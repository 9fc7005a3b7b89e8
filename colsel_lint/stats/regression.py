"""Least squares and iteratively reweighted least squares, for loops that fit thousands of small models.

statsmodels makes the fits that a user reads, and is the reference for these in the tests. A design holds its own
intercept. These fits solve the normal equations, so centre columns that lie far from zero.
"""

from dataclasses import dataclass

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.least_squares import DEPENDENT, independent_columns, least_squares, solve, standardize
from colsel_lint.stats.regression_families import Expansion, Family, Outcome

__all__ = [
    "DEPENDENT",
    "Family",
    "Fit",
    "Outcome",
    "fit",
    "independent_columns",
    "least_squares",
    "solve",
    "standardize",
]

MOST_ITERATIONS = 50
MOST_HALVINGS = 30
CONVERGED = 1e-4  # the fall in deviance from the last Newton step; the next one would gain about its square


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    information: Floats  # for a dispersion of 1
    expansion: Expansion  # of the likelihood at the estimate
    converged: bool

    @property
    def deviance(self) -> float:
        """-2 log-likelihood up to a constant; for least squares, the residual sum of squares."""
        return self.expansion.deviance


def fit(x: Floats, outcome: Outcome, start: Floats | None = None) -> Fit:
    """The maximum-likelihood fit, by Fisher scoring. For several classes, `x` is `outcome.stack(design)`.

    If the classes are separated the deviance converges, though the coefficients grow with each step.
    """
    if start is None:
        start = np.zeros(x.shape[1])
        if outcome.first_guess:
            start = least_squares(x, np.full(len(x), outcome.first_guess))
    coefficients, expansion = start, outcome.expand(x @ start)
    for _ in range(MOST_ITERATIONS):
        information = x.T @ expansion.curvature(x)
        score = expansion.residuals @ x
        step = solve(information, score)
        if outcome.family == "gaussian":
            return Fit(coefficients + step, information, outcome.expand(x @ (coefficients + step)), converged=True)
        dispersion = expansion.deviance / len(x) if outcome.estimates_dispersion else 1.0
        converged = bool(score @ step <= CONVERGED * dispersion)
        for _ in range(MOST_HALVINGS):
            trial = outcome.expand(x @ (coefficients + step))
            if converged or trial.deviance <= expansion.deviance:
                break
            step = step / 2
        else:
            break
        coefficients, expansion = coefficients + step, trial
        if converged:
            return Fit(coefficients, x.T @ expansion.curvature(x), expansion, converged=True)
    return Fit(coefficients, information, expansion, converged=False)
