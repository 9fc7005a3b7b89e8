"""Handlers for plain functions that learn from rows, such as `f_classif` and `scale`."""

from functools import partial
from typing import Any

from colsel_lint.libraries import Entry, look_up
from colsel_lint.observe.recording.handlers.call_arguments import target_of
from colsel_lint.observe.recording.recorded_calls import EstimatorSpec, FitCall, TransformCall
from colsel_lint.observe.recording.recorder import HIDE_INNER_CALLS, Handling, WatchedCall
from colsel_lint.observe.recording.recording_limits import CallSkipped

# The scikit-learn class that does what each function does.
_SCALERS = {
    "scale": "StandardScaler",
    "zscore": "StandardScaler",
    "minmax_scale": "MinMaxScaler",
    "maxabs_scale": "MaxAbsScaler",
    "robust_scale": "RobustScaler",
}


def rank_columns(call: WatchedCall) -> Handling:
    """A function of features and a target, by whose scores the program may choose columns."""
    import numpy as np

    if not _entry_of(call).saw_target:
        raise CallSkipped
    ranking = _ranking_of(call, features_at=0)
    result = yield HIDE_INNER_CALLS
    names = ranking.X.names
    if isinstance(result, list) and names and set(result) <= set(names):  # mRMR returns the names that it chose
        ranking.support = np.array([names.index(name) for name in result])
    else:
        scores = result[0] if isinstance(result, tuple) else result  # the second part holds p-values
        ranking.importance = np.abs(scores) if isinstance(scores, np.ndarray) else None
        ranking.spec = EstimatorSpec(partial(partial, call.function), call.arguments_from(2))
    call.record(ranking)


def permutation_importance(call: WatchedCall) -> Handling:
    ranking = _ranking_of(call, features_at=1)
    result = yield HIDE_INNER_CALLS
    ranking.importance = result.get("importances_mean")  # with several metrics there is no single ranking
    call.record(ranking)


def rescale(call: WatchedCall) -> Handling:
    """A function that fits and transforms at once."""
    X = call.snapshot_input(call.argument(0), call.name, with_sample=True)
    result = yield HIDE_INNER_CALLS
    by_column = call.keyword("axis") in (None, 0)
    entry = Entry("prepare" if by_column else "stateless", False, _entry_of(call).method)
    spec = EstimatorSpec(partial(_scaler, call.name), {}) if by_column and call.name in _SCALERS else None
    fit = call.record(FitCall(name=call.name, site=call.site, entry=entry, X=X, spec=spec, predicts=False))
    output = call.log.snapshot(result, call.site, (call.name, "output"))
    if output.rows == X.rows:
        call.record(TransformCall(name=call.name, site=call.site, fit=fit, X=X, output=output))


def _ranking_of(call: WatchedCall, features_at: int) -> FitCall:
    X = call.snapshot_input(call.argument(features_at), call.name)
    y = target_of(call, call.argument(features_at + 1), X)
    entry = Entry("rank", True, _entry_of(call).method)
    return FitCall(name=call.name, site=call.site, entry=entry, predicts=False, X=X, y=y)


def _entry_of(call: WatchedCall) -> Entry:
    entry = look_up(f"{call.function.__module__}.{call.name}")
    assert entry  # only listed functions are watched
    return entry


def _scaler(function_name: str) -> Any:
    from sklearn import preprocessing

    return getattr(preprocessing, _SCALERS[function_name])()
