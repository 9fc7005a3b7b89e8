"""What is kept of a matrix at the moment when the program passes it to a library: a copy, or a part of a large one."""

import weakref
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.matrices import Cells, Positions, distinct_counts, evenly_spaced

MAX_DENSE_CELLS = 4_000_000  # of a sparse matrix that is made dense
KEY_COLUMNS = 4  # of a large matrix are kept whole. Four columns of measurements tell a billion rows apart.
KEY_CELLS = 250_000  # a large matrix with few rows can afford more key columns
SAMPLE_CELLS = 2_000_000  # of a large matrix are kept for the table rules
SAMPLE_BLOCKS = 20  # runs of consecutive rows, so that rolling windows stay whole and sorted classes all appear
SPOT_CHECK_ROWS = 64  # show whether a large matrix has changed


class Snapshot:
    """`whole` keeps a copy. Otherwise only key columns are kept, among them some of the `wanted` ones."""

    def __init__(self, data: Any, matrix: Any, *, order: int, whole: bool, wanted: Positions | None = None) -> None:
        self.order = order
        self.rows, self.width = map(int, matrix.shape)
        self.names = matrices.names_of(matrix)
        self.index = matrix.index if matrices.is_pandas(matrix) else None
        self.is_vector = len(getattr(data, "shape", ())) == 1 or (isinstance(data, list) and self.width == 1)
        self.target: NDArray[Any] | None = None  # the first one that was passed with the matrix
        self.target_name: str | None = None
        self.sample: Any = None
        self.sample_rows: Positions = np.arange(0)
        self._target_cells: Cells | None = None
        self._original = None
        with suppress(TypeError):  # a list allows no weak reference
            self._original = weakref.ref(data)

        self.copy = matrices.copy_of(matrix) if whole else None
        self._spot_check = None if whole else self._spot_check_rows(matrix)
        self.key_columns = self._choose_key_columns(matrix, wanted)  # their values are known on every row
        if whole:
            self.size = matrices.size_of(matrix)
        else:
            self.cells = matrices.cells_of(matrices.take_columns(matrix, self.key_columns))
            self.size = self.cells.nbytes

    @cached_property
    def cells(self) -> Cells:
        """The values of the key columns."""
        if self.has_all_columns:
            return matrices.cells_of(self.copy)
        return matrices.cells_of(matrices.take_columns(self.copy, self.key_columns))

    @property
    def target_cells(self) -> Cells | None:
        if self._target_cells is None and self.target is not None:
            self._target_cells = matrices.cells_of_vector(self.target)
        return self._target_cells

    @property
    def has_all_columns(self) -> bool:
        return len(self.key_columns) == self.width

    @property
    def constant_columns(self) -> Positions:
        return self.key_columns[np.flatnonzero((self.cells == self.cells[0]).all(axis=0))]

    def keep_sample(self, matrix: Any) -> None:
        block_rows = max(1, SAMPLE_CELLS // (self.width * SAMPLE_BLOCKS))
        blocks = evenly_spaced(self.rows, SAMPLE_BLOCKS)[:, None] + np.arange(block_rows)
        self.sample_rows = np.unique(np.minimum(blocks, self.rows - 1))
        self.sample = matrices.take_rows(matrix, self.sample_rows)

    def is_of(self, data: Any, matrix: Any) -> bool:
        """Whether `data` is the object that this snapshot was taken of, and is unchanged."""
        if self._original is None or self._original() is not data or matrix.shape != (self.rows, self.width):
            return False
        if self.copy is not None:
            return matrices.are_equal(self.copy, matrix)
        return matrices.are_equal(self._spot_check, self._spot_check_rows(matrix))

    def whole_matrix(self) -> Any:
        """The copy, or else the program's own matrix if that is still there and unchanged. None if neither is."""
        if self.copy is not None:
            return self.copy
        data = self._original and self._original()
        matrix = matrices.as_matrix(data)
        return matrix if matrix is not None and self.is_of(data, matrix) else None

    def _spot_check_rows(self, matrix: Any) -> Any:
        return matrices.take_rows(matrix, evenly_spaced(self.rows, SPOT_CHECK_ROWS))

    def _choose_key_columns(self, matrix: Any, wanted: Positions | None) -> Positions:
        is_sparse = matrices.is_sparse(matrix)
        if self.copy is not None and not (is_sparse and self.rows * self.width > MAX_DENSE_CELLS):
            return np.arange(self.width)
        if is_sparse:
            variety = np.bincount(matrix.indices, minlength=self.width)
        else:
            variety = distinct_counts(matrices.cells_of(self._spot_check))
        # Rounding the variety to a power of two makes a subset of the rows choose the same columns as the whole.
        rounded_variety = np.rint(np.log2(np.maximum(variety, 1)))
        count = max(KEY_COLUMNS, KEY_CELLS // self.rows)
        chosen = np.argsort(-rounded_variety, kind="stable")[:count]
        if wanted is not None:
            chosen = np.append(chosen, wanted[np.argsort(-rounded_variety[wanted], kind="stable")[:count]])
        return np.unique(chosen)
