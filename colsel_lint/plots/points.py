"""Plots on a plane: a relation on its rows, and pairs of coefficients."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from colsel_lint.figures import EqualFits, Scatter, TradeOff
from colsel_lint.plots.scales import Scale, drawable
from colsel_lint.plots.sheet import Mark, Sheet
from colsel_lint.plots.style import BLUE, INK, MUTED, PIXEL_BLUE, RED
from colsel_lint.words import count

_MOST_POINTS, _MOST_MARKED = 800, 120  # more add bytes and no insight
_FEW_POINTS = 60
_HEIGHT = 125

Point = tuple[float, float]


def scatter(sheet: Sheet, figure: Scatter) -> str:
    flags = figure.marked if len(figure.marked) else [False] * len(figure.x)
    rows = [(x, y, flag) for x, y, flag in zip(figure.x, figure.y, flags, strict=True) if drawable(x) and drawable(y)]
    plain = [(x, y) for x, y, flag in rows if not flag][:_MOST_POINTS]
    marked = [(x, y) for x, y, flag in rows if flag][:_MOST_MARKED]
    cross = Mark(RED, "x")
    if marked:
        sheet.legend([(figure.marked_label, cross), ("other rows", Mark(PIXEL_BLUE, "o"))])
    axes = _frame(sheet, figure.x_label, figure.y_label, plain + marked)
    if figure.diagonal:
        axes.plot(axes.get_xlim(), axes.get_xlim(), color=MUTED, linestyle="--", linewidth=1)
    _cloud(axes, plain)
    axes.plot([x for x, _ in marked], [y for _, y in marked], linestyle="", **cross.style)
    alt = f"Scatter plot of {figure.y_label} against {figure.x_label} on {count(len(plain + marked), 'row')}"
    return f"{alt}, {len(marked)} of them marked: {figure.marked_label}." if marked else f"{alt}."


def trade_off(sheet: Sheet, figure: TradeOff) -> str:
    points = [(x, y) for x, y in zip(figure.x, figure.y, strict=True) if drawable(x) and drawable(y)][:_MOST_POINTS]
    axes = _frame(sheet, figure.x_label, figure.y_label, points)
    _zero_lines(axes)
    _cloud(axes, points)
    return f"Scatter plot of {figure.y_label} against {figure.x_label} across {count(len(points), 'resample')}."


def equal_fits(sheet: Sheet, figure: EqualFits) -> str:
    """For standardised columns whose joint effect is 1, every pair with original ± copy = 1 predicts the same."""
    sign = -1 if figure.opposite else 1
    original = np.array([-1.4, 2.4])
    copy = sign * (1 - original)
    examples: list[tuple[str, list[float], Mark]] = [
        ("one column alone", [1, 0], Mark(BLUE, "o")),
        ("half each", [0.5], Mark(BLUE, "s", hollow=True)),
        ("one with the wrong sign", [2, -1], Mark(RED, "D", hollow=True)),
    ]
    sheet.legend([(name, mark) for name, _, mark in examples])
    x_label, y_label = f"coefficient of {figure.original}", f"coefficient of {figure.copy}"
    axes = _frame(sheet, x_label, y_label, list(zip(original, copy, strict=True)), height=100)
    _zero_lines(axes)
    axes.plot(original, copy, color=INK)
    for _, values, mark in examples:
        axes.plot(values, [sign * (1 - value) for value in values], linestyle="", markersize=6.5, **mark.style)
    return f"A line of pairs of coefficients for {figure.original} and {figure.copy}, all of which fit equally well."


def _frame(sheet: Sheet, x_label: str, y_label: str, points: Sequence[Point], height: float = _HEIGHT) -> Axes:
    axes = sheet.plane(Scale.over(y for _, y in points), y_label, height)
    sheet.x_axis(axes, Scale.over(x for x, _ in points), x_label)
    return axes


def _zero_lines(axes: Axes) -> None:
    """Where a coefficient changes its sign."""
    axes.axvline(0, color=MUTED, linestyle="--", linewidth=1)
    axes.axhline(0, color=MUTED, linestyle="--", linewidth=1)


def _cloud(axes: Axes, points: Sequence[Point]) -> None:
    """Many dots are drawn as pixels, since each shape would slow down the PDF."""
    distinct = list(dict.fromkeys(points))
    is_dense = len(distinct) > _FEW_POINTS
    axes.plot(
        [x for x, _ in distinct],
        [y for _, y in distinct],
        "o",
        color=PIXEL_BLUE,
        markersize=3 if is_dense else 5,
        markeredgewidth=0,
        alpha=0.7 if is_dense else 0.9,
        rasterized=is_dense,
    )
