"""The part of the script that reads the table: with pandas, if that is seen to give the same values."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.cli.suggestion.script import Brackets, Code, Script
from colsel_lint.engine.audit import Audit
from colsel_lint.plan.starter import way_to
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.table import Table

COMPARED_ROWS = 5_000  # of a table that does not fit in memory
_DIALECTS: tuple[dict[str, str], ...] = ({}, {"sep": ";"}, {"sep": ";", "decimal": ","}, {"sep": "\t"})


@dataclass(frozen=True)
class PandasCall:
    function: str
    options: dict[str, Any]
    types: dict[str, str]  # for `astype`


def write_reading(
    script: Script, audit: Audit, source: str | Path, options: ReadOptions, test_source: str | None
) -> None:
    """Defines `table`. The rows of a test table come last, under the key "test"."""
    tables = [(audit.data.table, way_to(Path.cwd(), source))]
    if audit.test is not None and test_source:
        tables.append((audit.test, way_to(Path.cwd(), test_source)))
    needed = [name for name in audit.data.table.columns if audit.roles.role_of(name) not in ("feature", "excluded")]
    calls = [_pandas_call(table, Path(path), options, [*needed, *audit.data.usable]) for table, path in tables]
    script.add("")
    frames = []
    if None in calls:
        script.add("# Read as colsel-lint reads it, since pandas would give other types or values.")
        script.assign("opened", _opening(script, tables[0][1], options, categorical=list(audit.roles.categorical)))
        frames.append(script.call("opened.frame", Code("opened.columns")))
        for _, path in tables[1:]:
            script.assign("test", _opening(script, path, options, like=Code("opened")))
            frames.append(script.call("test.frame", Code("test.columns")))
    else:
        script.needs("pandas", "pd")
        frames = [
            script.call(f"pd.{c.function}", path, **c.options) for c, (_, path) in zip(calls, tables, strict=True) if c
        ]
    if len(frames) == 1:
        script.assign("table", frames[0])
    else:
        script.needs("pandas", "pd")
        script.assign("table", script.call("pd.concat", frames, keys=["train", "test"]))
    if None not in calls and calls[0] and calls[0].types:
        script.assign("table", script.call("table.astype", calls[0].types))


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
    is_partly_read = table.streamed or table.rows < table.total_rows
    for function, keywords in _readers(table, path, options, names):
        if is_partly_read and function != "read_csv":
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                frame = getattr(pd, function)(path, **keywords, **({"nrows": COMPARED_ROWS} if is_partly_read else {}))
            if list(frame.columns) != list(table.columns) or not (is_partly_read or len(frame) == table.rows):
                continue
            types = _types(frame, table, names)
            if _same_values(frame.astype(types), table, names):
                return PandasCall(function, keywords, types)
        except (ValueError, TypeError, OSError, ImportError):
            continue
    return None


def _readers(table: Table, path: Path, options: ReadOptions, names: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    common: dict[str, Any] = {"na_values": list(options.missing)} if options.missing else {}
    if path.suffix == ".parquet":
        yield "read_parquet", {}
    elif path.suffix in (".xlsx", ".xls", ".ods"):
        sheet = options.sheet - 1 if isinstance(options.sheet, int) else options.sheet
        yield "read_excel", common | {"engine": "calamine"} | ({"sheet_name": sheet} if sheet else {})
    elif {".csv", ".tsv", ".txt"}.intersection(path.suffixes):
        if dates := [name for name in names if table.columns[name].kind == "date"]:
            common["parse_dates"] = dates
        if options.encoding:
            common["encoding"] = options.encoding
        for dialect in _DIALECTS:
            yield "read_csv", dialect | common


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
