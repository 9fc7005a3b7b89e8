"""A frame as arrays, for the selectors that keep or drop each category whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.stats.arrays import Floats, Indices, Mask, rank_rows


@dataclass(frozen=True)
class Coded:
    values: Floats  # rows × columns, NaN for a missing number. A category has codes, and one for its missing values
    categorical: Mask

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Coded":
        categorical = np.array([not pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes], dtype=bool)
        values = np.empty(frame.shape)
        values[:, ~categorical] = frame.loc[:, ~categorical].to_numpy(dtype=float, na_value=np.nan)
        for column in map(int, np.flatnonzero(categorical)):
            values[:, column] = pd.factorize(frame.iloc[:, column], sort=True, use_na_sentinel=False)[0]
        return cls(values, categorical)

    @property
    def width(self) -> int:
        return len(self.categorical)

    def codes(self, column: Any) -> Indices:
        return self.values[:, column].astype(np.intp)

    def filled(self) -> Floats:
        """With each column's median for its missing values."""
        missing = np.isnan(self.values)
        if not missing.any():
            return self.values
        medians = pd.DataFrame(self.values).median().fillna(0.0).to_numpy()
        return np.where(missing, medians, self.values)

    def binned(self, bins: int) -> Indices:
        """Codes of equally full bins for each number, and a further one for its missing values."""
        missing = np.isnan(self.values)
        ranks = rank_rows(np.ascontiguousarray(np.where(missing, np.finfo(float).max, self.values).T)).T
        codes = np.where(missing, bins, (ranks - 0.5) * bins // (~missing).sum(axis=0).clip(1))
        return np.where(self.categorical, self.values, codes).astype(np.intp)
