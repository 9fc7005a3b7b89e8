"""Tests of a coefficient, given that its model was selected on the same rows.

Move the data along the one direction that changes the estimate. The selection stays the same only within some windows,
so given the selection the estimate is a normal variable truncated to them (Lee, Sun, Sun and Taylor, 2016).
Positions and windows are in standard errors from zero.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, log_ndtr, stdtr, stdtrit

from colsel_lint.stats.arrays import Floats

Window = tuple[float, float]

LEVEL = 0.05  # of tests, and of 95% intervals
PROBE_STEP = 1.0  # standard errors between the first probes of a line; a narrower window elsewhere may be missed
PROBE_REACH = 4.0  # around zero and around the estimate; the normal density is negligible beyond
# A window's edge is bisected to this share of its distance from the estimate, or of one standard error if that is less.
EDGE_PRECISION = 0.07
FINEST_EDGE = 0.01  # but to no less than this
FURTHEST_LIMIT = 20.0  # standard errors; a confidence limit that is further from the estimate counts as infinite
# The candidates for a confidence limit, as distances from the estimate. They are densest near it.
_LIMIT_GRID = np.sinh(np.linspace(-1, 1, 4001) * np.arcsinh(FURTHEST_LIMIT))


class WaldTest(NamedTuple):
    """An ordinary test. That of several coefficients at once, such as a category's, has only a p-value."""

    p_value: float
    estimate: float | None = None
    error: float = 0.0  # the standard error
    df: float = inf

    @classmethod
    def of(cls, estimate: float, error: float, df: float) -> "WaldTest":
        return cls(float(2 * stdtr(df, -abs(estimate) / error)), float(estimate), float(error), df)

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        if self.estimate is None:
            return -inf, inf
        margin = float(stdtrit(self.df, 1 - level / 2)) * self.error
        return self.estimate - margin, self.estimate + margin


class AdjustedTest(NamedTuple):
    p_value: float
    low: float = -inf
    high: float = inf


def joint_p(statistic: float, coefficients: int, df: float) -> float:
    """For a Wald statistic: by χ², or by F if the dispersion was estimated with `df` degrees of freedom."""
    return float(chdtrc(coefficients, statistic) if df == inf else fdtrc(coefficients, df, statistic / coefficients))


def find_windows(is_selected: Callable[[float], bool], observed: float, lowest: float = -inf) -> list[Window]:
    """Where on a line the selection is the observed one. Beyond the outermost probes it is taken not to change."""
    positions = [position for position in _probe_positions(observed) if position > lowest]
    probes = [(position, position == observed or is_selected(position)) for position in positions]
    edges = [lowest] if probes[0][1] else []
    for (low, low_is_inside), (high, high_is_inside) in pairwise(probes):
        if low_is_inside == high_is_inside:
            continue
        while high - low > _edge_tolerance(low, high, observed):
            middle = (low + high) / 2
            if is_selected(middle) == low_is_inside:
                low = middle
            else:
                high = middle
        edges.append((low + high) / 2)
    if probes[-1][1]:
        edges.append(inf)
    return list(zip(edges[::2], edges[1::2], strict=True))


def _probe_positions(observed: float) -> list[float]:
    """One grid through the estimate, of which only the parts around the estimate and around zero are used."""
    steps = np.arange(-PROBE_REACH, PROBE_REACH + PROBE_STEP / 2, PROBE_STEP)
    around_zero = steps + np.fmod(observed, PROBE_STEP)
    is_new = np.abs(around_zero - observed) > PROBE_REACH + PROBE_STEP / 2
    return sorted([*(observed + steps).tolist(), *around_zero[is_new].tolist()])


def _edge_tolerance(low: float, high: float, observed: float) -> float:
    distance = min(abs(low - observed), abs(high - observed), 1.0)
    return max(EDGE_PRECISION * distance, FINEST_EDGE)


def truncated_p(observed: float, df: float, windows: Sequence[Window], means: Floats) -> Floats:
    """Two-sided p-values for each of these true values. The standard error has `df` degrees of freedom."""

    def log_mass(low: float, high: float) -> Floats:
        start, end = _normal_score(low - means, df), _normal_score(high - means, df)
        is_mirrored = start > 0  # into the lower tail, where logarithms keep their precision
        log_before = log_ndtr(np.where(is_mirrored, -end, start))
        log_through = log_ndtr(np.where(is_mirrored, -start, end))
        with np.errstate(divide="ignore"):
            return np.asarray(log_through + np.log(-np.expm1(log_before - log_through)))

    below = np.logaddexp.reduce([log_mass(low, min(high, observed)) for low, high in windows if low < observed])
    above = np.logaddexp.reduce([log_mass(max(low, observed), high) for low, high in windows if high > observed])
    return np.asarray(2 * np.exp(np.minimum(below, above) - np.logaddexp(below, above)))


def _normal_score(t: Floats, df: float) -> Floats:
    """Wallace's (1959) approximation to the normal quantile with the same tail as Student's t. It never underflows."""
    if df == inf:
        return t
    return np.asarray(np.sign(t) * np.sqrt(df * np.log1p(t**2 / df)) * (8 * df + 1) / (8 * df + 3))


def truncated_test(test: WaldTest, windows: Sequence[Window], level: float = LEVEL) -> AdjustedTest:
    """The p-value for zero, and the true values that the same test does not reject."""
    assert test.estimate is not None
    observed = test.estimate / test.error
    p_value = float(truncated_p(observed, test.df, windows, np.zeros(1))[0])
    means = observed + _LIMIT_GRID
    accepted = np.flatnonzero(truncated_p(observed, test.df, windows, means) >= level)
    if not len(accepted):
        return AdjustedTest(p_value)
    low = -inf if accepted[0] == 0 else float(means[accepted[0] - 1]) * test.error
    high = inf if accepted[-1] == len(means) - 1 else float(means[accepted[-1] + 1]) * test.error
    return AdjustedTest(p_value, low, high)


def truncated_joint_p(observed: float, coefficients: int, df: float, windows: Sequence[Window]) -> float:
    """For several coefficients at once. `observed` is the square root of Wald's statistic (Loftus and Taylor, 2015)."""

    def mass(low: float, high: float) -> float:
        return joint_p(low**2, coefficients, df) - joint_p(high**2, coefficients, df)

    total = sum(mass(low, high) for low, high in windows)
    beyond = sum(mass(max(low, observed), high) for low, high in windows if high > observed)
    return beyond / total if total > 0 else 1.0
