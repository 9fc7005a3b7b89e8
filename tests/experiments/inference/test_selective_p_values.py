"""The tests that allow for selection: their parts against references, and their error rates in small simulations."""

import runpy
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from experiments.replays import noise, replay, signal
from scipy import stats
from sklearn.linear_model import Lasso
from support import ROOT

from colsel_lint.experiments.inference import adjustment, conditional, split_tests
from colsel_lint.experiments.inference.named_terms import Key, terms_of_frame
from colsel_lint.experiments.inference.wald import KernelFit
from colsel_lint.experiments.stepwise_models import Submodels
from colsel_lint.stats import selective
from colsel_lint.stats.regression import Outcome
from colsel_lint.stats.selective import WaldTest
from colsel_lint.stats.selective_splits import combine

simulations = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "inference.py")))
Scenario, selected_model = simulations.Scenario, simulations.selected_model
TOP = {"method": "correlation", "k": 5}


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
    fit = KernelFit.of(terms_of_frame(frame[["x"]]), Outcome(frame.y.to_numpy()))
    assert fit.tests([codes])[Key("x")].error == pytest.approx(expected, rel=1e-5)


def test_a_half_without_the_reference_level_gives_no_estimate_against_another_level():
    frame = noise(90, 1).assign(c=[*"abc"] * 30)
    rows = np.flatnonzero(frame.c != "a")
    tests = KernelFit.of(terms_of_frame(frame[["c"]]).rows(rows), Outcome(frame.y.to_numpy()[rows])).tests()
    assert list(tests) == [Key("c")]
    assert tests[Key("c")].p_value == pytest.approx(smf.ols("y ~ c", frame.iloc[rows]).fit().f_pvalue)


def test_the_truncated_tests_equal_scipys_even_far_in_the_tail():
    for observed, low, high in ((2.5, 2.0, np.inf), (-1.0, -4.0, -0.8), (40.0, 39.95, 41.0)):
        below = stats.truncnorm.cdf(observed, low, high)
        found = selective.truncated_p(observed, np.inf, [(low, high)], np.zeros(1))
        assert found[0] == pytest.approx(2 * min(below, 1 - below), rel=1e-4)
    whole = selective.truncated_test(WaldTest.of(4.0, 2.0, 30), [(-np.inf, np.inf)])
    assert (whole.p_value, whole.low, whole.high) == pytest.approx((0.0546, -0.085, 8.085), abs=0.02)
    assert selective.truncated_joint_p(3, 4, np.inf, [(2, np.inf)]) == pytest.approx(
        stats.chi.sf(3, 4) / stats.chi.sf(2, 4)
    )


@pytest.mark.parametrize("observed", [2.02, 2.9, -7.3])
def test_the_line_search_finds_the_edges(observed):
    (_, lower), (upper, _) = selective.find_windows(lambda at: abs(at) > 1.96, observed)
    assert (lower, upper) == pytest.approx((-1.96, 1.96), abs=0.04)


@pytest.mark.parametrize("model", ["ols", "logistic", "poisson", "cox"])
def test_after_one_threshold_the_p_value_is_the_ordinary_one_over_that_threshold(model):
    """The one selection with a known answer. The offset must move each family's statistic as real data would."""
    step, ratios = {"method": "backward", "criterion": "p_value", "p_value": 0.2}, []
    for seed in range(8):
        frame, keys = Scenario([], model, rows=1500, columns=3, effect=0.06).draw(seed)
        try:
            fitted = selected_model(frame.drop(columns=["x1", "x2"]), [step], model, **keys)
        except adjustment.CannotMeasure:
            continue
        ordinary = fitted.ordinary[Key("x0")].p_value
        if 0.005 < ordinary < 0.15:
            ratios.append(fitted.adjusted.tests[Key("x0")].p_value * (1 - adjustment.SPLITS_SHARE) * 0.2 / ordinary)
    assert ratios and 0.9 < min(ratios) <= max(ratios) < 1.5


def test_splits_are_combined_by_their_lower_quartile():
    tests = [(WaldTest(p_value), 1.0) for p_value in (0.001, 0.01, 0.5)]
    assert combine(tests, splits=8).p_value == pytest.approx(0.04)
    assert combine(tests, splits=16).p_value == 1


@pytest.mark.parametrize("data", ["normal", "group", "time", "group and time"])
def test_the_halves_share_no_row_group_or_time(data):
    model = next(Scenario([TOP], data=data).models(1))
    rows = model.study.data
    for halves in islice(model.dependence.halves(), 8):
        assert min(len(halves.select), len(halves.test)) >= 35
        for labels in (rows.all_rows, rows.groups, rows.time):
            assert labels is None or not set(labels[halves.select]) & set(labels[halves.test])


def test_copies_of_a_row_count_once():
    model = selected_model(pd.concat([noise(60, 20)] * 5), [TOP], "ols")
    assert min(test.p_value for key, test in model.ordinary.items() if key.term != "Intercept") < 1e-4
    assert min(test.p_value for test in model.adjusted.tests.values()) > 0.05


