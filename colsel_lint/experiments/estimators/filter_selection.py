"""Selectors that score each column against the target, in the cases that `SelectKBest` does not cover.

Each returns a mask of the columns to keep. `parameters` are those of the short name in a plan.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from colsel_lint.experiments.estimators.coded_frame import CodedFrame
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise import univariable_tests
from colsel_lint.experiments.stepwise_models import Submodels
from colsel_lint.experiments.stepwise_selector import terms_of
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.regression import Family, Outcome

MOST_COLUMNS_FOR_NEIGHBOUR_INFORMATION = 2_000  # scikit-learn's mutual information takes 2 ms or more for each
MOST_BINS = 10
ROWS_IN_A_CELL = 5  # the usual least expected count for a χ² test
EMPTY_CELL = 0.5  # stands for a count of zero in a weight of evidence
LEAST_REDUNDANCY = 0.001  # as in the mrmr package, so that an uncorrelated column's ratio stays finite
DIGITS = 12  # scores are rounded, so that copies of a column tie whatever the order of summation
TINY = 1e-300  # keeps a divisor above zero


def family_of(classes: int) -> Family:
    """The regression family for a target with this many classes, or with 0 for a number."""
    if not classes:
        return "gaussian"
    return "multinomial" if classes > 2 else "binomial"


def keep_best(scores: Floats, passes: Mask, forced: Mask, k: int | None) -> Mask:
    """The forced columns, and of the others that pass, the `k` with the highest scores."""
    best_first = np.argsort(-scores, kind="stable")
    is_eligible = passes & ~forced
    kept = forced.copy()
    kept[best_first[is_eligible[best_first]][:k]] = True
    return kept


def by_variance(columns: CodedFrame, forced: Mask, parameters: Mapping[str, Any]) -> Mask:
    """A category varies as much as the dummy of its commonest level."""
    variance = np.ma.masked_invalid(columns.values).var(axis=0).filled(0.0)
    is_constant = np.fmax.reduce(columns.values) == np.fmin.reduce(columns.values)
    variance[is_constant] = 0.0  # and not a rounding error
    for column in columns.categories:
        share = np.bincount(columns.codes(column)).max() / len(columns.values)
        variance[column] = share * (1 - share)
    return keep_best(variance, variance > parameters["threshold"], forced, parameters["k"])


def by_chi2(columns: CodedFrame, y: Any, has_classes: bool, forced: Mask, parameters: Mapping[str, Any]) -> Mask:
    statistics, df = np.zeros((2, columns.width))
    for positions, counts in _contingency_tables(columns, y, has_classes, _bins_for(len(y))):
        expected, df[positions] = _expected_counts(counts)
        statistics[positions] = ((counts - expected) ** 2 / expected.clip(TINY)).sum(axis=(1, 2))
    p_values = np.where(df > 0, chdtrc(df.clip(1), statistics), 1.0)
    # Tiny p-values all underflow to zero, so the statistic breaks ties.
    ranks = np.argsort(np.lexsort((-statistics.round(DIGITS), p_values)))
    level = np.inf if parameters["p_value"] is None else parameters["p_value"]
    return keep_best(-ranks.astype(float), p_values < level, forced, parameters["k"])


def by_mutual_information(
    columns: CodedFrame, y: Any, has_classes: bool, forced: Mask, parameters: Mapping[str, Any], seed: int
) -> Mask:
    if columns.width <= MOST_COLUMNS_FOR_NEIGHBOUR_INFORMATION:
        estimate = mutual_info_classif if has_classes else mutual_info_regression
        nats = estimate(columns.filled(), y, discrete_features=columns.is_categorical, random_state=seed)
    else:
        nats = _binned_mutual_information(columns, y, has_classes)
    return keep_best(nats, nats >= (parameters["threshold"] or -np.inf), forced, parameters["k"])


def by_information_value(
    columns: CodedFrame, y: Any, has_classes: bool, forced: Mask, parameters: Mapping[str, Any]
) -> Mask:
    if not has_classes or len(np.unique(y)) > 2:
        raise CannotMeasure("information value needs a target with two classes")
    values = np.zeros(columns.width)
    for positions, counts in _contingency_tables(columns, y, has_classes, parameters["bins"]):
        shares = np.where(counts > 0, counts, EMPTY_CELL) / counts.sum(axis=1, keepdims=True)
        negative, positive = shares[:, :, 0], shares[:, :, -1]
        by_level = (positive - negative) * np.log(positive / negative)
        values[positions] = np.where(counts.any(axis=2), by_level, 0.0).sum(axis=1)
    values = values.round(DIGITS)
    return keep_best(values, values >= (parameters["threshold"] or 0.0), forced, parameters["k"])


def by_mrmr(frame: pd.DataFrame, y: Any, has_classes: bool, forced: Mask, k: int) -> Mask:
    """Minimum redundancy, maximum relevance, by Ding and Peng's (2005) F-test correlation quotient."""
    classes = 0
    if has_classes:
        labels, y = np.unique(y, return_inverse=True)
        classes = len(labels)
    columns = CodedFrame.of(frame)
    relevance = _f_statistics(frame, columns, Outcome(np.asarray(y, dtype=float), family_of(classes)))
    x = _unit_columns(columns, y)

    kept = forced.copy()
    redundancy = np.abs(x.T @ x[:, kept]).clip(LEAST_REDUNDANCY).sum(axis=1)
    eligible = int(np.count_nonzero(~forced & (relevance > 0)))
    for _ in range(min(k, eligible)):
        ratios = relevance / redundancy if kept.any() else relevance
        chosen = np.where(kept, -np.inf, ratios).argmax()
        kept[chosen] = True
        redundancy += np.abs(x.T @ x[:, chosen]).clip(LEAST_REDUNDANCY)
    return kept


