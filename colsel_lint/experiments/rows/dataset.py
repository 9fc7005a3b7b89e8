"""The rows that experiments run on."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Mask


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Features and a target. Every array has one entry for each row."""

    # For a plan, a DataFrame of floats and categoricals with dates in days. For an estimator, what its user gave.
    X: Any
    # For a plan, numbers or class codes, with 1 for the positive one of two. For an estimator, its user's labels.
    y: Any
    names: tuple[str, ...]  # of the columns of X
    classes: int = 0  # 0 for a numeric target
    labels: tuple[str, ...] = ()  # of the classes, in the order of their codes, as far as they may be shown
    numbers: Indices  # of the rows in their table, from 1
    is_test: Mask  # rows of a separate test table
    groups: Indices | None = None
    time: Floats | None = None
    copies: Indices | None = None  # equal for copies of one row. None if no more rows repeat than chance explains
    weights: Floats | None = None
    offset: Floats | None = None
    event: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def all_rows(self) -> Indices:
        return np.arange(len(self))

    @property
    def own_rows(self) -> Indices:
        """All but the rows of a separate test table."""
        return np.flatnonzero(~self.is_test)

    def in_time_order(self, rows: Indices) -> Indices:
        return rows if self.time is None else rows[np.argsort(self.time[rows], kind="stable")]

    def with_target(self, y: Any) -> Dataset:
        return replace(self, y=y)

    def take(self, rows: Indices) -> Dataset:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {name: array[rows] for name, array in values.items() if isinstance(array, np.ndarray)}
        return replace(self, **arrays | {"X": take_rows(self.X, rows)})


def take_rows(X: Any, rows: Indices) -> Any:
    """Rows by position, of a pandas or Polars frame, an array or a sparse matrix."""
    return X.take(rows) if hasattr(X, "iloc") else X[rows]
