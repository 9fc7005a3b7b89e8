"""Lets any scikit-learn scorer judge predictions that are already made."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from colsel_lint.experiments.design import Target
from colsel_lint.stats.arrays import Floats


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
    scorer = get_scorer(metric)
    if not target.classes:
        return float(scorer(_Numbers(), predicted, target.values))
    try:
        return float(scorer(_Classes(target.classes), predicted, target.codes))
    except ValueError:
        if len(np.unique(target.codes)) == target.classes:
            raise
        return np.nan  # these rows lack a class, which some scores cannot do without
