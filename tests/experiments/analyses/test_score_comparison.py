"""Declared, corrected and shuffled scores."""

import json

import numpy as np
import pandas as pd
import pytest
from experiments.replays import ONCE, declared_and_corrected, inside, noise, replay, signal
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FOLDS = KFold(5, shuffle=True, random_state=0)
TOP = {"method": "correlation", "k": 3}
NOISE = noise(100, 40)
X, Y = NOISE.drop(columns="y"), NOISE.y


def top_three():
    return make_pipeline(SelectKBest(f_regression, k=3), LinearRegression())


def test_a_leaky_filter_scores_as_in_scikit_learn():
    declared = cross_val_score(LinearRegression(), top_three()[0].fit_transform(X, Y), Y, cv=FOLDS)
    corrected = cross_val_score(top_three(), X, Y, cv=FOLDS)
    result = replay(NOISE, TOP, model="ols", validation=ONCE, reporting={"claimed": 0.91}).scores(0)
    assert (declared.mean(), corrected.mean()) == declared_and_corrected(result)
    assert result.evidence["honest_sd"] == pytest.approx(corrected.std(ddof=1))
    assert list(result.figures[0].declared) == pytest.approx(declared)
    assert result.evidence["corrections"] == ["with correlation inside each fold"]
    assert result.evidence["claimed_score"] == 0.91 and "the claimed score is 0.91" in result.measured


@pytest.mark.parametrize(("metric", "near", "far"), [("r2", 0.6, 0.99), ("neg_root_mean_squared_error", 1.05, 0.2)])
def test_a_claim_is_held_against_the_declared_score(metric, near, far):
    for claimed, words in ((near, "reproduces within noise"), (far, "does not reproduce")):
        result = replay(
            signal(), model="ols", validation=ONCE | {"metric": metric}, reporting={"claimed": claimed}
        ).scores()
        assert words in result.measured and result.evidence["claim_reproduced"] == (claimed == near)


def test_a_step_inside_the_folds_may_come_before_one_that_leaks():
    def fold(train, held):
        scaled = StandardScaler().fit(X.iloc[train]).transform(X)
        chosen = top_three()[0].fit_transform(scaled, Y)
        return Ridge(50).fit(chosen[train], Y[train]).score(chosen[held], Y[held])

    result = replay(NOISE, inside("standardize"), TOP, model={"method": "ridge", "alpha": 50}, validation=ONCE).scores()
    assert result.evidence["declared_score"] == pytest.approx(np.mean([fold(*split) for split in FOLDS.split(X)]))


def test_a_table_that_was_encoded_by_hand_holds_each_rows_own_target():
    frame = pd.DataFrame({"shop": pd.Categorical([f"s{row % 50}" for row in range(100)]), "y": Y})
    means = Y.groupby(frame.shop, observed=True).transform("mean").to_frame()
    evidence = replay(frame, {"method": "target_encode"}, model="ols", validation=ONCE).scores().evidence
    assert evidence["declared_score"] == pytest.approx(cross_val_score(LinearRegression(), means, Y, cv=FOLDS).mean())
    assert evidence["honest_score"] < 0.05 < 0.3 < evidence["declared_score"]


def test_a_test_score_is_on_the_rows_set_aside():
    train, test = train_test_split(np.arange(100), test_size=0.3, random_state=0)
    seen = top_three()[0].fit_transform(X, Y)
    declared = LinearRegression().fit(seen[train], Y[train]).score(seen[test], Y[test])
    corrected = top_three().fit(X.iloc[train], Y[train]).score(X.iloc[test], Y[test])
    keys = {"model": "ols", "validation": ONCE | {"test_size": 0.3}, "reporting": {"score": "test"}}
    result = replay(NOISE, TOP, **keys).scores()
    low, high = result.evidence["honest_interval"]
    assert (declared, corrected) == declared_and_corrected(result) and low < corrected < high
    assert (corrected, corrected) == declared_and_corrected(
        replay(NOISE, TOP | {"fit_on": "non-test"}, **keys).scores()
    )


