"""A user's own estimator is replayed as it is."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from experiments.replays import messy, noise
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFECV, SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    PoissonRegressor,
    Ridge,
)
from sklearn.metrics import f1_score, make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from colsel_lint.experiments.analyses.score_comparison import ScoreComparison
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.runner import Experiments
from colsel_lint.experiments.studies import budget
from colsel_lint.experiments.studies.from_estimator import study_of_estimator, study_of_live
from colsel_lint.plan.live.estimator import read_estimator
from colsel_lint.plan.procedure_facts import workflow_of
from colsel_lint.plan.roles import Roles
from colsel_lint.table.open import open_table
from colsel_lint.table.privacy import Labels
from colsel_lint.words import Words

NOISE = noise(90, 20)
X, Y = NOISE.drop(columns="y"), NOISE.y
SITES = np.arange(90) % 9


@pytest.fixture(autouse=True)
def no_repeats(monkeypatch):
    monkeypatch.setattr(budget, "REPEATS_BUDGET", 0)


def inputs_of(frame, estimator, cv=None, groups=None, **options):
    return Inputs(
        labels=Labels(open_table(frame, shown="frame"), Words()),
        roles=Roles(target="y"),
        procedure=read_estimator(estimator, cv, groups, **options),
        features=[name for name in frame.columns if name != "y"],
        frame=frame,
    )


def live(*arguments, correlated=(), leaking=(), **options):
    return Experiments(inputs_of(*arguments, **options), lambda: correlated, lambda: leaking)


def declared(*arguments, **options):
    study = study_of_live(inputs_of(*arguments, **options))
    return pytest.approx(study.score(study.faults).mean)


def selecting():
    return make_pipeline(StandardScaler(), SelectKBest(f_regression, k=3), Ridge())


def test_a_pipeline_meets_its_own_columns_and_labels():
    frame = messy(2).assign(y=lambda frame: frame.y.map({0: "stayed", 1: "left"}))
    columns = make_column_transformer((OneHotEncoder(), ["van"]), (SimpleImputer(), ["x0", "x1"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    measuring = live(frame, pipeline, 3, metric="f1", correlated=[("x0", "x1")])
    expected = cross_val_score(
        pipeline, frame.drop(columns="y"), frame.y, cv=3, scoring=make_scorer(f1_score, pos_label="left")
    )
    assert measuring.scores().evidence["honest_score"] == pytest.approx(expected.mean())
    assert "cannot show what was done to its table before" in measuring.scores().measured
    assert measuring.importance().evidence["importance"][0]["with_group"] > 0.15
    assert not hasattr(pipeline[-1], "coef_")


def test_a_column_that_a_pipeline_names_can_still_be_left_out():
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["x0", "tell"])), Ridge())
    evidence = live(NOISE.assign(tell=Y), pipeline, 3, leaking=["tell"]).scores().evidence
    alone = cross_val_score(make_pipeline(StandardScaler(), Ridge()), X[["x0"]], Y, cv=3).mean()
    assert evidence["declared_score"] > 0.99 and evidence["honest_score"] == pytest.approx(alone)


def test_a_search_with_no_outer_folds_is_held_against_a_nested_one():
    search = GridSearchCV(selecting(), {"selectkbest__k": [1, 4]}, cv=KFold(3))
    evidence = live(NOISE, search).scores("search").evidence
    assert evidence["honest_score"] == pytest.approx(cross_val_score(search, X, Y, cv=KFold(3)).mean())
    assert evidence["declared_score"] == pytest.approx(search.fit(X, Y).best_score_)


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": make_scorer(mean_absolute_error, greater_is_better=False)},
        {"scoring": ["r2", "neg_mean_absolute_error"], "refit": "neg_mean_absolute_error"},
        {"scoring": {"fit": "r2", "miss": "neg_mean_absolute_error"}, "refit": "miss"},
    ],
)
def test_a_search_is_measured_by_its_own_scorer(options):
    search = GridSearchCV(Ridge(), {"alpha": [1, 99]}, cv=3, **options)
    assert live(NOISE, search).study.scorer.metric == "neg_mean_absolute_error"
    assert declared(NOISE, search, 2) == cross_val_score(search, X, Y, cv=2).mean()
    assert declared(NOISE, search) == search.fit(X, Y).best_score_


def test_steps_ahead_of_a_search_leak_into_its_score_unless_they_learn_nothing():
    search = GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=3)
    pipeline = make_pipeline(FunctionTransformer(np.tanh), SelectKBest(f_regression, k=3), search)
    evidence = live(NOISE, pipeline).scores(1).evidence
    assert evidence["honest_score"] == pytest.approx(cross_val_score(pipeline, X, Y, cv=3).mean())
    assert evidence["declared_score"] == pytest.approx(pipeline.fit(X, Y)[-1].best_score_)
    assert [fit.name for fit in workflow_of(read_estimator(pipeline)).evaluations[0].exposed] == ["SelectKBest"]


def test_corrected_folds_follow_the_given_groups():
    groups = [f"site {site}" for site in SITES]
    evidence = live(NOISE, Ridge(), KFold(3), groups).scores("split").evidence
    by_group = cross_val_score(Ridge(), X, Y, cv=GroupKFold(3), groups=groups)
    assert evidence["declared_score"] == pytest.approx(cross_val_score(Ridge(), X, Y, cv=KFold(3)).mean())
    assert evidence["honest_score"] == pytest.approx(by_group.mean())


@pytest.mark.filterwarnings("ignore::FutureWarning")  # about the defaults of LogisticRegressionCV
def test_an_estimator_with_folds_of_its_own_needs_no_groups():
    frame, model = noise(90, 3, classes=True), LogisticRegressionCV(cv=2, scoring="roc_auc")
    expected = cross_val_score(model, frame.drop(columns="y"), frame.y, cv=GroupKFold(2), groups=SITES)
    assert declared(frame, model, GroupKFold(2), SITES) == expected.mean()


@pytest.mark.skipif(has_fit_parameter(RFECV, "groups"), reason="this RFECV loses its groups under routing")
@pytest.mark.parametrize("routing", [False, True])
def test_inner_folds_by_group_get_the_groups(routing):
    pipeline = make_pipeline(StandardScaler(), RFECV(Ridge(), step=9, cv=GroupKFold(2)), Ridge())
    search = GridSearchCV(pipeline, {"ridge__alpha": [1, 99]}, cv=GroupKFold(2))
    for estimator in (pipeline, search):
        with config_context(enable_metadata_routing=True):
            expected = cross_val_score(estimator, X, Y, cv=GroupKFold(2), params={"groups": SITES}).mean()
        with config_context(enable_metadata_routing=routing):
            assert declared(NOISE, estimator, GroupKFold(2), SITES) == expected


def test_a_polars_frame_keeps_its_text():
    pytest.importorskip("sklearn", minversion="1.7")  # 1.6 cannot pick columns of today's Polars frames by name
    polars = pytest.importorskip("polars")
    notes = [f"order {row} came {'late and broken' if row % 2 else 'early'}" for row in range(90)]
    frame = polars.DataFrame({"note": notes, "y": np.arange(90) % 2})
    pipeline = make_pipeline(make_column_transformer((TfidfVectorizer(), "note")), LogisticRegression())
    assert declared(frame, pipeline, 3) == 1


def test_a_list_of_splits_is_followed_and_kept_columns_are_read():
    splits = list(KFold(3).split(X))
    assert declared(NOISE, selecting(), splits) == cross_val_score(selecting(), X, Y, cv=splits).mean()
    kept = {name for rows, _ in splits for name in selecting().fit(X.iloc[rows], Y[rows])[:-1].get_feature_names_out()}
    assert {row["column"] for row in live(NOISE, selecting(), splits).stability().evidence["kept"]} == kept


def test_kept_columns_are_read_from_a_searchs_winner_and_from_a_lasso():
    frame = NOISE.assign(y=Y + 5 * X.x3)
    search = GridSearchCV(make_pipeline(StandardScaler(), Lasso()), {"lasso__alpha": [1, 2]}, cv=2)
    assert [row["column"] for row in live(frame, search, 2).stability().evidence["kept"]] == ["x3"]


def test_listed_rows_keep_their_order():
    splits, forest = [train_test_split(np.arange(90), random_state=1)], RandomForestClassifier(3, random_state=0)
    assert declared(NOISE.assign(y=Y > 0), forest, splits) == cross_val_score(forest, X, Y > 0, cv=splits).mean()


def test_unseeded_estimators_and_folds_give_the_same_result_twice():
    frame, folds = NOISE.assign(y=Y > 0), KFold(2, shuffle=True)
    first, second = (live(frame, RandomForestClassifier(2), folds).scores() for _ in range(2))
    assert first.reason is None and first == second and folds.random_state is None


def test_an_estimator_neither_prints_nor_caches(folder, capsys):
    pipeline = make_pipeline(selecting(), memory="cache", verbose=True)
    pipeline[0].set_params(memory="cache", verbose=True)
    assert live(NOISE, pipeline, 2).scores().reason is None
    assert not list(folder.iterdir()) and not capsys.readouterr().out


def test_an_estimator_that_fails_gives_a_reason_without_the_users_values():
    reason = live(NOISE.assign(x0=["a secret", "another secret"] * 45), Ridge(), 3).scores().reason
    assert reason == "the estimator raised ValueError: could not convert string to float"
    assert "'alpha' parameter of Ridge must be" in live(NOISE, Ridge(-1), 3).scores().reason


class MostCorrelated(TransformerMixin, BaseEstimator):
    """As people write it: it needs a Series with the frame's index."""

    def fit(self, X, y):
        self.columns_ = X.corrwith(y).abs().nlargest(2).index
        return self

    def transform(self, X):
        return X[self.columns_]


