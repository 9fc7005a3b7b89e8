"""Selection by terms as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from colsel_lint.experiments.stepwise import Criterion, Method, Selection
from colsel_lint.experiments.stepwise_models import Submodels, Terms
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.regression import Family, Outcome


class TermSelector(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Selects columns in a regression model, and keeps or drops each category whole.

    `method` is "univariable", "forward", "backward", "stepwise" or "exhaustive". The columns in `force` always stay,
    and `k` counts the others. With `family="binomial"`, `y` may hold any labels, and more than two. Missing numbers
    count as the median while selecting; `transform` leaves all values as they are.
    """

    def __init__(
        self,
        method: Method = "stepwise",
        *,
        family: Family = "gaussian",
        criterion: Criterion = "aic",
        p_value: float | None = None,
        k: int | None = None,
        threshold: float | None = None,
        force: Sequence[str] = (),
    ) -> None:
        self.method = method
        self.family = family
        self.criterion = criterion
        self.p_value = p_value
        self.k = k
        self.threshold = threshold
        self.force = force

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, event: Any = None) -> Self:
        frame = pd.DataFrame(X)
        family = self.family
        if family in ("binomial", "multinomial"):
            classes, y = np.unique(np.asarray(y), return_inverse=True)
            family = "multinomial" if len(classes) > 2 else "binomial"
        outcome = Outcome(np.asarray(y, dtype=float), family, _floats(sample_weight), _floats(offset), _floats(event))
        selection = Selection(self.method, self.criterion, self.p_value, self.k, self.threshold)
        kept = selection.select(Submodels.of(terms_of(frame, self.force), outcome))
        self.support_: Mask = np.isin(np.arange(frame.shape[1]), list(kept))
        self.n_features_in_ = frame.shape[1]
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = frame.columns.to_numpy(dtype=object)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        if not isinstance(X, pd.DataFrame):
            return np.asarray(X)[:, self.support_]
        return X[self.get_feature_names_out(X.columns)]

    def get_support(self, indices: bool = False) -> Any:
        return np.flatnonzero(self.support_) if indices else self.support_

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = getattr(self, "feature_names_in_", input_features)
        if names is None:
            names = [f"x{index}" for index in range(self.n_features_in_)]
        return np.asarray(names, dtype=object)[self.support_]


def _floats(values: Any) -> Floats | None:
    return None if values is None else np.asarray(values, dtype=float)


def is_category(dtype: Any) -> bool:
    return not pd.api.types.is_numeric_dtype(dtype)


def levels_of(column: pd.Series[Any]) -> tuple[Any, list[Any]]:
    """The code of each row, and the levels that occur, in order. A missing value is the last level."""
    codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
    return codes, list(levels)


def terms_of(frame: pd.DataFrame, force: Sequence[str] = ()) -> Terms:
    """One term for each column. A category has a dummy for each level but the first."""
    is_categorical = np.array([is_category(dtype) for dtype in frame.dtypes], dtype=bool)
    blocks = [_filled_with_medians(frame.loc[:, ~is_categorical] if is_categorical.any() else frame)]
    terms_of_blocks = [np.flatnonzero(~is_categorical)]
    for term in np.flatnonzero(is_categorical).tolist():
        codes, levels = levels_of(frame.iloc[:, term])
        blocks.append(codes[:, None] == np.arange(1, len(levels)))
        terms_of_blocks.append(np.full(len(levels) - 1, term))
    term_of_column = np.concatenate(terms_of_blocks)
    order = np.argsort(term_of_column, kind="stable")
    forced = frozenset(np.flatnonzero(frame.columns.isin(list(force))).tolist())
    return Terms(np.hstack(blocks)[:, order], term_of_column[order], frame.shape[1], forced)


def _filled_with_medians(frame: pd.DataFrame) -> Floats:
    numbers = frame.to_numpy(dtype=float, na_value=np.nan)
    is_missing = ~np.isfinite(numbers)
    if not is_missing.any():
        return numbers
    medians = pd.DataFrame(numbers).mask(is_missing).median().fillna(0.0).to_numpy()
    return np.where(is_missing, medians, numbers)
