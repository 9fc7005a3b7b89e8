"""Makes the `Study` of a plan. Such a study can also run the plan's steps alone, or another model."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.experiments.estimators.formula_terms import FormulaDesign
from colsel_lint.experiments.evaluation.estimator_traits import is_thread_safe
from colsel_lint.experiments.evaluation.fitting import FittedPipeline
from colsel_lint.experiments.evaluation.kept_columns import kept_columns
from colsel_lint.experiments.evaluation.parallel import Worker, usable_threads
from colsel_lint.experiments.evaluation.pipelines import Pipelines
from colsel_lint.experiments.evaluation.scorer import named_scorer
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.results import guarded
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.row_sample import RowSampler
from colsel_lint.experiments.studies.budget import REPEATS_BUDGET
from colsel_lint.experiments.studies.resolved_plan import ResolvedPlan
from colsel_lint.experiments.studies.study import Costs, Study
from colsel_lint.models.design import response
from colsel_lint.plan.formula import Formula
from colsel_lint.plan.methods.class_params import words_in
from colsel_lint.plan.procedure import Procedure, Step
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Indices
from colsel_lint.words import count, listing

SLOW_FIT = 40  # milliseconds. Shorter fits spend their time in the interpreter, so threads do not help them


@dataclass(frozen=True)
class FittedSteps:
    """A plan's steps, fitted on some rows."""

    fitted: FittedPipeline
    kept: tuple[str, ...]  # of the table's columns
    nonzero: bool  # whether `kept` is the columns to which the model's L1 penalty leaves a coefficient

    def transform(self, rows: Indices) -> pd.DataFrame:
        """These rows as the steps leave them."""
        return self._as_frame(self.fitted.transform(rows))

    @property
    def training(self) -> tuple[pd.DataFrame, Any]:
        """The rows that the model is fitted on, with any that a sampler added."""
        return self._as_frame(self.fitted.training.X), self.fitted.training.y

    @cached_property
    def _names(self) -> Any:
        names = np.array(self.fitted.data.names, dtype=object)
        for step in self.fitted.training.transformers:
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        return names

    def _as_frame(self, X: Any) -> pd.DataFrame:
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=self._names)
        return frame.loc[:, frame.columns.isin(self.kept)] if self.nonzero else frame


