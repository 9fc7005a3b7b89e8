"""What the changes from one row to the next show about a feature, before any formula is tried."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from colsel_lint.leaks.agreement import FEWEST_RUNS
from colsel_lint.leaks.along_time.orderings import Ordering, Stretch
from colsel_lint.leaks.along_time.series import Series
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.association import collision_rate

# Neighbouring rows share most of a window. They must differ by less than this, relative to rows that are far apart.
SMOOTH = 0.93
SMOOTH_ERROR = 1.7  # three standard errors of that ratio on one row
SMOOTH_ROWS = 512
ORDERINGS_PER_FEATURE = 2
MOST_SMOOTH_ORDERINGS = 4

STICKY = 0.7  # a target that changes less often than this, relative to rows in random order, often equals its past
LAGGING = 0.15  # but where it has just changed, its past equals it only by chance
FEWEST_CHANGES = 12

PERIODIC_ROWS = 3_000
PERIODIC_STEPS = 48  # are enough to find the period
PERIODIC_SHARE = 0.9


def smooth_features(stretches: Mapping[Ordering, Stretch]) -> dict[Ordering, set[str]]:
    """For the orders that matter most, the features that change least from row to row in them."""
    if not stretches:
        return {}
    roughness = np.array([_roughness(stretch) for stretch in stretches.values()])
    is_among_best = np.argsort(np.argsort(roughness, axis=0, kind="stable"), axis=0) < ORDERINGS_PER_FEATURE
    is_among_best[0] = True  # the declared or likeliest order
    chosen = is_among_best & np.isfinite(roughness)
    busiest = np.argsort(-chosen.sum(axis=1), kind="stable")[:MOST_SMOOTH_ORDERINGS]
    return {
        ordering: set(compress(stretch.names, chosen[place]))
        for place, (ordering, stretch) in enumerate(stretches.items())
        if place in busiest
    }


def _roughness(stretch: Stretch) -> Floats:
    """How much each feature changes from one row to the next. Infinite unless that is less than between any two."""
    following = np.flatnonzero(stretch.series.position > 0)
    rows = following[:: 1 + len(following) // SMOOTH_ROWS]
    later = stretch.features.take(rows, axis=1)
    near = _mean_root(later - stretch.features.take(rows - 1, axis=1))
    far = _mean_root(later - stretch.features.take(stretch.series.distant_rows(rows), axis=1))
    is_smooth = near < (SMOOTH - SMOOTH_ERROR / np.sqrt(len(rows))) * far
    return np.where((near > 0) & is_smooth, near, np.inf)


def _mean_root(differences: Floats) -> Floats:
    """The root keeps outliers from deciding. The differences are overwritten."""
    roots = np.sqrt(np.abs(differences, out=differences), out=differences)
    present = np.count_nonzero(roots >= 0, axis=1)
    means: Floats = np.fmax(roots, 0, out=roots).sum(axis=1) / present
    return means


def lagging_features(stretch: Stretch) -> set[str]:
    """Those that often equal the target, but not on the rows where it has just changed."""
    y = stretch.series.y
    steps = np.abs(y - stretch.series.shifted(y))
    is_sticky = np.count_nonzero(steps > 0) < STICKY * (1 - collision_rate(y)) * np.count_nonzero(steps >= 0)
    steady, changed = np.flatnonzero((steps == 0) & (y != 0)), np.flatnonzero((steps > 0) & (y != 0))
    if not is_sticky or min(len(steady), len(changed)) < FEWEST_CHANGES:
        return set()
    when_steady, when_changed = ((stretch.features[:, rows] == y[rows]).mean(axis=1) for rows in (steady, changed))
    return set(compress(stretch.names, (when_steady > LAGGING) & (when_changed < LAGGING * when_steady)))


def is_scheduled(feature: Floats) -> bool:
    """Whether its steps repeat with a fixed period, as those of a weekday or a design do. That is known in advance."""
    steps = np.diff(feature[:PERIODIC_ROWS])
    moving = np.flatnonzero(np.abs(steps[: len(steps) // 2]) > 0)[:PERIODIC_STEPS]
    if len(moving) < FEWEST_RUNS:
        return False
    # A short period has a multiple among these. Steps that merely persist for a while do not repeat so far away.
    periods = np.arange(len(steps) // 4, len(steps) // 2)
    repeats = np.isclose(steps[moving + periods[:, None]], steps[moving]).mean(axis=1)
    period = periods[repeats.argmax()]
    either_moves = (np.abs(steps[period:]) > 0) | (np.abs(steps[:-period]) > 0)
    return bool(np.isclose(steps[period:], steps[:-period])[either_moves].mean() >= PERIODIC_SHARE)


def persistence(series: Series, variance: float) -> float:
    """The R² of each previous target as a prediction."""
    return 1 - float(np.nanmean((series.y - series.shifted(series.y)) ** 2) / variance)
