"""Reads the arguments that many calls have: the target, and the further options of a fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from colsel_lint.observe.recording.recorded_calls import FitOptions
from colsel_lint.observe.recording.recorder import WatchedCall

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from colsel_lint.observe.recording.snapshot import Snapshot

_WEIGHTS = ("sample_weight", "weight")
_REPEATABLE = ("categorical_feature", "cat_features", "text_features")
# These change how a model is fitted, and hold either a value for each row or the user's own code.
_UNREPEATABLE = (
    *("init_score", "init_model", "xgb_model", "base_margin", "baseline", "feature_weights"),
    *("group", "group_id", "qid", "obj", "coef_init", "intercept_init"),
)


def target_of(call: WatchedCall, argument: Any, X: Snapshot) -> NDArray[Any] | None:
    """A copy of the target. The first one is also kept with `X`, since it helps to recognise the rows."""
    from colsel_lint.observe.recording.matrices import are_equal, as_vector

    y = None if argument is None else as_vector(argument)
    if y is None or len(y) != X.rows:
        return None
    if X.target is None:
        X.target, X.target_name = y, vector_name(call, argument)
    return X.target if X.target is y or are_equal(X.target, y) else y  # equal copies are kept only once


def vector_name(call: WatchedCall, argument: Any) -> str | None:
    """The name of a series or one-column frame, or of the series that an array was taken from."""
    from colsel_lint.observe.recording import matrices

    if matrices.is_series(argument):
        name = argument.name
    elif matrices.is_frame(argument):
        name = argument.columns[0]
    else:
        name = call.log.vector_names.get(argument)
    return name if isinstance(name, str) and name else None


def fit_options(arguments: Mapping[str, Any]) -> FitOptions:
    """A pipeline's arguments, such as `model__sample_weight`, count by their last part."""
    from colsel_lint.observe.recording.matrices import as_vector

    given = {name.rpartition("__")[2]: value for name, value in arguments.items() if value is not None}
    weights = next((as_vector(given[name]) for name in _WEIGHTS if name in given), None)
    return FitOptions(
        weights=weights,
        repeatable={name: given[name] for name in _REPEATABLE if name in given},
        unrepeatable=tuple(name for name in _UNREPEATABLE if name in given),
    )
