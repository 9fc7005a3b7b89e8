"""Cuts and look-ups that fit every row and may still be a coincidence, because the rows are few independent points."""

import math
from decimal import Decimal

import numpy as np

from colsel_lint.relations.mapping import Bins
from colsel_lint.relations.pool import Pool
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.chance import FEWEST_ROWS

LEAST_RECURRENCE = 2  # rows for each of a sparse key's other values. With fewer, most entries are never confirmed
POINTS_PER_CUT = 3  # beyond the fewest for any pattern: one on each side to place the cut, and one to confirm it
MOST_DRIFT = 25  # see Pool.travel. A number that moves less passes each of its values only a few times
NEIGHBOURS = 8  # distinct values on each side of a cut, which show how closely values lie there
WIDE_GAP = 0.5  # of the stretch that those cover. Evenly scattered values leave such a gap once in 30,000 cuts
CHANCE_ROUNDNESS = 2  # bits: any gap holds a multiple of a step a few times its width
LEAST_ROUNDNESS = 7  # bits beyond that, which chance gives under once in a hundred


def may_be_coincidence(bins: Bins, pool: Pool) -> bool:
    """Whether nothing shows that the levels were defined by the cuts. Only then would the cuts hold on new rows."""
    rows = np.flatnonzero(bins.judge(pool.rows)[0])
    rows = rows[np.argsort(pool.rows.rows[rows])]
    number = bins.number.compute(pool.take(bins.sources, rows))
    values = np.unique(number)
    points = bins.support.informative
    if all(pool.travel(name, [name]) < MOST_DRIFT for name in bins.sources):
        # In a log, whatever changes once is a cut of the clock, and of every reading that drifts.
        points = min(points, int(np.count_nonzero(np.diff(pool[bins.left][rows]))))
    is_measurement = not all(map(pool.is_key, bins.sources))
    if is_measurement:
        points = min(points, len(values))
    typical_bin = np.median(np.bincount(bins.edges.searchsorted(number, "right")))
    has_few_points = points < FEWEST_ROWS + POINTS_PER_CUT * len(bins.cuts) or typical_bin < POINTS_PER_CUT
    if has_few_points or (is_measurement and _divides_clusters(bins, values)):
        return _roundness(bins, values) < LEAST_ROUNDNESS
    return False


def recurs(pool: Pool, name: str) -> bool:
    """One common value, such as a zero for "never", can make a column seem to repeat whose other values do not."""
    other_rows = pool.present(name) * (1 - pool.mode_share(name))
    return not pool.is_sparse(name) or other_rows >= LEAST_RECURRENCE * (pool.levels(name) - 1)


def _divides_clusters(bins: Bins, values: Floats) -> bool:
    """A class that is defined by a cut has rows right up to it. An amount may jump from zero, though."""
    above = _first_above(bins, values)
    gaps = values[above] - values[above - 1]
    stretches = values.take(above + NEIGHBOURS - 1, mode="clip") - values.take(above - NEIGHBOURS, mode="clip")
    return any(bins.cuts) and bool(np.median(gaps / stretches) > WIDE_GAP)


def _roundness(bins: Bins, values: Floats) -> float:
    """In bits: how unlikely the gaps between these values are to hold such round numbers by chance."""
    above = _first_above(bins, values)
    gaps = values[above] - values[above - 1]
    bits = [math.log2(_step_of(cut) / gap) for cut, gap in zip(bins.cuts, gaps.tolist(), strict=True) if cut]
    return sum(max(own, 0) - CHANCE_ROUNDNESS for own in bits)


def _first_above(bins: Bins, values: Floats) -> Indices:
    """For each cut, the place of the first of the sorted values that lies in the bin above it."""
    places: Indices = np.clip(values.searchsorted(bins.edges), 1, len(values) - 1)
    return places


def _step_of(cut: float) -> float:
    """The place value of its last digit, or five times that if the digit is 5: 10 for 30, and 0.5 for 18.5."""
    _, digits, exponent = Decimal(f"{cut:.15g}").normalize().as_tuple()
    return 10.0 ** int(exponent) * (5 if digits[-1] == 5 else 1)
