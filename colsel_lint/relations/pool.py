"""The rows on which relations are looked for, and what they show about each column."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import Expr, apply
from colsel_lint.stats.arrays import Floats, Indices, Singles, rank_rows, spread_of
from colsel_lint.stats.association import spearman
from colsel_lint.stats.precision import Precision, precision_of
from colsel_lint.table.columns import Batch
from colsel_lint.table.table import Table

SCREEN_CELLS = 600_000  # screens that take all pairs of columns see this many cells,
SCREEN_ROWS = (512, 2_048)  # within these bounds on the rows,
ENOUGH = 24  # and more rows until each column has this many away from its commonest value
FEW_VALUES = 32
MONOTONE = 0.98  # Spearman's correlation beyond which a curve is a near-duplicate


class Pool:
    """The table's sample and its rare rows. The first `screened` of them are enough to show every column.

    Columns are taken in the order of their names, so that nothing depends on their order in the file.
    """

    def __init__(self, table: Table, features: Sequence[str], target: str | None) -> None:
        self.table = table
        self.names = sorted([*features, *([target] if target else [])])
        self.index = {name: position for position, name in enumerate(self.names)}
        parts = [table.sample, table.rare] if len(table.rare) else [table.sample]
        matrix = np.hstack([part.matrix(self.names).T for part in parts])
        self.present, self.distinct, self.medians, self.modes, self.mode_counts = _tally(matrix)

        least = int(np.clip(SCREEN_CELLS // max(len(features), 1), *SCREEN_ROWS))
        first = self._showing(matrix, [self.index[name] for name in features], least)
        self.screened = int(first.sum())
        order = np.argsort(~first, kind="stable")
        self.matrix: Floats = matrix if first[: self.screened].all() else matrix[:, order]
        rows = np.concatenate([part.rows for part in parts])[order]
        self.rows = Batch(rows, dict(zip(self.names, self.matrix, strict=True)))
        self._precisions: dict[str, Precision] = {}
        self._spreads: dict[str, float] = {}

    def __getitem__(self, name: str) -> Floats:
        return self.rows[name]

    @property
    def is_whole_table(self) -> bool:
        return len(self.rows) == self.table.rows

    @cached_property
    def ranks(self) -> Singles:
        return rank_rows(self.matrix[:, : self.screened])

    def positions(self, names: Sequence[str]) -> list[int]:
        return [self.index[name] for name in names]

    def term(self, name: str) -> Expr:
        """The column as a number in a formula."""
        kind = self.table.columns[name].kind
        column = Expr("flag" if kind == "boolean" else "column", name=name)
        return apply("days", column) if kind == "date" else column

    def is_label(self, name: str) -> bool:
        return self.table.columns[name].kind == "categorical"

    def enters_formulas(self, name: str) -> bool:
        """Not a number stored with an offset, which would get a wrong constant, nor one whose square overflows."""
        column = self.table.columns[name]
        return not self.is_label(name) and not column.offset and 1e-100 < max(-column.low, column.high) < 1e100

    def levels(self, name: str) -> int:
        return len(self.table.columns[name].levels) or int(self.distinct[self.index[name]])

    def repeats(self, name: str) -> bool:
        """Whether values recur enough for a look-up table to give them."""
        return self.is_label(name) or self.levels(name) <= max(2, self.present[self.index[name]] / 3)

    def is_discrete(self, name: str) -> bool:
        return self.is_label(name) or (self.levels(name) <= FEW_VALUES and self.repeats(name))

    def is_key(self, name: str) -> bool:
        """A category, or numbers that look like codes. A measurement repeated for each visit is neither."""
        column = self.table.columns[name]
        if column.kind != "numeric" or not self.repeats(name):
            return bool(column.levels)
        return self.levels(name) <= 12 or (column.whole and column.high - column.low <= 20 * self.levels(name))

    def median(self, name: str) -> float:
        return float(self.medians[self.index[name]])

    def mode(self, name: str) -> float:
        return float(self.modes[self.index[name]])

    def mode_share(self, name: str) -> float:
        return float(self.mode_counts[self.index[name]] / max(self.present[self.index[name]], 1))

    def spread(self, name: str) -> float:
        if name not in self._spreads:
            self._spreads[name] = spread_of(self[name][self.complete([name], 1_024)])
        return self._spreads[name]

    def precision(self, name: str) -> Precision:
        if name not in self._precisions:
            self._precisions[name] = precision_of(self[name])
        return self._precisions[name]

    def spearman(self, one: str, other: str) -> float:
        rows = self.complete([one, other], self.screened)
        return spearman(self[one][rows], self[other][rows]).r

    def follows_row_order(self, name: str) -> bool:
        """Whether neighbouring rows of the file are alike in it, as in a time series."""
        rows = self.complete([name], 1_024)
        values = self[name][rows[np.argsort(self.rows.rows[rows])]]
        return bool(np.median(np.abs(np.diff(values))) < 0.3 * self.spread(name))

    def complete(self, names: Sequence[str], most: int) -> Indices:
        """At most `most` rows with no gap in these columns. The first column is at its mode in at most half."""
        gappy = [self[name] for name in names if self.present[self.index[name]] < len(self.rows)]
        rows = np.flatnonzero(~np.isnan(gappy).any(axis=0)) if gappy else np.arange(len(self.rows))
        if self.mode_share(names[0]) > 0.5:
            usual = self[names[0]][rows] == self.mode(names[0])
            turns = np.where(usual, np.cumsum(usual), np.cumsum(~usual))
            rows = rows[np.argsort(turns, kind="stable")][
                : max(2 * np.count_nonzero(~usual), 8 if len(names) < 8 else 24 * len(names))
            ]
        return rows[:most]

    def take(self, names: Sequence[str], rows: Indices) -> dict[str, Floats]:
        return {name: self[name][rows] for name in names}

    def _showing(self, matrix: Floats, columns: list[int], least: int) -> np.ndarray:
        chosen = np.arange(matrix.shape[1]) < least
        unusual = self.present - self.mode_counts
        for column in columns:
            if unusual[column] * least < 2 * ENOUGH * len(chosen) and chosen.sum() < 2 * least:
                values = matrix[column]
                chosen[np.flatnonzero(~np.isnan(values) & (values != self.modes[column]))[:ENOUGH]] = True
        return chosen


def _tally(matrix: Floats) -> tuple[Indices, Indices, Floats, Floats, Indices]:
    """For each row of the matrix: its values, distinct values, median, commonest value, and how often that occurs."""
    ordered = np.sort(matrix, axis=1)
    repeated = ordered[:, 1:] == ordered[:, :-1]
    present, repeats = matrix.shape[1] - np.isnan(ordered).sum(axis=1), repeated.sum(axis=1)
    medians = ordered[np.arange(len(matrix)), np.maximum(present - 1, 0) // 2]
    modes, counts = medians.copy(), np.minimum(present, 1)  # where hardly anything repeats, any value will do
    for row in np.flatnonzero(repeats > 0.02 * present):
        starts = np.flatnonzero(np.append(True, ~repeated[row]))
        lengths = np.diff(starts, append=matrix.shape[1])
        modes[row], counts[row] = ordered[row, starts[lengths.argmax()]], lengths.max()
    return present, present - repeats, medians, modes, counts
