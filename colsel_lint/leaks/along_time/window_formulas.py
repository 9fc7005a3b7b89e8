"""Formulas of the target along time: windows, exponential weights, and changes from row to row."""

from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import FEWEST_WINS, Claim, RoundingError, shuffles
from colsel_lint.leaks.along_time.linear_filters import LinearFilter
from colsel_lint.leaks.along_time.target_series import Statistic, TargetSeries
from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask

ALL_EARLIER = -(1 << 30)  # the start of an expanding window
NEGLIGIBLE_WEIGHT = 1e-5  # an exponential weight below which rows that are not in the table no longer matter
# A smooth feature is always near its previous value, so a formula that uses that value needs more rows to decide.
FEWEST_RECURSIVE_WINS = 20
SENSITIVITY = 1.5  # a mean, an extreme or a standard deviation moves by less than this when each target moves by 1

Change = Literal["difference", "relative", "log"]
Contrast = Literal[Change, "z-score"]
ExponentialStatistic = Literal["mean", "sum", "std"]


class RollingWindow(NamedTuple):
    """A statistic of the target from `first` to `last` rows after each row. Negative numbers are rows before it."""

    statistic: Statistic
    first: int
    last: int
    period: int | None = None  # counted in this unit of time, and not in rows
    contrast: Contrast | None = None  # the change between the statistic and the row's own target

    @property
    def is_past(self) -> bool:
        return self.last < 0 and self.contrast is None

    @property
    def width(self) -> int:
        return self.last - self.first + 1

    @property
    def holds_own_row(self) -> bool:
        return self.first <= 0 <= self.last or self.contrast is not None

    def claim(
        self, series: TargetSeries, feature: Floats, own_error: RoundingError, target_error: Floats | float
    ) -> Claim:
        expected, is_whole = window_values(series, series.every_row, self, self.first, self.last)
        start, stop, _ = series.bounds(series.every_row, self.first, self.last, self.period)
        scopes = [is_whole]
        if series.periods and self.first != ALL_EARLIER:
            scopes.append(is_whole & series.has_every_period(start, stop))  # rows may have been removed afterwards
        # The rivals are the target itself, the last window that ends before the row, and this one cut off there.
        rivals = [] if self.statistic in ("std", "var", "range") else [series.y]
        if not self.is_past:
            rivals.append(series.shifted(expected, max(self.last, 0) + 1))
        if self.first < 0 <= self.last and self.contrast is None:
            rivals.append(series.statistic(self.statistic, start, np.maximum(start, series.every_row)))
        return Claim(
            observed=feature,
            expected=expected,
            own_error=own_error(feature),
            target_error=target_error * self._sensitivity(series, expected, start, stop),
            scopes=scopes,
            rivals=rivals,
            decisive=self.is_past or series.changes_within(self.last, self.period),
            may_hold_in_part=not self.is_past and self.first < self.last and self.statistic in ("mean", "sum", "std"),
        )

    def _sensitivity(self, series: TargetSeries, expected: Floats, start: Indices, stop: Indices) -> Floats | float:
        """A bound on how much the result moves when each target moves by 1."""
        if self.contrast == "difference" or self.statistic == "range":
            return 2.0
        if self.contrast == "z-score":
            return (2 + SENSITIVITY * np.abs(expected)) / series.statistic("std", start, stop)
        if self.contrast is not None:
            return np.asarray((2 + np.abs(expected)) * (1 + np.abs(expected)) / np.abs(series.y))
        if self.statistic == "var":
            return 2 * SENSITIVITY * np.sqrt(expected)
        return (stop - start).astype(np.float64) if self.statistic == "sum" else SENSITIVITY


def window_values(
    series: TargetSeries, at: Indices, kind: RollingWindow, first: Integers | int, last: Integers | int
) -> tuple[Floats, Mask]:
    """Windows of one kind at these rows, and whether each is whole. Columns of `first` and `last` give many at once."""
    start, stop, is_whole = series.bounds(at, first, last, kind.period)
    values = series.statistic(kind.statistic, start, stop)
    if kind.contrast == "z-score":
        values = (series.y[at] - values) / series.statistic("std", start, stop)
    elif kind.contrast is not None:
        own, looks_ahead = series.y[at], np.greater(first, 0)
        values = change(kind.contrast, np.where(looks_ahead, values, own), np.where(looks_ahead, own, values))
    return values, is_whole | (first == ALL_EARLIER)


def change(kind: Change, later: Floats, earlier: Floats) -> Floats:
    if kind == "difference":
        return later - earlier
    return later / earlier - 1 if kind == "relative" else np.log(later / earlier)


class ExponentialWindow(NamedTuple):
    """A statistic of the row's own and all earlier targets, with weights that fall by 1 − alpha with each row."""

    statistic: ExponentialStatistic
    alpha: float
    is_past: bool = False  # shifted by one row

    def claim(
        self, series: TargetSeries, feature: Floats, own_error: RoundingError, target_error: Floats | float
    ) -> Claim:
        current = exponential_values(series, 1 - self.alpha)[self.statistic]
        earlier = series.shifted(current)
        return Claim(
            observed=feature,
            expected=earlier if self.is_past else current,
            own_error=own_error(feature),
            target_error=target_error * (1 / self.alpha if self.statistic == "sum" else SENSITIVITY),
            scopes=[series.position >= 0, (1 - self.alpha) ** series.position < NEGLIGIBLE_WEIGHT],
            rivals=[series.y, current if self.is_past else earlier],
        )


