"""Weight-of-evidence coding, as in scorecards."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, TransformerMixin

from colsel_lint.stats.arrays import Floats, Indices


class WeightOfEvidence(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replaces each level, and each quantile bin of a number, by its log odds less those of all rows.

    Missing values are a level. With more than two classes, a column becomes one for each class.
    """

    def __init__(self, smoothing: float = 10.0, bins: int = 10) -> None:
        self.smoothing = smoothing
        self.bins = bins

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        indicators = np.equal.outer(np.asarray(y), np.unique(y)).astype(float)
        classes = indicators.shape[1]
        if classes <= 2:
            indicators = indicators[:, -1:]
            self.names_ = list(X)
        else:
            self.names_ = [f"{name}_{index}" for name in X for index in range(classes)]
        self.levels_ = {name: self._levels(column) for name, column in X.items()}
        self.weights_ = {name: self._weights(_codes(X[name], self.levels_[name]), indicators) for name in X}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        blocks = []
        for name, levels in self.levels_.items():
            # A code past those of the training rows is clipped to the last weight, which is 0.
            blocks.append(self.weights_[name].take(_codes(X[name], levels), axis=0, mode="clip"))
        return pd.DataFrame(np.hstack(blocks), columns=self.names_, index=X.index)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array(self.names_, dtype=object)

    def _levels(self, column: pd.Series[Any]) -> Any:
        """A category's labels as an index, or the upper edges of a number's bins as an array."""
        if not pd.api.types.is_numeric_dtype(column):
            return pd.Index(column.dropna().unique().tolist(), dtype=object)
        ordered = np.sort(column.dropna().to_numpy(dtype=float))
        distinct = np.unique(ordered)
        if len(distinct) <= self.bins:
            return distinct
        last_of_each_bin = np.arange(1, self.bins) * len(ordered) // self.bins - 1
        return np.unique(ordered[last_of_each_bin])

    def _weights(self, codes: Indices, indicators: Floats) -> Floats:
        """Levels × classes. A further level with no rows comes last, and so has the log odds of all rows."""
        levels = codes.max() + 2
        rows = np.bincount(codes, minlength=levels)[:, None]
        in_class = np.column_stack([np.bincount(codes, indicator, levels) for indicator in indicators.T])
        overall = indicators.mean(axis=0)
        excess = in_class - rows * overall
        shares = overall + np.divide(excess, rows + self.smoothing, out=np.zeros_like(excess), where=rows > 0)
        half_a_row = 0.5 / len(codes)
        log_odds = logit(shares.clip(half_a_row, 1 - half_a_row))
        return np.asarray(log_odds - log_odds[-1], dtype=float)


def _codes(column: pd.Series[Any], levels: Any) -> Indices:
    """0 for a missing value, and one past the last for a new label."""
    if isinstance(levels, pd.Index):
        positions = levels.get_indexer(pd.Index(column, dtype=object))
        positions = np.where(positions < 0, len(levels), positions)
    else:
        positions = np.searchsorted(levels, column.to_numpy(dtype=float, na_value=np.nan))
    return np.where(column.isna(), 0, positions + 1)
