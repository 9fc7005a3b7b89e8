"""pandas, Polars and Arrow frames, and numpy arrays."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import arrow
from colsel_lint.table.names import column_name
from colsel_lint.table.raw_table import RawTable, in_memory

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: Any) -> RawTable:
    """Frames are recognised by their attributes, so that no library is imported only to test for its types."""
    if hasattr(frame, "iloc") and frame.ndim == 2:
        return in_memory([column_name(label) for label in frame.columns], pandas_columns(frame))
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        return in_memory([f"x{index}" for index in range(frame.shape[1])], _numpy_columns(frame))
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # a lazy Polars frame
        return read_frame(frame.collect())
    if hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        table = frame if isinstance(frame, pa.Table) else pa.RecordBatchReader.from_stream(frame).read_all()
        return in_memory(table.column_names, [arrow.without_views(column) for column in table.columns])
    raise InputError(f"a {type(frame).__name__} is no table; give a path, or a pandas, Polars, Arrow or Dask frame")


def pandas_columns(frame: "pd.DataFrame") -> list[pa.Array]:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and _is_plain_number(dtypes.pop()):
        return _numpy_columns(frame.to_numpy())  # quicker than making a Series of each column
    return [_to_arrow(column) for _, column in frame.items()]


def _numpy_columns(matrix: Any) -> list[pa.Array]:
    columns = [_to_arrow(column) for column in np.asarray(matrix).T]
    if not hasattr(matrix, "mask"):
        return columns
    masks = np.ma.getmaskarray(matrix).T
    return [arrow.with_nulls(column, mask) for column, mask in zip(columns, masks, strict=True)]


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu" and dtype.itemsize <= 8


def _to_arrow(column: Any) -> pa.Array:
    if _is_plain_number(column.dtype):
        return arrow.from_numpy(np.asarray(column, column.dtype.newbyteorder("=")))
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    import pandas as pd

    # Mixed cells, periods, intervals and the like are read as a file would spell them.
    cells = zip(column, pd.isna(column), strict=True)
    texts = [None if missing else str(cell).encode(errors="replace") for cell, missing in cells]
    return pa.array(texts, pa.large_string())
