"""Adopting the gate in a repository of many plans, with its data outside git and old findings to live with."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run_cli

PLAN = """
data = "../../data/customers.parquet"
target = "churn"
group = "customer"
code = ["train.py"]

[[steps]]
method = "impute"
fit_on = "train"

[model]
method = "gradient_boosting"

[validation]
method = "group"
"""
SCRIPT = """
from lightgbm import LGBMClassifier
from sklearn.model_selection import GroupKFold, cross_val_score
from common import load

table = load()
X, y = table.drop(columns="churn"), table["churn"]
{step}
print(cross_val_score(LGBMClassifier(), X, y, cv=GroupKFold(5), groups=table["customer"]))
"""
IMPUTING, SCALING = "X = SimpleImputer().fit_transform(X)", "X = StandardScaler().fit_transform(X)"
WAIVER = "  # colsel-lint: ignore[preprocessing-leak] Measured: no effect"


def train(model, step=""):
    Path(f"models/m{model}/train.py").write_text(SCRIPT.format(step=step))
    return f"models/m{model}/train.py"


@pytest.fixture(autouse=True)
def repository(folder):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"customer": rng.integers(0, 60, 300), "spend": rng.lognormal(4, 1, 300).round(2)})
    table = table.assign(cents=100 * table.spend, age=rng.normal(40, 9, 300), churn=rng.integers(0, 2, 300))
    for name in (".git", "data", *(f"models/m{model}" for model in range(40))):
        Path(name).mkdir(parents=True)
    table.to_parquet("data/customers.parquet")
    Path("common.py").write_text("def load():\n    return warehouse.fetch()\n")
    for model in range(40):
        Path(f"models/m{model}/colsel.toml").write_text(PLAN)
        train(model, IMPUTING if model == 0 else "")


def test_a_fault_of_a_shared_table_is_printed_once():
    text = run_cli("check", ".").stdout
    assert text.count("error[duplicate-column]") == 1 and "and 37 more" in text and "41 errors" in text
    assert run_cli("check", ".", "--verbose").stdout.count("error[duplicate-column]") == 40


def test_old_findings_wait_in_a_baseline_while_new_ones_fail():
    assert run_cli("check", ".", "--format", "json", "-o", "baseline.json").exit_code == 1
    shutil.rmtree("data")
    unread = run_cli("check", ".", "--baseline", "baseline.json")
    assert unread.exit_code == 2 and unread.stderr.count("--no-data") == 1

    gate = ("check", "--no-data", "--baseline", "baseline.json")
    passed = run_cli(*gate, ".")
    assert passed.exit_code == 0 and "resolved" not in passed.stdout  # what was not looked for is not gone
    assert run_cli(*gate, "--changed", "common.py", train(0, "\n\n" + IMPUTING)).exit_code == 0
    assert "2 resolved" in run_cli(*gate, "--changed", train(0)).stdout

    leaky = train(7, "X = SelectKBest(k=2).fit_transform(X, y)")
    assert run_cli(*gate, "--changed", leaky).exit_code == 1
    run = run_cli(*gate, ".", "--format", "github", "--also", "sarif", "out.sarif", "--also", "junit", "out.xml")
    assert run.exit_code == 1 and f"::error file={leaky},line=8" in run.stdout
    results = json.loads(Path("out.sarif").read_text(encoding="utf-8"))["runs"][0]["results"]
    assert {result["ruleId"] for result in results} == {"selection-leak", "plan-code-mismatch"}
    assert Path("out.xml").read_text(encoding="utf-8").count("<failure") == 2


def test_a_waiver_covers_a_step_that_the_plan_leaves_out():
    assert "has no such step" in run_cli("check", "--no-data", "--changed", train(0, SCALING)).stdout
    waived = run_cli("check", "--no-data", "--changed", train(0, SCALING + WAIVER))
    assert re.search(r"no findings from .*\(1 waived\)", waived.stdout)


def test_a_waiver_does_not_make_a_false_plan_true():
    hook = ("check", "--no-data", "--changed", train(0, IMPUTING + WAIVER))
    run = run_cli(*hook)
    assert run.exit_code == 1 and 'The leak is waived, but the plan denies it. Say fit_on = "all".' in run.stdout
    Path("models/m0/colsel.toml").write_text(PLAN.replace('"train"', '"all"'))
    assert re.search(r"no findings from .*\(1 waived\)", run_cli(*hook).stdout)
