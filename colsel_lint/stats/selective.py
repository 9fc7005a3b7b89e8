"""Tests and intervals for least-squares slopes, given that their columns were selected on the same rows.

Move the target along the one direction that changes a slope's estimate. The selection stays the same only within some
windows, so given the selection the estimate is a normal variable truncated to them (Lee, Sun, Sun and Taylor, 2016).
Columns and target are centred throughout.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, log

import numpy as np
from scipy.special import fdtrc, log_ndtr

from colsel_lint.stats.arrays import Floats, Indices

Window = tuple[float, float]  # how far the estimate may move down and up

# A narrow window can hide even an overwhelming effect. So this share of the error rate goes to a test that holds for
# every possible selection at once, which also keeps each interval finite.
SIMULTANEOUS_SHARE = 0.1
_GRID = np.sinh(np.linspace(-1, 1, 4001) * np.arcsinh(300))  # standard errors, densest near the estimate


@dataclass(frozen=True)
class Verdict:
    p_value: float
    low: float | None = None  # of the 95% interval
    high: float | None = None


def windows_of_top_correlations(x: Floats, y: Floats, kept: Indices) -> list[list[Window]]:
    """For each kept column, when the columns of `x`, of equal length, with the largest |x·y| are kept."""
    inverse = np.linalg.inv(x[:, kept].T @ x[:, kept])
    others = np.delete(x, kept, axis=1)
    strengths, rivals = x[:, kept].T @ y, others.T @ y
    drift = others.T @ x[:, kept] @ inverse / inverse.diagonal()
    rivals, drift = np.append(rivals, -rivals), np.vstack([drift, -drift])
    windows = []
    for index, strength in enumerate(strengths):
        # The other kept columns do not move. No rival may pass the weakest of them, nor this column, of either sign.
        weakest, rate = np.abs(np.delete(strengths, index)).min(initial=np.inf), 1 / inverse[index, index]
        each_sign = (
            _window(
                np.concatenate([[sign * strength], sign * strength - rivals, weakest - rivals]),
                np.concatenate([[sign * rate], sign * rate - drift[:, index], -drift[:, index]]),
                abs(strength),
                rate,
            )
            for sign in (1, -1)
        )
        windows.append([window for window in each_sign if window])
    return windows


def windows_of_lasso(x: Floats, y: Floats, kept: Indices, signs: Floats, alpha: float) -> list[list[Window]]:
    """For each kept column, given the kept set and the others' signs. `alpha` is scikit-learn's."""
    penalty, inverse = alpha * len(y), np.linalg.inv(x[:, kept].T @ x[:, kept])
    slopes, others = inverse @ (x[:, kept].T @ y), np.delete(x, kept, axis=1)
    unexplained, through = others.T @ (y - x[:, kept] @ slopes), others.T @ x[:, kept] @ inverse
    windows: list[list[Window]] = [[] for _ in kept]
    for index, found in enumerate(windows):
        for flip in (1, -1):
            trial = signs.copy()
            trial[index] *= flip
            if (np.abs(unexplained + penalty * through @ trial) <= penalty * (1 + 1e-9)).all():
                shrunk = slopes - penalty * inverse @ trial
                rates = inverse[:, index] / inverse[index, index]
                if window := _window(trial * shrunk, trial * rates, float(np.abs(shrunk).max()), 1.0):
                    found.append(window)
    return windows


def _window(slack: Floats, rates: Floats, usual_slack: float, usual_rate: float) -> Window | None:
    """The moves for which every slack + rate × move stays positive."""
    rising, falling = rates > 1e-10 * usual_rate, rates < -1e-10 * usual_rate
    if (slack[~rising & ~falling] < -1e-9 * usual_slack).any():
        return None
    low = float((-slack[rising] / rates[rising]).max(initial=-np.inf))
    high = float((-slack[falling] / rates[falling]).min(initial=np.inf))
    return (low, high) if low < high else None


def truncated_p(estimate: float, error: float, df: int, windows: Sequence[Window], nulls: Floats) -> Floats:
    """Two-sided p-values for each of these true values. The standard error has `df` degrees of freedom."""

    def log_mass(low: float, high: float) -> Floats:
        start, end = (_normal_score((estimate + move - nulls) / error, df) for move in (low, high))
        upper = start > 0  # work in the lower tail, where logs keep their precision
        start, end = log_ndtr(np.where(upper, -end, start)), log_ndtr(np.where(upper, -start, end))
        with np.errstate(divide="ignore"):
            return np.asarray(end + np.log(-np.expm1(start - end)))

    nothing = np.full(len(nulls), -np.inf)
    below = np.logaddexp.reduce([nothing, *(log_mass(low, min(high, 0)) for low, high in windows if low < 0)])
    above = np.logaddexp.reduce([nothing, *(log_mass(max(low, 0), high) for low, high in windows if high > 0)])
    return np.asarray(2 * np.exp(np.minimum(below, above) - np.logaddexp(below, above)))


def _normal_score(t: Floats, df: int) -> Floats:
    """Wallace's approximation to the normal quantile with the same tail as Student's t. It never underflows."""
    return np.asarray(np.sign(t) * np.sqrt(df * np.log1p(t**2 / df)) * (8 * df + 1) / (8 * df + 3))


def simultaneous_p(t: Floats, df: int, rank: int, log_choices: float) -> Floats:
    """Valid whichever slope of whichever submodel is picked: the better of Scheffé's and Bonferroni's bounds."""
    bonferroni = np.exp((log(2) + log_ndtr(-np.abs(_normal_score(t, df))) + log_choices).clip(max=0))
    scheffe = fdtrc(rank, df, t**2 / rank)
    return np.asarray(np.minimum(bonferroni, scheffe))


def log_choices(columns: int, kept: int | None) -> float:
    """The log of how many slopes a selection of `kept` columns, or of any number, could lead to."""
    return log(columns) + (columns - 1) * log(2) if kept is None else log(kept * comb(columns, kept))


def after_selection(
    estimate: float, error: float, df: int, windows: Sequence[Window], rank: int, choices: float, level: float = 0.05
) -> Verdict:
    """`rank` is that of all candidate columns, and `choices` is from `log_choices`."""
    nulls = np.append(estimate + _GRID * error, 0.0)
    conditional = truncated_p(estimate, error, df, windows, nulls) / (1 - SIMULTANEOUS_SHARE)
    simultaneous = simultaneous_p((estimate - nulls) / error, df, rank, choices) / SIMULTANEOUS_SHARE
    p = np.fmin(conditional, simultaneous).clip(max=1)
    accepted = nulls[p >= level]
    if not len(accepted):
        return Verdict(float(p[-1]))
    return Verdict(float(p[-1]), float(accepted.min()), float(accepted.max()))
