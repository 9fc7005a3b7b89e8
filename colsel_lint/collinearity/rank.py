"""The rank of a design, its exact dependencies and its VIFs, all from one triangular factor.

Columns have length 1 throughout. Unlike LAPACK's pivoting, these factorisations keep the columns in their order, so
that of some collinear columns it is always the last that is aliased, as in R's lm().
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Mask

# A column is aliased if the earlier columns leave less than this share of its variance unexplained.
GRAM_FLOOR = 1e-9  # judged from cross-products
QR_FLOOR = 1e-25  # judged from the columns themselves
UNSTABLE_VIF = 1e5  # beyond this, cross-products give fewer than ten correct digits
LEAST_COEFFICIENT = 1e-6  # of a column that takes part in a dependency; smaller ones are rounding errors
COEFFICIENT_ERROR = 1e-11  # the most that rounding puts into a coefficient of a column with VIF 1
BLOCK = 128  # columns that are eliminated with one matrix product
CANCELLED = 0.01  # a residual that keeps less of its sum of squares has lost its orthogonality to earlier blocks
LAPACK_WIDTH = 1_300  # from this width, SciPy's triangular inverse saves more time than its import takes


class InverseCorrelations:
    """The inverse of a correlation matrix, whose diagonal holds the VIFs.

    It is kept as `root @ root.T`, since only its diagonal and a few blocks are ever needed. To remove a column from
    the design is to make the other rows of `root` orthogonal to that column's row, which is done as they are read.
    """

    def __init__(self, root: Floats, rows: Indices | None = None, removed: Floats | None = None) -> None:
        """`rows` are those of `root` that count, and `removed` is an orthonormal basis of the removed ones."""
        self._root = root
        self._rows = np.arange(len(root)) if rows is None else rows
        self._removed = np.empty((len(root), 0)) if removed is None else removed

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Floats:
        return self.block(range(len(self._rows)))

    def diagonal(self) -> Floats:
        return self._diagonal

    def block(self, places: Sequence[int]) -> Floats:
        """These rows and columns."""
        rows = self._projected(self._rows[places])
        return rows @ rows.T

    def take(self, places: Indices) -> "InverseCorrelations":
        """These rows and columns, numbered from 0."""
        return InverseCorrelations(self._root, self._rows[places], self._removed)

    def renumbered(self, places: Indices, size: int) -> "InverseCorrelations":
        """With its columns moved to these places of a larger matrix. The other places must not be read."""
        rows = np.zeros(size if len(places) else 0, np.intp)
        rows[places] = np.arange(len(places))
        return self.take(rows)

    def without(self, places: Sequence[int]) -> "InverseCorrelations":
        """The inverse once these columns have left the design. Their own rows and columns become zero."""
        spanning = np.hstack([self._removed, self._root[self._rows[places]].T])
        return InverseCorrelations(self._root, self._rows, np.asarray(np.linalg.qr(spanning)[0], np.float64))

    @cached_property
    def _diagonal(self) -> Floats:
        diagonal = np.empty(len(self._rows))
        for first in range(0, len(diagonal), BLOCK):
            rows = self._projected(self._rows[first : first + BLOCK])
            diagonal[first : first + BLOCK] = np.einsum("ij,ij->i", rows, rows)
        return diagonal

    def _projected(self, numbers: Indices) -> Floats:
        rows: Floats = self._root[numbers]
        if self._removed.size:
            rows -= rows @ self._removed @ self._removed.T
        return rows


class Basis:
    """The linearly independent columns of a design, and how each of the others follows from them."""

    def __init__(self, kept: Indices, inverse: InverseCorrelations, aliased: Indices, coefficients: Floats) -> None:
        self.kept = kept
        self.inverse = inverse  # among the kept columns
        self.aliased = aliased
        self.coefficients = coefficients  # kept × aliased: the regression of each aliased column on the kept ones

    @cached_property
    def dependencies(self) -> list[Indices]:
        """For each aliased column: that column, then the kept columns of which it is a combination."""
        members = (self.kept[takes_part] for takes_part in self._takes_part.T)
        return list(map(np.append, self.aliased, members))

    @cached_property
    def _takes_part(self) -> Mask:
        """Kept × aliased. Rounding errors in a coefficient grow with the root of its column's VIF."""
        errors = COEFFICIENT_ERROR * np.sqrt(self.inverse.diagonal())
        return np.abs(self.coefficients) > np.maximum(errors, LEAST_COEFFICIENT)[:, None]

    @cached_property
    def null_space(self) -> Floats:
        """Columns × aliased: for each aliased column, the combination of columns that is zero on every row."""
        combinations = np.zeros((len(self.kept) + len(self.aliased), len(self.aliased)))
        combinations[self.kept] = -self.coefficients
        combinations[self.aliased, np.arange(len(self.aliased))] = 1
        return combinations

    @property
    def highest_vif(self) -> float:
        return float(self.inverse.diagonal().max(initial=1))

    def subset(self, stays: Mask) -> "Basis | None":
        """The basis of some columns, without a new factorisation. None if an aliased one would cease to be so."""
        kept_stays, aliased_stays = stays[self.kept], stays[self.aliased]
        if self._takes_part[np.ix_(~kept_stays, aliased_stays)].any():
            return None
        inverse = self.inverse.without(np.flatnonzero(~kept_stays).tolist()).take(np.flatnonzero(kept_stays))
        new_place = np.cumsum(stays) - 1
        kept, aliased = new_place[self.kept[kept_stays]], new_place[self.aliased[aliased_stays]]
        return Basis(kept, inverse, aliased, self.coefficients[np.ix_(kept_stays, aliased_stays)])


