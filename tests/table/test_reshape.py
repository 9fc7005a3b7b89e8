import numpy as np
import pandas as pd
import pytest
from table_support import assert_same, opened, orders, saved

from colsel_lint.errors import InputError
from colsel_lint.table.options import Join

FRAME = orders()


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
    assert "labels.csv has nothing for 1 row, which got missing values" in table.assumptions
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


@pytest.mark.parametrize(
    ("marker", "kind"),
    [("_delta_log/0.json", "Delta"), (".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
@pytest.mark.parametrize("named", ["", "data", "data/paid=true", "**/*.parquet"])
def test_table_formats_that_keep_old_rows_are_refused(tmp_path, marker, kind, named):
    FRAME.to_parquet(tmp_path / "data", partition_cols=["paid"])
    assert opened(tmp_path / named).rows
    (tmp_path / marker).parent.mkdir()
    saved(tmp_path, "{}", marker)
    with pytest.raises(InputError, match=f"{kind} table"):
        opened(tmp_path / named)


@pytest.mark.parametrize("genes", [5, 1_200])
def test_transposing_leaves_out_the_notes_on_genes(tmp_path, genes):
    counts = pd.DataFrame(np.random.default_rng(0).normal(9, 2, (genes, 6)).round(2)).add_prefix("s")
    notes = pd.DataFrame({"gene": [f"g{number}" for number in range(genes)], "chr": 7, "symbol": "abc"})
    table = opened(saved(tmp_path, notes.join(counts).to_csv(index=False)), transpose=True)
    assert table.assumptions == ("left out as notes on the features, not as rows: chr and symbol",)
    assert table.column("g3").tolist() == counts.iloc[3].tolist()
