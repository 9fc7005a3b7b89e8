"""JSON Lines, arrays of records, and the layouts of pandas' `to_json`. Nested objects give names like `address.city`.

Arrow's own JSON reader is not used: it refuses a column whose type changes, and rounds large integers.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.table.addresses import suffix_of
from colsel_lint.table.names import column_name, default_names, tidy_names
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.raw_table import RawTable, check_cells, check_width, in_memory
from colsel_lint.table.readers.encoding import encoding_of, wrong_encoding
from colsel_lint.table.readers.python_cells import column_from_cells
from colsel_lint.table.stored_file import StoredFile

_WHITESPACE = re.compile(r"[\s\ufeff]*")
_AS_RECORDS = 'save it with one object for each row, as to_json(orient="records") does'
_UNNAMED_INDEX = re.compile(r"index|level_\d+")
_JUDGED_ENTRIES = 100  # so many objects, and keys of each, are looked at to tell rows from columns


def read_json(file: StoredFile, options: ReadOptions) -> RawTable:
    content = file.read_all()
    encoding = encoding_of(content, options.encoding, file.shown)
    try:
        text = content.decode(encoding)
        del content
        documents = _documents(text, file.shown)
        first_two = list(islice(documents, 2))
        if len(first_two) == 1:
            _, document = first_two[0]
            if isinstance(document, list) or suffix_of(file.name) == ".json":
                return _from_document(document, file.shown)
        return _from_records(_objects(chain(first_two, documents), text, file.shown), file.shown)
    except UnicodeError:
        raise wrong_encoding(encoding, file.shown) from None
    except RecursionError:
        raise InputError("the records are nested too deeply", file.shown) from None


def _documents(text: str, shown: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the text, and where it begins."""
    decode, end = json.JSONDecoder().raw_decode, 0
    while (gap := _WHITESPACE.match(text, end)) and (start := gap.end()) < len(text):
        try:
            document, end = decode(text, start)
        except json.JSONDecodeError as error:
            raise _syntax_error(error, shown) from None
        except ValueError:
            raise InputError("a number has too many digits", shown, text.count("\n", 0, start) + 1) from None
        yield start, document


def _syntax_error(error: json.JSONDecodeError, shown: str) -> InputError:
    is_on_last_line = "\n" not in error.doc[error.pos :].rstrip()
    if is_on_last_line:
        cause = "the file may be cut off, or have a trailing comma"
    else:
        cause = "look for a comment or a stray comma"
    return InputError(f"not valid JSON ({error.msg}: column {error.colno}); {cause}", shown, error.lineno)


def _objects(documents: Iterable[tuple[int, Any]], text: str, shown: str) -> Iterator[dict[str, Any]]:
    for start, document in documents:
        if not isinstance(document, dict):
            line = text.count("\n", 0, start) + 1
            raise InputError("each record must be a JSON object, with a key for each column", shown, line)
        yield document


