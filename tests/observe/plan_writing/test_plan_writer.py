"""A written plan loads, says what the run did, and gives `check` the same findings on leaks."""

import tomllib

import pytest
from observe.observed_programs import audit, programs, summary

import colsel_lint

BY_TITLE = {program.title: program for program in programs()}


def plan_of(title, tables):
    _, run = audit(tables, BY_TITLE[title].body, **BY_TITLE[title].options)
    (tables / "colsel.toml").write_text(run.plan_text(tables / "colsel.toml"), encoding="utf-8")
    return tomllib.loads((tables / "colsel.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "title",
    [
        "a nested search",
        "powers and dummies that a library makes",
        "lags and calendar columns, split by time",
        "the best columns of a forest on all rows",
        "a correlation filter written by hand",
        "a selector of its own",
        "SMOTE before the folds",
        "selection before LightGBM's own training",
        "selection before a search whose best score is reported",
        "p-values after a selector",
        "groups that are kept apart by hand",
        "shops split at a date",
        "copies made by hand before the folds",
    ],
)
def test_check_agrees_with_the_run(title, tables):
    plan_of(title, tables)
    result = colsel_lint.check(tables / "colsel.toml")
    assert summary((one.rule, one.severity) for one in result.findings) == BY_TITLE[title].summary


def test_steps_are_named_by_class_with_their_parameters(tables):
    assert plan_of("scaling and selection before the split", tables) == {
        "data": "noise.csv",
        "target": "y",
        "code": ["train.py"],
        "steps": [
            {"method": "sklearn.preprocessing.StandardScaler", "fit_on": "all"},
            {
                "method": "sklearn.feature_selection.RFE",
                "params": {
                    "estimator": "sklearn.linear_model.LogisticRegression",
                    "n_features_to_select": 10,
                    "step": 0.5,
                },
                "fit_on": "all",
            },
        ],
        "model": {"method": "sklearn.svm.SVC"},
        "validation": {"method": "holdout", "test_size": 0.25, "metric": "f1"},
        "reporting": {"score": "test", "claimed": 0.5926},
    }


def test_a_search_becomes_lists_and_unused_columns_are_excluded(tables):
    plan = plan_of("a search over a pipeline, in workers, then a test", tables)
    assert (plan["exclude"], plan["model"]["params"]) == (["customer_town"], {"C": [0.1, 1]})
    assert [(step["method"], step["fit_on"]) for step in plan["steps"]] == [
        ("impute", "train"),
        ("standardize", "train"),
    ]


def test_a_statsmodels_fit_gives_its_formula(tables):
    plan = plan_of("statsmodels on a given formula, with its diagnostics", tables)
    assert (plan["data"], plan["formula"]) == ("houses.csv", "price ~ area + rooms + np.log(age)")
    assert (plan["model"], plan["purpose"], plan["reporting"]["p_values"]) == (
        {"method": "ols"},
        "interpret",
        "same-rows",
    )


def test_arrays_taken_from_a_frame_still_name_the_table_and_target(tables):
    plan = plan_of("selection before a loop written by hand", tables)
    assert (plan["data"], plan["target"], "features" in plan) == ("noise.csv", "y", False)


def test_the_key_of_an_encoding_by_hand_stays_among_the_columns(tables):
    body = (
        "frame = pd.read_csv('houses.csv')\n"
        "frame['usual'] = frame.groupby('age')['price'].transform('mean')\n"
        "print(cross_val_score(Ridge(), frame[['area', 'usual']], frame['price']).mean())"
    )
    plan = tomllib.loads(audit(tables, body)[1].plan_text(tables / "colsel.toml"))
    assert [step["method"] for step in plan["steps"]] == ["target_encode"]
    assert not {"features", "exclude"} & set(plan)


def test_a_choice_by_hand_keeps_its_place_among_the_steps(tables):
    body = (
        "frame = pd.read_csv('noise.csv')\nX, y = frame.drop(columns='y'), frame['y']\n"
        "X = pd.DataFrame(StandardScaler().fit_transform(X), columns=X.columns)\n"
        "best = X.corrwith(y).abs().nlargest(7).index\n"
        "print(cross_val_score(LogisticRegression(), X[best], y).mean())"
    )
    scaler, choice = tomllib.loads(audit(tables, body)[1].plan_text(tables / "colsel.toml"))["steps"]
    assert (choice["method"], choice["k"]) == ("correlation", 7) and "standard" in scaler["method"].lower()


@pytest.mark.parametrize(
    ("choice", "method"),
    [
        ("r = X.corr().abs()\nbest = [name for name in X if (r[name] > 0.3).sum() == 1]", "drop_redundant"),
        ("best = frame.corr()['y'].drop('y').abs().nlargest(7).index", "correlation"),
    ],
)
def test_correlations_are_a_supervised_step_only_if_they_saw_the_target(choice, method, tables):
    body = (
        f"frame = pd.read_csv('noise.csv')\nX, y = frame.drop(columns='y'), frame['y']\n{choice}\n"
        "print(cross_val_score(LogisticRegression(), X[best], y).mean())"
    )
    result, run = audit(tables, body)
    plan = tables / "colsel.toml"
    plan.write_text(run.plan_text(plan), encoding="utf-8")
    assert [step["method"] for step in tomllib.loads(plan.read_text(encoding="utf-8"))["steps"]] == [method]
    seen, planned = ([(one.rule, one.severity) for one in each.findings] for each in (result, colsel_lint.check(plan)))
    assert summary(planned) == summary(seen)
