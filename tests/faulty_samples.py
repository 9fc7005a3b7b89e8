"""Small inputs with known faults, for the tests of the engine and the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from support import run_cli

LEAKY_SCRIPT = """\
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

frame = pd.read_csv("data.csv")
X, y = frame.drop(columns="y"), frame["y"]
kept = SelectKBest(k=2).fit_transform(X, y)
print(cross_val_score(LogisticRegression(), kept, y).mean())
"""

SOUND_SCRIPT = LEAKY_SCRIPT.replace("SelectKBest(k=2).fit_transform(X, y)", "X")

LEAKY_PLAN = """\
data = "data.csv"
target = "y"

[[steps]]
method = "correlation"
k = 2
fit_on = "all"

[model]
method = "ols"

[validation]
method = "kfold"
"""


def healthy(rows=200):
    values = np.random.default_rng(0).normal(size=(rows, 4)).round(4)
    return pd.DataFrame(values, columns=["km", "stops", "weight", "y"])


def with_copy():
    """One error: duplicate-column, on km and metres."""
    return healthy().assign(metres=lambda frame: frame.km * 1000)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pd.DataFrame):
        content.to_csv(path, index=False)
    else:
        path.write_text(content, encoding="utf-8")
    return path


def check_json(*arguments):
    return json.loads(run_cli("check", *arguments, "--format", "json").stdout)


def fired(result):
    return [finding["rule"] for finding in result["findings"]]


def outcome(result, rule):
    return next(item for item in result["rules"] if item["rule"] == rule)
