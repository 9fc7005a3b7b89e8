"""Where the table lies in a grid of cells, from a text file or a sheet: its header, and rows that are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrays
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import is_gap_word, spelled, spellings_of
from colsel_lint.words import count

HEAD_ROWS = 100
Row = Sequence[str]

_NUMBER = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?")
_COLUMNS_JUDGED = 50


def find_header(rows: Sequence[Row], numbers: Sequence[int], options: ReadOptions, shown: str) -> int | None:
    """Which of the first rows holds the names; None if none does. `numbers` are the rows' lines in the file."""
    if options.header is not None:
        if not options.header:
            return None
        if options.header not in numbers or not any(rows[numbers.index(options.header)]):
            raise InputError(f"header is {options.header:d}, and no names begin on that line", shown)
        return numbers.index(options.header)

    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("the file is empty", shown)
    fullest = Counter(_filled(rows[index]) for index in filled)
    # One long title must not set the standard, so it takes two rows where two agree.
    width = max((cells for cells, times in fullest.items() if times > 1 and cells > 1), default=max(fullest))
    place = next(place for place, index in enumerate(filled) if _mostly_full(rows[index], width))
    below = [rows[index] for index in filled[place + 1 :]]
    while len(below) > 1 and _is_title(rows[filled[place]], below):
        place, below = place + 1, below[1:]
    if not options.transpose and below and _is_data(rows[filled[place]], below):
        raise InputError(
            "numbers stand where the names of the columns should be; set header (--header, or under [read] in a plan) "
            "to 0 if the table has no names, or to the number of the line that holds them",
            shown,
            numbers[filled[place]],
        )
    return filled[place]


def first_row(
    rows: Sequence[Row], numbers: Sequence[int], header: int | None, options: ReadOptions
) -> tuple[int, list[str]]:
    """Where the data begin, and what was assumed about the rows above."""
    if header is None:
        return 0, []
    assumptions = []
    if options.header is None and (titles := sum(map(any, rows[:header]))):
        assumptions.append(f"the names are on line {numbers[header]}, below {count(titles, 'line')} of titles")
    if not options.transpose and len(rows) > header + 3 and _is_units(rows[header + 1], rows[header + 2 :]):
        return header + 2, [*assumptions, f"left out line {numbers[header + 1]}, taken for the columns' units"]
    return header + 1, assumptions


