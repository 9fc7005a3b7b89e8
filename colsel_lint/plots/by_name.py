"""Plots with a row for each name: intervals, bars and boxes."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from colsel_lint.figures import Bars, Boxes, Intervals, Series
from colsel_lint.plots.labels import shorten, width_of
from colsel_lint.plots.scales import Scale, drawable
from colsel_lint.plots.sheet import EDGE, GAP, Mark, Sheet
from colsel_lint.plots.style import BLUE, INK, LINE_HEIGHT, MUTED, RED, WIDTH
from colsel_lint.words import listing, number

MOST_ROWS = 20
_NEGLIGIBLE = 1e-6  # of the longest bar


def intervals(sheet: Sheet, figure: Intervals) -> str:
    names = figure.names[:MOST_ROWS]
    marks = _marks(sheet, figure.series, trusted="o", other="D")
    label_y = sheet.bottom + LINE_HEIGHT / 2
    if figure.reference is not None and figure.reference_label:
        sheet.bottom += LINE_HEIGHT + 1
    axes = sheet.rows(names, pitch=8 + 8 * len(marks))
    scale = _interval_scale(figure, len(names))
    sheet.x_axis(axes, scale, _axis_label(figure))
    if figure.reference is not None:
        axes.axvline(figure.reference, color=INK, linestyle="--", linewidth=1)
        label = shorten(figure.reference_label, WIDTH / 2)
        sheet.text(sheet.x_of(axes, scale.share(figure.reference)), label_y, label, "center")
    for series, mark, offset in zip(figure.series, marks, _offsets(len(marks)), strict=True):
        for row, (low, high) in enumerate(zip(series.low[: len(names)], series.high, strict=False)):
            if not math.isnan(low + high):
                _whisker(axes, scale, low, high, row + offset, mark.colour)
        rows = [row for row in range(len(names)) if drawable(series.values[row], figure.log)]
        axes.plot([series.values[row] for row in rows], [row + offset for row in rows], linestyle="", **mark.style)
    return _describe("Dot plot", figure)


def _interval_scale(figure: Intervals, rows: int) -> Scale:
    """Holds every dot and the first series' intervals. A much wider interval of another runs off the edge."""
    held = [value for series in figure.series for value in series.values[:rows]]
    first, *others = ([*series.low[:rows], *series.high[:rows]] for series in figure.series)
    held = [value for value in (*held, *first, figure.reference) if value is not None and drawable(value, figure.log)]
    further = [end for ends in others for end in ends if drawable(end, figure.log)]
    if held and not figure.log:
        reach = 2 * (max(held) - min(held))
        further = [min(max(end, min(held) - reach), max(held) + reach) for end in further]
    return Scale.over([*held, *further, 1 if figure.log else None], figure.log)


def _whisker(axes: Axes, scale: Scale, low: float, high: float, y: float, colour: str) -> None:
    axes.plot([scale.clip(low), scale.clip(high)], [y, y], color=colour)
    if low < scale.low:
        axes.plot(scale.low, y, marker=4, color=colour, clip_on=False)  # an arrowhead to the left
    if high > scale.high:
        axes.plot(scale.high, y, marker=5, color=colour, clip_on=False)


def bars(sheet: Sheet, figure: Bars) -> str:
    names = figure.names[:MOST_ROWS]
    marks = _marks(sheet, figure.series, trusted="s", other="s")
    values = [value for one in figure.series for value in one.values[: len(names)] if drawable(value, figure.log)]
    largest = max(map(abs, values), default=0)

    def label(value: float) -> str:
        is_rounding_error = not figure.log and abs(value) < _NEGLIGIBLE * largest
        return "0" if is_rounding_error else number(value)

    value_room = max((width_of(label(value)) for value in values), default=0) + GAP
    axes = sheet.rows(names, pitch=3 + (LINE_HEIGHT + 2) * len(marks), right=WIDTH - EDGE - value_room)
    # On a log scale the shortest bar needs some length too.
    start = min(values, default=1) / 2 if figure.log else 0
    scale = Scale.over([*values, start], figure.log)
    sheet.x_axis(axes, scale, _axis_label(figure))
    start = scale.low if figure.log else 0
    for series, mark, offset in zip(figure.series, marks, _offsets(len(marks), spread=0.94), strict=True):
        rows = [row for row in range(len(names)) if drawable(series.values[row], figure.log)]
        axes.barh(
            [row + offset for row in rows],
            [series.values[row] - start for row in rows],
            left=start,
            height=0.62 / len(marks),
            color=mark.colour,
            edgecolor=mark.colour,
            fill=not mark.hollow,
        )
        for row in rows:
            value = series.values[row]
            end = sheet.x_of(axes, scale.share(max(value, start)))
            sheet.text(end + 4, sheet.y_of(axes, (row + offset + 0.5) / len(names)), label(value), colour=MUTED)
    return _describe("Bar chart", figure)


def boxes(sheet: Sheet, figure: Boxes) -> str:
    levels, quantiles = figure.levels[:MOST_ROWS], figure.quantiles[:MOST_ROWS]
    sheet.heading(figure.category_label)
    axes = sheet.rows(levels, pitch=15)
    sheet.x_axis(axes, Scale.over(value for five in quantiles for value in five), figure.number_label)
    for row, five in enumerate(quantiles):
        if all(map(drawable, five)):
            first, lower, median, upper, last = five
            axes.hlines([row, row], [first, upper], [lower, last], BLUE, linewidth=1)
            axes.barh(row, upper - lower, left=lower, height=0.6, facecolor=(BLUE, 0.2), edgecolor=BLUE)
            axes.vlines(median, row - 0.3, row + 0.3, BLUE, linewidth=2.2)
    medians = [f"{level} {number(five[2])}" for level, five in zip(levels, quantiles, strict=True)]
    return f"Box plots of {figure.number_label} by {figure.category_label}. Medians: {listing(medians, MOST_ROWS)}."


def _marks(sheet: Sheet, series: Sequence[Series], trusted: str, other: str) -> list[Mark]:
    """The last series is the one to trust: solid and blue. Those before it are hollow. Adds their legend."""
    marks = [Mark((RED, MUTED)[index % 2], other, hollow=True) for index in range(len(series) - 1)]
    marks.append(Mark(BLUE, trusted))
    if len(series) > 1:
        sheet.legend([(one.label, mark) for one, mark in zip(series, marks, strict=True)])
    return marks


def _offsets(series: int, spread: float = 0.7) -> list[float]:
    """Where each series stands within its row."""
    return [spread * ((index + 0.5) / series - 0.5) for index in range(series)]


def _axis_label(figure: Intervals | Bars) -> str:
    return f"{figure.axis_label} (log scale)" if figure.log else figure.axis_label


def _describe(kind: str, figure: Intervals | Bars) -> str:
    lines = []
    for row, name in enumerate(figure.names[:MOST_ROWS]):
        values = [number(series.values[row]) for series in figure.series if drawable(series.values[row])]
        lines.append(f"{name} {' against '.join(values)}")
    compared = f" ({' against '.join(one.label for one in figure.series)})" if len(figure.series) > 1 else ""
    return f"{kind} of {figure.axis_label}{compared}: {listing(lines, MOST_ROWS)}."
