"""Finds the features that hold a statistic of the target by group, computed with the table's own targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks import groups as formulas
from colsel_lint.leaks.agreement import FLOAT_ERROR, Agreement, Claim, correlations, judge
from colsel_lint.leaks.group_candidates import Nominee, Suspect, find_suspects, nominate, screen
from colsel_lint.leaks.groups import RANKS, RESAMPLES, GroupFormula, Groups
from colsel_lint.leaks.keys import Key, KeyColumn, KeyPart, key_columns, key_values, pairs_within_groups
from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.table import Table

MOST_ENCODED_CLASSES = 12
FEWEST_RANKED_VALUES = 10
LEAST_CORRELATION = 0.9
NOMINEES = 3
TRIES = 1e4  # formulas × features × keys
DRAWN_ROWS = 400
# A rate from other data misses each group's mean by at least its standard error. These bound "much closer than that".
CLOSE_RATIO = 0.6
CLOSE_DEVIATIONS = 5
FEWEST_CLOSE_GROUPS = 20
OFTEN_EXACT = 0.04  # of the groups; last year's mean over the same customers comes close too, but is seldom exact
# In a balanced panel the seasons cancel in every group's mean, which brings last year's mean close as well.
UNBALANCED = 0.25  # the coefficient of variation of the groups' sizes


@dataclass(frozen=True, kw_only=True)
class GroupLeak:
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
    groups: int
    is_often_exact: bool  # as it is in the small groups that lost no row
    ratio: float  # its squared error, over the least that other data would have


class _Grouped(NamedTuple):
    groups: Groups
    rows: Indices  # positions in the table of the rows that have a group and a target
    probes: Indices  # positions in the sample
    at: Indices  # the same rows, among `rows`


def search_groups(target: Target, profiles: Sequence[KeyColumn], skip: set[str]) -> list[GroupLeak | CloseFit]:
    if not target.numbers:
        return []
    levels = _encoded_levels(target)
    suspects = list(
        {one.row: one for level in levels for one in find_suspects(target, _outcome(target.y, level))}.values()
    )
    nominees = list(nominate(target, profiles, suspects))
    keyless = [_by_own_values(target, one) for one in suspects if one.is_calibrated or target.is_sample_whole]
    nominees += filter(None, keyless)

    found: dict[str, GroupLeak | CloseFit] = {}
    for nominee, y, keys in _with_columns(target, nominees):
        for level in levels:
            grouped = _group(target, nominee, _outcome(y, level), keys)
            for leak in _leaks(target, nominee, grouped, level, skip | found.keys()):
                found[leak.feature] = leak
            feature = nominee.key[0].column if nominee.is_keyless else None
            if (
                feature
                and feature not in skip | found.keys()
                and (fit := _close_fit(feature, grouped, keys, target, nominees))
            ):
                found[feature] = fit
    return [found[name] for name in sorted(found)]


def _encoded_levels(target: Target) -> list[float | None]:
    """None stands for the target as a number."""
    if target.is_number and (not target.has_classes or target.distinct.tolist() == [0, 1] or len(target.distinct) > 2):
        return [None]
    if target.is_number:
        return [None, float(target.distinct[1])]
    return list(target.distinct.tolist()) if len(target.distinct) <= MOST_ENCODED_CLASSES else []


def _outcome(y: Floats, level: float | None) -> Floats:
    return y if level is None else np.where(np.isnan(y), np.nan, y == level)


def _by_own_values(target: Target, suspect: Suspect) -> Nominee | None:
    """A mean by group is also the mean over the rows that share its value, so the key need not be in the table."""
    nominee = screen(target, (KeyPart(target.numbers[suspect.row]),))
    return nominee and nominee._replace(constant=[suspect.row], ordered=[], is_keyless=True)


def _with_columns(target: Target, nominees: Sequence[Nominee]) -> Iterator[tuple[Nominee, Floats, Floats]]:
    """Each nominee with the whole target and the key of every row."""
    if not nominees:
        return
    needed = [key_columns(nominee.key) for nominee in nominees]
    loaded = target.whole_columns([target.name, *(name for names in needed for name in names)])
    y = target.read(*next(loaded))
    for nominee, names in zip(nominees, needed, strict=True):
        yield nominee, y, key_values(nominee.key, dict(next(loaded) for _ in names), len(y))


def _group(target: Target, nominee: Nominee, y: Floats, keys: Floats) -> _Grouped:
    rows = np.flatnonzero(~np.isnan(y + keys))
    groups = Groups(y[rows], np.unique(keys[rows], return_inverse=True)[1])
    in_table = target.table.row_numbers().searchsorted(target.sample.rows[nominee.probes])
    return _Grouped(groups, rows, nominee.probes, rows.searchsorted(in_table))


def _formulas(target: Target, nominee: Nominee, groups: Groups) -> list[GroupFormula]:
    is_binary = bool(np.isin(groups.y, (0, 1)).all())
    if nominee.is_keyless:
        return formulas.MEANS + (formulas.WEIGHTS_OF_EVIDENCE if is_binary else [])
    chosen = []
    # With one winner in each race, the mean is 1 over the size of the field, which is known beforehand.
    if nominee.key and groups.sums.min() < groups.sums.max():
        chosen += formulas.MEANS + (formulas.WEIGHTS_OF_EVIDENCE if is_binary else formulas.SPREADS)
        chosen += formulas.OF_THE_OTHERS
    if nominee.ordered and nominee.key:
        chosen += formulas.CONTRASTS
    if nominee.ordered and len(target.distinct) >= FEWEST_RANKED_VALUES and not is_binary:
        chosen += formulas.RANKINGS
    return chosen


def _leaks(
    target: Target, nominee: Nominee, grouped: _Grouped, level: float | None, skip: set[str]
) -> Iterator[GroupLeak]:
    rows = [row for row in sorted({*nominee.constant, *nominee.ordered}) if target.numbers[row] not in skip]
    bank = _formulas(target, nominee, grouped.groups) if rows else []
    if not bank:
        return
    values = np.array([formula.values(grouped.groups, grouped.at) for formula in bank])
    features = target.matrix[np.ix_(rows, grouped.probes)]
    matches = {}
    for row, feature, correlation in zip(rows, features, correlations(features, values), strict=True):
        if correlation.max() >= LEAST_CORRELATION:
            name = target.numbers[row]
            nominees = [*_closest(bank, values, feature, correlation), *_fitted_smoothing(grouped, feature)]
            if formula := _best(target, name, feature, grouped, nominees):
                matches[name] = formula

    for name, stored in target.whole_columns(list(matches)):
        feature, formula = target.read(name, stored)[grouped.rows], matches[name]
        claim = _claim(target, name, formula, feature, grouped.groups, np.arange(len(feature)))
        agreement = judge(claim)
        counts_rows = formula.statistic in RANKS and _counts_rows(target, name, nominee.key)
        if agreement and not (formula.statistic in RANKS and _is_no_rank(target, nominee.key, agreement, counts_rows)):
            drawn = np.flatnonzero(agreement.holds)
            drawn = drawn[:: 1 + len(drawn) // DRAWN_ROWS]
            yield GroupLeak(
                feature=name,
                formula=formula,
                key=nominee.key,
                level=level,
                agreement=agreement,
                counts_rows=counts_rows,
                drawn=np.vstack([claim.expected[drawn], feature[drawn]]),
            )


def _closest(bank: Sequence[GroupFormula], values: Floats, feature: Floats, correlation: Floats) -> list[GroupFormula]:
    """By their distance from the feature, and by their correlation with it in case it was rescaled."""
    errors = np.abs(values - feature)
    known = np.isfinite(errors)
    distances = errors.sum(axis=1, where=known) / known.sum(axis=1)
    places = [
        *np.argsort(distances, kind="stable")[:NOMINEES],
        *np.argsort(-correlation.round(9), kind="stable")[:NOMINEES],
    ]
    return [bank[place] for place in sorted({0, *places}) if correlation[place] >= LEAST_CORRELATION]


def _fitted_smoothing(grouped: _Grouped, feature: Floats) -> list[GroupFormula]:
    """For any other smoothing m and prior: feature − mean = m × prior / size − m × feature / size."""
    known = np.isfinite(feature)
    codes = grouped.groups.codes[grouped.at[known]]
    design = np.column_stack([np.ones(len(codes)), -feature[known]]) / grouped.groups.sizes[codes, None]
    (added, smoothing), *_ = np.linalg.lstsq(design, feature[known] - grouped.groups.means[codes], rcond=None)
    return [GroupFormula("smoothed", float(smoothing), prior=float(added / smoothing))] if smoothing > 0.01 else []


def _best(
    target: Target, name: str, feature: Floats, grouped: _Grouped, nominees: Sequence[GroupFormula]
) -> GroupFormula | None:
    """On the probes. A statistic of the group is judged once for each group, against other data about the groups."""
    groups = grouped.groups
    codes = groups.codes[grouped.at]
    one_each = np.unique(codes, return_index=True)[1]
    distinct_rows = np.unique(codes + 1j * groups.y[grouped.at], return_index=True)[1]
    merits = {}
    for formula in nominees:
        some = distinct_rows if formula.is_by_row else one_each
        agreement = judge(_claim(target, name, formula, feature[some], groups, grouped.at[some], resample=True))
        if agreement:
            merits[formula] = (*agreement.merit[:2], agreement.score / len(some))
    return max(merits, key=merits.__getitem__, default=None)


def _claim(
    target: Target,
    name: str,
    formula: GroupFormula,
    feature: Floats,
    groups: Groups,
    at: Indices,
    resample: bool = False,
) -> Claim:
    @cache
    def decoys() -> Floats:
        return np.array([formula.values(groups.resampled(seed), at) for seed in range(RESAMPLES)])

    y, expected = groups.y[at], formula.values(groups, at)
    is_count = formula.statistic in ("rank", "dense-rank")
    if formula.statistic in ("sum", "others-sum"):
        target_error = target.rounding(y) * groups.sizes[groups.codes[at]]
    elif formula.statistic in ("ratio", "share", "ratio-to-max"):
        target_error = 2 * target.rounding(y) * np.abs(expected / y)
    else:
        target_error = 0.0 if formula.statistic in (*RANKS, "z-score") else 2 * target.rounding(y)
    return Claim(
        observed=feature,
        expected=expected,
        own_error=formula.tie_error(groups, at) + (0.0 if is_count else target.half_step(name, feature)),
        target_error=target_error,
        scopes=[np.ones(len(at), bool)],
        rivals=[y, groups.means[groups.codes[at]]] if formula.is_by_row else [],
        tries=TRIES,
        decoys=decoys if resample and formula.statistic not in RANKS else None,
    )


def _is_no_rank(target: Target, key: Key, agreement: Agreement, counts_rows: bool) -> bool:
    """Years are the ranks of anything that grows, on another scale. Real ranks only start from 0, or are in percent."""
    if round(abs(agreement.scale)) not in (1, 100) or abs(agreement.offset) > 1.5:
        return True
    return counts_rows and bool(agreement.fails.any() or _has_equal_steps(target, key))


def _counts_rows(target: Target, name: str, key: Key) -> bool:
    """Whether the feature rises within each group with the row number, or with a time."""
    sample, feature = target.sample, target.sampled(name)
    one, other = pairs_within_groups(key_values(key, sample.values, len(sample)), DRAWN_ROWS)
    times = [
        time for time, column in target.table.columns.items() if column.kind == "date" or time == target.roles.time
    ]
    for order in (sample.rows, *(sample[time] for time in times)):
        signs = (feature[one] - feature[other]) * (order[one] - order[other])
        if np.count_nonzero(signs > 0) > 0.9 * np.count_nonzero(np.abs(signs) > 0) > 0:
            return True
    return False


def _has_equal_steps(target: Target, key: Key) -> bool:
    """As a countdown to each machine's failure has. Its ranks are the machine's age, which is known beforehand."""
    sample = target.sample
    one, other = pairs_within_groups(key_values(key, sample.values, len(sample)), DRAWN_ROWS)
    steps = (target.y[one] - target.y[other]) / (sample.rows[one] - sample.rows[other])
    return bool(np.isclose(steps, np.nanmedian(steps)).mean() > 0.9)


def _close_fit(
    feature: str, grouped: _Grouped, values: Floats, target: Target, nominees: Sequence[Nominee]
) -> CloseFit | None:
    """For a mean that was taken over more rows than the table holds, or over most of them."""
    groups = grouped.groups
    rates = np.unique(values[grouped.rows])
    several = groups.sizes > 1
    errors = (groups.sizes * (groups.means - rates) ** 2)[several]
    variances = (groups.squares / (groups.sizes - 1))[several]
    if len(errors) < FEWEST_CLOSE_GROUPS or groups.sizes.std() < UNBALANCED * groups.sizes.mean():
        return None
    shortfall = variances - errors
    ratio = float(errors.sum() / variances.sum())
    if not (ratio < CLOSE_RATIO and shortfall.mean() * np.sqrt(len(errors)) > CLOSE_DEVIATIONS * shortfall.std()):
        return None
    row = target.numbers.index(feature)
    key = next(nominee.key for nominee in nominees if row in nominee.constant)
    is_exact = np.abs(groups.means - rates) <= target.half_step(feature, rates) + FLOAT_ERROR * np.abs(rates)
    is_often_exact = bool(is_exact[groups.squares > 0].mean() >= OFTEN_EXACT)
    return CloseFit(feature, key, len(errors), is_often_exact, ratio)


def is_mean_over_both(target: Target, test: Table, feature: str) -> bool:
    """Whether the feature is the mean target of the rows that share its value, in the two tables together."""
    if target.name not in test.columns or not target.is_number or target.table.columns[feature].levels:
        return False
    y, rates = (np.append(target.table.column(name), test.column(name)) for name in (target.name, feature))
    known = ~np.isnan(y + rates)
    distinct, codes = np.unique(rates[known], return_inverse=True)
    with np.errstate(all="ignore"):
        groups = Groups(target.read(target.name, y[known]), codes)
        one_each = np.unique(codes, return_index=True)[1]
        agreement = judge(_claim(target, feature, GroupFormula("mean"), distinct, groups, one_each, resample=True))
    return agreement is not None and not agreement.fails.any()
