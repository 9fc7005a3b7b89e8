"""Diagrams: a leaking window on a time line, and which columns follow from which."""

from collections.abc import Sequence

from matplotlib.patches import FancyArrowPatch

from colsel_lint.figures import Derivations, Window
from colsel_lint.plots.by_name import MOST_ROWS
from colsel_lint.plots.labels import shorten, width_of
from colsel_lint.plots.sheet import EDGE, GAP, Mark, Sheet
from colsel_lint.plots.style import BLUE, GRID, INK, LINE_HEIGHT, MUTED, RED, WIDTH
from colsel_lint.words import listing

_OPEN_END = 6  # rows that stand for a window with no first or last row
_MOST_TILES = 9  # on either side of the row itself
_MOST_SOURCES = 4  # for one column
_NAME_ROOM = 112.0


def window(sheet: Sheet, figure: Window) -> str:
    """The window as it is, and below it the same window moved to end on the row before."""
    last = _OPEN_END if figure.last is None else figure.last
    first = min(last, 0) - _OPEN_END if figure.first is None else figure.first
    safe_first = first if figure.first is None else first - last - 1
    start = max(min(first, safe_first) - 1, -_MOST_TILES)
    end = min(max(last, 0) + 1, _MOST_TILES)
    if figure.first is None:
        first = safe_first = start - 1
    if figure.last is None:
        last = end + 1

    sheet.heading(f"the values of {figure.target} in {figure.column}")
    sheet.legend([("already known", Mark(BLUE, "s")), ("not known yet", Mark(RED, "X"))])
    axes = sheet.rows(["as built", "shifted"], pitch=22)
    axes.set_xlim(start - 1.5, end + 1.5)
    axes.set_axis_off()
    for row, (low, high) in enumerate([(first, last), (safe_first, -1)]):
        offsets = range(start, end + 1)
        fills = [GRID if not low <= offset <= high else BLUE if offset < 0 else (RED, 0.2) for offset in offsets]
        axes.broken_barh([(offset - 0.42, 0.84) for offset in offsets], (row - 0.36, 0.72), facecolors=fills)
        leaking = [offset for offset in offsets if max(low, 0) <= offset <= high]
        axes.plot(leaking, [row] * len(leaking), linestyle="", **Mark(RED, "X").style)
        # An arrow shows that the window goes on beyond the tiles.
        if low < start:
            axes.plot(start - 1, row, marker="<", color=BLUE)
        if high > end:
            axes.plot(end + 1, row, marker=">", color=RED)
    axes.axvline(-0.5, color=INK, linestyle="--", linewidth=1)
    sheet.bottom += 2
    ticks = [offset for offset in range(start, end + 1) if offset % 2 == 0]
    places = [sheet.x_of(axes, (offset - start + 1.5) / (end - start + 3)) for offset in ticks]
    sheet.labels_across([(x, _offset_label(offset)) for x, offset in zip(places, ticks, strict=True)], MUTED)
    sheet.heading("rows before and after the predicted row", sheet.x_of(axes, 0.5), "center")
    since = "the first row" if figure.first is None else f"row {_offset_label(figure.first)}"
    until = "the last row" if figure.last is None else f"row {_offset_label(figure.last)}"
    return f"Time line: {figure.column} uses {figure.target} from {since} to {until}, where 0 is the predicted row."


def _offset_label(offset: int) -> str:
    return f"{offset:+}".replace("-", "−") if offset else "0"


def derivations(sheet: Sheet, figure: Derivations) -> str:
    """Sources on the left, with an arrow to each column that follows from them."""
    names = figure.names[:MOST_ROWS]
    sources = [_at_most(one) for one in figure.sources[:MOST_ROWS]]
    pitch = LINE_HEIGHT + 2
    left_edge = EDGE + max(width_of(shorten(name, _NAME_ROOM)) for one in [["columns"], *sources] for name in one)
    right_edge = WIDTH - EDGE - max(width_of(shorten(name, _NAME_ROOM)) for name in ["what follows", *names])
    right_edge = min(right_edge, left_edge + 80)
    sheet.text(left_edge, sheet.bottom + pitch / 2, "columns", "right", MUTED)
    sheet.text(right_edge, sheet.bottom + pitch / 2, "what follows", "left", MUTED)
    sheet.bottom += pitch + 3

    source_y: dict[str, float] = {}
    for name, own in zip(names, sources, strict=True):
        new = [source for source in own if source not in source_y]
        height = pitch * max(len(new), 1)
        for place, source in enumerate(new):
            source_y[source] = sheet.bottom + (place + 0.5) * pitch
            sheet.text(left_edge, source_y[source], shorten(source, _NAME_ROOM), "right")
        y = sheet.bottom + height / 2
        sheet.text(right_edge, y, shorten(name, _NAME_ROOM))
        for source in own:
            ends = (left_edge + GAP / 2, source_y[source]), (right_edge - GAP / 2, y)
            arrow = FancyArrowPatch(*ends, transform=sheet.points, arrowstyle="-|>", mutation_scale=8, color=BLUE)
            sheet.figure.add_artist(arrow)
        sheet.bottom += height + 3
    follows = [f"{name} from {listing(own)}" for name, own in zip(names, figure.sources, strict=False)]
    return f"Diagram of the columns that follow from others: {'; '.join(follows)}."


def _at_most(sources: Sequence[str]) -> list[str]:
    if len(sources) <= _MOST_SOURCES:
        return list(sources)
    named = list(sources[: _MOST_SOURCES - 1])
    return [*named, f"{len(sources) - len(named)} more, to {sources[-1]}"]
