"""Finds the features that were computed along time from the row's own target or from later ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from colsel_lint.leaks import window_candidates as candidates
from colsel_lint.leaks.agreement import FEWEST_RUNS, Agreement, judge
from colsel_lint.leaks.copies import collision_rate
from colsel_lint.leaks.keys import KeyColumn
from colsel_lint.leaks.orderings import Ordering, Stretch, likely_orderings, take_stretches
from colsel_lint.leaks.series import Series
from colsel_lint.leaks.target import Target
from colsel_lint.leaks.windows import FeatureChange, Formula, Window
from colsel_lint.stats.arrays import Floats, Mask

STRETCH_ROWS = (512, 2_048)  # the fewest and the most, by the table's width
STRETCH_CELLS = 400_000
CONFIRMED_CELLS = 8_000_000  # a formula is confirmed on every row, or on whole groups with so many values in all
FEWEST_ROWS = 12
# Neighbouring rows share most of a window. They must differ by less than this, relative to rows that are far apart.
SMOOTH = 0.93
SMOOTH_ERROR = 1.7  # three standard errors of that ratio on one row
SMOOTH_ROWS = 512
ORDERINGS_PER_FEATURE = 2
MOST_SMOOTH_ORDERINGS = 4
REFINEMENTS = 3
FOLLOWING = 0.15  # a feature that lags equals a target that has just changed only by chance
STICKY = 0.7  # such a target changes less often than this, relative to rows in random order
PERIODIC_ROWS = 3_000
PERIODIC_STEPS = 48  # are enough to find the period
PERIODIC_SHARE = 0.9


@dataclass(frozen=True, kw_only=True)
class WindowLeak:
    feature: str
    formula: Formula
    ordering: Ordering
    agreement: Agreement
    is_date: bool  # so that the formula's period is in seconds

    @property
    def needs_direction(self) -> bool:
        """Whether it would be harmless if the rows ran backwards in time."""
        if isinstance(self.formula, Window):
            return not self.formula.holds_own_row
        return isinstance(self.formula, FeatureChange)


@dataclass(frozen=True)
class AlongTime:
    leaks: Sequence[WindowLeak] = ()
    past: frozenset[str] = frozenset()  # features that were computed from earlier targets alone
    lagging: frozenset[str] = frozenset()  # those among them that equal the target until it changes
    persistence: float = 0.0  # the R² of the previous target as a prediction, if the rows have a known order


Matches = dict[str, dict[Ordering, list[Formula]]]


def search_windows(target: Target, profiles: Sequence[KeyColumn]) -> AlongTime:
    if not target.numbers or target.table.rows < FEWEST_ROWS:
        return AlongTime()
    wanted = dict.fromkeys(likely_orderings(target, profiles), target.numbers)
    rows = int(np.clip(STRETCH_CELLS // len(target.numbers), *STRETCH_ROWS))
    stretches = {
        ordering: stretch
        for ordering, stretch in take_stretches(target, wanted, rows)
        if np.count_nonzero(np.isfinite(stretch.series.y - stretch.series.shifted(stretch.series.y))) >= FEWEST_ROWS
    }
    search = _Search(target)
    smooth = _smooth_features(stretches) if target.is_number else {}
    leaking: Matches = defaultdict(dict)
    past: Matches = defaultdict(dict)
    for ordering, stretch in stretches.items():
        for feature, formulas in search.best_formulas(stretch, smooth.get(ordering, [])):
            if feature not in ordering.columns:
                (past if formulas[0].is_past else leaking)[feature][ordering] = formulas

    leaks = [
        leak
        for leak in search.confirm(leaking)
        if leak.ordering.is_dated or not (leak.needs_direction and leak.feature in past)
    ]
    known = {ordering for orderings in past.values() for ordering in orderings}
    in_time = [stretch.series for ordering, stretch in stretches.items() if ordering.is_dated or ordering in known]
    persistence = max((_persistence(series, target.y) for series in in_time), default=0.0)
    lagging = {name for stretch in stretches.values() for name in compress(target.numbers, _follows(stretch))}
    named = {leak.feature for leak in leaks}
    return AlongTime(leaks, frozenset(past.keys() | lagging) - named, frozenset(lagging), persistence)


class _Search:
    def __init__(self, target: Target) -> None:
        self._target = target

    def best_formulas(self, stretch: Stretch, smooth: list[int]) -> Iterator[tuple[str, list[Formula]]]:
        """For each feature that some formula explains, the formulas that do so best. Those on the past come first."""
        nominees = defaultdict(list)
        for row, formula in self._nominate(stretch, smooth):
            nominees[row].append(formula)
        for row, formulas in nominees.items():
            name, series, feature = self._target.numbers[row], stretch.series, stretch.features[row]
            agreements = {formula: self._judge(formula, series, name, feature) for formula in formulas}
            for _ in range(REFINEMENTS):
                for formula in (one for best in _best(agreements)[:1] for one in candidates.neighbours(best, series)):
                    if formula not in agreements:
                        agreements[formula] = self._judge(formula, series, name, feature)
            if best := _best(agreements):
                yield name, best

    def confirm(self, matches: Matches) -> list[WindowLeak]:
        """The formula and order that explain each feature best on the whole table."""
        wanted = defaultdict(list)
        for name, orderings in matches.items():
            for ordering in orderings:
                wanted[ordering].append(name)
        if not wanted:
            return []
        rows = CONFIRMED_CELLS // sum(len(names) + 3 for names in wanted.values())
        best: dict[str, tuple[tuple[float, ...], WindowLeak]] = {}
        for ordering, (series, features) in take_stretches(self._target, wanted, rows):
            for name, feature in zip(wanted[ordering], features, strict=True):
                if _is_scheduled(feature):
                    continue
                for formula in matches[name][ordering]:
                    if agreement := self._judge(formula, series, name, feature):
                        leak = WindowLeak(
                            feature=name,
                            formula=formula,
                            ordering=ordering,
                            agreement=agreement,
                            is_date=series.is_date,
                        )
                        merit = self._merit(leak, series, feature, list(matches[name]))
                        if name not in best or merit > best[name][0]:
                            best[name] = merit, leak
        return [leak for _, (_, leak) in sorted(best.items())]

    def _merit(self, leak: WindowLeak, series: Series, feature: Floats, orderings: list[Ordering]) -> tuple[float, ...]:
        """As for the agreement, but with the missing values explained too; of equals, the likelier order.

        A window within each store also holds across the stores of a sorted file. But only the first explains why
        each store starts with missing values.
        """
        claim = leak.formula.claim(series, feature, _exact, _exact)
        is_unexplained = np.isnan(feature) & claim.scopes[0] & np.isfinite(claim.expected)
        share = leak.agreement.score / len(series)
        return *leak.agreement.merit[:2], not is_unexplained.any(), share, -orderings.index(leak.ordering)

    def _nominate(self, stretch: Stretch, smooth: list[int]) -> Iterator[tuple[int, Formula]]:
        target, (series, features) = self._target, stretch
        at = candidates.probe_rows(series)
        families = candidates.ROUGH_FAMILIES if target.is_number else candidates.SHIFTS
        yield from self._from_bank(candidates.Bank(series, at, families), features, range(len(features)))
        if target.is_number:
            yield from candidates.change_nominees(series, at, features, len(target.distinct) == 2)
        if smooth:
            some = features[smooth]
            yield from self._from_bank(candidates.Bank(series, at, candidates.SMOOTH_FAMILIES), some, smooth)
            yield from ((smooth[row], formula) for row, formula in candidates.decayed_nominees(series, some))
            for row in smooth:
                yield from ((row, formula) for formula in candidates.running_nominees(series, features[row]))

    def _from_bank(self, bank: candidates.Bank, features: Floats, rows: Sequence[int]) -> Iterable[tuple[int, Formula]]:
        for place, correlation in bank.related(features):
            own = partial(self._target.half_step, self._target.numbers[rows[place]])
            target_error = 2 * float(np.max(self._target.rounding(self._target.distinct)))
            for formula in bank.nominees(features[place], correlation, own, target_error):
                yield rows[place], formula

    def _judge(self, formula: Formula, series: Series, name: str, feature: Floats) -> Agreement | None:
        return judge(formula.claim(series, feature, partial(self._target.half_step, name), self._target.rounding))


def _best(agreements: Mapping[Formula, Agreement | None]) -> list[Formula]:
    merits = {formula: agreement.merit for formula, agreement in agreements.items() if agreement}
    best = [formula for formula, merit in merits.items() if merit == max(merits.values())]
    return sorted(best, key=lambda formula: not formula.is_past)


def _is_scheduled(feature: Floats) -> bool:
    """Whether its steps repeat with a fixed period, as those of a weekday or a design do. That is known in advance."""
    steps = np.diff(feature[:PERIODIC_ROWS])
    moving = np.flatnonzero(np.abs(steps[: len(steps) // 2]) > 0)[:PERIODIC_STEPS]
    if len(moving) < FEWEST_RUNS:
        return False
    periods = np.arange(1, len(steps) // 2)
    repeats = np.isclose(steps[moving + periods[:, None]], steps[moving]).mean(axis=1)
    period = periods[repeats.argmax()]
    either_moves = (np.abs(steps[period:]) > 0) | (np.abs(steps[:-period]) > 0)
    return bool(np.isclose(steps[period:], steps[:-period])[either_moves].mean() >= PERIODIC_SHARE)


def _follows(stretch: Stretch) -> Mask:
    """The features that often equal the target, but not on the rows where it has just changed."""
    y = stretch.series.y
    steps = np.abs(y - stretch.series.shifted(y))
    steady, changed = np.flatnonzero((steps == 0) & (y != 0)), np.flatnonzero((steps > 0) & (y != 0))
    is_sticky = np.count_nonzero(steps > 0) < STICKY * (1 - collision_rate(y)) * np.count_nonzero(steps >= 0)
    if not is_sticky or len(changed) < FEWEST_ROWS or len(steady) < FEWEST_ROWS:
        return np.zeros(len(stretch.features), bool)
    when_steady, when_changed = ((stretch.features[:, rows] == y[rows]).mean(axis=1) for rows in (steady, changed))
    follows: Mask = when_changed < FOLLOWING * when_steady
    return follows & (when_steady > FOLLOWING)


def _exact(values: Floats) -> float:
    return 0.0


def _smooth_features(stretches: Mapping[Ordering, Stretch]) -> dict[Ordering, list[int]]:
    """For the orders that matter most, the features that change least from row to row in them."""
    if not stretches:
        return {}
    roughness = np.array([_roughness(stretch) for stretch in stretches.values()])
    is_among_best = np.argsort(np.argsort(roughness, axis=0, kind="stable"), axis=0) < ORDERINGS_PER_FEATURE
    is_among_best[0] = True  # the declared or likeliest order
    chosen = is_among_best & np.isfinite(roughness)
    busiest = np.argsort(-chosen.sum(axis=1), kind="stable")[:MOST_SMOOTH_ORDERINGS]
    orderings = list(stretches)
    return {orderings[place]: np.flatnonzero(chosen[place]).tolist() for place in busiest}


def _roughness(stretch: Stretch) -> Floats:
    """How much each feature changes from one row to the next. Infinite unless that is less than between any two."""
    following = np.flatnonzero(stretch.series.position > 0)
    rows = following[:: 1 + len(following) // SMOOTH_ROWS]
    later, earlier = stretch.features[:, rows], stretch.features[:, rows - 1]
    near = _mean_root(later - earlier)
    far = _mean_root(later - stretch.features[:, stretch.series.distant_rows(rows)])
    is_smooth = near < (SMOOTH - SMOOTH_ERROR / np.sqrt(len(rows))) * far
    return np.where((near > 0) & is_smooth, near, np.inf)


def _mean_root(differences: Floats) -> Floats:
    """The root keeps outliers from deciding."""
    present = ~np.isnan(differences)
    means: Floats = np.sqrt(np.abs(differences)).sum(axis=1, where=present) / present.sum(axis=1)
    return means


def _persistence(series: Series, y: Floats) -> float:
    return 1 - float(np.nanmean((series.y - series.shifted(series.y)) ** 2) / np.nanvar(y))
