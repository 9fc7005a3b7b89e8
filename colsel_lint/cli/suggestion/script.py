"""A Python script in the making. Users' names enter it only as string literals or inside one-line comments."""

from collections import defaultdict
from typing import Any

from colsel_lint.output.wording import harmless

# Fixed, because Python looks for an encoding declaration in the first two lines.
_OPENING = '"""Written by colsel-lint suggest."""\n'


class Code(str):
    """Source that is written as it is, where other values become literals."""


def literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value and "'" not in value else text


def comment(text: str) -> str:
    return f"# {harmless(text)}"


class Script:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._modules: set[str] = set()
        self._names: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, *lines: str) -> None:
        self._lines += lines

    def needs(self, module: str, alias: str) -> None:
        self._modules.add(f"import {module} as {alias}")

    def name(self, module: str, name: str) -> Code:
        self._names[module].add(name)
        return Code(name)

    def call(self, module: str, name: str, /, *positional: Any, **keywords: Any) -> Code:
        given = (f"{key}={literal(value)}" for key, value in keywords.items() if value is not None)
        return Code(f"{self.name(module, name)}({', '.join([*map(literal, positional), *given])})")

    def text(self) -> str:
        modules = sorted(self._names, key=lambda module: (module.startswith("colsel_lint"), module))
        imports = [*sorted(self._modules), *(f"from {m} import {', '.join(sorted(self._names[m]))}" for m in modules)]
        return "\n".join([_OPENING, *imports, *self._lines]) + "\n"
