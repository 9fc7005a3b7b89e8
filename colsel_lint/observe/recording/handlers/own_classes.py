"""Whether a transformer that no table lists uses the target, and whether it learns anything from its rows."""

import ast
import dis
import inspect
import textwrap
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

# A `fit` that hands its target only to these learns nothing from it by itself.
_ONLY_CHECKS = {"check_X_y", "validate_data", "_validate_data", "check_consistent_length", "len", "column_or_1d"}


def _target_parameter(fit: Any) -> inspect.Parameter | None:
    parameters = list(inspect.signature(fit).parameters.values()) if callable(fit) else []
    return parameters[2] if len(parameters) > 2 and parameters[2].kind is parameters[2].POSITIONAL_OR_KEYWORD else None


def requires_target(fit: Any) -> bool:
    target = _target_parameter(fit)
    return target is not None and target.default is target.empty


@lru_cache(maxsize=64)
def reads_target(fit: Any) -> bool:
    """Most transformers accept a target and ignore it."""
    target = _target_parameter(fit)
    if target is None:
        return False
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(fit)))
    except (OSError, TypeError, SyntaxError):  # typed in, with no source kept
        loaded = (one.argval for one in dis.get_instructions(inspect.unwrap(fit)) if one.opname.startswith("LOAD"))
        return any(name == target.name or (isinstance(name, tuple) and target.name in name) for name in loaded)
    harmless: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _only_checks_or_inherits(ast.unparse(node.func)):
            harmless.update(ast.walk(node))
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
            harmless.add(node.left)
    reads = (node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    return any(node.id == target.name and node not in harmless for node in reads)


def _only_checks_or_inherits(called: str) -> bool:
    return called.rpartition(".")[2] in _ONLY_CHECKS or called.startswith("super(")


def learnt_numbers(transformer: object, before: Mapping[str, Any]) -> bool:
    """Whether `fit` left statistics on it. Names, labels and the width of its input are none.

    `before` is from `state_of`.
    """
    changed = [value for name, value in state_of(transformer).items() if not _is_same(value, before.get(name))]
    return any(map(_holds_fractions, changed))


def state_of(transformer: object) -> dict[str, Any]:
    """With copies of the lists and dictionaries, which `fit` may fill."""
    state = getattr(transformer, "__dict__", {})
    return {name: value.copy() if type(value) in (dict, list) else value for name, value in state.items()}


def _is_same(value: object, earlier: object) -> bool:
    if isinstance(value, dict | list) and isinstance(earlier, dict | list):
        return len(value) == len(earlier) and all(a is b for a, b in zip(_items(value), _items(earlier), strict=True))
    return value is earlier


def _items(container: Any) -> list[Any]:
    return list(container.values() if isinstance(container, Mapping) else container)


def _holds_fractions(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_holds_fractions, _items(value)))
    if type(value).__name__ == "DataFrame":
        return True
    return isinstance(value, float) or "float" in str(getattr(value, "dtype", "")).lower()
