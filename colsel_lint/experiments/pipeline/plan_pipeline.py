"""Puts a plan's steps and model into one pipeline, and adds the encoding and imputing that they take for granted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.experiments.evaluation.pipelines import ExposedStep, Fault, Pipelines, Steps
from colsel_lint.experiments.pipeline.column_state import ColumnState
from colsel_lint.experiments.pipeline.model_slots import model_slots
from colsel_lint.experiments.pipeline.pipeline_context import PipelineContext
from colsel_lint.experiments.pipeline.slot import Slot
from colsel_lint.experiments.pipeline.step_slots import step_slots

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

DRAWS_PER_CANDIDATE = 20  # enough to find distinct ones in any grid that is larger than the number wanted

GridPoint = tuple[int, ...]  # for each searched parameter, the position of one of its values


@dataclass(frozen=True)
class NamedSlot:
    name: str
    step: Step  # the plan's step or model that it is, or that it prepares the columns for
    slot: Slot

    @property
    def search(self) -> Mapping[str, Sequence[Any]]:
        return {} if self.slot.added_as else self.step.search

    def make(self, chosen: Mapping[str, Any] = {}) -> Any:
        """The estimator with these values, and the first of every other searched parameter."""
        return self.slot.make({**self.step.first_values, **chosen})


@dataclass
class PlanPipeline:
    slots: list[NamedSlot] = field(default_factory=list)

    @classmethod
    def of(cls, steps: Sequence[Step], context: PipelineContext, columns: ColumnState) -> PlanPipeline:
        pipeline = cls()
        for step in steps:
            pipeline._add(step, step_slots(context, step, columns))
            columns = pipeline.slots[-1].slot.after
        pipeline._add(context.model, model_slots(context, columns))
        return pipeline

    @property
    def notes_on_added_steps(self) -> list[str]:
        return _distinct_notes(named.slot for named in self.slots if named.slot.added_as)

    @property
    def notes_on_listed_steps(self) -> list[str]:
        return _distinct_notes(named.slot for named in self.slots if not named.slot.added_as)

    @property
    def is_sparse(self) -> bool:
        """Whether the model gets a sparse matrix."""
        return self.slots[-1].slot.after.is_sparse

    @property
    def takes_arrays(self) -> bool:
        return not any(named.slot.needs_frame for named in self.slots)

    @property
    def frame_outputs(self) -> int:
        """How many of the first steps must pass a DataFrame on."""
        return max((index for index, named in enumerate(self.slots) if named.slot.needs_frame), default=0)

    def count_slots(self, steps: Sequence[Step]) -> int:
        return sum(len(self._names_of(step)) for step in steps)

    def pipelines(self, most_candidates: int, seed: int, exposed: Mapping[Fault, tuple[Step, str]]) -> Pipelines:
        """`exposed` has each step that saw held-out rows, and which rows those were."""
        estimators: dict[tuple[int, GridPoint], Any] = {}
        candidates = [self._candidate(point, estimators) for point in self._grid(most_candidates, seed)]
        exposed_steps = {fault: self._exposed(step, rows) for fault, (step, rows) in exposed.items()}
        return Pipelines(candidates, exposed_steps, self.takes_arrays)

    def _add(self, step: Step, slots: Sequence[Slot]) -> None:
        own_name = "model" if step.key == "model" else step.name.lower()
        for slot in slots:
            self.slots.append(NamedSlot(self._unused_name(slot.added_as or own_name), step, slot))

    def _unused_name(self, stem: str) -> str:
        taken = {named.name for named in self.slots}
        name, number = stem, 1
        while name in taken:
            number += 1
            name = f"{stem}{number}"
        return name

    def _names_of(self, step: Step) -> tuple[str, ...]:
        return tuple(named.name for named in self.slots if named.step is step)

    def _grid(self, most: int, seed: int) -> list[GridPoint]:
        """Every combination that is searched, or `most` of them drawn at random."""
        sizes = [len(values) for named in self.slots for values in named.search.values()]
        if prod(sizes) <= most:
            return list(product(*map(range, sizes)))
        draws = np.random.default_rng(seed).integers(sizes, size=(DRAWS_PER_CANDIDATE * most, len(sizes)))
        distinct = list(dict.fromkeys(map(tuple, draws.tolist())))
        return sorted(distinct[:most])

    def _candidate(self, point: GridPoint, estimators: dict[tuple[int, GridPoint], Any]) -> Steps:
        """Candidates share equal steps through `estimators`, so that such a step is fitted once for them all."""
        steps, positions = [], iter(point)
        for index, named in enumerate(self.slots):
            own_positions = {name: next(positions) for name in named.search}
            key = index, tuple(own_positions.values())
            if key not in estimators:
                estimator = named.make({name: named.search[name][at] for name, at in own_positions.items()})
                if index < self.frame_outputs and _has_output_setting(estimator):
                    estimator.set_output(transform="pandas")
                estimators[key] = estimator
            steps.append((named.name, estimators[key]))
        return steps

    def _exposed(self, step: Step, rows: Any) -> ExposedStep:
        # Someone who encodes the whole table by hand takes each level's mean, the row's own target included.
        is_by_hand = step.method == "target_encode" and not step.is_class
        return ExposedStep(step.name, self._names_of(step), rows, cross_fitted=not is_by_hand)


def _distinct_notes(slots: Iterable[Slot]) -> list[str]:
    return list(dict.fromkeys(note for slot in slots for note in slot.notes))


def _has_output_setting(step: Any) -> bool:
    """Samplers, feature-engine and category_encoders return frames as they are."""
    return hasattr(step, "set_output") and type(step).__module__.startswith(("sklearn", "colsel_lint"))
