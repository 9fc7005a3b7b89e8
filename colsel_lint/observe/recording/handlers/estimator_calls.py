"""Handlers for the methods of estimators: fit, transform, resample, predict and score."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import Entry
from colsel_lint.libraries.entries import STATELESS
from colsel_lint.observe.recording.events import Blueprint, FitCall, Predicted, Transformed
from colsel_lint.observe.recording.handlers import introspection, own_classes
from colsel_lint.observe.recording.handlers.common import record, target_name_of, target_of
from colsel_lint.observe.recording.handlers.validation_calls import search
from colsel_lint.observe.recording.recorder import HIDDEN, SHOWN, Handling, WatchedCall
from colsel_lint.observe.recording.run_log import NoMatrix, NotFollowed

if TYPE_CHECKING:
    from colsel_lint.observe.recording.snapshot import Snapshot

_CHANGE_NOTHING = {"verbose", "copy", "check_input", "callbacks", "eval_set", "eval_metric", "plot", "silent"}


def fit(call: WatchedCall) -> Handling:
    """Also `fit_transform`, `fit_resample` and `partial_fit`."""
    estimator, log = call.at(0), call.log
    if _is_container(call):
        _note_whole_input(call)
        return
    entry = introspection.listed_entry(estimator, log.own_code)
    if entry and entry.kind == "search":
        yield from search(call)
        return
    if _is_own(call):
        yield from _fit_own(call)
        return
    log.fits.forget(estimator)
    log.passed_over.set(estimator, True)
    # A selector does not change its input, and only afterwards is it known which columns of a large one matter.
    try:
        X = None if entry and entry.kind == "select" else _input(call, sampled=True)
        _record_fit(call, X, (yield HIDDEN))
    except NoMatrix:
        if not (entry and entry.kind == "stateless"):
            log.unseen_fits.setdefault(call.site[0], type(estimator).__name__)
        raise


def _fit_own(call: WatchedCall) -> Handling:
    """The program's own class is a step only if it fits no other estimator. Otherwise those are the steps."""
    estimator, log = call.at(0), call.log
    log.fits.forget(estimator)
    log.passed_over.set(estimator, True)
    try:
        X = _input(call, sampled=True)
    except NotFollowed:
        return
    state, start = own_classes.state_of(estimator), len(log.events)
    result = yield SHOWN
    inside = log.events[start:]
    if not any(isinstance(event, FitCall) and event.entry.kind != "rank" for event in inside):
        fitted = _record_fit(call, X, result)
        is_unsupervised = fitted.entry.kind == "prepare" and not fitted.entry.saw_target
        if is_unsupervised and not own_classes.learnt_numbers(estimator, state):
            fitted.entry = STATELESS


def _record_fit(call: WatchedCall, X: Snapshot | None, result: Any) -> FitCall:
    estimator, log = call.at(0), call.log
    given = call.at(2)
    if given is None and (dataset := log.datasets.get(call.at(1))):
        given = dataset[1]
    entry = introspection.entry_of(estimator, log.own_code, has_target=given is not None)
    support = introspection.support_of(estimator, log.own_code) if entry.kind == "select" else None
    X = X or _input(call, sampled=True, wanted=support)
    importance, importance_name = introspection.importance_of(estimator)
    options = [name for name, value in list(call.arguments().items())[3:] if value is not None]
    fitted = FitCall(
        name=type(estimator).__name__,
        site=call.site,
        entry=entry,
        X=X,
        y=target_of(call, given, X),
        target_name=target_name_of(call, given),
        blueprint=introspection.blueprint_of(estimator, log.own_code),
        is_classifier=introspection.is_classifier(estimator),
        predicts=introspection.has_method(estimator, "predict") or introspection.has_method(estimator, "fit_predict"),
        options=tuple(name for name in options if name not in _CHANGE_NOTHING),
        support=support,
        used=introspection.columns_used(estimator, X.names, X.width),
        importance=importance,
        importance_name=importance_name,
        stopped_on=_stopping_rows(call),
    )
    record(call, fitted)
    log.fits.set(estimator, fitted)
    if call.function.__name__ == "fit_resample":
        fitted.output = log.snapshot(result[0], call.site, (fitted.name, "output"))
        target_of(call, result[1], fitted.output)
    elif call.function.__name__ == "fit_transform":
        _record_transform(call, fitted, X, result)
    return fitted


def _stopping_rows(call: WatchedCall) -> Snapshot | None:
    """The rows on which a booster chose its number of rounds."""
    watched = call.named("eval_set")
    if watched is None:
        return None
    state = vars(call.at(0))
    stops = state.get("early_stopping_rounds") or call.named("early_stopping_rounds") or state.get("_best_iteration")
    if not stops:
        return None
    last = watched[-1] if isinstance(watched, list) else watched
    return call.log.snapshot(last[0] if isinstance(last, tuple) else last, call.site, "eval_set")


def _note_whole_input(call: WatchedCall) -> None:
    """The branches of a ColumnTransformer share no column. Only its input shows that they have the same rows."""
    if "transformers" in vars(call.at(0)):
        with suppress(NotFollowed):
            _input(call, sampled=True)


