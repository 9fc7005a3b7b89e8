"""Exact tests after the selections that have them: the k best correlations, and a lasso with a fixed penalty."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from colsel_lint.experiments.bench import Bench
from colsel_lint.experiments.design import encoded, standardized
from colsel_lint.experiments.embedded import lasso_weights
from colsel_lint.experiments.linear import independent_columns
from colsel_lint.experiments.replay import Action, Candidate, Replay
from colsel_lint.stats import selective
from colsel_lint.stats.arrays import Indices
from colsel_lint.stats.selective_splits import Slope

FEWEST_DF = 30  # left by all the candidate columns, to estimate the noise from


def conditional_tests(
    bench: Bench, replay: Replay, rows: Indices, kept: Mapping[str, Slope], level: float
) -> dict[str, selective.Verdict] | None:
    """None where the theory does not cover the procedure or the rows."""
    data = bench.data
    if bench.classes or data.groups is not None or data.time is not None or len(replay.candidates) > 1:
        return None
    found = _selector(replay.candidates[0])
    if found is None:
        return None
    position, selector = found
    before = replace(replay.candidates[0], steps=replay.candidates[0].steps[:position])
    design = replay.prepare(before, rows, data.target).design.rows(rows)
    if design.categorical.any() or len(rows) - 1 - design.width < FEWEST_DF:
        return None
    raw, y = encoded(design)[0], data.target.values[rows] - data.target.values[rows].mean()
    standard = standardized(raw)
    x = raw - raw.mean(axis=0) if selector.method == "lasso" else standard
    chosen = np.flatnonzero(np.isin(design.names, list(kept)))
    if selector.method == "lasso":
        alpha = selector.parameters["alpha"]
        weights = lasso_weights(x, data.target.rows(rows), alpha, bench.seed)
        windows = selective.windows_of_lasso(x, y, chosen, np.sign(weights[chosen]), alpha)
    else:
        windows = selective.windows_of_top_correlations(x, y, chosen)
    # Copies among the kept columns, or a lasso that stopped short, leave the estimate outside its own windows.
    if not all(any(low < 0 < high for low, high in each) for each in windows):
        return None

    basis = standard[:, independent_columns(standard)]
    df = len(rows) - 1 - basis.shape[1]
    noise = np.sqrt(((y - basis @ np.linalg.solve(basis.T @ basis, basis.T @ y)) ** 2).sum() / df)
    inverse = np.linalg.inv(x[:, chosen].T @ x[:, chosen])
    choices = selective.log_choices(design.width, None if selector.method == "lasso" else len(chosen))
    verdicts = {}
    for name, slope, variance, each in zip(
        design.names[chosen], inverse @ (x[:, chosen].T @ y), inverse.diagonal(), windows, strict=True
    ):
        verdict = selective.after_selection(slope, noise * np.sqrt(variance), df, each, basis.shape[1], choices, level)
        if verdict.low is not None and verdict.high is not None:
            unit = (kept[name].estimate or 0.0) / slope  # into the units of the ordinary estimate
            verdict = replace(verdict, low=verdict.low * unit, high=verdict.high * unit)
        verdicts[name] = verdict
    return verdicts


def _selector(candidate: Candidate) -> tuple[int, Action] | None:
    """The one choice that sees the target, and its position, if it has an exact test."""
    steps, model = candidate.steps, candidate.model
    seeing = [index for index, step in enumerate(steps) if step.sees_target]
    if model and model.method in ("lasso", "elastic_net"):
        return (len(steps), model) if model.method == "lasso" and model.parameters["alpha"] and not seeing else None
    if len(seeing) != 1 or any(step.method not in ("impute", "standardize") for step in steps[seeing[0] + 1 :]):
        return None
    step = steps[seeing[0]]
    given = {name for name, value in step.parameters.items() if value}
    covered = {"correlation": {"k"}, "anova": {"k"}, "lasso": {"alpha"}}
    return (seeing[0], step) if covered.get(step.method) == given else None
