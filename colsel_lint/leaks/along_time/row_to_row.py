"""What the changes from one row to the next show about a feature, before any formula is tried."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from colsel_lint.leaks.agreement import FEWEST_RUNS
from colsel_lint.leaks.along_time.orderings import Ordering
from colsel_lint.leaks.along_time.stretches import Stretch
from colsel_lint.leaks.along_time.target_series import TargetSeries
from colsel_lint.leaks.feature_matrix import blocks
from colsel_lint.stats.arrays import Floats, Mask, Singles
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


def roughness(stretch: Stretch) -> Floats:
    """How much each feature changes from one row to the next. Infinite unless that is less than between any two."""
    following = np.flatnonzero(stretch.series.position > 0)
    rows = following[:: 1 + len(following) // SMOOTH_ROWS]
    distant = stretch.series.distant_rows(rows)
    near, far = np.empty((2, len(stretch.features.names)))
    for block in blocks(len(near)):
        values = stretch.singles_at(rows, block)
        near[block] = _mean_root_distance(values, stretch.singles_at(rows - 1, block))
        far[block] = _mean_root_distance(values, stretch.singles_at(distant, block))
    is_smooth = near < (SMOOTH - SMOOTH_ERROR / np.sqrt(len(rows))) * far
    return np.where((near > 0) & is_smooth, near, np.inf)


def _mean_root_distance(values: Singles, others: Singles) -> Floats:
    """For each feature. The root keeps outliers from deciding. `others` is overwritten."""
    others -= values
    roots = np.sqrt(np.abs(others, out=others), out=others)
    means: Floats = roots.mean(axis=0).astype(np.float64)
    if np.isnan(means).any():
        means = np.nansum(roots, axis=0, dtype=np.float64) / np.count_nonzero(roots >= 0, axis=0)
    return means


def smoothest(by_ordering: Mapping[Ordering, Floats]) -> dict[Ordering, Mask]:
    """From each order's roughness, the features for which it is among the best orders. Only a few orders keep any."""
    values = np.array(list(by_ordering.values()))
    is_chosen = np.argsort(np.argsort(values, axis=0, kind="stable"), axis=0) < ORDERINGS_PER_FEATURE
    is_chosen[0] = True  # the declared or likeliest order
    is_chosen &= np.isfinite(values)
    is_chosen[np.argsort(-is_chosen.sum(axis=1), kind="stable")[MOST_SMOOTH_ORDERINGS:]] = False
    return dict(zip(by_ordering, is_chosen, strict=True))


def is_sticky(series: TargetSeries) -> bool:
    """Whether the target equals its previous value far more often than chance would have it."""
    steps = np.abs(series.y - series.shifted(series.y))
    changes_by_chance = (1 - collision_rate(series.y)) * np.count_nonzero(steps >= 0)
    return bool(np.count_nonzero(steps > 0) < STICKY * changes_by_chance)


def lagging_features(stretch: Stretch) -> set[str]:
    """Those that often equal the target, but not on the rows where it has just changed."""
    y = stretch.series.y
    steps = np.abs(y - stretch.series.shifted(y))
    steady, changed = np.flatnonzero((steps == 0) & (y != 0)), np.flatnonzero((steps > 0) & (y != 0))
    if not is_sticky(stretch.series) or min(len(steady), len(changed)) < FEWEST_CHANGES:
        return set()
    when_steady, when_changed = ((stretch.values_at(rows) == y[rows]).mean(axis=1) for rows in (steady, changed))
    return set(compress(stretch.features.names, (when_steady > LAGGING) & (when_changed < LAGGING * when_steady)))


def is_periodic(feature: Floats) -> bool:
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


def persistence(series: TargetSeries, variance: float) -> float:
    """The R² of each previous target as a prediction."""
    return 1 - float(np.nanmean((series.y - series.shifted(series.y)) ** 2) / variance)
