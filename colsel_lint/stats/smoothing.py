"""Flexible least squares with no formula: a cubic spline of one column, or a polynomial of a few."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Mask, order_statistic, spread_of

Scale = Literal["plain", "log", "squashed", "squashed hard"]

ROWS_PER_TERM = 5
MOST_KNOTS = 14
MOST_TERMS = 56  # a quintic in three columns
HIGHEST_DEGREE = 8
TRIMMINGS = 3
OUTLYING = 6  # errors beyond so many times their upper quartile are taken for typos
FLATTENING = {"squashed": 2.0, "squashed hard": 0.7}  # spreads from the median at which these scales begin to flatten
RIDGE = 1e-11


@dataclass(frozen=True, eq=False)
class Basis:
    scale: Scale
    centres: Floats
    spreads: Floats
    knots: Floats  # for one column
    powers: Indices  # for several: a row for each term

    def expand(self, columns: Floats) -> Floats:
        """A row for each term, from a row for each column."""
        x = ((np.log(columns) if self.scale == "log" else columns) - self.centres[:, None]) / self.spreads[:, None]
        if self.scale in FLATTENING:
            x = np.arctan(x / FLATTENING[self.scale])
        raised = np.ones((int(self.powers.max()) + 1, *x.shape))
        for power in range(1, len(raised)):
            raised[power] = raised[power - 1] * x
        terms: Floats = raised[self.powers[:, 0], 0]
        for column in range(1, len(x)):
            terms *= raised[self.powers[:, column], column]
        past_knots = np.maximum(x[0] - self.knots[:, None], 0)
        return np.vstack([terms, past_knots * past_knots * past_knots])


@dataclass(frozen=True, eq=False)
class Smoother:
    basis: Basis
    weights: Floats
    errors: Floats  # of each fitted row, when it is left out of the fit
    inliers: Mask

    @property
    def typical_error(self) -> float:
        return order_statistic(self.errors, 0.75)

    def predict(self, columns: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.weights @ self.basis.expand(columns)


def fit_smoother(columns: Floats, y: Floats) -> Smoother | None:
    """The fit on the scale that predicts left-out rows best. None if the rows are too few for a curved one."""
    scales: list[Scale] = ["plain", "squashed", "squashed hard"]
    if (columns > 0).all():
        scales.append("log")
    bases = filter(None, (_basis(columns, scale) for scale in scales))
    return min((_fit(basis, columns, y) for basis in bases), key=lambda fit: fit.typical_error, default=None)


def _basis(columns: Floats, scale: Scale) -> Basis | None:
    count, rows = columns.shape
    values = np.log(columns) if scale == "log" else columns
    centres = np.array([order_statistic(column, 0.5) for column in values])
    spreads = np.array([spread_of(column) or 1.0 for column in values])
    most_terms = min(MOST_TERMS, rows // ROWS_PER_TERM)
    degrees = range(2, 4 if count == 1 else HIGHEST_DEGREE + 1)
    degree = max((one for one in degrees if math.comb(count + one, one) <= most_terms), default=None)
    if degree is None:
        return None
    basis = Basis(scale, centres, spreads, np.empty(0), _powers(count, degree))
    if count > 1:
        return basis
    distinct = np.unique(basis.expand(columns)[1])
    knots = max(min(MOST_KNOTS, len(distinct) // ROWS_PER_TERM - degree), 0)
    places = np.linspace(0, len(distinct) - 1, knots + 2)[1:-1].astype(int)
    return Basis(scale, centres, spreads, distinct[places], basis.powers)


@cache
def _powers(columns: int, degree: int) -> Indices:
    return np.array([powers for powers in product(range(degree + 1), repeat=columns) if sum(powers) <= degree])


def _fit(basis: Basis, columns: Floats, y: Floats) -> Smoother:
    terms = basis.expand(columns)
    sizes = np.sqrt((terms**2).sum(axis=1)) + 1e-300
    terms /= sizes[:, None]
    inliers = np.ones(len(y), bool)
    for trimming in range(TRIMMINGS + 1):
        kept = terms * inliers
        solved = np.linalg.solve(kept @ kept.T + RIDGE * np.eye(len(terms)), kept)
        weights, leverages = solved @ y, np.einsum("ij,ij->j", solved, kept)
        errors = np.abs(y - weights @ terms) / np.maximum(1 - leverages, RIDGE)
        # Typos bend the first fit, so it is trimmed hardest.
        agreeing = errors <= (OUTLYING if trimming else OUTLYING / 2) * order_statistic(errors, 0.75)
        if (agreeing == inliers).all():
            break
        inliers = agreeing
    return Smoother(basis, weights / sizes, errors, inliers)
