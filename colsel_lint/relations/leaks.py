"""Features that give the target away. This search is kept apart, so that it cannot steer which columns are kept."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np

from colsel_lint.relations.confirm import merge_each
from colsel_lint.relations.scope import Scope
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, rank_rows, unit_rows
from colsel_lint.stats.association import standardized, varies
from colsel_lint.stats.cells import Cells, count_cells
from colsel_lint.stats.prediction import area_under_curve, curve_predictions, mean_predictions, r_squared
from colsel_lint.table.columns import Batch

if TYPE_CHECKING:
    from colsel_lint.relations.measurements import Measurements

NOMINEES = 8
FEWEST_IN_CLASS = 5


@dataclass(frozen=True)
class Strength:
    """How well one column predicts the target, on rows that the prediction was not fitted on."""

    name: str
    measure: Literal["R²", "AUC"]
    value: float
    rows: int
    is_strong: bool


@dataclass(frozen=True)
class Giveaway:
    """Rows on which a column is in some state are nearly all of one class."""

    name: str
    state: Literal["empty", "filled in", "zero", "not zero"]
    level: float  # the class; for a numeric target, 1 stands for "not zero"
    rows: int  # in that state
    hits: int  # of those, in the class
    class_rows: int
    all_rows: int


class Leaks:
    def __init__(self, data: "Measurements", flags: Sequence[str], target: str) -> None:
        """`flags` are constant but for their missing values."""
        self._pool, self._features, self._flags, self.target = data.pool, sorted(data.usable), flags, target
        self.has_classes = data.pool.is_label(target) or data.pool.levels(target) == 2
        self._scope = Scope(data.pool, data.roles, [target], self._features)
        self.relations, self.is_proof = data.target_relations, data.is_proof

    def strengths(self) -> Iterator[Strength]:
        pool = self._pool
        numbers = [name for name in self._features if not pool.is_label(name)]
        rows = pool.complete([self.target], 1_024)
        y = pool[self.target][rows]
        units = (
            unit_rows(rank_rows(pool.matrix[:, rows][pool.positions(numbers)])) if numbers else np.empty((0, len(y)))
        )
        outcomes = (y == np.unique(y)[:50, None]) * 1.0 if self.has_classes else rank_rows(y[None])
        likely = [numbers[row] for row in np.argsort(-((units @ unit_rows(outcomes).T) ** 2).sum(axis=1))[:NOMINEES]]
        likely += [key.columns[0] for key in self._scope.determined.get(self.target, [])[:NOMINEES]]
        likely += [name for name, score in self._scope.correlated(self.target).items() if score > 0.98]
        for name in sorted(set(likely)):
            shared = ~np.isnan(pool[name] + pool[self.target])
            x, y = pool[name][shared], pool[self.target][shared]
            if len(y) >= 2 * FEWEST_IN_CLASS:
                value, surprise = (self._separation if self.has_classes else self._explanation)(name, x, y)
                informative = int(np.count_nonzero(y != pool.mode(self.target)))
                strong = chance.clears_floor(surprise, informative, len(self._features))
                yield Strength(name, "AUC" if self.has_classes else "R²", value, len(y), strong)

    def giveaways(self) -> Iterator[Giveaway]:
        pool, columns = self._pool, self._pool.table.columns
        if not self.has_classes and (pool.mode(self.target) != 0 or pool.mode_share(self.target) < 0.1):
            return
        tests = [(name, "empty") for name in [*self._features, *self._flags] if columns[name].missing]
        zeros = [
            name
            for name in self._features
            if columns[name].kind == "numeric" and columns[name].low <= 0 <= columns[name].high
        ]
        tests += [(name, "zero") for name in zeros if np.count_nonzero(pool[name] == 0) >= chance.FEWEST_ROWS]
        count = partial(_count_states, tests, self.target, self.has_classes)
        tables = pool.table.fold(count, merge_each, [self.target, *(name for name, _ in tests)]) if tests else []
        for (name, test), cells in zip(tests, tables, strict=True):
            yield from self._giveaway(name, test, cells, len(tests))

    def _giveaway(self, name: str, test: str, cells: Cells, tests: int) -> Iterator[Giveaway]:
        states, classes = cells.values
        total = int(cells.counts.sum())
        found = []
        for state, level, hits in zip(states, classes, cells.counts.tolist(), strict=True):
            rows, class_rows = int(cells.counts[states == state].sum()), int(cells.counts[classes == level].sum())
            base = class_rows / total
            pure = rows - hits <= 0.02 * rows * (1 - base)
            telling = hits >= (0.5 if base <= 0.5 else 0.9) * class_rows
            if pure and telling and chance.clears_floor(chance.of_share(hits / rows, base, rows), hits, 4 * tests):
                words: dict[tuple[str, float], Literal["empty", "filled in", "zero", "not zero"]] = {
                    ("empty", 1): "empty", ("empty", 0): "filled in", ("zero", 1): "zero", ("zero", 0): "not zero"
                }  # fmt: skip
                found.append(Giveaway(name, words[test, state], level, rows, hits, class_rows, total))
        yield from sorted(found, key=lambda one: one.class_rows)[:1]

    def _explanation(self, name: str, x: Floats, y: Floats) -> tuple[float, float]:
        if not (varies(x) and varies(y)):
            return 0.0, 0.0
        y = standardized(y)
        value = r_squared(
            y, mean_predictions(x, y) if self._pool.is_label(name) else curve_predictions(standardized(x), y)
        )
        return value, chance.of_correlation(math.sqrt(max(value, 0)), len(y))

    def _separation(self, name: str, x: Floats, y: Floats) -> tuple[float, float]:
        """The AUC between the two classes that the column tells apart worst."""
        levels, counts = np.unique(y, return_counts=True)
        classes = sorted(levels[counts >= FEWEST_IN_CLASS][:50], key=lambda level: np.median(x[y == level]))
        worst = (0.5, 0.0) if len(classes) < 2 else (1.0, math.inf)
        for one, other in pairwise(classes):
            rows = (y == one) | (y == other)
            positive = y[rows] == other
            scores = mean_predictions(x[rows], positive * 1.0) if self._pool.is_label(name) else x[rows]
            area = area_under_curve(scores, positive)
            area = area if self._pool.is_label(name) else max(area, 1 - area)
            variance = (rows.sum() + 1) / (12 * positive.sum() * (~positive).sum())
            worst = min(worst, (area, float((area - 0.5) ** 2 / variance / 2)))
        return worst


def _count_states(tests: Sequence[tuple[str, str]], target: str, has_classes: bool, batch: Batch) -> list[Cells]:
    classes = batch[target] if has_classes else np.sign(np.abs(batch[target]))
    states = (
        np.isnan(batch[name]) * 1.0 if test == "empty" else 1 - np.sign(np.abs(batch[name])) for name, test in tests
    )
    return [count_cells([state, classes], batch.rows) for state in states]
