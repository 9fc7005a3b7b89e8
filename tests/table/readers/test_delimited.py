import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_support import assert_same, opened, orders, saved

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.readers.delimited import text_blocks

FRAME = orders()
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines()


def written(frame=FRAME, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def spelled(**formats):
    return FRAME.assign(**{name: FRAME[name].map(form, na_action="ignore") for name, form in formats.items()})


def lines(*rows):
    return "\n".join(rows) + "\n"


SWAP = str.maketrans(".,", ",.")
SAVINGS = {
    "semicolons": written(sep=";"),
    "tabs": written(sep="\t"),
    "pipes": written(sep="|"),
    "aligned by spaces": written(sep=" ", quoting=csv.QUOTE_NONNUMERIC).replace(" ", "   "),
    "separator hint": "sep=;\n" + written(sep=";"),
    "decimal commas": written(sep=";", decimal=","),
    "quoted decimal commas": written(decimal=","),
    "grouped by commas": written(spelled(price="{:,.2f}".format, units="{:,}".format)),
    "grouped by points": written(
        spelled(price=lambda x: f"{x:,.2f}".translate(SWAP), units=lambda x: f"{x:,}".translate(SWAP)),
        sep=";", decimal=",",
    ),
    "grouped by spaces": written(spelled(price=lambda x: f"{x:,.2f}".replace(",", "\u202f"))),
    "grouped by apostrophes": written(spelled(price=lambda x: f"{x:,.2f}".replace(",", "'"))),
    "dollars": written(spelled(price="${:,.2f}".format)),
    "euros": written(spelled(price=lambda x: f"{x:.2f} €".translate(SWAP)), sep=";", decimal=","),
    "percentages": written(spelled(weight=lambda x: f"{100 * x:.1f}%")),
    "negatives in brackets": written(spelled(weight=lambda x: f"({-x})" if x < 0 else x)),
    "trailing minus": written(spelled(weight=lambda x: f"{-x}-" if x < 0 else x)),
    "full-width digits": written(spelled(units=lambda x: str(x).translate(dict(zip(b"012", "０１２", strict=True))))),
    "real minus": written(spelled(weight=lambda x: str(x).replace("-", "−"))),
    "whole numbers with a point": written(FRAME.astype({"units": float})),
    **{f"missing as {word}": written(FRAME.fillna({"price": -1}).astype({"price": str}).replace("-1.0", word))
       for word in ("NA", "n/a", "NULL", "None", "-", ".", "?", "#DIV/0!", "nan", " ")},
    **{f"dates as {form}": written(date_format=form)
       for form in ("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y",
                    "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d 02:00:00+02:00", "%m/%d/%Y %I:%M %p", "%Y%m%dT%H%M%S")},
    "shouted truths": CLEAN.replace("True", "TRUE").replace("False", "false"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("á", "a\u0301", 3),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled windows line ends": CLEAN.replace("\n", "\r\r\n"),
    "padded with NULs": CLEAN.replace("Oslo", "Oslo\0\0", 2),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace(",", " , "),
    "padded and quoted": written(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "titles": lines("Orders, 2023", "Exported by: accounts", "") + CLEAN,
    "titles filled up": lines("Orders,,,,,,", "Made on,2024-01-05,,,,,", ",,,,,,") + CLEAN,
    "comments": lines("# a, b, c, d, e, f, g") + CLEAN + "# the end\n",
    "units": lines(HEADER, ",,EUR,kg,pieces,,", *LINES),
    "empty rows": lines(HEADER, "", *LINES[:9], ",,,,,,", "  ", *LINES[9:], ",,,,,,", ""),
    "repeated header": lines(HEADER, *LINES[:9], HEADER, *LINES[9:]),
    "total": CLEAN + "Total,,5.5,6.5,7,,\n",
    "notes": CLEAN + lines("", "Source: accounts, 2024"),
    "notes filled up": CLEAN + lines(",,,,,,", "Source: accounts,,,,,,"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": lines(HEADER, *(line + "," for line in LINES)),
    "trailing separator in the header": lines(HEADER + ",", *LINES),
}  # fmt: skip


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_saving_reads_as_the_frame_it_came_from(tmp_path, stream, monkeypatch, saving):
    path = saved(tmp_path, SAVINGS[saving])
    assert_same(opened(path), opened(FRAME))
    stream()
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 1_000)
    monkeypatch.setattr(text_blocks, "_BYTES_PER_COLUMN", 1)
    assert_same(opened(path), opened(FRAME))


def test_packed_text(tmp_path):
    assert_same(opened(saved(tmp_path, gzip.compress(CLEAN.encode()), "table.CSV.gz")), opened(FRAME))


def test_assumptions_are_listed(tmp_path):
    text = "Orders\n" + written(sep=";", decimal=",", date_format="%d/%m/%Y") + ";;;;;;\n"
    assert set(opened(saved(tmp_path, text.encode("cp1252"))).assumptions) == {
        "the text is in cp1252",
        "cells are separated by ';'",
        "the decimal mark is a comma",
        "the names are on line 2, below 1 line of titles",
        "left out 1 empty row",
        "day: dates are day-first",
    }
    assert opened(saved(tmp_path, CLEAN)).assumptions == ()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["é", "€", "µg/m³", "°C ±½", "Größe", "“ÀÉÎ”", "§¶©®™†"])
@pytest.mark.parametrize("rows", [1, 400])
def test_encodings_are_told_apart(tmp_path, encoding, label, rows):
    table = opened(saved(tmp_path, ("unit,x\n" + f"{label},1\n" * rows).encode(encoding)))
    assert table.columns["unit"].levels == (label,)


def test_a_given_encoding_is_used(tmp_path):
    table = opened(saved(tmp_path, "город,x\nОмск,1\n".encode("cp1251")), encoding="windows-1251")
    assert table.columns["город"].levels == ("Омск",)


def test_names_are_tidied(tmp_path):
    table = opened(saved(tmp_path, ", a ,a,a.1,\n0,1,2,3,4\n1,5,6,7,9\n"))
    assert list(table.columns) == ["Unnamed: 0", "a", "a.2", "a.1", "Unnamed: 4"]
    assert [column.unnamed for column in table.columns.values()] == [True, False, False, False, False]


def test_row_names_without_a_header_cell_do_not_shift_the_names(tmp_path):
    table = opened(saved(tmp_path, '"a" "b"\n"r1" 1 2\n"r2" 3 4\n"r3" 5 7\n'))
    assert table.columns["Unnamed: 0"].unnamed
    assert table.column("b").tolist() == [2, 4, 7]


@pytest.mark.parametrize("names", ["0,1,2", "2021,2022,2023", "7157,1956,4609", "400.5,401.0,401.5"])
def test_numbers_can_be_names(tmp_path, names):
    table = opened(saved(tmp_path, lines(names, "0.5,1.25,7.5", "0,1,2" if names == "0,1,2" else "3.5,1.5,2.5")))
    assert (list(table.columns), table.rows) == (names.split(","), 2)


def test_a_row_of_labels_may_equal_the_header(tmp_path):
    assert opened(saved(tmp_path, lines("a,b", "a,b", "b,a", "a,b"))).rows == 3


def test_header_can_be_set(tmp_path):
    table = opened(saved(tmp_path, lines(*LINES)), header=0)
    assert (list(table.columns)[:2], table.rows) == (["column_1", "column_2"], 60)
    assert_same(opened(saved(tmp_path, "a,b,c,d,e,f,g\n\n" + CLEAN), header=3), opened(FRAME))


def test_one_column(tmp_path):
    table = opened(saved(tmp_path, lines("full name", "Ada King", "Al Khwarizmi", "Emmy Noether")))
    assert (list(table.columns), table.rows) == (["full name"], 3)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "table.csv: the file is empty"),
        ("\n \n", {}, "table.csv: the file is empty"),
        (HEADER, {}, "table.csv: the table has no rows"),
        (CLEAN[:-25], {}, r"table.csv:61: this row has \d cells where the table has 7; the file may be cut off"),
        ('a,b\n1,"x"\n2,"cut of', {}, "table.csv:3: a quote opens in this row and never closes"),
        ('a,b\n1,"x\ny"\n2,z\n3,x,y\n4,z\n', {}, "table.csv:5: this row has 3 cells where the table has 2; quote any"),
        ("x\n1,5\n2,5\n3,5\n", {"header": 1}, "this row has 2 cells where the table has 1"),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, "set encoding"),
        (lines(*LINES), {}, "table.csv:1: numbers stand where the names .* set header"),
        (CLEAN, {"header": 900}, "header is 900"),
        (CLEAN, {"separator": "::"}, "one ASCII character"),
        (CLEAN, {"encoding": "klingon"}, "unknown encoding"),
        (CLEAN, {"decimal": ";"}, "decimal must be"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, r"table.csv:\d+: the text is not valid UTF-8.*set encoding"),
        (CLEAN.encode("utf-16")[:-1], {}, "encoding"),
        (bytes(range(256)) * 9, {}, "not text|not a table"),
        ("a;b\n1,234;x\n2,500;y\n", {}, "column 'a' holds '1,234'.*set decimal"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", {}, "column 'a' holds '01/02/2024'.*set date_order"),
    ],
)
def test_bad_input_gets_one_clear_message(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        opened(saved(tmp_path, content), **options)


def test_settings_settle_what_is_ambiguous(tmp_path):
    path = saved(tmp_path, "a;b\n1,234;01/02/1970\n2,500;03/01/1970\n")
    table = opened(path, decimal=",", date_order="day-first")
    assert (table.column("a").tolist(), table.column("b").tolist()) == ([1.234, 2.5], [31, 2])
    table = opened(path, decimal=".", date_order="month-first")
    assert (table.column("a").tolist(), table.column("b").tolist()) == ([1234, 2500], [1, 59])


@pytest.mark.parametrize("kept_bytes", [0, 1 << 30])
def test_types_that_change_late(tmp_path, stream, kept_bytes):
    stream(kept_bytes)
    early = [f"{row + 10**9},{row},,{row % 9},{10_000 + row % 7}" for row in range(1_500)]
    late = [f"12.5,{'oops' if row == 7 else row},{row},g{row % 3},0{2_000 + row % 5}" for row in range(1_500)]
    table = opened(saved(tmp_path, lines("fraction,stray,empty,labels,zip", *early, *late)))
    columns = table.columns
    assert table.column("fraction")[-1] == 12.5
    assert (columns["stray"].kind, columns["stray"].stray_rows, columns["stray"].stray_examples) == (
        "numeric",
        (1508,),
        ("oops",),
    )
    assert (columns["empty"].kind, columns["empty"].missing) == ("numeric", 1_500)
    assert columns["labels"].levels == (*"012345678", "g0", "g1", "g2")
    assert columns["zip"].levels[0] == "02000"


def test_floats_round_trip(tmp_path):
    bits = np.random.default_rng(0).integers(0, 2**63, 3_000).view(np.float64)
    values = bits[np.isfinite(bits)]
    for mark, tail in ((".", ""), (",", ""), (".", "1;stray\n")):
        text = "n;x\n" + "".join(f"1;{value!r}\n".replace(".", mark) for value in values.tolist()) + tail
        np.testing.assert_array_equal(opened(saved(tmp_path, text)).column("x")[: len(values)], values)


@settings(max_examples=60)
@given(st.lists(st.text('ab,"\n 5', max_size=6), min_size=1, max_size=40), st.booleans())
def test_blocks_end_where_rows_end(tmp_path_factory, cells, inches):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([("n", "cell"), *((n, f"x{cell}x") for n, cell in enumerate(cells))])
    text = out.getvalue().replace("\n", '\n-1,5" nail\n' if inches else "\n", 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_blocks, "BLOCK_BYTES", 1)
        patch.setattr(text_blocks, "_BYTES_PER_COLUMN", 9)
        table = opened(saved(tmp_path_factory.mktemp("blocks"), text), categorical=["cell"], separator=",")
    levels = table.columns["cell"].levels
    assert [levels[int(code)] for code in table.column("cell")] == [row[1] for row in csv.reader(io.StringIO(text))][1:]


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="column 'b' holds a cell longer than the limit of 1,048,576 bytes"):
        opened(saved(tmp_path, "a,b\n1," + "x" * (limits.MAX_CELL_BYTES + 1)))
    with pytest.raises(InputError, match="100,001 columns, and the limit is 100,000"):
        opened(saved(tmp_path, lines(",".join(["a"] * 100_001), ",".join(["1"] * 100_001))))
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 10_000)
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 10_000)
    for text, line in (("x" * 50_000, 1), ('a,b\n1,2\n3,"' + "x\n" * 25_000, 3)):
        with pytest.raises(InputError, match=f":{line}: a row is longer than the limit"):
            opened(saved(tmp_path, text))