def default_names(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _mostly_full(row: Row, width: int) -> bool:
    beside_index = _filled(row) == width - 1 and not row[0]
    return _filled(row) > width / 2 or beside_index


def _number_columns(rows: Sequence[Row]) -> list[int]:
    columns = zip(*(row[:_COLUMNS_JUDGED] for row in rows[:20] if len(row) >= len(rows[0])), strict=False)
    return [index for index, cells in enumerate(columns) if 2 * sum(map(_is_number, cells)) > _filled(cells)]


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """Whether the next row is the better header: fuller, and with words on top of the numbers."""
    after = below[0]
    if _filled(after) <= _filled(row) and len(after) == len(row) and not row[0].startswith("#"):
        return False
    numeric = _number_columns(below[1:])
    named = [cell for cell in after if cell]
    words = all(index < len(after) and after[index] and not _is_number(after[index]) for index in numeric)
    return bool(numeric) and words and len(set(named)) == len(named) and not any(map(is_gap_word, named))


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """No number at all, and words above two or more columns of numbers that those columns do not use."""
    if any(_is_number(cell) or (cell[:1].isdecimal() and len(cell) > 5) for cell in row[:_COLUMNS_JUDGED]):
        return False
    numeric = [index for index in _number_columns(below) if index < len(row) and row[index]]
    words = [index for index in numeric if not is_gap_word(row[index]) and not re.search(r"\d\d", row[index])]
    used = any(other[index : index + 1] == [row[index]] for index in words for other in below)
    return len(numeric) > 1 and bool(words) and not used


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Numbers can be names too: years, positions and wavelengths run in order, and codes are whole."""
    numeric = [index for index in _number_columns(below) if index < len(row) and row[index]]
    if not numeric or len(row) != len(below[0]) or not all(_is_number(row[index]) for index in numeric):
        return False
    values = [float(row[index].replace(",", ".")) for index in numeric]
    steps = {round(later - earlier, 9) for earlier, later in pairwise(values)}
    in_order = len(values) > 7 and (min(steps) > 0 or max(steps) < 0)
    counted = len(steps) == 1 and steps != {0} and (len(values) > 2 or steps == {1})
    fractions = [
        index for index in numeric if not any(other[index].isdecimal() for other in below[:5] if other[index:])
    ]
    codes = len(fractions) > 1 and all(row[index].isdecimal() for index in numeric)
    return not (in_order or counted or codes)


def idle_rows(
    columns: Sequence[pa.Array], names: Sequence[str], last: bool, notes: int = 0
) -> tuple[Integers, Counter[str]]:
    """Positions of the rows that hold no data, and how many there are of each sort.

    `last`: the table ends with these rows. `notes`: closing notes that were taken off before.
    """
    rows = len(columns[0])
    empty = _rows_equal_to(columns, [""] * len(columns))
    repeated = _rows_equal_to(columns, names)
    if len(repeated) and not _names_stand_out(columns, names):
        repeated = repeated[:0]
    idle = np.zeros(rows, np.bool_)
    idle[empty] = idle[repeated] = True
    footer = _footer(columns, np.flatnonzero(~idle)[-HEAD_ROWS:].tolist(), empty) if last else []
    idle[footer] = True
    sorts = Counter(
        {"empty row": len(empty), "repeated header": len(repeated), "closing total or note": len(footer) + notes}
    )
    return np.flatnonzero(idle), sorts


def left_out(sorts: Counter[str]) -> list[str]:
    plurals = {"closing total or note": "closing totals or notes"}
    return [f"left out {count(rows, sort, plurals.get(sort))}" for sort, rows in sorts.items() if rows]


def _names_stand_out(columns: Sequence[pa.Array], names: Sequence[str]) -> bool:
    """Whether some word names a column of numbers. If not, a row may equal the header by chance."""
    heads = [[spelled(cell).strip() for cell in column[:20].to_pylist()] for column in columns[:_COLUMNS_JUDGED]]
    return any(
        names[index] and not _is_number(names[index]) for index in _number_columns(list(zip(*heads, strict=True)))
    )


def _rows_equal_to(columns: Sequence[pa.Array], texts: Sequence[str]) -> Integers:
    rows = np.arange(len(columns[0]))
    for column, text in zip(columns, texts, strict=True):
        if not len(rows):
            break
        if pa.types.is_floating(column.type):
            rows = rows[:0] if text else rows[~arrays.valid(column)[rows]]
            continue
        cells = spellings_of(column if len(rows) == len(column) else arrays.pick(column, rows))
        equal = arrays.positions_in(cells.texts, arrays.from_strings([text])) == 0 if text else ~cells.filled()
        rows = rows[cells.spread(equal, not text)]
    return rows


def _footer(columns: Sequence[pa.Array], rows: Sequence[int], empty: Integers) -> list[int]:
    """The last rows, if they are a total, or lone notes below an empty row."""

    def cells(row: int) -> list[str]:
        return [cell for column in columns[:_COLUMNS_JUDGED] if (cell := spelled(column[row].as_py()).strip())]

    notes: list[int] = []
    left = list(rows)
    while len(columns) > 2 and len(left) > 1 and len(cells(left[-1])) == 1 and " " in cells(left[-1])[0]:
        notes.append(left.pop())
    while notes and notes[-1] - 1 not in empty:
        left.append(notes.pop())
    labels = [cells(row)[0] for row in left[-1:] if cells(row)]
    if (
        labels
        and _TOTAL.fullmatch(labels[0])
        and len(left) > 1
        and not any(labels[0] in cells(row) for row in left[:-1])
    ):
        notes.append(left[-1])
    return notes
