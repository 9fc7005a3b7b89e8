"""Recognises the squares and interactions that were computed before the fit, and so look like plain columns."""

from collections.abc import Iterator

import numpy as np

from colsel_lint.stats.arrays import Floats

LIKELY_FACTORS = 4  # a product is sought through this many of the columns that it is most correlated with
MOST_RESIDUAL = 1e-5  # the share of its variance that a product may leave; allows for rounding to three digits
LEAST_GAIN = 100  # it must also fit this much better than a sum of the same two columns


def find_products(matrix: Floats) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each column that is the product of two others, up to its unit and origin, with those two. x² comes before x³."""
    columns = matrix / np.where(matrix.any(axis=0), np.abs(matrix).max(axis=0, initial=0), 1)
    units = _centred_to_length_one(columns)
    likeness = np.abs(units.T @ units)
    np.fill_diagonal(likeness, -1)
    # The sum of squares of the product of each pair, about its mean.
    squares = (columns**2).T @ columns**2 - (columns.T @ columns) ** 2 / len(columns)
    squares[squares < 1e-12] = np.inf
    products: dict[int, tuple[int, int]] = {}
    for firsts in np.argsort(-likeness).T[: min(LIKELY_FACTORS, len(likeness) - 1)]:
        explained = ((units * columns[:, firsts]).T @ columns) ** 2 / squares[firsts]
        np.fill_diagonal(explained, 0)
        for index in np.flatnonzero(explained.max(axis=1) > 1 - MOST_RESIDUAL).tolist():
            factors = (int(firsts[index]), int(explained[index].argmax()))
            if index not in products and _beats_their_sum(units[:, index], columns[:, factors]):
                products[index] = factors
    # Products that only define each other never become ready, and are left out.
    while ready := [index for index, factors in products.items() if products.keys().isdisjoint(factors)]:
        for index in ready:
            yield index, products.pop(index)


def _centred_to_length_one(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 1e-12, lengths, np.inf))


def _beats_their_sum(unit: Floats, factors: Floats) -> bool:
    as_sum, as_product = (_residual(unit, one) for one in (factors, factors.prod(axis=1, keepdims=True)))
    return as_sum > LEAST_GAIN * max(as_product, 1e-15)


def _residual(unit: Floats, columns: Floats) -> float:
    columns = _centred_to_length_one(columns)
    left = unit - columns @ np.linalg.lstsq(columns, unit, rcond=None)[0]
    return float(left @ left)
