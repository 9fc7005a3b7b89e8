"""Gives each step that is named by its class the columns that it can take, as its user must have done."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sklearn.utils import get_tags

from colsel_lint.experiments.pipeline.column_state import ColumnState, Part
from colsel_lint.experiments.pipeline.pipeline_context import Context, on_categories, on_numbers
from colsel_lint.experiments.results import CannotMeasure

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

_FOR_CATEGORIES = tuple(f"sklearn.preprocessing.{name}Encoder" for name in ("OneHot", "Ordinal", "Label", "Target"))
_FOR_NUMBERS = ("sklearn.impute.", "sklearn.preprocessing.")
_FOR_FRAMES = ("feature_engine.", "category_encoders.")
_COPY_ROWS = ("RandomOverSampler", "RandomUnderSampler")  # whatever they hold


def class_step_parts(context: Context, step: Step, path: str, before: ColumnState) -> list[Part]:
    make = partial(context.build_class, path)
    if path in _FOR_CATEGORIES:
        return [on_categories(make, before.encoded() if step.name == "OneHotEncoder" else before.coded())]
    if step.name in _COPY_ROWS:
        return [Part(make, before, needs_frame=not before.plain)]
    if step.name in ("SMOTENC", "SMOTEN"):
        return [*context.imputing(before), Part(make, replace(before, missing=False), needs_frame=True)]
    if path.startswith(_FOR_FRAMES):
        part = Part(make, _after_frame_step(step, path, before), needs_frame=True)
        return [context.beside_forced(part) if step.selects else part]

    made = make(step.first_values)
    if not hasattr(made, "transform") and step.spec.kind != "resample":
        raise CannotMeasure(f"{step.name} cannot be applied to rows that it was not fitted on")
    takes_missing = step.spec.kind != "resample" and get_tags(made).input_tags.allow_nan
    if path.startswith(_FOR_NUMBERS):
        leaves_missing = before.missing and takes_missing and not step.name.endswith("Imputer")
        after = replace(before, missing=leaves_missing, exact=False, scaled=step.method == "standardize")
        return [*([] if takes_missing else context.imputing(before)), on_numbers(make, before, after)]
    added = context.as_numbers(before, fill=not takes_missing)
    part = Part(make, (added[-1].after if added else before).selected())
    return [*added, context.beside_forced(part) if step.selects else part]


def _after_frame_step(step: Step, path: str, before: ColumnState) -> ColumnState:
    """These libraries choose their columns themselves, so little is certain."""
    is_encoder = path.startswith(("category_encoders.", "feature_engine.encoding."))
    after = before.encoded() if is_encoder and step.name != "RareLabelEncoder" else before
    on_some_columns = {"variables", "imputer_dict"}.intersection(step.first_values)
    fills_numbers = step.name.endswith("Imputer") and step.name != "CategoricalImputer" and not on_some_columns
    makes_missing = path.startswith("feature_engine.encoding.")  # for a new level
    missing = makes_missing or (before.missing and not fills_numbers)
    return replace(after, missing=missing, scaled=False, exact=False, opaque=True)
