"""Recognises a correlation or t-test filter that was written by hand, so that it can be repeated inside each fold.

The static trace shows that there was such a filter. The values show which one: the model's columns must be exactly
the best ones of the program's table by one of the usual statistics.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.feature_selection import SelectKBest, f_classif, f_regression

from colsel_lint.observe.following.row_matching import column_hashes, directions
from colsel_lint.observe.recording.matrices import cells_of, is_numeric


def f_regression_of_ranks(X: Any, y: Any) -> Any:
    """Orders columns as Spearman's correlation does, and for two classes as the Mann–Whitney test does."""
    return f_regression(rankdata(X, axis=0), rankdata(y))


def recognise_filter(
    X: Any, y: Any, tables: Iterable[pd.DataFrame], is_classifier: bool
) -> tuple[pd.DataFrame, SelectKBest] | None:
    """The columns that the filter chose from, and a selector that chooses `X` from them. `tables` have its rows."""
    # For two classes, F orders the columns as the t-test and Pearson's correlation do.
    statistics = [f_classif] if is_classifier else []
    if is_numeric(y):
        statistics.append(f_regression)
    statistics.append(f_regression_of_ranks)
    y = y if is_numeric(y) else pd.factorize(y, sort=True)[0]
    chosen = set(column_hashes(cells_of(X)).tolist())
    for table in tables:
        candidates = _candidates(table, y)
        hashes = column_hashes(cells_of(candidates)) if candidates.shape[1] > len(chosen) else np.empty(0)
        if not chosen <= set(hashes.tolist()):
            continue
        for statistic in statistics:
            selector = SelectKBest(statistic, k=X.shape[1])
            if set(hashes[selector.fit(candidates, y).get_support()].tolist()) == chosen:
                return candidates, SelectKBest(statistic, k=X.shape[1])
    return None


def _candidates(table: pd.DataFrame, y: Any) -> pd.DataFrame:
    """The complete numeric columns, without the target in any coding or on any scale."""
    numbers = table.select_dtypes(["number", "bool"]).dropna(axis=1).rename(columns=str)
    target_order = directions(rankdata(y)[:, None])
    column_orders = directions(numbers.to_numpy(dtype=float))
    is_target = (column_orders == target_order).all(axis=0) | (column_orders == -target_order).all(axis=0)
    candidates: pd.DataFrame = numbers.loc[:, ~is_target]
    return candidates
