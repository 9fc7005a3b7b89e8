"""The kinds of value that a plan's keys take. Each can check a value and describe itself in JSON Schema."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from math import isfinite
from typing import Any

from colsel_lint.errors import unknown

Value = int | float | str | None


@dataclass(frozen=True)
class Type:
    words: str  # completes "must be …"
    schema: dict[str, Any]
    accepts: Callable[[Any], bool]


def _is_number(value: Any) -> bool:
    return (type(value) is int and abs(value) < 2**63) or (type(value) is float and isfinite(value))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _whole(least: int) -> Type:
    return Type(
        f"a whole number, {least} or more",
        {"type": "integer", "minimum": least},
        lambda value: _is_number(value) and value == int(value) and value >= least,
    )


_TEXT = {"type": "string", "minLength": 1}

TYPES = {
    "whole": _whole(0),
    "count": _whole(1),
    "several": _whole(2),
    "number": Type("a number, 0 or more", {"type": "number", "minimum": 0}, lambda v: _is_number(v) and v >= 0),
    "real": Type("a number", {"type": "number"}, _is_number),
    "positive": Type("a number above 0", {"type": "number", "exclusiveMinimum": 0}, lambda v: _is_number(v) and v > 0),
    "share": Type(
        "a number from 0 to 1", {"type": "number", "minimum": 0, "maximum": 1}, lambda v: _is_number(v) and 0 <= v <= 1
    ),
    "part": Type(
        "a number between 0 and 1",
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        lambda value: _is_number(value) and 0 < value < 1,
    ),
    "flag": Type("true or false", {"type": "boolean"}, lambda value: isinstance(value, bool)),
    "text": Type("text in quotes", {"type": "string"}, lambda value: isinstance(value, str)),
    "name": Type("some text in quotes", _TEXT, _is_text),
    "names": Type(
        "a list of names in quotes",
        {"type": ["array", "string"], "items": _TEXT},
        lambda value: isinstance(value, list) and all(map(_is_text, value)),
    ),
    "label": Type(
        "a label in quotes, a number, true or false",
        {"type": ["string", "number", "boolean"]},
        lambda value: _is_text(value) or _is_number(value) or isinstance(value, bool),
    ),
    "cells": Type(
        "a list of numbers, or of text in quotes",
        {"type": "array", "items": {"type": ["string", "number"]}},
        lambda value: isinstance(value, list) and all(isinstance(item, str) or _is_number(item) for item in value),
    ),
    "name or count": Type(
        "a name in quotes, or a whole number from 1",
        {"type": ["string", "integer"], "minimum": 1},
        lambda value: _is_text(value) or (type(value) is int and value >= 1),
    ),
    "row": Type(
        "a row's number, or false",
        {"type": ["integer", "boolean"], "minimum": 0},
        lambda value: isinstance(value, int) and value >= 0,
    ),
    "date": Type("a date such as 2030-06-30", {"type": "string", "format": "date"}, lambda v: isinstance(v, date)),
    "table": Type("a table", {"type": "object"}, lambda value: isinstance(value, dict)),
    "tables": Type(
        "a list of tables, each opened with double brackets",
        {"type": "array"},
        lambda value: isinstance(value, list) and all(isinstance(item, dict) for item in value),
    ),
    "choice": Type("text in quotes", {}, lambda value: isinstance(value, str)),
}


@dataclass(frozen=True)
class Parameter:
    """A key of the plan."""

    meaning: str
    type: str  # one of TYPES
    default: Value = None
    choices: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()  # when one of these is given, this one has no default
    required: bool = False

    def read(self, name: str, value: Any) -> Any:
        """The value in its one spelling. Raises ValueError with the words for one that does not fit."""
        value = _forgive(self.type, value)
        if not TYPES[self.type].accepts(value):
            wanted = f"one of {', '.join(self.choices)}" if self.choices else TYPES[self.type].words
            raise ValueError(f"{name} must be {wanted}, not {_as_written(value)}")
        if self.choices:
            return _choose(name, value, self.choices)
        return int(value) if self.type in ("whole", "count", "several") else value


def _forgive(kind: str, value: Any) -> Any:
    """Other ways to write the same thing: one name for a list of one, a date in quotes or with a time."""
    if kind == "names" and isinstance(value, str):
        return [value]
    if kind == "date" and isinstance(value, datetime):
        return value.date()
    if kind == "date" and isinstance(value, str):
        with suppress(ValueError):
            return date.fromisoformat(value)
    return value


def _choose(name: str, value: str, choices: tuple[str, ...]) -> str:
    def bare(text: str) -> str:
        return re.sub(r"[-_\s]", "", text).casefold()

    for choice in choices:
        if bare(choice) == bare(value):
            return choice
    # "rmse" is nearer to neg_root_mean_squared_error than spelling can tell.
    initials = [c for c in choices if "".join(word[0] for word in c.removeprefix("neg_").split("_")) == bare(value)]
    initials += [c for c in choices if (c, bare(value)) == ("roc_auc", "gini")]  # Gini is 2 × AUC − 1
    problem = f"unknown {name} {value!r}; did you mean {initials[0]!r}?" if initials else unknown(name, value, choices)
    raise ValueError(problem if problem.endswith("?") else f"{problem}; choose from {', '.join(choices)}")


def _as_written(value: Any) -> str:
    if isinstance(value, dict):
        return "a table"
    text = f"the text {value!r}" if isinstance(value, str) else str(value).lower()
    return text if len(text) <= 60 else text[:59] + "…"