def _f_statistics(frame: pd.DataFrame, columns: CodedFrame, outcome: Outcome) -> Floats:
    """Of each column alone, from the share of the target's variance that it explains."""
    explained = univariable_tests(Submodels.of(terms_of(frame), outcome))[0]
    df = np.ones(columns.width)
    for column in columns.categories:
        df[column] = max(columns.codes(column).max(), 1)
    return np.asarray(explained / (1 - explained).clip(10**-DIGITS) * (len(frame) - 1 - df) / df)


def _unit_columns(columns: CodedFrame, y: Any) -> Floats:
    """Centred columns of length 1, whose products are correlations. A category becomes its levels' mean target."""
    x = columns.filled().copy()
    for column in columns.categories:
        codes = columns.codes(column)
        x[:, column] = (np.bincount(codes, y) / np.bincount(codes))[codes]
    x -= x.mean(axis=0)
    x /= np.linalg.norm(x, axis=0).clip(TINY)
    return x


def _binned_mutual_information(columns: CodedFrame, y: Any, has_classes: bool) -> Floats:
    """In nats, less the Miller–Madow estimate of what chance alone gives."""
    nats = np.zeros(columns.width)
    for positions, counts in _contingency_tables(columns, y, has_classes, _bins_for(len(y))):
        expected, df = _expected_counts(counts)
        ratios = np.divide(counts, expected, out=np.ones_like(expected), where=counts > 0)
        nats[positions] = ((counts * np.log(ratios)).sum(axis=(1, 2)) - df / 2) / len(y)
    return nats.round(DIGITS)


def _bins_for(rows: int) -> int:
    """As many as leave enough rows in each cell of a square table."""
    return int(np.clip(np.sqrt(rows / ROWS_IN_A_CELL), 2, MOST_BINS))


def _contingency_tables(columns: CodedFrame, y: Any, has_classes: bool, bins: int) -> Iterator[tuple[Indices, Floats]]:
    """Batches of columns: their positions, and their counts as columns × levels × classes.

    All numbers are one batch. Each category is its own, since it may have far more levels.
    """
    if has_classes:
        outcome = np.unique(y, return_inverse=True)[1]
    else:
        outcome = CodedFrame(np.asarray(y, dtype=float)[:, None], np.array([False])).binned(bins)[:, 0]
    codes = columns.binned(bins)
    batches = [np.flatnonzero(~columns.is_categorical), *(np.array([column]) for column in columns.categories)]
    for positions in filter(len, batches):
        levels = codes[:, positions]
        shape = (len(positions), levels.max() + 1, outcome.max() + 1)
        cells = np.ravel_multi_index((np.arange(len(positions)), levels, outcome[:, None]), shape)
        yield positions, np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape).astype(float)


def _expected_counts(counts: Floats) -> tuple[Floats, Floats]:
    """The counts under independence, and each table's degrees of freedom."""
    by_level, by_class = counts.sum(axis=2), counts.sum(axis=1)
    df = (np.count_nonzero(by_level, axis=1) - 1.0) * (np.count_nonzero(by_class, axis=1) - 1)
    return by_level[:, :, None] * by_class[:, None, :] / counts[0].sum(), df
