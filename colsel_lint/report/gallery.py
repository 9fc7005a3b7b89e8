"""Numbers the figures of one report, and draws each only once."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from colsel_lint.figures import Figure
from colsel_lint.report.text import sentence

MOST_FIGURES = 36  # keeps a report on a hundred plans readable, and small


@dataclass(frozen=True)
class Plate:
    number: int
    image: str | None  # a data: address. None: the same figure stands earlier
    alt: str = ""
    caption: str = ""


class Gallery:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def hang(self, figures: Sequence[Figure]) -> tuple[Plate, ...]:
        plates = []
        for figure in figures:
            identity = figure.identity
            if identity in self._numbers:
                plates.append(Plate(self._numbers[identity], None))
            elif len(self._numbers) < MOST_FIGURES:
                self._numbers[identity] = len(self._numbers) + 1
                plates.append(_plate(self._numbers[identity], figure))
        return tuple(plates)


def _plate(number: int, figure: Figure) -> Plate:
    from colsel_lint.plots.drawing import draw, left_out

    drawing = draw(figure)
    image = f"data:image/svg+xml;base64,{base64.b64encode(drawing.svg(dark_mode=True)).decode()}"
    return Plate(number, image, drawing.alt, f"{sentence(figure.caption)} {left_out(figure)}".strip())
