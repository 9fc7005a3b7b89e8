"""Measures labels in the font that draws them, and makes them fit."""

import re
from bisect import bisect_right
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from colsel_lint.plots.style import FONT, FONT_SIZE
from colsel_lint.words import printable

_BREAKS = re.compile(r"[ _./-]")
_LONGEST = 200  # letters; far more than two lines hold


def font_for(text: str) -> FontProperties:
    """Our font, followed by installed ones for the letters that it lacks, such as Chinese."""
    fallbacks = [_family_with(letter) for letter in text if not letter.isascii()]
    return FontProperties(family=list(dict.fromkeys([FONT, *fallbacks])), size=FONT_SIZE)


@cache
def _family_with(letter: str) -> str:
    installed = sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name != FONT, font.name, font.fname))
    for font in installed:
        is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if is_plain and font_manager.get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return FONT


@lru_cache(maxsize=4_096)
def width_of(text: str) -> float:
    """In points, of the longest line."""
    font = font_for(text)
    return max(float(text_to_path.get_text_width_height_descent(line, font, False)[0]) for line in text.split("\n"))


def shorten(text: str, room: float) -> str:
    """One line. The middle is cut, since long names tend to differ at their ends."""
    text = _one_line(text)
    if width_of(text) <= room:
        return text

    def ends(letters: int) -> str:
        return f"{text[:letters]}…{text[len(text) - letters :]}"

    fitting = bisect_right(range(1, len(text) // 2), room, key=lambda letters: width_of(ends(letters)))
    return ends(fitting)


def wrap(text: str, room: float) -> str:
    """One line or two, broken between words where that wastes little."""
    text = _one_line(text)
    if width_of(text) <= room:
        return text
    fitting = bisect_right(range(1, len(text)), room, key=lambda letters: width_of(text[:letters]))
    after_words = [found.end() for found in _BREAKS.finditer(text, 0, fitting)]
    cut = fitting
    if after_words and (after_words[-1] > fitting / 2 or width_of(text[after_words[-1] :]) <= room):
        cut = after_words[-1]
    return f"{text[:cut].rstrip()}\n{shorten(text[cut:], room)}"


def _one_line(text: str) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= _LONGEST else text[: _LONGEST // 2] + text[-_LONGEST // 2 :]
