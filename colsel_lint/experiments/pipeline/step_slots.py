"""The slots for a step that has a short name. A library's own estimator is used wherever one does the job."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import feature_selection

from colsel_lint.experiments.estimators import library_models, preprocessing
from colsel_lint.experiments.estimators.filter_selection import MOST_COLUMNS_FOR_NEIGHBOUR_INFORMATION, family_of
from colsel_lint.experiments.estimators.formula_terms import FormulaSelector
from colsel_lint.experiments.estimators.model_based_selection import MOST_ELIMINATION_ROUNDS, elimination_step
from colsel_lint.experiments.pipeline.class_slots import class_slots
from colsel_lint.experiments.pipeline.column_state import ColumnState
from colsel_lint.experiments.pipeline.named_classes import import_library
from colsel_lint.experiments.pipeline.pipeline_context import PipelineContext
from colsel_lint.experiments.pipeline.slot import Factory, Slot, Values, on_categories, on_numbers
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.sklearn_steps import SMOTE_NEIGHBOURS, Oversample, PlanStep

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

NONZERO = 1e-10  # SelectFromModel's own threshold would drop a column for being in large units
# SMOTE needs neighbours in every training part, and that of a nested search may have under half of a class's rows.
FEWEST_FOR_SMOTE = 3 * SMOTE_NEIGHBOURS
_SELECT_WHOLE_TERMS = ("anova", "correlation", "forward", "backward", "stepwise", "exhaustive")
_BEFORE_FORMULA = ("impute", "woe", "target_encode", "oversample")  # other steps work on its design matrix
_SEEDED = ("lasso", "lasso_cv", "tree_importance", "mutual_info")


def step_slots(context: PipelineContext, step: Step, before: ColumnState) -> list[Slot]:
    """The last slot is the step itself. Any others prepare its columns."""
    if step.resamples and not context.target.classes:
        raise CannotMeasure("resampling needs a target with classes")
    if step.method not in _BEFORE_FORMULA and (design := context.formula_design(before)):
        return [*design, *step_slots(context, step, design[-1].after)]
    if step.path:
        return class_slots(context, step, step.path, before)
    match step.method:
        case "impute" | "standardize":
            after = replace(before, has_missing=False) if step.method == "impute" else replace(before, is_scaled=True)
            return [on_numbers(partial(preprocessing.imputer_or_scaler, step.method), before, after)]
        case "target_encode":
            encoder = partial(preprocessing.target_encoder, context.target.classes, context.seed)
            return [on_categories(lambda values: encoder(smooth=values["smoothing"]), before.with_codes())]
        case "woe":
            return [_plan_step(context, step, before, replace(before.with_codes(), has_missing=False))]
        case "pca":
            return _pca(context, step, before)
        case "oversample":
            return [_oversample(context, before)]
        case "drop_redundant":
            return [context.beside_forced(Slot(partial(_drop_redundant, context), before.selected(), needs_frame=True))]
    return [_selector(context, step, before)]


def _pca(context: PipelineContext, step: Step, before: ColumnState) -> list[Slot]:
    encoding = context.encoding(before, fill=True)
    components = ColumnState(width=before.encoded_width, is_formula_design=before.is_formula_design)
    after = components.selected(step.parameters.get("k"))
    if before.is_width_exact:
        return [*encoding, Slot(partial(preprocessing.pca, most_components=before.encoded_width), after)]
    # `PlanStep` copes with being asked for more components than a selection has left columns.
    return [*encoding, _plan_step(context, step, before, after)]


def _oversample(context: PipelineContext, before: ColumnState) -> Slot:
    samplers, seed = import_library("imblearn.over_sampling"), context.seed
    # The first fold in time may have hardly any rows of the rarer class.
    has_enough_rows = context.target.rows_of_rarest_class > FEWEST_FOR_SMOTE and not context.has_time_folds
    if before.is_complete_numbers and has_enough_rows and not context.formula:
        sampler_of = {"random": samplers.RandomOverSampler, "smote": samplers.SMOTE}
        return Slot(lambda values: sampler_of[values["strategy"]](random_state=seed), before)
    return Slot(lambda values: Oversample(strategy=values["strategy"], seed=seed), before, needs_frame=True)


def _drop_redundant(context: PipelineContext, values: Values) -> Any:
    if context.drop_redundant is None:
        raise CannotMeasure("the step drop_redundant cannot be replayed")
    return context.drop_redundant(**{name: value for name, value in values.items() if value is not None})


def _selector(context: PipelineContext, step: Step, before: ColumnState) -> Slot:
    k = step.parameters.get("k")
    after = before.selected(k + len(context.force) if k else None)
    if before.is_formula_design and step.method in _SELECT_WHOLE_TERMS:
        return Slot(partial(_formula_selector, context, step, before), after, needs_frame=True)
    needs_own_selector = context.force or context.has_weights or context.has_offset or context.family
    if before.is_complete_numbers and not needs_own_selector:
        make = _library_filter(context, step, before) or _library_model_selector(context, step, before)
        if make:
            return Slot(make, after)
    notes = []
    if step.method == "mutual_info" and before.width > MOST_COLUMNS_FOR_NEIGHBOUR_INFORMATION:
        notes.append("with mutual information from binned columns")
    if step.method == "rfe" and elimination_step(before.width, k or before.width // 2) > 1:
        notes.append(f"with at most {MOST_ELIMINATION_ROUNDS} rounds of elimination")
    # On a wide table, scikit-learn's checks of a DataFrame take longer than the fits.
    needs_frame = before.has_categories or bool(context.force)
    return replace(_plan_step(context, step, before, after), notes=tuple(notes), needs_frame=needs_frame)


def _library_filter(context: PipelineContext, step: Step, before: ColumnState) -> Factory | None:
    """scikit-learn's filter, where it does just what the short name says."""
    classes, method = context.target.classes, step.method
    given = {name for name, value in step.first_values.items() if value is not None}
    if method == "variance" and "k" not in given:
        return lambda values: feature_selection.VarianceThreshold(values["threshold"])
    if method == "anova" or (method == "correlation" and classes <= 2):
        f_test = feature_selection.f_classif if classes else feature_selection.f_regression
        if given == {"k"}:
            return lambda values: feature_selection.SelectKBest(f_test, k=values["k"])
        if given == {"p_value"}:
            return lambda values: feature_selection.SelectFpr(f_test, alpha=values["p_value"])
    if method == "mutual_info" and given == {"k"} and before.width <= MOST_COLUMNS_FOR_NEIGHBOUR_INFORMATION:
        estimate = feature_selection.mutual_info_classif if classes else feature_selection.mutual_info_regression
        return lambda values: feature_selection.SelectKBest(partial(estimate, random_state=context.seed), k=values["k"])
    return None


