"""scikit-learn's imputers, scalers and encoders, each applied to the columns that it suits."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from colsel_lint.experiments.results import CannotMeasure

CROSS_FITTING_FOLDS = 5  # TargetEncoder's own default


def on_numbers(step: Any) -> ColumnTransformer:
    return _on_columns("numbers", step, make_column_selector(dtype_include="number"), "passthrough")


def on_categories(step: Any, others: Any = "passthrough") -> ColumnTransformer:
    return _on_columns("categories", step, make_column_selector(dtype_exclude="number"), others)


def beside_forced(selector: Any, pattern: str) -> ColumnTransformer:
    """Keeps the columns whose names match the pattern, and selects among the others."""
    return _on_columns("forced", "passthrough", make_column_selector(pattern), selector)


def _on_columns(name: str, step: Any, columns: Any, others: Any) -> ColumnTransformer:
    return ColumnTransformer([(name, step, columns)], remainder=others, verbose_feature_names_out=False)


def one_hot(*, sparse: bool = False, drop_first: bool = False) -> OneHotEncoder:
    """A missing value is a level of its own, and a level that the training rows lack gets zeros."""
    return OneHotEncoder(handle_unknown="ignore", sparse_output=sparse, drop="first" if drop_first else None)


def imputer_or_scaler(method: str, parameters: Mapping[str, Any]) -> Any:
    """For `impute` and `standardize`."""
    return SimpleImputer(strategy=parameters["strategy"]) if method == "impute" else StandardScaler()


def pca(parameters: Mapping[str, Any], most_components: int) -> Any:
    from sklearn.decomposition import PCA

    k, variance = parameters["k"], parameters["variance"]
    if k:
        return PCA(min(k, most_components), svd_solver="full")
    if not variance:
        raise CannotMeasure("a pca step that explains no variance keeps no column")
    return PCA(variance if variance < 1 else None, svd_solver="full")


def target_encoder(classes: int, seed: int, **options: Any) -> TargetEncoder:
    """Seeded, and told the kind of target, since it would take whole numbers for classes."""
    options.setdefault("target_type", "auto" if classes else "continuous")
    shuffle = options.get("shuffle", True)
    seed_parameter = signature(TargetEncoder).parameters.get("random_state")
    if seed_parameter and seed_parameter.default is None:  # before scikit-learn 1.9, `cv` is only a number
        options.setdefault("random_state", seed if shuffle else None)
        return TargetEncoder(**options)
    options.pop("shuffle", None)
    seed = options.pop("random_state", seed)
    splitter = StratifiedKFold if classes and options["target_type"] != "continuous" else KFold
    folds = splitter(options.pop("cv", CROSS_FITTING_FOLDS), shuffle=shuffle, random_state=seed if shuffle else None)
    return TargetEncoder(cv=folds, **options)
