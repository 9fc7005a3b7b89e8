"""Reads one factor of a formula, such as `np.log(lwt)`, into a tree of columns, literals and listed functions.

patsy and formulaic run a factor as Python. Here its text is only parsed, and whatever is not listed is refused, so a
plan cannot run code. `models/factors.py` computes the tree.
"""

import ast
import math
import re
from collections.abc import Mapping
from typing import Any

from colsel_lint.errors import InputError, unknown
from colsel_lint.plan.formula_tree import ColumnReference, Expression, FunctionCall, columns_in
from colsel_lint.words import count

MOST_CHARACTERS = 2_000  # of one factor; Python's own parser gives up on far longer ones
MOST_DEPTH = 100  # of nested functions and operators, well within Python's limit on recursion
MOST_BASIS_COLUMNS = 50  # for `df` and `degree`; published splines seldom pass 10
LARGEST_LITERAL = 1e300  # a larger integer cannot become a float
LONGEST_QUOTED_FACTOR = 80

# numpy's functions of each row alone, with the number of arguments that each takes. "np." may come before the name.
_OF_ONE_VALUE = "log log2 log10 log1p exp expm1 sqrt cbrt square abs sign floor ceil sin cos tan tanh arcsin arcsinh"
ELEMENTWISE = dict.fromkeys(_OF_ONE_VALUE.split(), 1) | {"power": 2, "minimum": 2, "maximum": 2, "clip": 3, "where": 3}
SCALINGS = ("center", "scale", "standardize")

# Functions that give several columns, with their options in positional order.
BASES = {
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree", "include_intercept", "lower_bound", "upper_bound"),
    "ns": ("df", "knots"),
    "cr": ("df", "knots", "lower_bound", "upper_bound", "constraints"),
    "cc": ("df", "knots", "lower_bound", "upper_bound", "constraints"),
}
# As in R, these give a column another role than that of a term.
SPECIALS = ("Surv", "strata", "offset")
FUNCTIONS = ("C", "I", "Q", *SPECIALS, *BASES, *SCALINGS, *ELEMENTWISE)

_R_NAMES = {"factor": "C", "as.factor": "C", "pmin": "minimum", "pmax": "maximum", "ifelse": "where"}
_OPERATORS: Mapping[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "mod",
    ast.Pow: "power",
    ast.BitAnd: "logical_and",
    ast.BitOr: "logical_or",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}
_ALLOWED = "a formula holds only columns, arithmetic and the functions in docs/models.md"
_STRING_NAME_OR_CARET = re.compile(r"""("[^"]*"|'[^']*')|`([^`]*)`|((?:[^\W\d]\w*)(?:\.\w+)*)|\^""")


