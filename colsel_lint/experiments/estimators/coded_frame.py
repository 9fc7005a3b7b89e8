"""A frame as one array of numbers and codes, for the selectors that keep or drop each category whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.stats.arrays import Floats, Indices, Mask, rank_rows


def categorical_columns(frame: pd.DataFrame) -> Mask:
    dtypes = frame.dtypes.tolist()
    is_categorical = {dtype: not pd.api.types.is_numeric_dtype(dtype) for dtype in set(dtypes)}
    return np.array([is_categorical[dtype] for dtype in dtypes], dtype=bool)


@dataclass(frozen=True)
class CodedFrame:
    values: Floats  # rows × columns, NaN for a missing number. A category has codes, and one for its missing values
    is_categorical: Mask

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "CodedFrame":
        is_categorical = categorical_columns(frame)
        values = np.empty(frame.shape)
        values[:, ~is_categorical] = frame.loc[:, ~is_categorical].to_numpy(dtype=float, na_value=np.nan)
        for column in np.flatnonzero(is_categorical).tolist():
            values[:, column] = pd.factorize(frame.iloc[:, column], sort=True, use_na_sentinel=False)[0]
        return cls(values, is_categorical)

    @property
    def width(self) -> int:
        return len(self.is_categorical)

    @property
    def categories(self) -> list[int]:
        """Their positions."""
        return [int(column) for column in np.flatnonzero(self.is_categorical)]

    def codes(self, column: Any) -> Indices:
        return self.values[:, column].astype(np.intp)

    def filled(self) -> Floats:
        """The values, with each column's median for its missing ones."""
        missing = np.isnan(self.values)
        if not missing.any():
            return self.values
        medians = pd.DataFrame(self.values).median().fillna(0.0).to_numpy()
        return np.where(missing, medians, self.values)

    def binned(self, bins: int) -> Indices:
        """Codes for every column. A number is cut into equally full bins, with a further one for its missing values."""
        missing = np.isnan(self.values)
        missing_last = np.where(missing, np.finfo(float).max, self.values)
        ranks = rank_rows(np.ascontiguousarray(missing_last.T)).T
        known_rows = (~missing).sum(axis=0).clip(1)
        codes = np.where(missing, bins, (ranks - 0.5) * bins // known_rows)
        return np.where(self.is_categorical, self.values, codes).astype(np.intp)
