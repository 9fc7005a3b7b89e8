"""Reading and writing files: tables, arrays, fitted objects and settings."""

import re
from itertools import count

from colsel_lint.code.operations import scoring
from colsel_lint.code.state.combine import flat
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Part
from colsel_lint.code.state.values import (
    MAX_ITEMS,
    PLACEHOLDER,
    Constant,
    Entries,
    Items,
    Text,
    Value,
    spelling,
    unknown,
)

WRITERS = frozenset(
    {"to_csv", "to_pickle", "to_parquet", "to_excel", "to_feather", "to_json", "to_hdf", "to_stata", "tofile"}
    | {"write_csv", "write_parquet", "write_ipc", "sink_parquet", "sink_csv", "save", "save_model"}
)
MAX_SETTINGS = 20_000  # values taken from one file, however often YAML's aliases repeat them
MAX_SETTINGS_DEPTH = 12
_PATH = ("filepath_or_buffer", "path_or_buf", "path", "io", "source", "file", "fname", "filename", "fp", "f", "stream")
_INTERPOLATION = re.compile(r"\$\{[^{}]*\}")  # of OmegaConf, Kedro and DVC


def read(call: Call, kind: str = "read") -> Value:
    """What a script of the project wrote there, or else a table with rows of its own."""
    path = call.arg(0, *_PATH)
    text = call.name if path is None else spelling(path)
    if sheet := call.arg(1 if call.name in ("read_excel", "read_hdf") else None, "sheet_name", "key"):
        text = f"{text}#{spelling(sheet)}"
    value = call.journal.disk.find(text, call.site) if path else None
    if value is None:
        source = call.journal.disk.name(text).text
        if path is None and call.keywords:
            source = f"{text} {[spelling(option) for option in call.keywords.values()]}"
        elif path and PLACEHOLDER.fullmatch(text):
            source = str(path.born)  # two unknown paths may look alike, and still name two files
        value = Value((Part(f"{kind} {source}"),))
        if path and call.journal.called and "sql" not in call.name:
            call.journal.disk.unjoined.append((call.journal.disk.name(text), call.site))
    if call.package in ("polars", "pandas", "pyspark"):
        value = flat(value).plain()
        value.library = "polars" if call.package == "polars" else "spark" if call.package == "pyspark" else None
    return value


def write(value: Value, path: Value | None, call: Call) -> Value:
    scoring.show_pvalues(value, call.site, call.journal)
    if path is not None:
        call.journal.disk.write(spelling(path), value, call.site)
    return Value()


def write_method(value: Value, call: Call) -> Value:
    """`table.to_csv(path)`"""
    return write(value, call.arg(0, *_PATH), call)


def save_arrays(call: Call) -> Value:
    """`numpy.save(path, array)`, or `numpy.savez(path, name=array)`."""
    path = call.arg(0, *_PATH)
    arrays: Value = call.arg(1, "arr", "X", "matrix") or Value()
    if call.name.startswith("savez"):
        named = {f"arr_{position}": array for position, array in enumerate(call.args[1:])} | call.keywords
        arrays = Entries(entries=dict(named.items()))
    suffix = ".npy" if call.name == "save" else ".npz" if "z" in call.name else ""  # NumPy adds it where it is missing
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
            return Text(pattern=_INTERPOLATION.sub(lambda match: f"?{hash(match[0])};", item))
        return Constant(literal=item) if isinstance(item, str | int | float | None) else unknown()

    return unknown() if content is None else convert(content, 0)