@pytest.mark.parametrize(
    ("data", "least", "most"), [("normal", 0.9, 1), ("size", 0, 0.1), ("rare flags, skew", 0, 0.1), ("group", 0, 0)]
)
def test_the_conditional_test_runs_only_where_the_data_support_it(data, least, most):
    methods = [one for model in Scenario([TOP], data=data).models(8) for one in model.adjusted.methods.values()]
    assert least <= methods.count("conditional") / len(methods) <= most


@pytest.mark.parametrize(
    ("case", "draws"),
    [
        ("top 3, normal", 30),
        ("top 3, scaled by size", 30),
        ("top 3, rare flags and skew", 30),
        ("top 3, groups, logistic", 10),
        ("top 3, groups and time", 10),
        ("study, overdispersed poisson", 20),
    ],
)
def test_true_nulls_are_seldom_rejected(case, draws):
    found = simulations.null(simulations.NULL[case], draws)
    rejected = found["selected, adjusted"] + found.get("forced, adjusted", [])
    assert np.mean(rejected) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / len(rejected))
    assert np.mean(found["selected, ordinary"]) > 0.25


@pytest.mark.parametrize("steps", ["TOP_5", "LASSO", "AIC"])
def test_real_columns_survive(steps):
    assert simulations.power(Scenario(getattr(simulations, steps), effect=0.5, columns=10), draws=5)[0] >= 0.9


@pytest.mark.parametrize("model", ["logistic", "poisson", "cox"])
def test_a_forced_term_is_tested_beside_every_candidate(model):
    frame, keys = replace(simulations.NULL[f"study, {model}"], forced=0.7).draw(0)
    x = frame.filter(like="x").drop(columns="exposure", errors="ignore")
    if model == "cox":
        full = sm.PHReg(frame.y, x, frame.died, ties="efron").fit()
    else:
        family = sm.families.Poisson() if model == "poisson" else sm.families.Binomial()
        full = sm.GLM(frame.y, x.assign(one=1), family, frame.get("exposure")).fit()
    fitted = selected_model(frame, simulations.SCREEN_BACKWARD, model, **keys)
    adjusted, (low, high) = fitted.adjusted.tests[Key("x2")], np.asarray(full.conf_int())[2]
    assert np.asarray(full.pvalues)[2] <= adjusted.p_value * 1.001 < 0.05
    assert low - 0.1 < adjusted.low <= low + 1e-4 and high - 1e-4 <= adjusted.high < high + 0.1
    assert all("x2" in split.kept for split in fitted.adjusted.splits)


def test_a_forced_term_among_more_columns_than_rows_is_tested_by_splits():
    frame = noise(80, 200).assign(y=lambda frame: frame.y + frame.x7)
    adjusted = selected_model(frame, [TOP], "ols", force=["x7", "x8"]).adjusted
    assert adjusted.methods["x7"] == "splits"
    assert adjusted.tests[Key("x7")].p_value < 0.01 and adjusted.tests[Key("x8")].p_value > 0.1


def test_intervals_cover_true_coefficients_in_the_columns_own_units():
    covered = []
    for seed in range(20):
        frame = noise(200, 10, seed=seed).assign(y=lambda frame: frame.y + 0.3 * frame.x0, x0=lambda f: f.x0 * 100)
        for step in (TOP, {"method": "spearman", "k": 5}):
            test = selected_model(frame, [step], "ols").adjusted.tests[Key("x0")]
            assert (test.p_value < 0.05) == (test.low > 0) or 0.04 < test.p_value < 0.06
            covered.append(-0.02 < test.low < 0.003 < test.high < 0.02)
    assert np.mean(covered) > 0.9


def test_neither_the_seed_nor_the_order_of_columns_changes_a_p_value():
    frame, _ = Scenario([], data="size", effect=0.3).draw(0)
    study = replay(frame, TOP, model="ols").study
    studies = (study, replace(study, seed=5), replay(frame.iloc[:, ::-1], TOP, model="ols").study)
    first, *others = ({k: t.p_value for k, t in adjustment.SelectedModel(s).adjusted.tests.items()} for s in studies)
    assert min(first.values()) < 1 and all(other == pytest.approx(first) for other in others)


def test_the_false_positive_rate_on_noise_is_the_known_one():
    result = replay(noise(200, 50), TOP, model="ols").p_values()
    assert result.evidence["false_positive_rate"] == pytest.approx(0.44, abs=0.1)
    assert result.evidence["method"].startswith("exact conditional test") and len(result.figures[0].names) == 5


def test_a_lasso_model_is_a_selection():
    frame = signal(columns=12)
    rows = replay(frame, model={"method": "lasso", "alpha": 0.2}).p_values().evidence["coefficients"]
    expected = frame.columns[:-1][Lasso(0.2).fit(frame.drop(columns="y"), frame.y).coef_ != 0]
    assert [row["column"] for row in rows] == list(expected) and rows[0]["selective_p"] < 0.001


