"""Correlation, one-way ANOVA and the contingency table's measures, for two columns without missing values.

Categories come as codes: integers from 0, some of which may be unused. A measure that the data leave undefined is NaN.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats

Codes = NDArray[np.intp]


def codes_of(values: NDArray[Any]) -> Codes:
    """Each value's place among the sorted distinct values."""
    return np.unique(values, return_inverse=True)[1]


def ranks_of(codes: Codes) -> Floats:
    """Ranks from 1, with the mean rank for ties. Taking codes lets any subset of rows be ranked without a new sort."""
    counts = np.bincount(codes)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes]


def standardized(values: Floats) -> Floats:
    """Mean 0 and variance 1, whatever the magnitude. The values must vary."""
    centred = np.ldexp(values, -np.frexp(np.abs(values).max())[1])  # a power of two loses no digit
    centred -= centred.mean()
    centred -= centred.mean()  # what rounding left of a large offset
    scores: Floats = centred / math.sqrt(centred @ centred / len(centred))
    return scores


def varies(values: NDArray[Any]) -> bool:
    return len(values) > 1 and bool(values.min() < values.max())


def collision_rate(values: Floats) -> float:
    """The chance that two rows have the same value, and never quite 0. Missing values count as equal."""
    counts = np.unique(values, return_counts=True)[1]
    return max(int(counts @ (counts - 1)), 1) / max(len(values) * (len(values) - 1), 1)


class Correlation(NamedTuple):
    r: float
    rows: int

    @property
    def p_value(self) -> float:
        """Two-sided, from Student's t."""
        from scipy.special import betainc

        return float(betainc(self.rows / 2 - 1, 0.5, (1 - self.r) * (1 + self.r))) if self.rows > 2 else math.nan


def pearson(x: Floats, y: Floats) -> Correlation:
    if not (varies(x) and varies(y)):
        return Correlation(math.nan, len(x))
    return pearson_of_scores(standardized(x), standardized(y))


def pearson_of_scores(x: Floats, y: Floats) -> Correlation:
    """For columns that are standardized already, as they are when each enters many pairs."""
    return Correlation(max(-1.0, min(float(x @ y) / len(x), 1.0)), len(x))


def spearman(x: Floats, y: Floats) -> Correlation:
    return pearson(ranks_of(codes_of(x)), ranks_of(codes_of(y)))


class Anova(NamedTuple):
    between: float  # sums of squares, of the standardized values
    within: float
    df_between: int
    df_within: int

    @property
    def f(self) -> float:
        if self.df_between < 1 or self.df_within < 1:
            return math.nan
        return self.between / self.df_between * self.df_within / self.within if self.within else math.inf

    @property
    def p_value(self) -> float:
        from scipy.special import fdtrc

        return float(fdtrc(self.df_between, self.df_within, self.f))

    @property
    def eta_squared(self) -> float:
        """The share of the variance that lies between the groups."""
        return self.between / (self.between + self.within)

    @property
    def eta_squared_corrected(self) -> float:
        """Less what so many groups explain by chance (Kelley's ε², the adjusted R²), and not below 0."""
        if math.isnan(self.f):
            return math.nan
        return max(0.0, 1 - (1 - self.eta_squared) * (self.df_between + self.df_within) / self.df_within)


def anova(values: Floats, groups: Codes) -> Anova:
    counts = np.bincount(groups)
    used = int(np.count_nonzero(counts))
    if not varies(values):
        return Anova(math.nan, math.nan, used - 1, len(values) - used)
    scores = standardized(values)
    # Measured from one of its own values, a group of equal values has a spread of exactly 0.
    anchors = np.zeros(len(counts))
    anchors[groups] = scores
    offsets = scores - anchors[groups]
    shifts = np.bincount(groups, offsets) / np.maximum(counts, 1)
    residuals = offsets - shifts[groups]
    return Anova(float(counts @ (anchors + shifts) ** 2), float(residuals @ residuals), used - 1, len(values) - used)


class Crosstab(NamedTuple):
    """A contingency table as its filled cells, so that two many-level categories take no more room than the rows."""

    observed: Floats  # of each filled cell
    expected: Floats  # in the same cells, were the columns independent
    first: Floats  # rows at each level that occurs
    second: Floats

    @property
    def rows(self) -> int:
        return int(self.first.sum())

    @property
    def df(self) -> int:
        return (len(self.first) - 1) * (len(self.second) - 1)

    @property
    def least_expected(self) -> float:
        """Below about 5, the p-value of χ² is rough."""
        return float(self.first.min() * self.second.min() / self.rows)

    @property
    def chi2(self) -> float:
        filled = float(((self.observed - self.expected) ** 2 / self.expected).sum())
        if len(self.observed) == len(self.first) * len(self.second):
            return filled
        return filled + self.rows - float(self.expected.sum())  # an empty cell adds its expected count

    @property
    def chi2_yates(self) -> float:
        """With the continuity correction, which applies to a 2 × 2 table only."""
        if self.df != 1:
            return self.chi2
        deviation = max(abs(self.observed[0] - self.expected[0]) - 0.5, 0)  # the same in all four cells
        return float(deviation**2 * self.rows * (1 / self.first).sum() * (1 / self.second).sum())

    def p_value(self, *, yates: bool = False) -> float:
        from scipy.special import chdtrc

        return float(chdtrc(self.df, self.chi2_yates if yates else self.chi2)) if self.df else math.nan

    @property
    def phi(self) -> float:
        """√(χ²/n): unsigned, and able to pass 1 in a table larger than 2 × 2."""
        return math.sqrt(self.chi2 / self.rows)

    @property
    def contingency_coefficient(self) -> float:
        return math.sqrt(self.chi2 / (self.chi2 + self.rows))

    @property
    def cramers_v(self) -> float:
        smaller = min(len(self.first), len(self.second))
        return min(self.phi / math.sqrt(smaller - 1), 1.0) if self.df else math.nan

    @property
    def cramers_v_corrected(self) -> float:
        """With Bergsma's bias correction: near 0 for unrelated columns, however many levels they have."""
        free = (len(self.first) - 1, len(self.second) - 1)
        if not self.df or max(free) == self.rows - 1:
            return math.nan
        excess = max(self.chi2 / self.rows - self.df / (self.rows - 1), 0.0)
        return min(math.sqrt(excess / min(k - k**2 / (self.rows - 1) for k in free)), 1.0)


def crosstab(first: Codes, second: Codes) -> Crosstab:
    """The table of two columns, which must have at least one row."""
    down, across = np.bincount(first).astype(np.float64), np.bincount(second).astype(np.float64)
    keys = first * len(across) + second
    if len(down) * len(across) <= len(keys):  # counting beats sorting while the full table is small
        counts = np.bincount(keys)
        cells = np.flatnonzero(counts)
        observed = counts[cells]
    else:
        cells, observed = np.unique(keys, return_counts=True)
    expected = down[cells // len(across)] * across[cells % len(across)] / len(keys)
    return Crosstab(observed.astype(np.float64), expected, down[down > 0], across[across > 0])
