"""Absorbs categories with many levels, so that their dummies are never built (the Frisch–Waugh–Lovell theorem)."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.least_squares import centre_within, least_squares
from colsel_lint.stats.regression import MOST_HALVINGS, MOST_ITERATIONS, Outcome

TOLERANCE = 1e-13  # the relative residual at which conjugate gradients stop; ranks are judged at 1e-9
STEP_TOLERANCE = 1e-5  # the same within an iterative fit, where the next step makes up for an error
MOST_GRADIENT_STEPS = 5_000  # a balanced panel takes two, and workers who seldom change firms some hundreds
CONVERGED = 1e-8  # the relative fall in deviance
LEAST_WEIGHT = 1e-14  # a level with one class has no finite effect, and its rows' weights would reach zero


def partial_out(matrix: Floats, groupings: Sequence[Indices], weights: Floats, tolerance: float = TOLERANCE) -> Floats:
    """The residuals of each column from its weighted regression on the dummies of all the groupings.

    `groupings` come finest first. That one is removed exactly, by its means. The effects of the others solve a much
    smaller system (the Schur complement), for which conjugate gradients are used.
    """
    finest, *others = groupings
    residuals = centre_within(matrix, finest, weights)
    if not others:
        return residuals

    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg

    def unit_dummies(cells: Indices) -> sparse.csr_array:
        """Each has weighted length 1, which also preconditions the system."""
        values = np.bincount(cells, weights)[cells] ** -0.5
        return sparse.csr_array((values, cells, np.arange(len(cells) + 1)))

    fine_dummies = unit_dummies(finest)
    dummies = sparse.hstack([unit_dummies(cells) for cells in others]).tocsr()
    weighted = dummies.multiply(weights[:, None]).T.tocsr()
    gram = (weighted @ dummies).tocsr()
    overlap = (weighted @ fine_dummies).tocsr()
    transposed = overlap.T.tocsr()
    system = LinearOperator(gram.shape, lambda effects: gram @ effects - overlap @ (transposed @ effects), dtype=float)
    for column, original in zip(residuals.T, matrix.T, strict=True):
        allowed = max(tolerance * np.sqrt(weights @ original**2), np.finfo(float).tiny)
        effects, _ = cg(system, weighted @ column, rtol=0, atol=allowed, maxiter=MOST_GRADIENT_STEPS)
        column -= dummies @ effects - fine_dummies @ (transposed @ effects)
    return residuals


def fit_absorbed(matrix: Floats, groupings: Sequence[Indices], outcome: Outcome) -> Floats:
    """The linear predictor of a generalised linear model with these fixed effects, by reweighted least squares.

    The columns of `matrix` are already net of the fixed effects, under the outcome's prior weights.
    """
    if outcome.family == "gaussian":
        y = outcome.y if outcome.offset is None else outcome.y - outcome.offset
        within = partial_out(y[:, None], groupings, outcome.prior_weights)[:, 0]
        return y - within + matrix @ least_squares(matrix, within, outcome.weights)

    predictor = np.full(len(matrix), outcome.starting_intercept)
    likelihood = outcome.likelihood(predictor)
    for _ in range(MOST_ITERATIONS):
        weights = np.maximum(likelihood.working_weights(), LEAST_WEIGHT)
        working_residuals = likelihood.residuals / weights
        # The last step's columns differ from the wanted ones only by small fixed effects, so they are a good start.
        matrix = partial_out(matrix, groupings, weights, STEP_TOLERANCE)
        within = partial_out(working_residuals[:, None], groupings, weights, STEP_TOLERANCE)[:, 0]
        step = working_residuals - within + matrix @ least_squares(matrix, within, weights)
        for _ in range(MOST_HALVINGS):
            trial = outcome.likelihood(predictor + step)
            if trial.deviance <= likelihood.deviance:
                break
            step /= 2
        gain = likelihood.deviance - trial.deviance
        predictor, likelihood = predictor + step, trial
        if gain <= CONVERGED * abs(trial.deviance):
            break
    return predictor
