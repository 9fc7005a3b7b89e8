"""pandas, Polars and Arrow objects as sources, the formats that pandas reads, and batches as pandas frames."""

import io
import struct
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.files import File
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import without_views
from colsel_lint.table.parsing.dates import SECONDS_PER_DAY
from colsel_lint.table.source import Source, dictionaries, in_memory

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: Any) -> Source:
    if hasattr(frame, "iloc") and frame.ndim == 2:
        source = in_memory([column_name(label) for label in frame.columns], pandas_columns(frame))
    elif isinstance(frame, np.ndarray) and frame.ndim == 2:
        source = in_memory([f"x{index}" for index in range(frame.shape[1])], [_arrow(column) for column in frame.T])
    elif hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # a lazy Polars frame
        return read_frame(frame.collect())
    elif hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        table = frame if isinstance(frame, pa.Table) else pa.RecordBatchReader.from_stream(frame).read_all()
        source = in_memory(table.column_names, [without_views(column) for column in table.columns])
    else:
        raise InputError(f"a {type(frame).__name__} is no table; give a path, or a pandas, Polars, Arrow or Dask frame")
    return replace(source, labelled=dictionaries(source.types))


def read_statistical(file: File, package: str, options: ReadOptions) -> Source:
    """Stata and SAS files. Stata's value labels become levels."""
    import pandas as pd

    content = io.BytesIO(file.unpacked())
    # These readers fail on a damaged file in many ways, and warn of matters that do not touch the values.
    failures = (ValueError, LookupError, TypeError, AttributeError, StopIteration, AssertionError, struct.error)
    with file.failures(*failures), warnings.catch_warnings(action="ignore"):
        if package == "stata":
            return read_frame(pd.read_stata(content))
        if package == "sas7bdat":
            return read_frame(pd.read_sas(content, format="sas7bdat", encoding=options.encoding or "infer"))
        if b"LIBV8" in content.getbuffer()[:80].tobytes():
            raise InputError("only version 5 of SAS transport files can be read; save it as that", file.shown)
        if len(content.getbuffer()) % 80:
            raise ValueError("a transport file is made of 80-byte records")
        frame = pd.read_sas(content, format="xport", encoding=options.encoding or "latin-1")
        return read_frame(frame.replace(2.0**-260, 0.0))  # pandas takes this format's zero for its least number


def column_name(label: Any) -> str:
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
