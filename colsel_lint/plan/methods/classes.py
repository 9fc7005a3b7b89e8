"""Which estimator classes a plan may name, and what each does. No library is imported to tell."""

import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from colsel_lint.errors import unknown
from colsel_lint.libraries import Entry, look_up
from colsel_lint.plan.methods.short_names import MODELS, OTHER_SELECTOR, OTHER_TRANSFORMER, STEPS, Method

BOOSTERS = {
    "lightgbm": ("LGBMClassifier", "LGBMRegressor"),
    "xgboost": ("XGBClassifier", "XGBRegressor", "XGBRFClassifier", "XGBRFRegressor"),
    "catboost": ("CatBoostClassifier", "CatBoostRegressor"),
}


def _modules(package: str, names: str) -> tuple[str, ...]:
    return tuple(f"{package}.{name}" for name in names.split())


# The public modules that hold estimators. Others of these libraries fetch data, or connect to clusters.
_SELECTOR_MODULES = ("sklearn.feature_selection", "feature_engine.selection")
_SAMPLER_MODULES = _modules("imblearn", "over_sampling under_sampling combine")
_TRANSFORMER_MODULES = (
    *_modules("sklearn", "preprocessing impute decomposition manifold cluster kernel_approximation random_projection"),
    *_modules("sklearn", "feature_extraction feature_extraction.text"),
    *_modules("feature_engine", "creation datetime discretisation encoding imputation outliers preprocessing scaling"),
    *_modules("feature_engine", "text timeseries.forecasting transformation wrappers"),
    *("category_encoders", "category_encoders.wrapper"),
)
_MODEL_MODULES = (
    *_modules("sklearn", "linear_model svm tree naive_bayes gaussian_process kernel_ridge isotonic dummy mixture"),
    *_modules("sklearn", "calibration compose model_selection multiclass multioutput semi_supervised covariance"),
    *("imblearn.ensemble", *BOOSTERS),
)
# These hold both models and transformers.
_MIXED_MODULES = _modules("sklearn", "ensemble neighbors neural_network discriminant_analysis cross_decomposition")
_MODULES = (*_SELECTOR_MODULES, *_SAMPLER_MODULES, *_TRANSFORMER_MODULES, *_MODEL_MODULES, *_MIXED_MODULES)
_PACKAGES = {module.partition(".")[0] for module in _MODULES}
LIBRARIES = "scikit-learn, imbalanced-learn, LightGBM, XGBoost, CatBoost, feature-engine or category_encoders"
PATTERN = rf"^({'|'.join(sorted(_PACKAGES))})(\.[a-z_]+)*\.[A-Z][A-Za-z0-9]*$"

# What to write in place of a class that holds other estimators or makes folds.
_INSTEAD = {
    "search": "declare a search with a list in params",
    "pipeline": "list its steps under [[steps]]",
    "columns": "list its steps under [[steps]]",
    "folds": "declare the folds under [validation]",
}


def class_path(written: str) -> str:
    """The public name of a class that a plan may use. Raises ValueError, with a message for the user, for any other."""
    module, _, name = written.rpartition(".")
    package = module.partition(".")[0]
    entry = look_up(written) if package in _PACKAGES else None
    if entry and entry.kind in _INSTEAD:
        raise ValueError(f"{written} cannot be a step or the model; {_INSTEAD[entry.kind]}")
    if module == f"{package}.sklearn" or (package == "category_encoders" and module not in _MODULES):
        module = package  # their own docs give longer paths, such as lightgbm.sklearn.LGBMRegressor
    if not re.fullmatch(PATTERN, written) or module not in _MODULES:
        raise ValueError(f"{written[:80]!r} is not an estimator class of {LIBRARIES}")
    names = BOOSTERS.get(module) or _exported_names(module)
    if names is not None and name not in names:
        raise ValueError(f"{module} has an {unknown('class', name, names)}")
    return f"{module}.{name}"


def _exported_names(module: str) -> tuple[str, ...] | None:
    """The class names in a module's source, so that a misspelt one is found at once. None if it is not installed."""
    package, *inner = module.split(".")
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return None
    place = Path(spec.origin).parent.joinpath(*inner)
    source = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
    return tuple(re.findall(r"\b[A-Z]\w+", source.read_text("utf-8"))) if source.is_file() else None


def step_spec(path: str, params: dict[str, Any]) -> Method:
    """The nearest short name, with what this class does to rows and the target."""
    module, _, name = path.rpartition(".")
    entry = look_up(path, params)
    if module in _SAMPLER_MODULES:
        return replace(STEPS["oversample"], learns=entry is None or entry.kind != "stateless")
    may_be_model = entry is None or entry.kind == "model"
    if module in _MODEL_MODULES or (module in _MIXED_MODULES and may_be_model):
        raise ValueError(f"{name} is a model; name it under [model], or as the estimator of a selector")
    if entry is None:
        entry = Entry("select", True) if module in _SELECTOR_MODULES else Entry("prepare", "Target" in name)
    if entry.kind == "stateless":
        return replace(OTHER_TRANSFORMER, learns=False)
    other = OTHER_SELECTOR if entry.kind == "select" else OTHER_TRANSFORMER
    return replace(STEPS.get(entry.method or "other", other), sees_target=entry.saw_target)


def model_spec(path: str) -> Method:
    """The nearest short name of a model's class."""
    module, _, name = path.rpartition(".")
    if module not in (*_MODEL_MODULES, *_MIXED_MODULES):
        raise ValueError(f"{name} is not a model; name it under [[steps]]")
    entry = look_up(path)
    if entry and entry.method in MODELS:
        return MODELS[entry.method]
    if module == "sklearn.linear_model":
        return replace(MODELS["other"], kind="linear")
    if module in BOOSTERS:
        return replace(MODELS["other"], kind="tree")
    return MODELS["other"]
