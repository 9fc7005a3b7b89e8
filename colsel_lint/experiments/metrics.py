"""What each of scikit-learn's scorer names measures, and how its values are written."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.words import number, score

_LABELS = {"r2": "R²", "roc_auc": "AUC", "f1": "F1"}
_FOR_NUMBERS = ("r2", "explained_variance", "error", "deviance", "concordance")
_SHARES = ("accuracy", "balanced_", "top_k", "roc_auc", "f1", "precision", "recall", "jaccard", "average_", "concord")
NEGLIGIBLE = 0.005  # a gap between two scores; for an error, as a share of it


def label(metric: str) -> str:
    return _LABELS.get(metric) or metric.replace("neg_", "negative ").replace("_", " ")


def is_for_numbers(metric: str) -> bool:
    return any(part in metric for part in _FOR_NUMBERS)


def show(metric: str, value: float) -> str:
    """Errors are in the target's units, so they get significant digits."""
    return number(value) if metric.startswith("neg_") else score(value)


def negligible(metric: str, one: float, other: float) -> bool:
    unit = abs(other) if metric.startswith("neg_") else 1.0
    return abs(one - other) <= NEGLIGIBLE * unit or show(metric, one) == show(metric, other)


def spread(scores: Sequence[float] | Floats) -> float:
    known = np.asarray(scores)[np.isfinite(scores)]
    return float(known.std(ddof=1)) if len(known) > 1 else np.nan


def bounds(metric: str) -> tuple[float, float]:
    """The lowest and the highest score that there can be."""
    if metric.startswith("neg_"):
        return -np.inf, 0.0
    if metric.startswith(_SHARES):
        return 0.0, 1.0
    if metric == "matthews_corrcoef":
        return -1.0, 1.0
    return -np.inf, 1.0 if metric.startswith(("r2", "d2_", "explained_variance")) else np.inf


def depends_on_positive_class(metric: str) -> bool:
    return metric in ("f1", "precision", "recall", "jaccard", "average_precision") or "likelihood_ratio" in metric
