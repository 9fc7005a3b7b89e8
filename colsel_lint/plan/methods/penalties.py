"""Which penalty an estimator has. A penalty, like a distance, makes the result depend on the units of the columns."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, Literal

Penalty = Literal["l1", "l2", "distance"]  # "l1" stands for any penalty that sets coefficients to zero

_L1 = {"Lasso", "LassoCV", "LassoLars", "LassoLarsCV", "LassoLarsIC", "MultiTaskLasso", "QuantileRegressor"}
_ELASTIC_NET = {"ElasticNet", "ElasticNetCV"}
_L2 = {
    *("Ridge", "RidgeCV", "RidgeClassifier", "RidgeClassifierCV", "BayesianRidge", "KernelRidge"),
    *("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "HuberRegressor", "MLPClassifier", "MLPRegressor"),
}
_LOGISTIC = {"LogisticRegression", "LogisticRegressionCV"}
_WITH_PENALTY_PARAMETER = {"SGDClassifier", "SGDRegressor", "LinearSVC"}
_SUPPORT_VECTORS = {"SVC", "SVR", "NuSVC", "NuSVR", "LinearSVR"}
_NEIGHBOURS = {"KNeighborsClassifier", "KNeighborsRegressor", "RadiusNeighborsClassifier", "RadiusNeighborsRegressor"}
_KNOWN = _L1 | _ELASTIC_NET | _L2 | _LOGISTIC | _WITH_PENALTY_PARAMETER | _SUPPORT_VECTORS | _NEIGHBOURS
_CLASS_OF_SHORT_NAME = {
    "ridge": "Ridge",
    "lasso": "Lasso",
    "lasso_cv": "LassoCV",
    "elastic_net": "ElasticNet",
    "svm": "SVC",
    "knn": "KNeighborsClassifier",
}


def penalty_of_class(names: Sequence[str], params: Mapping[str, Any]) -> Penalty | None:
    """`names` are those of a class and its bases. `params` may leave out defaults."""
    name = next((name for name in names if name in _KNOWN), None)
    if name is None:
        return None
    if name in _NEIGHBOURS:
        return "distance"
    if name in _SUPPORT_VECTORS:
        return "l2"
    if _is_turned_off(params):
        return None
    return "l1" if _sets_coefficients_to_zero(name, params) else "l2"


def penalty_of_object(estimator: Any) -> Penalty | None:
    """A selector has the penalty of the model that it holds."""
    if hasattr(estimator, "get_support"):
        estimator = getattr(estimator, "estimator", estimator)
    names = [base.__name__ for base in type(estimator).__mro__]
    return penalty_of_class(names, getattr(estimator, "__dict__", {}))


def penalty_of_short_name(method: str, parameters: Mapping[str, Any], recorded: Mapping[str, Any]) -> Penalty | None:
    """`parameters` leaves out those that are searched, and `recorded` is the step's `params` table."""
    if method != "logistic":
        return penalty_of_class([_CLASS_OF_SHORT_NAME.get(method, "")], parameters)
    if parameters.get("alpha") != 0:
        return "l2"
    # The plan may give the penalty in scikit-learn's own words.
    if "C" not in recorded and "penalty" not in recorded:
        return None
    in_lower_case = {name: value.lower() if isinstance(value, str) else value for name, value in recorded.items()}
    return penalty_of_class(["LogisticRegression"], in_lower_case)


def _is_turned_off(params: Mapping[str, Any]) -> bool:
    if params.get("penalty", "default") in (None, "none"):
        return True
    return _equals(params.get("C"), inf) or _equals(params.get("alpha"), 0)


def _sets_coefficients_to_zero(name: str, params: Mapping[str, Any]) -> bool:
    penalty = params.get("penalty", "deprecated")
    l1_ratio = params.get("l1_ratio", params.get("l1_ratios"))
    if name in _ELASTIC_NET or penalty == "elasticnet":
        return not _equals(l1_ratio, 0)
    if name in _LOGISTIC and penalty == "deprecated":  # from scikit-learn 1.8 on, the ratio alone decides
        ratios = l1_ratio if isinstance(l1_ratio, list | tuple) else [l1_ratio]
        return any(isinstance(ratio, int | float) and ratio > 0 for ratio in ratios)
    return name in _L1 or penalty == "l1"


def _equals(value: Any, number: float) -> bool:
    """False for a list or an array of values."""
    return isinstance(value, int | float) and value == number