def test_files_are_read_without_pandas(tmp_path):
    FRAME.to_parquet(tmp_path / "table.parquet")
    saved(tmp_path, SAVINGS["grouped by points"], "points.csv")
    saved(tmp_path, SAVINGS["dates as %d-%b-%y"] + f"x,y,z,1,{2**60},,\n,,,,,,\n", "dates.csv")
    program = """
import pathlib, sys
from colsel_lint.table import limits
from colsel_lint.table.open import open_table
limits.SAMPLE_ROWS = 10
for limits.KEPT_BYTES in (0, 1 << 30):
    for path in pathlib.Path().iterdir():
        table = open_table(path, shown="", categorical=["weight"], max_rows=50)
        table.rare, table.inputs(), open_table(path, shown="", like=table)
print(sorted({"pandas", "scipy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).strip() == "[]"


@pytest.mark.parametrize("cell", ['say "hi", twice', '5"', '"a"', 'a", "b', '{"k": "v"}', "C:\\dir,\\"])
@pytest.mark.parametrize("backslashes", [True, False])
def test_quotes_are_escaped_either_way(tmp_path, stream, monkeypatch, cell, backslashes):
    escaped = cell.replace('"', '\\"' if backslashes and '"' in cell else '""')
    path = saved(tmp_path, "n,note,m\n" + "1,plain,2\n" * 300 + f'3,"{escaped}",4\n5,"x, y",6\n' + "7,plain,8\n" * 300)
    stream()
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 1_000)
    monkeypatch.setattr(text_blocks, "_BYTES_PER_COLUMN", 1)
    table = opened(path)
    assert (set(table.columns["note"].levels), table.rows) == ({"plain", cell, "x, y"}, 602)
    assert opened(saved(tmp_path, f'n,note\n1,"{escaped}"\n')).columns["note"].levels == (cell,)


@pytest.mark.parametrize("kept_bytes", [0, 1 << 30])
@pytest.mark.parametrize(
    "late", ["2024-03-01 10:30:00.25", "2024-03-01T10:30:00+02:00", "1 Mar 2024", "soon", "NA", ""]
)
def test_iso_dates_that_change_their_form_late(tmp_path, stream, kept_bytes, late):
    frame = pd.DataFrame({"day": ["2024-02-29"] * 6_000 + [late] * 1_400, "n": 10**12})
    expected = opened(frame)
    stream(kept_bytes)
    assert_same(opened(saved(tmp_path, written(frame))), expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["city", "place"])
def test_the_encoding_is_not_judged_on_half_a_character(tmp_path, monkeypatch, encoding, name):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1_000)
    table = opened(saved(tmp_path, (f"n,{name}\n" + "1,Bogotá\n" * 400).encode(encoding)))
    assert table.columns[name].levels == ("Bogotá",)


def test_a_row_may_be_longer_than_a_piece_of_a_block(tmp_path, stream):
    stream()
    table = opened(saved(tmp_path, lines("x,note", *["1.5,short"] * 50, "2.5," + "long" * 5_000, "3.5,short")))
    assert (table.rows, table.columns["x"].high, table.columns["note"].counts) == (52, 3.5, (1, 51))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_fault_in_a_late_block_names_its_line(tmp_path, stream, line_end):
    stream()
    text = lines("x,y", *["1.5,2.5"] * 20_000, "1,2,3", "4,5").replace("\n", line_end)
    with pytest.raises(InputError, match=":20002: this row has 3 cells where the table has 2; quote"):
        opened(saved(tmp_path, text))


def test_a_point_before_three_digits_is_decimal_if_nothing_says_otherwise(tmp_path):
    table = opened(saved(tmp_path, "a;b\n1.234;x\n2.500;y\n"))
    assert table.column("a").tolist() == [1.234, 2.5]
    assert "a: a point before three digits is the decimal mark" in table.assumptions
