"""Names an estimator as a plan does: by its class and parameters, or else by the nearest short name."""

import inspect
import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from colsel_lint.libraries import Entry
from colsel_lint.plan.methods.class_params import SCORE_FUNCTIONS, read_params
from colsel_lint.plan.methods.classes import class_path, model_spec, step_spec
from colsel_lint.plan.methods.short_names import MODELS, STEPS


@dataclass
class WrittenStep:
    method: str | None  # None if a plan has no name for it
    params: dict[str, Any] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    fit_on: str | None = None  # None for the model

    @property
    def takes_k(self) -> bool:
        return self.method in STEPS and "k" in STEPS[self.method].parameters


def by_class(estimator: Any, searched: Mapping[str, Any], *, is_model: bool) -> WrittenStep | None:
    """None if a plan may not name this class here. `searched` holds the values tried for some of its parameters."""
    path = _public_path(type(estimator))
    if path is None or not _may_be_named(path, is_model):
        return None
    step = WrittenStep(path)
    for name, value in {**dict(_changed_params(estimator)), **searched}.items():
        try:
            step.params |= _written_param(path, name, value, is_searched=name in searched)
        except (ValueError, TypeError):
            step.comments.append(f"A plan cannot hold the {'search over' if name in searched else 'value of'} {name}.")
    return step


def by_short_name(name: str, entry: Entry, *, is_model: bool, chose_columns: bool = False) -> WrittenStep:
    """For a step that got only some of the columns, or whose class a plan may not name."""
    method: str | None
    if is_model:
        method = entry.method if entry.method in MODELS else "other"
    else:
        method = _short_name_of_step(entry, chose_columns)
    remark = f"The nearest short name for {name}." if method else f"{name} came here. A plan has no name for it."
    return WrittenStep(method, comments=[remark])


def _short_name_of_step(entry: Entry, chose_columns: bool) -> str | None:
    is_selector = entry.kind in ("select", "rank")
    if chose_columns and not is_selector:  # a model, by whose coefficients or importances the program chose
        if entry.method == "lasso":
            return "lasso"
        is_tree = entry.method in MODELS and MODELS[entry.method].kind == "tree"
        return "tree_importance" if is_tree else "manual"
    if entry.method in STEPS:
        return entry.method
    if is_selector and entry.saw_target:
        return "manual"
    return "oversample" if entry.kind == "resample" else None


def _may_be_named(path: str, is_model: bool) -> bool:
    try:
        if is_model:
            model_spec(path)
        else:
            step_spec(path, {})
    except ValueError:
        return False
    return True


def _public_path(cls: type) -> str | None:
    """The dotted name under which a plan knows the class, which leaves out private modules."""
    module = cls.__module__
    while module:
        if getattr(sys.modules.get(module), cls.__name__, None) is cls:
            try:
                return class_path(f"{module}.{cls.__name__}")
            except ValueError:
                pass
        module = module.rpartition(".")[0]
    return None


def _changed_params(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Those that differ from their defaults."""
    defaults: dict[str, Any] = {}
    for base in reversed(type(estimator).__mro__):
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            defaults |= {name: one.default for name, one in inspect.signature(constructor).parameters.items()}
    for name, value in estimator.get_params(deep=False).items():
        if repr(value) != repr(defaults.get(name)):
            yield name, value


def _written_param(path: str, name: str, value: Any, is_searched: bool) -> dict[str, Any]:
    """Empty for a parameter that plans ignore. Raises ValueError or TypeError for one that they cannot hold."""
    written = [_as_literal(candidate) for candidate in value] if is_searched else _as_literal(value)
    candidates = read_params(path, {name: written}).get(name)
    if candidates is None:
        return {}
    if len(candidates) > 1 and not is_searched:  # a plain list would declare a search
        written = [written]
        read_params(path, {name: written})
    return {name: written}


def _as_literal(value: Any) -> Any:
    """The value as TOML can hold it. Raises ValueError if it cannot."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None:
        return "none"
    if isinstance(value, bool | int | str) or (isinstance(value, float) and not math.isnan(value)):
        return value
    if isinstance(value, list | tuple):
        return [_as_literal(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _as_literal(item) for key, item in value.items()}
    if getattr(value, "__name__", None) in SCORE_FUNCTIONS and value.__module__.startswith("sklearn."):
        return value.__name__
    if hasattr(value, "get_params") and (path := _public_path(type(value))):
        params = {name: _as_literal(item) for name, item in _changed_params(value)}
        return {"method": path, "params": params} if params else path
    raise ValueError("not a literal")
