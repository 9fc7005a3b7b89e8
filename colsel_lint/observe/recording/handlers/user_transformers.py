"""Whether a transformer that `libraries` does not list uses the target, and whether it learns from its rows."""

import ast
import dis
import inspect
import textwrap
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

# A `fit` that passes its target only to these functions learns nothing from it.
_INPUT_CHECKS = {"check_X_y", "validate_data", "_validate_data", "check_consistent_length", "len", "column_or_1d"}
_TARGET_POSITION = 2  # in fit(self, X, y)


def requires_target(fit: Any) -> bool:
    target = _target_parameter(fit)
    return target is not None and target.default is target.empty


@lru_cache(maxsize=64)
def reads_target(fit: Any) -> bool:
    """Most transformers accept a target and ignore it, so this looks at the code of `fit`."""
    target = _target_parameter(fit)
    if target is None:
        return False
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(fit)))
    except (OSError, TypeError, SyntaxError):  # the code was typed in, and its source was not kept
        return _bytecode_loads(inspect.unwrap(fit), target.name)
    harmless = _harmless_uses(tree)
    loads = (node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    return any(node.id == target.name and node not in harmless for node in loads)


def _target_parameter(fit: Any) -> inspect.Parameter | None:
    parameters = list(inspect.signature(fit).parameters.values()) if callable(fit) else []
    if len(parameters) <= _TARGET_POSITION:
        return None
    parameter = parameters[_TARGET_POSITION]
    return parameter if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else None


def _bytecode_loads(function: Any, variable: str) -> bool:
    for instruction in dis.get_instructions(function):
        # From Python 3.13, one instruction may load two variables.
        names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if instruction.opname.startswith("LOAD") and variable in names:
            return True
    return False


def _harmless_uses(tree: ast.AST) -> set[ast.AST]:
    """The nodes inside input checks and calls of `super()`, and those that are compared with None."""
    harmless: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            callee = ast.unparse(node.func)
            if callee.rpartition(".")[2] in _INPUT_CHECKS or callee.startswith("super("):
                harmless.update(ast.walk(node))
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
            harmless.add(node.left)
    return harmless


def state_of(transformer: object) -> dict[str, Any]:
    """Its attributes, with copies of the lists and dictionaries, which `fit` may fill."""
    state = getattr(transformer, "__dict__", {})
    return {name: value.copy() if type(value) in (dict, list) else value for name, value in state.items()}


def has_learnt_statistics(transformer: object, state_before: Mapping[str, Any]) -> bool:
    """Whether `fit` has stored floats. Names, labels and the width of the input are no statistics."""
    state = state_of(transformer)
    changed = [value for name, value in state.items() if not _is_unchanged(value, state_before.get(name))]
    return any(map(_holds_floats, changed))


def _is_unchanged(value: object, earlier: object) -> bool:
    if not (isinstance(value, dict | list) and isinstance(earlier, dict | list)):
        return value is earlier
    return list(map(id, _items(value))) == list(map(id, _items(earlier)))


def _items(container: Any) -> list[Any]:
    return list(container.values() if isinstance(container, Mapping) else container)


def _holds_floats(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_holds_floats, _items(value)))
    if isinstance(value, float) or type(value).__name__ == "DataFrame":
        return True
    return "float" in str(getattr(value, "dtype", "")).lower()
