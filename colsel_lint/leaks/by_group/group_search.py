"""Finds the features that hold a statistic of the target by group, computed with the table's own targets."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import Agreement, correlations, judge
from colsel_lint.leaks.by_group import group_statistics as statistics
from colsel_lint.leaks.by_group.group_candidates import Nominee, nominate
from colsel_lint.leaks.by_group.group_claims import (
    Closeness,
    Probes,
    best_formula,
    closeness,
    group_claim,
    is_often_exact,
)
from colsel_lint.leaks.by_group.group_statistics import RANKS, GroupFormula, Groups
from colsel_lint.leaks.keys import Key, KeyColumn, key_columns, key_values, pairs_within_groups
from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats, Indices

MOST_ENCODED_CLASSES = 12
FEWEST_RANKED_VALUES = 10
RELATED = 0.6  # the correlation with a mean, a sum or a spread, which any other statistic of the group has too
DRAWN_ROWS = 400
RANK_PAIRS = 400
NEARLY_ALL = 0.9
RANK_SCALES, RANK_OFFSET = (1, 100), 1.5  # ranks may be in percent, or start from 0


class GroupLeak(NamedTuple):
    feature: str
    formula: GroupFormula
    key: Key  # the feature itself, if the column that it encodes is not in the table
    level: float | None  # the class whose share is encoded
    agreement: Agreement
    counts_rows: bool  # a rank that also follows the file's order or a date, and so may only count periods
    drawn: Floats  # the formula and the feature on some rows


class CloseFit(NamedTuple):
    """A feature that is no exact mean by group, but is closer to one than other data could come."""

    feature: str
    key: Key
    closeness: Closeness
    is_often_exact: bool


class _Grouped(NamedTuple):
    nominee: Nominee
    level: float | None
    groups: Groups
    values: Floats  # of the key, for each group
    rows: Indices  # positions in the table of the rows that have a group and a target
    at: Indices  # the nominee's probes, among those rows


def search_groups(
    target: Target, profiles: Sequence[KeyColumn], panel_keys: Sequence[Key], skip: set[str]
) -> list[GroupLeak | CloseFit]:
    levels = _encoded_levels(target)
    nominees = nominate(target, profiles, panel_keys, [_outcome(target.y, level) for level in levels], skip)
    leaks: dict[str, GroupLeak] = {}
    close_fits: dict[str, CloseFit] = {}
    suspects = {nominee.constant[0] for nominee in nominees if nominee.is_keyless}  # they come last
    often_exact = set()
    for grouped in _group_by_each(target, nominees, levels):
        settled = {name for name, leak in leaks.items() if not leak.agreement.fails.any()}
        for leak in _leaks(target, grouped, settled):
            if leak.feature not in leaks or leak.agreement.score > leaks[leak.feature].agreement.score:
                leaks[leak.feature] = leak
        for row in suspects.intersection(grouped.nominee.constant):
            name, feature = target.numbers[row], target.matrix[row, grouped.nominee.probes]
            if is_often_exact(target, name, feature, grouped.groups, grouped.at):
                often_exact.add(name)
            if grouped.nominee.is_keyless and (close := closeness(grouped.values, grouped.groups)):
                key = next(nominee.key for nominee in nominees if row in nominee.constant)
                close_fits[name] = CloseFit(name, key, close, name in often_exact)
    found = close_fits | leaks
    return [found[name] for name in sorted(found)]


def _encoded_levels(target: Target) -> list[float | None]:
    """The classes whose share may be encoded. None stands for the target as a number."""
    classes: list[float | None] = list(target.distinct.tolist())
    if not target.is_number:
        return classes if len(classes) <= MOST_ENCODED_CLASSES else []
    return [None, classes[1]] if len(classes) == 2 and classes != [0, 1] else [None]


def _outcome(y: Floats, level: float | None) -> Floats:
    return y if level is None else np.where(np.isnan(y), np.nan, y == level)


def _group_by_each(target: Target, nominees: Sequence[Nominee], levels: Sequence[float | None]) -> Iterator[_Grouped]:
    """All rows of the table, by each nominee's key."""
    if not nominees or not levels:
        return
    needed = [key_columns(nominee.key) for nominee in nominees]
    loaded = target.whole_columns([target.name, *(name for names in needed for name in names)])
    y = target.read(*next(loaded))
    for nominee, names in zip(nominees, needed, strict=True):
        keys = key_values(nominee.key, dict(next(loaded) for _ in names), len(y))
        rows = np.flatnonzero(~np.isnan(y + keys))
        values, codes = np.unique(keys[rows], return_inverse=True)
        at = rows.searchsorted(target.table.row_numbers().searchsorted(target.sample.rows[nominee.probes]))
        for level in levels:
            yield _Grouped(nominee, level, Groups(_outcome(y[rows], level), codes), values, rows, at)


