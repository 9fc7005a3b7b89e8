"""Matches the features of one stretch of rows with formulas along time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Literal

import numpy as np

from colsel_lint.leaks.agreement import Agreement, Claim, judge
from colsel_lint.leaks.along_time import window_candidates as candidates
from colsel_lint.leaks.along_time.orderings import Stretch
from colsel_lint.leaks.along_time.series import Series
from colsel_lint.leaks.along_time.windows import FeatureChange, Formula
from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats

# Models are often fitted to the logarithm of sales and given windows of sales, or the other way round.
Scale = Literal["", "log1p", "log", "expm1"]
LARGEST_LOGARITHM = 25
REFINEMENTS = 3  # steps from the best formula to a neighbour
_RISE = FeatureChange("rise")


def other_scales(target: Target) -> list[Scale]:
    column = target.table.columns[target.name]
    if target.has_classes or column.kind != "numeric" or column.low < 0:
        return []
    if column.high < LARGEST_LOGARITHM and not column.whole:
        return ["expm1"]
    return ["log1p", "log"] if column.low > 0 else ["log1p"]


class Matcher:
    def __init__(self, target: Target, series: Series, scale: Scale = "") -> None:
        self._target, self._scale = target, scale
        self._stored = series.y
        self.series = series.with_targets(getattr(np, scale)(series.y)) if scale else series
        self.resembling: set[str] = set()  # features that are close to a formula that leaks

    def match(self, stretch: Stretch, smooth: Collection[str]) -> Iterator[tuple[str, list[Formula]]]:
        """For each feature that some formula explains, the formulas that do so best. Those on the past come first."""
        nominees = defaultdict(list)
        for name, formula in self._nominate(stretch, smooth):
            nominees[name].append(formula)
        for name, formulas in nominees.items():
            feature = stretch.features[stretch.names.index(name)]
            agreements = {formula: judge(self.claim(formula, name, feature)) for formula in formulas}
            for _ in range(REFINEMENTS if any(agreements.values()) else 0):
                for formula in candidates.neighbours(_best(agreements)[0], self.series):
                    if formula not in agreements:
                        agreements[formula] = judge(self.claim(formula, name, feature))
            if best := _best(agreements):
                yield name, best

    def claim(self, formula: Formula, name: str, feature: Floats) -> Claim:
        return formula.claim(self.series, feature, partial(self._target.half_step, name), self._target_error())

    def _target_error(self) -> Floats | float:
        """How far rounding may have moved each target, on this scale."""
        error = self._target.rounding(self._stored)
        return np.abs(getattr(np, self._scale)(self._stored + error) - self.series.y) if self._scale else error

    def _nominate(self, stretch: Stretch, smooth: Collection[str]) -> Iterator[tuple[str, Formula]]:
        target, series = self._target, self.series
        at = candidates.probe_rows(series)
        if not target.is_number:
            yield from self._from_bank(candidates.Bank(series, at, candidates.SHIFTS), stretch)
            return
        yield from self._from_bank(candidates.Bank(series, at, candidates.ROUGH_FAMILIES), stretch)
        for row, formula in candidates.change_nominees(series, at, stretch.features, len(target.distinct) == 2):
            yield stretch.names[row], formula
        some = stretch.only(smooth)
        if not some.names:
            return
        yield from self._from_bank(candidates.Bank(series, at, candidates.SMOOTH_FAMILIES), some)
        for row, formula in candidates.decayed_nominees(series, some.features):
            yield some.names[row], formula
        for name, feature in zip(some.names, some.features, strict=True):
            yield from ((name, formula) for formula in candidates.running_nominees(series, feature))

    def _from_bank(self, bank: candidates.Bank, stretch: Stretch) -> Iterator[tuple[str, Formula]]:
        for row, correlation in bank.related(stretch.features):
            name, feature = stretch.names[row], stretch.features[row]
            if bank.resembles_leak(feature, correlation):
                self.resembling.add(name)
            own = partial(self._target.half_step, name)
            yield from ((name, formula) for formula in bank.nominees(feature, correlation, own, self._target_error()))


def _best(agreements: Mapping[Formula, Agreement | None]) -> list[Formula]:
    merits = {formula: agreement.merit for formula, agreement in agreements.items() if agreement}
    # Any running mean of a two-class target rises when that is 1. The mean says more.
    if any(is_exact for formula, (is_exact, *_) in merits.items() if formula != _RISE and not formula.is_past):
        merits.pop(_RISE, None)
    best = [formula for formula, merit in merits.items() if merit == max(merits.values())]
    return sorted(best, key=lambda formula: not formula.is_past)
