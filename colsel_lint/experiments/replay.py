"""Fits a plan's steps and model for one split, each step on the rows that it is declared to see."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from threading import Lock
from typing import Any, Protocol

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.data import Data
from colsel_lint.experiments.design import Design, Target, Transform
from colsel_lint.experiments.models import Model, fit_model
from colsel_lint.experiments.prepare import oversample
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.steps import TransformerFactory, fit_step
from colsel_lint.plan.methods import STEPS
from colsel_lint.plan.procedure import FitOn, Step
from colsel_lint.stats.arrays import Floats, Indices

CACHED_CELLS = 25_000_000


class Fitted(Protocol):
    @property
    def kept(self) -> tuple[str, ...] | None:
        """The columns that selection left; None if nothing selects among the table's columns."""

    def score(self, rows: Indices) -> float: ...

    def score_mixed(self, rows: Indices, names: Sequence[str], donors: Indices) -> float:
        """The score when these columns take their values from the rows `donors`."""


class Learner(Protocol):
    """A plan or a live estimator, as the experiments see it."""

    @property
    def candidates(self) -> Sequence[Any]: ...

    def fit(self, candidate: Any, train: Indices, target: Target) -> Fitted: ...


@dataclass(frozen=True)
class Action:
    """A step or the model, with one value for each parameter."""

    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def sees_target(self) -> bool:
        return STEPS[self.method].sees_target

    @property
    def selects(self) -> bool:
        return STEPS[self.method].kind not in ("prepare", "resample")


@dataclass(frozen=True)
class Candidate:
    steps: tuple[Action, ...]
    model: Action | None


def candidates_of(steps: Sequence[Step], model: Step | None, most: int, seed: int) -> list[Candidate]:
    """Every combination that is searched, or `most` of them drawn at random."""
    parts = [*steps, *([model] if model else [])]
    grids = [values for part in parts for values in part.search.values()]
    rng = np.random.default_rng(seed)
    if np.prod([float(len(grid)) for grid in grids]) <= most:
        picks = list(product(*(range(len(grid)) for grid in grids)))
    else:
        drawn = (tuple(int(rng.integers(len(grid))) for grid in grids) for _ in range(20 * most))
        picks = sorted(list(dict.fromkeys(drawn))[:most])
    candidates = []
    for pick in picks:
        values = iter([grid[index] for grid, index in zip(grids, pick, strict=True)])
        actions = [Action(p.method, {**p.parameters, **{name: next(values) for name in p.search}}) for p in parts]
        candidates.append(Candidate(tuple(actions[: len(steps)]), actions[-1] if model else None))
    return candidates


@dataclass(frozen=True)
class Stage:
    """All rows after some steps. Rows that oversampling added come last."""

    design: Design
    sources: Indices  # for each row, the original row that it is, or was made from
    places: Indices  # for each added row, the original row whose side of a split it takes
    transforms: tuple[Transform, ...] = ()
    kept: tuple[str, ...] | None = None
    rotated: bool = False  # the columns are principal components

    def with_added(self, rows: Indices) -> Indices:
        if not len(self.places):
            return rows
        return np.append(rows, len(self.sources) - len(self.places) + np.flatnonzero(np.isin(self.places, rows)))


