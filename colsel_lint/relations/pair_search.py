"""Finds highly correlated pairs of numbers, with guards against shared zeros, shared outliers and chance."""

import math
from collections.abc import Collection, Mapping, Sequence, Set
from functools import cached_property, partial
from operator import iadd

import numpy as np

from colsel_lint.collinearity.table_design import Design
from colsel_lint.relations.blocks import Dummies
from colsel_lint.relations.pair_outliers import COLLAPSED, Outliers, OutlierTest
from colsel_lint.relations.pairs import Correlations, Pair
from colsel_lint.relations.pool import FEWEST_ROUNDED_VALUES, LEAST_CORRELATION, Pool
from colsel_lint.relations.pool_correlations import FEWEST_PARTNERS
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.columns import Batch

SCREEN_SLACK = 0.05  # by which the screen's few rows may understate a high correlation
OFF_MODE_SLACK = 0.15  # by which a correlation may fall without the rows where both are at their commonest value
# That is looked at from the first share of such rows. Ranks that agree closely need the second share to be misled.
SHARED_MODE, SHARED_MODE_IF_CLOSE, CLOSE = 0.02, 0.3, 0.9
# All rows are ranked if the sample's Spearman is within so many standard errors of the threshold. It is generous,
# as the usual standard error is too small where rows are tied or wrong.
RANK_ERRORS, LEAST_UNEXPLAINED = 12, 0.01
FEWEST_RANKED_ROWS = 30  # that two columns share in the sample. With fewer, all rows are ranked anyway
HIGHEST_TRIED = 10  # pairs from the top of the screen, for the highest correlation of a table that passes

Names = tuple[str, str]


