"""Judges whether a feature is one of the statistics by group, once its key is known."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import Claim, judge
from colsel_lint.leaks.by_group.group_statistics import EXTREMES, RANKS, GroupedTarget, GroupFormula
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.table import Table

LEAST_CORRELATION = 0.9
NOMINEES = 3
TRIES = 1e4  # formulas × features × keys
LEAST_SMOOTHING = 0.01  # rows; less is a plain mean


class FormulaBank(NamedTuple):
    """Formulas, and their values on some rows."""

    groups: GroupedTarget
    at: Indices
    formulas: Sequence[GroupFormula]
    values: Floats  # formulas × rows


def best_formula(
    target: TargetTable, name: str, feature: Floats, bank: FormulaBank, correlations: Floats
) -> GroupFormula | None:
    """A statistic of the group counts once for each group, and is judged against other data about the same groups."""
    if correlations.max() < LEAST_CORRELATION:
        return None
    groups, at = bank.groups, bank.at
    one_each = np.unique(groups.codes[at], return_index=True)[1]
    distinct_rows = np.unique([groups.codes[at], groups.y[at]], axis=1, return_index=True)[1]
    merits = {}
    for formula in [*_closest(bank, feature, correlations), *_fitted_smoothing(bank, feature)]:
        some = distinct_rows if formula.is_by_row else one_each
        claim = group_claim(target, name, formula, feature[some], groups, at[some], resample=formula not in EXTREMES)
        if agreement := judge(claim):
            merits[formula] = agreement.holds_throughout, not agreement.is_rescaled, agreement.score / len(some)
    return max(merits, key=lambda formula: merits[formula], default=None)


def _closest(bank: FormulaBank, feature: Floats, correlations: Floats) -> list[GroupFormula]:
    """The simplest, the nearest, and those best correlated with the feature in case it was rescaled."""
    errors = np.abs(bank.values - feature)
    known = np.isfinite(errors)
    nearest = np.argsort(errors.sum(axis=1, where=known) / known.sum(axis=1), kind="stable")[:NOMINEES]
    best_correlated = np.argsort(-correlations.round(9), kind="stable")[:NOMINEES]
    places = sorted({0, *nearest, *best_correlated})
    return [bank.formulas[place] for place in places if correlations[place] >= LEAST_CORRELATION]


def _fitted_smoothing(bank: FormulaBank, feature: Floats) -> list[GroupFormula]:
    """For any other smoothing m and prior: feature − mean = m × prior / size − m × feature / size."""
    known, groups = np.isfinite(feature), bank.groups
    codes = groups.codes[bank.at[known]]
    design = np.column_stack([np.ones(len(codes)), -feature[known]]) / groups.sizes[codes, None]
    added, smoothing = np.linalg.lstsq(design, feature[known] - groups.means[codes], rcond=None)[0].tolist()
    return [GroupFormula("smoothed", smoothing, prior=added / smoothing)] if smoothing > LEAST_SMOOTHING else []


def group_claim(
    target: TargetTable,
    name: str,
    formula: GroupFormula,
    feature: Floats,
    groups: GroupedTarget,
    at: Indices,
    resample: bool,
) -> Claim:
    """With `resample`, chance is measured by a bootstrap, so that a coarse rate from other data is no match."""

    @cache
    def on_resamples() -> Floats:
        return np.array([formula.values(resampled, at) for resampled in groups.resamples()])

    y, expected = groups.y[at], formula.values(groups, at)
    is_count = formula.statistic in ("rank", "dense-rank")
    return Claim(
        observed=feature,
        expected=expected,
        own_error=formula.tie_error(groups, at) + (0.0 if is_count else target.rounding_error(name, feature)),
        target_error=target.target_error(y, groups.scale) * formula.sensitivity(groups, at, expected),
        scopes=[np.ones(len(at), bool)],
        rivals=[y, groups.means[groups.codes[at]]] if formula.is_by_row else [],
        by_chance=on_resamples if resample and formula.statistic not in RANKS else None,
        tries=TRIES,
    )


def is_extreme_beyond_chance(
    target: TargetTable, name: str, formula: GroupFormula, feature: Floats, groups: GroupedTarget
) -> bool:
    """Other data about a group often have the same minimum or maximum, so it takes all groups to tell."""
    one_each = np.unique(groups.codes, return_index=True)[1]
    return bool(judge(group_claim(target, name, formula, feature[one_each], groups, one_each, resample=True)))


def multiple_claim(target: TargetTable, name: str, feature: Floats, groups: GroupedTarget) -> Claim:
    """That the feature is the target times a constant for each group, as revenue is units times a product's price.

    Each group's constant is read from its row with the largest target, so only the other rows count.
    """
    y, codes = groups.y, groups.codes
    order = np.lexsort((np.where(np.isnan(feature), 0, np.abs(y)), codes))
    largest = order[np.cumsum(groups.sizes) - 1]
    factors = (feature[largest] / y[largest])[codes]
    is_other_row = np.ones(len(y), bool)
    is_other_row[largest] = False
    return Claim(
        observed=feature,
        expected=factors * y,
        own_error=target.rounding_error(name, feature),
        target_error=2 * np.abs(factors) * target.target_error(y),
        scopes=[is_other_row & (y != 0)],
        rivals=[np.median(factors[np.isfinite(factors)]) * y, feature[largest][codes]],
        by_chance=lambda: factors * next(groups.resamples()).y[None],
        may_rescale=False,
        tries=TRIES,
    )


def is_mean_over_both(target: TargetTable, test: Table, name: str) -> bool:
    """Whether the feature is the mean target of the rows that share its value, in the two tables together."""
    if target.name not in test.columns or not target.is_number or target.table.columns[name].levels:
        return False
    if test.columns[target.name].levels != target.table.columns[target.name].levels:
        return False
    y, feature = (np.append(target.table.column(one), test.column(one)) for one in (target.name, name))
    known = ~np.isnan(y + feature)
    rates, one_each, codes = np.unique(feature[known], return_index=True, return_inverse=True)
    with np.errstate(all="ignore"):
        groups = GroupedTarget(target.read(target.name, y[known]), codes)
        agreement = judge(group_claim(target, name, GroupFormula("mean"), rates, groups, one_each, resample=True))
    return agreement is not None and agreement.holds_throughout
