"""Features that are no exact statistic by group, but follow one more closely than other data could.

Even the true rate of each group misses its mean in the table by that mean's standard error.
"""

from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import FLOAT_ERROR
from colsel_lint.leaks.by_group.group_statistics import GroupedTarget, GroupFormula
from colsel_lint.leaks.group_keys import Key
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Floats, Indices, Mask

FEWEST_GROUPS = 20
CLOSE_RATIO = 0.6  # of the squared error to the sampling variance; a mean over all rows before a split is below it
CLOSE_DEVIATIONS = 5
OFTEN_EXACT = 0.04  # of the groups; last year's mean over the same customers comes close too, but is seldom exact

MOST_DISCORDANT = 0.03  # of the pairs of groups, for the bootstrap to be worth its time
DISCORDANT_RATIO = 0.1  # to the bootstrap's; an encoding from the other nine of ten folds has about 0.3
FEWEST_RESAMPLED_DISCORDANT = 50
VARYING_SUMS = 0.05  # the coefficient of variation below which the means only reflect the groups' sizes
_ORDERS = [GroupFormula("mean"), GroupFormula("smoothed", 10), GroupFormula("smoothed", 100), GroupFormula("sum")]


class CloseMean(NamedTuple):
    """A mean that was taken over more rows than the table holds, or over most of them."""

    feature: str
    key: Key
    groups: int
    ratio: float  # the feature's squared error, over the least that other data would have
    is_often_exact: bool
    is_conclusive: bool = False


class SameOrder(NamedTuple):
    """A feature that orders the groups as a statistic does: its logarithm, its rank, or itself with noise."""

    feature: str
    key: Key
    formula: GroupFormula
    groups: int
    discordant: float  # the share of pairs of groups that the feature orders otherwise
    by_chance: float  # the same for other data about the same groups
    is_conclusive: bool = False


def error_ratio(rates: Floats, groups: GroupedTarget) -> tuple[int, float] | None:
    """The groups that count and the ratio of a `CloseMean`, if each group's rate is that close to its mean."""
    several = groups.sizes > 1
    errors = (groups.sizes * (groups.means - rates) ** 2)[several]
    variances = (groups.squares / (groups.sizes - 1))[several]
    if len(errors) < FEWEST_GROUPS or groups.is_balanced:
        return None
    ratio, shortfall = float(errors.sum() / variances.sum()), variances - errors
    is_certain = shortfall.mean() * np.sqrt(len(errors)) > CLOSE_DEVIATIONS * shortfall.std()
    return (len(errors), ratio) if is_certain and ratio < CLOSE_RATIO else None


def is_often_exact(target: TargetTable, name: str, feature: Floats, groups: GroupedTarget, at: Indices) -> bool:
    """Whether the feature is the mean in some groups, as it is in the small ones that lost no row."""
    codes, one_each = np.unique(groups.codes[at], return_index=True)
    rates, varies = feature[one_each], groups.squares[codes] > 0
    is_exact = np.abs(groups.means[codes] - rates) <= target.rounding_error(name, rates) + FLOAT_ERROR * np.abs(rates)
    return bool(np.count_nonzero(is_exact & varies) > OFTEN_EXACT * np.count_nonzero(varies))


def same_order(name: str, key: Key, feature: Floats, groups: GroupedTarget, at: Indices) -> SameOrder | None:
    """Counts the discordant pairs of groups, as Kendall's tau does, for the feature and for a bootstrap."""
    known = np.flatnonzero(np.isfinite(feature))
    one_each = known[np.unique(groups.codes[at[known]], return_index=True)[1]]
    if (
        len(one_each) < FEWEST_GROUPS
        or groups.is_balanced
        or groups.sums.std() < VARYING_SUMS * abs(groups.sums.mean())
    ):
        return None
    at, feature_signs = at[one_each], _pair_signs(feature[one_each])
    for formula in _ORDERS:
        signs = _pair_signs(formula.values(groups, at))
        concordance = signs * feature_signs
        compared: Mask = concordance != 0
        discordant = min(np.count_nonzero(concordance > 0), np.count_nonzero(concordance < 0))
        if discordant >= MOST_DISCORDANT * compared.sum():
            continue
        resampled = (_pair_signs(formula.values(one, at)) for one in groups.resamples())
        by_chance = float(np.mean([np.count_nonzero((signs * one < 0) & compared) for one in resampled]))
        if by_chance >= FEWEST_RESAMPLED_DISCORDANT and discordant <= DISCORDANT_RATIO * by_chance:
            pairs = int(compared.sum())
            return SameOrder(name, key, formula, len(at), discordant / pairs, by_chance / pairs)
    return None


def _pair_signs(values: Floats) -> Floats:
    """For each pair of values, the sign of their difference."""
    ones, others = np.triu_indices(len(values), 1)
    differences = values[ones] - values[others]
    signs: Floats = np.sign(differences) * (np.abs(differences) > FLOAT_ERROR * np.abs(values[ones]))
    return signs