class PairSearch:
    def __init__(
        self, pool: Pool, design: Design, copies: Sequence[str], dummies: Sequence[Dummies], coded: Collection[str]
    ) -> None:
        """The design holds the stored values, so it is no guide to the columns that have `coded` missing values."""
        self._pool, self._table, self._design, self._copies, self._coded = pool, pool.table, design, set(copies), coded
        self._factors = {name: block.columns[0] for block in dummies for name in block.columns}
        self.sampled = Correlations(self._table.sample.__getitem__)
        self._pooled, self._everywhere = Correlations(pool.__getitem__), Correlations(self._table.column)
        self._outliers = OutlierTest(pool)
        self._measured: dict[Names, Pair] = {}
        self._guarded: dict[Pair, Pair] = {}

    def near_duplicates(self, threshold: float) -> list[Pair]:
        """Pairs beyond the threshold on all rows."""
        sampled = [self._in_sample(names) for names in self._nominated(threshold - SCREEN_SLACK)]
        pairs = [self._with_guards(pair) for pair in self._on_all_rows(sampled, threshold) if pair.size > threshold]
        pairs = [pair for pair in pairs if pair.off_mode >= threshold - OFF_MODE_SLACK]
        return [pair for pair in pairs if not self._outliers.outliers_of(pair)]

    def correlated(self, threshold: float, without: Set[str] = frozenset()) -> list[Pair]:
        """Pairs whose Spearman correlation is beyond the threshold in the sample."""
        nominated = filter(without.isdisjoint, self._nominated(threshold - SCREEN_SLACK, with_copies=True))
        pairs = [self._with_guards(pair) for pair in map(self._in_sample, nominated) if abs(pair.spearman) > threshold]
        return [pair for pair in pairs if pair.is_strong and pair.off_mode >= threshold - OFF_MODE_SLACK]

    def highest(self, confirmed: Sequence[Pair], threshold: float) -> float | None:
        """The largest correlation that was confirmed, or else the largest below the threshold in the sample."""
        pairs = confirmed or [pair for pair in self._likeliest() if pair.size <= threshold]
        return max((pair.size for pair in pairs if pair.is_strong), default=None)

    def with_outliers(self, threshold: float) -> list[Outliers]:
        """Pairs whose Pearson correlation is beyond the threshold only through a few rows."""
        suspects = list(filter(self._outliers.may_rest_on_outliers, map(self._in_sample, self._nominated(threshold))))
        high = [pair for pair in self._on_all_rows(suspects, math.inf) if abs(pair.pearson) > threshold]
        return list(filter(None, map(self._outliers.outliers_of, high)))

    def _likeliest(self) -> list[Pair]:
        nominated = self._nominated(LEAST_CORRELATION)
        nominated.sort(key=lambda names: -self._pool.correlated[names[0]].get(names[1], 0))
        pairs = [self._with_guards(self._in_sample(names)) for names in nominated[:HIGHEST_TRIED]]
        return [pair for pair in pairs if pair.off_mode > COLLAPSED]

    def _nominated(self, least: float, with_copies: bool = False) -> list[Names]:
        pool = self._pool
        screened = pool.correlated if least >= LEAST_CORRELATION else pool.screen(pool.features, least).strong
        pairs = {names for names, r in self._in_design.items() if abs(r) >= least}
        for one, sizes in screened.items():
            pairs.update((one, other) for other, size in sizes.items() if size >= least and one < other)
        # The dummies of one factor are negatively correlated by nature.
        pairs = {(one, other) for one, other in pairs if self._factors.get(one, one) != self._factors.get(other, other)}
        return sorted(pairs if with_copies else filter(self._copies.isdisjoint, pairs))

    @cached_property
    def _in_design(self) -> dict[Names, float]:
        """High correlations on all complete rows. One far row that the screen did not see can make one."""
        design = self._design
        numbers = [name for name in design.terms if not design.is_factor(name)]
        if len(numbers) < 2 or self._pool.screened == self._table.rows:
            return {}
        found = {}
        for row, one in enumerate(numbers):
            later = design.correlations[row, row + 1 : len(numbers)]
            for place in (np.abs(later) >= LEAST_CORRELATION).nonzero()[0][:FEWEST_PARTNERS].tolist():
                found[one, numbers[row + 1 + place]] = float(later[place])
        return {
            (one, other): r for (one, other), r in found.items() if not (one in self._coded or other in self._coded)
        }

    def _in_sample(self, names: Names) -> Pair:
        if names not in self._measured:
            pearson, rows = self.sampled.between(*names, ranked=False)
            spearman, _ = self.sampled.between(*names, ranked=True)
            self._measured[names] = Pair(names, rows, rows / len(self._table.sample), pearson, spearman, rows)
        return self._measured[names]

    def _on_all_rows(self, pairs: list[Pair], threshold: float) -> list[Pair]:
        """Ranking a whole column is slow, so that is done only where Spearman may decide on the threshold."""
        table = self._table
        if len(table.sample) == table.rows:
            return pairs
        pearsons = self._pearson_on_all_rows([pair.columns for pair in pairs])
        measured = []
        for pair in pairs:
            pearson, rows = pearsons[pair.columns]
            if abs(pearson) <= threshold and _spearman_may_reach(pair, threshold):
                spearman, _ = self._everywhere.between(*pair.columns, ranked=True)
                pair = pair._replace(spearman=spearman, spearman_rows=rows)
            measured.append(pair._replace(pearson=pearson, rows=rows, share=rows / table.rows))
        return measured

    def _pearson_on_all_rows(self, pairs: Sequence[Names]) -> dict[Names, tuple[float, int]]:
        """With the number of rows. From the design if that has every row, or else from one pass."""
        pool, table = self._pool, self._table
        known = {}
        if self._design.rows == table.rows:
            known = {names: (r, table.rows) for names, r in self._in_design.items()}
        if unknown := [names for names in pairs if names not in known]:
            scales = {name: (pool.mode(name), pool.spread(name) or 1.0) for names in unknown for name in names}
            sums = table.fold(partial(_moments, unknown, scales), iadd, scales)
            known |= {names: _pearson_from(*row) for names, row in zip(unknown, sums.tolist(), strict=True)}
        return known

    def _with_guards(self, pair: Pair) -> Pair:
        """Adds the correlation away from the commonest values, and whether the informative rows rule out chance."""
        if pair not in self._guarded:
            pool = self._pool
            off_mode, informative = self._off_mode(pair)
            informative = round(informative * pool.distinct_share)
            # Measurements that repeat, such as one for each year, are only as many points as they have values.
            if all(map(self._is_repeated_measurement, pair.columns)):
                one, other = (pool[name][pool.are_complete(pair.columns)] for name in pair.columns)
                informative = min(informative, len(np.unique(one + 1j * other)))
            evidence = chance.of_correlation(pair.size, informative)
            is_strong = chance.clears_floor(evidence, informative, math.comb(len(pool.features), 2))
            self._guarded[pair] = pair._replace(off_mode=off_mode, is_strong=is_strong and self._both_vary(pair))
        return self._guarded[pair]

    def _both_vary(self, pair: Pair) -> bool:
        """A column that leaves its commonest value on a row or two is correlated with whatever is extreme there."""
        pool = self._pool
        for name in filter(pool.is_sparse, pair.columns):
            if np.count_nonzero(pool[name][pool.are_complete(pair.columns)] != pool.mode(name)) < chance.FEWEST_ROWS:
                return False
        return True

    def _off_mode(self, pair: Pair) -> tuple[float, int]:
        """The size of the correlation on the rows where not both are at their commonest value, and their number."""
        pool, (one, other) = self._pool, pair.columns
        least_share = SHARED_MODE_IF_CLOSE if abs(pair.spearman) > CLOSE else SHARED_MODE
        if min(pool.mode_share(one), pool.mode_share(other)) <= least_share:
            return 1.0, pair.rows
        unusual = pool.are_complete(pair.columns) & ((pool[one] != pool.mode(one)) | (pool[other] != pool.mode(other)))
        rows = int(np.count_nonzero(unusual))
        if max(pool.levels(one), pool.levels(other)) <= FEWEST_ROUNDED_VALUES:
            return 1.0, rows  # with few values, what is left of a good match is mostly its mismatches
        return max(abs(self._pooled.on_rows(one, other, unusual, ranked)) for ranked in (False, True)), rows

    def _is_repeated_measurement(self, name: str) -> bool:
        return not self._table.columns[name].whole and self._pool.is_discrete(name) and self._pool.levels(name) > 2


