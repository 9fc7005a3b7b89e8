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

from colsel_lint.cli.suggestion.script import Brackets, Script, Verbatim
from colsel_lint.engine.audit import Audit
from colsel_lint.plan.file.starter import way_to
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.table import Table

COMPARED_ROWS = 5_000  # of a table that is not read whole
TITLE_ROWS = 10  # the most that may stand above the names
_SEPARATORS: tuple[dict[str, str], ...] = ({}, {"sep": ";"}, {"sep": "\t"}, {"sep": "|"})
_ENCODINGS: tuple[dict[str, str], ...] = ({}, {"encoding": "utf-16"}, {"encoding": "cp1252"})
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
    with_roles = [name for name in audit.data.table.columns if audit.roles.role_of(name) not in ("feature", "excluded")]
    calls = []
    script.add("")
    for path, table in tables:
        call = _matching_pandas_call(table, Path(path), options, [*with_roles, *audit.data.usable])
        if call is None:
            _write_own_reader(script, [path for path, _ in tables], options, audit.roles.categorical)
            return
        calls.append((path, call))
    script.needs("pandas", "pd")
    _assign_table(script, [script.call(f"pd.{call.function}", path, **call.options) for path, call in calls])
    if mixed := list(dict.fromkeys(name for _, call in calls for name in call.mixed)):
        script.assign("mixed", mixed)
        script.add('table[mixed] = table[mixed].apply(pd.to_numeric, errors="coerce")')
    if types := calls[0][1].types:
        script.assign("table", script.call("table.astype", types))


def _write_own_reader(script: Script, paths: list[str], options: ReadOptions, categorical: tuple[str, ...]) -> None:
    script.add("# Read as colsel-lint reads it, since pandas would give other types or values.")
    script.assign("opened", _open_table_call(script, paths[0], options, categorical=list(categorical)))
    frames = [script.call("opened.frame", Verbatim("opened.columns"))]
    for path in paths[1:]:
        script.assign("test", _open_table_call(script, path, options, like=Verbatim("opened")))
        frames.append(script.call("test.frame", Verbatim("test.columns")))
    _assign_table(script, frames)


def _assign_table(script: Script, frames: list[Brackets]) -> None:
    if len(frames) == 1:
        script.assign("table", frames[0])
        return
    script.needs("pandas", "pd")
    script.assign("table", script.call("pd.concat", frames, keys=["train", "test"]))


def _open_table_call(script: Script, path: str, options: ReadOptions, **more: Any) -> Brackets:
    given = {}
    for option in fields(options):
        if getattr(options, option.name) != option.default:
            given[option.name] = getattr(options, option.name)
    if join := options.join:
        given["join"] = script.call(
            script.name("colsel_lint.table.options", "Join"), way_to(Path.cwd(), join.path), join.on
        )
    if given:
        more["options"] = script.call(script.name("colsel_lint.table.options", "ReadOptions"), **given)
    more = {name: value for name, value in more.items() if value}
    return script.call(script.name("colsel_lint.table.open", "open_table"), path, shown=Path(path).name, **more)


def _matching_pandas_call(table: Table, path: Path, options: ReadOptions, names: list[str]) -> PandasCall | None:
    """The plainest call that gives these columns the values that the audit read. None if there is none."""
    if not path.is_file() or options.join or options.transpose:
        return None
    names = [name for name in names if name in table.columns]
    with warnings.catch_warnings(action="ignore"):
        for function, keywords in _ways_to_read(table, path, options, names):
            with suppress(*_FAILURES):
                if call := _try_reading(table, path, function, keywords, names):
                    return call
    return None


def _try_reading(
    table: Table, path: Path, function: str, keywords: dict[str, Any], names: list[str]
) -> PandasCall | None:
    is_whole = not table.streamed and table.rows == table.total_rows
    frame = _read(path, function, keywords, is_whole)
    if is_whole and len(frame) > table.rows:  # there are totals or notes below the rows
        keywords = keywords | {"nrows": table.rows}
        frame = _read(path, function, keywords)
    if list(frame.columns) != list(table.columns) or (is_whole and len(frame) != table.rows):
        return None
    if not frame.index.is_unique:  # a Parquet file can store such an index, and the script looks rows up by it
        return None
    mixed = [name for name in names if table.columns[name].stray]
    frame[mixed] = frame[mixed].apply(pd.to_numeric, errors="coerce")
    types = _type_changes(frame, table, names)
    return PandasCall(function, keywords, mixed, types) if _has_same_values(frame.astype(types), table, names) else None


def _read(path: Path, function: str, keywords: dict[str, Any], is_whole: bool = True) -> pd.DataFrame:
    if function == "read_parquet" and not is_whole:
        from pyarrow.parquet import ParquetFile

        frame: pd.DataFrame = next(ParquetFile(path).iter_batches(COMPARED_ROWS)).to_pandas()
    else:
        limit = {} if is_whole else {"nrows": COMPARED_ROWS}
        frame = getattr(pd, function)(path, **keywords | limit)
    return frame


def _ways_to_read(
    table: Table, path: Path, options: ReadOptions, names: list[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The ways in which a person would try to read the file, the plainest first."""
    missing = {"na_values": list(options.missing)} if options.missing else {}
    if path.suffix == ".parquet":
        yield "read_parquet", {}
    elif path.suffix == ".dta":
        yield "read_stata", {}
    elif path.suffix in (".xlsx", ".xls", ".ods"):
        for sheet in _find_header(table, path, "read_excel", _sheets(path)):
            yield "read_excel", sheet | missing
    elif {".csv", ".tsv", ".txt"}.intersection(path.suffixes):
        dates = [name for name in names if table.columns[name].kind == "date"]
        date_formats: list[dict[str, Any]] = [{}]
        if dates:
            date_formats = [{"parse_dates": dates}, {"parse_dates": dates, "dayfirst": True}]
        for dialect in _find_header(table, path, "read_csv", _dialects(options)):
            for number_format, date_format in product(_NUMBER_FORMATS, date_formats):
                yield "read_csv", dialect | number_format | missing | date_format


def _sheets(path: Path) -> list[dict[str, Any]]:
    with suppress(*_FAILURES), pd.ExcelFile(path, engine="calamine") as book:  # from pandas 2.2
        later_sheets = [{"sheet_name": name, "engine": "calamine"} for name in book.sheet_names[1:]]
        return [{"engine": "calamine"}, *later_sheets]
    return []


def _dialects(options: ReadOptions) -> list[dict[str, Any]]:
    encodings = ({"encoding": options.encoding},) if options.encoding else _ENCODINGS
    return [separator | encoding for encoding in encodings for separator in _SEPARATORS]


def _find_header(table: Table, path: Path, function: str, ways: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The first of these ways that finds the table's names, with the number of rows above them."""
    for skipped, way in product(range(TITLE_ROWS), ways):
        keywords = way | ({"skiprows": skipped} if skipped else {})
        with suppress(*_FAILURES):
            if list(_read(path, function, keywords | {"nrows": 1}).columns) == list(table.columns):
                yield keywords
                return


def _type_changes(frame: pd.DataFrame, table: Table, names: list[str]) -> dict[str, str]:
    """Truth values must become numbers, and numbers that are codes must become categories."""
    types = {}
    for name in names:
        kind, is_number = table.columns[name].kind, frame[name].dtype.kind in "fiu"
        if kind == "boolean" and not is_number:
            types[name] = "float"
        elif kind == "categorical" and is_number:
            types[name] = "category"
    return types


def _has_same_values(frame: pd.DataFrame, table: Table, names: list[str]) -> bool:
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
