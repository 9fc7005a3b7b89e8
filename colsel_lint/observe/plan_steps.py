"""Names a run's estimators as a plan does: by class with their parameters, or else by the nearest short name."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import numpy as np

from colsel_lint.libraries import Entry
from colsel_lint.plan.methods.class_params import SCORE_FUNCTIONS, read_params
from colsel_lint.plan.methods.classes import class_path, model_spec, step_spec
from colsel_lint.plan.methods.short_names import MODELS, STEPS


@dataclass
class WrittenStep:
    method: str | None  # None: a plan has no words for it
    params: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def by_class(estimator: Any, searched: Mapping[str, Any], *, is_model: bool) -> WrittenStep | None:
    """None if a plan may not name this class here. `searched` are the values tried for some of its parameters."""
    path = _public_path(type(estimator))
    if path is None:
        return None
    try:
        model_spec(path) if is_model else step_spec(path, {})
    except ValueError:
        return None
    step = WrittenStep(path)
    for name, value in {**dict(_changed_params(estimator)), **searched}.items():
        try:
            written = [_written(one) for one in value] if name in searched else _written(value)
            read = read_params(path, {name: written})
            if read and name not in searched and len(read[name]) > 1:  # a list would declare a search
                written = [written]
                read_params(path, {name: written})
        except (ValueError, TypeError):
            step.remarks.append(f"A plan cannot hold the {'search over' if name in searched else 'value of'} {name}.")
        else:
            step.params |= {name: written} if read else {}
    return step


def by_short_name(name: str, entry: Entry, *, is_model: bool, chooses: bool = False) -> WrittenStep:
    """For a step that got only some of the columns, or whose class a plan may not name."""
    known = MODELS if is_model else STEPS
    method = entry.method if entry.method in known else None
    if is_model:
        method = method or "other"
    elif chooses and entry.kind != "select" and entry.kind != "rank":
        method = "lasso" if method == "lasso" else "tree_importance" if _is_tree(entry) else "manual"
    elif method is None and entry.saw_target and entry.kind in ("select", "rank"):
        method = "manual"
    elif method is None and entry.kind == "resample":
        method = "oversample"
    remark = f"The nearest short name for {name}." if method else f"{name} came here. A plan has no name for it."
    return WrittenStep(method, remarks=[remark])


def _is_tree(entry: Entry) -> bool:
    return entry.method in MODELS and MODELS[entry.method].kind == "tree"


def _public_path(kind: type) -> str | None:
    parts = kind.__module__.split(".")
    for module in (".".join(parts[:end]) for end in range(len(parts), 0, -1)):
        if getattr(sys.modules.get(module), kind.__name__, None) is kind:
            try:
                return class_path(f"{module}.{kind.__name__}")
            except ValueError:
                continue
    return None


def _changed_params(estimator: Any) -> Iterator[tuple[str, Any]]:
    defaults: dict[str, Any] = {}
    for base in reversed(type(estimator).__mro__):
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            defaults |= {name: one.default for name, one in inspect.signature(constructor).parameters.items()}
    for name, value in estimator.get_params(deep=False).items():
        if repr(value) != repr(defaults.get(name)):
            yield name, value


def _written(value: Any) -> Any:
    """The value as TOML can hold it. Raises ValueError for one that it cannot."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None:
        return "none"
    if isinstance(value, bool | int | str) or (isinstance(value, float) and (isfinite(value) or np.isinf(value))):
        return value
    if isinstance(value, list | tuple):
        return [_written(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _written(item) for key, item in value.items()}
    if getattr(value, "__name__", None) in SCORE_FUNCTIONS and value.__module__.startswith("sklearn."):
        return value.__name__
    if hasattr(value, "get_params") and (path := _public_path(type(value))):
        params = {name: _written(item) for name, item in _changed_params(value)}
        return {"method": path, "params": params} if params else path
    raise ValueError("not a literal")
