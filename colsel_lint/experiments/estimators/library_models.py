"""The scikit-learn estimators behind the short names of models, as each version spells them."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
from sklearn import linear_model

from colsel_lint.experiments.results import CannotMeasure

# Newton's method converges whatever the columns' units, but its work grows with the cube of the coefficients.
MOST_NEWTON_COEFFICIENTS = 600
GLM_TOLERANCE = 1e-8  # the default stops early when counts are small
MOST_LOGISTIC_ITERATIONS = 1_000  # the default of 100 is too few for unscaled columns
MOST_SVM_ITERATIONS = 200_000  # on unscaled columns, libsvm can go on for hours
NEGLIGIBLE_PENALTY = 1e-8  # makes `RidgeClassifier` least squares on the indicators of the classes
INTERCEPT_SCALING = 10.0  # liblinear penalises the intercept, but hardly when its constant column is large

_LOGISTIC = signature(linear_model.LogisticRegression).parameters
_HAS_ALPHA = "alpha" in _LOGISTIC  # in place of C, from scikit-learn 1.10
_NEEDS_PENALTY = _LOGISTIC["l1_ratio"].default is None  # before 1.8


def model_of(method: str, parameters: Mapping[str, Any], classes: int, width: int, seed: int) -> Any:
    """`classes` is 0 for a numeric target. The other modules of scikit-learn load only when they are needed."""
    match method:
        case "knn":
            from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

            neighbours = KNeighborsClassifier if classes else KNeighborsRegressor
            return neighbours(parameters["k"])
        case "svm":
            from sklearn.svm import SVC, SVR

            svm = SVC if classes else SVR
            return svm(C=parameters["C"], kernel=parameters["kernel"], max_iter=MOST_SVM_ITERATIONS)
        case "random_forest":
            return forest(parameters["trees"], classes, seed).set_params(max_depth=parameters["max_depth"])
        case "gradient_boosting":
            return _boosted_trees(parameters, classes, seed)
        case "poisson" | "gamma":
            glm = linear_model.PoissonRegressor if method == "poisson" else linear_model.GammaRegressor
            return glm(alpha=0, solver="newton-cholesky", tol=GLM_TOLERANCE)
        case "logistic" if not classes:
            raise CannotMeasure("logistic regression needs a target with classes")
        case "ols" if classes:
            return linear_model.RidgeClassifier(alpha=NEGLIGIBLE_PENALTY)
    alpha = parameters.get("alpha") or 0.0
    l1_ratio = 1.0 if method == "lasso" else parameters.get("l1_ratio", 0.0)
    return linear(alpha, l1_ratio if alpha else 0.0, classes, width, seed)


def _boosted_trees(parameters: Mapping[str, Any], classes: int, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    boosting = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    return boosting(
        max_iter=parameters["trees"],
        max_depth=parameters["max_depth"],
        learning_rate=parameters["learning_rate"],
        early_stopping=False,
        random_state=seed,
    )


def forest(trees: int, classes: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    random_forest = RandomForestClassifier if classes else RandomForestRegressor
    return random_forest(trees, random_state=seed)


def linear(alpha: float, l1_ratio: float, classes: int, width: int, seed: int) -> Any:
    """Least squares or logistic regression with a penalty of `alpha`, which for classes is 1 / C."""
    if classes:
        return _logistic(alpha, l1_ratio, classes, width, seed)
    if not alpha:
        return linear_model.LinearRegression()
    if l1_ratio == 0:
        return linear_model.Ridge(alpha)
    if l1_ratio == 1:
        return linear_model.Lasso(alpha)
    return linear_model.ElasticNet(alpha, l1_ratio=l1_ratio)


def _logistic(alpha: float, l1_ratio: float, classes: int, width: int, seed: int) -> Any:
    c = 1 / alpha if alpha else np.inf
    options: dict[str, Any] = {"alpha": alpha} if _HAS_ALPHA else {"C": c}
    if l1_ratio:
        options |= _l1_options(l1_ratio, classes, seed)
    elif width * (classes - 1) <= MOST_NEWTON_COEFFICIENTS:
        options |= {"solver": "newton-cholesky"}
    else:
        options |= {"max_iter": MOST_LOGISTIC_ITERATIONS}
    return linear_model.LogisticRegression(**options)


def _l1_options(l1_ratio: float, classes: int, seed: int) -> dict[str, Any]:
    if _HAS_ALPHA:  # that version picks a suitable solver itself
        return {"l1_ratio": l1_ratio}
    options: dict[str, Any] = {"l1_ratio": l1_ratio, "random_state": seed}
    if classes == 2 and l1_ratio == 1:
        options |= {"solver": "liblinear", "intercept_scaling": INTERCEPT_SCALING}
    else:
        options |= {"solver": "saga", "max_iter": MOST_LOGISTIC_ITERATIONS}
    if _NEEDS_PENALTY:
        options |= {"penalty": "l1", "l1_ratio": None} if l1_ratio == 1 else {"penalty": "elasticnet"}
    return options


def cross_validated_lasso(classes: int, seed: int) -> Any:
    if not classes:
        return linear_model.LassoCV(cv=5)
    options = _l1_options(1, classes, seed)
    if l1_ratio := options.pop("l1_ratio"):
        options["l1_ratios"] = [l1_ratio]
    model = linear_model.LogisticRegressionCV(cv=5, scoring="neg_log_loss", **options)
    if model.get_params().get("use_legacy_attributes") == "warn":
        model.set_params(use_legacy_attributes=False)
    return model
