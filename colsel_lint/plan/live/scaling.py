"""Follows columns through a live pipeline, to tell which of them reach a step in their own units."""

from collections.abc import Mapping, Sequence
from typing import Any

from colsel_lint.plan.live.objects import Part, children, is_a, search_space, step_method, walk, wrapped

# For each column that is still there as a number: whether it has been scaled. None where that cannot be told.
Scaled = dict[str, bool | None]

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "KBinsDiscretizer", "Binarizer", "TargetEncoder")


def scaled_columns(estimator: Any, names: Sequence[str], until: str) -> Scaled:
    """The columns as they reach the step whose key is `until`."""
    return _through(Part("", estimator), dict.fromkeys(names, False), until, first=True)


def _lost(columns: Scaled) -> Scaled:
    """After a step that cannot be followed. It is trusted not to undo a scaling."""
    return {name: scaled or None for name, scaled in columns.items()}


def _holds(part: Part, key: str) -> bool:
    return any((inner.key or "model") == key for inner in walk(part))


def _through(part: Part, columns: Scaled, until: str, first: bool) -> Scaled:
    thing = part.object
    if thing is None or isinstance(thing, str):
        return {} if thing == "drop" else columns
    if (inner := wrapped(thing)) is not None:
        given = _lost(columns) if _swaps_steps(search_space(thing)) else columns
        return _through(Part(part.key, inner), given, until, first)
    parts = children(part)
    if parts is None:
        return columns if _holds(part, until) else _after(thing, columns)
    if is_a(thing, "Pipeline"):
        for position, step in enumerate(parts):
            columns = _through(step, columns, until, first and position == 0)
            if _holds(step, until):
                break
        return columns
    shares = _shares(thing, list(columns), first) if is_a(thing, "ColumnTransformer") else [list(columns)] * len(parts)
    if shares is None:
        return _lost(columns)
    joined: Scaled = {}
    for branch, names in zip(parts, shares, strict=True):
        output = _through(branch, {name: columns[name] for name in names}, until, first)
        if _holds(branch, until):
            return output
        joined |= {name: joined.get(name, True) and scaled for name, scaled in output.items()}
    return joined


def _after(step: Any, columns: Scaled) -> Scaled:
    method = step_method(step)
    if method.name == "standardize" and getattr(step, "with_std", getattr(step, "with_scaling", True)):
        return dict.fromkeys(columns, True)
    if is_a(step, *_ENCODERS) or getattr(step, "whiten", False):
        return {}
    return _lost(columns) if (method.name, method.kind) == ("other", "prepare") else columns


def _shares(transformer: Any, names: list[str], first: bool) -> list[list[str]] | None:
    """The columns of each branch of a ColumnTransformer, and last those of its remainder. None if not plain to see."""
    shares = []
    for _, _, wanted in transformer.transformers:
        if is_a(wanted, "make_column_selector"):
            wanted = _numbers_taken(wanted, names)
        if wanted is None or callable(wanted) or isinstance(wanted, slice):
            return None
        items = [wanted] if isinstance(wanted, str | int) else list(wanted)
        # Positions are only known before any step has moved the columns.
        by_position = {position: name for position, name in enumerate(names) if first}
        chosen = {item if isinstance(item, str) else by_position.get(item) for item in items}
        if None in chosen or any(type(item).__name__.startswith("bool") for item in items):
            return None
        shares.append([name for name in names if name in chosen])
    taken = {name for share in shares for name in share}
    return [*shares, [name for name in names if name not in taken]]


def _numbers_taken(selector: Any, names: list[str]) -> list[str] | None:
    """The names that a selector by type or pattern takes if they are numbers. None if their exact type matters."""
    import pandas as pd

    as_floats, as_integers = (selector(pd.DataFrame(columns=names, dtype=kind)) for kind in ("float64", "int64"))
    return as_floats if as_floats == as_integers else None


def _swaps_steps(space: Any) -> bool:
    grids = [space] if isinstance(space, Mapping) else space or []
    lists = (values for grid in grids if isinstance(grid, Mapping) for values in grid.values())
    return any(hasattr(value, "fit") for values in lists if isinstance(values, list | tuple) for value in values)
