"""Recognises scikit-learn objects, and those that follow its conventions, by the names of their classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from colsel_lint.libraries import look_up_object
from colsel_lint.plan.methods.short_names import MODELS, OTHER_SELECTOR, OTHER_TRANSFORMER, STEPS, Method

# Classes that pass the columns on unchanged, and the attribute that holds their estimator.
_WRAPPERS = {
    "TransformedTargetRegressor": "regressor",
    "CalibratedClassifierCV": "estimator",
    "OneVsRestClassifier": "estimator",
    "OneVsOneClassifier": "estimator",
    "FixedThresholdClassifier": "estimator",
    "TunedThresholdClassifierCV": "estimator",
}


@dataclass(frozen=True)
class Part:
    key: str  # the names of the steps that lead to it, joined as in set_params
    object: Any


def is_a(thing: Any, *names: str) -> bool:
    return any(base.__name__ in names for base in type(thing).__mro__)


def model_method(model: Any) -> Method:
    entry = look_up_object(model)
    return MODELS.get(entry.method or "other", MODELS["other"]) if entry else MODELS["other"]


def step_method(step: Any) -> Method:
    if hasattr(step, "fit_resample"):
        return STEPS["oversample"]
    if is_a(step, "SelectFromModel"):
        inner = model_method(step.estimator)
        if inner.kind == "tree":
            return STEPS["tree_importance"]
        if "alpha" in inner.parameters:
            return STEPS["lasso"]
    entry = look_up_object(step)
    if entry is None or entry.kind not in ("select", "prepare"):
        return OTHER_SELECTOR if hasattr(step, "get_support") else OTHER_TRANSFORMER
    other = OTHER_SELECTOR if entry.kind == "select" else OTHER_TRANSFORMER
    return replace(STEPS.get(entry.method or "other", other), sees_target=entry.saw_target)


def search_space(thing: Any) -> Any:
    """What a search object searches, or None for any other object."""
    if not hasattr(thing, "estimator"):
        return None
    spaces = (getattr(thing, name, None) for name in ("param_grid", "param_distributions", "search_spaces"))
    return next((space for space in spaces if space is not None), None)


def wrapped(thing: Any) -> Any:
    """The estimator inside a search or a wrapper that hands it the columns unchanged; else None."""
    if search_space(thing) is not None:
        return thing.estimator
    attribute = _WRAPPERS.get(type(thing).__name__)
    return getattr(thing, attribute) if attribute else None


def children(part: Part) -> list[Part] | None:
    """The steps of a pipeline, or the branches of a ColumnTransformer or union. None for a single step."""
    thing = part.object
    if is_a(thing, "Pipeline"):
        named = thing.steps
    elif is_a(thing, "ColumnTransformer"):
        named = [*thing.transformers, ("remainder", thing.remainder)]
    elif is_a(thing, "FeatureUnion"):
        named = thing.transformer_list
    else:
        return None
    return [Part(f"{part.key}__{name}" if part.key else name, child) for name, child, *_ in named]


def walk(part: Part) -> Iterator[Part]:
    """The searches and the single steps, in the order of fitting. A search comes before what it holds."""
    if part.object is None or isinstance(part.object, str):  # "passthrough" and "drop"
        return
    inner, parts = wrapped(part.object), children(part)
    if search_space(part.object) is not None or (inner is None and parts is None):
        yield part
    for child in parts or [Part(part.key, inner)]:
        yield from walk(child)
