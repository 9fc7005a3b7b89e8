"""The first reading of a block: leaves out the rows that hold no data, and types the columns that are plain."""

from collections import Counter
from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrow
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.numbers import ZERO_PADDED
from colsel_lint.table.parsing.plain import AMBIGUOUS_NUMBER, LONG_INTEGER, iso_dates, lossless_numbers
from colsel_lint.table.parsing.spellings import encode_if_repetitive
from colsel_lint.table.readers.delimited.block_parser import BlockParser
from colsel_lint.table.readers.delimited.dialect import Dialect
from colsel_lint.table.readers.delimited.text_blocks import Block
from colsel_lint.table.readers.non_data import NonData, filled_cells, non_data_rows, second_header, second_table_error

# Columns of whole numbers are parsed as text and checked one by one. Past this share of the columns it is quicker to
# search the whole block for a doubtful cell, and to parse them as numbers if there is none.
_SHARE_WORTH_A_SEARCH = 0.3

# How a column was typed: a string is the decimal mark of plain numbers, an Arrow type is that of ISO dates, and None
# means that it stays text.
PlainType: TypeAlias = str | pa.DataType | None


class ScannedBlock(NamedTuple):
    block: Block
    rows: int  # of data
    skipped_rows: Integers  # the positions of the parsed rows that hold no data
    non_data: Counter[NonData]
    plain_types: list[PlainType]


def scan_block(
    parser: BlockParser, options: ReadOptions, block_and_content: tuple[Block, bytes]
) -> tuple[ScannedBlock, list[pa.Array]]:
    """What the block holds, and its columns."""
    block, content = block_and_content
    dialect = parser.dialect
    # Where no cell can hold a comma, 1.234 is not ambiguous.
    decimal = options.decimal or ("." if dialect.separator == "," and b'"' not in content else None)
    numeric = dialect.fraction_columns
    is_worth_a_search = len(dialect.other_number_columns) > _SHARE_WORTH_A_SEARCH * len(dialect.names)
    if is_worth_a_search and not _has_doubtful_number(content, dialect, decimal):
        numeric |= dialect.other_number_columns
    parsed = parser.parse(block, content, range(len(dialect.names)), numeric)

    skipped, non_data = non_data_rows(parsed, dialect.names, ends_table=block.is_last and not options.transpose)
    non_data[NonData.FOOTER] += block.notes_after
    columns, plain_types = [], []
    for column in arrow.drop_rows(parsed, skipped):
        typed, plain_type = (column, None) if options.transpose else _typed(column, dialect, decimal)
        columns.append(typed)
        plain_types.append(plain_type)

    with_words = [position for position in dialect.mostly_numeric_columns if plain_types[position] is None]
    if (row := second_header(parsed, with_words, skipped)) is not None:
        raise second_table_error(parser.text.file.shown, parser.line_with(filled_cells(parsed, row), block, content))
    return ScannedBlock(block, len(columns[0]), skipped, non_data, plain_types), columns


def _typed(column: pa.Array, dialect: Dialect, decimal: str | None) -> tuple[pa.Array, PlainType]:
    if not isinstance(column, pa.StringArray):
        return column, dialect.decimal
    if (dates := iso_dates(column)) is not None:
        return dates, dates.type
    # As a dictionary, labels take less room, and no later pass has to search them for repeats.
    return lossless_numbers(column, decimal) or (encode_if_repetitive(column), None)


def _has_doubtful_number(content: bytes, dialect: Dialect, decimal: str | None) -> bool:
    """Whether any cell would lose something as a double: leading zeros, its last digits, or which mark it meant."""
    doubtful = [ZERO_PADDED, LONG_INTEGER] if decimal else [ZERO_PADDED, LONG_INTEGER, AMBIGUOUS_NUMBER]
    boundary = rf'[\r\n" \x{ord(dialect.separator):02x}]'
    cell = f"(?:^|{boundary})[-+]?(?:{'|'.join(doubtful)})(?:$|{boundary})"
    return bool(pc.match_substring_regex(arrow.from_bytes(content), cell)[0].as_py())
