"""Finds the names of the columns among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from colsel_lint.errors import InputError
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.spellings import MISSING_WORDS
from colsel_lint.table.parsing.unit_suffixes import is_known_unit
from colsel_lint.words import count

Row = Sequence[str]

HEAD_ROWS = 100  # the header is sought among so many rows
# Whether a column holds numbers is judged on the top left corner of the table.
JUDGED_COLUMNS = 50
JUDGED_ROWS = 20
_MOST_NOTE_ROWS = 2  # below the names: Qualtrics writes the questions and then their ids
_FEWEST_DESCRIPTION_WORDS = 4  # a name is seldom so long
_FEWEST_SORTED_NUMBERS = 8  # fewer numbers are in order by chance too often
_JUDGED_FRACTION_ROWS = 5

_SET_HEADER = "set header (--header, or under [read] in a plan)"
_NUMBER = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_DATE_START = r"\d+[-/.]\d"
_YEAR = r"(?:19|20)\d\d"
_UNIT_OR_TYPE = r"(?i)[(\[{<].*[)\]}>]|in \S+|u?int(eger)?\d*|float\d*|double|real|num(ber|eric)?|continuous|discrete"


class Header(NamedTuple):
    names: Row | None  # None if the table has none
    first_row: int  # the position of the first row of data
    assumptions: Sequence[str] = ()


def find_header(rows: Sequence[Row], lines: Sequence[int], options: ReadOptions, shown: str) -> Header:
    """`lines` are the rows' line numbers in the file."""
    if options.header is None:
        names, first_row, assumptions = _infer_header(rows, lines, options.transpose, shown)
    elif not options.header:
        return Header(None, 0)
    elif options.header in lines and any(rows[lines.index(options.header)]):
        position = lines.index(options.header)
        names, first_row, assumptions = rows[position], position + 1, ()
    else:
        raise InputError(f"header is {options.header:d}, and no names begin on that line", shown)

    notes = []
    for _ in range(0 if options.transpose else _MOST_NOTE_ROWS):
        if not _has_words_above_numbers(rows[first_row:], fewest_columns=2):
            break
        notes.append(f"left out line {lines[first_row]}, taken for the columns' units or descriptions")
        first_row += 1
    return Header(names, first_row, [*assumptions, *notes])


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    """The positions of the columns in which most of the first cells are numbers."""
    corner = (row[:JUDGED_COLUMNS] for row in rows[:JUDGED_ROWS] if len(row) >= len(rows[0]))
    numeric = []
    for position, cells in enumerate(zip(*corner, strict=False)):
        numbers = len(cells) - list(map(_NUMBER.fullmatch, cells)).count(None)
        if numbers > _count_filled(cells) / 2:
            numeric.append(position)
    return numeric


def _infer_header(rows: Sequence[Row], lines: Sequence[int], transpose: bool, shown: str) -> Header:
    top = bottom = _header_position(rows, lines, transpose, shown)
    if not transpose:
        if top and _are_groups_of(rows[top - 1], rows[top]):
            top -= 1
        elif _has_second_header_row(rows[top:], lines[top:], shown):
            bottom += 1

    assumptions = []
    if titles := sum(map(any, rows[:top])):
        assumptions.append(f"the names are on line {lines[top]}, below {count(titles, 'line')} of titles")
    first_row = bottom + 1
    if top == bottom:
        return Header(rows[top], first_row, assumptions)

    names = _combine_header_rows(rows[top], rows[bottom])
    assumptions.append(f"the names were taken from the two header rows on lines {lines[top]} and {lines[bottom]}")
    next_row = rows[first_row] if first_row < len(rows) else []
    if not names[0] and _count_filled(next_row) == 1 and next_row[0]:  # pandas gives the index's name a row of its own
        return Header([next_row[0], *names[1:]], first_row + 1, assumptions)
    return Header(names, first_row, assumptions)


def _header_position(rows: Sequence[Row], lines: Sequence[int], transpose: bool, shown: str) -> int:
    """The first row that is mostly full and is no title."""
    positions = [position for position, row in enumerate(rows) if any(row)]
    if not positions:
        raise InputError("the file is empty", shown)
    filled = [rows[position] for position in positions]
    widths = Counter(map(_count_filled, filled))
    # One long title must not set the table's width, so two rows have to agree on it, if any do.
    width = max((cells for cells, times in widths.items() if times > 1 and cells > 1), default=max(widths))
    index = next(index for index, row in enumerate(filled) if _is_mostly_full(row, width))
    while index + 2 < len(filled) and _is_title(filled[index], filled[index + 1 :]):
        index += 1
    if not transpose and index + 1 < len(filled) and _is_data(filled[index], filled[index + 1 :]):
        raise InputError(
            f"numbers stand where the names of the columns should be; {_SET_HEADER} "
            "to 0 if the table has no names, or to the number of the line that holds them",
            shown,
            lines[positions[index]],
        )
    return positions[index]


def _count_filled(row: Row) -> int:
    return len(row) - row.count("")


def _has_repeats(row: Row) -> bool:
    return len(set(filter(None, row))) < _count_filled(row)


def _is_missing_word(cell: str) -> bool:
    return re.fullmatch(MISSING_WORDS, cell, re.IGNORECASE) is not None


