"""The programs of programs.txt, the tables that they read, and a way to audit one without starting a process."""

import ast
import linecache
import re
import sys
import warnings
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from support import need_library

from colsel_lint.api import Result, open_session
from colsel_lint.engine.request import Request
from colsel_lint.observe.auditing.observed_run import ObservedRun
from colsel_lint.observe.launching.main_module import Program as Start
from colsel_lint.observe.launching.program import run_program
from colsel_lint.observe.recording.run_log import RunLog

# A program gets the imports of the names that it uses.
IMPORTS = {
    "sklearn.base": "BaseEstimator TransformerMixin",
    "sklearn.compose": "ColumnTransformer TransformedTargetRegressor",
    "sklearn.datasets": "load_iris",
    "sklearn.decomposition": "PCA",
    "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis",
    "sklearn.ensemble": "RandomForestClassifier RandomForestRegressor",
    "sklearn.feature_extraction.text": "TfidfVectorizer",
    "sklearn.feature_selection": "RFE SelectFromModel SelectKBest VarianceThreshold chi2 f_classif f_regression",
    "sklearn.impute": "SimpleImputer",
    "sklearn.linear_model": "Lasso LinearRegression LogisticRegression Ridge SGDClassifier",
    "sklearn.metrics": "accuracy_score classification_report f1_score log_loss make_scorer mean_absolute_error "
    "mean_squared_error r2_score recall_score roc_auc_score",
    "sklearn.model_selection": "GridSearchCV GroupKFold KFold LeaveOneOut StratifiedKFold TimeSeriesSplit "
    "cross_val_predict cross_val_score cross_validate train_test_split",
    "sklearn.naive_bayes": "GaussianNB MultinomialNB",
    "sklearn.neighbors": "KNeighborsClassifier",
    "sklearn.pipeline": "Pipeline make_pipeline",
    "sklearn.preprocessing": "FunctionTransformer MinMaxScaler OneHotEncoder PolynomialFeatures StandardScaler "
    "TargetEncoder",
    "sklearn.svm": "SVC LinearSVC",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor",
    "sklearn.utils": "check_X_y",
}
HEADER = """\
import gc, inspect, pickle, sys, traceback
import joblib, numpy as np, pandas as pd
NUMBERS, LABELS = ["months", "bill", "calls"], ["plan", "region"]
SOUNDS = ["sound0", "sound1", "sound2", "sound3"]
"""
TARGETS = {"noise": "y", "houses": "price", "churn": "left", "rare": "fraud", "survey": "agrees"}


@dataclass(frozen=True)
class Program:
    title: str
    expected: tuple[str, ...]
    options: dict[str, str]
    body: str

    @property
    def summary(self):
        return sorted(rule.removesuffix("+") for rule in self.expected)


def summary(findings):
    """Of pairs of a rule and a severity: all errors, and the warnings on procedures, as programs.txt writes them."""
    on_procedures = ("-leak", "-overlap", "-reuse", "-search", "-pvalues", "-groups", "-time")
    kept = [(rule, level) for rule, level in findings if level == "error" or rule.endswith(on_procedures)]
    return sorted(rule if level == "error" else f"{rule}?" for rule, level in kept if level != "note")


