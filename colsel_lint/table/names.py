"""Column names: without padding, never empty, and distinct."""

import re
import unicodedata
from collections.abc import Sequence

from colsel_lint.words import listing

_UNNAMED = re.compile(r"Unnamed: \d+")


def tidy(name: str) -> str:
    """The name without padding or a byte order mark, and with its accents composed."""
    return unicodedata.normalize("NFC", name.replace("\ufeff", "").strip())


def tidy_names(written: Sequence[str]) -> tuple[list[str], list[str]]:
    """Distinct names, and the assumptions to report. Empty and repeated names are replaced as pandas does it."""
    wanted = [tidy(name) or f"Unnamed: {position}" for position, name in enumerate(written)]
    taken = set(wanted)
    repeats: dict[str, int] = {}
    names, renamed = [], []
    for name in wanted:
        unique = name
        if name in repeats:
            while unique in taken:
                repeats[name] += 1
                unique = f"{name}.{repeats[name]}"
            taken.add(unique)
            renamed.append(unique)
        repeats.setdefault(name, 0)
        names.append(unique)
    return names, [f"repeated names were numbered: {listing(renamed)}"] if renamed else []


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name) is not None


def column_name(label: object) -> str:
    """The name of a frame's column. The levels of a pandas MultiIndex are joined by spaces."""
    return " ".join(map(str, label)) if isinstance(label, tuple | list) else str(label)


def default_names(width: int) -> list[str]:
    """The names for a table without a header."""
    return [f"column_{number}" for number in range(1, width + 1)]
