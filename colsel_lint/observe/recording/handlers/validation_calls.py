"""Handlers for splitters, cross-validation, searches and metrics."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import look_up_object
from colsel_lint.libraries.entries import MODEL
from colsel_lint.observe.recording.events import CrossValidated, DrawnSplit, FitCall, MetricCalled
from colsel_lint.observe.recording.handlers import introspection
from colsel_lint.observe.recording.handlers.common import target_name_of, target_of
from colsel_lint.observe.recording.recorder import HIDDEN, Handling, Inside, WatchedCall
from colsel_lint.observe.recording.run_log import MB, NotFollowed

if TYPE_CHECKING:
    from colsel_lint.observe.recording.snapshot import Snapshot

MOST_SPLITS = 200  # that are kept of one splitter
MOST_KEPT_OF_SPLITS = 40 * MB


def split(call: WatchedCall) -> Handling:
    """A splitter's folds are recorded as they are drawn. Asking for them again would draw other ones."""
    validation = call.around.folds_of if call.around else None
    if validation and validation.folds is None:
        X, validation.folds = validation.model.X, 0
    elif call.around:
        return
    else:
        call.log.visit(call.site, "split")
        X = call.log.snapshot(call.at(1), call.site, "split", sampled=True)
        target_of(call, call.at(2), X)
    folds = yield HIDDEN
    if isinstance(folds, GeneratorType):
        return _recorded(call, folds, X, validation)


