"""A Python script in the making. Users' names enter it only as string literals or inside one-line comments."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from inspect import isfunction, signature
from math import isfinite
from typing import Any

from colsel_lint.output.plain_text import escape_controls

LINE_LENGTH = 120
INDENT = "    "
# Fixed, because Python looks for an encoding declaration in the first two lines.
_OPENING = '"""Written by colsel-lint suggest."""\n'


class Code(str):
    """Source that is written as it is, where other values become literals."""


@dataclass(frozen=True)
class Brackets:
    """A call, list or the like. It is written on one line if that fits, and else with an item on each."""

    opening: str
    items: Sequence["Brackets | str"]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"

    def after(self, prefix: str) -> "Brackets":
        return Brackets(prefix + self.opening, self.items, self.closing)

    def lines(self, indent: str = "", end: str = "") -> list[str]:
        if len(indent + str(self) + end) <= LINE_LENGTH:
            return [indent + str(self) + end]
        inner: list[str] = []
        # Single words, such as a long list of names, fill their lines.
        packs = all(isinstance(item, str) for item in self.items)
        for item in self.items:
            if isinstance(item, Brackets):
                inner += item.lines(indent + INDENT, ",")
            elif packs and inner and len(f"{inner[-1]} {item},") <= LINE_LENGTH:
                inner[-1] += f" {item},"
            else:
                inner.append(f"{indent}{INDENT}{item},")
        return [indent + self.opening, *inner, indent + self.closing + end]


def literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, float) and not isfinite(value):
        return f'float("{value}")'
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value and "'" not in value else text


def comment(text: str) -> str:
    return f"# {escape_controls(text)}"


class Script:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._definitions: list[str] = []
        self._modules: set[str] = set()
        self._names: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, *lines: str) -> None:
        self._lines += lines

    def assign(self, name: str, value: Any) -> None:
        self.add(*_lines(_after(f"{name} = ", self.source(value))))

    def define(self, source: str) -> None:
        """A function or class, which is written once, below the imports."""
        if source not in self._definitions:
            self._definitions.append(source)

    def needs(self, module: str, alias: str) -> None:
        self._modules.add(f"import {module} as {alias}")

    def name(self, module: str, name: str) -> Code:
        """Imports a name. One that another module has taken is reached through its own module."""
        if any(name in names for other, names in self._names.items() if other != module):
            self._modules.add(f"import {module}")
            return Code(f"{module}.{name}")
        if name == "IterativeImputer":
            self._names["sklearn.experimental"].add("enable_iterative_imputer")
        self._names[module].add(name)
        return Code(name)

    def call(self, function: str, /, *positional: Any, **keywords: Any) -> Brackets:
        named = (_after(f"{key}=", self.source(value)) for key, value in keywords.items())
        return Brackets(f"{function}(", [*map(self.source, positional), *named], ")")

    def source(self, value: Any) -> Brackets | str:
        """Of a literal, a container, a library's function, or an estimator or splitter with its changed parameters."""
        if isinstance(value, Brackets):
            return value
        if value is None or isinstance(value, str | int | float):
            return literal(value)
        if isinstance(value, dict):
            return Brackets("{", [_after(f"{literal(key)}: ", self.source(item)) for key, item in value.items()], "}")
        if isinstance(value, tuple):
            return Brackets("(", [self.source(item) for item in value], ")") if len(value) > 1 else repr(value)
        if isinstance(value, list):
            return Brackets("[", [self.source(item) for item in value], "]")
        if isinstance(value, partial):
            return self.call(self.name("functools", "partial"), value.func, **value.keywords)
        if isfunction(value):
            return self._public_name(value)
        positional, keywords = _arguments(value)
        return self.call(self._public_name(type(value)), *positional, **keywords)

    def _public_name(self, thing: Any) -> Code:
        """By the shortest path that offers it."""
        parts = thing.__module__.split(".")
        modules = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        return self.name(
            next(m for m in modules if getattr(sys.modules[m], thing.__name__, None) is thing), thing.__name__
        )

    def text(self) -> str:
        imports = sorted(self._modules)
        for module in sorted(self._names, key=lambda module: (module.startswith("colsel_lint"), module)):
            imports.append(f"from {module} import {', '.join(sorted(self._names[module]))}")
        definitions = [f"\n\n{source}" for source in self._definitions] + ([""] if self._definitions else [])
        return "\n".join([_OPENING, *imports, *definitions, *self._lines]) + "\n"


def changed_parameters(thing: Any) -> dict[str, Any]:
    parameters = signature(type(thing)).parameters
    defaults = {name: one.default for name, one in parameters.items() if one.kind != one.VAR_KEYWORD}
    if len(defaults) < len(parameters):  # a booster, whose parameters are not all in its signature
        defaults = type(thing)().get_params()
    if hasattr(thing, "get_params"):
        values = thing.get_params(deep=False)
    else:  # a splitter. One that repeats keeps the arguments of its folds apart
        values = {name: getattr(thing, name, getattr(thing, "cvargs", {}).get(name)) for name in defaults}
    return {name: value for name, value in values.items() if repr(value) != repr(defaults.get(name))}


def _arguments(thing: Any) -> tuple[list[Any], dict[str, Any]]:
    """Those without a default are written without their names."""
    keywords = changed_parameters(thing)
    required = [
        name
        for name, one in signature(type(thing)).parameters.items()
        if one.default is one.empty and one.kind == one.POSITIONAL_OR_KEYWORD
    ]
    return [keywords.pop(name) for name in required], keywords


def _after(prefix: str, source: Brackets | str) -> Brackets | str:
    return source.after(prefix) if isinstance(source, Brackets) else prefix + source


def _lines(source: Brackets | str) -> list[str]:
    return source.lines() if isinstance(source, Brackets) else [source]
