"""Delimited text. A first pass cuts it into blocks of whole rows, which later passes parse in any order."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.addresses import compression_of
from colsel_lint.table.arrays import Integers, pick, whole
from colsel_lint.table.dialect import Dialect, find_dialect
from colsel_lint.table.files import File
from colsel_lint.table.layout import idle_rows, left_out
from colsel_lint.table.numbers import plain_column, plain_numbers
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.passes import in_order
from colsel_lint.table.source import MemoryPart, Source
from colsel_lint.table.text import encoding_of, undecodable
from colsel_lint.words import count

BLOCK_BYTES = 16 << 20
BLOCKS_IN_PART = 16


@dataclass(frozen=True)
class Block:
    start: int  # in the text as UTF-8
    length: int
    line: int
    last: bool
    rows: int = 0
    idle: Integers | None = None  # positions of the parsed rows that are not data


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
            _skip(stream, self.blocks[0].start)
            for block in self.blocks:
                yield block, _read(stream, block.length)

    def _columns(self, positions: Sequence[int], item: tuple[Block, bytes]) -> list[pa.Array]:
        block, text = item
        columns = _without(_parse(text, block, self.dialect, positions, self.file.shown), block.idle)
        return [
            plain_numbers(column, self.plain[position]) if position in self.plain else column
            for position, column in zip(positions, columns, strict=True)
        ]


@dataclass
class _Scanned:
    block: Block
    columns: list[pa.Array]
    marks: list[str | None]  # for each column: its decimal mark, "" if it needs none, or None if it stays text
    idle: Counter[str]


def read_delimited(file: File, options: ReadOptions, budget: int) -> Source:
    with file.stream() as stream:
        start = _read(stream, BLOCK_BYTES)
    # A cut inside a character would rule its encoding out.
    ends = start.rfind(b"\n") & ~1 if len(start) == BLOCK_BYTES else len(start)
    encoding = encoding_of(start[: ends if ends > 0 else None], options.encoding, file.shown)
    try:
        return _scan(file, encoding, options, budget)
    except UnicodeError:
        raise undecodable(encoding, file.shown) from None


def _scan(file: File, encoding: str, options: ReadOptions, budget: int) -> Source:
    with _open(file, encoding) as stream:
        start = _read(stream, BLOCK_BYTES)
        if len(start) == BLOCK_BYTES:
            start = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1] or _too_long(file.shown, 1)
    dialect = find_dialect(start, options, file.shown)
    width = len(dialect.names)

    blocks, held, held_bytes = [], [], 0
    marks: list[set[str | None]] = [set() for _ in range(width)]
    idle: Counter[str] = Counter()
    for scanned in in_order(partial(_scan_block, dialect, options, file.shown), _cut(file, encoding, dialect)):
        blocks.append(scanned.block)
        idle += scanned.idle
        for seen, mark in zip(marks, scanned.marks, strict=True):
            seen.add(mark)
        held_bytes += sum(column.get_total_buffer_size() for column in scanned.columns)
        held = [*held, scanned.columns] if held_bytes <= budget else []

    told = {position: seen - {""} for position, seen in enumerate(marks) if None not in seen}
    plain = {position: min(filter(None, seen), default=".") for position, seen in told.items() if len(seen) < 2}
    every = TextPart(file, encoding, dialect, blocks, plain)
    rows = sum(block.rows for block in blocks)
    hints = Counter({mark: rows * sum(seen == {mark} for seen in told.values()) for mark in ".,"})
    assumptions = [*([] if encoding == "utf-8" else [f"the text is in {encoding}"]), *dialect.assumptions]
    if hints[","] and not options.decimal:
        assumptions.append("the decimal mark is a comma")
    hints["."] += dialect.separator == ","
    source = Source(
        names=dialect.names,
        types=[pa.float64() if position in plain else pa.string() for position in range(width)],
        parts=[every],
        sizes=[rows],
        assumptions=[*assumptions, *left_out(idle)],
        hints=hints,
    )
    if held and rows:
        changed = [position for position, seen in enumerate(marks) if position not in plain and seen != {None}]
        return replace(source, parts=[_in_memory(held, every, changed, rows)])
    if encoding != "utf-8" or compression_of(file.path):  # such a file can only be read from its start
        return source
    runs = [blocks[first : first + BLOCKS_IN_PART] for first in range(0, len(blocks), BLOCKS_IN_PART)]
    sizes = [sum(block.rows for block in run) for run in runs]
    return replace(source, parts=[replace(every, blocks=run) for run in runs], sizes=sizes)


def _in_memory(held: list[list[pa.Array]], part: TextPart, changed: Sequence[int], rows: int) -> MemoryPart:
    """The `changed` columns were numbers in some blocks only, so their text is read again."""
    chunks = list(zip(*held, strict=True))
    if changed:
        for position, again in zip(changed, zip(*part.load(changed, rows), strict=True), strict=True):
            chunks[position] = again
    return MemoryPart([pieces[0] if len(pieces) == 1 else pa.chunked_array(pieces) for pieces in chunks])


def _open(file: File, encoding: str) -> pa.NativeFile:
    return pa.transcoding_input_stream(file.stream(), encoding, "utf-8")


def _read(stream: pa.NativeFile, size: int) -> bytes:
    text: bytes = stream.read(size)
    while len(text) < size and (more := stream.read(size - len(text))):
        text += more
    return text


def _skip(stream: pa.NativeFile, size: int) -> None:
    if stream.seekable():
        stream.seek(size)
    else:
        _read(stream, size)


def _too_long(shown: str, line: int) -> bytes:
    problem = f"a row is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes, or opens a quote that never closes"
    raise InputError(problem, shown, line)


def _lines(text: bytes) -> int:
    return text.count(b"\n") or text.count(b"\r")


def _cut(file: File, encoding: str, dialect: Dialect) -> Iterator[tuple[Block, bytes]]:
    start, line = dialect.start, dialect.lines + 1
    with _open(file, encoding) as stream:
        _skip(stream, start)
        text = _read(stream, BLOCK_BYTES)
        while more := _read(stream, BLOCK_BYTES):
            if length := dialect.whole_records(text):
                block = text[:length]
                yield Block(start, length, line, last=False), block
                start, line = start + length, line + _lines(block)
            elif len(text) >= limits.MAX_LINE_BYTES:
                _too_long(file.shown, line)
            text = text[length:] + more
    if (length := dialect.whole_records(text + b"\n")) <= len(text) and b'"' in text:
        problem = "a quote opens in this row and never closes; the file may be cut off"
        raise InputError(problem, file.shown, line + _lines(text[:length]))
    yield Block(start, len(text), line, last=True), text


def _scan_block(dialect: Dialect, options: ReadOptions, shown: str, item: tuple[Block, bytes]) -> _Scanned:
    block, text = item
    notes: list[str] = []
    columns = _parse(text, block, dialect, range(len(dialect.names)), shown, notes)
    idle, sorts = idle_rows(columns, dialect.names, block.last)
    sorts["closing total or note"] += len(notes)
    columns = _without(columns, idle)
    # Where no cell can hold a comma, 1.234 is not ambiguous.
    decimal = options.decimal or ("." if dialect.separator == "," and b'"' not in text else None)
    typed = [(column, None) if options.transpose else plain_column(column, decimal) for column in columns]
    block = replace(block, rows=len(columns[0]), idle=idle)
    return _Scanned(block, [column for column, _ in typed], [mark for _, mark in typed], sorts)


def _without(columns: list[pa.Array], idle: Integers | None) -> list[pa.Array]:
    if idle is None or not len(idle):
        return columns
    kept = np.delete(np.arange(len(columns[0])), idle)
    return [pick(column, kept) for column in columns]


def _parse(
    text: bytes, block: Block, dialect: Dialect, positions: Sequence[int], shown: str, notes: list[str] | None = None
) -> list[pa.Array]:
    """Every cell as text. Lines that are passed over are added to `notes`."""
    text = dialect.without_padding(text)
    if block.last:
        text, closing = dialect.split_footer(text)
        if notes is not None:
            notes += closing
    if not text or text.isspace():
        return [pa.nulls(0, pa.string()) for _ in positions]
    ragged: list[Any] = []

    def judge(row: Any) -> str:
        if not row.text.replace(dialect.separator, "").strip(' \t"'):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(position) for position in range(len(dialect.names))]
    wanted = [names[position] for position in positions]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            arrow_csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=True, invalid_row_handler=judge),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        try:
            text.decode()
        except UnicodeDecodeError as error:
            raise undecodable("UTF-8", shown, block.line + _lines(text[: error.start])) from None
        if not ragged:
            raise
        raise _ragged(ragged[0], text, block, dialect, shown) from None
    return [whole(column) for column in table.columns]


def _ragged(row: Any, text: bytes, block: Block, dialect: Dialect, shown: str) -> InputError:
    written = row.text.encode()
    found = re.search(rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(written), text)
    start = found.start() if found else 0
    if row.actual_columns > row.expected_columns:
        cause = f"quote any cell that holds {dialect.separator!r}, or set separator or header"
    elif block.last and not text[start + len(written) :].strip():
        cause = "the file may be cut off"
    else:
        cause = "fill the row up with empty cells, or set separator or header"
    problem = f"this row has {count(row.actual_columns, 'cell')} where the table has {row.expected_columns:,}; {cause}"
    return InputError(problem, shown, block.line + _lines(text[:start]))
