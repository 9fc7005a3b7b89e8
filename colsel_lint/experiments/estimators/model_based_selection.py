"""Selectors that read their choice off a fitted model, and add up the dummies of each category."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from colsel_lint.experiments.estimators import library_models
from colsel_lint.experiments.estimators.filter_selection import best
from colsel_lint.experiments.studies.budget import MOST_ELIMINATION_ROUNDS
from colsel_lint.stats.arrays import Floats, Indices, Mask

BISECTIONS = 12
SMALLEST_PENALTY = 1e-3  # of the one that keeps no column, as in scikit-learn's lasso path


def elimination_step(width: int, wanted: int) -> int:
    """How many columns recursive elimination removes in each round."""
    return max(ceil((width - wanted) / MOST_ELIMINATION_ROUNDS), 1)


@dataclass(frozen=True)
class ModelSelection:
    """Forced columns are in every fit, and always kept."""

    x: Floats  # numbers and dummies
    owners: Indices  # the column behind each
    y: Any
    classes: int
    forced: Mask
    seed: int

    def select(self, method: str, parameters: Mapping[str, Any]) -> Mask:
        k = parameters["k"]
        if method == "rfe":
            return self._eliminate(k or max(int((~self.forced).sum()) // 2, 1))
        if method == "tree_importance":
            forest = library_models.forest(parameters["trees"], self.classes, self.seed).fit(self.x, self.y)
            importance = self._by_column(forest.feature_importances_)
            return best(importance, importance >= (0 if k else importance.mean()), self.forced, k)
        if method == "lasso_cv":
            sizes = self._sizes(library_models.cross_validated_lasso(self.classes, self.seed))
        elif parameters["alpha"] is None:
            sizes = self._lasso_with(k)
        else:
            sizes = self._lasso(parameters["alpha"])
        return best(sizes, sizes > 0, self.forced, k)

    def _by_column(self, values: Floats) -> Floats:
        return np.bincount(self.owners, values, len(self.forced)).astype(float)

    def _sizes(self, model: Any) -> Floats:
        centred = self.x - self.x.mean(axis=0)  # so that no column stands in for an intercept that is penalised
        return self._by_column(np.abs(np.atleast_2d(model.fit(centred, self.y).coef_)).sum(axis=0))

    def _lasso(self, alpha: float) -> Floats:
        return self._sizes(library_models.linear(alpha, 1, self.classes, len(self.owners), self.seed))

    def _lasso_with(self, k: int) -> Floats:
        """Bisects between the penalty that keeps nothing and one that lets even the narrowest column in."""
        outcomes = np.equal.outer(self.y, np.unique(self.y)) * 1.0 if self.classes else np.c_[self.y] / len(self.y)
        high = float(np.abs(self.x.T @ (outcomes - outcomes.mean(axis=0))).max())
        sizes, spread = np.zeros(len(self.forced)), self.x.std(axis=0)
        if not high > 0 or not spread.any():
            return sizes
        low = high * SMALLEST_PENALTY * spread[spread > 1e-9 * spread.max()].min() / spread.max()
        for _ in range(BISECTIONS):
            # Small penalties are slow to fit, so the search comes down from above by halves.
            middle = max(float(np.sqrt(low * high)), high / 2)
            trial = self._lasso(middle)
            chosen = np.count_nonzero(trial[~self.forced])
            if chosen > k:
                low = middle
                continue
            high, sizes = middle, trial
            if chosen == min(k, (~self.forced).sum()):
                break
        return sizes

    def _eliminate(self, wanted: int) -> Mask:
        x, left = StandardScaler().fit_transform(self.x), ~self.forced
        step = elimination_step(int(left.sum()), wanted)
        while left.sum() > wanted:
            inside = (left | self.forced)[self.owners]
            model = library_models.linear(1.0, 0, self.classes, int(inside.sum()), self.seed).fit(x[:, inside], self.y)
            weights = np.bincount(self.owners[inside], (np.atleast_2d(model.coef_) ** 2).sum(axis=0), len(left))
            weakest = np.argsort(np.where(left, weights, np.inf), kind="stable")
            left[weakest[: min(step, left.sum() - wanted)]] = False
        return left | self.forced
