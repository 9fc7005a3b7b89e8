import gzip
import hashlib
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from table_support import assert_same, opened, orders, saved

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.options import Join

FRAME = orders()


def write_stream(path):
    table = pa.table(FRAME)
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)


WRITERS = {
    "table.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_axis(FRAME.index[::-1].to_list()).to_parquet,
    "parquet-without-a-suffix": FRAME.to_parquet,
    "polars.parquet": pl.from_pandas(FRAME).write_parquet,
    "table.feather": lambda path: FRAME.to_feather(path, chunksize=7),
    "polars.arrow": pl.from_pandas(FRAME).write_ipc,
    "stream.arrows": write_stream,
    "table.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "offset.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=2),
    "table.ods": lambda path: FRAME.to_excel(path, index=False, engine="odf"),
    "table.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "table.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "table.json": lambda path: FRAME.to_json(path, orient="records", indent=2, date_format="iso"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_reads_as_the_frame_it_came_from(tmp_path, stream, name):
    WRITERS[name](path := tmp_path / name)
    table = opened(path)
    assert_same(table, opened(FRAME))
    assert [(read.path, read.sha256) for read in table.inputs()] == [
        (name, hashlib.sha256(path.read_bytes()).hexdigest())
    ]
    stream()
    assert_same(opened(path), table)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_off_says_so(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-45])
    with pytest.raises(InputError, match=f"^{name}.*cut off") as caught:
        opened(path)
    assert str(tmp_path) not in str(caught.value)


@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pa.record_batch,
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pd.DataFrame.convert_dtypes,
    ],
)
def test_frames_of_other_libraries(make):
    assert_same(opened(make(FRAME)), opened(FRAME))


def test_polars_categories_are_labels():
    frame = pl.DataFrame({"x": pl.Series(["2", "1", None], dtype=pl.Categorical)})
    assert opened(frame).columns["x"].levels == ("1", "2")


def test_what_is_no_table_is_refused(tmp_path):
    for source, message in (
        ([1, 2], "a list is no table"),
        (FRAME.price, "a Series is no table"),
        (FRAME[:0], "no rows"),
        (FRAME[[]], "no columns"),
        (tmp_path / "absent.csv", "absent.csv: no such file"),
        (tmp_path, "holds no Parquet file"),
        (tmp_path / "*.csv", "no file matches"),
    ):
        with pytest.raises(InputError, match=message):
            opened(source)


def test_stata(tmp_path):
    frame = FRAME.drop(columns="paid").astype({"city": "category"})
    frame.to_stata(path := tmp_path / "table.dta", write_index=False, version=118, convert_dates={"day": "td"})
    assert_same(opened(path), opened(frame))
    with pytest.raises(InputError, match="cut off"):
        opened(saved(tmp_path, path.read_bytes()[:5_000], "cut.dta"))


def test_sas_transport_files_keep_their_zeros(tmp_path):
    frame = pd.DataFrame({"X": [0, 1.5, np.nan, 4], "LABEL": ["alpha", "beta", "alpha", "gamma"]})
    pyreadstat.write_xport(frame, path := tmp_path / "table.xpt", file_format_version=5)
    assert_same(opened(path), opened(frame))
    for name in ("cut.xpt", "other.sas7bdat"):
        with pytest.raises(InputError, match="cut off"):
            opened(saved(tmp_path, path.read_bytes()[:-9], name))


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


def test_json_records_may_differ(tmp_path):
    records = [{"a": 1, "at": {"x": 2}, "id": 2**63 + 1}, {"at": None, "id": 2**63, "a": "2.5"}, {"late": True}]
    table = opened(saved(tmp_path, "\n\n".join(map(json.dumps, records)), "table.ndjson"))
    assert list(table.columns) == ["a", "at.x", "id", "late"]
    np.testing.assert_array_equal(
        table.sample.matrix(["a", "id"])[np.argsort(table.sample.rows)], [[1, 1], [2.5, 0], [np.nan] * 2]
    )
    for text, message in (('{"a": 1}\n[1]', ":2: each record must be"), ("[" * 100_000, "nested too deeply")):
        with pytest.raises(InputError, match=message):
            opened(saved(tmp_path, text, "bad.jsonl"))


def test_a_folder_of_parquet_files_with_partitions(tmp_path):
    frame = FRAME.sort_values("paid", kind="stable")
    frame.to_parquet(tmp_path / "orders", partition_cols=["paid"], index=False)
    saved(tmp_path / "orders", "", "_SUCCESS")
    table = opened(tmp_path / "orders")
    assert_same(table, opened(frame))
    assert [read.path.rpartition("/")[0] for read in table.inputs()] == ["orders/paid=false", "orders/paid=true"]


