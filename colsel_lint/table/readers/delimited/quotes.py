r"""Spark and MySQL write a quote within a cell as \", where the CSV standard doubles it.

Arrow's `escape_char` cannot be used for that, since it would also swallow the backslashes of a path such as C:\temp.
"""

import re

_STANDARD_CONTENT = rb'[^"]++|""'
_ESCAPED_CONTENT = rb'[^"\\]++|\\[\s\S]'
_NO_CELL_BOUNDARY = rb"[^,;|\t \r\n]"


def has_backslash_escapes(text: bytes) -> bool:
    r"""Whether more of the text is well formed with such escapes than without. "C:\temp\" is a standard cell."""
    if b"\\" not in text or b'\\"' not in text:  # the search for a single byte is many times quicker
        return False
    return _well_formed_length(text, _ESCAPED_CONTENT) > _well_formed_length(text, _STANDARD_CONTENT)


def with_doubled_quotes(text: bytes) -> bytes:
    """The same cells as the standard writes them. The length stays the same, and so does every row's position."""
    return b"\\\\".join(piece.replace(b'\\"', b'""') for piece in text.split(b"\\\\"))


def _well_formed_length(text: bytes, quoted_content: bytes) -> int:
    """The length of the first rows, as far as they have quotes only around whole cells."""
    quoted_cell = rb'(?<!%b)"(?:%b)*+"(?!%b)' % (_NO_CELL_BOUNDARY, quoted_content, _NO_CELL_BOUNDARY)
    row = rb'(?:[^"\r\n]++|%b)*+(?:[\r\n]|\Z)' % quoted_cell
    rows = re.match(rb"(?:%b)*+" % row, text)
    return rows.end() if rows else 0
