r"""Spark and MySQL write a quote within a cell as \", where the CSV standard doubles it."""

import re


def _rows(quoted_text: bytes) -> re.Pattern[bytes]:
    """Matches as many whole rows as have their quotes only around cells."""
    return re.compile(
        rb'(?:(?:[^"\r\n]++|(?<![^,;|\t \r\n])"(?:%b)*+"(?![^,;|\t \r\n]))*+(?:[\r\n]|\Z))*+' % quoted_text
    )


def has_backslash_escapes(text: bytes) -> bool:
    r"""Whether more of the text is well formed with such escapes than without. "C:\temp\" is a standard cell."""
    if b"\\" not in text or b'\\"' not in text:
        return False
    standard, escaped = (_rows(quoted).match(text) for quoted in (rb'[^"]++|""', rb'[^"\\]++|\\[\s\S]'))
    return standard is not None and escaped is not None and escaped.end() > standard.end()


def with_doubled_quotes(text: bytes) -> bytes:
    """The same cells as the standard writes them. The length stays the same, and so does every row's place."""
    return b"\\\\".join(piece.replace(b'\\"', b'""') for piece in text.split(b"\\\\"))