@pytest.mark.parametrize(
    ("step", "keys", "reason"),
    [
        ({"method": "manual"}, {}, "cannot be run again"),
        ({"method": "lasso", "applied": True}, {}, "cannot be run again"),
        (TOP, {"group": "g"}, "5 groups are too few"),
    ],
)
def test_where_nothing_valid_exists_there_is_null_and_the_reason(step, keys, reason):
    result = replay(signal().assign(g=np.arange(150) % 5), step, model="ols", **keys).p_values()
    assert reason in result.measured and "overstate" in result.evidence["methods"][2]
    assert all(row["selective_p"] is None and row["naive_p"] > 0 for row in result.evidence["coefficients"])


def test_separated_classes_have_no_p_values():
    frame = signal().assign(y=lambda frame: frame.x0 > 2)
    assert "separate the classes" in replay(frame, TOP, model="logistic").p_values().reason


def test_adjusting_never_makes_a_column_more_significant():
    """On half of the rows one twin is kept alone, and looks sure. Beside the other it is not."""
    frame = signal(rows=200).assign(twin=lambda frame: frame.x0 + 0.01 * np.random.default_rng(1).normal(size=200))
    for step in ({"method": "spearman", "k": 2}, {"method": "forward", "k": 6}):
        rows = replay(frame, step, model="ols").p_values().evidence["coefficients"]
        assert all(row["selective_p"] >= row["naive_p"] for row in rows)


def test_a_forced_term_keeps_its_meaning_beside_a_candidate_interaction():
    """With x0:x1 in the model, the coefficient of x0 would be its effect at x1 = 0, far outside the data."""
    frame = noise(200, 2).assign(y=lambda frame: frame.y + 0.4 * frame.x0, x1=lambda frame: frame.x1 + 50)
    step = {"method": "backward", "criterion": "bic"}
    (row,) = replay(frame, step, formula="y ~ x0 * x1", force=["x0"], model="ols").p_values().evidence["coefficients"]
    assert row["test"] == "full model" and row["selective_p"] < 0.001 and row["selective_high"] < 0.7


@pytest.mark.parametrize("step", [TOP, {"method": "spearman", "k": 5}])
def test_the_rows_tested_are_those_that_the_selection_saw(step):
    frame, keys = signal().assign(t=np.arange(150)), {"model": "ols", "time": "t", "reporting": {"score": "test"}}
    step = step | {"fit_on": "non-test"}
    set_aside = replay(frame, step, validation={"method": "time", "test_size": 0.2}, **keys)
    separate = replay(frame[:120], step, test=frame[120:], validation={"test_data": "test.csv"}, **keys)
    first, second = (one.p_values().evidence for one in (set_aside, separate))
    assert "120 observations" in first["methods"][0] and first["coefficients"] == second["coefficients"]


@pytest.mark.parametrize("model", ["ols", "logistic", "cox"])
def test_reusing_fits_along_a_line_changes_no_p_value(model, monkeypatch):
    frame, keys = simulations.NULL[f"study, {model}"].draw(1)

    def p_values():
        adjusted = selected_model(frame, [{"method": "backward"}], model, **keys).adjusted
        assert "conditional" in adjusted.methods.values()
        return {key: test.p_value for key, test in adjusted.tests.items()}

    reusing = p_values()
    monkeypatch.setattr(conditional._ShiftedModels, "fit", Submodels.fit)
    assert reusing == pytest.approx(p_values())


@pytest.mark.parametrize(("effect", "splits"), [(0.35, 32), (2.0, 8)])
def test_more_splits_are_run_only_while_a_p_value_is_unsettled(effect, splits, monkeypatch):
    monkeypatch.setattr(split_tests, "MOST_SPLITS", 32)
    frame = noise(200, 3).assign(y=lambda frame: frame.y + effect * frame.x0, g=np.arange(200) // 2)
    assert len(selected_model(frame, [TOP | {"k": 1}], "ols", group="g").adjusted.splits) == splits


def test_p_values_use_all_rows_where_the_score_uses_a_sample():
    study = replay(signal(rows=400), TOP, model="ols").study
    study.plan.size = replace(study.plan.size, rows=100)
    sampled = replace(study, data=study.data.take(np.arange(100)), row_notes=["on 100 of 400 rows"])
    model = adjustment.SelectedModel(sampled)
    assert (len(model.outcome.y), model.study.row_notes) == (400, [])


@pytest.mark.parametrize(("size", "stays_whole"), [(2, True), (50, False)])
def test_the_halves_keep_matched_sets_whole(size, stays_whole):
    frame = noise(200, 3).assign(y=lambda frame: np.exp(frame.y - frame.x0), set=np.arange(200) // size)
    model = selected_model(frame, [TOP | {"k": 1}], "cox", formula="y ~ x0 + x1 + x2 + strata(set)")
    halves, strata = next(model.dependence.halves()), model.study.data.strata
    assert set(strata[halves.select]).isdisjoint(strata[halves.test]) == stays_whole
