"""The mean or first principal component that `DropRedundant` can put in place of a group of redundant columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import _safe_indexing

from colsel_lint.stats.arrays import Floats
from colsel_lint.table.parsing.convert import ColumnReading, convert


@dataclass(frozen=True)
class Composite:
    """A weighted sum of standardized columns, which takes the place of the first of them."""

    method: str
    columns: tuple[str, ...]
    positions: tuple[int, ...]
    readings: tuple[ColumnReading, ...]  # how each column's text, such as "$1,234.00", was read when fitting
    means: Floats
    scales: Floats
    weights: Floats

    def apply(self, X: Any) -> Floats:
        scores = (_numbers(X, self.positions, self.readings) - self.means) / self.scales
        # Where some members have a missing value, the others stand in for them.
        present = np.isfinite(scores) @ np.abs(self.weights) / np.abs(self.weights).sum()
        values: Floats = np.nan_to_num(scores) @ self.weights / np.where(present > 0, present, np.nan)
        return values


def fit_composite(
    method: str, X: Any, columns: tuple[str, ...], names: Sequence[str], numeric: Mapping[str, ColumnReading]
) -> Composite:
    positions = tuple(names.index(name) for name in columns)
    readings = tuple(numeric[name] for name in columns)
    values = _numbers(X, positions, readings)
    means, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    scores = np.nan_to_num((values - means) / scales)
    leading = np.linalg.eigh(scores.T @ scores).eigenvectors[:, -1]
    leading *= np.copysign(1, leading[0])  # the blend rises with the column whose place it takes
    # Without the signs, a column and its negative would cancel in the mean.
    weights = leading if method == "pca" else np.copysign(1 / len(columns), leading)
    return Composite(method, columns, positions, readings, means, scales, weights)


def with_columns(kept: Any, columns: Mapping[int, Floats], names: list[str]) -> Any:
    """`kept` under these names, with the columns at some positions replaced, in the same kind of container."""
    if isinstance(kept, np.ndarray):
        array = kept.astype(object if kept.dtype.kind in "OUS" else np.result_type(kept, np.float32))
        array[:, list(columns)] = np.column_stack(list(columns.values()))
        return array
    named = {names[place]: values for place, values in columns.items()}
    if isinstance(kept, pd.DataFrame):
        return kept.set_axis(names, axis=1).assign(**named)
    return kept.rename(dict(zip(kept.columns, names, strict=True))).with_columns(**named)


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or hasattr(X, "with_columns")


def as_pandas(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X.to_pandas() if hasattr(X, "with_columns") else X)


def is_text(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("string", "mixed", "mixed-integer")


def _numbers(X: Any, positions: Sequence[int], readings: Sequence[ColumnReading]) -> Floats:
    """Stray text and infinities are missing values, as they are to the rules."""
    columns = []
    frame = as_pandas(_safe_indexing(X, list(positions), axis=1))
    for (_, column), reading in zip(frame.items(), readings, strict=True):
        if is_text(column):
            columns.append(convert(pa.array(column.astype("string"), pa.string()), reading).values)
        else:
            columns.append(pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan))
    values = np.column_stack(columns)
    return np.where(np.isfinite(values), values, np.nan)
