"""A figure as a matplotlib Figure, as SVG and as PNG."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from colsel_lint import figures
from colsel_lint.plots import by_name, diagrams, heatmap, points, scores, tiles
from colsel_lint.plots.sheet import POINTS_PER_INCH, Plot, Sheet
from colsel_lint.plots.style import IN_THE_DARK, WIDTH, house_style

# Each fills a sheet, and returns the alt text.
_DRAWERS: dict[type[figures.Figure], Callable[[Sheet, Any], str]] = {
    figures.Scatter: points.scatter,
    figures.TradeOff: points.trade_off,
    figures.EqualFits: points.equal_fits,
    figures.Intervals: by_name.intervals,
    figures.Bars: by_name.bars,
    figures.Boxes: by_name.boxes,
    figures.Scores: scores.scores,
    figures.Heatmap: heatmap.heatmap,
    figures.Mosaic: tiles.mosaic,
    figures.KeptByFold: tiles.kept_by_fold,
    figures.RowsSeen: tiles.rows_seen,
    figures.Window: diagrams.window,
    figures.Derivations: diagrams.derivations,
}
_CUSTOM_HEIGHT = 180  # points
_PIXEL_DPI = 200  # of what is drawn as pixels within an SVG
_PNG_DPI = 300  # as journals ask for

_DARK_RULES = "".join(
    f'[style*="{part}: {light}"]{{{part}:{dark}!important}}'
    for light, dark in IN_THE_DARK.items()
    for part in ("fill", "stroke")
)


@dataclass(frozen=True)
class Drawing:
    plot: Plot
    alt: str

    def svg(self, dark_mode: bool = False) -> bytes:
        """With `dark_mode`, its colours follow the reader's setting."""
        image = self._saved("svg", _PIXEL_DPI, {"Date": None, "Creator": None, "Format": None, "Type": None})
        dark = f"@media screen and (prefers-color-scheme: dark){{{_DARK_RULES}}}</style>"
        return image.replace(b"</style>", dark.encode(), 1) if dark_mode else image

    def png(self) -> bytes:
        return self._saved("png", _PNG_DPI, {"Software": None})

    def _saved(self, format: str, dpi: int, metadata: dict[str, None]) -> bytes:
        image = io.BytesIO()
        with house_style():
            self.plot.savefig(image, format=format, dpi=dpi, metadata=metadata)
        return image.getvalue()


def draw(figure: figures.Figure) -> Drawing:
    with house_style():
        if isinstance(figure, figures.CustomPlot):
            plot = Plot(figsize=(WIDTH / POINTS_PER_INCH, _CUSTOM_HEIGHT / POINTS_PER_INCH), layout="constrained")
            figure.draw(plot.add_subplot())
            return Drawing(plot, figure.caption)
        sheet = Sheet()
        alt = _DRAWERS[type(figure)](sheet, figure)
        return Drawing(sheet.finish(), alt)


def left_out(figure: figures.Figure) -> str:
    """A sentence for the caption, if the plot had no room for every name."""
    names = len(figure.levels if isinstance(figure, figures.Boxes) else getattr(figure, "names", ()))
    most = heatmap.MOST_COLUMNS if isinstance(figure, figures.Heatmap) else by_name.MOST_ROWS
    return f"The first {most} of {names:,} are shown." if names > most else ""
