"""How well the strongest columns predict the target, each by itself."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import TINY, abs_correlations, blocks
from colsel_lint.leaks.target_table import MOST_CLASSES, TargetTable, median_value, rows_of_each_class
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.association import codes_of, ranks_of
from colsel_lint.stats.prediction import area_under_curve, r_squared

SCREENED_ROWS = 256
MOST_SCREENED_LEVELS = 64  # so few rows cannot show what a category with more levels predicts
BEST_CORRELATED = 3  # are always measured, so that the best value can be reported
# With the rows sorted by a near-perfect predictor, neighbours differ in the target far less than any two rows do.
MOST_ROUGHNESS = 0.5
MOST_NOMINEES = 40
FEWEST_IN_CLASS = 5
KNOTS_PER_ROOT = 3  # a curve through n rows has 3√n knots
TAIL_KNOTS = 2  # the direction at each end of a curve is taken over so many steps


class Strength(NamedTuple):
    """On rows that the prediction was not fitted on."""

    name: str
    measure: Literal["R²", "AUC"]
    value: float
    rows: int
    is_beyond_chance: bool


def find_strengths(target: TargetTable, skip: set[str]) -> Iterator[Strength]:
    names = [name for name in target.usable if name not in skip]
    measure = _worst_auc if target.has_classes else _held_out_r2
    usual = median_value(target.y)
    for name in _nominate(target, names) if names else []:
        is_label = target.is_label(name)
        x = target.sample[name] if is_label else target.sampled(name)
        known = ~np.isnan(x + target.y)
        x, y = x[known], target.y[known]
        if len(y) >= 2 * FEWEST_IN_CLASS:
            value, surprise = measure(x, y, is_label)
            is_beyond_chance = chance.clears_floor(surprise, int(np.count_nonzero(y != usual)), len(names))
            yield Strength(name, "AUC" if target.has_classes else "R²", value, len(y), is_beyond_chance)


def _nominate(target: TargetTable, names: Sequence[str]) -> list[str]:
    rows = _screened_rows(target)
    y = target.y[rows] if target.has_classes else ranks_of(codes_of(target.y[rows]))
    outcomes = (y == np.unique(y)[:, None]).astype(np.float64) if target.has_classes else y[None]
    correlations, roughness = np.empty(len(names)), np.empty(len(names))
    for block in blocks(len(names)):
        features = target.sampled_rows(names[block], rows)
        correlations[block] = abs_correlations(features, outcomes).max(axis=1)
        roughness[block] = _roughness(features, y, target.has_classes)

    smoothest = np.argsort(roughness, kind="stable")[:MOST_NOMINEES]
    places = [
        *smoothest[roughness[smoothest] < MOST_ROUGHNESS],
        *np.argsort(-correlations, kind="stable")[:BEST_CORRELATED],
    ]
    unscreened = [name for name in names if len(target.table.columns[name].levels) > MOST_SCREENED_LEVELS]
    return sorted({*(names[place] for place in places), *unscreened[:MOST_NOMINEES]})


def _screened_rows(target: TargetTable) -> Indices:
    """In random order, with as many of each class."""
    if not target.has_classes:
        return np.flatnonzero(~np.isnan(target.y))[:SCREENED_ROWS]
    each = max(SCREENED_ROWS // min(len(target.distinct), MOST_CLASSES), 2 * FEWEST_IN_CLASS)
    return np.random.default_rng(0).permutation(np.concatenate(rows_of_each_class(target.y, each)))


def _roughness(features: Floats, y: Floats, has_classes: bool) -> Floats:
    """For each feature, the mean step of the target in that feature's order, relative to a random order."""
    missing = np.isnan(features)
    order = np.argsort(np.where(missing, np.inf, features), axis=1)  # several times faster without NaN
    steps, random_steps = np.abs(np.diff(y.astype(np.float32)[order], axis=1)), np.abs(np.diff(y))
    if has_classes:
        steps, random_steps = np.sign(steps), np.sign(random_steps)
    step_counts = len(y) - 1 - np.count_nonzero(missing, axis=1)
    steps *= np.arange(len(y) - 1) < step_counts[:, None]
    roughness: Floats = steps.sum(axis=1) / np.maximum(step_counts, 0) / random_steps.mean()
    return roughness


