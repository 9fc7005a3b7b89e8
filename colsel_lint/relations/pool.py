"""The rows on which relations are looked for, and what they show about each column."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.pool_correlations import Correlated, ScreenedCorrelations, screen_correlations
from colsel_lint.stats.arrays import Floats, Indices, Mask, Singles, rank_rows, spread_of, unit_rows
from colsel_lint.stats.association import spearman
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.coding import ColumnCode
from colsel_lint.stats.precision import Precision, precision_of
from colsel_lint.stats.tally import tally
from colsel_lint.table.columns import Batch
from colsel_lint.table.hashing import mix
from colsel_lint.table.privacy import is_identifier_name
from colsel_lint.table.table import Table

SCREEN_CELLS = 600_000  # the screens that take all pairs of columns see this many cells,
SCREEN_ROWS = (512, 2_048)  # within these bounds on the rows,
ENOUGH_UNUSUAL = 24  # and more rows until each column has this many away from its commonest value
SPREAD_ROWS = 1_024  # give a spread to within about 4%
SPARSE_SHARE = 0.5  # with more of its rows at one value, a robust fit would take all the others for outliers
MOST_DISCRETE_VALUES = 32  # the days of a month are still codes
ROWS_PER_VALUE = 3  # one row sets an entry of a look-up table, and two more can confirm it
FEWEST_ROUNDED_VALUES = 7  # fewer distinct values are codes or flags, not rounded measurements
CODE_SPACING = 20  # whole numbers that lie further apart on average are measurements, not codes
SIZE_RANGE = 10  # from the first decile to the last; measurements of like things seldom differ so much
SAFE_SIZES = (1e-100, 1e100)  # a float holds the squares and cubes of these
FEW_CODES = 3  # times the bits that number the rows: columns that hold less than this leave rows alike by chance,
MANY_CODES = 100  # unless there are so many of them
LEAST_CORRELATION = 0.7  # the screen reports pairs from here up, well below the 0.8 of correlated-group
NEAR_DUPLICATE = 0.98  # the default threshold of near-duplicate


class Pool:
    """The table's sample and its rare rows. The first `screened` of them are enough to show every feature.

    Columns are taken in the order of their names, so that nothing depends on their order in the file.
    """

    def __init__(self, table: Table, features: Sequence[str], others: Sequence[str] = ()) -> None:
        """`others`, such as the target, have no say in anything that is measured among the features."""
        self.table, self.features = table, sorted(features)
        self.names = sorted({*features, *others})
        self.index = {name: position for position, name in enumerate(self.names)}
        self.rows = Batch(table.sample.rows, {name: table.sample[name] for name in self.names})
        if len(table.rare):
            joined = {name: np.concatenate([table.sample[name], table.rare[name]]) for name in self.names}
            self.rows = Batch(np.concatenate([table.sample.rows, table.rare.rows]), joined)
        self._tallies = {name: tally(self[name]) for name in self.names}

        is_screened = self._rows_to_screen()
        self.screened = int(is_screened.sum())
        if not is_screened[: self.screened].all():
            order = np.argsort(~is_screened, kind="stable")
            self.rows = Batch(self.rows.rows[order], dict(zip(self.names, self.stack(self.names, order), strict=True)))

        self._precisions: dict[str, Precision] = {}
        self._spreads: dict[str, float] = {}
        self._codes: dict[str, ColumnCode] = {}
        self._travels: dict[tuple[str, frozenset[str]], float] = {}

    def __getitem__(self, name: str) -> Floats:
        return self.rows.values[name]

    @property
    def is_whole_table(self) -> bool:
        return len(self.rows) == self.table.rows

    def positions(self, names: Sequence[str]) -> list[int]:
        return [self.index[name] for name in names]

    def ranks_at(self, names: Sequence[str], rows: Indices) -> Singles:
        """A row for each name. The `rows` must be among the screened ones."""
        ranks: Singles = self.ranks[np.array(self.positions(names), np.intp)[:, None], rows]
        return ranks

    def stack(self, names: Sequence[str], rows: Indices | slice) -> Floats:
        """A fresh matrix with a row for each name."""
        matrix = np.empty((len(names), len(self.rows.rows[rows])))
        for place, name in enumerate(names):
            matrix[place] = self[name][rows]
        return matrix

    def take(self, names: Sequence[str], rows: Indices) -> dict[str, Floats]:
        return {name: self[name][rows] for name in names}

    def has_missing(self, name: str) -> bool:
        return self._tallies[name].present < len(self.rows.rows)

    def are_complete(self, names: Sequence[str]) -> Mask:
        complete = np.ones(len(self.rows), bool)
        for name in filter(self.has_missing, names):
            complete &= ~np.isnan(self[name])
        return complete

    def complete(self, names: Sequence[str], most: int) -> Indices:
        """At most `most` rows that have all these columns.

        If the first column is sparse, rows at its commonest value and other rows take turns. Otherwise a robust fit
        would give that value alone.
        """
        if not self.is_sparse(names[0]):
            if any(map(self.has_missing, names)):
                return self.are_complete(names).nonzero()[0][:most]
            return np.arange(min(most, len(self.rows)))
        complete, is_usual = self.are_complete(names), self[names[0]] == self.mode(names[0])
        usual, unusual = (complete & is_usual).nonzero()[0], (complete & ~is_usual).nonzero()[0]
        most = min(most, max(2 * len(unusual), ENOUGH_UNUSUAL * (len(names) - 2), FEWEST_ROWS))
        turns = min(len(usual), len(unusual), most)
        rows = np.concatenate([np.empty(2 * turns, np.intp), usual[turns:most], unusual[turns:most]])
        rows[0 : 2 * turns : 2] = np.minimum(usual[:turns], unusual[:turns])
        rows[1 : 2 * turns : 2] = np.maximum(usual[:turns], unusual[:turns])
        return rows[:most]

    # What kind each column is.

    def term(self, name: str) -> Expr:
        """The column as a number in a formula."""
        kind = self.table.columns[name].kind
        column = Expr("flag" if kind == "boolean" else "column", name=name)
        return apply("days", column) if kind == "date" else column

    def level(self, name: str, value: float) -> Expr:
        """One of the column's values in a formula."""
        column = self.table.columns[name]
        return Expr("level", name=name, value=value, label=column.levels[int(value)] if self.is_label(name) else None)

    def is_label(self, name: str) -> bool:
        return self.table.columns[name].kind == "categorical"

    def is_date(self, name: str) -> bool:
        return self.table.columns[name].kind == "date"

    def is_count(self, name: str) -> bool:
        return self.table.columns[name].whole and self.precision(name).step <= 1

    def enters_formulas(self, name: str) -> bool:
        """Whether it is a number that is safe in a formula. One stored with an offset would get a wrong constant."""
        column = self.table.columns[name]
        size = max(-column.low, column.high)
        return not self.is_label(name) and not column.offset and SAFE_SIZES[0] < size < SAFE_SIZES[1]

    def repeats(self, name: str) -> bool:
        """Whether values recur enough for a look-up table to give them."""
        return self.is_label(name) or self.levels(name) <= max(2, self.present(name) / ROWS_PER_VALUE)

    def is_discrete(self, name: str) -> bool:
        return self.is_label(name) or (self.levels(name) <= MOST_DISCRETE_VALUES and self.repeats(name))

    def is_key(self, name: str) -> bool:
        """Whether it is a category, a date that recurs, or numbers that look like codes and not measurements."""
        column = self.table.columns[name]
        if column.levels or not self.repeats(name):
            return bool(column.levels)
        if not column.whole:
            return self.is_date(name)
        return column.high - column.low <= CODE_SPACING * self.levels(name) or is_identifier_name(name)

    def is_sparse(self, name: str) -> bool:
        return self.mode_share(name) > SPARSE_SHARE

    # Each column's statistics in the pool.

    def may_be_size(self, name: str) -> bool:
        """Whether it is an amount that differs by an order of magnitude between rows, as populations do."""
        small, large = np.nanquantile(self[name], [0.1, 0.9])
        return self.table.columns[name].low >= 0 and bool(0 < SIZE_RANGE * small <= large)

    def present(self, name: str) -> int:
        return self._tallies[name].present

    def levels(self, name: str) -> int:
        return len(self.table.columns[name].levels) or self._tallies[name].distinct

    def median(self, name: str) -> float:
        return self._tallies[name].median

    def mode(self, name: str) -> float:
        return self._tallies[name].mode

    def mode_share(self, name: str) -> float:
        return self._tallies[name].mode_share

    def spread(self, name: str) -> float:
        if name not in self._spreads:
            self._spreads[name] = spread_of(self[name][self.complete([name], SPREAD_ROWS)])
        return self._spreads[name]

    def precision(self, name: str) -> Precision:
        if name not in self._precisions:
            self._precisions[name] = precision_of(self[name])
        return self._precisions[name]

    def rounding(self, name: str) -> Precision:
        """The precision to which it may have been rounded."""
        return self.precision(name) if self.levels(name) >= FEWEST_ROUNDED_VALUES else Precision()

    def code(self, name: str) -> ColumnCode:
        if name not in self._codes:
            self._codes[name] = ColumnCode(self[name], self.precision(name).step)
        return self._codes[name]

    # Between columns.

    @cached_property
    def screened_values(self) -> Floats:
        """A row for each of `names`, as in the next three."""
        return self.stack(self.names, slice(self.screened))

    @cached_property
    def ranks(self) -> Singles:
        return rank_rows(self.screened_values)

    @cached_property
    def rank_units(self) -> Singles:
        return unit_rows(self.ranks)

    @cached_property
    def value_units(self) -> Singles:
        return unit_rows(self.screened_values)

    @cached_property
    def distinct_share(self) -> float:
        """The share of the rows that do not repeat another. Rows of a few codes repeat by nature, so all count."""
        columns = self.table.columns
        if max(map(self.levels, self.features), default=0) in (0, len(self.rows)):
            return 1.0
        if all(columns[name].whole or columns[name].levels for name in self.features):
            bits = sum(-math.log2(self.mode_share(name)) for name in self.features if self.present(name))
            if bits < FEW_CODES * math.log2(len(self.rows)) and len(self.features) < MANY_CODES:
                return 1.0
        hashes = np.zeros(len(self.rows), np.uint64)
        for name in sorted(self.features, key=self.mode_share)[:MANY_CODES]:
            hashes = mix(hashes ^ np.nan_to_num(self[name], nan=np.inf).view(np.uint64))
        return len(np.unique(hashes)) / len(hashes)

    @cached_property
    def correlations(self) -> ScreenedCorrelations:
        """Among the numeric features."""
        return self.screen(self.features, LEAST_CORRELATION)

    @property
    def correlated(self) -> Correlated:
        return self.correlations.strong

    def screen(self, names: Sequence[str], least: float, only_first: bool = False) -> ScreenedCorrelations:
        """The correlations among the numbers of these columns, or only those with the first."""
        numbers = [name for name in names if not self.is_label(name)]
        rows = self.positions(numbers)
        present = ~np.isnan(self.ranks)[rows]
        return screen_correlations(numbers, self.value_units[rows], self.rank_units[rows], present, least, only_first)

    def closest(self, name: str) -> list[str]:
        """The features that are nearly the same as this one, closest first."""
        return [other for other, size in self.correlated.get(name, {}).items() if size > NEAR_DUPLICATE]

    def spearman(self, one: str, other: str) -> float:
        rows = self.complete([one, other], self.screened)
        return spearman(self[one][rows], self[other][rows]).r

    def travel(self, left: str, sources: Sequence[str]) -> float:
        """About how many independent points these columns have. Series that drift are all some curve of each other.

        It is the number of spreads that a column moves in all, from row to row of the file. That is taken for `left`,
        or for the source that moves most if that is less.
        """
        incomplete = frozenset(filter(self.has_missing, [left, *sources]))
        return min(self._travel(left, incomplete), max(self._travel(name, incomplete) for name in sources))

    def _travel(self, name: str, needed: frozenset[str]) -> float:
        """Over the rows that have the `needed` columns."""
        if (name, needed) not in self._travels:
            rows = self._file_order[self.are_complete(list(needed))[self._file_order]]
            steps = np.abs(np.diff(self[name][rows])) / (self.spread(name) or 1.0)
            self._travels[name, needed] = float(np.minimum(steps, 1).sum())
        return self._travels[name, needed]

    @cached_property
    def _file_order(self) -> Indices:
        return np.argsort(self.rows.rows)

    def _rows_to_screen(self) -> Mask:
        """The first rows, and for each sparse feature some unusual ones, until there are twice as many."""
        rows = len(self.rows)
        first = int(np.clip(SCREEN_CELLS // max(len(self.features), 1), *SCREEN_ROWS))
        chosen = np.arange(rows) < first
        if first >= rows:
            return chosen
        for name in self.features:
            expected_unusual = self.present(name) * (1 - self.mode_share(name)) * first / rows
            if expected_unusual < 2 * ENOUGH_UNUSUAL:
                values = self[name]
                chosen[np.flatnonzero(~np.isnan(values) & (values != self.mode(name)))[:ENOUGH_UNUSUAL]] = True
                if np.count_nonzero(chosen) >= 2 * first:
                    break
        return chosen
