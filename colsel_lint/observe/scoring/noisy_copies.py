"""Recognises noisy copies of rows, as jitter augmentation makes them, on both sides of a split.

Being close is not enough, since rows of a smooth series or a dense cluster are close too. But there the number of
neighbours keeps growing with the distance. Around a copied row it stops at the few copies, and a wide gap follows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following.row_matching import row_hashes
from colsel_lint.observe.recording.matrices import Cells, Positions, evenly_spaced
from colsel_lint.observe.scoring.split_sides import Sides

Floats = NDArray[np.float64]

GAP = 3  # times the distance of the copies. Even along a single curve, this triples the number of neighbours.
MAX_GROWTH = 1.2  # of the number of neighbours across that gap
MAX_COPIES = 5  # of a typical scored row, among the training rows. More rows around one point are taken for a cluster.
NEIGHBOURS = 20  # of each scored row are measured, so that a larger cluster shows
MIN_COPIED_ROWS = 10  # among the scored ones; a gap around fewer may be chance
MIN_AGREEMENT = 0.9  # the share of the close pairs that must have the same target
MAX_NOISE = 0.25  # of the difference between unrelated rows, for a column to count as copied with noise
MIN_NOISE = 1e-6  # less is a rounding error
MIN_NOISY_COLUMNS = 2  # rows that differ in a single column are as likely to be one level of a grid

# These bound the work to a few million distances.
PROBE_ROWS = 256
MAX_TRAINING_ROWS = 20_000
MAX_COLUMNS = 64


def has_noisy_copies(sides: Sides) -> bool:
    train_rows, test_rows = _compared_rows(sides)
    if len(train_rows) <= NEIGHBOURS or len(test_rows) < MIN_COPIED_ROWS:
        return False
    train, test = _centred(sides.train[train_rows], sides.test[test_rows])
    if train.shape[1] < MIN_NOISY_COLUMNS:
        return False
    spread = train.std(axis=0)
    # Noise is scaled to each column, or else has one size for all of them.
    for unit in (spread, np.ones_like(spread)):
        copied, originals = _isolated_pairs(train / unit, test / unit)
        if not len(copied):
            continue
        targets = sides.test_targets[test_rows[copied]], sides.train_targets[train_rows[originals]]
        if _are_equal(*targets).mean() >= MIN_AGREEMENT and _differ_by_noise(test[copied], train[originals]):
            return True
    return False


def _compared_rows(sides: Sides) -> tuple[Positions, Positions]:
    """Distinct training rows, and a sample of the scored ones. Exact copies are not judged here."""
    train_rows, test_rows = _in_one_band(sides.train, sides.test)
    train_keys, distinct_train = np.unique(row_hashes(sides.train[train_rows]), return_index=True)
    test_keys, distinct_test = np.unique(row_hashes(sides.test[test_rows]), return_index=True)
    new_rows = np.sort(test_rows[distinct_test[~np.isin(test_keys, train_keys)]])
    if len(new_rows) > PROBE_ROWS:
        new_rows = new_rows[evenly_spaced(len(new_rows), PROBE_ROWS)]
    return train_rows[distinct_train], new_rows


def _in_one_band(train: Cells, test: Cells) -> tuple[Positions, Positions]:
    """Of a long table, the rows near the median of one column. Unlike a sample, this keeps a row with its copies."""
    if len(train) <= MAX_TRAINING_ROWS:
        return np.arange(len(train)), np.arange(len(test))
    probe = np.nan_to_num(train[evenly_spaced(len(train), MAX_TRAINING_ROWS)])
    column = np.argmax([len(np.unique(values)) for values in probe[:PROBE_ROWS].T])
    half_share = MAX_TRAINING_ROWS / len(train) / 2
    low, high = np.quantile(probe[:, column], [0.5 - half_share, 0.5 + half_share])

    def within(cells: Cells) -> Positions:
        is_inside = (low <= cells[:, column]) & (cells[:, column] <= high)
        return np.flatnonzero(is_inside)[: 2 * MAX_TRAINING_ROWS]  # ties may widen the band

    return within(train), within(test)


def _centred(train: Cells, test: Cells) -> tuple[Floats, Floats]:
    """The columns that vary among the training rows. A missing value is put at the mean."""
    columns = evenly_spaced(train.shape[1], MAX_COLUMNS)
    values = np.ma.masked_invalid(np.vstack([train[:, columns], test[:, columns]]).astype(np.float64))
    centred = (values - values.mean(axis=0)).filled(0)
    centred = centred[:, np.ptp(centred[: len(train)], axis=0) > 0]
    return centred[: len(train)], centred[len(train) :]


def _isolated_pairs(train: Floats, test: Floats) -> tuple[Positions, Positions]:
    """The scored rows that have a few close training rows and then a gap, and the closest training row of each."""
    neighbours, distances = _nearest(train, test)
    closest = distances.min(axis=1)
    for radius in np.sort(closest)[MIN_COPIED_ROWS - 1 :][::-1]:
        counts = (distances <= radius).sum(axis=1)
        has_gap = (distances <= GAP * radius).sum() <= MAX_GROWTH * counts.sum()
        if has_gap and np.median(counts[counts > 0]) <= MAX_COPIES and counts.max() < NEIGHBOURS:
            copied = np.flatnonzero(counts)
            return copied, neighbours[copied, distances[copied].argmin(axis=1)]
    return np.arange(0), np.arange(0)


def _nearest(train: Floats, test: Floats) -> tuple[Positions, Floats]:
    """For each scored row, its nearest training rows in no order, and their distances."""
    half_lengths = (train**2).sum(axis=1) / 2
    # The expanded square ranks quickly, but is too coarse for the small distances themselves.
    neighbours = np.array([np.argpartition(half_lengths - train @ row, NEIGHBOURS)[:NEIGHBOURS] for row in test])
    return neighbours, np.linalg.norm(train[neighbours] - test[:, None], axis=2)


def _differ_by_noise(copies: Floats, originals: Floats) -> bool:
    """Rows of one rare combination of levels are isolated too, but their other columns differ as much as any do."""
    unrelated = np.roll(originals, len(originals) // 2, axis=0)
    # The upper quartile is not zero in a binary column, and not led by the outliers of a skewed one.
    within_pairs = np.quantile(np.abs(copies - originals), 0.75, axis=0)
    between_pairs = np.quantile(np.abs(copies - unrelated), 0.75, axis=0)
    is_noisy = (within_pairs > MIN_NOISE * between_pairs) & (within_pairs < MAX_NOISE * between_pairs)
    return bool(is_noisy.sum() >= MIN_NOISY_COLUMNS)


def _are_equal(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    """For each row, whether all its targets are equal."""
    are_equal: NDArray[np.bool_] = (first.reshape(len(first), -1) == second.reshape(len(second), -1)).all(axis=1)
    return are_equal