def test_a_users_own_step_gets_the_target_as_a_series():
    frame, pipeline = NOISE.set_index(NOISE.index[::-1] + 500), make_pipeline(MostCorrelated(), Ridge())
    assert declared(frame, pipeline, 3) == cross_val_score(pipeline, frame.drop(columns="y"), frame.y, cv=3).mean()


def error_weighted_by_x0(pipeline, X, y):
    return -(X.x0.abs() * (pipeline.predict(X) - y).abs()).mean()


class MedianScored(Ridge):
    def score(self, X, y):
        return -np.median(np.abs(self.predict(X) - y))


GRADES = pd.Series(np.digitize(Y + X.x0, [-1, 0, 1]))


@pytest.mark.parametrize(
    ("estimator", "scoring", "name"),
    [
        (make_pipeline(StandardScaler(), PoissonRegressor()), None, "d2"),
        (MedianScored(), None, "score"),
        (LogisticRegression(), "neg_mean_absolute_error", "neg_mean_absolute_error"),
        (LogisticRegression(), make_scorer(f1_score, average="macro"), "f1_score"),
        (selecting(), error_weighted_by_x0, "error_weighted_by_x0"),
    ],
)
def test_the_score_is_that_of_cross_val_score(estimator, scoring, name):
    study = live(NOISE.assign(y=GRADES), estimator, 3, metric=scoring).study
    assert study.scorer.metric == name
    assert study.corrected.mean == pytest.approx(cross_val_score(estimator, X, GRADES, cv=3, scoring=scoring).mean())


