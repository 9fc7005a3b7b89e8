"""Finds the features that hold a statistic of the target by group, computed with the table's own targets."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import Agreement, Claim, judge
from colsel_lint.leaks.by_group import close_fits
from colsel_lint.leaks.by_group import group_statistics as statistics
from colsel_lint.leaks.by_group.close_fits import CloseMean, SameOrder
from colsel_lint.leaks.by_group.group_candidates import GroupNominee, class_indicator, encoded_levels
from colsel_lint.leaks.by_group.group_claims import (
    FormulaBank,
    best_formula,
    group_claim,
    is_extreme_beyond_chance,
    multiple_claim,
)
from colsel_lint.leaks.by_group.group_statistics import RANKS, GroupedTarget, GroupFormula
from colsel_lint.leaks.feature_matrix import abs_correlations
from colsel_lint.leaks.group_keys import Key, key_columns, key_values, sampled_pairs
from colsel_lint.leaks.target_table import Scale, TargetTable, on_scale
from colsel_lint.stats.arrays import Floats, Indices

FEWEST_RANKED_VALUES = 10
RELATED = 0.6  # the correlation with one of the plain statistics, which any other statistic of the group has too
CLOSELY_RELATED = 0.9  # on another scale, only means are tried
DRAWN_ROWS = 400
RANK_PAIRS = 400
NEARLY_ALL = 0.9
RANK_SCALES, RANK_OFFSET = (1, 100), 1.5  # ranks may be in percent, or start from 0


class GroupLeak(NamedTuple):
    feature: str
    formula: GroupFormula
    key: Key  # the feature itself, if the column that it encodes is not in the table
    level: float | None  # the class whose share is encoded
    scale: Scale
    agreement: Agreement
    follows_time: bool  # a rank that also follows the file's order or a date, and so may only count periods
    drawn: Floats  # the formula and the feature on some rows

    @property
    def is_conclusive(self) -> bool:
        """For a multiple of the target, an equation such as units × price would say more."""
        return self.formula != statistics.MULTIPLE


GroupFinding = GroupLeak | CloseMean | SameOrder


class _Grouping(NamedTuple):
    """All rows of the table by a nominee's key, with the target in one of the forms that may have been encoded."""

    nominee: GroupNominee
    level: float | None
    groups: GroupedTarget
    key_values: Floats  # for each group
    rows: Indices  # positions in the table of the rows that have a group and a target
    at: Indices  # the nominee's probes, among those rows


def search_groups(target: TargetTable, nominees: Sequence[GroupNominee]) -> list[GroupFinding]:
    """At most one finding for each feature. An exact formula comes before a close fit."""
    leaks: dict[str, GroupLeak] = {}
    same_orders: dict[str, SameOrder] = {}
    close_means: dict[str, CloseMean] = {}
    suspects = {nominee.constant[0] for nominee in nominees if nominee.is_keyless}  # their nominees come last
    often_exact = set()
    for grouping in _groupings(target, nominees):
        nominee, groups, at = grouping.nominee, grouping.groups, grouping.at
        settled = {name for name, leak in leaks.items() if leak.agreement.holds_throughout}
        for leak in _leaks(target, grouping, settled):
            if leak.feature not in leaks or leak.agreement.score > leaks[leak.feature].agreement.score:
                leaks[leak.feature] = leak
        if groups.scale:
            continue
        for name in [name for name in nominee.constant if name not in leaks]:
            feature = target.numbers[name][nominee.probes]
            if name in suspects and close_fits.is_often_exact(target, name, feature, groups, at):
                often_exact.add(name)
            if not nominee.is_keyless:
                if name not in same_orders and (order := close_fits.same_order(name, nominee.key, feature, groups, at)):
                    same_orders[name] = order
            elif closeness := close_fits.error_ratio(grouping.key_values, groups):
                key = next(one.key for one in nominees if name in one.constant)
                close_means[name] = CloseMean(name, key, *closeness, name in often_exact)
    found: dict[str, GroupFinding] = {**close_means, **same_orders, **leaks}
    return [found[name] for name in sorted(found)]


def _groupings(target: TargetTable, nominees: Sequence[GroupNominee]) -> Iterator[_Grouping]:
    needed = [key_columns(nominee.key) for nominee in nominees]
    loaded = target.whole_columns([target.name, *(name for names in needed for name in names)])
    y = target.read(*next(loaded))
    sampled = target.table.row_numbers().searchsorted(target.sample.rows)
    for nominee, names in zip(nominees, needed, strict=True):
        keys = key_values(nominee.key, dict(next(loaded) for _ in names), len(y))
        rows = np.flatnonzero(~np.isnan(y + keys))
        values, codes = np.unique(keys[rows], return_inverse=True)
        at = rows.searchsorted(sampled[nominee.probes])
        for level in encoded_levels(target):
            yield _Grouping(nominee, level, GroupedTarget(class_indicator(y[rows], level), codes), values, rows, at)
        if nominee.key and nominee.constant and not nominee.is_keyless:
            for scale in target.other_scales:
                groups = GroupedTarget(on_scale(y[rows], scale), codes, scale)
                yield _Grouping(nominee._replace(ordered=[]), None, groups, values, rows, at)


