"""Plots with a line for each name: intervals, bars, boxes and scores."""

import math
from collections import Counter
from collections.abc import Sequence

from markupsafe import Markup

from colsel_lint.figures import Bars, Boxes, Intervals, Scores, Series
from colsel_lint.report.plots.axes import RIGHT, Across, Rows, Scale, drawable
from colsel_lint.report.plots.canvas import BLUE, INK, MUTED, RED, WIDTH, Canvas, Shape, shorten, text_width
from colsel_lint.report.text import score
from colsel_lint.words import listing, number

MOST_ROWS = 20


def _looks(series: Sequence[Series], first: Shape, last: Shape) -> list[tuple[str, Shape, str]]:
    """The last series is the one to trust: solid and blue. Those before it are hollow."""
    looks: list[tuple[Shape, str]] = [(first, RED), ("cross" if last == "dot" else first, MUTED)]
    return [(one.label, *((last, BLUE) if one is series[-1] else looks[i % 2])) for i, one in enumerate(series)]


def _describe(kind: str, figure: Intervals | Bars) -> str:
    lines = [
        f"{name} " + " against ".join(number(one.values[row]) for one in figure.series if drawable(one.values[row]))
        for row, name in enumerate(figure.names)
    ]
    compared = f" ({' against '.join(one.label for one in figure.series)})" if len(figure.series) > 1 else ""
    return f"{kind} of {figure.axis_label}{compared}: {listing(lines, 8)}."


def intervals(figure: Intervals) -> Markup:
    canvas, names, looks = Canvas(), figure.names[:MOST_ROWS], _looks(figure.series, "diamond", "dot")
    top = canvas.legend(looks) if len(looks) > 1 else 2
    labelled = figure.reference is not None and bool(figure.reference_label)
    rows = Rows(canvas, names, top + 14 * labelled, pitch=10 + 9 * len(looks))
    across = Across(_interval_scale(figure, len(names)), rows.left)
    height = across.draw(canvas, rows.top, rows.bottom, figure.axis_label)
    if figure.reference is not None:
        x, label = across(figure.reference), shorten(figure.reference_label, WIDTH, 10)
        canvas.line((x, rows.top), (x, rows.bottom), colour=INK, dashed=True)
        half = text_width(label, 10) / 2
        canvas.text(min(max(x, half), WIDTH - half), rows.top - 8, label, "middle", size=10)
    for index, (series, (_, shape, colour)) in enumerate(zip(figure.series, looks, strict=True)):
        for row in range(len(names)):
            y = rows(row) + 9 * (index - (len(looks) - 1) / 2)
            if len(series.low) and not (math.isnan(series.low[row]) or math.isnan(series.high[row])):
                _whisker(canvas, across(series.low[row]), across(series.high[row]), y, across, colour)
            if not math.isnan(series.values[row]):
                canvas.marker(across(series.values[row]), y, shape, colour)
    return canvas.svg(height, _describe("Dot plot", figure))


def _interval_scale(figure: Intervals, rows: int) -> Scale:
    """Holds every dot and the first series' intervals. A selective interval may run off the edge."""
    dots = [v for one in figure.series for v in one.values[:rows] if drawable(v)]
    dots += [] if figure.reference is None else [figure.reference]
    ends = [[v for v in (*one.low[:rows], *one.high[:rows]) if drawable(v)] for one in figure.series]
    held, others = dots + ends[0], [end for later in ends[1:] for end in later]
    if held and not figure.log:
        reach = 2 * (max(held) - min(held))
        others = [min(max(end, min(held) - reach), max(held) + reach) for end in others]
    return Scale.over([*held, *others, 1 if figure.log else None], log=figure.log)


def _whisker(canvas: Canvas, start: float, end: float, y: float, across: Across, colour: str) -> None:
    canvas.line((start, y), (end, y), colour=colour, width=1.6)
    if start <= across.left and not across.scale.log:
        canvas.line((start + 4, y - 3), (start, y), (start + 4, y + 3), colour=colour, width=1.4)
    if end >= across.right:
        canvas.line((end - 4, y - 3), (end, y), (end - 4, y + 3), colour=colour, width=1.4)


