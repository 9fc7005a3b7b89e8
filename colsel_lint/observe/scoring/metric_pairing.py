"""Pairs each call of a metric with the predictions that it scored, by comparing their values."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.recording.matrices import cells_of_vector, evenly_spaced, is_numeric
from colsel_lint.observe.recording.recorded_calls import FitCall, MetricCall, PredictCall, ValidationCall
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.scoring.postprocessing import Postprocessing, recognise_postprocessing

RECENT_PREDICTIONS = 60  # are tried for a metric. That is enough for many models on several sets of rows.
COMPARED_ROWS = 2048
DEFAULT_CUTOFF = 0.5
# A blend of several models follows each of them closely. On so many rows, other values hardly reach this by chance.
MIN_BLEND_CORRELATION = 0.7
MIN_BLEND_ROWS = 20

Prediction = PredictCall | ValidationCall


@dataclass(frozen=True)
class Pairing:
    metric: MetricCall
    sources: tuple[Prediction, ...]  # several if the predictions of folds were pooled
    truth: NDArray[Any]  # on the scale of the model's target
    # The estimator's method that gives what was scored. None if the program changed the predictions in an unknown way.
    method: str | None
    postprocessing: Postprocessing | None = None
    is_swapped: bool = False  # the program passed the predictions first


def pair_metrics(log: RunLog) -> list[Pairing]:
    """Also gives the scored matrices their targets, which helps to recognise their rows."""
    pairings: list[Pairing] = []
    predictions: list[Prediction] = []
    for call in log.calls:
        if isinstance(call, PredictCall | ValidationCall) and call.predictions is not None and not call.is_internal:
            predictions.append(call)
        elif isinstance(call, MetricCall) and (pairing := _pair(call, predictions)):
            pairings.append(pairing)

    # Beside a model's own score, values that merely resemble its predictions may be those of a baseline.
    scored_directly = {source for pairing in pairings if pairing.method for source in pairing.sources}
    pairings = [pairing for pairing in pairings if pairing.method or pairing.sources[0] not in scored_directly]
    for pairing in pairings:
        source, *others = pairing.sources
        if isinstance(source, PredictCall) and not others and source.X.target is None and pairing.truth.ndim == 1:
            source.X.target = pairing.truth
    return pairings


def _pair(metric: MetricCall, predictions: Sequence[Prediction]) -> Pairing | None:
    rows = len(metric.arrays[0])
    probe = evenly_spaced(rows, COMPARED_ROWS)
    candidates = [call for call in reversed(predictions[-RECENT_PREDICTIONS:]) if len(_predictions_of(call)) == rows]
    for is_swapped in (False, True):
        truth, scored = metric.arrays[::-1] if is_swapped else metric.arrays
        for call in candidates:
            if method := _method_giving(scored[probe], call, _predictions_of(call)[probe]):
                return Pairing(metric, (call,), truth, method, is_swapped=is_swapped)
        for folds in _groups_of_folds(predictions, rows):
            pooled = np.concatenate([_predictions_of(call) for call in folds])
            if method := _method_giving(scored, folds[0], pooled, in_any_order=True):
                return Pairing(metric, tuple(folds), truth, method, is_swapped=is_swapped)
    return _pair_changed_predictions(metric, candidates)


def _pair_changed_predictions(metric: MetricCall, candidates: Sequence[Prediction]) -> Pairing | None:
    truth, scored = metric.arrays
    if scored.ndim != 1 or not is_numeric(scored):
        return None
    numeric = {call: _last_column(_predictions_of(call)) for call in candidates if is_numeric(_predictions_of(call))}
    for call, values in numeric.items():
        if change := recognise_postprocessing(values, scored, _model_of(call).is_classifier):
            truth = change.inverse(truth) if change.inverse else truth
            return Pairing(metric, (call,), truth, _method_of(call, values), change)
    for call, values in numeric.items():
        if _rises_with(scored, values):
            return Pairing(metric, (call,), truth, None)
    return None


def _predictions_of(call: Prediction) -> NDArray[Any]:
    assert call.predictions is not None
    return call.predictions


def _model_of(call: Prediction) -> FitCall:
    return call.fit if isinstance(call, PredictCall) else call.model


def _last_column(values: NDArray[Any]) -> NDArray[Any]:
    """Of probabilities, those of the positive class."""
    return values.reshape(len(values), -1)[:, -1]


def _method_of(call: Prediction, values: NDArray[Any]) -> str:
    """In scikit-learn's terms. The `predict` of a booster or of statsmodels gives probabilities."""
    method = call.name if isinstance(call, PredictCall) else call.method
    has_fractions = values.dtype.kind == "f" and not np.array_equal(values, np.round(values))
    return "predict_proba" if method == "predict" and _model_of(call).is_classifier and has_fractions else method


def _method_giving(
    scored: NDArray[Any], call: Prediction, values: NDArray[Any], in_any_order: bool = False
) -> str | None:
    """The method whose result was scored, if that was these values or the classes that they favour."""

    def was_scored(candidate: NDArray[Any]) -> bool:
        first, second = cells_of_vector(_last_column(scored)), cells_of_vector(candidate)
        return np.array_equal(np.sort(first), np.sort(second)) if in_any_order else np.array_equal(first, second)

    method = _method_of(call, values)
    if was_scored(_last_column(values)):
        return method
    if method != "predict_proba" or values.dtype.kind != "f":
        return None
    has_all_classes = values.ndim > 1 and values.shape[1] > 1
    classes = values.argmax(axis=1) if has_all_classes else _last_column(values) > DEFAULT_CUTOFF
    return "predict" if was_scored(classes) else None


def _groups_of_folds(predictions: Sequence[Prediction], rows: int) -> Iterator[list[PredictCall]]:
    """The latest predictions of one line and one kind of model that together have so many rows."""
    groups: dict[Hashable, list[PredictCall]] = defaultdict(list)
    totals: dict[Hashable, int] = defaultdict(int)
    for call in reversed(predictions):
        if isinstance(call, PredictCall) and call.X.rows < rows:
            key = (call.site, call.name, call.fit.name)
            groups[key].append(call)
            totals[key] += call.X.rows
            if totals[key] == rows:
                yield groups[key][::-1]


def _rises_with(scored: NDArray[Any], predictions: NDArray[Any]) -> bool:
    """As after any increasing transformation, or in a blend of several models."""
    probe = evenly_spaced(len(scored), COMPARED_ROWS)
    scored, predictions = scored[probe].astype(float), predictions[probe].astype(float)
    if scored.min() == scored.max() or predictions.min() == predictions.max():
        return False
    if (np.diff(scored[np.argsort(predictions, kind="stable")]) >= 0).all():
        return True
    return len(scored) >= MIN_BLEND_ROWS and bool(np.corrcoef(scored, predictions)[0, 1] >= MIN_BLEND_CORRELATION)