def _recorded(call: WatchedCall, folds: Iterator[Any], X: Snapshot, validation: CrossValidated | None) -> Iterator[Any]:
    splitter, state = call.at(0), call.recorder.state
    most = min(MOST_SPLITS, max(1, MOST_KEPT_OF_SPLITS // (4 * X.rows)))
    drawn = 0
    while True:
        around, state.inside = state.inside, HIDDEN  # a repeated splitter calls another
        try:
            fold = next(folds, None)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            state.inside = around
        if fold is None:
            return
        drawn += 1
        if validation:
            validation.folds = drawn
        if drawn <= most:
            with call.recorder.guard(call.site):
                _record_split(call, splitter, fold, X, validation)
        yield fold


def _record_split(call: WatchedCall, splitter: Any, fold: Any, X: Snapshot, validation: CrossValidated | None) -> None:
    import numpy as np

    if not isinstance(fold, tuple | list) or len(fold) != 2:
        return
    sides = [np.asarray(side) for side in fold]
    if any(side.ndim != 1 or side.dtype.kind not in "iub" for side in sides):
        return
    train, test = ((np.flatnonzero(side) if side.dtype == bool else side).astype(np.int32) for side in sides)
    if max(train.max(initial=0), test.max(initial=0)) >= X.rows:
        return
    entry, name = look_up_object(splitter), type(splitter).__name__
    shuffled = getattr(splitter, "__dict__", {}).get("shuffle") is True or "Shuffle" in name or "Repeated" in name
    method = entry.method if entry else None
    event = DrawnSplit(name=name, site=call.site, X=X, train=train, test=test, method=method, shuffled=shuffled)
    event.group = target_name_of(call, call.at(3)) if method == "group" else None
    if validation:
        validation.splits.append(event)
    # The calls that are recorded inside cross-validation get the rows of its first fold.
    if not validation or (len(validation.splits) == 1 and not validation.is_search):
        call.log.add(event)


def train_test_split(call: WatchedCall) -> Handling:
    import numpy as np

    log = call.log
    log.visit(call.site, "split")
    X = log.snapshot(call.at(0), call.site, "split", sampled=True)
    if len(call.args) > 1:
        target_of(call, call.args[1], X)
    # It draws its one fold from a splitter, which hands the fold to this record.
    drawn = CrossValidated(name="", site=call.site, model=FitCall(name="", site=call.site, entry=MODEL, X=X))
    drawn.is_search = True
    result = yield Inside(HIDDEN.shown, drawn)
    if drawn.splits:
        event = drawn.splits[0]
        event.name, event.site = call.function.__name__, call.site
    else:
        positions = np.arange(X.rows, dtype=np.int32)
        first, second = (np.shape(part)[0] if hasattr(part, "shape") else len(part) for part in result[:2])
        train, test = positions[:first], positions[first : first + second]
        event = DrawnSplit(
            name=call.function.__name__, site=call.site, X=X, train=train, test=test, method=None, shuffled=False
        )
    log.add(event)


def cross_validate(call: WatchedCall) -> Handling:
    """Also cross_val_score, cross_val_predict, permutation_test_score and learning_curve."""
    import numpy as np

    name, estimator = call.function.__name__, call.at(0)
    if call.around and call.around.folds_of:
        if call.around.folds_of.folds is None:
            return  # cross_val_score hands its work to cross_validate
        raise NotFollowed
    event = _validation(call, name, estimator, scoring=call.named("scoring"))
    is_first_visit = call.log.visits(call.site, name) == 1
    looks_inside = is_first_visit and len(event.parts) > 0 and not _holds_search(estimator)
    result = yield Inside(lambda: looks_inside and event.first_fit is None, event)

    if name == "cross_val_predict":
        event.predictions, event.method = np.array(result), call.named("method") or "predict"
    elif name == "cross_val_score":
        event.scores = tuple(map(float, result))
    elif name == "permutation_test_score":
        event.scores = (float(result[0]),)
    elif name == "cross_validate":
        key = next(key for key in result if key.startswith("test_"))
        event.scores = tuple(map(float, result[key]))
        event.scoring = _one_scoring(event.scoring, key.removeprefix("test_"))
    if _holds_search(estimator) and event.scoring is None:
        event.scoring = _scoring_of_search(estimator)
    call.log.add(event)


def search(call: WatchedCall) -> Handling:
    """The candidates' fits are hidden. The final refit is recorded like any other fit."""
    searcher, log = call.at(0), call.log
    state = vars(searcher)
    event = _validation(call, type(searcher).__name__, searcher, scoring=_scoring_of_search(searcher))
    event.is_search = True
    earlier = state.get("best_params_")
    start = len(log.events)
    yield Inside(lambda: state.get("best_params_") is not earlier, event)

    results = state.get("cv_results_") or {}
    event.candidates = len(results.get("params", ())) or 1
    with suppress(KeyError, IndexError):
        metric = state["refit"] if state.get("multimetric_") else "score"
        by_fold = [results[f"split{fold}_test_{metric}"] for fold in range(state["n_splits_"])]
        event.scores = tuple(float(scores[state["best_index_"]]) for scores in by_fold)
    log.add(event)
    if event.first_fit:
        event.first_fit.search = event
    elif len(log.events) == start + 1:  # no refit was seen, so the search stands for its best model
        log.fits.set(searcher, log.add(event.model))
        event.model.search = event


def _validation(call: WatchedCall, name: str, estimator: Any, scoring: Any) -> CrossValidated:
    from colsel_lint.observe.recording.matrices import as_vector

    log, given = call.log, call.at(2)
    log.visit(call.site, name)
    X = log.snapshot(call.at(1), call.site, name, sampled=True)
    *steps, last = introspection.leaves(estimator)
    model = FitCall(
        name=type(last).__name__,
        site=call.site,
        entry=introspection.entry_of(last, log.own_code, has_target=given is not None),
        X=X,
        y=target_of(call, given, X),
        target_name=target_name_of(call, given),
        blueprint=introspection.blueprint_of(estimator, log.own_code),
        is_classifier=introspection.is_classifier(estimator),
        options=tuple(name for name in call.named("params") or () if name != "groups"),
        search=earlier.search if (earlier := log.fits.get(last)) else None,
    )
    parts = tuple((type(step).__name__, introspection.entry_of(step, log.own_code, True)) for step in steps)
    groups = call.named("groups")
    groups = None if groups is None else as_vector(groups)
    return CrossValidated(name=name, site=call.site, model=model, parts=parts, groups=groups, scoring=scoring)


def _holds_search(estimator: Any) -> bool:
    entry = look_up_object(estimator)
    return (entry is not None and entry.kind == "search") or any(
        map(_holds_search, introspection.inner_steps(estimator) or ())
    )


def _scoring_of_search(searcher: Any) -> Any:
    state = vars(searcher)
    return _one_scoring(state.get("scoring"), state.get("refit"))


def _one_scoring(scoring: Any, key: Any) -> Any:
    """Of several metrics, the one with this key."""
    if isinstance(scoring, Mapping):
        return scoring.get(key) if isinstance(key, str) else next(iter(scoring.values()), None)
    if isinstance(scoring, list | tuple | set):
        return key if isinstance(key, str) else next(iter(scoring), None)
    return scoring


def metric(call: WatchedCall) -> Handling:
    name, arrays = call.function.__name__, None
    if call.around and call.around.folds_of:
        raise NotFollowed
    with suppress(NotFollowed):
        arrays = _truth_and_predictions(call)
    score = call.log.note_score(call.site, name, (yield HIDDEN))
    if arrays:
        options = dict(list(call.arguments().items())[2:])
        call.log.add(
            MetricCalled(name=name, site=call.site, function=call.function, arrays=arrays, options=options, score=score)
        )


def _truth_and_predictions(call: WatchedCall) -> tuple[Any, Any]:
    import numpy as np

    from colsel_lint.observe.recording import matrices

    call.log.visit(call.site, call.function.__name__)
    given = [matrices.as_matrix(call.at(position)) for position in (0, 1)]
    if any(matrix is None or matrices.is_sparse(matrix) for matrix in given):
        raise NotFollowed
    call.log.charge(call.site, call.function.__name__, sum(map(matrices.size_of, given)))
    first, second = (np.array(matrix if matrix.shape[1] > 1 else matrices.column_of(matrix, 0)) for matrix in given)
    return first, second
