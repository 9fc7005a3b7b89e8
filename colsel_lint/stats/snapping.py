"""Replaces fitted constants with the simplest ones that the data allow: 1000, not 999.99871."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.robust_fit import Estimate

SIMPLE_DIGITS = 2
MAGNITUDE_BITS = 2  # for the place of the decimal point
MOST_RECIPROCAL_DIGITS = 7  # a mile is 1.609344 km; beyond that a match is luck
FIXED_VARIANCE = 1e-13  # a constant that earlier choices have left no freedom


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


@lru_cache(maxsize=4_096)
def digits_of(value: float) -> int:
    """How many significant digits it takes to write the value."""
    return next((digits for digits in range(1, 15) if math.isclose(rounded(value, digits), value, rel_tol=1e-14)), 15)


def is_simple(value: float) -> bool:
    return not value or min(digits_of(value), digits_of(1 / value)) <= SIMPLE_DIGITS


def constant_bits(value: float) -> float:
    """To write the value or its reciprocal down. 0 and ±1 need no writing."""
    if abs(value) in (0, 1):
        return 0.0
    return MAGNITUDE_BITS + min(digits_of(value), digits_of(1 / value)) * math.log2(10)


def simplest(value: float, allowance: float, fractions: bool = True) -> float:
    """The simplest number within `allowance` of the value."""
    return next((choice for choice in choices(value, fractions) if abs(choice - value) <= allowance), value)


def choices(value: float, fractions: bool = True) -> Iterator[float]:
    """Numbers near the value, simplest first."""
    yield 0.0
    for digits in range(1, 16) if value else ():
        yield rounded(value, digits)
        # Units convert by a round factor in one direction only.
        if fractions and digits <= MOST_RECIPROCAL_DIGITS:
            yield 1 / rounded(1 / value, digits)


def snap(estimate: Estimate, errors: float) -> tuple[tuple[float, ...], float]:
    """Slopes and intercept, each moved by at most so many standard errors. The others make up for each move."""
    values, covariance = estimate.values / estimate.errors, estimate.covariance.copy()
    count = len(estimate.centres)

    def fix(weights: Floats, only_zero: bool = False) -> float | None:
        nonlocal values, covariance
        size = float(np.abs(weights * estimate.errors).max())
        weights = weights * estimate.errors / size
        along = covariance @ weights
        value, variance = float(weights @ values), max(float(weights @ along), 1e-300)
        chosen = simplest(value * size, errors * math.sqrt(variance) * size, fractions=not weights[-1])
        if only_zero and chosen:
            return None
        if variance > FIXED_VARIANCE:
            values = values + along * (chosen / size - value) / variance
            covariance = covariance - np.outer(along, along) / variance
        return chosen

    at_zero = np.append(-estimate.centres, 1)
    # A lone slope is told best with no intercept, so that comes first.
    intercept = fix(at_zero, only_zero=True) if count == 1 else None
    slopes = [0.0] * count
    for index in np.argsort(-np.abs(values[:-1]) / np.sqrt(np.diag(estimate.covariance)[:-1]), kind="stable"):
        slopes[index] = fix(np.eye(count + 1)[index]) or 0.0
        if intercept is None and not is_simple(slopes[index]):
            intercept = fix(at_zero, only_zero=True)
    return tuple(slopes), (fix(at_zero) or 0.0) if intercept is None else intercept
