"""The rows and folds on which a score is corrected: the program's own, wherever those can serve."""

from typing import Any

import numpy as np
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold, StratifiedShuffleSplit

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.facts.run_facts import AuditedScore
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_matching import NOT_FOUND
from colsel_lint.observe.following.row_sets import RowIds, are_among, positions_in, union
from colsel_lint.observe.recording.matrices import Positions
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.observe.scoring.run_scores import Fold, RunScore
from colsel_lint.observe.scoring.scorers import metric_name

DEFAULT_FOLDS = 5  # as in scikit-learn
MAX_NEW_FOLDS = 10
MIN_SCORED_ROWS = 5  # in a fold, for a metric such as AUC
# For these, the mean over folds is the score of the pooled predictions, whatever the size of the folds.
_MEANS_OVER_ROWS = ("accuracy", "neg_mean_absolute_error", "neg_mean_squared_error")


def original_rows(lineage: Lineage, score: RunScore) -> RowIds:
    """The rows of the folds as they were before any sampler added or removed some."""
    ids = lineage.ids
    sides = [side for fold in score.folds for side in (fold.train, fold.test)]
    rows = union(*sides, *_sampler_inputs(lineage, score.model))
    for fit in lineage.log.calls_of(FitCall):
        if fit.resampled in ids.added_rows:
            rows = rows[~are_among(rows, ids.added_rows[fit.resampled])]
    return rows


def folds_for(lineage: Lineage, audited: AuditedScore, rows: RowIds, seed: int) -> tuple[Any, list[str]]:
    """A `cv` argument for these rows, and notes on how it differs from the program's folds."""
    score = audited.score
    was_resampled_first = audited.has_copies or any(fit.resampled for fit in audited.exposed)
    if was_resampled_first or not len(score.folds[0].train):
        return _splitter_like(score, seed), []
    is_mean_over_rows = metric_name(score) in _MEANS_OVER_ROWS
    if max(len(fold.test) for fold in score.folds) < MIN_SCORED_ROWS and not is_mean_over_rows:
        note = f"on {MAX_NEW_FOLDS} folds, since those of the program are too small to be scored one by one"
        return _shuffled_folds(score.model, MAX_NEW_FOLDS, seed), [note]

    notes = []
    is_pooled = len(score.values) == 1 and len(score.folds) > 1
    if is_pooled and not is_mean_over_rows:
        notes.append("as a mean over folds, where the program pools their predictions")
    folds_drawn = max(len(score.values), _validation_folds(score))
    if 1 < len(score.folds) < folds_drawn:
        notes.append(f"on the first {len(score.folds):,} of {folds_drawn:,} folds")
    folds = [_positions_of_fold(lineage, score, fold, rows) for fold in score.folds]
    if not len(folds[0][0]):
        raise CannotMeasure("no training rows are left without the scored ones")
    return folds, notes


def _sampler_inputs(lineage: Lineage, model: FitCall) -> list[RowIds]:
    return [lineage.ids[fit.X].rows for fit in lineage.upstream(model.X) if fit.resampled]


def _validation_folds(score: RunScore) -> int:
    """0 if the score is not that of a cross-validation call, or its number of folds is not known."""
    return (score.validation.fold_count or 0) if score.validation else 0


def _positions_of_fold(lineage: Lineage, score: RunScore, fold: Fold, rows: RowIds) -> tuple[Positions, Positions]:
    """The training rows are those before any resampling, and without any that are scored too."""
    before_resampling = [] if score.validation else _sampler_inputs(lineage, fold.model)
    train = positions_in(before_resampling[0] if before_resampling else fold.train, rows)
    test = positions_in(fold.test, rows)
    return train[(train != NOT_FOUND) & ~np.isin(train, test)], test[test != NOT_FOUND]


def _splitter_like(score: RunScore, seed: int) -> Any:
    """For other rows than the program split: it holds out the same share of them."""
    first = score.folds[0]
    test_share = len(first.test) / (len(first.train) + len(first.test))
    if not score.is_cross_validated:
        splitter = StratifiedShuffleSplit if first.model.is_classifier else ShuffleSplit
        return splitter(1, test_size=test_share, random_state=seed)
    count = max(2, round(1 / test_share)) if len(first.train) else _validation_folds(score) or DEFAULT_FOLDS
    return _shuffled_folds(first.model, min(count, MAX_NEW_FOLDS), seed)


def _shuffled_folds(model: FitCall, count: int, seed: int) -> Any:
    splitter = StratifiedKFold if model.is_classifier else KFold
    return splitter(count, shuffle=True, random_state=seed)
