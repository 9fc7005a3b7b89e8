"""Handlers for what does not follow scikit-learn's interface: boosters, statsmodels, plain functions, processes."""

from __future__ import annotations

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from colsel_lint.libraries import Entry, look_up
from colsel_lint.observe.recording.events import Blueprint, CrossValidated, FitCall, Predicted, Transformed
from colsel_lint.observe.recording.handlers.boosters import booster_estimator, is_classification, last_validation_score
from colsel_lint.observe.recording.handlers.common import record, target_name_of, target_of
from colsel_lint.observe.recording.recorder import HIDDEN, SHOWN, Handling, WatchedCall
from colsel_lint.observe.recording.run_log import NotFollowed

_BOOSTING = Entry("model", True, "gradient_boosting")
_ROUNDS = ("num_boost_round", "iterations")


def dataset(call: WatchedCall) -> Handling:
    """The constructor of a Dataset, DMatrix or Pool."""
    from colsel_lint.observe.recording.matrices import copy_of

    call.log.visit(call.site, "dataset")
    X = call.log.snapshot(call.at(1), call.site, "dataset", sampled=True)
    label = call.at(2)
    names = call.named("feature_name", "feature_names")
    if X.names is None and isinstance(names, list) and len(names) == X.width:
        X.names = tuple(map(str, names))
    target_of(call, label, X)
    yield HIDDEN
    call.log.datasets.set(call.at(0), (X, copy_of(label) if hasattr(label, "shape") else label))


def train_booster(call: WatchedCall) -> Handling:
    fitted = _booster_fit(call)
    watched = call.named("valid_sets", "evals", "eval_set")
    booster = yield HIDDEN
    is_xgboost = "early_stopping_rounds" in call.arguments()
    stopped = call.named("early_stopping_rounds") if is_xgboost else vars(booster).get("best_iteration", 0) > 0
    if stopped and isinstance(watched, list | tuple) and watched:
        last = watched[-1][0] if isinstance(watched[-1], tuple) else watched[-1]
        fitted.stopped_on = (call.log.datasets.get(last) or (None,))[0]
    call.log.fits.set(booster, record(call, fitted))


def cross_validate_booster(call: WatchedCall) -> Handling:
    fitted = _booster_fit(call)
    scoring, scores = last_validation_score((yield HIDDEN))
    folds = call.named("nfold", "fold_count")
    event = CrossValidated(name=fitted.name, site=call.site, model=fitted, folds=folds, scoring=scoring, scores=scores)
    call.log.add(event)


def _booster_fit(call: WatchedCall) -> FitCall:
    package = call.function.__module__.partition(".")[0]
    name = f"{package}.{call.function.__name__}"
    call.log.visit(call.site, name)
    data = call.log.datasets.get(call.named("train_set", "dtrain", "pool"))
    if data is None:
        call.log.unseen_fits.setdefault(call.site[0], name)
        raise NotFollowed
    params = dict(call.named("params") or {})
    return FitCall(
        name=name,
        site=call.site,
        entry=_BOOSTING,
        X=data[0],
        y=target_of(call, data[1], data[0]),
        target_name=target_name_of(call, data[1]),
        blueprint=Blueprint(partial(booster_estimator, package, call.named(*_ROUNDS)), params),
        is_classifier=is_classification(params),
    )


def fit_statsmodels(call: WatchedCall) -> Handling:
    import numpy as np

    model, log = call.at(0), call.log
    name, data = type(model).__name__, vars(model).get("data")
    log.visit(call.site, name)
    X = log.snapshot(getattr(data, "orig_exog", None), call.site, name, sampled=True)
    result = yield HIDDEN
    y = target_of(call, vars(model).get("endog"), X)
    fitted = FitCall(
        name=name,
        site=call.site,
        entry=Entry("inference", True),
        X=X,
        y=y,
        target_name=target_name_of(call, getattr(data, "orig_endog", None)),
        is_classifier=y is not None and bool(np.isin(y, (0, 1)).all()),
        result=result,
    )
    # Only the latest result of a line is checked. Those of a loop would fill the memory.
    for earlier in reversed(log.events):
        if isinstance(earlier, FitCall) and earlier.site == call.site:
            earlier.result = None
            break
    log.fits.set(getattr(result, "_results", result), record(call, fitted))


def predict_statsmodels(call: WatchedCall) -> Handling:
    import numpy as np

    fitted = call.log.fits.get(call.at(0))
    if fitted is None or call.at(1) is None:
        raise NotFollowed
    call.log.visit(call.site, "predict")
    X = call.log.snapshot(call.at(1), call.site, "predict")
    result = yield HIDDEN
    if np.shape(result)[:1] == (X.rows,):
        record(call, Predicted(name="predict", site=call.site, fit=fitted, X=X, values=np.array(result)))


