"""Judges whether a feature is one of the statistics by group, once its key is known."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import FLOAT_ERROR, Claim, judge
from colsel_lint.leaks.by_group.group_statistics import RANKS, GroupFormula, Groups
from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.table import Table

LEAST_CORRELATION = 0.9
NOMINEES = 3
TRIES = 1e4  # formulas × features × keys
RESAMPLES = 8
LEAST_SMOOTHING = 0.01
# A rate from other data misses each group's mean by at least its standard error. These bound "much closer than that".
CLOSE_RATIO = 0.6
CLOSE_DEVIATIONS = 5
FEWEST_CLOSE_GROUPS = 20
OFTEN_EXACT = 0.04  # of the groups; last year's mean over the same customers comes close too, but is seldom exact
# In a balanced panel the seasons cancel in every group's mean, which brings last year's mean close as well.
UNBALANCED = 0.25  # the coefficient of variation of the groups' sizes


class Closeness(NamedTuple):
    groups: int
    ratio: float  # the feature's squared error, over the least that other data would have


class Probes(NamedTuple):
    """Some rows, and every formula's values on them."""

    groups: Groups
    at: Indices
    formulas: Sequence[GroupFormula]
    values: Floats  # formulas × rows


def best_formula(
    target: Target, name: str, feature: Floats, probes: Probes, correlation: Floats
) -> GroupFormula | None:
    """A statistic of the group is judged once for each group, and against other data about the same groups."""
    if correlation.max() < LEAST_CORRELATION:
        return None
    groups, at = probes.groups, probes.at
    one_each = np.unique(groups.codes[at], return_index=True)[1]
    distinct_rows = np.unique([groups.codes[at], groups.y[at]], axis=1, return_index=True)[1]
    merits = {}
    for formula in [*_closest(probes, feature, correlation), *_fitted_smoothing(probes, feature)]:
        some = distinct_rows if formula.is_by_row else one_each
        if agreement := judge(group_claim(target, name, formula, feature[some], groups, at[some], resample=True)):
            merits[formula] = not agreement.fails.any(), not agreement.is_rescaled, agreement.score / len(some)
    return max(merits, key=merits.__getitem__, default=None)


def _closest(probes: Probes, feature: Floats, correlation: Floats) -> list[GroupFormula]:
    """The simplest, the nearest, and those best correlated with the feature in case it was rescaled."""
    errors = np.abs(probes.values - feature)
    known = np.isfinite(errors)
    nearest = np.argsort(errors.sum(axis=1, where=known) / known.sum(axis=1), kind="stable")[:NOMINEES]
    best_correlated = np.argsort(-correlation.round(9), kind="stable")[:NOMINEES]
    places = sorted({0, *nearest, *best_correlated})
    return [probes.formulas[place] for place in places if correlation[place] >= LEAST_CORRELATION]


def _fitted_smoothing(probes: Probes, feature: Floats) -> list[GroupFormula]:
    """For any other smoothing m and prior: feature − mean = m × prior / size − m × feature / size."""
    known, groups = np.isfinite(feature), probes.groups
    codes = groups.codes[probes.at[known]]
    design = np.column_stack([np.ones(len(codes)), -feature[known]]) / groups.sizes[codes, None]
    added, smoothing = np.linalg.lstsq(design, feature[known] - groups.means[codes], rcond=None)[0].tolist()
    return [GroupFormula("smoothed", smoothing, prior=added / smoothing)] if smoothing > LEAST_SMOOTHING else []


def group_claim(
    target: Target, name: str, formula: GroupFormula, feature: Floats, groups: Groups, at: Indices, resample: bool
) -> Claim:
    @cache
    def decoys() -> Floats:
        return np.array([formula.values(groups.resampled(seed), at) for seed in range(RESAMPLES)])

    y, expected = groups.y[at], formula.values(groups, at)
    is_count = formula.statistic in ("rank", "dense-rank")
    return Claim(
        observed=feature,
        expected=expected,
        own_error=formula.tie_error(groups, at) + (0.0 if is_count else target.half_step(name, feature)),
        target_error=target.rounding(y) * formula.sensitivity(groups, at, expected),
        scopes=[np.ones(len(at), bool)],
        rivals=[y, groups.means[groups.codes[at]]] if formula.is_by_row else [],
        decoys=decoys if resample and formula.statistic not in RANKS else None,
        tries=TRIES,
    )


def closeness(rates: Floats, groups: Groups) -> Closeness | None:
    """For a mean that was taken over more rows than the table holds, or over most of them. Each group has one rate."""
    several = groups.sizes > 1
    errors = (groups.sizes * (groups.means - rates) ** 2)[several]
    variances = (groups.squares / (groups.sizes - 1))[several]
    if len(errors) < FEWEST_CLOSE_GROUPS or groups.sizes.std() < UNBALANCED * groups.sizes.mean():
        return None
    ratio, shortfall = float(errors.sum() / variances.sum()), variances - errors
    is_certain = shortfall.mean() * np.sqrt(len(errors)) > CLOSE_DEVIATIONS * shortfall.std()
    return Closeness(len(errors), ratio) if is_certain and ratio < CLOSE_RATIO else None


def is_often_exact(target: Target, name: str, feature: Floats, groups: Groups, at: Indices) -> bool:
    """Whether the feature is the mean in some groups, as it is in the small ones that lost no row."""
    codes, one_each = np.unique(groups.codes[at], return_index=True)
    rates, varies = feature[one_each], groups.squares[codes] > 0
    is_exact = np.abs(groups.means[codes] - rates) <= target.half_step(name, rates) + FLOAT_ERROR * np.abs(rates)
    return bool(np.count_nonzero(is_exact & varies) > OFTEN_EXACT * np.count_nonzero(varies))


def is_mean_over_both(target: Target, test: Table, name: str) -> bool:
    """Whether the feature is the mean target of the rows that share its value, in the two tables together."""
    if target.name not in test.columns or not target.is_number or target.table.columns[name].levels:
        return False
    if test.columns[target.name].levels != target.table.columns[target.name].levels:
        return False
    y, feature = (np.append(target.table.column(one), test.column(one)) for one in (target.name, name))
    known = ~np.isnan(y + feature)
    rates, one_each, codes = np.unique(feature[known], return_index=True, return_inverse=True)
    with np.errstate(all="ignore"):
        groups = Groups(target.read(target.name, y[known]), codes)
        agreement = judge(group_claim(target, name, GroupFormula("mean"), rates, groups, one_each, resample=True))
    return agreement is not None and not agreement.fails.any()
