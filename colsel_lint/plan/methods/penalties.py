"""Whether an estimator's result depends on the units of its columns, and why."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, Literal

Penalty = Literal["l1", "l2", "distance"]  # "l1" sets coefficients to zero


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_L1 = _names("Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC MultiTaskLasso QuantileRegressor")
_ELASTIC = _names("ElasticNet ElasticNetCV")
_L2 = _names(
    """Ridge RidgeCV RidgeClassifier RidgeClassifierCV BayesianRidge KernelRidge PoissonRegressor GammaRegressor
    TweedieRegressor HuberRegressor MLPClassifier MLPRegressor"""
)
_CHOOSES = _names("LogisticRegression LogisticRegressionCV SGDClassifier SGDRegressor LinearSVC")
_MARGINS = _names("SVC SVR NuSVC NuSVR LinearSVR")
_DISTANCES = _names("KNeighborsClassifier KNeighborsRegressor RadiusNeighborsClassifier RadiusNeighborsRegressor")
_CLASS_OF = {
    "ridge": "Ridge",
    "lasso": "Lasso",
    "lasso_cv": "LassoCV",
    "elastic_net": "ElasticNet",
    "svm": "SVC",
    "knn": "KNeighborsClassifier",
}


def penalty_of_class(names: Sequence[str], params: Mapping[str, Any]) -> Penalty | None:
    """`names` are those of a class and its bases. `params` may leave out defaults."""
    known = _L1 | _ELASTIC | _L2 | _CHOOSES | _MARGINS | _DISTANCES
    name = next((name for name in names if name in known), None)
    if name is None or name in _DISTANCES:
        return "distance" if name else None
    if name in _MARGINS:
        return "l2"
    penalty = params.get("penalty", "deprecated")
    if penalty in (None, "none") or _is(params.get("C"), inf) or _is(params.get("alpha"), 0):
        return None
    l1_ratio = params.get("l1_ratio", params.get("l1_ratios"))
    if name in _ELASTIC or penalty == "elasticnet":
        return "l2" if _is(l1_ratio, 0) else "l1"
    if name in _CHOOSES and penalty == "deprecated":  # from scikit-learn 1.8 on, the ratio alone chooses
        ratios = l1_ratio if isinstance(l1_ratio, list | tuple) else [l1_ratio]
        is_sparse = name.startswith("Logistic") and any(isinstance(r, int | float) and r > 0 for r in ratios)
        return "l1" if is_sparse else "l2"
    return "l1" if name in _L1 or penalty == "l1" else "l2"


def penalty_of_object(thing: Any) -> Penalty | None:
    model = getattr(thing, "estimator", thing) if hasattr(thing, "get_support") else thing  # a selector's own model
    return penalty_of_class([base.__name__ for base in type(model).__mro__], getattr(model, "__dict__", {}))


def penalty_of_method(method: str, parameters: Mapping[str, Any], recorded: Mapping[str, Any]) -> Penalty | None:
    """For a short name. `parameters` leaves out those that are searched, and `recorded` are its `params`."""
    if method != "logistic":
        return penalty_of_class([_CLASS_OF.get(method, "")], parameters)
    if parameters.get("alpha") != 0:
        return "l2"
    # scikit-learn's own words for a penalty
    lowered = {name: value.lower() if isinstance(value, str) else value for name, value in recorded.items()}
    return penalty_of_class(["LogisticRegression"], lowered) if {"C", "penalty"} & set(recorded) else None


def _is(value: Any, number: float) -> bool:
    return isinstance(value, int | float) and value == number
