"""Reading and writing tables, arrays, fitted objects and settings, in files and in databases."""

import re
from itertools import count
from typing import Literal

from colsel_lint.code.operations import derived, reporting
from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.file_names import DATABASE
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.loops import each_file
from colsel_lint.code.state.rows import Cut, RowSet, cut
from colsel_lint.code.state.traced_values import (
    MAX_ITEMS,
    PLACEHOLDER,
    Constant,
    Entries,
    Items,
    Text,
    Value,
    placeholder,
    spelling,
    unknown,
)

_DATABASE_WRITERS = frozenset({"to_sql", "to_gbq", "write_database", "saveAsTable"})
WRITERS = _DATABASE_WRITERS.union(
    {"to_csv", "to_pickle", "to_parquet", "to_excel", "to_feather", "to_json", "to_hdf", "to_stata", "tofile"},
    {"write_csv", "write_parquet", "write_ipc", "sink_parquet", "sink_csv", "save", "save_model"},
)
MAX_SETTINGS = 20_000  # values taken from one file, however often YAML's aliases repeat them
MAX_SETTINGS_DEPTH = 12
_PATH = ("filepath_or_buffer", "path_or_buf", "path", "io", "source", "file", "fname", "filename", "fp", "f", "stream")
_TABLE_OR_QUERY = ("sql", "query", "table_name", "name", "destination_table", "query_or_table", "sqlQuery")
_LIBRARIES: dict[str, Literal["polars", "spark"] | None] = {"pandas": None, "polars": "polars", "pyspark": "spark"}
_INTERPOLATION = re.compile(r"\$\{[^{}]*\}")  # of OmegaConf, Kedro and DVC
_SQL_TABLE = re.compile(rf"\b(?:from|join)\s+((?:{PLACEHOLDER.pattern}|[\w.\"`\[\]-])+)", re.IGNORECASE)
_SQL_CONDITION = re.compile(r"\b(?:where|limit)\b.*", re.IGNORECASE | re.DOTALL)
_SQL_ALL_COLUMNS = re.compile(r"\bselect\s+\*", re.IGNORECASE)


def read(call: Call, kind: str = "read") -> Value:
    """What a script of the project wrote to the file, or else a table with rows of its own."""
    path = call.arg(0, *_PATH)
    if path is None:  # a data set that comes with a library
        options = f" {[spelling(option) for option in call.keywords.values()]}" if call.keywords else ""
        return _in_library(Value((RowSet(f"{kind} {call.name}{options}"),)), call)
    text = spelling(path)
    if sheet := call.arg(1 if call.name in ("read_excel", "read_hdf") else None, "sheet_name", "key"):
        text = f"{text}#{spelling(sheet)}"
    # Two unknown paths may look alike, and still name two files.
    identity = path.created if PLACEHOLDER.fullmatch(text) else call.journal.disk.name(text).text
    source, loop = f"{kind} {identity}", call.journal.loop
    if loop and PLACEHOLDER.search(text):
        source = each_file(source, loop)
    return _in_library(_stored_or_new(text, source, call), call)


def _stored_or_new(path: str, source: str, call: Call) -> Value:
    disk = call.journal.disk
    if stored := disk.find(path, call.site):
        return stored
    if call.journal.is_called:
        disk.raw_inputs.append((disk.name(path), call.site))
    return Value((RowSet(source),))


def _in_library(value: Value, call: Call) -> Value:
    """As a table of the library that read it. Others, such as pickle, return the object as it was."""
    if call.package not in _LIBRARIES:
        return value
    table = flat(value).plain()
    table.library = _LIBRARIES[call.package]
    return table


def read_query(call: Call) -> Value:
    """`read_sql` and its like, given a query or the name of a table. Tables are matched by their names alone."""
    query = spelling(call.arg(0, *_TABLE_OR_QUERY) or Value())
    names = _SQL_TABLE.findall(query)
    paths = list(dict.fromkeys(map(_table_path, names or [query])))
    tables = [_stored_or_new(path, f"read {path}", call) for path in paths]
    result = blend(sorted(tables, key=lambda table: not table.fits))  # a join keeps the rows of the prepared table
    if names and not _SQL_ALL_COLUMNS.search(query):
        result.fits = frozenset((step, column) for step, column in result.fits if not column or column in query)
        result.fits, result.columns = derived.doubtful(result.fits), None
    if condition := _SQL_CONDITION.search(query):
        result.rows = cut(result.rows, Cut(condition[0]))
    result.order = None  # a database keeps no order
    return _in_library(result, call)


