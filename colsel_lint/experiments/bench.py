"""Sets a procedure up for replay: its rows, its folds, and the ways in which it departs from an honest one."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from colsel_lint.experiments import cost
from colsel_lint.experiments.data import Data, class_values, encoded_width, load
from colsel_lint.experiments.folds import Kind, Split, Splitter, declared_splitting, honest_splitting
from colsel_lint.experiments.models import TREES, TUNED_RIDGE
from colsel_lint.experiments.replay import Action, Candidate, Replay, candidates_of
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.steps import TransformerFactory
from colsel_lint.experiments.trials import LONG_ROWS, Progress, Run, Trial, Worker, usable_threads
from colsel_lint.plan.methods import MODELS
from colsel_lint.plan.procedure import FitOn, Procedure, Step, Validation
from colsel_lint.plan.roles import Roles
from colsel_lint.result import Location
from colsel_lint.stats.arrays import Indices

if TYPE_CHECKING:
    from colsel_lint.experiments.live import LiveLearner
    from colsel_lint.table.table import Table

# A step that sees too many rows, by its index; a search with no outer loop; folds that ignore groups or time; or a
# score on the training rows.
Fault = int | Literal["search", "split", "train"]
BARE_ROWS = 2000  # with no step or model to replay, a quick linear fit answers what is asked
FEWEST_TO_COMPARE = 30
RIDGE = Action(TUNED_RIDGE, {"alpha": 1.0})


@dataclass(frozen=True, kw_only=True)
class Inputs:
    table: Table
    roles: Roles
    procedure: Procedure | None
    features: Sequence[str]
    seed: int
    progress: Progress | None
    test_table: Table | None
    drop_redundant: TransformerFactory | None
    frame: Any


class Bench:
    def __init__(self, inputs: Inputs) -> None:
        table, roles = inputs.table, inputs.roles
        if roles.target is None:
            raise CannotMeasure("no target was given")
        self.inputs, self.seed = inputs, inputs.seed
        self.procedure = procedure = inputs.procedure or Procedure(location=Location(table.path))
        if not inputs.features and not procedure.live:
            raise CannotMeasure("there are no usable features")
        self.steps = {index: step for index, step in enumerate(procedure.steps) if step.replayable}
        self.model = procedure.model if procedure.model and procedure.model.method != "other" else None
        labels = class_values(table.columns[roles.target], table.column(roles.target), procedure)
        self.classes = 0 if labels is None else len(labels)
        self.validation = procedure.validation or Validation(
            location=procedure.location, method="stratified" if self.classes else "kfold"
        )
        default = "r2" if not self.classes else "accuracy" if procedure.model or self.classes > 2 else "roc_auc"
        self.metric = self.validation.metric or (procedure.live and procedure.live.metric) or default

        live, groups = procedure.live, table.column(roles.group) if roles.group else None
        self.splits = 1 if self.validation.method == "holdout" else self.validation.folds
        if live:
            from colsel_lint.experiments.live import count_splits, labels_of

            groups = groups if live.groups is None else labels_of(live.groups, table)
            self.splits = self.splits if live.cv is None else count_splits(live.cv, table.rows, groups)
        self.size, wanted = self._affordable()
        self.data = load(
            table,
            roles,
            inputs.features,
            classes=labels,
            groups=groups,
            most_rows=self.size.rows,
            test_table=inputs.test_table,
            seed=self.seed,
        )
        self.notes = [*self.data.notes, *self._departures(wanted)]
        slow = any(part.method in (*TREES, "tree_importance", "svm") for part in self.parts)
        threaded = (slow or min(inputs.table.rows, self.size.rows) >= LONG_ROWS) and not procedure.live
        self.worker = Worker(inputs.progress, usable_threads() if threaded else 1, uses_sklearn=slow)

    def _departures(self, candidates: int) -> Iterator[str]:
        """Where the replay of a plan is less than the plan, or had to add to it."""
        if self.procedure.live:
            return
        if self.size.candidates < candidates:
            yield f"with {self.size.candidates:,} of {candidates:,} candidates"
        if any(part.params for part in self.parts):
            yield "params are not replayed"
        if self.validation.test_uses > 1 and self.procedure.reporting.score == "test" and set(self.faults) - {"search"}:
            yield "other choices made on the test rows are not replayed"
        gappy = np.isnan(self.data.design.values).any(axis=0) & ~self.data.design.categorical
        if gappy.any() and not any(part.method in ("impute", "woe", *TREES) for part in self.parts):
            yield "medians fill the gaps"

    @cached_property
    def parts(self) -> list[Step]:
        """The steps and the model, or what stands in for it."""
        model = self.procedure.model if self.procedure.live else self.model
        stand_in = Step(spec=MODELS["ridge"], name="ridge", key="model", location=self.procedure.location)
        return [*self.steps.values(), model or stand_in]

    def _affordable(self) -> tuple[cost.Size, int]:
        table, live = self.inputs.table, self.procedure.live
        wanted = (live.candidates or 10) if live else prod(len(v) for part in self.parts for v in part.search.values())
        rows = table.rows if self.steps or self.model or live else min(table.rows, BARE_ROWS)
        size = cost.Size(rows, encoded_width(table, self.inputs.features), self.classes, wanted)
        return cost.affordable(self.parts, size, self.splits, self._leaky, self.validation.nested, bool(live)), wanted

    @property
    def _leaky(self) -> list[bool]:
        return [self.procedure.rows_of(step) in ("all", "non-test") for step in self.steps.values()]

    @property
    def shuffle_cost(self) -> float:
        """Of the declared procedure on one more target."""
        searched, tested = self.size.candidates > 1, self.procedure.reporting.score != "cv"
        folds = self.splits if searched or not tested else 1
        folds *= self.splits if searched and self.validation.nested and not tested else 1
        return cost.of_fits(self.parts, self.size, folds, self._leaky, shuffled=True, live=bool(self.procedure.live))

    @property
    def honest_cost(self) -> float:
        folds = self.splits ** (2 if self.size.candidates > 1 else 1)
        return cost.of_fits(self.parts, self.size, folds, (), live=bool(self.procedure.live))

    @cached_property
    def stand_in(self) -> Action:
        return Action("ols") if not self.classes and self.size.width * 5 <= len(self.data.numbers) else RIDGE

    @property
    def stand_in_name(self) -> str:
        return "logistic regression" if self.classes else "ridge" if self.stand_in == RIDGE else "least squares"

    @cached_property
    def candidates(self) -> list[Candidate]:
        if self.procedure.live:
            return [Candidate((), self.stand_in)]
        self._refuse_unknown_choices()
        found = candidates_of(list(self.steps.values()), self.model, self.size.candidates, self.seed)
        return [replace(candidate, model=candidate.model or self.stand_in) for candidate in found]

    def _refuse_unknown_choices(self) -> None:
        for step in self.procedure.steps:
            k = step.parameters.get("k")
            if step.selects and not step.replayable and isinstance(k, int) and k < self.data.design.width:
                raise CannotMeasure(f"the plan does not say which {k} columns {step.name} kept; list them as features")

    def refuse_few_rows(self) -> None:
        if len(self.data.numbers) < FEWEST_TO_COMPARE:
            raise CannotMeasure(f"{len(self.data.numbers)} rows are too few to compare held-out scores")

    @property
    def undone(self) -> list[Step]:
        """Steps that saw held-out rows and cannot be replayed, so that no honest score exists."""
        left = (step for index, step in enumerate(self.procedure.steps) if index not in self.steps)
        return [step for step in left if self._exposes(step)]

    def _exposes(self, step: Step) -> bool:
        rows = self.procedure.rows_of(step)
        return rows == "all" or (rows == "non-test" and self.procedure.reporting.score != "test")

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        score, validation = self.procedure.reporting.score, self.validation
        found: list[Fault] = [index for index, step in self.steps.items() if self._exposes(step)]
        unnested = validation.test_uses > 1 if score == "test" else not validation.nested
        if self.size.candidates > 1 and unnested and score != "train":
            found.append("search")
        set_apart = score == "test" and self.inputs.test_table is not None
        if validation.method and self.kind(True) != self.kind(False) and not set_apart:
            found.append("split")
        return (*found, "train") if score == "train" else tuple(found)

    def kind(self, honest: bool) -> Kind:
        method, data = self.validation.method, self.data
        if honest:
            return honest_splitting(method, data.groups is not None, data.time is not None)
        return declared_splitting(method)

    def splitter(self, honest: bool, *, folds_only: bool = False) -> Splitter:
        holdout = self.validation.method == "holdout" and not folds_only
        return Splitter(self.data, self.kind(honest), self.validation.folds, holdout, self.seed)

    def outer(self, honest: bool) -> Split:
        """The non-test rows and the test rows."""
        rows, own = self.data.every_row, len(self.data.numbers)
        if self.validation.test_size:
            return self.splitter(honest).set_aside(rows, self.validation.test_size)
        return Split(self.data.in_time_order(rows[:own]), rows[own:])

    def replay(
        self,
        non_test: Indices,
        fit_on: Sequence[FitOn] | None = None,
        *,
        data: Data | None = None,
        model: Action | None = None,
        random_splits: bool = True,
    ) -> Replay:
        """The plan, by default with every step on the training rows; or else `model` with no steps."""
        candidates = [Candidate((), model)] if model else self.candidates
        return Replay(
            data or self.data,
            candidates,
            fit_on=fit_on or ["train"] * len(candidates[0].steps),
            non_test=non_test,
            metric=self.metric,
            random_splits=random_splits,
            seed=self.seed,
            drop_redundant=self.inputs.drop_redundant,
        )

    def trial(self, faults: Collection[Fault]) -> Trial:
        """The reported score, from the procedure with only these of its faults left in."""
        honest = "split" not in faults
        if self.procedure.live:
            return self._live_trial(honest, unnested=any(fault != "split" for fault in faults))
        splitter, outer = self.splitter(honest), self.outer(honest)
        fit_on: list[FitOn] = [
            self.procedure.rows_of(step) if index in faults else "train" for index, step in self.steps.items()
        ]
        replay = self.replay(outer.train, fit_on, random_splits=splitter.kind in ("kfold", "stratified"))
        if "train" in faults:
            splits = [Split(outer.train, outer.train)]
        else:
            splits = [outer] if self.procedure.reporting.score == "test" else splitter(outer.train)
        return Trial(replay, splits, None if "search" in faults else splitter)

    @cached_property
    def honest(self) -> Run:
        return self.trial(()).run(self.data.target, self.worker, "honest score")

    @cached_property
    def folded(self) -> tuple[Trial, Run]:
        """The honest procedure over several folds, even where the plan reports one split."""
        if self.procedure.live or (self.procedure.reporting.score != "test" and self.splits > 1):
            return self.trial(()), self.honest
        rows = self.outer(honest=True).train
        trial = Trial(self.replay(rows), self.splitter(True, folds_only=True)(rows), self.splitter(True))
        return trial, trial.run(self.data.target, self.worker, "folds")

    @cached_property
    def _live(self) -> tuple[LiveLearner, list[Split]]:
        from colsel_lint.experiments.live import LiveLearner

        live, inputs = self.procedure.live, self.inputs
        assert live
        learner = LiveLearner(
            live.estimator, inputs.table, inputs.roles, inputs.frame, self.data, self.metric, self.seed
        )
        if self.procedure.validation is None:
            return learner, self.splitter(honest=True)(self.data.every_row)
        splits, total = learner.splits(live.cv)
        if len(splits) < total:
            self.notes.append(f"on {len(splits):,} of {total:,} folds")
        return learner, splits

    def _live_trial(self, honest: bool, unnested: bool) -> Trial:
        from colsel_lint.experiments.live import OwnSearch

        learner, splits = self._live
        if honest and "split" in self.faults:
            splits = self.splitter(honest=True)(self.data.every_row)
        return OwnSearch(learner, splits) if unnested else Trial(learner, splits)