def _formulas(target: TargetTable, nominee: GroupNominee, groups: GroupedTarget) -> list[GroupFormula]:
    is_binary = bool(((groups.y == 0) | (groups.y == 1)).all())
    if nominee.is_keyless or groups.scale:
        return statistics.MEANS + (statistics.WEIGHTS_OF_EVIDENCE if is_binary else [])
    chosen = []
    # With one winner in each race, the mean is 1 over the size of the field, which is known beforehand.
    if nominee.key and groups.sums.min() < groups.sums.max():
        chosen += statistics.MEANS
        chosen += statistics.WEIGHTS_OF_EVIDENCE + statistics.EXTREMES if is_binary else statistics.SPREADS
        chosen += statistics.OF_THE_OTHERS
    if nominee.ordered and nominee.key:
        chosen += statistics.CONTRASTS
    if nominee.ordered and len(target.distinct) >= FEWEST_RANKED_VALUES and not is_binary:
        chosen += statistics.RANKINGS
    return chosen


def _matches(target: TargetTable, grouping: _Grouping, settled: set[str]) -> Iterator[tuple[str, GroupFormula]]:
    """On the nominee's sampled rows, so that no feature is read whole in vain."""
    nominee, groups, at = grouping.nominee, grouping.groups, grouping.at
    candidates = target.numbers.only({*nominee.constant, *nominee.ordered} - settled)
    if not candidates.names:
        return
    features = candidates.values[:, nominee.probes]
    # Medians and ranks need a sort of the whole column, which is only worth it for a feature that is related at all.
    plain = np.array([formula.values(groups, at) for formula in statistics.PLAIN])
    if not nominee.ordered and abs_correlations(features, plain).max() < (CLOSELY_RELATED if groups.scale else RELATED):
        return
    formulas = _formulas(target, nominee, groups)
    if not formulas:
        return
    bank = FormulaBank(groups, at, formulas, np.array([formula.values(groups, at) for formula in formulas]))
    all_correlations = abs_correlations(features, bank.values)
    for name, feature, correlations in zip(candidates.names, features, all_correlations, strict=True):
        if formula := best_formula(target, name, feature, bank, correlations):
            yield name, formula
        elif nominee.key and name in nominee.ordered and _may_be_multiple(target, name, feature, grouping):
            yield name, statistics.MULTIPLE


def _may_be_multiple(target: TargetTable, name: str, feature: Floats, grouping: _Grouping) -> bool:
    if target.is_discrete:
        return False
    codes = np.unique(grouping.groups.codes[grouping.at], return_inverse=True)[1]
    return bool(judge(multiple_claim(target, name, feature, GroupedTarget(grouping.groups.y[grouping.at], codes))))


def _leaks(target: TargetTable, grouping: _Grouping, settled: set[str]) -> Iterator[GroupLeak]:
    """The matches that hold on all rows."""
    matches = dict(_matches(target, grouping, settled))
    key, groups = grouping.nominee.key, grouping.groups
    for name, stored in target.whole_columns(list(matches)):
        feature, formula = target.read(name, stored)[grouping.rows], matches[name]
        if formula == statistics.MULTIPLE:
            claim = multiple_claim(target, name, feature, groups)
        else:
            claim = group_claim(target, name, formula, feature, groups, np.arange(len(feature)), resample=False)
        agreement = judge(claim)
        if agreement is None:
            continue
        if formula in statistics.EXTREMES and not is_extreme_beyond_chance(target, name, formula, feature, groups):
            continue
        follows_time = formula.statistic in RANKS and _follows_time(target, name, key)
        if formula.statistic in RANKS and _counts_periods(target, key, agreement, follows_time):
            continue
        drawn = _drawn(claim, agreement)
        yield GroupLeak(name, formula, key, grouping.level, groups.scale, agreement, follows_time, drawn)


def _drawn(claim: Claim, agreement: Agreement) -> Floats:
    holding = np.flatnonzero(agreement.holds)
    some = holding[:: 1 + len(holding) // DRAWN_ROWS]
    return np.vstack([claim.expected[some], claim.observed[some]])


def _follows_time(target: TargetTable, name: str, key: Key) -> bool:
    """Whether the feature rises within each group with the row number, or with a time."""
    sample, feature, columns = target.sample, target.sampled(name), target.table.columns
    one, other = sampled_pairs(target, key, RANK_PAIRS)
    times = [sample[time] for time, column in columns.items() if column.kind == "date" or time == target.roles.time]
    for order in (sample.rows, *times):
        signs = (feature[one] - feature[other]) * (order[one] - order[other])
        if np.count_nonzero(signs > 0) > NEARLY_ALL * np.count_nonzero(np.abs(signs) > 0):
            return True
    return False


def _counts_periods(target: TargetTable, key: Key, agreement: Agreement, follows_time: bool) -> bool:
    """Whether a seeming rank is a time. Years rank anything that grows, and a machine's age its remaining life."""
    if round(abs(agreement.scale)) not in RANK_SCALES or abs(agreement.offset) > RANK_OFFSET:
        return True
    if not follows_time:
        return False
    one, other = sampled_pairs(target, key, RANK_PAIRS)
    steps = (target.y[one] - target.y[other]) / (target.sample.rows[one] - target.sample.rows[other])
    return not agreement.holds_throughout or bool(np.isclose(steps, np.median(steps)).mean() > NEARLY_ALL)