def _cells_above_numbers(row: Row, below: Sequence[Row]) -> dict[int, str]:
    """The filled cells of a row that stand above numeric columns, by position."""
    return {position: row[position] for position in numeric_columns(below) if position < len(row) and row[position]}


def _is_mostly_full(row: Row, width: int) -> bool:
    lacks_only_index_name = _count_filled(row) == width - 1 and not row[0]
    return _count_filled(row) > width / 2 or lacks_only_index_name


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """Whether the next row is the better header: fuller, and with words on top of the numbers."""
    following = below[0]
    if _count_filled(following) <= _count_filled(row) and len(following) == len(row) and not row[0].startswith("#"):
        return False
    numeric = numeric_columns(below[1:])
    words = [cell for cell in _cells_above_numbers(following, below[1:]).values() if not is_number(cell)]
    if not numeric or len(words) < len(numeric):
        return False
    return not _has_repeats(following) and not any(map(_is_missing_word, following))


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has numbers above all numeric columns, and those numbers do not look like names."""
    if len(row) != len(below[0]) or not any(map(is_number, row[:JUDGED_COLUMNS])):
        return False
    cells = _cells_above_numbers(row, below)
    if not cells or not all(map(is_number, cells.values())):
        return False
    values = [float(cell.replace(",", ".")) for cell in cells.values()]
    return not _is_sequence(values) and not _are_codes_above_fractions(cells, below)


def _is_sequence(values: Sequence[float]) -> bool:
    """Whether numbers run in order, as years, positions and wavelengths do."""
    steps = {round(later - earlier, 9) for earlier, later in pairwise(values)}
    if len(values) >= _FEWEST_SORTED_NUMBERS and (min(steps) > 0 or max(steps) < 0):
        return True
    if len(values) == 2:
        return steps == {1}
    return len(steps) == 1 and steps != {0}


def _are_codes_above_fractions(cells: dict[int, str], below: Sequence[Row]) -> bool:
    """Whether the cells are whole numbers, such as gene ids, and several of their columns hold only fractions."""
    first_rows = below[:_JUDGED_FRACTION_ROWS]
    with_whole_numbers = {at for row in first_rows for at in cells if at < len(row) and row[at].isdecimal()}
    return len(cells) - len(with_whole_numbers) > 1 and all(cell.isdecimal() for cell in cells.values())


def _has_words_above_numbers(rows: Sequence[Row], fewest_columns: int) -> bool:
    """Whether the first row has no number or date, and words above columns of numbers that do not use those words."""
    if len(rows) <= 2:
        return False
    row, below = rows[0], rows[1:]
    if any(is_number(cell) or re.match(_DATE_START, cell) for cell in row[:JUDGED_COLUMNS]):
        return False
    cells = _cells_above_numbers(row, below)
    # Cells such as "<10" or "$25" are values, however oddly they are written.
    words = {at: cell for at, cell in cells.items() if not _is_missing_word(cell) and not re.match(r"\W*\d", cell)}
    if len(cells) < fewest_columns or not words:
        return False
    return not any(at < len(other) and other[at] == word for at, word in words.items() for other in below)


def _are_groups_of(above: Row, names: Row) -> bool:
    """Whether the names repeat, as "mean" and "sd" do under the merged cells "height" and "weight"."""
    return _has_repeats(names) and _count_filled(above) > 1 and not _has_repeats(_combine_header_rows(above, names))


def _has_second_header_row(rows: Sequence[Row], lines: Sequence[int], shown: str) -> bool:
    """Whether the second row holds names, and neither data nor the columns' units or descriptions."""
    if len(rows) < 2:
        return False
    upper, lower = rows[:2]
    spans_columns = any(name and not group for group, name in zip(upper[1:], lower[1:], strict=False))
    upper_has_groups = spans_columns or _has_repeats(upper)
    if upper_has_groups and _are_repeated_years(list(_cells_above_numbers(lower, rows[2:]).values())):
        return not _has_repeats(_combine_header_rows(upper, lower))
    if not _has_words_above_numbers(rows[1:], fewest_columns=1 if upper_has_groups else 2):
        return False
    if _are_units_or_descriptions(list(_cells_above_numbers(lower, rows[2:]).values())):
        return False
    if upper_has_groups:
        return True
    if _has_repeats(lower) or _count_filled(lower) < _count_filled(upper):
        return False  # this row could not name the columns
    problem = f"lines {lines[0]} and {lines[1]} both look like a header; {_SET_HEADER} to the line with the names"
    raise InputError(problem, shown, lines[1])


def _are_repeated_years(cells: Row) -> bool:
    return _has_repeats(cells) and all(re.fullmatch(_YEAR, cell) for cell in cells)


def _are_units_or_descriptions(cells: Row) -> bool:
    units = [cell for cell in cells if is_known_unit(cell) or re.fullmatch(_UNIT_OR_TYPE, cell)]
    descriptions = [cell for cell in cells if len(cell.split()) >= _FEWEST_DESCRIPTION_WORDS]
    return len(units) + len(descriptions) >= len(cells) / 2


def _combine_header_rows(upper: Row, lower: Row) -> list[str]:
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
