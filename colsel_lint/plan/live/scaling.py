"""Follows columns through a user's pipeline, to tell which of them reach a step unscaled."""

from collections.abc import Mapping, Sequence
from typing import Any

from colsel_lint.plan.live.objects import Part, children, is_a, search_space, step_method, walk, wrapped

# For each column that is still there as a number: whether it has been scaled. None where that cannot be told.
IsScaled = dict[str, bool | None]

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "KBinsDiscretizer", "Binarizer", "TargetEncoder")


def scaled_columns(estimator: Any, names: Sequence[str], until: str) -> IsScaled:
    """The columns as they reach the step whose key is `until`."""
    return _follow(Part("", estimator), dict.fromkeys(names, False), until, is_first=True)


def _follow(part: Part, columns: IsScaled, until: str, is_first: bool) -> IsScaled:
    """The columns after this part, or as they reach `until` if that is inside it.

    `is_first` says that no step has moved the columns yet, so that their positions are known.
    """
    estimator = part.object
    if estimator is None or isinstance(estimator, str):
        return {} if estimator == "drop" else columns
    inner = wrapped(estimator)
    if inner is not None:
        if _searches_among_steps(search_space(estimator)):
            columns = _after_unknown_step(columns)
        return _follow(Part(part.key, inner), columns, until, is_first)
    parts = children(part)
    if parts is None:
        return columns if _contains(part, until) else _after_step(estimator, columns)
    if not is_a(estimator, "Pipeline"):
        return _follow_branches(estimator, parts, columns, until, is_first)
    for position, step in enumerate(parts):
        columns = _follow(step, columns, until, is_first and position == 0)
        if _contains(step, until):
            break
    return columns


def _follow_branches(union: Any, branches: list[Part], columns: IsScaled, until: str, is_first: bool) -> IsScaled:
    """For a ColumnTransformer or a FeatureUnion. A column counts as scaled only if every branch scales it."""
    if is_a(union, "ColumnTransformer"):
        inputs = _columns_of_branches(union, list(columns), is_first)
    else:
        inputs = [list(columns) for _ in branches]
    if inputs is None:
        return _after_unknown_step(columns)
    joined: IsScaled = {}
    for branch, names in zip(branches, inputs, strict=True):
        output = _follow(branch, {name: columns[name] for name in names}, until, is_first)
        if _contains(branch, until):
            return output
        for name, is_scaled in output.items():
            joined[name] = joined.get(name, True) and is_scaled
    return joined


def _contains(part: Part, key: str) -> bool:
    return any((inner.key or "model") == key for inner in walk(part))


def _after_step(step: Any, columns: IsScaled) -> IsScaled:
    method = step_method(step)
    divides_by_spread = getattr(step, "with_std", True) and getattr(step, "with_scaling", True)
    if method.name == "standardize" and divides_by_spread:
        return dict.fromkeys(columns, True)
    if is_a(step, *_ENCODERS) or getattr(step, "whiten", False):
        return {}
    if method.name == "other" and method.kind == "prepare":
        return _after_unknown_step(columns)
    return columns


def _after_unknown_step(columns: IsScaled) -> IsScaled:
    """Such a step may scale the columns, but is trusted not to undo a scaling."""
    return {name: is_scaled or None for name, is_scaled in columns.items()}


def _columns_of_branches(transformer: Any, names: list[str], is_first: bool) -> list[list[str]] | None:
    """The columns of each branch of a ColumnTransformer, and last those of its remainder. None if not known."""
    inputs = []
    for _, _, selection in transformer.transformers:
        selected = _selected_columns(selection, names, is_first)
        if selected is None:
            return None
        inputs.append(selected)
    taken = {name for selected in inputs for name in selected}
    return [*inputs, [name for name in names if name not in taken]]


def _selected_columns(selection: Any, names: list[str], is_first: bool) -> list[str] | None:
    if is_a(selection, "make_column_selector"):
        return _selected_numbers(selection, names)
    if selection is None or callable(selection) or isinstance(selection, slice):
        return None
    items = [selection] if isinstance(selection, str | int) else list(selection)
    if any(is_a(item, "bool", "bool_") for item in items):  # a mask, of Python's or numpy's truth values
        return None
    name_at = dict(enumerate(names)) if is_first else {}
    selected = {item if isinstance(item, str) else name_at.get(item) for item in items}
    return None if None in selected else [name for name in names if name in selected]


def _selected_numbers(selector: Any, names: list[str]) -> list[str] | None:
    """The names that a selector by type or pattern takes if they are numbers. None if their exact type matters."""
    import pandas as pd

    as_floats = selector(pd.DataFrame(columns=names, dtype="float64"))
    as_integers = selector(pd.DataFrame(columns=names, dtype="int64"))
    return as_floats if as_floats == as_integers else None


def _searches_among_steps(space: Any) -> bool:
    """Whether a search tries several estimators in one place of the pipeline."""
    grids = [space] if isinstance(space, Mapping) else space or []
    lists = [values for grid in grids if isinstance(grid, Mapping) for values in grid.values()]
    return any(hasattr(value, "fit") for values in lists if isinstance(values, list | tuple) for value in values)
