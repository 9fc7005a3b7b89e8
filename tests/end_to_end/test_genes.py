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
from colsel_lint.table.open import open_table
from colsel_lint.table.options import ReadOptions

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
repeats = 1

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


def test_from_two_files_to_a_corrected_score(study):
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


def test_columns_that_describe_the_genes_are_no_samples(study):
    options = {"read": {"transpose": True}, "only": "mixed-column"}
    table = pd.read_csv("expression.tsv", sep="\t")
    notes = pd.DataFrame({"symbol": table.gene.str.upper(), "Chr": 7, "Strand": "+", "Length": 1000 + table.index})
    pd.concat([table.gene, notes, table.drop(columns="gene")], axis=1).to_csv("annotated.tsv", sep="\t", index=False)
    result = colsel_lint.check("annotated.tsv", **options)
    assert result.tables[0].rows == 80 and not result.findings
    assert "symbol, Chr, Strand and Length" in str(result)
    # A first sample that has some words among its numbers is still a sample.
    table.assign(S0=table.S0.astype(str).mask(table.index < 9, "failed")).to_csv("stray.tsv", sep="\t", index=False)
    assert colsel_lint.check("stray.tsv", **options).tables[0].rows == 80


def test_forgetting_to_transpose_is_named(study):
    run = run_cli("check", "expression.tsv", *JOIN, "--target", "marker")
    assert run.exit_code == 2 and "--transpose" in run.stderr


def test_a_long_file_turns_into_the_same_numbers(folder):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 7)).round(3)).add_prefix("S")
    frame.iloc[5, 2] = np.nan
    frame.rename(index="gene{}".format).to_csv("long.csv", na_rep="NA", sep=";", decimal=",")
    table = open_table("long.csv", shown="long.csv", options=ReadOptions(transpose=True))
    np.testing.assert_array_equal(table.frame(list(table.columns)[1:]).to_numpy(), frame.T.to_numpy())
