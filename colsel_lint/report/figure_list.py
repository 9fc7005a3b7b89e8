"""Numbers the figures of one report, and draws each only once."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

from colsel_lint.figures import Figure
from colsel_lint.report.typography import sentence

MOST_FIGURES = 36  # keeps a report on a hundred plans readable, and small


class NumberedFigure(NamedTuple):
    number: int
    image: str | None  # a data: address, or None where the same figure stands earlier in the report
    alt: str = ""
    caption: str = ""


class FigureList:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def add(self, figures: Sequence[Figure]) -> tuple[NumberedFigure, ...]:
        """The figures with their numbers. Those for which the report has no room are left out."""
        numbered = []
        for figure in figures:
            identity = figure.identity
            if identity in self._numbers:
                numbered.append(NumberedFigure(self._numbers[identity], image=None))
            elif len(self._numbers) < MOST_FIGURES:
                self._numbers[identity] = len(self._numbers) + 1
                numbered.append(_drawn(self._numbers[identity], figure))
        return tuple(numbered)


def _drawn(number: int, figure: Figure) -> NumberedFigure:
    from colsel_lint.plots.drawing import draw, left_out

    drawing = draw(figure)
    image = f"data:image/svg+xml;base64,{base64.b64encode(drawing.svg(dark_mode=True)).decode()}"
    return NumberedFigure(number, image, drawing.alt, f"{sentence(figure.caption)} {left_out(figure)}".strip())
