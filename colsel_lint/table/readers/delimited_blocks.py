"""Cuts delimited text into blocks of whole rows, and parses one block."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Integers
from colsel_lint.table import limits
from colsel_lint.table.arrays import whole
from colsel_lint.table.parsing.numbers import COMMON_MISSING
from colsel_lint.table.readers.delimited_dialect import Dialect
from colsel_lint.table.readers.encoding import undecodable
from colsel_lint.table.readers.non_data import SECOND_TABLE
from colsel_lint.table.readers.quotes import has_backslash_escapes, with_doubled_quotes
from colsel_lint.words import count

BLOCK_BYTES = 16 << 20
_BYTES_PER_COLUMN = 2_048  # in a wide table, what each column of each block costs outweighs the text
_QUOTED = rb'"(?:[^"]++|"")*+"'


@dataclass(frozen=True)
class Block:
    start: int  # in the text as UTF-8
    length: int
    line: int
    last: bool
    notes: int = 0  # lines of notes that followed the last block
    rows: int = 0
    backslashes: bool = False  # quotes within cells are written \"
    skipped: Integers | None = None  # positions of the parsed rows that are not data


def read(stream: pa.NativeFile, size: int) -> bytes:
    text: bytes = stream.read(size)
    while len(text) < size and (more := stream.read(size - len(text))):
        text += more
    return text


def skip(stream: pa.NativeFile, size: int) -> None:
    if stream.seekable():
        stream.seek(size)
    else:
        read(stream, size)


def refuse_long_row(shown: str, line: int) -> NoReturn:
    problem = f"a row is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes, or opens a quote that never closes"
    raise InputError(problem, shown, line)


def cut(stream: pa.NativeFile, dialect: Dialect, shown: str) -> Iterator[tuple[Block, bytes]]:
    start, line = dialect.start, dialect.lines + 1
    size = max(BLOCK_BYTES, _BYTES_PER_COLUMN * len(dialect.names))
    skip(stream, start)
    text = read(stream, size)
    while True:
        more = read(stream, size)
        # The last lines stay together, so that closing notes are seen whole.
        if more and len(more) < size:
            text, more = text + more, b""
        backslashes = has_backslash_escapes(text)
        standard = with_doubled_quotes(text) if backslashes else text
        if not more:
            break
        if length := _whole_rows(standard, dialect):
            rows = standard[:length]
            yield Block(start, length, line, last=False, backslashes=backslashes), rows
            start, line = start + length, line + _lines(rows)
        elif len(text) >= limits.MAX_LINE_BYTES:
            refuse_long_row(shown, line)
        text = text[length:] + more
    if b'"' in standard and (length := _whole_rows(standard + b"\n", dialect)) <= len(standard):
        problem = "a quote opens in this row and never closes; the file may be cut off"
        raise InputError(problem, shown, line + _lines(standard[:length]))
    rows, notes = _without_notes(standard, dialect)
    rows = rows.rstrip(b"\r\n")
    yield Block(start, len(rows), line, last=True, notes=notes, backslashes=backslashes), rows


def read_again(stream: pa.NativeFile, block: Block) -> bytes:
    text = read(stream, block.length)
    return with_doubled_quotes(text) if block.backslashes else text


def _lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))) or text.count(b"\r")


def _whole_rows(text: bytes, dialect: Dialect) -> int:
    """The length of the part that ends with a whole row. As in Arrow, a quote opens a cell only at its start."""
    starters = b"\r\n" + dialect.separator.encode() + b" " * dialect.padded
    data = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(data == ord('"')) if b'"' in text else np.empty(0, np.intp)
    opening = quotes[::2]
    if np.isin(data[opening[opening > 0] - 1], list(starters + b'"')).all():
        end = len(text)
        while (end := text.rfind(b"\n" if b"\n" in text else b"\r", 0, end)) >= 0:
            before = quotes.searchsorted(end)
            if before % 2 == 0:
                break
            end = int(quotes[before - 1])
        return end + 1
    # Quotes within cells, as in 5" nails, spoil the count, so this follows them one by one.
    inside = b"[^%b]" % re.escape(starters)
    rows = re.match(rb'(?:(?:[^"\r\n]++|(?<!%b)%b|(?<=%b)")*+[\r\n])*+' % (inside, _QUOTED, inside), text)
    return rows.end() if rows else 0


def _without_notes(text: bytes, dialect: Dialect) -> tuple[bytes, int]:
    """Takes off the short lines that stand below the rows, after an empty line or behind a #, and counts them."""
    size = notes = found_size = found_notes = 0
    for line in reversed(text[-4096:].splitlines(keepends=True)[1:]):
        written = line.strip()
        if 2 * (written.count(dialect.separator.encode()) + 1) > len(dialect.names) and written:
            break
        size, notes = size + len(line), notes + bool(written)
        if not written or (written.startswith(b"#") and notes == found_notes + 1):
            found_size, found_notes = size, notes
    if not found_notes:
        return text, 0
    rows = text[:-found_size]
    # What looks like a note may be the end of a quoted cell.
    return (rows, found_notes) if _whole_rows(rows, dialect) == len(rows) else (text, 0)


