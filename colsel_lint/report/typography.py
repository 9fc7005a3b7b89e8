"""How text is made fit to print."""

import re
from collections.abc import Sequence

from colsel_lint.engine.catalogue import catalogue

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]+(?:[ _][\u0590-\u08ff]+)*")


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


def percent(share: float) -> str:
    """Whole percents, but never 0% for a few or 100% for nearly all."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def title_of(rule: str) -> str:
    """A stored result may name a team's rule that is not installed here."""
    return catalogue()[rule].summary.removesuffix(".") if rule in catalogue() else rule
