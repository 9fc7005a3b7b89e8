"""The rows on which relations are looked for, and what they show about each column."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from colsel_lint.relations.expression import Expr, apply
from colsel_lint.stats import screens
from colsel_lint.stats.arrays import Floats, Indices, Mask, Singles, rank_rows, spread_of, unit_rows
from colsel_lint.stats.association import spearman
from colsel_lint.stats.coding import ColumnCode
from colsel_lint.stats.precision import Precision, precision_of
from colsel_lint.table.columns import Batch
from colsel_lint.table.hashing import mix
from colsel_lint.table.privacy import is_identifier_name
from colsel_lint.table.table import Table

SCREEN_CELLS = 600_000  # screens that take all pairs of columns see this many cells,
SCREEN_ROWS = (512, 2_048)  # within these bounds on the rows,
ENOUGH_UNUSUAL = 24  # and more rows until each column has this many away from its commonest value
SPARSE_SHARE = 0.5  # of the rows at one value, beyond which a column is sparse
RARELY_REPEATS = 0.02  # with fewer repeats than this share, a column has no commonest value worth finding
MOST_DISCRETE_VALUES = 32
ROWS_PER_VALUE = 3  # from which values recur enough for a look-up table
FEWEST_ROUNDED_VALUES = 7  # fewer distinct values are codes or flags, not rounded measurements
CODE_SPACING = 20  # whole numbers that lie further apart on average are measurements, not codes
SAFE_SIZES = (1e-100, 1e100)  # whose squares a float holds
FEW_CODES = 3  # times the bits that number the rows: columns that hold less than this leave rows alike by chance,
MANY_CODES = 100  # unless there are so many of them
LEAST_CORRELATION = 0.7  # that the screen of all pairs reports
PARTNERS_KEPT = (8, 40)  # for each column: enough to link it to its group,
MOST_PAIRS = 16_000  # and the fewer the more columns there are
NEAR_DUPLICATE = 0.98
SPREAD_ROWS = 1_024

T = TypeVar("T", bound=np.generic)
Correlated = dict[str, dict[str, float]]


class Pool:
    """The table's sample and its rare rows. The first `screened` of them are enough to show every feature.

    Columns are taken in the order of their names, so that nothing depends on their order in the file.
    """

    def __init__(self, table: Table, features: Sequence[str], others: Sequence[str] = ()) -> None:
        """`others`, such as the target, have no say in anything that is measured among the features."""
        self.table, self.features = table, sorted(features)
        self.names = sorted({*features, *others})
        self.index = {name: position for position, name in enumerate(self.names)}
        parts = [table.sample, table.rare] if len(table.rare) else [table.sample]
        matrix = np.hstack([part.matrix(self.names).T for part in parts])
        self._present, self._distinct, self._medians, self._modes, self._mode_counts = _tally(matrix)
        first = self._rows_to_screen(matrix)
        self.screened = int(first.sum())
        order = np.argsort(~first, kind="stable")
        self.matrix: Floats = matrix if first[: self.screened].all() else matrix[:, order]
        rows = np.concatenate([part.rows for part in parts])[order]
        self.rows = Batch(rows, dict(zip(self.names, self.matrix, strict=True)))
        self._precisions: dict[str, Precision] = {}
        self._spreads: dict[str, float] = {}
        self._codes: dict[str, ColumnCode] = {}

    def __getitem__(self, name: str) -> Floats:
        return self.rows[name]

    @property
    def is_whole_table(self) -> bool:
        return len(self.rows) == self.table.rows

    def positions(self, names: Sequence[str]) -> list[int]:
        return [self.index[name] for name in names]

    def grid(self, matrix: NDArray[T], names: Sequence[str], rows: Indices) -> NDArray[T]:
        """Some columns and rows of `matrix` or `ranks`."""
        part: NDArray[T] = matrix[np.array(self.positions(names))[:, None], rows]
        return part

    def take(self, names: Sequence[str], rows: Indices) -> dict[str, Floats]:
        return {name: self[name][rows] for name in names}

    def are_complete(self, names: Sequence[str]) -> Mask:
        complete = np.ones(len(self.rows), bool)
        for name in names:
            if self.present(name) < len(self.rows):
                complete &= ~np.isnan(self[name])
        return complete

    def complete(self, names: Sequence[str], most: int) -> Indices:
        """At most `most` rows that have all these columns. The first column is at its mode in at most half."""
        rows = np.flatnonzero(self.are_complete(names))
        if self.is_sparse(names[0]):
            usual = self[names[0]][rows] == self.mode(names[0])
            turns = np.where(usual, np.cumsum(usual), np.cumsum(~usual))
            enough = max(2 * np.count_nonzero(~usual), ENOUGH_UNUSUAL * (len(names) - 2), 8)
            rows = rows[np.argsort(turns, kind="stable")][:enough]
        return rows[:most]

    # What kind of column it is.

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
        """Not a number stored with an offset, which would get a wrong constant, nor one whose square overflows."""
        column = self.table.columns[name]
        size = max(-column.low, column.high)
        return not self.is_label(name) and not column.offset and SAFE_SIZES[0] < size < SAFE_SIZES[1]

    def repeats(self, name: str) -> bool:
        """Whether values recur enough for a look-up table to give them."""
        return self.is_label(name) or self.levels(name) <= max(2, self.present(name) / ROWS_PER_VALUE)

    def is_discrete(self, name: str) -> bool:
        return self.is_label(name) or (self.levels(name) <= MOST_DISCRETE_VALUES and self.repeats(name))

    def is_key(self, name: str) -> bool:
        """A category, a date that recurs, or numbers that look like codes. A measurement with few values is none."""
        column = self.table.columns[name]
        if column.levels or not self.repeats(name):
            return bool(column.levels)
        if not column.whole:
            return self.is_date(name)
        return column.high - column.low <= CODE_SPACING * self.levels(name) or is_identifier_name(name)

    def is_sparse(self, name: str) -> bool:
        return self.mode_share(name) > SPARSE_SHARE

    # Its statistics in the pool.

    def present(self, name: str) -> int:
        return int(self._present[self.index[name]])

    def levels(self, name: str) -> int:
        return len(self.table.columns[name].levels) or int(self._distinct[self.index[name]])

    def median(self, name: str) -> float:
        return float(self._medians[self.index[name]])

    def mode(self, name: str) -> float:
        return float(self._modes[self.index[name]])

    def mode_share(self, name: str) -> float:
        return int(self._mode_counts[self.index[name]]) / max(self.present(name), 1)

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
    def ranks(self) -> Singles:
        return rank_rows(self.matrix[:, : self.screened])

    @cached_property
    def rank_units(self) -> Singles:
        return unit_rows(self.ranks)

    @cached_property
    def value_units(self) -> Singles:
        return unit_rows(self.matrix[:, : self.screened])

    @cached_property
    def distinct_share(self) -> float:
        """Of the rows, those that do not repeat another. Rows of a few codes repeat by nature, and all count."""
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
    def correlated(self) -> Correlated:
        return self.correlated_beyond(LEAST_CORRELATION)

    def correlated_beyond(self, least: float) -> Correlated:
        """For each numeric feature, the others with a high Pearson or Spearman correlation, strongest first."""
        names = [name for name in self.features if not self.is_label(name)]
        rows = self.positions(names)
        present = ~np.isnan(self.ranks[rows])
        kept = int(np.clip(MOST_PAIRS // max(len(names), 1), *PARTNERS_KEPT))
        sizes: Correlated = {name: {} for name in names}
        for units in (self.value_units[rows], self.rank_units[rows]) if names else ():
            pairs = screens.strong_pairs(units, None if present.all() else present, len(names), least, kept)
            for (first, second), size in pairs.items():
                one, other = names[first], names[second]
                sizes[one][other] = sizes[other][one] = max(size, sizes[one].get(other, 0))
        return {name: dict(sorted(hits.items(), key=lambda hit: -round(hit[1], 4))) for name, hits in sizes.items()}

    def correlated_with(self, name: str, others: Sequence[str]) -> dict[str, float]:
        """The same for one column, which need not be a feature."""
        names = [name, *(other for other in others if not self.is_label(other))]
        rows = self.positions(names)
        present = ~np.isnan(self.ranks[rows])
        sizes: dict[str, float] = {}
        for units in () if self.is_label(name) else (self.value_units[rows], self.rank_units[rows]):
            pairs = screens.strong_pairs(
                units, None if present.all() else present, 1, LEAST_CORRELATION, PARTNERS_KEPT[1]
            )
            for (_, other), size in pairs.items():
                sizes[names[other]] = max(size, sizes.get(names[other], 0))
        return dict(sorted(sizes.items(), key=lambda hit: -round(hit[1], 4)))

    def closest(self, name: str) -> list[str]:
        """The features that are nearly the same as this one, closest first."""
        return [other for other, size in self.correlated.get(name, {}).items() if size > NEAR_DUPLICATE]

    def spearman(self, one: str, other: str) -> float:
        rows = self.complete([one, other], self.screened)
        return spearman(self[one][rows], self[other][rows]).r

    def travel(self, left: str, sources: Sequence[str]) -> float:
        """How many spreads a column moves in all from row to row of the file, or its liveliest source if less.

        Series that drift are some curve of each other. This is about how many independent points they have.
        """
        names = [left, *sources]
        rows = self._file_order[self.are_complete(names)[self._file_order]]
        steps = (np.abs(np.diff(self[name][rows])) / (self.spread(name) or 1.0) for name in names)
        own, *others = (float(np.minimum(step, 1).sum()) for step in steps)
        return min(own, max(others))

    @cached_property
    def _file_order(self) -> Indices:
        return np.argsort(self.rows.rows)

    def _rows_to_screen(self, matrix: Floats) -> Mask:
        least = int(np.clip(SCREEN_CELLS // max(len(self.features), 1), *SCREEN_ROWS))
        chosen = np.arange(matrix.shape[1]) < least
        for column in self.positions(self.features):
            expected = (self._present[column] - self._mode_counts[column]) * least / len(chosen)
            if expected < 2 * ENOUGH_UNUSUAL and chosen.sum() < 2 * least:
                values = matrix[column]
                chosen[np.flatnonzero(~np.isnan(values) & (values != self._modes[column]))[:ENOUGH_UNUSUAL]] = True
        return chosen


def _tally(matrix: Floats) -> tuple[Indices, Indices, Floats, Floats, Indices]:
    """For each row of the matrix: its values, distinct values, median, commonest value, and how often that occurs."""
    ordered = np.sort(matrix, axis=1)
    repeated = ordered[:, 1:] == ordered[:, :-1]
    present, repeats = matrix.shape[1] - np.isnan(ordered).sum(axis=1), repeated.sum(axis=1)
    medians = ordered[np.arange(len(matrix)), np.maximum(present - 1, 0) // 2]
    modes, counts = medians.copy(), np.minimum(present, 1)
    for row in np.flatnonzero(repeats > RARELY_REPEATS * present):
        starts = np.flatnonzero(np.append(True, ~repeated[row]))
        lengths = np.diff(starts, append=matrix.shape[1])
        modes[row], counts[row] = ordered[row, starts[lengths.argmax()]], lengths.max()
    return present, present - repeats, medians, modes, counts
