"""The result as JSON, and back. Every stored result must open in every later release."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from colsel_lint.engine.json_values import json_value
from colsel_lint.errors import InputError
from colsel_lint.output import stored_plots
from colsel_lint.result import FORMAT, Record

TOOL = "colsel-lint"


def to_dict(record: Record) -> dict[str, Any]:
    body = _plain(record)
    for table in body["tables"]:
        table["drop"] = [drop["column"] for drop in table["drops"]]
    return {"format": FORMAT, "tool": {"name": TOOL, "version": body.pop("version")}, **body}


def render_json(record: Record) -> str:
    return json.dumps(to_dict(record), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    """Fields that do not count when records are compared, such as local paths, are not part of the result."""
    if isinstance(value, str) or value is None:
        return value
    if is_dataclass(value):
        body = {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.compare}
        if plots := stored_plots.dump(getattr(value, "figures", ())):
            body["plots"] = plots
        return body
    return [_plain(item) for item in value] if isinstance(value, tuple) else json_value(value)


def load_record(path: Path) -> Record:
    """Open a stored result. Keys that this release does not know are passed over."""
    from pydantic import TypeAdapter, ValidationError

    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path.name) from error
    except (ValueError, RecursionError) as error:
        problem = f"is not JSON ({getattr(error, 'msg', error)}); results are stored with --format json"
        raise InputError(problem, path.name, getattr(error, "lineno", None)) from error

    tool = stored.get("tool") if isinstance(stored, dict) else None
    if not isinstance(tool, dict) or tool.get("name") != TOOL:
        raise InputError(f"is not a result of {TOOL}; results are stored with --format json", path.name)
    if stored.get("format") != FORMAT:
        raise InputError(f"has format {stored.get('format')!r}, and this release reads {FORMAT}; upgrade", path.name)
    try:
        return TypeAdapter(Record).validate_python(
            {**_with_figures(stored), "version": tool.get("version"), "files": {}}
        )
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"is a damaged result: {place}: {first['msg'].lower()}", path.name) from error


def _with_figures(node: Any) -> Any:
    """The same JSON, with each list of `plots` turned back into `figures`."""
    if isinstance(node, list):
        return [_with_figures(item) for item in node]
    if not isinstance(node, dict):
        return node
    body = {key: value if key in ("evidence", "plots") else _with_figures(value) for key, value in node.items()}
    if "plots" in body:
        body["figures"] = stored_plots.load(body["plots"])
    return body
