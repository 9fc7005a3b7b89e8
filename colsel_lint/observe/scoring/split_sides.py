"""The values and targets on the two sides of a score's split, to be searched for copies."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following.column_matching import comparable_pairs
from colsel_lint.observe.following.gathering import gather_vector
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.recording.matrices import Cells
from colsel_lint.observe.scoring.run_scores import RunScore

MIN_FOLD_ROWS = 20  # fewer cannot show noisy copies
POOLED_SHARE = 0.25  # of the folds, so that most rows remain for training


class Sides(NamedTuple):
    """The training and the scored rows of one fold, in the same columns."""

    train: Cells
    train_targets: NDArray[Any]
    test: Cells
    test_targets: NDArray[Any]


def sides_of(score: RunScore, targets: NDArray[Any] | None = None) -> Sides | None:
    """Those of its first fold. None if they were not seen. `targets` stand in for those of the scored rows."""
    model, fold = score.model, score.folds[0]
    if model.y is None:
        return None
    if score.validation and score.split:
        cells, train, test = model.X.cells, score.split.train, score.split.test
        return Sides(cells[train], model.y[train], cells[test], model.y[test])
    scored = fold.scored
    if scored is None or scored.width != model.X.width:
        return None
    if scored.target is not None:
        targets = scored.target
    if targets is None or len(targets) != scored.rows or targets[:1].size != model.y[:1].size:
        return None
    in_scored, in_training = comparable_pairs(scored, model.X, np.arange(model.X.width))
    return Sides(model.X.cells[:, in_training], model.y, scored.cells[:, in_scored], targets)


def wider_sides_of(lineage: Lineage, score: RunScore) -> Sides | None:
    """The same, also where folds are tiny or the scored targets were given to no library along with their rows."""
    model, fold = score.model, score.folds[0]
    if model.y is None:
        return None
    splits = score.validation.splits if score.validation else []
    if splits and len(splits[0].test) < MIN_FOLD_ROWS:
        # Rows of different folds meet across a split sooner or later, so several folds may stand as one.
        is_scored = np.zeros(model.X.rows, dtype=bool)
        # They are drawn at random, since copies lie at regular distances.
        is_pooled = np.random.default_rng(0).random(len(splits)) < POOLED_SHARE
        for split in compress(splits, is_pooled):
            is_scored[split.test] = True
        cells = model.X.cells
        return Sides(cells[~is_scored], model.y[~is_scored], cells[is_scored], model.y[is_scored])
    if fold.truth is not None or fold.scored is None:
        return sides_of(score, fold.truth)
    with_targets = (one for one in lineage.log.snapshots if _is_like(one.target, model.y))
    return sides_of(score, gather_vector(fold.test, [(lineage.ids[one].rows, one.target) for one in with_targets]))


def _is_like(target: NDArray[Any] | None, model_target: NDArray[Any]) -> bool:
    return target is not None and target.ndim == 1 and target.dtype == model_target.dtype
