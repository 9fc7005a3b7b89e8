"""Small scripts, each one idiom, judged as the rules would judge them."""

import re
from pathlib import Path

import pytest

from colsel_lint.code.trace import trace_file
from colsel_lint.judging.leaks import kind_of

PREAMBLE = """
import itertools
import numpy as np, pandas as pd, seaborn as sns, matplotlib.pyplot as plt
import statsmodels.api as sm, statsmodels.formula.api as smf
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import *
from sklearn.model_selection import *
from sklearn.utils import resample
df = pd.read_csv("data.csv")
X, y = df.drop(columns="y"), df["y"]
model, grid = RandomForestClassifier(), {"max_depth": [2, 4]}
def holdout(data):
    a, b, c, d = train_test_split(data, y)
    print(accuracy_score(d, LogisticRegression().fit(a, c).predict(b)))
"""
CASES = re.findall(r"(?ms)^=== ([^\n]*): ([^\n]*)\n(.*?)(?=^===|\Z)", Path(__file__).with_name("cases.txt").read_text())


def verdict(workflow):
    found = set()
    for evaluation in workflow.evaluations:
        for fit in evaluation.exposed:
            rule = "pvalues" if evaluation.kind == "p-values" else kind_of(fit)
            found.add(rule + "?" * ("inferred" in (fit.basis, evaluation.basis)))
        if evaluation.candidates != 1:
            found.add({"cv": "unnested", "test": "reuse"}[evaluation.kind] + "?" * (evaluation.basis == "inferred"))
    return " ".join(sorted(rule for rule in found if not (rule.endswith("?") and rule[:-1] in found))) or "clean"


def traced(folder, code):
    (folder / "train.py").write_text(code)
    return trace_file(folder / "train.py", "train.py")


@pytest.mark.parametrize(("expected", "code"), [case[1:] for case in CASES], ids=[case[0] for case in CASES])
def test_verdict(tmp_path, expected, code):
    assert verdict(traced(tmp_path, PREAMBLE + code)) == expected


def test_names_do_not_matter(tmp_path):
    swapped = {"a": "X_test", "b": "X_train", "X": "y_test", "df": "scaler", "model": "train"}
    for _, expected, code in CASES:
        renamed = re.sub(
            r"(?<![\w.\"~+])(?<!~ )(?<!\+ )(a|b|X|df|model)\b(?!\")", lambda m: swapped[m[1]], PREAMBLE + code
        )
        assert verdict(traced(tmp_path, renamed)) == expected, renamed
