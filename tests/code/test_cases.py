"""Small scripts, each one idiom, judged by the real rules. No rewriting that keeps their meaning changes a verdict."""

import ast
import re
import textwrap
from pathlib import Path

import pytest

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

every_case = pytest.mark.parametrize(
    ("expected", "code"), [case[1:] for case in CASES], ids=[case[0] for case in CASES]
)


@every_case
def test_verdict(verdict, expected, code):
    assert verdict({"train.py": PREAMBLE + code}) == expected


@every_case
def test_names_do_not_matter(verdict, expected, code):
    misleading = {"a": "X_test", "b": "X_train", "X": "y_test", "df": "scaler", "model": "train", "y": "features"}
    tree = ast.parse(PREAMBLE + code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = misleading.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = misleading.get(node.arg, node.arg)
    assert verdict({"train.py": ast.unparse(tree)}) == expected


@every_case
def test_moving_the_code_into_a_function(verdict, expected, code):
    assert verdict({"train.py": PREAMBLE + as_function(code) + "main()\n"}) == expected


@every_case
def test_moving_the_code_into_modules(verdict, expected, code):
    files = {
        "src/study/__init__.py": "from .steps import main as run\n",
        "src/study/common.py": PREAMBLE,
        "src/study/steps.py": "from .common import *\n" + as_function(code),
        "train.py": "import study\nstudy.run()\n",
    }
    assert verdict(files) == expected


def as_function(code):
    return "def main():\n    global X, y, df\n" + textwrap.indent(code, "    ")


@pytest.mark.parametrize("case", [case for case in CASES if re.search(r"\bif\b", case[2])], ids=lambda case: case[0])
def test_swapping_the_arms_of_each_if(verdict, case):
    _, expected, code = case
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.IfExp):
            node.test = ast.UnaryOp(ast.Not(), node.test)
            node.body, node.orelse = node.orelse or [ast.Pass()], node.body
    assert verdict({"train.py": PREAMBLE + ast.unparse(tree)}) == expected


@pytest.mark.parametrize("position", range(0, len(CASES) - 1, 3))
def test_an_arm_neither_hides_nor_adds_to_the_other(verdict, position):
    """Two cases as the arms of one `if` give the findings of both, in either order."""
    (_, first, one), (_, second, other) = CASES[position : position + 2]
    rules = {*first.split(), *second.split()} - {"clean", "lost"}
    expected = {rule for rule in rules if not (rule.endswith("?") and rule[:-1] in rules)}
    verdicts = set()
    for arms in ((one, other), (other, one)):
        code = "if input():\n{}else:\n{}".format(*(textwrap.indent(arm, "    ") for arm in arms))
        verdicts.add(verdict({"train.py": PREAMBLE + code}))
    assert len(verdicts) == 1
    # A test score in one arm rightly excuses a search's own score in the other, as with a `--test` option.
    found = set(verdicts.pop().split()) - {"clean", "lost"}
    assert {rule for rule in expected if not rule.startswith("unnested")} <= found <= expected
