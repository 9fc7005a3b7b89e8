"""Recognises oversampling that the program did by hand, from the copies that it left on both sides of a split."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from colsel_lint.observe.following.column_matching import comparable_pairs
from colsel_lint.observe.following.row_matching import is_identifying, row_hashes
from colsel_lint.observe.recording.matrices import Cells, evenly_spaced
from colsel_lint.observe.scoring.run_scores import RunScore

# Oversampling copies the rows of one class, whereas repeats in the data itself occur in every class.
MIN_COPIED_SHARE = 0.3  # of one class's scored rows have a copy among the training rows
MAX_RATIO_IN_OTHER_CLASS = 0.2  # to that share
MIN_COPIES = 5
PROBE_ROWS = 10_000


def is_oversampled(score: RunScore) -> bool:
    model, scored = score.model, score.folds[0].scored
    if not model.is_classifier or model.y is None:
        return False
    if score.validation and score.split:
        cells, train, test = model.X.cells, score.split.train, score.split.test
        return _has_copied_class(cells[train], model.y[train], cells[test], model.y[test])
    if scored is None or scored.target is None or scored.width != model.X.width:
        return False
    in_scored, in_training = comparable_pairs(scored, model.X, np.arange(model.X.width))
    return _has_copied_class(model.X.cells[:, in_training], model.y, scored.cells[:, in_scored], scored.target)


def _has_copied_class(train: Cells, train_classes: NDArray[Any], test: Cells, test_classes: NDArray[Any]) -> bool:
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
