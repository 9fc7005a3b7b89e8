"""The corrected score of a run: its own estimators, as clones, refitted inside its own folds."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.facts.exposures import Judged
from colsel_lint.observe.following.gathering import as_frame, gather, gather_target, names_of
from colsel_lint.observe.following.identities import Ids
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_matching import row_digests
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.events import FitCall
from colsel_lint.observe.recording.snapshot import Snapshot
from colsel_lint.observe.refitting.rebuilding import Rebuilder, RefitStep, require_library_code, unfitted
from colsel_lint.observe.scoring.run_scores import RunScore
from colsel_lint.observe.scoring.scorers import metric_of, scorer_of, signed_values

USUAL_FOLDS = 5
POOLED_FOLDS = 10  # in place of folds that are too small to be scored one by one
FEWEST_SCORED_ROWS = 5  # in a fold, for a metric such as AUC
_MEANS_OVER_ROWS = ("accuracy", "neg_mean_absolute_error", "neg_mean_squared_error")


@dataclass
class Replay:
    """The arguments of `study_of_estimator`."""

    estimator: Any
    X: Any
    y: Any
    options: dict[str, Any]
    step_of: dict[FitCall, str] = field(default_factory=dict)  # the pipeline's name for each exposed fit


def prepare_replay(lineage: Lineage, judged: Judged, seed: int) -> Replay:
    """Raises CannotMeasure where a step cannot be repeated."""
    score, own_code = judged.score, lineage.log.own_code
    scoring = scorer_of(score)
    require_library_code(scoring, own_code, score.event.name)
    model, start = _model_to_refit(lineage, judged)
    estimator = unfitted(model, own_code)
    rows = _rows(lineage, score)

    rebuilder = Rebuilder(lineage, rows, judged.exposed)
    chain = rebuilder.chain_to(start)
    columns = chain.sources()
    X = gather(lineage, rows, columns)
    y = gather_target(lineage, rows, score.folds[0].model, [(fold.test, fold.truth) for fold in score.folds])
    if X is None:
        raise CannotMeasure("the columns before these steps were not kept for all rows")
    if y is None:
        raise CannotMeasure("the target was not seen on all rows, as one column")
    declared = signed_values(score) or _scores_of_predictions(lineage, score, rows, y)
    if judged.has_copies:
        distinct = np.sort(np.unique(row_digests(matrices.cells_of(X)), return_index=True)[1])
        rows, X, y = rows[distinct], matrices.take_rows(X, distinct), y[distinct]

    notes = rebuilder.notes
    if model.stopped_on:
        if "early_stopping_rounds" in estimator.get_params():
            estimator.set_params(early_stopping_rounds=None)
        notes.append("without early stopping")
    if model.options:
        notes.append(f"without {' or '.join(model.options)}")
    cv, about_folds = _folds(lineage, judged, rows, seed)

    stages = [*chain.flattened(columns), RefitStep(estimator, ())]
    if chain.is_flat and not chain.branches:
        from sklearn.preprocessing import FunctionTransformer

        stages.insert(0, RefitStep(FunctionTransformer(np.ravel), ()))
    named = {f"step{index}": stage for index, stage in enumerate(stages)}
    # A loop fits the same step once for each fold, and any of those fits may be the one that a finding blames.
    step_at = {(fit.site, fit.name): name for name, stage in named.items() for fit in stage.fits}
    step_of = {fit: step_at[fit.site, fit.name] for fit in judged.exposed if (fit.site, fit.name) in step_at}
    is_own_search = judged.search is not None and judged.search is score.validation
    options = {
        "cv": None if is_own_search else cv,
        "scoring": scoring,
        "metric": metric_of(score),
        "groups": _groups(lineage, score, rows),
        "exposed": {name: _seen(lineage, fit, rows) for fit, name in step_of.items()},
        "best_score": is_own_search,
        "declared": declared or None,
        "corrected": list(_corrections(judged, step_of)),
        "notes": [*notes, *about_folds],
    }
    return Replay(_pipeline(named), _as_input(lineage, X, columns), y, options, step_of)


def _model_to_refit(lineage: Lineage, judged: Judged) -> tuple[FitCall, Snapshot]:
    """The fit to repeat, and the matrix that it starts from. A search is repeated in place of its winner's fit."""
    score, model = judged.score, judged.score.folds[0].model
    if model.search is None or (score.validation and judged.search in (None, score.validation)):
        return model, model.X
    whole = model.search.model
    if not score.validation:
        return whole, whole.X
    if set(lineage.ids[whole.X].columns.tolist()) != set(lineage.ids[model.X].columns.tolist()):
        raise CannotMeasure("the search was made on other columns")
    return whole, model.X


def _corrections(judged: Judged, in_pipeline: Collection[FitCall]) -> Iterator[str]:
    """Words for what is put right here, and not by moving a step into the folds."""
    models = {fold.model for fold in judged.score.folds}
    if judged.has_copies:
        yield "with the copies removed and the rows split again"
    if not models.isdisjoint(judged.exposed):
        yield "with the scored rows left out of training"
    for name in dict.fromkeys(fit.name for fit in judged.exposed if fit not in in_pipeline and fit not in models):
        yield f"with {name} fitted on the training rows only"
    if judged.search and judged.search is not judged.score.validation:
        yield "with the search nested"


