"""Handlers for splitters, cross-validation, searches and metrics."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import look_up_object
from colsel_lint.libraries.entries import MODEL
from colsel_lint.observe.recording.handlers import introspection
from colsel_lint.observe.recording.handlers.call_arguments import fit_options, target_of, vector_name
from colsel_lint.observe.recording.recorded_calls import DrawnSplit, FitCall, MetricCall, ValidationCall
from colsel_lint.observe.recording.recorder import HIDE_INNER_CALLS, Handling, InnerCalls, WatchedCall
from colsel_lint.observe.recording.recording_limits import MAX_KEPT_PER_SITE, CallSkipped

if TYPE_CHECKING:
    from colsel_lint.observe.recording.snapshot import Snapshot

MAX_SPLITS_KEPT = 200  # of one splitter. The corrected score uses at most half as many.
_BYTES_PER_POSITION = 4


def split(call: WatchedCall) -> Handling:
    """A splitter's folds are recorded as they are drawn, since asking for them again could give other ones."""
    validation = call.enclosing_validation
    if validation and validation.fold_count is None:
        X = validation.model.X
        validation.fold_count = 0
    elif call.enclosing:
        return  # the inner folds of a model such as LassoCV
    else:
        X = call.snapshot_input(call.argument(1), "split", with_sample=True)
        target_of(call, call.argument(2), X)
    folds = yield HIDE_INNER_CALLS
    if isinstance(folds, GeneratorType):
        return _recording_folds(call, folds, X)


def _recording_folds(call: WatchedCall, folds: Iterator[Any], X: Snapshot) -> Iterator[Any]:
    state, validation = call.recorder.state, call.enclosing_validation
    affordable = MAX_KEPT_PER_SITE // (_BYTES_PER_POSITION * X.rows)
    limit = min(MAX_SPLITS_KEPT, max(1, affordable))
    drawn = 0
    while True:
        enclosing = state.enclosing
        state.enclosing = HIDE_INNER_CALLS  # a repeated splitter calls another splitter
        try:
            fold = next(folds, None)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # hides this frame
            raise
        finally:
            state.enclosing = enclosing
        if fold is None:
            return
        drawn += 1
        if validation:
            validation.fold_count = drawn
        if drawn <= limit:
            with call.recorder.guard(call.site):
                _record_fold(call, fold, X)
        yield fold


def _record_fold(call: WatchedCall, fold: Any, X: Snapshot) -> None:
    sides = _positions_of_fold(fold, X.rows)
    if sides is None:
        return
    splitter = call.argument(0)
    name, entry = type(splitter).__name__, look_up_object(splitter)
    method = entry.method if entry else None
    always_shuffles = "Shuffle" in name or "Repeated" in name
    drawn = DrawnSplit(
        name=name,
        site=call.site,
        X=X,
        train=sides[0],
        test=sides[1],
        method=method,
        shuffled=always_shuffles or introspection.attributes_of(splitter).get("shuffle") is True,
        group=vector_name(call, call.argument(3)) if method == "group" else None,
    )
    validation = call.enclosing_validation
    if validation:
        validation.splits.append(drawn)
    # Of cross-validation only the first fold is logged, since only its inner calls are recorded.
    if validation is None or (len(validation.splits) == 1 and not validation.is_search):
        call.log.add(drawn)


def _positions_of_fold(fold: Any, rows: int) -> list[Any] | None:
    """The training and the test positions. None if a user's splitter gives something else."""
    import numpy as np

    if not isinstance(fold, tuple | list) or len(fold) != 2:
        return None
    sides = []
    for side in map(np.asarray, fold):
        if side.ndim != 1 or side.dtype.kind not in "iub" or side.max(initial=0) >= rows:
            return None
        positions = np.flatnonzero(side) if side.dtype == bool else side
        sides.append(positions.astype(np.int32))
    return sides


def train_test_split(call: WatchedCall) -> Handling:
    import numpy as np

    X = call.snapshot_input(call.argument(0), "split", with_sample=True)
    if len(call.args) > 1:
        target_of(call, call.args[1], X)
    # When it shuffles, it draws its one fold from a splitter. This record only serves to receive that fold.
    no_model = FitCall(name="", site=call.site, entry=MODEL, X=X)
    receiver = ValidationCall(name="", site=call.site, model=no_model, is_search=True)
    parts = yield InnerCalls(HIDE_INNER_CALLS.are_recorded, receiver)
    if receiver.splits:
        drawn = receiver.splits[0]
        drawn.name, drawn.site = call.name, call.site
    else:
        train_size, test_size = (part.shape[0] if hasattr(part, "shape") else len(part) for part in parts[:2])
        train, test = np.split(np.arange(train_size + test_size, dtype=np.int32), [train_size])
        drawn = DrawnSplit(name=call.name, site=call.site, X=X, train=train, test=test, method=None, shuffled=False)
    call.log.add(drawn)


def cross_validate(call: WatchedCall) -> Handling:
    """Also cross_val_score, cross_val_predict, permutation_test_score and learning_curve."""
    if enclosing := call.enclosing_validation:
        if enclosing.fold_count is None:
            return  # cross_val_score passes its work to cross_validate
        raise CallSkipped
    estimator = call.argument(0)
    validation = _validation_of(call, call.name, scoring=call.keyword("scoring"))
    holds_search = _holds_search(estimator)
    # The steps of a pipeline are recorded up to the first fit of its model, to see the matrix that reaches the model.
    shows_steps = bool(validation.steps) and not holds_search and call.log.limits.is_first_call(call.site, call.name)
    result = yield InnerCalls(lambda: shows_steps and validation.first_fit is None, validation)
    _read_scores(call, validation, result)
    if holds_search and validation.scoring is None:
        validation.scoring = _scoring_of_search(estimator)
    call.log.add(validation)


