"""Correlations among flagged columns, ordered by a dendrogram."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from markupsafe import Markup

from colsel_lint.figures import Heatmap
from colsel_lint.report.plots.canvas import (
    BLUE,
    GRID,
    INK,
    MUTED,
    PAPER,
    RED,
    WIDTH,
    Canvas,
    Point,
    shorten,
    text_width,
)
from colsel_lint.words import count, fixed, listing

MOST_COLUMNS = 30
TREE = 36  # the dendrogram's width


@dataclass(frozen=True)
class Cluster:
    leaves: tuple[int, ...]
    distance: float = 0.0
    halves: tuple["Cluster", ...] = ()


def cluster(matrix: Sequence[Sequence[float]]) -> Cluster:
    """Average linkage on 1 − |r|. The few columns of a heatmap are not worth scipy's import time."""

    def between(pair: tuple[Cluster, Cluster]) -> float:
        cells = [matrix[i][j] for i in pair[0].leaves for j in pair[1].leaves]
        return 1 - sum(abs(r) for r in cells if not math.isnan(r)) / len(cells)

    clusters = [Cluster((index,)) for index in range(len(matrix))]
    while len(clusters) > 1:
        pair = min(combinations(clusters, 2), key=between)
        merged = Cluster(pair[0].leaves + pair[1].leaves, between(pair), pair)
        clusters = [merged if one is pair[0] else one for one in clusters if one is not pair[1]]
    return clusters[0]


def heatmap(figure: Heatmap) -> Markup:
    size = min(len(figure.names), MOST_COLUMNS)
    matrix = [[float(r) for r in row[:size]] for row in figure.matrix[:size]]
    tree, canvas = cluster(matrix), Canvas()
    font = 11 if size <= 16 else 9.5 if size <= 24 else 8
    names = [shorten(figure.names[index], 140 if size <= 10 else 112, font) for index in tree.leaves]
    left = max(text_width(name, font) for name in names) + 24
    width = min(44.0, (WIDTH - left - TREE - 6) / size)
    height, top = max(min(width, 22.0), font + 1), 16.0

    for row, index in enumerate(tree.leaves):
        y = top + (row + 0.5) * height
        canvas.text(left - 21, y, names[row], "end", size=font)
        canvas.text(left - 4, y, str(row + 1), "end", MUTED, min(font, 10))
        if width >= 12 or row % 5 == 4 or row == 0:
            canvas.text(left + (row + 0.5) * width, top - 8, str(row + 1), "middle", MUTED, min(font, 10))
        for column, other in enumerate(tree.leaves):
            r = math.nan if other == index else matrix[index][other]
            _cell(canvas, left + column * width, y - height / 2, width - 1, height - 1, r)
    rows = {index: top + (row + 0.5) * height for row, index in enumerate(tree.leaves)}
    _branch(canvas, tree, rows, left + size * width + 2, TREE / max(tree.distance, 1e-6))
    bottom = _key(canvas, top + size * height + 14, figure.measure)
    ordered = listing([figure.names[index] for index in tree.leaves], 12)
    return canvas.svg(bottom, f"Clustered heatmap of {figure.measure} among {count(size, 'column')}: {ordered}.")


def _cell(canvas: Canvas, x: float, y: float, width: float, height: float, r: float) -> None:
    if math.isnan(r):
        canvas.box(x, y, width, height, GRID, 0.5)
        return
    # Squared, so that the high correlations, which are the point, differ visibly.
    strength = min(r * r, 1)
    canvas.box(x, y, width, height, BLUE if r >= 0 else RED, max(strength, 0.03))
    ink = PAPER if strength > 0.68 else INK
    if width >= 22:
        digits = 3 if 0.995 <= abs(r) < 0.9995 else 2
        text = fixed(r, digits).replace("0.", ".")
        canvas.text(x + width / 2, y + height / 2, text, "middle", ink, 10 if width >= 28 else 8.5)
    elif r < -0.3:  # the sign must survive printing in grey
        canvas.line((x + width * 0.25, y + height / 2), (x + width * 0.75, y + height / 2), colour=ink)


def _branch(canvas: Canvas, tree: Cluster, rows: dict[int, float], left: float, stretch: float) -> Point:
    """Draws a subtree, and returns where its root lies."""
    if not tree.halves:
        return left, rows[tree.leaves[0]]
    upper, lower = (_branch(canvas, half, rows, left, stretch) for half in tree.halves)
    x = left + 2 + max(tree.distance, 0) * stretch
    canvas.line(upper, (x, upper[1]), (x, lower[1]), lower, colour=MUTED)
    return x, (upper[1] + lower[1]) / 2


def _key(canvas: Canvas, y: float, measure: str) -> float:
    label = shorten(measure, 200, 10)
    left = (WIDTH + text_width(label, 10) - 5 * 32) / 2
    canvas.text(left - 8, y, label, "end", MUTED, 10)
    for index, r in enumerate((-0.95, -0.7, 0.0, 0.7, 0.95)):
        _cell(canvas, left + 32 * index, y - 7, 31, 14, r)
    return y + 10
