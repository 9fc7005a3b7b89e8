"""The regression models that scikit-learn lacks: those with an offset, the negative binomial model, and Cox's."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats

ROUNDING_ERROR = 1e-12  # a column whose spread is a smaller share of its mean is constant


def outcome_of(
    y: Any, family: regression.Family, sample_weight: Any, offset: Any, event: Any, strata: Any
) -> regression.Outcome:
    """From the arguments of `fit`, each of which may be a list, an array or a Series."""
    extras = [None if values is None else np.asarray(values, dtype=float) for values in (sample_weight, offset, event)]
    weights, offset, event = extras
    codes = None if strata is None else np.unique(np.asarray(strata), return_inverse=True)[1]
    return regression.Outcome(np.asarray(y, dtype=float), family, weights, offset, event, codes)


class _LikelihoodModel(BaseEstimator):  # type: ignore[misc]
    """Fitted by maximum likelihood on standardized columns, with no penalty."""

    def __init__(self, family: regression.Family, fit_intercept: bool = True) -> None:
        self.family = family
        self.fit_intercept = fit_intercept

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, event: Any = None, strata: Any = None
    ) -> Self:
        x = _dense(X)
        may_centre = self.fit_intercept or self.family == "cox"
        self.centre_ = x.mean(axis=0) if may_centre else np.zeros(x.shape[1])
        spread = np.sqrt(((x - self.centre_) ** 2).mean(axis=0))
        is_constant = spread <= ROUNDING_ERROR * np.abs(self.centre_)
        self.scale_ = np.where(is_constant, np.inf, spread)  # so that a constant column becomes 0
        outcome = outcome_of(y, self.family, sample_weight, offset, event, strata)
        self.coefficients_ = regression.fit(self._design(x), outcome).coefficients
        self.offset_: Floats | float = 0.0
        return self

    def with_offset(self, offset: Any) -> Self:
        """A copy of the fitted model that predicts for rows with this offset. A scorer passes on only the features."""
        model = copy(self)
        model.offset_ = np.asarray(offset, dtype=float)
        return model

    def _design(self, x: Floats) -> Floats:
        scaled = (x - self.centre_) / self.scale_
        if self.fit_intercept and self.family != "cox":
            return np.column_stack([np.ones(len(x)), scaled])
        return scaled

    def _linear_predictor(self, X: Any) -> Floats:
        return np.asarray(self._design(_dense(X)) @ self.coefficients_ + self.offset_)


class Regression(RegressorMixin, _LikelihoodModel):  # type: ignore[misc]
    """`family` is "gaussian", "poisson", "negative_binomial", "gamma" or "cox"."""

    def predict(self, X: Any) -> Floats:
        """The mean; or for a Cox model, the log of the relative hazard."""
        predictor = self._linear_predictor(X)
        return predictor if self.family in ("gaussian", "cox") else np.exp(predictor)


class BinaryRegression(ClassifierMixin, _LikelihoodModel):  # type: ignore[misc]
    """Logistic regression of a target of 0 and 1. `family` is "binomial"."""

    classes_ = np.array([0, 1])

    def predict_proba(self, X: Any) -> Floats:
        positive = expit(self._linear_predictor(X))
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Any:
        return (self._linear_predictor(X) > 0).astype(int)


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)
