"""Small steps that let the program's estimators work inside a rebuilt pipeline."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin


class FeaturesOnly(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """For PLS and CCA, whose `fit_transform` also returns the transformed target."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        self.estimator_ = self.estimator.fit(X, y)
        return self

    def transform(self, X: Any) -> Any:
        return self.estimator_.transform(X)


def restore_layout(X: Any, order: list[int], names: list[str] | None, categories: dict[str, Any]) -> Any:
    """Gives the output of a ColumnTransformer the order, names and categories that the model's matrix had.

    A forest draws its columns by position, and a model or a step may refer to them by name.
    """
    if not isinstance(X, np.ndarray) or X.shape[1] != len(order):  # as when a fold lacks the dummy of a rare level
        return X
    if names is None:
        return X[:, order]
    return pd.DataFrame(X[:, order], columns=names).infer_objects().astype(categories)
