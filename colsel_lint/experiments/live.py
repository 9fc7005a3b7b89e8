"""Replays a user's own scikit-learn estimator. It is cloned for every fit, and never changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from colsel_lint.experiments.data import Data
from colsel_lint.experiments.design import Target
from colsel_lint.experiments.folds import Split
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.trials import Run, Trial, Worker
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.frames import to_pandas
from colsel_lint.table.table import Table

MOST_SPLITS = 100


def labels_of(groups: Any, table: Table) -> Floats:
    """Codes for the user's group labels, one for each row that is checked."""
    if len(groups) != table.total_rows:
        raise CannotMeasure(f"groups has {len(groups):,} labels for {table.total_rows:,} rows")
    codes = pd.factorize(np.asarray(groups), sort=True)[0][table.row_numbers() - 1]
    return np.where(codes < 0, np.nan, codes)


def count_splits(cv: Any, rows: int, groups: Floats | None) -> int:
    """How many of the user's folds will be replayed."""
    known = None if groups is None else np.nan_to_num(groups)
    many = len(cv) if isinstance(cv, list) else check_cv(cv).get_n_splits(np.empty((rows, 1)), None, known)
    return int(min(many, MOST_SPLITS))


def _searches(estimator: Any) -> list[Any]:
    """The search objects in an estimator, outermost first."""
    parts = [estimator, *estimator.get_params().values()]
    return [part for part in parts if hasattr(part, "refit") and hasattr(part, "cv") and hasattr(part, "scoring")]


class LiveLearner:
    candidates = (None,)  # a search is part of the estimator

    def __init__(self, estimator: Any, table: Table, roles: Roles, frame: Any, data: Data, metric: str, seed: int):
        self.data, self.metric = data, metric
        # Unseeded parts get the audit's seed, so that results repeat.
        unseeded = [name for name, value in estimator.get_params().items() if value is None]
        self.estimator = clone(estimator).set_params(**{n: seed for n in unseeded if n.endswith("random_state")})
        if frame is not None and frame.shape == (table.total_rows, len(table.columns)):
            frame = frame.iloc[data.numbers - 1]
        else:
            frame = to_pandas(table.take(data.numbers, table.columns), table.columns)
        role = np.array([roles.role_of(name) for name in table.columns])
        self.names = np.array(list(table.columns), dtype=object)[role == "feature"]
        self.x = frame.loc[:, role == "feature"]
        # The estimator meets the classes under their own labels.
        self._labels = np.empty(data.target.classes, dtype=object)
        if data.target.classes:
            self._labels[data.target.codes] = frame.loc[:, role == "target"].iloc[:, 0].to_numpy()

    def y(self, target: Target, rows: Indices) -> Any:
        return np.array(self._labels[target.codes[rows]].tolist()) if target.classes else target.values[rows]

    def fit(self, candidate: None, train: Indices, target: Target) -> FittedLive:
        return FittedLive(self, self.fit_clone(clone(self.estimator), train, target), target)

    def fit_clone(self, estimator: Any, train: Indices, target: Target) -> Any:
        grouped = self.data.groups is not None and any(search is estimator for search in _searches(estimator))
        extra = {"groups": self.data.groups[train]} if grouped and self.data.groups is not None else {}
        return estimator.fit(self.x.iloc[train], self.y(target, train), **extra)

    def splits(self, cv: Any) -> tuple[list[Split], int]:
        """The user's folds, or those of their search; and how many there were before any cut."""
        searches, rows = _searches(self.estimator), self.data.every_row
        cv, y = searches[0].cv if cv is None and searches else cv, self.y(self.data.target, rows)
        if isinstance(cv, list):  # positions in the whole table
            places = self.data.numbers - 1
            pairs, total = ([rows[np.isin(places, _positions(part))] for part in pair] for pair in cv), len(cv)
        else:
            splitter = check_cv(cv, y, classifier=bool(self.data.target.classes))
            total = int(splitter.get_n_splits(self.x, y, self.data.groups))
            pairs = splitter.split(self.x, y, self.data.groups)
        stride = ceil(min(total, len(rows) + MOST_SPLITS) / MOST_SPLITS)
        return [Split(*pair) for pair in islice(pairs, 0, stride * MOST_SPLITS, stride)], total


def _positions(part: Any) -> Indices:
    array = np.asarray(part)
    return np.flatnonzero(array) if array.dtype == bool else array


@dataclass(frozen=True)
class FittedLive:
    learner: LiveLearner
    estimator: Any
    target: Target

    @property
    def kept(self) -> tuple[str, ...] | None:
        """Read from the names that leave the last selector, where its steps give names."""
        pipeline = getattr(self.estimator, "best_estimator_", self.estimator)
        if not isinstance(pipeline, Pipeline):
            return None
        names = np.array([str(name) for name in self.learner.x.columns], dtype=object)
        kept = None
        for _, step in pipeline.steps[:-1]:
            if step is None or isinstance(step, str) or hasattr(step, "fit_resample"):
                continue
            if not hasattr(step, "get_feature_names_out") or hasattr(step, "components_"):
                break
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
            if any(hasattr(part, "get_support") for part in (step, *step.get_params().values())):
                kept = tuple(str(name).rpartition("__")[2] for name in names)
        return kept

    def score(self, rows: Indices) -> float:
        return self._score(self.learner.x.iloc[rows], rows)

    def score_mixed(self, rows: Indices, names: Sequence[str], donors: Indices) -> float:
        x = self.learner.x.iloc[rows].copy()
        for column in np.flatnonzero(np.isin(self.learner.names, names)).tolist():
            x.isetitem(column, self.learner.x.iloc[donors, column].array)
        return self._score(x, rows)

    def _score(self, x: Any, rows: Indices) -> float:
        return float(get_scorer(self.learner.metric)(self.estimator, x, self.learner.y(self.target, rows)))


@dataclass(frozen=True)
class OwnSearch(Trial):
    """A search that is fitted on all rows, and whose own best score is reported."""

    learner: LiveLearner

    def run(self, target: Target, worker: Worker | None = None, what: str = "") -> Run:
        estimator = clone(self.learner.estimator)
        for search in _searches(estimator)[:1]:
            search.set_params(scoring=self.learner.metric, refit=True)
        fitted = self.learner.fit_clone(estimator, self.learner.data.every_row, target)
        search = next((search for search in _searches(fitted) if hasattr(search, "cv_results_")), None)
        if search is None:
            raise CannotMeasure("the search does not show its own scores; pass cv")
        by_split = (search.cv_results_[f"split{index}_test_score"] for index in range(search.n_splits_))
        return Run(tuple(float(scores[search.best_index_]) for scores in by_split))
