"""The part of the script that reads the table: with pandas, if that is seen to give the same values."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.cli.suggestion.script import Brackets, Code, Script
from colsel_lint.engine.audit import Audit
from colsel_lint.plan.file.starter import way_to
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.table import Table

COMPARED_ROWS = 5_000  # of a table that is not read whole
TITLE_ROWS = 10  # the most that may stand above the names
_SEPARATORS: tuple[dict[str, str], ...] = ({}, {"sep": ";"}, {"sep": "\t"}, {"sep": "|"})
_NUMBER_FORMATS: tuple[dict[str, str], ...] = (
    {},
    {"decimal": ","},
    {"thousands": ","},
    {"decimal": ",", "thousands": "."},
)
_FAILURES = (ValueError, TypeError, OSError, ImportError)


@dataclass(frozen=True)
class PandasCall:
    function: str
    options: dict[str, Any]
    mixed: list[str]  # numeric columns with some words in them
    types: dict[str, str]  # for `astype`


def write_reading(
    script: Script, audit: Audit, source: str | Path, options: ReadOptions, test_source: str | None
) -> None:
    """Defines `table`. The rows of a test table come last, under the key "test"."""
    tables = [(way_to(Path.cwd(), source), audit.data.table)]
    if audit.test is not None and test_source:
        tables.append((way_to(Path.cwd(), test_source), audit.test))
    needed = [name for name in audit.data.table.columns if audit.roles.role_of(name) not in ("feature", "excluded")]
    found = [(path, _pandas_call(table, Path(path), options, [*needed, *audit.data.usable])) for path, table in tables]
    calls = [(path, call) for path, call in found if call]
    script.add("")
    if len(calls) < len(tables):
        _read_as_we_do(script, [path for path, _ in tables], options, audit.roles.categorical)
        return
    script.needs("pandas", "pd")
    _assign_table(script, [script.call(f"pd.{call.function}", path, **call.options) for path, call in calls])
    if mixed := list(dict.fromkeys(name for _, call in calls for name in call.mixed)):
        script.assign("mixed", mixed)
        script.add('table[mixed] = table[mixed].apply(pd.to_numeric, errors="coerce")')
    if types := calls[0][1].types:
        script.assign("table", script.call("table.astype", types))


def _read_as_we_do(script: Script, paths: list[str], options: ReadOptions, categorical: tuple[str, ...]) -> None:
    script.add("# Read as colsel-lint reads it, since pandas would give other types or values.")
    script.assign("opened", _opening(script, paths[0], options, categorical=list(categorical)))
    frames = [script.call("opened.frame", Code("opened.columns"))]
    for path in paths[1:]:
        script.assign("test", _opening(script, path, options, like=Code("opened")))
        frames.append(script.call("test.frame", Code("test.columns")))
    _assign_table(script, frames)


def _assign_table(script: Script, frames: list[Brackets]) -> None:
    if len(frames) == 1:
        script.assign("table", frames[0])
        return
    script.needs("pandas", "pd")
    script.assign("table", script.call("pd.concat", frames, keys=["train", "test"]))


def _opening(script: Script, path: str, options: ReadOptions, **more: Any) -> Brackets:
    given = {key.name: value for key in fields(options) if (value := getattr(options, key.name)) != key.default}
    if join := options.join:
        given["join"] = script.call(
            script.name("colsel_lint.table.options", "Join"), way_to(Path.cwd(), join.path), join.on
        )
    if given:
        more["options"] = script.call(script.name("colsel_lint.table.options", "ReadOptions"), **given)
    more = {name: value for name, value in more.items() if value}
    return script.call(script.name("colsel_lint.table.open", "open_table"), path, shown=Path(path).name, **more)


def _pandas_call(table: Table, path: Path, options: ReadOptions, names: list[str]) -> PandasCall | None:
    if not path.is_file() or options.join or options.transpose:
        return None
    names = [name for name in names if name in table.columns]
    mixed = [name for name in names if table.columns[name].stray]
    is_whole = not table.streamed and table.rows == table.total_rows
    with warnings.catch_warnings(action="ignore"):
        for function, keywords in _readers(table, path, options, names):
            with suppress(*_FAILURES):
                frame = _read(path, function, keywords, is_whole)
                if is_whole and len(frame) > table.rows:  # totals or notes below the rows
                    keywords = keywords | {"nrows": table.rows}
                    frame = _read(path, function, keywords)
                if list(frame.columns) != list(table.columns) or (is_whole and len(frame) != table.rows):
                    continue
                frame[mixed] = frame[mixed].apply(pd.to_numeric, errors="coerce")
                types = _types(frame, table, names)
                if _same_values(frame.astype(types), table, names):
                    return PandasCall(function, keywords, mixed, types)
    return None


def _read(path: Path, function: str, keywords: dict[str, Any], is_whole: bool = True) -> pd.DataFrame:
    if function == "read_parquet" and not is_whole:
        from pyarrow.parquet import ParquetFile

        frame: pd.DataFrame = next(ParquetFile(path).iter_batches(COMPARED_ROWS)).to_pandas()
    else:
        frame = getattr(pd, function)(path, **keywords | ({} if is_whole else {"nrows": COMPARED_ROWS}))
    return frame


def _readers(table: Table, path: Path, options: ReadOptions, names: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The ways in which a person would try to read the file, the plainest first."""
    common: dict[str, Any] = {"na_values": list(options.missing)} if options.missing else {}
    if path.suffix == ".parquet":
        yield "read_parquet", {}
    elif path.suffix == ".dta":
        yield "read_stata", {}
    elif path.suffix in (".xlsx", ".xls", ".ods"):
        sheets: list[dict[str, Any]] = []
        with suppress(*_FAILURES), pd.ExcelFile(path, engine="calamine") as book:  # from pandas 2.2
            sheets = [{"sheet_name": name} if index else {} for index, name in enumerate(book.sheet_names)]
        for place in _with_names(table, path, "read_excel", [sheet | {"engine": "calamine"} for sheet in sheets]):
            yield "read_excel", place | common
    elif {".csv", ".tsv", ".txt"}.intersection(path.suffixes):
        if dates := [name for name in names if table.columns[name].kind == "date"]:
            common["parse_dates"] = dates
        orders: list[dict[str, Any]] = [{}, {"dayfirst": True}] if dates else [{}]
        encodings = [options.encoding] if options.encoding else [None, "utf-16", "cp1252"]
        dialects = [sep | ({"encoding": name} if name else {}) for name in encodings for sep in _SEPARATORS]
        for place in _with_names(table, path, "read_csv", dialects):
            for number_format, order in product(_NUMBER_FORMATS, orders):
                yield "read_csv", place | number_format | common | order


