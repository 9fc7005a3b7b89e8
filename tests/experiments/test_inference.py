"""p-values and intervals, before and after allowing for the selection."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from experiments.labs import arrays, lab, noise_frame, signal, simulations
from scipy import stats
from sklearn.linear_model import Lasso

from colsel_lint.experiments import cost, inference, wald
from colsel_lint.experiments.design import standardized
from colsel_lint.experiments.halves import halves
from colsel_lint.stats import selective
from colsel_lint.stats.selective_splits import Slope, combine

OLS, TOP = {"method": "ols"}, {"method": "correlation", "k": 5}


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setattr(cost, "MOST_SHUFFLES", 40)
    monkeypatch.setattr(inference, "MOST_SPLITS", 8)


@pytest.mark.parametrize("classes", [0, 2])
def test_ordinary_tests_equal_those_of_statsmodels(classes):
    frame = signal(classes, columns=4).assign(c=np.arange(150) % 4)
    formula = "y ~ x0 + x1 + x2 + x3 + C(c)"
    reference = smf.logit(formula, frame).fit(disp=False) if classes else smf.ols(formula, frame).fit()
    tests = wald.slopes(*arrays(frame, classes))
    for name in ("x0", "x1", "x2", "x3"):
        assert tests[name].p_value == pytest.approx(reference.pvalues[name], rel=1e-3)
        assert tests[name].interval() == pytest.approx(reference.conf_int().loc[name].to_list(), rel=1e-3)
    assert tests["c"].p_value == pytest.approx(reference.wald_test_terms(scalar=True).table.pvalue["C(c)"], rel=1e-3)


def test_a_column_is_tested_across_all_classes():
    frame = signal(3, columns=3)
    reference = sm.MNLogit(frame.y, sm.add_constant(frame.drop(columns="y"))).fit(disp=False)
    weights, covariance = reference.params.loc["x2"], reference.cov_params().to_numpy()[np.ix_([3, 7], [3, 7])]
    expected = stats.chi2.sf(weights @ np.linalg.solve(covariance, weights), 2)
    assert wald.slopes(*arrays(frame, 3))["x2"].p_value == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("clusters", [12, 150, 600])
def test_robust_errors_equal_their_references(clusters):
    rng, codes = np.random.default_rng(0), np.arange(600) % clusters
    x = rng.normal(size=clusters)[codes] + 0.3 * rng.normal(size=600)
    frame = pd.DataFrame({"x": x, "y": x * rng.normal(size=clusters)[codes] + rng.normal(size=600)})
    model = smf.ols("y ~ x", frame)
    if clusters == 12:  # the jackknife, by refitting
        moves = [smf.ols("y ~ x", frame[codes != c]).fit().params.x - model.fit().params.x for c in range(12)]
        expected = np.sqrt(np.square(moves).sum())
    else:
        options = {"cov_type": "HC3"} if clusters == 600 else {"cov_type": "cluster", "cov_kwds": {"groups": codes}}
        expected = model.fit(**options).bse.x
    assert wald.slopes(*arrays(frame), [codes])["x"].error == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("selector", ["correlation", "lasso"])
def test_windows_are_where_the_selection_stays_the_same(selector):
    design, target = arrays(signal(rows=60, columns=10, seed=3))
    x, y = standardized(design.values), target.values - target.values.mean()

    def weights(y):
        return Lasso(0.15, tol=1e-12).fit(x, y).coef_

    def select(y):
        return np.flatnonzero(weights(y)) if selector == "lasso" else np.sort(np.argsort(-np.abs(x.T @ y))[:4])

    kept = select(y)
    if selector == "lasso":
        windows = selective.windows_of_lasso(x, y, kept, np.sign(weights(y)[kept]), 0.15)
    else:
        windows = selective.windows_of_top_correlations(x, y, kept)
    for direction, found in zip(np.linalg.pinv(x[:, kept]), windows, strict=True):
        edges = [edge + nudge for window in found for edge in window if np.isfinite(edge) for nudge in (-1e-4, 1e-4)]
        assert edges
        for move in (0, *edges):
            same = np.array_equal(select(y + move * direction / (direction @ direction)), kept)
            assert same == any(low < move < high for low, high in found)


def test_the_truncated_test_equals_scipys_even_far_in_the_tail():
    for estimate, low, high in ((2.5, -0.5, np.inf), (-1.0, -3.0, 0.2), (40.0, -0.05, 1.0)):
        below = stats.truncnorm.cdf(estimate, estimate + low, estimate + high)
        got = selective.truncated_p(estimate, 1.0, 10**9, [(low, high)], np.zeros(1))
        assert got[0] == pytest.approx(2 * min(below, 1 - below), rel=1e-4)
    untruncated = selective.truncated_p(2.0, 1.0, 30, [(-np.inf, np.inf)], np.zeros(1))
    assert untruncated[0] == pytest.approx(2 * stats.t.sf(2, 30), rel=0.01)


def test_an_overwhelming_effect_survives_a_narrow_window():
    verdict = selective.after_selection(12.0, 1.0, 150, [(-0.01, 0.01)], 50, selective.log_choices(50, 5))
    assert verdict.p_value < 1e-6 and 0 < verdict.low < 10 < 14 < verdict.high < 24


def test_splits_are_combined_by_their_lower_quartile():
    tests = [(Slope(p_value), 1.0) for p_value in (0.001, 0.01, 0.5)]
    assert combine(tests, splits=8).p_value == pytest.approx(0.04)
    assert combine(tests, splits=16).p_value == 1


@pytest.mark.parametrize("rows", ["independent", "group", "time", "group and time"])
def test_the_halves_share_no_row_group_or_moment(rows):
    data = simulations.Setting(TOP, rows).lab(0).bench.data
    for split in halves(data, data.every_row, 8, np.random.default_rng(0)):
        assert min(len(split.select), len(split.test)) >= 35
        for labels in (data.every_row, data.groups, data.time):
            assert labels is None or not set(labels[split.select]) & set(labels[split.test])


@pytest.mark.parametrize(
    ("selector", "rows", "classes", "draws"),
    [
        ("correlation", "independent", False, 60),
        ("correlation", "correlated", False, 60),
        ("correlation", "group", True, 12),
        ("correlation", "group and time", False, 12),
        ("forward", "time", False, 12),
        ("stepwise", "group", False, 8),
        ("lasso", "independent", False, 25),
        ("tree_importance", "group", False, 4),
    ],
)
def test_true_nulls_are_seldom_rejected(selector, rows, classes, draws):
    setting = simulations.Setting(simulations.SELECTORS[selector], rows, classes)
    naive, selective, tests = simulations.rejections(setting, draws)
    assert selective <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / tests)
    assert naive > 0.15 or rows == "correlated"


@pytest.mark.parametrize("selector", ["correlation", "lasso", "forward"])
def test_real_columns_survive(selector):
    assert simulations.power(simulations.Setting(simulations.SELECTORS[selector]), 0.5, draws=8)[0] > 0.85


def test_intervals_cover_true_slopes_in_the_columns_own_units():
    covered = []
    for draw in range(25):
        frame = noise_frame(np.random.default_rng(draw), 200, 20)
        frame = frame.assign(y=frame.y + 0.3 * frame.x0, x0=frame.x0 * 100)
        for step in (TOP, {"method": "spearman", "k": 5}):
            verdict = inference.Inference(lab(frame, step, model=OLS).bench).selective[1].get("x0")
            if verdict and verdict.low is not None:
                assert (verdict.p_value < 0.05) == (verdict.low > 0) or 0.04 < verdict.p_value < 0.06
                covered.append(verdict.low < 0.003 < verdict.high < 0.02)
    assert len(covered) > 40 and np.mean(covered) > 0.9


def test_the_false_positive_rate_on_noise_is_the_known_one():
    result = lab(noise_frame(np.random.default_rng(0), 200, 50), TOP, model=OLS).p_values()
    assert result.evidence["false_positive_rate"] == pytest.approx(0.44, abs=0.1)
    assert result.evidence["method"] == "exact conditional test" and len(result.figures[0].names) == 5


def test_a_lasso_model_is_a_selection():
    frame = signal(columns=12)
    rows = lab(frame, model={"method": "lasso", "alpha": 0.2}).p_values().evidence["coefficients"]
    expected = frame.columns[:-1][Lasso(0.2).fit(frame.drop(columns="y"), frame.y).coef_ != 0]
    assert [row["column"] for row in rows] == list(expected) and rows[0]["selective_p"] < 0.001


@pytest.mark.parametrize(
    ("step", "keys", "reason"),
    [
        ({"method": "manual"}, {}, "cannot be run afresh"),
        ({"method": "lasso", "applied": True}, {}, "cannot be run afresh"),
        (TOP, {"group": "g"}, "5 groups are too few"),
    ],
)
def test_where_nothing_valid_exists_there_is_null_and_the_reason(step, keys, reason):
    result = lab(signal().assign(g=np.arange(150) % 5), step, model=OLS, **keys).p_values()
    assert reason in result.measured
    assert all(row["selective_p"] is None and row["naive_p"] > 0 for row in result.evidence["coefficients"])


def test_separated_classes_have_no_p_values():
    frame = signal().assign(y=lambda frame: frame.x0 > 2)
    assert "separate the classes" in lab(frame, TOP, model={"method": "logistic"}).p_values().reason


def test_allowing_for_the_selection_never_makes_a_column_more_significant():
    """On half of the rows one twin is kept alone, and looks sure. Beside the other it is not."""
    frame = signal(rows=200).assign(twin=lambda frame: frame.x0 + 0.01 * np.random.default_rng(1).normal(size=200))
    for step in ({"method": "spearman", "k": 2}, {"method": "forward", "k": 6}):
        rows = lab(frame, step, model=OLS).p_values().evidence["coefficients"]
        assert all(row["selective_p"] >= row["naive_p"] for row in rows)
