"""Simulations behind docs/inference.md.

python benchmarks/inference.py null|power|stability [--draws N] [--only PATTERN]
"""

import argparse
import json
import re
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from colsel_lint.experiments.inference.adjustment import SelectedModel
from colsel_lint.experiments.inference.named_terms import Key
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.studies.from_plan import study_of_plan
from colsel_lint.plan.file.load import load_plan
from colsel_lint.table.open import open_table
from colsel_lint.table.privacy import Labels
from colsel_lint.words import Words

Keys = Mapping[str, Any]

LEVEL = 0.05
GROUPS = 20
TOP_3: Sequence[Keys] = [{"method": "correlation", "k": 3}]
TOP_5: Sequence[Keys] = [{"method": "correlation", "k": 5}]
AIC: Sequence[Keys] = [{"method": "stepwise"}]
LASSO: Sequence[Keys] = [{"method": "lasso", "alpha": 0.1}]
SPEARMAN: Sequence[Keys] = [{"method": "spearman", "k": 5}]
SCREEN_BACKWARD: Sequence[Keys] = [
    {"method": "anova", "p_value": 0.2},
    {"method": "backward", "criterion": "p_value", "p_value": 0.1},
]


def selected_model(frame: pd.DataFrame, steps: Sequence[Keys], model: str, **keys: Any) -> SelectedModel:
    def lines(values: Keys) -> list[str]:
        return [f"{key} = {json.dumps(value)}" for key, value in values.items()]

    text = lines({"data": "data.csv", "target": "y"} | keys)
    for step in steps:
        text += ["[[steps]]", *lines({"fit_on": "all", **step})]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "colsel.toml")
        path.write_text("\n".join([*text, "[model]", *lines({"method": model})]))
        plan = load_plan(path, path.name)
    assert plan.procedure
    table = open_table(frame, shown="data")
    features = [name for name in table.columns if name.startswith("x")]
    inputs = Inputs(labels=Labels(table, Words()), roles=plan.roles, procedure=plan.procedure, features=features)
    return SelectedModel(study_of_plan(inputs))


