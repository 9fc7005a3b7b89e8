"""Corrected folds keep groups, dates and copies of a row on one side."""

import numpy as np
import pandas as pd
import pytest
from experiments.replays import ONCE, inside, messy, noise, replay
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier

NEAREST = {"method": "knn", "k": 1}
NOISE = noise(100, 40)
X, Y = NOISE.drop(columns="y"), NOISE.y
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


@pytest.mark.parametrize(
    ("labels", "is_guessed"),
    [
        ([f"wave {number}" for number in range(1, 13)], False),
        (["baseline", "week two", "discharge", "at home", "follow-up", "end"], True),
    ],
)
def test_times_that_are_labels_are_not_put_in_alphabetical_order(labels, is_guessed):
    place = np.arange(120) * len(labels) // 120
    frame = noise(120, 2).assign(visit=np.array(labels, dtype=object)[place])
    study = replay(frame, time="visit", model="ols", validation={"method": "time", "folds": 2}).study
    assert all(place[train].max() < place[held_out].min() for train, held_out in study.corrected.splits)
    assert any("first appear" in note for note in study.simplifications) == is_guessed


def test_a_search_ahead_of_oversampling_reports_its_best_candidate():
    samplers = pytest.importorskip("imblearn.over_sampling")
    y, folds = (np.arange(100) % 4 == 0).astype(int), StratifiedKFold(2, shuffle=True, random_state=0)
    by_k = []
    for k in (1, 6):
        resampled = samplers.SMOTE(random_state=0).fit_resample(SelectKBest(k=k).fit_transform(X, y), y)
        by_k.append(cross_val_score(KNeighborsClassifier(1), *resampled, cv=folds).mean())
    steps = [{"method": "anova", "k": [1, 6]}, {"method": "oversample", "strategy": "smote"}]
    validation = ONCE | {"method": "stratified", "folds": 2}
    evidence = replay(X.assign(y=y), *steps, model=NEAREST, validation=validation).scores(1).evidence
    assert evidence["honest_score"] < 0.7 < max(by_k) == pytest.approx(evidence["declared_score"])


def test_smote_copes_with_a_first_fold_in_time_that_has_few_events():
    pytest.importorskip("imblearn")
    day = np.arange(100)
    frame = noise(100, 2).assign(day=day, y=(day % np.where(day < 40, 10, 3) == 0).astype(int))
    step = inside("oversample", strategy="smote")
    assert replay(
        frame, step, time="day", model=NEAREST, validation={"method": "time", "folds": 2}
    ).study.corrected.defined


def test_groups_that_share_copies_of_a_row_stay_on_one_side_together():
    original = noise(63, 4).assign(site=np.arange(63) // 3)
    frame = pd.concat([original, original.assign(site=original.site + 100)])
    study = replay(frame, group="site", model=NEAREST, validation=ONCE | {"method": "group"}).study
    site = np.tile(original.site, 2)
    assert study.faults == ("copies",)
    assert not any(set(site[train]) & set(site[held_out]) for train, held_out in study.corrected.splits)
