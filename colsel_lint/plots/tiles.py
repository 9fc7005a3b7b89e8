"""Plots made of tiles: rows by two categories, the columns kept in each fold, and the rows that each step saw."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from colsel_lint.figures import KeptByFold, Mosaic, Part, RowsSeen
from colsel_lint.plots.by_name import MOST_ROWS
from colsel_lint.plots.labels import shorten, width_of
from colsel_lint.plots.sheet import EDGE, GAP, Mark, Sheet
from colsel_lint.plots.style import BLUE, GRID, INK, LINE_HEIGHT, MUTED, PAPER, RED, WIDTH
from colsel_lint.words import count, listing

_SHADES = ((BLUE, 0.4), (MUTED, 0.15), (BLUE, 1.0), (MUTED, 0.4), (BLUE, 0.15), (MUTED, 1.0))
_MOST_FOLDS = 25
_NARROWEST_NAMED_TILE = 30  # points


def mosaic(sheet: Sheet, figure: Mosaic) -> str:
    """A bar for each x level, divided among the y levels. Tiles carry their names, so no legend is needed."""
    bands = [(level, counts) for level, counts in zip(figure.x_levels, figure.counts, strict=True) if sum(counts)]
    totals = [f"{sum(counts):,}" for _, counts in bands]
    right = WIDTH - EDGE - max(map(width_of, ["rows", *totals])) - GAP
    sheet.heading(f"{figure.y_label}, for each {figure.x_label}")
    sheet.text(WIDTH, sheet.bottom + LINE_HEIGHT / 2, "rows", "right", MUTED)
    sheet.bottom += LINE_HEIGHT + 1
    axes = sheet.rows([level for level, _ in bands], pitch=17, right=right, room=90)
    _bare(axes, 0, 1)
    commonest = []
    for row, (level, counts) in enumerate(bands):
        y = sheet.y_of(axes, (row + 0.5) / len(bands))
        sheet.text(WIDTH, y, totals[row], "right", MUTED)
        start = 0.0
        for index, rows in enumerate(counts):
            share, shade = rows / sum(counts), _SHADES[index % len(_SHADES)]
            if rows:
                axes.barh(row, share, left=start, height=0.88, facecolor=shade, edgecolor=PAPER, linewidth=0.6)
            room = sheet.x_of(axes, share) - sheet.x_of(axes, 0) - GAP
            if room > min(_NARROWEST_NAMED_TILE, width_of(figure.y_levels[index])):
                label, colour = shorten(figure.y_levels[index], room), PAPER if shade[1] == 1 else INK
                sheet.text(sheet.x_of(axes, start + share / 2), y, label, "center", colour)
            start += share
        commonest.append(f"{level} with {figure.y_levels[list(counts).index(max(counts))]}")
    return f"Bars of {figure.y_label} within each level of {figure.x_label}. Commonest pairs: {listing(commonest, 12)}."


def kept_by_fold(sheet: Sheet, figure: KeptByFold) -> str:
    names, kept = figure.names[:MOST_ROWS], figure.kept[:MOST_ROWS]
    folds = min(max(map(len, kept), default=1), _MOST_FOLDS)
    counts = [f"{sum(row)}/{len(row)}" for row in kept]
    groups = list(dict.fromkeys(group for group in figure.groups[:MOST_ROWS] if group is not None))
    for row, group in enumerate(figure.groups[:MOST_ROWS]):
        if group is not None:
            counts[row] += f" {chr(ord('A') + groups.index(group))}"
    sheet.legend([("kept", Mark(BLUE, "s")), ("not kept", Mark(GRID, "s"))])
    right = WIDTH - EDGE - max(map(width_of, counts), default=0) - GAP
    axes = sheet.rows(names, pitch=14, right=right)
    _bare(axes, 0, folds)
    for row, label in enumerate(counts):
        tiles = [(fold + 0.08, 0.84) for fold in range(len(kept[row][:folds]))]
        colours = [BLUE if is_kept else GRID for is_kept in kept[row][:folds]]
        axes.broken_barh(tiles, (row - 0.4, 0.8), facecolors=colours)
        sheet.text(right + GAP, sheet.y_of(axes, (row + 0.5) / len(names)), label, colour=MUTED)
    sheet.bottom += 3
    sheet.heading("folds; a letter marks a correlated group" if groups else "folds", sheet.x_of(axes, 0.5), "center")
    often = [f"{name} in {count(sum(row), 'fold')}" for name, row in zip(names, kept, strict=True)]
    return f"Grid of the columns kept in each fold: {listing(often, MOST_ROWS)}."


def rows_seen(sheet: Sheet, figure: RowsSeen) -> str:
    """A row for each step, with a tile for each part of the rows."""
    parts, steps = figure.parts, figure.steps[:MOST_ROWS]
    sheet.legend([("fitted on", Mark(BLUE, "s")), ("fitted on, but must not be", Mark(RED, "X"))])
    axes = sheet.rows(steps, pitch=18, room=96)
    _bare(axes, 0, len(parts))
    wrong = []
    for row, step in enumerate(steps):
        for place, part in enumerate(parts):
            colour = _colour_of(part, figure.declared[row], figure.corrected[row])
            fill = (RED, 0.2) if colour == RED else colour
            axes.barh(row, 0.96, left=place + 0.02, height=0.8, facecolor=fill, edgecolor=colour)
            if colour == RED:
                axes.plot(place + 0.5, row, markersize=7, **Mark(RED, "X").style)
                wrong.append(f"{step} saw the {part} rows")
    sheet.bottom += 3
    names = ["training" if part == "train" else part for part in parts]
    sheet.labels_across([(sheet.x_of(axes, (place + 0.5) / len(parts)), name) for place, name in enumerate(names)])
    return f"Diagram of the rows on which each step was fitted: {listing(wrong) or 'none saw rows that it must not'}."


def _colour_of(part: Part, seen: Sequence[Part], allowed: Sequence[Part]) -> str:
    if part not in seen:
        return GRID
    return BLUE if part in allowed else RED


def _bare(axes: Axes, start: float, end: float) -> None:
    axes.set_xlim(start, end)
    axes.set_axis_off()