@dataclass(kw_only=True)
class PlanStudy(Study):
    plan: ResolvedPlan

    @property
    def procedure(self) -> Procedure:
        return self.plan.procedure

    @property
    def roles(self) -> Roles:
        return self.plan.inputs.roles

    @property
    def steps(self) -> dict[int, Step]:
        """The plan's steps that are replayed, by their positions."""
        return self.plan.steps

    def with_leaking(self, columns: Collection[str]) -> PlanStudy:
        """A column can give the target away by where it is missing, which a median alone would hide."""
        plan = self.plan
        if plan.marks_missing or not any(plan.inputs.table.columns[name].missing for name in columns):
            return super().with_leaking(columns)
        return study_of_plan(plan.inputs, to_fit=plan.to_fit, marks_missing=True).with_leaking(columns)

    def without(self, columns: Collection[str]) -> Study:
        """The same study on fewer columns, unless a parameter names one of them."""
        if not columns or self._names_any(columns):
            return super().without(columns)
        names = tuple(name for name in self.data.names if name not in columns)
        data = replace(self.data, X=self.data.X[list(names)], names=names)
        return replace(self, data=data, pipelines=self.plan.pipelines(names), leaking=())

    @property
    def corrected_features(self) -> tuple[str, ...]:
        """The columns that the corrected score is measured on. Any leaking ones among them are made constant."""
        return self.without(self.leaking).data.names

    def _names_any(self, columns: Collection[str]) -> bool:
        classes = [step for step in (*self.steps.values(), self.plan.model) if step.is_class]
        words = {word for step in classes for word in words_in([step.parameters, step.search])}
        return not words.isdisjoint(columns)

    def with_ridge(self) -> Study | None:
        """Ridge on standardized columns, on the same rows and folds. None if that is the model, or does not suit."""
        plan, metric = self.plan, self.scorer.metric
        if plan.model is plan.ridge or plan.formula or self.roles.offset or self.roles.event:
            return None
        if "deviance" in metric or "log_error" in metric:  # these need positive predictions
            return None
        pipeline = plan.build_pipeline(self.data.names, [plan.scaler], plan.ridge)
        return replace(self, pipelines=pipeline.pipelines(1, self.seed, {}), unnested=False)

    def select(self, rows: Indices, y: Any = None, corrected: bool = True, steps: int | None = None) -> FittedSteps:
        """Runs the search and the steps on these rows alone; or only so many of the first `steps`."""
        validation = self.cross_validation(y)
        fitter = validation.fitter
        chosen = validation.choose(rows, self.inner_splits(fitter.data, self.faults if corrected else ()))
        slots = self.plan.full_pipeline.count_slots(list(self.steps.values())[:steps])
        fitted = fitter.fit_steps(chosen[:slots], rows)
        model_selects = steps is None and self.plan.model.penalty == "l1"
        kept = kept_columns(fitter.fit(chosen, rows) if model_selects else fitted)
        if kept is None:
            return FittedSteps(fitted, self.data.names, nonzero=False)
        return FittedSteps(fitted, kept, nonzero=model_selects)

    def selection_may_be_empty(self) -> bool:
        """Whether the steps keep no column in some training part, among as many as the budget for repeats allows."""
        selectors = [step for step in self.steps.values() if step.selects]
        if all(step.spec.kind == "filter" and step.parameters.get("k") for step in selectors):
            return False
        study = self.without(self.leaking)
        fitter, steps = study.cross_validation().fitter, study.candidates[0][:-1]
        splits = [split for repeat in self.scheme.folds(self.data, self.faults) for split in repeat]
        affordable = int(REPEATS_BUDGET / self.selection_cost(len(self.data)))
        outputs = (fitter.fit_steps(steps, split.train).training.X for split in splits[:affordable])
        return guarded(lambda: any(X.shape[1] == 0 for X in outputs)) is True

    def selection_cost(self, rows: int) -> float:
        """In milliseconds, as estimated from counts."""
        return self.plan.workload.selection(replace(self.plan.size, rows=rows))


def study_of_plan(inputs: Inputs, *, to_fit: bool = True, marks_missing: bool = False) -> PlanStudy:
    """The options are those of `ResolvedPlan`."""
    plan = ResolvedPlan(inputs, to_fit=to_fit, marks_missing=marks_missing)
    data, row_notes = _draw_rows(plan)
    pipelines = plan.pipelines(data.names)
    costs = Costs(corrected=plan.workload.corrected(plan.size), shuffled=plan.workload.declared(plan.size, True))
    lasting_leaks = [step for step in plan.procedure.steps if not step.replayable and plan.is_exposed(step)]
    has_leaks = bool(pipelines.exposed)
    _, model = pipelines.candidates[0][-1]
    return PlanStudy(
        plan=plan,
        data=data,
        pipelines=pipelines,
        scorer=named_scorer(plan.metric, model, data.classes),
        scheme=plan.scheme,
        costs=costs,
        unnested=plan.size.candidates > 1 and plan.is_unnested,
        is_declared=plan.declared_model is not None and plan.procedure.validation is not None,
        claimed=plan.procedure.reporting.claimed,
        why_not_correctable=_why_not_correctable(plan, lasting_leaks, has_leaks),
        can_shuffle=not any(step.spec.sees_target for step in lasting_leaks),
        row_notes=row_notes,
        score_notes=list(_score_notes(plan, has_leaks)),
        notes=list(_other_notes(plan)),
        seed=inputs.seed,
        worker=Worker(inputs.progress, _threads(pipelines, costs.corrected / plan.workload.splits)),
    )


