"""The `Study` of a plan, which can also run the plan's selection alone, or another model."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from colsel_lint.experiments.evaluation.columns_kept import kept_columns
from colsel_lint.experiments.evaluation.fitting import Fitted, parts_of
from colsel_lint.experiments.evaluation.parallel import Worker, usable_threads
from colsel_lint.experiments.evaluation.scorer import named_scorer
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.rows.row_sample import RowSampler
from colsel_lint.experiments.studies.resolved_plan import ResolvedPlan
from colsel_lint.experiments.studies.study import Costs, Pipelines, Study
from colsel_lint.plan.procedure import Procedure, Step
from colsel_lint.stats.arrays import Indices

if TYPE_CHECKING:
    from colsel_lint.plan.roles import Roles

SLOW_FIT = 40  # milliseconds. Shorter fits spend their time in the interpreter, so threads do not help them


@dataclass(frozen=True)
class FittedSteps:
    """A plan's steps, fitted on some rows."""

    fitted: Fitted
    kept: tuple[str, ...]  # of the table's columns
    nonzero: bool  # whether a sparse model made the last choice

    def transform(self, rows: Indices) -> pd.DataFrame:
        """These rows as the steps leave them."""
        return self._frame(self.fitted.transform(rows))

    @property
    def training(self) -> tuple[pd.DataFrame, Any]:
        """The rows that the model is fitted on, with any that a sampler added."""
        return self._frame(self.fitted.training.X), self.fitted.training.y

    @cached_property
    def _names(self) -> Any:
        names = np.array(self.fitted.data.names, dtype=object)
        for step in self.fitted.training.fitted:
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        return names

    def _frame(self, X: Any) -> pd.DataFrame:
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
        parts = (*self.steps.values(), self.plan.model)
        if not columns or any(part.path and not part.path.startswith("sklearn.") for part in parts):
            return super().without(columns)  # the parameters of those libraries may name the columns
        names = tuple(name for name in self.data.names if name not in columns)
        data = replace(self.data, X=self.data.X[list(names)], names=names)
        return replace(self, data=data, pipelines=self.plan.pipelines(names), leaking=())

    def with_ridge(self) -> Study | None:
        """Ridge on standardized columns, on the same rows and folds. None if that is the model, or cannot be."""
        plan, (scaler, ridge) = self.plan, self.plan.ridge
        if plan.model is ridge or self.data.offset is not None or self.data.event is not None or plan.formula:
            return None
        if "deviance" in self.scorer.metric or "log_error" in self.scorer.metric:
            return None  # these need positive predictions
        pipeline = plan.pipeline(self.data.names, [scaler], ridge)
        return replace(self, pipelines=pipeline.pipelines(1, self.seed, {}), unnested=False)

    def select(self, rows: Indices, y: Any = None, corrected: bool = True, steps: int | None = None) -> FittedSteps:
        """Runs the search and the steps on these rows alone; or only so many of the first `steps`."""
        validation = self.cross_validation(y)
        data, slots = validation.fitter.data, self.plan.full_pipeline.slots
        chosen = validation.choose(rows, self.inner_splits(data, self.faults if corrected else ()))
        wanted = list(self.steps.values())[:steps]
        fitted = validation.fitter.prepare(
            chosen[: sum(any(slot.step is one for one in wanted) for slot in slots)], rows
        )
        nonzero = steps is None and self.plan.model.penalty == "l1"
        kept = kept_columns(validation.fitter.fit(chosen, rows) if nonzero else fitted)
        return FittedSteps(fitted, self.data.names if kept is None else kept, nonzero and kept is not None)

    def selection_cost(self, rows: int) -> float:
        """In milliseconds, as estimated from counts."""
        return self.plan.workload.selection(replace(self.plan.size, rows=rows))


def study_of_plan(inputs: Inputs, *, to_fit: bool = True, marks_missing: bool = False) -> PlanStudy:
    plan = ResolvedPlan(inputs, to_fit=to_fit, marks_missing=marks_missing)
    inputs, size, workload = plan.inputs, plan.size, plan.workload
    sampler = RowSampler(
        table=inputs.table,
        test_table=inputs.test_table,
        roles=inputs.roles,
        features=inputs.features,
        target=plan.target,
        groups=inputs.table.column(inputs.roles.group) if inputs.roles.group else None,
        seed=inputs.seed,
    )
    data, notes = sampler.draw(size.rows)
    if plan.formula:
        data = plan.for_formula(plan.formula, data, notes)
    pipelines = plan.pipelines(data.names)
    undone = [step for step in plan.procedure.steps if not step.replayable and plan.exposes(step)]
    costs = Costs(corrected=workload.corrected(size), shuffled=workload.declared(size, shuffled=True))
    is_slow = costs.corrected / workload.splits >= SLOW_FIT and _is_thread_safe(pipelines)
    study = PlanStudy(
        plan=plan,
        data=data,
        pipelines=pipelines,
        scorer=named_scorer(plan.metric, pipelines.candidates[0][-1][1], data.classes),
        scheme=plan.scheme,
        costs=costs,
        unnested=size.candidates > 1 and plan.unnested,
        is_declared=plan.declared_model is not None and plan.procedure.validation is not None,
        claimed=plan.procedure.reporting.claimed,
        can_shuffle=not any(step.spec.sees_target for step in undone),
        notes=[*notes, *plan.simplifications(data, bool(pipelines.exposed))],
        seed=inputs.seed,
        worker=Worker(inputs.progress, usable_threads() if is_slow else 1),
    )
    return replace(study, irreparable=plan.irreparable(undone, bool(pipelines.exposed)))


def _is_thread_safe(pipelines: Pipelines) -> bool:
    """liblinear, and libsvm's probabilities, draw from one generator for the whole process."""
    steps = {id(step): step for candidate in pipelines.candidates for _, step in candidate}.values()
    parts = [part for step in steps for part in parts_of(step)]
    names = {type(part).__name__ for part in parts}
    if names & {"LinearSVC", "LinearSVR", "DropRedundant"}:
        return False
    return not any(
        getattr(part, "solver", None) == "liblinear"
        or getattr(part, "probability", None) is True
        or (getattr(part, "method", None) in ("lasso", "lasso_cv") and getattr(part, "classes", False))
        for part in parts
    )
