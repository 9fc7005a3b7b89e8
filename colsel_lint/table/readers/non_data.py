"""Rows of a text file or a sheet that hold no data: empty rows, repeated headers, closing notes and a second table."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrays
from colsel_lint.table.parsing.cells import MISSING_WORDS, spelled, spellings_of
from colsel_lint.table.readers.header import COLUMNS_JUDGED, HEAD_ROWS, ROWS_JUDGED, is_number, number_columns
from colsel_lint.words import count

SECOND_TABLE = "keep one table in each file or sheet"
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?")
# A row of words directly among the data is a header only above this many columns of numbers. One respondent may well
# answer two questions in words.
_CLEAR_HEADER_COLUMNS = 3
_MOST_TITLE_ROWS = 3


def non_data_rows(
    columns: Sequence[pa.Array], names: Sequence[str], last: bool, notes: int = 0
) -> tuple[Integers, Counter[str]]:
    """Positions of the rows that hold no data, and how many there are of each sort.

    `last`: the table ends with these rows. `notes`: closing notes that were taken off before.
    """
    empty = _rows_equal_to(columns, [""] * len(columns))
    repeated = _rows_equal_to(columns, names)
    if len(repeated) and not _names_stand_out(columns, names):
        repeated = repeated[:0]
    skipped = np.zeros(len(columns[0]), np.bool_)
    skipped[empty] = skipped[repeated] = True
    footer = _footer(columns, np.flatnonzero(~skipped)[-HEAD_ROWS:].tolist(), empty) if last else []
    skipped[footer] = True
    sorts = {"empty row": len(empty), "repeated header": len(repeated), "closing total or note": len(footer) + notes}
    return np.flatnonzero(skipped), Counter(sorts)


def describe_non_data(sorts: Counter[str]) -> list[str]:
    plurals = {"closing total or note": "closing totals or notes"}
    return [f"left out {count(rows, sort, plurals.get(sort))}" for sort, rows in sorts.items() if rows]


def second_header(columns: Sequence[pa.Array], numeric: Sequence[int], skipped: Integers) -> int | None:
    """The position of a row that names the columns of another table: it has only words, also in `numeric` columns."""
    # A column that was parsed as numbers holds no word, so clean tables cost nothing here.
    with_text = [index for index in numeric if not pa.types.is_floating(columns[index].type)]
    if not with_text:
        return None
    words = sum(_has_word(columns[index]) for index in with_text)
    candidates = np.setdiff1d(np.flatnonzero(words), skipped)
    for row in candidates[:HEAD_ROWS].tolist():
        cells = row_cells(columns, row)
        if (
            len(cells) < 2
            or len(set(cells)) < len(cells)
            or any(cell[0].isdecimal() or is_number(cell) for cell in cells)
        ):
            continue
        if row + 1 == len(columns[0]) or not any(map(is_number, row_cells(columns, row + 1))):
            continue
        above = [len(row_cells(columns, other)) for other in range(max(row - _MOST_TITLE_ROWS, 0), row)]
        while above and above[-1] == 1:  # titles
            above.pop()
        if above[-1:] == [0] or np.asarray(words)[row] >= _CLEAR_HEADER_COLUMNS:
            return int(row)
    return None


def second_table(shown: str, line: int) -> InputError:
    return InputError(f"a second table with a header of its own begins here; {SECOND_TABLE}", shown, line)


def row_cells(columns: Sequence[pa.Array], row: int) -> list[str]:
    """The filled cells among the first of a row."""
    return [cell for column in columns[:COLUMNS_JUDGED] if (cell := spelled(column[row].as_py()).strip())]


def _has_word(column: pa.Array) -> Integers:
    """1 for each row whose cell begins with a letter, and is no word for a missing value; 0 for the others."""
    cells = spellings_of(column)
    data, bounds = arrays.bytes_of(cells.texts)
    first_bytes = np.append(data, np.uint8(0))[bounds[:-1]]
    words = cells.filled() & (first_bytes >= ord("A"))
    if words.any():
        words[words] = ~arrays.matches(arrays.pick(cells.texts, words), MISSING_WORDS)
    return cells.spread(words, False).astype(np.int64)


def _names_stand_out(columns: Sequence[pa.Array], names: Sequence[str]) -> bool:
    """Whether some word names a column of numbers. If not, a row may equal the header by chance."""
    heads = [column[:ROWS_JUDGED].to_pylist() for column in columns[:COLUMNS_JUDGED]]
    rows = [[spelled(cell).strip() for cell in row] for row in zip(*heads, strict=True)]
    return any(names[index] and not is_number(names[index]) for index in number_columns(rows))


def _rows_equal_to(columns: Sequence[pa.Array], texts: Sequence[str]) -> Integers:
    rows = np.arange(len(columns[0]))
    # Columns of numbers come first, since they rule out most rows at no cost.
    for column, text in sorted(
        zip(columns, texts, strict=True), key=lambda pair: not pa.types.is_floating(pair[0].type)
    ):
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
    """The last of `rows`, if they are a total, or lone cells below an empty row."""
    footer: list[int] = []
    above = list(rows)
    while len(columns) > 2 and len(above) > 1 and len(row_cells(columns, above[-1])) <= 1:
        footer.append(above.pop())
    while footer and footer[-1] - 1 not in empty:
        above.append(footer.pop())
    label = next(iter(row_cells(columns, above[-1])), "") if len(above) > 1 else ""
    if _TOTAL.fullmatch(label) and not any(label in row_cells(columns, row) for row in above[:-1]):
        footer.append(above[-1])
    return footer
