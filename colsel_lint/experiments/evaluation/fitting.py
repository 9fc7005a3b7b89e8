"""Fits a pipeline for one split. Each step learns from the training rows, unless it is declared to have seen more.

scikit-learn's `Pipeline` cannot fit some of its steps on other rows than the rest, so the steps are fitted one by one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from colsel_lint.experiments.evaluation.early_resampling import resample
from colsel_lint.experiments.evaluation.estimator_traits import fit_parameters_for, is_sampler, takes_groups
from colsel_lint.experiments.evaluation.pipelines import Steps
from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.row_operations import stack_rows, take_rows
from colsel_lint.stats.arrays import Indices


@dataclass(frozen=True)
class EarlyFit:
    """How a step is fitted before the split."""

    rows: Indices
    cross_fitted: bool = True  # as in `ExposedStep`


@dataclass(frozen=True)
class StepOutput:
    """Some rows after some steps."""

    X: Any
    y: Any
    rows: Indices | None  # their positions in the dataset; None once a sampler has changed them
    transformers: tuple[Any, ...] = ()  # the fitted steps so far, without samplers


# Outputs by the identities of the steps that led to them. Candidates share equal steps as the same objects.
OutputCache = dict[tuple[int, ...], StepOutput]


@dataclass(frozen=True)
class FittedPipeline:
    data: Dataset
    before_split: StepOutput  # all rows, after the last step that saw more than the training rows
    training: StepOutput  # the training rows as the model gets them
    model: Any = None

    def transform(self, rows: Indices) -> Any:
        """These rows as the model gets them."""
        later_steps = self.training.transformers[len(self.before_split.transformers) :]
        return _transform(later_steps, take_rows(self.before_split.X, rows))

    def score(self, scorer: Scorer, rows: Indices, X: Any = None) -> float:
        """`X`, if given, is used in place of the features of these rows."""
        features = self.transform(rows) if X is None else _transform(self.training.transformers, X)
        return self.score_transformed(scorer, rows, features)

    def score_transformed(self, scorer: Scorer, rows: Indices, features: Any) -> float:
        """NaN where a class is absent and the metric needs it."""
        data, y = self.data, self.data.target_of(rows)
        model = self.model if data.offset is None else self.model.with_offset(data.offset[rows])
        survival = {name: values[rows] for name, values in data.fit_parameters.items() if name in ("event", "strata")}
        try:
            return float(scorer.function(model, features, y, **survival))
        except ValueError:
            classes_present = min(len(pd.unique(y)), len(pd.unique(self.training.y)))
            if classes_present < data.classes:
                return np.nan
            raise


@dataclass
class PipelineFitter:
    """Fits pipelines on one dataset. Leading steps that several fits have in common are fitted once."""

    data: Dataset
    early_fits: Mapping[str, EarlyFit] = field(default_factory=dict)  # by the step's name
    _for_all_splits: OutputCache = field(default_factory=dict)

    def fit(self, steps: Steps, train: Indices, cache: OutputCache | None = None) -> FittedPipeline:
        """`cache` carries fitted steps from one candidate to the next on the same rows."""
        has_one_class = self.data.classes and len(pd.unique(self.data.y[train])) == 1 and self.data.offset is None
        fitted = self.fit_steps([] if has_one_class else steps[:-1], train, cache)
        training, model = fitted.training, steps[-1][1]
        # With no column left, a model with an offset still predicts from that.
        if has_one_class or (_has_no_columns(training.X) and self.data.offset is None):
            constant = DummyClassifier() if self.data.classes else DummyRegressor()
            return replace(fitted, model=constant.fit(training.X, training.y))
        if type(model).__name__.startswith("HistGradientBoosting"):
            training = replace(training, X=_with_empty_columns_filled(training.X))
        return replace(fitted, model=self._call(clone(model), "fit", training, is_model=True))

    def fit_steps(self, steps: Steps, train: Indices, cache: OutputCache | None = None) -> FittedPipeline:
        """Fits transformers and samplers, and no model."""
        cache = {} if cache is None else cache
        on_all_rows, on_training_rows = self._divide(steps)
        key: tuple[int, ...] = ()
        output = StepOutput(self.data.X, self.data.y, self.data.all_rows)
        outputs = self._for_all_splits
        for name, step in on_all_rows:
            key += (id(step),)
            if name not in self.early_fits:  # from here on, the output depends on the split
                outputs = cache
            if key not in outputs:
                outputs[key] = self._fit_and_apply_to_all(step, output, self.early_fits.get(name, EarlyFit(train)))
            output = outputs[key]

        before_split, output = output, self._take(output, train)
        for _, step in on_training_rows:
            key += (id(step),)
            if key not in cache:
                cache[key] = self._fit_step(step, output)
            output = cache[key]
        # Candidates come in order, so only the steps of this one can be needed again.
        for other in list(cache):
            if other != key[: len(other)]:
                del cache[other]
        return FittedPipeline(self.data, before_split, output)

    def after_sampler(self, steps: Steps) -> PipelineFitter:
        """A fitter for the rest of the pipeline. The last of `steps` is a sampler that ran before any split."""
        *leading, (sampler_name, sampler) = steps
        rows = self.early_fits[sampler_name].rows
        # The leading steps saw the sampler's rows, since no folds existed yet.
        leading_fits = {name: replace(self.early_fits.get(name, EarlyFit(rows)), rows=rows) for name, _ in leading}
        output = PipelineFitter(self.data, leading_fits).fit_steps(leading, rows).before_split
        data = resample(sampler, replace(self.data, X=output.X), rows)

        early_fits = {}
        for name, early_fit in self.early_fits.items():
            saw_all_rows = len(early_fit.rows) == len(self.data)
            early_fits[name] = replace(early_fit, rows=data.all_rows if saw_all_rows else data.own_rows)
        return PipelineFitter(data, early_fits)

    def _divide(self, steps: Steps) -> tuple[Steps, Steps]:
        """The steps up to the last early fit, which must be applied to all rows; and the others."""
        end = max((index + 1 for index, (name, _) in enumerate(steps) if name in self.early_fits), default=0)
        transformers = [(name, step) for name, step in steps[:end] if not is_sampler(step)]
        # A sampler changes only the training rows, so it waits until those are set apart.
        samplers = [(name, step) for name, step in steps[:end] if is_sampler(step)]
        return transformers, [*samplers, *steps[end:]]

    def _take(self, of_all_rows: StepOutput, rows: Indices) -> StepOutput:
        return StepOutput(take_rows(of_all_rows.X, rows), self.data.target_of(rows), rows, of_all_rows.transformers)

    def _fit_step(self, step: Any, given: StepOutput) -> StepOutput:
        if _has_no_columns(given.X):
            return given
        step = clone(step)
        if is_sampler(step):
            X, y = step.fit_resample(given.X, given.y)
            return StepOutput(X, y, None, given.transformers)
        if hasattr(step, "fit_transform"):
            X = self._call(step, "fit_transform", given)
        else:
            X = self._call(step, "fit", given).transform(given.X)
        return replace(given, X=X, transformers=(*given.transformers, step))

    def _fit_and_apply_to_all(self, step: Any, given: StepOutput, early_fit: EarlyFit) -> StepOutput:
        if _has_no_columns(given.X):
            return given
        seen = self._fit_step(step, self._take(given, early_fit.rows))
        transformer = seen.transformers[-1]
        if not early_fit.cross_fitted:
            return replace(given, X=transformer.transform(given.X), transformers=seen.transformers)
        X = seen.X
        if not np.array_equal(early_fit.rows, self.data.all_rows):
            unseen = np.setdiff1d(self.data.all_rows, early_fit.rows)
            if len(unseen):
                X = stack_rows(X, transformer.transform(take_rows(given.X, unseen)))
            X = take_rows(X, np.argsort(np.append(early_fit.rows, unseen)))
        return replace(given, X=X, transformers=seen.transformers)

    def _call(self, estimator: Any, method: str, given: StepOutput, is_model: bool = False) -> Any:
        """Calls a fitting method, with the groups or the weights and the like if the estimator takes them."""
        fit, groups = getattr(estimator, method), self.data.groups
        if groups is not None and takes_groups(estimator):
            if given.rows is None:
                raise CannotMeasure("resampled rows have no group")
            # Routing reaches splitters at any depth. The few estimators that take groups by name lose them under it.
            with config_context(enable_metadata_routing=not has_fit_parameter(estimator, "groups")):
                return fit(given.X, given.y, groups=groups[given.rows])
        parameters = fit_parameters_for(estimator, self.data, is_model=is_model)
        if parameters and given.rows is None:
            raise CannotMeasure("resampled rows have no weight, offset or event")
        return fit(given.X, given.y, **{name: values[given.rows] for name, values in parameters.items()})


def _transform(transformers: Sequence[Any], X: Any) -> Any:
    for transformer in transformers:
        X = transformer.transform(X)
    return X


def _has_no_columns(X: Any) -> bool:
    """As after a selection that kept nothing."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return len(shape) == 2 and shape[1] == 0


def _with_empty_columns_filled(X: Any) -> Any:
    """scikit-learn 1.9 fails to bin a column with no value. A constant one is ignored just the same."""
    if isinstance(X, pd.DataFrame):
        empty = X.columns[X.isna().all()]
        return X.fillna({name: 0.0 for name in empty if X[name].dtype.kind == "f"})
    if isinstance(X, np.ndarray):
        return np.where(pd.isna(X).all(axis=0), 0.0, X)
    return X
