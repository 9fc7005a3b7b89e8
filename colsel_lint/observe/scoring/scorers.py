"""The scikit-learn scorer that computes what the program computed."""

from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.recording.recorded_calls import MetricCall
from colsel_lint.observe.scoring.postprocessing import Postprocessing
from colsel_lint.observe.scoring.run_scores import RunScore

_ERROR_SUFFIXES = ("_error", "_loss", "_deviance")
_IRREGULAR_NAMES = {"neg_brier_score_loss": "neg_brier_score"}


def metric_name(score: RunScore) -> str:
    """As scikit-learn's scorers spell it."""
    if score.metric and score.metric.score is not None:
        return _name_of_metric_call(score.metric)
    scoring = score.validation.scoring if score.validation else None
    if scoring is None:
        return "accuracy" if score.model.is_classifier else "r2"
    if isinstance(scoring, str):
        return scoring
    function = getattr(scoring, "_score_func", scoring)  # from make_scorer
    return getattr(function, "__name__", "score").strip("<>")


def _name_of_metric_call(metric: MetricCall) -> str:
    name = metric.function.__name__
    name = f"neg_{name}" if name.endswith(_ERROR_SUFFIXES) else name.removesuffix("_score")
    average = metric.options.get("average")
    if average in ("macro", "micro", "weighted") and name != "roc_auc":
        name = f"{name}_{average}"
    return _IRREGULAR_NAMES.get(name, name)


def signed_values(score: RunScore) -> tuple[float, ...]:
    """What the program got, with the sign that a scorer gives it. Errors are negative."""
    if score.metric and _is_error(score):
        return tuple(-value for value in score.values)
    return score.values


def scorer_of(score: RunScore) -> Any:
    """A scorer or its name. None stands for the estimator's own `score`."""
    from sklearn.metrics import make_scorer

    metric = score.metric
    if metric is None or metric.score is None:
        return score.validation.scoring if score.validation else None
    if score.method is None:
        raise CannotMeasure(f"the program's own code changes the predictions before {metric.name} scores them")
    if metric.options.get("sample_weight") is not None:
        raise CannotMeasure(f"{metric.name} weights its rows")
    function, options = metric.function, metric.options
    if score.postprocessing:
        function, options = _after_postprocessing(metric, score.postprocessing), {}
    return make_scorer(function, response_method=score.method, greater_is_better=not _is_error(score), **options)


def _after_postprocessing(metric: MetricCall, postprocessing: Postprocessing) -> Any:
    def postprocessed_metric(y: Any, predictions: Any) -> Any:
        truth = postprocessing.apply(y) if postprocessing.inverse else y
        return metric.function(truth, postprocessing.apply(predictions), **metric.options)

    return postprocessed_metric


def _is_error(score: RunScore) -> bool:
    return metric_name(score).startswith("neg_")
