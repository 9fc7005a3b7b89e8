"""The slots for a step that is named by its class. It gets the columns that it can take, as in its user's code."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sklearn.utils import get_tags

from colsel_lint.experiments.pipeline.column_state import ColumnState
from colsel_lint.experiments.pipeline.pipeline_context import PipelineContext
from colsel_lint.experiments.pipeline.slot import Factory, Slot, on_categories, on_numbers
from colsel_lint.experiments.results import CannotMeasure

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

_FOR_CATEGORIES = tuple(f"sklearn.preprocessing.{name}Encoder" for name in ("OneHot", "Ordinal", "Label", "Target"))
_FOR_NUMBERS = ("sklearn.impute.", "sklearn.preprocessing.")
_FOR_FRAMES = ("feature_engine.", "category_encoders.")
_FRAME_ENCODERS = ("feature_engine.encoding.", "category_encoders.")
# These hold another transformer, which may do anything.
_FRAME_WRAPPERS = ("feature_engine.wrappers.", "category_encoders.wrapper.")
_MAKE_CATEGORIES = {"return_object", "return_boundaries", "ignore_format", "bin_output"}  # parameters of feature-engine
_SAMPLERS_OF_ANY_COLUMNS = ("RandomOverSampler", "RandomUnderSampler")
_SAMPLERS_OF_CATEGORIES = ("SMOTENC", "SMOTEN")


def class_slots(context: PipelineContext, step: Step, path: str, before: ColumnState) -> list[Slot]:
    make = partial(context.build_class, path)
    if path in _FOR_CATEGORIES:
        after = before.with_dummies() if step.name == "OneHotEncoder" else before.with_codes()
        return [on_categories(make, after)]
    if step.name in _SAMPLERS_OF_ANY_COLUMNS:
        return [Slot(make, before, needs_frame=not before.is_complete_numbers)]
    if step.name in _SAMPLERS_OF_CATEGORIES:
        return [*context.imputing(before), Slot(make, replace(before, has_missing=False), needs_frame=True)]
    if path.startswith(_FOR_FRAMES):
        slot = Slot(make, _after_frame_step(step, path, before), needs_frame=True)
        return [context.beside_forced(slot) if step.selects else slot]

    takes_missing = _takes_missing_values(step, make)
    if path.startswith(_FOR_NUMBERS):
        after = replace(
            before,
            has_missing=before.has_missing and takes_missing and not step.name.endswith("Imputer"),
            is_width_exact=False,
            is_scaled=step.method == "standardize",
        )
        imputing = [] if takes_missing else context.imputing(before)
        return [*imputing, on_numbers(make, before, after)]
    encoding = context.encoding(before, fill=not takes_missing)
    encoded = encoding[-1].after if encoding else before
    slot = Slot(make, encoded.selected())
    return [*encoding, context.beside_forced(slot) if step.selects else slot]


def _takes_missing_values(step: Step, make: Factory) -> bool:
    estimator = make(step.first_values)
    if step.resamples:
        return False
    if not hasattr(estimator, "transform"):
        raise CannotMeasure(f"{step.name} cannot be applied to rows that it was not fitted on")
    return bool(get_tags(estimator).input_tags.allow_nan)


def _after_frame_step(step: Step, path: str, before: ColumnState) -> ColumnState:
    """feature-engine and category_encoders choose their columns themselves, unless a parameter names them."""
    values = step.first_values
    named = values.get("cols") or values.get("variables") or values.get("imputer_dict")
    after = replace(before, is_scaled=False, is_width_exact=False)
    if path.startswith(_FRAME_ENCODERS) and step.name != "RareLabelEncoder":
        after = after.with_dummies(only=[named] if isinstance(named, str) else named)
    if step.name.endswith("Imputer") and step.name != "CategoricalImputer" and not named:
        after = replace(after, has_missing=False)
    if path.startswith("feature_engine.encoding."):  # a level that the training rows lack becomes a missing value
        after = replace(after, has_missing=True)
    searches_columns = "cols" in step.search or "variables" in step.search
    if path.startswith(_FRAME_WRAPPERS) or searches_columns or _MAKE_CATEGORIES.intersection(values):
        after = replace(after, may_have_new_categories=True)
    return after
