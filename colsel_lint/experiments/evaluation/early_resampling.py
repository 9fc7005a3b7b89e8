"""The rows that a sampler makes when it runs before the split, so that the folds are cut from its output."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.row_operations import stack_rows, take_rows
from colsel_lint.stats.arrays import Indices


def resample(sampler: Any, data: Dataset, rows: Indices) -> Dataset:
    """The sampler's output for these rows, followed by the other rows, which become test rows."""
    sampler, X, y = clone(sampler), take_rows(data.X, rows), data.y[rows]
    new_X, new_y = sampler.fit_resample(X, y)
    if hasattr(sampler, "sample_indices_"):
        sources = np.asarray(sampler.sample_indices_)
    else:
        sources = _nearest_rows(X, y, new_X, np.asarray(new_y))
    unseen = np.setdiff1d(data.all_rows, rows)
    resampled = data.take(np.append(rows[sources], unseen))
    return replace(
        resampled,
        X=stack_rows(new_X, take_rows(data.X, unseen)),
        y=np.append(new_y, data.y[unseen]),
        is_test=resampled.is_test | (resampled.all_rows >= len(new_y)),
    )


def _nearest_rows(X: Any, y: Any, new_X: Any, new_y: Any) -> Indices:
    """For each resampled row, the nearest original row of its class, whose group and time it then takes."""
    from sklearn.neighbors import NearestNeighbors

    if isinstance(X, pd.DataFrame):
        medians = X.select_dtypes("number").median().fillna(0.0)
        X, new_X = _numbers_of(X, medians), _numbers_of(new_X, medians)
    nearest = np.zeros(len(new_y), dtype=np.intp)
    for label in pd.unique(new_y):
        originals, resampled = np.flatnonzero(y == label), np.flatnonzero(new_y == label)
        search = NearestNeighbors(n_neighbors=1).fit(X[originals])
        nearest[resampled] = originals[search.kneighbors(new_X[resampled], return_distance=False)[:, 0]]
    return nearest


def _numbers_of(frame: pd.DataFrame, medians: "pd.Series[float]") -> Any:
    """A constant is added, so that there is a column to search by even if all are categories."""
    return np.column_stack([frame[medians.index].fillna(medians), np.zeros(len(frame))])
