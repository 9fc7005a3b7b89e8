"""Lets any scikit-learn scorer judge predictions that are already made."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from colsel_lint.experiments.design import Target
from colsel_lint.table.columns import Floats


class _Numbers(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def predict(self, predicted: Floats) -> Floats:
        return predicted


class _Classes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.classes_ = np.arange(classes)

    def predict(self, scores: Floats) -> Floats:
        return np.asarray(scores.argmax(axis=1))

    def predict_proba(self, scores: Floats) -> Floats:
        return scores


def by_scikit_learn(metric: str, target: Target, predicted: Floats) -> float:
    if target.classes:
        return float(get_scorer(metric)(_Classes(target.classes), predicted, target.codes))
    return float(get_scorer(metric)(_Numbers(), predicted, target.values))
