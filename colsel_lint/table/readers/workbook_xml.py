"""What calamine does not tell about an .xlsx or .ods file: how far its sheets reach, and formulas without a value."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable
from xml.etree import ElementTree

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.stored_file import StoredFile

# calamine sets memory aside for the whole rectangle of a sheet, however few of its cells are filled. In a sheet that
# spans more cells than this, runs of empty rows and columns are shortened before calamine sees it.
_LARGE_SHEET_CELLS = 1_000_000
_LONGEST_EMPTY_RUN = 100
_LEAST_CELL_BYTES = 15  # no filled cell takes less XML than <c><v>1</v></c>
_EXCEL_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)>\s*<f\b[^>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*))?')
_EMPTY_ODS_ROWS = re.compile(rb'rows-repeated="\d{4,}"([^>]*>(?:\s*<table:table-cell[^>]*/>)*\s*</table:table-row>)')


def without_long_empty_runs(content: bytes, file: StoredFile) -> bytes:
    """The workbook, with stray cells far from its tables moved closer. A sheet that is still too large is refused."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    file.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
    changed = {}
    for name in archive.namelist():
        if name == "content.xml":
            xml = archive.read(name)
            if _open_document_cells(xml) > _LARGE_SHEET_CELLS:
                changed[name] = _EMPTY_ODS_ROWS.sub(rb'rows-repeated="%d"\1' % _LONGEST_EMPTY_RUN, xml)
                _check_cells(_open_document_cells(changed[name]), file)
        elif _EXCEL_SHEET.fullmatch(name) and _may_be_sparse(archive, name):
            changed[name] = _shrunk_excel_sheet(archive.read(name), file)
    if not changed:
        return content
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as rewritten:
        for name in archive.namelist():
            rewritten.writestr(name, changed.get(name) or archive.read(name))
    return copy.getvalue()


def uncalculated_cells(content: bytes, sheet: str) -> list[tuple[str, int]]:
    """The column letters and row number of each formula whose value was never stored, as when a program wrote it."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "xl/workbook.xml" not in archive.namelist():
        return []
    book = archive.read("xl/workbook.xml")
    xml = archive.read(_sheet_path(archive, book, sheet))
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet program to calculate them on loading.
    are_placeholders = b'fullCalcOnLoad="1"' in book and all(value == b"0" for *_, value in formulas)
    return [
        (letters.decode(), int(row))
        for letters, row, attributes, value in formulas
        if are_placeholders or not (value or b't="str"' in attributes)  # a text formula may give an empty string
    ]


def _sheet_path(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    entry = next(entry for entry in ElementTree.fromstring(book).iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(other.attrib["Target"] for other in links if other.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _check_cells(cells: int, file: StoredFile) -> None:
    if cells > limits.MAX_WHOLE_CELLS:
        problem = f"a sheet spans more than the limit of {limits.MAX_WHOLE_CELLS:,} cells"
        raise InputError(f"{problem}; delete stray cells far from the table, or save it as CSV", file.shown)


def _may_be_sparse(archive: zipfile.ZipFile, name: str) -> bool:
    """Whether a sheet spans many more cells than its XML could fill, or does not say how many it spans."""
    with archive.open(name) as member:
        stated = re.search(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"', member.read(4096))
    if not stated:
        return True
    cells = _column_number(stated[1]) * int(stated[2])
    could_be_filled = min(archive.getinfo(name).file_size // _LEAST_CELL_BYTES, limits.MAX_WHOLE_CELLS)
    return cells > max(_LARGE_SHEET_CELLS, could_be_filled)


def _shrunk_excel_sheet(xml: bytes, file: StoredFile) -> bytes:
    filled = _FILLED_CELL.findall(xml)
    columns = _renumbered(_column_number(letters) for letters in {letters for letters, _ in filled})
    rows = _renumbered(int(row) for _, row in filled)
    _check_cells(max(columns.values(), default=0) * max(rows.values(), default=0), file)
    if max(columns, default=0) * max(rows, default=0) <= _LARGE_SHEET_CELLS:
        return xml

    def moved(cell: re.Match[bytes]) -> bytes:
        reference = b'c r="%b%d' % (_column_letters(columns[_column_number(cell[1])]), rows[int(cell[2])])
        return reference + cell[0][cell.end(2) - cell.start() :]

    return _FILLED_CELL.sub(moved, xml)


def _renumbered(numbers: Iterable[int]) -> dict[int, int]:
    """The new number of each row or column that is in use."""
    new_numbers = {}
    previous = new_number = 0
    for number in sorted(set(numbers)):
        new_number += min(number - previous, _LONGEST_EMPTY_RUN)
        new_numbers[number] = new_number
        previous = number
    return new_numbers


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _column_letters(number: int) -> bytes:
    letters = b""
    while number:
        number, letter = divmod(number - 1, 26)
        letters = bytes([ord("A") + letter]) + letters
    return letters


def _open_document_cells(xml: bytes) -> int:
    """The number of cells that the largest sheet of an .ods file spans."""
    largest = 0
    for sheet in xml.split(b"</table:table>"):
        rows = sheet.split(b"<table:table-row")[1:]
        width = max(
            (_count_up_to_last_value(row, b"<table:table-cell", b"columns-repeated") for row in rows), default=0
        )
        height = _count_up_to_last_value(sheet, b"<table:table-row", b"rows-repeated")
        largest = max(largest, width * height)
    return largest


def _count_up_to_last_value(xml: bytes, element: bytes, repeat_attribute: bytes) -> int:
    """Counts rows or cells up to the last filled cell. One element may stand for many equal ones."""
    last_value = xml.rfind(b"office:value-type")
    if last_value < 0:
        return 0
    filled = xml[: xml.find(b">", last_value) + 1]
    repeats = re.findall(repeat_attribute + rb'="(\d{1,18})"', filled)
    return filled.count(element) + sum(int(times) - 1 for times in repeats)
