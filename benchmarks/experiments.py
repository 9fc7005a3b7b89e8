"""Simulations and timings behind docs/experiments.md.

python benchmarks/experiments.py noise|coverage|jobs [--draws N] [--only TEXT]
"""

import argparse
import runpy
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from colsel_lint.experiments.analyses.score_comparison import ScoreComparison
from colsel_lint.experiments.results import guarded

_HELPERS = runpy.run_path(str(Path(__file__).resolve().parent.parent / "tests" / "experiments" / "replays.py"))
inside, noise, replay = _HELPERS["inside"], _HELPERS["noise"], _HELPERS["replay"]

STRATIFIED = {"method": "stratified"}
AUC = STRATIFIED | {"metric": "roc_auc"}


def scores_of(frame: pd.DataFrame, steps: list[Any], keys: dict[str, Any]) -> dict[str, Any]:
    study = replay(frame, *steps, **keys).study
    return guarded(lambda: ScoreComparison(study, shuffle=False).measured()).evidence


NOISE = {  # rows, columns, classes, the step, the other keys
    "200 × 50, keep 5, OLS": (200, 50, False, {"method": "correlation", "k": 5}, {"model": "ols", "validation": {}}),
    "50 × 5,000, keep 100, 1-NN": (
        *(50, 5_000, True, {"method": "anova", "k": 100}),
        {"model": {"method": "knn", "k": 1}, "validation": STRATIFIED},
    ),
    "200 × 10,000, keep 25, boosting": (
        *(200, 10_000, True, {"method": "anova", "k": 25}),
        {"model": "gradient_boosting", "validation": {"method": "holdout", "folds": 4}},
    ),
}


def print_noise(draws: int, only: str) -> None:
    for name, (rows, columns, classes, step, keys) in NOISE.items():
        if only in name:
            found = pd.DataFrame(scores_of(noise(rows, columns, classes, seed), [step], keys) for seed in range(draws))
            print(f"{name}: {found.declared_score.mean():.2f} declared, {found.honest_score.mean():.2f} corrected")


def linear(rng: Generator, rows: int, columns: int, effect: float) -> pd.DataFrame:
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=effect * frame.iloc[:, :3].sum(axis=1) + rng.normal(size=rows))


def classes(rng: Generator, rows: int, columns: int, effect: float, cut: float = 0.0) -> pd.DataFrame:
    frame = linear(rng, rows, columns, effect)
    return frame.assign(y=(frame.y > cut).astype(int))


def skewed(rng: Generator, rows: int) -> pd.DataFrame:
    frame = linear(rng, rows, 6, 0.3)
    return frame.assign(y=np.exp(0.7 * frame.y))


def grouped(rng: Generator, rows: int) -> pd.DataFrame:
    site = np.arange(rows) // 4
    return (linear(rng, rows, 6, 0.5) * 0.6 + linear(rng, rows, 6, 0.5).iloc[site].to_numpy()).assign(site=site)


def series(rng: Generator, rows: int) -> pd.DataFrame:
    return linear(rng, rows, 6, 0.6).ewm(alpha=0.4).mean().assign(day=np.arange(rows))


