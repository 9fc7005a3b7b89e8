"""What is kept of a matrix at the moment when the program hands it over: a copy, or of a large one a part."""

import weakref
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.matrices import Cells, Positions

MOST_COMPARED_CELLS = 4_000_000  # of a sparse copy, which is compared as a dense array
KEY_COLUMNS = 4  # of a large matrix are kept whole. Four columns of measurements tell a billion rows apart.
KEY_CELLS = 250_000  # a large matrix with few rows can keep more columns than that
SAMPLE_CELLS = 2_000_000  # are kept of a large matrix for the table rules
SAMPLE_BLOCKS = 20  # runs of consecutive rows, so that rolling windows stay whole and sorted classes all appear
SPOT_ROWS = 64  # show whether a large matrix has changed


def spread(total: int, most: int) -> Positions:
    """At most so many positions, evenly spaced."""
    return np.arange(total) if total <= most else np.arange(most) * total // most


class Snapshot:
    """`compared` are the columns whose values are known on every row. `wanted` ones come first among those."""

    def __init__(self, data: Any, matrix: Any, *, whole: bool, wanted: Positions | None = None) -> None:
        self.rows, self.width = map(int, matrix.shape)
        self.names = matrices.names_of(matrix)
        self.index = matrix.index if matrices.is_pandas(matrix) else None
        self.is_flat = len(getattr(data, "shape", ())) == 1 or (isinstance(data, list) and self.width == 1)
        self.target: NDArray[Any] | None = None  # the first that came with it
        self.target_name: str | None = None
        self.copy = matrices.copy_of(matrix) if whole else None
        self.sample: Any = None
        self.sample_rows: Positions = np.arange(0)
        self.size = matrices.size_of(matrix) if whole else 0
        self._target_cells: Cells | None = None
        self._original = None
        with suppress(TypeError):  # a list has no weak references
            self._original = weakref.ref(data)

        self.compared: Positions = np.arange(self.width)
        if matrices.is_sparse(matrix) and (not whole or self.rows * self.width > MOST_COMPARED_CELLS):
            self.compared = self._key_columns(np.bincount(matrix.indices, minlength=self.width), wanted)
        if not whole:
            self._spot = self._spot_of(matrix)
            if not matrices.is_sparse(matrix):
                self.compared = self._key_columns(distinct_counts(matrices.cells_of(self._spot)), wanted)
            self.cells = matrices.cells_of(matrices.take_columns(matrix, self.compared))
            self.size += self.cells.nbytes

    @cached_property
    def cells(self) -> Cells:
        """The compared columns."""
        partial = len(self.compared) < self.width
        return matrices.cells_of(matrices.take_columns(self.copy, self.compared) if partial else self.copy)

    @property
    def target_cells(self) -> Cells | None:
        if self._target_cells is None and self.target is not None:
            self._target_cells = matrices.cells_of_vector(self.target)
        return self._target_cells

    def _spot_of(self, matrix: Any) -> Any:
        return matrices.take_rows(matrix, spread(self.rows, SPOT_ROWS))

    def _key_columns(self, variety: NDArray[Any], wanted: Positions | None) -> Positions:
        """The first of the most varied columns, so that a subset of the rows mostly keeps the same ones."""
        count = max(KEY_COLUMNS, KEY_CELLS // self.rows)
        grade = np.log2(np.maximum(variety, 1) * 1.4).astype(int)
        chosen = np.argsort(-grade, kind="stable")[:count]
        if wanted is not None:
            chosen = np.concatenate([chosen, wanted[np.argsort(-grade[wanted], kind="stable")[:count]]])
        return np.unique(chosen)

    def keep_sample(self, matrix: Any) -> None:
        block = max(1, SAMPLE_CELLS // (self.width * SAMPLE_BLOCKS))
        starts = spread(self.rows, SAMPLE_BLOCKS)
        self.sample_rows = np.unique(np.minimum(starts[:, None] + np.arange(block), self.rows - 1))
        self.sample = matrices.take_rows(matrix, self.sample_rows)
        self.size += matrices.size_of(self.sample)

    def is_of(self, data: Any, matrix: Any) -> bool:
        """Whether `data` is the object that this was taken of, and is unchanged."""
        if self._original is None or self._original() is not data or matrix.shape != (self.rows, self.width):
            return False
        if self.copy is not None:
            return matrices.are_equal(self.copy, matrix)
        return matrices.are_equal(self._spot, self._spot_of(matrix))

    def values(self) -> Any:
        """The whole matrix: the copy, or else the program's own if it still has it unchanged. None if neither."""
        if self.copy is not None:
            return self.copy
        data = self._original and self._original()
        matrix = matrices.as_matrix(data)
        return matrix if matrix is not None and self.is_of(data, matrix) else None


def distinct_counts(cells: Cells) -> NDArray[np.intp]:
    """How many distinct values each column has."""
    ordered = np.sort(np.ascontiguousarray(cells).view(np.uint32), axis=0)
    counts: NDArray[np.intp] = 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)
    return counts
