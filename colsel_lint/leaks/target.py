"""The target and the other columns of a table, as every search for leaks sees them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import iadd

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.precision import Precision, precision_of
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.table import Table

SCREEN_CELLS = 2_000_000  # of a wide table, the searches see fewer sampled rows,
FEWEST_SCREEN_ROWS = 1_024  # but never fewer than these
LOADED_CELLS = 32_000_000  # whole columns are read 256 MB at a time
MOST_CLASSES = 50
MOST_NUMBERED_CLASSES = 10
FEWEST_ROUNDED_VALUES = 7  # fewer whole numbers are flags or counts, which are exact
FINE_ROUNDING = 0.02  # of the target's spread; coarser values are counts, which have no rounding error
RARE_SHARE = 0.1  # a target that is away from its usual value less often needs more rows than a random sample has


class Target:
    """Columns are taken in the order of their names, so that nothing depends on their order in the file."""

    def __init__(self, table: Table, roles: Roles, name: str, usable: Sequence[str]) -> None:
        """`usable` are the features that a model could use: no constants, identifiers or free text."""
        self.table, self.roles, self.name = table, roles, name
        self.features = sorted(column for column in table.columns if roles.role_of(column) == "feature")
        self.usable = sorted(usable)
        self._precisions: dict[str, Precision] = {}

    @cached_property
    def sample(self) -> Batch:
        """Random rows in random order, followed by rows on which a mostly constant target is unusual."""
        sample, names = self.table.sample, list(self.table.columns)
        size = max(FEWEST_SCREEN_ROWS, SCREEN_CELLS // len(names))
        if len(sample) == self.table.rows <= size:
            return sample
        y = sample[self.name]
        usual = np.sort(y)[np.count_nonzero(~np.isnan(y)) // 2]
        chosen = np.arange(len(sample)) < size
        is_unusual = (y != usual) & ~np.isnan(y)
        parts = []
        if is_unusual.mean() < RARE_SHARE:
            chosen[np.flatnonzero(is_unusual)[:size]] = True
            rare = self.table.rare
            parts = [_select(rare, np.flatnonzero(rare[self.name] != usual), names)]
        if chosen.all() and not parts:
            return sample
        return join_batches([_select(sample, np.flatnonzero(chosen), names), *parts], names)

    @property
    def is_sample_whole(self) -> bool:
        return len(self.sample) == self.table.rows

    @cached_property
    def y(self) -> Floats:
        return self.sampled(self.name)

    @cached_property
    def distinct(self) -> Floats:
        """The target's values in the sample."""
        return np.unique(self.y[~np.isnan(self.y)])

    @property
    def has_classes(self) -> bool:
        return self.is_label(self.name) or len(self.distinct) == 2

    @property
    def is_discrete(self) -> bool:
        """Classes, also those that are stored as a few whole numbers."""
        return self.has_classes or (self.table.columns[self.name].whole and len(self.distinct) <= MOST_NUMBERED_CLASSES)

    @property
    def is_number(self) -> bool:
        """Whether means and sums of it make sense. Two classes count as 0 and 1."""
        column = self.table.columns[self.name]
        return len(column.levels) <= 2 or bool(column.level_numbers)

    @cached_property
    def numbers(self) -> list[str]:
        """The features that can hold the result of a formula. Numeric identifiers are among them, since ranks are."""
        columns = self.table.columns
        varying = [name for name in self.features if columns[name].low < columns[name].high]
        if len(self.distinct) > MOST_CLASSES:  # no formula of such a target is a flag or a genotype
            varying = [name for name in varying if not _is_0_1_2(columns[name])]
        return [
            name
            for name in varying
            if columns[name].kind in ("numeric", "boolean") or len(columns[name].levels) == 2 or name in self._recodings
        ]

    @cached_property
    def matrix(self) -> Floats:
        """`numbers` × sampled rows."""
        return self.stack(self.sample, self.numbers)

    def is_label(self, name: str) -> bool:
        return self.table.columns[name].kind == "categorical"

    def sampled(self, name: str) -> Floats:
        return self.read(name, self.sample[name])

    def stack(self, batch: Batch, names: Sequence[str]) -> Floats:
        """Columns × rows."""
        matrix = np.empty((len(names), len(batch)))
        for row, name in zip(matrix, names, strict=True):
            row[:] = self.read(name, batch[name])
        return matrix

    def read(self, name: str, stored: Floats) -> Floats:
        """A column's values to compute with: labels that stand for numbers become those numbers."""
        if name in self._recodings:
            return self._recodings[name][np.nan_to_num(stored, nan=-1).astype(np.intp)]
        return stored

    def stored(self, name: str, value: float) -> float:
        """The inverse of `read`, for one value."""
        return float(np.argmax(self._recodings[name] == value)) if name in self._recodings else value

    def whole_columns(self, names: Sequence[str]) -> Iterator[tuple[str, Floats]]:
        """Each column as it is stored, in row order. A streamed table is read once for as many as fit in memory."""
        at_once = max(1, LOADED_CELLS // self.table.rows)
        for start in range(0, len(names), at_once):
            some = names[start : start + at_once]
            loaded = join_batches(self.table.fold(_as_list, iadd, some), some)
            yield from ((name, loaded[name]) for name in some)

    def whole_with_target(self, names: Sequence[str]) -> Iterator[tuple[str, Floats, Floats]]:
        """Each column's name and values, and the target's. With no names, nothing is read."""
        if names:
            loaded = self.whole_columns([self.name, *names])
            y = self.read(*next(loaded))
            yield from ((name, self.read(name, stored), y) for name, stored in loaded)

    def half_step(self, name: str, values: Floats) -> Floats | float:
        """How far rounding may have moved these values of a column."""
        if name not in self._precisions:
            sampled = self.sampled(name)
            values_seen = np.unique(sampled[~np.isnan(sampled)])
            is_count = len(values_seen) < FEWEST_ROUNDED_VALUES and (values_seen % 1 == 0).all()
            self._precisions[name] = Precision() if is_count else precision_of(values_seen)
        return self._precisions[name].half_step(values)

    def rounding(self, values: Floats) -> Floats | float:
        """How far the target may have been rounded after features were computed from it."""
        return self.half_step(self.name, values) if self._is_finely_rounded else 0.0

    @cached_property
    def _is_finely_rounded(self) -> bool:
        return bool(np.max(self.half_step(self.name, self.distinct)) < FINE_ROUNDING * np.nanstd(self.y))

    @cached_property
    def _recodings(self) -> dict[str, Floats]:
        """For categories, the number of each level, and a last NaN for missing values.

        A feature with the target's labels, such as its next value, gets the target's numbers for them.
        """
        target = self.table.columns[self.name]
        target_numbers = dict(zip(target.levels, target.level_numbers or range(len(target.levels)), strict=True))
        recodings = {}
        for name, column in self.table.columns.items():
            if column.level_numbers:
                recodings[name] = np.array([*column.level_numbers, np.nan])
            elif name != self.name and column.kind == "categorical" and set(column.levels) <= target_numbers.keys():
                recodings[name] = np.array([*map(target_numbers.__getitem__, column.levels), np.nan])
        return recodings


def join_batches(batches: Sequence[Batch], names: Sequence[str]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    rows = np.concatenate([batch.rows for batch in batches])
    return Batch(rows, {name: np.concatenate([batch[name] for batch in batches]) for name in names})


def rows_of_each_class(classes: Floats, most: int) -> list[Indices]:
    """For each of the commonest classes, the positions of its first rows."""
    levels, counts = np.unique(classes[~np.isnan(classes)], return_counts=True)
    commonest = levels[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
    return [np.flatnonzero(classes == level)[:most] for level in commonest]


def _select(batch: Batch, positions: Indices, names: Sequence[str]) -> Batch:
    return Batch(batch.rows[positions], {name: batch[name][positions] for name in names})


def _is_0_1_2(column: Column) -> bool:
    return (column.whole or column.kind == "boolean") and column.low == 0 and column.high <= 2


def _as_list(batch: Batch) -> list[Batch]:
    return [batch]
