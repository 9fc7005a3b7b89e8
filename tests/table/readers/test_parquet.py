import datetime
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_support import assert_same, opened, orders, saved

from colsel_lint.table.readers import parquet

FRAME = orders()


def test_parquet_with_repeated_dotted_and_nested_columns(tmp_path, stream, monkeypatch):
    columns = [pa.array([1, 2]), pa.array([3, 4]), pa.array([{"b": 1}, {"b": 2}]), pa.array([5, 6])]
    pq.write_table(pa.table(columns, names=["x", "x", "a", "a.b"]), path := tmp_path / "table.parquet")
    monkeypatch.setattr(parquet, "_MOST_FIELDS_AT_ONCE", 1)
    held = opened(path)
    stream()
    streamed = opened(path)
    streamed.held = []
    for table in (held, streamed):
        values = [table.column(name).tolist() for name in ("x", "x.1", "a.b", "a.b.1")]
        assert values == [[1, 2], [3, 4], [1, 2], [5, 6]]


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(tmp_path, stream, encoding):
    FRAME.to_parquet(path := tmp_path / "t.parquet", use_dictionary=["city"], column_encoding={"order": encoding})
    assert_same(opened(path), expected := opened(FRAME))
    stream()
    assert_same(opened(path), expected)


def test_int96_dates_keep_their_year(tmp_path):
    ends = pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(1970, 1, 2)], pa.timestamp("us"))
    pq.write_table(
        pa.table({"end": ends}),
        path := tmp_path / "t.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    assert opened(path).column("end").tolist() == [(datetime.date.max - datetime.date(1970, 1, 1)).days, 1]


def test_the_date_infinity_is_counted_as_infinite():
    days = pa.array([2**31 - 1, 5, -(2**31) + 1], pa.int32()).cast(pa.date32())
    column = opened(pa.table({"end": days})).columns["end"]
    assert (column.infinite, column.low, column.high) == (2, 5, 5)


@pytest.mark.parametrize("suffix", ["parquet", "feather", "orc"])
def test_structs_are_flattened_as_json_objects_are(tmp_path, stream, suffix):
    records = [
        {"id": row, "at": {"city": "ab"[row % 2], "geo": {"lat": row / 4}} if row % 5 else None}
        for row in range(1, 700)
    ]
    expected = opened(saved(tmp_path, json.dumps(records), "t.json"))
    assert list(expected.columns) == ["id", "at.city", "at.geo.lat"]
    getattr(pd.DataFrame(records), f"to_{suffix}")(path := tmp_path / f"t.{suffix}")
    assert_same(opened(path), expected)
    stream()
    assert_same(opened(path), expected)


def test_numbers_that_pandas_saved_as_categories_stay_categories(tmp_path):
    pd.DataFrame({"zone": pd.Categorical([10, 9, 9]), "n": [1, 2, 3]}).to_parquet(path := tmp_path / "t.parquet")
    assert [column.levels for column in opened(path).columns.values()] == [("9", "10"), ()]


def test_decimals_ignore_the_decimal_comma_of_other_columns():
    table = opened(pa.table({"exact": [Decimal("1.234"), Decimal("2.500")], "typed": ["1,5", "2,25"]}))
    assert table.column("exact").tolist() == [1.234, 2.5]


def test_text_that_could_be_dates_in_either_order_stays_text(tmp_path):
    pq.write_table(pa.table({"day": ["03/01/1970", "04/01/1970"]}), path := tmp_path / "t.parquet")
    table = opened(path)
    assert table.columns["day"].kind == "text"
    assert "set date_order" in table.assumptions[0]
    assert opened(path, date_order="day-first").column("day").tolist() == [2, 3]


def test_an_extension_type_is_read_as_what_it_stores(tmp_path):
    pd.DataFrame({"band": pd.interval_range(0, 3)}).to_parquet(path := tmp_path / "t.parquet")
    assert opened(path).column("band.right").tolist() == [1, 2, 3]
