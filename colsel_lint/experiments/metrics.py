"""Scores under scikit-learn's scorer names. The usual ones are worked out here, the rest by scikit-learn."""

from collections.abc import Callable, Sequence

import numpy as np

from colsel_lint.experiments.design import Target
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.association import varies
from colsel_lint.stats.prediction import area_under_curve, r_squared
from colsel_lint.words import fixed, number

_LABELS = {"r2": "R²", "roc_auc": "AUC", "f1": "F1"}
_FOR_NUMBERS = ("r2", "explained_variance", "error", "deviance")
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


def show(metric: str, value: float, decimals: int = 2) -> str:
    """Errors are in the target's units, so they get significant digits; scores near 1 get decimals."""
    if metric.startswith("neg_") or abs(value) >= 100:
        return number(value, decimals + 1)
    return fixed(value, decimals)


def differs(metric: str, first: Sequence[float], second: Sequence[float], error: float) -> bool:
    """Whether a gap between mean scores is both worth telling and beyond twice its standard error."""
    return not negligible(metric, first, second) and not abs(np.nanmean(first) - np.nanmean(second)) <= 2 * error


def negligible(metric: str, first: Sequence[float], second: Sequence[float]) -> bool:
    one, other = float(np.nanmean(first)), float(np.nanmean(second))
    unit = abs(other) if metric.startswith("neg_") else 1.0
    return abs(one - other) <= 0.005 * unit or show(metric, one) == show(metric, other)


def spread(scores: Sequence[float] | Floats) -> float:
    known = np.asarray(scores)[np.isfinite(scores)]
    return float(known.std(ddof=1)) if len(known) > 1 else np.nan


def paired_error(first: Sequence[float], second: Sequence[float]) -> float:
    """The standard error of the mean gap between two sets of scores on the same folds."""
    gaps = np.subtract(first, second)
    return spread(gaps) / float(np.sqrt(max(np.isfinite(gaps).sum(), 1)))
