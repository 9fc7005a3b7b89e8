"""Correlations between two numbers, with guards against shared zeros, shared outliers and chance."""

import math
from collections.abc import Callable, Collection, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import iadd

import numpy as np

from colsel_lint.collinearity.design import Design
from colsel_lint.relations.blocks import Dummies
from colsel_lint.relations.pool import FEWEST_ROUNDED_VALUES, LEAST_CORRELATION, Pool
from colsel_lint.relations.pool_correlations import FEWEST_PARTNERS
from colsel_lint.relations.relation import FIRST_ROWS
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.association import codes_of, pearson, pearson_of_scores, ranks_of, spearman, standardized, varies
from colsel_lint.table.columns import Batch
from colsel_lint.words import fixed

FAR = 5  # spreads from the median
FEW = 0.05  # of the rows
PLACEHOLDERS = 0.3  # where the far rows all hold one value
COLLAPSED, COLLAPSED_FROM_NEAR_ONE = 0.5, 0.8  # a correlation without its far rows, if it rests on them
NEAR_ONE = 0.95
LOW_SPEARMAN = 0.8  # ranks are not moved by a few far rows
CHANCE_MEETING = 0.1  # how often the extremes of some two columns may meet in a row by chance
MOST_CHANCE_ROWS = 3  # that they may share by chance
SCREEN_SLACK = 0.05  # by which the screen's few rows may understate a correlation
CORE_SLACK = 0.15  # by which a correlation may fall without the rows where both are at their commonest value
SHARED_MODE, SHARED_MODE_IF_CLOSE, CLOSE = 0.02, 0.3, 0.9  # the share of such rows from which that is looked at
FEWEST_RANKED_ROWS = 30
KEPT_SCORES = 50_000_000  # cells


@dataclass(frozen=True, kw_only=True)
class Pair:
    columns: tuple[str, str]
    rows: int
    share: float  # of the rows, that have both
    pearson: float
    spearman: float
    spearman_rows: int  # fewer than `rows` where Pearson settles the matter, and only the sample was ranked
    core: float = 1.0  # the size of the correlation on rows where they are not both at their commonest value
    is_strong: bool = True  # above the evidence floor

    @property
    def size(self) -> float:
        return max(abs(self.pearson), abs(self.spearman))

    def words(self) -> str:
        ranked = abs(self.spearman) > abs(self.pearson) and self.spearman_rows == self.rows
        value = self.spearman if ranked else self.pearson
        return f"{'Spearman' if ranked else 'Pearson'} {correlation_text(value)}"

    def pearson_words(self) -> str:
        return correlation_text(self.pearson)

    def evidence(self) -> dict[str, float]:
        sampled = {} if self.spearman_rows == self.rows else {"spearman_rows": self.spearman_rows}
        return {"pearson": self.pearson, "spearman": self.spearman, "rows": self.rows, **sampled}


@dataclass(frozen=True, kw_only=True)
class Outliers:
    """A correlation, and what becomes of it without the rows on which both columns are far out."""

    pair: Pair
    count: int
    first_rows: tuple[int, ...]
    without: float
    is_strong: bool  # among many skewed columns, two will have their extremes in one row by chance

    @property
    def make_it(self) -> bool:
        size, rest = abs(self.pair.pearson), abs(self.without)
        return abs(self.pair.spearman) < LOW_SPEARMAN and rest < (
            COLLAPSED_FROM_NEAR_ONE if size > NEAR_ONE else COLLAPSED
        )


