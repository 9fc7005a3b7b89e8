"""Finds the features that were computed along time from the row's own target or from later ones.

Formulas are matched on a stretch of rows in each likely order, and then confirmed on the whole table.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import Agreement, judge
from colsel_lint.leaks.along_time import row_to_row
from colsel_lint.leaks.along_time.orderings import Ordering, Stretch, likely_orderings, take_stretches
from colsel_lint.leaks.along_time.window_matching import Matcher, Scale, other_scales
from colsel_lint.leaks.along_time.windows import FeatureChange, Formula, Window
from colsel_lint.leaks.keys import Key, KeyColumn
from colsel_lint.leaks.target import Target

STRETCH_ROWS = (768, 2_048)  # the fewest and the most, by the table's width
STRETCH_CELLS = 120_000
CONFIRMED_CELLS = 8_000_000  # a formula is confirmed on every row, or on whole groups with so many values in all
ORDER_COLUMNS = 3  # the target, the key and the time count among those values
FEWEST_STEPS = 12  # from a row with a target to the next
RESCALED_ORDERINGS = 2  # in so many orders, near misses are tried on other scales of the target


class Match(NamedTuple):
    feature: str
    formula: Formula
    ordering: Ordering
    scale: Scale


class WindowLeak(NamedTuple):
    feature: str
    formula: Formula
    ordering: Ordering
    scale: Scale
    agreement: Agreement
    is_date: bool  # so that the formula's period is in seconds
    explains_missing: bool  # the feature is missing only where the formula has no value

    @property
    def needs_direction(self) -> bool:
        """Whether it would be harmless if the rows ran backwards in time."""
        if isinstance(self.formula, Window):
            return not self.formula.holds_own_row
        return isinstance(self.formula, FeatureChange)


class AlongTime(NamedTuple):
    leaks: Sequence[WindowLeak] = ()
    past: frozenset[str] = frozenset()  # features that were computed from earlier targets alone
    lagging: frozenset[str] = frozenset()  # those among them that equal the target until it changes
    persistence: float = 0.0  # the R² of the previous target as a prediction, if the rows have a known order
    keys: Sequence[Key] = ()  # that were tried, among them the pairs that make a panel


def search_windows(target: Target, profiles: Sequence[KeyColumn]) -> AlongTime:
    stretches = _stretches(target, profiles) if target.numbers else {}
    matches = list(_match(target, stretches))
    on_the_past = [match for match in matches if match.formula.is_past]
    past = {match.feature for match in on_the_past}
    # In a file that starts with the newest row, a lag looks like a lead.
    leaks = [
        leak
        for leak in _confirm(target, [match for match in matches if not match.formula.is_past])
        if leak.ordering.is_dated or not (leak.needs_direction and leak.feature in past)
    ]
    lagging = {name for stretch in stretches.values() for name in row_to_row.lagging_features(stretch)}
    in_time = {ordering for ordering in stretches if ordering.is_dated} | {match.ordering for match in on_the_past}
    variance = float(np.nanvar(target.y))
    persistence = max((row_to_row.persistence(stretches[one].series, variance) for one in in_time), default=0.0)
    harmless = (past | lagging) - {leak.feature for leak in leaks}
    return AlongTime(leaks, frozenset(harmless), frozenset(lagging), persistence, [one.key for one in stretches])


def _stretches(target: Target, profiles: Sequence[KeyColumn]) -> dict[Ordering, Stretch]:
    wanted = dict.fromkeys(likely_orderings(target, profiles), target.numbers)
    rows = int(np.clip(STRETCH_CELLS // len(target.numbers), *STRETCH_ROWS))
    return {
        ordering: stretch
        for ordering, stretch in take_stretches(target, wanted, rows)
        if np.count_nonzero(np.isfinite(stretch.series.y - stretch.series.shifted(stretch.series.y))) >= FEWEST_STEPS
    }


def _match(target: Target, stretches: Mapping[Ordering, Stretch]) -> Iterator[Match]:
    smooth = row_to_row.smooth_features(stretches)
    resembling, explained = {}, set()
    for ordering, stretch in stretches.items():
        matcher = Matcher(target, stretch.series)
        for match in _matches_of(matcher.match(stretch, smooth.get(ordering, ())), ordering, ""):
            explained.add(match.feature)
            yield match
        resembling[ordering] = matcher.resembling

    near_misses = [(ordering, names - explained) for ordering, names in resembling.items() if names - explained]
    for ordering, names in near_misses[:RESCALED_ORDERINGS]:
        stretch = stretches[ordering].only(names)
        for scale in other_scales(target):
            matched = Matcher(target, stretch.series, scale).match(stretch, smooth.get(ordering, ()))
            yield from _matches_of(matched, ordering, scale)


def _matches_of(matched: Iterator[tuple[str, list[Formula]]], ordering: Ordering, scale: Scale) -> Iterator[Match]:
    """Where a formula on the past does as well as one that leaks, the feature is harmless."""
    for name, formulas in matched:
        if name not in ordering.columns:
            for formula in formulas[:1] if formulas[0].is_past else formulas:
                yield Match(name, formula, ordering, scale)


def _confirm(target: Target, matches: Sequence[Match]) -> list[WindowLeak]:
    """For each feature, the formula and order that explain it best on the whole table. Of equals, the first."""
    if not matches:
        return []
    wanted: dict[Ordering, list[str]] = defaultdict(list)
    for ordering, name in dict.fromkeys((match.ordering, match.feature) for match in matches):
        wanted[ordering].append(name)
    rows = CONFIRMED_CELLS // sum(len(names) + ORDER_COLUMNS for names in wanted.values())
    best: dict[str, tuple[tuple[float, ...], WindowLeak]] = {}
    for ordering, stretch in take_stretches(target, wanted, rows):
        for match in matches:
            confirmed = _confirm_one(target, match, stretch) if match.ordering == ordering else None
            if confirmed and (match.feature not in best or confirmed[0] > best[match.feature][0]):
                best[match.feature] = confirmed
    return [best[name][1] for name in sorted(best)]


def _confirm_one(target: Target, match: Match, stretch: Stretch) -> tuple[tuple[float, ...], WindowLeak] | None:
    """The leak, and its merit.

    A window within each store also holds across the stores of a sorted file. But only the first explains why each
    store starts with missing values, so that counts too.
    """
    feature = stretch.features[stretch.names.index(match.feature)]
    if row_to_row.is_scheduled(feature):
        return None
    claim = Matcher(target, stretch.series, match.scale).claim(match.formula, match.feature, feature)
    agreement = judge(claim)
    if agreement is None:
        return None
    explains_missing = not (np.isnan(feature) & claim.scopes[0] & np.isfinite(claim.expected)).any()
    merit = (not agreement.fails.any(), not agreement.is_rescaled, explains_missing, agreement.score / len(feature))
    return merit, WindowLeak(*match, agreement, stretch.series.is_date, explains_missing)
