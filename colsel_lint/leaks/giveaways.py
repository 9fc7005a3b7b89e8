"""Columns that pick out a class of the target: by being filled in, by one value, or as a code."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.keys import EVEN_COUNTS, KeyColumn
from colsel_lint.leaks.target import Target, rows_of_each_class
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Integers, Mask
from colsel_lint.table.columns import Batch

CLASS_ROWS = 128  # of each class, are used to nominate
NOMINATED_RECALL = 0.35
NOMINATED_ELSEWHERE = 0.08
IMPURITY = 0.02  # rows of other classes in the state, relative to what chance would put there
# Half of a small class is telling where a column is merely filled in or not zero. A class that is most of the table,
# or one value among many, is often pure by nature and must be found almost whole.
LEAST_RECALL = 0.5
ALMOST_WHOLE = 0.9
ZERO_SHARE = 0.02  # a number that is 0 so often, or
USUAL_SHARE = 0.1  # at its floor or cap so often, has a class of its own there
MOST_CODES = 100
MOST_NUMERIC_LEVELS = 200
FEWEST_IN_CLASS = 20
ERRORS_REMOVED = 0.9  # Goodman and Kruskal's lambda, on rows left out


class State(NamedTuple):
    """A column has a value, or has any other. NaN stands for missing."""

    column: str
    value: float
    is_equal: bool = True

    def counts(self, values: Floats, in_class: Mask, known: Mask) -> list[int]:
        """Rows in the state, of those in the class, in the class, and in all."""
        if np.isnan(self.value):
            is_equal = np.isnan(values)
        else:
            is_equal, known = values == self.value, known & ~np.isnan(values)
        in_state = known & (is_equal == self.is_equal)
        return [int(np.count_nonzero(rows)) for rows in (in_state, in_state & in_class, known & in_class, known)]


class Outcome(NamedTuple):
    """A class of the target, or for a number whether it is at its usual value."""

    value: float
    is_equal: bool = True

    def holds(self, y: Floats) -> Mask:
        holds: Mask = (y == self.value) == self.is_equal
        return holds


class Giveaway(NamedTuple):
    """Values are as the table stores them."""

    state: State
    outcome: Outcome
    rows: int  # in the state
    hits: int  # of those, with the outcome
    class_rows: int
    all_rows: int


class Code(NamedTuple):
    """A category whose other rows tell each row's class. With a `level`, only whether it is that class."""

    column: str
    level: float | None
    right: int
    rows: int
    baseline: int  # rows that the commonest class gets right


def find_giveaways(target: Target, skip: set[str]) -> list[Giveaway]:
    """At most one for each column."""
    names = [name for name in target.features if name not in skip]
    usual = None if target.is_discrete else _usual_value(target.y)
    if not names or not (target.is_discrete or usual is not None):
        return []
    nominees = list(_nominate(target, names, usual))
    if not nominees:
        return []
    columns = [target.name, *(state.column for state, _ in nominees)]
    counted = target.table.fold(partial(_count, target.name, nominees), add, columns)
    found: dict[str, Giveaway] = {}
    candidates = [Giveaway(*nominee, *counts) for nominee, counts in zip(nominees, counted.tolist(), strict=True)]
    for giveaway in sorted(candidates, key=lambda one: (one.class_rows, not one.state.is_equal)):
        if _is_telling(target, giveaway, len(names)):
            found.setdefault(giveaway.state.column, giveaway)
    return [found[name] for name in sorted(found)]


def _usual_value(y: Floats) -> float | None:
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    if counts[values == 0].sum() >= ZERO_SHARE * counts.sum():
        return 0.0
    end = 0 if counts[0] > counts[-1] else -1
    return float(values[end]) if counts[end] >= USUAL_SHARE * counts.sum() else None


