"""A plan may name estimator classes, and nothing else."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from plan.plans import judge, load, model, severities, step, validation, write
from support import ROOT, run_cli

from colsel_lint.errors import InputError

pytestmark = pytest.mark.usefixtures("folder")
SELECTOR, FOREST = "sklearn.feature_selection.SelectFromModel", "sklearn.ensemble.RandomForestRegressor"


def table():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=["a", "b", "c", "y"])
    return frame.assign(a=frame.a * 1_000, y=frame.y.abs())


@pytest.mark.parametrize(
    "name",
    [
        "pathlib.Path",
        "os.system",
        "sklearn.datasets.fetch_openml",
        "sklearn.utils.Bunch",
        "sklearn.svm._classes.SVC",
        "sklearn.svm.SVC.fit",
        "sklearn.svm.l1_min_c",
        "sklearn.calibration.Parallel.X",
        "lightgbm.DaskLGBMRegressor",
        "lightgbm.Dataset",
        "xgboost.dask.DaskXGBRegressor",
        "catboost.Pool",
        "imblearn.datasets.Loader",
    ],
)
def test_only_estimator_classes_can_be_named(name):
    with pytest.raises(InputError, match=name.rpartition(".")[2]) as refusal:
        load(model(name))
    assert refusal.value.line == 4


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (model("sklearn.svm.SVCC"), "did you mean 'SVC'"),
        (model("sklearn.preprocessing.StandardScaler"), "not a model"),
        (step("sklearn.svm.SVC", "all"), "is a model"),
        (model("sklearn.model_selection.GridSearchCV"), "a list in params"),
        (step("sklearn.pipeline.Pipeline", "all"), "list its steps"),
        (model(FOREST, max_depth=3), "go in params"),
        (model("ols") + validation(gap=2), 'needs method = "time"'),
        (model("ols") + validation(method="time", repeats=3), "cannot be repeated"),
    ],
)
def test_a_mistake_says_what_to_write(plan, words):
    with pytest.raises(InputError, match=words):
        load(plan)


@pytest.mark.parametrize(
    ("part", "params"),
    [
        (step("sklearn.cluster.FeatureAgglomeration", "all"), 'memory = "cache"'),
        (step("sklearn.feature_extraction.text.TfidfVectorizer", "all"), 'input = "filename"'),
        (step("sklearn.preprocessing.FunctionTransformer", "all"), 'func = "sum"'),
        (step("feature_engine.creation.MathFeatures", "all"), 'func = ["sum", "to_csv"]'),
        (step("feature_engine.timeseries.forecasting.WindowFeatures", "all"), 'functions = "pipe"'),
        (step("sklearn.feature_selection.SelectKBest", "all"), 'score_func = "os.getcwd"'),
        (step("sklearn.feature_selection.RFE", "all"), 'importance_getter = "__class__"'),
        (step(SELECTOR, "all"), 'estimator = "pathlib.Path"'),
        (step(SELECTOR, "all"), 'estimator = { method = "catboost.CatBoostRegressor", params = { train_dir = "x" } }'),
        (step(SELECTOR, "all"), 'estimator__memory = "cache"'),
        (model("sklearn.linear_model.QuantileRegressor"), 'solver_options = { log_file = "x.log" }'),
        (model("lightgbm.LGBMRegressor"), 'forced_splits = "splits.json"'),
        (model("lightgbm.LGBMRegressor"), "num_machines = 2"),
        (model("lightgbm.LGBMRegressor"), 'boosting_type = "gbdt output_model=x.txt"'),
        (model("lightgbm.LGBMRegressor"), 'metric = [["l2", "l1 save_binary=true"]]'),
        (model("xgboost.XGBRegressor"), "kwargs = { eta = 1 }"),
        (model("catboost.CatBoostRegressor"), "save_snapshot = true"),
        (model("catboost.CatBoostRegressor"), 'output_borders = "borders.txt"'),
    ],
)
def test_no_parameter_names_a_file_a_machine_or_code(part, params):
    with pytest.raises(InputError) as refusal:
        load(part, f"params = {{ {params} }}\n")
    assert refusal.value.line == 3 + part.count("\n")


def test_settings_of_how_a_fit_runs_are_ignored():
    params = 'params = { depth = 2, allow_writing_files = true, thread_count = 64, task_type = "GPU" }\n'
    assert load(model("catboost.CatBoostRegressor"), params).procedure.model.parameters == {"depth": 2}


def test_a_list_is_a_search_except_where_one_value_is_a_list():
    encoder = step("category_encoders.TargetEncoder", "train") + 'params = { cols = ["a", "b"], smoothing = [1, 9] }\n'
    inner = f'params = {{ estimator = {{ method = "{FOREST}", params = {{ max_depth = [2, 4, "none"] }} }} }}\n'
    procedure = load(encoder, step(SELECTOR, "train"), inner).procedure
    assert procedure.candidates == 6 and procedure.steps[0].parameters == {"cols": ("a", "b")}
    assert procedure.steps[1].search["estimator"][2].params == (("max_depth", None),)


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("sklearn.feature_selection.SelectKBest", "selection-leak"),
        ("feature_engine.selection.SelectByShuffling", "selection-leak"),
        ("category_encoders.target_encoder.TargetEncoder", "selection-leak"),
        ("sklearn.decomposition.PCA", "preprocessing-leak"),
        ("imblearn.combine.SMOTEENN", "resampling-leak"),
        ("sklearn.preprocessing.Normalizer", None),
    ],
)
def test_a_class_is_judged_by_what_it_does(name, rule):
    assert list(severities(judge(step(name, "all"), model(FOREST), validation()))) == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("name", "params", "fires"),
    [
        ("linear_model.LogisticRegression", "", True),
        ("linear_model.LogisticRegression", "C = inf", False),
        ("linear_model.PoissonRegressor", "", True),
        ("linear_model.PoissonRegressor", "alpha = 0", False),
        ("linear_model.HuberRegressor", "", True),
        ("neural_network.MLPRegressor", "", True),
        ("linear_model.LinearRegression", "", False),
    ],
)
def test_a_class_has_a_penalty_unless_it_is_turned_off(name, params, fires):
    result = judge(model(f"sklearn.{name}"), f"params = {{ {params} }}\n", frame=table())
    assert ("unscaled-penalty" in severities(result)) == fires


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (model(FOREST) + "params = { max_dept = 3 }\n", "did you mean 'max_depth'"),
        (model("sklearn.calibration.Parallel"), "not an estimator class"),
    ],
)
def test_what_only_the_library_can_tell_is_refused_before_measuring(plan, words):
    table().to_csv("data.csv", index=False)
    done = run_cli("check", write(plan, validation()), "--measure")
    assert done.exit_code == 2 and words in done.stderr and "colsel.toml:4" in done.stderr


def test_a_fit_that_would_never_end_is_not_started():
    result = judge(model(FOREST), "params = { n_estimators = 1000000000 }\n", validation(), frame=table(), measure=True)
    assert "too large" in result.subjects[0].experiments[0].summary


def test_a_plain_check_imports_none_of_the_libraries():
    table().to_csv("data.csv", index=False)
    write(
        step("imblearn.over_sampling.SMOTE", "all"),
        step(SELECTOR, "all"),
        model("lightgbm.LGBMRegressor"),
        validation(),
    )
    script = "import sys, colsel_lint; colsel_lint.check('colsel.toml'); print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    loaded = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"sklearn", "imblearn", "lightgbm"} & set(loaded)
