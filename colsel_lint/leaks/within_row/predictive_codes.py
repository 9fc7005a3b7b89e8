"""Categories whose levels all but fix the target's class, judged by leave-one-out prediction."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.group_keys import KeyColumn
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Indices

MOST_COLUMNS = 100
MOST_LEVELS = 200  # of the target, and of a code that is stored as numbers
FEW_LEVELS = 12  # so few whole numbers may be a code even if some are much commoner than others
FEWEST_IN_CLASS = 20
ERRORS_LEFT = 0.1  # of those of the commonest class; this is 1 − Goodman and Kruskal's lambda
ERRORS_LEFT_FOR_ONE_CLASS = 0.02  # lower, since one class among many is often easy


class PredictiveCode(NamedTuple):
    column: str
    level: float | None  # if given, the code only tells whether the target is at this level
    right: int
    rows: int
    baseline: int  # the rows that the commonest answer gets right


def find_predictive_codes(
    target: TargetTable, profiles: Sequence[KeyColumn], skip: set[str]
) -> Iterator[PredictiveCode]:
    if len(target.distinct) > MOST_LEVELS:
        return
    usable = set(target.usable) - skip
    names = [profile.name for profile in profiles if profile.name in usable and _may_be_code(target, profile)]
    known = ~np.isnan(target.y)
    classes = target.distinct.searchsorted(target.y[known])
    sizes = np.bincount(classes)
    rows, baseline = len(classes), int(sizes.max())
    for name in sorted(names[:MOST_COLUMNS]):
        predicted = _leave_one_out(np.unique(target.sample[name][known], return_inverse=True)[1], classes, sizes)
        hits = np.bincount(classes[predicted == classes], minlength=len(sizes))
        right = int(hits.sum())
        if rows - baseline >= FEWEST_IN_CLASS and rows - right <= ERRORS_LEFT * (rows - baseline):
            yield PredictiveCode(name, None, right, rows, baseline)
            continue
        # Each class against the rest.
        errors = (sizes - hits) + (np.bincount(predicted, minlength=len(sizes)) - hits)
        smaller = np.minimum(sizes, rows - sizes)
        is_given_away = (smaller >= FEWEST_IN_CLASS) & (errors <= ERRORS_LEFT_FOR_ONE_CLASS * smaller)
        if is_given_away.any():
            place = is_given_away.argmax()
            level = float(target.distinct[place])
            yield PredictiveCode(name, level, rows - int(errors[place]), rows, rows - int(smaller[place]))


def _may_be_code(target: TargetTable, profile: KeyColumn) -> bool:
    if target.is_label(profile.name) or profile.levels == 2:
        return True
    has_few_levels = profile.levels <= FEW_LEVELS or (profile.levels <= MOST_LEVELS and profile.is_even)
    return target.table.columns[profile.name].kind == "numeric" and has_few_levels


def _leave_one_out(codes: Indices, classes: Indices, sizes: Indices) -> Indices:
    """For each row, the commonest class of the other rows with its code. Ties go to the class that is larger in all."""
    class_count = len(sizes)
    counts = np.bincount(codes * class_count + classes, minlength=(codes.max() + 1) * class_count)
    tie_breaker = np.argsort(np.argsort(sizes, kind="stable"))
    one_vote = class_count  # outweighs any tie-breaker
    votes = counts.reshape(-1, class_count) * one_vote + tie_breaker
    second, first = np.argsort(votes, axis=1, kind="stable")[:, -2:].T
    each = np.arange(len(votes))
    is_narrow_win = votes[each, first] - one_vote < votes[each, second]
    predicted: Indices = np.where(is_narrow_win[codes] & (classes == first[codes]), second[codes], first[codes])
    return predicted
