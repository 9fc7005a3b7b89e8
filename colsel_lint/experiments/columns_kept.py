"""Follows the names of columns through a fitted pipeline, to tell which of the table's columns it kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from colsel_lint.experiments.fitting import Fitted, parts_of
from colsel_lint.libraries import look_up_object
from colsel_lint.plan.penalties import penalty_of_object


def kept_columns(fitted: Fitted) -> tuple[str, ...] | None:
    """The table's columns that the last selection left. None if nothing selects among them."""
    steps, model = list(fitted.training.fitted), getattr(fitted.model, "best_estimator_", fitted.model)
    if hasattr(model, "steps"):
        *inner, model = (step for _, step in model.steps)
        steps += [step for step in inner if hasattr(step, "transform")]
    names: Any = np.array(fitted.data.names, dtype=object)
    kept = None
    for step in steps:
        if not hasattr(step, "get_feature_names_out"):
            return kept
        names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        sources = source_columns(names, fitted.data.names)
        if None in sources:  # such as principal components
            return kept
        if any(_selects(part) for part in parts_of(step)):
            kept = _distinct(sources)
    if penalty_of_object(model) == "l1" and hasattr(model, "coef_"):
        return _distinct(source_columns(np.asarray(names)[np.atleast_2d(model.coef_).any(axis=0)], fitted.data.names))
    return kept


def source_columns(names: Sequence[Any], columns: Sequence[str]) -> list[str | None]:
    """The column behind each name that an encoder gave, such as `zone` for `onehot__zone_north`."""
    known = set(columns)

    def source(name: str) -> str | None:
        if name in known:
            return name
        stem = name
        while stem := stem.rpartition("_")[0]:
            if stem in known:
                return stem
        return source(name.partition("__")[2]) if "__" in name else None

    return [source(str(name)) for name in names]


def _selects(part: Any) -> bool:
    if not hasattr(part, "transform"):
        return False
    entry = look_up_object(part)
    return hasattr(part, "get_support") or (entry is not None and entry.kind == "select")


def _distinct(sources: Sequence[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in sources if name is not None))
