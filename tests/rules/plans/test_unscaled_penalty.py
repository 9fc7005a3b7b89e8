"""The scale at which columns reach a penalty, in a plan."""

import numpy as np
import pytest
from experiments.replays import noise
from plan.plans import judge, model, outcome, severities, step

pytestmark = pytest.mark.usefixtures("folder")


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
    result = judge(text, frame=noise(100, 3) * [1000, 1, 2, 1], only="unscaled-penalty")
    assert severities(result).get("unscaled-penalty") == severity


def test_the_ratio_of_scales_is_that_of_the_standard_deviations():
    frame = noise(100, 3) * [1000, 1, 2, 1e9]
    (finding,) = judge(model("ridge"), frame=frame, only="unscaled-penalty").findings
    assert (finding.columns, finding.evidence["ratio"]) == (
        ("x0", "x1"),
        pytest.approx(frame.x0.std() / frame.x1.std()),
    )


def test_a_rare_flag_or_an_identifier_is_no_difference_of_scale():
    frame = noise(1000, 3).assign(flag=np.arange(1000) % 500 // 499, id=np.arange(1000))
    assert outcome(judge(model("ridge"), frame=frame), "unscaled-penalty") == "passed"


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("sklearn.preprocessing.MinMaxScaler", "", "passed"),
        ("sklearn.preprocessing.StandardScaler", "with_std = false", "failed"),
        ("category_encoders.WOEEncoder", "", "failed"),
        ("sklearn.preprocessing.OneHotEncoder", "", "failed"),
        ("feature_engine.scaling.MeanNormalizationScaler", 'variables = ["x0"]', "passed"),
        ("feature_engine.scaling.MeanNormalizationScaler", 'variables = ["x1"]', "failed"),
        ("sklearn.preprocessing.KBinsDiscretizer", "", "skipped"),
    ],
)
def test_a_class_scales_only_the_columns_that_it_really_scales(name, params, expected):
    plan = step(name, "train") + f"params = {{ {params} }}\n" + model("ridge")
    result = judge(plan, frame=noise(100, 3) * [1000, 1, 2, 1], only="unscaled-penalty")
    assert outcome(result, "unscaled-penalty") == expected