class Correlations:
    """Pearson and Spearman over one set of rows. A column without missing values is ranked once."""

    def __init__(self, column: Callable[[str], Floats]) -> None:
        self._column = column
        self._scores: dict[tuple[str, bool], Floats] = {}

    def between(self, one: str, other: str, ranked: bool) -> tuple[float, int]:
        """The correlation, 0 where it is undefined, and the rows that the two share."""
        keys = [(one, ranked), (other, ranked)]
        if not all(key in self._scores for key in keys):
            a, b = self._column(one), self._column(other)
            shared = ~np.isnan(a + b)
            if not shared.all():
                return correlation(a[shared], b[shared], ranked), int(shared.sum())
            if not (varies(a) and varies(b)):
                return 0.0, len(a)
            if len(self._scores) * len(a) > KEPT_SCORES:
                self._scores.clear()
            for key, values in zip(keys, (a, b), strict=True):
                if key not in self._scores:
                    self._scores[key] = standardized(ranks_of(codes_of(values)) if ranked else values)
        a, b = self._scores[keys[0]], self._scores[keys[1]]
        return pearson_of_scores(a, b).r, len(a)


def correlation_text(r: float) -> str:
    """With three decimals, and more where that would show 1 for less."""
    return fixed(r, next((decimals for decimals in (3, 4, 5) if round(abs(r), decimals) < 1), 3))


def correlation(a: Floats, b: Floats, ranked: bool) -> float:
    r = (spearman if ranked else pearson)(a, b).r if len(a) else math.nan
    return 0.0 if math.isnan(r) else r


