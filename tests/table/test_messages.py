"""Input that cannot be read gets one message that names the cause."""

import os

import pandas as pd
import pytest
from table_support import opened, saved

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.options import Join


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "t.csv:3: .* fill the row up"),
        ("t.csv", "a,b\n1,2\n", {"date_order": "iso"}, "date_order must be"),
        ("t.csv", "a,b\n1,2\n", {"max_rows": 0}, "must be at least 1"),
        ("t.csv", "a,b\n1,é\n", {"encoding": "ascii"}, "not valid ascii"),
        ("t.csv", "gene\nTP53\nEGFR\n", {"transpose": True}, "no rows once it is transposed"),
        ("t.json", '[{"a": "é"}]', {"encoding": "ascii"}, "not valid ascii"),
        ("t.json", '[\n// note\n{"a": 1}\n]', {}, "t.json:2: .* look for a comment"),
        ("t.json", '{"a": ' + "1" * 5_000 + "}", {}, "too many digits"),
        ("t.json", "[[1, 2], [3]]", {}, "row 2 has 1 values where the table has 2"),
        ("t.json", "{}", {}, "no columns"),
    ],
)
def test_a_file(tmp_path, name, content, options, message):
    with pytest.raises(InputError, match=message):
        opened(saved(tmp_path, content, name), **options)


def test_an_address_of_another_kind():
    with pytest.raises(InputError, match="only s3:// and gs://"):
        opened("ftp://example.invalid/t.csv")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "t.csv")
    with pytest.raises(InputError, match="is a pipe or a device"):
        opened(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [([], {}, "no visible sheet with cells"), ([], {"sheet": 1}, "is empty"), (["a", "b"], {}, "no rows")],
)
def test_a_workbook_without_data(tmp_path, columns, options, message):
    pd.DataFrame(columns=columns).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "t.xlsx", **options)


@pytest.mark.parametrize(("header", "message"), [("gene,s1,s2", "read it with transpose"), ("a,b,c", "unknown column")])
def test_a_join_without_its_key(tmp_path, header, message):
    join = Join(saved(tmp_path, "sample,y\ns1,0\ns2,1\n", "labels.csv"), "sample")
    with pytest.raises(InputError, match=message):
        opened(saved(tmp_path, f"{header}\nTP53,1.5,2.5\nEGFR,3.5,0.5\n"), join=join)


def test_too_many_cells_to_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_CELLS", 3)
    with pytest.raises(InputError, match="more than 3 cells"):
        opened(saved(tmp_path, "[[1, 2], [3, 4]]", "t.json"))
