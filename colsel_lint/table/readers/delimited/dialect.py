"""How a delimited file is written, judged from its first lines.

`csv.Sniffer` is not used, since titles above the header and decimal commas mislead it.
"""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.names import default_names
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.plain import AMBIGUOUS_NUMBER, COMMON_MISSING_WORDS, PLAIN_NUMBER
from colsel_lint.table.raw_table import check_width
from colsel_lint.table.readers.delimited.quotes import has_backslash_escapes, with_doubled_quotes
from colsel_lint.table.readers.delimited.text_file import TextFile
from colsel_lint.table.readers.encoding import SET_ENCODING
from colsel_lint.table.readers.header import HEAD_ROWS, Row, find_header, numeric_columns

_SEPARATORS = ("\t", ";", "|", ",")  # on a tie the rarer character wins, since cells often hold commas
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_EXCEL_SEPARATOR_HINT = r'"?sep=([ -~\t])"?\s*'
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")

# Of a wide table only some lines are judged, but enough to get past titles and a header.
_HEAD_BYTES = 1 << 19
_FEWEST_HEAD_LINES = 6
_LEAST_AGREEING_SHARE = 1 / 3  # of the rows must have one width; the others may be titles and notes
_LEAST_ALIGNED_SHARE = 0.9  # the same for spaces, which also occur in a single column of phrases
# Text has no NUL bytes, except that some databases pad cells with a few.
_JUDGED_BYTES = 4_096
_MOST_NUL_SHARE = 0.1


class Dialect(NamedTuple):
    separator: str
    is_padded: bool  # spaces stand between separators and quotes, or align the columns
    has_doubled_line_ends: bool  # CR CR LF, as Python writes on Windows without newline=""
    names: Sequence[str]
    start: int  # the position of the first row of data
    assumptions: Sequence[str]
    decimal: str
    # The rest tells what the first cells of each column are.
    fraction_columns: frozenset[int]  # plain numbers, one of which shows the decimal mark
    other_number_columns: frozenset[int]  # plain numbers that are whole, or like 1.234
    mostly_numeric_columns: Sequence[int]


class _Head(NamedTuple):
    """The first lines, split by one separator."""

    separator: str
    rows: list[Row]
    first_lines: list[int]  # the number of the line on which each row begins, and then that of the next line


class _Width(NamedTuple):
    rows: int  # that have this width
    cells: int


class _NumberColumns(NamedTuple):
    decimal: str
    with_fractions: frozenset[int]
    others: frozenset[int]


def find_dialect(text: TextFile, options: ReadOptions) -> Dialect:
    shown = text.file.shown
    lines, line_starts = _first_lines(text, int(options.header or 0))
    head = _split(lines, _given_separator(options.separator, shown)) if options.separator else _split_best(lines)
    header = find_header(head.rows, head.first_lines[:-1], options, shown)
    data = [row for row in head.rows[header.first_row :] if any(row)]
    names = _names_for(data, header.names)
    check_width(len(names), shown)

    # A column of a table that will be transposed holds cells of every kind, which must keep their spelling.
    full_rows = [] if options.transpose else [row for row in data if len(row) == len(names)]
    numbers = _number_columns(full_rows, options.decimal)
    assumptions = list(header.assumptions)
    if head.separator != "," and not options.separator:
        assumptions.append(f"cells are separated by {head.separator!r}")
    if numbers.decimal == "," and not options.decimal:
        assumptions.append("the decimal mark is a comma")
    return Dialect(
        separator=head.separator,
        is_padded=head.separator == " " or any(f'{head.separator} "' in line for line in lines),
        has_doubled_line_ends=any(line.endswith("\r\r\n") for line in lines),
        names=names,
        start=line_starts[head.first_lines[header.first_row] - 1],
        assumptions=assumptions,
        decimal=numbers.decimal,
        fraction_columns=numbers.with_fractions,
        other_number_columns=numbers.others,
        mostly_numeric_columns=numeric_columns(full_rows),
    )


def _first_lines(text: TextFile, header_line: int) -> tuple[list[str], list[int]]:
    """The first lines, and the position of each and of the next."""
    head = text.head()
    starts = [len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0]
    for line in _LINE.finditer(head, starts[0]):
        starts.append(line.end())
        lines_below_header = len(starts) - 1 - header_line
        if lines_below_header >= (_FEWEST_HEAD_LINES if line.end() > _HEAD_BYTES else HEAD_ROWS):
            break
    judged = head[:_JUDGED_BYTES]
    head = head[: starts[-1]]
    if has_backslash_escapes(head):
        head = with_doubled_quotes(head)
    lines = [text.decode(head[start:end], start) for start, end in pairwise(starts)]
    if (lines and "\0" in lines[0]) or judged.count(b"\0") > _MOST_NUL_SHARE * len(judged):
        problem = f"the file is not a table in any format that can be read; if it is text, {SET_ENCODING}"
        raise InputError(problem, text.file.shown)
    return lines, starts


