"""Delimited text. A first pass finds its blocks and its columns of plain numbers; later passes parse blocks again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.table import limits
from colsel_lint.table.addresses import compression_of
from colsel_lint.table.arrays import from_bytes, truths, without
from colsel_lint.table.files import File
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.numbers import AMBIGUOUS, ZERO_PADDED, plain_column, plain_numbers
from colsel_lint.table.passes import in_order
from colsel_lint.table.readers.delimited_blocks import Block, cut, parse, read, refuse_long_row, skip
from colsel_lint.table.readers.delimited_dialect import Dialect, find_dialect
from colsel_lint.table.readers.encoding import encoding_of, undecodable
from colsel_lint.table.readers.layout import idle_rows, left_out
from colsel_lint.table.source import MemoryPart, Source

BLOCKS_IN_PART = 16


@dataclass(frozen=True)
class TextPart:
    file: File
    encoding: str
    dialect: Dialect
    blocks: Sequence[Block]
    plain: Mapping[int, str]  # columns of nothing but plain numbers, and their decimal marks

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        with self.file.failures():
            for columns in in_order(partial(self._columns, positions), self._texts()):
                yield from MemoryPart(columns).load(range(len(columns)), batch_rows)

    def _texts(self) -> Iterator[tuple[Block, bytes]]:
        with _open(self.file, self.encoding) as stream:
            skip(stream, self.blocks[0].start)
            for block in self.blocks:
                yield block, read(stream, block.length)

    def _columns(self, positions: Sequence[int], item: tuple[Block, bytes]) -> list[pa.Array]:
        block, text = item
        numeric = {position for position in positions if self.plain.get(position) == self.dialect.decimal}
        columns = without(parse(text, block, self.dialect, positions, numeric, self.file.shown), block.idle)
        return [
            plain_numbers(column, self.plain[position]) if position in self.plain and _is_text(column) else column
            for position, column in zip(positions, columns, strict=True)
        ]


@dataclass
class _Scan:
    blocks: list[Block]
    # For each column, what its blocks gave: a decimal mark, "" for numbers that need none, or None for text.
    marks: list[set[str | None]]
    idle: Counter[str] = field(default_factory=Counter)
    held: list[list[pa.Array]] = field(default_factory=list)  # each block's columns, while they fit in memory


def read_delimited(file: File, options: ReadOptions, budget: int) -> Source:
    with file.stream() as stream:
        start = read(stream, limits.MAX_LINE_BYTES)
    # A cut inside a character would rule its encoding out.
    end = start.rfind(b"\n") & ~1 if len(start) == limits.MAX_LINE_BYTES else 0
    encoding = encoding_of(start[:end] if end > 0 else start, options.encoding, file.shown)
    try:
        if encoding != "utf-8":
            with _open(file, encoding) as stream:
                start = read(stream, limits.MAX_LINE_BYTES)
        if len(start) == limits.MAX_LINE_BYTES:
            start = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1] or refuse_long_row(file.shown, 1)
        dialect = find_dialect(start, options, file.shown)
        del start
        with _open(file, encoding) as stream:
            scans = in_order(partial(_scan_block, dialect, options, file.shown), cut(stream, dialect, file.shown))
            return _source(file, encoding, dialect, _merged(scans, len(dialect.names), budget))
    except UnicodeError:
        raise undecodable(encoding, file.shown) from None


def _open(file: File, encoding: str) -> pa.NativeFile:
    return pa.transcoding_input_stream(file.stream(), encoding, "utf-8")


def _is_text(column: pa.Array) -> bool:
    return isinstance(column, pa.StringArray)


def _scan_block(dialect: Dialect, options: ReadOptions, shown: str, item: tuple[Block, bytes]) -> _Scan:
    block, text = item
    # Where no cell can hold a comma, 1.234 is not ambiguous.
    decimal = options.decimal or ("." if dialect.separator == "," and b'"' not in text else None)
    numeric = dialect.fractions
    if dialect.other_numbers and not _needs_decisions(text, dialect, decimal):
        numeric |= dialect.other_numbers
    columns = parse(text, block, dialect, range(len(dialect.names)), numeric, shown)
    idle, sorts = idle_rows(columns, dialect.names, last=block.last and not options.transpose, notes=block.notes)
    typed = [_typed(column, dialect, decimal, options.transpose) for column in without(columns, idle)]
    block = replace(block, rows=len(typed[0][0]), idle=idle)
    return _Scan([block], [{mark} for _, mark in typed], sorts, [[column for column, _ in typed]])


def _typed(column: pa.Array, dialect: Dialect, decimal: str | None, transpose: bool) -> tuple[pa.Array, str | None]:
    if not _is_text(column):
        return column, dialect.decimal
    return (column, None) if transpose else plain_column(column, decimal)


def _needs_decisions(text: bytes, dialect: Dialect, decimal: str | None) -> bool:
    """Whether any cell would lose something as a double: leading zeros, its last digits, or which mark it meant."""
    edge = rf'[\r\n" \x{ord(dialect.separator):02x}]'
    cell = rf"{ZERO_PADDED}|\d{{16,}}" + ("" if decimal else f"|{AMBIGUOUS}")
    return bool(truths(pc.match_substring_regex(from_bytes(text), f"(?:^|{edge})[-+]?(?:{cell})(?:$|{edge})"))[0])


def _merged(scans: Iterable[_Scan], width: int, budget: int) -> _Scan:
    merged, size = _Scan([], [set() for _ in range(width)]), 0
    for scan in scans:
        merged.blocks += scan.blocks
        merged.idle += scan.idle
        for seen, marks in zip(merged.marks, scan.marks, strict=True):
            seen |= marks
        size += sum(column.get_total_buffer_size() for column in scan.held[0])
        merged.held = merged.held + scan.held if size <= budget else []
    return merged


def _source(file: File, encoding: str, dialect: Dialect, scan: _Scan) -> Source:
    plain = {
        position: min(filter(None, seen), default=dialect.decimal)
        for position, seen in enumerate(scan.marks)
        if None not in seen and len(seen - {""}) < 2
    }
    every = TextPart(file, encoding, dialect, scan.blocks, plain)
    rows = sum(block.rows for block in scan.blocks)
    hints = Counter({dialect.decimal: rows * len(dialect.fractions)})
    hints["."] += dialect.separator == ","
    assumptions = [*([] if encoding == "utf-8" else [f"the text is in {encoding}"]), *dialect.assumptions]
    source = Source(
        names=dialect.names,
        types=[pa.float64() if position in plain else pa.string() for position in range(len(dialect.names))],
        parts=[every],
        sizes=[rows],
        assumptions=[*assumptions, *left_out(scan.idle)],
        hints=hints,
    )
    if scan.held and rows:
        changed = [position for position, seen in enumerate(scan.marks) if position not in plain and seen != {None}]
        return replace(source, parts=[_in_memory(scan.held, every, changed, rows)])
    if encoding != "utf-8" or compression_of(file.path):  # such a file can only be read from its start
        return source
    runs = [scan.blocks[first : first + BLOCKS_IN_PART] for first in range(0, len(scan.blocks), BLOCKS_IN_PART)]
    sizes = [sum(block.rows for block in run) for run in runs]
    return replace(source, parts=[replace(every, blocks=run) for run in runs], sizes=sizes)


def _in_memory(held: list[list[pa.Array]], part: TextPart, changed: Sequence[int], rows: int) -> MemoryPart:
    """The `changed` columns were numbers in some blocks only, so their text is read again."""
    chunks = list(zip(*held, strict=True))
    if changed:
        for position, again in zip(changed, zip(*part.load(changed, rows), strict=True), strict=True):
            chunks[position] = again
    return MemoryPart([pieces[0] if len(pieces) == 1 else pa.chunked_array(pieces) for pieces in chunks])
