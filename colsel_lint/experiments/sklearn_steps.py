"""The replay's own steps as scikit-learn estimators, for the code that `suggest` prints."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from colsel_lint.errors import unknown
from colsel_lint.experiments.design import Design, Encoder, Target
from colsel_lint.experiments.prepare import oversample
from colsel_lint.experiments.steps import as_frame, fit_step
from colsel_lint.plan.methods import STEPS
from colsel_lint.stats.arrays import Floats

_EPOCH = pd.Timestamp(0, unit="s")


class _Columns:
    """Reads frames as designs. Levels that were not seen at first get codes of their own."""

    def __init__(self, x: Any) -> None:
        frame = pd.DataFrame(x)
        self.names = frame.columns
        labelled = frame.select_dtypes(["category", "object", "string"])
        self.levels = {name: pd.Index(labelled[name].astype("category").cat.categories) for name in labelled}

    def design(self, x: Any) -> Design:
        frame = x[self.names].copy(deep=False) if isinstance(x, pd.DataFrame) else pd.DataFrame(x, columns=self.names)
        for name, levels in self.levels.items():
            codes = levels.get_indexer(frame[name]).astype(float)
            frame[name] = np.where(frame[name].isna(), np.nan, np.where(codes < 0, len(levels), codes))
        for name in frame.select_dtypes(["datetime", "datetimetz"]):
            frame[name] = (frame[name].dt.tz_localize(None) - _EPOCH).dt.total_seconds() / 86_400
        values = np.ascontiguousarray(frame.to_numpy(dtype=float, na_value=np.nan))
        values = np.where(np.isinf(values), np.nan, values)
        return Design(values, self.names.to_numpy(dtype=object), self.names.isin(list(self.levels)))

    def frame(self, design: Design, index: Any = None) -> pd.DataFrame:
        frame = as_frame(design)
        for position in np.flatnonzero(design.categorical):
            name, codes = design.names[position], np.nan_to_num(design.values[:, position], nan=-1).astype(int)
            levels = self.levels[name]
            if codes.max(initial=-1) == len(levels):
                levels = levels.append(pd.Index(["(a level not seen in fitting)"]))
            frame[name] = pd.Categorical.from_codes(codes, levels)
        return frame if index is None else frame.set_axis(index)


def _target(y: Any, classes: bool) -> Target:
    if not classes:
        return Target(np.asarray(y, dtype=float))
    labels, codes = np.unique(np.asarray(y), return_inverse=True)
    return Target(codes.astype(float), len(labels))


class PlanStep(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One step of a plan, from DataFrame to DataFrame. Parameters left at None take the plan's defaults.

    `classes` says whether the target is a class. Selectors keep or drop a category whole.
    """

    def __init__(
        self,
        method: str,
        *,
        k: int | None = None,
        threshold: float | None = None,
        p_value: float | None = None,
        criterion: str | None = None,
        alpha: float | None = None,
        trees: int | None = None,
        strategy: str | None = None,
        variance: float | None = None,
        smoothing: float | None = None,
        bins: int | None = None,
        classes: bool = False,
        seed: int = 0,
    ) -> None:
        self.method, self.k, self.threshold, self.p_value, self.criterion = method, k, threshold, p_value, criterion
        self.alpha, self.trees, self.strategy, self.variance = alpha, trees, strategy, variance
        self.smoothing, self.bins, self.classes, self.seed = smoothing, bins, classes, seed

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.method not in STEPS:
            raise ValueError(unknown("method", self.method, STEPS))
        spec = STEPS[self.method]
        given = {name: value for name in spec.parameters if (value := getattr(self, name)) is not None}
        self.columns_ = _Columns(X)
        design = self.columns_.design(X)
        target = _target(y, self.classes) if spec.sees_target else Target(np.zeros(len(design.values)))
        self.transform_ = fit_step(self.method, spec.defaults(given) | given, design, target, self.seed)
        self.names_ = self.transform_(design.rows(np.arange(1))).names
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        design = self.transform_(self.columns_.design(X))
        return self.columns_.frame(design, X.index if isinstance(X, pd.DataFrame) else None)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.names_


class Encode(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Numbers, then a dummy for each of a category's 30 commonest levels. `fill` puts medians in the gaps."""

    def __init__(self, *, fill: bool = True) -> None:
        self.fill = fill

    def fit(self, X: Any, y: Any = None) -> Self:
        self.columns_ = _Columns(X)
        self.encoder_ = Encoder(self.columns_.design(X), fill=self.fill)
        return self

    def transform(self, X: Any) -> Floats:
        numbers = self.encoder_(self.columns_.design(X))
        return numbers if numbers.shape[1] else np.zeros((len(numbers), 1))  # a model then predicts the mean


class Oversample(BaseEstimator):  # type: ignore[misc]
    """A sampler for imbalanced-learn's Pipeline. `strategy` is "random" or "smote"."""

    def __init__(self, *, strategy: str = "random", seed: int = 0) -> None:
        self.strategy, self.seed = strategy, seed

    def fit_resample(self, X: Any, y: Any) -> tuple[pd.DataFrame, Any]:
        columns, labels = _Columns(X), np.asarray(y)
        design = columns.design(X)
        added, sources = oversample(design, _target(y, classes=True), self.strategy, self.seed)
        return columns.frame(design.with_values(np.vstack([design.values, added]))), np.append(labels, labels[sources])