def _formulas(target: Target, nominee: Nominee, groups: Groups) -> list[GroupFormula]:
    is_binary = bool(((groups.y == 0) | (groups.y == 1)).all())
    if nominee.is_keyless:
        return statistics.MEANS + (statistics.WEIGHTS_OF_EVIDENCE if is_binary else [])
    chosen = []
    # With one winner in each race, the mean is 1 over the size of the field, which is known beforehand.
    if nominee.key and groups.sums.min() < groups.sums.max():
        chosen += statistics.MEANS + (statistics.WEIGHTS_OF_EVIDENCE if is_binary else statistics.SPREADS)
        chosen += statistics.OF_THE_OTHERS
    if nominee.ordered and nominee.key:
        chosen += statistics.CONTRASTS
    if nominee.ordered and len(target.distinct) >= FEWEST_RANKED_VALUES and not is_binary:
        chosen += statistics.RANKINGS
    return chosen


def _leaks(target: Target, grouped: _Grouped, settled: set[str]) -> Iterator[GroupLeak]:
    matches = dict(_matches(target, grouped, settled))
    key, every_row = grouped.nominee.key, np.arange(len(grouped.rows))
    for name, stored in target.whole_columns(list(matches)):
        feature, formula = target.read(name, stored)[grouped.rows], matches[name]
        claim = group_claim(target, name, formula, feature, grouped.groups, every_row, resample=False)
        agreement = judge(claim)
        is_rank = formula.statistic in RANKS
        counts_rows = is_rank and _counts_rows(target, name, key)
        if agreement is None or (is_rank and _is_time_instead(target, key, agreement, counts_rows)):
            continue
        holding = np.flatnonzero(agreement.holds)
        some = holding[:: 1 + len(holding) // DRAWN_ROWS]
        drawn = np.vstack([claim.expected[some], feature[some]])
        yield GroupLeak(name, formula, key, grouped.level, agreement, counts_rows, drawn)


def _matches(target: Target, grouped: _Grouped, settled: set[str]) -> Iterator[tuple[str, GroupFormula]]:
    """On the nominee's sampled rows, so that no feature is read whole in vain."""
    nominee, groups, at = grouped.nominee, grouped.groups, grouped.at
    rows = [row for row in sorted({*nominee.constant, *nominee.ordered}) if target.numbers[row] not in settled]
    features = target.matrix[:, nominee.probes][rows]
    # Medians and ranks need a sort of the whole column, which is only worth it for a feature that is related at all.
    plain = np.array([formula.values(groups, at) for formula in statistics.PLAIN])
    is_related = bool(rows) and (nominee.ordered or correlations(features, plain).max() >= RELATED)
    formulas = _formulas(target, nominee, groups) if is_related else []
    if not formulas:
        return
    probes = Probes(groups, at, formulas, np.array([formula.values(groups, at) for formula in formulas]))
    for row, feature, correlation in zip(rows, features, correlations(features, probes.values), strict=True):
        if formula := best_formula(target, target.numbers[row], feature, probes, correlation):
            yield target.numbers[row], formula


def _is_time_instead(target: Target, key: Key, agreement: Agreement, counts_rows: bool) -> bool:
    """Years are the ranks of anything that grows, on another scale. So is a machine's age of the life it has left."""
    if round(abs(agreement.scale)) not in RANK_SCALES or abs(agreement.offset) > RANK_OFFSET:
        return True
    if not counts_rows:
        return False
    one, other = _pairs(target, key)
    steps = (target.y[one] - target.y[other]) / (target.sample.rows[one] - target.sample.rows[other])
    return bool(agreement.fails.any() or np.isclose(steps, np.median(steps)).mean() > NEARLY_ALL)


def _counts_rows(target: Target, name: str, key: Key) -> bool:
    """Whether the feature rises within each group with the row number, or with a time."""
    sample, feature, columns = target.sample, target.sampled(name), target.table.columns
    one, other = _pairs(target, key)
    times = [sample[time] for time, column in columns.items() if column.kind == "date" or time == target.roles.time]
    for order in (sample.rows, *times):
        signs = (feature[one] - feature[other]) * (order[one] - order[other])
        if np.count_nonzero(signs > 0) > NEARLY_ALL * np.count_nonzero(np.abs(signs) > 0) > 0:
            return True
    return False


def _pairs(target: Target, key: Key) -> tuple[Indices, Indices]:
    groups = key_values(key, target.sample.values, len(target.sample))
    return pairs_within_groups(np.where(np.isnan(target.y), np.nan, groups), RANK_PAIRS)
