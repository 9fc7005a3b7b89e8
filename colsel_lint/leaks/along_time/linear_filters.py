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
SCREENED_ROWS = 400
CONFIRMING_ROWS = 2_000  # give the weights that are then tried on every row
FEWEST_ROWS = 150  # for about 30 weights
LEAST_R2 = 0.7  # of a feature's changes, from the targets alone
MOST_NOMINEES = 20
REFITS = 2  # each without the rows that fit worst, such as those where the filter starts
SAME_FIT = 1.5  # a shorter filter fits as well if its errors are at most this many times as large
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
        expected, weights = self._fitted_values(series, feature)
        of_targets, of_feature = np.split(np.abs(weights), [len(weights) - self.feedback])
        rivals = LinearFilter(0, 0), LinearFilter(-REACH, -1, FEEDBACK)
        return Claim(
            observed=feature,
            expected=expected,
            own_error=own_error(feature) * (1 + of_feature.sum()),
            target_error=target_error * of_targets.sum(),
            scopes=[np.isfinite(expected)],
            rivals=[rival._fitted_values(series, feature)[0] for rival in rivals],
            may_rescale=False,
            fewest_wins=FEWEST_WINS,
        )

    def fit(self, series: TargetSeries, feature: Floats, rows: Indices) -> tuple[Floats, float, float]:
        """The weights, the intercept and the median error on these rows. NaN if too few of them are complete."""
        x, y = np.array(list(self._inputs(series, feature, rows))).T, feature[rows]
        is_complete = np.isfinite(x.sum(axis=1) + y)
        if is_complete.sum() < FEWEST_ROWS:
            return np.full(x.shape[1], np.nan), np.nan, np.nan
        x, y = x[is_complete], y[is_complete]
        closest = np.ones(len(y), bool)
        for _ in range(1 + REFITS):
            x_mean, y_mean = x[closest].mean(axis=0), y[closest].mean()
            weights = least_squares(x[closest] - x_mean, y[closest] - y_mean)
            errors = np.abs((x - x_mean) @ weights + y_mean - y)
            closest = ~(errors > order_statistic(errors, FITTED_SHARE))
        return weights, float(y_mean - x_mean @ weights), order_statistic(errors, 0.5)

    def _fitted_values(self, series: TargetSeries, feature: Floats) -> tuple[Floats, Floats]:
        """On every row, and the weights that give them."""
        weights, intercept, _ = self.fit(series, feature, _whole_rows(series, CONFIRMING_ROWS, feature))
        values = np.full(len(series), intercept)
        for weight, inputs in zip(weights, self._inputs(series, feature, series.every_row), strict=True):
            values += weight * inputs
        return values, weights

    def _inputs(self, series: TargetSeries, feature: Floats, rows: Indices) -> Iterator[Floats]:
        yield from (series.at_offset(series.y, rows, offset) for offset in range(self.first, self.last + 1))
        yield from (series.at_offset(feature, rows, -lag) for lag in range(1, self.feedback + 1))


def likely_filtered(series: TargetSeries, features: Floats) -> Iterator[int]:
    """The rows of the matrix whose changes from row to row the nearby targets explain well."""
    rows = _whole_rows(series, SCREENED_ROWS, series.y)
    if len(rows) < FEWEST_ROWS or not len(features):
        return
    targets = centred(series.y[rows + np.arange(-REACH, REACH + 1)[:, None]])[0]
    changes = centred(features.take(rows, axis=1) - features.take(rows - 1, axis=1))[0]
    explained = least_squares(targets.T, changes.T).T @ targets
    shares = (explained**2).sum(axis=1) / np.maximum((changes**2).sum(axis=1), TINY)
    likeliest = np.argsort(-shares, kind="stable")[:MOST_NOMINEES]
    yield from likeliest[shares[likeliest] >= LEAST_R2].tolist()


def shortest_filter(
    series: TargetSeries, feature: Floats, tolerance: float, with_feedback: bool
) -> LinearFilter | None:
    """The shortest filter that gives the feature within its rounding, if that needs more than earlier targets."""
    rows = _whole_rows(series, SCREENED_ROWS, feature)
    float_error = FLOAT_ERROR * float(np.nanmean(np.abs(feature)))

    def error(formula: LinearFilter) -> float:
        return formula.fit(series, feature, rows)[2]

    formula = LinearFilter(-REACH, REACH, FEEDBACK if with_feedback else 0)
    least_error = error(formula)
    if not least_error <= (tolerance + float_error) * (1 + formula.feedback):
        return None
    most_error = SAME_FIT * least_error + float_error
    if error(formula._replace(last=-1)) <= most_error:
        return None
    if error(formula._replace(feedback=0)) <= most_error:
        formula = formula._replace(feedback=0)
    while formula.last > 0 and error(formula._replace(last=formula.last - 1)) <= most_error:
        formula = formula._replace(last=formula.last - 1)
    while formula.first < formula.last and error(formula._replace(first=formula.first + 1)) <= most_error:
        formula = formula._replace(first=formula.first + 1)
    return formula


def _whole_rows(series: TargetSeries, most: int, needed: Floats) -> Indices:
    """Evenly spread rows that have a value in `needed`, and all the rows within reach in their group."""
    rows = np.flatnonzero(series.bounds(series.every_row, -REACH, REACH, None)[2] & ~np.isnan(needed))
    return rows[np.linspace(0, len(rows), min(most, len(rows)), endpoint=False).astype(np.intp)]
