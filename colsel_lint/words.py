"""How counts, numbers, lists and users' own values are put into sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

HIDDEN = "‹level›"
# Controls, lone surrogates, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def number(value: float, digits: int = 3) -> str:
    """`digits` significant digits, with a real minus sign and no exponent for everyday sizes."""
    text = f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value:.{digits}g}"
    return "−" + text[1:] if text.startswith("-") else text


def fixed(value: float, decimals: int = 2) -> str:
    """With a real minus sign, and none before a value that rounds to zero."""
    return f"{value:z.{decimals}f}".replace("-", "−")


def score(value: float) -> str:
    """Two decimals, as scores are usually read, unless that would hide the value or round it to perfect."""
    plain = abs(value) < 10 and not 0.995 <= abs(value) < 1
    return fixed(value) if plain else precise(value)


def precise(value: float, perfect: float = 1) -> str:
    """Three digits, and more where three would make something nearly perfect look perfect."""
    texts = [number(value, digits) for digits in range(3, 9)]
    return next((text for text in texts if text.lstrip("−") != f"{perfect:g}"), texts[0])


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def listing(items: Sequence[str], most: int = 6, last: str = "and") -> str:
    """'a, b and c', folded to 'a, b and 7 more' when long."""
    shown = list(items) if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


@dataclass(frozen=True)
class Words:
    """Words for what `--redact` withholds. Every label and row number in a message passes through here."""

    redact: bool = False

    def label(self, label: str) -> str:
        return HIDDEN if self.redact else f'"{label if len(label) <= 40 else label[:39] + "…"}"'

    def rows(self, first: Sequence[int], total: int) -> str:
        """'rows 17, 204, 981, …', or only their count."""
        if self.redact or not first:
            return count(total, "row")
        shown = ", ".join(str(row) for row in first[:3]) + (", …" if total > len(first[:3]) else "")
        return f"row {shown}" if total == 1 else f"rows {shown}"
