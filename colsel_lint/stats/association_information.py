"""Mutual information in nats, binned and by nearest neighbours, for two columns without missing values."""

import math
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.association import Codes, Crosstab, ranks_of, standardized, varies
from colsel_lint.stats.chance import entropy

MOST_BINS = 10
ROWS_PER_CELL = 5  # of the table of two binned columns; fewer inflate the estimate
NEIGHBOURS = 3  # as in scikit-learn
TIE_BREAKING_NOISE = 1e-8  # in standard deviations


def bins_of(codes: Codes, bins: int | None = None) -> Codes:
    """Bins of about equal count, from the codes of a number. Ties share a bin, and few distinct values stay apart."""
    if bins is None:
        bins = min(MOST_BINS, max(2, math.isqrt(len(codes) // ROWS_PER_CELL)))
    if np.count_nonzero(np.bincount(codes)) <= bins:
        return codes
    return ((ranks_of(codes) - 0.5) * bins / len(codes)).astype(np.intp)


class Information(NamedTuple):
    mutual: float
    first_entropy: float
    second_entropy: float

    @property
    def symmetric_uncertainty(self) -> float:
        return _share(2 * self.mutual, self.first_entropy + self.second_entropy)

    @property
    def theils_u(self) -> float:
        """The share of the second column's entropy that the first removes."""
        return _share(self.mutual, self.second_entropy)

    @property
    def theils_u_reverse(self) -> float:
        return _share(self.mutual, self.first_entropy)


def information(table: Crosstab) -> Information:
    mutual = float(table.observed @ np.log(table.observed / table.expected)) / table.rows
    return Information(max(mutual, 0.0), entropy(table.first), entropy(table.second))


def neighbour_information(x: Floats, y: Floats, neighbours: int = NEIGHBOURS, seed: int = 0) -> float:
    """Between two numbers, by the first estimator of Kraskov, Stögbauer and Grassberger (2004)."""
    from scipy.spatial import KDTree
    from scipy.special import digamma

    if len(x) <= neighbours or not (varies(x) and varies(y)):
        return math.nan
    rng = np.random.default_rng(seed)
    x, y = _without_ties(x, rng), _without_ties(y, rng)
    points = np.column_stack([x, y])
    radii = KDTree(points).query(points, k=[neighbours + 1], p=np.inf)[0][:, 0]
    margins = digamma(_count_nearer(x, radii)).mean() + digamma(_count_nearer(y, radii)).mean()
    return max(float(digamma(len(x)) + digamma(neighbours) - margins), 0.0)


def neighbour_information_by_group(values: Floats, groups: Codes, neighbours: int = NEIGHBOURS, seed: int = 0) -> float:
    """Between a number and a category, by the estimator of Ross (2014). Levels with a single row are left out."""
    from scipy.special import digamma

    repeated = np.bincount(groups)[groups] > 1
    values, groups = values[repeated], groups[repeated]
    if not varies(values):
        return math.nan
    values = _without_ties(values, np.random.default_rng(seed))
    order = np.lexsort((values, groups))
    values, groups = values[order], groups[order]
    sizes = np.bincount(groups)[groups]
    ranks = np.minimum(neighbours, sizes - 1)
    # In this order, a row's nearest neighbours within its group are among the few rows on either side.
    distances = np.full((len(values), 2 * neighbours), np.inf)
    for step in range(1, neighbours + 1):
        steps = np.where(groups[step:] == groups[:-step], values[step:] - values[:-step], np.inf)
        distances[step:, step - 1] = distances[:-step, -step] = steps
    radii = np.sort(distances, axis=1)[np.arange(len(values)), ranks - 1]
    terms = digamma(ranks) - digamma(sizes) - digamma(_count_nearer(values, radii))
    return max(float(digamma(len(values)) + terms.mean()), 0.0)


def _without_ties(values: Floats, rng: np.random.Generator) -> Floats:
    """Standardized, with a trace of noise: the estimators need distances that are not 0."""
    noisy = standardized(values) + rng.normal(0, TIE_BREAKING_NOISE, len(values))
    # On a binary grid sums and differences are exact, so the neighbour that sets a radius is never counted inside it.
    spacing = 4 * np.spacing(np.abs(noisy).max())
    on_grid: Floats = np.round(noisy / spacing) * spacing
    return on_grid


def _count_nearer(values: Floats, radii: Floats) -> Codes:
    """For each value, how many lie strictly within its radius, itself included."""
    ordered = np.sort(values)
    inside = np.searchsorted(ordered, values + radii, "left") - np.searchsorted(ordered, values - radii, "right")
    return np.asarray(np.maximum(inside, 1), np.intp)


def _share(part: float, whole: float) -> float:
    return min(part / whole, 1.0) if whole > 0 else math.nan
