"""Finds the features that were computed along time from the row's own target or from later ones.

Formulas are matched on a stretch of rows in each likely order, and then confirmed on the whole table.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import Agreement, judge
from colsel_lint.leaks.along_time import row_to_row
from colsel_lint.leaks.along_time.linear_filters import LinearFilter
from colsel_lint.leaks.along_time.orderings import Ordering, likely_orderings
from colsel_lint.leaks.along_time.stretches import Stretch, take_stretches
from colsel_lint.leaks.along_time.window_formulas import FeatureChange, Formula, RollingWindow, StepTowardsTarget
from colsel_lint.leaks.along_time.window_matching import WindowMatcher
from colsel_lint.leaks.group_keys import Key, KeyColumn
from colsel_lint.leaks.target_table import Scale, TargetTable

STRETCH_CELLS = 120_000
STRETCH_ROWS = (768, 2_048)  # the fewest and the most, whatever the table's width
CONFIRMED_CELLS = 8_000_000  # a formula is confirmed on every row, or on whole groups with so many values in all
ORDER_COLUMNS = 3  # the target, the key and the time count among those values
FEWEST_STEPS = 12  # from a row with a target to the next
HIGH_PERSISTENCE = 0.99  # the R² of the previous target, from which formulas of earlier targets fit by nature
RESCALED_ORDERINGS = 2  # in so many orders, near misses are tried on other scales of the target


class WindowMatch(NamedTuple):
    feature: str
    formula: Formula
    ordering: Ordering
    scale: Scale = ""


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
        if isinstance(self.formula, RollingWindow):
            return not self.formula.holds_own_row
        if isinstance(self.formula, LinearFilter):
            return self.formula.first > 0
        return isinstance(self.formula, FeatureChange)

    @property
    def is_unnamed(self) -> bool:
        """Whether it only says what kind of formula gave the feature."""
        return isinstance(self.formula, LinearFilter | StepTowardsTarget)

    @property
    def is_conclusive(self) -> bool:
        """Whether no other search could give a better account of the feature."""
        return not self.is_unnamed and not self.agreement.is_partial


class AlongTime(NamedTuple):
    leaks: Sequence[WindowLeak] = ()
    past: frozenset[str] = frozenset()  # features that were computed from earlier targets alone
    # Those among them that can stand in for the target on most rows, because it changes seldom or slowly.
    near_the_target: frozenset[str] = frozenset()
    persistence: float = 0.0  # the R² of the previous target as a prediction, if the rows have a known order
    keys: Sequence[Key] = ()  # that were tried, among them the pairs that make a panel


def search_windows(target: TargetTable, profiles: Sequence[KeyColumn]) -> AlongTime:
    stretches = _stretches(target, profiles)
    if not stretches:
        return AlongTime()
    matches = [match for match in _match(target, stretches) if match.feature not in match.ordering.columns]
    on_the_past = [match for match in matches if match.formula.is_past]
    past = {match.feature for match in on_the_past}
    leaks = []
    for leak in _confirm(target, [match for match in matches if not match.formula.is_past]):
        # In a file that starts with the newest row, a lag looks like a lead.
        may_be_lag = leak.needs_direction and not leak.ordering.is_dated
        if not (may_be_lag and (leak.feature in past or leak.is_unnamed)):
            leaks.append(leak)
    lagging = {name for stretch in stretches.values() for name in row_to_row.lagging_features(stretch)}
    in_time = {ordering for ordering in stretches if ordering.is_dated} | {match.ordering for match in on_the_past}
    variance = float(np.nanvar(target.y))
    persistence = max((row_to_row.persistence(stretches[one].series, variance) for one in in_time), default=0.0)
    harmless = frozenset(past | lagging) - {leak.feature for leak in leaks}
    is_slow = persistence > HIGH_PERSISTENCE or any(row_to_row.is_sticky(stretches[one].series) for one in in_time)
    near_the_target = harmless if is_slow else harmless & lagging
    return AlongTime(leaks, harmless, near_the_target, persistence, [one.key for one in stretches])


def _stretches(target: TargetTable, profiles: Sequence[KeyColumn]) -> dict[Ordering, Stretch]:
    names = target.numbers.names
    rows = int(np.clip(STRETCH_CELLS // len(names), *STRETCH_ROWS))
    stretches: dict[Ordering, Stretch] = {}
    for ordering, stretch in take_stretches(target, likely_orderings(target, profiles), names, rows).items():
        steps = stretch.series.y - stretch.series.shifted(stretch.series.y)
        # A file is often sorted by its date, and then the two orders are one.
        is_new = not any(stretch.has_same_rows(earlier) for earlier in stretches.values())
        if is_new and np.count_nonzero(np.isfinite(steps)) >= FEWEST_STEPS:
            stretches[ordering] = stretch
    return stretches


def _match(target: TargetTable, stretches: Mapping[Ordering, Stretch]) -> list[WindowMatch]:
    """Named formulas in every order first. What they leave is tried on other scales, and then with unnamed formulas."""
    names = target.numbers.names
    roughness = {ordering: row_to_row.roughness(stretch) for ordering, stretch in stretches.items()}
    smooth = {ordering: set(compress(names, np.isfinite(values))) for ordering, values in roughness.items()}
    smoothest = {ordering: set(compress(names, mask)) for ordering, mask in row_to_row.smoothest(roughness).items()}
    matchers = {ordering: WindowMatcher(target, stretch) for ordering, stretch in stretches.items()}
    matches: list[WindowMatch] = []
    for ordering, matcher in matchers.items():
        matches += _as_matches(matcher.match(smooth[ordering], smoothest[ordering]), ordering, "")

    explained = {match.feature for match in matches}
    near_misses = [ordering for ordering, matcher in matchers.items() if matcher.resembling - explained]
    for ordering in near_misses[:RESCALED_ORDERINGS]:
        stretch = stretches[ordering].only(matchers[ordering].resembling - explained)
        for scale in target.other_scales:
            matched = WindowMatcher(target, stretch, scale).match(smooth[ordering], smoothest[ordering])
            matches += _as_matches(matched, ordering, scale)

    explained = {match.feature for match in matches}
    for ordering, matcher in matchers.items():
        if unexplained := (smoothest[ordering] | matcher.related) - explained:
            matched_unnamed = matcher.match_unnamed(unexplained, ordering.is_dated)
            matches += [WindowMatch(name, formula, ordering) for name, formula in matched_unnamed]
    return matches


def _as_matches(
    matched: Iterable[tuple[str, list[Formula]]], ordering: Ordering, scale: Scale
) -> Iterator[WindowMatch]:
    """Where a formula on the past does as well as one that leaks, the feature is harmless."""
    for name, formulas in matched:
        for formula in formulas[:1] if formulas[0].is_past else formulas:
            yield WindowMatch(name, formula, ordering, scale)


def _confirm(target: TargetTable, matches: Sequence[WindowMatch]) -> list[WindowLeak]:
    """For each feature, the formula and order that explain it best on the whole table. Of equals, the first."""
    if not matches:
        return []
    names = sorted({match.feature for match in matches})
    orderings = list(dict.fromkeys(match.ordering for match in matches))
    rows = CONFIRMED_CELLS // (len(names) + ORDER_COLUMNS)
    if rows < target.table.rows:
        rows //= len(orderings)  # each takes rows of its own
    stretches = take_stretches(target, orderings, names, rows)
    best: dict[str, WindowLeak] = {}
    for match in matches:
        leak = _confirm_one(target, match, stretches[match.ordering])
        if leak and (leak.feature not in best or _merit(leak) > _merit(best[leak.feature])):
            best[leak.feature] = leak
    return [best[name] for name in sorted(best)]


def _confirm_one(target: TargetTable, match: WindowMatch, stretch: Stretch) -> WindowLeak | None:
    feature = stretch.feature(match.feature)
    if row_to_row.is_periodic(feature):
        return None
    claim = WindowMatcher(target, stretch, match.scale).claim(match.formula, match.feature, feature)
    agreement = judge(claim)
    if agreement is None:
        return None
    explains_missing = not (np.isnan(feature) & claim.scopes[0] & np.isfinite(claim.expected)).any()
    return WindowLeak(*match, agreement, stretch.series.is_date, explains_missing)


def _merit(leak: WindowLeak) -> tuple[float, ...]:
    """A window within each store also holds across the stores of a sorted file.

    But only the first explains why each store starts with missing values, so that counts too.
    """
    agreement = leak.agreement
    score = agreement.score / len(agreement.holds)
    return agreement.holds_throughout, not agreement.is_rescaled, leak.explains_missing, score
