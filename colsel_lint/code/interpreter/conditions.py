"""Conditions whose outcome is known without running the code, so that only one branch need be followed."""

import ast
from collections.abc import Iterable

from colsel_lint.code.state.combine import blend
from colsel_lint.code.state.joining import either
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.traced_values import (
    Constant,
    Entries,
    Estimator,
    Function,
    Instance,
    Items,
    Value,
    constants,
)


def truth(value: Value) -> bool | None:
    """Whether the value is true, or None if that is not known."""
    if value.optional:
        return None
    if isinstance(value, Constant):
        return None if value.overridable else bool(value.literal)
    if isinstance(value, Entries) and value.entries.keys() - {...}:
        return True
    return True if isinstance(value, Estimator | Instance | Function) else None


def compared(operator: ast.cmpop, left: Value, right: Value) -> bool | None:
    """The outcome of a comparison, or None if it is not known."""
    a, b = _fixed(left), _fixed(right)
    if isinstance(operator, ast.Is | ast.IsNot) and b is None and _exists(left) and not left.optional:
        return isinstance(operator, ast.IsNot)
    if a is ... or left.choices or right.choices:
        return None
    if isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot) and b is not ...:
        return (a == b) == isinstance(operator, ast.Eq | ast.Is)
    found = _holds(right, a) if isinstance(operator, ast.In | ast.NotIn) else None
    return None if found is None else found == isinstance(operator, ast.In)


def _fixed(value: Value) -> object:
    """The constant, or `...` if the value may be another when the code runs."""
    return value.literal if isinstance(value, Constant) and not value.overridable else ...


def _holds(container: Value, item: object) -> bool | None:
    text = _fixed(container)
    if isinstance(text, str):
        return item in text if isinstance(item, str) else None
    if isinstance(container, Entries):
        return True if item in container.entries else None
    options = constants(container) if isinstance(container, Items) else None
    if options is None or any(option.overridable for option in options):
        return None
    return any(item == option.literal for option in options)


def _exists(value: Value) -> bool:
    return isinstance(value, Estimator | Instance | Function | Items | Entries) or is_table(value)


def is_table(*values: Value) -> bool:
    """Whether one of these is known to be data, or computed from data."""
    return any((value.fits or is_traced(value.rows)) and value.form != "row" for value in values)


def joined(operator: ast.boolop, operands: Iterable[Value]) -> Value:
    """`a and b`, or `a or b`. As in Python, what follows the deciding operand is not evaluated."""
    decisive = isinstance(operator, ast.Or)
    undecided: list[Value] = []
    for operand in operands:
        known = None if operand.choices else truth(operand)
        if known is decisive:
            # `given or default` is one of the two; `unknown and False` is false.
            return either(undecided[0], operand) if decisive and undecided and _exists(operand) else operand
        if known is None:
            undecided.append(operand)
    if len(undecided) > 1:
        return blend(undecided)
    return undecided[0] if undecided else operand
