"""JSON Lines, and JSON arrays of records. Nested objects become columns named like `address.city`."""

import io
import json
from collections.abc import Iterator
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.table.files import File
from colsel_lint.table.names import check_width
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import from_cells
from colsel_lint.table.readers.encoding import encoding_of, undecodable
from colsel_lint.table.source import Source, check_cells, in_memory


def read_json(file: File, options: ReadOptions) -> Source:
    """Not with Arrow's reader, which refuses a column whose type changes and rounds large integers."""
    content = file.unpacked()
    encoding = encoding_of(content, options.encoding, file.shown)
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig" if encoding == "utf-8" else encoding)
    names: dict[str, None] = {}
    rows: list[tuple[Any, ...]] = []
    try:
        for line, record in _records(text, file.shown):
            if not isinstance(record, dict):
                raise InputError("each record must be a JSON object, with a key for each column", file.shown, line)
            if dict in set(map(type, record.values())):
                record = dict(_flattened(record, ""))
            if not record.keys() <= names.keys():
                names |= dict.fromkeys(record)
                check_width(len(names), file.shown)
            rows.append(tuple(map(record.get, names)))
            check_cells(len(rows) * len(names), file.shown)
    except UnicodeError:
        raise undecodable(encoding, file.shown) from None
    except RecursionError:
        raise InputError("the records are nested too deeply", file.shown) from None
    filled_up = (row + (None,) * (len(names) - len(row)) for row in rows)
    columns = dict(zip(names, map(from_cells, zip(*filled_up, strict=True)), strict=True))
    # A null in place of a nested object is a gap in its columns, not a column of its own.
    parents = {name.rpartition(".")[0] for name in names if "." in name}
    kept = [name for name, column in columns.items() if name not in parents or column.null_count < len(column)]
    return in_memory(kept, [columns[name] for name in kept])


def _records(text: io.TextIOWrapper, shown: str) -> Iterator[tuple[int | None, Any]]:
    first = True
    for number, line in enumerate(text, 1):
        if first and line.lstrip().startswith("["):
            yield from ((None, record) for record in _parsed(line + text.read(), shown, number))
        elif not line.isspace():
            first = False
            yield number, _parsed(line.rstrip(), shown, number)


def _parsed(text: str, shown: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}: column {error.colno}); the file may be cut off"
        raise InputError(f"{problem}, or not have one record on each line", shown, line + error.lineno - 1) from None
    except ValueError:
        raise InputError("a number has too many digits", shown, line) from None


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
