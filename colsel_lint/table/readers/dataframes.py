"""pandas, Polars and Arrow frames, and numpy arrays."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import arrays
from colsel_lint.table.parsing.cells import without_views
from colsel_lint.table.source import Source, dictionaries, in_memory

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: Any) -> Source:
    if hasattr(frame, "iloc") and frame.ndim == 2:
        source = in_memory([column_name(label) for label in frame.columns], pandas_columns(frame))
    elif isinstance(frame, np.ndarray) and frame.ndim == 2:
        source = in_memory([f"x{index}" for index in range(frame.shape[1])], _numpy_columns(frame))
    elif hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # a lazy Polars frame
        return read_frame(frame.collect())
    elif hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        table = frame if isinstance(frame, pa.Table) else pa.RecordBatchReader.from_stream(frame).read_all()
        source = in_memory(table.column_names, [without_views(column) for column in table.columns])
    else:
        raise InputError(f"a {type(frame).__name__} is no table; give a path, or a pandas, Polars, Arrow or Dask frame")
    return replace(source, labelled=dictionaries(source.types))


def column_name(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def pandas_columns(frame: "pd.DataFrame") -> list[pa.Array]:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "fiu":
        return _numpy_columns(frame.to_numpy())  # spares making a Series of each column
    return [_to_arrow(column) for _, column in frame.items()]


def _numpy_columns(matrix: Any) -> list[pa.Array]:
    columns = [_to_arrow(column) for column in np.asarray(matrix).T]
    if not hasattr(matrix, "mask"):
        return columns
    rows = np.arange(len(matrix))
    masks = np.ma.getmaskarray(matrix).T
    return [column.take(arrays.from_numpy(rows, ~mask)) for column, mask in zip(columns, masks, strict=True)]


def _to_arrow(column: Any) -> pa.Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu" and column.dtype.itemsize <= 8:
        return arrays.from_numpy(np.asarray(column, column.dtype.newbyteorder("=")))
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        pass
    import pandas as pd

    # Mixed cells, periods, intervals and the like are read as a file would spell them.
    cells = zip(column, pd.isna(column), strict=True)
    texts = [None if missing else str(cell).encode(errors="replace") for cell, missing in cells]
    return pa.array(texts, pa.large_string())
