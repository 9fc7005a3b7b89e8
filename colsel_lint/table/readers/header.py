"""Finds the names of the columns among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from colsel_lint.errors import InputError
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import is_missing_word
from colsel_lint.table.parsing.units import is_known_unit
from colsel_lint.words import count

Row = Sequence[str]

HEAD_ROWS = 100
COLUMNS_JUDGED = 50
ROWS_JUDGED = 20
_MOST_NOTE_ROWS = 2  # below the names: Qualtrics writes the questions and then their ids
_WORDS_OF_A_DESCRIPTION = 4
_FEWEST_IN_ORDER = 8  # fewer numbers than this are in order by chance too often
_SET_HEADER = "set header (--header, or under [read] in a plan)"
_NUMBER = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_YEAR = re.compile(r"(?:19|20)\d\d")
_UNIT_OR_TYPE = re.compile(
    r"(?i)[(\[{<].*[)\]}>]|in \S+|u?int(eger)?\d*|float\d*|double|real|num(ber|eric)?|continuous|discrete"
)


@dataclass(frozen=True)
class Header:
    names: Sequence[str] | None  # None if the table has none
    first_row: int  # the position of the first row of data
    assumptions: Sequence[str] = ()


def find_header(rows: Sequence[Row], lines: Sequence[int], options: ReadOptions, shown: str) -> Header:
    """`lines` are the rows' line numbers in the file."""
    if options.header is None:
        position = _guess_position(rows, lines, options, shown)
    elif not options.header:
        return Header(None, 0)
    elif options.header in lines and any(rows[lines.index(options.header)]):
        position = lines.index(options.header)
    else:
        raise InputError(f"header is {options.header:d}, and no names begin on that line", shown)

    names, top, first, assumptions = rows[position], position, position + 1, []
    if options.header is None and not options.transpose:
        if position and _groups_tell_apart(rows[position - 1], names):
            top = position - 1
        elif _is_second_header(names, rows[first:], lines[first - 1 :], shown):
            first += 1
    if first - top == 2:
        names = _combined(rows[top], rows[top + 1])
        assumptions.append(f"the names were taken from the two header rows on lines {lines[top]} and {lines[top + 1]}")
        if first < len(rows) and not names[0] and _filled(rows[first]) == 1 and rows[first][0]:
            names, first = [rows[first][0], *names[1:]], first + 1  # pandas gives the index's name a row of its own
    if options.header is None and (titles := sum(map(any, rows[:top]))):
        assumptions.insert(0, f"the names are on line {lines[top]}, below {count(titles, 'line')} of titles")
    for _ in range(0 if options.transpose else _MOST_NOTE_ROWS):
        if _has_words_above_numbers(rows[first:], fewest_columns=2):
            assumptions.append(f"left out line {lines[first]}, taken for the columns' units or descriptions")
            first += 1
    return Header(names, first, assumptions)


