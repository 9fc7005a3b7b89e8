"""Recognises what the program's own code did to predictions before it scored them, so that this can be repeated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Transformation = Callable[[NDArray[Any]], NDArray[Any]]

# Boosters predict in float32. Large predictions of a logarithm still tell exp from expm1 or give the same score.
RELATIVE_TOLERANCE = 1e-6
MAX_CUTOFF_DIGITS = 15


@dataclass(frozen=True)
class Postprocessing:
    apply: Transformation
    # For a model of a transformed target: from the scale of the metric back to that of the model.
    inverse: Transformation | None = None
    note: str | None = None  # for the finding, where the repetition rests on a guess


_OF_REGRESSIONS = (
    Postprocessing(np.expm1, np.log1p),
    Postprocessing(np.exp, np.log),
    Postprocessing(lambda values: 10.0**values, np.log10),
    Postprocessing(np.square, np.sqrt),
    Postprocessing(lambda values: np.maximum(values, 0)),
    Postprocessing(np.round),
)


def recognise_postprocessing(
    predictions: NDArray[Any], scored: NDArray[Any], is_classifier: bool
) -> Postprocessing | None:
    """Both arrays hold one number for each row."""
    if is_classifier:
        return _recognise_cutoff(predictions, scored)
    with np.errstate(all="ignore"):
        for candidate in _OF_REGRESSIONS:
            if np.allclose(candidate.apply(predictions), scored, rtol=RELATIVE_TOLERANCE, atol=0):
                return candidate
    return None


def _recognise_cutoff(predictions: NDArray[Any], scored: NDArray[Any]) -> Postprocessing | None:
    if set(np.unique(scored).tolist()) != {0, 1}:
        return None
    low, high = float(predictions[scored == 0].max()), float(predictions[scored == 1].min())
    if low >= high:
        return None
    # Every cut-off between the two gives these classes. People write the one with the fewest digits.
    candidates = (round((low + high) / 2, digits) for digits in range(MAX_CUTOFF_DIGITS))
    cutoff = next((candidate for candidate in candidates if low <= candidate <= high), high)
    compare = np.greater if cutoff == low else np.greater_equal  # a forest's votes often tie with the cut-off
    return Postprocessing(lambda values: compare(values, cutoff).astype(int), note=f"with a cut-off of {cutoff:g}")