def _given_separator(separator: str, shown: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"the separator must be one ASCII character or 'tab', not {separator!r}", shown)
    return separator


def _split(lines: Sequence[str], separator: str) -> _Head:
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head = _Head(separator, rows=[], first_lines=[1])
    usual_limit = csv.field_size_limit(4 * limits.MAX_LINE_BYTES)
    try:
        for row in reader:
            head.rows.append(list(map(str.strip, row)))
            head.first_lines.append(reader.line_num + 1)
    finally:
        csv.field_size_limit(usual_limit)
    return head


def _split_best(lines: Sequence[str]) -> _Head:
    """Splits by the separator that gives the most rows of one width."""
    if lines and (hint := re.fullmatch(_EXCEL_SEPARATOR_HINT, lines[0])):
        return _split(lines, hint[1])
    best, most_rows = None, 0
    for separator in _SEPARATORS:
        if not any(separator in line for line in lines):
            continue
        head = _split(lines, separator)
        filled = [row for row in head.rows if any(row)]
        width = _commonest_width(filled)
        if width.cells > 1 and width.rows >= _LEAST_AGREEING_SHARE * len(filled) and width.rows > most_rows:
            best, most_rows = head, width.rows
    if best is not None:
        return best
    by_spaces = _split(lines, " ")
    return by_spaces if _is_aligned_table(by_spaces.rows) else _split(lines, ",")


def _is_aligned_table(rows: Sequence[Row]) -> bool:
    """Whether spaces give nearly all rows one width, and set numbers apart."""
    filled = [row for row in rows if any(row)]
    width = _commonest_width(filled)
    if width.cells <= 1 or len(filled[0]) == 1 or width.rows < _LEAST_ALIGNED_SHARE * (len(filled) - 1):
        return False
    return any(cell.lstrip("-").replace(".", "").isdecimal() for row in filled for cell in row)


def _commonest_width(rows: Sequence[Row]) -> _Width:
    """Rows of one cell are taken for titles, unless few rows are wider."""
    rows_by_width = Counter(map(len, rows))
    if len(rows) - rows_by_width[1] >= _LEAST_AGREEING_SHARE * len(rows):
        del rows_by_width[1]
    return max((_Width(count, cells) for cells, count in rows_by_width.items()), default=_Width(0, 0))


def _names_for(data: Sequence[Row], header: Row | None) -> list[str]:
    """A name for each column of the data, which the header may lack at either end."""
    width = _commonest_width(data).cells
    if header is None:
        return default_names(width)
    names = list(header)
    while len(names) > width > 0 and not names[-1]:
        names.pop()
    if width <= len(names):
        return names
    rows_end_with_separators = not any(any(row[len(names) :]) for row in data)
    if rows_end_with_separators:
        return names + [""] * (width - len(names))
    # R's write.table gives each row a name, and the header no cell above those.
    has_row_names = len(names) > 1 and width == len(names) + 1 and len({row[0] for row in data}) == len(data)
    return ["", *names] if has_row_names else names


def _number_columns(rows: Sequence[Row], given_decimal: str | None) -> _NumberColumns:
    """The columns of plain numbers, under the decimal mark that more of them show."""
    # Each column becomes one string with a line for each cell, which a pattern matches in one call.
    columns = ["\n".join(cells) + "\n" for cells in zip(*rows, strict=True)]
    marks = given_decimal or (".," if any("," in column for column in columns) else ".")
    return max((_plain_columns(columns, mark) for mark in marks), key=lambda found: len(found.with_fractions))


def _plain_columns(columns: Sequence[str], decimal: str) -> _NumberColumns:
    missing = "|".join(map(re.escape, sorted(COMMON_MISSING_WORDS)))
    is_plain = re.compile(rf"(?>(?:{PLAIN_NUMBER[decimal]}|{missing}|)\n)*").fullmatch
    has_digit = re.compile(r"\d").search
    shows_mark = re.compile(rf"(?m)^(?![-+]?{AMBIGUOUS_NUMBER}$)[-+\d]*[{decimal}]0*[1-9eE]").search
    with_fractions, others = [], []
    for position, cells in enumerate(columns):
        if not (is_plain(cells) and has_digit(cells)):
            continue
        if decimal in cells and shows_mark(cells):
            with_fractions.append(position)
        else:
            others.append(position)
    return _NumberColumns(decimal, frozenset(with_fractions), frozenset(others))
