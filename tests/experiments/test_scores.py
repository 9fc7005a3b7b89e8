"""Declared, honest and shuffled scores."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments.labs import lab, messy, noise_frame, signal, simulations
from imblearn.pipeline import make_pipeline
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
    train_test_split,
)

from colsel_lint.experiments import cost
from colsel_lint.experiments.models import TREES, recipe
from colsel_lint.experiments.sklearn_steps import Encode, Oversample, PlanStep
from colsel_lint.plan.methods import MODELS, STEPS
from colsel_lint.table.open import open_table

FOLDS = KFold(5, shuffle=True, random_state=0)
OLS, TOP = {"method": "ols"}, {"method": "correlation", "k": 3}
NOISE = noise_frame(np.random.default_rng(0), 100, 40)
X, Y = NOISE.drop(columns="y"), NOISE.y


@pytest.fixture(autouse=True)
def few_shuffles(monkeypatch):
    monkeypatch.setattr(cost, "MOST_SHUFFLES", 10)


def both(result):
    return pytest.approx((result.evidence["declared_score"], result.evidence["honest_score"]))


def top_three():
    return make_pipeline(SelectKBest(f_regression, k=3), LinearRegression())


def test_a_leaky_filter_scores_as_in_scikit_learn():
    declared = cross_val_score(LinearRegression(), top_three()[0].fit_transform(X, Y), Y, cv=FOLDS)
    honest = cross_val_score(top_three(), X, Y, cv=FOLDS)
    result = lab(NOISE, TOP, model=OLS, validation={}).scores(0)
    assert (declared.mean(), honest.mean()) == both(result)
    assert result.evidence["honest_sd"] == pytest.approx(honest.std(ddof=1))
    assert list(result.figures[0].declared) == pytest.approx(declared)
    assert "with correlation inside each fold" in result.measured


def test_a_test_score_is_on_the_rows_set_aside():
    train, test = train_test_split(np.arange(100), test_size=0.3, random_state=0)
    seen = top_three()[0].fit_transform(X, Y)
    declared = LinearRegression().fit(seen[train], Y[train]).score(seen[test], Y[test])
    honest = top_three().fit(X.iloc[train], Y[train]).score(X.iloc[test], Y[test])
    keys = {"model": OLS, "validation": {"test_size": 0.3}, "reporting": {"score": "test"}}
    result = lab(NOISE, TOP, **keys).scores()
    assert (declared, honest) == both(result) and result.evidence["honest_sd"] > 0
    assert (honest, honest) == both(lab(NOISE, TOP | {"fit_on": "non-test"}, **keys).scores())


def test_separate_test_data_is_scored_with_its_new_levels():
    frame, later = messy(), messy(seed=5).replace({"van": {"van 1": "a new van"}})
    test_table = open_table(later, shown="later", like=open_table(frame, shown="data"))
    keys = {"model": OLS, "validation": {"test_data": "later.csv"}, "reporting": {"score": "test"}}
    pipeline = make_pipeline(Encode(), Ridge(1e-9)).fit(frame.drop(columns="y"), frame.y)
    got = lab(frame, options={"test_table": test_table}, **keys).scores().evidence["honest_score"]
    assert got == pytest.approx(pipeline.score(later.drop(columns="y"), later.y), abs=0.01)


def test_a_search_scores_as_a_grid_search_and_as_a_nested_one():
    search = GridSearchCV(top_three(), {"selectkbest__k": [1, 2, 8]}, cv=FOLDS)
    expected = search.fit(X, Y).best_score_, cross_val_score(search, X, Y, cv=FOLDS).mean()
    step = {"method": "correlation", "k": [1, 2, 8], "fit_on": "train"}
    assert expected == both(lab(NOISE, step, model=OLS, validation={}).scores("search"))
    assert (expected[1],) * 2 == both(lab(NOISE, step, model=OLS, validation={"nested": True}).scores())


def test_honest_folds_follow_groups_and_time():
    marks = np.random.default_rng(1).permutation(100)
    by_group = cross_val_score(LinearRegression(), X, Y, cv=GroupKFold(5), groups=marks % 11).mean()
    order = np.argsort(marks)
    by_time = cross_val_score(Ridge(), X.iloc[order], Y[order], cv=TimeSeriesSplit(5)).mean()
    grouped = lab(NOISE.assign(g=marks % 11), group="g", model=OLS, validation={}).scores("split")
    timed = lab(NOISE.assign(t=marks), time="t", model={"method": "ridge"}, validation={}).scores("split")
    assert (by_group, by_time) == pytest.approx((grouped.evidence["honest_score"], timed.evidence["honest_score"]))


def test_a_training_score_is_held_against_folds():
    expected = LinearRegression().fit(X, Y).score(X, Y), cross_val_score(LinearRegression(), X, Y, cv=FOLDS).mean()
    assert expected == both(lab(NOISE, model=OLS, validation={}, reporting={"score": "train"}).scores())


def test_rows_copied_before_the_split_make_noise_look_learnable():
    frame = noise_frame(np.random.default_rng(0), 300, 5).assign(y=np.arange(300) % 10 == 0)
    keys = {"model": {"method": "knn", "k": 1}, "validation": {"method": "stratified", "metric": "roc_auc"}}
    evidence = lab(frame, {"method": "oversample"}, **keys).scores().evidence
    assert min(evidence["declared_score"], evidence["shuffled_score"]) > 0.9
    assert evidence["honest_score"] == pytest.approx(0.5, abs=0.1)


def test_each_finding_is_told_what_its_own_fault_does():
    measuring = lab(NOISE, {"method": "standardize"}, TOP, model=OLS, validation={})
    assert "this fault by itself makes no measurable difference" in measuring.scores(0).measured
    evidence = measuring.scores(1).evidence
    assert evidence["score_with_this_fault_alone"] == pytest.approx(evidence["declared_score"])


def test_a_harmless_leak_is_called_so():
    assert (
        "no measurable difference"
        in lab(signal(), {"method": "standardize"}, model=OLS, validation={}).scores(0).measured
    )


@pytest.mark.parametrize("step", [{"method": "manual"}, {"method": "lasso", "applied": True}])
def test_what_cannot_be_undone_has_no_honest_score(step):
    result = lab(signal(), step, model=OLS, validation={}).scores(0)
    assert result.evidence["declared_score"] > 0.4 and "cannot be undone" in result.measured
    assert result.evidence["honest_score"] is result.evidence["shuffled_score"] is None


@pytest.mark.parametrize(
    ("frame", "steps", "keys", "reason"),
    [
        (NOISE, [{"method": "exhaustive"}], {}, "exhaustive search of 40 columns"),
        (NOISE, [{"method": "manual", "k": 3}], {}, "which 3 columns"),
        (NOISE, [{"method": "woe"}], {}, "needs a target with classes"),
        (NOISE, [], {"model": {"method": "other"}}, "not replayed"),
        (NOISE.head(6), [], {}, "only 6 rows"),
        (NOISE.assign(y=1.0), [], {}, "does not vary"),
        (NOISE.assign(g=np.arange(100) % 3), [], {"group": "g", "validation": {"method": "group"}}, "3 groups"),
    ],
)
def test_a_replay_that_cannot_run_gives_its_reason(frame, steps, keys, reason):
    result = lab(frame, *steps, **{"model": OLS, "validation": {}} | keys).scores()
    assert reason in result.reason and result.evidence["declared_score"] is None


def test_what_is_left_out_is_said(monkeypatch):
    monkeypatch.setattr(cost, "MOST_ROWS", 90)
    monkeypatch.setattr(cost, "MOST_CANDIDATES", 2)
    frame = signal().assign(y=lambda frame: frame.y.mask(frame.index < 7))
    measured = lab(frame, model={"method": "ridge", "alpha": [1, 2, 3]}, validation={}).scores().measured
    assert "7 rows with no y" in measured and "on 90 of 143 rows" in measured and "2 of 3 candidates" in measured


@pytest.mark.parametrize("model", [{"method": "random_forest", "trees": 3}, {"method": "ols"}])
def test_results_are_the_same_on_any_number_of_threads(monkeypatch, model):
    monkeypatch.setattr(cost, "MOST_SHUFFLES", 3)
    results = []
    for threads in (1, 3):
        measuring = lab(signal(2), {"method": "lasso", "k": 3}, model=model, validation={})
        measuring.bench.worker = replace(measuring.bench.worker, threads=threads)
        results.append(measuring.scores())
    assert results[0] == results[1] and results[0].evidence["shuffles"] == 3


SMALL = {"trees": 4, "k": 3, "alpha": 0.2}  # with no penalty, separated classes have no one best fit
CASES = [(name, "ridge") for name in STEPS if name not in ("manual", "drop_redundant")]
CASES += [("standardize", name) for name in MODELS if name != "other"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("step", "model", "classes"),
    [
        (*case, classes)
        for case in CASES
        for classes in (0, 2, 3)
        if classes or not {"woe", "oversample", "logistic"} & {*case}
    ],
)
def test_every_method_replays_as_its_scikit_learn_pipeline(step, model, classes):
    """On a table with gaps, categories, a flag and a date."""
    frame = messy(classes)
    for_step, for_model = (
        {n: v for n, v in SMALL.items() if n in spec.parameters} for spec in (STEPS[step], MODELS[model])
    )
    validation = {"method": "stratified" if classes else "kfold", "folds": 2, "metric": "accuracy" if classes else "r2"}
    steps = [{"method": step, "fit_on": "train", **for_step}]
    got = lab(frame, *steps, model={"method": model, **for_model}, validation=validation).bench.honest.mean

    first = Oversample() if step == "oversample" else PlanStep(step, classes=bool(classes), **for_step)
    last = recipe(model, MODELS[model].defaults(for_model) | for_model, classes, seed=0).build()
    pipeline = make_pipeline(first, Encode(fill=model not in TREES), last)
    folds = (StratifiedKFold if classes else KFold)(2, shuffle=True, random_state=0)
    expected = cross_val_score(pipeline, frame.drop(columns="y"), frame.y, cv=folds, error_score="raise").mean()
    assert got == pytest.approx(expected, abs=1e-5)


def test_a_pipeline_of_steps_can_be_stored():
    frame = messy(2)
    steps = [PlanStep(method, classes=True) for method in ("impute", "standardize", "woe", "stepwise", "pca")]
    pipeline = make_pipeline(*steps, Encode(), Ridge()).fit(frame.drop(columns="y"), frame.y)
    np.testing.assert_equal(pickle.loads(pickle.dumps(pipeline)).predict(frame), pipeline.predict(frame))


def test_a_selection_that_keeps_nothing_predicts_the_mean():
    evidence = lab(NOISE, {"method": "correlation", "threshold": 0.9}, model=OLS, validation={}).scores().evidence
    assert -0.3 < evidence["declared_score"] <= 0
    json.dumps(evidence, allow_nan=False)


def test_text_labels_are_classes():
    frame = signal(2).assign(y=lambda frame: pd.Series(["no", "yes"])[frame.y].to_numpy())
    evidence = lab(frame, model={"method": "logistic"}, validation={"metric": "roc_auc"}).scores().evidence
    assert evidence["honest_score"] > 0.75


@pytest.mark.parametrize(
    ("case", "draws", "declared", "honest"),
    [(0, 30, (-0.03, 0.05), (-0.22, -0.1)), (1, 2, (0.95, 1), (0.25, 0.65)), (2, 1, (0.64, 0.9), (0.3, 0.66))],
)
def test_the_known_figures_on_noise(case, draws, declared, honest):
    got = simulations.noise(list(simulations.NOISE)[case], draws)
    assert declared[0] <= got[0] <= declared[1] and honest[0] <= got[1] <= honest[1]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"validation": {"test_size": 0.2, "test_uses": 12}, "reporting": {"score": "test"}}, "12 choices"),
        ({"validation": {}, "model": OLS | {"params.num_leaves": [7, 31]}}, "search in params"),
    ],
)
def test_choices_that_the_plan_does_not_spell_out_leave_no_honest_score(keys, reason):
    result = lab(signal(), **{"model": OLS} | keys).scores()
    assert reason in result.measured and result.evidence["honest_score"] is None


def test_a_fold_with_an_empty_column_or_one_class_is_still_replayed():
    frame = signal(2).assign(x7=[1.0] + [np.nan] * 149)
    assert lab(frame, model={"method": "gradient_boosting", "trees": 5}, validation={}).bench.honest.mean > 0.6
    one_positive = lab(frame.assign(y=frame.index == 0), {"method": "lasso"}, model={"method": "ridge"}, validation={})
    assert one_positive.bench.honest.mean > 0.95


def test_costly_shuffles_are_scored_on_one_fold_and_give_no_p_value(monkeypatch):
    monkeypatch.setattr(cost, "REPEATS_BUDGET", 0)
    result = lab(NOISE, TOP, model=OLS, validation={}).scores()
    assert result.evidence["shuffles"] == 3 and result.evidence["permutation_p"] is None
    assert "one fold" in result.figures[0].caption
