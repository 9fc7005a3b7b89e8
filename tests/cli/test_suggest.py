"""The script that `suggest` prints is run, and must get the corrected score that the experiments measure."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plan.plans import model, reporting, step, validation, write
from support import run_cli

import colsel_lint
from colsel_lint.experiments.analyses.measured_scores import MeasuredScores
from colsel_lint.experiments.analyses.shuffled_scores import ShuffledScores

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    """Two repeats take the same code as twenty, and shuffled scores are not compared here."""
    monkeypatch.setattr(MeasuredScores, "shuffled", ShuffledScores())
    monkeypatch.setattr("colsel_lint.experiments.evaluation.holdout_scheme.MOST_REPEATS", 2)


def table(kind, rows=120, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    frame["y"] = frame.x0 + frame.x1 + rng.normal(size=rows)
    if "classes" in kind:
        frame["y"] = np.where(frame.y > 0.7, "yes", "no")
    if "ones and twos" in kind:
        frame["y"] = 1 + (frame.y > 0.7)
    if "three" in kind:
        frame["y"] = pd.qcut(frame.y, 3, labels=["low", "mid", "high"])
    if "messy" in kind:
        frame["zone"] = rng.choice(["north", "south", "None", None], rows)
        frame.loc[::11, "x1"] = frame.loc[5::40, "y"] = np.nan
    if "site" in kind:
        frame["site"] = [f"s{number}" for number in rng.integers(15, size=rows)]
    if "day" in kind:
        frame["day"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(60, size=rows), "D")
    if "waves" in kind:
        frame["wave"] = [f"wave {number}" for number in rng.integers(1, 13, size=rows)]
    if "counts" in kind:
        frame["months"] = rng.uniform(0.2, 2, rows)
        frame["y"] = 1 + rng.poisson(np.exp(frame.y / 3 + frame.months))
    if "events" in kind:
        frame["status"] = rng.choice(["dead", "dead", "alive"], rows)
    if "leak" in kind:
        frame["result"] = frame.y + rng.normal(0, 0.001, rows)
    if "typed" in kind:
        frame["rain"], frame["code"] = rng.random(rows) < 0.3, rng.choice([10, 20, 30], rows)
    return pd.concat([frame, frame[::2]]) if "copies" in kind else frame


def run_suggestion(*arguments):
    done = run_cli("suggest", *arguments)
    assert done.exit_code == 0, done.stderr
    names = {}
    exec(compile(done.stdout.encode(), "suggested.py", "exec"), names)
    return done.stdout, names


def corrected_score(plan, **options):
    result = colsel_lint.check(plan, measure=True, only="target-leak", **options)
    return next(one.evidence["honest_score"] for one in result.subjects[0].experiments if one.name == "scores")


GROUP, TIME, TEST = 'group = "site"\n', 'time = "day"\n', reporting(score="test")
FILTER, SEARCH = step("correlation", "all", k=3), step("anova", "all", k=[1, 2, 5])
CASES = {
    "filter": ("", FILTER + model("ols") + validation(folds=2)),
    "search": ("", step("standardize", "all") + SEARCH + model("ridge", alpha=[1, 30]) + validation(folds=2)),
    "search across classes of model": ("", FILTER + model("lasso", alpha=[0, 0.2]) + validation(folds=2)),
    "components": ("", step("variance", "all") + step("pca", "all") + model("knn") + validation(folds=2)),
    "searched components": ("", step("pca", "all", k=[2, 7]) + model("svm") + validation(folds=2)),
    "redundant": ("messy", step("drop_redundant", "all") + step("rfe", "all") + model("ols") + validation(folds=2)),
    "missing values and labels": (
        "messy",
        step("impute", "all") + step("stepwise", "all") + model("ols") + validation(folds=2),
    ),
    "encoded": (
        "messy three",
        step("target_encode", "all") + model("sklearn.naive_bayes.GaussianNB") + validation(folds=2),
    ),
    "f1": ("ones and twos", FILTER + model("logistic") + validation(method="stratified", metric="f1")),
    "oversampled": (
        "messy classes",
        step("oversample", "all") + model("random_forest", trees=5) + validation(folds=2, metric="roc_auc"),
    ),
    "groups": ("site", GROUP + SEARCH + model("ols") + validation(folds=2)),
    "time": ("day site", TIME + GROUP + SEARCH + model("ols") + validation(folds=2)),
    "folds beside test rows": ("", FILTER + model("ols") + validation(test_size=0.25)),
    "test rows": ("classes", SEARCH + model("logistic") + validation(method="stratified", test_size=0.3) + TEST),
    "test groups": ("site", GROUP + SEARCH + model("ols") + validation(test_size=0.3) + TEST),
    "test file": ("messy classes", FILTER + model("logistic") + validation(test_data="later.csv") + TEST),
    "holdout": ("", SEARCH + model("ols") + validation(method="holdout", folds=3)),
    "holdout in time": ("day", TIME + SEARCH + model("ols") + validation(method="holdout")),
    "a gap": ("day", TIME + FILTER + model("ols") + validation(method="time", folds=2, gap=2)),
    "copies": ("copies", FILTER + model("knn") + validation(folds=2)),
    "dates, flags and codes": (
        "day typed",
        'categorical = ["code"]\n' + step("standardize", "all") + model("ridge") + validation(folds=2),
    ),
    "forced": ("messy", 'force = ["x5"]\n' + FILTER + model("ols") + validation(folds=2)),
    "labelled times": ("waves", 'time = "wave"\n' + FILTER + model("ols") + validation(folds=2)),
    "weights": ("counts", 'weights = "months"\n' + FILTER + model("ols") + validation(folds=2)),
    "formula": (
        "messy",
        'formula = "y ~ x0 * zone + bs(x1, df=4) + np.log(x2 + 1.5)"\n'
        + step("backward", "all")
        + model("ols")
        + validation(folds=2),
    ),
    "formula with a dot and a logged response": (
        "counts",
        'formula = "np.log(y - 1) ~ . - x7"\n' + model("ols") + validation(folds=2),
    ),
    "offset": (
        "counts",
        'offset = "months"\n'
        + SEARCH
        + model("poisson")
        + validation(folds=2, repeats=1, metric="neg_mean_poisson_deviance"),
    ),
    "cox": (
        "counts events",
        'event = "status"\n' + step("forward", "all", k=2) + model("cox") + validation(folds=2, test_size=0.2),
    ),
    "a step that names a leaking column": (
        "leak",
        step("feature_engine.outliers.Winsorizer", "all")
        + 'params = { variables = ["x0", "result"] }\n'
        + model("ols")
        + validation(folds=2),
    ),
    "stratified cox": (
        "counts events typed",
        'event = "status"\nformula = "y ~ x0 + x1 + strata(rain) + offset(np.log(months))"\n'
        + model("cox")
        + validation(folds=2),
    ),
    "a selection that is often empty": (
        "",
        'features = ["x4", "x5", "x6"]\n'
        + step("anova", "all", p_value=0.1)
        + step("standardize", "all")
        + model("ols")
        + validation(folds=2),
    ),
    "an empty selection among categories": (
        "messy",
        'features = ["x4", "zone"]\n' + step("backward", "all", criterion="bic") + model("ols") + validation(folds=2),
    ),
    "classes": (
        "messy classes",
        step("sklearn.preprocessing.RobustScaler", "all")
        + step("sklearn.feature_selection.SelectKBest", "all")
        + 'params = { k = [2, 4], score_func = "f_classif" }\n'
        + model("sklearn.svm.SVC")
        + "params = { C = 2, class_weight = { yes = 3, no = 1 } }\n"
        + validation(folds=2, metric="roc_auc"),
    ),
}


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize("case", CASES)
def test_the_suggested_code_gets_the_corrected_score(case):
    kind, plan = CASES[case]
    if "oversample" in plan:
        pytest.importorskip("imblearn")
    if "feature_engine" in plan:
        pytest.importorskip("feature_engine")
    table(kind).to_csv("data.csv", index=False)
    table(kind, rows=60, seed=1).to_csv("later.csv", index=False)
    expected = corrected_score(write(plan), seed=3)
    _, names = run_suggestion("colsel.toml", "--seed", 3, "--only", "target-leak")
    assert names["score"] == pytest.approx(expected, abs=1e-6)


def test_a_wide_table_gets_a_short_script():
    wide = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(60, 900))).add_prefix("gene").assign(y=["ill", "well"] * 30)
    )
    wide.to_csv("data.csv", index=False)
    code, _ = run_suggestion(
        write(step("standardize", "all"), step("anova", "all", k=9), model("svm"), validation(repeats=1))
    )
    assert len(code.splitlines()) <= 32 and "colsel_lint" not in code


def test_plain_numbers_get_plain_scikit_learn_that_the_linter_accepts():
    table("").to_csv("data.csv", index=False)
    code, _ = run_suggestion(write(step("standardize", "all"), SEARCH, model("ridge"), validation(folds=2)))
    assert "colsel_lint" not in code
    Path("corrected.py").write_text(code, encoding="utf-8")
    result = colsel_lint.check("corrected.py")
    assert (result.findings, next(r.outcome for r in result.rules if r.rule == "selection-leak")) == ((), "passed")


@pytest.mark.parametrize(
    "saved", [{"sep": ";", "decimal": ","}, {"sep": "\t"}, {"encoding": "utf-16"}, {"index": True}]
)
def test_the_code_reads_a_file_however_it_was_saved(saved):
    table("").to_csv("data.csv", **{"index": False} | saved)
    code, names = run_suggestion("data.csv", "--target", "y")
    assert "colsel_lint" not in code
    np.testing.assert_allclose(names["X"], table("").drop(columns="y"))


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # of calamine, to pandas
def test_a_sheet_with_a_title_and_a_stray_word_is_read_with_pandas():
    pytest.importorskip("pandas", minversion="2.2")
    frame = table("").astype({"x1": object})
    frame.loc[3, "x1"] = "ask the lab"
    with pd.ExcelWriter("data.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="Read me", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2)
    code, names = run_suggestion("data.xlsx", "--target", "y")
    assert "colsel_lint" not in code and names["X"].shape == (120, 8) and np.isnan(names["X"].x1[3])


def test_what_pandas_would_misread_is_read_as_the_audit_read_it():
    table("").assign(x0=lambda frame: frame.x0.abs().map("${:.2f}".format)).to_csv("data.csv", index=False)
    np.testing.assert_allclose(run_suggestion("data.csv", "--target", "y")[1]["X"].x0, table("").x0.abs().round(2))


def test_each_column_has_its_reason():
    frame = table("").assign(metres=lambda frame: 1000 * frame.x0, unit="m")
    frame.to_csv("data.csv", index=False)
    code, names = run_suggestion("data.csv", "--target", "y", "--keep", "x0")
    assert (names["DROP"], names["UNUSABLE"], list(names["X"])) == (["metres"], ["unit"], [f"x{i}" for i in range(8)])
    assert "x0" in next(line for line in code.splitlines() if line.startswith('    "metres"'))


def test_a_long_list_is_printed_without_reasons():
    frame = table("")
    twice = {f"{name} again {copy}": frame[name] for name in frame.columns[:8] for copy in (1, 2)}
    frame.assign(**twice).to_csv("data.csv", index=False)
    code, names = run_suggestion("data.csv", "--target", "y")
    assert len(names["DROP"]) == 16 and "explains all 16 columns" in code and len(code.splitlines()) < 20


@pytest.mark.parametrize("saved", ["{}", "${:.6f}"])
def test_test_rows_that_copy_training_rows_are_left_out(saved):
    training = table("")
    later = pd.concat([training[:40], table("", rows=40, seed=1)])
    for frame, name in ((training, "data.csv"), (later, "later.csv")):
        frame.assign(x7=frame.x7.abs().map(saved.format)).to_csv(name, index=False)
    plan = write(model("knn", k=1), validation(test_data="later.csv"), TEST)
    code, names = run_suggestion(plan)
    assert len(names["X"]) == 160 and ("open_table" in code) == ("$" in saved)
    assert names["score"] == pytest.approx(corrected_score(plan))


def test_a_copy_of_the_target_is_never_kept():
    table("").assign(answer=lambda frame: 2 * frame.y).to_csv("data.csv", index=False)
    _, names = run_suggestion(write(model("ols")))
    assert names["UNUSABLE"] == ["answer"]
    assert names["score"] < 0.9


def test_names_stay_text():
    awkward = {"x0": "a\nraise SystemExit", "x1": '"""\\', "x2": "{1/0}'", "y": "coding: rot13\r{y}", "site": "\"'\x0c"}
    frame = table("site").rename(columns=awkward).assign(copy=lambda frame: 2 * frame.iloc[:, 0])
    frame.to_parquet("data.parquet")
    Path("colsel.toml").write_text('data = "data.parquet"\n' + FILTER + model("ols") + validation(test_size=0.2))
    columns = colsel_lint.check("data.parquet").tables[0].columns
    _, names = run_suggestion("--target", columns[8].name, "--group", columns[9].name)
    assert list(names["X"]) == [column.name for column in (*columns[:8], columns[10])]
    assert np.isfinite(names["score"])


def test_what_cannot_be_replayed_is_said():
    table("").to_csv("data.csv", index=False)
    code, _ = run_suggestion(write(step("anova", "all", applied=True), model("other"), validation()))
    assert "still too good" in code
    assert "put your model here" in code
    code, _ = run_suggestion(write(model("logistic")))
    assert "# No pipeline: logistic regression needs a target with classes." in code


def test_a_script_is_told_how_to_become_a_plan():
    Path("my model.py").write_text("x = 1\n")
    done = run_cli("suggest", "my model.py")
    assert done.exit_code == 2
    assert "colsel-lint run --write-plan seen.colsel.toml 'my model.py'" in done.stderr


def test_a_plan_that_encodes_a_category_gets_a_short_script():
    table("site").assign(metres=lambda frame: 1000 * frame.x0).to_csv("data.csv", index=False)
    code, _ = run_suggestion(write(step("target_encode", "all"), FILTER, model("ols"), validation(folds=2)))
    assert len(code.splitlines()) <= 32 and "colsel_lint" not in code
