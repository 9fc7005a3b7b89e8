"""Many features as one matrix, and the screens that compare all of them with something at once."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from colsel_lint.stats.arrays import Floats, Singles

BLOCK = 512  # features that are screened together, so that a wide table needs no large temporary arrays
FEWEST_SHARED_ROWS = 8  # for a correlation
LEAST_VARIATION = 1e-9  # if centring leaves less of a sum of squares, what is left is rounding error
TINY = 1e-300  # stands in for a divisor of zero


class FeatureMatrix:
    def __init__(self, names: Sequence[str], values: Floats) -> None:
        self.names = names
        self.values = values  # features × rows

    def __getitem__(self, name: str) -> Floats:
        row: Floats = self.values[self.places[name]]
        return row

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def singles(self) -> Singles:
        """Rows × features, scaled into ±1 and in single precision. Picking and comparing rows is fastest so."""
        singles = np.empty(self.values.shape[::-1], np.float32)
        for block in blocks(len(self.names)):
            values = self.values[block]
            singles[:, block] = (values / np.fmax.reduce(np.abs(values), axis=1, keepdims=True, initial=TINY)).T
        return singles

    def only(self, names: Collection[str]) -> "FeatureMatrix":
        places = sorted(self.places[name] for name in names if name in self.places)
        return FeatureMatrix([self.names[place] for place in places], self.values[places])


def blocks(features: int) -> Iterator[slice]:
    return (slice(first, first + BLOCK) for first in range(0, features, BLOCK))


def abs_correlations(features: Floats, others: Floats, least_surprise: float = 0.0) -> Floats:
    """|Pearson's r| of each row of one matrix with each row of another, over the columns where both have values.

    It is 0 where minus the log of its p-value is below `least_surprise`.
    """
    (x, has_x), (y, has_y) = centred(features), centred(others)
    if has_x is None and has_y is None:
        counts = np.full((1, 1), float(x.shape[1]))
        x_spread, y_spread = np.einsum("ij,ij->i", x, x)[:, None], np.einsum("ij,ij->i", y, y)[None]
        products, varies = x @ y.T, (x_spread > 0) & (y_spread > 0)
    else:
        # A single row of ones serves every row of a matrix with no missing value.
        has_x, has_y = (np.ones((1, x.shape[1])) if one is None else one for one in (has_x, has_y))
        counts = has_x @ has_y.T
        x_sums, y_sums, pairs = x @ has_y.T, has_x @ y.T, np.maximum(counts, 1)
        x_squares, y_squares = (x * x) @ has_y.T, has_x @ (y * y).T
        x_spread, y_spread = x_squares - x_sums**2 / pairs, y_squares - y_sums**2 / pairs
        products = x @ y.T - x_sums * y_sums / pairs
        varies = (x_spread > LEAST_VARIATION * x_squares) & (y_spread > LEAST_VARIATION * y_squares)
    varies &= counts >= FEWEST_SHARED_ROWS
    sizes = np.where(varies, np.abs(products) / np.sqrt(np.where(varies, x_spread * y_spread, 1)), 0.0)
    if least_surprise:
        sizes[sizes < np.sqrt(1 - np.exp(-2 * least_surprise / np.maximum(counts - 2, 1)))] = 0
    return sizes


def abs_correlation(one: Floats, other: Floats) -> float:
    return float(abs_correlations(one[None], other[None])[0, 0])


def centred(matrix: Floats) -> tuple[Floats, Floats | None]:
    """Each row less its mean, with 0 for missing values, and scaled so that no square overflows.

    The second matrix is 1 where a value is present. It is None if all are.
    """
    present = np.isfinite(matrix)
    is_complete = present.all()
    filled = matrix if is_complete else np.where(present, matrix, 0.0)
    filled = filled / np.abs(filled).max(axis=1, keepdims=True, initial=TINY)
    counts = max(matrix.shape[1], 1) if is_complete else np.maximum(present.sum(axis=1, keepdims=True), 1)
    filled -= filled.sum(axis=1, keepdims=True) / counts
    if is_complete:
        return filled, None
    filled *= present
    return filled, present.astype(np.float64)
