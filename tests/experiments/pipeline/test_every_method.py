"""Each short name copes with categories, missing values and awkward folds."""

import json

import numpy as np
import pytest
from experiments.replays import ONCE, inside, messy, noise, replay, signal

from colsel_lint.plan.methods.short_names import MODELS, STEPS

NOISE = noise(100, 40)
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
