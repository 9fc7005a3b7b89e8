"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from colsel_lint.errors import InputError, unknown
from colsel_lint.table import limits
from colsel_lint.table.arrays import without
from colsel_lint.table.files import File
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import from_cells, spelled
from colsel_lint.table.readers.layout import HEAD_ROWS, default_names, find_header, first_row, idle_rows, left_out
from colsel_lint.table.source import Source, in_memory
from colsel_lint.words import listing


def read_workbook(file: File, options: ReadOptions) -> Source:
    content = io.BytesIO(file.unpacked())
    with file.failures(CalamineError, zipfile.BadZipFile, zlib.error, EOFError):
        if zipfile.is_zipfile(content):
            _check_size(file, zipfile.ZipFile(content))
        content.seek(0)
        try:
            book = CalamineWorkbook.from_filelike(content)
        except PasswordError:
            raise InputError("the workbook is protected by a password; save a copy without one", file.shown) from None
        sheet, assumptions = _choose_sheet(book, options.sheet, file.shown)
        grid: list[list[Any]] = sheet.to_python(empty_as_none=True)
    if not grid or sheet.start is None:
        raise InputError(f"the sheet {sheet.name!r} is empty", file.shown)

    head = [[spelled(cell).strip() for cell in row] for row in grid[: HEAD_ROWS + int(options.header or 0)]]
    numbers = range(sheet.start[0] + 1, sheet.start[0] + 1 + len(head))
    header = find_header(head, numbers, options, file.shown)
    names = default_names(len(head[0])) if header is None else head[header]
    first, skipped = first_row(head, numbers, header, options)
    rows = grid[first:]
    if not rows:
        raise InputError("the table has no rows", file.shown)
    columns = [from_cells(cells) for cells in zip(*rows, strict=True)]
    idle, sorts = idle_rows(columns, names, last=not options.transpose)
    return replace(in_memory(names, without(columns, idle)), assumptions=[*assumptions, *skipped, *left_out(sorts)])


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None, shown: str) -> tuple[CalamineSheet, list[str]]:
    def load(name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=False)

    names = book.sheet_names
    if wanted is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        name = str(wanted) if isinstance(wanted, str) and wanted in names else by_position.get(str(wanted))
        if name is None:
            raise InputError(f"{unknown('sheet', str(wanted), names)} (the sheets are {listing(names)})", shown)
        return load(name), []
    usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    sheets = [load(about.name) for about in book.sheets_metadata if (about.typ, about.visible) == usual]
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise InputError("the workbook has no visible sheet with cells in it", shown)
    # The first sheet, unless it is only a cover or a page of notes.
    largest = max(sheet.height * sheet.width for sheet in filled)
    chosen = next(sheet for sheet in filled if 4 * sheet.height * sheet.width >= largest)
    others = [repr(sheet.name) for sheet in filled if sheet is not chosen]
    return chosen, [f"read the sheet {chosen.name!r}, not {listing(others, last='or')}"] if others else []


def _check_size(file: File, archive: zipfile.ZipFile) -> None:
    names = archive.namelist()
    if "[Content_Types].xml" not in names and "content.xml" not in names:
        raise InputError("is a zip archive and no workbook; unpack it first", file.shown)
    file.check_unpacked(sum(member.file_size for member in archive.infolist()))
    # The reader sets memory aside for the whole rectangle, however few of its cells are filled.
    for name in names:
        if name == "content.xml":
            cells = max(map(_open_document_cells, archive.read(name).split(b"</table:table>")))
        else:
            cells = _excel_cells(archive, name) if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name) else 0
        if cells > limits.MAX_WHOLE_CELLS:
            problem = f"a sheet spans more than the limit of {limits.MAX_WHOLE_CELLS:,} cells"
            raise InputError(f"{problem}; delete stray cells far from the table, or save it as CSV", file.shown)


def _open_document_cells(sheet: bytes) -> int:
    def span(xml: bytes, element: bytes, repeated: bytes) -> int:
        filled = xml[: xml.find(b">", xml.rfind(b"office:value-type")) + 1] if b"office:value-type" in xml else b""
        return filled.count(element) + sum(int(times) - 1 for times in re.findall(repeated + rb'="(\d{1,18})"', filled))

    widths = (span(row, b"<table:table-cell", b"columns-repeated") for row in sheet.split(b"<table:table-row")[1:])
    return span(sheet, b"<table:table-row", b"rows-repeated") * max(widths, default=0)


def _excel_cells(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as member:
        stated = _cells(re.findall(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"', member.read(4096)))
    if 0 < stated <= limits.MAX_WHOLE_CELLS:
        return stated
    # The stated size also counts cells that are only formatted.
    return _cells(re.findall(rb'c r="([A-Z]+)(\d+)"[^>]*(?<!/)>', archive.read(name)))


def _cells(references: Sequence[tuple[bytes, bytes]]) -> int:
    letters = max({column for column, _ in references}, key=lambda column: (len(column), column), default=b"")
    columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return columns * max((int(row) for _, row in references), default=0)
