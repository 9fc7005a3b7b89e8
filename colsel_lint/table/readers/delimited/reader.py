"""Reads delimited text. It is parsed once, and its columns are kept in memory or in a temporary file."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from colsel_lint.table import arrow
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.plain import NO_DECIMAL_MARK, iso_dates, plain_numbers
from colsel_lint.table.raw_table import MemoryPart, RawPart, RawTable
from colsel_lint.table.readers.delimited.block_parser import BlockParser
from colsel_lint.table.readers.delimited.dialect import Dialect, find_dialect
from colsel_lint.table.readers.delimited.scan import PlainType, ScannedBlock, scan_block
from colsel_lint.table.readers.delimited.text_blocks import cut_into_blocks, read_blocks
from colsel_lint.table.readers.delimited.text_file import TextFile
from colsel_lint.table.readers.non_data import describe_non_data
from colsel_lint.table.spill import ColumnsOnDisk, KeptColumns, Spill, keep_blocks
from colsel_lint.table.stored_file import StoredFile
from colsel_lint.table.threads import threaded_map

BLOCKS_IN_PART = 16  # a part is one task on a cluster


@dataclass
class TextPart:
    """Blocks that are parsed whenever they are loaded: by a cluster's workers, or where the disk has no room."""

    parser: BlockParser
    blocks: Sequence[ScannedBlock]
    plain_types: Sequence[PlainType]  # of each column, over the whole file

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        for columns in self.parse(positions):
            yield from MemoryPart(columns).load(range(len(columns)), batch_rows)

    def parse(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        """The columns at these positions, block by block."""
        text = self.parser.text
        with text.file.reporting_errors():
            contents = read_blocks(text, [scanned.block for scanned in self.blocks])
            yield from threaded_map(partial(self._parse_block, positions), zip(self.blocks, contents, strict=True))

    def _parse_block(self, positions: Sequence[int], block_and_content: tuple[ScannedBlock, bytes]) -> list[pa.Array]:
        scanned, content = block_and_content
        numeric = {position for position in positions if self.plain_types[position] == self.parser.dialect.decimal}
        columns = arrow.drop_rows(self.parser.parse(scanned.block, content, positions, numeric), scanned.skipped_rows)
        return [_as_type(column, self.plain_types[at]) for at, column in zip(positions, columns, strict=True)]


@dataclass
class KeptPart:
    """Blocks that were parsed before."""

    blocks: Sequence[KeptColumns]
    # A column whose type differs between blocks was parsed a second time, as text.
    mixed_positions: Sequence[int]
    mixed_blocks: Sequence[KeptColumns]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        for index, block in enumerate(self.blocks):
            columns = block.read()
            if self.mixed_positions:
                for position, column in zip(self.mixed_positions, self.mixed_blocks[index].read(), strict=True):
                    columns[position] = column
            yield from MemoryPart(columns).load(positions, batch_rows)


def read_delimited(file: StoredFile, options: ReadOptions, budget: int, spill: Spill | None) -> RawTable:
    text = TextFile.of(file, options.encoding)
    dialect = find_dialect(text, options)
    parser = BlockParser(text, dialect)
    if file.size > budget:  # the columns would hardly fit, so they go to the disk from the start
        budget = 0

    scanned: list[ScannedBlock] = []
    columns_by_block = _scan(parser, options, scanned)
    kept = keep_blocks(columns_by_block, budget, spill)
    deque(columns_by_block, maxlen=0)  # where there was no room, the remaining blocks are still to be scanned

    types_by_column = [set(types) for types in zip(*(block.plain_types for block in scanned), strict=True)]
    whole_text = TextPart(parser, scanned, [_common_type(types, dialect) for types in types_by_column])
    mixed = [at for at, types in enumerate(types_by_column) if whole_text.plain_types[at] is None and types != {None}]
    kept_mixed = keep_blocks(whole_text.parse(mixed), budget, spill) if kept and mixed else []

    # Compressed or transcoded text can only be read from its start, so it is one part.
    step = BLOCKS_IN_PART if text.is_seekable else len(scanned)
    runs = [slice(first, first + step) for first in range(0, len(scanned), step)]
    parts: list[RawPart]
    if kept is None or kept_mixed is None:
        parts = [replace(whole_text, blocks=scanned[run]) for run in runs]
    else:
        parts = [KeptPart(kept[run], mixed, kept_mixed[run]) for run in runs]
    part_rows = [sum(block.rows for block in scanned[run]) for run in runs]
    return RawTable(
        names=dialect.names,
        types=[_arrow_type(plain_type) for plain_type in whole_text.plain_types],
        parts=parts,
        part_rows=part_rows,
        assumptions=_assumptions(parser, scanned),
        decimal_votes=_decimal_votes(dialect, sum(part_rows)),
        is_spilled=any(isinstance(block, ColumnsOnDisk) for block in kept or ()),
    )


def _scan(parser: BlockParser, options: ReadOptions, scanned: list[ScannedBlock]) -> Iterator[list[pa.Array]]:
    """Yields the columns of each block, and appends what it found there to `scanned`."""
    blocks = cut_into_blocks(parser.text, parser.dialect)
    for block, columns in threaded_map(partial(scan_block, parser, options), blocks):
        scanned.append(block)
        yield columns


def _common_type(types: set[PlainType], dialect: Dialect) -> PlainType:
    """A column's type, given its types in the blocks. It is text unless they agree."""
    if all(isinstance(plain_type, str) for plain_type in types):
        types = types - {NO_DECIMAL_MARK} or {dialect.decimal}
    return next(iter(types)) if len(types) == 1 else None


def _arrow_type(plain_type: PlainType) -> pa.DataType:
    if plain_type is None:
        return pa.string()
    return pa.float64() if isinstance(plain_type, str) else plain_type


def _as_type(column: pa.Array, plain_type: PlainType) -> pa.Array:
    if plain_type is None or not isinstance(column, pa.StringArray):
        return column
    return plain_numbers(column, plain_type) if isinstance(plain_type, str) else iso_dates(column)


def _decimal_votes(dialect: Dialect, rows: int) -> Counter[str]:
    votes = Counter({dialect.decimal: rows * len(dialect.fraction_columns)})
    if dialect.separator == ",":  # files with decimal commas seldom separate their cells with commas
        votes["."] += 1
    return votes


def _assumptions(parser: BlockParser, scanned: Sequence[ScannedBlock]) -> list[str]:
    assumptions = []
    if parser.text.encoding != "utf-8":
        assumptions.append(f"the text is in {parser.text.encoding}")
    if any(block.block.has_backslash_escapes for block in scanned):
        assumptions.append("a backslash escapes a quote within a cell")
    non_data = sum((block.non_data for block in scanned), Counter())
    return [*assumptions, *parser.dialect.assumptions, *describe_non_data(non_data)]
