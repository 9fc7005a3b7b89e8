"""A live estimator is read as a procedure, and judged without being fitted."""

import numpy as np
import pandas as pd
import pytest
from plan.plans import of, outcome, severities
from scipy.stats import loguniform
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ParameterGrid,
    RandomizedSearchCV,
    StratifiedGroupKFold,
    TimeSeriesSplit,
)
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import colsel_lint
from colsel_lint.errors import InputError
from colsel_lint.plan.live.estimator import read_estimator
from colsel_lint.plan.live.scaling import scaled_columns
from colsel_lint.plan.procedure_description import describe_procedure

GRID = {"alpha": [0.1, 1, 10]}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    columns = {"metres": rng.normal(0, 1000, 120), "stops": rng.normal(size=120), "load": rng.normal(size=120)}
    return pd.DataFrame(columns | {"site": np.arange(120) % 10, "day": np.arange(120), "y": rng.normal(size=120)})


def check(frame, estimator, **options):
    exclude = [name for name in ("site", "day") if name not in (options.get("group"), options.get("time"))]
    return colsel_lint.check(frame, target="y", exclude=exclude, estimator=estimator, **options)


def of_type(kind):
    return make_column_selector(dtype_include=kind)


def by_column(*branches, remainder="passthrough"):
    named = [(f"branch{index}", *branch) for index, branch in enumerate(branches)]
    return ColumnTransformer(named, remainder=remainder)


def test_the_steps_inside_a_search_are_read_in_order():
    columns = by_column((make_pipeline(SimpleImputer(), StandardScaler()), ["a"]), (OneHotEncoder(), ["b"]))
    imblearn = pytest.importorskip("imblearn")
    pipeline = imblearn.pipeline.make_pipeline(
        columns, imblearn.over_sampling.SMOTE(), SelectKBest(k=3), LogisticRegression(C=0.5)
    )
    grids = [{"selectkbest__k": [1, 2], "logisticregression__C": [1, 2, 3]}, {"selectkbest__k": [4]}]
    procedure = read_estimator(GridSearchCV(pipeline, grids, scoring="roc_auc"), StratifiedGroupKFold(4))
    assert [step.method for step in procedure.steps] == ["impute", "standardize", "other", "oversample", "anova"]
    assert (procedure.model.method, procedure.model_family) == ("logistic", "linear")
    assert procedure.live.candidates == len(ParameterGrid(grids))
    assert describe_procedure(procedure)[-4:] == (
        "SelectKBest (k = 3), fitted on the training rows",
        "model: LogisticRegression (C = 0.5)",
        "search: 7 candidates, inside an outer loop",
        "validation: StratifiedGroupKFold, scored by roc_auc",
    )


@pytest.mark.parametrize(
    ("search", "candidates"),
    [
        (RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 9)}, n_iter=20), 20),
        (RandomizedSearchCV(Ridge(), GRID, n_iter=20), 3),
        (make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": np.arange(4)})), 4),
        (TransformedTargetRegressor(RandomForestRegressor()), 1),
    ],
)
def test_candidates_are_counted(search, candidates):
    assert read_estimator(search).live.candidates == candidates


def test_a_correct_pipeline_passes_and_says_what_it_cannot_show(frame):
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=2), Ridge())
    result = check(frame, pipeline, cv=5)
    assert not result.findings
    assert outcome(result, "selection-leak") == outcome(result, "unscaled-penalty") == "passed"
    assert "before this estimator" in result.subjects[0].not_checked[0]
    assert not hasattr(pipeline[0], "mean_")


def test_without_folds_no_leak_rule_passes(frame):
    result = check(frame, make_pipeline(SelectKBest(k=2), LinearRegression()))
    assert outcome(result, "selection-leak") == "skipped"


def test_a_search_is_nested_by_outer_folds_only(frame):
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 2]})
    assert not check(frame, search, cv=3).findings
    (finding,) = check(frame, search).findings
    assert (finding.rule, finding.basis, finding.evidence["candidates"]) == ("unnested-search", "inferred", 2)


def test_a_selector_ahead_of_a_search_leaks_into_its_score(frame):
    pipeline = make_pipeline(SelectKBest(k=2), GridSearchCV(RandomForestRegressor(), {"max_depth": [2]}))
    assert severities(check(frame, pipeline)) == {"selection-leak": "warning"}
    assert not check(frame, pipeline, cv=5).findings


