"""Makes a `Study` of a plan and its table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from colsel_lint.experiments.evaluation.holdout_scheme import HoldoutScheme, stable_repeats
from colsel_lint.experiments.evaluation.splitter import Splitter
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.pipeline.column_state import ColumnState
from colsel_lint.experiments.pipeline.named_classes import class_is_classifier
from colsel_lint.experiments.pipeline.pipeline_context import Context
from colsel_lint.experiments.pipeline.plan_pipeline import PlanPipeline
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.target_coding import Target, read_target
from colsel_lint.experiments.studies.budget import Size, Workload
from colsel_lint.experiments.studies.study import Fault, Pipelines
from colsel_lint.models.design import learn_coding, response
from colsel_lint.plan.formula import Formula, formula_for
from colsel_lint.plan.methods.short_names import MODELS, STEPS
from colsel_lint.plan.procedure import Step, Validation
from colsel_lint.words import count, listing

BARE_ROWS = 2_000  # with no step or model to replay, a quick linear fit answers what is asked
ROWS_PER_COLUMN = 5  # with fewer, least squares overfits, and ridge stands in
SPARSE_WIDTH = 100  # sparse dummies cost about as much as this many columns


class ResolvedPlan:
    """Everything about the replay of a plan that follows from the table's profile, before any row is drawn."""

    def __init__(self, inputs: Inputs, *, to_fit: bool = True, marks_missing: bool = False) -> None:
        """`to_fit` is False where the pipeline is only printed, so that it cannot be too large.

        `marks_missing` flags the values that are imputed without the plan saying so. A stand-in always does.
        """
        if inputs.roles.target is None:
            raise CannotMeasure("no target was given")
        self.formula = formula_for(inputs.roles, inputs.table.columns) if inputs.roles.formula else None
        if self.formula:  # it may use the group or the time as well
            inputs = replace(inputs, features=self.formula.columns)
        if not inputs.features:
            raise CannotMeasure("there are no usable features")
        self.inputs, self.procedure, self.to_fit = inputs, inputs.procedure, to_fit
        self.steps = {index: step for index, step in enumerate(self.procedure.steps) if step.replayable}
        self.declared_model = self.procedure.model if self.procedure.can_replay_model else None
        self.marks_missing = marks_missing or self.declared_model is None
        if to_fit:
            self._refuse_unknown_choices()
            self._refuse_idle_encoders()

    @cached_property
    def target(self) -> Target:
        inputs, model = self.inputs, self.declared_model
        assert inputs.roles.target
        is_classifier = class_is_classifier(model.path, model.first_values) if model and model.path else None
        return read_target(
            inputs.labels,
            inputs.roles.target,
            self.procedure,
            is_classifier=is_classifier,
            positive=inputs.roles.positive,
        )

    @cached_property
    def validation(self) -> Validation:
        """The plan's; or else folds that suit the rows."""
        roles, usual = self.inputs.roles, "stratified" if self.target.classes else "kfold"
        method: Any = "time" if roles.time else "group" if roles.group else usual
        return self.procedure.validation or Validation(location=self.procedure.location, method=method)

    @property
    def metric(self) -> str:
        is_survival = self.model.method == "cox" or self.inputs.roles.event is not None
        if is_survival != (self.model.method == "cox"):
            raise CannotMeasure("censored times are replayed only with a cox model")
        if self.validation.metric and is_survival != (self.validation.metric == "concordance"):
            raise CannotMeasure("a cox model is scored by concordance, and no other model is")
        if self.validation.metric or is_survival:
            return self.validation.metric or "concordance"
        if not self.target.classes:
            return "r2"
        return "accuracy" if self.procedure.model or self.target.classes > 2 else "roc_auc"

    @cached_property
    def model(self) -> Step:
        """The plan's model, or a linear one that stands in for it."""
        if self.declared_model:
            return self.declared_model
        if self.inputs.roles.event:
            return self._part("cox", {})
        if self.inputs.roles.offset:
            raise CannotMeasure("no model is named, and what an offset does depends on it")
        layout = ColumnState.of(self.inputs.table, self.inputs.features)
        is_tall = (layout.width + layout.dummies) * ROWS_PER_COLUMN <= min(self.inputs.table.rows, BARE_ROWS)
        return self._part("ols", {}) if is_tall and not self.target.classes else self.ridge[1]

    @cached_property
    def ridge(self) -> tuple[Step, Step]:
        """A scaler and a ridge model. For a number, the penalty is tuned on the training rows."""
        scaler = Step(spec=STEPS["standardize"], name="standardize", key="scale", location=self.procedure.location)
        if self.target.classes:
            return scaler, replace(self._part("ridge", {"alpha": 1.0}), name="logistic regression", penalty="l2")
        alphas = tuple(np.logspace(-2, 5, 15).tolist())
        return scaler, replace(self._part("ridge", {"alphas": alphas}), path="sklearn.linear_model.RidgeCV")

    def _part(self, method: str, parameters: dict[str, Any]) -> Step:
        name = "least squares" if method == "ols" else method
        return Step(
            spec=MODELS[method], name=name, key="model", location=self.procedure.location, parameters=parameters
        )

    @cached_property
    def _replayed(self) -> list[Step]:
        """The steps, and the scaler that a ridge which stands in needs."""
        return [*self.steps.values(), *([self.ridge[0]] if self.model is self.ridge[1] else [])]

    def pipeline(self, features: Sequence[str], steps: Sequence[Step], model: Step) -> PlanPipeline:
        inputs, roles = self.inputs, self.inputs.roles
        context = Context(
            target=self.target,
            features=features,
            model=model,
            force=[name for name in roles.force if name in features],
            formula=self.formula,
            has_weights=bool(roles.weights),
            has_offset=bool(roles.offset),
            marks_missing=self.marks_missing,
            drop_redundant=inputs.drop_redundant,
            seed=inputs.seed,
        )
        return PlanPipeline.of(steps, context, ColumnState.of(inputs.table, features, inputs.test_table))

    @cached_property
    def full_pipeline(self) -> PlanPipeline:
        return self.pipeline(self.inputs.features, self._replayed, self.model)

    def pipeline_on(self, features: Sequence[str]) -> PlanPipeline:
        if tuple(features) == tuple(self.inputs.features):
            return self.full_pipeline
        return self.pipeline(features, self._replayed, self.model)

    def pipelines(self, features: Sequence[str]) -> Pipelines:
        exposed: dict[Fault, tuple[Step, str]] = {
            index: (step, self.procedure.rows_of(step)) for index, step in self.steps.items() if self.exposes(step)
        }
        return self.pipeline_on(features).pipelines(self.size.candidates, self.inputs.seed, exposed)

    def exposes(self, step: Step) -> bool:
        rows = self.procedure.rows_of(step)
        saw_scored_rows = rows == "all" or (rows == "non-test" and self.procedure.reporting.score != "test")
        return saw_scored_rows and (step.spec.learns or step.spec.kind == "resample")

    @property
    def _searched(self) -> int:
        return prod(len(values) for part in (*self._replayed, self.model) for values in part.search.values())

    @property
    def _one_split(self) -> bool:
        return self.procedure.reporting.score == "test" or self.validation.method == "holdout"

    @cached_property
    def workload(self) -> Workload:
        validation = self.validation
        return Workload(
            parts=[*self._replayed, self.model],
            exposed=[self.exposes(step) for step in self.steps.values()],
            splits=1 if self._one_split else validation.folds,
            inner_splits=1 if validation.method == "holdout" else validation.folds,
            nested=not self.unnested,
        )

    @cached_property
    def size(self) -> Size:
        """What is replayed, after any cuts."""
        table, pipeline = self.inputs.table, self.full_pipeline
        layout = ColumnState.of(table, self.inputs.features)
        rows = table.rows if self.steps or self.declared_model else min(table.rows, BARE_ROWS)
        encodes_by_target = any(step.method in ("target_encode", "woe") for step in list(self.steps.values())[:2])
        dummies = min(layout.dummies, SPARSE_WIDTH) if pipeline.sparse or encodes_by_target else layout.dummies
        size = Size(rows, layout.width, self.target.classes, self._searched, dummies, not pipeline.takes_arrays)
        return self.workload.affordable(size, refuse=self.to_fit)

    @cached_property
    def scheme(self) -> HoldoutScheme:
        validation, score = self.validation, self.procedure.reporting.score
        kind: Any = validation.method if validation.method in ("stratified", "group", "time") else "kfold"
        share = 1 / validation.folds if validation.method == "holdout" else None
        scored_share = (validation.test_size if score == "test" else share) or 1.0
        wanted = validation.repeats or stable_repeats(self.size.rows * scored_share)
        repeats = self.workload.affordable_repeats(self.size, wanted, asked_for=validation.repeats is not None)
        splitter = Splitter(
            kind=kind, folds=validation.folds, share=share, repeats=repeats, gap=validation.gap, seed=self.inputs.seed
        )
        return HoldoutScheme(
            splitter=splitter, score="cv" if score == "none" else score, test_share=validation.test_size
        )

    @property
    def unnested(self) -> bool:
        score, validation = self.procedure.reporting.score, self.validation
        return validation.test_uses > 1 if score == "test" else score != "train" and not validation.nested

    def for_formula(self, formula: Formula, data: Dataset, notes: list[str]) -> Dataset:
        """With the response as the formula computes it, and only the complete rows, as in statsmodels and R."""
        if not data.classes and formula.response.column is None:
            data = data.with_target(response(formula, {formula.target: data.y}))
            notes.append(f"on the scale of {formula.response.name}")
        methods, frame = {step.method for step in self.steps.values()}, data.X
        if "woe" in methods:
            return data.take(np.flatnonzero(np.isfinite(data.y)))
        if "impute" in methods:
            frame = frame.fillna(frame.median(numeric_only=True))
        complete = np.isfinite(learn_coding(formula, frame).matrix(frame)).all(axis=1) & np.isfinite(data.y)
        if not complete.all():
            notes.append(f"without the {count(int((~complete).sum()), 'row')} for which the formula has no value")
        return data.take(np.flatnonzero(complete))

    def simplifications(self, data: Dataset, has_leaks: bool) -> Iterator[str]:
        validation, roles = self.validation, self.inputs.roles
        if self.size.candidates < self._searched:
            yield f"with {self.size.candidates:,} of {self._searched:,} candidates"
        if (validation.repeats or 1) > self.scheme.splitter.repeats:
            yield f"with {self.scheme.splitter.repeats} of {validation.repeats} repeats"
        if any(part.params for part in (*self.steps.values(), self.model)):
            yield "without the params beside a short name"
        if validation.test_uses > 1 and self.procedure.reporting.score == "test" and has_leaks:
            yield "without the other choices made on the test rows"
        columns = self.inputs.table.columns.values()
        varied = [c.name for c in columns if roles.role_of(c.name) == "feature" and c.low < c.high]
        if unused := sorted(set(varied).difference(data.names)):
            yield f"without {listing(unused, most=3)} (identifiers or free text)"
        yield from self.full_pipeline.notes
        if any(
            step.method == "target_encode" and not step.is_class and self.exposes(step) for step in self.steps.values()
        ):
            yield "with each row's own target in the declared encoding"
        if roles.weights:
            yield "with weights in the fits but not in the score"
        if not self.declared_model:
            yield f"with {self.model.name}"

    def irreparable(self, undone: Sequence[Step], has_leaks: bool) -> str | None:
        """Why there can be no corrected score, if so."""
        procedure, validation = self.procedure, self.validation
        if undone:
            return f"the {listing([step.name for step in undone])} step is already in the table and cannot be undone"
        if has_leaks:
            return None
        # Choices that were compared on the scored rows, but that the plan does not spell out, cannot be made afresh.
        if self._one_split and validation.test_uses > procedure.candidates:
            return f"the {validation.test_uses:,} choices made on the test rows cannot be replayed"
        if procedure.candidates > self._searched == 1 and procedure.reporting.score == "cv" and not validation.nested:
            return "a search in params is replayed only when method is the full name of a class"
        return None

    def _refuse_idle_encoders(self) -> None:
        """With no column to encode, a leak would be measured as harmless."""
        has_categories = ColumnState.of(self.inputs.table, self.inputs.features).categories
        for step in self.steps.values():
            names_columns = {"cols", "variables"}.intersection(step.first_values)
            if step.method == "target_encode" and not has_categories and not names_columns:
                raise CannotMeasure(
                    f"no feature is a category, so {step.name} has nothing to encode; "
                    "list its column under categorical, or take it out of exclude"
                )
            has_categories |= step.name.endswith("Discretiser")  # feature-engine's can return categories

    def _refuse_unknown_choices(self) -> None:
        for step in self.procedure.steps:
            k = step.parameters.get("k")
            if step.selects and not step.replayable and isinstance(k, int) and k < len(self.inputs.features):
                raise CannotMeasure(f"the plan does not say which {k} columns {step.name} kept; list them as features")
