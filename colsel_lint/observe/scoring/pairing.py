"""Pairs each call of a metric with the predictions that it scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.recording.events import CrossValidated, Event, MetricCalled, Predicted
from colsel_lint.observe.recording.matrices import cells_of_vector
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.snapshot import spread

MOST_LOOKED_BACK = 60  # predictions
COMPARED_ROWS = 2048
USUAL_THRESHOLD = 0.5


@dataclass(frozen=True)
class Pairing:
    metric: MetricCalled
    sources: tuple[Predicted | CrossValidated, ...]  # several where the predictions of folds were pooled
    truth: NDArray[Any]
    scored: NDArray[Any]
    # The estimator's method that gives what was scored. None if the program made more of its predictions.
    method: str | None


def pair_metrics(log: RunLog) -> list[Pairing]:
    pairings: list[Pairing] = []
    predictions: list[Predicted | CrossValidated] = []
    for event in log.events:
        if isinstance(event, Predicted | CrossValidated) and _values(event) is not None and not event.inner:
            predictions.append(event)
        elif isinstance(event, MetricCalled) and (pairing := _pair(event, predictions)):
            pairings.append(pairing)
            source, *others = pairing.sources
            if isinstance(source, Predicted) and not others and source.X.target is None and pairing.truth.ndim == 1:
                source.X.target = pairing.truth
    return pairings


def _values(event: Event) -> NDArray[Any] | None:
    return event.values if isinstance(event, Predicted) else getattr(event, "predictions", None)


def _pair(metric: MetricCalled, predictions: Sequence[Predicted | CrossValidated]) -> Pairing | None:
    rows = len(metric.arrays[0])
    latest = predictions[: -MOST_LOOKED_BACK - 1 : -1]
    alike = [(event, values) for event in latest if (values := _values(event)) is not None and len(values) == rows]
    probe = spread(rows, COMPARED_ROWS)
    orders = (metric.arrays, metric.arrays[::-1])
    for truth, scored in orders:
        for event, values in alike:
            if method := _method_giving(scored[probe], event, values[probe]):
                return Pairing(metric, (event,), truth, scored, method)
        for group in _pooled(predictions, rows):
            pooled = np.concatenate([event.values for event in group if event.values is not None])
            if method := _method_giving(scored, group[0], pooled, in_any_order=True):
                return Pairing(metric, tuple(group), truth, scored, method)
    truth, scored = metric.arrays
    for event, values in alike:
        if _follows(scored[probe], values[probe]):
            return Pairing(metric, (event,), truth, scored, None)
    return None


def _method_giving(
    scored: NDArray[Any], event: Predicted | CrossValidated, values: NDArray[Any], in_any_order: bool = False
) -> str | None:
    method = event.name if isinstance(event, Predicted) else event.method
    is_classifier = (event.fit if isinstance(event, Predicted) else event.model).is_classifier
    columns = values.reshape(len(values), -1)
    are_numbers = values.dtype.kind == "f"
    if (
        is_classifier
        and are_numbers
        and not np.array_equal(columns, np.round(columns))
        and method != "decision_function"
    ):
        method = "predict_proba"  # a booster's `predict` gives probabilities

    def equals(candidate: NDArray[Any]) -> bool:
        ours, theirs = cells_of_vector(scored.reshape(len(scored), -1)[:, -1]), cells_of_vector(candidate)
        return np.array_equal(np.sort(ours), np.sort(theirs)) if in_any_order else np.array_equal(ours, theirs)

    if equals(columns[:, -1]):
        return method
    if method == "predict_proba" and are_numbers:
        classes = columns.argmax(axis=1) if columns.shape[1] > 1 else columns[:, 0] > USUAL_THRESHOLD
        if equals(classes):
            return "predict"
    return None


def _pooled(predictions: Sequence[Predicted | CrossValidated], rows: int) -> Iterator[list[Predicted]]:
    """The latest predictions of one line and one kind of model that together have so many rows."""
    groups: dict[object, list[Predicted]] = {}
    totals: dict[object, int] = {}
    for event in reversed(predictions):
        if isinstance(event, Predicted) and event.X.rows < rows:
            key = (event.site, event.name, event.fit.name)
            groups.setdefault(key, []).insert(0, event)
            totals[key] = totals.get(key, 0) + event.X.rows
            if totals[key] == rows:
                yield groups[key]


def _follows(scored: NDArray[Any], values: NDArray[Any]) -> bool:
    """Whether what was scored rises with the predictions, as after a threshold or an inverse transformation."""
    if scored.ndim != 1 or scored.dtype.kind not in "fiub" or values.dtype.kind not in "fiub":
        return False
    ordered = scored[np.argsort(values.reshape(len(values), -1)[:, -1], kind="stable")].astype(float)
    return bool(ordered[0] < ordered[-1] and (np.diff(ordered) >= 0).all())
