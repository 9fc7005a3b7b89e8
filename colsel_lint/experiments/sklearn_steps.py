"""A plan's steps and models as scikit-learn estimators, for users' pipelines and for the code that `suggest` prints.

They take DataFrames as they are, with categories and missing values. The docs show the names in `__all__`.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.utils.metaestimators import available_if

from colsel_lint.errors import unknown
from colsel_lint.experiments.estimators import filter_selection, preprocessing
from colsel_lint.experiments.estimators.coded_frame import CodedFrame, categorical_columns
from colsel_lint.experiments.estimators.formula_terms import FormulaDesign, FormulaSelector, term_of
from colsel_lint.experiments.estimators.likelihood_models import BinaryRegression, Regression
from colsel_lint.experiments.estimators.model_based_selection import ModelBasedSelection
from colsel_lint.experiments.estimators.weight_of_evidence import WeightOfEvidence
from colsel_lint.experiments.evaluation.scorer import concordance
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise_selector import TermSelector
from colsel_lint.plan.methods.short_names import STEPS
from colsel_lint.stats.arrays import Floats, Mask

__all__ = [
    "BinaryRegression",
    "Encode",
    "FormulaDesign",
    "FormulaSelector",
    "Oversample",
    "PlanStep",
    "Regression",
    "concordance",
]

SMOTE_NEIGHBOURS = 5  # imbalanced-learn's default
_UNIVARIABLE = ("correlation", "anova", "spearman")
_STEPWISE = ("forward", "backward", "stepwise", "exhaustive")
_METHODS = [name for name in STEPS if name not in ("oversample", "drop_redundant", "manual")]


def _selects(step: "PlanStep") -> bool:
    return step.method in STEPS and STEPS[step.method].kind != "prepare"


class PlanStep(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One step of a plan, from DataFrame to DataFrame; a selector also takes and returns an array.

    Parameters left at None take the plan's defaults. `classes` says whether the target is a class. Selectors keep or
    drop a category whole, and never drop a column in `force`; `k` counts the others. `family` names a Poisson, negative
    binomial, gamma or Cox model to select in.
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
        family: str | None = None,
        force: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        self.method = method
        self.k = k
        self.threshold = threshold
        self.p_value = p_value
        self.criterion = criterion
        self.alpha = alpha
        self.trees = trees
        self.strategy = strategy
        self.variance = variance
        self.smoothing = smoothing
        self.bins = bins
        self.classes = classes
        self.family = family
        self.force = force
        self.seed = seed

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, event: Any = None) -> Self:
        self.fit_transform(X, y, sample_weight, offset, event)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, event: Any = None
    ) -> Any:
        if self.method not in _METHODS:
            raise ValueError(unknown("method", self.method, _METHODS))
        spec, frame = STEPS[self.method], _as_frame(X)
        given = {name: value for name in spec.parameters if (value := getattr(self, name)) is not None}
        parameters = spec.defaults(given) | given
        if _selects(self):
            extras = {"sample_weight": sample_weight, "offset": offset, "event": event}
            self.support_ = self._select(frame, np.asarray(y), parameters, extras)
            self.names_out_ = frame.columns[self.support_]
            return self.transform(X)
        self.transformer_ = self._transformer(frame, parameters).set_output(transform="pandas")
        transformed = self.transformer_.fit_transform(frame, y)
        self.names_in_, self.names_out_ = frame.columns, transformed.columns
        return transformed

    def transform(self, X: Any) -> Any:
        if not _selects(self):
            return self.transformer_.transform(_as_frame(X)[self.names_in_])
        if isinstance(X, np.ndarray):
            return X[:, self.support_]
        return _as_frame(pd.DataFrame(X)[self.names_out_])

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        if _selects(self) and input_features is not None and len(input_features) == len(self.support_):
            return np.asarray(input_features, dtype=object)[self.support_]
        return self.names_out_.to_numpy(dtype=object)

    @available_if(_selects)  # type: ignore[untyped-decorator]
    def get_support(self) -> Mask:
        return self.support_

    def _transformer(self, frame: pd.DataFrame, parameters: dict[str, Any]) -> Any:
        if self.method == "woe":
            if not self.classes:
                raise CannotMeasure("weight of evidence needs a target with classes")
            return WeightOfEvidence(**parameters)
        if self.method == "target_encode":
            encoder = preprocessing.target_encoder(self.classes, self.seed, smooth=parameters["smoothing"])
            return preprocessing.on_categories(encoder)
        if self.method == "pca":
            most_components = min(Encode().fit_transform(frame).shape)
            return make_pipeline(Encode(), preprocessing.pca(parameters, most_components))
        return preprocessing.on_numbers(preprocessing.imputer_or_scaler(self.method, parameters))

    def _select(self, frame: pd.DataFrame, y: Any, parameters: dict[str, Any], extras: dict[str, Any]) -> Mask:
        forced = self._forced(frame)
        if self.method == "variance":
            return filter_selection.by_variance(CodedFrame.of(frame), forced, parameters)
        distinct_targets = len(pd.unique(y))
        if distinct_targets == 1:  # nothing can be related to such a target
            return forced
        if self.method in (*_UNIVARIABLE, *_STEPWISE):
            return self._select_terms(frame, y, forced, parameters, extras)
        if self.family == "cox":
            raise CannotMeasure(f"the {self.method} step does not allow for censored times")
        if STEPS[self.method].kind == "filter":
            return self._filter(frame, y, forced, parameters)
        encoder = Encode().fit(frame)
        classes = distinct_targets if self.classes else 0
        selection = ModelBasedSelection(encoder.transform(frame), encoder.column_of_, y, classes, forced, self.seed)
        return selection.select(self.method, parameters)

    def _forced(self, frame: pd.DataFrame) -> Mask:
        """After `FormulaDesign`, `force` names terms."""
        if not len(self.force):
            return np.zeros(frame.shape[1], dtype=bool)
        force = set(self.force)
        return np.array([name in force or term_of(name) in force for name in frame.columns], dtype=bool)

    def _filter(self, frame: pd.DataFrame, y: Any, forced: Mask, parameters: dict[str, Any]) -> Mask:
        if self.method == "mrmr":
            return filter_selection.by_mrmr(frame, y, self.classes, forced, parameters["k"])
        columns = CodedFrame.of(frame)
        if self.method == "chi2":
            return filter_selection.by_chi2(columns, y, self.classes, forced, parameters)
        if self.method == "mutual_info":
            return filter_selection.by_mutual_information(columns, y, self.classes, forced, parameters, self.seed)
        return filter_selection.by_information_value(columns, y, self.classes, forced, parameters)

    def _select_terms(
        self, frame: pd.DataFrame, y: Any, forced: Mask, parameters: dict[str, Any], extras: dict[str, Any]
    ) -> Mask:
        """By tests or an information criterion in a regression model."""
        family: Any = self.family or ("binomial" if self.classes else "gaussian")
        if self.method == "spearman":
            frame = _with_ranks(frame)
            if not self.classes and family != "cox":
                y, family, extras = pd.Series(y).rank().to_numpy(), "gaussian", {}
        method: Any = "univariable" if self.method in _UNIVARIABLE else self.method
        selector = TermSelector(method, family=family, force=list(frame.columns[forced]), **parameters)
        return np.asarray(selector.fit(frame, y, **extras).get_support())


class Encode(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Numbers, then a dummy for each level of each category. `fill` puts medians in place of missing numbers."""

    def __init__(self, *, fill: bool = True) -> None:
        self.fill = fill

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = _as_frame(X)
        is_categorical = categorical_columns(frame)
        self.numbers_, self.categories_ = frame.columns[~is_categorical], frame.columns[is_categorical]
        self.medians_ = frame[self.numbers_].median().fillna(0.0).to_numpy(dtype=float)
        self.one_hot_ = preprocessing.one_hot().fit(frame[self.categories_]) if is_categorical.any() else None
        dummies = [len(levels) for levels in self.one_hot_.categories_] if self.one_hot_ else []
        # For each column of the output, the position of the column that it comes from.
        self.column_of_ = np.append(np.flatnonzero(~is_categorical), np.repeat(np.flatnonzero(is_categorical), dummies))
        return self

    def transform(self, X: Any) -> Floats:
        frame = _as_frame(X)
        if not len(self.column_of_):
            return np.zeros((len(frame), 1))  # a model then predicts the mean
        numbers = frame[self.numbers_].to_numpy(dtype=float, na_value=np.nan)
        if self.fill:
            numbers = np.where(np.isnan(numbers), self.medians_, numbers)
        return np.hstack([numbers, self.one_hot_.transform(frame[self.categories_])]) if self.one_hot_ else numbers

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        dummies = self.one_hot_.get_feature_names_out() if self.one_hot_ else []
        return np.array([*self.numbers_, *dummies] or ["constant"], dtype=object)


