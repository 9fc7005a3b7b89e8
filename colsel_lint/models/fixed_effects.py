"""Absorbs categories with many levels, so that their dummies are never built (the Frisch–Waugh–Lovell theorem)."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.regression import Outcome, least_squares

SOLVED = 1e-13  # the relative residual at which conjugate gradients stop; ranks are judged at 1e-9
SOLVED_FOR_A_STEP = 1e-5  # within a fit, where the next step makes up for an error
MOST_GRADIENT_STEPS = 5_000  # a balanced panel takes two, and workers who seldom change firms some hundreds
MOST_ITERATIONS = 60
CONVERGED = 1e-8  # the relative fall in deviance
MOST_HALVINGS = 20
LEAST_WEIGHT = 1e-14  # a level with one class has no finite effect, and its rows' weights would reach zero


def within(matrix: Floats, groupings: Sequence[Indices], weights: Floats, solved: float = SOLVED) -> Floats:
    """The residuals of each column from its weighted regression on the dummies of all the groupings."""
    residuals = np.array(matrix, order="F")
    if len(groupings) == 1:
        (cells,) = groupings
        totals = np.bincount(cells, weights)
        for column in residuals.T:
            column -= (np.bincount(cells, weights * column) / totals)[cells]
        return residuals

    from scipy import sparse
    from scipy.sparse.linalg import cg

    rows = np.arange(len(matrix))
    # Scaling each dummy to length 1 is the preconditioner.
    scaled = [sparse.csr_array((np.bincount(cells, weights)[cells] ** -0.5, (rows, cells))) for cells in groupings]
    dummies = sparse.hstack(scaled).tocsr()
    weighted = dummies.multiply(weights[:, None]).T.tocsr()
    gram = (weighted @ dummies).tocsr()
    for column in residuals.T:
        length = np.sqrt(weights @ column**2)
        effects, _ = cg(gram, weighted @ column, rtol=0, atol=solved * length + 1e-300, maxiter=MOST_GRADIENT_STEPS)
        column -= dummies @ effects
    return residuals


def fit_absorbed(matrix: Floats, groupings: Sequence[Indices], outcome: Outcome) -> Floats:
    """The linear predictor of a generalised linear model with these fixed effects, by reweighted least squares."""
    predictor = np.full(len(matrix), outcome.first_guess)
    expansion = outcome.expand(predictor)
    steps, solved = (1, SOLVED) if outcome.family == "gaussian" else (MOST_ITERATIONS, SOLVED_FOR_A_STEP)
    for _ in range(steps):
        weights = np.maximum(expansion.curvature(np.ones((len(matrix), 1)))[:, 0], LEAST_WEIGHT)
        working = expansion.residuals / weights
        # The last step's residuals differ from the columns only by fixed effects, so they are a good start.
        residuals = within(np.column_stack([working, matrix]), groupings, weights, solved)
        response, matrix = residuals[:, 0], residuals[:, 1:]
        step = working - response + matrix @ least_squares(matrix, response, weights)
        for _ in range(MOST_HALVINGS):
            trial = outcome.expand(predictor + step)
            if trial.deviance <= expansion.deviance:
                break
            step /= 2
        gain = expansion.deviance - trial.deviance
        predictor, expansion = predictor + step, trial
        if gain <= CONVERGED * abs(trial.deviance):
            break
    return predictor
