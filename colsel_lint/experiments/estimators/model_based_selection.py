"""Selectors that choose by a fitted model's coefficients or importances, added up over each category's dummies."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from colsel_lint.experiments.estimators import library_models
from colsel_lint.experiments.estimators.filter_selection import keep_best
from colsel_lint.stats.arrays import Floats, Indices, Mask

MOST_ELIMINATION_ROUNDS = 100  # on a wider table, each round removes several columns
BISECTIONS = 12
SMALLEST_PENALTY = 1e-3  # as a share of the one that keeps no column, as in scikit-learn's lasso path
NEGLIGIBLE_SPREAD = 1e-9  # as a share of the largest; such a column is constant but for rounding


def elimination_step(width: int, wanted: int) -> int:
    """How many columns recursive elimination removes in each round."""
    return max(ceil((width - wanted) / MOST_ELIMINATION_ROUNDS), 1)


@dataclass(frozen=True)
class ModelBasedSelection:
    """Forced columns are in every fit, and always kept."""

    x: Floats  # numbers and dummies
    column_of: Indices  # for each of those, the position of the column that it comes from
    y: Any
    classes: int
    forced: Mask
    seed: int

    def select(self, method: str, parameters: Mapping[str, Any]) -> Mask:
        k = parameters["k"]
        if method == "rfe":
            half = max(int(np.count_nonzero(~self.forced)) // 2, 1)
            return self._eliminate(k or half)
        if method == "tree_importance":
            forest = library_models.forest(parameters["trees"], self.classes, self.seed).fit(self.x, self.y)
            importance = self._sum_by_column(forest.feature_importances_)
            threshold = 0 if k else importance.mean()
            return keep_best(importance, importance >= threshold, self.forced, k)
        if method == "lasso_cv":
            sizes = self._coefficient_sizes(library_models.cross_validated_lasso(self.classes, self.seed))
        elif parameters["alpha"] is None:
            sizes = self._lasso_with_at_most(k)
        else:
            sizes = self._lasso(parameters["alpha"])
        return keep_best(sizes, sizes > 0, self.forced, k)

    def _sum_by_column(self, values: Floats) -> Floats:
        return np.bincount(self.column_of, values, minlength=len(self.forced)).astype(float)

    def _coefficient_sizes(self, model: Any) -> Floats:
        # liblinear penalises the intercept. Centring keeps the columns from taking its place.
        model.fit(self.x - self.x.mean(axis=0), self.y)
        return self._sum_by_column(np.abs(np.atleast_2d(model.coef_)).sum(axis=0))

    def _lasso(self, alpha: float) -> Floats:
        return self._coefficient_sizes(library_models.linear(alpha, 1, self.classes, self.x.shape[1], self.seed))

    def _lasso_with_at_most(self, k: int) -> Floats:
        """Bisects between the penalty that keeps nothing and one that lets even the narrowest column in."""
        sizes, spread = np.zeros(len(self.forced)), self.x.std(axis=0)
        high = self._penalty_that_keeps_nothing()
        if not high > 0 or not spread.any():
            return sizes
        narrowest = spread[spread > NEGLIGIBLE_SPREAD * spread.max()].min()
        low = high * SMALLEST_PENALTY * narrowest / spread.max()
        wanted = min(k, np.count_nonzero(~self.forced))
        for _ in range(BISECTIONS):
            # Small penalties are slow to fit, so the search comes down from above by halves.
            penalty = max(float(np.sqrt(low * high)), high / 2)
            trial = self._lasso(penalty)
            chosen = np.count_nonzero(trial[~self.forced])
            if chosen > k:
                low = penalty
                continue
            high, sizes = penalty, trial
            if chosen == wanted:
                break
        return sizes

    def _penalty_that_keeps_nothing(self) -> float:
        """The largest gradient of the loss at zero. For a number, scikit-learn's loss is a mean and not a sum."""
        if self.classes:
            outcomes = np.equal.outer(self.y, np.unique(self.y)).astype(float)
        else:
            outcomes = self.y[:, None] / len(self.y)
        return float(np.abs(self.x.T @ (outcomes - outcomes.mean(axis=0))).max())

    def _eliminate(self, wanted: int) -> Mask:
        """Recursive elimination by the squared coefficients of ridge, on standardized columns."""
        x, remaining = StandardScaler().fit_transform(self.x), ~self.forced
        step = elimination_step(int(remaining.sum()), wanted)
        while remaining.sum() > wanted:
            in_fit = (remaining | self.forced)[self.column_of]
            ridge = library_models.linear(1.0, 0, self.classes, int(in_fit.sum()), self.seed).fit(x[:, in_fit], self.y)
            squares = np.zeros(len(in_fit))
            squares[in_fit] = (np.atleast_2d(ridge.coef_) ** 2).sum(axis=0)
            weakest_first = np.argsort(np.where(remaining, self._sum_by_column(squares), np.inf), kind="stable")
            remaining[weakest_first[: min(step, remaining.sum() - wanted)]] = False
        return remaining | self.forced