def parse_factor(text: str) -> Expression:
    """Raises InputError for anything but columns, arithmetic and listed functions."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a term of the formula is longer than {MOST_CHARACTERS:,} characters")
    expression = _FactorReader(text).read()
    if not any(columns_in(expression)):
        raise InputError(f"{text} in the formula names no column")
    return expression


class _FactorReader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._names: dict[str, str] = {}  # by the placeholder that Python's parser sees

    def read(self) -> Expression:
        source = _STRING_NAME_OR_CARET.sub(self._as_python, self._text)
        try:
            tree = ast.parse(source, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._error(_ALLOWED) from None
        return self._expression(tree.body, depth=0)

    def _as_python(self, match: re.Match[str]) -> str:
        """Names become placeholders, so that a column may be called `class` or `HS.Grad`. `^` is R's power."""
        string, quoted, name = match.groups()
        if string is not None:
            return string
        if quoted is None and name is None:
            return "**"
        if name and match.start() and self._text[match.start() - 1] in "0123456789.":
            return name  # the exponent of 1e-3
        placeholder = f"_{len(self._names)}"
        self._names[placeholder] = name or quoted
        return placeholder

    def _expression(self, node: ast.expr, depth: int) -> Expression:
        if depth > MOST_DEPTH:
            raise self._error(f"it is nested more than {MOST_DEPTH} deep")
        match node:
            case ast.Name():
                name = self._name(node)
                return math.pi if name == "np.pi" else ColumnReference(name)
            case ast.Constant(value=int() | float()):
                return self._number(node)
            case ast.Call():
                return self._call(node, depth)
            case ast.UnaryOp(op=operator) if type(operator) in _OPERATORS:
                operands = [node.operand]
            case ast.BinOp(op=operator) if type(operator) in _OPERATORS:
                operands = [node.left, node.right]
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() as operator], comparators=[ast.Constant(value=str(label))]):
                return FunctionCall(_OPERATORS[type(operator)], (self._expression(node.left, depth + 1), label))
            case ast.Compare(ops=[operator]) if type(operator) in _OPERATORS:
                operands = [node.left, *node.comparators]
            case _:
                self._refuse_unlisted_calls(node)
                raise self._error(_ALLOWED)
        return FunctionCall(_OPERATORS[type(operator)], tuple(self._expression(one, depth + 1) for one in operands))

    def _call(self, node: ast.Call, depth: int) -> Expression:
        function = self._function(node)
        if not node.args:
            raise self._error(f"{function}() needs a column")
        if function == "Q":
            match node:
                case ast.Call(args=[ast.Constant(value=str(name))], keywords=[]):
                    return ColumnReference(name)
            raise self._error("Q() takes a column's name in quotes")
        if depth and function in ("C", *BASES, *SPECIALS):
            raise self._error(f"{function}() cannot be inside another function")
        if function in ("Surv", "strata"):
            return FunctionCall(function, self._plain_columns(function, node))
        if function == "C" or function in BASES:
            options = self._contrasts(node) if function == "C" else self._basis_options(function, node)
            return FunctionCall(function, (self._expression(node.args[0], depth + 1),), tuple(sorted(options.items())))
        expected = ELEMENTWISE.get(function, 1)
        if len(node.args) != expected or node.keywords:
            raise self._error(f"{function}() takes {count(expected, 'argument')}")
        arguments = tuple(self._expression(argument, depth + 1) for argument in node.args)
        return arguments[0] if function == "I" else FunctionCall(function, arguments)

    def _plain_columns(self, function: str, node: ast.Call) -> tuple[Expression, ...]:
        arguments = tuple(self._expression(argument, depth=1) for argument in node.args)
        are_columns = not node.keywords and all(isinstance(argument, ColumnReference) for argument in arguments)
        if function == "strata" and not are_columns:
            raise self._error("strata() takes the names of columns")
        if function == "Surv" and not (are_columns and len(arguments) == 2):
            raise self._error(
                "write Surv(time, event) with the names of two columns, and name the event's value with `positive`. "
                "A model with entry times can be checked as a fitted PHReg"
            )
        return arguments

    def _function(self, node: ast.Call) -> str:
        if not isinstance(node.func, ast.Name):
            self._refuse_unlisted_calls(node.func)
            raise self._error(_ALLOWED)
        written = self._name(node.func)
        function = _R_NAMES.get(written, written)
        without_numpy = re.sub(r"^(np|numpy)\.", "", written)
        if without_numpy in ELEMENTWISE:
            return without_numpy
        if function not in FUNCTIONS:
            raise self._error(f"{unknown('function', written, FUNCTIONS)} ({_ALLOWED})")
        return function

    def _refuse_unlisted_calls(self, node: ast.AST) -> None:
        """The expression is refused in any case. If it calls an unlisted function, the message names that."""
        for inner in ast.walk(node):
            if isinstance(inner, ast.Call) and isinstance(inner.func, ast.Name):
                self._function(inner)

    def _options(self, function: str, node: ast.Call, names: tuple[str, ...], skip: int) -> dict[str, ast.expr]:
        positional = node.args[skip:]
        given = dict(zip(names, positional, strict=False))
        given |= {self._names.get(keyword.arg or "", ""): keyword.value for keyword in node.keywords}
        if len(given) != len(positional) + len(node.keywords) or not set(given) <= set(names):
            raise self._error(f"the options of {function}() are {', '.join(names)}")
        return given

    def _contrasts(self, node: ast.Call) -> dict[str, Any]:
        given = self._options("C", node, ("contrast", "levels"), skip=1)
        options: dict[str, Any] = {}
        if "levels" in given:
            options["levels"] = self._list(given["levels"])
        match given.get("contrast"):
            case None:
                pass
            case ast.Name() as name if self._name(name) in ("Treatment", "Sum"):
                options["sum"] = self._name(name) == "Sum"
            case ast.Call(func=ast.Name() as name) as call if self._name(name) == "Treatment":
                for reference in self._options("Treatment", call, ("reference",), skip=0).values():
                    options["reference"] = self._label(reference)
            case _:
                raise self._error("the contrasts of C() are Treatment(reference=LEVEL) and Sum")
        return options

    def _basis_options(self, function: str, node: ast.Call) -> dict[str, Any]:
        options: dict[str, Any] = {}
        for name, value in self._options(function, node, BASES[function], skip=1).items():
            match name, value:
                case "df" | "degree", ast.Constant(value=int(size)) if 1 <= size <= MOST_BASIS_COLUMNS:
                    options[name] = int(size)
                case "df" | "degree", _:
                    raise self._error(f"{name} is a whole number from 1 to {MOST_BASIS_COLUMNS}")
                case "knots", _:
                    options[name] = self._knots(value)
                case "lower_bound" | "upper_bound", _:
                    options[name] = self._number(value)
                case "raw" | "include_intercept", ast.Name() if self._name(value) in ("True", "TRUE", "False", "FALSE"):
                    options[name] = self._name(value).lower() == "true"
                case "constraints", ast.Constant(value="center"):
                    options[name] = "center"
                case "constraints", _:
                    raise self._error('constraints is "center"')
                case _:
                    raise self._error(f"{name} is True or False")
        if function != "poly" and "df" in options and "knots" in options:
            raise self._error("give df or knots, not both")
        return options

    def _knots(self, node: ast.expr) -> tuple[float, ...]:
        knots = self._list(node)
        numbers = sorted(knot for knot in knots if isinstance(knot, float))
        if len(numbers) != len(knots) or len(knots) > MOST_BASIS_COLUMNS:
            raise self._error(f"knots is a list of at most {MOST_BASIS_COLUMNS} numbers")
        return tuple(numbers)

    def _list(self, node: ast.expr) -> tuple[float | str, ...]:
        if isinstance(node, ast.List | ast.Tuple):
            return tuple(map(self._label, node.elts))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and self._name(node.func) == "c":
            return tuple(map(self._label, node.args))
        raise self._error("expected a list, such as [20, 40]")

    def _label(self, node: ast.expr) -> float | str:
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else self._number(node)

    def _number(self, node: ast.expr) -> float:
        """Always a float, so that no power grows without bound."""
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) < LARGEST_LITERAL:
                return float(value)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
                return -self._number(operand)
        raise self._error("expected a number")

    def _name(self, node: ast.Name) -> str:
        if node.id not in self._names:
            raise self._error(_ALLOWED)
        return self._names[node.id]

    def _error(self, problem: str) -> InputError:
        shown = self._text
        if len(shown) > LONGEST_QUOTED_FACTOR:
            shown = shown[: LONGEST_QUOTED_FACTOR - 1] + "…"
        return InputError(f"cannot use {shown} in the formula: {problem}")
