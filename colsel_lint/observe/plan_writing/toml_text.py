"""Writes keys and comments as TOML. The standard library only reads it, and other writers drop comments."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

LINE_WIDTH = 100


def comment(text: str) -> str:
    return f"# {' '.join(text.split())}"


def assignments(keys: Mapping[str, Any]) -> Iterator[str]:
    for name, value in keys.items():
        line = f"{name} = {_literal(value)}"
        if isinstance(value, list) and len(line) > LINE_WIDTH:
            line = "\n".join([f"{name} = [", *(f"    {_literal(item)}," for item in value), "]"])
        yield line


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_key(key)} = {_literal(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):
        return repr(value)  # which also spells `inf` as TOML does
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")  # TOML forbids a raw DEL


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _literal(name)
