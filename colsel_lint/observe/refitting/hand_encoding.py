"""Recognises target encodings that were written by hand, so that they can be repeated inside each fold.

The static trace shows that there was such a step. The values show which one: on every row, a feature must equal the
mean or the weight of evidence of the target within the levels of a column of the program's table.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.recording.matrices import is_numeric

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

TOLERANCE = 1e-3  # of the feature's standard deviation, which allows for rounding and for float32
WOE_PSEUDOCOUNTS = (0.5, 0.0, 1.0, 1e-6, 1e-4, 1e-3, 0.1)  # that people add to the counts of both classes
MIN_LEVELS = 2
MAX_BINS = 50
# A feature that follows the target's means so closely, on so many levels, is an encoding by an unknown formula.
SUSPECT_CORRELATION = 0.9
SUSPECT_LEVELS = 10


@dataclass(frozen=True)
class EncodingFormula:
    kind: Literal["mean", "woe"]
    smoothing: float  # the weight of the overall mean, or the count that is added to both classes
    scale: float = 1.0  # −1 where the program encodes the other class
    offset: float = 0.0

    def of_levels(self, codes: Codes, y: Floats, levels: int) -> Floats:
        """The value for each level. One without rows gets that of all rows together."""
        counts, sums = np.bincount(codes, minlength=levels), np.bincount(codes, y, minlength=levels)
        prior = y.mean()
        with np.errstate(all="ignore"):
            if self.kind == "mean":
                values, overall = (sums + self.smoothing * prior) / (counts + self.smoothing), prior
            else:
                odds = (sums + self.smoothing) / (counts - sums + self.smoothing)
                values, overall = np.log(odds), np.log(prior / (1 - prior))
        values = np.where((counts > 0) & np.isfinite(values), values, overall)
        return np.asarray(self.scale * values + self.offset)


class HandEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Encodes the columns of a frame that hold codes of levels. `formulas` are by position."""

    def __init__(self, formulas: dict[int, EncodingFormula], levels: int) -> None:
        self.formulas = formulas
        self.levels = levels

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.values_ = {
            position: formula.of_levels(X.iloc[:, position].to_numpy(dtype=np.intp), _as_numbers(y), self.levels)
            for position, formula in self.formulas.items()
        }
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy()
        for position, values in self.values_.items():
            X.isetitem(position, values[X.iloc[:, position].to_numpy(dtype=np.intp)])
        return X


def recognise_encodings(
    X: pd.DataFrame, y: Any, tables: Iterable[pd.DataFrame]
) -> tuple[pd.DataFrame, HandEncoder] | None:
    """`X` with codes in place of its encoded columns, and the encoder that restores it. `tables` have its rows."""
    if not is_numeric(y) and len(pd.unique(y)) > 2:
        return None
    target = _as_numbers(y)
    table_columns = [column for table in tables for _, column in table.items()]
    keys = sorted(_keys(table_columns), key=lambda codes: -codes.max())  # the finest first
    coded, formulas = X.copy(), {}
    for position, (name, column) in enumerate(X.items()):
        if column.dtype.kind != "f" or column.isna().any() or _is_whole(column):
            continue
        values = column.to_numpy(dtype=float)
        candidates = [codes for codes in keys if _is_function_of(values, codes)]
        for codes in (*candidates, *_bins_behind(values, table_columns)):
            if formula := _formula_giving(values, codes, target):
                formulas[position] = formula
                coded.isetitem(position, codes)
                break
        else:
            if any(_follows_target_means(values, codes, target) for codes in candidates):
                raise CannotMeasure(f"{name} is encoded with the target by a formula that was not recognised")
    return (coded, HandEncoder(formulas, len(X))) if formulas else None


def _as_numbers(y: Any) -> Floats:
    y = np.asarray(y)
    return np.asarray(y if is_numeric(y) else pd.factorize(y, sort=True)[0], dtype=float)


def _is_whole(column: pd.Series) -> bool:
    return bool((column.dropna() % 1 == 0).all())


def _keys(columns: Iterable[pd.Series]) -> Iterator[Codes]:
    """Labels and whole numbers that repeat. Fractions are left out, since the encoding itself may be in the table."""
    for column in columns:
        if column.dtype.kind != "f" or _is_whole(column):
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            if MIN_LEVELS <= len(levels) < len(column):
                yield codes


def _is_function_of(values: Floats, codes: Codes) -> bool:
    value_of_level = np.empty(codes.max() + 1)
    value_of_level[codes] = values
    return np.array_equal(value_of_level[codes], values)


def _bins_behind(values: Floats, columns: Iterable[pd.Series]) -> Iterator[Codes]:
    """The feature's own levels, if they are intervals of a numeric column that has many more values."""
    codes, levels = pd.factorize(values)
    if not MIN_LEVELS <= len(levels) <= MAX_BINS:
        return
    for column in columns:
        if column.dtype.kind in "fiu" and column.nunique() > 2 * len(levels):
            in_order = codes[column.dropna().sort_values().index]
            if np.count_nonzero(np.diff(in_order)) < len(levels):
                yield codes
                return


def _formula_giving(values: Floats, codes: Codes, y: Floats) -> EncodingFormula | None:
    for formula in _likely_formulas(values, codes, y):
        encoded = formula.of_levels(codes, y, codes.max() + 1)[codes]
        if formula.kind == "woe":  # programs differ in whether they subtract the overall log odds
            formula = replace(formula, offset=float(np.mean(values - encoded)))
            encoded += formula.offset
        if np.abs(encoded - values).max() <= TOLERANCE * values.std():
            return formula
    return None


def _likely_formulas(values: Floats, codes: Codes, y: Floats) -> Iterator[EncodingFormula]:
    is_binary = bool(np.isin(y, (0, 1)).all())
    yield EncodingFormula("mean", _estimate_smoothing(values, codes, y))
    if is_binary:
        yield EncodingFormula("mean", _estimate_smoothing(1 - values, codes, y), scale=-1, offset=1)
        yield from (EncodingFormula("woe", count, sign) for count in WOE_PSEUDOCOUNTS for sign in (1, -1))


def _estimate_smoothing(values: Floats, codes: Codes, y: Floats) -> float:
    """Solves value × (count + m) = sum + m × prior for m, by least squares."""
    counts, sums = np.bincount(codes)[codes], np.bincount(codes, y)[codes]
    distance = y.mean() - values
    return max(float((values * counts - sums) @ distance / (distance @ distance)), 0.0)


def _follows_target_means(values: Floats, codes: Codes, y: Floats) -> bool:
    means = EncodingFormula("mean", 0).of_levels(codes, y, codes.max() + 1)[codes]
    return bool(codes.max() + 1 >= SUSPECT_LEVELS and abs(np.corrcoef(values, means)[0, 1]) >= SUSPECT_CORRELATION)
