"""The evidence behind a high VIF: the diagnostics of Belsley, Kuh and Welsch (1980), and a confidence interval."""

import math

import numpy as np

from colsel_lint.stats.arrays import Floats

FARTHEST_BOUND = 1e6  # times the VIF; the bisection starts there, and a bound beyond it is given as infinite
BOUND_PRECISION = 1e-6  # relative, and finer than a bound is ever printed


def condition_indices(gram: Floats) -> tuple[Floats, Floats]:
    """Condition indices, rising from 1, and variance proportions, from a design's cross-products XᵀX.

    `proportions[i, j]` is the share of the variance of coefficient j that goes with index i, so each column adds up
    to 1. The design's columns are scaled to unit length here; centring and an intercept are the caller's choice.
    Cross-products square the condition number, so an exact relation reads as an index of 10⁷ or so, not infinity.
    """
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > 0, lengths, 1.0)
    values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    values, vectors = values[::-1], vectors[:, ::-1]
    values = np.maximum(values, max(values[0], 1.0) * len(values) * np.finfo(np.float64).eps)
    variances = vectors.T**2 / values[:, None]
    return np.sqrt(values[0] / values), variances / variances.sum(axis=0)


def vif_interval(vif: float, rows: int, others: int, level: float = 0.95) -> tuple[float, float]:
    """A confidence interval for the population's VIF of a column regressed on `others` columns and an intercept.

    It inverts the sampling distribution of R² for independent, normal rows. So it never falls below 1, and its lower
    end discounts what the number of columns alone explains. The upper end is raised to `vif` where that discount
    would leave the measured value outside. With no residual degree of freedom nothing is known: (1, inf).
    """
    from statistics import NormalDist

    if others == 0:
        return 1.0, 1.0
    if rows - others - 1 < 1 or not math.isfinite(vif):
        return 1.0, math.inf
    z = NormalDist().inv_cdf((1 + level) / 2)
    # A VIF below what unrelated columns give on average is luck, and must not shrink the interval to a point.
    by_chance = (rows - 1) / (rows - others - 1)
    high = _population_vif(-z, max(vif, by_chance), rows, others)
    return _population_vif(z, vif, rows, others), max(high, vif)


def _population_vif(z: float, vif: float, rows: int, others: int) -> float:
    """The population VIF under which the measured one has the normal score `z`. The score falls as it rises."""
    if _normal_score(vif, 1.0, rows, others) <= z:
        return 1.0
    low, high = 1.0, FARTHEST_BOUND * vif
    if _normal_score(vif, high, rows, others) > z:
        return math.inf
    while high > low * (1 + BOUND_PRECISION):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if _normal_score(vif, middle, rows, others) > z else (low, middle)
    return high


def _normal_score(vif: float, population: float, rows: int, others: int) -> float:
    """Where `vif` lies in its sampling distribution, in standard deviations of a normal one.

    VIF − 1 is the explained sum of squares over the residual one. The first is taken for a scaled χ² with the same
    mean and variance, which makes the ratio an F; the cube root of an F is nearly a ratio of normal variables.
    """
    signal, residual_df = population - 1, rows - others - 1
    mean = others + (rows - 1) * signal
    explained_df = mean**2 / (others + (rows - 1) * signal * (signal + 2))
    root = math.cbrt(max(vif - 1, 0.0) * residual_df / mean)
    above, below = 2 / (9 * explained_df), 2 / (9 * residual_df)
    return ((1 - below) * root - (1 - above)) / math.sqrt(below * root**2 + above)
