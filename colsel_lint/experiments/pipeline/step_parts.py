"""The estimators behind the short names of steps: a library's own wherever one does the job.

Each function gives the parts for one step, of which the last is the step itself.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import feature_selection

from colsel_lint.experiments.estimators import library_models, preprocessing
from colsel_lint.experiments.estimators.formula_terms import FormulaSelector
from colsel_lint.experiments.estimators.model_based_selection import elimination_step
from colsel_lint.experiments.pipeline.class_parts import class_step_parts
from colsel_lint.experiments.pipeline.column_state import ColumnState, Part, Values
from colsel_lint.experiments.pipeline.named_classes import import_library
from colsel_lint.experiments.pipeline.pipeline_context import Context, on_categories, on_numbers
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.sklearn_steps import SMOTE_NEIGHBOURS, Oversample, PlanStep
from colsel_lint.experiments.stepwise import Selection
from colsel_lint.experiments.studies.budget import MOST_ELIMINATION_ROUNDS, MOST_NEIGHBOUR_INFORMATION

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

NONZERO = 1e-10  # SelectFromModel's own threshold would drop a column for being in large units
# SMOTE needs neighbours in every training part, and that of a nested search may have under half of a class's rows.
FEWEST_FOR_SMOTE = 3 * SMOTE_NEIGHBOURS
_BY_TERMS = ("anova", "correlation", "forward", "backward", "stepwise", "exhaustive")
_BEFORE_FORMULA = ("impute", "woe", "target_encode", "oversample")  # other steps work on its design matrix
_SEEDED = ("lasso", "lasso_cv", "tree_importance", "mutual_info")


def step_parts(context: Context, step: Step, before: ColumnState) -> list[Part]:
    if step.spec.kind == "resample" and not context.target.classes:
        raise CannotMeasure("resampling needs a target with classes")
    if step.method not in _BEFORE_FORMULA and (design := context.formula_design(before)):
        return [*design, *step_parts(context, step, design[-1].after)]
    if step.path:
        return class_step_parts(context, step, step.path, before)
    if step.method == "oversample":
        return [_oversample(context, before)]
    if step.method == "drop_redundant":
        return [context.beside_forced(Part(partial(_drop_redundant, context), before.selected(), needs_frame=True))]
    return [_selector(context, step, before)] if step.selects else _preparation(context, step, before)


def _preparation(context: Context, step: Step, before: ColumnState) -> list[Part]:
    if step.method == "woe":
        after = replace(before.coded(), missing=False)
        return [Part(partial(_plan_step, context, step, before), after, needs_frame=True)]
    if step.method == "target_encode":
        encoder = partial(preprocessing.target_encoder, context.target.classes, context.seed)
        return [on_categories(lambda values: encoder(smooth=values["smoothing"]), before.coded())]
    if step.method == "pca":
        width, added = before.width + before.dummies, context.as_numbers(before, fill=True)
        after = ColumnState(width=width, terms=before.terms).selected(step.parameters.get("k"))
        if before.exact:
            return [*added, Part(partial(preprocessing.pca, most_components=width), after)]
        # It may be asked for more components than a selection leaves columns.
        return [*added, Part(partial(_plan_step, context, step, before), after, needs_frame=True)]
    after = replace(before, missing=False) if step.method == "impute" else replace(before, scaled=True)
    return [on_numbers(partial(preprocessing.numeric_step, step.method), before, after)]


def _selector(context: Context, step: Step, before: ColumnState) -> Part:
    k = step.parameters.get("k")
    after = before.selected(k and k + len(context.force))
    if before.terms and step.method in _BY_TERMS:
        return Part(partial(_formula_selector, context, step, before), after, needs_frame=True)
    is_usual = before.plain and not (context.force or context.has_weights or context.has_offset or context.family)
    if is_usual and (make := _library_selector(context, step, before)):
        return Part(make, after)
    notes = []
    if step.method == "mutual_info" and before.width > MOST_NEIGHBOUR_INFORMATION:
        notes.append("with mutual information from binned columns")
    if step.method == "rfe" and elimination_step(before.width, k or before.width // 2) > 1:
        notes.append(f"with at most {MOST_ELIMINATION_ROUNDS} rounds of elimination")
    return Part(partial(_plan_step, context, step, before), after, needs_frame=True, notes=tuple(notes))


def _library_selector(context: Context, step: Step, before: ColumnState) -> Callable[[Values], Any] | None:
    """scikit-learn's selector, where it does just what the short name says."""
    classes, seed, method = context.target.classes, context.seed, step.method
    given = {name for name, value in step.first_values.items() if value is not None}
    if method == "variance" and "k" not in given:
        return lambda values: feature_selection.VarianceThreshold(values["threshold"])
    if method == "anova" or (method == "correlation" and classes <= 2):
        test = feature_selection.f_classif if classes else feature_selection.f_regression
        if given == {"k"}:
            return lambda values: feature_selection.SelectKBest(test, k=values["k"])
        if given == {"p_value"}:
            return lambda values: feature_selection.SelectFpr(test, alpha=values["p_value"])
    if method == "mutual_info" and given == {"k"} and before.width <= MOST_NEIGHBOUR_INFORMATION:
        estimate = feature_selection.mutual_info_classif if classes else feature_selection.mutual_info_regression
        return lambda values: feature_selection.SelectKBest(partial(estimate, random_state=seed), k=values["k"])
    if method == "rfe" and before.scaled and before.width <= MOST_ELIMINATION_ROUNDS:
        ridge = partial(library_models.linear, 1.0, 0, classes, before.width, seed)
        return lambda values: feature_selection.RFE(ridge(), n_features_to_select=values["k"])
    most_wanted = max(step.search.get("k", [step.parameters.get("k") or 0]))
    if most_wanted > (before.width if before.exact else 0):  # SelectFromModel refuses to keep more than it gets
        return None
    if method in ("lasso_cv", "tree_importance") or (method == "lasso" and "alpha" in given):
        return partial(_select_from_model, context, method, before.width)
    return None


