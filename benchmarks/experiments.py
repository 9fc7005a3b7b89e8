"""Simulations behind docs/experiments.md.

python benchmarks/experiments.py noise|null|power|speed|jobs [--draws N] [--only TEXT]
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.experiments import wald
from colsel_lint.experiments.inference import Inference
from colsel_lint.experiments.lab import Lab
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.plan.load import load_plan
from colsel_lint.plan.plan import Plan
from colsel_lint.table.open import open_table

Keys = Mapping[str, Any]


def plan_text(steps: Sequence[Keys] = (), **keys: Any) -> str:
    """Keys that are dicts become sections."""

    def lines(values: Keys) -> Iterator[str]:
        return (f"{key} = {json.dumps(value)}" for key, value in values.items() if not isinstance(value, dict))

    text = [*lines({"data": "data.csv", "target": "y"} | keys)]
    for step in steps:
        text += ["[[steps]]", *lines({"fit_on": "all", **step})]
    for name, section in keys.items():
        text += [f"[{name}]", *lines(section)] if isinstance(section, dict) else []
    return "\n".join(text)


@cache
def _plan(text: str) -> Plan:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "colsel.toml")
        path.write_text(text)
        return load_plan(path, path.name)


def lab_of(frame: pd.DataFrame, text: str, **options: Any) -> Lab:
    plan, table = _plan(text), open_table(frame, shown="data")
    features = [name for name in table.columns if plan.roles.role_of(name) == "feature"]
    return Lab(table, plan.roles, plan.procedure, features=features, **options)


def noise_frame(rng: np.random.Generator, rows: int, columns: int, classes: bool = False) -> pd.DataFrame:
    y = rng.permutation(np.arange(rows) % 2) if classes else rng.normal(size=rows)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x").assign(y=y)


FIVE_OF_FIFTY = plan_text([{"method": "correlation", "k": 5}], model={"method": "ols"}, validation={"metric": "r2"})
NOISE = {  # rows, columns, classes, plan
    "200 × 50, keep 5, OLS": (200, 50, False, FIVE_OF_FIFTY),
    "50 × 5,000, keep 100, 1-NN": (
        *(50, 5000, True),
        plan_text(
            [{"method": "anova", "k": 100}], model={"method": "knn", "k": 1}, validation={"method": "stratified"}
        ),
    ),
    "200 × 10,000, keep 25, boosting": (
        *(200, 10_000, True),
        plan_text(
            [{"method": "anova", "k": 25}],
            model={"method": "gradient_boosting"},
            validation={"method": "holdout", "test_size": 0.25},
        ),
    ),
}


def noise(case: str, draws: int) -> tuple[float, float]:
    """The mean declared and honest score where there is nothing to find."""
    rows, columns, classes, text = NOISE[case]
    scores = []
    for draw in range(draws):
        bench = lab_of(noise_frame(np.random.default_rng(draw), rows, columns, classes), text).bench
        scores.append((bench.trial(bench.faults).run(bench.data.target).mean, bench.honest.mean))
    declared, honest = np.mean(scores, axis=0)
    return float(declared), float(honest)


def _dependent(rng: np.random.Generator, rows: str, shape: tuple[int, int]) -> np.ndarray:
    """Standard normal columns whose rows are independent, in 20 groups, a series, or both."""
    values = rng.normal(size=shape)
    if "time" in rows:
        for row in range(1, len(values)):
            values[row] = 0.9 * values[row - 1] + np.sqrt(1 - 0.9**2) * values[row]
    if "group" in rows:
        values = np.sqrt(0.3) * values + np.sqrt(0.7) * rng.normal(size=(20, shape[1]))[np.arange(shape[0]) % 20]
    return values


@dataclass(frozen=True)
class Setting:
    step: Keys
    rows: str = "independent"  # or correlated, group, time, "group and time"
    classes: bool = False
    columns: int = 20

    def lab(self, draw: int, effect: float = 0.0) -> Lab:
        """200 rows. The first two columns have this slope."""
        values = _dependent(np.random.default_rng(draw), self.rows, (200, self.columns + 1))
        x, error = values[:, 1:], values[:, 0]
        if self.rows == "correlated":
            for column in range(1, self.columns):
                x[:, column] = 0.8 * x[:, column - 1] + 0.6 * x[:, column]
        y = effect * (x[:, 0] + x[:, 1]) + error
        frame = pd.DataFrame(x).add_prefix("x").assign(y=(y > 0).astype(int) if self.classes else y)
        roles = {role: role for role in ("group", "time") if role in self.rows}
        labels = {"group": np.arange(200) % 20, "time": np.arange(200)}
        text = plan_text([self.step], model={"method": "logistic" if self.classes else "ols"}, **roles)
        return lab_of(frame.assign(**{role: labels[role] for role in roles}), text, seed=draw)


SELECTORS: dict[str, Keys] = {
    "correlation": {"method": "correlation", "k": 5},
    "spearman": {"method": "spearman", "k": 5},
    "forward": {"method": "forward", "k": 3},
    "stepwise": {"method": "stepwise"},
    "lasso": {"method": "lasso", "alpha": 0.1},
    "tree_importance": {"method": "tree_importance", "k": 5, "trees": 5},
}
ROWS = ("independent", "correlated", "group", "time", "group and time")


def rejections(setting: Setting, draws: int) -> tuple[float, float, int]:
    """With no effect: the share of kept columns with a naive and with a selective p below 0.05, and their number."""
    pairs = []
    for draw in range(draws):
        try:
            inference = Inference(setting.lab(draw).bench)
            pairs += [(inference.naive[name].p_value, v.p_value) for name, v in inference.selective[1].items()]
        except CannotMeasure:  # nothing was kept, or nothing is claimed
            continue
    naive, selective = (np.array(pairs) < 0.05).mean(axis=0)
    return float(naive), float(selective), len(pairs)


def power(setting: Setting, effect: float, draws: int) -> tuple[float, float]:
    """How often a real column is kept and gets p < 0.05: by `selective_p`, and by one 50/50 split."""
    ours = single = 0
    for draw in range(draws):
        bench = setting.lab(draw, effect).bench
        verdicts, target, rows = Inference(bench).selective[1], bench.data.target, bench.data.every_row
        design = bench.replay(rows).prepare(bench.candidates[0], rows[:100], target).design
        tests = wald.slopes(design.rows(rows[100:]), target.rows(rows[100:]))
        ours += sum(name in verdicts and verdicts[name].p_value < 0.05 for name in ("x0", "x1"))
        single += sum(name in tests and tests[name].p_value < 0.05 for name in ("x0", "x1"))
    return ours / (2 * draws), single / (2 * draws)


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def speed() -> tuple[float, float]:
    """CPU seconds for the declared and honest scores and 200 shuffles: ours, and a plain scikit-learn loop's."""
    from sklearn.feature_selection import SelectKBest, f_regression
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.pipeline import make_pipeline

    rng = np.random.default_rng(0)
    frame = noise_frame(rng, 200, 50)
    x, y, folds = frame.drop(columns="y").to_numpy(), frame.y.to_numpy(), KFold(5, shuffle=True, random_state=0)

    def loop() -> None:
        cross_val_score(make_pipeline(SelectKBest(f_regression, k=5), LinearRegression()), x, y, cv=folds)
        for target in (y, *(rng.permutation(y) for _ in range(200))):
            kept = SelectKBest(f_regression, k=5).fit_transform(x, target)
            cross_val_score(LinearRegression(), kept, target, cv=folds)

    def ours() -> None:
        assert lab_of(frame, FIVE_OF_FIFTY).scores().evidence["shuffles"] == 200

    return _seconds(ours), _seconds(loop)


