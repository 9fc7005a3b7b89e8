"""The slots for a plan's model: the model itself, after the encoding and imputing that it needs."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from colsel_lint.experiments.estimators import library_models
from colsel_lint.experiments.estimators.likelihood_models import BinaryRegression, Regression
from colsel_lint.experiments.pipeline.column_state import ColumnState
from colsel_lint.experiments.pipeline.pipeline_context import PipelineContext
from colsel_lint.experiments.pipeline.slot import Slot, Values
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.plan.methods.classes import BOOSTERS

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

FEWEST_SPARSE_DUMMIES = 300  # below this, a dense matrix is the quicker
_FITTED_BY_NEWTON = ("logistic", "poisson", "gamma")


def model_slots(context: PipelineContext, before: ColumnState) -> list[Slot]:
    if design := context.formula_design(before):
        return [*design, *model_slots(context, design[-1].after)]
    step = context.model
    make = partial(_make_model, context, before.encoded_width)
    model = make(step.first_values)
    if context.has_weights and not has_fit_parameter(model, "sample_weight"):
        raise CannotMeasure(f"{step.name} cannot be fitted with weights")
    if takes_categories(step) and before.has_categories:
        return [Slot(make, before, needs_frame=True)]
    if step.path and step.path.rpartition(".")[0] in BOOSTERS:
        return [*context.encoding(before, fill=False), Slot(make, before)]

    accepts = get_tags(model).input_tags
    # Trees take missing values, but not in a sparse matrix.
    sparse = before.dummies >= FEWEST_SPARSE_DUMMIES and accepts.sparse and not accepts.allow_nan
    # Without a penalty, a full set of dummies and the intercept have no single solution.
    drop_first = step.method in _FITTED_BY_NEWTON and not step.penalty and not step.is_class
    encoding = context.encoding(before, fill=not accepts.allow_nan, sparse=sparse, drop_first=drop_first)
    return [*encoding, Slot(make, replace(before, is_sparse=sparse))]


def takes_categories(model: Step) -> bool:
    """Whether a model that is named by its class handles categories itself, as it would in its user's code."""
    if not model.is_class:
        return False
    if model.name.startswith(("LGBM", "HistGradientBoosting")):
        return True
    return bool(model.first_values.get("enable_categorical") or model.first_values.get("cat_features"))


def _make_model(context: PipelineContext, width: int, values: Values) -> Any:
    step, classes = context.model, context.target.classes
    if context.family and classes:
        raise CannotMeasure(f"a {step.method} model needs a numeric target")
    if context.has_offset or context.family in ("negative_binomial", "cox"):
        model = _likelihood_model(context)
    elif step.path:
        return context.build_class(step.path, values)
    else:
        model = library_models.model_of(step.method, values, classes, width, context.seed)
    if context.formula and not context.formula.intercept and "fit_intercept" in model.get_params():
        model.set_params(fit_intercept=False)
    return model


def _likelihood_model(context: PipelineContext) -> Any:
    step, classes = context.model, context.target.classes
    if not step.is_class and not step.penalty:
        if step.method == "logistic" and classes == 2:
            return BinaryRegression("binomial")
        if (context.family or step.method == "ols") and not classes:
            return Regression(context.family or "gaussian")
    raise CannotMeasure(f"{step.name} cannot be fitted with an offset")
