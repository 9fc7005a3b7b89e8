"""One verdict from many sample splits, each of which selected on one half and tested on the other.

If each split's p-value is valid, so is their γ-quantile divided by γ, however the splits depend on each other
(Meinshausen, Meier and Bühlmann, 2009).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from scipy.special import stdtrit

from colsel_lint.stats.selective import Verdict

QUANTILE = 0.25  # below a half, so that a column still counts when its twin takes its place in half the splits


@dataclass(frozen=True)
class Slope:
    """A test of one column. One with several slopes, such as a category, has only a p-value."""

    p_value: float
    estimate: float | None = None
    error: float = 0.0
    df: float = float("inf")

    def interval(self, level: float = 0.05) -> tuple[float, float] | None:
        if self.estimate is None:
            return None
        reach = float(stdtrit(self.df, 1 - level / 2)) * self.error
        return self.estimate - reach, self.estimate + reach


def combine(tests: Sequence[tuple[Slope, float]], splits: int, level: float = 0.05) -> Verdict:
    """`tests` are from the splits that kept the column, each with a factor of 1 or more for its p-value."""
    needed = ceil(QUANTILE * splits)
    if len(tests) < needed:
        return Verdict(1.0)
    share = needed / splits
    p_value = min(sorted(slope.p_value * factor for slope, factor in tests)[needed - 1] / share, 1.0)
    intervals = [interval for slope, factor in tests if (interval := slope.interval(level * share / factor))]
    if len(intervals) < needed:
        return Verdict(p_value)
    # A value is ruled out when enough splits rule it out from the same side.
    lows, highs = zip(*intervals, strict=True)
    low, high = sorted(lows)[-needed], sorted(highs)[needed - 1]
    return Verdict(p_value, low, high) if low <= high else Verdict(p_value)


def either(first: Verdict, second: Verdict, share: float) -> Verdict:
    """Rejects what either test rejects. The second has `share` of the error rate, and the first the rest."""
    p_value = min(first.p_value / (1 - share), second.p_value / share, 1.0)
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Verdict(p_value, first.low, first.high)
    low, high = max(first.low, second.low), min(first.high, second.high)
    return Verdict(p_value, low, high) if low <= high else Verdict(p_value)


def no_bolder(verdict: Verdict, ordinary: Slope) -> Verdict:
    """With a p-value no smaller, and an interval no shorter, than the ordinary test's."""
    p_value, interval = max(verdict.p_value, ordinary.p_value), ordinary.interval()
    if interval is None or verdict.low is None or verdict.high is None:
        return Verdict(p_value)
    return Verdict(p_value, min(verdict.low, interval[0]), max(verdict.high, interval[1]))
