"""pandas, Polars and Arrow objects as sources, and batches as pandas frames."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table.columns import Batch, Column, Floats
from colsel_lint.table.dates import SECONDS_PER_DAY
from colsel_lint.table.source import Source, in_memory

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: Any, shown: str) -> Source:
    if hasattr(frame, "iloc") and frame.ndim == 2:
        source = in_memory([_name(label) for label in frame.columns], pandas_columns(frame))
    elif isinstance(frame, np.ndarray) and frame.ndim == 2:
        source = in_memory([f"x{index}" for index in range(frame.shape[1])], [_arrow(column) for column in frame.T])
    elif hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # a lazy Polars frame
        return read_frame(frame.collect(), shown)
    elif hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        table = frame if isinstance(frame, pa.Table) else pa.RecordBatchReader.from_stream(frame).read_all()
        source = in_memory(table.column_names, [without_views(column) for column in table.columns])
    else:
        raise InputError(f"a {type(frame).__name__} is no table; give a path, or a pandas, Polars, Arrow or Dask frame")
    return with_declared_labels(source)


def with_declared_labels(source: Source) -> Source:
    return replace(
        source, labelled=frozenset(i for i, type_ in enumerate(source.types) if pa.types.is_dictionary(type_))
    )


def without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars gives string views, which few of Arrow's functions accept."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column


def _name(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def pandas_columns(frame: "pd.DataFrame") -> list[pa.Array]:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "fiu":
        return [_arrow(column) for column in frame.to_numpy().T]  # spares making a Series of each column
    return [_arrow(column) for _, column in frame.items()]


def _arrow(column: Any) -> pa.Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu" and column.dtype.itemsize <= 8:
        return pa.array(np.asarray(column, column.dtype.newbyteorder("=")))
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        pass
    import pandas as pd

    # Mixed cells, periods, intervals and the like are read as a file would spell them.
    cells = zip(column, pd.isna(column), strict=True)
    return pa.array([None if gap else str(cell).encode(errors="replace") for cell, gap in cells], pa.large_string())


def to_pandas(batch: Batch, columns: Mapping[str, Column]) -> "pd.DataFrame":
    """Labels become categoricals and dates datetimes. Truth values stay 0 and 1, and text stays its hash."""
    import pandas as pd

    def series(column: Column, values: Floats) -> Any:
        if column.kind == "categorical":
            return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(np.int64), pd.Index(column.levels))
        if column.kind == "date":
            return np.rint(values * SECONDS_PER_DAY * 1e3).astype("datetime64[ms]")
        return values

    data = {name: series(columns[name], values) for name, values in batch.values.items()}
    return pd.DataFrame(data, index=pd.Index(batch.rows, name="row"))
