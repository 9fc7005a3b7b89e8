"""How much work a replay is, estimated from counts alone, so that every machine makes the same cuts.

The unit is roughly a millisecond on one core.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import log2, sqrt
from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.wrappers import MOST_SUBSETS, ONE_AT_A_TIME, subset_count
from colsel_lint.plan.procedure import Step

SCORES_BUDGET = 20_000  # the declared and the honest score, with the fewest shuffles
REPEATS_BUDGET = 2_500  # each set of repeats: shuffles, sample splits, permuted columns
MOST_ROWS, MOST_CELLS, MOST_CANDIDATES = 50_000, 5_000_000, 100
FEWEST_ROWS = 800  # that a table is cut to for the sake of time
FEWEST_SHUFFLES, MOST_SHUFFLES = 3, 200
LIVE_OVERHEAD = 5  # scikit-learn's checks, for each part of a user's pipeline
_BY_CELL = {"spearman": 8e-5, "chi2": 1e-4, "mutual_info": 1e-4, "woe": 8e-5, "drop_redundant": 3e-4}


@dataclass(frozen=True)
class Size:
    rows: int
    width: int  # encoded columns
    classes: int
    candidates: int = 1


def repeats(cost: float, fewest: int, most: int) -> int:
    return max(fewest, min(most, int(REPEATS_BUDGET / max(cost, 0.01))))


def of_parts(parts: Sequence[Step], size: Size, shuffled: bool = False) -> list[float]:
    """What it costs to fit each step, and the model, once."""
    costs, rows, width = [], size.rows, size.width
    for part in parts:
        searched = {name: values[len(values) // 2] for name, values in part.search.items()}
        parameters: dict[str, Any] = {**part.parameters, **searched}
        if shuffled and part.method in ("forward", "stepwise") and not parameters.get("k"):
            parameters["k"] = 2 + width // 5  # about what chance lets in
        method = "lasso_step" if part.method == "lasso" and part.selects else part.method
        costs.append(0.15 + rows * width * _BY_CELL.get(method, 2e-5) + _fit(method, parameters, rows, width, size))
        if method == "oversample":
            rows *= 2
        elif part.selects or method == "pca":
            width = min(width, parameters.get("k") or (40 if part.spec.kind in ("wrapper", "embedded") else width))
    return costs


def of_fits(
    parts: Sequence[Step], size: Size, folds: int, leaky: Sequence[bool], shuffled: bool = False, live: bool = False
) -> float:
    """One pass over folds and candidates. A plan's steps are refitted only from the first that depends on them."""
    total, per_fold, per_candidate, per_shuffle = 0.0, False, live, live or not shuffled
    for index, (part, cost) in enumerate(zip(parts, of_parts(parts, size, shuffled), strict=True)):
        per_fold |= index >= len(leaky) or not leaky[index]
        per_candidate |= part.candidates > 1
        per_shuffle |= part.spec.sees_target
        total += (
            (cost + live * LIVE_OVERHEAD)
            * (folds if per_fold else 1)
            * (size.candidates if per_candidate else 1)
            * per_shuffle
        )
    return total


