"""Stability, importance, swinging slopes and the cost of the advice."""

import subprocess
import sys

import numpy as np
import pytest
import statsmodels.api as sm
from experiments.labs import lab, noise_frame, signal
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from support import ROOT

from colsel_lint.experiments.stability import stability_index

OLS, FOLDS = {"method": "ols"}, KFold(5, shuffle=True, random_state=0)
TWINS = {"groups": lambda: [("x0", "twin")]}


def twins(rows=400, gap=0.05):
    rng = np.random.default_rng(0)
    frame, source = noise_frame(rng, rows, 6), rng.normal(size=rows)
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
    frame = noise_frame(np.random.default_rng(0), 60, 40)
    x = frame.drop(columns="y")
    masks = [
        SelectKBest(f_regression, k=4).fit(x.iloc[rows], frame.y[rows]).get_support() for rows, _ in FOLDS.split(x)
    ]
    result = lab(frame, {"method": "correlation", "k": 4}, model=OLS, validation={}).stability()
    expected = {name: share for name, share in zip(x, np.mean(masks, axis=0), strict=True) if share}
    assert {row["column"]: row["share_of_folds"] for row in result.evidence["kept"]} == expected
    assert result.index < 0.75 and not result.swaps_only


def test_swaps_within_a_group_are_told_apart():
    result = lab(
        twins(gap=0.01, rows=100), {"method": "forward", "k": 2}, options=TWINS, validation={"folds": 20}
    ).stability()
    assert set(result.unstable) == {"x0", "twin"} and result.swaps_only
    assert result.index < result.group_index == 1


def test_a_group_matters_more_than_its_columns_alone():
    result = lab(twins(2000), model={"method": "ridge", "alpha": 100}, options=TWINS).importance()
    # Permuting a term of variance v adds 2v to the squared error; the target's variance is 3.
    for row in result.evidence["importance"]:
        assert row["with_group"] == pytest.approx(2 / 3, abs=0.1) and row["alone"] == pytest.approx(2 / 4 / 3, abs=0.05)


def test_slopes_swing_by_their_standard_errors():
    frame = twins()
    evidence = overview(lab(frame, options=TWINS))["swing"].evidence
    standard = (frame - frame.mean()) / frame.std()
    errors = sm.OLS(standard.y, sm.add_constant(standard.drop(columns="y"))).fit().bse
    assert evidence["slope_sd"] == pytest.approx(errors[evidence["columns"]].to_list(), rel=0.25)
    assert evidence["slope_correlation"] < -0.99 and evidence["joint_prediction_sd"] < evidence["slope_sd"][0] / 5


def test_the_advised_drops_are_scored_on_the_same_folds():
    frame = twins()
    free, costly = (overview(lab(frame), [name])["subsets"] for name in ("twin", "x1"))
    assert "costs nothing measurable" in free.summary and "lowers R² by 0.3" in costly.summary
    expected = [
        cross_val_score(LinearRegression(), frame.drop(columns=d), frame.y, cv=FOLDS).mean() for d in ("y", ["y", "x1"])
    ]
    assert [row["score"] for row in costly.evidence["scores"][:2]] == pytest.approx(expected)


def test_only_experiments_with_something_to_say_are_run():
    assert not overview(lab(signal()))
    assert list(overview(lab(signal(), model=OLS, validation={}))) == ["scores"]
    assert list(overview(lab(twins(), options=TWINS), ["twin"])) == ["subsets", "swing", "importance"]


def test_progress_is_reported_to_its_end():
    calls = []
    lab(signal(), model=OLS, validation={}, options={"progress": lambda *call: calls.append(call)}).scores()
    assert calls[0] == ("honest score", 1, 5) and calls[-1] == ("shuffled targets", 20, 20)


def test_linear_experiments_do_not_import_scikit_learn():
    script = """
import sys
from experiments.labs import lab, signal
for classes, model in ((0, "ols"), (2, "logistic")):
    options, frame = {"groups": lambda: [("x0", "x1")]}, signal(classes)
    planned = lab(frame, {"method": "anova", "k": 3}, model={"method": model}, validation={}, options=options)
    for measuring in (planned, lab(frame, options=options)):
        assert all(each.evidence for each in measuring.overview({"x1": 0}))
sys.exit("sklearn" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests").returncode == 0


def test_several_classes_have_no_swinging_slope():
    frame = twins().assign(y=lambda frame: np.array(["low", "middle", "high"])[np.digitize(frame.y, [-1, 1])])
    assert list(overview(lab(frame, options=TWINS))) == ["importance"]


def test_a_tiny_table_gets_no_comparison_of_scores():
    assert "too few" in overview(lab(twins(13)), ["twin"])["subsets"].summary
