"""What all handlers do with a call: keep its target, and record its event."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from colsel_lint.observe.recording.events import FitCall
from colsel_lint.observe.recording.recorder import WatchedCall
from colsel_lint.observe.recording.run_log import E

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from colsel_lint.observe.recording.snapshot import Snapshot


def record(call: WatchedCall, event: E) -> E:
    """Inside cross-validation, events are kept only up to the first fit of the final model."""
    if folds_of := call.around and call.around.folds_of:
        event.inner = not folds_of.is_search
        if isinstance(event, FitCall) and event.name == folds_of.model.name:
            folds_of.first_fit = event
    return call.log.add(event)


def target_of(call: WatchedCall, given: Any, X: Snapshot) -> NDArray[Any] | None:
    """A copy of the target, which also helps to recognise the rows of `X`."""
    from colsel_lint.observe.recording.matrices import are_equal, as_vector

    y = None if given is None else as_vector(given)
    if y is None or len(y) != X.rows:
        return None
    if X.target is None:
        X.target, X.target_name = y, target_name_of(call, given)
    return X.target if X.target is y or are_equal(X.target, y) else y


def target_name_of(call: WatchedCall, given: Any) -> str | None:
    from colsel_lint.observe.recording import matrices

    if not (matrices.is_pandas(given) or matrices.is_polars(given)):
        return call.log.vector_names.get(given)
    name = given.name if len(given.shape) == 1 else given.columns[0]
    return name if isinstance(name, str) and name else None
