"""SVG shapes and text. Colours are attributes, which print; the style sheet swaps them in dark mode."""

from typing import Literal
from unicodedata import combining, east_asian_width

from markupsafe import Markup, escape

from colsel_lint.report.text import printable

# A plot this wide is still legible on a phone, and leaves room for its caption beside it on paper.
WIDTH = 410.0
FONT = 11.0

# Blue and vermilion stay apart in every common kind of colour blindness. Shapes tell them apart in grey.
INK, MUTED, GRID, PAPER, BLUE, RED = "#1c2127", "#5b6470", "#dfe3e8", "#ffffff", "#0b62a4", "#d55e00"
IN_THE_DARK = {INK: "#e6e9ed", MUTED: "#a3acb8", GRID: "#39414b", PAPER: "#15181d", BLUE: "#5cb3f0", RED: "#ff9552"}

Anchor = Literal["start", "middle", "end"]
Shape = Literal["dot", "diamond", "cross", "square", "block"]
Point = tuple[float, float]


def text_width(text: str, size: float = FONT) -> float:
    """A generous estimate, since the reader's fonts are unknown."""
    return size * sum(map(_advance, text))


def _advance(letter: str) -> float:
    if letter in "ijltfrI.,:;'|!()[] -/":
        return 0.33
    if letter.isascii():
        return 0.92 if letter in "mwMW@%" else 0.72 if letter.isupper() else 0.58
    return 0.0 if combining(letter) else 1.05 if east_asian_width(letter) in "WF" else 0.68


def _fitting(text: str, room: float, size: float) -> int:
    """How many of the first letters fit."""
    for index, letter in enumerate(text):
        room -= size * _advance(letter)
        if room < -1e-6:
            return index
    return len(text)


def shorten(text: str, room: float, size: float = FONT) -> str:
    """Cuts the middle, since long names tend to differ at their ends."""
    if _fitting(text, room, size) == len(text):
        return text
    half = (room - size) / 2
    return f"{text[: _fitting(text, half, size)]}…{text[len(text) - _fitting(text[::-1], half, size) :]}"


def wrap(text: str, room: float) -> list[str]:
    """One line or two, broken between words where that wastes little."""
    fits = _fitting(text, room, FONT)
    if fits == len(text):
        return [text]
    cut = max(text.rfind(mark, 0, fits) for mark in " _.-/") + 1
    cut = cut if cut > fits / 2 else fits
    return [text[:cut].rstrip(), shorten(text[cut:], room)]


def _n(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


class Canvas:
    def __init__(self) -> None:
        self._parts: list[str] = []

    def path(self, steps: str, colour: str, width: float = 1, extra: str = "") -> None:
        self._parts.append(f'<path d="{steps}" fill="none" stroke="{colour}" stroke-width="{width:g}"{extra}/>')

    def line(self, *points: Point, colour: str = GRID, width: float = 1, dashed: bool = False) -> None:
        steps = "M" + "L".join(f"{_n(x)} {_n(y)}" for x, y in points)
        self.path(steps, colour, width, ' stroke-dasharray="4 3"' if dashed else "")

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, opacity: float = 1, edge: str | None = None
    ) -> None:
        paint = f' fill-opacity="{opacity:.2f}"' if opacity < 1 else ""
        paint += f' stroke="{edge}"' if edge else ""
        place = f'x="{_n(x)}" y="{_n(y)}" width="{_n(width)}" height="{_n(height)}"'
        self._parts.append(f'<rect {place} fill="{fill}"{paint}/>')

    def cloud(self, points: list[Point], colour: str, size: float, opacity: float) -> None:
        """Many dots as one path of round caps: a tenth of the bytes of as many circles, and quick in a PDF."""
        steps = "".join(dict.fromkeys(f"M{_n(x)} {_n(y)}h.1" for x, y in points))
        if steps:
            self.path(steps, colour, size, f' stroke-linecap="round" stroke-opacity="{opacity:g}"')

    def marker(self, x: float, y: float, shape: Shape, colour: str) -> None:
        if shape == "dot":
            self._parts.append(f'<circle cx="{_n(x)}" cy="{_n(y)}" r="3.6" fill="{colour}"/>')
        elif shape == "diamond":
            steps = f"M{_n(x)} {_n(y - 4.2)}l4.2 4.2l-4.2 4.2l-4.2 -4.2z"
            self._parts.append(f'<path d="{steps}" fill="{PAPER}" stroke="{colour}" stroke-width="1.6"/>')
        elif shape == "cross":
            self.path(f"M{_n(x - 3)} {_n(y - 3)}l6 6m0 -6l-6 6", colour, 1.6)
        else:
            self.box(x - 4, y - 4, 8, 8, colour, 0.2 if shape == "square" else 1, edge=colour)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: Anchor = "start",
        colour: str = INK,
        size: float = FONT,
        bold: bool = False,
    ) -> None:
        """`y` is the middle of the line."""
        style = f' text-anchor="{anchor}"' if anchor != "start" else ""
        style += f' font-size="{size:g}"' if size != FONT else ""
        style += ' font-weight="bold"' if bold else ""
        place = f'x="{_n(x)}" y="{_n(y + 0.35 * size)}"'
        self._parts.append(f'<text {place} fill="{colour}"{style}>{escape(printable(text))}</text>')

    def legend(self, entries: list[tuple[str, Shape, str]], top: float = 0) -> float:
        """Labels with their markers, on as many lines as they need. Returns the first free y."""
        x, y = 0.0, top + 8
        for label, shape, colour in entries:
            label = shorten(label, WIDTH - 16)
            if x and x + 16 + text_width(label) > WIDTH:
                x, y = 0.0, y + 16
            self.marker(x + 6, y, shape, colour)
            self.text(x + 16, y, label)
            x += 30 + text_width(label)
        return y + 14

    def svg(self, height: float, alt: str) -> Markup:
        label = escape(printable(alt))
        return Markup(
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_n(WIDTH)} {_n(height)}" role="img" '
            f'aria-label="{label}" font-family="Helvetica, Arial, sans-serif" font-size="{FONT:g}">'
            f"<title>{label}</title>{''.join(self._parts)}</svg>"
        )