def basis_from_gram(correlations: Floats, columns: Indices | None = None) -> Basis:
    """By a blocked Cholesky factorisation of these columns' correlations. By default, of all columns."""
    if columns is None:
        columns = np.arange(len(correlations))
    upper = np.zeros((len(columns), len(columns)))
    for first in range(0, len(columns), BLOCK):
        block = slice(first, first + BLOCK)
        unexplained = correlations[columns[block]].take(columns[first:], axis=1)
        unexplained -= upper[:first, block].T @ upper[:first, first:]
        triangle = _cholesky(unexplained[:, :BLOCK])
        upper[block, block] = triangle
        if block.stop < len(columns):
            kept = np.flatnonzero(triangle.diagonal())
            lower = triangle[np.ix_(kept, kept)].T
            upper[first + kept, block.stop :] = np.linalg.solve(lower, unexplained[kept, BLOCK:])
    return _basis(upper)


def _cholesky(gram: Floats) -> Floats:
    """The upper triangular factor, with a row of zeros for each aliased column."""
    upper = np.zeros(gram.shape)
    for column in range(len(gram)):
        row = gram[column, column:] - upper[:column, column] @ upper[:column, column:]
        if row[0] > GRAM_FLOOR:
            upper[column, column:] = row / np.sqrt(row[0])
    return upper


def basis_from_factor(factor: Floats, floor: float = QR_FLOOR) -> Basis:
    """From any matrix with the design's cross-products, without squaring its condition number.

    This is blocked Gram-Schmidt with reorthogonalisation.
    """
    width = factor.shape[1]
    upper = np.zeros((width, width))
    directions = np.zeros((width, len(factor)))  # orthonormal rows, and zeros for the aliased columns
    for first in range(0, width, BLOCK):
        residuals = factor[:, first : first + BLOCK].T.copy()
        upper[:first, first : first + BLOCK] = _orthogonalise(residuals, directions[:first]).T
        for column, residual in enumerate(residuals, first):
            before = residual @ residual
            upper[first:column, column] = _orthogonalise(residual, directions[first:column])
            if first and floor < residual @ residual < CANCELLED * before:
                upper[:column, column] += _orthogonalise(residual, directions[:column])
            if residual @ residual > floor:
                upper[column, column] = np.sqrt(residual @ residual)
                directions[column] = residual / upper[column, column]
    return _basis(upper)


def _orthogonalise(vectors: Floats, directions: Floats) -> Floats:
    """Subtracts the vectors' components along the directions, in place, and returns those components."""
    components: Floats = vectors @ directions.T
    vectors -= components @ directions
    correction = vectors @ directions.T  # one round leaves too much behind in an ill-conditioned design
    vectors -= correction @ directions
    components += correction
    return components


def _basis(upper: Floats) -> Basis:
    """`upper` has a row of zeros for each aliased column, and is overwritten."""
    kept, aliased = np.flatnonzero(upper.diagonal()), np.flatnonzero(upper.diagonal() == 0)
    components = upper[np.ix_(kept, aliased)]
    root = _inverse_of_triangle(upper[kept].take(kept, axis=1) if len(aliased) else upper)
    return Basis(kept, InverseCorrelations(root), aliased, root @ components)


def _inverse_of_triangle(upper: Floats) -> Floats:
    if len(upper) < LAPACK_WIDTH:
        return np.asarray(np.linalg.inv(upper), np.float64)
    from scipy.linalg.lapack import dtrtri

    # The transpose is in Fortran's order, so LAPACK needs no copy.
    inverse: Floats = dtrtri(upper.T, lower=True, overwrite_c=True)[0].T
    return inverse


def contrast_vifs(correlations: Floats, inverse: InverseCorrelations, term: Sequence[int]) -> Floats:
    """The VIFs of a term's contrasts, in rising order. Their product is the GVIF of Fox and Monette (1992)."""
    if len(term) == 1:
        return np.array([max(inverse.diagonal()[term[0]], 1.0)])
    values, vectors = np.linalg.eigh(correlations[np.ix_(term, term)])
    root = vectors * np.sqrt(np.maximum(values, 0))
    return np.maximum(np.linalg.eigvalsh(root.T @ inverse.block(term) @ root), 1.0)
