import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from table_support import assert_same, opened, orders

FRAME = orders()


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


def test_masked_cells_are_missing():
    matrix = np.ma.masked_equal([[1, -1], [-1, 4], [5, 6]], -1)
    table = opened(matrix)
    np.testing.assert_array_equal([table.column("x0"), table.column("x1")], [[1, np.nan, 5], [np.nan, 4, 6]])
