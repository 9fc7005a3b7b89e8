"""Selectors that score each column against the target, in the cases that `SelectKBest` does not cover."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from colsel_lint.experiments.estimators.coded_frame import Coded
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise import univariable_tests
from colsel_lint.experiments.stepwise_models import Submodels
from colsel_lint.experiments.stepwise_selector import terms_of
from colsel_lint.experiments.studies.budget import MOST_NEIGHBOUR_INFORMATION
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.regression import Outcome

MOST_BINS = 10
ROWS_IN_A_CELL = 5  # the usual least expected count for a χ² test
EMPTY_CELL = 0.5  # stands for a count of zero in a weight of evidence
LEAST_REDUNDANCY = 0.001  # as in the mrmr package, so that an uncorrelated column's ratio stays finite
DIGITS = 12  # scores are rounded, so that copies of a column tie whatever the order of summation


def best(scores: Floats, passes: Mask, forced: Mask, k: int | None) -> Mask:
    """The forced columns, and the `k` highest of the others that pass."""
    order = np.argsort(-scores, kind="stable")
    kept = forced.copy()
    kept[order[(passes & ~forced)[order]][:k]] = True
    return kept


def by_variance(columns: Coded, forced: Mask, parameters: Mapping[str, Any]) -> Mask:
    """A category varies as much as the dummy of its commonest level."""
    variance = np.ma.masked_invalid(columns.values).var(axis=0).filled(0.0)
    variance[np.fmax.reduce(columns.values) == np.fmin.reduce(columns.values)] = 0.0
    for column in np.flatnonzero(columns.categorical):
        share = np.bincount(columns.codes(column)).max() / len(columns.values)
        variance[column] = share * (1 - share)
    return best(variance, variance > parameters["threshold"], forced, parameters["k"])


def by_chi2(columns: Coded, y: Any, classes: bool, forced: Mask, parameters: Mapping[str, Any]) -> Mask:
    statistics, df = np.zeros((2, columns.width))
    for positions, counts in _contingency_tables(columns, y, classes, _bins(len(y))):
        expected, df[positions] = _expected(counts)
        statistics[positions] = ((counts - expected) ** 2 / expected.clip(1e-300)).sum(axis=(1, 2))
    p_values = np.where(df > 0, chdtrc(df.clip(1), statistics), 1.0)
    places = np.argsort(np.lexsort((-statistics.round(DIGITS), p_values)))  # tiny p-values all underflow to zero
    level = parameters["p_value"]
    return best(-places.astype(float), p_values < (np.inf if level is None else level), forced, parameters["k"])


def by_mutual_information(
    columns: Coded, y: Any, classes: bool, forced: Mask, parameters: Mapping[str, Any], seed: int
) -> Mask:
    if columns.width <= MOST_NEIGHBOUR_INFORMATION:
        estimate = mutual_info_classif if classes else mutual_info_regression
        nats = estimate(columns.filled(), y, discrete_features=columns.categorical, random_state=seed)
    else:
        nats = _binned_mutual_information(columns, y, classes)
    return best(nats, nats >= (parameters["threshold"] or -np.inf), forced, parameters["k"])


def by_information_value(columns: Coded, y: Any, classes: bool, forced: Mask, parameters: Mapping[str, Any]) -> Mask:
    if not classes or len(np.unique(y)) > 2:
        raise CannotMeasure("information value needs a target with two classes")
    values = np.zeros(columns.width)
    for positions, counts in _contingency_tables(columns, y, True, parameters["bins"]):
        occupied = counts.any(axis=2)
        shares = np.where(counts > 0, counts, EMPTY_CELL) / counts.sum(axis=1, keepdims=True)
        first, second = shares[:, :, 0], shares[:, :, -1]
        values[positions] = (occupied * (second - first) * np.log(second / first)).sum(axis=1)
    values = values.round(DIGITS)
    return best(values, values >= (parameters["threshold"] or 0.0), forced, parameters["k"])


def by_mrmr(frame: pd.DataFrame, y: Any, classes: bool, forced: Mask, k: int) -> Mask:
    """Ding and Peng's F-test correlation quotient. Among correlations, a category counts as its levels' mean target."""
    y = np.unique(y, return_inverse=True)[1] if classes else y
    family: Any = "gaussian" if not classes else "multinomial" if y.max() > 1 else "binomial"
    models = Submodels.of(terms_of(frame), Outcome(np.asarray(y, dtype=float), family))
    shares, columns = univariable_tests(models)[0], Coded.of(frame)
    x, df = columns.filled().copy(), np.ones(columns.width)
    for column in np.flatnonzero(columns.categorical):
        codes = columns.codes(column)
        x[:, column], df[column] = (np.bincount(codes, y) / np.bincount(codes))[codes], max(codes.max(), 1)
    relevance = shares / (1 - shares).clip(1e-12) * (len(x) - 1 - df) / df
    x -= x.mean(axis=0)
    x /= np.linalg.norm(x, axis=0).clip(1e-300)

    kept = forced.copy()
    redundancy = np.abs(x.T @ x[:, kept]).clip(LEAST_REDUNDANCY).sum(axis=1)
    for _ in range(min(k, int((~kept & (relevance > 0)).sum()))):
        ratios = relevance / redundancy if kept.any() else relevance
        chosen = np.where(kept, -np.inf, ratios).argmax()
        kept[chosen] = True
        redundancy += np.abs(x.T @ x[:, chosen]).clip(LEAST_REDUNDANCY)
    return kept


def _binned_mutual_information(columns: Coded, y: Any, classes: bool) -> Floats:
    """In nats, less the Miller–Madow estimate of what chance alone gives."""
    nats = np.zeros(columns.width)
    for positions, counts in _contingency_tables(columns, y, classes, _bins(len(y))):
        expected, df = _expected(counts)
        ratios = np.divide(counts, expected, out=np.ones_like(expected), where=counts > 0)
        nats[positions] = ((counts * np.log(ratios)).sum(axis=(1, 2)) - df / 2) / len(y)
    return nats.round(DIGITS)


def _bins(rows: int) -> int:
    return int(np.clip(np.sqrt(rows / ROWS_IN_A_CELL), 2, MOST_BINS))


def _contingency_tables(columns: Coded, y: Any, classes: bool, bins: int) -> list[tuple[Indices, Floats]]:
    """Positions of columns, and their counts as columns × levels × classes. All numbers are counted at once."""
    if classes:
        outcome = np.unique(y, return_inverse=True)[1]
    else:
        outcome = Coded(np.asarray(y, dtype=float)[:, None], np.array([False])).binned(bins)[:, 0]
    codes, tables = columns.binned(bins), []
    for positions in (np.flatnonzero(~columns.categorical), *np.flatnonzero(columns.categorical)[:, None]):
        if len(positions):
            shape = (len(positions), codes[:, positions].max() + 1, outcome.max() + 1)
            cells = np.ravel_multi_index((np.arange(shape[0]), codes[:, positions], outcome[:, None]), shape)
            tables.append((positions, np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape) * 1.0))
    return tables


def _expected(counts: Floats) -> tuple[Floats, Floats]:
    """The counts under independence, and the degrees of freedom."""
    levels, classes = counts.sum(axis=2), counts.sum(axis=1)
    df = (np.count_nonzero(levels, axis=1) - 1.0) * (np.count_nonzero(classes, axis=1) - 1)
    return levels[:, :, None] * classes[:, None, :] / counts[0].sum(), df
