"""Operations on the rows of a pandas or Polars frame, an array or a sparse matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from colsel_lint.stats.arrays import Indices


def is_polars(X: Any) -> bool:
    return hasattr(X, "with_columns")


def take_rows(X: Any, rows: Indices) -> Any:
    """By position."""
    return X.take(rows) if hasattr(X, "iloc") else X[rows]


def stack_rows(first: Any, second: Any) -> Any:
    if isinstance(first, pd.DataFrame):
        return pd.concat([first, second], ignore_index=True)
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    return np.vstack([first, second])


def mix_rows(X: Any, rows: Indices, columns: Sequence[int], donors: Indices) -> Any:
    """The given rows, but with the values of the rows `donors` in the columns at these positions."""
    mixed = take_rows(X, rows)
    if isinstance(mixed, pd.DataFrame):
        for column in columns:
            mixed.isetitem(column, X.iloc[donors, column].array)
        return mixed
    donated = take_rows(X, donors)[:, columns]
    if is_polars(mixed):
        return mixed.with_columns(donated)
    mixed[:, columns] = donated
    return mixed
