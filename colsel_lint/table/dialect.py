"""How a delimited file is written, judged from its first lines."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.layout import HEAD_ROWS, Row, default_names, find_header
from colsel_lint.table.names import check_width
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.text import undecodable
from colsel_lint.words import count

_SEPARATORS = ("\t", ";", "|", ",")  # on a tie the rarer character wins, since cells often hold commas
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_HEAD_BYTES = 1 << 19
_QUOTED = rb'"(?:[^"]++|"")*+"'


@dataclass(frozen=True, kw_only=True)
class Dialect:
    separator: str
    padded: bool  # spaces stand between separators and quotes, or align the columns
    names: Sequence[str]
    start: int  # bytes before the first row
    lines: int  # and lines
    assumptions: Sequence[str]

    @cached_property
    def _records(self) -> re.Pattern[bytes]:
        """As in Arrow, a quote opens a cell only at its start."""
        inside = rb"[^\r\n" + re.escape(self.separator.encode()) + (b" ]" if self.padded else b"]")
        return re.compile(rb'(?:(?:[^"\r\n]++|(?<!%b)%b|(?<=%b)")*+[\r\n])*+' % (inside, _QUOTED, inside))

    def whole_records(self, text: bytes) -> int:
        """The length of the part that ends with a whole row."""
        if b'"' not in text:
            last = text.rfind(b"\n")
            return (last if last >= 0 else text.rfind(b"\r")) + 1
        return match.end() if (match := self._records.match(text)) else 0

    def split_footer(self, text: bytes) -> tuple[bytes, list[str]]:
        """Parts the rows from notes that stand below them, after an empty line or behind a #."""
        tail = text[-4096:].splitlines(keepends=True)
        size, notes = 0, []
        found: tuple[int, list[str]] = (0, [])
        for line in reversed(tail[1:] if len(self.names) > 1 else []):
            size += len(line)
            written = line.strip()
            if b'"' in written.strip(b'"') or written.count(self.separator.encode()) >= len(self.names) - 1:
                break
            notes += [written.decode(errors="replace")] if written else []
            if not written or (written.startswith(b"#") and len(notes) == len(found[1]) + 1):
                found = (size, list(notes))
        # What looks like a note may be the end of a quoted cell.
        rows = text[: len(text) - found[0]]
        return (rows, found[1]) if found[1] and self.whole_records(rows) == len(rows) else (text, [])

    def without_padding(self, text: bytes) -> bytes:
        if not self.padded:
            return text
        if self.separator == " ":
            return re.sub(rb"(?m)(%b)|^ +| +(?=\r?$)|( ) +" % _QUOTED, rb"\1\2", text)
        separator = re.escape(self.separator.encode())
        return re.sub(rb"(?<![^ \r\n%b])(%b)|(%b) +" % (separator, _QUOTED, separator), rb"\1\2", text)


def find_dialect(start: bytes, options: ReadOptions, shown: str) -> Dialect:
    """`start` is the beginning of the file, in UTF-8."""
    mark = len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0
    raw = list(_first_lines(start, mark, int(options.header or 0)))
    lines = []
    for number, line in enumerate(raw, 1):
        try:
            lines.append(line.decode())
        except UnicodeDecodeError:
            raise undecodable("UTF-8", shown, number) from None
        if "\0" in lines[-1]:
            raise InputError("the file is not a table in any format that can be read", shown)
    separator = _given(options.separator, shown) if options.separator else _detected(lines)
    rows, begins = _rows(lines, separator)
    header = find_header(rows, begins[:-1], options, shown)
    data = [row for row in rows[0 if header is None else header + 1 :] if any(row)]
    width = _usual_width(data)[1]
    names = default_names(width) if header is None else _names(list(rows[header]), data, width)
    check_width(len(names), shown)

    skipped = 0 if header is None else begins[header + 1] - 1
    assumptions = [] if separator == "," or options.separator else [f"cells are separated by {separator!r}"]
    if header and options.header is None and (titles := sum(map(any, rows[:header]))):
        assumptions.append(f"the names are on line {begins[header]}, below {count(titles, 'line')} of titles")
    return Dialect(
        separator=separator,
        padded=separator == " " or any(f'{separator} "' in line for line in lines),
        names=names,
        start=mark + sum(map(len, raw[:skipped])),
        lines=skipped,
        assumptions=assumptions,
    )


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
