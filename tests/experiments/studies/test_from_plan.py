"""What the replay of a plan decides for itself, leaves out or refuses."""

from dataclasses import replace

import numpy as np
import pytest
from experiments.replays import ONCE, messy, noise, replay, signal

from colsel_lint.experiments.studies import budget

TOP = {"method": "correlation", "k": 3}
NOISE = noise(100, 40)
Y = NOISE.y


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
        (NOISE, [], {"validation": {"metric": "roc_auc"}, "model": "sklearn.svm.SVR"}, "not for a numeric target"),
        (signal(3), [], {"validation": {"metric": "f1"}, "model": "knn"}, "use f1_macro"),
        (signal(2), [], {"validation": {"metric": "neg_log_loss"}, "model": "svm"}, "needs probabilities"),
        (NOISE, [{"method": "oversample"}], {}, "needs a target with classes"),
        (NOISE, [{"method": "sklearn.feature_selection.RFE"}], {}, "needs estimator among its params"),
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


def test_results_are_the_same_on_any_number_of_threads():
    results = []
    for threads in (1, 3):
        measuring = replay(signal(2), TOP, model={"method": "random_forest", "trees": 3}, validation=ONCE)
        measuring.study.worker = replace(measuring.study.worker, threads=threads)
        results.append(measuring.scores())
    assert results[0] == results[1]


def test_a_library_that_cannot_load_is_the_reason(monkeypatch):
    def fail(module):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr("colsel_lint.experiments.pipeline.named_classes.import_module", fail)
    assert "a system library" in replay(NOISE, model="lightgbm.LGBMRegressor", validation=ONCE).scores().reason
