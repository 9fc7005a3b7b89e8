"""Selectors that read their choice off a fitted lasso or forest."""

import numpy as np

from colsel_lint.experiments.design import Design, Encoder, Target, encoded, standardized
from colsel_lint.experiments.models import recipe
from colsel_lint.stats.arrays import Floats, Indices

BISECTIONS = 12


def lasso_weights(x: Floats, target: Target, alpha: float, seed: int) -> Floats:
    """One weight for each column; for several classes, its largest."""
    if np.ptp(target.values) == 0:
        return np.zeros(x.shape[1])
    model = recipe("lasso", {"alpha": alpha}, target.classes, seed).fit(x, target.values)
    weights = np.atleast_2d(model.coef_)
    return np.asarray(weights[np.abs(weights).argmax(axis=0), np.arange(x.shape[1])])


def by_lasso(design: Design, target: Target, k: int | None, alpha: float | None, seed: int) -> Indices:
    x, owners = encoded(design)
    x = standardized(x)

    def sizes(strength: float) -> Floats:
        return np.bincount(owners, np.abs(lasso_weights(x, target, strength, seed)), design.width).astype(np.float64)

    if alpha is not None:
        weight = sizes(alpha)
    else:
        # Bisect between the penalty that keeps nothing and a thousandth of it, for the one that keeps k.
        outcomes = target.indicators()
        high = float(np.abs(x.T @ (outcomes - outcomes.mean(axis=0))).max()) / (1 if target.classes else len(x))
        low, weight = high / 1000, np.zeros(design.width)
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