STUDIES: dict[str, tuple[Callable[[Generator, int], pd.DataFrame], list[Any], dict[str, Any]]] = {
    "least squares, R²": (lambda rng, rows: linear(rng, rows, 8, 0.5), [], {"model": "ols", "validation": {}}),
    "10 of 200 columns, AUC": (
        lambda rng, rows: classes(rng, rows, 200, 0.4),
        [inside("anova", k=10)],
        {"model": "ridge", "validation": AUC},
    ),
    "10 of 200 on noise, accuracy": (
        lambda rng, rows: classes(rng, rows, 200, 0.0),
        [inside("anova", k=10)],
        {"model": "ridge", "validation": STRATIFIED},
    ),
    "15% positive, F1": (
        lambda rng, rows: classes(rng, rows, 5, 0.8, cut=1.77),
        [],
        {"model": "ridge", "validation": STRATIFIED | {"metric": "f1"}},
    ),
    "skewed target, neighbours, RMSE": (
        skewed,
        [],
        {"model": "knn", "validation": {"metric": "neg_root_mean_squared_error"}},
    ),
    "10 of 200, repeated holdout, AUC": (
        lambda rng, rows: classes(rng, rows, 200, 0.4),
        [inside("anova", k=10)],
        {"model": "ridge", "validation": {"method": "holdout", "metric": "roc_auc"}},
    ),
    "one holdout, R²": (
        lambda rng, rows: linear(rng, rows, 8, 0.5),
        [],
        {"model": "ridge", "validation": {"method": "holdout", "folds": 4, "repeats": 1}},
    ),
    "groups of 4, R²": (grouped, [], {"model": "ridge", "group": "site", "validation": {"method": "group"}}),
    "time series, R²": (series, [], {"model": "ridge", "time": "day", "validation": {"method": "time"}}),
}
SIZES = (80, 300, 2_000)


def coverage(name: str, rows: int, draws: int) -> tuple[float, float]:
    """The share of intervals that hold the mean score of all the studies; and their width over the least possible."""
    table, steps, keys = STUDIES[name]
    found = [scores_of(table(np.random.default_rng([rows, seed]), rows), steps, keys) for seed in range(draws)]
    scores = np.array([evidence["honest_score"] for evidence in found])
    low, high = np.array([evidence["honest_interval"] for evidence in found]).T
    covered = (low <= scores.mean()) & (scores.mean() <= high)
    return float(covered.mean()), float(np.mean(high - low) / (2 * 1.96 * scores.std()))


def print_coverage(draws: int, only: str) -> None:
    for name in STUDIES:
        if only in name:
            cells = ("{:.0%} (width {:.1f})".format(*coverage(name, rows, draws)) for rows in SIZES)
            print(f"{name}: {', '.join(cells)}", flush=True)


def jobs() -> Iterator[tuple[str, pd.DataFrame, list[Any], dict[str, Any]]]:
    rng = np.random.default_rng(0)
    loans = classes(rng, 30_000, 25, 0.4, cut=1.5)
    for index in range(5):
        loans[f"code{index}"] = pd.Categorical(rng.choice([f"level {level}" for level in range(20)], len(loans)))
    scorecard = [{"method": "woe"}, {"method": "stepwise"}]
    yield "scorecard", loans, scorecard, {"model": "logistic", "validation": AUC}
    genes = classes(rng, 80, 20_000, 0.8).assign(patient=np.arange(80) // 4)
    search = [{"method": "anova", "k": [5, 20, 80]}]
    yield "genes", genes, search, {"model": "ridge", "group": "patient", "validation": STRATIFIED}
    radiomics = [{"method": "standardize"}, {"method": "mrmr"}, {"method": "oversample", "strategy": "smote"}]
    yield "radiomics", classes(rng, 120, 900, 0.6, cut=0.7), radiomics, {"model": "svm", "validation": AUC}
    yield "lasso", linear(rng, 5_000, 100, 0.3), [{"method": "lasso"}], {"model": "ols", "validation": {}}
    encoded = [{"method": "target_encode"}, {"method": "oversample"}]
    yield "boosting", loans.head(20_000), encoded, {"model": "gradient_boosting", "validation": AUC}
    yield "forest", loans.head(20_000), encoded, {"model": "random_forest", "validation": AUC}


def print_jobs(draws: int, only: str) -> None:
    for name, frame, steps, keys in jobs():
        if only in name:
            experiments, start = replay(frame, *steps, **keys), time.process_time()
            sentence = experiments.scores().measured
            print(f"{name}: {time.process_time() - start:.1f} s; {sentence}", flush=True)


def main() -> None:
    suites = {"noise": print_noise, "coverage": print_coverage, "jobs": print_jobs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    suites[arguments.suite](arguments.draws, arguments.only)


if __name__ == "__main__":
    main()
