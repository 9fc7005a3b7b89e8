"""Far more genes than patients: genes in rows, labels in a second file, repeated visits, a lasso and then p-values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from support import run_cli

import colsel_lint

JOIN = ("--join", "labels.csv", "--join-on", "sample")
PROCEDURE = """
[[steps]]
method = "lasso"
alpha = 0.9
fit_on = "all"

[model]
method = "ols"

[validation]
method = "kfold"

[reporting]
p_values = "same-rows"
"""


@pytest.fixture
def study(folder):
    rng = np.random.default_rng(0)
    patient, genes = np.repeat(np.arange(40), 2), 400
    own = rng.normal(size=(40, genes))
    expression = ((own[patient] + 0.4 * rng.normal(size=(80, genes))) * np.geomspace(3, 0.2, genes) + 8).round(3)
    samples = [f"S{row}" for row in range(80)]
    marker = (own[patient, 0] + rng.normal(size=40)[patient] + 0.3 * rng.normal(size=80)).round(2)
    names = pd.Index([f"gene{gene}" for gene in range(genes)], name="gene")
    pd.DataFrame(expression.T, names, samples).to_csv("expression.tsv", sep="\t")
    labels = pd.DataFrame({"sample": samples, "patient": patient, "marker": marker})
    labels.sample(frac=1, random_state=0).to_csv("labels.csv", index=False)
    return expression, marker, patient


def test_from_two_files_to_an_honest_score(study, monkeypatch):
    monkeypatch.setattr("colsel_lint.experiments.cost.REPEATS_BUDGET", 200)
    x, y, patient = study
    roles = ("--target", "marker", "--group", "patient", "--exclude", "sample")
    assert run_cli("init", "expression.tsv", "--transpose", *JOIN, *roles).exit_code == 0
    plan = Path("colsel.toml").read_text(encoding="utf-8")
    assert "gene399, patient, marker" in " ".join(plan.replace("#", "").split())  # what the join added is not folded
    Path("colsel.toml").write_text(plan + PROCEDURE, encoding="utf-8")

    found = {finding.rule: finding for finding in colsel_lint.check(measure=True).findings}
    errors = {rule for rule, finding in found.items() if finding.severity == "error"}
    assert errors == {"selection-leak", "post-selection-pvalues", "split-ignores-groups"}
    # The plan does not standardize, so neither does the replay.
    assert "unscaled-penalty" in found
    select, scores = SelectFromModel(Lasso(0.9)), found["selection-leak"].evidence
    declared = cross_val_score(
        LinearRegression(), select.fit_transform(x, y), y, cv=KFold(5, shuffle=True, random_state=0)
    )
    honest = cross_val_score(make_pipeline(select, LinearRegression()), x, y, groups=patient, cv=GroupKFold(5))
    assert scores["declared_score"] == pytest.approx(declared.mean(), abs=1e-6)
    assert scores["honest_score"] == pytest.approx(honest.mean(), abs=1e-6)
    tests = found["post-selection-pvalues"].evidence
    assert [row["column"] for row in tests["coefficients"]] == [f"gene{at}" for at in select.get_support(indices=True)]
    assert "clustered by group" in tests["method"]


def test_forgetting_to_transpose_is_named(study):
    run = run_cli("check", "expression.tsv", *JOIN, "--target", "marker")
    assert run.exit_code == 2 and "--transpose" in run.stderr
