"""Plots of many points: a relation on its rows, and two coefficients across resamples."""

from collections.abc import Callable, Sequence

from markupsafe import Markup

from colsel_lint.figures import Scatter, TradeOff
from colsel_lint.report.plots.axes import Across, Scale, draw_upright, drawable
from colsel_lint.report.plots.canvas import BLUE, MUTED, RED, Canvas, Point, Shape
from colsel_lint.words import count

MOST_POINTS, MOST_MARKED = 800, 120  # more add bytes and no insight
HEIGHT = 160


def scatter(figure: Scatter) -> Markup:
    flags = figure.marked if len(figure.marked) else [False] * len(figure.x)
    rows = [(x, y, flag) for x, y, flag in zip(figure.x, figure.y, flags, strict=True) if drawable(x) and drawable(y)]
    plain = [(x, y) for x, y, flag in rows if not flag][:MOST_POINTS]
    marked = [(x, y) for x, y, flag in rows if flag][:MOST_MARKED]

    canvas = Canvas()
    key: list[tuple[str, Shape, str]] = [(figure.marked_label, "cross", RED), ("other rows", "dot", BLUE)]
    top = canvas.legend(key) if marked else 0
    xs, ys = [x for x, _ in plain + marked], [y for _, y in plain + marked]
    place, height = _frame(canvas, figure, xs, ys, top)
    if figure.diagonal and xs:
        low, high = max(min(xs), min(ys)), min(max(xs), max(ys))
        canvas.line(place(low, low), place(high, high), colour=MUTED, dashed=True)
    few = len(set(plain)) < 60
    canvas.cloud([place(*point) for point in plain], BLUE, 6 if few else 3.6, 0.85 if few else 0.6)
    for point in marked:
        canvas.marker(*place(*point), "cross", RED)
    alt = f"Scatter plot of {figure.y_label} against {figure.x_label} on {count(len(xs), 'row')}"
    return canvas.svg(height, alt + (f", {len(marked)} of them marked: {figure.marked_label}." if marked else "."))


def trade_off(figure: TradeOff) -> Markup:
    points = [(x, y) for x, y in zip(figure.x, figure.y, strict=True) if drawable(x) and drawable(y)][:MOST_POINTS]
    xs, ys = [x for x, _ in points], [y for _, y in points]
    canvas = Canvas()
    place, height = _frame(canvas, figure, xs, ys, 0)
    # A cloud that crosses zero is a coefficient whose sign is not known.
    if xs and min(xs) < 0 < max(xs):
        canvas.line(place(0, -1e300), place(0, 1e300), colour=MUTED, dashed=True)
    if ys and min(ys) < 0 < max(ys):
        canvas.line(place(-1e300, 0), place(1e300, 0), colour=MUTED, dashed=True)
    canvas.cloud([place(*point) for point in points], BLUE, 4.4, 0.65)
    alt = f"Scatter plot of {figure.y_label} against {figure.x_label} across {count(len(points), 'resample')}."
    return canvas.svg(height, alt)


def _frame(
    canvas: Canvas, figure: Scatter | TradeOff, xs: Sequence[float], ys: Sequence[float], top: float
) -> tuple[Callable[[float, float], Point], float]:
    """Draws both axes. Returns where a pair of values lies, and the height of the whole."""
    top, upright = top + 20, Scale.over(ys, ticks=4)
    across = Across(Scale.over(xs), draw_upright(canvas, upright, top, top + HEIGHT, figure.y_label))
    height = across.draw(canvas, top, top + HEIGHT, figure.x_label)
    return lambda x, y: (across(x), top + HEIGHT * (1 - upright.share(y))), height
