"""Rules that give the target from its own row: any of some flags, a comparison of two columns, or a partial copy."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import FLOAT_ERROR, correlations
from colsel_lint.leaks.target import Target, rows_of_each_class
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Mask

FEWEST_IN_CLASS = 10
# Exceptions, as a share of the smaller class. A strong predictor has more, and labels that were corrected have fewer.
FLAG_EXCEPTIONS = 0.06
COMPARISON_EXCEPTIONS = 0.02
FLAG_PURITY = 0.97  # of the rows on which one flag is set, so many are in the class
FEWEST_FLAGGED = 3  # rows that each further flag must add
MOST_FLAGS = 30
COMPARED_ROWS = 20  # of each of two classes; chance orders so many alike once in 10^12 pairs
COMPARED_EXCEPTIONS = 2
MOST_COMPARED_COLUMNS = 500
MOST_COMPARISONS = 10
COPY_ROWS = 1_024
FEWEST_EQUAL = 20
LEAST_EQUAL_SHARE = 0.3  # of its values other than 0; a baseline equals the target on each first visit
EQUAL_OVER_CHANCE = 5  # times as often as it equals the target of another row
UNRELATED = 0.3  # a correlation on the other rows; a list price or last year's value stays far above it


class Flag(NamedTuple):
    column: str
    value: float
    is_equal: bool  # the flag is set where the column has the value, or else where it has another

    def is_set(self, values: Floats) -> Mask:
        is_set: Mask = (values == self.value) if self.is_equal else (np.abs(values - self.value) > 0)
        return is_set


class AnyFlag(NamedTuple):
    """The target is at this level when any of the flags is set."""

    flags: tuple[Flag, ...]
    level: float
    rows: int
    failing: int

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(flag.column for flag in self.flags)


class Comparison(NamedTuple):
    """The class follows from whether one column is below, equal to or above another."""

    left: str
    right: str
    levels: tuple[float | None, ...]  # for below, equal and above; None where that never happens
    rows: int
    failing: int

    @property
    def columns(self) -> tuple[str, ...]:
        return self.left, self.right


class PartialCopy(NamedTuple):
    feature: str
    equal: int
    rows: int
    is_unrelated_elsewhere: bool  # constant, missing or noise, so it is no estimate of the target that is often right


def find_any_flags(target: Target, skip: set[str]) -> Iterator[AnyFlag]:
    """ "All of these flags" is found too, as the other class with any flag unset."""
    if len(target.distinct) != 2:
        return
    flags, is_set = _flags(target, skip)
    for level in target.distinct[::-1]:
        in_class, outside = target.y == level, np.abs(target.y - level) > 0
        is_pure = np.count_nonzero(is_set & outside, axis=1) <= (1 - FLAG_PURITY) * (is_set & in_class).sum(axis=1)
        chosen = _cover(is_set & is_pure[:, None], in_class) if is_pure.any() else []
        smaller = min(in_class.sum(), outside.sum())
        missed = np.count_nonzero(in_class & ~is_set[chosen].any(axis=0))
        if len(chosen) > 1 and smaller >= FEWEST_IN_CLASS and missed <= 2 * FLAG_EXCEPTIONS * smaller:
            rule = _confirm_flags(target, tuple(flags[row] for row in sorted(chosen)), float(level), len(flags))
            if rule:
                yield rule
                return


def _flags(target: Target, skip: set[str]) -> tuple[list[Flag], Mask]:
    """Each value of a column with two, and any value but 0 of a count."""
    flags = []
    for row, name in enumerate(target.numbers):
        column = target.table.columns[name]
        if name in skip:
            continue
        if len(column.levels) == 2 or (column.whole and column.high - column.low == 1):
            flags += [
                (row, Flag(name, value, True)) for value in target.read(name, np.array([column.high, column.low]))
            ]
        elif column.low == 0 and not column.levels:
            flags.append((row, Flag(name, 0.0, False)))
    is_set = np.empty((len(flags), len(target.y)), bool)
    for place, (row, flag) in enumerate(flags):
        is_set[place] = flag.is_set(target.matrix[row])
    return [flag for _, flag in flags], is_set


def _cover(is_set: Mask, wanted: Mask) -> list[int]:
    """Greedily, the flags that together are set on the wanted rows."""
    chosen: list[int] = []
    candidates = np.flatnonzero(is_set.any(axis=1))
    uncovered = wanted
    while len(chosen) < MOST_FLAGS and len(candidates):
        gains = np.count_nonzero(is_set[candidates] & uncovered, axis=1)
        if gains.max() < FEWEST_FLAGGED:
            break
        chosen.append(int(candidates[gains.argmax()]))
        uncovered = uncovered & ~is_set[chosen[-1]]
    return chosen


def _confirm_flags(target: Target, flags: tuple[Flag, ...], level: float, tried: int) -> AnyFlag | None:
    loaded = target.whole_columns([target.name, *(flag.column for flag in flags)])
    y = target.read(*next(loaded))
    any_set = np.zeros(len(y), bool)
    for flag, column in zip(flags, loaded, strict=True):
        any_set |= flag.is_set(target.read(*column))
    known = ~np.isnan(y)
    in_class, any_set = (y == level)[known], any_set[known]
    failing = int(np.count_nonzero(in_class != any_set))
    smaller = min(int(in_class.sum()), int((~in_class).sum()))
    # Among many sparse columns, some cover any small class by chance.
    surprise = chance.of_share(1 - failing / smaller, smaller / len(in_class), smaller) if failing < smaller else 0.0
    if failing > FLAG_EXCEPTIONS * smaller or not chance.clears_floor(surprise, smaller, float(tried) ** len(flags)):
        return None
    return AnyFlag(flags, level, len(in_class), failing)


def find_comparisons(target: Target, skip: set[str]) -> Iterator[Comparison]:
    if not 2 <= len(target.distinct) <= 3:
        return
    columns = target.table.columns
    dates = [name for name in target.usable if columns[name].kind == "date"]
    numbers = [name for name in target.numbers if columns[name].kind == "numeric"]
    named: set[str] = set(skip)
    for names in (dates, numbers[:MOST_COMPARED_COLUMNS]):
        for left, right in _likely_comparisons(target, [name for name in names if name not in skip]):
            if not named & {left, right} and _compare(left, right, *map(target.sampled, (left, right, target.name))):
                whole = (target.read(*column) for column in target.whole_columns([left, right, target.name]))
                if comparison := _compare(left, right, *whole):
                    named |= {left, right}
                    yield comparison


def _likely_comparisons(target: Target, names: Sequence[str]) -> list[tuple[str, str]]:
    """Every pair is tried, since two nearly equal prices can decide a class that neither is correlated with."""
    classes = rows_of_each_class(target.y, COMPARED_ROWS)[:2]
    if len(names) < 2 or min(map(len, classes)) < FEWEST_IN_CLASS:
        return []
    above, compared = [], []
    for rows in classes:
        values = np.array([target.read(name, target.sample[name][rows]) for name in names]).T
        above.append((values[:, :, None] > values[:, None, :]).sum(axis=0, dtype=np.int8))
        present = 1.0 * ~np.isnan(values)
        compared.append(present.T @ present)
    # One column is above the other in one class, and not in the other class.
    exceptions = np.minimum(compared[0] - above[0] + above[1], compared[1] - above[1] + above[0])
    is_likely = (exceptions <= COMPARED_EXCEPTIONS) & (np.minimum(*compared) >= FEWEST_IN_CLASS)
    pairs = sorted(zip(*np.nonzero(is_likely), strict=True), key=exceptions.__getitem__)
    return list(dict.fromkeys((names[min(pair)], names[max(pair)]) for pair in pairs))[:MOST_COMPARISONS]


def _compare(left: str, right: str, ours: Floats, theirs: Floats, y: Floats) -> Comparison | None:
    known = ~np.isnan(ours + theirs + y)
    ours, theirs = ours[known], theirs[known]
    levels, classes = np.unique(y[known], return_inverse=True)
    counts = np.zeros((3, len(levels)), np.int64)
    np.add.at(counts, (np.sign(ours - theirs).astype(np.intp) + 1, classes), 1)
    failing = int(counts.sum() - counts.max(axis=1).sum())
    if len(levels) < 2 or failing > COMPARISON_EXCEPTIONS * counts.sum(axis=0).min():
        return None
    # If one column does as well alone, the other only happens to lie at its threshold.
    if any(_errors_alone(values, classes, len(levels)) <= failing + COMPARED_EXCEPTIONS for values in (ours, theirs)):
        return None
    outcomes = tuple(float(levels[row.argmax()]) if row.any() else None for row in counts)
    return Comparison(left, right, outcomes, len(classes), failing)


def _errors_alone(values: Floats, classes: np.ndarray, levels: int) -> int:
    """The errors of the best threshold on one column, for the class that it tells apart worst."""
    order = np.argsort(values, kind="stable")
    cuts = np.flatnonzero(np.diff(values[order], append=np.inf))
    errors = []
    for level in range(levels):
        is_level = classes[order] == level
        wrong = (
            is_level.sum() + (cuts + 1) - 2 * np.cumsum(is_level)[cuts]
        )  # if all up to the cut are called this class
        errors.append(int(min(wrong.min(), len(values) - wrong.max())))
    return max(errors)


def find_partial_copies(target: Target, skip: set[str]) -> Iterator[PartialCopy]:
    if target.has_classes or not target.numbers:
        return
    values, counts = np.unique(target.y[:COPY_ROWS], return_counts=True)
    usual = values[counts.argmax()] if counts.max() > 1 else np.nan  # often 0, in the target and the feature alike
    rows = np.flatnonzero(~np.isnan(target.y) & (target.y != usual))[:COPY_ROWS]
    y, features = target.y[rows], target.matrix[:, rows]
    equal, by_chance = (np.count_nonzero(_is_equal(features, one), axis=1) for one in (y, np.roll(y, 1)))
    present = np.count_nonzero(~np.isnan(features) & (features != 0), axis=1)
    is_likely = (equal >= np.maximum(FEWEST_EQUAL, LEAST_EQUAL_SHARE * present)) & (
        equal >= EQUAL_OVER_CHANCE * by_chance
    )
    names = [name for name, likely in zip(target.numbers, is_likely, strict=True) if likely and name not in skip]
    for name, feature, y in target.whole_with_target(names):
        is_equal = _is_equal(feature, y)
        differs = ~is_equal & ~np.isnan(feature + y)
        is_unrelated = correlations(feature[None, differs], y[None, differs])[0, 0] < UNRELATED
        yield PartialCopy(name, int(is_equal.sum()), int(np.count_nonzero(~np.isnan(y))), bool(is_unrelated))


def _is_equal(features: Floats, y: Floats) -> Mask:
    is_equal: Mask = np.abs(features - y) <= FLOAT_ERROR / 10 * np.abs(y)  # one may be in single precision
    return is_equal
