"""Declared, corrected and shuffled scores."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments.replays import ONCE, inside, messy, noise, replay, signal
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
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from colsel_lint.experiments.studies import budget
from colsel_lint.plan.methods.short_names import MODELS, STEPS

FOLDS = KFold(5, shuffle=True, random_state=0)
TOP, NEAREST = {"method": "correlation", "k": 3}, {"method": "knn", "k": 1}
NOISE = noise(100, 40)
X, Y = NOISE.drop(columns="y"), NOISE.y


@pytest.fixture(autouse=True)
def few_shuffles(monkeypatch):
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 60)


def both(result):
    return pytest.approx((result.evidence["declared_score"], result.evidence["honest_score"]))


def top_three():
    return make_pipeline(SelectKBest(f_regression, k=3), LinearRegression())


def test_a_leaky_filter_scores_as_in_scikit_learn():
    declared = cross_val_score(LinearRegression(), top_three()[0].fit_transform(X, Y), Y, cv=FOLDS)
    corrected = cross_val_score(top_three(), X, Y, cv=FOLDS)
    result = replay(NOISE, TOP, model="ols", validation=ONCE, reporting={"claimed": 0.91}).scores(0)
    assert (declared.mean(), corrected.mean()) == both(result)
    assert result.evidence["honest_sd"] == pytest.approx(corrected.std(ddof=1))
    assert list(result.figures[0].declared) == pytest.approx(declared)
    assert result.evidence["corrections"] == ["with correlation inside each fold"]
    assert result.evidence["claimed_score"] == 0.91 and "the claimed score is 0.91" in result.measured


@pytest.mark.parametrize(("metric", "near", "far"), [("r2", 0.6, 0.99), ("neg_root_mean_squared_error", 1.05, 0.2)])
def test_a_claim_is_held_against_the_declared_score(metric, near, far):
    for claimed, words in ((near, "reproduces within noise"), (far, "does not reproduce")):
        result = replay(signal(), model="ols", validation={"metric": metric}, reporting={"claimed": claimed}).scores()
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
    assert (declared, corrected) == both(result) and low < corrected < high
    assert (corrected, corrected) == both(replay(NOISE, TOP | {"fit_on": "non-test"}, **keys).scores())


TESTED = {"validation": {"test_data": "later.csv"}, "reporting": {"score": "test"}}


def test_separate_test_data_is_scored_with_its_new_levels():
    frame, later = messy().drop(columns="x1"), messy(seed=5).drop(columns="x1").replace({"van": {"van a": "a new van"}})
    dummies = pd.get_dummies(frame.drop(columns="y"), dummy_na=True)
    new = pd.get_dummies(later, dummy_na=True).reindex(columns=dummies.columns, fill_value=0)
    got = replay(frame, test=later, model="ridge", **TESTED).scores().evidence["honest_score"]
    assert got == pytest.approx(Ridge().fit(dummies, frame.y).score(new, later.y))


def test_test_rows_that_copy_training_rows_are_not_scored():
    frame, new = noise(100, 4), noise(30, 4, seed=1)
    result = replay(frame, test=pd.concat([frame.head(70), new]), model=NEAREST, **TESTED).scores("copies")
    alone = replay(frame, test=new, model=NEAREST, **TESTED).scores()
    assert result.evidence["honest_score"] == alone.evidence["declared_score"] < 0 < result.evidence["declared_score"]
    assert "every scored row is a copy" in replay(frame, test=frame.head(70), model=NEAREST, **TESTED).scores().measured


def test_copies_of_a_row_stay_on_one_side():
    evidence = replay(pd.concat([noise(120, 4)] * 3), model=NEAREST, validation=ONCE).scores().evidence
    assert evidence["honest_score"] < -0.5 and min(evidence["declared_score"], evidence["shuffled_score"]) > 0.8


def test_rows_that_are_equal_by_chance_are_no_fault():
    flags = (noise(300, 3) > 0).astype(int)
    assert "nothing was corrected" in replay(flags, model="logistic", validation=ONCE).scores().measured


def test_time_folds_do_not_cut_through_a_date():
    rng, day = np.random.default_rng(0), np.arange(440) // 40
    frame = pd.DataFrame({"day": day, "level": rng.normal(size=11)[day] + rng.normal(0, 0.001, 440)})
    frame["y"] = rng.normal(size=11)[day] + rng.normal(0, 0.05, 440)
    validation = {"method": "time", "metric": "neg_mean_absolute_error"}
    measuring = replay(frame, time="day", model="knn", validation=validation)
    assert all(day[train].max() < day[held].min() for train, held in measuring.study.corrected.splits)
    assert measuring.scores().evidence["corrections"] == ["with the rows of each date on one side"]


def test_a_column_that_gives_the_target_away_is_left_out():
    frame = signal()
    result = replay(frame.assign(tell=frame.y * 2), leaking=["tell"], model="ols", validation=ONCE).scores()
    assert (1, cross_val_score(LinearRegression(), frame.drop(columns="y"), frame.y, cv=FOLDS).mean()) == both(result)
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
    assert expected == both(replay(NOISE, step, model="ols", validation=ONCE).scores("search"))
    assert replay(NOISE, step, model="ols", validation=ONCE | {"nested": True}).study.faults == ()


def test_corrected_folds_follow_groups_and_time():
    marks = np.random.default_rng(1).permutation(100)
    by_group = cross_val_score(Ridge(), X, Y, cv=GroupKFold(5), groups=marks % 11).mean()
    order = np.argsort(marks)
    by_time = cross_val_score(Ridge(), X.iloc[order], Y[order], cv=TimeSeriesSplit(5)).mean()
    grouped = replay(NOISE.assign(g=marks % 11), group="g", model="ridge", validation=ONCE).scores("split")
    timed = replay(NOISE.assign(t=marks), time="t", model="ridge", validation=ONCE).scores("split")
    assert (by_group, by_time) == pytest.approx((grouped.evidence["honest_score"], timed.evidence["honest_score"]))


def test_with_fewer_groups_than_folds_each_is_held_out_in_turn():
    expected = cross_val_score(Ridge(), X, Y, cv=GroupKFold(3), groups=np.arange(100) % 3).mean()
    result = replay(NOISE.assign(g=np.arange(100) % 3), group="g", model="ridge", validation=ONCE).scores("split")
    assert result.evidence["honest_score"] == pytest.approx(expected)


def test_a_training_score_is_held_against_folds():
    expected = LinearRegression().fit(X, Y).score(X, Y), cross_val_score(LinearRegression(), X, Y, cv=FOLDS).mean()
    assert expected == both(replay(NOISE, model="ols", validation=ONCE, reporting={"score": "train"}).scores())


@pytest.mark.parametrize("strategy", ["random", "smote"])
def test_folds_are_cut_from_the_rows_that_were_oversampled_before_them(strategy):
    samplers = pytest.importorskip("imblearn.over_sampling")
    frame = noise(300, 5).assign(y=np.arange(300) % 10 == 0)
    sampler = (samplers.SMOTE if strategy == "smote" else samplers.RandomOverSampler)(random_state=0)
    more = sampler.fit_resample(frame.drop(columns="y"), frame.y)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    keys = {"model": NEAREST, "validation": ONCE | {"method": "stratified", "metric": "roc_auc"}}
    evidence = replay(frame, {"method": "oversample", "strategy": strategy}, **keys).scores().evidence
    expected = cross_val_score(KNeighborsClassifier(1), *more, cv=folds, scoring="roc_auc").mean()
    assert evidence["declared_score"] == pytest.approx(expected) and evidence["shuffled_score"] > 0.8
    assert evidence["honest_score"] == pytest.approx(0.5, abs=0.1)


def test_rows_that_smote_adds_stay_with_their_group_and_off_the_test_rows():
    pytest.importorskip("imblearn")
    frame, step = messy(2).assign(site=np.arange(150) // 5), {"method": "oversample", "strategy": "smote"}
    validation = ONCE | {"method": "group", "test_size": 0.2}
    study = replay(frame, step | {"fit_on": "non-test"}, group="site", model="knn", validation=validation).study
    declared = study.score(study.faults)
    groups, rows = declared.fits[0].data.groups, np.concatenate(declared.splits[0])
    assert len(rows) > 120 and set(groups[rows]) == set(study.data.groups[study.non_test_rows])
    assert not any(set(groups[train]) & set(groups[held]) for train, held in declared.splits)


def test_each_finding_is_told_what_its_own_fault_does():
    measuring = replay(NOISE, {"method": "standardize"}, TOP, model="ols", validation=ONCE)
    assert "this fault by itself makes no measurable difference" in measuring.scores(0).measured
    evidence = measuring.scores(1).evidence
    assert evidence["score_with_this_fault_alone"] == pytest.approx(evidence["declared_score"])


def test_a_harmless_leak_is_called_so():
    result = replay(signal(), {"method": "standardize"}, model="ols", validation=ONCE).scores(0)
    assert "no measurable difference" in result.measured


def test_a_sound_plan_is_not_called_corrected():
    result = replay(signal(), model="ols", validation={}).scores()
    assert "nothing was corrected" in result.measured and not result.evidence["corrections"]
    assert not result.figures[0].honest and result.evidence["repeats"] == 14


@pytest.mark.parametrize("step", [{"method": "manual"}, {"method": "lasso", "applied": True}])
def test_what_cannot_be_undone_has_no_corrected_score(step):
    result = replay(signal(), step, model="ols", validation=ONCE).scores(0)
    assert result.evidence["declared_score"] > 0.4 and "cannot be undone" in result.measured
    assert (
        result.evidence["honest_score"]
        is result.evidence["honest_interval"]
        is result.evidence["shuffled_score"]
        is None
    )


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"validation": {"test_size": 0.2, "test_uses": 12}, "reporting": {"score": "test"}}, "12 choices"),
        ({"validation": ONCE, "model": {"method": "ols", "params": {"num_leaves": [7, 31]}}}, "search in params"),
    ],
)
def test_choices_that_the_plan_does_not_spell_out_leave_no_corrected_score(keys, reason):
    result = replay(signal(), **{"model": "ols"} | keys).scores()
    assert reason in result.measured and result.evidence["honest_score"] is None


@pytest.mark.parametrize(
    ("frame", "steps", "keys", "reason"),
    [
        (NOISE, [{"method": "exhaustive"}], {}, "exhaustive search of 40"),
        (NOISE, [{"method": "manual", "k": 3}], {}, "which 3 columns"),
        (NOISE, [{"method": "woe"}], {}, "needs a target with classes"),
        (NOISE, [], {"model": "other"}, "full name of its class"),
        (NOISE, [], {"model": "sklearn.svm.SVC"}, "holds fractions"),
        (NOISE, [{"method": "sklearn.manifold.TSNE"}], {}, "cannot be applied to rows"),
        (NOISE, [{"method": "sklearn.feature_extraction.text.TfidfVectorizer"}], {}, "works on text"),
        (NOISE, [{"method": "target_encode"}], {}, "no feature is a category"),
        (NOISE.head(6), [], {}, "only 6 rows"),
        (NOISE.assign(y=1.0), [], {}, "does not vary"),
        (NOISE.assign(y=Y > 0), [], {"model": "knn", "positive": "maybe"}, "positive names no class"),
        (NOISE.assign(g=np.arange(100) % 3), [], {"group": "g", "validation": {"method": "group"}}, "3 groups"),
    ],
)
def test_a_replay_that_cannot_run_gives_its_reason(frame, steps, keys, reason):
    result = replay(frame, *steps, **{"model": "ols", "validation": {}} | keys).scores()
    assert reason in result.reason and result.evidence["declared_score"] is None


def test_what_is_left_out_is_said(monkeypatch):
    monkeypatch.setattr(budget, "MOST_ROWS", 90)
    monkeypatch.setattr(budget, "MOST_CANDIDATES", 4)
    frame = messy().assign(y=lambda frame: frame.y.mask(frame.index < 7))
    result = replay(frame, model={"method": "ridge", "alpha": [1, 2, 3, 4, 5]}, validation=ONCE | {"folds": 2}).scores()
    for words in ("7 rows with no y", "on 90 of 143 rows", "4 of 5 candidates", "with medians", "one-hot"):
        assert words in result.measured and words in " ".join(result.evidence["simplifications"])


@pytest.mark.parametrize(
    ("common", "rare", "metric", "positive"),
    [
        ("Yes", "No", "f1", "Yes"),
        ("dead", "alive", "f1", "alive"),
        ("dead", "alive", "roc_auc", "dead"),
        (1, 2, "f1", "1"),
    ],
)
def test_which_class_is_positive(common, rare, metric, positive):
    frame = signal(2).assign(y=lambda frame: np.where(frame.y, rare, common))
    assert replay(frame, model="knn", validation={"metric": metric}).study.data.labels[1].strip('"') == positive


def test_a_label_is_withheld_under_redact():
    frame = signal(2).assign(y=lambda frame: np.where(frame.y, "relapse", "well"))
    result = replay(frame, redact=True, model="knn", validation=ONCE | {"metric": "f1"}).scores()
    assert "F1 (class" in result.measured and "relapse" not in result.measured + json.dumps(result.evidence)


def test_results_are_the_same_on_any_number_of_threads():
    results = []
    for threads in (1, 3):
        measuring = replay(signal(2), TOP, model={"method": "random_forest", "trees": 3}, validation=ONCE)
        measuring.study.worker = replace(measuring.study.worker, threads=threads)
        results.append(measuring.scores())
    assert results[0] == results[1]


SMALL = {"trees": 3, "k": 3, "alpha": 0.2}
STEP_CASES = [(name, "ridge") for name in STEPS if name not in ("manual", "drop_redundant", "lasso_cv")]
MODEL_CASES = [("standardize", name) for name in MODELS if name in ("ols", "logistic", "lasso", "elastic_net", "svm")]
FOR_CLASSES = {"woe", "oversample", "logistic", "information_value"}


@pytest.mark.parametrize(
    ("step", "model", "classes"),
    [
        (*case, classes)
        for case in STEP_CASES + MODEL_CASES
        for classes in (0, 2, 3)
        if (classes or not FOR_CLASSES & {*case}) and (classes, case[0]) != (3, "information_value")
    ],
)
def test_every_method_learns_from_a_table_with_categories_and_missing_values(step, model, classes):
    if step == "oversample":
        pytest.importorskip("imblearn")
    for_step, for_model = ({n: v for n, v in SMALL.items() if n in s.parameters} for s in (STEPS[step], MODELS[model]))
    validation = ONCE | {"folds": 2, "metric": "balanced_accuracy" if classes else "r2"}
    steps = [inside("standardize"), inside(step, **for_step | ({"k": 7} if step in ("variance", "pca") else {}))]
    study = replay(messy(classes, rows=400), *steps, model={"method": model, **for_model}, validation=validation).study
    assert study.corrected.mean > (1 / classes + 0.02 if classes else 0.1)


def test_a_selection_that_keeps_nothing_predicts_the_mean():
    evidence = (
        replay(NOISE, {"method": "correlation", "threshold": 0.9}, model="ols", validation=ONCE).scores().evidence
    )
    assert -0.3 < evidence["declared_score"] <= 0
    json.dumps(evidence, allow_nan=False)


def test_a_fold_with_an_empty_column_or_one_class_is_still_replayed():
    frame = signal(2).assign(x7=[1.0] + [np.nan] * 149)
    for model in ({"method": "gradient_boosting", "trees": 5}, "ridge"):
        assert replay(frame, model=model, validation=ONCE).scores().evidence["honest_score"] > 0.6
    one_positive = replay(frame.assign(y=frame.index == 0), inside("lasso"), model="ridge", validation=ONCE)
    assert one_positive.scores().evidence["honest_score"] > 0.95


def test_costly_shuffles_are_scored_on_one_fold_and_give_no_p_value(monkeypatch):
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 0)
    result = replay(NOISE, TOP, model="ols", validation=ONCE).scores()
    assert result.evidence["shuffles"] == 3 and result.evidence["permutation_p"] is None
    assert "one fold" in result.figures[0].caption


def test_shuffling_stops_once_the_answer_is_clear(monkeypatch):
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 10_000)
    real, chance = (replay(frame, TOP, model="ols", validation=ONCE).scores().evidence for frame in (signal(), NOISE))
    assert real["shuffles"] == 20 and real["permutation_p"] < 0.05
    assert chance["shuffles"] <= 30 and chance["permutation_p"] > 0.15