def _folds(lineage: Lineage, judged: Judged, rows: Ids, seed: int) -> tuple[Any, list[str]]:
    """The program's own folds where they can serve, and notes on how these differ from them."""
    score = judged.score
    is_mean_over_rows = metric_of(score) in _MEANS_OVER_ROWS
    if judged.has_copies or any(fit.output for fit in judged.exposed) or not len(score.folds[0].train):
        return _folds_like(score, seed), []
    if max(len(fold.test) for fold in score.folds) < FEWEST_SCORED_ROWS and not is_mean_over_rows:
        note = f"on {POOLED_FOLDS} folds, since those of the program are too small to be scored one by one"
        return _fresh_folds(score.folds[0].model, POOLED_FOLDS, seed), [note]
    notes = []
    if len(score.values) == 1 < len(score.folds) and not is_mean_over_rows:
        notes.append("as a mean over folds, where the program pools their predictions")
    drawn = max(len(score.values), (score.validation and score.validation.folds) or 0)
    if 1 < len(score.folds) < drawn:
        notes.append(f"on the first {len(score.folds):,} of {drawn:,} folds")
    return _own_folds(lineage, score, rows), notes


def _scores_of_predictions(lineage: Lineage, score: RunScore, rows: Ids, y: Any) -> tuple[float, ...]:
    """Accuracy or R² of the program's own predictions, where it scored them by hand."""
    from sklearn.metrics import accuracy_score, r2_score

    values = []
    for fold in score.folds:
        positions = lineage.ids.positions(fold.test, rows)
        if fold.predictions is None or fold.predictions.ndim != 1 or positions.min() < 0:
            return ()
        if fold.model.is_classifier and not np.isin(fold.predictions, y).all():  # a booster's probabilities
            return ()
        values.append((accuracy_score if fold.model.is_classifier else r2_score)(y[positions], fold.predictions))
    return tuple(values)


def _rows(lineage: Lineage, score: RunScore) -> Ids:
    """The rows of the folds, as they were before any resampling."""
    ids, model = lineage.ids, score.folds[0].model
    sides = [side for fold in score.folds for side in (fold.train, fold.test)]
    before = [ids[fit.X].rows for fit in lineage.behind(model.X) if fit.output]
    rows = ids.union(*sides, *before)
    made = [ids.added_rows[fit.output] for fit in lineage.log.of_type(FitCall) if fit.output in ids.added_rows]
    return rows[~ids.are_among(rows, np.concatenate(made))] if made else rows


def _own_folds(lineage: Lineage, score: RunScore, rows: Ids) -> list[tuple[Any, Any]]:
    ids, folds = lineage.ids, []
    for fold in score.folds:
        before = [ids[fit.X].rows for fit in lineage.behind(fold.model.X) if fit.output and not score.validation]
        train, test = (ids.positions(side, rows) for side in (before[0] if before else fold.train, fold.test))
        folds.append((train[(train >= 0) & ~np.isin(train, test)], test[test >= 0]))
    if len(score.folds[0].train) and not len(folds[0][0]):
        raise CannotMeasure("no training rows are left without the scored ones")
    return folds


def _folds_like(score: RunScore, seed: int) -> Any:
    """Folds of the same number or size, for other rows."""
    from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

    first = score.folds[0]
    if score.is_cross_validated:
        count = (score.validation and score.validation.folds) or USUAL_FOLDS
        if len(first.train):
            count = max(2, round(1 + len(first.train) / len(first.test)))
        return _fresh_folds(first.model, min(count, POOLED_FOLDS), seed)
    splitter = StratifiedShuffleSplit if first.model.is_classifier else ShuffleSplit
    return splitter(1, test_size=len(first.test) / (len(first.train) + len(first.test)), random_state=seed)


def _fresh_folds(model: FitCall, count: int, seed: int) -> Any:
    from sklearn.model_selection import KFold, StratifiedKFold

    return (StratifiedKFold if model.is_classifier else KFold)(count, shuffle=True, random_state=seed)


def _groups(lineage: Lineage, score: RunScore, rows: Ids) -> Any:
    validation = score.validation
    if validation is None or validation.groups is None:
        return None
    found = lineage.ids.positions(rows, lineage.ids[validation.model.X].rows)
    return validation.groups[found] if found.min() >= 0 else None


def _seen(lineage: Lineage, fit: FitCall, rows: Ids) -> Any:
    is_seen = lineage.ids.are_among(rows, lineage.ids[fit.X].rows)
    return None if is_seen.all() else np.flatnonzero(is_seen)


def _pipeline(stages: dict[str, RefitStep]) -> Any:
    steps = [(name, stage.estimator) for name, stage in stages.items()]
    if len(steps) == 1:
        return steps[0][1]
    if any(hasattr(step, "fit_resample") for _, step in steps):
        from imblearn.pipeline import Pipeline
    else:
        from sklearn.pipeline import Pipeline
    return Pipeline(steps)


def _as_input(lineage: Lineage, X: Any, columns: Any) -> Any:
    """An array gets the names by which findings know its columns."""
    return as_frame(X).set_axis(names_of(lineage, columns), axis=1) if isinstance(X, np.ndarray) else X
