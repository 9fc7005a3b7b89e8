import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from table_support import assert_same, opened, orders

from colsel_lint.errors import InputError
from colsel_lint.table import limits

FRAME = orders()


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Orders of 2023"]}).to_excel(book, sheet_name="Cover", index=False)
        FRAME.to_excel(book, sheet_name="Orders", index=False, startrow=2)
        book.sheets["Orders"]["A1"] = "Orders by day"
        book.sheets["Orders"].append(["Total", None, 1, 2, 3])
    table = opened(path)
    assert_same(table, opened(FRAME))
    assert table.assumptions[0] == "read the sheet 'Orders', not 'Cover'"
    assert all(list(opened(path, sheet=sheet).columns) == ["About"] for sheet in ("Cover", 1, "1"))
    with pytest.raises(InputError, match="did you mean 'Orders'"):
        opened(path, sheet="orders ")


def workbook(tmp_path, rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for reference, value in cells.items():
        book.active[reference] = value
    book.save(path := tmp_path / "book.xlsx")
    return path


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy := path.with_stem("copy"), "w") as changed:
        for member in source.namelist():
            changed.writestr(member, source.read(member).decode().replace(old, new))
    return copy


ROWS = [["a", "b", "total"], *([row, row % 7, 2 * row] for row in range(20))]
FORMULAS = [ROWS[0], *([a, b, "=A2+B2"] for a, b, _ in ROWS[1:])]


def test_durations_are_seconds(tmp_path):
    rows = [["took", "n"], [datetime.timedelta(hours=30), 1], [datetime.time(0, 1, 30), 2], ["NA", 3]]
    np.testing.assert_array_equal(opened(workbook(tmp_path, rows)).column("took"), [108_000, 90, np.nan])


def test_formulas_without_values_are_named(tmp_path):
    path = workbook(tmp_path, FORMULAS)
    zeros = rewritten(path, "<v />", "<v>0</v>")  # as XlsxWriter leaves them
    for book in (path, zeros):
        with pytest.raises(InputError, match="20 formulas with no stored value, the first in cell C2"):
            opened(book)
    with pytest.raises(InputError, match="1 formula with no stored value, the first in cell B5"):
        opened(workbook(tmp_path, ROWS, B5="=A5"))


def test_formulas_with_values_or_outside_the_data_are_no_obstacle(tmp_path):
    assert opened(rewritten(workbook(tmp_path, FORMULAS), "<v />", "<v>7</v>")).columns["total"].low == 7
    assert opened(workbook(tmp_path, [*ROWS, ["Total", "=SUM(B2:B21)", "=SUM(C2:C21)"]])).rows == 20


def test_a_second_table_is_named(tmp_path):
    with pytest.raises(InputError, match=r"book.xlsx:24: a second table"):
        opened(workbook(tmp_path, [*ROWS, [], ["Costs"], ["fuel", "toll"], [5, 6], [7, 8]]))


def test_merged_header_cells(tmp_path):
    frame = pd.DataFrame(
        np.arange(40.0).reshape(10, 4) ** 2, columns=pd.MultiIndex.from_product([["height", "weight"], ["mean", "sd"]])
    )
    frame.rename_axis("id").to_excel(path := tmp_path / "book.xlsx")
    table = opened(path)
    assert (list(table.columns), table.rows) == (["id", "height mean", "height sd", "weight mean", "weight sd"], 10)


@pytest.mark.parametrize("stray", [{"A1048576": " "}, {"XFD1048576": " "}, {"B900000": "x"}])
def test_a_stray_cell_far_from_the_table(tmp_path, monkeypatch, stray):
    expected = opened(workbook(tmp_path, ROWS))
    monkeypatch.setattr(limits, "MAX_WHOLE_CELLS", 20_000)  # so the whole rectangle cannot have been read
    assert_same(opened(workbook(tmp_path, ROWS, **stray)), expected)


def test_a_stray_cell_far_from_an_open_document_table(tmp_path, monkeypatch):
    FRAME.to_excel(path := tmp_path / "near.ods", index=False, engine="odf")
    empty_rows = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    cell = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    stray = f"<table:table-row>{cell}</table:table-row>"
    monkeypatch.setattr(limits, "MAX_WHOLE_CELLS", 20_000)
    assert_same(opened(rewritten(path, "</table:table>", f"{empty_rows}{stray}</table:table>")), opened(FRAME))


def test_limits(tmp_path, monkeypatch):
    path = workbook(tmp_path, ROWS, **{f"{letter}A{10_000 * row}": 1 for row, letter in enumerate("ABCDEFGH", 1)})
    monkeypatch.setattr(limits, "MAX_WHOLE_CELLS", 20_000)
    with pytest.raises(InputError, match="spans more than the limit of 20,000 cells"):
        opened(path)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", " " * 100_000)
    with pytest.raises(InputError, match="unpacks to more than the limit of 100,000 bytes"):
        opened(path)
