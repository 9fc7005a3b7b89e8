"""Recognises oversampling that the program did by hand, from the copies that it left on both sides of a split."""

import pandas as pd

from colsel_lint.observe.following.row_matching import is_identifying, row_hashes
from colsel_lint.observe.recording.matrices import evenly_spaced
from colsel_lint.observe.scoring.run_scores import RunScore
from colsel_lint.observe.scoring.split_sides import Sides, sides_of

# Oversampling copies the rows of one class, whereas repeats in the data itself occur in every class.
MIN_COPIED_SHARE = 0.3  # of one class's scored rows have a copy among the training rows
MAX_RATIO_IN_OTHER_CLASS = 0.2  # to that share
MIN_COPIES = 5
PROBE_ROWS = 10_000


def is_oversampled(score: RunScore) -> bool:
    sides = sides_of(score) if score.model.is_classifier else None
    return sides is not None and _has_copied_class(sides)


def _has_copied_class(sides: Sides) -> bool:
    train, train_classes, test, test_classes = sides
    probe = evenly_spaced(len(test), PROBE_ROWS)
    train_keys, test_keys = pd.Series(row_hashes(train)), pd.Series(row_hashes(test[probe]))
    is_copy = test_keys.isin(train_keys[train_keys.isin(test_keys)])  # the inner test keeps the hash table small
    if is_copy.sum() < MIN_COPIES or not is_identifying(train):
        return False
    copied_shares = is_copy.groupby(test_classes[probe]).mean()
    most_copied, least_copied = copied_shares.idxmax(), copied_shares.idxmin()
    if copied_shares.max() < MIN_COPIED_SHARE or copied_shares.min() > MAX_RATIO_IN_OTHER_CLASS * copied_shares.max():
        return False
    distinct_rows = [train_keys[train_classes == label].nunique() for label in (most_copied, least_copied)]
    return bool(distinct_rows[0] < distinct_rows[1])  # only a rare class is oversampled
