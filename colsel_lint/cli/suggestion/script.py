"""Builds the text of a Python script. Users' names enter it only as string literals or inside one-line comments."""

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
_PUBLIC_STEPS = "colsel_lint.experiments.sklearn_steps"  # the documented way to our own estimators


class Verbatim(str):
    """Source that is written as it is, where other values become literals."""


@dataclass(frozen=True)
class Brackets:
    """A call, list or the like. It is written on as few lines as its items allow."""

    opening: str
    items: Sequence["Brackets | str"]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"

    def after(self, prefix: str) -> "Brackets":
        return Brackets(prefix + self.opening, self.items, self.closing)

    def lines(self, indent: str = "", end: str = "") -> list[str]:
        one_line = f"{indent}{self}{end}"
        if len(one_line) <= LINE_LENGTH:
            return [one_line]
        items_on_one_line = f"{indent}{INDENT}{', '.join(map(str, self.items))}"
        if len(items_on_one_line) <= LINE_LENGTH:
            return [indent + self.opening, items_on_one_line, indent + self.closing + end]
        inner: list[str] = []
        fills_lines = all(isinstance(item, str) for item in self.items)  # as a long list of names does
        for item in self.items:
            if isinstance(item, Brackets):
                inner += item.lines(indent + INDENT, ",")
            elif fills_lines and inner and len(f"{inner[-1]} {item},") <= LINE_LENGTH:
                inner[-1] += f" {item},"
            else:
                inner.append(f"{indent}{INDENT}{item},")
        return [indent + self.opening, *inner, indent + self.closing + end]


def literal(value: Any) -> str:
    if isinstance(value, Verbatim):
        return value
    if isinstance(value, float) and not isfinite(value):
        return f'float("{value}")'
    text = repr(value)
    can_take_double_quotes = isinstance(value, str) and '"' not in value and "'" not in value
    return f'"{text[1:-1]}"' if can_take_double_quotes else text


def comment(text: str) -> str:
    return f"# {escape_controls(text)}"


class Script:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._definitions: list[str] = []
        self._modules: set[str] = set()
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        self._assigned: set[str] = set()
        self._aliases: dict[str, Verbatim] = {}  # by the repr of their values

    def add(self, *lines: str) -> None:
        self._lines += lines

    def assign(self, name: str, value: Any) -> None:
        source = _after(f"{name} = ", self.source(value))
        self._lines += source.lines() if isinstance(source, Brackets) else [source]

    def assign_once(self, name: str, value: Any) -> Verbatim:
        """Defines a variable unless that is done, and returns its name."""
        if name not in self._assigned:
            self._assigned.add(name)
            self.assign(name, value)
        return Verbatim(name)

    def alias(self, value: str | tuple[str, ...], name: str) -> None:
        """From here on, this value is written as the name of a variable that holds it."""
        self._aliases[repr(value)] = Verbatim(name)

    def define(self, source: str) -> None:
        """A function or class, which is written once, below the imports."""
        if source not in self._definitions:
            self._definitions.append(source)

    def needs(self, module: str, alias: str) -> None:
        self._modules.add(f"import {module} as {alias}")

    def name(self, module: str, name: str) -> Verbatim:
        """Imports a name. One that another module has taken is reached through its own module."""
        if any(name in names for other, names in self._names.items() if other != module):
            self._modules.add(f"import {module}")
            return Verbatim(f"{module}.{name}")
        if name == "IterativeImputer":
            self._names["sklearn.experimental"].add("enable_iterative_imputer")
        self._names[module].add(name)
        return Verbatim(name)

    def call(self, function: str, /, *positional: Any, **keywords: Any) -> Brackets:
        named = [self.keyword(name, value) for name, value in keywords.items()]
        return Brackets(f"{function}(", [*map(self.source, positional), *named], ")")

    def keyword(self, name: str, value: Any) -> Brackets | str:
        return _after(f"{name}=", self.source(value))

    def source(self, value: Any) -> Brackets | str:
        """Of a literal, a container, a library's function, or an estimator or splitter with its changed parameters."""
        if isinstance(value, Brackets):
            return value
        if isinstance(value, str | tuple) and repr(value) in self._aliases:
            return self._aliases[repr(value)]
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

    def _public_name(self, thing: Any) -> Verbatim:
        """By the shortest path that offers it."""
        name, parts = thing.__name__, thing.__module__.split(".")
        modules = [_PUBLIC_STEPS] if parts[0] == "colsel_lint" else []
        modules += [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
        module = next(module for module in modules if getattr(sys.modules[module], name, None) is thing)
        return self.name(module, name)

    def text(self) -> str:
        imports = sorted(self._modules)
        for module in sorted(self._names, key=lambda module: (module.startswith("colsel_lint"), module)):
            imports.append(f"from {module} import {', '.join(sorted(self._names[module]))}")
        definitions = [f"\n\n{source}" for source in self._definitions]
        if definitions:
            definitions.append("")  # the code below them begins with one blank line of its own
        return "\n".join([_OPENING, *imports, *definitions, *self._lines]) + "\n"


def _changed_parameters(thing: Any) -> dict[str, Any]:
    """Those of an estimator or a splitter that differ from their defaults."""
    parameters = signature(type(thing)).parameters
    defaults = {name: one.default for name, one in parameters.items() if one.kind != one.VAR_KEYWORD}
    if len(defaults) < len(parameters):  # a booster, whose parameters are not all in its signature
        defaults = type(thing)().get_params()
    if hasattr(thing, "get_params"):
        values = thing.get_params(deep=False)
    else:  # a splitter. One that repeats keeps the arguments of its folds apart
        of_folds = getattr(thing, "cvargs", {})
        values = {name: getattr(thing, name, of_folds.get(name)) for name in defaults}
        defaults.pop("n_splits", None)  # a reader wants to see it in any case
    return {name: value for name, value in values.items() if repr(value) != repr(defaults.get(name))}


def _arguments(thing: Any) -> tuple[list[Any], dict[str, Any]]:
    """Those without a default are written without their names."""
    keywords = _changed_parameters(thing)
    required = [
        name
        for name, one in signature(type(thing)).parameters.items()
        if one.default is one.empty and one.kind == one.POSITIONAL_OR_KEYWORD
    ]
    return [keywords.pop(name) for name in required], keywords


def _after(prefix: str, source: Brackets | str) -> Brackets | str:
    return source.after(prefix) if isinstance(source, Brackets) else prefix + source
