"""The encoding of a text file."""

import codecs
import math

from charset_normalizer import from_bytes

from colsel_lint.errors import InputError

SET_ENCODING = "set encoding (--encoding, or under [read] in a plan)"
_DETECTED_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # left to choose among all code pages, it garbles Western text


def encoding_of(data: bytes, given: str | None, shown: str) -> str:
    """Python's name for the encoding that was given, or else for the one that charset-normalizer finds."""
    if given is not None:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(f"unknown encoding {given!r}", shown) from None
        return codecs.lookup(given).name.removesuffix("-sig")
    # With a threshold, it would refuse a table of symbols as noise.
    best = from_bytes(data, cp_isolation=_DETECTED_ENCODINGS, threshold=math.inf, preemptive_behaviour=False).best()
    if best is None:
        raise InputError(f"the file is not text in UTF-8, UTF-16 or cp1252; if it is a table, {SET_ENCODING}", shown)
    return codecs.lookup(best.encoding).name


def wrong_encoding(encoding: str, shown: str, line: int | None = None) -> InputError:
    return InputError(f"the text is not valid {encoding}; if the file is whole, {SET_ENCODING}", shown, line)
