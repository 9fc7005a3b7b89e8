"""Handlers for the methods of estimators: fit, transform, resample, predict and score."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import Entry
from colsel_lint.libraries.entries import STATELESS
from colsel_lint.observe.recording.handlers import introspection, user_transformers
from colsel_lint.observe.recording.handlers.booster_calls import early_stopping_of
from colsel_lint.observe.recording.handlers.call_arguments import fit_options, target_of, vector_name
from colsel_lint.observe.recording.handlers.validation_calls import search
from colsel_lint.observe.recording.recorded_calls import EstimatorSpec, FitCall, PredictCall, TransformCall
from colsel_lint.observe.recording.recorder import HIDE_INNER_CALLS, SHOW_INNER_CALLS, Handling, WatchedCall
from colsel_lint.observe.recording.recording_limits import CallSkipped
from colsel_lint.observe.recording.run_log import NotAMatrix

if TYPE_CHECKING:
    from colsel_lint.observe.recording.snapshot import Snapshot


def fit(call: WatchedCall) -> Handling:
    """Also `fit_transform`, `fit_resample` and `partial_fit`."""
    estimator, log = call.argument(0), call.log
    if _is_transparent_container(call):
        _snapshot_input_of_branches(call)
        return
    kind = _listed_kind(call)
    if kind == "search":
        yield from search(call)
        return
    log.fitted_here.set(estimator, True)
    if call.name != "partial_fit":
        log.latest_fits.discard(estimator)
    if _runs_user_code(call):
        yield from _fit_user_estimator(call)
        return
    try:
        # A selector leaves its input as it is, and only after the fit is it known which columns are worth keeping.
        X = None if kind == "select" else _snapshot_input(call, with_sample=True)
        result = yield HIDE_INNER_CALLS
        _record_fit(call, X, result)
    except NotAMatrix:
        if kind != "stateless":
            log.unseen_fits.setdefault(call.site[0], type(estimator).__name__)
        raise


def _fit_user_estimator(call: WatchedCall) -> Handling:
    """A user's class counts as a step only if it fits no other estimator. Otherwise those are the steps."""
    estimator, log = call.argument(0), call.log
    try:
        X = _snapshot_input(call, with_sample=True)
    except CallSkipped:
        return
    state_before = user_transformers.state_of(estimator)
    calls_before = len(log.calls)
    result = yield SHOW_INNER_CALLS
    if any(isinstance(inner, FitCall) and inner.entry.kind != "rank" for inner in log.calls[calls_before:]):
        return
    fitted = _record_fit(call, X, result)
    is_unsupervised = fitted.entry.kind == "prepare" and not fitted.entry.saw_target
    if is_unsupervised and not user_transformers.has_learnt_statistics(estimator, state_before):
        fitted.entry = STATELESS


def _record_fit(call: WatchedCall, X: Snapshot | None, result: Any) -> FitCall:
    estimator, log = call.argument(0), call.log
    pool = log.booster_data.get(call.argument(1))  # CatBoost's `fit` takes one in place of X and y
    target = pool.y if pool else call.argument(2)
    entry = introspection.entry_of(estimator, log.user_code, has_target=target is not None)
    support = introspection.support_of(estimator, log.user_code) if entry.kind == "select" else None
    X = X or _snapshot_input(call, with_sample=True, wanted=support)
    importance, importance_name = introspection.importance_of(estimator)
    fitted = FitCall(
        name=type(estimator).__name__,
        site=call.site,
        entry=entry,
        X=X,
        y=target_of(call, target, X),
        target_name=pool.target_name if pool else vector_name(call, target),
        spec=introspection.spec_of(estimator, log.user_code),
        is_classifier=introspection.is_classifier(estimator),
        predicts=introspection.has_method(estimator, "predict") or introspection.has_method(estimator, "fit_predict"),
        options=pool.options if pool else fit_options(call.arguments_from(3)),
        early_stopping=early_stopping_of(call, estimator, call.argument(1)),
        continues=log.latest_fits.get(estimator) if call.name == "partial_fit" else None,
        support=support,
        used_columns=introspection.columns_used(estimator, X.names, X.width),
        importance=importance,
        importance_name=importance_name,
    )
    log.latest_fits.set(estimator, call.record(fitted))
    if call.name == "fit_resample":
        fitted.resampled = log.snapshot(result[0], call.site, (fitted.name, "output"))
        target_of(call, result[1], fitted.resampled)
    elif call.name == "fit_transform":
        _record_transform(call, fitted, X, result)
    return fitted


def transform(call: WatchedCall) -> Handling:
    if _is_transparent_container(call):
        _snapshot_input_of_branches(call)
        return
    log = call.log
    fitted = log.latest_fits.get(call.argument(0)) or _fit_of_prefit_selector(call)
    if fitted is None:
        yield from _use_without_recorded_fit(call)
        return
    X = _snapshot_input(call)
    calls_before = len(log.calls)
    result = yield SHOW_INNER_CALLS if _runs_user_code(call) else HIDE_INNER_CALLS
    if not any(isinstance(inner, TransformCall) for inner in log.calls[calls_before:]):
        _record_transform(call, fitted, X, result)


def _record_transform(call: WatchedCall, fitted: FitCall, X: Snapshot, result: Any) -> None:
    if isinstance(result, tuple):  # PLS transforms the target too
        result = result[0]
    # The table rules judge the output of a user's class, and the input of a library's.
    output = call.log.snapshot(result, call.site, (fitted.name, "output"), with_sample=fitted.spec is None)
    if output.rows == X.rows:
        call.record(TransformCall(name=fitted.name, site=call.site, fit=fitted, X=X, output=output))


