"""Recognises oversampling that a program did by hand, from the copies that it left on both sides of a split."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following import column_matching
from colsel_lint.observe.following.row_matching import are_identifying, row_digests
from colsel_lint.observe.recording.snapshot import spread
from colsel_lint.observe.scoring.run_scores import RunScore

LEAST_COPIED = 0.3  # of one class's scored rows have a copy among the training rows
MOST_COPIED_ELSEWHERE = 0.2  # times that share, in another class. Repeats in the data itself touch every class.
FEWEST_COPIES = 5
PROBED_ROWS = 10_000


def is_oversampled(score: RunScore) -> bool:
    fold = score.folds[0]
    model = fold.model
    if not model.is_classifier or model.y is None:
        return False
    if score.validation and score.split:
        cells, train, test = model.X.cells, score.split.train, score.split.test
        return _has_copied_class(cells[train], model.y[train], cells[test], model.y[test])
    if fold.scored is None or fold.scored.target is None or fold.scored.width != model.X.width:
        return False
    ours, theirs = column_matching.comparable(fold.scored, model.X, np.arange(model.X.width))
    return _has_copied_class(model.X.cells[:, theirs], model.y, fold.scored.cells[:, ours], fold.scored.target)


def _has_copied_class(train: Any, train_classes: NDArray[Any], test: Any, test_classes: NDArray[Any]) -> bool:
    probe = spread(len(test), PROBED_ROWS)
    train_keys, test_keys, test_classes = row_digests(train), row_digests(test[probe]), test_classes[probe]
    ordered = np.sort(train_keys)
    is_copy = ordered[np.minimum(np.searchsorted(ordered, test_keys), len(ordered) - 1)] == test_keys
    if is_copy.sum() < FEWEST_COPIES or not are_identifying(train):
        return False
    shares = {label: is_copy[test_classes == label].mean() for label in set(test_classes.tolist())}
    most, least = max(shares, key=shares.__getitem__), min(shares, key=shares.__getitem__)
    distinct = [len(np.unique(train_keys[train_classes == label])) for label in (most, least)]
    is_uneven = shares[most] >= LEAST_COPIED and shares[least] <= MOST_COPIED_ELSEWHERE * shares[most]
    return bool(is_uneven and distinct[0] < distinct[1])
