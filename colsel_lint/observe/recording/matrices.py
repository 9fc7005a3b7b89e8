"""The few operations that the observer needs, on every kind of matrix that estimators accept.

They run inside the program, so they import nothing that it has not imported, and give no warnings.
"""

import sys
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.float32]
Positions = NDArray[np.integer[Any]]

_EXACT_IN_FLOAT32 = 2**24


def is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame | sys.modules["pandas"].Series)


def is_polars(data: object) -> bool:
    return "polars" in sys.modules and isinstance(data, sys.modules["polars"].DataFrame | sys.modules["polars"].Series)


def is_sparse(data: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def as_matrix(data: Any) -> Any:
    """A frame, array or CSR matrix with two dimensions, or None for anything else. Iterators are left unread."""
    if is_pandas(data) or is_polars(data):
        return data.to_frame() if len(data.shape) == 1 else data
    if is_sparse(data):
        return data.tocsr() if data.ndim == 2 else None
    if isinstance(data, list | tuple):
        data = _list_as_array(data)
    elif hasattr(type(data), "__array__") and type(data).__module__.startswith(("pandas.", "pyarrow.")):
        data = np.asarray(data)
    if not isinstance(data, np.ndarray) or data.ndim == 0 or data.size == 0 or data.dtype.kind in "cV":
        return None
    return np.asarray(data).reshape(len(data), -1)


def _list_as_array(items: Any) -> Any:
    if items and isinstance(items[0], str):
        return np.array(items, dtype=object)  # a text array would pad every item to the longest
    try:
        return np.asarray(items)
    except (ValueError, TypeError, RuntimeError):  # rows of unequal length, or tensors
        return None


def as_vector(data: Any) -> NDArray[Any] | None:
    """A copy of a target, which has one column."""
    if isinstance(data, np.ndarray) and data.ndim == 1:
        return np.array(data)
    if (is_pandas(data) or is_polars(data)) and len(data.shape) == 1:
        return np.array(data.to_numpy())
    matrix = as_matrix(data)
    if matrix is None or is_sparse(matrix) or matrix.shape[1] != 1:
        return None
    return np.array(column_of(matrix, 0))


def names_of(matrix: Any) -> tuple[str, ...] | None:
    if not (is_pandas(matrix) or is_polars(matrix)) or len(matrix.shape) == 1:
        return None
    labels = matrix.columns.tolist() if is_pandas(matrix) else matrix.columns
    return tuple(map(str, labels)) if any(isinstance(label, str | tuple) for label in labels) else None


def copy_of(matrix: Any) -> Any:
    return matrix.clone() if is_polars(matrix) else matrix.copy()


def size_of(matrix: Any) -> int:
    """About how many bytes a copy takes."""
    return int(12 * matrix.nnz if is_sparse(matrix) else 8 * matrix.shape[0] * matrix.shape[1])


def take_rows(matrix: Any, rows: Positions) -> Any:
    return matrix.iloc[rows] if is_pandas(matrix) else matrix[rows]


def take_columns(matrix: Any, columns: Positions) -> Any:
    return matrix.iloc[:, columns] if is_pandas(matrix) else matrix[:, columns.tolist()]


def column_of(matrix: Any, position: int) -> NDArray[Any]:
    if is_pandas(matrix):
        return np.asarray(matrix.iloc[:, position].to_numpy())
    if is_polars(matrix):
        return np.asarray(matrix.to_series(position).to_numpy())
    return np.asarray(matrix[:, [position]].toarray().ravel() if is_sparse(matrix) else matrix[:, position])


def are_equal(first: Any, second: Any) -> bool:
    if type(first) is not type(second) or first.shape != second.shape:
        return False
    if is_sparse(first):
        return all(are_equal(getattr(first, part), getattr(second, part)) for part in ("indptr", "indices", "data"))
    if isinstance(first, np.ndarray):
        return bool(first.dtype == second.dtype and first.tobytes() == second.tobytes())
    return bool(first.equals(second))


def cells_of(matrix: Any) -> Cells:
    """Every cell as one float32, so that a value is the same after a cast or a change of container."""
    if is_sparse(matrix):
        matrix = matrix.astype(np.float32).toarray()
    if is_pandas(matrix) and all(isinstance(one, np.dtype) and one.kind in "fiub" for one in set(matrix.dtypes)):
        matrix = matrix.to_numpy(dtype=np.float64)
    if isinstance(matrix, np.ndarray) and matrix.dtype.kind in "fiub":
        return _rounded(matrix)
    return np.column_stack([cells_of_vector(column_of(matrix, position)) for position in range(matrix.shape[1])])


def cells_of_vector(values: NDArray[Any]) -> Cells:
    if values.dtype.kind in "fiub":
        return _rounded(values)
    if values.dtype.kind in "mM":
        return _rounded(values.astype(np.int64))
    try:
        return _rounded(values.astype(np.float64))
    except (ValueError, TypeError, OverflowError):
        pass
    texts = list(map(str, values.tolist()))
    codes = {text: zlib.crc32(text.encode(errors="replace")) % _EXACT_IN_FLOAT32 for text in set(texts)}
    return np.array([codes[text] for text in texts], dtype=np.float32)


def _rounded(numbers: NDArray[Any]) -> Cells:
    with np.errstate(all="ignore"):
        cells = numbers.astype(np.float32)
        cells += 0  # −0 becomes 0
    cells[np.isnan(cells)] = np.nan  # NaN has many bit patterns
    return cells
