"""Selectors that read their choice off a fitted lasso or forest."""

import numpy as np

from colsel_lint.experiments.design import Design, Encoder, Target, encoded
from colsel_lint.experiments.models import recipe
from colsel_lint.stats.arrays import Floats, Indices

BISECTIONS = 12
FIRST_TRIED = 200  # columns of a table that is much wider than this


def lasso_weights(x: Floats, target: Target, alpha: float, seed: int) -> Floats:
    """One weight for each column; for several classes, its largest."""
    if np.ptp(target.values) == 0:
        return np.zeros(x.shape[1])
    lasso, outcomes = recipe("lasso", {"alpha": alpha}, target.classes, seed), _outcomes(target)
    # A column whose pull on the residuals is below the penalty stays at zero. So a wide table is fitted on the columns
    # that pull hardest, and others join until none is left that would enter.
    tried = np.full(x.shape[1], x.shape[1] <= 5 * FIRST_TRIED)
    pull = _pull(x, outcomes - outcomes.mean(axis=0), target)
    while True:
        tried[np.argsort(-pull, kind="stable")[: max(FIRST_TRIED, tried.sum())]] = True
        some = x[:, tried]
        model = lasso.fit(some, target.values)
        predicted = model.predict_proba(some) if target.classes else model.predict(some)[:, None]
        pull = np.where(tried, 0.0, _pull(x, outcomes - predicted, target))
        if not (pull > alpha).any():
            break
    fitted, weights = np.atleast_2d(model.coef_), np.zeros(x.shape[1])
    weights[tried] = fitted[np.abs(fitted).argmax(axis=0), np.arange(fitted.shape[1])]
    return weights


def _outcomes(target: Target) -> Floats:
    """The target as a model predicts it: one column, or one for each class that is present."""
    values = target.values[:, None]
    return (values == np.unique(values)).astype(np.float64) if target.classes else values


def _pull(x: Floats, residuals: Floats, target: Target) -> Floats:
    """For each column, the least penalty that keeps it out."""
    return np.asarray(np.abs(x.T @ residuals).max(axis=1) / (1 if target.classes else len(x)))


def by_lasso(design: Design, target: Target, k: int | None, alpha: float | None, seed: int) -> Indices:
    x, owners = encoded(design)
    x = x - x.mean(axis=0)

    def sizes(strength: float) -> Floats:
        return np.bincount(owners, np.abs(lasso_weights(x, target, strength, seed)), design.width).astype(np.float64)

    if alpha is not None:
        weight = sizes(alpha)
    else:
        # Bisect between the penalty that keeps nothing and one that lets even the narrowest column in.
        outcomes, spread = _outcomes(target), x.std(axis=0)
        high = float(_pull(x, outcomes - outcomes.mean(axis=0), target).max())
        widest_ratio = spread.max() / spread[spread > 1e-9 * spread.max()].min() if high > 0 else 1.0
        low, weight = high / 1000 / widest_ratio, np.zeros(design.width)
        for _ in range(BISECTIONS if high > 0 else 0):
            middle = float(np.sqrt(low * high)) if low > high / 50 else high / 2
            trial = sizes(middle)
            if np.count_nonzero(trial) > (k or design.width):
                low = middle
                continue
            high, weight = middle, trial
            if np.count_nonzero(trial) == min(k or design.width, design.width):
                break
    return np.sort(np.argsort(-weight, kind="stable")[: np.count_nonzero(weight)][:k])


def by_forest(design: Design, target: Target, k: int | None, trees: int, seed: int) -> Indices:
    encoder = Encoder(design, fill=False)
    forest = recipe("random_forest", {"trees": trees}, target.classes, seed).fit(encoder(design), target.values)
    importance = np.bincount(encoder.owners, forest.feature_importances_, design.width)
    if k is None:
        return np.flatnonzero(importance >= importance.mean())
    return np.sort(np.argsort(-importance, kind="stable")[:k])
