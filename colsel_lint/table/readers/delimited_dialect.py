"""How a delimited file is written, judged from its first lines."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.names import check_width
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.numbers import COMMON_MISSING, PLAIN, shows_mark
from colsel_lint.table.readers.encoding import SET_ENCODING, undecodable
from colsel_lint.table.readers.header import HEAD_ROWS, Row, default_names, find_header, number_columns
from colsel_lint.table.readers.quotes import has_backslash_escapes, with_doubled_quotes

_SEPARATORS = ("\t", ";", "|", ",")  # on a tie the rarer character wins, since cells often hold commas
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_HEAD_BYTES = 1 << 19


@dataclass(frozen=True, kw_only=True)
class Dialect:
    separator: str
    padded: bool  # spaces stand between separators and quotes, or align the columns
    names: Sequence[str]
    start: int  # bytes before the first row
    lines: int  # and lines
    assumptions: Sequence[str]
    decimal: str
    # Columns whose first cells are plain numbers: with a fraction that shows the decimal mark, and without one.
    fractions: frozenset[int]
    other_numbers: frozenset[int]
    mostly_numbers: Sequence[int]  # judged on the first rows and columns only
    doubled_line_ends: bool  # CR CR LF, as Python writes on Windows without newline=""


def find_dialect(start: bytes, options: ReadOptions, shown: str) -> Dialect:
    """`start` is the beginning of the file, in UTF-8."""
    mark = len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0
    raw = list(_first_lines(start, mark, int(options.header or 0)))
    if has_backslash_escapes(b"".join(raw)):
        raw = [with_doubled_quotes(line) for line in raw]
    lines = []
    for number, line in enumerate(raw, 1):
        try:
            lines.append(line.decode())
        except UnicodeDecodeError:
            raise undecodable("UTF-8", shown, number) from None
    if any("\0" in line.rstrip() for line in lines[:1]) or 10 * start.count(b"\0", 0, 4096) > min(len(start), 4096):
        raise InputError(
            f"the file is not a table in any format that can be read; if it is text, {SET_ENCODING}", shown
        )
    separator = _given(options.separator, shown) if options.separator else _detected(lines)
    rows, begins = _rows(lines, separator)
    header = find_header(rows, begins[:-1], options, shown)
    assumptions = list(header.assumptions)
    data = [row for row in rows[header.first_row :] if any(row)]
    width = _usual_width(data)[1]
    names = default_names(width) if header.names is None else _names(list(header.names), data, width)
    check_width(len(names), shown)

    # A column of a table that will be transposed holds cells of every kind, which must keep their spelling.
    judged = [] if options.transpose else [row for row in data if len(row) == len(names)]
    found = {mark: _plain_columns(judged, mark) for mark in options.decimal or ".,"}
    decimal = max(found, key=lambda mark: len(found[mark][1]))
    numbers, fractions = found[decimal]
    if separator != "," and not options.separator:
        assumptions.append(f"cells are separated by {separator!r}")
    if decimal == "," and not options.decimal:
        assumptions.append("the decimal mark is a comma")
    skipped = begins[header.first_row] - 1
    return Dialect(
        separator=separator,
        padded=separator == " " or any(f'{separator} "' in line for line in lines),
        names=names,
        start=mark + sum(map(len, raw[:skipped])),
        lines=skipped,
        assumptions=assumptions,
        decimal=decimal,
        fractions=fractions,
        other_numbers=numbers - fractions,
        mostly_numbers=number_columns(judged),
        doubled_line_ends=any(line.endswith("\r\r\n") for line in lines),
    )


def _plain_columns(rows: Sequence[Row], decimal: str) -> tuple[frozenset[int], frozenset[int]]:
    """Those with nothing but plain numbers, and those of them in which a fraction shows this decimal mark."""
    plain = re.compile(rf"(?:(?:{PLAIN[decimal]})\n)*").fullmatch
    numbers, fractions = [], []
    for position, column in enumerate(zip(*rows, strict=False)):
        cells = [cell for cell in column if cell and cell not in COMMON_MISSING]
        if cells and plain("\n".join(cells) + "\n"):
            numbers.append(position)
            if shows_mark((cell for cell in cells if not cell.rstrip("0").endswith(decimal)), decimal):
                fractions.append(position)
    return frozenset(numbers), frozenset(fractions)


def _first_lines(text: bytes, start: int, header: int) -> Iterator[bytes]:
    for number, line in enumerate(re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+").finditer(text, start), 1):
        yield line.group()
        if number >= header + HEAD_ROWS or (number >= header + 6 and line.end() > _HEAD_BYTES):
            return


def _given(separator: str, shown: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"the separator must be one ASCII character or 'tab', not {separator!r}", shown)
    return separator


def _detected(lines: Sequence[str]) -> str:
    """The separator that gives the most rows of one width."""
    if named := re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0] if lines else ""):  # Excel's own hint
        return named.group(1)
    agreeing = {}
    for separator in _SEPARATORS:
        if any(separator in line for line in lines):
            rows = [row for row in _rows(lines, separator)[0] if any(row)]
            if (usual := _usual_width(rows))[1] > 1 and 3 * usual[0] >= len(rows):
                agreeing[separator] = usual[0]
    if agreeing:
        return max(agreeing, key=agreeing.__getitem__)
    # A single column of phrases has spaces too, so these must line up in nearly every row, and part numbers.
    rows = [row for row in _rows(lines, " ")[0] if any(row)]
    times, width = _usual_width(rows)
    numbers = any(cell.lstrip("-").replace(".", "").isdecimal() for row in rows for cell in row)
    return " " if width > 1 and numbers and times >= 0.9 * (len(rows) - 1) and len(rows[0]) > 1 else ","


def _rows(lines: Sequence[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows, the line on which each begins, and the line after the last."""
    reader = csv.reader(
        (line.strip() + "\n" for line in lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
    )
    rows: list[Row] = []
    begins = [1]
    before = csv.field_size_limit(4 * limits.MAX_LINE_BYTES)
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            begins.append(reader.line_num + 1)
    finally:
        csv.field_size_limit(before)
    return rows, begins


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width. Titles, of width 1, count only if nothing else does."""
    widths = Counter(map(len, rows))
    if 3 * (len(rows) - widths[1]) >= len(rows):
        del widths[1]
    return max(((times, width) for width, times in widths.items()), default=(0, 0))


def _names(names: list[str], data: Sequence[Row], width: int) -> list[str]:
    while len(names) > width > 0 and not names[-1]:
        names.pop()
    if width <= len(names):
        return names
    if not any(any(row[len(names) :]) for row in data):  # rows end with a separator
        return names + [""] * (width - len(names))
    firsts = [row[0] for row in data]
    row_names = width == len(names) + 1 > 2 and len(set(firsts)) == len(firsts)  # as R's write.table leaves them
    return ["", *names] if row_names else names
