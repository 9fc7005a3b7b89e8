"""Scales with round ticks, and the axes and name columns drawn from them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from colsel_lint.report.plots.canvas import FONT, INK, MUTED, WIDTH, Canvas, shorten, text_width, wrap

RIGHT = WIDTH - 16  # leaves room for half of the last tick's label


def drawable(value: float | None, log: bool = False) -> bool:
    """Not a gap, and small enough for differences to be finite."""
    return value is not None and abs(value) < 1e300 and (not log or value > 1e-300)


@dataclass(frozen=True)
class Scale:
    low: float  # on a log scale, these two are exponents
    high: float
    ticks: tuple[tuple[float, str], ...]
    log: bool = False

    @classmethod
    def over(cls, values: Iterable[float | None], *, log: bool = False, pad: float = 0.04, ticks: int = 5) -> "Scale":
        usable = [float(value) for value in values if value is not None and drawable(value, log)] or [1.0]
        low, high = min(usable), max(usable)
        if log:
            return cls._logarithmic(math.log10(low), math.log10(high), ticks)
        if high - low <= max(1e-12 * abs(high), 1e-300):
            slack = abs(high) / 10 if abs(high) > 1e-290 else 1.0
            low, high = low - slack, high + slack
        margin = pad * (high - low)
        return cls(low - margin, high + margin, _round_ticks(low - margin, high + margin, ticks))

    @classmethod
    def _logarithmic(cls, low: float, high: float, most: int) -> "Scale":
        first = math.floor(low)
        high = max(high + 0.04 * (high - first), first + 1)
        every = math.ceil((high - first) / most)
        multiples = (1, 2, 5) if high - first <= 2.1 else (1,)
        values = [m * 10.0**power for power in range(first, math.floor(high) + 1, every) for m in multiples]
        ticks = tuple((value, _tick(value, value, value)) for value in values if math.log10(value) <= high)
        return cls(first, high, ticks, log=True)

    def share(self, value: float) -> float:
        """Where a value lies, from 0 to 1. One beyond the scale stops at its end."""
        position = (math.log10(value) if value > 0 else -math.inf) if self.log else value
        return min(1.0, max(0.0, (position - self.low) / (self.high - self.low)))


def _round_ticks(low: float, high: float, wanted: int) -> tuple[tuple[float, str], ...]:
    rough = (high - low) / (wanted + 1)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(m * unit for m in (1, 2, 5, 10) if m * unit >= rough)
    values = [index * step for index in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    return tuple((value, _tick(value, step, max(abs(low), abs(high)))) for value in values)


def _tick(value: float, step: float, largest: float) -> str:
    """As short as can be while neighbours `step` apart still differ."""
    power = math.floor(math.log10(step) + 1e-9)
    if value == 0:
        return "0"
    if largest >= 1e12 or largest < 1e-3:
        digits = math.floor(math.log10(largest) + 1e-9) - power + 1
        text = f"{value:.{max(digits, 1)}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    elif largest >= 1e4 and power >= 3:
        unit, suffix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if largest >= pair[0])
        text = f"{value / unit:.10g}{suffix}"
    else:
        text = f"{value:{',' if largest >= 1e4 else ''}.{max(0, -power)}f}"
    return text.replace("-", "−")


@dataclass(frozen=True)
class Across:
    """A scale laid out from left to right."""

    scale: Scale
    left: float
    right: float = RIGHT

    def __call__(self, value: float) -> float:
        return self.left + self.scale.share(value) * (self.right - self.left)

    def draw(self, canvas: Canvas, top: float, bottom: float, label: str) -> float:
        """Grid lines, ticks and the label below them. Returns the first free y."""
        taken = 0.0
        for value, text in self.scale.ticks:
            x, half = self(value), text_width(text, 10) / 2
            canvas.line((x, top), (x, bottom))
            if x - half >= taken and x + half <= WIDTH:
                canvas.text(x, bottom + 10, text, "middle", MUTED, 10)
                taken = x + half + 6
        canvas.line((self.left, bottom), (self.right, bottom), colour=MUTED)
        if self.scale.log and "log" not in label.lower():
            label += " (log scale)"
        lines = wrap(label, WIDTH - 8)
        for index, line in enumerate(lines):
            middle = min((self.left + self.right) / 2, WIDTH - 4 - text_width(line) / 2)
            canvas.text(middle, bottom + 26 + 13 * index, line, "middle")
        return bottom + 22 + 13 * len(lines)


class Rows:
    """A line for each name, with the names set in a column on the left."""

    def __init__(self, canvas: Canvas, names: Sequence[str], top: float, pitch: float = 20, room: float = 150) -> None:
        labels = [wrap(name, room) for name in names]
        self.top, self.pitch = top, max(pitch, 28) if any(len(lines) > 1 for lines in labels) else pitch
        self.bottom = top + self.pitch * len(names)
        self.left = max((text_width(line) for lines in labels for line in lines), default=0) + 12
        for row, lines in enumerate(labels):
            for index, line in enumerate(lines):
                canvas.text(self.left - 10, self(row) + (index - (len(lines) - 1) / 2) * (FONT + 1), line, "end")

    def __call__(self, row: int) -> float:
        return self.top + (row + 0.5) * self.pitch


def draw_upright(canvas: Canvas, scale: Scale, top: float, bottom: float, label: str) -> float:
    """The vertical axis, named above it so that nothing has to be read sideways. Returns the plot's left edge."""
    left = max((text_width(text, 10) for _, text in scale.ticks), default=0) + 10
    canvas.text(0, top - 12, shorten(label, WIDTH), colour=INK)
    for value, text in scale.ticks:
        y = bottom - scale.share(value) * (bottom - top)
        canvas.line((left, y), (RIGHT, y))
        canvas.text(left - 6, y, text, "end", MUTED, 10)
    return left
