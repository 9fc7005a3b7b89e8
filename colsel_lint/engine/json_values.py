"""Turns whatever rules and experiments measured into strict JSON values."""

import math
from collections.abc import Mapping, Set
from dataclasses import asdict, is_dataclass
from typing import Any


def json_value(value: Any) -> Any:
    """Only None, booleans, finite numbers, text, lists and dictionaries. NaN and infinity become None."""
    if hasattr(value, "tolist"):  # numpy's scalars and arrays, without importing it
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, Set):
        return [json_value(item) for item in sorted(value)]
    if is_dataclass(value) and not isinstance(value, type):
        return json_value(asdict(value))
    return str(value)
