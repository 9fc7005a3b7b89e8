"""Cuts delimited text into blocks of whole rows.

Arrow's own streaming reader fixes each column's type at the first block, and cannot start in the middle of a file.
Blocks can be parsed each with its own types, on any thread, and again by a Dask worker.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.readers.delimited.dialect import Dialect
from colsel_lint.table.readers.delimited.quotes import (
    STANDARD_CONTENT,
    has_backslash_escapes,
    repeated,
    with_doubled_quotes,
)
from colsel_lint.table.readers.delimited.text_file import TextFile

BLOCK_BYTES = 16 << 20
_BYTES_PER_COLUMN = 2_048  # wide tables get larger blocks, since each column of each block has a fixed cost
_CARRIED_SHARE = 1 / 8  # of a block goes to the next, so that the last block has rows above any closing notes
_NOTES_BYTES = 4_096  # at the end of the file are searched for closing notes
QUOTED_CELL = b'"%b"' % repeated(STANDARD_CONTENT)


class Block(NamedTuple):
    start: int  # its position in the text
    length: int
    has_backslash_escapes: bool
    is_last: bool = False
    notes_after: int = 0  # the lines of notes that follow the last block


def cut_into_blocks(text: TextFile, dialect: Dialect) -> Iterator[tuple[Block, bytes]]:
    """Each block of the rows below the header, with its text, in which quotes are escaped as the standard says."""
    size = max(BLOCK_BYTES, _BYTES_PER_COLUMN * len(dialect.names))
    start, pending = dialect.start, b""
    with text.open(start) as stream:
        while True:
            more = stream.read(size)
            pending += more
            has_escapes = has_backslash_escapes(pending)
            standard = with_doubled_quotes(pending) if has_escapes else pending
            if len(more) < size:
                break
            length = _length_of_whole_rows(standard, len(standard) - int(_CARRIED_SHARE * size), dialect)
            if length:
                yield Block(start, length, has_escapes), standard[:length]
                start, pending = start + length, pending[length:]
            elif len(pending) > limits.MAX_LINE_BYTES + size:
                raise text.long_row_error(start)

    if b'"' in standard:
        length = _length_of_whole_rows(standard + b"\n", len(standard) + 1, dialect)
        if length <= len(standard):
            problem = "a quote opens in this row and never closes; the file may be cut off"
            raise InputError(problem, text.file.shown, text.line_at(start + length))
    rows, notes = _without_notes(standard, dialect)
    rows = rows.rstrip(b"\r\n")
    yield Block(start, len(rows), has_escapes, is_last=True, notes_after=notes), rows


def read_blocks(text: TextFile, blocks: Sequence[Block]) -> Iterator[bytes]:
    """The text of consecutive blocks, as `cut_into_blocks` gave it."""
    with text.open(blocks[0].start) as stream:
        for block in blocks:
            content = stream.read(block.length)
            yield with_doubled_quotes(content) if block.has_backslash_escapes else content


def _length_of_whole_rows(text: bytes, end: int, dialect: Dialect) -> int:
    """The position after the last row that ends before `end`. As in Arrow, a quote opens a cell only at its start."""
    before_cell = b"\r\n" + dialect.separator.encode() + (b" " if dialect.is_padded else b"")
    data = np.frombuffer(text, np.uint8, end)
    quotes = np.flatnonzero(data == ord('"')) if b'"' in text else np.empty(0, np.intp)
    opening = quotes[::2]
    if not np.isin(data[opening[opening > 0] - 1], list(before_cell + b'"')).all():
        # Quotes within cells, as in 5" nails, spoil the count, so this follows them one by one.
        within_cell = b"[^%b]" % re.escape(before_cell)
        row = repeated(rb'[^"\r\n]++|(?<!%b)%b|(?<=%b)"' % (within_cell, QUOTED_CELL, within_cell)) + rb"[\r\n]"
        rows = re.compile(repeated(row)).match(text, 0, end)
        length = rows.end() if rows else 0
        return length + 1 if text[length - 1 : length + 1] == b"\r\n" else length

    # A line end also ends a row if an even number of quotes comes before it.
    line_end = b"\n" if b"\n" in text else b"\r"
    while (end := text.rfind(line_end, 0, end)) >= 0:
        quotes_before = quotes.searchsorted(end)
        if quotes_before % 2 == 0:
            break
        end = int(quotes[quotes_before - 1])
    return end + 1


def _without_notes(text: bytes, dialect: Dialect) -> tuple[bytes, int]:
    """Takes off the short lines that stand below the rows, after an empty line or behind a #, and counts them."""
    seen_bytes = seen_notes = 0  # of the short lines so far, from the end
    note_bytes = notes = 0  # of those that are known to be notes
    for line in reversed(text[-_NOTES_BYTES:].splitlines(keepends=True)[1:]):
        content = line.strip()
        cells = content.count(dialect.separator.encode()) + 1
        if content and cells > len(dialect.names) / 2:
            break
        seen_bytes += len(line)
        if content:
            seen_notes += 1
        is_comment_above_notes = content.startswith(b"#") and seen_notes == notes + 1
        if not content or is_comment_above_notes:
            note_bytes, notes = seen_bytes, seen_notes
    if not notes:
        return text, 0
    rows = text[:-note_bytes]
    ends_within_quotes = _length_of_whole_rows(rows, len(rows), dialect) < len(rows)
    return (text, 0) if ends_within_quotes else (rows, notes)
