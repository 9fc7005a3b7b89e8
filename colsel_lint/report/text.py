"""How text and scores are made fit to print."""

import re
from collections.abc import Sequence

from colsel_lint.words import fixed, number

# Controls, lone surrogates, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]+(?:[ _][\u0590-\u08ff]+)*")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def in_order(text: str) -> str:
    """Ends each Arabic or Hebrew name with a left-to-right mark. Without it, `a / b` would be shown as `b / a`."""
    return _RIGHT_TO_LEFT.sub("\\g<0>\u200e", text)


def opening(text: str, columns: Sequence[str] = ()) -> str:
    """With a capital, where the first word is surely ours and not the name of a column."""
    ours = re.match("(the|an?|of|no|not|only|on|in|with|accuracy|balanced|several|stratified|grouped) ", text)
    return text[0].upper() + text[1:] if ours and not text.startswith(tuple(columns)) else text


def sentence(text: str) -> str:
    """With a full stop. The first letter stays as it is, since it may belong to a column's name."""
    text = in_order(text.rstrip())
    return text if not text or text.endswith((".", "?", "!", "…")) else text + "."


def score(value: float) -> str:
    """Two decimals, as scores are usually read, unless that would hide the value or round it to perfect."""
    plain = abs(value) < 10 and not 0.995 <= abs(value) < 1
    return fixed(value) if plain else precise(value)


def precise(value: float, perfect: float = 1) -> str:
    """Three digits, and more where three would make something nearly perfect look perfect."""
    texts = [number(value, digits) for digits in range(3, 9)]
    return next((text for text in texts if text.lstrip("−") != f"{perfect:g}"), texts[0])
