"""A table and its target, as every search for leaks sees them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import iadd
from typing import Literal

import numpy as np

from colsel_lint.leaks.feature_matrix import FeatureMatrix
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.precision import Precision, precision_of
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.table import Table

SAMPLE_CELLS = 2_000_000  # of a wide table, the searches see fewer sampled rows,
FEWEST_SAMPLE_ROWS = 1_024  # but never fewer than these
LOADED_CELLS = 32_000_000  # whole columns are read 256 MB at a time
MOST_CLASSES = 50
MOST_NUMBERED_CLASSES = 10  # a target with no more whole numbers than these may hold classes
FEWEST_ROUNDED_VALUES = 7  # a column with fewer whole numbers holds flags or counts, which are exact
FINE_ROUNDING = 0.02  # of the target's spread; coarser values are counts, which have no rounding error
RARE_SHARE = 0.1  # a target that differs from its median less often needs more such rows than a random sample has
LARGEST_LOGARITHM = 25  # a target with larger values is no logarithm of an amount

# A model is often fitted to the logarithm of sales and given statistics of sales, or the other way round.
Scale = Literal["", "log1p", "log", "expm1"]
_SCALES: dict[Scale, Callable[[Floats], Floats]] = {"log1p": np.log1p, "log": np.log, "expm1": np.expm1}
_INVERSE_SCALES: dict[Scale, Callable[[Floats], Floats]] = {"log1p": np.expm1, "log": np.exp, "expm1": np.log1p}


def on_scale(y: Floats, scale: Scale) -> Floats:
    return _SCALES[scale](y) if scale else y


class TargetTable:
    """Columns are taken in the order of their names, so that nothing depends on their order in the file."""

    def __init__(self, table: Table, roles: Roles, name: str, features: Sequence[str], usable: Sequence[str]) -> None:
        """`name` is the target's. `usable` are the features that are no constants, identifiers or free text."""
        self.table, self.roles, self.name = table, roles, name
        self.features, self.usable = sorted(features), sorted(usable)
        self._precisions: dict[str, Precision] = {}

    # The sample.

    @cached_property
    def sample(self) -> Batch:
        """Random rows in random order, followed by rows on which a mostly constant target is unusual."""
        sample, names = self.table.sample, list(self.table.columns)
        size = max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // len(names))
        if len(sample) == self.table.rows <= size:
            return sample
        y = sample[self.name]
        usual = median_value(y)
        unusual = np.flatnonzero((y != usual) & ~np.isnan(y))
        if len(unusual) >= RARE_SHARE * len(y):
            return _select_rows(sample, slice(size), names)
        chosen = np.union1d(np.arange(min(size, len(y))), unusual[:size])
        rare = _select_rows(self.table.rare, np.flatnonzero(self.table.rare[self.name] != usual), names)
        return _join_batches([_select_rows(sample, chosen, names), rare], names)

    @property
    def is_sample_whole(self) -> bool:
        return len(self.sample) == self.table.rows

    def sampled(self, name: str) -> Floats:
        return self.read(name, self.sample[name])

    def sampled_rows(self, names: Sequence[str], rows: Indices) -> Floats:
        """Columns × these rows of the sample."""
        return self.stack(self.sample, names).take(rows, axis=1)

    # The target.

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
        """Whether it has classes, which may be stored as a few whole numbers."""
        return self.has_classes or (self.table.columns[self.name].whole and len(self.distinct) <= MOST_NUMBERED_CLASSES)

    @property
    def is_number(self) -> bool:
        """Whether its means and sums make sense. Two classes count as 0 and 1."""
        column = self.table.columns[self.name]
        return len(column.levels) <= 2 or bool(column.level_numbers)

    @property
    def other_scales(self) -> list[Scale]:
        """The scales other than its own on which features may have been computed from it."""
        column = self.table.columns[self.name]
        if self.has_classes or column.kind != "numeric" or column.low < 0:
            return []
        if column.high < LARGEST_LOGARITHM and not column.whole:
            return ["expm1"]
        return ["log1p", "log"] if column.low > 0 else ["log1p"]

    # The features.

    @cached_property
    def numbers(self) -> FeatureMatrix:
        """The sampled features that can hold the result of a formula. Identifiers count, since ranks look like them."""
        has_many_values = len(self.distinct) > MOST_CLASSES  # then no formula of it gives a flag or a genotype
        names = []
        for name in self.features:
            column = self.table.columns[name]
            is_number = column.kind in ("numeric", "boolean") or len(column.levels) == 2 or name in self._recodings
            if is_number and column.low < column.high and not (has_many_values and _is_0_1_2(column)):
                names.append(name)
        return FeatureMatrix(names, self.stack(self.sample, names))

    def is_label(self, name: str) -> bool:
        return self.table.columns[name].kind == "categorical"

    def read(self, name: str, stored: Floats) -> Floats:
        """A column's values to compute with. Labels that stand for numbers become those numbers."""
        if name in self._recodings:
            return self._recodings[name][np.nan_to_num(stored, nan=-1).astype(np.intp)]
        return stored

    def stored(self, name: str, value: float) -> float:
        """The inverse of `read`, for one value."""
        return float(np.argmax(self._recodings[name] == value)) if name in self._recodings else value

    def stack(self, batch: Batch, names: Sequence[str]) -> Floats:
        """Columns × rows."""
        return np.array([self.read(name, batch[name]) for name in names]).reshape(len(names), len(batch))

    # All rows.

    def whole_batch(self, names: Sequence[str]) -> Batch:
        return _join_batches(self.table.fold(_as_list, iadd, names), names)

    def whole_columns(self, names: Sequence[str]) -> Iterator[tuple[str, Floats]]:
        """Each column as it is stored, in row order. A streamed table is read once for as many as fit in memory."""
        at_once = max(1, LOADED_CELLS // self.table.rows)
        for start in range(0, len(names), at_once):
            some = names[start : start + at_once]
            loaded = self.whole_batch(some)
            yield from ((name, loaded[name]) for name in some)

    def whole_with_target(self, names: Sequence[str]) -> Iterator[tuple[str, Floats, Floats]]:
        """Each column's name and values, and the target's. With no names, nothing is read."""
        if names:
            loaded = self.whole_columns([self.name, *names])
            y = self.read(*next(loaded))
            yield from ((name, self.read(name, stored), y) for name, stored in loaded)

    # Rounding.

    def rounding_error(self, name: str, values: Floats) -> Floats | float:
        """How far rounding may have moved these values of a column."""
        if name not in self._precisions:
            sampled = self.sampled(name)
            distinct = np.unique(sampled[~np.isnan(sampled)])
            is_count = len(distinct) < FEWEST_ROUNDED_VALUES and (distinct % 1 == 0).all()
            self._precisions[name] = Precision() if is_count else precision_of(distinct)
        return self._precisions[name].half_step(values)

    def target_error(self, y: Floats, scale: Scale = "") -> Floats | float:
        """How far these targets, on this scale, may have been rounded after features were computed from them."""
        if not self._is_finely_rounded:
            return 0.0
        if not scale:
            return self.rounding_error(self.name, y)
        stored = _INVERSE_SCALES[scale](y)
        return np.abs(on_scale(stored + self.rounding_error(self.name, stored), scale) - y)

    @cached_property
    def _is_finely_rounded(self) -> bool:
        return bool(np.max(self.rounding_error(self.name, self.distinct)) < FINE_ROUNDING * np.nanstd(self.y))

    @cached_property
    def _recodings(self) -> dict[str, Floats]:
        """For some categories, the number of each level, and a last NaN for missing values.

        A feature with the target's labels, such as its next value, gets the target's numbers for them.
        """
        target = self.table.columns[self.name]
        target_numbers = dict(zip(target.levels, target.level_numbers or range(len(target.levels)), strict=True))
        recodings = {}
        for name, column in self.table.columns.items():
            if column.level_numbers:
                recodings[name] = np.array([*column.level_numbers, np.nan])
            elif name != self.name and column.kind == "categorical" and set(column.levels) <= target_numbers.keys():
                recodings[name] = np.array([*(target_numbers[level] for level in column.levels), np.nan])
        return recodings


def median_value(values: Floats) -> float:
    """The middle one of the values that are present, which is the commonest if most are equal."""
    return float(np.sort(values)[np.count_nonzero(~np.isnan(values)) // 2])


def rows_of_each_class(classes: Floats, most: int) -> list[Indices]:
    """For each of the commonest classes, the positions of its first rows."""
    levels, counts = np.unique(classes[~np.isnan(classes)], return_counts=True)
    commonest = levels[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
    return [np.flatnonzero(classes == level)[:most] for level in commonest]


def _select_rows(batch: Batch, positions: Indices | slice, names: Sequence[str]) -> Batch:
    return Batch(batch.rows[positions], {name: batch[name][positions] for name in names})


def _join_batches(batches: Sequence[Batch], names: Sequence[str]) -> Batch:
    batches = [batch for batch in batches if len(batch)] or batches[:1]
    if len(batches) == 1:
        return batches[0]
    rows = np.concatenate([batch.rows for batch in batches])
    return Batch(rows, {name: np.concatenate([batch[name] for batch in batches]) for name in names})


def _is_0_1_2(column: Column) -> bool:
    return (column.whole or column.kind == "boolean") and column.low == 0 and column.high <= 2


def _as_list(batch: Batch) -> list[Batch]:
    return [batch]
