"""Scores of predictions, and the simplest prediction from one column."""

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask


def running_median(y: Floats) -> Floats:
    """For values in the order of their predictor: the median of each one's four nearest neighbours."""
    padded = np.concatenate([y[4:2:-1], y, y[-4:-6:-1]])
    around = np.sort([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]], axis=0)
    middle: Floats = (around[1] + around[2]) / 2
    return middle


def r_squared(y: Floats, predictions: Floats) -> float:
    total = float(((y - y.mean()) ** 2).sum())
    return 1 - float(((y - predictions) ** 2).sum()) / total if total > 0 else 0.0


def area_under_curve(scores: Floats, positive: Mask) -> float:
    """The chance that a positive row scores above a negative one, with half for ties."""
    others = np.sort(scores[~positive])
    below = others.searchsorted(scores[positive], "left") + others.searchsorted(scores[positive], "right")
    return float(below.mean() / 2 / len(others))
