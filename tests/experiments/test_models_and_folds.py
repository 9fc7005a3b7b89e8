"""The parts that are written in numpy for speed give what scikit-learn gives."""

import numpy as np
import pytest
from experiments.labs import arrays, signal
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.linear_model import RidgeCV
from sklearn.metrics import get_scorer

from colsel_lint.experiments import linear, metrics
from colsel_lint.experiments.data import Data
from colsel_lint.experiments.design import Design, Target, standardized
from colsel_lint.experiments.folds import Splitter, shuffle
from colsel_lint.experiments.models import fit_model, recipe
from colsel_lint.plan.methods import METRICS


@pytest.mark.parametrize(
    ("method", "alpha", "classes", "columns"),
    [
        *[("ols", 0, 0, columns) for columns in (8, 200)],
        *[("ridge", 3.0, classes, columns) for classes in (0, 2, 3) for columns in (8, 200)],
        *[("logistic", 0, classes, 8) for classes in (2, 3)],
    ],
)
def test_linear_models_equal_their_recipes(method, alpha, classes, columns):
    design, target = arrays(signal(classes, columns=columns), classes)
    train, held = np.arange(100), np.arange(100, 150)
    got = fit_model(method, {"alpha": alpha}, design.rows(train), target.rows(train), 0).predict(design.rows(held))
    reference = recipe(method, {"alpha": alpha}, classes, 0).fit(design.values[train], target.values[train])
    expected = (reference.predict_proba if classes else reference.predict)(design.values[held])
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_copies_constants_and_huge_offsets_do_not_change_least_squares():
    frame = signal()
    spoilt = frame.assign(x0=frame.x0 + 1e9, x8=frame.x1 * 1e6, x9=0.1)
    plain, odd = (fit_model("ols", {}, *arrays(each), 0).predict(arrays(each)[0]) for each in (frame, spoilt))
    np.testing.assert_allclose(odd, plain, atol=1e-5)


def test_a_class_that_training_lacks_is_never_predicted():
    design, target = arrays(signal(3), 3)
    rows = np.flatnonzero(target.codes != 1)
    predicted = fit_model("logistic", {}, design.rows(rows), target.rows(rows), 0).predict(design)
    assert set(predicted.argmax(axis=1)) == {0, 2}


@pytest.mark.parametrize("columns", [30, 200])
def test_the_tuned_penalty_is_that_of_ridge_cv(columns):
    design, target = arrays(signal(columns=columns))
    x = standardized(design.values)
    assert linear.best_ridge_alpha(x, target.values) == RidgeCV(np.logspace(-2, 6, 17)).fit(x, target.values).alpha_


@pytest.mark.parametrize("metric", [name for name in METRICS if "samples" not in name and "top_k" not in name])
def test_every_metric_equals_its_scorer(metric):
    classes = 0 if metrics.is_for_numbers(metric) else 2
    frame = signal(classes).round()
    design, target = arrays(frame.assign(y=frame.y + 20 * (not classes)), classes)
    model, reference = fit_model("ridge", {"alpha": 1}, design, target, 0), recipe("ridge", {"alpha": 1}, classes, 0)
    expected = get_scorer(metric)(reference.fit(design.values, target.values), design.values, target.values)
    assert metrics.score(metric, target, model.predict(design), model.probabilities) == pytest.approx(expected, 1e-4)


def data_of(classes, groups=None, time=None):
    design = Design(np.zeros((len(classes), 0)), np.array([], dtype=object), np.array([], dtype=bool))
    numbers = np.arange(len(classes)) + 1
    return Data(design=design, target=Target(classes.astype(float), 3), groups=groups, time=time, numbers=numbers)


@settings(max_examples=15)
@given(st.integers(40, 90), st.integers(2, 6), st.integers(0, 99))
def test_folds_equal_scikit_learns(rows, folds, seed):
    rng = np.random.default_rng(seed)
    classes, groups = rng.permutation(np.arange(rows) % 5 % 3), rng.integers(12, size=rows)
    data, every = data_of(classes, groups), np.arange(rows)
    references = {
        "kfold": model_selection.KFold(folds, shuffle=True, random_state=seed).split(every),
        "stratified": model_selection.StratifiedKFold(folds, shuffle=True, random_state=seed).split(every, classes),
        "group": model_selection.GroupKFold(folds).split(every, groups=groups),
        "time": model_selection.TimeSeriesSplit(folds).split(every),
    }
    for kind, expected in references.items():
        np.testing.assert_equal(
            [tuple(split) for split in Splitter(data, kind, folds, seed=seed)(every)], list(expected)
        )
    held = {
        "kfold": model_selection.train_test_split(every, test_size=0.3, random_state=seed)[1],
        "group": next(
            model_selection.GroupShuffleSplit(1, test_size=0.3, random_state=seed).split(every, groups=groups)
        )[1],
        "time": model_selection.train_test_split(every, test_size=0.3, shuffle=False)[1],
    }
    for kind, expected in held.items():
        np.testing.assert_equal(Splitter(data, kind, seed=seed).set_aside(every, 0.3).held, np.sort(expected))


def test_each_group_takes_its_shuffled_targets_from_one_other():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(10), np.arange(1, 11)))
    donors = groups[shuffle(data_of(groups, groups), rng)]
    pairs = set(zip(groups, donors, strict=True))
    assert len(pairs) == len(set(donors)) == 10 and (donors != groups).mean() > 0.5


def test_a_shuffle_in_time_keeps_neighbours_together():
    rng = np.random.default_rng(0)
    time = rng.permutation(100).astype(float)
    shifts = (time[shuffle(data_of(time, time=time), rng)] - time) % 100
    assert len(set(shifts)) == 1 and 10 <= shifts[0] <= 90