def sections(file):
    """Each heading of a file of programs, with the text below it."""
    for section in re.split(r"^=== ", file.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
        heading, _, body = section.partition("\n")
        yield heading, body


def programs():
    for heading, body in sections(Path(__file__).with_name("programs.txt")):
        verdict, _, options = heading.partition(" | ")
        title, _, expected = verdict.rpartition(": ")
        rules = () if expected == "clean" else tuple(expected.split(", "))
        yield Program(title, rules, dict(option.split("=") for option in options.split()), body)


def packages_of(body):
    return re.findall(r"^(?:import|from) (\w+)", body, re.MULTILINE)


def source_of(body):
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    lines = [HEADER]
    for module, names in IMPORTS.items():
        lines += [f"from {module} import {name}\n" for name in names.split() if name in used]
    for table in sorted(used & set(TARGETS)):
        read, target = f"    frame = pd.read_csv('{table}.csv')\n", TARGETS[table]
        lines.append(f"def {table}():\n{read}    return frame.drop(columns='{target}'), frame['{target}']\n")
    return "".join([*lines, body])


def tables():
    rng = np.random.default_rng(7)
    noise = pd.DataFrame(rng.normal(size=(100, 150)).round(3)).add_prefix("gene").assign(y=rng.permutation(100) % 2)
    houses = pd.DataFrame(
        {
            "area": rng.normal(100, 25, 400).round(1),
            "rooms": rng.integers(1, 7, 400),
            "age": rng.integers(1, 90, 400),
            **{f"survey{index}": rng.normal(size=400).round(2) for index in range(5)},
        }
    )
    houses["price"] = (3 * houses.area + 20 * houses.rooms - houses.age + rng.normal(0, 40, 400)).round()
    churn = pd.DataFrame(
        {
            "months": rng.integers(1, 72, 500),
            "bill": np.where(rng.random(500) < 0.1, np.nan, rng.normal(60, 20, 500).round(2)),
            "calls": rng.poisson(2, 500),
            "plan": rng.choice(["basic", "plus"], 500),
            "region": rng.choice(["north", "east", "south", "west"], 500),
            "customer_town": [f"town{number}" for number in rng.integers(120, size=500)],
        }
    )
    churn["left"] = np.where(rng.random(500) < 0.6 - churn.months / 120, "yes", "no")
    rare = pd.DataFrame(rng.normal(size=(400, 6)).round(3)).add_prefix("v").assign(fraud=1 * (rng.random(400) < 0.1))
    survey = pd.DataFrame(rng.integers(3, size=(800, 4))).add_prefix("question")
    survey["agrees"] = 1 * (rng.random(800) < 0.3 + 0.15 * survey.question0)
    sales = pd.DataFrame({"weekday": np.arange(490) % 7, "promotion": 1 * (rng.random(490) < 0.3)})
    sales["sold"] = (100 + 4 * sales.weekday + 20 * sales.promotion + rng.normal(0, 12, 490)).round()
    texts = [" ".join(f"word{number}" for number in rng.zipf(1.3, 25) % 400) for _ in range(200)]
    reviews = pd.DataFrame({"text": texts, "liked": rng.integers(2, size=200)})
    patient = np.repeat(np.arange(50), 6)
    sounds = rng.normal(size=(50, 4))[patient] + rng.normal(0, 0.2, (300, 4))
    visits = pd.DataFrame(sounds.round(3)).add_prefix("sound").assign(ill=rng.integers(2, size=50)[patient])
    visits["patient"] = [f"P{number}" for number in patient]
    shops = pd.DataFrame({"shop": np.repeat(list("ABCD"), 90), "rain": rng.exponential(3, 360).round(2)})
    shops["date"] = np.tile(pd.date_range("2024-01-01", periods=90), 4)
    shops["sold"] = (100 - 2 * shops.rain + rng.normal(0, 10, 360)).round(1)
    return {name: frame for name, frame in locals().items() if isinstance(frame, pd.DataFrame)}


def write_tables(folder):
    for name, frame in tables().items():
        frame.to_csv(folder / f"{name}.csv", index=False)


def audit(folder, body, name="train.py", **request):
    """The result of `run` on this program, and the run itself."""
    for package in packages_of(body):
        need_library(package)
    (folder / name).write_text(source_of(body), encoding="utf-8")
    linecache.clearcache()
    log, found = RunLog(), []

    def judge(ending):
        assert ending.failure is None
        run = ObservedRun(open_session(Request(**request)), log, ending.file)
        found.extend([Result._of(run.judge(None)), run])
        return 0

    main, arguments, path = sys.modules["__main__"], sys.argv, sys.path
    try:
        with chdir(folder), warnings.catch_warnings(action="ignore"):
            run_program(Start("script", name), log, judge)
    finally:
        sys.modules["__main__"], sys.argv, sys.path = main, arguments, path
    return found
