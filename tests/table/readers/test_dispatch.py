import gzip
import hashlib
import pickle
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from table_support import assert_same, opened, orders, saved

from colsel_lint.errors import InputError
from colsel_lint.table import limits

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
    "table.orc": FRAME.to_orc,
    "table.csv.zip": lambda path: FRAME.to_csv(path, index=False),
    "table.csv.xz": lambda path: FRAME.to_csv(path, index=False),
    "table.parquet.gz": lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())),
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


def zipped(tmp_path, members):
    with zipfile.ZipFile(path := tmp_path / "download.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_the_one_table_in_an_archive_is_found(tmp_path):
    beside = {"README.md": "x", "codebook.txt": "x", "__MACOSX/._t.csv": "x"}
    FRAME.to_excel(tmp_path / "t.xlsx", index=False)
    for name, content in (
        ("d/t.csv", FRAME.to_csv(index=False)),
        ("t.parquet", FRAME.to_parquet()),
        ("t.xlsx", (tmp_path / "t.xlsx").read_bytes()),
    ):
        assert_same(opened(zipped(tmp_path, {**beside, name: content})), opened(FRAME))
    with pytest.raises(InputError, match=r"holds train.csv and test.csv; unpack it"):
        opened(zipped(tmp_path, {"train.csv": "a\n1", "test.csv": "a\n2"}))


def test_the_content_counts_for_more_than_the_suffix(tmp_path):
    text = FRAME.to_csv(index=False).encode()
    for name, content in (
        ("t.xls", text),
        ("t.csv.gz", text),
        ("t.csv", gzip.compress(text)),
        ("t.csv", FRAME.to_orc()),
    ):
        assert_same(opened(saved(tmp_path, content, name)), opened(FRAME))
    assert all(opened(saved(tmp_path, f"{name},b\n1,2\n")).rows == 1 for name in ("PAR1", "ORCID", "PARENT"))


def test_a_format_that_is_not_read_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        FRAME.to_sql("orders", database)
    np.save(tmp_path / "x.npy", np.ones(3))
    np.savez(tmp_path / "x.npz", np.ones(3))
    saved(tmp_path, pickle.dumps(FRAME), "frame.bin")
    saved(tmp_path, gzip.compress(b"X\n\0\0\0\3"), "x.rds")
    saved(tmp_path, FRAME.to_html(), "export.xls")
    saved(tmp_path, "version https://git-lfs.github.com/spec/v1\n", "large.parquet")
    with tarfile.open(tmp_path / "x.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "x.npy", "x.npy")
    expected = {"shop.db": "SQLite", "x.npy": "NumPy", "x.npz": "NumPy", "frame.bin": "pickle", "x.rds": "R data"}
    for name, what in (
        expected | {"export.xls": "HTML", "large.parquet": "Git LFS", "x.tar.gz": "tar archive"}
    ).items():
        with pytest.raises(InputError, match=f"{what}.*does not read"):
            opened(tmp_path / name)


def test_the_limit_on_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacks to more than the limit of 100,000 bytes"):
        opened(saved(tmp_path, gzip.compress(b"{}\n" * 50_000), "big.jsonl.gz"))
