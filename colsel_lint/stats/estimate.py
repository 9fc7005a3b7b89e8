"""Coefficients to full precision, with their covariance, for equations whose constants will be printed.

The normal equations lose half of the digits where terms are nearly collinear, so this takes the SVD.
"""

import math
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import TINY, Floats

COLLINEAR = 1e-9  # the least singular value, against the greatest, that leaves a coefficient six digits
FLOAT_ERROR = 1e-15  # relative, of a few operations on 64-bit floats


class Estimate(NamedTuple):
    """The coefficients, and last the fitted value at `centres`.

    `covariance` is in units of `errors`, so that it does not overflow for columns of extreme size.
    """

    values: Floats
    centres: Floats
    errors: Floats
    covariance: Floats

    @property
    def intercept(self) -> float:
        return float(self.values[-1] - self.values[:-1] @ self.centres)


def estimate_coefficients(predictors: Floats, y: Floats) -> Estimate | None:
    """Least squares of `y` on the rows of `predictors`. None if they are collinear, or the observations too few."""
    count, rows = predictors.shape
    if rows < count + 2:
        return None
    centres, mean = predictors.sum(axis=1) / rows, y.sum() / rows
    centred, target = predictors - centres[:, None], y - mean
    sizes = np.abs(centred).max(axis=1)
    if not sizes.all():
        return None
    left, singular, right = np.linalg.svd((centred / sizes[:, None]).T, full_matrices=False)
    if singular[-1] < COLLINEAR * singular[0]:
        return None
    coefficients = right.T @ (target @ left / singular) / sizes
    residuals = target - coefficients @ centred
    noise = math.sqrt(residuals @ residuals / (rows - count - 1))
    # Float error does not average out over the rows, as noise does.
    largest = np.abs(y).max() + np.abs(coefficients) @ np.abs(predictors).max(axis=1)
    sigma = max(noise, FLOAT_ERROR * largest * math.sqrt(rows), TINY)
    covariance = np.zeros((count + 1, count + 1))
    covariance[:-1, :-1] = (right.T / singular**2) @ right
    covariance[-1, -1] = 1 / rows
    return Estimate(np.array([*coefficients, mean]), centres, sigma / np.array([*sizes, 1]), covariance)