def query_result(call: Call) -> Value | None:
    """`connection.execute(query)`, if it is a query for rows."""
    return read_query(call) if spelling(call.args[0]).lstrip().lower().startswith(("select", "with")) else None


def _table_path(name: str) -> str:
    """Without its schema and its quotes. SQL ignores the case of names."""
    if not PLACEHOLDER.fullmatch(name):
        name = name.rpartition(".")[2].strip('"`[] ').lower()
    return f"{DATABASE}/{name}"


def write(value: Value, path: Value | None, call: Call) -> Value:
    reporting.show_pvalues(value, call.site, call.journal)
    if path is not None:
        call.journal.disk.write(spelling(path), value, call.site)
    return Value()


def write_method(value: Value, call: Call) -> Value:
    """`table.to_csv(path)`, or `table.to_sql(name, connection)`."""
    if call.name in _DATABASE_WRITERS:
        name = spelling(call.arg(0, *_TABLE_OR_QUERY) or Value())
        return write(value, Text(pattern=_table_path(name)), call)
    return write(value, call.arg(0, *_PATH), call)


def save_arrays(call: Call) -> Value:
    """`numpy.save(path, array)`, or `numpy.savez(path, name=array)`."""
    path = call.arg(0, *_PATH)
    arrays: Value = call.arg(1, "arr", "X", "matrix") or Value()
    if call.name.startswith("savez"):
        named = {f"arr_{position}": array for position, array in enumerate(call.args[1:])} | call.keywords
        arrays = Entries(entries=dict(named.items()))
    # NumPy adds the suffix where it is missing. A path that ends in a placeholder is taken to have it.
    suffix = {"save": ".npy", "savetxt": "", "write_deltalake": ""}.get(call.name, ".npz")
    if path and not spelling(path).endswith((suffix, ";")):
        path = Text(pattern=spelling(path) + suffix)
    return write(arrays, path, call)


def dump(call: Call) -> Value:
    """`pickle.dump(value, file)`"""
    return write(call.arg(0, "obj", "value", "data") or Value(), call.arg(1, *_PATH), call)


def opened(call: Call) -> Value:
    """An open file stands for its path. If names were written to it as text, it carries whatever chose them."""
    path = call.arg(0, "file")
    if path is None:
        return unknown()
    mode = spelling(call.arg(1, "mode") or Constant(literal="r"))
    is_text_file = "r" in mode and spelling(path).endswith(".txt")
    content = call.journal.disk.find(spelling(path), call.site) if is_text_file else None
    return Text(pattern=spelling(path), choices=flat(content).choices if content else frozenset())


def settings(call: Call) -> Value:
    """`yaml.safe_load(file)` and its like."""
    file = call.arg(0, *_PATH)
    if file is None:
        return unknown()
    return call.journal.disk.find(spelling(file), call.site) or as_value(call.journal.settings(spelling(file)))


def as_value(content: object) -> Value:
    """The content of a settings file, as if it had been typed. None is a file that could not be read."""
    taken = count()

    def convert(item: object, depth: int) -> Value:
        if depth > MAX_SETTINGS_DEPTH or next(taken) > MAX_SETTINGS:
            return unknown()
        if isinstance(item, dict) and len(item) <= MAX_ITEMS:
            return Entries(entries={key: convert(entry, depth + 1) for key, entry in item.items()})
        if isinstance(item, list):
            return Items(items=[convert(entry, depth + 1) for entry in item[:MAX_ITEMS]], exact=len(item) <= MAX_ITEMS)
        if isinstance(item, str) and _INTERPOLATION.search(item):
            return Text(pattern=_INTERPOLATION.sub(lambda match: placeholder(hash(match[0])), item))
        return Constant(literal=item) if isinstance(item, str | int | float | None) else unknown()

    return unknown() if content is None else convert(content, 0)
