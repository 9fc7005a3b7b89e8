"""Delimited text, parsed once in blocks. The columns are kept in memory, or past a budget in a temporary file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.table import limits
from colsel_lint.table.arrays import from_bytes, truths, without
from colsel_lint.table.files import File
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import has_few_repeats
from colsel_lint.table.parsing.dates import iso_dates
from colsel_lint.table.parsing.numbers import AMBIGUOUS, ZERO_PADDED, plain_column, plain_numbers
from colsel_lint.table.passes import in_order
from colsel_lint.table.readers import delimited_blocks as blocks
from colsel_lint.table.readers.delimited_blocks import Block
from colsel_lint.table.readers.delimited_dialect import Dialect, find_dialect
from colsel_lint.table.readers.encoding import encoding_of, undecodable
from colsel_lint.table.readers.non_data import describe_non_data, non_data_rows, row_cells, second_header, second_table
from colsel_lint.table.source import MemoryPart, Part, Source
from colsel_lint.table.spill import Spill, Spilled

BLOCKS_IN_PART = 16
# Columns of whole numbers are parsed as text and checked one by one. Past this share of the columns it is quicker to
# search the whole block for a doubtful cell, and to parse them as numbers if there is none.
_SHARE_WORTH_A_SEARCH = 0.3

# How a block's column was read: numbers with this decimal mark ("" if they need none), dates of this type, or text.
Mark: TypeAlias = str | pa.DataType | None


@dataclass(frozen=True)
class TextPart:
    """Blocks that are parsed whenever they are loaded: by a cluster's workers, or where the disk has no room."""

    file: File
    encoding: str
    dialect: Dialect
    blocks: Sequence[Block]
    plain: Mapping[int, Mark]  # the columns of nothing but plain numbers or ISO dates

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        for columns in self.parse(positions):
            yield from MemoryPart(columns).load(range(len(columns)), batch_rows)

    def parse(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        """These columns of each block."""
        with self.file.failures():
            yield from in_order(partial(self._columns, positions), self._texts())

    def _texts(self) -> Iterator[tuple[Block, bytes]]:
        with _as_utf8(self.file, self.encoding) as stream:
            blocks.skip(stream, self.blocks[0].start)
            for block in self.blocks:
                yield block, blocks.read_again(stream, block)

    def _columns(self, positions: Sequence[int], item: tuple[Block, bytes]) -> list[pa.Array]:
        block, text = item
        numeric = {position for position in positions if self.plain.get(position) == self.dialect.decimal}
        columns = without(blocks.parse(text, block, self.dialect, positions, numeric, self.file.shown), block.skipped)
        return [self._typed(column, self.plain.get(at)) for at, column in zip(positions, columns, strict=True)]

    def _typed(self, column: pa.Array, mark: Mark) -> pa.Array:
        if mark is None or not _is_text(column):
            return column
        return plain_numbers(column, mark) if isinstance(mark, str) else iso_dates(column)


@dataclass(frozen=True)
class SpilledPart:
    """Blocks in the temporary file. Each may be followed by the columns that had to be parsed again, as text."""

    blocks: Sequence[tuple[Spilled, Spilled | None]]
    parsed_again: Sequence[int]

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        for first, again in self.blocks:
            columns = first.read()
            if again:
                for position, column in zip(self.parsed_again, again.read(), strict=True):
                    columns[position] = column
            yield from MemoryPart(columns).load(positions, batch_rows)


@dataclass(frozen=True)
class _Parsed:
    block: Block
    columns: list[pa.Array]
    marks: list[Mark]
    non_data: Counter[str]


@dataclass
class _Scan:
    """What the one pass over the text found. The columns are all in `held`, all in `spilled`, or not kept."""

    marks: list[set[Mark]]  # for each column, what its blocks gave
    blocks: list[Block] = field(default_factory=list)
    non_data: Counter[str] = field(default_factory=Counter)
    held: list[list[pa.Array]] = field(default_factory=list)
    spilled: list[Spilled] = field(default_factory=list)


def read_delimited(file: File, options: ReadOptions, budget: int, spill: Spill | None) -> Source:
    with file.stream() as stream:
        start = blocks.read(stream, limits.MAX_LINE_BYTES)
    # A cut inside a character would rule its encoding out.
    end = start.rfind(b"\n") & ~1 if len(start) == limits.MAX_LINE_BYTES else 0
    encoding = encoding_of(start[:end] if end > 0 else start, options.encoding, file.shown)
    try:
        if encoding != "utf-8":
            with _as_utf8(file, encoding) as stream:
                start = blocks.read(stream, limits.MAX_LINE_BYTES)
        if len(start) == limits.MAX_LINE_BYTES:
            start = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1] or blocks.refuse_long_row(file.shown, 1)
        dialect = find_dialect(start, options, file.shown)
        del start
        with _as_utf8(file, encoding) as stream:
            texts = blocks.cut(stream, dialect, file.shown)
            parsed = in_order(partial(_parse_block, dialect, options, file.shown), texts)
            scan = _scan(parsed, len(dialect.names), budget, spill)
        return _source(file, encoding, dialect, scan, spill)
    except UnicodeError:
        raise undecodable(encoding, file.shown) from None


