"""The range and the round ticks of an axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

_LARGEST = 1e150  # beyond this, differences and squares overflow
_MARGIN = 0.05  # of the range, on each side
_MOST_TICKS = 6
_SUFFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))


def drawable(value: float | None, log: bool = False) -> bool:
    return value is not None and (1 / _LARGEST if log else -_LARGEST) < value < _LARGEST


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool = False

    @classmethod
    def over(cls, values: Iterable[float | None], log: bool = False) -> "Scale":
        """Holds all of the values that can be drawn."""
        shown = [value for value in values if value is not None and drawable(value, log)] or [1.0]
        low, high = min(shown), max(shown)
        if log:
            margin = max(high / low, 4) ** _MARGIN
            return cls(low / margin, max(high, 2 * low) * margin, log)
        if high - low <= 1e-9 * max(abs(low), abs(high)) + 1 / _LARGEST:
            half = max(abs(high) / 10, 1)
            return cls(low - half, high + half)
        return cls(low - _MARGIN * (high - low), high + _MARGIN * (high - low))

    def share(self, value: float) -> float:
        """How far along the axis a value is, from 0 to 1."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = self._log_ticks() if self.log else self._linear_ticks()
        # The fewest digits that give each tick's value.
        for digits in range(1, 16):
            if all(math.isclose(float(f"{value:.{digits}g}"), value, rel_tol=1e-12) for value in values):
                break
        largest = max(map(abs, values))
        return [(value, _tick_label(value, digits, abs(value) if self.log else largest)) for value in values]

    def _linear_ticks(self) -> list[float]:
        locator = MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10])
        values = [float(value) for value in locator.tick_values(self.low, self.high)]
        return [value for value in values if self.low <= value <= self.high] or [self.low]

    def _log_ticks(self) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            values = [multiple * 10.0**power for power in powers for multiple in multiples]
            values = [value for value in values if self.low <= value <= self.high]
            if len(values) <= _MOST_TICKS:
                break
        return values[:: math.ceil(len(values) / _MOST_TICKS)] if values else [self.low]


def _tick_label(value: float, digits: int, largest: float) -> str:
    """Years keep their four digits; from 10,000 on, all ticks of an axis share a suffix."""
    if value == 0:
        return "0"
    unit, suffix = 1.0, ""
    if 1e4 <= largest < 1e12:
        unit, suffix = next(pair for pair in _SUFFIXES if largest >= pair[0])
    rounded = float(f"{value / unit:.{digits}g}")
    text = f"{rounded:.{digits}g}" if largest >= 1e12 else f"{rounded:.15g}"
    return text.replace("-", "−") + suffix
