"""Parses one block of delimited text with Arrow, and explains a row that does not fit."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv as arrow_csv

from colsel_lint.errors import InputError
from colsel_lint.table import arrow
from colsel_lint.table.parsing.plain import COMMON_MISSING_WORDS
from colsel_lint.table.readers.delimited.dialect import Dialect
from colsel_lint.table.readers.delimited.text_blocks import QUOTED_CELL, Block
from colsel_lint.table.readers.delimited.text_file import TextFile, count_lines
from colsel_lint.table.readers.non_data import ONE_TABLE_PER_FILE
from colsel_lint.words import count

# Arrow parses a block in pieces. Small ones are quicker, as they fit in the processor's cache, but each column of each
# piece also has a fixed cost.
_PIECE_BYTES = 2 << 20
_PIECE_BYTES_PER_COLUMN = 2_048
_FEWEST_THREADED_PIECES = 3  # with fewer, starting threads takes as long as they save
_BLANKS = ' \t"\0\x1a'  # a row of nothing else is empty; the last is the end-of-file mark of DOS


class BlockParser(NamedTuple):
    text: TextFile
    dialect: Dialect

    def parse(self, block: Block, content: bytes, positions: Sequence[int], numeric: Collection[int]) -> list[pa.Array]:
        """The columns at these positions: the `numeric` ones as doubles, and the others as text.

        If a numeric column holds anything else, all come as text.
        """
        if not content or content.isspace():
            return [pa.nulls(0, pa.float64() if position in numeric else pa.string()) for position in positions]
        if not content.isascii():
            self.text.decode(content, block.start)  # Arrow would not name the line of an invalid byte
        if self.dialect.is_padded:
            content = _without_padding(content, self.dialect.separator)
        if self.dialect.has_doubled_line_ends:
            content = content.replace(b"\r\r\n", b"\n")

        piece_bytes = max(_PIECE_BYTES, _PIECE_BYTES_PER_COLUMN * len(self.dialect.names))
        is_only_block = block.is_last and block.start == self.dialect.start  # otherwise other blocks use the cores
        use_threads = is_only_block and len(content) >= _FEWEST_THREADED_PIECES * piece_bytes
        if numeric:
            with suppress(pa.ArrowInvalid):
                return self._read(content, positions, numeric, piece_bytes, use_threads, misfits=[])
        with suppress(pa.ArrowInvalid):
            return self._read(content, positions, (), piece_bytes, use_threads, misfits=[])
        # Either a row is longer than a piece, or it has the wrong number of cells. One thread finds the first such row.
        misfits: list[Any] = []
        try:
            return self._read(content, positions, (), len(content) + 1, use_threads=False, misfits=misfits)
        except pa.ArrowInvalid:
            if not misfits:
                raise
            raise self._misfit_error(misfits[0], block, content) from None

    def line_with(self, cells: Sequence[str], block: Block, content: bytes) -> int:
        """The number of the first line of a block that holds all these cells."""
        first_line = self.text.line_at(block.start)
        wanted = [cell.encode() for cell in cells]
        lines = enumerate(content.replace(b"\r\r\n", b"\n").splitlines(), first_line)
        return next((number for number, line in lines if all(cell in line for cell in wanted)), first_line)

    def _read(
        self,
        content: bytes,
        positions: Sequence[int],
        numeric: Collection[int],
        piece_bytes: int,
        use_threads: bool,
        misfits: list[Any],
    ) -> list[pa.Array]:
        """A row with the wrong number of cells is added to `misfits`, and makes Arrow fail."""
        separator = self.dialect.separator

        def handle_misfit(row: Any) -> str:
            if not row.text.replace(separator, "").strip(_BLANKS):
                return "skip"
            misfits.append(row)
            return "error"

        names = [str(position) for position in range(len(self.dialect.names))]
        double, string = pa.float64(), pa.string()
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=use_threads, block_size=piece_bytes),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=handle_misfit,
            ),
            arrow_csv.ConvertOptions(
                column_types={names[position]: double if position in numeric else string for position in positions},
                include_columns=[names[position] for position in positions],
                null_values=["", *COMMON_MISSING_WORDS],
                decimal_point=self.dialect.decimal,
                check_utf8=False,
            ),
        )
        return [arrow.combine_chunks(column) for column in table.columns]

    def _misfit_error(self, row: Any, block: Block, content: bytes) -> InputError:
        separator, row_text = self.dialect.separator, row.text.encode()
        # Arrow gives the row's text but not its position, so it is sought as a whole line.
        as_lines = (b"\n%b\n" % content).replace(b"\r", b"\n")
        start = max(as_lines.find(b"\n%b\n" % row_text.replace(b"\r", b"\n")), 0)
        above, below = content[:start], content[start + len(row_text) :]
        line_above = above.removesuffix(b"\n").removesuffix(b"\r").replace(b"\r", b"\n").rpartition(b"\n")[2]
        if above and not line_above.strip(b" " + separator.encode()):
            cause = f"if a second table begins here, {ONE_TABLE_PER_FILE}"
        elif row.actual_columns > row.expected_columns:
            cause = f"quote any cell that holds {separator!r}, or set separator or header"
        elif block.is_last and not below.strip():
            cause = "the file may be cut off"
        else:
            cause = "fill the row up with empty cells, or set separator or header"
        problem = f"this row has {count(row.actual_columns, 'cell')} where the table has {row.expected_columns:,}"
        line = self.text.line_at(block.start) + count_lines(above)
        return InputError(f"{problem}; {cause}", self.text.file.shown, line)


def _without_padding(content: bytes, separator: str) -> bytes:
    """Removes the spaces after separators, or those that align columns. Quoted cells stay as they are."""
    if separator == " ":
        return re.sub(rb"(?m)(%b)|^ +| +(?=\r?$)|( ) +" % QUOTED_CELL, rb"\1\2", content)
    escaped = re.escape(separator.encode())
    return re.sub(rb"(?<![^ \r\n%b])(%b)|(%b) +" % (escaped, QUOTED_CELL, escaped), rb"\1\2", content)
