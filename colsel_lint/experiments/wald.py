"""Wald tests of each column in a least-squares or logistic fit, with ordinary or cluster-robust errors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr

from colsel_lint.experiments import linear
from colsel_lint.experiments.design import Design, Target, encoded, standardized
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.selective_splits import Slope

MOST_JACKKNIFED = 100  # with more clusters the plain sandwich is as good


def slopes(design: Design, target: Target, clusterings: Sequence[Indices] = ()) -> dict[str, Slope]:
    """A test for each column that has a slope of its own.

    With `clusterings`, each a code for every row, no error is less than the sum of their robust ones.
    """
    raw, owners = encoded(design, baseline=True)
    if len(raw) <= raw.shape[1] + 1:
        raise CannotMeasure(f"{raw.shape[1]:,} slopes cannot be tested on {len(raw):,} rows")
    x = standardized(raw)
    own = linear.independent_columns(x)
    x, scale, owners = linear.with_constant(x[:, own]), raw.std(axis=0)[own], np.append(-1, owners[own])
    weights, residuals, probabilities = _fit(x, target)
    matrix = _information(x, probabilities)
    inverse, left = linear.solve(matrix, np.eye(len(matrix))), len(x) - x.shape[1]
    covariance = inverse if target.classes else inverse * (residuals**2).sum() / left
    errors, df = np.sqrt(covariance.diagonal()), np.inf if target.classes else float(left)
    if clusterings:
        robust = sum(_robust_variances(x, residuals, probabilities, matrix, inverse, codes) for codes in clusterings)
        errors, df = np.maximum(errors, np.sqrt(robust)), min(df, *(float(codes.max()) for codes in clusterings))
    each_p, owners = 2 * stdtr(df, -np.abs(weights) / errors), np.tile(owners, residuals.shape[1])

    tests = {}
    for column in np.unique(owners[owners >= 0]):
        at, name = np.flatnonzero(owners == column), design.names[column]
        if len(at) == 1 and not design.categorical[column]:
            unit = scale[at[0] - 1]
            tests[name] = Slope(float(each_p[at[0]]), float(weights[at[0]] / unit), float(errors[at[0]] / unit), df)
            continue
        wald = weights[at] @ linear.solve(covariance[np.ix_(at, at)], weights[at])
        joint = chdtrc(len(at), wald) if target.classes else fdtrc(len(at), left, wald / len(at))
        # A robust joint test needs more clusters than there often are; Bonferroni's bound does not.
        tests[name] = Slope(float(max(joint, min(each_p[at].min() * len(at), 1.0) if clusterings else 0.0)))
    return tests


def _fit(x: Floats, target: Target) -> tuple[Floats, Floats, Floats | None]:
    """Weights, class by class; residuals; and for classes the probabilities."""
    if not target.classes:
        y = target.indicators() - target.values.mean()
        weights = linear.solve(x.T @ x, x.T @ y)
        residuals = y - x @ weights
        if (residuals**2).sum() <= 1e-16 * (y**2).sum():
            raise CannotMeasure("the kept columns give the target exactly")
        return weights[:, 0], residuals, None
    present, codes = np.unique(target.codes, return_inverse=True)
    if len(present) < 2:
        raise CannotMeasure("the rows hold one class only")
    fit = linear.newton(x, codes, len(present))
    if fit.deviance < 0.1 or not fit.converged:
        raise CannotMeasure("the kept columns separate the classes, so a logistic fit has no p-values")
    return fit.weights.T.ravel(), (codes[:, None] == np.arange(1, len(present))) - fit.probabilities, fit.probabilities


def _information(x: Floats, probabilities: Floats | None) -> Floats:
    return x.T @ x if probabilities is None else linear.information(x, probabilities)


def _robust_variances(
    x: Floats, residuals: Floats, probabilities: Floats | None, matrix: Floats, inverse: Floats, codes: Indices
) -> Floats:
    """Sums the squared moves of the weights as each cluster is left out."""
    scores, clusters = (residuals[:, :, None] * x[:, None, :]).reshape(len(x), -1), int(codes.max()) + 1
    if clusters == len(x) and residuals.shape[1] == 1:
        variance = 1.0 if probabilities is None else (probabilities * (1 - probabilities))[:, 0]
        leverage = (x @ inverse * x).sum(axis=1) * variance
        moves = scores @ inverse / (1 - leverage).clip(1e-6)[:, None]
    elif clusters <= MOST_JACKKNIFED:
        moves = np.empty((clusters, len(matrix)))
        for cluster in range(clusters):
            rows = codes == cluster
            own = _information(x[rows], None if probabilities is None else probabilities[rows])
            moves[cluster] = linear.solve(matrix - (1 - 1e-8) * own, scores[rows].sum(axis=0))
    else:
        sums = np.column_stack([np.bincount(codes, score) for score in scores.T])
        moves = sums @ inverse * np.sqrt(clusters / (clusters - 1) * (len(x) - 1) / (len(x) - x.shape[1]))
    return np.asarray((moves**2).sum(axis=0))