def affordable(parts: Sequence[Step], size: Size, folds: int, leaky: Sequence[bool], nested: bool, live: bool) -> Size:
    """The most rows and candidates that the budget allows."""

    def total(size: Size) -> float:
        inner = min(folds, 10) if size.candidates > 1 else 1
        declared = of_fits(parts, size, folds * (inner if nested else 1), leaky, live=live)
        # A costly shuffle is scored on one fold, unless a search needs them all.
        shuffle = declared if size.candidates > 1 else of_fits(parts, size, 1, leaky, shuffled=True, live=live)
        return declared + FEWEST_SHUFFLES * shuffle + of_fits(parts, size, folds * inner, (), live=live)

    rows = min(size.rows, MOST_ROWS, max(MOST_CELLS // max(size.width, 1), 500))
    size = replace(size, rows=rows, candidates=size.candidates if live else min(size.candidates, MOST_CANDIDATES))
    fewest = size.candidates if live else 4  # a user's own search is not thinned
    while total(size) > SCORES_BUDGET:
        if size.rows > 2000 or (size.candidates <= fewest and size.rows > FEWEST_ROWS):
            cut = max(size.rows * 4 // 5 // 100 * 100, 2000 if size.rows > 2000 else FEWEST_ROWS)
            size = replace(size, rows=cut)
        elif size.candidates > fewest:
            size = replace(size, candidates=size.candidates - 1)
        elif total(size) > 6 * SCORES_BUDGET:
            raise CannotMeasure(f"the replay would be too large, even on {size.rows:,} rows")
        else:
            break
    return size


def of_linear(rows: int, columns: float, classes: int) -> float:
    short, outcomes = min(rows, columns), classes - 1
    gram = rows * columns * short * 4e-8
    if not classes:
        return 0.1 + gram + rows * columns * 5e-6 + short**3 * 3e-8
    return 0.8 + gram + 7 * rows * outcomes * (short**2 * outcomes * 4e-8 + short * 6e-6 + 6e-5)


def _fit(method: str, parameters: Mapping[str, Any], rows: int, width: int, size: Size) -> float:
    k, trees, outcomes = parameters.get("k"), parameters.get("trees") or 100, max(size.classes - 1, 1)

    def linear(columns: float) -> float:
        return of_linear(rows, columns, size.classes)

    def sparse() -> float:
        return 2 + rows * width * (2e-5 if not size.classes else 1e-4 if size.classes == 2 else 4e-4 * size.classes)

    match method:
        case "ols" | "logistic" | "ridge":
            return linear(width)
        case "lasso" | "elastic_net":
            return sparse()
        case "lasso_step":
            fitted = min(1, 1000 / max(width, 1) + 0.05)  # the share of a wide table's columns that are tried
            return sparse() * fitted * (1 if parameters.get("alpha") else 7)
        case "pca":
            return rows * width * min(rows, width) * 8e-8 + min(rows, width) ** 3 * 3e-7
        case "forward" | "stepwise" | "backward":
            steps = max(width - (k or 0), 1) if method == "backward" else min(width, k or 10 + width // 6, 150, rows)
            inside = width * 0.6 if method == "backward" else steps * 0.6
            if size.classes:
                return steps * (linear(inside) + rows * width * outcomes * (inside * 8e-8 + 3e-6))
            return linear(min(width, rows)) + steps * (0.5 + min(rows, 2 * width) * width * (inside * 1e-7 + 3e-6))
        case "rfe":
            last = min(width, ONE_AT_A_TIME)
            return 5 * linear(width) * (width > last) + max(last - (k or width // 2), 0) * linear(last * 0.7)
        case "exhaustive":
            subsets = subset_count(min(width, 1000), k)
            return (subsets * 5e-3 if subsets <= MOST_SUBSETS else 0) + 3 * (k or min(width, 16)) * linear(k or 8)
        case "knn":
            return 3 + rows**2 * (width * 2e-8 + 2e-6)
        case "svm":
            return 2 + rows**2 * (width * 1e-6 + 3e-5) + (100 if parameters.get("kernel") == "linear" else 0)
        case "random_forest" | "tree_importance" | "other":
            tried, depth = (
                sqrt(width) if size.classes else width,
                min(parameters.get("max_depth") or 99, log2(rows + 2)),
            )
            return trees * (1.2 + rows * depth * tried * 4e-5)
        case "gradient_boosting":
            leaves = min(2 ** (parameters.get("max_depth") or 5), 31, rows / 20 + 1)
            one = 0.4 + leaves * (0.04 + width * 1e-3) + rows * (width * 2e-6 + 8e-5)
            return width * 0.3 + trees * (size.classes if size.classes > 2 else 1) * one
        case "woe":
            return width * 0.08
        case "drop_redundant":
            return 100 + width * 2
    return 0.0
