"""Draws a figure as SVG. The figures are few and fixed, so a plotting library would only add its import time."""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from colsel_lint import figures
from colsel_lint.report.plots import grids, heatmap, points, rows

_DRAWERS: dict[type[figures.Figure], Callable[[Any], Markup]] = {
    figures.Scatter: points.scatter,
    figures.TradeOff: points.trade_off,
    figures.Intervals: rows.intervals,
    figures.Bars: rows.bars,
    figures.Boxes: rows.boxes,
    figures.Scores: rows.scores,
    figures.Heatmap: heatmap.heatmap,
    figures.Mosaic: grids.mosaic,
    figures.KeptByFold: grids.kept_by_fold,
    figures.RowsSeen: grids.rows_seen,
}


def draw(figure: figures.Figure) -> Markup:
    return _DRAWERS[type(figure)](figure)


def left_out(figure: figures.Figure) -> str:
    """A sentence for the caption, if the plot had no room for every name."""
    names = len(figure.levels if isinstance(figure, figures.Boxes) else getattr(figure, "names", ()))
    most = heatmap.MOST_COLUMNS if isinstance(figure, figures.Heatmap) else rows.MOST_ROWS
    return f"The first {most} of {names:,} are shown." if names > most else ""
