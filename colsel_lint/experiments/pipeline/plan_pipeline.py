"""Puts a plan's steps and model into one pipeline, and adds the encoding and imputing that they take for granted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.experiments.evaluation.fitting import Steps
from colsel_lint.experiments.pipeline.column_state import ColumnState, Part
from colsel_lint.experiments.pipeline.model_parts import model_parts
from colsel_lint.experiments.pipeline.pipeline_context import Context
from colsel_lint.experiments.pipeline.step_parts import step_parts
from colsel_lint.experiments.studies.study import ExposedStep, Fault, Pipelines

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

DRAWS_PER_CANDIDATE = 20  # enough to find distinct ones in any grid that is larger than the number wanted


@dataclass(frozen=True)
class Slot:
    """One place in the pipeline."""

    name: str
    step: Step  # the plan's step or model that it is, or that it prepares the columns for
    is_added: bool  # the plan does not list it
    make: Callable[[Mapping[str, Any]], Any]  # from one value for each parameter
    needs_frame: bool

    @property
    def search(self) -> Mapping[str, Sequence[Any]]:
        return {} if self.is_added else self.step.search


@dataclass
class PlanPipeline:
    slots: list[Slot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sparse: bool = False  # the model's dummies are a sparse matrix

    @classmethod
    def of(cls, steps: Sequence[Step], context: Context, columns: ColumnState) -> PlanPipeline:
        pipeline = cls()
        for step in steps:
            columns = pipeline._add(step, step_parts(context, step, columns))
        pipeline.sparse = pipeline._add(context.model, model_parts(context, columns)).sparse
        return pipeline

    def _add(self, step: Step, parts: Sequence[Part]) -> ColumnState:
        for part in parts:
            name = self._unused(part.added or (step.key if step.key == "model" else step.name.lower()))
            self.slots.append(Slot(name, step, bool(part.added), part.make, part.needs_frame))
            self.notes += [note for note in part.notes if note not in self.notes]
        return parts[-1].after

    def _unused(self, stem: str) -> str:
        names, taken = chain([stem], (f"{stem}{number}" for number in count(2))), {slot.name for slot in self.slots}
        return next(name for name in names if name not in taken)

    @property
    def frame_slots(self) -> int:
        """How many of the first steps must pass a DataFrame on."""
        return max((index for index, slot in enumerate(self.slots) if slot.needs_frame), default=0)

    @property
    def takes_arrays(self) -> bool:
        return not any(slot.needs_frame for slot in self.slots)

    def candidates(self, most: int, seed: int) -> list[Steps]:
        """Every combination that is searched, or `most` of them drawn at random. Equal steps are the same object."""
        sizes = [len(values) for slot in self.slots for values in slot.search.values()]
        if prod(sizes) <= most:
            picks = list(product(*map(range, sizes)))
        else:
            drawn = np.random.default_rng(seed).integers(sizes, size=(DRAWS_PER_CANDIDATE * most, len(sizes)))
            picks = sorted(list(dict.fromkeys(map(tuple, drawn.tolist())))[:most])
        made: dict[tuple[int, ...], Any] = {}
        return [self._candidate(pick, made) for pick in picks]

    def _candidate(self, pick: Sequence[int], made: dict[tuple[int, ...], Any]) -> Steps:
        steps, positions = [], iter(pick)
        for index, slot in enumerate(self.slots):
            chosen = {name: next(positions) for name in slot.search}
            key = (index, *chosen.values())
            if key not in made:
                values = {name: slot.search[name][position] for name, position in chosen.items()}
                made[key] = slot.make(slot.step.first_values | values)
                if index < self.frame_slots and _has_output_setting(made[key]):
                    made[key].set_output(transform="pandas")
            steps.append((slot.name, made[key]))
        return steps

    def pipelines(self, most: int, seed: int, exposed: Mapping[Fault, tuple[Step, str]]) -> Pipelines:
        """`exposed` has each step that saw held-out rows, and which rows those were."""
        steps = {fault: self._exposed(step, rows) for fault, (step, rows) in exposed.items()}
        return Pipelines(self.candidates(most, seed), steps, self.takes_arrays)

    def _exposed(self, step: Step, rows: Any) -> ExposedStep:
        exposed = ExposedStep(step.name, tuple(slot.name for slot in self.slots if slot.step is step), rows)
        # Who encodes the whole table by hand takes each level's mean, the row's own target included.
        return replace(exposed, cross_fitted=step.is_class or step.method != "target_encode")


def _has_output_setting(step: Any) -> bool:
    """Samplers, feature-engine and category_encoders return frames as they are."""
    return hasattr(step, "set_output") and type(step).__module__.startswith(("sklearn", "colsel_lint"))
