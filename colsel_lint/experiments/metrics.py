"""Scores under scikit-learn's scorer names. The usual ones are worked out here, the rest by scikit-learn."""

from collections.abc import Callable, Sequence

import numpy as np

from colsel_lint import words
from colsel_lint.experiments.design import Target
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.association import varies
from colsel_lint.stats.prediction import area_under_curve, r_squared
from colsel_lint.words import number

_LABELS = {"r2": "R²", "roc_auc": "AUC", "f1": "F1"}
_FOR_NUMBERS = ("r2", "explained_variance", "error", "deviance", "concordance")
_SHARES = ("accuracy", "balanced_", "top_k", "roc_auc", "f1", "precision", "recall", "jaccard", "average_", "concord")
NEGLIGIBLE = 0.005  # a gap between two scores; for an error, as a share of it
_NEED_PROBABILITIES = ("log_loss", "brier", "roc_auc_ov")


def label(metric: str) -> str:
    return _LABELS.get(metric) or metric.replace("neg_", "negative ").replace("_", " ")


def is_for_numbers(metric: str) -> bool:
    return any(part in metric for part in _FOR_NUMBERS)


def _r2(y: Floats, predicted: Floats) -> float:
    return r_squared(y, predicted) if varies(y) else np.nan


def _auc(y: Floats, scores: Floats) -> float:
    return area_under_curve(scores[:, 1], y == 1) if varies(y) else np.nan


def _balanced_accuracy(y: Floats, scores: Floats) -> float:
    sizes = np.bincount(y.astype(int))
    return float((np.bincount(y.astype(int), scores.argmax(axis=1) == y)[sizes > 0] / sizes[sizes > 0]).mean())


def _log_loss(y: Floats, probabilities: Floats) -> float:
    return float(np.log(probabilities[np.arange(len(y)), y.astype(int)].clip(np.finfo(float).eps)).mean())


_SCORERS: dict[str, Callable[[Floats, Floats], float]] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda y, predicted: -float(((y - predicted) ** 2).mean()),
    "neg_root_mean_squared_error": lambda y, predicted: -float(np.sqrt(((y - predicted) ** 2).mean())),
    "neg_mean_absolute_error": lambda y, predicted: -float(np.abs(y - predicted).mean()),
    "accuracy": lambda y, scores: float((scores.argmax(axis=1) == y).mean()),
    "balanced_accuracy": _balanced_accuracy,
    "roc_auc": _auc,
    "neg_log_loss": _log_loss,
}


def score(metric: str, target: Target, predicted: Floats, probabilities: bool) -> float:
    """NaN where these rows give no score, as for an AUC on one class."""
    if is_for_numbers(metric) == bool(target.classes):
        raise CannotMeasure(f"the metric {metric} is not for a {'class' if target.classes else 'numeric'} target")
    if not probabilities and any(part in metric for part in _NEED_PROBABILITIES):
        raise CannotMeasure(f"the metric {metric} needs probabilities, which this model does not give")
    if metric == "roc_auc" and target.classes > 2:
        raise CannotMeasure("roc_auc is for two classes; use roc_auc_ovr")
    if metric in _SCORERS:
        return _SCORERS[metric](target.values, predicted)
    from colsel_lint.experiments.scorers import by_scikit_learn

    return by_scikit_learn(metric, target, predicted)


def show(metric: str, value: float) -> str:
    """Errors are in the target's units, so they get significant digits."""
    return number(value) if metric.startswith("neg_") else words.score(value)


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
