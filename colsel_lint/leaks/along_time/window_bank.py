"""Nominates rolling windows for each feature, by computing a few thousand of them on a few rows."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import get_args

import numpy as np

from colsel_lint.leaks.agreement import FLOAT_ERROR, RoundingError
from colsel_lint.leaks.along_time.stretches import Stretch
from colsel_lint.leaks.along_time.target_series import Statistic, TargetSeries
from colsel_lint.leaks.along_time.window_formulas import ALL_EARLIER, Change, RollingWindow, window_values
from colsel_lint.leaks.feature_matrix import FEWEST_SHARED_ROWS, abs_correlation, abs_correlations, blocks
from colsel_lint.stats.arrays import Floats, Indices, unit_rows

PROBES = 96  # rows on which every window is computed
CHANGING_PER_STEADY = 3  # probes where the target has just changed; elsewhere most windows agree with each other
LEAST_CORRELATION = 0.7  # with some window, for a feature to be compared value by value
LEAST_SURPRISE = 14  # minus the log of a correlation's p-value; long windows are whole on only a few probes
RESCALED_CORRELATION = 0.995
RESEMBLING_CORRELATION = 0.8  # a skewed target reaches little more with its own logarithm
WIDE = 200  # more features are first screened in single precision, with missing values filled in
SCREEN_CORRELATION = 0.42  # a perfect match on a fifth of the probes has more even so
LEAST_MATCHES = 0.2  # as a share of the probes; it is low because rows may have been removed since
NOMINEES = 5

_LONG = (126, 144, 168, 180, 182, 200, 240, 250, 252, 288, 336, 360, 364, 365)
_SHIFTS = (*range(1, 61), 90, 91, *_LONG)
_CHANGES = (*range(1, 15), 20, 21, 24, 28, 30, 52, 364, 365)
_USUAL_WIDTHS = (3, 4, 5, 7, 10, 12, 14, 20, 24, 28, 30)
_WIDTHS = (*range(4, 121), *_LONG)
_SHORT_WIDTHS = range(4, 32)
_WIDTHS_AHEAD = (*_SHORT_WIDTHS, 36, 48, 52, 60, 61, 90, 96)

Spans = list[tuple[int, int]]  # the first and the last row of each window
Family = tuple[RollingWindow, Spans]  # a kind of window, whose own span is not used, and its spans


def _trailing(widths: Sequence[int]) -> Spans:
    """Each window that ends with the row itself, and the same window shifted by one row."""
    return [span for width in widths for span in ((-width, -1), (1 - width, 0))]


def _ahead(widths: Sequence[int]) -> Spans:
    """Centred as pandas centres it, from the row on, and after the row."""
    return [span for width in widths for span in ((-(width // 2), (width - 1) // 2), (0, width - 1), (1, width))]


def _single_rows(distances: Sequence[int]) -> Spans:
    return [(offset, offset) for distance in distances for offset in (-distance, distance)]


def _families(statistics: Sequence[Statistic], spans: Spans) -> list[Family]:
    return [(RollingWindow(statistic, 0, 0), spans) for statistic in statistics]


_MAIN: tuple[Statistic, ...] = ("mean", "sum", "min", "max", "std")
_CONTRASTED = _single_rows(_CHANGES) + _trailing(_USUAL_WIDTHS)
SHIFTS = _families(["mean"], _single_rows(_SHIFTS))
# These need not change slowly from row to row, so every feature is compared with them.
ROUGH_FAMILIES = [
    *SHIFTS,
    *_families(_MAIN, _trailing((2, 3)) + _ahead((2, 3))),
    *((RollingWindow("mean", 0, 0, contrast=kind), _CONTRASTED) for kind in get_args(Change)),
    (RollingWindow("mean", 0, 0, contrast="z-score"), _trailing((*_USUAL_WIDTHS, 50, 60, 90))),
]
SMOOTH_FAMILIES = [
    *_families(_MAIN, [(ALL_EARLIER, -1), (ALL_EARLIER, 0), *_trailing(_WIDTHS), *_ahead(_WIDTHS_AHEAD)]),
    *_families(["median", "var", "range"], _trailing((3, *_SHORT_WIDTHS)) + _ahead((3, 5, 7))),
]
_BY_ROWS_ONLY = ("median", "range")  # these are not tried over calendar time


def probe_rows(series: TargetSeries) -> Indices:
    """Random rows, most of them where the target has just changed."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(series.y)))
    is_steady = (series.y == series.shifted(series.y))[rows]
    turns = np.where(is_steady, CHANGING_PER_STEADY * np.cumsum(is_steady), np.cumsum(~is_steady))
    return np.sort(rows[np.argsort(turns, kind="stable")[:PROBES]])