def _nominate(target: Target, names: Sequence[str], usual: float | None) -> Iterator[tuple[State, Outcome]]:
    """States that are common in one class and rare in the others: missing, or at the median of some class."""
    stored = np.where(np.isnan(target.y), np.nan, target.sample[target.name])
    classes = rows_of_each_class(stored if usual is None else np.sign(np.abs(stored - usual)), CLASS_ROWS)
    if len(classes) < 2:
        return
    rows = np.concatenate(classes)
    values = np.array([target.sample[name][rows] for name in names])
    starts = np.cumsum([0, *map(len, classes)])
    if usual is None:
        outcomes = [Outcome(float(stored[members[0]])) for members in classes]
    else:
        outcomes = [Outcome(usual, bool(stored[members[0]] == usual)) for members in classes]

    is_missing = np.isnan(values)
    tests = [(np.full(len(names), np.nan), is_missing, np.ones_like(is_missing))]
    for block in np.split(values, starts[1:-1], axis=1):
        middle = np.count_nonzero(~np.isnan(block), axis=1) // 2
        medians = np.nan_to_num(np.sort(block, axis=1)[np.arange(len(names)), middle])
        tests.append((medians, values == medians[:, None], ~is_missing))
    seen = set()
    for tested, is_equal, is_known in tests:
        known = np.add.reduceat(is_known, starts[:-1], axis=1, dtype=np.int64)
        equal = np.add.reduceat(is_equal, starts[:-1], axis=1, dtype=np.int64)
        for wanted, within in ((True, equal), (False, known - equal)):
            elsewhere, others = within.sum(axis=1, keepdims=True) - within, known.sum(axis=1, keepdims=True) - known
            is_likely = (within > NOMINATED_RECALL * known) & (elsewhere < NOMINATED_ELSEWHERE * others)
            for row, place in zip(*np.nonzero(is_likely), strict=True):
                if (identity := (row, place, wanted, str(tested[row]))) not in seen:
                    seen.add(identity)
                    yield State(names[row], float(tested[row]), wanted), outcomes[place]


def _count(name: str, nominees: Sequence[tuple[State, Outcome]], batch: Batch) -> Integers:
    y = batch[name]
    known = ~np.isnan(y)
    return np.array([state.counts(batch[state.column], outcome.holds(y), known) for state, outcome in nominees])


def _is_telling(target: Target, found: Giveaway, columns: int) -> bool:
    if not 0 < found.class_rows < found.all_rows or not found.rows:
        return False
    column, value = target.table.columns[found.state.column], found.state.value
    base = found.class_rows / found.all_rows
    is_blank = np.isnan(value) or len(column.levels) == 2 or (value == 0 and not column.levels)
    least_recall = LEAST_RECALL if is_blank and base <= 0.5 else ALMOST_WHOLE
    return (
        found.rows - found.hits <= IMPURITY * found.rows * (1 - base)
        and found.hits >= least_recall * found.class_rows
        and chance.clears_floor(chance.of_share(found.hits / found.rows, base, found.rows), found.hits, 4 * columns)
    )


def find_codes(target: Target, profiles: Sequence[KeyColumn], skip: set[str]) -> Iterator[Code]:
    """Each sampled row is given the commonest class of the other rows with its code."""
    if not target.is_discrete or len(target.distinct) > MOST_NUMERIC_LEVELS:
        return
    usable = set(target.usable) - skip
    names = [profile.name for profile in profiles if profile.name in usable and _is_code(target, profile)]
    known = ~np.isnan(target.y)
    classes = target.distinct.searchsorted(target.y[known])
    sizes = np.bincount(classes)
    rows, baseline = len(classes), int(sizes.max())
    for name in sorted(names[:MOST_CODES]):
        codes = np.unique(target.sample[name][known], return_inverse=True)[1]
        predicted = _leave_one_out(codes, classes, sizes)
        right = int(np.count_nonzero(predicted == classes))
        if rows - baseline >= FEWEST_IN_CLASS and rows - right <= (1 - ERRORS_REMOVED) * (rows - baseline):
            yield Code(name, None, right, rows, baseline)
            continue
        hits = np.bincount(classes[predicted == classes], minlength=len(sizes))
        errors = sizes + np.bincount(predicted, minlength=len(sizes)) - 2 * hits
        smaller = np.minimum(sizes, rows - sizes)
        for place in np.flatnonzero((smaller >= FEWEST_IN_CLASS) & (errors <= IMPURITY * smaller))[:1]:
            yield Code(name, float(target.distinct[place]), rows - int(errors[place]), rows, rows - int(smaller[place]))


def _is_code(target: Target, profile: KeyColumn) -> bool:
    if target.is_label(profile.name) or profile.levels == 2:
        return True
    is_few = profile.levels <= 12 or (profile.levels <= MOST_NUMERIC_LEVELS and profile.evenness >= EVEN_COUNTS)
    return target.table.columns[profile.name].kind == "numeric" and is_few


def _leave_one_out(codes: Integers, classes: Integers, sizes: Integers) -> Integers:
    """Ties, and codes that occur once, go to the commoner class."""
    counts = np.bincount(codes * len(sizes) + classes, minlength=(codes.max() + 1) * len(sizes)).reshape(-1, len(sizes))
    vote = len(sizes)  # one row outweighs any place in the order of the classes
    votes = counts * vote + np.argsort(np.argsort(sizes, kind="stable"))
    second, first = np.argsort(votes, axis=1, kind="stable")[:, -2:].T
    each = np.arange(len(votes))
    changes_without = (votes[each, first] - vote < votes[each, second])[codes] & (classes == first[codes])
    return np.asarray(np.where(changes_without, second[codes], first[codes]))
