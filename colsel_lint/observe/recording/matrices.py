"""The few operations that the observer needs, for every kind of matrix that estimators accept.

They run inside the program, so they import nothing that it has not imported, and give no warnings.
"""

import sys
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.float32]  # the values of a matrix in the form in which they are compared; see `cells_of`
Positions = NDArray[np.integer[Any]]

NUMERIC_KINDS = "fiub"  # numpy's letters for floats, signed and unsigned integers, and booleans
BYTES_PER_CELL = 8
_BYTES_PER_SPARSE_CELL = 12  # the value and its column index
_LARGEST_EXACT_FLOAT32 = 2**24


def is_pandas(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def is_polars(data: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.DataFrame | polars.Series)


def is_sparse(data: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def is_frame(data: Any) -> bool:
    return (is_pandas(data) or is_polars(data)) and len(data.shape) == 2


def is_series(data: Any) -> bool:
    return (is_pandas(data) or is_polars(data)) and len(data.shape) == 1


def is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in NUMERIC_KINDS


def as_matrix(data: Any) -> Any:
    """A frame, array or CSR matrix with two dimensions, or None for anything else. Iterators are left unread."""
    if is_frame(data):
        return data
    if is_series(data):
        return data.to_frame()
    if is_sparse(data):
        return data.tocsr() if data.ndim == 2 else None
    if isinstance(data, list | tuple):
        data = _list_as_array(data)
    elif hasattr(type(data), "__array__") and type(data).__module__.startswith(("pandas.", "pyarrow.")):
        data = np.asarray(data)
    if not isinstance(data, np.ndarray) or data.ndim == 0 or data.size == 0:
        return None
    is_complex_or_structured = data.dtype.kind in "cV"
    return None if is_complex_or_structured else np.asarray(data).reshape(len(data), -1)


def _list_as_array(items: Any) -> Any:
    if items and isinstance(items[0], str):
        return np.array(items, dtype=object)  # a text array would pad every item to the longest
    try:
        return np.asarray(items)
    except (ValueError, TypeError, RuntimeError):  # rows of unequal length, or tensors
        return None


def as_vector(data: Any) -> NDArray[Any] | None:
    """A copy of something with one column, such as a target."""
    if isinstance(data, np.ndarray) and data.ndim == 1:
        return np.array(data)
    if is_series(data):
        return np.array(data.to_numpy())
    matrix = as_matrix(data)
    if matrix is None or is_sparse(matrix) or matrix.shape[1] != 1:
        return None
    return np.array(column_of(matrix, 0))


def names_of(matrix: Any) -> tuple[str, ...] | None:
    """None unless it is a frame whose columns have names. Numbers do not count as names."""
    if not is_frame(matrix):
        return None
    labels = matrix.columns.tolist() if is_pandas(matrix) else matrix.columns
    return tuple(map(str, labels)) if any(isinstance(label, str | tuple) for label in labels) else None


def copy_of(matrix: Any) -> Any:
    return matrix.clone() if is_polars(matrix) else matrix.copy()


def shallow_copy_of(frame: Any) -> Any:
    """A frame that shares the values, and keeps all its rows and columns if the program drops some in place."""
    return frame.clone() if is_polars(frame) else frame.copy(deep=False)


def size_of(matrix: Any) -> int:
    """About how many bytes a copy takes."""
    if is_sparse(matrix):
        return int(_BYTES_PER_SPARSE_CELL * matrix.nnz)
    return int(BYTES_PER_CELL * matrix.shape[0] * matrix.shape[1])


def take_rows(matrix: Any, rows: Positions) -> Any:
    return matrix.iloc[rows] if is_pandas(matrix) else matrix[rows]


def take_columns(matrix: Any, columns: Positions) -> Any:
    if isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous:
        return matrix.take(columns, axis=1)  # this passes over the memory once, and indexing once for each column
    return matrix.iloc[:, columns] if is_pandas(matrix) else matrix[:, columns.tolist()]


def column_of(matrix: Any, position: int) -> NDArray[Any]:
    if is_pandas(matrix):
        return np.asarray(matrix.iloc[:, position].to_numpy())
    if is_polars(matrix):
        return np.asarray(matrix.to_series(position).to_numpy())
    if is_sparse(matrix):
        return np.asarray(matrix[:, [position]].toarray().ravel())
    return np.asarray(matrix[:, position])


def are_equal(first: Any, second: Any) -> bool:
    if type(first) is not type(second) or first.shape != second.shape:
        return False
    if is_sparse(first):
        return all(are_equal(getattr(first, part), getattr(second, part)) for part in ("indptr", "indices", "data"))
    if isinstance(first, np.ndarray):
        return bool(first.dtype == second.dtype and first.tobytes() == second.tobytes())
    return bool(first.equals(second))


def cells_of(matrix: Any) -> Cells:
    """Every value as one float32, so that it is the same after a cast or a change of container. Text is hashed."""
    if is_sparse(matrix):
        matrix = matrix.astype(np.float32).toarray()
    if is_pandas(matrix) and all(_is_numpy_number(dtype) for dtype in set(matrix.dtypes)):
        matrix = matrix.to_numpy(dtype=np.float64)
    if isinstance(matrix, np.ndarray) and is_numeric(matrix):
        return _as_float32(matrix)
    return np.column_stack([cells_of_vector(column_of(matrix, position)) for position in range(matrix.shape[1])])


def cells_of_vector(values: NDArray[Any]) -> Cells:
    if is_numeric(values):
        return _as_float32(values)
    if values.dtype.kind in "mM":  # durations and dates
        return _as_float32(values.astype(np.int64))
    try:
        return _as_float32(values.astype(np.float64))
    except (ValueError, TypeError, OverflowError):
        texts = list(map(str, values.tolist()))
        hashes = {text: zlib.crc32(text.encode(errors="replace")) % _LARGEST_EXACT_FLOAT32 for text in set(texts)}
        return np.array([hashes[text] for text in texts], dtype=np.float32)


def _is_numpy_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in NUMERIC_KINDS


def _as_float32(numbers: NDArray[Any]) -> Cells:
    """Equal numbers get equal bits."""
    with np.errstate(all="ignore"):
        cells = numbers.astype(np.float32)
        cells += 0  # −0 becomes 0
    cells[np.isnan(cells)] = np.nan  # NaN has many bit patterns
    return cells


def distinct_counts(cells: Cells) -> NDArray[np.intp]:
    """How many distinct values each column has."""
    ordered = np.sort(np.ascontiguousarray(cells).view(np.uint32), axis=0)
    counts: NDArray[np.intp] = 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)
    return counts


def evenly_spaced(total: int, limit: int) -> Positions:
    """At most `limit` of the positions below `total`."""
    return np.arange(total) if total <= limit else np.arange(limit) * total // limit