def default_names(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def number_columns(rows: Sequence[Row]) -> list[int]:
    """The columns in which most of the first cells are numbers."""
    judged = (row[:COLUMNS_JUDGED] for row in rows[:ROWS_JUDGED] if len(row) >= len(rows[0]))
    columns = zip(*judged, strict=False)
    return [index for index, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > _filled(cells)]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _has_repeats(row: Row) -> bool:
    return len(set(filter(None, row))) < _filled(row)


def _guess_position(rows: Sequence[Row], lines: Sequence[int], options: ReadOptions, shown: str) -> int:
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("the file is empty", shown)
    widths = Counter(_filled(rows[index]) for index in filled)
    # One long title must not set the standard, so it takes two rows where two agree.
    width = max((cells for cells, times in widths.items() if times > 1 and cells > 1), default=max(widths))
    place = next(place for place, index in enumerate(filled) if _is_mostly_full(rows[index], width))
    below = [rows[index] for index in filled[place + 1 :]]
    while len(below) > 1 and _is_title(rows[filled[place]], below):
        place, below = place + 1, below[1:]
    if not options.transpose and below and _is_data(rows[filled[place]], below):
        raise InputError(
            f"numbers stand where the names of the columns should be; {_SET_HEADER} "
            "to 0 if the table has no names, or to the number of the line that holds them",
            shown,
            lines[filled[place]],
        )
    return filled[place]


def _is_mostly_full(row: Row, width: int) -> bool:
    beside_index = _filled(row) == width - 1 and not row[0]
    return _filled(row) > width / 2 or beside_index


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """Whether the next row is the better header: fuller, and with words on top of the numbers."""
    after = below[0]
    if _filled(after) <= _filled(row) and len(after) == len(row) and not row[0].startswith("#"):
        return False
    numeric = number_columns(below[1:])
    words = all(index < len(after) and after[index] and not is_number(after[index]) for index in numeric)
    return bool(numeric) and words and not _has_repeats(after) and not any(map(is_missing_word, after))


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Numbers can be names too: years, positions and wavelengths run in order, and codes are whole."""
    numeric = [index for index in number_columns(below) if index < len(row) and row[index]]
    if not numeric or len(row) != len(below[0]) or not all(is_number(row[index]) for index in numeric):
        return False
    values = [float(row[index].replace(",", ".")) for index in numeric]
    steps = {round(later - earlier, 9) for earlier, later in pairwise(values)}
    in_order = len(values) >= _FEWEST_IN_ORDER and (min(steps) > 0 or max(steps) < 0)
    counted = len(steps) == 1 and steps != {0} and (len(values) > 2 or steps == {1})
    fractions = [
        index for index in numeric if not any(other[index].isdecimal() for other in below[:5] if other[index:])
    ]
    codes = len(fractions) > 1 and all(row[index].isdecimal() for index in numeric)
    return not (in_order or counted or codes)


def _has_words_above_numbers(rows: Sequence[Row], fewest_columns: int) -> bool:
    """Whether the first row has no number or date, and words above columns of numbers that do not use those words."""
    if len(rows) < 3:
        return False
    row, below = rows[0], rows[1:]
    if any(is_number(cell) or re.match(r"\d+[-/.]\d", cell) for cell in row[:COLUMNS_JUDGED]):
        return False
    numeric = [index for index in number_columns(below) if index < len(row) and row[index]]
    # Cells such as "<10" or "$25" are values, however oddly they are written.
    words = [index for index in numeric if not is_missing_word(row[index]) and not re.match(r"\W*\d", row[index])]
    used = any(other[index : index + 1] == [row[index]] for index in words for other in below)
    return len(numeric) >= fewest_columns and bool(words) and not used


def _groups_tell_apart(above: Row, names: Row) -> bool:
    """Whether the names repeat, as "mean" and "sd" do under the merged cells "height" and "weight"."""
    return _has_repeats(names) and _filled(above) > 1 and not _has_repeats(_combined(above, names))


def _is_second_header(upper: Row, below: Sequence[Row], lines: Sequence[int], shown: str) -> bool:
    """Whether the first row of `below` holds names, and neither data nor the columns' units or descriptions."""
    if not below:
        return False
    lower = below[0]
    numeric = [lower[index] for index in number_columns(below[1:]) if index < len(lower) and lower[index]]
    grouped = _has_repeats(upper) or any(name and not group for group, name in zip(upper[1:], lower[1:], strict=False))
    if grouped and _has_repeats(numeric) and all(map(_YEAR.fullmatch, numeric)):
        return not _has_repeats(_combined(upper, lower))
    if not _has_words_above_numbers(below, fewest_columns=1 if grouped else 2):
        return False
    units = sum(is_known_unit(cell) or _UNIT_OR_TYPE.fullmatch(cell) is not None for cell in numeric)
    descriptions = sum(len(cell.split()) >= _WORDS_OF_A_DESCRIPTION for cell in numeric)
    if 2 * (units + descriptions) >= len(numeric):
        return False
    if grouped:
        return True
    if _has_repeats(lower) or _filled(lower) < _filled(upper):
        return False  # this row could not name the columns
    problem = f"lines {lines[0]} and {lines[1]} both look like a header; {_SET_HEADER} to the line with the names"
    raise InputError(problem, shown, lines[1])


def _combined(upper: Row, lower: Row) -> list[str]:
    """The lower names if they differ from each other, and otherwise each with the name of its group before it."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    names = [name or group for group, name in pairs]
    if not _has_repeats(names):
        return names
    combined, group = [], ""
    for above, name in pairs:
        group = above or group  # a merged cell holds its text in its first column only
        combined.append(f"{group} {name}".strip() if name else above)
    return combined
