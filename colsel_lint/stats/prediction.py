"""How well a few columns predict another, with no formula and on rows that were not fitted."""

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask, order_statistic, rank_rows


def running_median(y: Floats) -> Floats:
    """For values in the order of their predictor: the median of each one's four nearest neighbours."""
    padded = np.concatenate([y[4:2:-1], y, y[-4:-6:-1]])
    around = np.sort([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]], axis=0)
    middle: Floats = (around[1] + around[2]) / 2
    return middle


def kernel_predictions(predictors: Floats, y: Floats) -> Floats:
    """Leave-one-out predictions of a Gaussian kernel ridge regression, at the best of a few smoothnesses."""
    ranks = rank_rows(predictors).astype(np.float64)
    best = np.full(len(y), np.inf)
    centred = y - y.mean()
    for space, width in ((predictors, 2.0), (ranks, 1.5), (ranks, 0.7)):
        points = (space - space.mean(axis=1, keepdims=True)) / np.maximum(space.std(axis=1, keepdims=True), 1e-300)
        lengths = (points**2).sum(axis=0)
        kernel = np.exp((2 * points.T @ points - lengths - lengths[:, None]) / (2 * width**2))
        inverse = np.linalg.inv(kernel + 1 + 1e-4 * np.eye(len(y)))
        residuals = inverse @ centred / np.diag(inverse)
        if order_statistic(np.abs(residuals), 0.9) < order_statistic(np.abs(best), 0.9):
            best = residuals
    predictions: Floats = y - best
    return predictions


def curve_predictions(x: Floats, y: Floats) -> Floats:
    """Each half of the rows predicted from the other, by a line or through local means, whichever does better."""
    half = np.arange(len(y)) % 2 == 0
    line, curve = np.empty(len(y)), np.empty(len(y))
    for fitted in (half, ~half):
        order = np.argsort(x[fitted], kind="stable")
        known_x, known_y = x[fitted][order] - x.mean(), y[fitted][order]
        centred = known_x - known_x.mean()
        slope = centred @ known_y / max(centred @ centred, 1e-300)
        line[~fitted] = known_y.mean() + slope * (x[~fitted] - x.mean() - known_x.mean())
        starts = np.unique(known_x.searchsorted(known_x[:: max(1, int(np.sqrt(len(order)) / 3))]))
        sizes = np.diff(starts, append=len(order))
        knots, means = np.add.reduceat(known_x, starts) / sizes, np.add.reduceat(known_y, starts) / sizes
        curve[~fitted] = np.interp(x[~fitted] - x.mean(), knots, means)
    return max(line, curve, key=lambda predictions: r_squared(y, predictions))


def mean_predictions(codes: Floats, y: Floats) -> Floats:
    """Each half of the rows predicted by its category's mean in the other half."""
    half, levels = np.arange(len(y)) % 2 == 0, codes.astype(np.intp)
    predictions = np.empty(len(y))
    for fitted in (half, ~half):
        counts = np.bincount(levels[fitted], minlength=levels.max() + 1)
        sums = np.bincount(levels[fitted], y[fitted], minlength=len(counts))
        predictions[~fitted] = np.where(counts > 0, sums / np.maximum(counts, 1), y.mean())[levels[~fitted]]
    return predictions


def r_squared(y: Floats, predictions: Floats) -> float:
    total = float(((y - y.mean()) ** 2).sum())
    return 1 - float(((y - predictions) ** 2).sum()) / total if total > 0 else 0.0


def area_under_curve(scores: Floats, positive: Mask) -> float:
    """The chance that a positive row scores above a negative one, with half for ties."""
    others = np.sort(scores[~positive])
    below = others.searchsorted(scores[positive], "left") + others.searchsorted(scores[positive], "right")
    return float(below.mean() / 2 / len(others))
