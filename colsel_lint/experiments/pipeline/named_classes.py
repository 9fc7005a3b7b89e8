"""Builds the estimators that a plan names by class. `plan/classes.py` has checked the names and values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from inspect import isclass, signature
from typing import Any

from sklearn.base import BaseEstimator, is_classifier

from colsel_lint.errors import unknown
from colsel_lint.experiments.estimators.preprocessing import target_encoder
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.target_coding import Target
from colsel_lint.plan.methods.class_params import InnerEstimator
from colsel_lint.plan.methods.classes import BOOSTERS, class_path

_DISTRIBUTIONS = {"imblearn": "imbalanced-learn", "feature_engine": "feature-engine"}
# One thread, so that results repeat; nothing printed; and no log folder, which CatBoost writes by default.
_QUIET: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_jobs": 1, "verbose": -1},
    "xgboost": {"n_jobs": 1},
    "catboost": {"thread_count": 1, "verbose": False, "allow_writing_files": False},
}
# What a pipeline needs, as when a fold lacks a level, unless the plan says otherwise.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "sklearn.preprocessing.OneHotEncoder": {"handle_unknown": "ignore"},
    "sklearn.preprocessing.OrdinalEncoder": {"handle_unknown": "use_encoded_value", "encoded_missing_value": -1},
    "imblearn.over_sampling.SMOTENC": {"categorical_features": "auto"},
}
_FIXED: dict[str, dict[str, Any]] = {
    "sklearn.preprocessing.OneHotEncoder": {"sparse_output": False},
    "category_encoders.HashingEncoder": {"max_process": 1},
}
_NOT_HELD = {
    **dict.fromkeys(("sklearn.feature_extraction", "sklearn.feature_extraction.text", "feature_engine.text"), "text"),
    "feature_engine.datetime": "calendar dates",
    "feature_engine.timeseries.forecasting": "an index of dates",
}
_PAIRS = ("feature_range", "quantile_range", "hidden_layer_sizes", "cat_features", "monotone_constraints")
_BY_CLASS = ("class_weight", "class_weights", "sampling_strategy")


def import_library(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        name = _DISTRIBUTIONS.get(package, package)
        raise CannotMeasure(f"{name} cannot be imported; run pip install {name}") from None


def load_class(path: str, names: Any = ()) -> Any:
    """Raises ValueError unless this is an estimator of its own library, with parameters of these names."""
    module, _, name = class_path(path).rpartition(".")
    if name == "IterativeImputer":
        import_module("sklearn.experimental.enable_iterative_imputer")
    found: Any = getattr(import_library(module), name, None)
    is_own = bool(isclass(found)) and found.__module__.partition(".")[0] == module.partition(".")[0]
    if not is_own or not hasattr(found, "fit") or not (module in BOOSTERS or issubclass(found, BaseEstimator)):
        raise ValueError(f"{path} is not an estimator class")
    parameters = signature(found).parameters
    for given in () if module in BOOSTERS else names:
        if given not in parameters:
            raise ValueError(f"{name} has an {unknown('parameter', given, parameters)}")
    return found


def check_class(path: str, choices: Mapping[str, Any]) -> None:
    """Raises ValueError for a class or parameter that the installed library lacks, in inner estimators too."""
    load_class(path, choices)
    values = list(choices.values())
    for value in values:
        if isinstance(value, InnerEstimator):
            check_class(value.path, dict(value.params))
        elif isinstance(value, tuple):
            values += value


def class_is_classifier(path: str, parameters: Mapping[str, Any]) -> bool:
    if path.rpartition(".")[0] in BOOSTERS:
        return path.endswith("Classifier")
    found = load_class(path)
    # A wrapper's tags are read from the estimator that it holds.
    inner = {name: load_class(v.path)() for name, v in parameters.items() if isinstance(v, InnerEstimator)}
    return path.endswith("Classifier") or ("estimators" not in parameters and bool(is_classifier(found(**inner))))


@dataclass(frozen=True)
class ClassBuilder:
    target: Target
    seed: int

    def build(self, path: str, given: Mapping[str, Any]) -> Any:
        module, _, name = path.rpartition(".")
        if needed := _NOT_HELD.get(module):
            raise CannotMeasure(
                f"{name} works on {needed}, which a plan's replay does not keep; pass the estimator to check()"
            )
        if path == "sklearn.preprocessing.LabelEncoder":  # applied to each category in turn
            return self.build("sklearn.preprocessing.OrdinalEncoder", {})
        found = load_class(path, given)
        params = _DEFAULTS.get(path, {}) | {key: self._value(key, value) for key, value in given.items()}
        params |= _FIXED.get(path, {}) | _QUIET.get(module, {})
        if path == "sklearn.preprocessing.TargetEncoder":
            return target_encoder(self.target.classes, self.seed, **params)
        if params.get("handle_unknown") == "use_encoded_value":
            params.setdefault("unknown_value", -1)
        if name == "KBinsDiscretizer" and params.get("encode", "onehot") == "onehot":
            params["encode"] = "onehot-dense"
        known = signature(found).parameters
        if "score_func" in known and not self.target.classes:
            params.setdefault("score_func", self._value("score_func", "f_regression"))
        is_seeded = {"random_state", "random_seed", "seed"} & set(params)
        if not is_seeded and (
            module in BOOSTERS or ("random_state" in known and known["random_state"].default is None)
        ):
            params["random_state"] = self.seed
        for key, parameter in known.items():
            if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD and key not in params:
                raise CannotMeasure(f"{name} needs {key} among its params")
        return found(**params)

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, InnerEstimator):
            return self.build(value.path, dict(value.params))
        if name == "estimators":
            return [(f"model{index}", self._value("estimator", inner)) for index, inner in enumerate(value, 1)]
        if name == "score_func":
            function = getattr(import_module("sklearn.feature_selection"), value)
            return partial(function, random_state=self.seed) if value.startswith("mutual_info") else function
        if name in _BY_CLASS and isinstance(value, dict):
            return {self._code(name, label): number for label, number in value.items()}
        return list(value) if isinstance(value, tuple) and name not in _PAIRS else value

    def _code(self, name: str, label: str) -> int:
        code = self.target.code_of(label)
        if code is None:
            raise CannotMeasure(f"{name} names a class that {self.target.name} does not have")
        return code