def rank(call: WatchedCall) -> Handling:
    """A function such as `f_classif`, from whose scores the program may choose columns."""
    import numpy as np

    name, entry = call.function.__name__, _entry(call)
    takes_model = entry.kind == "importance"
    first = 1 if takes_model else 0
    if not entry.saw_target and not takes_model:
        raise NotFollowed
    call.log.visit(call.site, name)
    X = call.log.snapshot(call.at(first), call.site, name)
    result = yield HIDDEN
    fitted = FitCall(
        name=name,
        site=call.site,
        entry=Entry("rank", True, entry.method),
        predicts=False,
        X=X,
        y=target_of(call, call.at(first + 1), X),
        blueprint=None if takes_model else Blueprint(partial(partial, call.function), _options(call, 2)),
    )
    scores = result["importances_mean"] if takes_model and "importances_mean" in result else result
    if isinstance(scores, list) and X.names and set(scores) <= set(X.names):  # mRMR names the columns it chose
        fitted.support, fitted.blueprint = np.array([X.names.index(name) for name in scores]), None
    elif isinstance(scores := scores[0] if isinstance(scores, tuple) else scores, np.ndarray):
        fitted.importance = scores.astype(float) if takes_model else np.abs(scores)
    record(call, fitted)


def rescale(call: WatchedCall) -> Handling:
    """A function such as `scale`, which fits and transforms at once."""
    name = call.function.__name__
    call.log.visit(call.site, name)
    X = call.log.snapshot(call.at(0), call.site, name, sampled=True)
    result = yield HIDDEN
    by_column = call.named("axis") in (None, 0)
    entry = Entry("prepare" if by_column else "stateless", False, _entry(call).method)
    blueprint = Blueprint(partial(_scaler, name), {}) if by_column and name in _SCALERS else None
    fitted = record(call, FitCall(name=name, site=call.site, entry=entry, X=X, blueprint=blueprint, predicts=False))
    output = call.log.snapshot(result, call.site, (name, "output"))
    if output.rows == X.rows:
        record(call, Transformed(name=name, site=call.site, fit=fitted, X=X, output=output))


_SCALERS = {
    "scale": "StandardScaler",
    "zscore": "StandardScaler",
    "minmax_scale": "MinMaxScaler",
    "maxabs_scale": "MaxAbsScaler",
    "robust_scale": "RobustScaler",
}


def _scaler(function_name: str) -> Any:
    from sklearn import preprocessing

    return getattr(preprocessing, _SCALERS[function_name])()


def frame_to_array(call: WatchedCall) -> Handling:
    """`frame.to_numpy()` and `frame.values` drop the names that findings should use."""
    from colsel_lint.observe.recording.matrices import names_of

    result = yield SHOWN
    if names := names_of(call.at(0)):
        call.log.name_array(result, names)


def column_to_array(call: WatchedCall) -> Handling:
    result = yield SHOWN
    if name := target_name_of(call, call.at(0)):
        call.log.vector_names.set(result, name)


def make_dummies(call: WatchedCall) -> Handling:
    """`get_dummies` and `to_dummies`. The names of their new columns show later which columns were one."""
    from colsel_lint.observe.recording.matrices import names_of

    made = names_of((yield HIDDEN)) or ()
    call.log.dummies.update(set(made).difference(names_of(call.at(0)) or ()))


def read_file(call: WatchedCall) -> Handling:
    """Such as `read_csv`. The file is an input of the audit, and perhaps the table of a plan."""
    from colsel_lint.observe.recording.matrices import names_of

    path = call.at(0)
    if isinstance(path, str | os.PathLike) and os.path.isfile(path):  # noqa: PTH113 (pathlib raises on a long query)
        table = yield HIDDEN
        call.log.files_read[Path(path).absolute()] = names_of(table)


def _note_process(call: WatchedCall) -> None:
    log = call.log
    (log.library_workers if call.around else log.other_processes)[call.site[0]] = None


def start_process(call: WatchedCall) -> Handling:
    _note_process(call)
    yield SHOWN


def run_in_parallel(call: WatchedCall) -> Handling:
    """joblib keeps its workers for later calls, so the start of a process does not show each use."""
    state = vars(call.at(0))
    uses_threads = getattr(state.get("_backend"), "uses_threads", False)
    if state.get("n_jobs") not in (None, 1) and not uses_threads:
        _note_process(call)
    yield SHOWN


def start_command(call: WatchedCall) -> Handling:
    """Of other programs, only Python ones are likely to fit a model."""
    command = call.at(1)
    words = command.split() if isinstance(command, str) else command if isinstance(command, list | tuple) else ()
    names = [os.path.basename(str(word)) for word in words]  # noqa: PTH119
    is_python = sys.executable in words or any(name.startswith("python") or name.endswith(".py") for name in names)
    if is_python and not call.around:
        _note_process(call)
    yield HIDDEN


def _entry(call: WatchedCall) -> Entry:
    entry = look_up(f"{call.function.__module__}.{call.function.__name__}")
    assert entry
    return entry


def _options(call: WatchedCall, after: int) -> dict[str, Any]:
    return dict(list(call.arguments().items())[after:])
