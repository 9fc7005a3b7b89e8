"""Builds the estimators that a plan names by class. `plan/methods/` has checked the names and values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from inspect import isclass, signature
from typing import Any

from sklearn.base import BaseEstimator, is_classifier

from colsel_lint.errors import unknown
from colsel_lint.experiments.estimators.preprocessing import target_encoder
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.target_coding import TargetCoding
from colsel_lint.plan.methods.class_params import InnerEstimator
from colsel_lint.plan.methods.classes import BOOSTERS, class_path

_PIP_NAMES = {"imblearn": "imbalanced-learn", "feature_engine": "feature-engine"}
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
# What the replay needs, whatever the plan says.
_FIXED: dict[str, dict[str, Any]] = {
    "sklearn.preprocessing.OneHotEncoder": {"sparse_output": False},
    "category_encoders.HashingEncoder": {"max_process": 1},
}
# Modules whose classes need what a plan's table no longer holds once it is read.
_UNSUPPORTED_INPUT = {
    **dict.fromkeys(("sklearn.feature_extraction", "sklearn.feature_extraction.text", "feature_engine.text"), "text"),
    "feature_engine.datetime": "calendar dates",
    "feature_engine.timeseries.forecasting": "an index of dates",
}
_SEED_PARAMS = {"random_state", "random_seed", "seed"}
_TUPLE_PARAMS = ("feature_range", "quantile_range", "hidden_layer_sizes", "cat_features", "monotone_constraints")
_PARAMS_BY_CLASS = ("class_weight", "class_weights", "sampling_strategy")


def import_library(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        name = _PIP_NAMES.get(package, package)
        raise CannotMeasure(f"{name} cannot be imported; run pip install {name}") from None
    except OSError:  # LightGBM installs without the system's OpenMP library, and then fails to load it
        raise CannotMeasure(f"{module} is installed, but a system library that it needs is missing") from None


def load_class(path: str, parameter_names: Iterable[str] = ()) -> Any:
    """Raises ValueError unless this is an estimator of its own library, with parameters of these names."""
    module, _, name = class_path(path).rpartition(".")
    if name == "IterativeImputer":
        import_module("sklearn.experimental.enable_iterative_imputer")
    found: Any = getattr(import_library(module), name, None)
    if not _is_estimator_of(module, found):
        raise ValueError(f"{path} is not an estimator class")
    if module in BOOSTERS:  # they take any keyword, so the plan's own list of parameters has decided
        return found
    known = signature(found).parameters
    for given in parameter_names:
        if given not in known:
            raise ValueError(f"{name} has an {unknown('parameter', given, known)}")
    return found


def _is_estimator_of(module: str, found: Any) -> bool:
    """A module also offers whatever it has imported from elsewhere."""
    if not isclass(found) or found.__module__.partition(".")[0] != module.partition(".")[0]:
        return False
    return hasattr(found, "fit") and (module in BOOSTERS or issubclass(found, BaseEstimator))


def check_class(path: str, choices: Mapping[str, Any]) -> None:
    """Raises ValueError for a class or parameter that the installed library lacks, in inner estimators too."""
    load_class(path, choices)
    for inner in _inner_estimators(choices.values()):
        check_class(inner.path, dict(inner.params))


def _inner_estimators(values: Iterable[Any]) -> Iterator[InnerEstimator]:
    for value in values:
        if isinstance(value, InnerEstimator):
            yield value
        elif isinstance(value, tuple):
            yield from _inner_estimators(value)


def class_is_classifier(path: str, parameters: Mapping[str, Any]) -> bool:
    is_named_so = path.endswith("Classifier")
    if is_named_so or path.rpartition(".")[0] in BOOSTERS or "estimators" in parameters:
        return is_named_so
    # A wrapper's tags are read from the estimator that it holds.
    inner = {name: load_class(value.path)() for name, value in parameters.items() if isinstance(value, InnerEstimator)}
    return bool(is_classifier(load_class(path)(**inner)))


@dataclass(frozen=True)
class ClassBuilder:
    target: TargetCoding
    seed: int

    def build(self, path: str, given: Mapping[str, Any]) -> Any:
        module, _, name = path.rpartition(".")
        if needed := _UNSUPPORTED_INPUT.get(module):
            raise CannotMeasure(
                f"{name} works on {needed}, which a plan's replay does not keep; pass the estimator to check()"
            )
        if path == "sklearn.preprocessing.LabelEncoder":  # applied to each category in turn
            return self.build("sklearn.preprocessing.OrdinalEncoder", {})
        found = load_class(path, given)
        params = _DEFAULTS.get(path, {}) | {key: self._convert(key, value) for key, value in given.items()}
        params |= _FIXED.get(path, {}) | _QUIET.get(module, {})
        if path == "sklearn.preprocessing.TargetEncoder":
            return target_encoder(self.target.classes, self.seed, **params)
        self._complete(params, found, is_booster=module in BOOSTERS)
        return found(**params)

    def _complete(self, params: dict[str, Any], estimator_class: Any, is_booster: bool) -> None:
        """Adds the parameters that the class needs in a replay, and refuses it if a required one is missing."""
        name, known = estimator_class.__name__, signature(estimator_class).parameters
        if params.get("handle_unknown") == "use_encoded_value":
            params.setdefault("unknown_value", -1)
        if name == "KBinsDiscretizer" and params.get("encode", "onehot") == "onehot":
            params["encode"] = "onehot-dense"
        if "score_func" in known and not self.target.classes:
            params.setdefault("score_func", self._convert("score_func", "f_regression"))
        is_random = is_booster or ("random_state" in known and known["random_state"].default is None)
        if is_random and _SEED_PARAMS.isdisjoint(params):
            params["random_state"] = self.seed
        for key, parameter in known.items():
            is_required = parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
            if is_required and key not in params:
                raise CannotMeasure(f"{name} needs {key} among its params")

    def _convert(self, name: str, value: Any) -> Any:
        """From a value as the plan holds it to the one that the class takes."""
        if isinstance(value, InnerEstimator):
            return self.build(value.path, dict(value.params))
        if name == "estimators":
            return [(f"model{index}", self._convert("estimator", inner)) for index, inner in enumerate(value, 1)]
        if name == "score_func":
            function = getattr(import_module("sklearn.feature_selection"), value)
            return partial(function, random_state=self.seed) if value.startswith("mutual_info") else function
        if name in _PARAMS_BY_CLASS and isinstance(value, dict):
            return {self._class_code(name, label): number for label, number in value.items()}
        return list(value) if isinstance(value, tuple) and name not in _TUPLE_PARAMS else value

    def _class_code(self, name: str, label: str) -> int:
        code = self.target.code_of(label)
        if code is None:
            raise CannotMeasure(f"{name} names a class that {self.target.name} does not have")
        return code
