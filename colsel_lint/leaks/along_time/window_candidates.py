"""Nominates formulas along time for each feature, by computing a few thousand of them on a few rows."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from colsel_lint.leaks.agreement import FEWEST_WINS, FLOAT_ERROR, correlations
from colsel_lint.leaks.along_time.series import Series, Statistic
from colsel_lint.leaks.along_time.windows import (
    ALL_EARLIER,
    Contrast,
    Decayed,
    FeatureChange,
    Formula,
    Rounding,
    Running,
    Window,
    decayed_values,
    running_step,
    window_values,
)
from colsel_lint.stats.arrays import Floats, Indices, order_statistic, unit_rows

PROBES = 96  # rows on which every formula is computed
DECAYED_ROWS = 384
LEAST_CORRELATION = 0.7  # with some formula, for a feature to be compared value by value
LEAST_SURPRISE = 14  # of a correlation; long windows are whole on only a few probes
RESCALED_CORRELATION = 0.995
DECAYED_CORRELATION = 0.95  # lower, since rows that were removed from the start weigh on the first ones left
RESEMBLING_CORRELATION = 0.8  # a skewed target reaches little more with its own logarithm
WIDE = 200  # features
ROUGH_CORRELATION = 0.42  # a perfect match on a fifth of the probes has more
LEAST_MATCHES = 0.2  # as a share of the probes; it is low because rows may have been removed since
NOMINEES = 5
MOST_STEPS = 0.9  # of a running mean go towards the target, and of a running maximum end on it

_LONG = (126, 168, 180, 182, 200, 250, 252, 336, 360, 364, 365)
_SHIFTS = (*range(1, 61), 90, 91, *_LONG)
_CHANGES = (*range(1, 15), 20, 21, 24, 28, 30, 52, 364, 365)
_USUAL_WIDTHS = (4, 5, 7, 10, 12, 14, 20, 28, 30)
_WIDTHS = (*range(4, 121), *_LONG)
_SHORT_WIDTHS = range(4, 32)
_SPANS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 19, 20, 21, 24, 26, 28, 30, 39, 50, 60, 90)
USUAL_ALPHAS = (*(2 / (span + 1) for span in _SPANS), 0.3, 0.6, 0.7, 0.8, 0.9)
_ALPHAS = np.array(
    [0, *(2 / np.arange(3, 202)), *(np.arange(1, 100) / 100), *(1 - 0.5 ** (1 / np.arange(1, 61)))], np.float64
)
_UNSEEN_ROWS = np.array([np.inf, *range(61), 89, 90, 364, 365])

Spans = list[tuple[int, int]]  # the first and the last row of each window
Family = tuple[Window, Spans]  # the window's own span is not used


def _trailing(widths: Sequence[int]) -> Spans:
    """Each window that ends with the row itself, and its harmless twin."""
    return [span for width in widths for span in ((-width, -1), (1 - width, 0))]


def _ahead(widths: Sequence[int]) -> Spans:
    """Centred as pandas centres it, from the row on, and after the row."""
    return [span for width in widths for span in ((-(width // 2), (width - 1) // 2), (0, width - 1), (1, width))]


def _single_rows(distances: Sequence[int]) -> Spans:
    return [(offset, offset) for distance in distances for offset in (-distance, distance)]


def _families(statistics: Sequence[Statistic], spans: Spans) -> list[Family]:
    return [(Window(statistic, 0, 0), spans) for statistic in statistics]


_MAIN: tuple[Statistic, ...] = ("mean", "sum", "min", "max", "std")
SHIFTS = _families(["mean"], _single_rows(_SHIFTS))
# These need not change slowly from row to row, so every feature is compared with them.
ROUGH_FAMILIES = [
    *SHIFTS,
    *_families(_MAIN, _trailing((2, 3)) + _ahead((2, 3))),
    *(
        (Window("mean", 0, 0, contrast=kind), _single_rows(_CHANGES) + _trailing((3, *_USUAL_WIDTHS)))
        for kind in get_args(Contrast)
    ),
]
SMOOTH_FAMILIES = [
    *_families(
        _MAIN, [(ALL_EARLIER, -1), (ALL_EARLIER, 0), *_trailing(_WIDTHS), *_ahead((*_SHORT_WIDTHS, 60, 61, 90))]
    ),
    *_families(["median", "var"], _trailing((3, *_SHORT_WIDTHS)) + _ahead((3, 5, 7))),
]


def probe_rows(series: Series) -> Indices:
    """Random rows, first those where the target changes: elsewhere most formulas agree with each other."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(series.y)))
    is_steady = series.y == series.shifted(series.y)
    turns = np.where(is_steady[rows], 3 * np.cumsum(is_steady[rows]), np.cumsum(~is_steady[rows]))
    return np.sort(rows[np.argsort(turns, kind="stable")[:PROBES]])


