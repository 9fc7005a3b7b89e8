"""Column names: without padding, never empty, and distinct."""

import unicodedata
from collections.abc import Sequence

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.words import listing


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.replace("\ufeff", "").strip())


def tidy_names(written: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names, and what was assumed. Empty and repeated ones are named as pandas names them."""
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


def check_width(columns: int, shown: str) -> None:
    if columns > limits.MAX_COLUMNS:
        raise InputError(f"the table has {columns:,} columns, and the limit is {limits.MAX_COLUMNS:,}", shown)
