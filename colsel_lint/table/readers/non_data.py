"""Rows of a text file or a sheet that hold no data: empty rows, repeated headers, closing notes and a second table."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Integers, Mask
from colsel_lint.table import arrow
from colsel_lint.table.parsing.spellings import MISSING_WORDS, spellings_of
from colsel_lint.table.readers.header import HEAD_ROWS, JUDGED_COLUMNS, JUDGED_ROWS, is_number, numeric_columns
from colsel_lint.table.readers.python_cells import cell_text
from colsel_lint.words import count

ONE_TABLE_PER_FILE = "keep one table in each file or sheet"
_TOTAL = r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?"
# A row of words directly among the data is a header only above this many columns of numbers. One respondent may well
# answer two questions in words.
_CLEAR_HEADER_COLUMNS = 3
_MOST_TITLE_ROWS = 3  # between an empty row and the header of a second table
_FEWEST_COLUMNS_FOR_NOTES = 3  # in a narrower table, a row with one cell is ordinary data


class NonData(Enum):
    """The values are the words for one such row and for several."""

    EMPTY = ("empty row", "empty rows")
    HEADER = ("repeated header", "repeated headers")
    FOOTER = ("closing total or note", "closing totals or notes")


def non_data_rows(
    columns: Sequence[pa.Array], names: Sequence[str], ends_table: bool
) -> tuple[Integers, Counter[NonData]]:
    """The positions of the rows that hold no data, and how many there are of each kind."""
    empty = _rows_equal_to(columns, [""] * len(columns))
    headers = _rows_equal_to(columns, names)
    if len(headers) and not _a_word_names_numbers(columns, names):
        headers = headers[:0]  # a row of labels may equal the header by chance
    is_skipped = np.zeros(len(columns[0]), np.bool_)
    is_skipped[empty] = is_skipped[headers] = True
    footer = _footer(columns, np.flatnonzero(~is_skipped)[-HEAD_ROWS:].tolist(), empty) if ends_table else []
    is_skipped[footer] = True
    counts = {NonData.EMPTY: len(empty), NonData.HEADER: len(headers), NonData.FOOTER: len(footer)}
    return np.flatnonzero(is_skipped), Counter(counts)


def describe_non_data(counts: Counter[NonData]) -> list[str]:
    return [f"left out {count(counts[kind], *kind.value)}" for kind in NonData if counts[kind]]


def second_header(columns: Sequence[pa.Array], numeric: Sequence[int], skipped: Integers) -> int | None:
    """The position of a row that names the columns of another table: it has only words, also in `numeric` columns."""
    # A column that was parsed as numbers holds no word, so clean tables cost nothing here.
    with_text = [columns[position] for position in numeric if not pa.types.is_floating(columns[position].type)]
    if not with_text:
        return None
    words_in_row = np.count_nonzero([_holds_word(column) for column in with_text], axis=0)
    words_in_row[skipped] = 0
    for row in np.flatnonzero(words_in_row)[:HEAD_ROWS].tolist():
        if not _could_be_header(columns, row):
            continue
        if words_in_row[row] >= _CLEAR_HEADER_COLUMNS or _follows_empty_row(columns, row):
            return int(row)
    return None


def second_table_error(shown: str, line: int) -> InputError:
    return InputError(f"a second table with a header of its own begins here; {ONE_TABLE_PER_FILE}", shown, line)


def filled_cells(columns: Sequence[pa.Array], row: int) -> list[str]:
    """The cells of a row that are not empty, among the first columns."""
    cells = (cell_text(column[row].as_py()).strip() for column in columns[:JUDGED_COLUMNS])
    return [cell for cell in cells if cell]


def _could_be_header(columns: Sequence[pa.Array], row: int) -> bool:
    """Whether the row has several different words and no number, and the next row has a number."""
    cells = filled_cells(columns, row)
    if len(cells) < 2 or len(set(cells)) < len(cells):
        return False
    if any(cell[0].isdecimal() or is_number(cell) for cell in cells):
        return False
    return row + 1 < len(columns[0]) and any(map(is_number, filled_cells(columns, row + 1)))


def _follows_empty_row(columns: Sequence[pa.Array], row: int) -> bool:
    """Whether an empty row stands above, with at most a few titles in between."""
    for above in reversed(range(max(row - _MOST_TITLE_ROWS, 0), row)):
        cells = len(filled_cells(columns, above))
        if cells != 1:
            return cells == 0
    return False


def _holds_word(column: pa.Array) -> Mask:
    """For each row, whether its cell begins with a letter and is no word for a missing value."""
    spellings = spellings_of(column)
    data, offsets = arrow.string_bytes(spellings.texts)
    first_bytes = np.append(data, np.uint8(0))[offsets[:-1]]
    is_word = spellings.is_filled() & (first_bytes >= ord("A"))
    if is_word.any():
        is_word[is_word] = ~arrow.fullmatch(arrow.select(spellings.texts, is_word), MISSING_WORDS)
    return spellings.by_row(is_word, False)


def _a_word_names_numbers(columns: Sequence[pa.Array], names: Sequence[str]) -> bool:
    first_cells = [column[:JUDGED_ROWS].to_pylist() for column in columns[:JUDGED_COLUMNS]]
    rows = [[cell_text(cell).strip() for cell in row] for row in zip(*first_cells, strict=True)]
    return any(names[position] and not is_number(names[position]) for position in numeric_columns(rows))


def _rows_equal_to(columns: Sequence[pa.Array], texts: Sequence[str]) -> Integers:
    """The positions of the rows whose cells are these texts."""
    rows = np.arange(len(columns[0]))
    # Columns of numbers come first, since they rule out most rows at no cost.
    numbers_first = sorted(range(len(columns)), key=lambda at: not isinstance(columns[at], pa.FloatingPointArray))
    for position in numbers_first:
        if not len(rows):
            break
        column, text = columns[position], texts[position]
        if isinstance(column, pa.FloatingPointArray):
            rows = rows[:0] if text else rows[~arrow.is_valid(column)[rows]]
            continue
        spellings = spellings_of(column if len(rows) == len(column) else arrow.take(column, rows))
        is_equal = arrow.index_in(spellings.texts, arrow.from_strings([text])) == 0 if text else ~spellings.is_filled()
        rows = rows[spellings.by_row(is_equal, at_null=not text)]
    return rows


def _footer(columns: Sequence[pa.Array], last_rows: list[int], empty: Integers) -> list[int]:
    """Those of the last rows that are lone cells below an empty row, and a row of totals above them."""
    end = len(last_rows)  # of the data
    if len(columns) >= _FEWEST_COLUMNS_FOR_NOTES:
        while end > 1 and len(filled_cells(columns, last_rows[end - 1])) <= 1:
            end -= 1
    while end < len(last_rows) and last_rows[end] - 1 not in empty:
        end += 1
    if end > 1 and _is_total(columns, last_rows[end - 1], last_rows[: end - 1]):
        end -= 1
    return last_rows[end:]


def _is_total(columns: Sequence[pa.Array], row: int, rows_above: Sequence[int]) -> bool:
    """Whether the row begins with a word such as "Total", which is not a label in the rows above."""
    cells = filled_cells(columns, row)
    if not cells or not re.fullmatch(_TOTAL, cells[0]):
        return False
    return not any(cells[0] in filled_cells(columns, above) for above in rows_above)
