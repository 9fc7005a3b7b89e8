"""How much work a replay is, estimated from counts alone, so that every machine makes the same cuts.

The unit is roughly a millisecond on one core. The formulas were fitted by eye to timings; a factor of three is no harm.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb, log2, sqrt
from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise import MOST_SUBSETS, subset_count
from colsel_lint.plan.methods.class_params import InnerEstimator
from colsel_lint.plan.procedure import Step

SCORES_BUDGET = 20_000  # the declared and the corrected score on one set of folds, with the fewest shuffles
REPEATS_BUDGET = 8_000  # further sets of folds
SHUFFLES_BUDGET = 1_500
UTMOST = 6 * SCORES_BUDGET  # what is still larger after every cut is not measured
MOST_ROWS, MOST_CELLS, MOST_CANDIDATES = 50_000, 5_000_000, 100
# For the sake of time, rows are cut first, then candidates, then rows again.
FIRST_CUT_ROWS, FEWEST_CANDIDATES, FEWEST_ROWS = 2_000, 4, 800
FEWEST_ROWS_OF_WIDE_TABLE = 500
FEWEST_SHUFFLES = 3
MOST_NEIGHBOUR_INFORMATION = 2_000  # columns. scikit-learn's mutual information takes 2 ms or more for each
MOST_ELIMINATION_ROUNDS = 100

_ON_ARRAYS, _ON_FRAMES = 1.0, 6.0  # scikit-learn's checks, for each part of a pipeline
_BY_CELL = {"spearman": 8e-5, "chi2": 1e-4, "information_value": 1e-4, "woe": 8e-5, "drop_redundant": 3e-4}
# What a library's parameters are called in a plan.
_SYNONYMS = {
    "k": ("k", "n_features_to_select", "n_components"),
    "trees": ("n_estimators", "iterations", "max_iter"),
    "max_depth": ("max_depth", "depth"),
}
_INNER_FITS = 30  # of a class that cross-validates by itself


@dataclass(frozen=True)
class Size:
    rows: int
    width: int
    classes: int
    candidates: int = 1
    dummies: int = 0  # columns that encoding adds
    frames: bool = False  # the steps pass DataFrames on


@dataclass(frozen=True)
class Workload:
    parts: Sequence[Step]  # the steps, then the model
    exposed: Sequence[bool]  # for each step, whether it is declared to be fitted once for all folds
    splits: int
    inner_splits: int
    nested: bool = False
    live: bool = False  # a search object refits every step for every candidate

    def corrected(self, size: Size) -> float:
        return self._fits(size, self.splits * self._inner(size), exposed=())

    def declared(self, size: Size, shuffled: bool = False) -> float:
        return self._fits(size, self.splits * (self._inner(size) if self.nested else 1), self.exposed, shuffled)

    def selection(self, size: Size) -> float:
        """The steps on one set of rows, with any search."""
        if size.candidates > 1:
            return self._fits(size, self.inner_splits + 1, exposed=())
        return sum(_of_parts(self.parts, size)[:-1])

    def affordable(self, size: Size, refuse: bool = True) -> Size:
        """The most rows and candidates that the budget allows."""
        rows = min(
            size.rows, MOST_ROWS, max(MOST_CELLS // max(size.width + size.dummies, 1), FEWEST_ROWS_OF_WIDE_TABLE)
        )
        fewest = size.candidates if self.live else FEWEST_CANDIDATES  # a user's own search is not thinned
        size = replace(size, rows=rows, candidates=min(size.candidates, max(MOST_CANDIDATES, fewest)))
        while self._total(size) > SCORES_BUDGET:
            if size.rows > FIRST_CUT_ROWS:
                size = replace(size, rows=max(_fewer(size.rows), FIRST_CUT_ROWS))
            elif size.candidates > fewest:
                size = replace(size, candidates=size.candidates - 1)
            elif size.rows > FEWEST_ROWS:
                size = replace(size, rows=max(_fewer(size.rows), FEWEST_ROWS))
            elif refuse and self._total(size) > UTMOST:
                raise CannotMeasure(f"the replay would be too large, even on {size.rows:,} rows")
            else:
                break
        return size

    def affordable_repeats(self, size: Size, wanted: int, asked_for: bool = False) -> int:
        once = self.corrected(size) + self.declared(size)
        return min(wanted, 1 + int((UTMOST if asked_for else REPEATS_BUDGET) / once))

    def _inner(self, size: Size) -> int:
        return min(self.inner_splits, 10) if size.candidates > 1 else 1

    def _total(self, size: Size) -> float:
        # A costly shuffle is scored on one fold, unless a search needs them all.
        shuffle = self.declared(size) if size.candidates > 1 else self._fits(size, 1, self.exposed, shuffled=True)
        return self.declared(size) + self.corrected(size) + FEWEST_SHUFFLES * shuffle

    def _fits(self, size: Size, splits: int, exposed: Sequence[bool], shuffled: bool = False) -> float:
        """A step is refitted for each split or candidate only from the first that depends on it."""
        total, per_split, per_candidate = 0.0, False, self.live
        for index, (part, cost) in enumerate(zip(self.parts, _of_parts(self.parts, size, shuffled), strict=True)):
            per_split |= index >= len(exposed) or not exposed[index]
            per_candidate |= part.candidates > 1
            total += cost * (splits if per_split else 1) * (size.candidates if per_candidate else 1)
        return total


def _fewer(rows: int) -> int:
    """A fifth fewer, in round hundreds."""
    return rows * 4 // 5 // 100 * 100


def _of_parts(parts: Sequence[Step], size: Size, shuffled: bool = False) -> list[float]:
    """What it costs to fit each step, and the model, once."""
    costs, rows, width, dummies = [], size.rows, size.width, size.dummies
    for part in parts:
        settings = _typical_settings(part)
        if shuffled and part.method in ("forward", "stepwise") and not settings.get("k"):
            settings["k"] = 2 + width // 5  # about what chance lets in
        if part.method in ("target_encode", "woe"):
            dummies = 0
        cost = rows * (width + dummies) * _BY_CELL.get(part.method, 2e-5)
        cost += _of_fit(part, settings, Size(rows, width + dummies, size.classes))
        costs.append(cost + (_ON_FRAMES if size.frames else _ON_ARRAYS))
        if part.spec.kind == "resample":
            rows *= 2
        elif part.name == "PolynomialFeatures":
            degree = min(settings.get("degree") or 2, 100)
            width = min(comb(width + dummies + degree, degree), 10**12)
        elif part.selects or part.method == "pca":
            width = min(width, settings.get("k") or (40 if part.spec.kind in ("wrapper", "embedded") else width))
    return costs


def _typical_settings(part: Step) -> dict[str, Any]:
    """The part's whole-number settings under the plan's names, with the largest value of each that is searched."""
    settings = dict(part.parameters) | {name: values[len(values) // 2] for name, values in part.search.items()}
    if not part.is_class:
        return settings
    numbers = dict(sorted(_whole_numbers([*part.parameters.items(), *part.search.items()])))
    named = {ours: numbers[name] for ours, names in _SYNONYMS.items() for name in reversed(names) if name in numbers}
    if "n_estimators" not in numbers and part.spec.kind != "tree":
        named.pop("trees", None)  # max_iter is a limit that few fits reach
    if "CatBoost" in part.name:
        named.setdefault("trees", 1_000)
    return numbers | named


def _whole_numbers(settings: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, int]]:
    for name, value in settings:
        if isinstance(value, InnerEstimator):
            yield from _whole_numbers(value.params)
        elif isinstance(value, tuple):
            yield from _whole_numbers((name, each) for each in value)
        elif type(value) is int and value > 0:
            yield name, value


def _linear(rows: int, columns: float, classes: int) -> float:
    short = min(rows, columns)
    gram = rows * columns * short * 4e-8
    if not classes:
        return 0.5 + 3 * gram + rows * columns * 5e-6 + short**3 * 3e-8
    equations = classes - 1
    return 2 + gram + 7 * rows * equations * (short**2 * equations * 4e-8 + short * 6e-6 + 6e-5)


def _lasso(size: Size) -> float:
    by_cell = 2e-5 if not size.classes else 1e-4 if size.classes == 2 else 4e-4 * size.classes
    return 2 + size.rows * size.width * by_cell


def _forest(settings: Mapping[str, Any], size: Size) -> float:
    tried = sqrt(size.width) if size.classes else size.width
    depth = min(settings.get("max_depth") or 99, log2(size.rows + 2))
    return float((settings.get("trees") or 100) * (1.2 + size.rows * depth * tried * 4e-5))


def _boosting(settings: Mapping[str, Any], size: Size) -> float:
    leaves = min(2 ** min(settings.get("max_depth") or 5, 5), size.rows / 20 + 1)
    tree = 0.4 + leaves * (0.04 + size.width * 1e-3) + size.rows * (size.width * 2e-6 + 8e-5)
    return float(size.width * 0.3 + (settings.get("trees") or 100) * (size.classes if size.classes > 2 else 1) * tree)


def _stepwise(method: str, k: int | None, size: Size) -> float:
    rows, width = size.rows, size.width
    steps = max(width - (k or 0), 1) if method == "backward" else min(width, k or 10 + width // 6, 150, rows)
    inside = 0.6 * (width if method == "backward" else steps)
    if size.classes:
        return steps * (
            _linear(rows, inside, size.classes) + rows * width * (size.classes - 1) * (inside * 8e-8 + 3e-6)
        )
    return _linear(rows, min(width, rows), 0) + steps * (0.5 + min(rows, 2 * width) * width * (inside * 1e-7 + 3e-6))


def _of_fit(part: Step, settings: Mapping[str, Any], size: Size) -> float:
    if not part.is_class:
        return _of_method(part.method, settings, size)
    rows, width, name = size.rows, size.width, part.name
    inner = _forest(settings, size) if "trees" in settings else _linear(rows, min(width, 40), size.classes) + 1
    if name == "SequentialFeatureSelector":
        return 5 * inner * width * min(settings.get("k") or width / 2, width)
    if part.selects and ("estimator" in {**part.parameters, **part.search} or name.startswith("RFE")):
        return inner * (1 if name == "SelectFromModel" else width) * (1 if name in ("RFE", "SelectFromModel") else 6)
    if "mutual_info" in str(part.parameters.get("score_func")):
        return width * (2 + rows * 4e-3)
    if name.startswith(("GaussianProcess", "Kernel")):
        return 5 + rows**3 * 2e-7 + rows**2 * width * 1e-6
    if name.startswith("MLP"):
        return 200 * (0.3 + rows * (width + 100) * 1.5e-5)
    if name.startswith("GradientBoosting"):
        return _forest({"max_depth": 3, **settings}, replace(size, classes=0)) * max(size.classes - 1, 1)
    if name == "RidgeCV":
        return 4 * _linear(rows, width, 0)
    if name.startswith("DecisionTree"):
        return _forest({**settings, "trees": 1}, replace(size, classes=0))
    method = part.method if part.method != "other" or part.spec.kind == "other" else "a transformer"
    return _of_method(method, {"alpha": 1, **settings}, size) * (_INNER_FITS if name.endswith("CV") else 1)


def _of_method(method: str, settings: Mapping[str, Any], size: Size) -> float:
    rows, width, k = size.rows, size.width, settings.get("k")
    match method:
        case "ols" | "logistic" | "ridge":
            return _linear(rows, width, size.classes)
        case "poisson" | "negative_binomial" | "gamma":
            return 5 * _linear(rows, width, 2)
        case "cox":
            return 20 + rows * (0.3 + width**2 * 1e-4)
        case "lasso" | "elastic_net":
            return _lasso(size) * (1 if settings.get("alpha") is not None else 7)
        case "lasso_cv":
            return _lasso(size) * 60
        case "pca":
            return rows * width * min(rows, width) * 3e-7 + min(rows, width) ** 3 * 3e-7
        case "mutual_info":
            return width * (2 + rows * 4e-3) if width <= MOST_NEIGHBOUR_INFORMATION else rows * width * 1e-4
        case "mrmr":
            return 3 + (k or 10) * rows * width * 2e-6
        case "forward" | "stepwise" | "backward":
            return _stepwise(method, k, size)
        case "rfe":
            rounds = min(max(width - (k or width // 2), 0), MOST_ELIMINATION_ROUNDS)
            return rounds * (2 + _linear(rows, width * 0.6, size.classes))
        case "exhaustive":
            subsets = subset_count(min(width, 1_000), k)
            refits = 3 * (k or min(width, 16)) * _linear(rows, k or 8, size.classes)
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
