"""Columns as steps pass them on, and their encoding as plain numbers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from colsel_lint.stats.arrays import Floats, Indices

MOST_DUMMIES = 30  # for one category; its rarer levels share the row of zeros


@dataclass(frozen=True)
class Design:
    """Rows × columns, NaN for a gap. A category is one column of codes, so it is kept or dropped whole."""

    values: Floats
    names: NDArray[np.object_]
    categorical: NDArray[np.bool_]
    complete: bool = False  # no row of the whole table has a gap in a number, so no fill need be learnt

    @property
    def width(self) -> int:
        return len(self.names)

    def rows(self, rows: Indices) -> Design:
        return self.with_values(self.values[rows])

    def columns(self, columns: Indices) -> Design:
        return Design(self.values[:, columns], self.names[columns], self.categorical[columns], self.complete)

    def with_values(self, values: Floats) -> Design:
        return Design(values, self.names, self.categorical, self.complete)


@dataclass(frozen=True)
class Target:
    values: Floats  # numbers, or class codes from 0
    classes: int = 0  # 0 for a number

    def rows(self, rows: Indices) -> Target:
        return Target(self.values[rows], self.classes)

    @property
    def codes(self) -> Indices:
        return self.values.astype(np.intp)

    def indicators(self) -> Floats:
        """One column for a number or for two classes, else one for each class."""
        if self.classes <= 2:
            return self.values[:, None]
        return np.eye(self.classes)[self.codes]


# A fitted step. None is a closure, so that a pipeline of them can be pickled.
Transform = Callable[[Design], Design]


def codes_with_gap(column: Floats) -> Indices:
    """Codes from 1, and 0 for a gap: a missing category is a level."""
    return np.where(np.isnan(column), 0, column + 1).astype(np.intp)


def medians(values: Floats) -> Floats:
    """Of each column without its gaps; 0 for an empty one."""
    ordered = np.sort(values, axis=0)  # gaps sort last
    present = (~np.isnan(values)).sum(axis=0)
    each = np.arange(values.shape[1])
    middle: Floats = (ordered[(present - 1) // 2, each] + ordered[present // 2, each]) / 2
    return np.nan_to_num(middle)


def filled(values: Floats) -> Floats:
    """With each column's median in its gaps."""
    gaps = np.isnan(values)
    return np.where(gaps, medians(values), values) if gaps.any() else values


def centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """Means and standard deviations. A column that is constant up to rounding gets the scale 1."""
    centre, scale = values.mean(axis=0), values.std(axis=0)
    return centre, np.where(scale > 1e-13 * np.abs(centre), scale, 1.0)


def standardized(values: Floats) -> Floats:
    """Mean 0 and variance 1; exactly 0 for a constant column."""
    shifted = values - values[:1]
    shifted -= shifted.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / len(values))
    shifted /= np.where(scale > 0, scale, 1.0)
    return shifted


class Encoder:
    """Numbers, then dummies, learnt from some rows. `baseline` leaves out each category's commonest level."""

    def __init__(self, design: Design, *, baseline: bool = False, fill: bool = True) -> None:
        self._numeric = np.flatnonzero(~design.categorical)
        self._fill = None
        if not design.complete:  # an empty column is filled in any case: boosted trees fail on it
            numbers = self._numbers(design)
            self._fill = medians(numbers) if fill else np.where(np.isnan(numbers).all(axis=0), 0.0, np.nan)
        self._levels: dict[int, Indices] = {}
        for column in np.flatnonzero(design.categorical).tolist():
            counts = np.bincount(codes_with_gap(design.values[:, column]))
            commonest = np.argsort(-counts, kind="stable")[: min(MOST_DUMMIES, np.count_nonzero(counts))]
            self._levels[column] = np.sort(commonest[int(baseline) :])
        # The design's column behind each encoded one.
        self.owners: Indices = np.concatenate(
            [self._numeric, *(np.full(len(levels), column) for column, levels in self._levels.items())]
        )

    def __call__(self, design: Design) -> Floats:
        numbers = self._numbers(design)
        if self._fill is not None:
            numbers = np.where(np.isnan(numbers), self._fill, numbers)
        dummies = [codes_with_gap(design.values[:, c])[:, None] == levels for c, levels in self._levels.items()]
        return np.hstack([numbers, *dummies]) if dummies else numbers

    def _numbers(self, design: Design) -> Floats:
        return design.values if len(self._numeric) == design.width else design.values[:, self._numeric]


def encoded(design: Design, *, baseline: bool = False) -> tuple[Floats, Indices]:
    """These rows as numbers without gaps, and the design's column behind each."""
    encoder = Encoder(design, baseline=baseline)
    return encoder(design), encoder.owners
