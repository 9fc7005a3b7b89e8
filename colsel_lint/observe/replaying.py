"""The corrected score of a run: its own estimators, as clones, refitted inside its own folds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe import matrices
from colsel_lint.observe.events import Fitted
from colsel_lint.observe.facts import Judged
from colsel_lint.observe.gathering import as_frame, gather, gather_target, names_of
from colsel_lint.observe.identities import Ids
from colsel_lint.observe.lineage import Lineage
from colsel_lint.observe.rebuilding import Rebuilder, Stage, require_library_code, unfitted
from colsel_lint.observe.row_matching import row_digests
from colsel_lint.observe.scorers import metric_of, scorer_of, signed_values
from colsel_lint.observe.scores import Score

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
    step_of: dict[Fitted, str] = field(default_factory=dict)  # the pipeline's name for each exposed fit


def prepare_replay(lineage: Lineage, judged: Judged, seed: int) -> Replay:
    """Raises CannotMeasure where a step cannot be repeated."""
    score, ids, own_code = judged.score, lineage.ids, lineage.journal.own_code
    model = score.folds[0].model
    scoring, metric = scorer_of(score), metric_of(score)
    require_library_code(scoring, own_code, score.event.name)
    samplers = [fit for fit in judged.exposed if fit.output]
    rows = _rows(lineage, score)

    rebuilder = Rebuilder(lineage, rows, judged.exposed)
    chain = rebuilder.chain_to(model.X)
    columns = chain.sources()
    X = gather(lineage, rows, columns)
    y = gather_target(lineage, rows, model, [(fold.test, fold.truth) for fold in score.folds])
    if X is None:
        raise CannotMeasure("the columns before these steps were not kept for all rows")
    if y is None:
        raise CannotMeasure("the target was not seen on all rows, as one column")

    corrected, notes = [], rebuilder.notes
    if judged.has_copies:
        distinct = np.sort(np.unique(row_digests(matrices.cells_of(X)), return_index=True)[1])
        rows, X, y = rows[distinct], matrices.take_rows(X, distinct), y[distinct]
        corrected.append("with the copies removed and the rows split again")
    if model in judged.exposed:
        corrected.append("with the scored rows left out of training")
    behind = {fit.site for fit in lineage.behind(model.X)}
    for name in dict.fromkeys(fit.name for fit in judged.exposed if fit.site not in behind and fit is not model):
        corrected.append(f"with {name} fitted on the training rows only")
    is_own_search = judged.search is not None and judged.search is score.validation
    if judged.search and not is_own_search:
        if set(ids[judged.search.model.X].columns.tolist()) != set(ids[model.X].columns.tolist()):
            raise CannotMeasure("the search was made on other columns")
        model = judged.search.model
        corrected.append("with the search nested")
    elif model.search:
        notes.append("with the parameters that the search chose")
    if 1 < len(score.folds) < len(score.values):
        notes.append(f"on the first {len(score.folds):,} of {len(score.values):,} folds")
    if model.options:
        notes.append(f"without {' or '.join(model.options)}")

    cv: Any = _own_folds(lineage, score, rows)
    is_too_small = max(len(test) for _, test in cv) < FEWEST_SCORED_ROWS and metric not in _MEANS_OVER_ROWS
    if is_too_small:
        cv = _fresh_folds(model, POOLED_FOLDS, seed)
        notes.append(f"on {POOLED_FOLDS} folds, since those of the program are too small to be scored one by one")
    elif samplers or judged.has_copies or not len(score.folds[0].train):
        cv = _folds_like(score, seed)
    elif len(score.values) == 1 < len(score.folds) and metric not in _MEANS_OVER_ROWS:
        notes.append("as a mean over folds, where the program pools their predictions")

    stages = [*chain.flattened(columns), Stage(unfitted(model, own_code), ())]
    if chain.is_flat and not chain.branches:
        from sklearn.preprocessing import FunctionTransformer

        stages.insert(0, Stage(FunctionTransformer(np.ravel), ()))
    named = {f"step{index}": stage for index, stage in enumerate(stages)}
    # A loop fits the same step once for each fold, and any of those fits may be the one that a finding blames.
    step_at = {(fit.site, fit.name): name for name, stage in named.items() for fit in stage.fits}
    step_of = {fit: step_at[fit.site, fit.name] for fit in reversed(judged.exposed) if (fit.site, fit.name) in step_at}
    options = {
        "cv": None if is_own_search else cv,
        "scoring": scoring,
        "metric": metric,
        "groups": _groups(lineage, score, rows),
        "exposed": {
            name: _seen(lineage, fit, rows) for fit, name in sorted(step_of.items(), key=lambda item: item[0].time)
        },
        "best_score": is_own_search,
        "declared": signed_values(score) or None,
        "corrected": corrected,
        "notes": notes,
    }
    return Replay(_pipeline(named), _as_input(lineage, X, columns), y, options, step_of)


def _rows(lineage: Lineage, score: Score) -> Ids:
    """The rows of the folds, as they were before any resampling."""
    ids, model = lineage.ids, score.folds[0].model
    sides = [side for fold in score.folds for side in (fold.train, fold.test)]
    before = [ids[fit.X].rows for fit in lineage.behind(model.X) if fit.output]
    rows = ids.union(*sides, *before)
    made = [ids.added_rows[fit.output] for fit in lineage.journal.of_type(Fitted) if fit.output in ids.added_rows]
    return rows[~ids.are_among(rows, np.concatenate(made))] if made else rows


def _own_folds(lineage: Lineage, score: Score, rows: Ids) -> list[tuple[Any, Any]]:
    ids, folds = lineage.ids, []
    for fold in score.folds:
        before = [ids[fit.X].rows for fit in lineage.behind(fold.model.X) if fit.output and not score.validation]
        train, test = (ids.positions(side, rows) for side in (before[0] if before else fold.train, fold.test))
        folds.append((train[(train >= 0) & ~np.isin(train, test)], test[test >= 0]))
    if len(score.folds[0].train) and not len(folds[0][0]):
        raise CannotMeasure("no training rows are left without the scored ones")
    return folds


def _folds_like(score: Score, seed: int) -> Any:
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


def _fresh_folds(model: Fitted, count: int, seed: int) -> Any:
    from sklearn.model_selection import KFold, StratifiedKFold

    return (StratifiedKFold if model.is_classifier else KFold)(count, shuffle=True, random_state=seed)


def _groups(lineage: Lineage, score: Score, rows: Ids) -> Any:
    validation = score.validation
    if validation is None or validation.groups is None:
        return None
    found = lineage.ids.positions(rows, lineage.ids[validation.model.X].rows)
    return validation.groups[found] if found.min() >= 0 else None


def _seen(lineage: Lineage, fit: Fitted, rows: Ids) -> Any:
    is_seen = lineage.ids.are_among(rows, lineage.ids[fit.X].rows)
    return None if is_seen.all() else np.flatnonzero(is_seen)


def _pipeline(stages: dict[str, Stage]) -> Any:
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
