"""Array types, and the few primitives that the searches call thousands of times."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Integers = NDArray[np.int64]


def order_statistic(values: Floats, share: float) -> float:
    """The value below which `share` of them lie. A tenth of the cost of `np.quantile` on short arrays."""
    place = min(int(share * len(values)), len(values) - 1)
    parted = values.copy()
    parted.partition(place)
    return float(parted[place])


def spread_of(values: Floats) -> float:
    """A standard deviation that outliers do not inflate, and that ties do not bring to zero."""
    distances = np.abs(values - order_statistic(values, 0.5))
    distances = distances[distances > 0]
    return order_statistic(distances, 0.68) if len(distances) else 0.0


def among(square: Floats, places: Indices) -> Floats:
    """These rows and columns of a square matrix. On a large one `np.ix_` takes twice as long."""
    part = np.empty((len(places), len(places)))
    for row, place in zip(part, places.tolist(), strict=True):
        square[place].take(places, out=row, mode="clip")  # the default mode would copy each row twice
    return part


def rank_rows(matrix: Floats) -> Singles:
    """Ranks from 1 within each row, with the mean rank for ties and NaN for missing values."""
    missing = np.isnan(matrix)
    filled = np.where(missing, np.inf, matrix)  # sorting is several times faster without NaN
    order = np.argsort(filled, axis=1)
    ordered = np.take_along_axis(filled, order, axis=1)
    starts = np.ones(matrix.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    in_order = np.arange(1, matrix.shape[1] + 1, dtype=np.float32)[None]
    if not starts.all():
        firsts = np.flatnonzero(starts)
        lengths = np.diff(firsts, append=matrix.size)
        means = (firsts % matrix.shape[1] + (lengths + 1) / 2).astype(np.float32)
        in_order = np.repeat(means, lengths).reshape(matrix.shape)
    ranks = np.empty(matrix.shape, np.float32)
    np.put_along_axis(ranks, order, in_order, axis=1)
    ranks[missing] = np.nan
    return ranks


def unit_rows(matrix: Floats | Singles) -> Singles:
    """Each row centred and of length 1, with 0 for missing values, so that dot products are correlations."""
    present = np.isfinite(matrix)
    centred = np.where(present, matrix, 0)
    centred -= (centred.sum(axis=1) / np.maximum(present.sum(axis=1), 1)).astype(centred.dtype)[:, None]
    centred *= present
    centred /= _or_one(np.abs(centred).max(axis=1))  # so that no square overflows
    centred /= _or_one(np.sqrt(np.einsum("ij,ij->i", centred, centred)))
    return centred.astype(np.float32, copy=False)


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, 1)[:, None]
