"""Reads what a live estimator is and what it has learnt. It calls no method of the program's own classes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import Entry, look_up, look_up_object
from colsel_lint.libraries.entries import MODEL, STATELESS
from colsel_lint.observe.recording.events import Blueprint
from colsel_lint.observe.recording.handlers.own_classes import reads_target, requires_target
from colsel_lint.observe.recording.sites import OwnCode

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from colsel_lint.observe.recording.matrices import Positions

COMPARED_CELLS = 100
CONTAINERS = ("pipeline", "columns", "frozen")


def has_method(thing: object, name: str) -> bool:
    """By the class alone, since a lookup on the object may run the program's code."""
    kind = thing if isinstance(thing, type) else type(thing)
    return any(name in base.__dict__ for base in kind.__mro__)


def listed_entry(estimator: object, own_code: OwnCode) -> Entry | None:
    """That of the nearest library class. A class of the program is not a library's just because of its name."""
    options = getattr(estimator, "__dict__", None)
    bases = (base for base in type(estimator).__mro__ if not own_code.defines(base))
    return next(filter(None, (look_up(f"{base.__module__}.{base.__name__}", options) for base in bases)), None)


def entry_of(estimator: object, own_code: OwnCode, has_target: bool) -> Entry:
    """What kind of step this is. An unlisted class is judged by its methods, and by what its `fit` reads."""
    listed, fit = listed_entry(estimator, own_code), getattr(type(estimator), "fit", None)
    if listed and listed.kind in CONTAINERS:  # its steps run in other processes
        entries = [entry_of(step, own_code, has_target) for step in leaves(estimator) if step is not estimator]
        learning = [entry for entry in entries if entry.kind != "stateless"]
        return Entry("prepare", any(entry.saw_target for entry in learning)) if learning else STATELESS
    if listed:
        is_supervised = listed.saw_target or (own_code.defines(fit) and reads_target(fit))
        return listed._replace(saw_target=is_supervised and has_target)
    if has_method(estimator, "fit_resample"):
        return Entry("resample", has_target)
    if not any(has_method(estimator, name) for name in ("transform", "fit_transform", "get_support")):
        return MODEL._replace(saw_target=has_target)
    # Libraries hand an optional target on to their helpers, whether or not those use it.
    is_supervised = reads_target(fit) if own_code.defines(fit) else requires_target(fit)
    return Entry("select" if has_method(estimator, "get_support") else "prepare", is_supervised and has_target)


def blueprint_of(estimator: Any, own_code: OwnCode) -> Blueprint | None:
    if own_code.defines(type(estimator)) or not has_method(estimator, "get_params"):
        return None
    return Blueprint(type(estimator), estimator.get_params(deep=False))


def fitted_state(estimator: object) -> Hashable:
    """Equal for an estimator and its copies: its class, its plain attributes and the start of its arrays."""
    import numpy as np

    state = []
    for name, value in sorted(getattr(estimator, "__dict__", {}).items()):
        if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
            state.append((name, value.flat[:COMPARED_CELLS].tobytes()))
        elif isinstance(value, str | int | float) and not name.startswith("_"):
            state.append((name, repr(value).encode()))
    return type(estimator).__qualname__, tuple(state)


def is_classifier(estimator: Any) -> bool:
    return any("Classifier" in base.__name__ for base in type(final_step(estimator)).__mro__)


def support_of(selector: Any, own_code: OwnCode) -> Positions | None:
    """The positions of the columns that a fitted selector keeps."""
    import numpy as np

    state = getattr(selector, "__dict__", {})
    if has_method(selector, "get_support") and not own_code.defines(type(selector)):
        mask = np.asarray(selector.get_support())
    elif "k_feature_idx_" in state:  # mlxtend
        return np.array(state["k_feature_idx_"])
    else:
        mask = np.asarray(state.get("support_", ()))
    return np.flatnonzero(mask) if mask.dtype == bool and mask.ndim == 1 else None


def columns_used(transformer: object, names: tuple[str, ...] | None, width: int) -> Positions | None:
    """The positions of the columns that a fitted ColumnTransformer does not drop. None for any other step."""
    import numpy as np

    branches = getattr(transformer, "__dict__", {}).get("transformers_")
    if not isinstance(branches, list):
        return None
    used = np.zeros(width, dtype=bool)
    for _, step, columns in branches:
        if not (isinstance(step, str) and step == "drop"):
            labels = np.atleast_1d(columns)
            if labels.dtype.kind in "OU" and names and not isinstance(columns, slice):
                used |= np.isin(names, labels.astype(str))
            elif labels.dtype.kind in "iub":
                used[labels] = True
            elif len(labels):
                return None
    return np.flatnonzero(used)


def importance_of(estimator: object) -> tuple[NDArray[Any] | None, str | None]:
    """The score of each column that a fit leaves as a plain attribute, and that attribute's name."""
    import numpy as np

    for name in ("scores_", "coef_"):
        values = getattr(estimator, "__dict__", {}).get(name)
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            return np.abs(np.atleast_2d(values)).sum(axis=0), name
    return None, None


def inner_steps(estimator: Any) -> list[Any] | None:
    """The estimators that a pipeline, a ColumnTransformer or a search holds. None for a single step."""
    entry, state = look_up_object(estimator), getattr(estimator, "__dict__", {})
    if entry is None or entry.kind not in ("pipeline", "columns", "search"):
        return None
    named = state.get("steps") or state.get("transformers") or state.get("transformer_list") or ()
    steps = [*(step for _, step, *_ in named), state.get("remainder"), state.get("estimator")]
    return [step for step in steps if step is not None and not isinstance(step, str)]


def leaves(estimator: Any) -> Iterator[Any]:
    """The single steps, in the order of fitting."""
    steps = inner_steps(estimator)
    if steps is None:
        yield estimator
    for step in steps or ():
        yield from leaves(step)


def final_step(estimator: Any) -> Any:
    return [estimator, *leaves(estimator)][-1]
