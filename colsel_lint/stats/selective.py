"""Tests of a coefficient, given that its model was selected on the same rows.

Move the data along the one direction that changes the estimate. The selection stays the same only within some windows,
so given the selection the estimate is a normal variable truncated to them (Lee, Sun, Sun and Taylor, 2016).
Positions and windows are in standard errors from zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import numpy as np
from scipy.special import chdtrc, fdtrc, log_ndtr, stdtr, stdtrit

from colsel_lint.stats.arrays import Floats

Window = tuple[float, float]

LEVEL = 0.05
PROBE_STEP = 1.0  # standard errors between the first probes of a line; a narrower window elsewhere may be missed
PROBE_REACH = 4.0  # around zero and around the estimate; the normal density is negligible beyond
# A window's edge is bisected to this share of its distance from the estimate, or of one standard error if that is less.
EDGE_PRECISION = 0.07
NEAREST_EDGE = 0.01
FURTHEST_LIMIT = 20.0  # standard errors; a confidence limit that is further from the estimate counts as infinite
_LIMIT_GRID = np.sinh(np.linspace(-1, 1, 4001) * np.arcsinh(FURTHEST_LIMIT))


@dataclass(frozen=True)
class WaldTest:
    """An ordinary test. That of several coefficients at once, such as a category's, has only a p-value."""

    p_value: float
    estimate: float | None = None
    error: float = 0.0
    df: float = inf

    @classmethod
    def of(cls, estimate: float, error: float, df: float) -> "WaldTest":
        return cls(float(2 * stdtr(df, -abs(estimate) / error)), float(estimate), float(error), df)

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        if self.estimate is None:
            return -inf, inf
        reach = float(stdtrit(self.df, 1 - level / 2)) * self.error
        return self.estimate - reach, self.estimate + reach


@dataclass(frozen=True)
class AdjustedTest:
    p_value: float
    low: float = -inf
    high: float = inf


def joint_p(statistic: float, coefficients: int, df: float) -> float:
    """For a Wald statistic: by χ², or by F if the dispersion was estimated with `df` degrees of freedom."""
    return float(chdtrc(coefficients, statistic) if df == inf else fdtrc(coefficients, df, statistic / coefficients))


def find_windows(is_selected: Callable[[float], bool], observed: float, lowest: float = -inf) -> list[Window]:
    """Where on a line the selection is the observed one. Beyond the outermost probes it is taken not to change."""
    near = np.arange(-PROBE_REACH, PROBE_REACH + PROBE_STEP / 2, PROBE_STEP)
    around_zero = near + observed % PROBE_STEP - PROBE_STEP * (observed < 0)
    positions = [*(observed + near), *around_zero[np.abs(around_zero - observed) > PROBE_REACH + PROBE_STEP / 2]]
    probes = [(at, at == observed or is_selected(at)) for at in sorted(map(float, positions)) if at > lowest]
    edges = [lowest] if probes[0][1] else []
    for (low, inside), (high, next_inside) in pairwise(probes):
        if inside == next_inside:
            continue
        while high - low > _edge_tolerance(min(abs(low - observed), abs(high - observed))):
            middle = (low + high) / 2
            low, high = (middle, high) if is_selected(middle) == inside else (low, middle)
        edges.append((low + high) / 2)
    if probes[-1][1]:
        edges.append(inf)
    return list(zip(edges[::2], edges[1::2], strict=True))


def _edge_tolerance(distance: float) -> float:
    return max(EDGE_PRECISION * min(distance, 1.0), NEAREST_EDGE)


def truncated_p(observed: float, df: float, windows: Sequence[Window], means: Floats) -> Floats:
    """Two-sided p-values for each of these true values. The standard error has `df` degrees of freedom."""

    def log_mass(low: float, high: float) -> Floats:
        start, end = _normal_score(low - means, df), _normal_score(high - means, df)
        upper = start > 0  # work in the lower tail, where logs keep their precision
        start, end = log_ndtr(np.where(upper, -end, start)), log_ndtr(np.where(upper, -start, end))
        with np.errstate(divide="ignore"):
            return np.asarray(end + np.log(-np.expm1(start - end)))

    below = np.logaddexp.reduce([log_mass(low, min(high, observed)) for low, high in windows if low < observed])
    above = np.logaddexp.reduce([log_mass(max(low, observed), high) for low, high in windows if high > observed])
    return np.asarray(2 * np.exp(np.minimum(below, above) - np.logaddexp(below, above)))


def _normal_score(t: Floats, df: float) -> Floats:
    """Wallace's approximation to the normal quantile with the same tail as Student's t. It never underflows."""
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