class Pairs:
    def __init__(
        self, pool: Pool, design: Design, copies: Sequence[str], dummies: Sequence[Dummies], coded: Collection[str]
    ) -> None:
        """The design holds the stored values, so it is no guide to the columns that are `coded`."""
        self._pool, self._table, self._design, self._copies, self._coded = pool, pool.table, design, set(copies), coded
        self._factors = {name: block.columns[0] for block in dummies for name in block.columns}
        self.sampled = Correlations(self._table.sample.__getitem__)
        self._everywhere = Correlations(self._table.column)
        self._measured: dict[tuple[str, str], Pair] = {}

    def near_duplicates(self, threshold: float) -> list[Pair]:
        """Pairs beyond the threshold on all rows."""
        pairs = self._on_all_rows(
            [self._in_sample(names) for names in self._nominated(threshold - SCREEN_SLACK)], threshold
        )
        guarded = [self._guarded(pair) for pair in pairs if pair.size > threshold]
        return [pair for pair in guarded if pair.core >= threshold - CORE_SLACK and not self._rests_on_outliers(pair)]

    def correlated(self, threshold: float, without: Set[str] = frozenset()) -> list[Pair]:
        """Pairs whose Spearman correlation is beyond the threshold in the sample."""
        nominated = filter(without.isdisjoint, self._nominated(threshold - SCREEN_SLACK, copies=True))
        guarded = (self._guarded(pair) for pair in map(self._in_sample, nominated) if abs(pair.spearman) > threshold)
        return [pair for pair in guarded if pair.is_strong and pair.core >= threshold - CORE_SLACK]

    def highest(self, confirmed: Sequence[Pair], threshold: float) -> float | None:
        """The largest correlation that was confirmed, or else the largest below the threshold in the sample."""
        pairs = confirmed or [pair for pair in self._likeliest() if pair.size <= threshold]
        return max((pair.size for pair in pairs if pair.is_strong), default=None)

    def with_outliers(self, threshold: float) -> list[Outliers]:
        nominated = [names for names in self._nominated(threshold) if self._with_far_rows.issuperset(names)]
        pairs = [pair for pair in map(self._in_sample, nominated) if abs(pair.spearman) < LOW_SPEARMAN]
        found = (self.outliers(pair) for pair in self._on_all_rows(pairs, math.inf) if abs(pair.pearson) > threshold)
        return [outliers for outliers in found if outliers and outliers.make_it]

    def outliers(self, pair: Pair) -> Outliers | None:
        a, b = map(self._table.column, pair.columns)
        distances = self._distances(pair.columns[0], a), self._distances(pair.columns[1], b)
        far = (distances[0] > FAR) & (distances[1] > FAR)
        placeholder = not (varies(a[far]) or varies(b[far]))
        if (
            not 0 < far.sum() <= max(2, (PLACEHOLDERS if placeholder else FEW) * pair.rows)
            or pair.rows < 2 * chance.FEWEST_ROWS
        ):
            return None
        rest = ~far & ~np.isnan(a + b)
        first = tuple(self._table.row_numbers()[far][:FIRST_ROWS].tolist())
        places = [(own >= own[far].max()).sum() for own in distances]
        by_chance = math.comb(len(self._with_far_rows), 2) * places[0] * places[1] / far.sum() ** 2 / pair.rows
        return Outliers(
            pair=pair,
            count=int(far.sum()),
            first_rows=first,
            without=correlation(a[rest], b[rest], False),
            is_strong=bool(by_chance < CHANCE_MEETING or far.sum() > MOST_CHANCE_ROWS or (a[far] == b[far]).all()),
        )

    def _likeliest(self) -> list[Pair]:
        names = self._nominated(LEAST_CORRELATION)
        names.sort(key=lambda pair: -self._pool.correlated[pair[0]].get(pair[1], 0))
        return [pair for pair in map(self._guarded, map(self._in_sample, names[:10])) if pair.core > COLLAPSED]

    def _rests_on_outliers(self, pair: Pair) -> bool:
        outliers = self.outliers(pair) if abs(pair.spearman) < LOW_SPEARMAN else None
        return outliers is not None and outliers.make_it

    def _distances(self, name: str, values: Floats) -> Floats:
        """From the median, in spreads."""
        return np.abs(values - self._pool.median(name)) / (self._pool.spread(name) or np.inf)

    def _has_far_rows(self, name: str) -> bool:
        column = self._table.columns[name]
        return bool(self._distances(name, np.array([column.low, column.high])).max() > FAR)

    @cached_property
    def _with_far_rows(self) -> set[str]:
        return set(filter(self._has_far_rows, self._pool.correlated))

    def _nominated(self, least: float, copies: bool = False) -> list[tuple[str, str]]:
        scores = (
            self._pool.correlated
            if least >= LEAST_CORRELATION
            else self._pool.screen(self._pool.features, least).strong
        )
        pairs = {
            (one, other)
            for one, hits in scores.items()
            for other, score in hits.items()
            if score >= least and one < other
        }
        # One far row outside the sample can make a correlation.
        pairs |= {names for names, r in self._in_design.items() if abs(r) >= least}
        # The dummies of one factor are opposed by nature.
        pairs = {(one, other) for one, other in pairs if self._factors.get(one, one) != self._factors.get(other, other)}
        return sorted(names for names in pairs if copies or self._copies.isdisjoint(names))

    @cached_property
    def _in_design(self) -> dict[tuple[str, str], float]:
        design = self._design
        numbers = [name for name in design.terms if not design.is_factor(name)]
        if len(numbers) < 2 or self._pool.screened == self._table.rows:
            return {}
        high = np.abs(np.triu(design.correlations[: len(numbers), : len(numbers)], 1)) >= LEAST_CORRELATION
        high &= high.cumsum(axis=1) <= FEWEST_PARTNERS
        coded = [place for place, name in enumerate(numbers) if name in self._coded]
        high[coded] = high[:, coded] = False
        return {
            (numbers[one], numbers[other]): float(design.correlations[one, other])
            for one, other in zip(*np.nonzero(high), strict=True)
        }

    def _in_sample(self, names: tuple[str, str]) -> Pair:
        if names not in self._measured:
            (r, rows), (rho, _) = (self.sampled.between(*names, ranked) for ranked in (False, True))
            self._measured[names] = Pair(
                columns=names,
                rows=rows,
                share=rows / len(self._table.sample),
                pearson=r,
                spearman=rho,
                spearman_rows=rows,
            )
        return self._measured[names]

    def _on_all_rows(self, pairs: list[Pair], threshold: float) -> list[Pair]:
        """Pearson from the design if that has every row, or else from one pass. Ranks only where they decide."""
        table = self._table
        if len(table.sample) == table.rows:
            return pairs
        known = {names: (r, table.rows) for names, r in self._in_design.items() if self._design.rows == table.rows}
        if unknown := [pair.columns for pair in pairs if pair.columns not in known]:
            origins = {
                name: (self._pool.mode(name), self._pool.spread(name) or 1.0) for names in unknown for name in names
            }
            sums = table.fold(partial(_moments, unknown, origins), iadd, origins)
            known |= {names: _pearson_from(*row) for names, row in zip(unknown, sums.tolist(), strict=True)}
        measured = []
        for pair in pairs:
            r, rows = known[pair.columns]
            margin = 12 * max(1 - pair.spearman**2, 0.01) / math.sqrt(pair.spearman_rows + 1)
            if abs(r) <= threshold and (
                abs(pair.spearman) + margin > threshold or pair.spearman_rows < FEWEST_RANKED_ROWS
            ):
                pair = replace(pair, spearman=self._everywhere.between(*pair.columns, True)[0], spearman_rows=rows)
            measured.append(replace(pair, pearson=r, rows=rows, share=rows / table.rows))
        return measured

    def _guarded(self, pair: Pair) -> Pair:
        pool, informative, core = self._pool, pair.rows, 1.0
        least = SHARED_MODE_IF_CLOSE if abs(pair.spearman) > CLOSE else SHARED_MODE
        if self._with_modes.issuperset(pair.columns) and min(map(pool.mode_share, pair.columns)) > least:
            a, b = (pool[name] for name in pair.columns)
            unusual = ~np.isnan(a + b) & ((a != pool.mode(pair.columns[0])) | (b != pool.mode(pair.columns[1])))
            informative = int(unusual.sum())
            # With few values, what is left of a good match is mostly its mismatches.
            if max(map(pool.levels, pair.columns)) > FEWEST_ROUNDED_VALUES:
                core = max(abs(correlation(a[unusual], b[unusual], ranked)) for ranked in (False, True))
        informative = round(informative * pool.distinct_share)
        # Measurements that repeat, such as one for each year, are only as many points as they have values.
        if self._with_few_values.issuperset(pair.columns):
            a, b = (pool[name][pool.are_complete(pair.columns)] for name in pair.columns)
            informative = min(informative, len(np.unique(a + 1j * b)))
        surprise = chance.of_correlation(pair.size, informative)
        strong = chance.clears_floor(surprise, informative, len(pool.features) * (len(pool.features) - 1) / 2)
        return pair if core == 1 and strong else replace(pair, core=core, is_strong=strong)

    @cached_property
    def _with_modes(self) -> set[str]:
        return {name for name in self._pool.correlated if self._pool.mode_share(name) > SHARED_MODE}

    @cached_property
    def _with_few_values(self) -> set[str]:
        pool = self._pool
        measurements = (name for name in pool.correlated if not pool.table.columns[name].whole)
        return {name for name in measurements if pool.is_discrete(name) and pool.levels(name) > 2}


def _moments(pairs: Sequence[tuple[str, str]], origins: dict[str, tuple[float, float]], batch: Batch) -> Floats:
    scores = {name: (batch[name] - origin) / unit for name, (origin, unit) in origins.items()}
    sums = np.empty((len(pairs), 6))
    for row, (one, other) in zip(sums, pairs, strict=True):
        shared = ~np.isnan(scores[one] + scores[other])
        a, b = scores[one][shared], scores[other][shared]
        row[:] = len(a), a.sum(), b.sum(), a @ a, b @ b, a @ b
    return sums


def _pearson_from(rows: float, a: float, b: float, aa: float, bb: float, ab: float) -> tuple[float, int]:
    spreads = max(rows * aa - a * a, 0) * max(rows * bb - b * b, 0)
    return max(-1.0, min(1.0, (rows * ab - a * b) / math.sqrt(spreads))) if spreads else 0.0, round(rows)
