"""Flexible least squares with no formula: a cubic spline of one column, or a polynomial of a few."""

import math
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.stats.arrays import TINY, Floats, Indices, Mask, order_statistic, spread_of
from colsel_lint.stats.robust_fit import FITTED_SHARE

Scale = Literal["plain", "log", "squashed", "squashed hard"]

ROWS_PER_TERM = 5  # with fewer, the errors of left-out rows show the fit's variance more than the data's noise
MOST_KNOTS = 14  # enough for two or three waves of a sine
MOST_TERMS = 56  # a quintic in three columns
HIGHEST_DEGREE = 8  # beyond it, a polynomial swings wildly between rows
SPLINE_DEGREE = 3
TRIMMINGS = 3  # refits without the rows that look like typos
OUTLIER_ERRORS = 6  # times the typical error. It is wide, since a smooth fit errs most where rows are sparse
FLATTENING = {"squashed": 2.0, "squashed hard": 0.7}  # spreads from the median at which these scales begin to flatten
RIDGE = 1e-11  # truncated powers are nearly collinear, and this keeps their cross-products positive definite


class SmoothBasis(NamedTuple):
    scale: Scale
    centres: Floats
    spreads: Floats
    powers: Indices  # a row for each term of the polynomial, with the power of each column
    knots: Floats  # of the spline, if there is one column

    def scaled(self, columns: Floats) -> Floats:
        values = np.log(columns) if self.scale == "log" else columns
        x: Floats = (values - self.centres[:, None]) / self.spreads[:, None]
        return np.arctan(x / FLATTENING[self.scale]) if self.scale in FLATTENING else x

    def expand(self, columns: Floats) -> Floats:
        """A row for each term, from a row for each column."""
        x = self.scaled(columns)
        raised = np.ones((int(self.powers.max()) + 1, *x.shape))
        for power in range(1, len(raised)):
            raised[power] = raised[power - 1] * x
        terms: Floats = raised[self.powers[:, 0], 0]
        for column in range(1, len(x)):
            terms *= raised[self.powers[:, column], column]
        if not len(self.knots):
            return terms
        past_knots = np.maximum(x[0] - self.knots[:, None], 0)
        return np.concatenate([terms, past_knots * past_knots * past_knots])


class Smoother(NamedTuple):
    basis: SmoothBasis
    weights: Floats
    errors: Floats  # of each fitted row, when it is left out of the fit
    inliers: Mask

    @property
    def typical_error(self) -> float:
        return order_statistic(self.errors, FITTED_SHARE)

    def predict(self, columns: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.weights @ self.basis.expand(columns)


def fit_smoother(columns: Floats, y: Floats) -> Smoother | None:
    """The fit on the scale that predicts left-out rows best. None if the rows are too few for a curved one."""
    count, rows = columns.shape
    most_terms = min(MOST_TERMS, rows // ROWS_PER_TERM)
    highest = SPLINE_DEGREE if count == 1 else HIGHEST_DEGREE
    degrees = [degree for degree in range(2, highest + 1) if math.comb(count + degree, degree) <= most_terms]
    if not degrees:
        return None
    plain = _polynomial("plain", columns, degrees[-1])
    bases = [plain, plain._replace(scale="squashed"), plain._replace(scale="squashed hard")]
    if (columns > 0).all():
        bases.append(_polynomial("log", np.log(columns), degrees[-1]))
    if count == 1:
        knots = _knots(columns[0], degrees[-1])
        bases = [basis._replace(knots=basis.scaled(knots[None])[0]) for basis in bases]
    fits = filter(None, (_fit(basis, columns, y) for basis in bases))
    return min(fits, key=lambda fit: fit.typical_error, default=None)


def _polynomial(scale: Scale, values: Floats, degree: int) -> SmoothBasis:
    centres = np.array([order_statistic(column, 0.5) for column in values])
    spreads = np.array([spread_of(column) or 1.0 for column in values])
    return SmoothBasis(scale, centres, spreads, _powers(len(values), degree), knots=np.empty(0))


def _knots(column: Floats, degree: int) -> Floats:
    """Equally many distinct values lie between each two."""
    distinct = np.unique(column)
    count = max(min(MOST_KNOTS, len(distinct) // ROWS_PER_TERM - degree), 0)
    knots: Floats = distinct[np.linspace(0, len(distinct) - 1, count + 2)[1:-1].astype(int)]
    return knots


@cache
def _powers(columns: int, degree: int) -> Indices:
    return np.array([powers for powers in product(range(degree + 1), repeat=columns) if sum(powers) <= degree])


def _fit(basis: SmoothBasis, columns: Floats, y: Floats) -> Smoother | None:
    """None if the terms overflow on this scale."""
    terms = basis.expand(columns)
    sizes = np.sqrt(np.einsum("ij,ij->i", terms, terms)) + TINY
    if not np.isfinite(sizes).all():
        return None
    terms /= sizes[:, None]
    ridge = RIDGE * np.eye(len(terms))
    kept, inliers = terms, np.ones(len(y), bool)
    for trimming in range(TRIMMINGS + 1):
        # The inverse of the Cholesky factor makes the terms orthonormal, which gives the leverages too.
        whitening = np.linalg.inv(np.linalg.cholesky(kept @ kept.T + ridge))
        orthonormal = whitening @ kept
        weights, leverages = orthonormal @ y @ whitening, np.einsum("ij,ij->j", orthonormal, orthonormal)
        errors = np.abs(y - weights @ terms) / np.maximum(1 - leverages, RIDGE)
        # Typos bend the first fit, so it is trimmed hardest.
        reach = OUTLIER_ERRORS if trimming else OUTLIER_ERRORS / 2
        agreeing = errors <= reach * order_statistic(errors, FITTED_SHARE)
        if (agreeing == inliers).all():
            break
        kept, inliers = terms * agreeing, agreeing
    return Smoother(basis, weights / sizes, errors, inliers)