def _select_from_model(context: Context, method: str, width: int, values: Values) -> Any:
    classes, seed, k = context.target.classes, context.seed, values["k"]
    if method == "tree_importance":
        model, threshold = library_models.forest(values["trees"], classes, seed), -np.inf if k else None
    elif method == "lasso_cv":
        model, threshold = library_models.cross_validated_lasso(classes, seed), NONZERO
    else:
        model, threshold = library_models.linear(values["alpha"], 1, classes, width, seed), NONZERO
    return feature_selection.SelectFromModel(model, threshold=threshold, max_features=k)


def _plan_step(context: Context, step: Step, before: ColumnState, values: Values) -> PlanStep:
    """It is told only what bears on its method, since `suggest` prints it."""
    options: dict[str, Any] = {"classes": bool(context.target.classes) and step.spec.sees_target}
    if step.selects:
        options |= {"family": context.family, "force": context.forced(before) or ()}
    if step.method in _SEEDED:
        options["seed"] = context.seed
    return PlanStep(step.method, **values, **options)


def _formula_selector(context: Context, step: Step, before: ColumnState, values: Values) -> FormulaSelector:
    assert context.formula
    method: Any = "univariable" if step.method in ("anova", "correlation") else step.method
    family = context.family or {0: "gaussian", 2: "binomial"}.get(context.target.classes, "multinomial")
    return FormulaSelector(context.formula, Selection(method, **values), family, context.forced(before))  # type: ignore[arg-type]


def _drop_redundant(context: Context, values: Values) -> Any:
    if context.drop_redundant is None:
        raise CannotMeasure("the step drop_redundant cannot be replayed")
    return context.drop_redundant(**{name: value for name, value in values.items() if value is not None})


def _oversample(context: Context, before: ColumnState) -> Part:
    samplers = import_library("imblearn.over_sampling")
    if before.plain and not context.formula and context.target.rarest_class > FEWEST_FOR_SMOTE:
        kinds = {"random": samplers.RandomOverSampler, "smote": samplers.SMOTE}
        return Part(lambda values: kinds[values["strategy"]](random_state=context.seed), before)
    return Part(lambda values: Oversample(strategy=values["strategy"], seed=context.seed), before, needs_frame=True)
