"""The columns that a formula is computed on, taken from a table or from a pandas frame."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask

if TYPE_CHECKING:
    import pandas as pd

    from colsel_lint.table.columns import Column
    from colsel_lint.table.table import Table

MISSING = -1


@dataclass(frozen=True)
class Categories:
    codes: Indices  # a position in `levels` for each row, or MISSING
    levels: tuple[str, ...]
    numbers: tuple[float, ...] = ()  # the number behind each level, if there is one

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Mask | Indices) -> Categories:
        return Categories(self.codes[rows], self.levels, self.numbers)

    def find(self, label: float | str) -> str | None:
        """The level that a formula's literal names."""
        if isinstance(label, str):
            return label if label in self.levels else None
        return self.levels[self.numbers.index(label)] if label in self.numbers else None

    def positions_in(self, levels: Sequence[str]) -> Indices:
        """Each row's position in other `levels`, or MISSING."""
        positions = {level: position for position, level in enumerate(levels)}
        new_codes = [positions.get(level, MISSING) for level in self.levels]
        return np.array([*new_codes, MISSING], np.intp)[self.codes]  # a missing value picks the last

    def with_levels(self, codes: Iterable[int]) -> Categories:
        """With only these of its levels, in this order."""
        codes = list(codes)
        levels = tuple(self.levels[code] for code in codes)
        numbers = tuple(self.numbers[code] for code in codes) if self.numbers else ()
        return Categories(self.positions_in(levels), levels, numbers)

    def without_unused_levels(self) -> Categories:
        counts = np.bincount(self.codes[self.codes != MISSING])
        return self.with_levels(np.flatnonzero(counts).tolist())


Values: TypeAlias = Floats | Categories  # numbers have NaN for a missing value
Variables: TypeAlias = Mapping[str, Values]
Data: TypeAlias = "Variables | pd.DataFrame"


def as_categories(values: Values) -> Categories:
    """Each distinct number becomes a level."""
    if isinstance(values, Categories):
        return values
    known = np.isfinite(values)
    codes = np.full(len(values), MISSING, np.intp)
    distinct, codes[known] = np.unique(values[known], return_inverse=True)
    numbers = tuple(distinct.tolist())
    return Categories(codes, tuple(repr(number).removesuffix(".0") for number in numbers), numbers)


def as_numbers(values: Values) -> Floats:
    """Raises ValueError for categories that are labels, and not numbers."""
    if not isinstance(values, Categories):
        return values
    if not values.numbers:
        raise ValueError("it needs numbers, and the column holds labels")
    return np.array([*values.numbers, np.nan])[values.codes]  # MISSING picks the last


def combined_codes(codes: Sequence[Indices]) -> Indices:
    """Numbers the combinations of several categories' codes that occur, from 0."""
    combined = np.zeros(len(codes[0]), np.intp)
    for own in codes:
        from_zero = own - MISSING
        combined = np.unique(combined * (from_zero.max() + 1) + from_zero, return_inverse=True)[1]
    return combined


def is_known(values: Values) -> Mask:
    """The rows that have a finite value, in every column if there are several."""
    if isinstance(values, Categories):
        return np.greater(values.codes, MISSING)
    known = np.isfinite(values)
    return known if known.ndim == 1 else np.asarray(known.all(axis=1))


def read_variables(table: Table, names: Iterable[str], rows: Integers | None = None) -> dict[str, Values]:
    """The columns of a table, on the rows with these numbers or else on all of them."""
    wanted = list(dict.fromkeys(names))
    if rows is None and not table.streamed:
        return {name: column_values(table.columns[name], table.column(name)) for name in wanted}
    batch = table.take(table.row_numbers() if rows is None else rows, wanted)
    return {name: column_values(table.columns[name], batch[name]) for name in wanted}


def variables_of(data: Data, names: Iterable[str]) -> Variables:
    if isinstance(data, Mapping):
        return data
    return {name: _from_series(data[name]) for name in names}


def column_values(column: Column, values: Floats) -> Values:
    """A column's stored values as numbers, or as categories in the order that their source declares."""
    if column.kind == "text":
        return as_categories(values)  # of its hashes
    if not column.levels:
        return values + column.offset if column.offset else values
    numbers = (0.0, 1.0) if column.kind == "boolean" else column.level_numbers
    categories = Categories(np.nan_to_num(values, nan=MISSING).astype(np.intp), column.levels, numbers)
    if not column.declared_levels:
        return categories
    code_of = {level: code for code, level in enumerate(column.levels)}
    return categories.with_levels(code_of[level] for level in column.declared_levels)


def _from_series(series: pd.Series) -> Values:
    import pandas as pd

    if pd.api.types.is_datetime64_any_dtype(series):
        series = (series - pd.Timestamp(0, tz=series.dt.tz)) / pd.Timedelta(days=1)
    if pd.api.types.is_numeric_dtype(series):
        return series.to_numpy(np.float64, na_value=np.nan)
    categorical = pd.Categorical(series)
    numbers = pd.to_numeric(categorical.categories.to_series(), errors="coerce")
    levels = tuple(map(str, categorical.categories))
    return Categories(categorical.codes.astype(np.intp), levels, tuple(numbers) if numbers.notna().all() else ())
