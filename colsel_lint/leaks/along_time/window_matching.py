"""Matches the features of one stretch of rows with formulas along time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from colsel_lint.leaks.agreement import Agreement, Claim, judge
from colsel_lint.leaks.along_time import recursive_nominees as recursive
from colsel_lint.leaks.along_time import window_bank
from colsel_lint.leaks.along_time.linear_filters import likely_filtered, shortest_filter
from colsel_lint.leaks.along_time.stretches import Stretch
from colsel_lint.leaks.along_time.window_formulas import (
    ExponentialWindow,
    FeatureChange,
    Formula,
    RollingWindow,
    StepTowardsTarget,
)
from colsel_lint.leaks.target_table import Scale, TargetTable, on_scale
from colsel_lint.stats.arrays import Floats, Indices

REFINEMENTS = 3  # steps from the best formula to a similar one
_RISE = FeatureChange("rise")


class WindowMatcher:
    def __init__(self, target: TargetTable, stretch: Stretch, scale: Scale = "") -> None:
        self._target, self._stretch = target, stretch
        self._series = stretch.series.with_targets(on_scale(stretch.series.y, scale)) if scale else stretch.series
        self._target_error = target.target_error(self._series.y, scale)
        self.related: set[str] = set()  # the features that are correlated with some window
        self.resembling: set[str] = set()  # those among them that are closest to a window that leaks

    def claim(self, formula: Formula, name: str, feature: Floats) -> Claim:
        return formula.claim(self._series, feature, partial(self._target.rounding_error, name), self._target_error)

    def match(self, smooth: Collection[str], smoothest: Collection[str]) -> Iterator[tuple[str, list[Formula]]]:
        """For each feature that some formula explains, the formulas that do so best. Those on the past come first.

        `smooth` features change slowly in this order, and the `smoothest` in hardly any other order more slowly.
        """
        nominees = defaultdict(list)
        for name, formula in self._nominate(smooth, smoothest):
            nominees[name].append(formula)
        for name, formulas in nominees.items():
            feature = self._stretch.feature(name)
            agreements = {formula: judge(self.claim(formula, name, feature)) for formula in formulas}
            for _ in range(REFINEMENTS if any(agreements.values()) else 0):
                for formula in self._similar(_best(agreements)[0]):
                    if formula not in agreements:
                        agreements[formula] = judge(self.claim(formula, name, feature))
            if best := _best(agreements):
                yield name, best

    def match_unnamed(self, names: Collection[str], is_dated: bool) -> Iterator[tuple[str, Formula]]:
        """For features that no named formula explains: a weighted sum of targets, or a step towards the target."""
        series, stretch = self._series, self._stretch.only(names)
        if not self._target.is_number:
            return
        features = stretch.values_at(slice(None))
        filtered = set(likely_filtered(series, features))
        for place, (name, feature) in enumerate(zip(stretch.features.names, features, strict=True)):
            formula: Formula | None = None
            if place in filtered:
                tolerance = np.nanmean(self._target.rounding_error(name, feature) + self._target_error)
                # Read backwards, a filter with feedback on earlier targets seems to hold the row's own.
                formula = shortest_filter(series, feature, float(tolerance), with_feedback=is_dated)
            if formula is None and recursive.steps_towards_target(series, feature):
                formula = StepTowardsTarget()
            if formula is not None and judge(self.claim(formula, name, feature)):
                yield name, formula

    def _nominate(self, smooth: Collection[str], smoothest: Collection[str]) -> Iterator[tuple[str, Formula]]:
        series, stretch = self._series, self._stretch
        probes = window_bank.probe_rows(series)
        if not self._target.is_number:
            yield from self._from_bank(window_bank.SHIFTS, probes, stretch)
            return
        yield from self._from_bank(window_bank.ROUGH_FAMILIES, probes, stretch)
        # In a wide table only smooth features are tried, as a total of the target is unless its groups are very short.
        summing = stretch.only(smooth) if len(stretch.features.names) > window_bank.WIDE else stretch
        yield from recursive.change_nominees(series, probes, summing, is_binary=len(self._target.distinct) == 2)
        slow = stretch.only(smoothest)
        if not slow.features.names:
            return
        yield from self._from_bank(window_bank.SMOOTH_FAMILIES, probes, slow)
        yield from recursive.exponential_nominees(series, slow)
        for name in slow.features.names:
            yield from ((name, formula) for formula in recursive.recursion_nominees(series, slow.feature(name)))

    def _from_bank(
        self, families: Sequence[window_bank.Family], probes: Indices, stretch: Stretch
    ) -> Iterator[tuple[str, Formula]]:
        bank = window_bank.WindowBank(self._series, probes, families)
        for name, correlations in bank.related(stretch):
            feature = stretch.feature(name)
            self.related.add(name)
            if bank.resembles_leak(feature, correlations):
                self.resembling.add(name)
            own_error = partial(self._target.rounding_error, name)
            yield from ((name, one) for one in bank.nominees(feature, correlations, own_error, self._target_error))

    def _similar(self, formula: Formula) -> Sequence[Formula]:
        if isinstance(formula, ExponentialWindow) and formula.statistic != "std":
            return [formula._replace(statistic="sum" if formula.statistic == "mean" else "mean")]
        return window_bank.similar_windows(formula, self._series) if isinstance(formula, RollingWindow) else []


def _best(agreements: Mapping[Formula, Agreement | None]) -> list[Formula]:
    """The formulas with the most merit, with those on the past first."""
    holding = {formula: agreement for formula, agreement in agreements.items() if agreement}
    # Any running mean of a two-class target rises when that is 1, and the mean says more.
    if any(one.holds_throughout for formula, one in holding.items() if formula != _RISE and not formula.is_past):
        holding.pop(_RISE, None)
    merits = {formula: _merit(agreement) for formula, agreement in holding.items()}
    best = [formula for formula, merit in merits.items() if merit == max(merits.values())]
    return sorted(best, key=lambda formula: not formula.is_past)


def _merit(agreement: Agreement) -> tuple[bool, bool, int, bool]:
    """A formula that holds throughout, and as it is, comes before any other."""
    return agreement.holds_throughout, not agreement.is_rescaled, agreement.score, not agreement.is_rounded
