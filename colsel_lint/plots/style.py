"""The size, colours and matplotlib settings that all plots share. Lengths are in points."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.rcsetup import cycler

# Shown 320 px wide, on the narrowest phone, text of this size on a plot of this width is 11 px high.
WIDTH = 288.0
FONT_SIZE = 10.0
LINE_HEIGHT = 12.5
FONT = "DejaVu Sans"  # matplotlib ships it, so a plot is the same on every machine

# Blue and vermilion stay apart in every common kind of colour blindness. Shapes tell them apart in grey.
INK, MUTED, GRID, PAPER, BLUE, RED = "#1c2127", "#5b6470", "#dfe3e8", "#ffffff", "#0b62a4", "#d55e00"
IN_THE_DARK = {INK: "#e6e9ed", MUTED: "#a3acb8", GRID: "#39414b", PAPER: "#15181d", BLUE: "#5cb3f0", RED: "#ff9552"}
# Pixels cannot change colour in dark mode, so they use a blue that shows on both backgrounds.
PIXEL_BLUE = "#2b83c6"

_SETTINGS: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": FONT_SIZE,
    "text.parse_math": False,  # a column may be named a$_$b
    "text.color": INK,
    "text.hinting": "no_hinting",  # so that text is as wide in a PNG as in an SVG
    "figure.facecolor": PAPER,
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=[BLUE, RED, MUTED]),
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.4,
    "lines.markersize": 5.5,
    "svg.fonttype": "path",  # outlines, so that the reader's fonts cannot change a label's width
    "svg.hashsalt": "colsel-lint",  # the same bytes on every run
}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings, whatever the user's matplotlibrc says. The user's are back afterwards."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")}
    with matplotlib.rc_context(defaults | _SETTINGS), warnings.catch_warnings():
        # A letter that no installed font has is drawn as a box, and the alt text still holds it.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
