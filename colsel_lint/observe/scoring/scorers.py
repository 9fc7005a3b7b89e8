"""The scikit-learn scorer that computes what a program computed."""

from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.scoring.run_scores import RunScore

_ERRORS = ("_error", "_loss", "_deviance")
_SCORER_NAMES = {"neg_brier_score_loss": "neg_brier_score"}


def metric_of(score: RunScore) -> str:
    """Its name, as scikit-learn's scorers spell it."""
    metric = score.metric
    if metric is None or metric.score is None:
        scoring = score.validation.scoring if score.validation else None
        if isinstance(scoring, str):
            return scoring
        if scoring is not None:
            return getattr(getattr(scoring, "_score_func", scoring), "__name__", "score").strip("<>")
        return "accuracy" if score.folds[0].model.is_classifier else "r2"
    name = metric.function.__name__
    name = f"neg_{name}" if name.endswith(_ERRORS) else name.removesuffix("_score")
    average = metric.options.get("average")
    if average in ("macro", "micro", "weighted") and name != "roc_auc":
        name = f"{name}_{average}"
    return _SCORER_NAMES.get(name, name)


def signed_values(score: RunScore) -> tuple[float, ...]:
    """What the program got, as scorers give it: errors are negative."""
    is_error = score.metric is not None and metric_of(score).startswith("neg_")
    return tuple(-value if is_error else value for value in score.values)


def scorer_of(score: RunScore) -> Any:
    """A scorer or its name. None for the estimator's own `score`."""
    from sklearn.metrics import make_scorer

    metric = score.metric
    if metric is None or metric.score is None:
        return score.validation.scoring if score.validation else None
    if score.method is None:
        raise CannotMeasure(f"the program's own code changes the predictions before {metric.name} scores them")
    if metric.options.get("sample_weight") is not None:
        raise CannotMeasure(f"{metric.name} weights its rows")
    is_error = metric_of(score).startswith("neg_")
    return make_scorer(metric.function, response_method=score.method, greater_is_better=not is_error, **metric.options)