def transform(call: WatchedCall) -> Handling:
    if _is_container(call):
        _note_whole_input(call)
        return
    estimator, log = call.at(0), call.log
    fitted = log.fits.get(estimator) or _fit_of_prefit_selector(call)
    if fitted is None:
        yield from _not_fitted_here(call)
        return
    X = _input(call)
    start = len(log.events)
    result = yield SHOWN if _is_own(call) else HIDDEN
    if not any(isinstance(event, Transformed) for event in log.events[start:]):
        _record_transform(call, fitted, X, result)


def _record_transform(call: WatchedCall, fitted: FitCall, X: Snapshot, result: Any) -> None:
    if isinstance(result, tuple):  # PLS transforms the target too
        result = result[0]
    output = call.log.snapshot(result, call.site, (fitted.name, "output"), sampled=fitted.blueprint is None)
    if output.rows == X.rows:
        record(call, Transformed(name=fitted.name, site=call.site, fit=fitted, X=X, output=output))


def _fit_of_prefit_selector(call: WatchedCall) -> FitCall | None:
    """`SelectFromModel(model, prefit=True)` is never fitted itself. It saw the rows that its model saw."""
    selector, log = call.at(0), call.log
    state = getattr(selector, "__dict__", {})
    model = log.fits.get(state.get("estimator")) if state.get("prefit") is True else None
    if model is None or (blueprint := introspection.blueprint_of(selector, log.own_code)) is None:
        return None
    fitted = replace(
        model,
        name=type(selector).__name__,
        entry=Entry("select", model.entry.saw_target),
        blueprint=Blueprint(blueprint.maker, {**blueprint.params, "prefit": False}),
        support=introspection.support_of(selector, log.own_code),
        importance=None,
    )
    log.fits.set(selector, fitted)
    return record(call, fitted)


def predict(call: WatchedCall) -> Handling:
    """Also `predict_proba` and `decision_function`."""
    import numpy as np

    if _is_container(call):
        return
    fitted = call.log.fits.get(call.at(0))
    if fitted is None:
        yield from _not_fitted_here(call)
        return
    X = _input(call)
    result = yield HIDDEN
    if np.shape(result)[:1] == (X.rows,):
        call.log.charge(call.site, "predictions", 8 * int(np.size(result)))
        record(call, Predicted(name=call.function.__name__, site=call.site, fit=fitted, X=X, values=np.array(result)))


def score(call: WatchedCall) -> Handling:
    estimator, log = call.at(0), call.log
    if _is_container(call) or _is_own(call):
        return  # the calls inside it say more
    fitted, X = log.fits.get(estimator), None
    if fitted is None and not log.passed_over.get(estimator):
        yield from _not_fitted_here(call)
        return
    with suppress(NotFollowed):
        X = fitted and _input(call)
    value = log.note_score(call.site, "score", (yield HIDDEN))
    if fitted and X:
        y = target_of(call, call.at(2), X)
        record(call, Predicted(name="score", site=call.site, fit=fitted, X=X, y=y, score=value))


def read_importances(call: WatchedCall) -> Handling:
    """`feature_importances_` is computed on each use, so it is recorded only when the program asks for it."""
    import numpy as np

    fitted = call.log.fits.get(call.at(0))
    result = yield HIDDEN
    if fitted and isinstance(result, np.ndarray):
        fitted.importance, fitted.importance_name = result.astype(float), call.function.__name__


def save(call: WatchedCall) -> Handling:
    """Pickling and copying, after which the program may go on with another object that has the same fit."""
    log = call.log
    if fitted := log.fits.get(call.at(0)):
        state = introspection.fitted_state(call.at(0))
        log.saved[state] = fitted if log.saved.get(state, fitted) is fitted else None
    yield from ()


def load(call: WatchedCall) -> Handling:
    if call.log.saved:
        yield SHOWN
        if fitted := call.log.saved.get(introspection.fitted_state(call.at(0))):
            call.log.fits.set(call.at(0), fitted)


def _not_fitted_here(call: WatchedCall) -> Handling:
    """A class that only holds others, or one that was loaded, copied or fitted before the watching began."""
    estimator, log = call.at(0), call.log
    if _is_own(call):
        return
    entry = introspection.listed_entry(estimator, log.own_code)
    if entry and entry.kind == "search":
        return
    if not log.passed_over.get(estimator) and not (entry and entry.kind == "stateless"):
        log.unseen_fits.setdefault(call.site[0], type(estimator).__name__)
    yield HIDDEN


def _is_own(call: WatchedCall) -> bool:
    """Whether the program's own code runs in this call. A mixin's `fit_transform` calls the class's methods."""
    own_code, name = call.log.own_code, call.function.__name__
    if not own_code.defines(type(call.at(0))):
        return False
    return name == "fit_transform" or any(
        own_code.defines(base) and name in vars(base) for base in type(call.at(0)).__mro__
    )


def _is_container(call: WatchedCall) -> bool:
    """Pipelines need no record, since their steps are seen one by one. In other processes they would not be."""
    entry = introspection.listed_entry(call.at(0), call.log.own_code)
    in_workers = getattr(call.at(0), "__dict__", {}).get("n_jobs") not in (None, 1)
    return entry is not None and entry.kind in introspection.CONTAINERS and not in_workers


def _input(call: WatchedCall, **options: Any) -> Snapshot:
    what = (type(call.at(0)).__name__, call.function.__name__)
    call.log.visit(call.site, what)
    return call.log.snapshot(call.at(1), call.site, what, **options)
