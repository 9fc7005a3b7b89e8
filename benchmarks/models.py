"""Times the check of a model with 100,000 rows and 50 terms, in CPU seconds: python benchmarks/models.py."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.outliers_influence import variance_inflation_factor

import colsel_lint

ROWS, TERMS = 100_000, 50


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(ROWS, 8)) @ rng.normal(0, 0.5, (8, TERMS))
    x = pd.DataFrame(shared + rng.normal(size=(ROWS, TERMS))).add_prefix("x")
    risk = x @ rng.normal(0, 0.1, TERMS)
    frame = x.assign(y=risk + rng.normal(size=ROWS), ill=(risk + rng.logistic(size=ROWS) > 0).astype(int))
    frame["visits"] = rng.poisson(np.exp(risk / 2))
    design, terms = sm.add_constant(x).to_numpy(), " + ".join(x.columns)

    loop = cpu_seconds(lambda: [variance_inflation_factor(design, column) for column in range(1, TERMS + 1)])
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

    frame = frame.assign(worker=rng.integers(20_000, size=ROWS))
    frame["firm"] = np.where(rng.random(ROWS) < 0.8, frame.worker // 10, rng.integers(2_000, size=ROWS))
    formula = f"y ~ {' + '.join(x.columns[:10])} + C(worker) + C(firm)"
    seconds = cpu_seconds(lambda: colsel_lint.check(frame, formula=formula, purpose="interpret"))
    print(f"10 terms with 20,000 worker and 2,000 firm effects: {seconds:.2f} s")


if __name__ == "__main__":
    main()