def _spearman_may_reach(sampled: Pair, threshold: float) -> bool:
    standard_error = max(1 - sampled.spearman**2, LEAST_UNEXPLAINED) / math.sqrt(sampled.spearman_rows + 1)
    is_close = abs(sampled.spearman) + RANK_ERRORS * standard_error > threshold
    return is_close or sampled.spearman_rows < FEWEST_RANKED_ROWS


def _moments(pairs: Sequence[Names], scales: Mapping[str, tuple[float, float]], batch: Batch) -> Floats:
    """For each pair, the arguments of `_pearson_from`. `scales` has an origin and a unit for each column."""
    scores = {name: (batch[name] - origin) / unit for name, (origin, unit) in scales.items()}
    sums = np.empty((len(pairs), 6))
    for row, (one, other) in zip(sums, pairs, strict=True):
        shared = ~np.isnan(scores[one] + scores[other])
        a, b = scores[one][shared], scores[other][shared]
        row[:] = len(a), a.sum(), b.sum(), a @ a, b @ b, a @ b
    return sums


def _pearson_from(rows: float, a: float, b: float, aa: float, bb: float, ab: float) -> tuple[float, int]:
    variances = max(rows * aa - a * a, 0) * max(rows * bb - b * b, 0)
    r = (rows * ab - a * b) / math.sqrt(variances) if variances else 0.0
    return max(-1.0, min(1.0, r)), round(rows)
