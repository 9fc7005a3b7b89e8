"""The formats of `check --format`. Each is a module here with a `render_NAME` function, imported when asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from colsel_lint.result import Record

FORMATS = ("text", "json", "sarif", "junit", "github", "gitlab", "markdown")


def render(record: Record, name: str) -> str:
    text: str = getattr(import_module(f"colsel_lint.output.{name}"), f"render_{name}")(record)
    return text
