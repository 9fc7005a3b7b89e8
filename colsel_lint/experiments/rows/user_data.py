"""A user's own frame or matrix as a `Dataset`, so that their estimator gets the types and labels that it expects."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.row_operations import is_polars, take_rows
from colsel_lint.leaks.repeated_rows import copy_groups
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.pandas_export import to_pandas
from colsel_lint.table.table import Table

PROJECTIONS = 8  # random projections of a sparse matrix, by which copies of a row are found


def with_users_types(data: Dataset, inputs: Inputs, target: str) -> Dataset:
    """The same rows, with the features and the class labels as the user's frame holds them."""
    frame = _users_rows(inputs, data.numbers)
    position_of = {name: position for position, name in enumerate(inputs.table.columns)}
    X = _take_columns(frame, [position_of[name] for name in data.names])
    y = data.y
    if data.classes:
        labels = _take_columns(frame, [position_of[target]]).to_numpy()[:, 0]
        y = np.asarray(labels.tolist())  # by way of a list, objects become numbers or strings
    return replace(data, X=X, y=y, series_name=target, offset=None, event=None)


def group_codes(groups: Any, table: Table) -> Floats:
    """A code for each checked row, from a label for each row of the user's frame. NaN for a missing label."""
    if len(groups) != table.total_rows:
        raise CannotMeasure(f"groups has {len(groups):,} labels for {table.total_rows:,} rows")
    codes = _codes(groups)[table.row_numbers() - 1]
    return np.where(codes < 0, np.nan, codes)


def dataset_of_matrix(X: Any, y: Any, has_classes: bool, *, groups: Any, time: Any, weights: Any) -> Dataset:
    """`X` is a frame, a sparse matrix or anything that numpy takes."""
    X, y = _indexable(X), np.asarray(y).ravel()
    names = X.columns if hasattr(X, "columns") else [f"x{position}" for position in range(X.shape[1])]
    return Dataset(
        X=X,
        y=y,
        names=tuple(map(str, names)),
        classes=len(np.unique(y)) if has_classes else 0,
        numbers=np.arange(1, len(y) + 1),
        is_test=np.zeros(len(y), dtype=bool),
        groups=None if groups is None else _codes(groups),
        time=None if time is None else _codes(time).astype(float),
        weights=None if weights is None else np.asarray(weights, dtype=float),
        copies=copy_groups(np.column_stack([_as_numbers(X), pd.factorize(y)[0]])),
    )


def _codes(labels: Any) -> Indices:
    return pd.factorize(np.asarray(labels), sort=True)[0]


def _users_rows(inputs: Inputs, numbers: Indices) -> Any:
    """Rows of the user's pandas or Polars frame, or else of the table as it was read."""
    frame, table = inputs.frame, inputs.table
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # a lazy Polars frame
        frame = frame.collect()
    if hasattr(frame, "column_names") and hasattr(frame, "to_pandas"):  # an Arrow table
        frame = frame.to_pandas()
    is_frame = isinstance(frame, pd.DataFrame) or is_polars(frame)
    if is_frame and frame.shape == (table.total_rows, len(table.columns)):
        return take_rows(frame, numbers - 1)
    return to_pandas(table.take(numbers, table.columns), table.columns)


def _take_columns(frame: Any, positions: list[int]) -> Any:
    return frame.iloc[:, positions] if isinstance(frame, pd.DataFrame) else frame[:, positions]


def _indexable(X: Any) -> Any:
    if sparse.issparse(X):
        return X.tocsr()
    if not hasattr(X, "columns"):
        X = np.asarray(X)
    if len(X.shape) != 2:
        raise CannotMeasure("the features are not a table of rows and columns")
    return X


def _as_numbers(X: Any) -> Floats:
    """A matrix whose rows are equal where those of `X` are."""
    if sparse.issparse(X):
        return np.asarray(X @ np.random.default_rng(0).normal(size=(X.shape[1], PROJECTIONS)))
    frame = pd.DataFrame(X.to_numpy() if is_polars(X) else X)
    if all(dtype.kind in "fiub" for dtype in frame.dtypes):
        return frame.to_numpy(dtype=float, na_value=np.nan)
    return np.column_stack([pd.factorize(column)[0] for _, column in frame.items()]).astype(float)
