"""Reads what a live estimator is and what it has learnt, without calling any method of the user's own classes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import Entry, look_up, look_up_object
from colsel_lint.libraries.entries import MODEL, STATELESS
from colsel_lint.observe.recording.call_sites import UserCode
from colsel_lint.observe.recording.handlers.user_transformers import reads_target, requires_target
from colsel_lint.observe.recording.recorded_calls import EstimatorSpec

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from colsel_lint.observe.recording.matrices import Positions

CONTAINER_KINDS = ("pipeline", "columns", "frozen")
CELLS_IN_STATE = 100  # of each fitted array. Two different fits differ within so many.


def attributes_of(estimator: object) -> dict[str, Any]:
    return getattr(estimator, "__dict__", {})


def has_method(class_or_instance: object, name: str) -> bool:
    """Looks only at the classes, since `hasattr` may run the user's code."""
    cls = class_or_instance if isinstance(class_or_instance, type) else type(class_or_instance)
    return any(name in base.__dict__ for base in cls.__mro__)


def listed_entry(estimator: object, user_code: UserCode) -> Entry | None:
    """The entry of the nearest library class. A user's class that merely has a library's name does not count."""
    for base in type(estimator).__mro__:
        if not user_code.defines(base):
            entry = look_up(f"{base.__module__}.{base.__name__}", getattr(estimator, "__dict__", None))
            if entry:
                return entry
    return None


def entry_of(estimator: object, user_code: UserCode, has_target: bool) -> Entry:
    """What kind of step this is. An unlisted class is judged by its methods, and by what its `fit` reads."""
    listed = listed_entry(estimator, user_code)
    fit = getattr(type(estimator), "fit", None)
    if listed and listed.kind in CONTAINER_KINDS:
        return _entry_of_container(estimator, user_code, has_target)
    if listed:
        is_supervised = listed.saw_target or (user_code.defines(fit) and reads_target(fit))
        return listed._replace(saw_target=is_supervised and has_target)
    if has_method(estimator, "fit_resample"):
        return Entry("resample", has_target)
    if not any(has_method(estimator, name) for name in ("transform", "fit_transform", "get_support")):
        return MODEL._replace(saw_target=has_target)
    # Libraries pass an optional target on to their helpers, whether or not those use it.
    is_supervised = reads_target(fit) if user_code.defines(fit) else requires_target(fit)
    return Entry("select" if has_method(estimator, "get_support") else "prepare", is_supervised and has_target)


def _entry_of_container(container: object, user_code: UserCode, has_target: bool) -> Entry:
    """One entry for all its steps, which run in other processes."""
    entries = [entry_of(step, user_code, has_target) for step in leaf_steps(container) if step is not container]
    if all(entry.kind == "stateless" for entry in entries):
        return STATELESS
    return Entry("prepare", any(entry.saw_target for entry in entries))


def spec_of(estimator: Any, user_code: UserCode) -> EstimatorSpec | None:
    if user_code.defines(type(estimator)) or not has_method(estimator, "get_params"):
        return None
    return EstimatorSpec(type(estimator), estimator.get_params(deep=False))


def fitted_state(estimator: object) -> Hashable:
    """Equal for an estimator and its copies. It holds the class, the plain attributes and the start of each array."""
    import numpy as np

    from colsel_lint.observe.recording.matrices import is_numeric

    state = []
    for name, value in sorted(attributes_of(estimator).items()):
        if isinstance(value, np.ndarray) and is_numeric(value):
            state.append((name, value.flat[:CELLS_IN_STATE].tobytes()))
        elif isinstance(value, str | int | float) and not name.startswith("_"):
            state.append((name, repr(value).encode()))
    return type(estimator).__qualname__, tuple(state)


def is_classifier(estimator: Any) -> bool:
    *_, last_step = estimator, *leaf_steps(estimator)
    return any("Classifier" in base.__name__ for base in type(last_step).__mro__)


def is_search(estimator: Any) -> bool:
    entry = look_up_object(estimator)
    return entry is not None and entry.kind == "search"


def support_of(selector: Any, user_code: UserCode) -> Positions | None:
    """The positions of the columns that a fitted selector keeps."""
    import numpy as np

    state = attributes_of(selector)
    if has_method(selector, "get_support") and not user_code.defines(type(selector)):
        mask = np.asarray(selector.get_support())
    elif "k_feature_idx_" in state:  # mlxtend
        return np.array(state["k_feature_idx_"])
    else:
        mask = np.asarray(state.get("support_", ()))
    return np.flatnonzero(mask) if mask.dtype == bool and mask.ndim == 1 else None


def columns_used(transformer: object, names: tuple[str, ...] | None, width: int) -> Positions | None:
    """The positions of the columns that a fitted ColumnTransformer does not drop. None for any other step."""
    import numpy as np

    branches = attributes_of(transformer).get("transformers_")
    if not isinstance(branches, list):
        return None
    is_used = np.zeros(width, dtype=bool)
    for _, step, columns in branches:
        if isinstance(step, str) and step == "drop":
            continue
        labels = np.atleast_1d(columns)
        are_names = labels.dtype.kind in "OU" and not isinstance(columns, slice)
        if are_names and names:
            is_used |= np.isin(names, labels.astype(str))
        elif labels.dtype.kind in "iub":
            is_used[labels] = True
        elif len(labels):
            return None
    return np.flatnonzero(is_used)


def importance_of(estimator: object) -> tuple[NDArray[Any] | None, str | None]:
    """The score for each column that a fit leaves in a plain attribute, and the name of that attribute."""
    import numpy as np

    for name in ("scores_", "coef_"):
        values = attributes_of(estimator).get(name)
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            return np.abs(np.atleast_2d(values)).sum(axis=0), name
    return None, None


def inner_steps(estimator: Any) -> list[Any] | None:
    """The estimators that a pipeline, a ColumnTransformer or a search holds. None for a single step."""
    entry = look_up_object(estimator)
    if entry is None or entry.kind not in ("pipeline", "columns", "search"):
        return None
    state = attributes_of(estimator)
    named_steps = state.get("steps") or state.get("transformers") or state.get("transformer_list") or ()
    steps = [step for _, step, *_ in named_steps] + [state.get("remainder"), state.get("estimator")]
    return [step for step in steps if step is not None and not isinstance(step, str)]


def leaf_steps(estimator: Any) -> Iterator[Any]:
    """The single steps at any depth, in the order in which they are fitted."""
    steps = inner_steps(estimator)
    if steps is None:
        yield estimator
    for step in steps or ():
        yield from leaf_steps(step)