class Oversample(BaseEstimator):  # type: ignore[misc]
    """The sampler of imbalanced-learn that suits the columns. `strategy` is "random" or "smote".

    SMOTE gets medians for missing numbers, and fewer neighbours if a class has too few rows.
    """

    def __init__(self, *, strategy: str = "random", seed: int = 0) -> None:
        self.strategy = strategy
        self.seed = seed

    def fit_resample(self, X: Any, y: Any) -> tuple[pd.DataFrame, Any]:
        frame, y = _as_frame(X), np.asarray(y)
        rows_of_rarest_class = int(np.unique(y, return_counts=True)[1].min())
        neighbours = min(SMOTE_NEIGHBOURS, rows_of_rarest_class - 1)
        if self.strategy == "random" or not neighbours:
            return self._copy_rows(frame, y)
        return self._interpolate_rows(frame, y, neighbours)

    def _copy_rows(self, frame: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, Any]:
        from imblearn.over_sampling import RandomOverSampler

        sampler = RandomOverSampler(random_state=self.seed)
        sampler.fit_resample(np.zeros((len(y), 1)), y)
        self.sample_indices_ = sampler.sample_indices_
        return frame.take(self.sample_indices_), y[self.sample_indices_]

    def _interpolate_rows(self, frame: pd.DataFrame, y: Any, neighbours: int) -> tuple[pd.DataFrame, Any]:
        from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC

        columns, options = CodedFrame.of(frame), {"k_neighbors": neighbours, "random_state": self.seed}
        if not columns.categories:
            sampler = SMOTE(**options)
        elif len(columns.categories) == columns.width:
            sampler = SMOTEN(**options)
        else:
            sampler = SMOTENC(columns.categories, **options)
        values, new_y = sampler.fit_resample(columns.filled(), y)
        resampled = pd.DataFrame(values.astype(float), columns=frame.columns)
        for column in columns.categories:  # from codes back to labels
            row_with_code = np.unique(columns.codes(column), return_index=True)[1]
            resampled.isetitem(column, frame.iloc[row_with_code[values[:, column].astype(int)], column].array)
        return resampled, new_y


def _with_ranks(frame: pd.DataFrame) -> pd.DataFrame:
    """Each number is replaced by its rank, and a missing one by that of the median."""
    numbers = frame.select_dtypes("number")
    ranks = numbers.fillna(numbers.median()).rank()
    return pd.concat([ranks, frame.drop(columns=ranks.columns)], axis=1)[frame.columns]


def _as_frame(X: Any) -> pd.DataFrame:
    """With dates as days since 1970, and truth values as 0 and 1."""
    frame = pd.DataFrame(X)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "M":
            days = (frame.iloc[:, position].dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)
            frame.isetitem(position, days.array)
        elif dtype.kind == "b":
            frame.isetitem(position, frame.iloc[:, position].astype(float).array)
    return frame