def _with_names(table: Table, path: Path, function: str, ways: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The first of these ways that finds the table's names, with the number of rows above them."""
    for skipped, way in product(range(TITLE_ROWS), ways):
        keywords = way | ({"skiprows": skipped} if skipped else {})
        with suppress(*_FAILURES):
            if list(_read(path, function, keywords | {"nrows": 1}).columns) == list(table.columns):
                yield keywords
                return


def _types(frame: pd.DataFrame, table: Table, names: list[str]) -> dict[str, str]:
    """Truth values are to be numbers, and codes are not."""
    types = {}
    for name in names:
        kind, is_number = table.columns[name].kind, frame[name].dtype.kind in "fiu"
        if kind == "boolean" and not is_number:
            types[name] = "float"
        elif kind == "categorical" and is_number:
            types[name] = "category"
    return types


def _same_values(frame: pd.DataFrame, table: Table, names: list[str]) -> bool:
    numbers = table.row_numbers()
    numbers = numbers[numbers <= len(frame)]
    batch, frame = table.take(numbers, names), frame.take(numbers - 1)
    for name in names:
        ours, theirs, kind = batch[name], frame[name], table.columns[name].kind
        if kind in ("categorical", "text"):
            is_same = np.array_equal(pd.factorize(ours)[0], pd.factorize(theirs)[0])
        else:
            if kind == "date":
                theirs = (theirs - pd.Timestamp(0)) / pd.Timedelta(days=1)
            is_same = theirs.dtype.kind in "fiu" and np.allclose(ours, theirs.astype(float), 1e-9, 0, equal_nan=True)
        if not is_same:
            return False
    return True
