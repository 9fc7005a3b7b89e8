"""The correlation of two numbers, as it is measured and as it is reported."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.association import Codes, codes_of, pearson, pearson_of_scores, ranks_of, standardized, varies
from colsel_lint.words import fixed

KEPT_CELLS = 50_000_000  # of columns that are kept ready for further pairs: 400 MB


class Pair(NamedTuple):
    columns: tuple[str, str]
    rows: int
    share: float  # of the rows, that have both
    pearson: float
    spearman: float
    spearman_rows: int  # fewer than `rows` where Pearson settles the matter, and only the sample was ranked
    off_mode: float = 1.0  # the size of the correlation on the rows where they are not both at their commonest value
    is_strong: bool = True  # beyond chance

    @property
    def size(self) -> float:
        return max(abs(self.pearson), abs(self.spearman))

    def words(self) -> str:
        if abs(self.spearman) > abs(self.pearson) and self.spearman_rows == self.rows:
            return f"Spearman {correlation_text(self.spearman)}"
        return f"Pearson {self.pearson_words()}"

    def pearson_words(self) -> str:
        return correlation_text(self.pearson)

    def evidence(self) -> dict[str, float]:
        sampled = {} if self.spearman_rows == self.rows else {"spearman_rows": self.spearman_rows}
        return {"pearson": self.pearson, "spearman": self.spearman, "rows": self.rows, **sampled}


class Correlations:
    """Pearson and Spearman over one set of rows. Each column is sorted once, however many pairs it is in."""

    def __init__(self, column: Callable[[str], Floats]) -> None:
        self._column = column
        self._codes: dict[str, Codes] = {}
        self._scores: dict[tuple[str, bool], Floats | None] = {}

    def between(self, one: str, other: str, ranked: bool) -> tuple[float, int]:
        """The correlation, which is 0 where it is undefined, and the number of rows that the two share."""
        first, second = self._scores_of(one, ranked), self._scores_of(other, ranked)
        if first is not None and second is not None:
            return pearson_of_scores(first, second).r, len(first)
        shared = ~np.isnan(self._column(one) + self._column(other))
        return self.on_rows(one, other, shared, ranked), int(np.count_nonzero(shared))

    def on_rows(self, one: str, other: str, rows: Mask, ranked: bool) -> float:
        """The correlation on some rows that have both columns."""
        if ranked:
            return pearson_or_zero(ranks_of(self._codes_of(one)[rows]), ranks_of(self._codes_of(other)[rows]))
        return pearson_or_zero(self._column(one)[rows], self._column(other)[rows])

    def _scores_of(self, name: str, ranked: bool) -> Floats | None:
        """The standardized values or ranks. None if the column is constant or has missing values."""
        if (name, ranked) not in self._scores:
            values = self._column(name)
            self._make_room(len(values))
            if not varies(values):  # a missing value makes the least and the greatest NaN
                self._scores[name, ranked] = None
            else:
                self._scores[name, ranked] = standardized(ranks_of(codes_of(values)) if ranked else values)
        return self._scores[name, ranked]

    def _codes_of(self, name: str) -> Codes:
        if name not in self._codes:
            values = self._column(name)
            self._make_room(len(values))
            self._codes[name] = codes_of(np.where(np.isnan(values), np.inf, values))  # NaN would slow the sort
        return self._codes[name]

    def _make_room(self, rows: int) -> None:
        if (len(self._scores) + len(self._codes)) * rows > KEPT_CELLS:
            self._scores.clear()
            self._codes.clear()


def pearson_or_zero(one: Floats, other: Floats) -> float:
    r = pearson(one, other).r
    return 0.0 if math.isnan(r) else r


def correlation_text(r: float) -> str:
    """With three decimals, and up to five where three would round it to 1."""
    return fixed(r, next((decimals for decimals in (3, 4, 5) if round(abs(r), decimals) < 1), 3))
