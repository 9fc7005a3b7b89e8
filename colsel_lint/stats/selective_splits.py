"""One test from many sample splits, each of which selected on one half and tested on the other.

If each split's p-value is valid, so is their γ-quantile divided by γ, however the splits depend on each other
(Meinshausen, Meier and Bühlmann, 2009).
"""

from collections.abc import Sequence
from math import ceil, inf

from colsel_lint.stats.selective import LEVEL, AdjustedTest, WaldTest

QUANTILE = 0.25  # below a half, so that a column counts even if a near copy replaces it in half the splits


def combine(tests: Sequence[tuple[WaldTest, float]], splits: int, level: float = LEVEL) -> AdjustedTest:
    """`tests` are from the splits that kept the term, each with a factor of 1 or more for its p-value."""
    needed = ceil(QUANTILE * splits)
    if len(tests) < needed:
        return AdjustedTest(1.0)
    share = needed / splits
    p_values = sorted(test.p_value * factor for test, factor in tests)
    p_value = min(p_values[needed - 1] / share, 1.0)
    # A value is ruled out when enough splits rule it out from the same side.
    lows, highs = zip(*(test.interval(level * share / factor) for test, factor in tests), strict=True)
    return _with_interval(p_value, sorted(lows)[-needed], sorted(highs)[needed - 1])


def weighted_bonferroni(first: AdjustedTest, second: AdjustedTest, share: float) -> AdjustedTest:
    """Rejects what either test rejects. The second has `share` of the error rate, and the first the rest."""
    p_value = min(first.p_value / (1 - share), second.p_value / share, 1.0)
    return _with_interval(p_value, max(first.low, second.low), min(first.high, second.high))


def at_least_ordinary(adjusted: AdjustedTest, ordinary: WaldTest) -> AdjustedTest:
    """With a p-value no smaller, and an interval no shorter, than the ordinary test's."""
    low, high = ordinary.interval()
    return AdjustedTest(max(adjusted.p_value, ordinary.p_value), min(adjusted.low, low), max(adjusted.high, high))


def _with_interval(p_value: float, low: float, high: float) -> AdjustedTest:
    return AdjustedTest(p_value, low, high) if low <= high else AdjustedTest(p_value, -inf, inf)
