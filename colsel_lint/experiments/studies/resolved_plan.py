"""A plan with all that it leaves open decided: the kind of target, the model, the metric, the folds and the size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from colsel_lint.experiments.evaluation.holdout_scheme import HoldoutScheme, stable_repeats
from colsel_lint.experiments.evaluation.pipelines import Fault, Pipelines
from colsel_lint.experiments.evaluation.splitter import Splitter, SplitterKind
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.pipeline.column_state import ColumnState
from colsel_lint.experiments.pipeline.named_classes import class_is_classifier
from colsel_lint.experiments.pipeline.pipeline_context import PipelineContext
from colsel_lint.experiments.pipeline.plan_pipeline import PlanPipeline
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.target_coding import TargetCoding, read_target
from colsel_lint.experiments.studies.budget import Workload
from colsel_lint.experiments.studies.fit_costs import Size
from colsel_lint.plan.formula import formula_for
from colsel_lint.plan.methods.short_names import MODELS, STEPS
from colsel_lint.plan.procedure import Splitting, Step, Validation

ROWS_WITHOUT_A_PROCEDURE = 2_000  # with no step or model to replay, a quick linear fit answers what is asked
ROWS_PER_COLUMN = 5  # with fewer, least squares overfits, and ridge is the default model
SPARSE_WIDTH = 100  # sparse dummies cost about as much as this many columns
RIDGE_PENALTIES = tuple(np.logspace(-2, 5, 8).tolist())  # the score changes little within a factor of ten


class ResolvedPlan:
    """Everything here follows from the table's profile, before any row is drawn."""

    def __init__(self, inputs: Inputs, *, to_fit: bool = True, marks_missing: bool = False) -> None:
        """`to_fit` is False where the pipeline is only printed, so that it cannot be too large.

        `marks_missing` adds a flag for each column that is imputed without the plan saying so. With a default model,
        that is always done.
        """
        if inputs.roles.target is None:
            raise CannotMeasure("no target was given")
        self.formula = formula_for(inputs.roles, inputs.table.columns) if inputs.roles.formula else None
        if self.formula:  # it may use the group or the time as well
            inputs = replace(inputs, features=self.formula.columns)
        if not inputs.features:
            raise CannotMeasure("there are no usable features")
        self.inputs = inputs
        self.procedure = inputs.procedure
        self.to_fit = to_fit
        self.steps = {position: step for position, step in enumerate(self.procedure.steps) if step.replayable}
        self.declared_model = self.procedure.model if self.procedure.can_replay_model else None
        self.marks_missing = marks_missing or self.declared_model is None
        self._columns = ColumnState.of(inputs.table, inputs.features)
        if to_fit:
            self._refuse_unlisted_selections()
            self._refuse_encoders_without_categories()

    @cached_property
    def target(self) -> TargetCoding:
        labels, roles, model = self.inputs.labels, self.inputs.roles, self.declared_model
        assert roles.target
        is_classifier = class_is_classifier(model.path, model.first_values) if model and model.path else None
        return read_target(labels, roles.target, self.procedure, is_classifier=is_classifier, positive=roles.positive)

    @cached_property
    def validation(self) -> Validation:
        """The plan's, or else folds that suit the rows."""
        if self.procedure.validation:
            return self.procedure.validation
        method: Splitting = "kfold"
        if self.inputs.roles.time:
            method = "time"
        elif self.inputs.roles.group:
            method = "group"
        elif self.target.classes:
            method = "stratified"
        return Validation(location=self.procedure.location, method=method)

    @property
    def metric(self) -> str:
        is_cox, named = self.model.method == "cox", self.validation.metric
        if self.inputs.roles.event is not None and not is_cox:
            raise CannotMeasure("censored times are replayed only with a cox model")
        if named and is_cox != (named == "concordance"):
            raise CannotMeasure("a cox model is scored by concordance, and no other model is")
        if named or is_cox:
            return named or "concordance"
        if not self.target.classes:
            return "r2"
        # A plan's model is scored as in scikit-learn. Otherwise the choice is ours, and AUC suits rare classes too.
        return "accuracy" if self.procedure.model or self.target.classes > 2 else "roc_auc"

    @cached_property
    def model(self) -> Step:
        """The plan's model, or else a linear one by default."""
        if self.declared_model:
            return self.declared_model
        if self.inputs.roles.event:
            return self._default_model("cox", "cox")
        if self.inputs.roles.offset:
            raise CannotMeasure("no model is named, and what an offset does depends on it")
        rows = min(self.inputs.table.rows, ROWS_WITHOUT_A_PROCEDURE)
        if not self.target.classes and rows >= ROWS_PER_COLUMN * self._columns.encoded_width:
            return self._default_model("ols", "least squares")
        return self.ridge

    @cached_property
    def ridge(self) -> Step:
        """A ridge model, which needs `scaler` before it. For a number, the penalty is tuned on the training rows."""
        if self.target.classes:
            return replace(self._default_model("ridge", "logistic regression", alpha=1.0), penalty="l2")
        model = self._default_model("ridge", "ridge", alphas=RIDGE_PENALTIES)
        return replace(model, path="sklearn.linear_model.RidgeCV")

    @cached_property
    def scaler(self) -> Step:
        return Step(spec=STEPS["standardize"], name="standardize", key="scale", location=self.procedure.location)

    @cached_property
    def full_pipeline(self) -> PlanPipeline:
        return self.build_pipeline(self.inputs.features, self._steps_to_run, self.model)

    def pipeline_on(self, features: Sequence[str]) -> PlanPipeline:
        if tuple(features) == tuple(self.inputs.features):
            return self.full_pipeline
        return self.build_pipeline(features, self._steps_to_run, self.model)

    def build_pipeline(self, features: Sequence[str], steps: Sequence[Step], model: Step) -> PlanPipeline:
        inputs, roles = self.inputs, self.inputs.roles
        context = PipelineContext(
            target=self.target,
            features=features,
            model=model,
            force=[name for name in roles.force if name in features],
            formula=self.formula,
            dot=self.dot,
            has_weights=bool(roles.weights),
            has_offset=bool(roles.offset),
            has_time_folds=bool(roles.time) or self.validation.method == "time",
            marks_missing=self.marks_missing,
            drop_redundant=inputs.drop_redundant,
            seed=inputs.seed,
        )
        return PlanPipeline.of(steps, context, ColumnState.of(inputs.table, features, inputs.test_table))

    def pipelines(self, features: Sequence[str]) -> Pipelines:
        exposed: dict[Fault, tuple[Step, str]] = {}
        for position, step in self.steps.items():
            if self.is_exposed(step):
                exposed[position] = step, self.procedure.rows_of(step)
        return self.pipeline_on(features).pipelines(self.size.candidates, self.inputs.seed, exposed)

    def has_step(self, method: str) -> bool:
        return any(step.method == method for step in self.steps.values())

    @property
    def dot(self) -> tuple[str, ...]:
        """The columns that a `.` in the formula stands for."""
        if self.formula is None or not self.formula.has_dot:
            return ()
        return tuple(name for name in self.formula.columns if self.inputs.roles.role_of(name) == "feature")

    @property
    def transforms_target(self) -> bool:
        """Whether the response of the formula is a function of the target, such as its logarithm."""
        return self.formula is not None and self.formula.response.column is None and not self.target.classes

    def is_exposed(self, step: Step) -> bool:
        """Whether the step learnt from the rows behind the reported score, or changed them."""
        rows = self.procedure.rows_of(step)
        saw_scored_rows = rows == "all" or (rows == "non-test" and self.procedure.reporting.score != "test")
        return saw_scored_rows and (step.spec.learns or step.resamples)

    @property
    def candidates(self) -> int:
        """How many combinations of parameters can be replayed, before any cut."""
        return prod(len(values) for step in (*self._steps_to_run, self.model) for values in step.search.values())

    @property
    def has_one_split(self) -> bool:
        return self.procedure.reporting.score == "test" or self.validation.method == "holdout"

    @property
    def is_unnested(self) -> bool:
        """Whether the candidates of a search would be compared on the rows behind the reported score."""
        score = self.procedure.reporting.score
        if score == "test":
            return self.validation.test_uses > 1
        return score != "train" and not self.validation.nested

    @cached_property
    def workload(self) -> Workload:
        return Workload(
            steps=[*self._steps_to_run, self.model],
            is_exposed=[self.is_exposed(step) for step in self.steps.values()],
            splits=1 if self.has_one_split else self.validation.folds,
            inner_splits=1 if self.validation.method == "holdout" else self.validation.folds,
            nested=not self.is_unnested,
        )

    @cached_property
    def size(self) -> Size:
        """What is replayed, after any cuts."""
        rows, dummies = self.inputs.table.rows, self._columns.dummies
        if not self.steps and not self.declared_model:
            rows = min(rows, ROWS_WITHOUT_A_PROCEDURE)
        first_two = list(self.steps.values())[:2]  # the encoder may follow an imputer
        if self.full_pipeline.is_sparse or any(step.method in ("target_encode", "woe") for step in first_two):
            dummies = min(dummies, SPARSE_WIDTH)
        size = Size(
            rows=rows,
            width=self._columns.width,
            classes=self.target.classes,
            candidates=self.candidates,
            dummies=dummies,
            passes_frames=not self.full_pipeline.takes_arrays,
        )
        return self.workload.affordable_size(size, refuse=self.to_fit)

    @cached_property
    def scheme(self) -> HoldoutScheme:
        validation, score = self.validation, self.procedure.reporting.score
        kind: SplitterKind = validation.method if validation.method in ("stratified", "group", "time") else "kfold"
        share = 1 / validation.folds if validation.method == "holdout" else None
        scored_share = validation.test_size if score == "test" else share
        wanted = validation.repeats or stable_repeats(self.size.rows * (scored_share or 1.0))
        splitter = Splitter(
            kind=kind,
            folds=validation.folds,
            share=share,
            repeats=self.workload.affordable_repeats(self.size, wanted, asked_for=validation.repeats is not None),
            gap=validation.gap,
            seed=self.inputs.seed,
        )
        if score == "none":
            score = "cv"
        return HoldoutScheme(splitter=splitter, score=score, test_share=validation.test_size)

    @cached_property
    def _steps_to_run(self) -> list[Step]:
        steps = list(self.steps.values())
        return [*steps, self.scaler] if self.model is self.ridge else steps

    def _default_model(self, method: str, name: str, **parameters: Any) -> Step:
        location = self.procedure.location
        return Step(spec=MODELS[method], name=name, key="model", location=location, parameters=parameters)

    def _refuse_encoders_without_categories(self) -> None:
        """With no column to encode, the encoder's leak would be measured as harmless."""
        has_categories = self._columns.has_categories
        for step in self.steps.values():
            names_columns = "cols" in step.first_values or "variables" in step.first_values
            if step.method == "target_encode" and not has_categories and not names_columns:
                raise CannotMeasure(
                    f"no feature is a category, so {step.name} has nothing to encode; "
                    "list its column under categorical, or take it out of exclude"
                )
            if step.name.endswith("Discretiser"):  # feature-engine's can return categories
                has_categories = True

    def _refuse_unlisted_selections(self) -> None:
        """A selection that cannot be run again is known only if the features are its result."""
        for step in self.procedure.steps:
            k = step.parameters.get("k")
            if step.selects and not step.replayable and isinstance(k, int) and k < len(self.inputs.features):
                raise CannotMeasure(f"the plan does not say which {k} columns {step.name} kept; list them as features")
