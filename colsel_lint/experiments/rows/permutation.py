"""Permutations of the target, and units for resampling, that respect groups, time and copies of a row."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.stats.arrays import Indices

LEAST_SHIFT = 0.1  # of the rows: after a shorter shift in time, targets would still follow the features


def permuted_rows(data: Dataset, rng: Generator) -> Indices:
    """For each row, the row whose target it gets. The dependence among the targets is kept."""
    donors = data.all_rows
    donors[data.is_test] = rng.permutation(donors[data.is_test])
    own = data.in_time_order(data.own_rows)
    if data.groups is not None:
        _swap_groups(donors, own, data.groups, rng)
    elif data.time is not None:
        margin = max(int(len(own) * LEAST_SHIFT), 1)
        donors[own] = np.roll(own, rng.integers(margin, len(own) - margin + 1))
    else:
        donors[own] = rng.permutation(own)
    if data.copies is None:
        return donors
    # Copies of a row get the same target, so that they stay copies.
    first_copy = pd.Series(data.all_rows).groupby(data.copies).transform("first")
    return donors[first_copy.to_numpy(dtype=np.intp)]


def _swap_groups(donors: Indices, rows: Indices, groups: Indices, rng: Generator) -> None:
    """Gives each group the targets of another, from a random row on. A larger group takes them more than once."""
    rows = rows[np.argsort(groups[rows], kind="stable")]
    _, starts, group, sizes = np.unique(groups[rows], return_index=True, return_inverse=True, return_counts=True)
    donor_group = rng.permutation(len(sizes))
    shift = rng.integers(sizes[donor_group])
    place_in_group = np.arange(len(rows)) - starts[group]
    place_in_donor = (place_in_group + shift[group]) % sizes[donor_group][group]
    donors[rows] = rows[(starts[donor_group][group] + place_in_donor).astype(np.intp)]


def describe_permutation(data: Dataset) -> str:
    if data.groups is not None:
        return "targets swapped between whole groups"
    return "targets shifted in time" if data.time is not None else "targets shuffled among rows"


def resampling_units(data: Dataset, rows: Indices, blocks: int) -> Indices:
    """A code for the unit in which each row can be resampled: its group, its stretch of time, its copies or itself."""
    if data.groups is not None:
        return np.unique(data.groups[rows], return_inverse=True)[1]
    if data.time is not None:
        return time_blocks(data, rows, blocks)
    if data.copies is not None:
        return np.unique(data.copies[rows], return_inverse=True)[1]
    return np.arange(len(rows))


def time_blocks(data: Dataset, rows: Indices, blocks: int) -> Indices:
    """Codes of about equally full stretches of time. Rows of one moment stay together."""
    assert data.time is not None
    time = data.time[rows]
    earlier_rows = np.searchsorted(np.sort(time), time)
    return np.unique(earlier_rows * blocks // len(rows), return_inverse=True)[1]
