"""Features that are any weighted sum of nearby targets: a weighted moving average, a smoothing kernel, or MACD.

The weights are fitted by least squares, so the formula needs no name. It counts only if it leaves nothing but rounding.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import FITTED_SHARE, FLOAT_ERROR, Claim, RoundingError
from colsel_lint.leaks.along_time.target_series import TargetSeries
from colsel_lint.leaks.feature_matrix import TINY, centred
from colsel_lint.stats.arrays import Floats, Indices, order_statistic
from colsel_lint.stats.least_squares import least_squares

REACH = 14  # rows before and after the row
FEEDBACK = 2  # earlier values of the feature itself; two give the difference of two exponential means
SCREENED_ROWS = 256
FITTED_ROWS = 1_024
FEWEST_ROWS = 150  # for about 30 weights
LEAST_R2 = 0.7  # of a feature or its changes, from the targets alone
MOST_NOMINEES = 20
REFITS = 2  # each without the rows that fit worst, such as those where the filter starts
SAME_FIT = 1.2  # a shorter filter fits as well if its errors are at most this many times as large
FEWEST_WINS = 30


class LinearFilter(NamedTuple):
    """A weighted sum of the targets from `first` to `last` rows after each row, and of some earlier values."""

    first: int
    last: int
    feedback: int = 0

    @property
    def is_past(self) -> bool:
        return self.last < 0

    def claim(
        self, series: TargetSeries, feature: Floats, own_error: RoundingError, target_error: Floats | float
    ) -> Claim:
        expected, weights = self.fit(series, feature, series.every_row)
        of_targets, of_feature = np.split(np.abs(weights), [len(weights) - self.feedback])
        harmless = LinearFilter(-REACH, -1, FEEDBACK)
        return Claim(
            observed=feature,
            expected=expected,
            own_error=own_error(feature) * (1 + of_feature.sum()),
            target_error=target_error * of_targets.sum(),
            scopes=[np.isfinite(expected)],
            rivals=[rival.fit(series, feature, series.every_row)[0] for rival in (LinearFilter(0, 0), harmless)],
            may_rescale=False,
            fewest_wins=FEWEST_WINS,
        )

    def fit(self, series: TargetSeries, feature: Floats, at: Indices) -> tuple[Floats, Floats]:
        """The fitted values at these rows, and the weights."""
        offsets = range(self.first, self.last + 1)
        inputs = [series.at_offset(series.y, at, offset) for offset in offsets]
        inputs += [series.at_offset(feature, at, -1 - lag) for lag in range(self.feedback)]
        x, y = np.array(inputs).T, feature[at]
        complete = np.flatnonzero(np.isfinite(x.sum(axis=1) + y))
        rows = complete[:: 1 + len(complete) // FITTED_ROWS]
        if len(rows) < FEWEST_ROWS:
            return np.full(len(at), np.nan), np.zeros(len(inputs))
        closest = rows
        for _ in range(1 + REFITS):
            x_mean, y_mean = x[closest].mean(axis=0), y[closest].mean()
            weights = least_squares(x[closest] - x_mean, y[closest] - y_mean)
            errors = np.abs((x[rows] - x_mean) @ weights + y_mean - y[rows])
            closest = rows[~(errors > order_statistic(errors, FITTED_SHARE))]
        return x @ weights + (y_mean - x_mean @ weights), weights


def likely_filtered(series: TargetSeries, features: Floats) -> Iterator[int]:
    """The rows of the matrix whose values or changes the nearby targets explain well."""
    rows = _whole_rows(series)
    if len(rows) < FEWEST_ROWS or not len(features):
        return
    rows = rows[:: 1 + len(rows) // SCREENED_ROWS]
    targets = centred(series.y[rows + np.arange(-REACH, REACH + 1)[:, None]])[0]
    values = features.take(rows, axis=1)
    outcomes = centred(np.vstack([values, values - features.take(rows - 1, axis=1)]))[0]
    explained = least_squares(targets.T, outcomes.T).T @ targets
    shares = (explained**2).sum(axis=1) / np.maximum((outcomes**2).sum(axis=1), TINY)
    best = shares.reshape(2, -1).max(axis=0)
    likeliest = np.argsort(-best, kind="stable")[:MOST_NOMINEES]
    yield from likeliest[best[likeliest] >= LEAST_R2].tolist()


def shortest_filter(
    series: TargetSeries, feature: Floats, tolerance: float, with_feedback: bool
) -> LinearFilter | None:
    """The shortest filter that gives the feature within its rounding, if that needs more than earlier targets."""
    at = _whole_rows(series)

    def error(formula: LinearFilter) -> float:
        errors = np.abs(formula.fit(series, feature, at)[0] - feature[at])
        return order_statistic(errors[np.isfinite(errors)], 0.5) if np.isfinite(errors).any() else np.inf

    float_error = FLOAT_ERROR * float(np.nanmean(np.abs(feature)))
    for feedback in (0, FEEDBACK) if with_feedback else (0,):
        formula = LinearFilter(-REACH, REACH, feedback)
        least_error = error(formula)
        if not least_error <= (tolerance + float_error) * (1 + feedback):
            continue
        most_error = SAME_FIT * least_error + float_error
        if error(formula._replace(last=-1)) <= most_error:
            return None
        while formula.last > 0 and error(formula._replace(last=formula.last - 1)) <= most_error:
            formula = formula._replace(last=formula.last - 1)
        while formula.first < formula.last and error(formula._replace(first=formula.first + 1)) <= most_error:
            formula = formula._replace(first=formula.first + 1)
        return formula
    return None


def _whole_rows(series: TargetSeries) -> Indices:
    return np.flatnonzero(series.bounds(series.every_row, -REACH, REACH, None)[2])