def test_a_glob_stacks_files_whose_columns_differ_in_order_and_type(tmp_path):
    FRAME[:3].astype({"units": str}).to_parquet(tmp_path / "part.2.parquet")
    FRAME[3:].iloc[:, ::-1].to_csv(tmp_path / "part.10.csv", index=False)
    assert_same(opened(tmp_path / "part.*"), opened(FRAME))
    FRAME.drop(columns="city").to_csv(tmp_path / "part.11.csv", index=False)
    with pytest.raises(InputError, match=r"part.11.csv: only one of this file and part.2.parquet has city"):
        opened(tmp_path / "part.*")


def test_parquet_with_repeated_dotted_and_nested_columns(tmp_path, stream):
    columns = [pa.array([1, 2]), pa.array([3, 4]), pa.array([{"b": 1}, {"b": 2}]), pa.array([5, 6])]
    pq.write_table(pa.table(columns, names=["x", "x", "a", "a.b"]), path := tmp_path / "table.parquet")
    stream()
    table = opened(path)
    table.held = []
    assert [table.column(name).tolist() for name in ("x", "x.1", "a.b")] == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_transpose(tmp_path, suffix):
    turned = FRAME.astype(object).set_index("order").T.rename_axis("order")
    (turned.to_csv if suffix == ".csv" else turned.to_excel)(path := tmp_path / f"table{suffix}")
    assert_same(opened(path, transpose=True), opened(FRAME))


def test_join_adds_labels_by_key(tmp_path, stream):
    genes = saved(tmp_path, "gene,101,102,103\ntp53,1.5,2.5,4\ntotal,3,2,1\n")
    labels = saved(tmp_path, "sample;class\n103;sick\n101.0;well\n999;other\n", "labels.csv")
    table = opened(genes, transpose=True, join=Join(labels, "sample"))
    expected = {"sample": [101, 102, 103], "tp53": [1.5, 2.5, 4], "total": [3, 2, 1], "class": ["well", None, "sick"]}
    assert_same(table, opened(pd.DataFrame(expected)))
    assert "labels.csv has nothing for 1 row, which got gaps" in table.assumptions
    assert [read.path for read in table.inputs()] == ["table.csv", "labels.csv"]

    stream()
    frame = orders(900)
    frame.drop(columns="paid").to_parquet(tmp_path / "x.parquet")
    frame[["order", "paid"]][::-1].to_csv(tmp_path / "y.csv", index=False)
    assert_same(opened(tmp_path / "x.parquet", join=Join(tmp_path / "y.csv", "order")), opened(frame))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("id,y\n1,a\n1,b\n", "labels.csv: row 2 repeats the id"),
        ("id,y\n8,a\n", "no id of this table occurs in labels.csv"),
        ("Id,y\n1,a\n", "labels.csv: unknown column to join on 'id'; did you mean 'Id'"),
    ],
)
def test_a_join_that_does_not_fit(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        opened(saved(tmp_path, "id,x\n1,2\n"), join=Join(saved(tmp_path, labels, "labels.csv"), "id"))


def test_a_stray_cell_far_from_an_open_document_table(tmp_path):
    FRAME[:2].to_excel(tmp_path / "near.ods", index=False, engine="odf")
    gap = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    row = '<table:table-row><table:table-cell table:number-columns-repeated="80"/>{}</table:table-row></table:table>'
    for name, cell in (
        ("far.ods", '<table:table-cell office:value-type="float" office:value="1"/>'),
        ("blank.ods", ""),
    ):
        with zipfile.ZipFile(tmp_path / "near.ods") as near, zipfile.ZipFile(tmp_path / name, "w") as changed:
            for member in near.namelist():
                changed.writestr(member, near.read(member).decode().replace("</table:table>", gap + row.format(cell)))
    assert opened(tmp_path / "blank.ods").rows == 2
    with pytest.raises(InputError, match="spans more than the limit"):
        opened(tmp_path / "far.ods")


def test_limits_of_formats_that_are_read_whole(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["XFD1048576"] = "a", 1, 2
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="spans more than the limit of 50,000,000 cells"):
        opened(tmp_path / "far.xlsx")
    book.active["XFD1048576"].value, book.active["XFD1048576"].number_format = None, "0.0"
    book.save(tmp_path / "formatted.xlsx")
    assert opened(tmp_path / "formatted.xlsx").rows == 1

    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "formatted.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", " " * 100_000)
    for path in (tmp_path / "formatted.xlsx", saved(tmp_path, gzip.compress(b"{}\n" * 50_000), "big.jsonl.gz")):
        with pytest.raises(InputError, match="unpacks to more than the limit of 100,000 bytes"):
            opened(path)
