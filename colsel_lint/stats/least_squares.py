"""Least squares by the normal equations, for loops that solve many small problems.

A design holds its own intercept. The normal equations square the condition number, so centre columns that lie far from
zero. To diagnose an ill-conditioned design, use `collinearity/rank.py`.
"""

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices

JITTER = 1e-12  # added to the diagonal, relative to it, so that a singular system can still be solved
DEPENDENT = 1e-8  # a column is redundant if the earlier ones leave less than this share of its sum of squares


def least_squares(x: Floats, y: Floats, weights: Floats | None = None, ridge: Floats | float = 0.0) -> Floats:
    """The coefficients for `y`, or for each of its columns.

    `x` is (rows, columns), and may be the transpose of an array that holds one column in each row. `ridge` is one L2
    penalty, or one for each column.
    """
    weighted = x if weights is None else x * weights[:, None]
    gram = weighted.T @ x
    _diagonal(gram)[:] += ridge
    return solve(gram, weighted.T @ y)


def solve(gram: Floats, right: Floats) -> Floats:
    """Solves a symmetric system that may be singular, or a stack of such systems."""
    regularised = gram.copy()
    diagonal = _diagonal(regularised)
    diagonal[:] = np.where(diagonal > 0, diagonal * (1 + JITTER), 1.0)
    return np.linalg.solve(regularised, right).astype(np.float64, copy=False)


def standardize(x: Floats) -> Floats:
    """Columns with mean 0 and variance 1. A constant column becomes exactly 0."""
    centred = x - x[:1]
    centred -= centred.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(x))
    centred /= np.where(scale > 0, scale, 1.0)
    return centred


def centre_within(x: Floats, groups: Indices, weights: Floats | None = None) -> Floats:
    """Each column less its mean in the row's group. A column that is constant within groups becomes exactly 0."""
    examples = np.zeros(groups.max() + 1, np.intp)
    examples[groups] = np.arange(len(groups))
    example_of_row = examples[groups]
    weights = np.ones(len(x)) if weights is None else weights
    shares = weights / np.bincount(groups, weights)[groups]
    centred = np.array(x, order="F")
    for column in centred.T:
        column -= column[example_of_row]
        column -= np.bincount(groups, shares * column)[groups]
    return centred


def independent_columns(x: Floats) -> Indices:
    """The columns that are not zero, and are no linear combination of the columns before them."""
    gram = x.T @ x
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > 0, lengths, 1.0)
    cosines = gram / lengths / lengths[:, None]
    _diagonal(cosines)[:] += JITTER
    unexplained = np.linalg.cholesky(cosines).diagonal() ** 2
    return np.flatnonzero(unexplained > DEPENDENT)


def _diagonal(matrices: Floats) -> Floats:
    """A view of the diagonal that can be written to."""
    diagonal: Floats = np.einsum("...ii->...i", matrices)
    return diagonal
