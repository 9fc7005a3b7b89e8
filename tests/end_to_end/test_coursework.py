"""A student's workbook and notebook, with no plan."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run_cli

import colsel_lint

CELLS = [
    "!pip install seaborn\nimport numpy as np, pandas as pd\nimport statsmodels.api as sm",
    "df = pd.read_excel('House prices.xlsx', sheet_name='Data', header=2)",
    "top = df.corr()['Price'].abs().sort_values(ascending=False).index[1:4]\nX, y = df[top], df['Price']",
    "X_train, X_test, y_train, y_test = train_test_split(StandardScaler().fit_transform(X), y)",
    *(
        f"scores = [{model}(k).fit(X_train, y_train).score(X_test, y_test) for k in range(1, 20)]\n"
        f"{model}(np.argmax(scores) + 1).fit(X_train, y_train).score(X_test, y_test)"
        for model in ("KNeighborsRegressor", "Ridge")
    ),
    "sm.OLS(y, sm.add_constant(X)).fit().summary()",
]


@pytest.fixture(autouse=True)
def coursework(folder):
    rng = np.random.default_rng(0)
    area, built = rng.normal(110, 30, 200).round(), rng.integers(1950, 2020, 200)
    price = (2100 * area + rng.normal(0, 30_000, 200)).round(-3)
    lot = ["unknown", *rng.normal(500, 100, 199).round()]
    houses = pd.DataFrame({"No.": range(1, 201), "Area (m2)": area, "Built": built, "Age": 2024 - built, "Lot": lot})
    with pd.ExcelWriter("House prices.xlsx") as book:
        pd.DataFrame({"Notes": ["Prices in euros"]}).to_excel(book, sheet_name="Read me", index=False)
        houses = houses.assign(**{"Per m2": (price / area).round(2), "Price": price})
        houses.to_excel(book, sheet_name="Data", index=False, startrow=2)
    cells = [{"cell_type": "code", "source": source} for source in CELLS]
    Path("Project.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))


def test_each_mistake_is_one_finding():
    result = colsel_lint.check(["House prices.xlsx", "Project.ipynb"], target="Price")
    assert sorted((finding.rule, finding.locations[0].cell or 0) for finding in result.findings) == [
        ("duplicate-column", 0),
        ("identifier-column", 0),
        ("mixed-column", 0),
        ("post-selection-pvalues", 3),
        ("preprocessing-leak", 4),
        ("selection-leak", 3),
        ("target-leak", 0),
        ("test-set-reuse", 5),
    ]
    assert "Several choices were compared" in result.to_html()


def test_the_suggested_script_runs_and_does_not_condemn_an_innocent_column():
    script = run_cli("suggest", "House prices.xlsx", "--target", "Price").stdout
    assert '"Area (m2)",  # gives the target away with Per m2; put it back if it is known' in script
    Path("kept.py").write_text(script, encoding="utf-8")
    assert set(runpy.run_path("kept.py")["X"]) in ({"Age", "Lot"}, {"Built", "Lot"})
