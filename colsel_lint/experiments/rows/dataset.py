"""The features and the target of the rows that experiments run on."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.experiments.rows.row_operations import mix_rows, take_rows
from colsel_lint.stats.arrays import Floats, Indices, Mask

# What a fit may be told about each row: the name of the parameter of `fit`, and the field of `Dataset` that holds it.
FIT_PARAMETERS = {"sample_weight": "weights", "offset": "offset", "event": "event", "strata": "strata"}


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Every array has one entry for each row."""

    # For a plan, a DataFrame of floats and categoricals with dates in days. For an estimator, what its user gave.
    X: Any
    # For a plan, numbers or class codes, with 1 for the positive one of two. For an estimator, its user's labels.
    y: Any
    names: tuple[str, ...]  # of the columns of X
    series_name: str | None = None  # if given, estimators get the target as a pandas Series of this name
    classes: int = 0  # 0 for a numeric target
    labels: tuple[str, ...] = ()  # of the classes, in the order of their codes, as far as they may be shown
    numbers: Indices  # of the rows in their table, from 1
    is_test: Mask  # the rows of a separate test table
    groups: Indices | None = None
    time: Floats | None = None
    copies: Indices | None = None  # equal for copies of one row. None if no more rows repeat than chance explains
    weights: Floats | None = None
    offset: Floats | None = None
    event: Floats | None = None
    strata: Indices | None = None  # of a Cox model

    def __len__(self) -> int:
        return len(self.y)

    @property
    def all_rows(self) -> Indices:
        return np.arange(len(self))

    @property
    def own_rows(self) -> Indices:
        """All but the rows of a separate test table."""
        return np.flatnonzero(~self.is_test)

    @property
    def fit_parameters(self) -> dict[str, Any]:
        """Those of `FIT_PARAMETERS` that these rows have."""
        values = {name: getattr(self, field) for name, field in FIT_PARAMETERS.items()}
        return {name: array for name, array in values.items() if array is not None}

    def in_time_order(self, rows: Indices) -> Indices:
        return rows if self.time is None else rows[np.argsort(self.time[rows], kind="stable")]

    def target_of(self, rows: Indices) -> Any:
        """The target of these rows, as estimators and scorers get it."""
        if self.series_name is None or not isinstance(self.X, pd.DataFrame):
            return self.y[rows]
        return pd.Series(self.y[rows], index=self.X.index[rows], name=self.series_name)

    def features_with_donors(self, rows: Indices, columns: Collection[str], donors: Indices) -> Any:
        """The features of some rows, in which these columns have the values of the rows `donors`."""
        positions = [position for position, name in enumerate(self.names) if name in columns]
        return mix_rows(self.X, rows, positions, donors)

    def with_target(self, y: Any) -> Dataset:
        return replace(self, y=y)

    def with_target_from(self, donors: Indices) -> Dataset:
        """Each row gets the target of its donor, with the event, the offset and the stratum that belong to it."""
        event = None if self.event is None else self.event[donors]
        offset = None if self.offset is None else self.offset[donors]
        strata = None if self.strata is None else self.strata[donors]
        return replace(self, y=self.y[donors], event=event, offset=offset, strata=strata)

    def take(self, rows: Indices) -> Dataset:
        taken: dict[str, Any] = {"X": take_rows(self.X, rows)}
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name != "X" and isinstance(value, np.ndarray):
                taken[field.name] = value[rows]
        return replace(self, **taken)