def _read_scores(call: WatchedCall, validation: ValidationCall, result: Any) -> None:
    import numpy as np

    match call.name:
        case "cross_val_predict":
            validation.predictions = np.array(result)
            validation.method = call.keyword("method") or "predict"
        case "cross_val_score":
            validation.scores = tuple(map(float, result))
        case "permutation_test_score":
            validation.scores = (float(result[0]),)
        case "cross_validate":
            first_metric = next(key for key in result if key.startswith("test_"))
            validation.scores = tuple(map(float, result[first_metric]))
            validation.scoring = _single_scoring(validation.scoring, first_metric.removeprefix("test_"))


def search(call: WatchedCall) -> Handling:
    """The `fit` of a search. The fits of its candidates are hidden, and its final refit is recorded like any other."""
    searcher, log = call.argument(0), call.log
    state = vars(searcher)
    validation = _validation_of(call, type(searcher).__name__, scoring=_scoring_of_search(searcher))
    validation.is_search = True
    earlier_winner = state.get("best_params_")
    calls_before = len(log.calls)
    yield InnerCalls(lambda: state.get("best_params_") is not earlier_winner, validation)

    was_refitted = len(log.calls) > calls_before
    results = state.get("cv_results_") or {}
    validation.candidates = len(results.get("params", ())) or 1
    with suppress(KeyError, IndexError):
        metric = state["refit"] if state.get("multimetric_") else "score"
        by_fold = [results[f"split{fold}_test_{metric}"] for fold in range(state["n_splits_"])]
        validation.scores = tuple(float(scores[state["best_index_"]]) for scores in by_fold)
    log.add(validation)
    if validation.first_fit:
        validation.first_fit.search = validation
    elif not was_refitted:  # the search then stands for its best model
        log.latest_fits.set(searcher, log.add(validation.model))
        validation.model.search = validation


def _validation_of(call: WatchedCall, name: str, scoring: Any) -> ValidationCall:
    from colsel_lint.observe.recording.matrices import as_vector

    estimator, target, log = call.argument(0), call.argument(2), call.log
    X = call.snapshot_input(call.argument(1), name, with_sample=True)
    *steps, last_step = introspection.leaf_steps(estimator)
    earlier_fit = log.latest_fits.get(last_step)  # as when a search's `best_estimator_` is cross-validated
    model = FitCall(
        name=type(last_step).__name__,
        site=call.site,
        entry=introspection.entry_of(last_step, log.user_code, has_target=target is not None),
        X=X,
        y=target_of(call, target, X),
        target_name=vector_name(call, target),
        spec=introspection.spec_of(estimator, log.user_code),
        is_classifier=introspection.is_classifier(estimator),
        options=fit_options(call.keyword("params") or call.arguments_from(3)),
        search=earlier_fit.search if earlier_fit else None,
    )
    groups = call.keyword("groups")
    return ValidationCall(
        name=name,
        site=call.site,
        model=model,
        steps=tuple((type(step).__name__, introspection.entry_of(step, log.user_code, True)) for step in steps),
        groups=None if groups is None else as_vector(groups),
        scoring=scoring,
    )


def _holds_search(estimator: Any) -> bool:
    return introspection.is_search(estimator) or any(map(_holds_search, introspection.inner_steps(estimator) or ()))


def _scoring_of_search(searcher: Any) -> Any:
    state = vars(searcher)
    return _single_scoring(state.get("scoring"), state.get("refit"))


def _single_scoring(scoring: Any, key: Any) -> Any:
    """Of several metrics, the one with this key, or else the first."""
    if isinstance(scoring, Mapping):
        return scoring.get(key) if isinstance(key, str) else next(iter(scoring.values()), None)
    if isinstance(scoring, list | tuple | set):
        return key if isinstance(key, str) else next(iter(scoring), None)
    return scoring


def metric(call: WatchedCall) -> Handling:
    if call.enclosing_validation:
        raise CallSkipped
    arrays = None
    with suppress(CallSkipped):  # the number still counts in the mean over a long loop
        arrays = _copy_metric_inputs(call)
    result = yield HIDE_INNER_CALLS
    score = call.log.add_score(call.site, call.name, result)
    if arrays:
        options = call.arguments_from(2)
        call.log.add(
            MetricCall(
                name=call.name, site=call.site, function=call.function, arrays=arrays, options=options, score=score
            )
        )


def _copy_metric_inputs(call: WatchedCall) -> tuple[Any, Any]:
    import numpy as np

    from colsel_lint.observe.recording import matrices

    call.log.limits.count_call(call.site, call.name)
    inputs = [matrices.as_matrix(call.argument(position)) for position in (0, 1)]
    if any(matrix is None or matrices.is_sparse(matrix) for matrix in inputs):
        raise CallSkipped
    call.log.limits.count_array(call.site, call.name, sum(map(matrices.size_of, inputs)))
    first, second = (np.array(matrix if matrix.shape[1] > 1 else matrices.column_of(matrix, 0)) for matrix in inputs)
    return first, second
