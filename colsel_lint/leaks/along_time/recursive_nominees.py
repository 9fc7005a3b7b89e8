"""Nominates the formulas in which each value builds on the one before: running and exponential windows, and totals."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from colsel_lint.leaks.agreement import FEWEST_WINS
from colsel_lint.leaks.along_time.stretches import Stretch
from colsel_lint.leaks.along_time.target_series import TargetSeries
from colsel_lint.leaks.along_time.window_bank import LEAST_SURPRISE
from colsel_lint.leaks.along_time.window_formulas import (
    Change,
    ExponentialWindow,
    FeatureChange,
    Recursion,
    exponential_values,
    newest_weight,
)
from colsel_lint.leaks.feature_matrix import abs_correlations
from colsel_lint.stats.arrays import Floats, Indices, order_statistic

EXPONENTIAL_ROWS = 384
EXPONENTIAL_NOMINEES = 2
LEAST_CORRELATION = 0.95  # it is low because rows that were removed from the start weigh on the first ones left
STEPS = 288  # of a feature are inspected
NEARLY_ALL = 0.9  # of a running mean's steps go towards the target, and of a running maximum's end on it
FEWEST_MEANS = 20  # distinct values; a flag that goes with the target steps towards it too
SAME_ALPHA = 0.1  # relative; half of the steps must give an alpha this close
ALPHA_DECIMALS = 3  # of one that is none of the usual ones
SAME_CHANGE = 0.01  # relative
LEAST_EQUAL_CHANGES = 0.6

_SPANS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 19, 20, 21, 24, 26, 28, 30, 39, 50, 60, 90)
_USUAL_ALPHAS = (*(2 / (span + 1) for span in _SPANS), 0.3, 0.6, 0.7, 0.8, 0.9)
# No decay, then each span up to 200, each alpha in hundredths, and each half-life up to 60.
_ALPHAS = np.concatenate([[0], 2 / np.arange(3, 202), np.arange(1, 100) / 100, 1 - 0.5 ** (1 / np.arange(1, 61))])
_REMOVED_ROWS = np.array([np.inf, *range(61), 89, 90, 364, 365])


def exponential_nominees(series: TargetSeries, stretch: Stretch) -> Iterator[tuple[str, ExponentialWindow]]:
    """For each feature, the exponentially weighted statistics that could be it on some scale."""
    head = series.head(EXPONENTIAL_ROWS)
    if np.isnan(head.y).all():
        return
    by_statistic = exponential_values(head, 1 - np.array(_USUAL_ALPHAS)[:, None])
    current = np.vstack(list(by_statistic.values()))
    formulas = [
        ExponentialWindow(statistic, alpha, is_past)
        for is_past in (True, False)
        for statistic in by_statistic
        for alpha in _USUAL_ALPHAS
    ]
    features = stretch.values_at(slice(EXPONENTIAL_ROWS))
    correlations = abs_correlations(features, np.vstack([head.shifted(current), current]), LEAST_SURPRISE)
    for place in np.flatnonzero(correlations.max(axis=1) >= LEAST_CORRELATION).tolist():
        for best in np.argsort(-correlations[place], kind="stable")[:EXPONENTIAL_NOMINEES]:
            if correlations[place, best] >= LEAST_CORRELATION:
                yield stretch.features.names[place], formulas[best]


def recursion_nominees(series: TargetSeries, feature: Floats) -> Iterator[Recursion]:
    """Judged by how the feature moves from one row to the next."""
    previous = series.shifted(feature)
    moving = np.flatnonzero((np.abs(feature - previous) > 0) & ~np.isnan(series.y))
    if len(moving) < FEWEST_WINS:
        return
    rows = moving[:: 1 + len(moving) // STEPS]
    feature, previous, y = feature[rows], previous[rows], series.y[rows]
    if np.mean(feature == y) >= NEARLY_ALL:
        yield Recursion("max" if np.median(feature - previous) > 0 else "min")
    elif np.mean((feature - previous) * (y - feature) > 0) >= NEARLY_ALL:
        yield from _running_means(feature - previous, y - previous, series.position[rows].astype(np.float64))
    alphas = 1 - (feature - y) / previous  # if it is an exponentially weighted sum
    nearest = _ALPHAS[np.abs(_ALPHAS - order_statistic(alphas, 0.5)).argmin()]
    if nearest and 2 * np.count_nonzero(np.abs(alphas - nearest) < SAME_ALPHA * nearest) >= len(rows):
        yield Recursion("sum", float(nearest))


def steps_towards_target(series: TargetSeries, feature: Floats) -> bool:
    """It must do so upwards and downwards, since any counter that stays below a rising target steps towards it."""
    if len(np.unique(feature)) < FEWEST_MEANS:
        return False
    steps = feature - series.shifted(feature)
    distances = series.y - feature
    for direction in (1, -1):
        ahead = direction * distances[(direction * steps > 0) & ~np.isnan(distances)]
        if len(ahead) < FEWEST_WINS or np.mean(ahead >= 0) < NEARLY_ALL:
            return False
    return True


def _running_means(steps: Floats, distances: Floats, position: Floats) -> list[Recursion]:
    """The expanding and the exponential mean whose steps, at these distances from the target, are most like these."""

    def errors(alpha: Floats | float, removed_rows: Floats | float) -> Floats:
        summed: Floats = np.abs(steps - newest_weight(alpha, position + removed_rows) * distances).sum(axis=-1)
        return summed

    def best_removed_rows(alpha: float) -> float:
        return float(_REMOVED_ROWS[errors(alpha, _REMOVED_ROWS[:, None]).argmin()])

    def best_alpha(removed_rows: float) -> float:
        return float(_ALPHAS[errors(_ALPHAS[:, None], removed_rows).argmin()])

    fitted = []
    for removed_rows in (0.0, np.inf):
        for _ in range(2):  # each of the two parameters in turn
            removed_rows = best_removed_rows(best_alpha(removed_rows))
        fitted.append(Recursion("mean", best_alpha(removed_rows), removed_rows))
    usual = min(fitted, key=lambda one: float(errors(one.alpha, one.removed_rows)))
    least = 10.0**-ALPHA_DECIMALS
    free_alpha = round(float(np.clip(order_statistic(steps / distances, 0.5), least, 1 - least)), ALPHA_DECIMALS)
    return [Recursion("mean", 0.0, best_removed_rows(0.0)), usual, usual._replace(alpha=free_alpha)]


def change_nominees(
    series: TargetSeries, probes: Indices, stretch: Stretch, is_binary: bool
) -> Iterator[tuple[str, FeatureChange]]:
    """Features whose change since the row before is the target, or the previous target."""
    rows = probes[series.position[probes] > 0]
    targets = np.vstack([series.y[rows], series.y[rows - 1]])
    later, earlier = stretch.values_at(rows), stretch.values_at(rows - 1)
    for contrast in ("difference", "rise") if is_binary else get_args(Change):
        changes = FeatureChange(contrast).observe(later, earlier)
        is_correlated = abs_correlations(changes, targets, LEAST_SURPRISE) >= LEAST_CORRELATION
        # A total that starts again each month has outliers, which hide the correlation but not the equal values.
        equal = np.count_nonzero(np.abs(changes[:, None] - targets) < SAME_CHANGE * np.abs(targets), axis=2)
        for place, is_past in zip(*np.nonzero(is_correlated | (equal > LEAST_EQUAL_CHANGES * len(rows))), strict=True):
            yield stretch.features.names[place], FeatureChange(contrast, bool(is_past))
