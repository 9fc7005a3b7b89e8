"""Least squares for formulas that fail on a few rows. Predictors are the rows of a matrix, with no missing values."""

from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask, centred_rows, order_statistic
from colsel_lint.stats.least_squares import solve

FITTED_SHARE = 0.75  # of the rows. A trimmed fit's typical error is the one that this share stays within
INLIER_ERRORS = 4  # a row within so many typical errors agrees with the fit; normal errors all but never go beyond
OUTLIER_ERRORS = 3.3  # a residual of so many typical errors (3.8 standard deviations) makes trimming worth a try
FLOAT_NOISE = 1e-11  # of the target's mean deviation: the least error that the normal equations can tell from none
NEGLIGIBLE = 1e-4  # of the usual step between rows. With no larger error, trimming only costs a sparse column its rows
HIGH_LEVERAGE = 0.3  # a row with this hat value may have pulled the fit onto itself, and hidden its own error
CENTRAL_SHARE = 0.9  # trimming starts from this share of the rows, so that 5% of typos are left out with room to spare
TIED_SHARE = 0.05  # a target with this share of its rows at one value may be a dummy
MOST_STEPS = 8  # of concentration; an exact fit takes two or three
CONVERGED = 0.9  # a step that leaves more of the typical error than this is the last


class TrimmedFit(NamedTuple):
    residuals: Floats
    typical: float  # three quarters of the residuals are smaller
    inliers: Mask


class _Fit(NamedTuple):
    residuals: Floats
    sizes: Floats  # of the residuals
    typical: float


def trimmed_fit(predictors: Floats, y: Floats) -> TrimmedFit:
    """Fits the best three quarters of the rows, and then takes back every row that agrees with them.

    This is least trimmed squares by concentration steps (Rousseeuw and Van Driessen, 2006), from one start.
    """
    # The rows of `system` are the intercept, the predictors and the target, in units of their mean deviations.
    system = centred_rows(np.concatenate([y[None], predictors, y[None]]))
    deviations = np.abs(system).sum(axis=1, keepdims=True) / len(y)
    system /= np.where(deviations > 0, deviations, 1)
    system[0] = 1
    target, unit = system[-1], float(deviations[-1, 0])

    fit = _fit_on(system, system)
    largest = fit.sizes.max()
    if largest < NEGLIGIBLE * order_statistic(np.abs(target[1:] - target[:-1]), 0.5):
        return TrimmedFit(fit.residuals * unit, fit.typical * unit, np.ones(len(y), bool))
    if fit.typical > FLOAT_NOISE:
        leverages = _leverages(system[:-1])
        if leverages.max() > HIGH_LEVERAGE or largest > OUTLIER_ERRORS * fit.typical:
            distances = np.abs(system[1:]).max(axis=0)
            is_central = distances <= order_statistic(distances, CENTRAL_SHARE)
            is_central &= leverages <= order_statistic(leverages, CENTRAL_SHARE)
            fit = _trim(system, fit, is_central)
    return TrimmedFit(fit.residuals * unit, fit.typical * unit, fit.sizes <= INLIER_ERRORS * fit.typical)


def _trim(system: Floats, fit: _Fit, start: Mask) -> _Fit:
    def refit(rows: Mask) -> _Fit:
        return _fit_on(system.compress(rows, axis=1), system)

    # Drop only the worst rows first. That keeps the rare levels of a set of dummies, which look like outliers.
    target = system[-1]
    if np.count_nonzero(target == target[0]) > TIED_SHARE * len(target):
        for _ in range(2):
            kept = fit.sizes <= max(OUTLIER_ERRORS * fit.typical, fit.sizes.max() / 2)
            if kept.all():
                break
            fit = refit(kept)
    trimmed = refit(start)
    for _ in range(MOST_STEPS):
        before = trimmed.typical
        trimmed = refit(trimmed.sizes <= trimmed.typical)
        if trimmed.typical > CONVERGED * before:
            break
    return refit(trimmed.sizes <= INLIER_ERRORS * trimmed.typical) if trimmed.typical < fit.typical else fit


def _fit_on(part: Floats, system: Floats) -> _Fit:
    """Fits the last row of `part` on the others, and gives the residuals for the whole `system`."""
    products = part[:-1] @ part.T
    residuals = system[-1] - solve(products[:, :-1], products[:, -1]) @ system[:-1]
    sizes = np.abs(residuals)
    return _Fit(residuals, sizes, max(order_statistic(sizes, FITTED_SHARE), FLOAT_NOISE))


def _leverages(design: Floats) -> Floats:
    inverse = solve(design @ design.T, np.eye(len(design)))
    leverages: Floats = (inverse @ design * design).sum(axis=0)
    return leverages