def exponential_values(series: TargetSeries, decay: Floats | float) -> dict[ExponentialStatistic, Floats]:
    """As pandas' `ewm` gives them. A column of `decay` gives many at once."""
    present = ~np.isnan(series.y)
    centre = np.median(series.y[present])
    centred = np.where(present, series.y - centre, 0)
    weights = series.decayed_sums(present.astype(np.float64), decay)
    mean = series.decayed_sums(centred, decay) / weights
    variance = np.maximum(series.decayed_sums(centred**2, decay) / weights - mean**2, 0)
    bias_correction = 1 - series.decayed_sums(present.astype(np.float64), decay**2) / weights**2
    return {"mean": mean + centre, "sum": (mean + centre) * weights, "std": np.sqrt(variance / bias_correction)}


class Recursion(NamedTuple):
    """Each value follows from the one before and the row's target, so it can be checked after rows were removed."""

    statistic: Literal["mean", "sum", "min", "max"]
    alpha: float = 0.0  # of exponential weights; 0 for an expanding window
    # For a mean, the rows before each group's first. pandas' adjust=False acts like infinitely many.
    removed_rows: float = 0.0
    is_past: bool = False  # never true; as a field, it also keeps this tuple from equalling an `ExponentialWindow`

    def claim(
        self, series: TargetSeries, feature: Floats, own_error: RoundingError, target_error: Floats | float
    ) -> Claim:
        previous, earlier_y = series.shifted(feature), series.shifted(series.y)
        is_extreme = self.statistic in ("min", "max")
        return Claim(
            observed=feature,
            expected=self.update(previous, series.y, series.position),
            own_error=own_error(feature) * (1 if is_extreme else 2),
            target_error=target_error,
            scopes=[~np.isnan(earlier_y)],
            rivals=[series.y, previous, self.update(previous, earlier_y, series.position)],
            may_rescale=False,
            fewest_wins=FEWEST_WINS if is_extreme else FEWEST_RECURSIVE_WINS,
        )

    def update(self, previous: Floats, y: Floats, position: Indices) -> Floats:
        if self.statistic == "mean":
            return previous + newest_weight(self.alpha, np.add(position, self.removed_rows)) * (y - previous)
        if self.statistic == "sum":
            return (1 - self.alpha) * previous + y
        return np.minimum(previous, y) if self.statistic == "min" else np.maximum(previous, y)


def newest_weight(alpha: Floats | float, earlier_rows: Floats) -> Floats:
    """The weight of the newest row in an exponentially weighted mean."""
    return np.where(alpha > 0, alpha / (1 - (1 - alpha) ** (earlier_rows + 1)), 1 / (earlier_rows + 1))


class FeatureChange(NamedTuple):
    """The target is the feature's change since the row before. A running total of the target is one such feature."""

    contrast: Change | Literal["rise"]
    is_past: bool = False  # the change is the previous row's target, as for a balance at the start of the day

    def observe(self, later: Floats, earlier: Floats) -> Floats:
        if self.contrast == "rise":
            return np.maximum(np.sign(later - earlier), 0)
        if self.contrast != "difference":
            later = np.where(later == 0, np.nan, later)  # a flag that falls to 0 is no price
        return change(self.contrast, later, earlier)

    def claim(
        self, series: TargetSeries, feature: Floats, own_error: RoundingError, target_error: Floats | float
    ) -> Claim:
        previous, earlier_y = series.shifted(feature), series.shifted(series.y)
        observed = self.observe(feature, previous)
        error = 0.0 if self.contrast == "rise" else own_error(feature) + own_error(previous)
        if self.contrast in ("relative", "log"):
            error = error * (1 + np.abs(observed)) / np.abs(previous)
        return Claim(
            observed=observed,
            expected=earlier_y if self.is_past else series.y,
            own_error=error / 2,  # two whole numbers differ by a whole number; `judge` also tries twice as much
            target_error=target_error,
            scopes=[series.position > 0],
            rivals=[series.y if self.is_past else earlier_y],
            may_hold_in_part=not self.is_past,
            fewest_wins=FEWEST_RECURSIVE_WINS,
        )


class StepTowardsTarget(NamedTuple):
    """Each value lies between the one before and the row's own target.

    This holds for any running or exponential mean, however it is weighted and wherever it starts again.
    """

    is_past: bool = False

    def claim(
        self, series: TargetSeries, feature: Floats, own_error: RoundingError, target_error: Floats | float
    ) -> Claim:
        previous, earlier_y = series.shifted(feature), series.shifted(series.y)

        def nearest_towards(y: Floats) -> Floats:
            return np.clip(feature, np.minimum(previous, y), np.maximum(previous, y))

        return Claim(
            observed=feature,
            expected=nearest_towards(series.y),
            own_error=own_error(feature),
            target_error=target_error,
            scopes=[~np.isnan(earlier_y)],
            rivals=[series.y, nearest_towards(earlier_y)],
            by_chance=lambda: nearest_towards(shuffles(series.y)),
            may_rescale=False,
            fewest_wins=FEWEST_RECURSIVE_WINS,
        )


Formula = RollingWindow | ExponentialWindow | Recursion | FeatureChange | StepTowardsTarget | LinearFilter
