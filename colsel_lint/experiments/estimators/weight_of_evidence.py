"""Weight-of-evidence coding, as in scorecards."""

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
        outcomes = np.equal.outer(np.asarray(y), np.unique(y)) * 1.0
        if outcomes.shape[1] <= 2:
            outcomes = outcomes[:, -1:]
        self.levels_ = {name: self._levels(column) for name, column in X.items()}
        self.weights_ = {name: self._weights(_codes(X[name], self.levels_[name]), outcomes) for name in X}
        several = range(outcomes.shape[1])
        self.names_ = [f"{name}_{index}" for name in X for index in several] if len(several) > 1 else list(X)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        parts = [self.weights_[name].take(_codes(X[name], self.levels_[name]), 0, mode="clip") for name in self.levels_]
        return pd.DataFrame(np.hstack(parts), columns=self.names_, index=X.index)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array(self.names_, dtype=object)

    def _levels(self, column: "pd.Series[Any]") -> Any:
        """A category's labels as an index, or the upper edges of a number's bins as an array."""
        if not pd.api.types.is_numeric_dtype(column):
            return pd.Index(column.dropna().unique().tolist(), dtype=object)
        known = np.sort(column.dropna().to_numpy(dtype=float))
        edges = np.unique(known)
        return (
            edges
            if len(edges) <= self.bins
            else np.unique(known[np.arange(1, self.bins) * len(known) // self.bins - 1])
        )

    def _weights(self, codes: Indices, outcomes: Floats) -> Floats:
        size = codes.max() + 2  # the last row, of zeros, is for levels that these rows lack
        counts, overall = np.bincount(codes, minlength=size)[:, None], outcomes.mean(axis=0)
        sums = np.column_stack([np.bincount(codes, outcome, size) for outcome in outcomes.T])
        shares = overall + (sums - counts * overall) / (counts + self.smoothing).clip(1e-12)
        half_a_row = 0.5 / len(codes)
        log_odds = logit(shares.clip(half_a_row, 1 - half_a_row))
        return np.asarray(log_odds - log_odds[-1], dtype=float)


def _codes(column: "pd.Series[Any]", levels: Any) -> Indices:
    """0 for a missing value, and one past the last for a new label."""
    if isinstance(levels, pd.Index):
        positions = levels.get_indexer(pd.Index(column, dtype=object))
        positions = np.where(positions < 0, len(levels), positions)
    else:
        positions = np.searchsorted(levels, column.to_numpy(dtype=float, na_value=np.nan))
    return np.where(column.isna(), 0, positions + 1)
