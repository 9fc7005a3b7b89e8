"""scikit-learn's scorers, told which class is the positive one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics

from colsel_lint.experiments.metrics import is_for_numbers
from colsel_lint.experiments.results import CannotMeasure

PAIRS_AT_A_TIME = 4_000_000  # bounds the memory that the concordance takes
_NEED_PROBABILITIES = ("log_loss", "brier", "roc_auc_ov")
# The scorers for two classes, with what to use for more.
_FOR_MORE_CLASSES = {
    "roc_auc": "roc_auc_ovr",
    "f1": "f1_macro",
    "precision": "precision_macro",
    "recall": "recall_macro",
    "jaccard": "jaccard_macro",
}
# The scorers that take the label 1 for the positive class unless they are told another.
_WITH_POS_LABEL: dict[str, tuple[Callable[..., float], dict[str, Any]]] = {
    "f1": (metrics.f1_score, {}),
    "precision": (metrics.precision_score, {}),
    "recall": (metrics.recall_score, {}),
    "jaccard": (metrics.jaccard_score, {}),
    "average_precision": (metrics.average_precision_score, {"response_method": ("decision_function", "predict_proba")}),
    "neg_brier_score": (metrics.brier_score_loss, {"response_method": "predict_proba", "greater_is_better": False}),
}


@dataclass(frozen=True)
class Scorer:
    metric: str
    function: Callable[..., float]  # (model, X, y)


def named_scorer(metric: str, model: Any, classes: int, positive: Any = 1) -> Scorer:
    """Refuses a metric that does not suit the target or the model. `positive` is a label as `y` holds it."""
    if is_for_numbers(metric) == bool(classes):
        kind = "class" if classes else "numeric"
        raise CannotMeasure(f"the metric {metric} is not for a {kind} target")
    if metric == "concordance":
        return Scorer(metric, concordance)
    if any(part in metric for part in _NEED_PROBABILITIES) and not hasattr(model, "predict_proba"):
        raise CannotMeasure(f"the metric {metric} needs probabilities, which this model does not give")
    if classes > 2 and metric in _FOR_MORE_CLASSES:
        raise CannotMeasure(f"{metric} is for two classes; use {_FOR_MORE_CLASSES[metric]}")
    if classes == 2 and metric in _WITH_POS_LABEL:
        function, options = _WITH_POS_LABEL[metric]
        return Scorer(metric, metrics.make_scorer(function, pos_label=positive, **options))
    if metric not in metrics.get_scorer_names():
        raise CannotMeasure(f"this version of scikit-learn has no scorer {metric}")
    return Scorer(metric, metrics.get_scorer(metric))


def own_scorer(function: Callable[..., float], metric: str | None = None) -> Scorer:
    """A user's callable. One from `make_scorer` is named after its metric, which only its `repr` shows in public."""
    description = repr(function)
    made_from = re.match(r"make_scorer\((\w+)", description)
    if metric is None and made_from:
        metric = f"neg_{made_from[1]}" if "greater_is_better=False" in description else made_from[1]
    name = metric or getattr(function, "__name__", "score")
    return Scorer(name if name.isidentifier() else "score", function)


def concordance(model: Any, X: Any, times: Any, event: Any = None, strata: Any = None) -> float:
    """Harrell's C: of the pairs in which one row is seen to end first, the share in which it has the higher risk.

    `model.predict` gives the risk. `event` is 1 for an event and 0 for a censored time; without it, none is censored.
    With `strata`, only pairs within a stratum count, as in R.
    """
    risk, times = model.predict(X), np.asarray(times)
    ended = np.ones(len(times), dtype=bool) if event is None else np.asarray(event) > 0
    concordant = comparable = 0.0
    for rows in np.array_split(np.flatnonzero(ended), len(times) ** 2 // PAIRS_AT_A_TIME + 1):
        own_time, own_risk = times[rows, None], risk[rows, None]
        outlives = (times > own_time) | ((times == own_time) & ~ended)
        if strata is not None:
            outlives &= np.asarray(strata) == np.asarray(strata)[rows, None]
        concordant += np.count_nonzero(outlives & (risk < own_risk))
        concordant += np.count_nonzero(outlives & (risk == own_risk)) / 2
        comparable += np.count_nonzero(outlives)
    return concordant / comparable if comparable else np.nan