def _library_model_selector(context: PipelineContext, step: Step, before: ColumnState) -> Factory | None:
    """scikit-learn's `RFE` or `SelectFromModel`, where it does just what the short name says."""
    method = step.method
    if method == "rfe" and before.is_scaled and before.width <= MOST_ELIMINATION_ROUNDS:
        ridge = partial(library_models.linear, 1.0, 0, context.target.classes, before.width, context.seed)
        return lambda values: feature_selection.RFE(ridge(), n_features_to_select=values["k"])
    largest_k = max(step.search.get("k", [step.parameters.get("k") or 0]))
    certain_width = before.width if before.is_width_exact else 0
    if largest_k > certain_width:  # SelectFromModel refuses to keep more columns than it gets
        return None
    has_penalty = step.first_values.get("alpha") is not None
    if method in ("lasso_cv", "tree_importance") or (method == "lasso" and has_penalty):
        return partial(_select_from_model, context, method, before.width)
    return None


def _select_from_model(context: PipelineContext, method: str, width: int, values: Values) -> Any:
    classes, seed, k = context.target.classes, context.seed, values["k"]
    if method == "tree_importance":
        forest = library_models.forest(values["trees"], classes, seed)
        return feature_selection.SelectFromModel(forest, threshold=-np.inf if k else None, max_features=k)
    if method == "lasso_cv":
        lasso = library_models.cross_validated_lasso(classes, seed)
    else:
        lasso = library_models.linear(values["alpha"], 1, classes, width, seed)
    return feature_selection.SelectFromModel(lasso, threshold=NONZERO, max_features=k)


def _plan_step(context: PipelineContext, step: Step, before: ColumnState, after: ColumnState) -> Slot:
    """`PlanStep` is told only what bears on its method, since `suggest` prints it."""
    options: dict[str, Any] = {"classes": bool(context.target.classes) and step.spec.sees_target}
    if step.selects:
        options |= {"family": context.family, "force": context.forced(before) or ()}
    if step.method in _SEEDED:
        options["seed"] = context.seed
    return Slot(lambda values: PlanStep(step.method, **values, **options), after, needs_frame=True)


def _formula_selector(context: PipelineContext, step: Step, before: ColumnState, values: Values) -> FormulaSelector:
    assert context.formula
    method: Any = "univariable" if step.spec.kind == "filter" else step.method
    family = context.family or family_of(context.target.classes)
    force = context.forced(before) or ()
    return FormulaSelector(context.formula.text, method, dot=context.dot, family=family, force=force, **values)
