"""The regression models that scikit-learn lacks: with an offset, negative binomial, and Cox."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats


class _Likelihood(BaseEstimator):  # type: ignore[misc]
    def __init__(self, family: regression.Family, fit_intercept: bool = True) -> None:
        self.family = family
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, event: Any = None) -> Self:
        x = _dense(X)
        self.centre_ = x.mean(axis=0) if self.fit_intercept or self.family == "cox" else np.zeros(x.shape[1])
        spread = np.sqrt(((x - self.centre_) ** 2).mean(axis=0))
        self.scale_ = np.where(spread > 1e-12 * np.abs(self.centre_), spread, np.inf)  # a constant column becomes 0
        outcome = regression.Outcome(np.asarray(y, dtype=float), self.family, sample_weight, offset, event)
        self.coefficients_ = regression.fit(self._design(x), outcome).coefficients
        self.offset_: Floats | float = 0.0
        return self

    def with_offset(self, offset: Floats) -> Self:
        """The fitted model for rows with this offset, since a scorer passes on only their features."""
        model = copy(self)
        model.offset_ = offset
        return model

    def _design(self, x: Floats) -> Floats:
        scaled = (x - self.centre_) / self.scale_
        return np.column_stack([np.ones(len(x)), scaled]) if self.fit_intercept and self.family != "cox" else scaled

    def _linear_predictor(self, X: Any) -> Floats:
        return np.asarray(self._design(_dense(X)) @ self.coefficients_ + self.offset_)


class Regression(RegressorMixin, _Likelihood):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        """The mean; or for a Cox model, the log of the relative hazard."""
        predictor = self._linear_predictor(X)
        return predictor if self.family in ("gaussian", "cox") else np.exp(predictor)


class BinaryRegression(ClassifierMixin, _Likelihood):  # type: ignore[misc]
    classes_ = np.array([0, 1])

    def predict_proba(self, X: Any) -> Floats:
        positive = expit(self._linear_predictor(X))
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Any:
        return (self._linear_predictor(X) > 0).astype(int)


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)
