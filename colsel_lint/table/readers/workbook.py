"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from colsel_lint.errors import InputError, unknown
from colsel_lint.table import arrow
from colsel_lint.table.names import default_names
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.raw_table import RawTable, in_memory
from colsel_lint.table.readers.header import HEAD_ROWS, find_header, numeric_columns
from colsel_lint.table.readers.non_data import describe_non_data, non_data_rows, second_header, second_table_error
from colsel_lint.table.readers.python_cells import cell_text, column_from_cells
from colsel_lint.table.readers.workbook_xml import uncalculated_cells, without_long_empty_runs
from colsel_lint.table.stored_file import StoredFile
from colsel_lint.words import count, listing

_MOST_SUMMARY_ROWS = 5  # more rows of formulas than this, above or below the data, are data too
_LEAST_TABLE_SHARE = 0.25  # a sheet with less than this share of the largest one's cells is a cover or a page of notes


def read_workbook(file: StoredFile, options: ReadOptions) -> RawTable:
    content = file.read_all()
    is_zip = content.startswith(b"PK")
    with file.reporting_errors(CalamineError, ParseError, zipfile.BadZipFile):
        if is_zip:
            content = without_long_empty_runs(content, file)
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        except PasswordError:
            raise InputError("the workbook is protected by a password; save a copy without one", file.shown) from None
        sheet, assumptions = _choose_sheet(book, options.sheet, file.shown)
        grid: list[list[Any]] = sheet.to_python(empty_as_none=True)
        formulas = uncalculated_cells(content, sheet.name) if is_zip else []
    if len({row for _, row in formulas}) > _MOST_SUMMARY_ROWS:
        raise _uncalculated_error(formulas, file.shown)
    if not grid or sheet.start is None:
        raise InputError(f"the sheet {sheet.name!r} is empty", file.shown)
    table = _table_in(grid, sheet.start[0] + 1, formulas, options, file.shown)
    return replace(table, assumptions=[*assumptions, *table.assumptions])


def _table_in(
    grid: list[list[Any]], first_line: int, formulas: Sequence[tuple[str, int]], options: ReadOptions, shown: str
) -> RawTable:
    """The table among a sheet's cells. `formulas` are the cells whose value was never calculated."""
    head = [[cell_text(cell).strip() for cell in row] for row in grid[: HEAD_ROWS + int(options.header or 0)]]
    header = find_header(head, range(first_line, first_line + len(head)), options, shown)
    names = header.names or default_names(len(head[0]))
    rows = grid[header.first_row :]
    if not rows:
        raise InputError("the table has no rows", shown)
    columns = [column_from_cells(cells) for cells in zip(*rows, strict=True)]
    skipped, non_data = non_data_rows(columns, names, ends_table=not options.transpose)

    lines = first_line + header.first_row + np.arange(len(rows))
    numeric = [] if options.transpose else numeric_columns(head[header.first_row :])
    if (second := second_header(columns, numeric, skipped)) is not None:
        raise second_table_error(shown, int(lines[second]))
    if np.isin([row for _, row in formulas], np.delete(lines, skipped)).any():
        raise _uncalculated_error(formulas, shown)
    assumptions = [*header.assumptions, *describe_non_data(non_data)]
    return replace(in_memory(names, arrow.drop_rows(columns, skipped)), assumptions=assumptions)


def _uncalculated_error(formulas: Sequence[tuple[str, int]], shown: str) -> InputError:
    letters, row = formulas[0]
    return InputError(
        f"the sheet has {count(len(formulas), 'formula')} with no stored value, the first in cell {letters}{row}; "
        "open the workbook in Excel or LibreOffice, recalculate it and save it",
        shown,
    )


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
    visible_worksheet = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    sheets = [load(about.name) for about in book.sheets_metadata if (about.typ, about.visible) == visible_worksheet]
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise InputError("the workbook has no visible sheet with cells in it", shown)
    largest = max(sheet.height * sheet.width for sheet in filled)
    chosen = next(sheet for sheet in filled if sheet.height * sheet.width >= _LEAST_TABLE_SHARE * largest)
    others = [repr(sheet.name) for sheet in filled if sheet is not chosen]
    return chosen, [f"read the sheet {chosen.name!r}, not {listing(others, last='or')}"] if others else []
