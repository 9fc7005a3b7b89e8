"""How far each feature's distribution in another table has moved from that in the training rows."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.unit_columns import intraclass_correlation
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Indices, Integers
from colsel_lint.table.columns import Batch
from colsel_lint.table.table import Table

BINS = 10  # deciles, as is usual for the population stability index
MOST_LEVELS = 20  # of a category have a bin of their own,
LEAST_LEVEL_SHARE = 0.01  # if they are this common
ADDED_ROWS = 0.5  # to each bin, so that an empty one has a logarithm
STABLE = 0.1  # the usual bound for "no change"
LEFT_AFTER_CONVERSION = 0.25  # the most of the index that a change of unit may leave unexplained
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


class NumberBins(NamedTuple):
    """A bin up to each edge, one above the last edge, and one for missing values."""

    edges: Floats

    def tally(self, values: Floats) -> Integers:
        places = np.where(np.isnan(values), len(self.edges) + 1, self.edges.searchsorted(values))
        return np.bincount(places, minlength=len(self.edges) + 2)


class LevelBins(NamedTuple):
    """A bin for each common level, then one each for rare levels, new levels and missing values."""

    common: Indices  # their codes
    bin_of_level: Indices  # for each training level, and last for any other

    def tally(self, values: Floats) -> Integers:
        codes = np.fmin(values, len(self.bin_of_level) - 1).astype(np.intp)
        places = np.where(np.isnan(values), len(self.common) + 2, self.bin_of_level[codes])
        return np.bincount(places, minlength=len(self.common) + 3)


class Shift(NamedTuple):
    column: str
    bins: NumberBins | LevelBins
    training: Integers  # the rows in each bin
    other: Integers
    psi: float
    is_beyond_chance: bool


def measure_shifts(training: Table, other: Table, names: Sequence[str], group: str | None) -> list[Shift]:
    bins = {name: _bins(training, name) for name in names}
    counts = [table.fold(partial(_count, bins), _add, names) for table in (training, other)]
    shifts = []
    for name, in_training, in_other in zip(names, *counts, strict=True):
        surprise = _surprise(in_training, in_other, _design_effect(training, name, group))
        is_beyond_chance = chance.clears_floor(surprise, other.rows, len(names))
        shifts.append(
            Shift(name, bins[name], in_training, in_other, stability_index(in_training, in_other), is_beyond_chance)
        )
    return shifts


def stability_index(in_training: Integers, in_other: Integers) -> float:
    """The population stability index of two sets of counts."""
    used = (in_training + in_other) > 0
    expected, seen = (
        (counts[used] + ADDED_ROWS) / (counts[used] + ADDED_ROWS).sum() for counts in (in_training, in_other)
    )
    return float((seen - expected) @ np.log(seen / expected))


def explaining_conversion(training: Table, other: Table, shift: Shift) -> Conversion | None:
    """The common change of unit that, once undone, leaves the distribution as it was."""
    in_training, in_other = training.sample[shift.column], other.sample[shift.column]
    sizes = [np.abs(values[np.abs(values) > 0]) for values in (in_training, in_other)]
    if not isinstance(shift.bins, NumberBins) or not all(map(len, sizes)):
        return None
    ratio = float(np.median(sizes[1]) / np.median(sizes[0]))
    factors = [one for factor in _FACTORS for one in (factor, 1 / factor)]
    conversions = [Conversion(one) for one in factors if abs(math.log(one / ratio)) < math.log(FACTOR_TOLERANCE)]
    # Converted values are rounded anew, so bins that end at one of the training values would split their ties.
    distinct = np.unique(in_training[~np.isnan(in_training)])
    above = np.clip(distinct.searchsorted(shift.bins.edges, "right"), 1, len(distinct) - 1)
    bins = NumberBins((distinct[above - 1] + distinct[above]) / 2)
    indices = {
        conversion: stability_index(
            bins.tally(in_training), bins.tally((in_other - conversion.offset) / conversion.factor)
        )
        for conversion in (*conversions, TO_FAHRENHEIT, TO_CELSIUS)
    }
    by_chance = 2 * BINS * (1 / len(in_training) + 1 / len(in_other))  # twice the index of two samples from one source
    # Of conversions that do equally well, the commoner is named: 1,000, and not 1,024.
    best = next(one for one, index in indices.items() if index <= min(indices.values()) + by_chance)
    return best if indices[best] < min(STABLE + by_chance, LEFT_AFTER_CONVERSION * shift.psi) else None


def _number_bins(values: Floats) -> NumberBins:
    values = values[~np.isnan(values)]
    deciles = np.quantile(values, np.arange(1, BINS) / BINS, method="lower") if len(values) else np.empty(0)
    edges, repeats = np.unique(deciles, return_counts=True)
    # A value that spans several deciles gets a bin of its own.
    return NumberBins(np.union1d(edges, np.nextafter(edges[repeats > 1], -np.inf)))


def _level_bins(counts: Integers, rows: int) -> LevelBins:
    commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    common = np.sort(commonest[counts[commonest] >= LEAST_LEVEL_SHARE * rows])
    rare, new = len(common), len(common) + 1
    # Levels seen once share a bin with new ones: fresh rows have new levels about that often (Good and Turing).
    bin_of_level = np.append(np.where(counts > 1, rare, new), new)
    bin_of_level[common] = np.arange(len(common))
    return LevelBins(common, bin_of_level)


def _bins(table: Table, name: str) -> NumberBins | LevelBins:
    column = table.columns[name]
    return _level_bins(np.array(column.counts), table.rows) if column.levels else _number_bins(table.sample[name])


def _count(bins: Mapping[str, NumberBins | LevelBins], batch: Batch) -> list[Integers]:
    return [one.tally(batch[name]) for name, one in bins.items()]


def _add(earlier: list[Integers], later: list[Integers]) -> list[Integers]:
    return list(map(np.add, earlier, later))


def _surprise(in_training: Integers, in_other: Integers, design_effect: float) -> float:
    """Minus the log of Chernoff's bound on the p-value of Pearson's χ² test."""
    observed = np.array([in_training, in_other], np.float64)[:, (in_training + in_other) > 0]
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    df = observed.shape[1] - 1
    ratio = float(((observed - expected) ** 2 / expected).sum()) / design_effect / max(df, 1)
    return df / 2 * (ratio - 1 - math.log(ratio)) if ratio > 1 else 0.0


def _design_effect(table: Table, name: str, group: str | None) -> float:
    """Kish's design effect: a property of a patient is drawn once, and not anew for each of the patient's rows."""
    if group is None:
        return 1.0
    groups = table.sample[group]
    sizes = np.unique(groups, return_counts=True, equal_nan=False)[1]
    same_group = (sizes @ (sizes - 1)) / max(len(groups) * (len(groups) - 1), 1)  # the chance for two rows
    group_rows = 1 + same_group * (table.rows - 1)
    correlation = intraclass_correlation(table.sample[name], groups, is_label=bool(table.columns[name].levels))
    return float(1 + (group_rows - 1) * correlation)
