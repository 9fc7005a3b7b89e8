"""Conditions whose outcome is known without running the code, so that only one branch need be followed."""

import ast

from colsel_lint.code.combine import blend
from colsel_lint.code.rows import is_traced
from colsel_lint.code.values import Constant, Estimator, Value, constants, literal


def truth(value: Value) -> bool | None:
    if isinstance(value, Constant):
        return bool(value.literal)
    return True if isinstance(value, Estimator) else None


def compared(node: ast.Compare, left: Value, right: Value) -> bool | None:
    a, b, operator = literal(left), literal(right), node.ops[0]
    if isinstance(operator, ast.Is | ast.IsNot) and b is None and _exists(left):
        return isinstance(operator, ast.IsNot)
    if a is ... or left.choices or right.choices:
        return None
    if isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot) and b is not ...:
        return (a == b) == isinstance(operator, ast.Eq | ast.Is)
    # Only a list that is spelt out here, since one with a name may have grown on a path that was not followed.
    spelt_out = isinstance(node.comparators[0], ast.Tuple | ast.List | ast.Set)
    if isinstance(operator, ast.In | ast.NotIn) and spelt_out and (options := constants(right)):
        return any(a == option.literal for option in options) == isinstance(operator, ast.In)
    return None


def _exists(value: Value) -> bool:
    return isinstance(value, Estimator) or bool(value.fits) or is_traced(value.rows)


def joined(operator: ast.boolop, operands: list[Value]) -> Value:
    """`a and b`, or `a or b`."""
    decisive = isinstance(operator, ast.Or)
    for position, operand in enumerate(operands[:-1]):
        known = None if operand.choices else truth(operand)
        if known is None:
            return blend(operands[position:])
        if known is decisive:
            return operand
    return operands[-1]
