"""Replaces fitted constants with the simplest ones that the data allow: 1000, not 999.99871."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from colsel_lint.stats.arrays import TINY, Floats
from colsel_lint.stats.estimate import Estimate

SIMPLE_DIGITS = 2  # a constant that a person chose, such as 0.15 or 1/12, seldom has more
MOST_DIGITS = 15  # that a 64-bit float holds
MAGNITUDE_BITS = 2  # for the place of the decimal point
MOST_RECIPROCAL_DIGITS = 7  # a mile is 1.609344 km; beyond that a match is luck
FIXED_VARIANCE = 1e-13  # with less variance, the constants already chosen have fixed this one


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


@lru_cache(maxsize=4_096)
def digits_of(value: float) -> int:
    """How many significant digits it takes to write the value."""
    for digits in range(1, MOST_DIGITS):
        if math.isclose(rounded(value, digits), value, rel_tol=10.0 ** (1 - MOST_DIGITS)):
            return digits
    return MOST_DIGITS


def is_simple(value: float) -> bool:
    return not value or min(digits_of(value), digits_of(1 / value)) <= SIMPLE_DIGITS


def is_power_of_ten(value: float) -> bool:
    return bool(value) and math.log10(abs(value)).is_integer()


def constant_bits(value: float) -> float:
    """The bits that it takes to write the value or its reciprocal down. 0 and ±1 need none."""
    if abs(value) in (0, 1):
        return 0.0
    return MAGNITUDE_BITS + min(digits_of(value), digits_of(1 / value)) * math.log2(10)


def simplest(value: float, allowance: float, fractions: bool = True) -> float:
    """The simplest number within `allowance` of the value."""
    return next((choice for choice in choices(value, fractions) if abs(choice - value) <= allowance), value)


def choices(value: float, fractions: bool = True) -> Iterator[float]:
    """Numbers near the value, simplest first."""
    yield 0.0
    if not value:
        return
    for digits in range(1, MOST_DIGITS + 1):
        yield rounded(value, digits)
        # Units convert by a round factor in one direction only.
        if fractions and digits <= MOST_RECIPROCAL_DIGITS:
            yield 1 / rounded(1 / value, digits)


def snap(estimate: Estimate, errors: float) -> tuple[tuple[float, ...], float]:
    """The simplest coefficients and intercept that each lie within so many standard errors.

    They are chosen one at a time, the best determined first, and the others are refitted after each choice.
    """
    count = len(estimate.centres)
    constants = _Constants(estimate, errors)
    coefficients = [0.0] * count
    # A coefficient is better determined without an intercept. So try zero before a lone one, and after a long one.
    has_intercept = count > 1 or not constants.drop_intercept()
    t_values = np.abs(constants.values[:-1]) / np.sqrt(estimate.covariance.diagonal()[:-1])
    for index in (-t_values).argsort(kind="stable").tolist():
        coefficients[index] = constants.choose(index)
        if has_intercept and not is_simple(coefficients[index]):
            has_intercept = not constants.drop_intercept()
    return tuple(coefficients), constants.choose(count) if has_intercept else 0.0


class _Constants:
    """The joint normal distribution of the coefficients and, last, the intercept, given the values chosen so far."""

    def __init__(self, estimate: Estimate, errors: float) -> None:
        self._errors, self._last = errors, len(estimate.centres)
        # Each constant is held in a unit of its own, so that no variance overflows.
        weights = estimate.errors.copy()
        weights[:-1] *= -estimate.centres
        self._units = [*estimate.errors[:-1].tolist(), float(np.abs(weights).max())]
        weights /= self._units[-1]
        self.values: Floats = estimate.values / estimate.errors
        self.values[-1] = weights @ self.values
        self._covariance = estimate.covariance.copy()
        self._covariance[-1] = weights @ self._covariance
        self._covariance[:, -1] = self._covariance @ weights

    def choose(self, index: int) -> float:
        value, allowance = self._interval(index)
        chosen = simplest(value, allowance, fractions=index != self._last)
        self._fix(index, chosen)
        return chosen or 0.0  # and not −0.0

    def drop_intercept(self) -> bool:
        """Fixes it at zero, if the data allow that."""
        value, allowance = self._interval(self._last)
        if abs(value) > allowance:
            return False
        self._fix(self._last, 0.0)
        return True

    def _interval(self, index: int) -> tuple[float, float]:
        deviation = math.sqrt(max(self._covariance.item(index, index), TINY))
        return self.values.item(index) * self._units[index], self._errors * deviation * self._units[index]

    def _fix(self, index: int, value: float) -> None:
        variance = self._covariance.item(index, index)
        if variance > FIXED_VARIANCE:
            regression = self._covariance[index] / variance
            self.values += regression * (value / self._units[index] - self.values.item(index))
            self._covariance -= regression[:, None] * self._covariance[index]