@dataclass(frozen=True)
class Scenario:
    """x0 and x1 have the coefficient `effect`. With `forced`, x2 is an exposure that x0 confounds."""

    steps: Sequence[Keys]
    model: str = "ols"
    data: str = "normal"
    rows: int = 200
    columns: int = 20
    effect: float = 0.0
    forced: float | None = None  # its coefficient

    def draw(self, seed: int) -> tuple[pd.DataFrame, dict[str, Any]]:
        rng = np.random.default_rng(seed)
        x, noise = self._columns_and_noise(rng)
        if self.forced is not None:
            x[:, 2] = 0.5 * x[:, 0] + np.sqrt(0.75) * x[:, 2]
        predictor = x[:, :3] @ [self.effect, self.effect, self.forced or 0.0]
        frame, keys = pd.DataFrame(x).add_prefix("x"), {}
        if self.data == "categories":
            for name in frame.columns[3::2]:
                frame[name] = rng.choice([*"abcd"], self.rows)
        for role, values in (("group", np.arange(self.rows) % GROUPS), ("time", np.arange(self.rows))):
            if role in self.data:
                frame[role], keys[role] = values, role
        if self.model == "cox":
            times, censored = rng.exponential(np.exp(-predictor)), rng.exponential(2, self.rows)
            frame["died"], keys["event"] = (times < censored).astype(int), "died"
            y = np.ceil(20 * np.minimum(times, censored))
            if self.data == "matched":  # sets of four, each on a time scale of its own
                frame["set"] = np.arange(self.rows) // 4
                y = y * (1 + frame["set"] % 7)
                keys["formula"] = f"y ~ {' + '.join(frame.filter(like='x').columns)} + strata(set)"
        elif self.model in ("poisson", "negative_binomial"):
            frame["exposure"], keys["offset"] = rng.normal(0, 0.4, self.rows), "exposure"
            mixed = self.model == "negative_binomial" or self.data == "overdispersed"
            y = rng.poisson(np.exp(predictor + frame.exposure) * (rng.gamma(1, 1, self.rows) if mixed else 1))
        elif self.model == "gamma":
            y = rng.gamma(2, np.exp(predictor))
        elif self.model == "logistic":
            noise = 1.7 * noise if "group" in self.data else rng.logistic(size=self.rows)
            y = (predictor + noise > 0.8).astype(int)
        else:
            y = predictor + noise
        return frame.assign(y=y), keys | ({} if self.forced is None else {"force": ["x2"]})

    def _columns_and_noise(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        values = rng.normal(size=(self.rows, self.columns + 1))
        if "time" in self.data:
            for row in range(1, self.rows):
                values[row] = 0.9 * values[row - 1] + np.sqrt(1 - 0.9**2) * values[row]
        if "group" in self.data:
            shared = rng.normal(size=(GROUPS, self.columns + 1))[np.arange(self.rows) % GROUPS]
            values = np.sqrt(0.3) * values + np.sqrt(0.7) * shared
        if "size" in self.data:
            values *= rng.lognormal(0, 0.3 if "mildly" in self.data else 0.7, (self.rows, 1))
        x, noise = values[:, 1:], values[:, 0]
        if "correlated" in self.data:
            for column in range(1, self.columns):
                x[:, column] = 0.8 * x[:, column - 1] + 0.6 * x[:, column]
        if "flags" in self.data:
            x = (rng.random(x.shape) < (0.04 if "rare" in self.data else 0.2)).astype(float)
        if "skew" in self.data:
            noise = np.exp((0.5 if "mild" in self.data else 1.2) * noise)
        return x, noise

    def models(self, draws: int) -> Iterator[SelectedModel]:
        for seed in range(draws):
            frame, keys = self.draw(seed)
            try:
                yield selected_model(frame, self.steps, self.model, **keys)
            except CannotMeasure:  # nothing was kept
                continue


_STUDY = Scenario(SCREEN_BACKWARD, rows=300, columns=10, effect=0.25, forced=0.0)
NULL = {
    "top 3, normal": Scenario(TOP_3),
    "top 3, correlated": Scenario(TOP_3, data="correlated"),
    "top 3, scaled by size": Scenario(TOP_3, data="size"),
    "top 3, mildly scaled by size": Scenario(TOP_3, data="mildly size"),
    "top 3, rare flags and skew": Scenario(TOP_3, data="rare flags, skew"),
    "top 3, flags and mild skew": Scenario(TOP_3, data="flags, mild skew"),
    "top 3, categories": Scenario(TOP_3, data="categories"),
    "top 3, groups": Scenario(TOP_3, data="group"),
    "top 3, groups, logistic": Scenario(TOP_3, "logistic", data="group"),
    "top 3, time": Scenario(TOP_3, data="time"),
    "top 3, groups and time": Scenario(TOP_3, data="group and time"),
    "top 3 of 1,000, logistic": Scenario(TOP_3, "logistic", rows=100, columns=1000),
    "stepwise AIC, correlated": Scenario(AIC, data="correlated", columns=10),
    "lasso, normal": Scenario(LASSO),
    **{f"study, {model}": replace(_STUDY, model=model) for model in ("ols", "logistic", "poisson", "cox", "gamma")},
    "study, negative_binomial": replace(_STUDY, model="negative_binomial"),
    "study, overdispersed poisson": replace(_STUDY, model="poisson", data="overdispersed"),
    "study, matched sets": replace(_STUDY, model="cox", data="matched", rows=600),
    "study, small logistic": replace(_STUDY, model="logistic", rows=100),
    "study, groups": replace(_STUDY, data="group"),
}
POWER = {
    "top 5 of 50": (Scenario(TOP_5, columns=50), (0.2, 0.3, 0.4, 0.5)),
    "spearman 5 of 50": (Scenario(SPEARMAN, columns=50), (0.2, 0.3, 0.4)),
    "lasso of 50": (Scenario(LASSO, columns=50), (0.2, 0.3, 0.4)),
    "stepwise AIC of 20": (Scenario(AIC), (0.2, 0.3, 0.4)),
    "study, logistic": (replace(_STUDY, model="logistic"), (0.35, 0.5, 0.7)),
    "study, cox": (replace(_STUDY, model="cox"), (0.2, 0.3, 0.4)),
    "top 5, groups": (Scenario(TOP_5, data="group"), (0.5, 1.0)),
    "top 5, time": (Scenario(TOP_5, data="time"), (0.5, 1.0)),
}


def _rate(rejected: Sequence[bool]) -> str:
    return f"{np.mean(rejected):.1%} of {len(rejected)}" if len(rejected) else "none"


def null(scenario: Scenario, draws: int) -> dict[str, list[bool]]:
    """Whether each kept term without an effect is rejected. For those with one, whether the interval misses it."""
    found: dict[str, list[bool]] = {}
    for model in scenario.models(draws):
        for term, method in model.adjusted.methods.items():
            ordinary, adjusted = model.ordinary[Key(term)], model.adjusted.tests[Key(term)]
            if scenario.effect and term in ("x0", "x1"):
                found.setdefault("missed", []).append(not adjusted.low <= scenario.effect <= adjusted.high)
                continue
            kind = "forced" if term in model.design.forced else "selected"
            found.setdefault(f"{kind}, ordinary", []).append(ordinary.p_value < LEVEL)
            found.setdefault(f"{kind}, adjusted", []).append(adjusted.p_value < LEVEL)
            if method == "conditional":
                found.setdefault("conditional", []).append(adjusted.p_value < LEVEL)
    return found


def power(scenario: Scenario, draws: int) -> tuple[float, float]:
    """How often a real column is kept and gets p < 0.05: by `selective_p`, and by one split in halves."""
    ours = single = 0
    for model in scenario.models(draws):
        first = model.adjusted.splits[0].tests
        for key in (Key("x0"), Key("x1")):
            ours += key in model.adjusted.tests and model.adjusted.tests[key].p_value < LEVEL
            single += key in first and first[key].p_value < LEVEL
    return ours / (2 * draws), single / (2 * draws)


def stability(scenario: Scenario, draws: int) -> list[float]:
    """For each p-value between 0.005 and 0.2: its largest over its smallest value in five orders of the rows."""
    ratios = []
    for seed in range(draws):
        frame, keys = scenario.draw(seed)
        orders = (frame.sample(frac=1, random_state=order) for order in range(5))
        tests = [selected_model(rows, scenario.steps, scenario.model, **keys).adjusted.tests for rows in orders]
        for key in tests[0]:
            p_values = [each[key].p_value for each in tests]
            if 0.005 < np.median(p_values) < 0.2:
                ratios.append(max(p_values) / min(p_values))
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["null", "power", "stability"])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--only", default="", help="run the cases whose name matches this regular expression")
    options = parser.parse_args()
    for kind in (RuntimeWarning, UserWarning):  # on noise, many halves select nothing
        warnings.simplefilter("ignore", kind)
    cases = list(NULL if options.suite == "null" else POWER)
    for name in (name for name in cases if re.search(options.only, name)):
        start = time.process_time()
        if options.suite == "null":
            parts = [f"{kind} {_rate(found)}" for kind, found in sorted(null(NULL[name], options.draws).items())]
        elif options.suite == "power":
            scenario, effects = POWER[name]
            shares = {effect: power(replace(scenario, effect=effect), options.draws) for effect in effects}
            parts = [f"{effect}: {ours:.0%} ({single:.0%})" for effect, (ours, single) in shares.items()]
        else:
            scenario, effects = POWER[name]
            ratios = stability(replace(scenario, effect=effects[0]), options.draws) or [np.nan]
            parts = [
                f"{len(ratios)} p-values move by a median factor of {np.median(ratios):.2f}, at most {max(ratios):.2f}"
            ]
        print(f"{name}: {'; '.join(parts)} [{time.process_time() - start:.0f} s]", flush=True)


if __name__ == "__main__":
    main()
