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
MOST_SVM_ITERATIONS = 200_000  # on unscaled columns, libsvm can go on for hours
_LOGISTIC = signature(linear_model.LogisticRegression).parameters
_HAS_ALPHA = "alpha" in _LOGISTIC  # in place of C, from scikit-learn 1.10
_NEEDS_PENALTY = _LOGISTIC["l1_ratio"].default is None  # before 1.8


def model_of(method: str, parameters: Mapping[str, Any], classes: int, width: int, seed: int) -> Any:
    """`classes` is 0 for a numeric target. The other modules of scikit-learn load only when they are needed."""
    if method == "knn":
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

        return (KNeighborsClassifier if classes else KNeighborsRegressor)(parameters["k"])
    if method == "svm":
        from sklearn.svm import SVC, SVR

        return (SVC if classes else SVR)(C=parameters["C"], kernel=parameters["kernel"], max_iter=MOST_SVM_ITERATIONS)
    if method == "random_forest":
        return forest(parameters["trees"], classes, seed).set_params(max_depth=parameters["max_depth"])
    if method == "gradient_boosting":
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        return (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
            max_iter=parameters["trees"],
            max_depth=parameters["max_depth"],
            learning_rate=parameters["learning_rate"],
            early_stopping=False,
            random_state=seed,
        )
    if method in ("poisson", "gamma"):
        glm = linear_model.PoissonRegressor if method == "poisson" else linear_model.GammaRegressor
        return glm(alpha=0, solver="newton-cholesky", tol=GLM_TOLERANCE)
    if method == "logistic" and not classes:
        raise CannotMeasure("logistic regression needs a target with classes")
    if method == "ols" and classes:
        return linear_model.RidgeClassifier(alpha=1e-8)  # least squares on the classes' indicators
    alpha = parameters.get("alpha") or 0.0
    return linear(alpha, parameters.get("l1_ratio", float(method == "lasso")) if alpha else 0.0, classes, width, seed)


def forest(trees: int, classes: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return (RandomForestClassifier if classes else RandomForestRegressor)(trees, random_state=seed)


def linear(alpha: float, l1_ratio: float, classes: int, width: int, seed: int) -> Any:
    """Least squares or logistic regression with a penalty of `alpha`, which for classes is 1 / C."""
    if classes:
        return _logistic(alpha, l1_ratio, classes, width, seed)
    if not alpha:
        return linear_model.LinearRegression()
    if l1_ratio in (0, 1):
        return (linear_model.Lasso if l1_ratio else linear_model.Ridge)(alpha)
    return linear_model.ElasticNet(alpha, l1_ratio=l1_ratio)


def _logistic(alpha: float, l1_ratio: float, classes: int, width: int, seed: int) -> Any:
    options: dict[str, Any] = {"alpha": alpha} if _HAS_ALPHA else {"C": 1 / alpha if alpha else np.inf}
    if l1_ratio:
        options |= _l1_options(l1_ratio, classes, seed)
    elif width * (classes - 1) <= MOST_NEWTON_COEFFICIENTS:
        options |= {"solver": "newton-cholesky"}
    else:
        options |= {"max_iter": 1_000}
    return linear_model.LogisticRegression(**options)


def _l1_options(l1_ratio: float, classes: int, seed: int) -> dict[str, Any]:
    if _HAS_ALPHA:  # that version picks a suitable solver itself
        return {"l1_ratio": l1_ratio}
    options: dict[str, Any] = {"l1_ratio": l1_ratio, "solver": "saga", "max_iter": 1_000, "random_state": seed}
    if (classes, l1_ratio) == (2, 1):
        # liblinear penalises the intercept, but hardly when the constant is large.
        options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 10.0, "random_state": seed}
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