def _is_list_of(kind: type, values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _from_document(document: Any, shown: str) -> RawTable:
    """A file that is one JSON value. The index of a pandas frame is not a column."""
    if _is_list_of(dict, document):
        return _from_records(document, shown)
    if _is_list_of(list, document):  # orient="values"
        return _from_rows(default_names(len(document[0])), document, shown)
    if isinstance(document, dict):
        data, values = document.get("data"), list(document.values())
        if isinstance(document.get("columns"), list) and _is_list_of(list, data):  # orient="split"
            names = [column_name(label) for label in document["columns"]]
            return _from_rows(names, document["data"], shown)
        if isinstance(document.get("schema"), dict) and _is_list_of(dict, data):  # orient="table"
            return _from_table_schema(document["schema"], document["data"], shown)
        if _is_list_of(dict, values):  # orient="columns" or "index"
            return _from_records(values if _objects_are_rows(document, shown) else _rows_of(document), shown)
        if _is_list_of(list, values) and len(set(map(len, values))) == 1 and len(values) > 1:  # a list for each column
            return _from_rows(list(document), list(zip(*values, strict=True)), shown)
        tables = [key for key, value in document.items() if value and _is_list_of(dict, value)]
        if len(tables) == 1:  # as web services answer
            table = _from_records(document[tables[0]], shown)
            return replace(table, assumptions=[f"read the records under the key {tables[0]!r}"])
    raise InputError(f"this JSON is not laid out as one table; {_AS_RECORDS}", shown)


def _from_table_schema(schema: dict[str, Any], records: list[dict[str, Any]], shown: str) -> RawTable:
    if "pandas_version" in schema:
        index = [key for key in schema.get("primaryKey", ()) if _UNNAMED_INDEX.fullmatch(str(key))]
        records = [{key: cell for key, cell in record.items() if key not in index} for record in records]
    table = _from_records(records, shown)
    fields = schema["fields"] if _is_list_of(dict, schema.get("fields")) else []
    categorical = {str(field.get("name")) for field in fields if "enum" in (field.get("constraints") or ())}
    return replace(table, categorical=frozenset(at for at, name in enumerate(table.names) if name in categorical))


def _objects_are_rows(document: dict[str, dict[str, Any]], shown: str) -> bool:
    """Tells orient="index" from orient="columns", which look alike."""
    objects = list(islice(document.values(), _JUDGED_ENTRIES))
    if not objects:
        return False
    inner_keys = list(objects[0])
    mixed_within = any(_mixes_types(islice(cells.values(), _JUDGED_ENTRIES)) for cells in objects)
    mixed_across = any(_mixes_types(cells.get(key) for cells in objects) for key in inner_keys[:_JUDGED_ENTRIES])
    if mixed_within != mixed_across:  # a column keeps to one type, and a row need not
        return mixed_within
    if len(document) <= len(inner_keys):  # tables mostly have more rows than columns
        return False
    outer_numbered, inner_numbered = (all(key.isdecimal() for key in keys) for keys in (document, inner_keys))
    if outer_numbered == inner_numbered:
        raise InputError(f"the objects in this JSON could be the rows or the columns; {_AS_RECORDS}", shown)
    return outer_numbered


def _mixes_types(cells: Iterable[Any]) -> bool:
    return len({float if type(cell) is int else type(cell) for cell in cells if cell is not None}) > 1


def _rows_of(columns: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for key in dict.fromkeys(chain.from_iterable(columns.values())):
        yield {name: cells.get(key) for name, cells in columns.items()}


def _from_rows(names: Sequence[str], rows: Sequence[Sequence[Any]], shown: str) -> RawTable:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(f"row {number:,} has {len(row):,} values where the table has {len(names):,}", shown)
    unique_names, assumptions = tidy_names(names)
    table = _from_records((dict(zip(unique_names, row, strict=True)) for row in rows), shown)
    return replace(table, assumptions=assumptions)


def _from_records(records: Iterable[dict[str, Any]], shown: str) -> RawTable:
    names: dict[str, None] = {}
    rows: list[tuple[Any, ...]] = []
    for record in records:
        if dict in set(map(type, record.values())):
            record = dict(_flattened(record, ""))
        if not record.keys() <= names.keys():
            names |= dict.fromkeys(record)
            check_width(len(names), shown)
        rows.append(tuple(map(record.get, names)))
        check_cells(len(rows) * len(names), shown)
    padded_rows = (row + (None,) * (len(names) - len(row)) for row in rows)
    columns = dict(zip(names, map(column_from_cells, zip(*padded_rows, strict=True)), strict=True))
    # A null in place of a nested object is a missing value in its columns, not a column of its own.
    parents = {name[: dot.start()] for name in names for dot in re.finditer(r"\.", name)}
    kept = [name for name, column in columns.items() if name not in parents or column.null_count < len(column)]
    return in_memory(kept, [columns[name] for name in kept])


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
