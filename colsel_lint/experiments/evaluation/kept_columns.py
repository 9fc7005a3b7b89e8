"""Follows the names of columns through a fitted pipeline, to tell which of the table's columns it kept."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from colsel_lint.experiments.evaluation.estimator_traits import parts_of
from colsel_lint.experiments.evaluation.fitting import FittedPipeline
from colsel_lint.libraries import look_up_object
from colsel_lint.plan.methods.penalties import penalty_of_object

Sources = Mapping[str, Sequence[str]]  # for the name of a column in the pipeline, the table's columns behind it


def kept_columns(fitted: FittedPipeline) -> tuple[str, ...] | None:
    """The table's columns that the last selection left. None if nothing selects among them."""
    transformers, model = _transformers_and_model(fitted)
    names: Any = np.array(fitted.data.names, dtype=object)
    sources: dict[str, Sequence[str]] = {name: (name,) for name in fitted.data.names}
    kept = None
    for step in transformers:
        if not hasattr(step, "get_feature_names_out"):
            return kept
        names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        sources |= getattr(step, "source_columns_", {})  # `FormulaDesign` gives those of its terms
        columns = _table_columns(names, sources)
        if columns is None:  # as for principal components
            return kept
        if any(_is_selector(part) for part in parts_of(step)):
            kept = columns
    if penalty_of_object(model) == "l1" and hasattr(model, "coef_"):
        is_nonzero = np.atleast_2d(model.coef_).any(axis=0)
        return _table_columns(np.asarray(names)[is_nonzero], sources)
    return kept


def _transformers_and_model(fitted: FittedPipeline) -> tuple[list[Any], Any]:
    """With those inside the model, if that is a search or a pipeline itself."""
    transformers = list(fitted.training.transformers)
    model = getattr(fitted.model, "best_estimator_", fitted.model)
    if hasattr(model, "steps"):
        *inner, model = (step for _, step in model.steps)
        transformers += [step for step in inner if hasattr(step, "transform")]
    return transformers, model


def _table_columns(names: Iterable[Any], sources: Sources) -> tuple[str, ...] | None:
    """The table's columns behind these names, or None if one has no known source."""
    found = [_sources_of(str(name), sources) for name in names]
    if not all(found):
        return None
    return tuple(dict.fromkeys(column for columns in found for column in columns))


def _sources_of(name: str, sources: Sources) -> Sequence[str]:
    """Steps add to a name at both ends: `onehot__zone_north` and `missingindicator_zone` come from `zone`."""
    stem = name
    while stem:
        if stem in sources:
            return sources[stem]
        stem = stem.rpartition("_")[0]
    end_of_prefix = "__" if "__" in name else "missingindicator_"
    without_prefix = name.partition(end_of_prefix)[2]
    return _sources_of(without_prefix, sources) if without_prefix else ()


def _is_selector(part: Any) -> bool:
    if not hasattr(part, "transform"):
        return False
    entry = look_up_object(part)
    return hasattr(part, "get_support") or (entry is not None and entry.kind == "select")
