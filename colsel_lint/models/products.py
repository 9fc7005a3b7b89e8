"""Recognises the squares and interactions that were computed before the fit, and so look like plain columns."""

from collections.abc import Iterator

import numpy as np

from colsel_lint.stats.arrays import Floats

LIKELY_FACTORS = 4  # a product's first factor is sought among so many columns, those most correlated with it
MOST_UNEXPLAINED = 1e-5  # the share of a column's variance that a product may leave; allows rounding to three digits
LEAST_GAIN = 100  # the product must also fit this much better than a weighted sum of the same two columns
NO_VARIATION = 1e-12  # of columns that were scaled to at most 1
ROUNDING_ERROR = 1e-15  # a smaller unexplained share means nothing


def find_products(matrix: Floats) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each column that is the product of two others, up to its unit and origin, with those two. x² comes before x³."""
    products = _products(matrix)
    # Products that only define each other never become ready, and are left out.
    while ready := [column for column, factors in products.items() if products.keys().isdisjoint(factors)]:
        for column in ready:
            yield column, products.pop(column)


def _products(matrix: Floats) -> dict[int, tuple[int, int]]:
    sizes = np.abs(matrix).max(axis=0, initial=0)
    scaled = matrix / np.where(sizes > 0, sizes, 1)
    normalised = _centred_to_length_one(scaled)
    correlations = np.abs(normalised.T @ normalised)
    np.fill_diagonal(correlations, -1)
    most_correlated = np.argsort(-correlations)[:, : min(LIKELY_FACTORS, len(correlations) - 1)]

    # For each pair of columns, the sum of squares of their product about its mean.
    variation = (scaled**2).T @ scaled**2 - (scaled.T @ scaled) ** 2 / len(scaled)
    variation[variation < NO_VARIATION] = np.inf

    products: dict[int, tuple[int, int]] = {}
    for first_factors in most_correlated.T:
        # The R² of each column (in rows) on its first factor times each possible second factor (in columns).
        explained = ((normalised * scaled[:, first_factors]).T @ scaled) ** 2 / variation[first_factors]
        np.fill_diagonal(explained, 0)
        for column in np.flatnonzero(explained.max(axis=1) > 1 - MOST_UNEXPLAINED).tolist():
            factors = (int(first_factors[column]), int(explained[column].argmax()))
            if column not in products and _fits_better_than_sum(normalised[:, column], scaled[:, factors]):
                products[column] = factors
    return products


def _centred_to_length_one(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > NO_VARIATION, lengths, np.inf))


def _fits_better_than_sum(normalised: Floats, factors: Floats) -> bool:
    """The product of two columns that vary little is nearly linear in them, so it may fit what is really their sum."""
    by_sum = _unexplained(normalised, factors)
    by_product = _unexplained(normalised, factors.prod(axis=1, keepdims=True))
    return by_sum > LEAST_GAIN * max(by_product, ROUNDING_ERROR)


def _unexplained(normalised: Floats, predictors: Floats) -> float:
    predictors = _centred_to_length_one(predictors)
    residuals = normalised - predictors @ np.linalg.lstsq(predictors, normalised, rcond=None)[0]
    return float(residuals @ residuals)
