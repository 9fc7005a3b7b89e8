"""How well each column predicts the target alone."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import correlations
from colsel_lint.leaks.target import MOST_CLASSES, Target, rows_of_each_class
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Indices, rank_rows
from colsel_lint.stats.prediction import area_under_curve, r_squared

SCREEN_ROWS = 256
BEST_CORRELATED = 3  # are always measured, so that the best value can be reported
# With the rows sorted by a near-perfect predictor, neighbours differ in the target far less than any two rows do.
SMOOTH = 0.5
MOST_NOMINEES = 40
FEWEST_IN_CLASS = 5
TAIL_KNOTS = 2  # the slope at each end is taken over so many steps


class Strength(NamedTuple):
    """On rows that the prediction was not fitted on."""

    name: str
    measure: Literal["R²", "AUC"]
    value: float
    rows: int
    is_beyond_chance: bool


def find_strengths(target: Target, skip: set[str]) -> Iterator[Strength]:
    """For the columns that may be the strongest."""
    names = [name for name in target.usable if name not in skip]
    measure = _separation if target.has_classes else _explanation
    usual = np.sort(target.y)[np.count_nonzero(~np.isnan(target.y)) // 2]
    for name in _nominees(target, names):
        is_label = target.is_label(name)
        x = target.sample[name] if is_label else target.sampled(name)
        known = ~np.isnan(x + target.y)
        x, y = x[known], target.y[known]
        if len(y) >= 2 * FEWEST_IN_CLASS:
            value, surprise = measure(x, y, is_label)
            is_beyond_chance = chance.clears_floor(surprise, int(np.count_nonzero(y != usual)), len(names))
            yield Strength(name, "AUC" if target.has_classes else "R²", value, len(y), is_beyond_chance)


def _nominees(target: Target, names: list[str]) -> list[str]:
    if not names:
        return []
    rows = _screened_rows(target)
    y = target.y[rows]
    features = np.array([target.read(name, target.sample[name][rows]) for name in names])
    outcomes = (y == np.unique(y)[:, None]) * 1.0 if target.has_classes else rank_rows(y[None]).astype(np.float64)
    correlation = correlations(rank_rows(features).astype(np.float64), outcomes).max(axis=1)

    order = np.argsort(features, axis=1, kind="stable")
    sorted_y = np.where(
        np.isnan(np.take_along_axis(features, order, axis=1)), np.nan, (y if target.has_classes else outcomes[0])[order]
    )
    steps, shuffled_steps = np.abs(np.diff(sorted_y, axis=1)), np.abs(np.diff(y if target.has_classes else outcomes[0]))
    if target.has_classes:
        steps, shuffled_steps = np.sign(steps), np.sign(shuffled_steps)
    roughness = np.nansum(steps, axis=1) / np.count_nonzero(~np.isnan(steps), axis=1) / shuffled_steps.mean()

    smooth = [place for place in np.argsort(roughness, kind="stable")[:MOST_NOMINEES] if roughness[place] < SMOOTH]
    best = np.argsort(-correlation, kind="stable")[:BEST_CORRELATED]
    # So few rows cannot show what a category with many levels predicts.
    detailed = [name for name in names if len(target.table.columns[name].levels) > SCREEN_ROWS / 4]
    return sorted({*(names[place] for place in (*smooth, *best)), *detailed[:MOST_NOMINEES]})


def _screened_rows(target: Target) -> Indices:
    """In random order, with as many of each class."""
    if not target.has_classes:
        return np.flatnonzero(~np.isnan(target.y))[:SCREEN_ROWS]
    each = max(SCREEN_ROWS // min(len(target.distinct), MOST_CLASSES), 2 * FEWEST_IN_CLASS)
    return np.random.default_rng(0).permutation(np.concatenate(rows_of_each_class(target.y, each)))


def _explanation(x: Floats, y: Floats, is_label: bool) -> tuple[float, float]:
    """The held-out R², and its surprise."""
    if x.min() == x.max() or y.min() == y.max():
        return 0.0, 0.0
    y = _unit_range(y)
    value = r_squared(y, _category_means(x, y) if is_label else _curve(_unit_range(x), y))
    return value, chance.of_correlation(math.sqrt(max(value, 0)), len(y))


def _curve(x: Floats, y: Floats) -> Floats:
    """Each half of the rows predicted from the other, by a line or through local means, whichever does better."""
    half = np.arange(len(y)) % 2 == 0
    line, curve = np.empty(len(y)), np.empty(len(y))
    for fitted in (half, ~half):
        order = np.argsort(x[fitted], kind="stable")
        known_x, known_y = x[fitted][order], y[fitted][order]
        centred = known_x - known_x.mean()
        slope = centred @ known_y / max(centred @ centred, 1e-300)
        line[~fitted] = known_y.mean() + slope * (x[~fitted] - known_x.mean())
        curve[~fitted] = _through_local_means(known_x, known_y, x[~fitted])
    return max(line, curve, key=lambda predictions: r_squared(y, predictions))


def _through_local_means(sorted_x: Floats, y: Floats, wanted: Floats) -> Floats:
    """Beyond the outer means the curve goes straight on, since a long tail holds much of the variance."""
    starts = np.unique(sorted_x.searchsorted(sorted_x[:: max(1, int(np.sqrt(len(y)) / 3))]))
    sizes = np.diff(starts, append=len(y))
    knots, means = np.add.reduceat(sorted_x, starts) / sizes, np.add.reduceat(y, starts) / sizes
    inside = np.clip(wanted, knots[0], knots[-1])
    reach = min(TAIL_KNOTS, len(knots) - 1)
    if not reach:
        return np.full(len(wanted), means[0])
    slopes = [
        (means[end] - means[inner]) / (knots[end] - knots[inner]) for end, inner in ((0, reach), (-1, -1 - reach))
    ]
    predictions: Floats = np.interp(inside, knots, means) + (wanted - inside) * np.where(wanted < inside, *slopes)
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


def _unit_range(values: Floats) -> Floats:
    """So that no square overflows."""
    scaled = values / np.abs(values).max()
    return np.asarray((scaled - scaled.min()) / np.ptp(scaled))


def _separation(x: Floats, y: Floats, is_label: bool) -> tuple[float, float]:
    """The AUC between the two classes that the column tells apart worst, and its surprise."""
    levels, counts = np.unique(y, return_counts=True)
    classes = sorted(levels[counts >= FEWEST_IN_CLASS][:MOST_CLASSES], key=lambda level: np.median(x[y == level]))
    worst = (0.5, 0.0) if len(classes) < 2 else (1.0, math.inf)
    for one, other in pairwise(classes):
        rows = (y == one) | (y == other)
        positive = y[rows] == other
        if is_label:
            area = area_under_curve(_category_means(x[rows], positive * 1.0), positive)
        else:
            area = 0.5 + abs(area_under_curve(x[rows], positive) - 0.5)
        variance = (rows.sum() + 1) / (12 * positive.sum() * (~positive).sum())  # of the Mann–Whitney statistic
        worst = min(worst, (area, float((area - 0.5) ** 2 / variance / 2)))
    return worst
