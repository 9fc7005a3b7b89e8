r"""Spark and MySQL write a quote within a cell as \", where the CSV standard doubles it.

Arrow's `escape_char` cannot be used for that, since it would also swallow the backslashes of a path such as C:\temp.
"""

import re

STANDARD_CONTENT = rb'[^"]++|""'
_ESCAPED_CONTENT = rb'[^"\\]++|\\[\s\S]'
_NO_CELL_BOUNDARY = rb"[^,;|\t \r\n]"


def repeated(pattern: bytes) -> bytes:
    """A pattern for any number of repeats, without backtracking and in little memory.

    `(?:…)*+` means the same, but matches wrongly before Python 3.11.5, and Debian 12 has 3.11.2.
    """
    return rb"(?>(?>(?:%b){1,1000})*)" % pattern


def has_backslash_escapes(text: bytes) -> bool:
    r"""Whether more of the text is well formed with such escapes than without. "C:\temp\" is a standard cell."""
    if b"\\" not in text or b'\\"' not in text:  # the search for a single byte is many times quicker
        return False
    return _well_formed_length(text, _ESCAPED_CONTENT) > _well_formed_length(text, STANDARD_CONTENT)


def with_doubled_quotes(text: bytes) -> bytes:
    """The same cells as the standard writes them. The length stays the same, and so does every row's position."""
    return b"\\\\".join(piece.replace(b'\\"', b'""') for piece in text.split(b"\\\\"))


def _well_formed_length(text: bytes, quoted_content: bytes) -> int:
    """The length of the first rows, as far as they have quotes only around whole cells."""
    quoted_cell = rb'(?<!%b)"%b"(?!%b)' % (_NO_CELL_BOUNDARY, repeated(quoted_content), _NO_CELL_BOUNDARY)
    row = repeated(rb'[^"\r\n]++|' + quoted_cell) + rb"(?:[\r\n]|\Z)"
    rows = re.match(repeated(row), text)
    return rows.end() if rows else 0
