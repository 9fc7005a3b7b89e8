"""Plots made of tiles: a mosaic, the columns kept in each fold, and the rows that each step saw."""

from collections.abc import Sequence

from markupsafe import Markup

from colsel_lint.figures import KeptByFold, Mosaic, Part, RowsSeen
from colsel_lint.report.plots.axes import Rows
from colsel_lint.report.plots.canvas import (
    BLUE,
    GRID,
    INK,
    MUTED,
    PAPER,
    RED,
    WIDTH,
    Canvas,
    Shape,
    shorten,
    text_width,
)
from colsel_lint.report.plots.rows import MOST_ROWS
from colsel_lint.words import count, listing

_SHADES = ((BLUE, 0.45), (MUTED, 0.15), (BLUE, 1.0), (MUTED, 0.45), (BLUE, 0.15), (MUTED, 1.0))


def mosaic(figure: Mosaic) -> Markup:
    """A band for each x level, as tall as its share of the rows allows, divided among the y levels.

    Tiles carry their own names, so no legend has to be matched by colour.
    """
    canvas = Canvas()
    bands = [(level, row) for level, row in zip(figure.x_levels, figure.counts, strict=True) if sum(row)]
    total = sum(sum(row) for _, row in bands)
    names = [shorten(level, 120) for level, _ in bands]
    heading = shorten(figure.x_label, 140)
    left = max(text_width(heading) + 4, *map(text_width, names), 0) + 10
    right = WIDTH - max(text_width(f"{total:,}", 10), 24) - 8
    canvas.text(left - 8, 8, heading, "end", bold=True)
    canvas.text((left + right) / 2, 8, shorten(figure.y_label, 0.9 * (right - left)), "middle", bold=True)
    canvas.text(WIDTH - 1, 8, "rows", "end", MUTED, 10)
    y, commonest = 20.0, []
    for name, (level, row) in zip(names, bands, strict=True):
        height, x = max(15.0, 110 * sum(row) / total), left
        canvas.text(left - 8, y + height / 2, name, "end")
        canvas.text(WIDTH - 1, y + height / 2, f"{sum(row):,}", "end", MUTED, 10)
        for index, rows in enumerate(row):
            width, (colour, opacity) = (right - left) * rows / sum(row), _SHADES[index % len(_SHADES)]
            if rows:
                canvas.box(x, y, max(width - 1, 1), height, colour, opacity)
            if width > min(44, text_width(figure.y_levels[index], 10) + 8):
                label = shorten(figure.y_levels[index], width - 8, 10)
                canvas.text(x + width / 2, y + height / 2, label, "middle", PAPER if opacity == 1 else INK, 10)
            x += width
        commonest.append(f"{level} with {figure.y_levels[max(range(len(row)), key=row.__getitem__)]}")
        y += height + 2
    alt = f"Mosaic of {figure.y_label} within each level of {figure.x_label}. Commonest pairs: {listing(commonest)}."
    return canvas.svg(y + 2, alt)


def kept_by_fold(figure: KeptByFold) -> Markup:
    canvas, names = Canvas(), figure.names[:MOST_ROWS]
    groups = list(figure.groups[: len(names)])
    shared: list[int | None] = [
        group for group in dict.fromkeys(groups) if group is not None and groups.count(group) > 1
    ]
    rows = Rows(canvas, names, 30, pitch=15)
    folds = max(map(len, figure.kept), default=1)
    width = min(36.0, (WIDTH - rows.left - 100) / folds)
    right = rows.left + folds * width
    canvas.text((rows.left + right) / 2, 7, "fold", "middle")
    canvas.text(right + 8, 22, "kept", colour=MUTED, size=10)
    if shared:
        canvas.text(right + 76, 22, "group", "middle", MUTED, 10)
    for fold in range(0, folds, 1 if width >= 14 else 5):
        canvas.text(rows.left + (fold + 0.5) * width, 22, str(fold + 1), "middle", MUTED, 10)
    for row, kept in enumerate(figure.kept[: len(names)]):
        for fold, chosen in enumerate(kept):
            colour, opacity = (BLUE, 1.0) if chosen else (GRID, 0.6)
            canvas.box(rows.left + fold * width, rows(row) - 6, width * 0.92, 12, colour, opacity)
        canvas.text(right + 8, rows(row), f"{sum(kept)} of {len(kept)}", colour=MUTED, size=10)
        if shared and groups[row] in shared:
            canvas.text(right + 76, rows(row), chr(ord("A") + shared.index(groups[row])), "middle", size=10, bold=True)
    tally = [f"{name} in {sum(kept)}" for name, kept in zip(figure.names, figure.kept, strict=True)]
    return canvas.svg(rows.bottom + 4, f"Grid of the columns kept in {count(folds, 'fold')}: {listing(tally, 8)}.")


def rows_seen(figure: RowsSeen) -> Markup:
    canvas = Canvas()
    rows = Rows(canvas, figure.steps, 34, pitch=24, room=104)
    panel = (WIDTH - rows.left - 15) / 2
    widths = _part_widths(figure.parts, panel)
    for left, title, seen in (
        (rows.left, "As it is", figure.declared),
        (rows.left + panel + 14, "As it should be", figure.honest),
    ):
        canvas.text(left + panel / 2, 8, title, "middle", bold=True)
        for part, width in zip(figure.parts, widths, strict=True):
            canvas.text(left + width / 2, 26, part, "middle", MUTED, 9.5)
            for row, parts in enumerate(seen):
                y = rows(row)
                if part not in parts:
                    canvas.box(left + 1, y - 9, width - 2, 18, PAPER, edge=GRID)
                elif part in figure.honest[row]:
                    canvas.box(left + 1, y - 9, width - 2, 18, BLUE, edge=BLUE)
                else:
                    canvas.box(left + 1, y - 9, width - 2, 18, RED, 0.2, edge=RED)
                    canvas.marker(left + width / 2, y, "cross", RED)
            left += width
    key: list[tuple[str, Shape, str]] = [("saw these rows", "block", BLUE), ("saw them, and should not", "cross", RED)]
    steps = [
        f"{step} saw {listing(declared) or 'no'} rows and should see {listing(honest) or 'no'} rows"
        for step, declared, honest in zip(figure.steps, figure.declared, figure.honest, strict=True)
    ]
    return canvas.svg(canvas.legend(key, rows.bottom + 6), f"Diagram of the rows that steps saw: {'; '.join(steps)}.")


def _part_widths(parts: Sequence[Part], room: float) -> list[float]:
    weights = [{"train": 1.15, "validation": 1.0, "test": 0.65}[part] for part in parts]
    return [room * weight / sum(weights) for weight in weights]
