"""What it costs to fit each step and model once, in roughly milliseconds on one core.

Each formula is the algorithm's complexity, with coefficients that were fitted roughly to timings. They only decide how
much is cut from a large replay, so an error by a factor of three does no harm.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb, log2, sqrt
from typing import Any

from colsel_lint.experiments.estimators.filter_selection import MOST_COLUMNS_FOR_NEIGHBOUR_INFORMATION
from colsel_lint.experiments.estimators.model_based_selection import MOST_ELIMINATION_ROUNDS
from colsel_lint.experiments.stepwise_subsets import MOST_SUBSETS, subset_count
from colsel_lint.plan.methods.class_params import InnerEstimator
from colsel_lint.plan.procedure import Step

# scikit-learn's checks of its input, for each step of a pipeline.
OVERHEAD_ON_ARRAYS = 1.0
OVERHEAD_ON_FRAMES = 6.0
TYPICAL_SELECTION = 40  # columns that a wrapper or an embedded selector keeps, where nothing says how many
INNER_FITS = 30  # of a class that cross-validates by itself
FEATURE_ENGINE_PER_COLUMN = 0.5  # its selectors work through a frame column by column

_PER_CELL = {"spearman": 8e-5, "chi2": 1e-4, "information_value": 1e-4, "woe": 8e-5, "drop_redundant": 3e-4}
_USUAL_PER_CELL = 2e-5
# For each parameter of the short names, what libraries call it.
_SYNONYMS = {
    "k": ("k", "n_features_to_select", "n_components", "max_features"),
    "trees": ("n_estimators", "iterations", "max_iter"),
    "max_depth": ("max_depth", "depth"),
}

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Size:
    rows: int
    width: int
    classes: int  # 0 for a numeric target
    candidates: int = 1
    dummies: int = 0  # columns that encoding adds
    passes_frames: bool = False  # the steps pass DataFrames on, and not arrays


def costs_of_steps(steps: Sequence[Step], size: Size, shuffled: bool = False) -> list[float]:
    """One for each step, on the rows and columns that the steps before it leave."""
    overhead = OVERHEAD_ON_FRAMES if size.passes_frames else OVERHEAD_ON_ARRAYS
    costs = []
    for step in steps:
        settings = _typical_settings(step)
        if shuffled and step.method in ("forward", "stepwise") and not settings.get("k"):
            settings["k"] = 2 + size.width // 5  # about what chance lets in
        if step.method in ("target_encode", "woe"):
            size = replace(size, dummies=0)
        encoded = Size(size.rows, size.width + size.dummies, size.classes)
        reading = encoded.rows * encoded.width * _PER_CELL.get(step.method, _USUAL_PER_CELL)
        if step.is_class:
            fitting = _cost_of_class(step, settings, encoded)
        else:
            fitting = _cost_of_short_name(step.method, settings, encoded)
        costs.append(reading + fitting + overhead)
        size = _size_after(step, settings, size)
    return costs


def _size_after(step: Step, settings: Settings, size: Size) -> Size:
    if step.resamples:
        return replace(size, rows=2 * size.rows)
    if step.name == "PolynomialFeatures":
        # The limits only keep the arithmetic quick; either is far past what is measured.
        degree = min(settings.get("degree") or 2, 100)
        return replace(size, width=min(comb(size.width + size.dummies + degree, degree), 10**12))
    if step.selects or step.method == "pca":
        typical = TYPICAL_SELECTION if step.spec.kind in ("wrapper", "embedded") else size.width
        return replace(size, width=min(size.width, settings.get("k") or typical))
    return size


def _typical_settings(step: Step) -> dict[str, Any]:
    """A short name's parameters, with the middle value of each that is searched.

    For a class: its whole-number parameters, with the largest value of each, also under the short names' words.
    """
    if not step.is_class:
        return dict(step.parameters) | {name: values[len(values) // 2] for name, values in step.search.items()}
    numbers = dict(sorted(_whole_numbers([*step.parameters.items(), *step.search.items()])))
    translated = {}
    for ours, synonyms in _SYNONYMS.items():
        given = [name for name in synonyms if name in numbers]
        if given:
            translated[ours] = numbers[given[0]]
    if "n_estimators" not in numbers and step.spec.kind != "tree":
        translated.pop("trees", None)  # max_iter is a limit that few fits reach
    if "CatBoost" in step.name:
        translated.setdefault("trees", 1_000)
    return numbers | translated


def _whole_numbers(parameters: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, int]]:
    for name, value in parameters:
        if isinstance(value, InnerEstimator):
            yield from _whole_numbers(value.params)
        elif isinstance(value, tuple):
            yield from _whole_numbers((name, each) for each in value)
        elif type(value) is int and value > 0:
            yield name, value


def _cost_of_class(step: Step, settings: Settings, size: Size) -> float:
    rows, width, name = size.rows, size.width, step.name
    holds_model = "estimator" in step.first_values or name.startswith("RFE")
    if step.selects and (holds_model or name == "SequentialFeatureSelector"):
        return _selector_with_model(name, settings, size)
    if "mutual_info" in str(step.parameters.get("score_func")):
        return _neighbour_information(size)
    if step.selects and str(step.path).startswith("feature_engine."):
        return width * FEATURE_ENGINE_PER_COLUMN
    if name.startswith(("GaussianProcess", "Kernel")):
        return 5 + rows**3 * 2e-7 + rows**2 * width * 1e-6
    if name.startswith("MLP"):
        return 200 * (0.3 + rows * (width + 100) * 1.5e-5)
    # Like a regression forest, these trees try every column at each split.
    if name.startswith("GradientBoosting"):
        return _forest({"max_depth": 3, **settings}, replace(size, classes=0)) * max(size.classes - 1, 1)
    if name.startswith("DecisionTree"):
        return _forest({**settings, "trees": 1}, replace(size, classes=0))
    if name == "RidgeCV":
        return 4 * _linear_model(rows, width, 0)
    if step.method == "other" and step.spec.kind != "other":  # an unknown model counts as a forest, all else as cheap
        return 0.0
    cost = _cost_of_short_name(step.method, {"alpha": 1, **settings}, size)
    return cost * INNER_FITS if name.endswith("CV") else cost


def _selector_with_model(name: str, settings: Settings, size: Size) -> float:
    if "trees" in settings:
        one_fit = _forest(settings, size)
    else:
        one_fit = 1 + _linear_model(size.rows, min(size.width, TYPICAL_SELECTION), size.classes)
    if name == "SelectFromModel":
        return one_fit
    if name == "RFE":
        return one_fit * size.width
    if name == "SequentialFeatureSelector":  # five folds for each column in each round
        return 5 * one_fit * size.width * min(settings.get("k") or size.width / 2, size.width)
    return 6 * one_fit * size.width  # five folds and a last fit, for each column


def _cost_of_short_name(method: str, settings: Settings, size: Size) -> float:
    rows, width, k = size.rows, size.width, settings.get("k")
    match method:
        case "ols" | "logistic" | "ridge":
            return _linear_model(rows, width, size.classes)
        case "poisson" | "negative_binomial" | "gamma":
            return 5 * _linear_model(rows, width, 2)
        case "cox":
            return 20 + rows * (0.3 + width**2 * 1e-4)
        case "lasso" | "elastic_net":  # without `alpha`, it is found by bisection
            return _lasso(size) * (1 if settings.get("alpha") is not None else 7)
        case "lasso_cv":
            return _lasso(size) * 60
        case "pca":
            return rows * width * min(rows, width) * 3e-7 + min(rows, width) ** 3 * 3e-7
        case "mutual_info" if width <= MOST_COLUMNS_FOR_NEIGHBOUR_INFORMATION:
            return _neighbour_information(size)
        case "mutual_info":
            return rows * width * 1e-4
        case "mrmr":
            return 3 + (k or 10) * rows * width * 2e-6
        case "forward" | "stepwise" | "backward":
            return _stepwise(method, k, size)
        case "rfe":
            rounds = min(max(width - (k or width // 2), 0), MOST_ELIMINATION_ROUNDS)
            return rounds * (2 + _linear_model(rows, width * 0.6, size.classes))
        case "exhaustive":
            subsets = subset_count(min(width, 1_000), k)
            refits = 3 * (k or min(width, 16)) * _linear_model(rows, k or 8, size.classes)
            return refits + (subsets * 5e-3 if subsets <= MOST_SUBSETS else 0)
        case "knn":
            return 3 + rows**2 * (width * 2e-8 + 2e-6)
        case "svm":
            return 2 + rows**2 * (width * 1e-6 + 3e-5) + (100 if settings.get("kernel") == "linear" else 0)
        case "random_forest" | "tree_importance" | "other":
            return _forest(settings, size)
        case "gradient_boosting":
            return _boosting(settings, size)
        case "target_encode" | "woe":
            return 3 + width * 0.08
        case "drop_redundant":
            return 100 + width * 2
    return 0.0


def _linear_model(rows: int, columns: float, classes: int) -> float:
    rank = min(rows, columns)
    cross_products = rows * columns * rank * 4e-8
    if not classes:
        return 0.5 + 3 * cross_products + rows * columns * 5e-6 + rank**3 * 3e-8
    equations = classes - 1
    newton_step = rows * equations * (rank**2 * equations * 4e-8 + rank * 6e-6 + 6e-5)
    return 2 + cross_products + 7 * newton_step


def _lasso(size: Size) -> float:
    per_cell = {0: 2e-5, 2: 1e-4}.get(size.classes, 4e-4 * size.classes)
    return 2 + size.rows * size.width * per_cell


def _neighbour_information(size: Size) -> float:
    return size.width * (2 + size.rows * 4e-3)


def _forest(settings: Settings, size: Size) -> float:
    columns_tried = sqrt(size.width) if size.classes else size.width
    full_depth = log2(size.rows + 2)
    depth = min(settings.get("max_depth") or full_depth, full_depth)
    one_tree = 1.2 + size.rows * depth * columns_tried * 4e-5
    return float((settings.get("trees") or 100) * one_tree)


def _boosting(settings: Settings, size: Size) -> float:
    leaves = min(2 ** min(settings.get("max_depth") or 5, 5), size.rows / 20 + 1)
    one_tree = 0.4 + leaves * (0.04 + size.width * 1e-3) + size.rows * (size.width * 2e-6 + 8e-5)
    trees_in_a_round = size.classes if size.classes > 2 else 1
    binning = size.width * 0.3
    return float(binning + (settings.get("trees") or 100) * trees_in_a_round * one_tree)


def _stepwise(method: str, k: int | None, size: Size) -> float:
    rows, width = size.rows, size.width
    if method == "backward":
        rounds = max(width - (k or 0), 1)
        mean_terms = 0.6 * width
    else:
        rounds = min(width, k or 10 + width // 6, 150, rows)
        mean_terms = 0.6 * rounds
    if size.classes:
        score_tests = rows * width * (size.classes - 1) * (mean_terms * 8e-8 + 3e-6)
        return rounds * (_linear_model(rows, mean_terms, size.classes) + score_tests)
    one_round = 0.5 + min(rows, 2 * width) * width * (mean_terms * 1e-7 + 3e-6)
    return _linear_model(rows, min(width, rows), 0) + rounds * one_round
