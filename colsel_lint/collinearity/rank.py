"""Every VIF, and every exact dependency, from one triangular factor of the centred design."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Mask, among

# The share of a column's variance below which the columns before it leave nothing: from cross-products, from QR.
GRAM_FLOOR = 1e-9
QR_FLOOR = 1e-25
LEAST_COEFFICIENT = 1e-6  # of a unit column that takes part in a dependency
BLOCK = 64
PANEL = 256  # rows of a triangle that are multiplied at once


@dataclass(frozen=True)
class Basis:
    """A design's independent columns, and how each of the others follows from them. Columns have length 1."""

    kept: Indices
    inverse: Floats  # of the kept columns' correlation matrix; its diagonal holds their VIFs
    aliased: Indices
    slopes: Floats  # a column for each aliased one: its regression on the kept columns

    @cached_property
    def dependencies(self) -> list[Indices]:
        """For each aliased column: itself, then the kept columns that make it up."""
        used = np.abs(self.slopes) > LEAST_COEFFICIENT
        return [np.append(alias, self.kept[used[:, index]]) for index, alias in enumerate(self.aliased)]

    @property
    def highest_vif(self) -> float:
        return float(np.diag(self.inverse).max(initial=1))

    def among(self, staying: Mask) -> "Basis":
        """For some columns of a design without aliased ones, at far less cost than starting again."""
        inverse = among(without(self.inverse, np.flatnonzero(~staying).tolist()), np.flatnonzero(staying))
        return Basis(np.arange(len(inverse)), inverse, self.aliased, self.slopes[staying])


def basis_from_gram(correlations: Floats) -> Basis:
    """Cholesky that skips each column which those before it explain. Blocks keep the loop short."""
    size = len(correlations)
    rows = np.zeros((size, size))
    kept: list[int] = []
    for first in range(0, size, BLOCK):
        done, last = len(kept), min(first + BLOCK, size)
        rest = correlations[first:last, first:] - rows[:done, first:last].T @ rows[:done, first:]
        for index in range(first, last):
            row = rest[index - first, index - first :] - rows[done : len(kept), index] @ rows[done : len(kept), index:]
            if row[0] > GRAM_FLOOR:
                rows[len(kept), index:] = row / np.sqrt(row[0])
                kept.append(index)
    return _basis(rows, kept)


def basis_from_factor(factor: Floats, floor: float = QR_FLOOR) -> Basis:
    """The same from any matrix with the design's cross-products, without squaring its condition number."""
    size = factor.shape[1]
    rows, directions = np.zeros((size, size)), np.zeros((size, len(factor)))
    kept: list[int] = []
    for index in range(size):
        rest, known = factor[:, index].copy(), directions[: len(kept)]
        for _ in range(2):  # once leaves too much behind in an ill-conditioned design
            along = known @ rest
            rest -= along @ known
            rows[: len(kept), index] += along
        if rest @ rest > floor:
            rows[len(kept), index] = np.sqrt(rest @ rest)
            directions[len(kept)] = rest / rows[len(kept), index]
            kept.append(index)
    return _basis(rows, kept)


def contrast_vifs(correlations: Floats, inverse: Floats, term: Sequence[int]) -> Floats:
    """The VIFs of a term's contrasts, rising. Their product is Fox and Monette's GVIF."""
    if len(term) == 1:
        return np.array([max(inverse[term[0], term[0]], 1.0)])
    block = np.ix_(term, term)
    values, vectors = np.linalg.eigh(correlations[block])
    root = vectors * np.sqrt(np.maximum(values, 0))
    return np.maximum(np.linalg.eigvalsh(root.T @ inverse[block] @ root), 1.0)


def without(inverse: Floats, term: Sequence[int]) -> Floats:
    """The inverse once a term has left the design. Its own rows and columns become zero."""
    columns = inverse[:, term]
    lost: Floats = columns @ np.linalg.solve(columns[term], columns.T)
    return np.subtract(inverse, lost, out=lost)


def _basis(rows: Floats, kept: list[int]) -> Basis:
    independent = np.array(kept, np.intp)
    aliased = np.setdiff1d(np.arange(len(rows)), independent, assume_unique=True)
    root = rows[: len(kept)].take(independent, axis=1)
    _invert_triangle(root)
    return Basis(independent, _times_transpose(root), aliased, root @ rows[: len(kept), aliased])


def _invert_triangle(upper: Floats) -> None:
    """In place. numpy has no triangular solver, and a general one takes six times the work."""
    half = len(upper) // 2
    if half < BLOCK:
        upper[:] = np.linalg.inv(upper)
        return
    top, corner, bottom = upper[:half, :half], upper[:half, half:], upper[half:, half:]
    _invert_triangle(top)
    _invert_triangle(bottom)
    for first in range(0, half, PANEL):
        corner[first : first + PANEL] = top[first : first + PANEL, first:] @ corner[first:]
    for first in reversed(range(0, len(bottom), PANEL)):
        end = first + PANEL
        corner[:, first:end] = -(corner[:, :end] @ bottom[:end, first:end])


def _times_transpose(upper: Floats) -> Floats:
    """`upper @ upper.T` in a third of the work, by leaving out the zeros."""
    product = np.empty_like(upper)
    for first in range(0, len(upper), PANEL):
        panel = slice(first, first + PANEL)
        own = upper[panel, first:]
        product[panel, panel] = own @ own.T
        product[panel, :first] = own @ upper[:first, first:].T
        product[:first, panel] = product[panel, :first].T
    return product
