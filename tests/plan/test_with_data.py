"""The rules on procedures that also look at the table, or at experiments."""

import numpy as np
import pandas as pd
import pytest
from plan.plans import judge, model, of, outcome, reporting, severities, step, validation
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from colsel_lint.figures import RowsSeen, Scores

pytestmark = pytest.mark.usefixtures("folder")


def noise(rows=100, columns=3):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns + 1))).add_prefix("x")
    return frame.rename(columns={f"x{columns}": "y"})


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        (model("ridge"), "warning"),
        (model("elastic_net"), "warning"),
        (model("svm"), "warning"),
        (model("logistic", alpha=[0, 1]), "warning"),
        (model("logistic") + "params = { C = 0.1 }\n", "warning"),
        (step("lasso", "train") + step("standardize", "train") + model("ols"), "warning"),
        (model("knn"), "note"),
        (step("standardize", "train") + step("lasso", "train") + model("ridge"), None),
        (model("logistic") + 'params = { C = 0.1, penalty = "none" }\n', None),
        (model("ridge", alpha=0), None),
        (model("logistic"), None),
        (model("random_forest"), None),
        ("", None),
    ],
)
def test_a_penalty_needs_columns_of_one_scale(text, severity):
    result = judge(text, frame=noise() * [1000, 1, 2, 1], only="unscaled-penalty")
    assert severities(result).get("unscaled-penalty") == severity


def test_the_ratio_of_scales_is_that_of_the_standard_deviations():
    frame = noise() * [1000, 1, 2, 1e9]
    (finding,) = judge(model("ridge"), frame=frame, only="unscaled-penalty").findings
    assert (finding.columns, finding.evidence["ratio"]) == (
        ("x0", "x1"),
        pytest.approx(frame.x0.std() / frame.x1.std()),
    )


def test_a_rare_flag_or_an_identifier_is_no_difference_of_scale():
    frame = noise(1000).assign(flag=np.arange(1000) % 500 // 499, id=np.arange(1000))
    assert outcome(judge(model("ridge"), frame=frame), "unscaled-penalty") == "passed"


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        (reporting(importance="impurity"), True),
        (reporting(importance="permutation"), True),
        (reporting(importance="grouped"), False),
        (step("pca", "train") + reporting(importance="impurity"), False),
        ('exclude = ["twin"]\n' + reporting(importance="impurity"), False),
    ],
)
def test_importance_by_column_misleads_for_correlated_columns(text, fires):
    frame = noise().assign(twin=lambda frame: -frame.x0 + np.random.default_rng(1).normal(0, 0.3, 100))
    found = of(judge(text, model("random_forest"), frame=frame), "ungrouped-importance")
    assert [finding.columns for finding in found] == [("twin", "x0")] * fires


def test_no_basis_makes_an_effect_of_a_column_that_cannot_move_alone():
    claim = reporting(coefficients="effects", causal_basis="A randomised trial")
    assert outcome(judge(claim, frame=noise()), "causal-claim") == "passed"
    (finding,) = of(judge(claim, frame=noise().assign(total=lambda frame: frame.x0 + frame.x1)), "causal-claim")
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
    honest = cross_val_score(make_pipeline(selector, LinearRegression()), x, y, cv=folds).mean()
    assert (leak.evidence["declared_score"], leak.evidence["honest_score"]) == pytest.approx((declared, honest))
    assert [type(figure) for figure in leak.figures] == [Scores, RowsSeen]
    assert {row["column"] for row in tests.evidence["coefficients"]} == set(selector.get_feature_names_out())
    assert severities(result)["unstable-selection"] == "note"


def test_a_leak_that_changes_nothing_is_said_to():
    result = judge(step("standardize", "all"), model("ols"), validation(), frame=noise(), measure=True)
    assert "no measurable difference" in of(result, "preprocessing-leak")[0].measured


def test_a_finding_stands_when_its_experiment_cannot_run():
    result = judge(step("anova", "all", k=2), model("other"), validation(), frame=noise(), measure=True)
    (finding,) = of(result, "selection-leak")
    assert (finding.severity, finding.evidence["honest_score"]) == ("error", None)
    assert finding.measured.startswith("not measured: ")


def test_a_measured_search_keeps_its_count_of_candidates():
    result = judge(model("ridge", alpha=[1, 10, 100]), validation(), frame=noise(), measure=True)
    evidence = of(result, "unnested-search")[0].evidence
    assert evidence["candidates"] == 3
    assert None not in [evidence[f"{kind}_score"] for kind in ("declared", "honest", "shuffled")]