def bars(figure: Bars) -> Markup:
    canvas, names, looks = Canvas(), figure.names[:MOST_ROWS], _looks(figure.series, "square", "block")
    rows = Rows(canvas, names, canvas.legend(looks) if len(looks) > 1 else 2, pitch=8 + 11 * len(looks))
    values = [value for one in figure.series for value in one.values[: len(names)] if drawable(value, figure.log)]
    # On a log scale the shortest bar needs some length too.
    start = min(values, default=1) / 2 if figure.log else 0
    scale = Scale.over([*values, start], log=figure.log, pad=0)
    largest = max(map(abs, values), default=0)

    def label(value: float) -> str:
        return number(value, 3 if abs(value) >= largest / 10 else 2)

    labels = max((text_width(label(value), 10) for value in values), default=0)
    across = Across(scale, rows.left, min(RIGHT, WIDTH - labels - 6))
    height = across.draw(canvas, rows.top, rows.bottom, figure.axis_label)
    for index, (series, (_, shape, colour)) in enumerate(zip(figure.series, looks, strict=True)):
        for row, value in enumerate(series.values[: len(names)]):
            if drawable(value):
                y = rows(row) + 11 * (index - (len(looks) - 1) / 2)
                left, right = sorted((across(0), across(value)))
                canvas.box(left, y - 4.5, max(right - left, 0.5), 9, colour, 0.2 if shape == "square" else 1, colour)
                canvas.text(right + 4, y, label(value), colour=MUTED, size=10)
    return canvas.svg(height, _describe("Bar chart", figure))


def boxes(figure: Boxes) -> Markup:
    canvas, levels = Canvas(), figure.levels[:MOST_ROWS]
    canvas.text(0, 8, shorten(figure.category_label, WIDTH))
    rows = Rows(canvas, levels, 20, pitch=18)
    across = Across(Scale.over(v for five in figure.quantiles[: len(levels)] for v in five), rows.left)
    height = across.draw(canvas, rows.top, rows.bottom, figure.number_label)
    for row, five in enumerate(figure.quantiles[: len(levels)]):
        if all(map(drawable, five)):
            (first, lower, median, upper, last), y = map(across, five), rows(row)
            canvas.line((first, y), (lower, y), colour=BLUE)
            canvas.line((upper, y), (last, y), colour=BLUE)
            canvas.box(lower, y - 5.5, max(upper - lower, 0.5), 11, BLUE, 0.2, edge=BLUE)
            canvas.line((median, y - 5.5), (median, y + 5.5), colour=BLUE, width=2.2)
    medians = [f"{level} {number(five[2])}" for level, five in zip(figure.levels, figure.quantiles, strict=True)]
    alt = f"Box plots of {figure.number_label} by {figure.category_label}. Medians: {listing(medians, 8)}."
    return canvas.svg(height, alt)


def scores(figure: Scores) -> Markup:
    given: list[tuple[str, Sequence[float], Shape, str]] = [
        ("as declared", figure.declared, "diamond", RED),
        ("honest", figure.honest, "dot", BLUE),
        ("shuffled target", figure.shuffled, "square", MUTED),
    ]
    strips = [
        (name, usable, shape, colour)
        for name, values, shape, colour in given
        if (usable := [value for value in values if drawable(value)])
    ]
    canvas = Canvas()
    rows = Rows(canvas, [name for name, *_ in strips], 2, pitch=42, room=90)
    across = Across(Scale.over([v for _, values, *_ in strips for v in values], pad=0.06), rows.left)
    height = across.draw(canvas, rows.top, rows.bottom, figure.metric)
    means = []
    for row, (name, values, shape, colour) in enumerate(strips):
        y, mean = rows(row) + 5, math.fsum(values) / len(values)
        if shape == "square":
            _histogram(canvas, [across(value) for value in values], y + 10)
        else:
            for x, folds in Counter(round(across(value)) for value in values[:50]).items():
                for tie in range(folds):  # equal scores are stacked, so that every fold shows
                    canvas.marker(x, y + min(7, 18 / folds) * (tie - (folds - 1) / 2), shape, colour)
        canvas.line((across(mean), y - 10), (across(mean), y + 10), colour=INK, width=1.6)
        label = score(mean)
        canvas.text(min(across(mean), WIDTH - text_width(label)), y - 17, label, "middle", size=10.5, bold=True)
        means.append(f"{name} {label}")
    return canvas.svg(height, f"Strip plot of {figure.metric}. Means: {listing(means)}.")


def _histogram(canvas: Canvas, places: list[float], floor: float) -> None:
    heights = Counter(int(x // 4) for x in places)
    for slot, rows in sorted(heights.items()):
        height = max(1.5, 20 * rows / max(heights.values()))
        canvas.box(4 * slot, floor - height, 3.5, height, MUTED, 0.55)
