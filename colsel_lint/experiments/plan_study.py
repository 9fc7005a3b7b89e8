"""The `Study` of a plan, which can also run the plan's selection alone, or another model."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from colsel_lint.experiments.evaluation.columns_kept import kept_columns
from colsel_lint.experiments.evaluation.fitting import Fitted
from colsel_lint.experiments.study import Study
from colsel_lint.plan.procedure import Procedure, Step
from colsel_lint.stats.arrays import Indices

if TYPE_CHECKING:
    from colsel_lint.experiments.plan_setup import PlanSetup
    from colsel_lint.plan.roles import Roles


@dataclass(frozen=True)
class Selection:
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
    setup: PlanSetup

    @property
    def procedure(self) -> Procedure:
        return self.setup.procedure

    @property
    def roles(self) -> Roles:
        return self.setup.inputs.roles

    @property
    def steps(self) -> dict[int, Step]:
        """The plan's steps that are replayed, by their positions."""
        return self.setup.steps

    def with_leaking(self, columns: Collection[str]) -> PlanStudy:
        """A column can give the target away by where it is missing, which a median alone would hide."""
        setup = self.setup
        if setup.marks_missing or not any(setup.inputs.table.columns[name].missing for name in columns):
            return super().with_leaking(columns)
        return type(setup)(setup.inputs, to_fit=setup.to_fit, marks_missing=True).study().with_leaking(columns)

    def without(self, columns: Collection[str]) -> Study:
        parts = (*self.steps.values(), self.setup.model)
        if not columns or any(part.path and not part.path.startswith("sklearn.") for part in parts):
            return super().without(columns)  # the parameters of those libraries may name the columns
        names = tuple(name for name in self.data.names if name not in columns)
        data = replace(self.data, X=self.data.X[list(names)], names=names)
        return replace(self, data=data, pipelines=self.setup.pipelines(names), leaking=())

    def with_ridge(self) -> Study | None:
        """Ridge on standardized columns, on the same rows and folds. None if that is the model, or cannot be."""
        setup, (scaler, ridge) = self.setup, self.setup.ridge
        if setup.model is ridge or self.data.offset is not None or self.data.event is not None or setup.formula:
            return None
        if "deviance" in self.scorer.metric or "log_error" in self.scorer.metric:
            return None  # these need positive predictions
        pipeline = setup.pipeline(self.data.names, [scaler], ridge)
        return replace(self, pipelines=pipeline.pipelines(1, self.seed, {}), unnested=False)

    def select(self, rows: Indices, y: Any = None, corrected: bool = True, steps: int | None = None) -> Selection:
        """Runs the search and the steps on these rows alone; or only so many of the first `steps`."""
        validation = self.cross_validation(y)
        data, slots = validation.fitter.data, self.setup.full_pipeline.slots
        chosen = validation.choose(rows, self.inner_splits(data, self.faults if corrected else ()))
        wanted = list(self.steps.values())[:steps]
        fitted = validation.fitter.prepare(
            chosen[: sum(any(slot.step is one for one in wanted) for slot in slots)], rows
        )
        nonzero = steps is None and self.setup.model.penalty == "l1"
        kept = kept_columns(validation.fitter.fit(chosen, rows) if nonzero else fitted)
        return Selection(fitted, self.data.names if kept is None else kept, nonzero and kept is not None)

    def selection_cost(self, rows: int) -> float:
        """In milliseconds, as estimated from counts."""
        return self.setup.workload.selection(replace(self.setup.size, rows=rows))
