"""Follows the names of columns through a fitted pipeline, to tell which of the table's columns it kept."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from colsel_lint.experiments.evaluation.fitting import Fitted, parts_of
from colsel_lint.libraries import look_up_object
from colsel_lint.plan.methods.penalties import penalty_of_object


def kept_columns(fitted: Fitted) -> tuple[str, ...] | None:
    """The table's columns that the last selection left. None if nothing selects among them."""
    steps, model = list(fitted.training.fitted), getattr(fitted.model, "best_estimator_", fitted.model)
    if hasattr(model, "steps"):
        *inner, model = (step for _, step in model.steps)
        steps += [step for step in inner if hasattr(step, "transform")]
    names: Any = np.array(fitted.data.names, dtype=object)
    known: dict[str, Sequence[str]] = {name: (name,) for name in fitted.data.names}
    kept = None
    for step in steps:
        if not hasattr(step, "get_feature_names_out"):
            return kept
        names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        known |= getattr(step, "source_columns_", {})  # of the terms of a formula
        sources = _sources(names, known)
        if sources is None:  # such as principal components
            return kept
        if any(_selects(part) for part in parts_of(step)):
            kept = sources
    if penalty_of_object(model) == "l1" and hasattr(model, "coef_"):
        return _sources(np.asarray(names)[np.atleast_2d(model.coef_).any(axis=0)], known)
    return kept


def _sources(names: Iterable[Any], known: Mapping[str, Sequence[str]]) -> tuple[str, ...] | None:
    """The table's columns behind these names, or None if one has no known source."""
    found = [_source(str(name), known) for name in names]
    return None if () in found else tuple(dict.fromkeys(column for columns in found for column in columns))


def _source(name: str, known: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """Encoders add to a name at both ends: `onehot__zone_north` comes from `zone`."""
    stem = name
    while stem:
        if stem in known:
            return known[stem]
        stem = stem.rpartition("_")[0]
    # An imputer's `missingindicator_age` comes from `age`.
    rest = name.partition("__")[2] if "__" in name else name.partition("missingindicator_")[2]
    return _source(rest, known) if rest else ()


def _selects(part: Any) -> bool:
    if not hasattr(part, "transform"):
        return False
    entry = look_up_object(part)
    return hasattr(part, "get_support") or (entry is not None and entry.kind == "select")