class WindowBank:
    """Windows, and their values on the probes."""

    def __init__(self, series: TargetSeries, probes: Indices, families: Sequence[Family]) -> None:
        self._probes, self._y = probes, series.y[probes]
        self._families = list(families)
        for period in series.periods:
            timed = (family for family in families if family[0].statistic not in _BY_ROWS_ONLY)
            self._families += [(kind._replace(period=period), spans) for kind, spans in timed]
        parts = []
        for kind, spans in self._families:
            first, last = np.array(spans).T[:, :, None]
            values, is_whole = window_values(series, probes, kind, first, last)
            parts.append(np.where(is_whole, values, np.nan))
        self._starts = np.cumsum([0, *map(len, parts)])
        self._values = np.vstack(parts)  # windows × probes

    def related(self, stretch: Stretch) -> Iterator[tuple[str, Floats]]:
        """The features that resemble some window, each with its correlations with all of them."""
        # More features give higher correlations by chance.
        least_surprise = LEAST_SURPRISE + math.log(max(len(stretch.features.names) / WIDE, 1))
        if len(stretch.features.names) > WIDE:
            stretch = stretch.only(self._screened(stretch))
        names, values = stretch.features.names, stretch.values_at(self._probes)
        for block in blocks(len(names)):
            correlations = abs_correlations(values[block], self._values, least_surprise)
            yield from compress(
                zip(names[block], correlations, strict=True), correlations.max(axis=1) >= LEAST_CORRELATION
            )

    def _screened(self, stretch: Stretch) -> list[str]:
        names = stretch.features.names
        windows = unit_rows(self._values[np.isfinite(self._values).sum(axis=1) >= FEWEST_SHARED_ROWS])
        passed: list[str] = []
        for block in blocks(len(names)):
            correlations = windows @ unit_rows(stretch.singles_at(self._probes, block).T).T
            highest = np.abs(correlations, out=correlations).max(axis=0, initial=0)
            passed += compress(names[block], highest >= SCREEN_CORRELATION)
        return passed

    def nominees(
        self, feature: Floats, correlations: Floats, own_error: RoundingError, target_error: Floats | float
    ) -> list[RollingWindow]:
        """The windows that equal the feature most often, and those that could be it on another scale."""
        values = feature[self._probes]
        if isinstance(target_error, np.ndarray):
            target_error = target_error[self._probes]
        tolerance = 2 * (own_error(values) + target_error) + FLOAT_ERROR * np.abs(values)
        errors = np.abs(self._values - values)
        matches = np.count_nonzero(errors <= tolerance, axis=1)
        compared = np.count_nonzero(~np.isnan(errors), axis=1)
        # Of equal shares, the one on more rows comes first, and then the better correlated.
        shares = (matches + correlations / 2) / (compared + 2)
        best = np.argsort(-shares, kind="stable")[:NOMINEES]
        # A window that is mostly 0 equals a feature that is mostly 0 on other rows as well.
        on_other_rows = np.roll(self._values[best], len(values) // 2, axis=1)
        by_chance = np.count_nonzero(np.abs(on_other_rows - values) <= tolerance, axis=1)
        is_beyond_chance = matches[best] - by_chance >= LEAST_MATCHES * compared[best]
        is_related = is_beyond_chance | (correlations[best] >= LEAST_CORRELATION)
        equal = best[is_related & (shares[best] >= LEAST_MATCHES)]
        closest = np.argsort(-correlations.round(12), kind="stable")[:NOMINEES]
        rescaled = closest[correlations[closest] >= RESCALED_CORRELATION]
        return [self._window(place) for place in sorted({*equal.tolist(), *rescaled.tolist()})]

    def resembles_leak(self, feature: Floats, correlations: Floats) -> bool:
        """Whether the closest window leaks, and is closer than the target itself."""
        if correlations.max() < RESEMBLING_CORRELATION or self._window(int(correlations.argmax())).is_past:
            return False
        return bool(correlations.max() > abs_correlation(feature[self._probes], self._y))

    def _window(self, place: int) -> RollingWindow:
        family = int(self._starts.searchsorted(place, "right")) - 1
        kind, spans = self._families[family]
        first, last = spans[place - self._starts[family]]
        return kind._replace(first=first, last=last)


def similar_windows(window: RollingWindow, series: TargetSeries) -> list[RollingWindow]:
    """The windows that a few rows cannot tell from this one."""
    if window.first in (window.last, ALL_EARLIER) or window.statistic in _BY_ROWS_ONLY:
        return []
    similar = [window._replace(period=period) for period in (None, *series.periods)]
    if window.statistic in ("mean", "sum") and not window.contrast:
        similar += [one._replace(statistic="sum" if one.statistic == "mean" else "mean") for one in similar]
    if window.statistic in ("min", "max"):
        firsts = (window.first - 1, window.first + 1)
        similar += [window._replace(first=first) for first in firsts if first < min(window.last, 0)]
    return similar