class Replay:
    def __init__(
        self,
        data: Data,
        candidates: Sequence[Candidate],
        *,
        fit_on: Sequence[FitOn],
        non_test: Indices,
        metric: str,
        random_splits: bool = True,
        seed: int = 0,
        drop_redundant: TransformerFactory | None = None,
    ) -> None:
        self.data, self.candidates, self.metric = data, candidates, metric
        self._fit_on, self._random_splits, self._seed = fit_on, random_splits, seed
        self._scopes = {"all": data.every_row, "non-test": non_test}
        self._drop_redundant = drop_redundant
        self._start = Stage(data.design, data.every_row, np.empty(0, dtype=np.intp))
        # Folds, candidates and shuffles share whatever does not depend on them. The least recently used goes first.
        self._cache: dict[Hashable, Stage] = {}
        self._cached_cells, self._lock = 0, Lock()

    def fit(self, candidate: Candidate, train: Indices, target: Target) -> FittedPlan:
        if candidate.model is None:
            raise CannotMeasure("the plan names no model")
        stage = self.prepare(candidate, train, target)
        target, rows = target.rows(stage.sources), stage.with_added(train)
        method, parameters = candidate.model.method, candidate.model.parameters
        model = fit_model(method, parameters, stage.design.rows(rows), target.rows(rows), self._seed)
        return FittedPlan(self, stage, model, target)

    def prepare(self, candidate: Candidate, train: Indices, target: Target) -> Stage:
        stage = self._start
        key: Hashable = ()
        for action, fit_on in zip(candidate.steps, self._fit_on, strict=False):
            rows = self._scopes.get(fit_on, train)
            key = (key, *action.parameters.values(), rows.tobytes(), action.sees_target and target.values.tobytes())
            stage = self._recall(key) or self._keep(key, self._apply(action, stage, rows, target, fit_on != "train"))
        return stage

    def _apply(self, action: Action, stage: Stage, rows: Indices, target: Target, before_split: bool) -> Stage:
        seen = stage.with_added(rows)
        design, target = stage.design.rows(seen), target.rows(stage.sources[seen])
        if action.method == "oversample":
            values, made_from = oversample(design, target, action.parameters["strategy"], self._seed)
            sources = stage.sources[seen[made_from]]
            places = sources
            if before_split and self._random_splits:  # an added row falls into any fold, wherever its source is
                split = rows[rows < len(self.data.numbers)]
                places = np.random.default_rng(self._seed).choice(split, len(sources))
            design = stage.design.with_values(np.vstack([stage.design.values, values]))
            sources, places = np.append(stage.sources, sources), np.append(stage.places, places)
            return replace(stage, design=design, sources=sources, places=places)
        transform = fit_step(action.method, action.parameters, design, target, self._seed, self._drop_redundant)
        design = transform(stage.design)
        kept = tuple(design.names) if action.selects and not stage.rotated else stage.kept
        transforms, rotated = (*stage.transforms, transform), stage.rotated or action.method == "pca"
        return Stage(design, stage.sources, stage.places, transforms, kept, rotated)

    def _recall(self, key: Hashable) -> Stage | None:
        with self._lock:
            if stage := self._cache.pop(key, None):
                self._cache[key] = stage
            return stage

    def _keep(self, key: Hashable, stage: Stage) -> Stage:
        with self._lock:
            if key not in self._cache:
                self._cache[key] = stage
                self._cached_cells += self._cells(stage)
            while self._cached_cells > CACHED_CELLS:
                self._cached_cells -= self._cells(self._cache.pop(next(iter(self._cache))))
        return stage

    @staticmethod
    def _cells(stage: Stage) -> int:
        return len(stage.sources) * (stage.design.width + 3)  # the key holds rows and targets too


@dataclass(frozen=True)
class FittedPlan:
    replay: Replay
    stage: Stage
    model: Model
    target: Target

    @property
    def kept(self) -> tuple[str, ...] | None:
        return self.stage.kept if self.model.used is None or self.stage.rotated else self.model.used

    def score(self, rows: Indices) -> float:
        rows = self.stage.with_added(rows)
        return self._score(rows, self.model.predict(self.stage.design.rows(rows)))

    def score_mixed(self, rows: Indices, names: Sequence[str], donors: Indices) -> float:
        original, wanted = self.replay.data.design, set(names)
        design, columns = original.rows(rows), np.flatnonzero([name in wanted for name in original.names])
        design.values[:, columns] = original.values[np.ix_(donors, columns)]
        for transform in self.stage.transforms:
            design = transform(design)
        return self._score(rows, self.model.predict(design))

    def _score(self, rows: Indices, predicted: Floats) -> float:
        return metrics.score(self.replay.metric, self.target.rows(rows), predicted, self.model.probabilities)
