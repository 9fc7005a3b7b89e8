"""Bytes to text."""

import codecs
import math

from colsel_lint.errors import InputError

SET_ENCODING = "set encoding (--encoding, or under [read] in a plan)"


def encoding_of(data: bytes, given: str | None, shown: str) -> str:
    """Python's name for the encoding."""
    if given is not None:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(f"unknown encoding {given!r}", shown) from None
        return codecs.lookup(given).name.removesuffix("-sig")
    from charset_normalizer import from_bytes

    # Left to choose among all code pages, it garbles Western text. Its test for mess would refuse tables of symbols.
    choices = ["utf_8", "utf_16", "cp1252"]
    best = from_bytes(data, cp_isolation=choices, threshold=math.inf, preemptive_behaviour=False).best()
    if best is None:
        raise InputError(f"the file is not text in UTF-8, UTF-16 or cp1252; if it is a table, {SET_ENCODING}", shown)
    return codecs.lookup(best.encoding).name


def undecodable(encoding: str, shown: str, line: int | None = None) -> InputError:
    return InputError(f"the text is not valid {encoding}; if the file is whole, {SET_ENCODING}", shown, line)
