"""Strings and paths, as far as they can be spelt out. They name columns, formulas and files."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from colsel_lint.code.state.combine import flat, leaves
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.traced_values import (
    PLACEHOLDER,
    Constant,
    Items,
    Text,
    Value,
    constants,
    is_text,
    literal,
    spelling,
    tick,
)

MAX_LENGTH = 10_000  # a longer string is no name or path, and one that is doubled in a loop grows fast
_FORMAT_FIELD = re.compile(r"\{(\w*)[^{}]*\}")
_PERCENT_FIELD = re.compile(r"%[-+ #0-9.]*[sdrfgie]")
_SAME_PATH = frozenset({"resolve", "absolute", "expanduser", "as_posix", "open", "read", "read_bytes"})
_SAME_PATH_FUNCTIONS = frozenset({"abspath", "realpath", "normpath", "expanduser", "fspath", "to_absolute_path"})
_PATH_CLASSES = frozenset({"Path", "PurePath", "PosixPath"})
_EDITS = frozenset({"lower", "upper", "strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix"})
_PARTS: dict[str, Callable[[str], str]] = {
    "parent": lambda path: posixpath.normpath(posixpath.join(path, "..")),
    "name": posixpath.basename,
    "stem": lambda path: posixpath.splitext(posixpath.basename(path))[0],
}


def spelt(text: str, parts: list[Value]) -> Value:
    """A string made of these parts. One that shows a score counts as that number."""
    choices = frozenset().union(*(flat(part).choices for part in parts))
    if choices and any(leaf.form == "number" and leaf.choices for part in parts for leaf in leaves(part)):
        return Value(choices=choices, form="number")
    if len(text) > MAX_LENGTH:
        return Value(choices=choices)
    if PLACEHOLDER.search(text):
        return Text(choices=choices, pattern=text)
    overridable = any(isinstance(part, Constant) and part.overridable for part in parts)
    return Constant(choices=choices, literal=text, time=tick(), overridable=overridable)


def concatenated(parts: list[Value], separator: str = "") -> Value:
    return spelt(separator.join(map(spelling, parts)), parts)


def joined_path(parts: list[Value]) -> Value:
    return spelt(posixpath.join("", *map(spelling, parts)), parts)


def interpolated(template: Value, values: Value) -> Value:
    """`template % values`"""
    fields = iter(values.items if isinstance(values, Items) else [values])
    text = _PERCENT_FIELD.sub(lambda _: spelling(next(fields, Value())), spelling(template))
    return spelt(text, [template, values])


def attribute(path: Value, name: str) -> Value:
    """`path.parent` and its like."""
    if name == "parents":
        above = [path]
        for _ in range(spelling(path).count("/") + 1):
            above.append(attribute(above[-1], "parent"))
        return Items(items=above[1:])
    if name == "parent" and PLACEHOLDER.fullmatch(spelling(path)):
        return Value()
    if name in _PARTS:
        return spelt(_PARTS[name](spelling(path)), [path])
    return path if name == "value" else Value(choices=path.choices)  # a member of an Enum has a value


def function(path: str, call: Call) -> Value | None:
    """The functions of `os.path` and `pathlib`."""
    if not path.startswith(("os.", "pathlib.", "posixpath.", "hydra.")) and call.name not in _PATH_CLASSES:
        return None
    if call.name == "join" or call.name in _PATH_CLASSES:
        return joined_path(call.args or [Constant(literal=".")])
    if call.name in ("getcwd", "cwd", "get_original_cwd"):
        return Constant(literal=".")
    if call.name in ("getenv", "get") and isinstance(default := call.arg(1, "default"), Constant):
        return replace(default, overridable=True)
    if call.args and call.name in _SAME_PATH_FUNCTIONS:
        return call.args[0]
    if call.args and call.name in ("dirname", "basename"):
        return attribute(call.args[0], "parent" if call.name == "dirname" else "name")
    return Value()


def method(text: Value, call: Call) -> Value:
    name, args, written = call.name, call.args, spelling(text)
    if name in _SAME_PATH:
        return text
    if name == "format":
        return spelt(_formatted(written, call), [text, *call.operands()])
    if name == "join" and args and isinstance(args[0], Items) and args[0].exact:
        return spelt(written.join(map(spelling, args[0].items)), [text, args[0]])
    if name == "joinpath":
        return joined_path([text, *args])
    if name == "with_suffix" and args:
        return spelt(posixpath.splitext(written)[0] + spelling(args[0]), [text])
    if name == "with_name" and args:
        return joined_path([attribute(text, "parent"), args[0]])
    if name in _EDITS and all(isinstance(literal(arg), str) for arg in args) and _fits_signature(name, args):
        return spelt(getattr(written, name)(*map(spelling, args)), [text])
    if name in ("startswith", "endswith") and isinstance(text, Constant) and (ends := constants(call.arg(0))):
        found = getattr(written, name)(tuple(map(spelling, ends)))
        return replace(text, literal=found) if all(map(is_text, ends)) else Value()
    return spelt(spelling(Value()), [text, *call.operands()])


def _fits_signature(name: str, args: list[Value]) -> bool:
    if name == "replace":
        return len(args) == 2 and literal(args[0]) != ""
    if name.startswith("remove"):
        return len(args) == 1
    return len(args) <= 1 if name.endswith("strip") else not args


def _formatted(template: str, call: Call) -> str:
    unnumbered = iter(call.args)

    def fill(field: re.Match[str]) -> str:
        name = field[1]
        value = call.arg(int(name) if name.isdecimal() else None, name) if name else next(unnumbered, None)
        return spelling(value or Value())

    return _FORMAT_FIELD.sub(fill, template)
