"""Scores of predictions, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics

from colsel_lint.stats.prediction import area_under_curve, r_squared


def test_r_squared_and_the_area_under_the_curve_with_ties():
    y, errors = np.random.default_rng(0).normal(size=(2, 200))
    scores = (y + errors).round()
    assert r_squared(y, scores) == pytest.approx(metrics.r2_score(y, scores))
    assert area_under_curve(scores, y > 0) == pytest.approx(metrics.roc_auc_score(y > 0, scores))
