"""A figure that is built from top to bottom, with margins that come from the measured labels.

matplotlib's own layout engines draw everything twice, and neither wrap nor shorten a label.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, Bbox

from colsel_lint.plots.labels import font_for, shorten, width_of, wrap
from colsel_lint.plots.scales import Scale
from colsel_lint.plots.style import GRID, INK, LINE_HEIGHT, MUTED, PAPER, WIDTH, house_style

POINTS_PER_INCH = 72
EDGE = 3.0  # kept free on every side
GAP = 6.0  # between a label and what it names
NAME_ROOM = 118.0  # the most that the names of rows may take

Align = Literal["left", "center", "right"]


class Plot(Figure):
    """A matplotlib Figure that shows in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        with house_style():
            self.savefig(image, format="png", dpi=144)
        return image.getvalue()


@dataclass(frozen=True)
class Mark:
    """How a series is drawn."""

    colour: str
    marker: str
    hollow: bool = False

    @property
    def style(self) -> dict[str, Any]:
        face = PAPER if self.hollow else self.colour
        return {"color": self.colour, "marker": self.marker, "markerfacecolor": face, "markeredgewidth": 1.3}


class Sheet:
    """Positions are in points from the top left corner. `bottom` is how far the sheet is filled."""

    def __init__(self) -> None:
        self.figure = Plot(dpi=144)
        self.bottom = EDGE
        self._panels: list[tuple[Axes, Bbox]] = []
        self._to_inches = Affine2D()  # set by `finish`, when the height is known
        self.points = self._to_inches + self.figure.dpi_scale_trans

    def text(self, x: float, y: float, text: str, align: Align = "left", colour: str = INK) -> None:
        """`y` is the middle of the text. It is moved sideways if it would leave the sheet."""
        width = width_of(text)
        left = x - {"left": 0, "center": width / 2, "right": width}[align]
        x += max(EDGE - left, 0) - max(left + width - (WIDTH - EDGE), 0)
        if text:
            font = font_for(text)
            self.figure.text(x, y, text, transform=self.points, ha=align, va="center", color=colour, font=font)

    def heading(self, text: str, x: float = EDGE, align: Align = "left") -> None:
        """A line or two of text below what is there."""
        wrapped = wrap(text, WIDTH - 2 * EDGE)
        height = LINE_HEIGHT * (wrapped.count("\n") + 1)
        self.text(x, self.bottom + height / 2, wrapped, align)
        self.bottom += height + 2

    def legend(self, entries: Sequence[tuple[str, Mark]]) -> None:
        """On as many lines as it needs."""
        x, key_width = EDGE, 14
        for name, mark in entries:
            label = shorten(name, WIDTH - 2 * EDGE - key_width)
            if x + key_width + width_of(label) > WIDTH - EDGE:
                x = EDGE
                self.bottom += LINE_HEIGHT + 2
            y = self.bottom + LINE_HEIGHT / 2
            self.figure.add_artist(Line2D([x + 5], [y], transform=self.points, **mark.style))
            self.text(x + key_width, y, label)
            x += key_width + width_of(label) + 12
        self.bottom += LINE_HEIGHT + GAP

    def panel(self, left: float, right: float, height: float) -> Axes:
        """Axes with no ticks, below what is there."""
        axes = self.figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
        self._panels.append((axes, Bbox.from_extents(left, self.bottom + height, right, self.bottom)))
        self.bottom += height
        return axes

    def rows(self, names: Sequence[str], pitch: float, right: float = WIDTH - EDGE, room: float = NAME_ROOM) -> Axes:
        """A panel with a named row at y = 0, 1, 2, … from the top."""
        labels = [wrap(name, room) for name in names]
        if any("\n" in label for label in labels):
            pitch = max(pitch, 2 * LINE_HEIGHT + 3)
        left = EDGE + max(map(width_of, labels), default=0) + GAP
        for row, label in enumerate(labels):
            self.text(left - GAP, self.bottom + (row + 0.5) * pitch, label, "right")
        axes = self.panel(left, right, pitch * max(len(names), 1))
        axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
        axes.spines["left"].set_visible(False)
        return axes

    def plane(self, y_scale: Scale, y_label: str, height: float) -> Axes:
        """A panel with a numbered y axis. Its label stands above it, where there is room to read it."""
        self.heading(y_label)
        self.bottom += GAP
        left = EDGE + max(width_of(label) for _, label in y_scale.ticks) + GAP
        for value, label in y_scale.ticks:
            # The lowest number stays clear of those below the x axis.
            y = min(height * (1 - y_scale.share(value)), height - 3)
            self.text(left - GAP, self.bottom + y, label, "right", MUTED)
        axes = self.panel(left, WIDTH - EDGE, height)
        axes.set_ylim(y_scale.low, y_scale.high)
        axes.hlines([value for value, _ in y_scale.ticks], 0, 1, GRID, lw=0.8, transform=axes.get_yaxis_transform())
        return axes

    def x_axis(self, axes: Axes, scale: Scale, label: str) -> None:
        """Numbers and a label below the panel that was made last."""
        if scale.log:
            axes.set_xscale("log")
            axes.set_xticks([])
            axes.minorticks_off()
        axes.set_xlim(scale.low, scale.high)
        values = [value for value, _ in scale.ticks]
        axes.vlines(values, 0, 1, GRID, lw=0.8, zorder=0, transform=axes.get_xaxis_transform())
        self.bottom += 3
        self.labels_across([(self.x_of(axes, scale.share(value)), text) for value, text in scale.ticks], MUTED)
        self.heading(label, self.x_of(axes, 0.5), "center")

    def labels_across(self, labels: Sequence[tuple[float, str]], colour: str = INK) -> None:
        """One line of centred labels. Where they would touch, only every second or third is written."""
        edges = []
        for x, text in labels:
            start = min(max(x - width_of(text) / 2, EDGE), WIDTH - EDGE - width_of(text))
            edges.append((start, start + width_of(text)))
        step = 1
        while any(edges[index][1] + GAP > edges[index + step][0] for index in range(0, len(edges) - step, step)):
            step += 1
        for x, text in labels[::step]:
            self.text(x, self.bottom + LINE_HEIGHT / 2, text, "center", colour)
        self.bottom += LINE_HEIGHT + 1

    def x_of(self, axes: Axes, share: float) -> float:
        """Where on the sheet this share of a panel's width is."""
        box = self._box(axes)
        return float(box.x0 + share * box.width)

    def y_of(self, axes: Axes, share: float) -> float:
        """The same for its height, counted from its top."""
        box = self._box(axes)
        return float(box.y1 + share * (box.y0 - box.y1))

    def finish(self) -> Plot:
        height = self.bottom + EDGE
        self.figure.set_size_inches(WIDTH / POINTS_PER_INCH, height / POINTS_PER_INCH)
        self._to_inches.translate(0, -height).scale(1 / POINTS_PER_INCH, -1 / POINTS_PER_INCH)
        to_shares = Affine2D().translate(0, -height).scale(1 / WIDTH, -1 / height)
        for axes, box in self._panels:
            axes.set_position(box.transformed(to_shares))
        return self.figure

    def _box(self, axes: Axes) -> Bbox:
        return next(box for panel, box in self._panels if panel is axes)
