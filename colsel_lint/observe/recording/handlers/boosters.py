"""The boosters' own `train` and `cv` functions, in scikit-learn's terms."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

# For each package: the prefix of its estimators, and the number of rounds that `train` runs by default.
_PACKAGES = {"lightgbm": ("LGBM", 100), "xgboost": ("XGB", 10), "catboost": ("CatBoost", 1000)}
_CLASSIFYING = ("binary", "multi", "softmax", "logloss", "crossentropy", "cross_entropy")
_SCORERS = {
    "auc": "roc_auc",
    "rmse": "neg_root_mean_squared_error",
    "l2": "neg_mean_squared_error",
    **dict.fromkeys(("l1", "mae"), "neg_mean_absolute_error"),
    **dict.fromkeys(("logloss", "binary_logloss", "multi_logloss", "mlogloss"), "neg_log_loss"),
}


def last_validation_score(history: Any) -> tuple[str | None, tuple[float, ...]]:
    """From the result of a booster's `cv`: the first metric that scikit-learn has too, and its last mean."""
    for key in history:
        match = re.fullmatch(r"(?:valid |test-)?(\w+)-mean", key)
        if match and (scorer := _SCORERS.get(match[1].lower())):
            *_, last = history[key]
            return scorer, (-float(last) if scorer.startswith("neg_") else float(last),)
    return None, ()


def is_classification(params: Mapping[str, Any]) -> bool:
    objective = params.get("objective") or params.get("loss_function")
    return isinstance(objective, str) and objective.lower().startswith(_CLASSIFYING)


def booster_estimator(package: str, rounds: int | None, /, **params: Any) -> Any:
    prefix, default_rounds = _PACKAGES[package]
    kind = getattr(import_module(package), prefix + ("Classifier" if is_classification(params) else "Regressor"))
    if package == "catboost":
        return kind(**{"iterations": rounds or default_rounds, **params})
    return kind(**{"n_estimators": rounds or default_rounds, **params})