def _held_out_r2(x: Floats, y: Floats, is_label: bool) -> tuple[float, float]:
    """The R², and minus the log of its p-value."""
    if x.min() == x.max() or y.min() == y.max():
        return 0.0, 0.0
    y = _in_unit_range(y)
    value = r_squared(y, _category_means(x, y) if is_label else _line_or_curve(_in_unit_range(x), y))
    return value, chance.of_correlation(math.sqrt(max(value, 0)), len(y))


def _line_or_curve(x: Floats, y: Floats) -> Floats:
    """Each half of the rows predicted from the other, by a line or through local means, whichever does better."""
    order = np.argsort(x)
    halves = order[order % 2 == 0], order[order % 2 == 1]  # each sorted by x, which also speeds up interpolation
    line, curve = np.empty(len(y)), np.empty(len(y))
    for fitted, held_out in (halves, halves[::-1]):
        known_x, known_y = x[fitted], y[fitted]
        centred = known_x - known_x.mean()
        coefficient = centred @ known_y / max(centred @ centred, TINY)
        line[held_out] = known_y.mean() + coefficient * (x[held_out] - known_x.mean())
        curve[held_out] = _through_local_means(known_x, known_y, x[held_out])
    return max(line, curve, key=lambda predictions: r_squared(y, predictions))


def _through_local_means(sorted_x: Floats, y: Floats, wanted: Floats) -> Floats:
    """Beyond the outer means the curve goes straight on, since a long tail holds much of the variance."""
    rows_per_knot = max(1, int(np.sqrt(len(y)) / KNOTS_PER_ROOT))
    starts = np.unique(sorted_x.searchsorted(sorted_x[::rows_per_knot]))
    sizes = np.diff(starts, append=len(y))
    knots, means = np.add.reduceat(sorted_x, starts) / sizes, np.add.reduceat(y, starts) / sizes
    reach = min(TAIL_KNOTS, len(knots) - 1)
    if not reach:
        return np.full(len(wanted), means[0])
    left_gradient = (means[reach] - means[0]) / (knots[reach] - knots[0])
    right_gradient = (means[-1] - means[-1 - reach]) / (knots[-1] - knots[-1 - reach])
    beyond = wanted - np.clip(wanted, knots[0], knots[-1])
    predictions: Floats = np.interp(wanted, knots, means) + beyond * np.where(beyond < 0, left_gradient, right_gradient)
    return predictions


def _category_means(codes: Floats, y: Floats) -> Floats:
    """Each half of the rows predicted by its category's mean in the other half."""
    half, levels = np.arange(len(y)) % 2 == 0, codes.astype(np.intp)
    predictions = np.empty(len(y))
    for fitted in (half, ~half):
        counts = np.bincount(levels[fitted], minlength=levels.max() + 1)
        sums = np.bincount(levels[fitted], y[fitted], minlength=len(counts))
        predictions[~fitted] = np.where(counts > 0, sums / np.maximum(counts, 1), y.mean())[levels[~fitted]]
    return predictions


def _in_unit_range(values: Floats) -> Floats:
    """Scaled to run from 0 to 1, so that no square overflows."""
    scaled = values / np.abs(values).max()
    return np.asarray((scaled - scaled.min()) / np.ptp(scaled))


def _worst_auc(x: Floats, y: Floats, is_label: bool) -> tuple[float, float]:
    """The AUC between the two classes that the column tells apart worst, and minus the log of its p-value."""
    levels, counts = np.unique(y, return_counts=True)
    classes = sorted(levels[counts >= FEWEST_IN_CLASS][:MOST_CLASSES], key=lambda level: np.median(x[y == level]))
    areas = []
    for one, other in pairwise(classes):
        rows = (y == one) | (y == other)
        positive = y[rows] == other
        if is_label:
            area = area_under_curve(_category_means(x[rows], positive.astype(np.float64)), positive)
        else:
            area = 0.5 + abs(area_under_curve(x[rows], positive) - 0.5)
        variance = (rows.sum() + 1) / (12 * positive.sum() * (~positive).sum())  # of the Mann–Whitney statistic
        areas.append((area, float((area - 0.5) ** 2 / variance / 2)))
    return min(areas, default=(0.5, 0.0))
