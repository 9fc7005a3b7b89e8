"""A user's own estimator is replayed as it is."""

import numpy as np
import pytest
from experiments.labs import messy, noise_frame
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from colsel_lint.experiments import cost
from colsel_lint.experiments.lab import Lab
from colsel_lint.plan.estimator import read_estimator
from colsel_lint.plan.roles import Roles
from colsel_lint.table.open import open_table

NOISE = noise_frame(np.random.default_rng(0), 90, 20)
X, Y = NOISE.drop(columns="y"), NOISE.y


@pytest.fixture(autouse=True)
def few_shuffles(monkeypatch):
    monkeypatch.setattr(cost, "REPEATS_BUDGET", 0)


def live(frame, estimator, cv=None, groups=None, correlated=(), **options):
    procedure, features = read_estimator(estimator, cv, groups, **options), list(frame.columns.drop("y"))
    table = open_table(frame, shown="frame")
    return Lab(table, Roles(target="y"), procedure, features=features, groups=lambda: correlated, frame=frame)


def selecting():
    return make_pipeline(StandardScaler(), SelectKBest(f_regression, k=3), Ridge())


def test_a_pipeline_meets_its_own_columns_and_labels():
    frame = messy(2).assign(y=lambda frame: frame.y.map({0: "kept", 1: "left"}))
    columns = make_column_transformer((OneHotEncoder(), ["van"]), (SimpleImputer(), ["x0", "x1"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    measuring = live(frame, pipeline, 3, metric="roc_auc", correlated=[("x0", "x1")])
    expected = cross_val_score(pipeline, frame.drop(columns="y"), frame.y, cv=3, scoring="roc_auc").mean()
    assert measuring.scores().evidence["honest_score"] == pytest.approx(expected)
    assert measuring.importance().evidence["importance"][0]["with_group"] > 0.15
    assert not hasattr(pipeline[-1], "coef_")


def test_a_search_with_no_outer_folds_is_held_against_a_nested_one():
    search = GridSearchCV(selecting(), {"selectkbest__k": [1, 4]}, cv=KFold(3))
    evidence = live(NOISE, search).scores("search").evidence
    assert evidence["honest_score"] == pytest.approx(cross_val_score(search, X, Y, cv=KFold(3)).mean())
    assert evidence["declared_score"] == pytest.approx(search.fit(X, Y).best_score_)


def test_steps_ahead_of_a_search_leak_into_its_score():
    pipeline = make_pipeline(SelectKBest(f_regression, k=3), GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=3))
    evidence = live(NOISE, pipeline).scores(0).evidence
    assert evidence["honest_score"] == pytest.approx(cross_val_score(pipeline, X, Y, cv=3).mean())
    assert evidence["declared_score"] == pytest.approx(pipeline.fit(X, Y)[-1].best_score_)


def test_honest_folds_follow_the_given_groups():
    groups = [f"site {row % 9}" for row in range(90)]
    evidence = live(NOISE, Ridge(), KFold(3), groups).scores("split").evidence
    assert evidence["declared_score"] == pytest.approx(cross_val_score(Ridge(), X, Y, cv=KFold(3)).mean())
    assert evidence["honest_score"] == pytest.approx(
        cross_val_score(Ridge(), X, Y, cv=GroupKFold(3), groups=groups).mean()
    )


def test_a_list_of_splits_is_followed_and_kept_columns_are_read():
    splits = list(KFold(3).split(X))
    measuring = live(NOISE, selecting(), splits)
    assert measuring.scores().evidence["honest_score"] == pytest.approx(
        cross_val_score(selecting(), X, Y, cv=splits).mean()
    )
    kept = {name for rows, _ in splits for name in selecting().fit(X.iloc[rows], Y[rows])[:-1].get_feature_names_out()}
    assert {row["column"] for row in measuring.stability().evidence["kept"]} == kept


def test_an_unseeded_estimator_gives_the_same_result_twice():
    frame = NOISE.assign(y=Y > 0)
    first, second = (live(frame, RandomForestClassifier(2), 2).scores() for _ in range(2))
    assert first.reason is None and first == second


def test_an_estimator_that_fails_gives_a_reason_without_the_users_values():
    reason = live(NOISE.assign(x0=["a secret", "another secret"] * 45), Ridge(), 3).scores().reason
    assert reason == "the estimator raised ValueError: could not convert string to float"


def test_very_many_folds_are_thinned(monkeypatch):
    monkeypatch.setattr("colsel_lint.experiments.live.MOST_SPLITS", 10)
    assert "on 10 of 90 folds" in live(NOISE, Ridge(), LeaveOneOut(), metric="neg_mean_squared_error").scores().measured