def _without_padding(text: bytes, separator: str) -> bytes:
    if separator == " ":
        return re.sub(rb"(?m)(%b)|^ +| +(?=\r?$)|( ) +" % _QUOTED, rb"\1\2", text)
    mark = re.escape(separator.encode())
    return re.sub(rb"(?<![^ \r\n%b])(%b)|(%b) +" % (mark, _QUOTED, mark), rb"\1\2", text)


def parse(
    text: bytes, block: Block, dialect: Dialect, positions: Sequence[int], numeric: Collection[int], shown: str
) -> list[pa.Array]:
    """The `numeric` columns as doubles and the others as text; all as text if one of the former holds anything else."""
    if not text or text.isspace():
        return [pa.nulls(0, pa.float64() if position in numeric else pa.string()) for position in positions]
    if dialect.padded:
        text = _without_padding(text, dialect.separator)
    if dialect.doubled_line_ends:
        text = text.replace(b"\r\r\n", b"\n")
    ragged: list[Any] = []

    def judge(row: Any) -> str:
        if not row.text.replace(dialect.separator, "").strip(' \t"\0\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    if not text.isascii():
        try:
            text.decode()
        except UnicodeDecodeError as error:
            raise undecodable("UTF-8", shown, block.line + _lines(text[: error.start])) from None
    names = [str(position) for position in range(len(dialect.names))]
    double, string = pa.float64(), pa.string()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            arrow_csv.ConvertOptions(
                column_types={names[position]: double if position in numeric else string for position in positions},
                include_columns=[names[position] for position in positions],
                null_values=["", *COMMON_MISSING],
                decimal_point=dialect.decimal,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        if ragged:
            raise _ragged(ragged[0], text, block, dialect, shown) from None
        if not numeric:
            raise
        return parse(text, block, dialect, positions, (), shown)
    return [whole(column) for column in table.columns]


def line_of(cells: Sequence[str], text: bytes, block: Block) -> int:
    """The first line of a block that holds all these cells."""
    wanted = [cell.encode() for cell in cells]
    lines = enumerate(text.replace(b"\r\r\n", b"\n").splitlines(), block.line)
    return next((number for number, line in lines if all(cell in line for cell in wanted)), block.line)


def _ragged(row: Any, text: bytes, block: Block, dialect: Dialect, shown: str) -> InputError:
    written = row.text.encode()
    start = (b"\n%b\n" % text).replace(b"\r", b"\n").find(b"\n%b\n" % written.replace(b"\r", b"\n"))
    lines_above = text[max(start - 200, 0) : max(start, 0)].splitlines()
    if lines_above and not lines_above[-1].strip(b" " + dialect.separator.encode()):
        cause = f"if a second table begins here, {SECOND_TABLE}"
    elif row.actual_columns > row.expected_columns:
        cause = f"quote any cell that holds {dialect.separator!r}, or set separator or header"
    elif block.last and not text[start + len(written) :].strip():
        cause = "the file may be cut off"
    else:
        cause = "fill the row up with empty cells, or set separator or header"
    problem = f"this row has {count(row.actual_columns, 'cell')} where the table has {row.expected_columns:,}; {cause}"
    return InputError(problem, shown, block.line + _lines(text[: max(start, 0)]))
