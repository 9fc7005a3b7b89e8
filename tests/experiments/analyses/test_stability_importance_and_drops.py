"""Stability, importance, coefficients that trade off, and the cost of the advice."""

import numpy as np
import pytest
import statsmodels.api as sm
from experiments.replays import ONCE, noise, replay, signal
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_score

from colsel_lint.experiments.analyses.selection_stability import stability_index
from colsel_lint.experiments.studies import budget

OLS, FOLDS = {"method": "ols"}, KFold(5, shuffle=True, random_state=0)
TWINS = [("x0", "twin")]


def twins(rows=400, gap=0.05):
    rng = np.random.default_rng(0)
    frame, source = noise(rows, 6, seed=1), rng.normal(size=rows)
    near = source + gap * rng.normal(size=(2, rows))
    return frame.assign(x0=near[0], twin=near[1], y=frame.y + source + frame.x1)


def overview(measuring, drops=()):
    return {experiment.name: experiment for experiment in measuring.overview(dict.fromkeys(drops))}


def test_the_stability_index_is_the_share_of_columns_that_two_folds_have_in_common():
    assert stability_index([{1, 2}] * 5) == 1
    assert stability_index([{1}, {2}]) == 0
    assert stability_index([{1, 2, 3}, {1, 2, 4}]) == pytest.approx(2 / 3)
    assert stability_index([set(range(8)), set(range(9))] * 2) > 0.9


def test_kept_columns_are_counted_over_the_folds():
    frame = noise(60, 40)
    x = frame.drop(columns="y")
    masks = [
        SelectKBest(f_regression, k=4).fit(x.iloc[rows], frame.y[rows]).get_support() for rows, _ in FOLDS.split(x)
    ]
    result = replay(frame, {"method": "correlation", "k": 4}, model=OLS, validation=ONCE).stability()
    expected = {name: share for name, share in zip(x, np.mean(masks, axis=0), strict=True) if share}
    assert {row["column"]: row["share_of_folds"] for row in result.evidence["kept"]} == expected
    assert result.index < 0.75 and not result.swaps_only


def test_swaps_within_a_group_are_told_apart():
    result = replay(twins(80), {"method": "forward", "k": 2}, correlated=TWINS, validation=ONCE).stability()
    assert set(result.unstable) == {"x0", "twin"} and result.swaps_only
    assert result.index < result.evidence["stability_by_group"] == 1


def test_a_group_matters_more_than_its_columns_alone():
    result = replay(twins(2000), model={"method": "ridge", "alpha": 100}, correlated=TWINS).importance()
    # Permuting a term of variance v adds 2v to the squared error; the target's variance is 3.
    for row in result.evidence["importance"]:
        assert row["with_group"] == pytest.approx(2 / 3, abs=0.1) and row["alone"] == pytest.approx(2 / 4 / 3, abs=0.05)


def test_coefficients_vary_by_their_standard_errors():
    frame = twins()
    evidence = overview(replay(frame, correlated=TWINS))["swing"].evidence
    standard = (frame - frame.mean()) / frame.std()
    errors = sm.OLS(standard.y, sm.add_constant(standard.drop(columns="y"))).fit().bse
    assert evidence["slope_sd"] == pytest.approx(errors[evidence["columns"]].to_list(), rel=0.25)
    assert evidence["slope_correlation"] < -0.99 and evidence["joint_prediction_sd"] < evidence["slope_sd"][0] / 5


def test_the_advised_drops_are_scored_on_the_same_folds():
    frame = twins()
    free, costly = (overview(replay(frame), [name])["subsets"] for name in ("twin", "x1"))
    assert "costs nothing measurable" in free.summary and "lowers R² by 0." in costly.summary
    repeated = RepeatedKFold(n_splits=5, n_repeats=5, random_state=0)
    expected = [
        cross_val_score(LinearRegression(), frame.drop(columns=d), frame.y, cv=repeated).mean()
        for d in ("y", ["y", "x1"])
    ]
    assert [row["score"] for row in costly.evidence["scores"][:2]] == pytest.approx(expected)


def test_only_experiments_with_something_to_say_are_run():
    assert not overview(replay(signal()))
    assert list(overview(replay(signal(), model=OLS, validation=ONCE))) == ["scores"]
    assert list(overview(replay(twins(), correlated=TWINS), ["twin"])) == ["subsets", "swing", "importance"]


def test_progress_is_reported_to_its_end(monkeypatch):
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 1_000)
    calls = []
    replay(signal(), model=OLS, validation=ONCE, progress=lambda *call: calls.append(call)).scores()
    assert calls[0] == ("corrected score", 1, 5) and calls[-1] == ("shuffled targets", 10, 10)


def test_several_classes_have_no_single_coefficient():
    frame = twins().assign(y=lambda frame: np.array(["low", "middle", "high"])[np.digitize(frame.y, [-1, 1])])
    assert list(overview(replay(frame, correlated=TWINS))) == ["importance"]


def test_a_tiny_table_gets_no_comparison_of_scores():
    assert "too few" in overview(replay(twins(13)), ["twin"])["subsets"].summary
