"""The plan's models. Each has a scikit-learn recipe; the plain linear ones are fitted in numpy, to the same result."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from colsel_lint.experiments import linear
from colsel_lint.experiments.design import Design, Encoder, Target, centre_and_scale
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Floats

TREES = ("random_forest", "gradient_boosting")
# Not a method of plans: ridge on standardized columns, which the overview compares with. For a number its penalty is
# tuned on the training rows.
TUNED_RIDGE = "tuned_ridge"
MOST_NEWTON_WEIGHTS = 1200
_LIBLINEAR = Lock()  # it draws from one generator for the whole process, so threads would change its results


@dataclass(frozen=True)
class Recipe:
    """A scikit-learn estimator, in words."""

    module: str
    name: str
    arguments: dict[str, Any]

    def build(self) -> Any:
        return getattr(import_module(self.module), self.name)(**self.arguments)

    def fit(self, x: Floats, y: Floats) -> Any:
        with _LIBLINEAR if self.arguments.get("solver") == "liblinear" else nullcontext():
            return self.build().fit(x, y)


def recipe(method: str, parameters: Mapping[str, Any], classes: int, seed: int) -> Recipe:
    """`classes` is 0 for a numeric target."""
    role, get = "Classifier" if classes else "Regressor", parameters.get
    if method == "knn":
        return Recipe("sklearn.neighbors", f"KNeighbors{role}", {"n_neighbors": get("k")})
    if method == "svm":
        arguments = {"C": get("C"), "kernel": get("kernel"), "max_iter": 200_000}
        return Recipe("sklearn.svm", "SVC" if classes else "SVR", arguments | ({"break_ties": True} if classes else {}))
    if method == "random_forest":
        arguments = {"n_estimators": get("trees"), "max_depth": get("max_depth"), "random_state": seed}
        return Recipe("sklearn.ensemble", f"RandomForest{role}", arguments)
    if method == "gradient_boosting":
        arguments = {"max_iter": get("trees"), "max_depth": get("max_depth"), "learning_rate": get("learning_rate")}
        arguments |= {"early_stopping": False, "random_state": seed}
        return Recipe("sklearn.ensemble", f"HistGradientBoosting{role}", arguments)
    if method == "other":
        raise CannotMeasure('a model declared as "other" cannot be replayed')
    return Recipe("sklearn.linear_model", *_linear_recipe(method, parameters, classes, seed))


def _linear_recipe(method: str, parameters: Mapping[str, Any], classes: int, seed: int) -> tuple[str, dict[str, Any]]:
    alpha, l1_ratio = parameters.get("alpha") or 0.0, _l1_ratio(method, parameters)
    if not classes:
        if method == "logistic":
            raise CannotMeasure("logistic regression needs a target with classes")
        if not alpha:
            return "LinearRegression", {}
        if method == "elastic_net":
            return "ElasticNet", {"alpha": alpha, "l1_ratio": l1_ratio}
        return method.capitalize(), {"alpha": alpha}
    if method == "ols":
        return "RidgeClassifier", {"alpha": 1e-8}
    strength = {"C": 1 / alpha if alpha else 1e8}
    if not l1_ratio:
        return "LogisticRegression", strength | {"solver": "newton-cholesky", "tol": 1e-8}
    # liblinear penalises the intercept, but hardly when the constant is large.
    solver = {"solver": "liblinear", "intercept_scaling": 10.0} if (classes, l1_ratio) == (2, 1) else {"solver": "saga"}
    return "LogisticRegression", strength | solver | {"l1_ratio": l1_ratio, "random_state": seed}


def _l1_ratio(method: str, parameters: Mapping[str, Any]) -> float:
    return float(parameters.get("l1_ratio", method == "lasso")) if parameters.get("alpha") else 0.0


@dataclass(frozen=True)
class Model:
    # Numbers; or for classes one column each, whose largest is the class predicted.
    predict: Callable[[Design], Floats]
    probabilities: bool = False
    used: tuple[str, ...] | None = None  # for a sparse model, the columns with a weight


def fit_model(method: str, parameters: Mapping[str, Any], design: Design, target: Target, seed: int) -> Model:
    plan = recipe("ridge" if method == TUNED_RIDGE else method, parameters, target.classes, seed)
    encoder = Encoder(design, fill=method not in TREES)
    x = encoder(design)
    present, codes = np.unique(target.codes, return_inverse=True) if target.classes else (target.codes, target.codes)
    if not x.shape[1] or (target.classes and len(present) == 1):
        mean = np.bincount(target.codes, minlength=target.classes) / len(x) if target.classes else target.values.mean()
        return Model(lambda other: np.full((len(other.values), *np.shape(mean)), mean), probabilities=True, used=())
    centre, scale = centre_and_scale(x) if method == TUNED_RIDGE else (None, None)

    def numbers(other: Design) -> Floats:
        return encoder(other) if centre is None or scale is None else (encoder(other) - centre) / scale

    alpha = parameters.get("alpha") or 0.0
    if method == TUNED_RIDGE:
        x = numbers(design)
        alpha = alpha if target.classes else linear.best_ridge_alpha(x, target.values)
    used, probabilities = None, bool(target.classes) and method not in ("ols", "svm")
    plain = method in ("ols", "logistic", "ridge", TUNED_RIDGE)
    if plain and not probabilities:
        weights = linear.least_squares(x, np.eye(len(present))[codes] if target.classes else target.indicators(), alpha)
        predict = _linear(weights, lambda sums: sums if target.classes else sums[:, 0])
    elif plain and min(x.shape) * (len(present) - 1) <= MOST_NEWTON_WEIGHTS:
        predict = _linear(linear.logistic(x, codes, len(present), alpha), linear.class_probabilities)
    else:
        if plain:  # too many weights for Newton's method
            plan = Recipe(plan.module, plan.name, {"C": plan.arguments["C"], "max_iter": 200})
        fitted = plan.fit(x, target.values)
        predict = _predictor(fitted, bool(target.classes))
        if _l1_ratio(method, parameters):
            used = tuple(design.names[np.unique(encoder.owners[np.atleast_2d(fitted.coef_).any(axis=0)])])

    def for_every_class(other: Design) -> Floats:
        scores = predict(numbers(other))
        if not target.classes or len(present) == target.classes:
            return scores
        padded = np.full((len(scores), target.classes), 0.0 if probabilities else scores.min() - 1)
        padded[:, present] = scores
        return padded

    return Model(for_every_class, probabilities, used)


def _linear(weights: Floats, link: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    return lambda x: link(x @ weights[1:] + weights[0])


def _predictor(fitted: Any, classes: bool) -> Callable[[Floats], Floats]:
    def decisions(x: Floats) -> Floats:
        scores: Floats = fitted.decision_function(x)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores

    predict: Callable[[Floats], Floats] = getattr(fitted, "predict_proba", decisions) if classes else fitted.predict
    return predict
