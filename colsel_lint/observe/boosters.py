"""The scikit-learn estimator that trains as a booster's own `train` function does."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

# For each package: the prefix of its estimators, and the number of rounds that `train` runs by default.
_PACKAGES = {"lightgbm": ("LGBM", 100), "xgboost": ("XGB", 10), "catboost": ("CatBoost", 1000)}
_CLASSIFYING = ("binary", "multi", "softmax", "logloss", "crossentropy", "cross_entropy")


def is_classification(params: Mapping[str, Any]) -> bool:
    objective = params.get("objective") or params.get("loss_function")
    return isinstance(objective, str) and objective.lower().startswith(_CLASSIFYING)


def booster_estimator(package: str, rounds: int | None, /, **params: Any) -> Any:
    prefix, default_rounds = _PACKAGES[package]
    kind = getattr(import_module(package), prefix + ("Classifier" if is_classification(params) else "Regressor"))
    if package == "catboost":
        return kind(**{"iterations": rounds or default_rounds, **params})
    return kind(**{"n_estimators": rounds or default_rounds, **params})
