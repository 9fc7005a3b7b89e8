"""Least squares and iteratively reweighted least squares, for loops that fit thousands of small models.

statsmodels makes the fits that a user reads, and is the reference for these in the tests. A design holds its own
intercept. These fits solve the normal equations, so centre columns that lie far from zero.
"""

from dataclasses import dataclass

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.regression_families import Expansion, Family, Outcome

__all__ = ["Family", "Fit", "Outcome", "fit", "independent_columns", "least_squares", "solve", "standardize"]

JITTER = 1e-12  # relative to the diagonal: lets exact relations and separated classes through a solve
DEPENDENT = 1e-8  # a column is redundant if the earlier ones leave less than this share of its sum of squares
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


def solve(gram: Floats, right: Floats) -> Floats:
    """Solves a symmetric, possibly singular, system, or a stack of them."""
    steadied = gram.copy()
    diagonal = np.einsum("...ii->...i", steadied)
    diagonal[:] = np.where(diagonal > 0, diagonal * (1 + JITTER), 1.0)
    return np.linalg.solve(steadied, right).astype(np.float64, copy=False)


def standardize(x: Floats) -> Floats:
    """Columns with mean 0 and variance 1. A constant column becomes exactly 0."""
    centred = x - x[:1]
    centred -= centred.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(x))
    centred /= np.where(scale > 0, scale, 1.0)
    return centred


def independent_columns(x: Floats) -> Indices:
    """The columns that are not zero, and are no linear combination of the columns before them."""
    gram = x.T @ x
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > 0, lengths, 1.0)
    cosines = gram / lengths / lengths[:, None]
    np.einsum("ii->i", cosines)[:] += JITTER
    return np.flatnonzero(np.linalg.cholesky(cosines).diagonal() ** 2 > DEPENDENT)


def least_squares(x: Floats, y: Floats, weights: Floats | None = None, ridge: Floats | float = 0.0) -> Floats:
    """Coefficients for `y`, or for each of its columns. `ridge` is one L2 penalty, or one for each column."""
    weighted = x if weights is None else x * weights[:, None]
    gram = weighted.T @ x
    np.einsum("ii->i", gram)[:] += ridge
    return solve(gram, weighted.T @ y)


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
