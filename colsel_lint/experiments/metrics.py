"""What each of scikit-learn's scorer names measures, and how its values are written."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.words import number, score

# Two scores this close are reported as equal. For an error, it is a share of the error.
NEGLIGIBLE_GAP = 0.005

_LABELS = {"r2": "R²", "d2": "D²", "roc_auc": "AUC", "f1": "F1"}
_FOR_NUMBERS = ("r2", "explained_variance", "error", "deviance", "concordance")  # parts of scorer names
_FROM_ZERO_TO_ONE = (  # beginnings of scorer names
    *("accuracy", "balanced_accuracy", "top_k_accuracy", "roc_auc", "average_precision"),
    *("f1", "fbeta", "precision", "recall", "jaccard", "concordance"),
)
_AT_MOST_ONE = ("r2", "d2", "explained_variance")
_OF_ONE_CLASS = (
    *("f1", "precision", "recall", "jaccard", "average_precision"),
    *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
)


def label(metric: str) -> str:
    return _LABELS.get(metric) or metric.replace("neg_", "negative ").replace("_", " ")


def is_for_numbers(metric: str) -> bool:
    return any(part in metric for part in _FOR_NUMBERS)


def is_error(metric: str) -> bool:
    """scikit-learn negates errors and losses, so that a higher score is always better."""
    return metric.startswith("neg_")


def depends_on_positive_class(metric: str) -> bool:
    return metric in _OF_ONE_CLASS


def show(metric: str, value: float) -> str:
    """Errors are in the target's units, so they get significant digits."""
    return number(value) if is_error(metric) else score(value)


def is_negligible(metric: str, one: float, other: float) -> bool:
    """Whether the gap between two scores is too small to matter, or to show in their printed digits."""
    unit = abs(other) if is_error(metric) else 1.0
    return abs(one - other) <= NEGLIGIBLE_GAP * unit or show(metric, one) == show(metric, other)


def standard_deviation(scores: Sequence[float] | Floats) -> float:
    """Of the scores that are defined. NaN if there are fewer than two."""
    defined = np.asarray(scores)[np.isfinite(scores)]
    return float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def bounds(metric: str) -> tuple[float, float]:
    """The lowest and the highest score that there can be."""
    if is_error(metric):
        return -np.inf, 0.0
    if metric.startswith(_FROM_ZERO_TO_ONE):
        return 0.0, 1.0
    if metric == "matthews_corrcoef":
        return -1.0, 1.0
    if metric.startswith(_AT_MOST_ONE):
        return -np.inf, 1.0
    return -np.inf, np.inf
