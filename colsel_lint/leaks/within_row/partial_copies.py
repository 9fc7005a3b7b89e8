"""Features that equal the target on many rows, but too few for an equation."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import abs_correlation, blocks
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Floats, Mask

SCREENED_ROWS = 1_024
SINGLE_PRECISION = 1e-7  # relative; one of the two columns may be stored so
FEWEST_EQUAL = 20
LEAST_EQUAL_SHARE = 0.3  # of its values other than 0; a baseline equals the target on each first visit
EQUAL_OVER_CHANCE = 5  # times as often as it equals the target of another row
UNRELATED = 0.3  # a correlation on the other rows; a list price or last year's value stays far above it


class PartialCopy(NamedTuple):
    feature: str
    equal: int
    rows: int
    is_unrelated_elsewhere: bool  # constant, missing or noise, so it is no estimate of the target that is often right


def find_partial_copies(target: TargetTable, skip: set[str]) -> Iterator[PartialCopy]:
    if target.has_classes:
        return
    for name, feature, y in target.whole_with_target([name for name in _nominate(target) if name not in skip]):
        is_equal = _is_equal(feature, y)
        is_unrelated = abs_correlation(feature[~is_equal], y[~is_equal]) < UNRELATED
        yield PartialCopy(name, int(is_equal.sum()), int(np.count_nonzero(~np.isnan(y))), is_unrelated)


def _nominate(target: TargetTable) -> Iterator[str]:
    values, counts = np.unique(target.y[:SCREENED_ROWS], return_counts=True)
    usual = values[counts.argmax()] if counts.max() > 1 else np.nan  # often 0, in the target and the feature alike
    rows = np.flatnonzero(~np.isnan(target.y) & (target.y != usual))[:SCREENED_ROWS]
    y, numbers = target.y[rows], target.numbers
    for block in blocks(len(numbers.names)):
        features = numbers.values[block].take(rows, axis=1)
        equal = np.count_nonzero(_is_equal(features, y), axis=1)
        if equal.max() < FEWEST_EQUAL:
            continue
        by_chance = np.count_nonzero(_is_equal(features, np.roll(y, 1)), axis=1)
        nonzero = np.count_nonzero(np.abs(features) > 0, axis=1)
        fewest = np.maximum(LEAST_EQUAL_SHARE * nonzero, EQUAL_OVER_CHANCE * by_chance)
        yield from compress(numbers.names[block], equal >= np.maximum(fewest, FEWEST_EQUAL))


def _is_equal(features: Floats, y: Floats) -> Mask:
    is_equal: Mask = np.abs(features - y) <= SINGLE_PRECISION * np.abs(y)
    return is_equal
