"""Array types, and the few primitives that the searches call thousands of times."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Integers = NDArray[np.int64]

TINY = 1e-300  # a floor under a divisor, or under the argument of a logarithm, that might be zero
CACHED_CELLS = 65_536  # a block of a large matrix that stays in the processor's cache over several passes
WITHIN_ONE_DEVIATION = 0.68  # the share of a normal distribution


def order_statistic(values: Floats, share: float) -> float:
    """The value below which `share` of them lie. On short arrays it costs a tenth of `np.quantile`."""
    place = min(int(share * len(values)), len(values) - 1)
    parted = values.copy()
    parted.partition(place)
    return float(parted[place])


def row_quantiles(matrix: Floats, share: float) -> Floats:
    """`order_statistic` for each row, without its missing values. NaN for a row that has no other."""
    ordered = np.sort(matrix, axis=1)
    present = matrix.shape[1] - np.isnan(ordered).sum(axis=1)
    quantiles: Floats = ordered[np.arange(len(ordered)), (share * present).astype(np.intp)]
    return quantiles


def spread_of(values: Floats) -> float:
    """A standard deviation that outliers do not inflate, and that ties do not bring to zero."""
    distances = np.abs(values - order_statistic(values, 0.5))
    distances = distances[distances > 0]
    return order_statistic(distances, WITHIN_ONE_DEVIATION) if len(distances) else 0.0


def centred_rows(matrix: Floats) -> Floats:
    """Each row less its mean. On short rows `mean` itself would cost more than the arithmetic."""
    centred: Floats = matrix - matrix.sum(axis=-1, keepdims=True) / matrix.shape[-1]
    return centred


def among(square: Floats, places: Indices) -> Floats:
    """These rows and columns of a square matrix. On a large one `np.ix_` takes twice as long."""
    part = np.empty((len(places), len(places)))
    for row, place in zip(part, places.tolist(), strict=True):
        square[place].take(places, out=row, mode="clip")  # the default mode would copy each row twice
    return part


def row_blocks(matrix: NDArray[Any]) -> Iterator[slice]:
    """Slices of the matrix's rows, each small enough for the processor's cache."""
    size = max(CACHED_CELLS // max(matrix.shape[1], 1), 1)
    return (slice(first, first + size) for first in range(0, len(matrix), size))


def rank_rows(matrix: Floats) -> Singles:
    """Ranks from 1 within each row, with the mean rank for ties and NaN for missing values."""
    ranks = np.empty(matrix.shape, np.float32)
    for block in row_blocks(matrix):
        ranks[block] = _ranks(matrix[block])
    return ranks


def _ranks(matrix: Floats) -> Singles:
    missing = np.isnan(matrix)
    filled = np.where(missing, np.inf, matrix)  # sorting is several times faster without NaN
    width = matrix.shape[1]
    order = (np.argsort(filled, axis=1) + width * np.arange(len(matrix))[:, None]).ravel()
    ordered = filled.ravel()[order].reshape(matrix.shape)
    starts_run = np.ones(matrix.shape, bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    if starts_run.all():
        sorted_ranks = np.tile(np.arange(1, width + 1, dtype=np.float32), len(matrix))
    else:
        starts = np.flatnonzero(starts_run)
        lengths = np.diff(starts, append=matrix.size)
        sorted_ranks = np.repeat((starts % width + (lengths + 1) / 2).astype(np.float32), lengths)
    ranks = np.empty(matrix.shape, np.float32)
    ranks.ravel()[order] = sorted_ranks
    ranks[missing] = np.nan
    return ranks


def unit_rows(matrix: Floats | Singles) -> Singles:
    """Each row centred and of length 1, with 0 for missing values, so that dot products are correlations."""
    units = np.empty(matrix.shape, np.float32)
    for block in row_blocks(matrix):
        units[block] = _units(matrix[block])
    return units


def _units(matrix: Floats | Singles) -> NDArray[np.floating[Any]]:
    present = np.isfinite(matrix)
    if present.all():
        centred: NDArray[np.floating[Any]] = matrix - matrix.sum(axis=1, keepdims=True) / max(matrix.shape[1], 1)
    else:
        centred = np.where(present, matrix, 0)
        centred -= (centred.sum(axis=1) / np.maximum(present.sum(axis=1), 1)).astype(centred.dtype)[:, None]
        centred *= present
    centred /= _or_one(np.abs(centred).max(axis=1))  # so that no square overflows
    centred /= _or_one(np.sqrt(np.einsum("ij,ij->i", centred, centred)))
    return centred


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, 1)[:, None]
