"""Correlations that rest on a few rows which lie far out in both columns."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from colsel_lint.relations.pairs import Pair, pearson_or_zero
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import FIRST_ROWS
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.association import varies
from colsel_lint.stats.chance import FEWEST_ROWS

FAR = 5  # spreads from the median, which normal data all but never reach
MOST_OUTLIERS = 0.05  # of the rows. More are the tail of a skewed column,
MOST_PLACEHOLDERS = 0.3  # unless they all hold one value
LOW_SPEARMAN = 0.8  # a few far rows do not move ranks, so a higher rank correlation is real
COLLAPSED = 0.5  # a correlation rests on its far rows if it falls below this without them,
NEAR_ONE, COLLAPSED_FROM_NEAR_ONE = 0.95, 0.8  # or if it falls from above the first of these to below the second
CHANCE_MEETING = 0.1  # how often the extremes of some two columns of a table may meet in one row by chance
MOST_CHANCE_ROWS = 3  # more shared extremes are never chance
DETACHED = 3  # times as far out as the next row. A tail thins out in smaller steps


@dataclass(frozen=True)
class Outliers:
    """A correlation, and what becomes of it without the rows on which both columns are far out."""

    pair: Pair
    count: int
    first_rows: tuple[int, ...]
    without: float
    is_strong: bool  # beyond chance: among many skewed columns, some two will have their extremes in one row
    is_tail: bool  # the rows continue the others, as the largest values of a skewed column do


class OutlierTest:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._table = pool, pool.table

    def may_rest_on_outliers(self, pair: Pair) -> bool:
        """A quick look, which needs no pass over the table."""
        return abs(pair.spearman) < LOW_SPEARMAN and all(map(self._has_far_rows, pair.columns))

    def outliers_of(self, pair: Pair) -> Outliers | None:
        """The rows that alone make the correlation, if there are such rows. `pair` is measured on all rows."""
        if pair.rows < 2 * FEWEST_ROWS or not self.may_rest_on_outliers(pair):
            return None
        one, other = map(self._table.column, pair.columns)
        distances = self._distances(pair.columns[0], one), self._distances(pair.columns[1], other)
        is_far = (distances[0] > FAR) & (distances[1] > FAR)
        far_rows = int(is_far.sum())
        are_varied = varies(one[is_far]) or varies(other[is_far])
        most_share = MOST_OUTLIERS if are_varied else MOST_PLACEHOLDERS
        if not 0 < far_rows <= max(2, most_share * pair.rows):
            return None

        is_detached = _detached(np.minimum(*distances)) if are_varied else is_far
        collapsed = COLLAPSED_FROM_NEAR_ONE if abs(pair.pearson) > NEAR_ONE else COLLAPSED
        for left_out in (is_detached, is_far):
            rest = ~left_out & ~np.isnan(one + other)
            without = pearson_or_zero(one[rest], other[rest])
            if left_out.any() and abs(without) < collapsed:
                break
        else:
            return None
        count = int(left_out.sum())
        are_equal = bool((one[left_out] == other[left_out]).all())
        is_strong = count > MOST_CHANCE_ROWS or are_equal or not self._may_be_chance(distances, left_out, pair.rows)
        first_rows = tuple(self._table.row_numbers()[left_out][:FIRST_ROWS].tolist())
        return Outliers(pair, count, first_rows, without, is_strong, is_tail=left_out is not is_detached)

    def _may_be_chance(self, distances: tuple[Floats, Floats], is_far: Mask, rows: int) -> bool:
        """By the number of pairs of columns in which rows so extreme are expected to coincide."""
        as_extreme = [np.count_nonzero(own >= own[is_far].max()) / is_far.sum() for own in distances]
        expected = math.comb(self._columns_with_far_rows, 2) * as_extreme[0] * as_extreme[1] / rows
        return bool(expected >= CHANCE_MEETING)

    def _distances(self, name: str, values: Floats) -> Floats:
        """From the median, in spreads."""
        return np.abs(values - self._pool.median(name)) / (self._pool.spread(name) or np.inf)

    def _has_far_rows(self, name: str) -> bool:
        column, median = self._table.columns[name], self._pool.median(name)
        return max(column.high - median, median - column.low) > FAR * (self._pool.spread(name) or np.inf)

    @cached_property
    def _columns_with_far_rows(self) -> int:
        return sum(map(self._has_far_rows, self._pool.correlated))


def _detached(distances: Floats) -> Mask:
    """The far rows beyond the first wide gap in these distances, if there is one."""
    ordered = np.append(distances[distances <= FAR].max(initial=0), np.sort(distances[distances > FAR]))
    beyond_gaps = ordered[1:][ordered[1:] > DETACHED * ordered[:-1]]
    return distances >= float(beyond_gaps.min(initial=np.inf))