def _fit_of_prefit_selector(call: WatchedCall) -> FitCall | None:
    """`SelectFromModel(model, prefit=True)` is never fitted itself. It has seen the rows that its model saw."""
    selector, log = call.argument(0), call.log
    state = introspection.attributes_of(selector)
    model = log.latest_fits.get(state.get("estimator")) if state.get("prefit") is True else None
    spec = introspection.spec_of(selector, log.user_code) if model else None
    if model is None or spec is None:
        return None
    fitted = replace(
        model,
        name=type(selector).__name__,
        entry=Entry("select", model.entry.saw_target),
        spec=EstimatorSpec(spec.constructor, {**spec.params, "prefit": False}),
        support=introspection.support_of(selector, log.user_code),
        importance=None,
    )
    log.latest_fits.set(selector, fitted)
    return call.record(fitted)


def predict(call: WatchedCall) -> Handling:
    """Also `predict_proba` and `decision_function`."""
    import numpy as np

    from colsel_lint.observe.recording.matrices import BYTES_PER_CELL

    if _is_transparent_container(call):
        return
    fitted = call.log.latest_fits.get(call.argument(0))
    if fitted is None:
        yield from _use_without_recorded_fit(call)
        return
    X = _snapshot_input(call)
    result = yield HIDE_INNER_CALLS
    if np.shape(result)[:1] == (X.rows,):
        call.log.limits.count_array(call.site, "predictions", BYTES_PER_CELL * int(np.size(result)))
        call.record(PredictCall(name=call.name, site=call.site, fit=fitted, X=X, predictions=np.array(result)))


def score(call: WatchedCall) -> Handling:
    estimator, log = call.argument(0), call.log
    if _is_transparent_container(call) or _runs_user_code(call):
        return  # the calls inside it show more
    fitted = log.latest_fits.get(estimator)
    if fitted is None and not log.fitted_here.get(estimator):
        yield from _use_without_recorded_fit(call)
        return
    X = None
    with suppress(CallSkipped):  # the number still counts in the mean over a long loop
        X = _snapshot_input(call) if fitted else None
    result = yield HIDE_INNER_CALLS
    value = log.add_score(call.site, "score", result)
    if fitted and X:
        y = target_of(call, call.argument(2), X)
        call.record(PredictCall(name="score", site=call.site, fit=fitted, X=X, y=y, score=value))


def read_importances(call: WatchedCall) -> Handling:
    """`feature_importances_` is computed on each use, so it is recorded only when the program asks for it."""
    import numpy as np

    fitted = call.log.latest_fits.get(call.argument(0))
    result = yield HIDE_INNER_CALLS
    if fitted and isinstance(result, np.ndarray):
        fitted.importance, fitted.importance_name = result.astype(float), call.name


def get_state(call: WatchedCall) -> Handling:
    """Pickling and copying. The program may go on with another object that has the same fit."""
    log = call.log
    if fitted := log.latest_fits.get(call.argument(0)):
        state = introspection.fitted_state(call.argument(0))
        is_unique = log.pickled_fits.get(state, fitted) is fitted
        log.pickled_fits[state] = fitted if is_unique else None
    yield from ()


def set_state(call: WatchedCall) -> Handling:
    log = call.log
    if log.pickled_fits:
        yield SHOW_INNER_CALLS
        if fitted := log.pickled_fits.get(introspection.fitted_state(call.argument(0))):
            log.latest_fits.set(call.argument(0), fitted)


def _use_without_recorded_fit(call: WatchedCall) -> Handling:
    """The estimator only holds others, or it was loaded from a file, or it was fitted before the watching began."""
    estimator, kind = call.argument(0), _listed_kind(call)
    if _runs_user_code(call) or kind == "search":
        return
    if not call.log.fitted_here.get(estimator) and kind != "stateless":
        call.log.unseen_fits.setdefault(call.site[0], type(estimator).__name__)
    yield HIDE_INNER_CALLS


def _runs_user_code(call: WatchedCall) -> bool:
    user_code, cls = call.log.user_code, type(call.argument(0))
    if not user_code.defines(cls):
        return False
    if call.name == "fit_transform":  # scikit-learn's mixin calls the class's own `fit` and `transform`
        return True
    return any(user_code.defines(base) and call.name in vars(base) for base in cls.__mro__)


def _listed_kind(call: WatchedCall) -> str | None:
    entry = introspection.listed_entry(call.argument(0), call.log.user_code)
    return entry.kind if entry else None


def _is_transparent_container(call: WatchedCall) -> bool:
    """A pipeline needs no record, since its steps are seen one by one, unless they run in other processes."""
    uses_workers = introspection.attributes_of(call.argument(0)).get("n_jobs") not in (None, 1)
    return not uses_workers and _listed_kind(call) in introspection.CONTAINER_KINDS


def _snapshot_input_of_branches(call: WatchedCall) -> None:
    """The branches of a ColumnTransformer share no column, so only its input shows that they have the same rows."""
    if "transformers" in vars(call.argument(0)):
        with suppress(CallSkipped):
            _snapshot_input(call, with_sample=True)


def _snapshot_input(call: WatchedCall, **options: Any) -> Snapshot:
    kind = (type(call.argument(0)).__name__, call.name)
    return call.snapshot_input(call.argument(1), kind, **options)