def test_a_column_that_gives_the_target_away_is_left_out():
    frame = signal()
    result = replay(frame.assign(tell=frame.y * 2), leaking=["tell"], model="ols", validation=ONCE).scores()
    assert (
        1,
        cross_val_score(LinearRegression(), frame.drop(columns="y"), frame.y, cv=FOLDS).mean(),
    ) == declared_and_corrected(result)
    assert (
        replay(frame.assign(tell=frame.y * 2), validation=ONCE).without(["tell"]).evidence["honest_score"]
        == result.evidence["honest_score"]
    )


@pytest.mark.parametrize("keys", [{}, {"model": "ridge", "validation": ONCE | {"metric": "roc_auc"}}])
def test_a_leak_by_missing_values_is_not_imputed_away(keys):
    frame = noise(200, 3, classes=True)
    result = replay(frame.assign(onset=frame.x0.add(50).where(frame.y == 1) + frame.x1), **keys).without(["onset"])
    assert result.evidence["declared_score"] == 1 and result.evidence["honest_score"] < 0.65
    assert result.evidence["declared"] == ("as declared" in result.measured) == bool(keys)


def test_a_candidate_that_cannot_be_fitted_loses():
    scores = (replay(signal(), model={"method": "knn", "k": k}, validation=ONCE).scores() for k in ([5, 500], 5))
    assert len({result.evidence["honest_score"] for result in scores}) == 1


def test_a_search_scores_as_a_grid_search_and_as_a_nested_one():
    search = GridSearchCV(top_three(), {"selectkbest__k": [1, 2, 8]}, cv=FOLDS)
    expected = search.fit(X, Y).best_score_, cross_val_score(search, X, Y, cv=FOLDS).mean()
    step = inside("correlation", k=[1, 2, 8])
    assert expected == declared_and_corrected(replay(NOISE, step, model="ols", validation=ONCE).scores("search"))
    assert replay(NOISE, step, model="ols", validation=ONCE | {"nested": True}).study.faults == ()


def test_a_training_score_is_held_against_folds():
    expected = LinearRegression().fit(X, Y).score(X, Y), cross_val_score(LinearRegression(), X, Y, cv=FOLDS).mean()
    assert expected == declared_and_corrected(
        replay(NOISE, model="ols", validation=ONCE, reporting={"score": "train"}).scores()
    )


def test_each_finding_is_told_what_its_own_fault_does():
    measuring = replay(NOISE, {"method": "standardize"}, TOP, model="ols", validation=ONCE)
    assert "this fault by itself makes no measurable difference" in measuring.scores(0).measured
    evidence = measuring.scores(1).evidence
    assert evidence["score_with_this_fault_alone"] == pytest.approx(evidence["declared_score"])


def test_a_harmless_leak_is_called_so():
    result = replay(signal(), {"method": "standardize"}, model="ols", validation=ONCE).scores(0)
    assert "no measurable difference" in result.measured


def test_a_plan_without_faults_is_not_called_corrected():
    result = replay(signal(), model="ols", validation={}).scores()
    assert "nothing was corrected" in result.measured and not result.evidence["corrections"]
    assert not result.figures[0].corrected and result.evidence["repeats"] == 14


def test_a_label_is_withheld_under_redact():
    frame = signal(2).assign(y=lambda frame: np.where(frame.y, "relapse", "well"))
    result = replay(frame, redact=True, model="knn", validation=ONCE | {"metric": "f1"}).scores()
    assert "F1 (class" in result.measured and "relapse" not in result.measured + json.dumps(result.evidence)


def test_a_replay_that_misses_the_claim_clears_no_fault():
    steps = [{"method": "impute"}, {"method": "standardize"}]
    result = replay(signal(), *steps, model="ols", validation=ONCE, reporting={"claimed": 0.99}).scores(0)
    assert "does not reproduce" in result.measured and "no measurable difference" not in result.measured
