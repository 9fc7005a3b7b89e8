"""Times the checks of models in one process, in CPU seconds: python benchmarks/models.py [fits|plans]."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.outliers_influence import variance_inflation_factor

import colsel_lint

TARGETS = {"ols": "y", "logistic": "ill", "negative_binomial": "visits", "cox": "Surv(days, died)"}
BACKWARD = '[[steps]]\nmethod = "backward"\nfit_on = "all"\n[reporting]\np_values = "same-rows"\n'


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def study(rows: int, numbers: int) -> pd.DataFrame:
    """Correlated numbers x0, x1, …, four categories, workers and firms, and a target for each kind of model."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(rows, 8)) @ rng.normal(0, 0.3, (8, numbers))
    frame = pd.DataFrame(shared + rng.normal(size=(rows, numbers))).add_prefix("x")
    risk = frame.iloc[:, :6] @ [0.4, -0.3, 0.2, 0.1, 0.05, 0.02]
    for levels in (2, 3, 5, 8):
        frame[f"x_category{levels}"] = rng.choice(list("abcdefgh")[:levels], rows)
    worker = rng.integers(rows // 5, size=rows)
    has_moved = rng.random(rows) < 0.2
    return frame.assign(
        worker=worker,
        firm=np.where(has_moved, rng.integers(rows // 50, size=rows), worker // 10),
        y=risk + rng.normal(size=rows),
        ill=(risk + rng.logistic(size=rows) > 0).astype(int),
        visits=rng.poisson(np.exp(risk / 2) * rng.gamma(2, 0.5, rows)),
        days=np.ceil(365 * rng.exponential(np.exp(-risk))),
        died=rng.binomial(1, 0.6, rows),
    )


def time_fits() -> None:
    frame = study(rows=100_000, numbers=50)
    x = frame.filter(regex=r"^x\d")
    design, terms = sm.add_constant(x).to_numpy(), " + ".join(x.columns)
    loop = cpu_seconds(lambda: [variance_inflation_factor(design, column) for column in range(1, design.shape[1])])
    print(f"A loop over variance_inflation_factor: {loop:.1f} s")
    fits = {
        "OLS from arrays": lambda: sm.OLS(frame.y, design).fit(),
        "OLS from a formula": lambda: smf.ols(f"y ~ {terms}", frame).fit(),
        "Logit": lambda: smf.logit(f"ill ~ {terms}", frame).fit(disp=0),
        "Poisson GLM": lambda: smf.glm(f"visits ~ {terms}", frame, family=sm.families.Poisson()).fit(),
    }
    for name, fit in fits.items():
        seconds = cpu_seconds(partial(colsel_lint.check, fit()))
        print(f"check(fit), {name}: {seconds:.2f} s, {loop / seconds:.0f} times as fast")


def time_plan(frame: pd.DataFrame, method: str, more_terms: str = "", selects: bool = False) -> float:
    formula = f"{TARGETS[method]} ~ {' + '.join(frame.filter(regex='^x').columns)}{more_terms}"
    text = f'data = "rows.parquet"\nformula = "{formula}"\npurpose = "interpret"\n[model]\nmethod = "{method}"\n'
    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(Path(folder, "rows.parquet"))
        plan = Path(folder, "colsel.toml")
        plan.write_text(text + BACKWARD if selects else text, encoding="utf-8")
        if selects:
            return cpu_seconds(partial(colsel_lint.check, plan, measure=True, only="post-selection-pvalues"))
        return cpu_seconds(partial(colsel_lint.check, plan))


def time_plans() -> None:
    time_plan(study(rows=500, numbers=6), "ols", selects=True)  # loads the libraries
    for rows in (20_000, 200_000):
        frame = study(rows, numbers=16)
        for method in TARGETS:
            print(f"{rows:,} rows, {method}: {time_plan(frame, method):.2f} s")
        print(f"{rows:,} rows, worker and firm effects: {time_plan(frame, 'ols', ' + C(worker) + C(firm)'):.2f} s")
    for rows in (2_000, 20_000):
        frame = study(rows, numbers=16)
        for method in TARGETS:
            seconds = time_plan(frame, method, selects=True)
            print(f"{rows:,} rows, {method}, p-values after backward elimination: {seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["fits", "plans"], nargs="?")
    suite = parser.parse_args().suite
    if suite != "plans":
        time_fits()
    if suite != "fits":
        time_plans()
