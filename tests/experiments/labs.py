"""Tables and labs for these tests. The simulations live in benchmarks/, and run here on few draws."""

import runpy
from types import SimpleNamespace

import numpy as np
import pandas as pd
from support import ROOT

from colsel_lint.experiments.design import Design, Target

simulations = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "experiments.py")))
noise_frame = simulations.noise_frame


def lab(frame, *steps, options=None, **keys):
    """Steps are fitted on all rows unless they say otherwise."""
    return simulations.lab_of(frame, simulations.plan_text(steps, **keys), **(options or {}))


def signal(classes=0, rows=150, columns=8, seed=0):
    """Correlated columns on different scales, of which the first three matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    y = x[:, :3] @ [1.0, -0.8, 0.5] + rng.normal(size=rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes + 0.1), y)
    return pd.DataFrame(x * np.linspace(1, 3, columns) + 2).add_prefix("x").assign(y=y)


def messy(classes=0, rows=150, seed=0):
    """With gaps, two categories, a flag and a date."""
    frame, rng = signal(classes, rows, 5, seed), np.random.default_rng(seed + 1)
    frame.loc[rng.random(rows) < 0.1, "x1"] = np.nan
    frame["zone"] = pd.Series(np.where(frame.x0 > 2, "north", rng.choice(["east", "west"], rows))).mask(frame.x4 > 7)
    frame["van"] = rng.choice([f"van {index}" for index in range(9)], rows)
    frame["rain"] = rng.random(rows) < 0.3
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=rows), unit="D")
    return frame


def arrays(frame, classes=0):
    x = frame.drop(columns="y")
    design = Design(x.to_numpy(float), x.columns.to_numpy(dtype=object), x.columns.str.startswith("c"))
    return design, Target(frame.y.to_numpy(float), classes)
