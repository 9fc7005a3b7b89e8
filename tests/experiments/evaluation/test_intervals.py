"""The interval round a corrected score."""

import numpy as np
import pytest
from experiments.replays import ONCE, inside, noise, replay, signal
from scipy import stats

from colsel_lint.experiments.analyses.score_comparison import ScoreComparison


def evidence(frame, *steps, **keys):
    return ScoreComparison(replay(frame, *steps, **keys).study, shuffle=False).measured().evidence


def test_one_set_of_small_folds_has_nadeau_and_bengios_interval():
    found = evidence(signal(2), model="knn", validation=ONCE)
    margin = stats.t.ppf(0.975, 4) * np.sqrt(1 / 5 + 1 / 4) * found["honest_sd"]
    assert found["honest_interval"] == pytest.approx([found["honest_score"] - margin, found["honest_score"] + margin])


@pytest.mark.parametrize(("validation", "scored", "most"), [({"method": "holdout"}, 600, 1.5), ({}, 3_000, 2.2)])
def test_an_accuracy_has_about_the_binomial_error(validation, scored, most):
    found = evidence(signal(2, rows=3_000), model="ridge", validation=ONCE | validation)
    binomial = 2 * 1.96 * np.sqrt(found["honest_score"] * (1 - found["honest_score"]) / scored)
    assert 0.7 * binomial < np.ptp(found["honest_interval"]) < most * binomial


def test_an_error_may_be_larger_by_more_than_it_may_be_smaller():
    found = evidence(signal(), model="ols", validation=ONCE | {"metric": "neg_mean_squared_error"})
    (most, least), error = np.negative(found["honest_interval"]), -found["honest_score"]
    assert (most - error) / most == pytest.approx((error - least) / error)


def test_a_perfect_score_on_few_rows_is_not_certain():
    frame = noise(40, 1, classes=True).assign(x0=lambda frame: frame.x0 + 20 * frame.y)
    assert evidence(frame, model="ridge", validation=ONCE)["honest_interval"] == pytest.approx([1 - 3 / 40, 1])


def test_a_selection_on_noise_is_covered():
    keys = {"model": "ols", "validation": {"repeats": 3}}
    found = [evidence(noise(60, 80, seed=seed), inside("correlation", k=5), **keys) for seed in range(30)]
    long_run = np.mean([one["honest_score"] for one in found])
    assert sum(low <= long_run <= high for low, high in (one["honest_interval"] for one in found)) >= 27