def test_a_step_that_was_fitted_beforehand_is_named(frame):
    frozen = FrozenEstimator(StandardScaler().fit(frame[["stops"]]))
    procedure = read_estimator(Pipeline([("old", frozen), ("model", Ridge())]), 5)
    assert procedure.not_checked[-1] == "which rows old saw: it was fitted beforehand"


@pytest.mark.parametrize(("cv", "severity"), [(5, "error"), (KFold(), "error"), (GroupKFold(), None)])
def test_groups_are_lost_on_a_splitter_that_ignores_them(frame, cv, severity):
    for given in ({"group": "site"}, {"groups": frame.site}):
        assert severities(check(frame, LinearRegression(), cv=cv, **given)).get("split-ignores-groups") == severity


def test_groups_of_one_row_cannot_be_cut(frame):
    assert outcome(check(frame, LinearRegression(), cv=5, group="day"), "split-ignores-groups") == "passed"


def test_a_list_of_splits_is_not_judged(frame):
    result = check(frame, LinearRegression(), cv=KFold().split(frame), group="site")
    assert outcome(result, "split-ignores-groups") == "skipped"


def test_a_split_by_time_needs_the_rows_in_order(frame):
    assert not check(frame, LinearRegression(), cv=TimeSeriesSplit(), time="day").findings
    (finding,) = check(frame[::-1], LinearRegression(), cv=TimeSeriesSplit(), time="day").findings
    assert (finding.rule, "not in that order" in finding.message) == ("split-ignores-time", True)


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (Ridge(), "failed"),
        (GridSearchCV(Ridge(), GRID), "failed"),
        (make_pipeline(StandardScaler(with_std=False), Ridge()), "failed"),
        (make_pipeline(by_column((StandardScaler(), ["stops"])), Ridge()), "failed"),
        (make_pipeline(SelectFromModel(Lasso()), StandardScaler(), LinearRegression()), "failed"),
        (make_pipeline(by_column((StandardScaler(), ["metres"])), Ridge()), "passed"),
        (make_pipeline(by_column((StandardScaler(), [1]), remainder="drop"), Ridge()), "passed"),
        (make_pipeline(by_column((StandardScaler(), slice(1))), StandardScaler(), Ridge()), "passed"),
        (make_pipeline(by_column((StandardScaler(), of_type("number"))), Ridge()), "passed"),
        (make_pipeline(by_column((OneHotEncoder(), of_type("category"))), Ridge()), "failed"),
        (make_pipeline(by_column((StandardScaler(), of_type("int64"))), Ridge()), "skipped"),
        (make_pipeline(FunctionTransformer(np.arcsinh), StandardScaler(), Ridge()), "passed"),
        (make_pipeline(FunctionTransformer(np.arcsinh), Ridge()), "skipped"),
        (GridSearchCV(Pipeline([("s", "passthrough"), ("m", Ridge())]), {"s": [StandardScaler()]}), "skipped"),
        (Ridge(alpha=0), "skipped"),
        (RandomForestRegressor(), "skipped"),
    ],
)
def test_scale_is_followed_to_the_penalty(frame, estimator, expected):
    result = check(frame, estimator, cv=5, only="unscaled-penalty")
    assert outcome(result, "unscaled-penalty") == expected
    assert all("metres" in finding.columns for finding in of(result, "unscaled-penalty"))


def test_a_column_that_one_branch_leaves_unscaled_is_unscaled():
    pipeline = make_pipeline(make_union(StandardScaler(), SimpleImputer()), Ridge())
    assert scaled_columns(pipeline, ["a"], "ridge") == {"a": False}


@pytest.mark.parametrize(
    ("estimator", "cv", "words"),
    [(Ridge, None, "not the class Ridge"), ("ridge", None, "not a str"), (Ridge(), 1, "cv"), (Ridge(), KFold, "cv")],
)
def test_what_is_no_estimator_or_splitter_is_refused(estimator, cv, words):
    with pytest.raises(InputError, match=words):
        read_estimator(estimator, cv)


def test_a_misspelt_scorer_is_refused():
    with pytest.raises(InputError, match="unknown scoring 'acuracy'; did you mean 'accuracy'"):
        read_estimator(Ridge(), metric="acuracy")
