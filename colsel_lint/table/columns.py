"""Typed columns and the row batches that carry their values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats

Kind = Literal["numeric", "categorical", "boolean", "date", "text"]


@dataclass(frozen=True, kw_only=True)
class Column:
    """A column's type, and its profile over all rows."""

    name: str
    kind: Kind
    missing: int  # missing values, counting the infinite and stray cells
    low: float  # least and greatest of the values as batches give them; NaN if there are none
    high: float
    digest: int  # of the exact values and their rows: equal for identical columns, whatever the batch size
    levels: tuple[str, ...] = ()  # categorical and boolean: the label of each code, sorted
    counts: tuple[int, ...] = ()  # rows at each level
    level_numbers: tuple[float, ...] = ()  # for numbers declared categorical: the number behind each level
    declared_levels: tuple[str, ...] = ()  # the levels in the order that a frame or value labels give them, if any
    whole: bool = False  # numeric, and every value is an integer
    offset: int = 0  # subtracted from integers that are too large for floats to tell apart
    infinite: int = 0
    stray: int = 0  # cells of a numeric column that hold other text
    stray_rows: tuple[int, ...] = ()  # the numbers of the first few rows with such cells
    stray_examples: tuple[str, ...] = ()
    unnamed: bool = False  # an index column saved without a header


@dataclass(frozen=True)
class Batch:
    """Some rows. Every column is a read-only float array with NaN for a missing value.

    Numbers are themselves, dates are days since 1970, booleans 0 or 1, categories their codes, and text a 52-bit hash.
    """

    rows: NDArray[np.int64]  # each row's number in the table, counted from 1
    values: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Floats:
        return self.values[name]

    def matrix(self, names: Sequence[str]) -> Floats:
        """A fresh rows × names array, contiguous by column."""
        matrix = np.empty((len(self), len(names)), order="F")
        for index, name in enumerate(names):
            matrix[:, index] = self.values[name]
        return matrix
