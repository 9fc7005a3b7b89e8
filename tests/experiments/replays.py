"""Tables and plans for the tests of the experiments."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.runner import Experiments
from colsel_lint.plan.file.load import load_plan
from colsel_lint.plan.procedure import Procedure
from colsel_lint.table.open import open_table
from colsel_lint.table.privacy import Labels
from colsel_lint.words import Words

ONCE = {"repeats": 1}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    return (
        f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value).replace("Infinity", "inf")
    )


def plan_text(*steps, **keys):
    """Steps are fitted on all rows unless they say otherwise. A model may be given as its method alone."""
    if isinstance(keys.get("model"), str):
        keys["model"] = {"method": keys["model"]}
    keys = {"data": "data.csv", "target": "y", "steps": [{"fit_on": "all", **step} for step in steps]} | keys
    return "\n".join(f"{key} = {toml(value)}" for key, value in keys.items())


def plan_of(*steps, **keys):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "colsel.toml")
        path.write_text(plan_text(*steps, **keys))
        return load_plan(path, path.name)


def replay(frame, *steps, correlated=(), leaking=(), test=None, progress=None, redact=False, **keys):
    plan, table = plan_of(*steps, **keys), open_table(frame, shown="data")
    inputs = Inputs(
        labels=Labels(table, Words(redact), plan.roles.group),
        roles=plan.roles,
        procedure=plan.procedure or Procedure(location=plan.data.location),
        features=[name for name in table.columns if plan.roles.role_of(name) == "feature"],
        test_table=None if test is None else open_table(test, shown="test", like=table),
        progress=progress,
    )
    return Experiments(inputs, lambda: correlated, lambda: leaking)


def inside(method, **parameters):
    """A step that is fitted in each fold."""
    return {"method": method, "fit_on": "train", **parameters}


def noise(rows, columns, classes=False, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % 2) if classes else rng.normal(size=rows)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x").assign(y=y)


def signal(classes=0, rows=150, columns=8, seed=0):
    """Correlated columns on different scales, of which the first three matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    y = x[:, :3] @ [1.0, -0.8, 0.5] + rng.normal(size=rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes + 0.1), y)
    return pd.DataFrame(x * np.linspace(1, 3, columns) + 2).add_prefix("x").assign(y=y)


def messy(classes=0, rows=150, seed=0):
    """With missing numbers, and two categories, of which one has missing values too."""
    frame, rng = signal(classes, rows, 5, seed), np.random.default_rng(seed + 1)
    frame.loc[rng.random(rows) < 0.1, "x1"] = np.nan
    zone = np.where(frame.x0 > 2, "north", rng.choice(["east", "west"], rows))
    frame["zone"] = pd.Series(zone, dtype=object).mask(frame.x4 > 7)
    frame["van"] = pd.Series(rng.choice([f"van {letter}" for letter in "abcdefghi"], rows), dtype=object)
    return frame


def declared_and_corrected(result):
    return pytest.approx((result.evidence["declared_score"], result.evidence["honest_score"]))