def _draw_rows(plan: ResolvedPlan) -> tuple[Dataset, list[str]]:
    inputs, group = plan.inputs, plan.inputs.roles.group
    sampler = RowSampler(
        table=inputs.table,
        test_table=inputs.test_table,
        roles=inputs.roles,
        features=inputs.features,
        target=plan.target,
        groups=inputs.table.column(group) if group else None,
        seed=inputs.seed,
    )
    data, notes = sampler.draw(plan.size.rows)
    if plan.formula is None:
        return data, notes
    complete = _complete_cases(plan, plan.formula, data)
    if len(complete) < len(data):
        notes.append(f"without the {count(len(data) - len(complete), 'row')} with a missing or infinite value")
    return complete, notes


def _complete_cases(plan: ResolvedPlan, formula: Formula, data: Dataset) -> Dataset:
    """The rows for which the response and every term have a value, as in statsmodels and R."""
    if plan.transforms_target:
        data = data.with_target(response(formula, {formula.target: data.y}))
    is_complete = np.isfinite(data.y)
    if data.offset is not None:
        is_complete &= np.isfinite(data.offset)
    if not plan.has_step("woe"):  # it gives missing values a weight of their own
        frame = data.X.fillna(data.X.median(numeric_only=True)) if plan.has_step("impute") else data.X
        is_complete &= FormulaDesign(formula.text, plan.dot).is_complete(frame)
    return data.take(np.flatnonzero(is_complete))


def _threads(pipelines: Pipelines, cost_of_a_split: float) -> int:
    if cost_of_a_split < SLOW_FIT:
        return 1
    distinct_steps = {id(step): step for candidate in pipelines.candidates for _, step in candidate}
    return usable_threads() if all(map(is_thread_safe, distinct_steps.values())) else 1


def _why_not_correctable(plan: ResolvedPlan, lasting_leaks: list[Step], has_leaks: bool) -> str | None:
    procedure, validation = plan.procedure, plan.validation
    if lasting_leaks:
        names = listing([step.name for step in lasting_leaks])
        return f"the {names} step is already in the table and cannot be undone"
    if has_leaks:
        return None
    # Choices that were compared on the scored rows, but that the plan does not spell out, cannot be made afresh.
    if plan.has_one_split and validation.test_uses > procedure.candidates:
        return f"the {validation.test_uses:,} choices made on the test rows cannot be replayed"
    search_is_only_recorded = procedure.candidates > 1 and plan.candidates == 1
    if search_is_only_recorded and procedure.reporting.score == "cv" and not validation.nested:
        return "a search in params is replayed only when method is the full name of a class"
    return None


def _score_notes(plan: ResolvedPlan, has_leaks: bool) -> Iterator[str]:
    validation, repeats = plan.validation, plan.scheme.splitter.repeats
    if (validation.repeats or 1) > repeats:
        yield f"with {repeats} of {validation.repeats} repeats"
    if validation.test_uses > 1 and plan.procedure.reporting.score == "test" and has_leaks:
        yield "without the other choices made on the test rows"
    yield from plan.full_pipeline.notes_on_added_steps
    if plan.inputs.roles.weights:
        yield "with weights in the fits but not in the score"


def _other_notes(plan: ResolvedPlan) -> Iterator[str]:
    steps, roles = plan.steps.values(), plan.inputs.roles
    if plan.formula and plan.transforms_target:
        yield f"on the scale of {plan.formula.response.name}"
    if plan.size.candidates < plan.candidates:
        yield f"with {plan.size.candidates:,} of {plan.candidates:,} candidates"
    if any(step.params for step in (*steps, plan.model)):
        yield "without the params beside a short name"
    columns = plan.inputs.table.columns.values()
    varying = {
        column.name for column in columns if roles.role_of(column.name) == "feature" and column.low < column.high
    }
    if unused := sorted(varying.difference(plan.inputs.features)):
        yield f"without {listing(unused, most=3)} (identifiers or free text)"
    yield from plan.full_pipeline.notes_on_listed_steps
    if any(step.method == "target_encode" and not step.is_class and plan.is_exposed(step) for step in steps):
        yield "with each row's own target in the declared encoding"
    if not plan.declared_model:
        yield f"with {plan.model.name}"