@contextmanager
def _as_utf8(file: File, encoding: str) -> Iterator[pa.NativeFile]:
    with file.stream() as stream:
        yield pa.transcoding_input_stream(stream, encoding, "utf-8")


def _is_text(column: pa.Array) -> bool:
    return isinstance(column, pa.StringArray)


def _parse_block(dialect: Dialect, options: ReadOptions, shown: str, item: tuple[Block, bytes]) -> _Parsed:
    block, text = item
    # Where no cell can hold a comma, 1.234 is not ambiguous.
    decimal = options.decimal or ("." if dialect.separator == "," and b'"' not in text else None)
    numeric = dialect.fractions
    if len(dialect.other_numbers) > _SHARE_WORTH_A_SEARCH * len(dialect.names) and not _needs_decisions(
        text, dialect, decimal
    ):
        numeric |= dialect.other_numbers
    columns = blocks.parse(text, block, dialect, range(len(dialect.names)), numeric, shown)
    skipped, non_data = non_data_rows(columns, dialect.names, block.last and not options.transpose, block.notes)
    typed = [_typed(column, dialect, decimal, options.transpose) for column in without(columns, skipped)]
    marks = [mark for _, mark in typed]
    with_words = [position for position in dialect.mostly_numbers if marks[position] is None]
    if (second := second_header(columns, with_words, skipped)) is not None:
        raise second_table(shown, blocks.line_of(row_cells(columns, second), text, block))
    columns = [column for column, _ in typed]
    return _Parsed(replace(block, rows=len(columns[0]), skipped=skipped), columns, marks, non_data)


def _typed(column: pa.Array, dialect: Dialect, decimal: str | None, transpose: bool) -> tuple[pa.Array, Mark]:
    if not _is_text(column):
        return column, dialect.decimal
    if transpose:
        return column, None
    if (dates := iso_dates(column)) is not None:
        return dates, dates.type
    return plain_column(column, decimal)


def _needs_decisions(text: bytes, dialect: Dialect, decimal: str | None) -> bool:
    """Whether any cell would lose something as a double: leading zeros, its last digits, or which mark it meant."""
    edge = rf'[\r\n" \x{ord(dialect.separator):02x}]'
    cell = rf"{ZERO_PADDED}|\d{{16,}}" + ("" if decimal else f"|{AMBIGUOUS}")
    return bool(truths(pc.match_substring_regex(from_bytes(text), f"(?:^|{edge})[-+]?(?:{cell})(?:$|{edge})"))[0])


