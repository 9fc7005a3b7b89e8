"""How far each feature's distribution in another table has moved from that in the training rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.units import intraclass_correlation
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Indices, Integers
from colsel_lint.table.columns import Batch
from colsel_lint.table.table import Table

BINS = 10  # deciles, as is usual for the population stability index
MOST_LEVELS = 20  # of a category have a bin of their own,
LEAST_LEVEL_SHARE = 0.01  # if they are this common
ADDED_ROWS = 0.5  # to each bin, so that an empty one has a logarithm
STABLE = 0.1  # the usual bound for "no change"
FACTOR_TOLERANCE = 1.2  # between the ratio of the medians and a conversion factor
_FACTORS = (
    *(10.0**power for power in range(1, 10)),  # metric prefixes, and percent
    *(7, 12, 24, 60, 365, 3_600, 86_400),  # time
    *(2.54, 3.281, 1.609, 2.205, 3.785),  # inch, foot, mile, pound, gallon
    *(1_024, 4.184, 18, 88.4),  # kibibyte, calorie, glucose, creatinine
)


class Conversion(NamedTuple):
    """The other table holds `factor` × the training unit + `offset`."""

    factor: float
    offset: float = 0.0


TO_FAHRENHEIT, TO_CELSIUS = Conversion(1.8, 32), Conversion(1 / 1.8, -32 / 1.8)


class Bins(NamedTuple):
    """The last bin holds the missing values."""

    edges: Floats | None = None  # the upper end of each bin of a number but the last
    of_level: Indices | None = None  # for a category: those with a bin of their own, then rare ones, then new ones

    @property
    def size(self) -> int:
        return (
            int(self.of_level[-1]) + 2
            if self.of_level is not None
            else len(self.edges if self.edges is not None else ()) + 2
        )

    def tally(self, values: Floats) -> Integers:
        present = values[~np.isnan(values)]
        if self.of_level is None:
            assert self.edges is not None
            places = self.edges.searchsorted(present)
        else:
            places = self.of_level[np.minimum(present.astype(np.intp), len(self.of_level) - 1)]
        return np.append(np.bincount(places, minlength=self.size - 1), len(values) - len(present))


@dataclass(frozen=True)
class Shift:
    column: str
    bins: Bins
    training: Integers  # rows in each bin
    other: Integers
    index: float
    is_beyond_chance: bool


def measure_shifts(training: Table, other: Table, names: Sequence[str], group: str | None) -> list[Shift]:
    bins = {name: _bins(training, name) for name in names}
    counts = [table.fold(partial(_count, bins), _add, names) for table in (training, other)]
    shifts = []
    for name, ours, theirs in zip(names, *counts, strict=True):
        surprise = _surprise(ours, theirs, _design_effect(training, name, group))
        is_beyond_chance = chance.clears_floor(surprise, other.rows, len(names))
        shifts.append(Shift(name, bins[name], ours, theirs, stability_index(ours, theirs), is_beyond_chance))
    return shifts


def stability_index(ours: Integers, theirs: Integers) -> float:
    used = (ours + theirs) > 0
    expected, seen = ((counts[used] + ADDED_ROWS) / (counts[used] + ADDED_ROWS).sum() for counts in (ours, theirs))
    return float((seen - expected) @ np.log(seen / expected))


def explaining_conversion(training: Table, other: Table, shift: Shift) -> Conversion | None:
    """The common change of unit that, once undone, leaves the distribution as it was."""
    ours, theirs = training.sample[shift.column], other.sample[shift.column]
    sizes = [np.abs(values[np.abs(values) > 0]) for values in (ours, theirs)]
    if shift.bins.edges is None or not all(map(len, sizes)):
        return None
    ratio = float(np.median(sizes[1]) / np.median(sizes[0]))
    factors = [one for factor in _FACTORS for one in (factor, 1 / factor)]
    conversions = [Conversion(one) for one in factors if abs(math.log(one / ratio)) < math.log(FACTOR_TOLERANCE)]
    # Converted values are rounded anew, so bins that end at one of the training values would split their ties.
    distinct = np.unique(ours[~np.isnan(ours)])
    above = np.clip(distinct.searchsorted(shift.bins.edges, "right"), 1, len(distinct) - 1)
    bins = Bins((distinct[above - 1] + distinct[above]) / 2)
    indices = {
        conversion: stability_index(bins.tally(ours), bins.tally((theirs - conversion.offset) / conversion.factor))
        for conversion in (*conversions, TO_FAHRENHEIT, TO_CELSIUS)
    }
    by_chance = 2 * BINS * (1 / len(ours) + 1 / len(theirs))  # twice the index of two samples from one source
    best = next(one for one, index in indices.items() if index <= min(indices.values()) + by_chance)  # 1,000, not 1,024
    return best if indices[best] < min(STABLE + by_chance, shift.index / 4) else None


def _bins(table: Table, name: str) -> Bins:
    column = table.columns[name]
    if column.levels:
        counts = np.array(column.counts)
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        own = np.sort(commonest[counts[commonest] >= LEAST_LEVEL_SHARE * table.rows])
        # Levels seen once share a bin with new ones: fresh rows have new levels about that often (Good and Turing).
        of_level = np.append(np.where(counts > 1, len(own), len(own) + 1), len(own) + 1)
        of_level[own] = np.arange(len(own))
        return Bins(of_level=of_level)
    values = table.sample[name]
    values = values[~np.isnan(values)]
    deciles = np.quantile(values, np.arange(1, BINS) / BINS, method="lower") if len(values) else np.empty(0)
    edges, repeats = np.unique(deciles, return_counts=True)
    # A value that spans several deciles gets a bin of its own.
    return Bins(edges=np.union1d(edges, np.nextafter(edges[repeats > 1], -np.inf)))


def _count(bins: Mapping[str, Bins], batch: Batch) -> list[Integers]:
    return [one.tally(batch[name]) for name, one in bins.items()]


def _add(earlier: list[Integers], later: list[Integers]) -> list[Integers]:
    return [ours + theirs for ours, theirs in zip(earlier, later, strict=True)]


def _surprise(ours: Integers, theirs: Integers, design_effect: float) -> float:
    """Minus the log of Chernoff's bound on the p-value of Pearson's χ² test."""
    observed = np.array([ours, theirs], np.float64)[:, (ours + theirs) > 0]
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    df = observed.shape[1] - 1
    ratio = float(((observed - expected) ** 2 / expected).sum()) / design_effect / max(df, 1)
    return df / 2 * (ratio - 1 - math.log(ratio)) if ratio > 1 else 0.0


def _design_effect(table: Table, name: str, group: str | None) -> float:
    """Rows of one group are not independent: a property of the patient is drawn once for each, not for each visit."""
    if group is None:
        return 1.0
    groups = table.sample[group]
    sizes = np.unique(groups, return_counts=True, equal_nan=False)[1]
    group_rows = 1 + (sizes @ (sizes - 1)) / max(len(groups) * (len(groups) - 1), 1) * (table.rows - 1)
    likeness = intraclass_correlation(table.sample[name], groups, is_label=bool(table.columns[name].levels))
    return float(1 + (group_rows - 1) * likeness)
