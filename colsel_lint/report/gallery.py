"""Numbers the figures of one report, and draws each only once."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from colsel_lint.figures import Figure
from colsel_lint.report.plots import draw, left_out
from colsel_lint.report.text import sentence

MOST_FIGURES = 36  # keeps a report on a hundred plans readable, and small


@dataclass(frozen=True)
class Plate:
    number: int
    svg: Markup | None  # None: the same figure stands earlier
    caption: str


class Gallery:
    def __init__(self) -> None:
        self._numbers: dict[Markup, int] = {}

    def hang(self, figures: Sequence[Figure]) -> tuple[Plate, ...]:
        plates = []
        for figure in figures:
            if len(self._numbers) == MOST_FIGURES:
                break
            svg = draw(figure)
            is_new = svg not in self._numbers
            number = self._numbers.setdefault(svg, len(self._numbers) + 1)
            caption = f"{sentence(figure.caption)} {left_out(figure)}".strip()
            plates.append(Plate(number, svg if is_new else None, caption))
        return tuple(plates)