def _scan(parsed_blocks: Iterable[_Parsed], width: int, budget: int, spill: Spill | None) -> _Scan:
    scan, size = _Scan([set() for _ in range(width)]), 0
    for parsed in parsed_blocks:
        scan.blocks.append(parsed.block)
        scan.non_data += parsed.non_data
        for seen, mark in zip(scan.marks, parsed.marks, strict=True):
            seen.add(mark)
        scan.held.append(parsed.columns)
        size += sum(column.get_total_buffer_size() for column in parsed.columns)
        while size > budget and scan.held:
            columns = scan.held.pop(0)
            if spill and (spilled := spill.write([_compact(column) for column in columns])):
                scan.spilled.append(spilled)
            else:
                spill, scan.spilled = None, []
    return scan


def _source(file: File, encoding: str, dialect: Dialect, scan: _Scan, spill: Spill | None) -> Source:
    plain = {
        position: mark for position, seen in enumerate(scan.marks) if (mark := _common_mark(seen, dialect)) is not None
    }
    # A column that was numbers or dates in some blocks only needs the spelling of those cells back.
    changed = [position for position, seen in enumerate(scan.marks) if position not in plain and seen != {None}]
    text = TextPart(file, encoding, dialect, scan.blocks, plain)
    rows = sum(block.rows for block in scan.blocks)
    if scan.held:
        parts, sizes = [_in_memory(scan.held, text, changed)], [rows]
    else:
        # Compressed or transcoded text can only be read from its start, so it is one part.
        step = len(scan.blocks) if encoding != "utf-8" or file.compression else BLOCKS_IN_PART
        runs = [slice(first, first + step) for first in range(0, len(scan.blocks), step)]
        sizes = [sum(block.rows for block in scan.blocks[run]) for run in runs]
        if spill and scan.spilled and (spilled := _with_changed(scan.spilled, text, changed, spill)):
            parts = [SpilledPart(spilled[run], changed) for run in runs]
        else:
            parts = [replace(text, blocks=scan.blocks[run]) for run in runs]

    hints = Counter({dialect.decimal: rows * len(dialect.fractions)})
    hints["."] += dialect.separator == ","
    assumptions = [] if encoding == "utf-8" else [f"the text is in {encoding}"]
    if any(block.backslashes for block in scan.blocks):
        assumptions.append("a backslash escapes a quote within a cell")
    return Source(
        names=dialect.names,
        types=[_type(plain.get(position)) for position in range(len(dialect.names))],
        parts=parts,
        sizes=sizes,
        assumptions=[*assumptions, *dialect.assumptions, *describe_non_data(scan.non_data)],
        hints=hints,
    )


def _common_mark(seen: set[Mark], dialect: Dialect) -> Mark:
    """How a column is read, given how its blocks were."""
    if all(isinstance(mark, str) for mark in seen):
        seen = seen - {""} or {dialect.decimal}
    return next(iter(seen)) if len(seen) == 1 else None


def _type(mark: Mark) -> pa.DataType:
    if mark is None:
        return pa.string()
    return pa.float64() if isinstance(mark, str) else mark


def _compact(column: pa.Array) -> pa.Array:
    """Labels as a dictionary, which takes less room and spares each pass the search for repeats."""
    return pc.dictionary_encode(column) if _is_text(column) and not has_few_repeats(column) else column


def _in_memory(held: list[list[pa.Array]], text: TextPart, changed: Sequence[int]) -> Part:
    chunks = list(zip(*held, strict=True))
    if changed:
        for position, again in zip(changed, zip(*text.parse(changed), strict=True), strict=True):
            chunks[position] = again
    return MemoryPart([pieces[0] if len(pieces) == 1 else pa.chunked_array(pieces) for pieces in chunks])


def _with_changed(
    spilled: Sequence[Spilled], text: TextPart, changed: Sequence[int], spill: Spill
) -> Sequence[tuple[Spilled, Spilled | None]] | None:
    """Each spilled block with its `changed` columns as text, or None if the disk has no room for those."""
    if not changed:
        return [(block, None) for block in spilled]
    again = [spill.write(columns) for columns in text.parse(changed)]
    return list(zip(spilled, again, strict=True)) if all(again) else None