class Bank:
    """Formulas, and their values on some rows."""

    def __init__(self, series: Series, at: Indices, families: Sequence[Family]) -> None:
        self._at, self._y = at, series.y[at]
        self._families = [
            (kind._replace(period=period), spans)
            for period in (None, *series.periods)
            for kind, spans in families
            if period is None or kind.statistic != "median"
        ]
        blocks = []
        for kind, spans in self._families:
            first, last = np.array(spans).T[:, :, None]
            values, is_whole = window_values(series, at, kind, first, last)
            blocks.append(np.where(is_whole, values, np.nan))
        self._starts = np.cumsum([0, *map(len, blocks)])
        self._values = np.vstack(blocks)

    def related(self, features: Floats) -> Iterator[tuple[int, Floats]]:
        """The features that resemble some formula, each with its correlations with all of them."""
        probed, rows = features[:, self._at], np.arange(len(features))
        if len(features) > WIDE:
            # With missing values filled in, one product does it. That lowers a perfect match, but not to this.
            rough = np.abs(unit_rows(probed) @ unit_rows(self._values).T)
            rows = rows[rough.max(axis=1) >= ROUGH_CORRELATION]
        for row, correlation in zip(
            rows.tolist(), correlations(probed[rows], self._values, LEAST_SURPRISE), strict=True
        ):
            if correlation.max() >= LEAST_CORRELATION:
                yield row, correlation

    def nominees(
        self, feature: Floats, correlation: Floats, own: Rounding, target_error: Floats | float
    ) -> list[Formula]:
        """Those that equal the feature most often, and those that could be it on another scale."""
        values = feature[self._at]
        errors = np.abs(self._values - values)
        tolerance = (
            2 * own(values)
            + FLOAT_ERROR * np.abs(values)
            + 2 * (target_error[self._at] if isinstance(target_error, np.ndarray) else target_error)
        )
        matches = np.count_nonzero(errors <= tolerance, axis=1)
        compared = np.count_nonzero(~np.isnan(errors), axis=1)
        shares = (matches + 0.5 * correlation) / (compared + 2)  # of equal shares, that on more rows is the higher
        best = np.argsort(-shares, kind="stable")[:NOMINEES]
        # A formula that is mostly 0 equals a feature that is mostly 0 on other rows as well.
        by_chance = np.count_nonzero(
            np.abs(np.roll(self._values[best], len(values) // 2, axis=1) - values) <= tolerance, axis=1
        )
        is_related = (matches[best] - by_chance >= LEAST_MATCHES * compared[best]) | (
            correlation[best] >= LEAST_CORRELATION
        )
        equal = best[is_related & (shares[best] >= LEAST_MATCHES)].tolist()
        closest = np.argsort(-correlation.round(12), kind="stable")[:NOMINEES]
        rescaled = [row for row in closest if correlation[row] >= RESCALED_CORRELATION]
        return [self._formula(row) for row in sorted({*equal, *rescaled})]

    def resembles_leak(self, feature: Floats, correlation: Floats) -> bool:
        """Whether the closest formula leaks, and is closer than the target itself."""
        if correlation.max() < RESEMBLING_CORRELATION or self._formula(int(correlation.argmax())).is_past:
            return False
        return bool(correlation.max() > correlations(feature[None, self._at], self._y[None])[0, 0])

    def _formula(self, row: int) -> Window:
        family = int(self._starts.searchsorted(row, "right")) - 1
        kind, spans = self._families[family]
        first, last = spans[row - self._starts[family]]
        return kind._replace(first=first, last=last)


def neighbours(formula: Formula, series: Series) -> Sequence[Formula]:
    """Formulas that a few rows cannot tell from this one."""
    if isinstance(formula, Decayed) and formula.statistic != "std":
        return [formula._replace(statistic="sum" if formula.statistic == "mean" else "mean")]
    if not isinstance(formula, Window) or formula.first in (formula.last, ALL_EARLIER):
        return []
    others: list[Window] = [
        formula._replace(period=period) for period in (None, *series.periods) if formula.statistic != "median"
    ]
    if formula.statistic in ("mean", "sum") and not formula.contrast:
        others += [one._replace(statistic="sum" if one.statistic == "mean" else "mean") for one in others]
    if formula.statistic in ("min", "max"):
        others += [
            formula._replace(first=formula.first + step)
            for step in (-1, 1)
            if formula.first + step < min(formula.last, 0)
        ]
    return others


def decayed_nominees(series: Series, features: Floats) -> Iterator[tuple[int, Formula]]:
    """For each feature, the exponentially weighted statistic that could be it on some scale."""
    head = series.head(DECAYED_ROWS)
    if np.isnan(head.y).all():
        return
    by_statistic = decayed_values(head, 1 - np.array(USUAL_ALPHAS)[:, None])
    formulas = [
        Decayed(statistic, alpha, is_past)  # type: ignore[arg-type]
        for is_past in (True, False)
        for statistic in by_statistic
        for alpha in USUAL_ALPHAS
    ]
    current = np.vstack(list(by_statistic.values()))
    all_correlations = correlations(
        features[:, :DECAYED_ROWS], np.vstack([head.shifted(current), current]), LEAST_SURPRISE
    )
    for row, correlation in enumerate(all_correlations):
        for best in np.argsort(-correlation, kind="stable")[:2]:
            if correlation[best] >= DECAYED_CORRELATION:
                yield row, formulas[best]


def running_nominees(series: Series, feature: Floats) -> Iterator[Formula]:
    """By how the feature moves from one row to the next."""
    previous = series.shifted(feature)
    moving = np.flatnonzero((np.abs(feature - previous) > 0) & ~np.isnan(series.y))
    if len(moving) < FEWEST_WINS:
        return
    rows = moving[:: 1 + len(moving) // (3 * PROBES)]
    feature, previous, y = feature[rows], previous[rows], series.y[rows]
    if np.mean(feature == y) >= MOST_STEPS:
        yield Running("max" if np.median(feature - previous) > 0 else "min")
    elif np.mean((feature - previous) * (y - feature) > 0) >= MOST_STEPS:
        yield from _running_means(feature - previous, y - previous, series.position[rows].astype(np.float64))
    alphas = 1 - (feature - y) / previous
    nearest = _ALPHAS[np.abs(_ALPHAS - order_statistic(alphas, 0.5)).argmin()]
    if nearest and np.mean(np.abs(alphas - nearest) < 0.1 * nearest) >= 0.5:
        yield Running("sum", float(nearest))


def _running_means(steps: Floats, distances: Floats, position: Floats) -> list[Running]:
    """The expanding and the exponentially weighted mean that cover these distances to the target most nearly so."""

    def errors(alpha: Floats | float, unseen: Floats | float) -> Floats:
        summed: Floats = np.abs(steps - running_step(alpha, position + unseen) * distances).sum(axis=-1)
        return summed

    def best_unseen(alpha: float) -> float:
        return float(_UNSEEN_ROWS[errors(alpha, _UNSEEN_ROWS[:, None]).argmin()])

    def best_alpha(unseen: float) -> float:
        return float(_ALPHAS[errors(_ALPHAS[:, None], unseen).argmin()])

    fitted = []
    for unseen in (0.0, np.inf):
        for _ in range(2):  # each of the two parameters in turn
            unseen = best_unseen(best_alpha(unseen))
        fitted.append(Running("mean", best_alpha(unseen), unseen))
    usual = min(fitted, key=lambda one: float(errors(one.alpha, one.unseen)))
    other_alpha = min(max(round(order_statistic(steps / distances, 0.5), 3), 0.001), 0.999)
    return [Running("mean", 0.0, best_unseen(0.0)), usual, usual._replace(alpha=other_alpha)]


def change_nominees(series: Series, at: Indices, features: Floats, is_binary: bool) -> Iterator[tuple[int, Formula]]:
    """Features whose change since the row before is the target, or the previous target."""
    at = at[series.position[at] > 0]
    targets = np.vstack([series.y[at], series.y[at - 1]])
    later, earlier = features[:, at], features[:, at - 1]
    kinds = (
        [FeatureChange("difference"), FeatureChange("rise")] if is_binary else map(FeatureChange, get_args(Contrast))
    )
    for kind in kinds:
        changes = kind.observe(later, earlier)
        # A total that starts again each month has outliers, which hide the correlation but not the equal values.
        is_equal = np.isclose(changes[:, None], targets, rtol=0.01) & (targets != 0)
        is_likely = (correlations(changes, targets, LEAST_SURPRISE) >= 0.95) | (is_equal.sum(axis=2) > 0.6 * len(at))
        for row, is_past in zip(*np.nonzero(is_likely), strict=True):
            yield int(row), kind._replace(is_past=bool(is_past))
