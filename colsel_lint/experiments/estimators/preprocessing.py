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
    return _on_columns(("numbers", step, make_column_selector(dtype_include="number")))


def on_categories(step: Any) -> ColumnTransformer:
    return _on_columns(("categories", step, make_column_selector(dtype_exclude="number")))


def beside_forced(selector: Any, pattern: str) -> ColumnTransformer:
    """Selects among the columns whose names do not match."""
    forced = ("forced", "passthrough", make_column_selector(pattern))
    return ColumnTransformer([forced], remainder=selector, verbose_feature_names_out=False)


def _on_columns(branch: tuple[str, Any, Any]) -> ColumnTransformer:
    return ColumnTransformer([branch], remainder="passthrough", verbose_feature_names_out=False)


def median_imputer(marks_missing: bool) -> SimpleImputer:
    return SimpleImputer(strategy="median", add_indicator=marks_missing)


def one_hot(*, sparse: bool = False, drop_first: bool = False) -> OneHotEncoder:
    """A missing value is a level of its own, and a level that the training rows lack gets zeros."""
    return OneHotEncoder(handle_unknown="ignore", sparse_output=sparse, drop="first" if drop_first else None)


def encoder(remainder: Any, *, sparse: bool, drop_first: bool) -> ColumnTransformer:
    """Dummies for the categories, and `remainder` for the numbers."""
    dummies = (
        "categories",
        one_hot(sparse=sparse, drop_first=drop_first),
        make_column_selector(dtype_exclude="number"),
    )
    return ColumnTransformer([dummies], remainder=remainder, verbose_feature_names_out=False)


def numeric_step(method: str, parameters: Mapping[str, Any]) -> Any:
    """For `impute` and `standardize`."""
    return SimpleImputer(strategy=parameters["strategy"]) if method == "impute" else StandardScaler()


def pca(parameters: Mapping[str, Any], most_components: int) -> Any:
    from sklearn.decomposition import PCA

    if parameters["k"]:
        return PCA(min(parameters["k"], most_components), svd_solver="full")
    if not parameters["variance"]:
        raise CannotMeasure("a pca step that explains no variance keeps no column")
    return PCA(parameters["variance"] if parameters["variance"] < 1 else None, svd_solver="full")


def target_encoder(classes: int, seed: int, **options: Any) -> TargetEncoder:
    """Seeded, and told the kind of target, since it would take whole numbers for classes."""
    options.setdefault("target_type", "auto" if classes else "continuous")
    seed_parameter = signature(TargetEncoder).parameters.get("random_state")
    if seed_parameter and seed_parameter.default is None:  # before scikit-learn 1.9, `cv` is only a number
        return TargetEncoder(**{"random_state": seed if options.get("shuffle", True) else None} | options)
    shuffle, seed = options.pop("shuffle", True), options.pop("random_state", seed)
    splitter = StratifiedKFold if classes and options["target_type"] != "continuous" else KFold
    folds = splitter(options.pop("cv", CROSS_FITTING_FOLDS), shuffle=shuffle, random_state=seed if shuffle else None)
    return TargetEncoder(cv=folds, **options)
