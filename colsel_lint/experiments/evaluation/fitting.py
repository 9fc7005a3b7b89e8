"""Fits a pipeline for one split. Each step learns from the training rows, unless it is declared to have seen more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import has_fit_parameter

from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset, take_rows
from colsel_lint.stats.arrays import Indices

Steps = Sequence[tuple[str, Any]]  # as in `Pipeline.steps`
_OWN_PACKAGE = __name__.partition(".")[0]


@dataclass(frozen=True)
class Exposure:
    """A step that was fitted before the rows were split."""

    rows: Indices
    # Whether it was applied by `fit_transform`, in which a target encoder leaves each row's own target out.
    cross_fitted: bool = True


@dataclass(frozen=True)
class Stage:
    """Some rows after some steps."""

    X: Any
    y: Any
    rows: Indices | None  # their positions in the dataset; None once a sampler has changed them
    fitted: tuple[Any, ...] = ()  # the steps so far, without samplers


@dataclass(frozen=True)
class Fitted:
    data: Dataset
    before_split: Stage  # all rows, after the last step that saw more than the training rows
    training: Stage  # as the model meets them
    model: Any = None

    def transform(self, rows: Indices) -> Any:
        """These rows as the model meets them."""
        X = take_rows(self.before_split.X, rows)
        return _through(self.training.fitted[len(self.before_split.fitted) :], X)

    def score(self, scorer: Scorer, rows: Indices, X: Any = None) -> float:
        """`X` stands in for the features of these rows. NaN where a class is absent and the metric needs it."""
        features = self.transform(rows) if X is None else _through(self.training.fitted, X)
        return self.score_transformed(scorer, rows, features)

    def score_transformed(self, scorer: Scorer, rows: Indices, features: Any) -> float:
        data, y = self.data, self.data.y[rows]
        model = self.model if data.offset is None else self.model.with_offset(data.offset[rows])
        extras = {} if data.event is None else {"event": data.event[rows]}
        try:
            return float(scorer.function(model, features, y, **extras))
        except ValueError:
            if min(len(pd.unique(y)), len(pd.unique(self.training.y))) < data.classes:
                return np.nan
            raise


@dataclass
class Fitter:
    """Fits candidates on one dataset. They share the leading steps that they have in common, as the same objects."""

    data: Dataset
    exposures: Mapping[str, Exposure] = field(default_factory=dict)  # by the step's name
    _shared: dict[tuple[int, ...], Stage] = field(default_factory=dict)  # stages that no split changes

    def fit(self, steps: Steps, train: Indices, recent: dict[tuple[int, ...], Stage] | None = None) -> Fitted:
        """`recent` carries fitted steps from one candidate to the next on the same rows."""
        one_class = self.data.classes and len(pd.unique(self.data.y[train])) == 1
        fitted = self.prepare([] if one_class else steps[:-1], train, recent)
        stage, model = fitted.training, steps[-1][1]
        if one_class or _is_empty(stage.X):
            model = DummyClassifier() if self.data.classes else DummyRegressor()
            return replace(fitted, model=model.fit(stage.X, stage.y))
        if type(model).__name__.startswith("HistGradientBoosting"):
            stage = replace(stage, X=_with_empty_columns_filled(stage.X))
        return replace(fitted, model=self._call(clone(model), "fit", stage, is_model=True))

    def prepare(self, steps: Steps, train: Indices, recent: dict[tuple[int, ...], Stage] | None = None) -> Fitted:
        """Fits steps, and no model."""
        recent = {} if recent is None else recent
        exposed = max((index + 1 for index, (name, _) in enumerate(steps) if name in self.exposures), default=0)
        # A sampler changes the training rows alone, so it waits for the steps that are applied to all rows.
        early = [(name, step) for name, step in steps[:exposed] if not is_sampler(step)]
        late = [step for _, step in steps[:exposed] if is_sampler(step)] + [step for _, step in steps[exposed:]]

        key: tuple[int, ...] = ()
        stage, known = Stage(self.data.X, self.data.y, self.data.all_rows), self._shared
        for name, step in early:
            key += (id(step),)
            known = known if name in self.exposures else recent
            if key not in known:
                known[key] = self._fit_for_all(step, stage, self.exposures.get(name) or Exposure(train))
            stage = known[key]
        before_split = stage
        stage = Stage(take_rows(stage.X, train), stage.y[train], train, stage.fitted)
        for step in late:
            key += (id(step),)
            if key not in recent:
                recent[key] = self._fit_step(step, stage)
            stage = recent[key]
        for stale in [other for other in recent if other != key[: len(other)]]:
            del recent[stale]
        return Fitted(self.data, before_split, stage)

    def after_sampler(self, steps: Steps) -> Fitter:
        """For the steps that follow these, of which the last is a sampler that ran before any split."""
        data = self._resampled(steps, self.exposures[steps[-1][0]].rows)
        exposures = {
            name: replace(exposure, rows=data.all_rows if len(exposure.rows) == len(self.data) else data.own_rows)
            for name, exposure in self.exposures.items()
        }
        return Fitter(data, exposures)

    def _resampled(self, steps: Steps, rows: Indices) -> Dataset:
        """The steps ahead of the sampler cannot have been fitted in folds that did not exist yet."""
        seen = {name: replace(self.exposures.get(name, Exposure(rows)), rows=rows) for name, _ in steps[:-1]}
        ahead = Fitter(self.data, seen)
        stage = ahead.prepare(steps[:-1], rows).before_split
        sampler, X, y = clone(steps[-1][1]), take_rows(stage.X, rows), stage.y[rows]
        new_X, new_y = sampler.fit_resample(X, y)
        others = np.setdiff1d(self.data.all_rows, rows)
        data = self.data.take(np.append(rows[_sources(sampler, X, y, new_X, new_y)], others))
        # The rows that it did not see are test rows.
        is_test = data.is_test | (data.all_rows >= len(new_y))
        X, y = _stack(new_X, take_rows(stage.X, others)), np.append(new_y, stage.y[others])
        return replace(data, X=X, y=y, is_test=is_test)

    def _fit_step(self, step: Any, stage: Stage) -> Stage:
        if _is_empty(stage.X):
            return stage
        step = clone(step)
        if is_sampler(step):
            X, y = step.fit_resample(stage.X, stage.y)
            return Stage(X, np.asarray(y), None, stage.fitted)
        if hasattr(step, "fit_transform"):
            X = self._call(step, "fit_transform", stage)
        else:
            X = self._call(step, "fit", stage).transform(stage.X)
        return replace(stage, X=X, fitted=(*stage.fitted, step))

    def _fit_for_all(self, step: Any, stage: Stage, exposure: Exposure) -> Stage:
        """Fits a step on some rows, and applies it to all."""
        if _is_empty(stage.X):
            return stage
        rows = exposure.rows
        seen = self._fit_step(step, Stage(take_rows(stage.X, rows), stage.y[rows], rows, stage.fitted))
        if not exposure.cross_fitted:
            return replace(stage, X=seen.fitted[-1].transform(stage.X), fitted=seen.fitted)
        X, others = seen.X, np.setdiff1d(self.data.all_rows, rows)
        if len(others):
            X = _stack(X, seen.fitted[-1].transform(take_rows(stage.X, others)))
        return replace(stage, X=take_rows(X, np.argsort(np.append(rows, others))), fitted=seen.fitted)

    def _call(self, estimator: Any, method: str, stage: Stage, is_model: bool = False) -> Any:
        """Calls a fitting method with whatever else the estimator is to know about the rows."""
        data, fit = self.data, getattr(estimator, method)
        extras = {}
        if is_model or type(estimator).__module__.startswith(_OWN_PACKAGE):
            known = {"sample_weight": data.weights, "offset": data.offset, "event": data.event}
            extras = {n: v for n, v in known.items() if v is not None and has_fit_parameter(estimator, n)}
        grouped = data.groups is not None and takes_groups(estimator)
        if not extras and not grouped:
            return fit(stage.X, stage.y)
        if stage.rows is None:
            raise CannotMeasure(f"resampled rows have no {'group' if grouped else 'weight, offset or event'}")
        if not grouped:
            return fit(stage.X, stage.y, **{name: values[stage.rows] for name, values in extras.items()})
        assert data.groups is not None
        # Routing reaches splitters at any depth. The few estimators that take groups by name lose them under it.
        with config_context(enable_metadata_routing=not has_fit_parameter(estimator, "groups")):
            return fit(stage.X, stage.y, groups=data.groups[stage.rows])


def parts_of(estimator: Any) -> list[Any]:
    """An estimator and all that it holds, outermost first."""
    return [estimator, *estimator.get_params().values()] if hasattr(estimator, "get_params") else [estimator]


def takes_groups(estimator: Any) -> bool:
    """Whether it holds folds of its own that follow groups, or a part that has asked for the groups."""
    for part in parts_of(estimator):
        method = "split" if hasattr(part, "get_n_splits") else "fit" if has_fit_parameter(part, "groups") else None
        if (
            method
            and hasattr(part, "get_metadata_routing")
            and part.get_metadata_routing().consumes(method, ["groups"])
        ):
            return True
    return False


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def _is_empty(X: Any) -> bool:
    """Whether a selection has left no column."""
    return tuple(getattr(X, "shape", ()))[1:] == (0,)


def _with_empty_columns_filled(X: Any) -> Any:
    """scikit-learn 1.9 fails to bin a column with no value. A constant one is ignored just the same."""
    if isinstance(X, pd.DataFrame):
        return X.fillna({name: 0.0 for name in X.columns[X.isna().all()] if X[name].dtype.kind == "f"})
    return np.where(pd.isna(X).all(axis=0), 0.0, X) if isinstance(X, np.ndarray) else X


def _through(fitted: Sequence[Any], X: Any) -> Any:
    for step in fitted:
        X = step.transform(X)
    return X


def _stack(first: Any, second: Any) -> Any:
    if isinstance(first, pd.DataFrame):
        return pd.concat([first, second], ignore_index=True)
    return sparse.vstack([first, second], format="csr") if sparse.issparse(first) else np.vstack([first, second])


def _sources(sampler: Any, X: Any, y: Any, new_X: Any, new_y: Any) -> Indices:
    """For each resampled row, the row that it copies or else lies nearest to, whose group and time it takes."""
    if hasattr(sampler, "sample_indices_"):
        return np.asarray(sampler.sample_indices_)
    if isinstance(X, pd.DataFrame):
        medians = X.select_dtypes("number").median().fillna(0.0)
        # The constant leaves a column to search by where all are categories.
        X, new_X = (np.c_[part[medians.index].fillna(medians), np.zeros(len(part))] for part in (X, new_X))
    sources = np.zeros(len(new_y), dtype=np.intp)
    for label in pd.unique(np.asarray(new_y)):
        members, made = np.flatnonzero(y == label), np.flatnonzero(np.asarray(new_y) == label)
        nearest = NearestNeighbors(n_neighbors=1).fit(X[members]).kneighbors(new_X[made], return_distance=False)
        sources[made] = members[nearest[:, 0]]
    return sources
