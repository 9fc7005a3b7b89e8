"""Findings on a plan, with what the table and the experiments add to them."""

import pytest
from experiments.replays import noise
from plan.plans import judge, model, of, outcome, reporting, severities, step, validation
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from colsel_lint.experiments.studies import budget
from colsel_lint.figures import RowsSeen, Scores

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(autouse=True)
def fewest_shuffles(monkeypatch):
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 0)


def test_no_basis_makes_an_effect_of_a_column_that_cannot_move_alone():
    claim = reporting(coefficients="effects", causal_basis="A randomised trial")
    assert outcome(judge(claim, frame=noise(100, 3)), "causal-claim") == "passed"
    (finding,) = of(judge(claim, frame=noise(100, 3).assign(total=lambda frame: frame.x0 + frame.x1)), "causal-claim")
    assert "total" in finding.columns
    assert "x2" not in finding.columns


def test_a_measured_leak_has_scikit_learns_scores():
    frame = noise(60, 40)
    plan = step("correlation", "all", k=5) + model("ols") + validation(repeats=1) + reporting(p_values="same-rows")
    result = judge(plan, frame=frame, measure=True)
    (leak,), (tests,) = of(result, "selection-leak"), of(result, "post-selection-pvalues")

    x, y, folds = frame.drop(columns="y"), frame.y, KFold(5, shuffle=True, random_state=0)
    selector = SelectKBest(f_regression, k=5)
    declared = cross_val_score(LinearRegression(), selector.fit_transform(x, y), y, cv=folds).mean()
    corrected = cross_val_score(make_pipeline(selector, LinearRegression()), x, y, cv=folds).mean()
    assert (leak.evidence["declared_score"], leak.evidence["honest_score"]) == pytest.approx((declared, corrected))
    assert [type(figure) for figure in leak.figures] == [Scores, RowsSeen]
    assert {row["column"] for row in tests.evidence["coefficients"]} == set(selector.get_feature_names_out())
    assert severities(result)["unstable-selection"] == "note"


def test_a_leak_that_changes_nothing_is_said_to():
    result = judge(step("standardize", "all"), model("ols"), validation(repeats=1), frame=noise(100, 3), measure=True)
    assert "no measurable difference" in of(result, "preprocessing-leak")[0].measured


def test_a_finding_stands_when_its_experiment_cannot_run():
    result = judge(step("anova", "all", k=2), model("other"), validation(repeats=1), frame=noise(100, 3), measure=True)
    (finding,) = of(result, "selection-leak")
    assert (finding.severity, finding.evidence["honest_score"]) == ("error", None)
    assert finding.measured.startswith("not measured: ")


def test_a_measured_search_keeps_its_count_of_candidates():
    result = judge(model("ridge", alpha=[1, 10, 100]), validation(repeats=1), frame=noise(100, 3), measure=True)
    evidence = of(result, "unnested-search")[0].evidence
    assert evidence["candidates"] == 3
    assert None not in [evidence[f"{kind}_score"] for kind in ("declared", "honest", "shuffled")]


def test_a_selection_that_only_swaps_correlated_columns_is_said_to():
    frame = noise(80, 6)
    source = frame.pop("x5")
    frame = frame.assign(x0=source + frame.x0 / 20, x1=source + frame.x1 / 20, y=frame.y + 2 * source)
    plan = step("correlation", "train", k=1) + model("ols") + validation(repeats=1)
    (finding,) = judge(plan, frame=frame, measure=True, only="unstable-selection").findings
    assert "only swap within correlated groups" in finding.message