def jobs() -> Iterator[tuple[str, pd.DataFrame, str, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    tested = {"p_values": "same-rows"}

    def loans(rows: int) -> pd.DataFrame:
        frame = noise_frame(rng, rows, 25).mask(rng.random((rows, 26)) < 0.05)
        for index, levels in enumerate((3, 5, 12, 50, 400)):
            frame[f"c{index}"] = rng.integers(levels, size=rows).astype(str).astype(object) + "L"
        risk = frame.iloc[:, :8].fillna(0) @ np.linspace(0.7, 0.1, 8) + (frame.c0 == "1L") - 3
        return frame.assign(y=(rng.logistic(size=rows) < risk).astype(int))

    yield (
        "scorecard: 30,000 × 30, WoE, stepwise logistic, later test rows",
        loans(30_000),
        plan_text(
            [{"method": "woe"}, {"method": "stepwise"}],
            model={"method": "logistic"},
            validation={"method": "stratified", "metric": "roc_auc", "test_data": "later.csv"},
            reporting={"score": "test", **tested},
        ),
        {"test_frame": loans(10_000)},
    )
    patient = np.arange(80) // 4
    genes = pd.DataFrame(rng.normal(size=(80, 20_000)) + rng.normal(size=(20, 20_000))[patient]).add_prefix("g")
    yield (
        "genes: 80 × 20,000, four visits each, ANOVA with a search over k",
        genes.assign(patient=patient, y=patient % 2),
        plan_text(
            [{"method": "standardize"}, {"method": "anova", "k": [3, 10, 50]}],
            group="patient",
            model={"method": "logistic", "alpha": 1},
            validation={"method": "stratified"},
        ),
        {},
    )
    frame = noise_frame(rng, 5000, 100)
    frame["y"] += frame.iloc[:, :5].sum(axis=1) * 0.2
    lasso = [{"method": "lasso", "alpha": 0.02}]
    yield (
        "lasso, then p-values: 5,000 × 100",
        frame,
        plan_text(lasso, model={"method": "ols"}, validation={}, reporting=tested),
        {},
    )
    for model in ("gradient_boosting", "random_forest"):
        steps = [{"method": "target_encode"}, {"method": "oversample"}]
        validation = {"method": "stratified", "metric": "roc_auc"}
        text = plan_text(steps, model={"method": model}, validation=validation)
        yield f"{model}: 20,000 × 30, target encoding, oversampling", loans(20_000), text, {}


def _print_jobs(only: str) -> None:
    for name, frame, text, options in jobs():
        if only in name:
            lab = lab_of(frame, text)
            if options:
                later = open_table(options["test_frame"], shown="later", like=lab.bench.inputs.table)
                lab = lab_of(frame, text, test_table=later)
            print(name)
            for experiment in (lab.scores, *([lab.p_values] if "p_values" in text else [])):
                print(f"  {_seconds(experiment):5.1f} s CPU  {experiment().measured}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["noise", "null", "power", "speed", "jobs"])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options = parser.parse_args()
    draws, only = options.draws, options.only
    if options.suite == "noise":
        for case in (case for case in NOISE if only in case):
            print("{}: declared {:.2f}, honest {:.2f}".format(case, *noise(case, draws)), flush=True)
    elif options.suite == "null":
        cases = [(name, rows, False) for name in SELECTORS for rows in ROWS] + [("correlation", r, True) for r in ROWS]
        for name, rows, classes in cases:
            if only in (case := f"{name}, {'logistic' if classes else 'OLS'}, {rows}"):
                rates = rejections(Setting(SELECTORS[name], rows, classes), draws)
                print("{}: naive {:.1%}, selective {:.1%} of {}".format(case, *rates), flush=True)
    elif options.suite == "power":
        for name in (name for name in ("correlation", "lasso", "spearman", "forward") if only in name):
            for effect in (0.2, 0.3, 0.4, 0.5):
                shares = power(Setting(SELECTORS[name], columns=50), effect, draws)
                print("{}, slope {}: {:.0%}, one split {:.0%}".format(name, effect, *shares), flush=True)
        for rows in (rows for rows in ROWS[2:] if only in rows):
            shares = [power(Setting(SELECTORS["correlation"], rows), effect, draws)[0] for effect in (0.5, 1, 2)]
            print("correlation, {}, slopes 0.5, 1 and 2: {:.0%}, {:.0%}, {:.0%}".format(rows, *shares), flush=True)
    elif options.suite == "speed":
        ours, loop = speed()
        print(f"{ours:.2f} s, scikit-learn loop {loop:.2f} s: {loop / ours:.1f} times as fast")
    else:
        _print_jobs(only)


if __name__ == "__main__":
    main()
