"""Fits one step of a plan, whatever its method."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.experiments import embedded, filters, prepare, wrappers
from colsel_lint.experiments.design import Design, Target, Transform
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Indices

if TYPE_CHECKING:
    import pandas as pd

# Builds `DropRedundant`, which lives in a higher layer.
TransformerFactory = Callable[..., Any]


def fit_step(
    method: str,
    parameters: Mapping[str, Any],
    design: Design,
    target: Target,
    seed: int,
    drop_redundant: TransformerFactory | None = None,
) -> Transform:
    """Any step but `oversample`, which adds rows."""
    if not design.width:
        return partial(Design.columns, columns=np.arange(0))
    match method:
        case "impute":
            return prepare.impute(design, parameters["strategy"])
        case "standardize":
            return prepare.standardize(design)
        case "pca":
            return prepare.pca(design, parameters["k"], parameters["variance"])
        case "target_encode":
            return prepare.target_encode(design, target, parameters["smoothing"])
        case "woe":
            return prepare.woe(design, target, parameters["smoothing"], parameters["bins"])
        case "drop_redundant" if drop_redundant:
            given = {name: value for name, value in parameters.items() if value is not None}
            left = set(drop_redundant(**given).fit(as_frame(design)).get_feature_names_out())
            kept = np.flatnonzero([name in left for name in design.names])
        case _:
            kept = select(method, parameters, design, target, seed)
    return partial(Design.columns, columns=kept)


def select(method: str, parameters: Mapping[str, Any], design: Design, target: Target, seed: int) -> Indices:
    k = parameters.get("k")
    match method:
        case "variance":
            return filters.by_variance(design, k, parameters["threshold"])
        case "correlation" | "spearman" | "anova" | "chi2" | "mutual_info":
            return filters.by_filter(method, design, target, k, parameters.get("threshold"), parameters.get("p_value"))
        case "forward" | "backward" | "stepwise":
            return wrappers.stepwise(method, design, target, k, parameters["criterion"], parameters["p_value"])
        case "exhaustive":
            return wrappers.exhaustive(design, target, k, parameters["criterion"])
        case "rfe":
            return wrappers.rfe(design, target, k)
        case "lasso":
            return embedded.by_lasso(design, target, k, parameters["alpha"], seed)
        case "tree_importance":
            return embedded.by_forest(design, target, k, parameters["trees"], seed)
    raise CannotMeasure(f"the step {method} cannot be replayed")


def as_frame(design: Design) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(design.values, columns=design.names)
    return frame.astype(dict.fromkeys(design.names[design.categorical], "category"))