def test_leave_one_out_on_a_small_table_is_run_whole():
    frame, model = noise(110, 2), LinearRegression()
    residuals = sm.OLS(frame.y, sm.add_constant(frame[["x0", "x1"]])).fit().get_influence().resid_press
    assert declared(frame, model, LeaveOneOut(), metric="neg_mean_squared_error") == -np.mean(residuals**2)


def test_a_programs_weights_enter_the_fits():
    weights = np.exp(X.x0.to_numpy())
    expected = cross_val_score(Ridge(), X, Y, cv=3, params={"sample_weight": weights}).mean()
    assert study_of_estimator(Ridge(), X, Y, cv=3, weights=weights).corrected.mean == pytest.approx(expected)
    assert "without the weights" in study_of_estimator(KNeighborsRegressor(), X, Y, weights=weights).simplifications


def test_very_many_folds_are_thinned(monkeypatch):
    monkeypatch.setattr(budget, "MOST_SPLITS", 10)
    assert "on 10 of 90 folds" in live(NOISE, Ridge(), LeaveOneOut(), metric="neg_mean_squared_error").scores().measured


@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray, sparse.csr_array])
def test_a_matrix_with_a_step_that_saw_all_rows(kind):
    pipeline, matrix = make_pipeline(SelectKBest(f_regression, k=3), Ridge()), kind(X.to_numpy())
    study = study_of_estimator(pipeline, matrix, Y, cv=3, exposed={"selectkbest": None})
    leaky = cross_val_score(Ridge(), pipeline[0].fit_transform(matrix, Y), Y, cv=3).mean()
    evidence = ScoreComparison(study).measured("selectkbest").evidence
    assert evidence["declared_score"] == pytest.approx(leaky)
    assert evidence["honest_score"] == pytest.approx(cross_val_score(pipeline, matrix, Y, cv=3).mean())


def test_a_programs_own_score_is_kept_and_its_random_split_is_drawn_again(monkeypatch):
    monkeypatch.setattr(budget, "REPEATS_BUDGET", 1_000)
    thrice = pd.concat([noise(60, 4)] * 3)
    splits = [train_test_split(np.arange(180), random_state=0)]
    study = study_of_estimator(
        KNeighborsRegressor(1), thrice.drop(columns="y"), thrice.y, cv=splits, shuffled=True, declared=[0.93]
    )
    result = ScoreComparison(study).measured("copies")
    assert result.measured.startswith("R² 0.93 as run, −") and result.evidence["repeats"] == 20
