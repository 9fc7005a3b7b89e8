"""Handlers for the native interfaces of LightGBM, XGBoost and CatBoost, and their early stopping."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from colsel_lint.libraries import Entry
from colsel_lint.observe.recording.handlers.call_arguments import fit_options, target_of, vector_name
from colsel_lint.observe.recording.recorded_calls import (
    BoosterData,
    EarlyStopping,
    EstimatorSpec,
    FitCall,
    ValidationCall,
)
from colsel_lint.observe.recording.recorder import HIDE_INNER_CALLS, Handling, WatchedCall
from colsel_lint.observe.recording.recording_limits import CallSkipped


class _Package(NamedTuple):
    class_prefix: str  # of its scikit-learn estimators
    default_rounds: int  # of its `train`
    first_iteration: int  # where `best_iteration` starts counting


PACKAGES = {
    "lightgbm": _Package("LGBM", 100, 1),
    "xgboost": _Package("XGB", 10, 0),
    "catboost": _Package("CatBoost", 1000, 0),
}
_CLASSIFICATION_OBJECTIVES = ("binary", "multi", "softmax", "logloss", "crossentropy", "cross_entropy")
_SCORERS = {
    "auc": "roc_auc",
    "rmse": "neg_root_mean_squared_error",
    "l2": "neg_mean_squared_error",
    **dict.fromkeys(("l1", "mae"), "neg_mean_absolute_error"),
    **dict.fromkeys(("logloss", "binary_logloss", "multi_logloss", "mlogloss"), "neg_log_loss"),
}
_MEAN_TEST_SCORE = re.compile(r"(?:valid |test-)?(?P<metric>\w+)-mean")


def make_dataset(call: WatchedCall) -> Handling:
    """The constructor of a Dataset, DMatrix or Pool."""
    X = call.snapshot_input(call.argument(1), "dataset", with_sample=True)
    names = call.keyword("feature_name", "feature_names")
    if X.names is None and isinstance(names, list) and len(names) == X.width:
        X.names = tuple(map(str, names))
    label = call.argument(2)
    data = BoosterData(X, target_of(call, label, X), vector_name(call, label), fit_options(call.arguments_from(3)))
    yield HIDE_INNER_CALLS
    call.log.booster_data.set(call.argument(0), data)


def train(call: WatchedCall) -> Handling:
    fit = _fit_of(call)
    booster = yield HIDE_INNER_CALLS
    fit.early_stopping = early_stopping_of(call, booster, call.argument(1))
    call.log.latest_fits.set(booster, call.record(fit))


def cross_validate(call: WatchedCall) -> Handling:
    fit = _fit_of(call)
    history = yield HIDE_INNER_CALLS
    validation = ValidationCall(
        name=fit.name, site=call.site, model=fit, fold_count=call.keyword("nfold", "fold_count")
    )
    for key in history:  # the first metric that scikit-learn has too
        match = _MEAN_TEST_SCORE.fullmatch(key)
        scorer = _SCORERS.get(match["metric"].lower()) if match else None
        if scorer:
            *_, last_round = map(float, history[key])
            validation.scoring = scorer
            validation.scores = (-last_round if scorer.startswith("neg_") else last_round,)
            break
    call.log.add(validation)


def early_stopping_of(call: WatchedCall, booster: Any, training_data: Any) -> EarlyStopping | None:
    """For a call of `train` or `fit` that has ended. None unless it chose its number of rounds on other rows."""
    given = call.keyword("eval_set", "valid_sets", "evals")
    if given is not None:
        pairs = given if isinstance(given, list) or _are_datasets(call, given) else [given]
        candidates = [pair[:2] if isinstance(pair, tuple) else (pair, None) for pair in pairs]
    elif (given := call.keyword("eval_X")) is not None:  # from LightGBM 4.7
        targets = call.keyword("eval_y")
        candidates = list(zip(given, targets, strict=True)) if isinstance(given, tuple) else [(given, targets)]
    else:
        return None
    candidates = [(data, target) for data, target in candidates if data is not training_data]
    rounds = _best_rounds(booster)
    if not candidates or not rounds:
        return None
    data, target = candidates[-1]
    with suppress(CallSkipped):
        X = call.log.snapshot(data, call.site, "early stopping")
        target_of(call, target, X)
        return EarlyStopping(X, rounds, _stopping_options(call))
    return None


def _are_datasets(call: WatchedCall, given: Any) -> bool:
    """A tuple holds either several data sets, or the features and the target of one."""
    return isinstance(given, tuple) and (isinstance(given[0], tuple) or bool(call.log.booster_data.get(given[0])))


def _best_rounds(booster: Any) -> int | None:
    packages = (base.__module__.partition(".")[0] for base in type(booster).__mro__)
    package = next((PACKAGES[name] for name in packages if name in PACKAGES), None)
    if package is None or vars(booster).get("_init_params", {}).get("use_best_model") is False:
        return None  # without `use_best_model`, CatBoost only reports on the other rows
    best = getattr(booster, "best_iteration_", None)
    if best is None:
        best = getattr(booster, "best_iteration", None)
    return None if best is None else max(int(best) + 1 - package.first_iteration, 0)


def _stopping_options(call: WatchedCall) -> dict[str, Any]:
    """The arguments that say when to stop. Callbacks that print or save are left out."""
    options = {name: call.keyword(name) for name in ("early_stopping_rounds", "eval_metric")}
    callbacks = [callback for callback in call.keyword("callbacks") or () if hasattr(callback, "stopping_rounds")]
    return {name: value for name, value in (*options.items(), ("callbacks", callbacks)) if value}


def _fit_of(call: WatchedCall) -> FitCall:
    package = call.function.__module__.partition(".")[0]
    name = f"{package}.{call.name}"
    call.log.limits.count_call(call.site, name)
    data = call.log.booster_data.get(call.keyword("train_set", "dtrain", "pool"))
    if data is None:
        call.log.unseen_fits.setdefault(call.site[0], name)
        raise CallSkipped
    params = dict(call.keyword("params") or {})
    rounds = call.keyword("num_boost_round", "iterations")
    unrepeatable = data.options.unrepeatable + fit_options(call.arguments_from(2)).unrepeatable
    return FitCall(
        name=name,
        site=call.site,
        entry=Entry("model", True, "gradient_boosting"),
        X=data.X,
        y=data.y,
        target_name=data.target_name,
        spec=EstimatorSpec(partial(_sklearn_estimator, package, rounds), params),
        is_classifier=_is_classification(params),
        options=replace(data.options, unrepeatable=unrepeatable),
    )


def _is_classification(params: Mapping[str, Any]) -> bool:
    objective = params.get("objective") or params.get("loss_function")
    return isinstance(objective, str) and objective.lower().startswith(_CLASSIFICATION_OBJECTIVES)


def _sklearn_estimator(package: str, rounds: int | None, /, **params: Any) -> Any:
    """The package's scikit-learn estimator that does what its `train` does with these parameters."""
    class_name = PACKAGES[package].class_prefix + ("Classifier" if _is_classification(params) else "Regressor")
    rounds_parameter = "iterations" if package == "catboost" else "n_estimators"
    params = {rounds_parameter: rounds or PACKAGES[package].default_rounds, **params}
    return getattr(import_module(package), class_name)(**params)
