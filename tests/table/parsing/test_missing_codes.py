import numpy as np
import pandas as pd
import pytest
from table_support import assert_same, opened, orders, saved


@pytest.mark.parametrize("code", [-999, -999.0, "-999"])
def test_codes_are_missing_in_every_kind_of_column(tmp_path, code):
    text = "age,income,answer,seen\n31,refused,yes,2024-01-05\n-999,Refused,-999,9999-12-31\n-999.0,70,refused,-999\n"
    table = opened(saved(tmp_path, text), missing=(code, "refused", "9999-12-31"))
    assert [(column.kind, column.missing, column.stray) for column in table.columns.values()] == [
        ("numeric", 2, 0),
        ("numeric", 2, 0),
        ("categorical", 2, 0),
        ("date", 2, 0),
    ]
    assert table.columns["answer"].levels == ("yes",)
    assert table.columns["age"].low == 31


def test_codes_in_typed_columns():
    frame = pd.DataFrame(
        {
            "single": np.array([1.5, -99.9, 2], np.float32),
            "whole": [9, 1, 2],
            "level": pd.Categorical([1, 9, 2]),
            "day": pd.to_datetime(["2024-01-05", "2024-01-06", "1900-01-01"]),
        }
    )
    table = opened(frame, missing=(-99.9, 9, "1900-01-01"))
    assert [column.missing for column in table.columns.values()] == [1, 1, 1, 1]
    assert table.columns["level"].levels == ("1", "2")


def test_a_code_follows_the_decimal_mark_of_its_column(tmp_path):
    path = saved(tmp_path, "grouped;ratio\n$1,200.50;$9.999\n$9,999;$1.25\n")
    table = opened(path, missing=(9999,))
    np.testing.assert_array_equal(table.column("grouped"), [1200.5, np.nan])
    np.testing.assert_array_equal(table.column("ratio"), [9.999, 1.25])


def test_a_streamed_table_with_codes_equals_one_with_empty_cells(tmp_path, stream):
    frame = orders(1_000)
    expected = opened(saved(tmp_path, frame.to_csv(index=False), "empty.csv"))
    stream()
    coded = saved(tmp_path, frame.fillna({"price": -999, "city": "unknown"}).to_csv(index=False))
    assert_same(opened(coded, missing=(-999, "unknown")), expected)
