"""Stata, SPSS and SAS files, through ReadStat."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from colsel_lint.table import arrow
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.missing import MissingCodes
from colsel_lint.table.raw_table import RawTable, in_memory
from colsel_lint.table.readers.python_cells import cell_text, column_from_cells
from colsel_lint.table.stored_file import StoredFile
from colsel_lint.words import listing

# A variable is categorical if this share of its distinct values has labels. Below it are quantities with a labelled
# code ("-9 refused") and scales on which only the ends and the middle are labelled.
LABELLED_SHARE = 0.75
_STATA_PERIOD = re.compile(r"%-?t([wmqhy])")  # the formats of weeks, months, quarters, half-years and years
_PERIODS_IN_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2, "y": 1}
_STATA_FIRST_YEAR = 1960
_TRANSPORT_RECORD_BYTES = 80


def read_statistical(file: StoredFile, format_: str, options: ReadOptions) -> RawTable:
    errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    # ReadStat's warnings are about repeated names, which are numbered and listed later.
    with file.reporting_errors(*errors), warnings.catch_warnings(action="ignore"):
        cells, metadata = _read(file.read_all(), format_, options.encoding)
    missing = MissingCodes.of(options.missing) if options.missing else None
    names, columns, partly_labelled = list(cells), [], []
    for name in names:
        column = column_from_cells(cells.pop(name))
        if pa.types.is_floating(column.type):
            column, is_partly_labelled = _decode_variable(column, name, metadata, missing)
            if is_partly_labelled:
                partly_labelled.append(name)
        columns.append(column)
    table = in_memory(names, columns)
    if partly_labelled:
        table.assumptions = [
            f"{listing(sorted(partly_labelled))}: read as numbers, since only some of the values have labels; "
            "list any code that means a missing value under missing"
        ]
    return table


def _decode_variable(column: pa.Array, name: str, metadata: Any, missing: MissingCodes | None) -> tuple[pa.Array, bool]:
    """A numeric variable as dates, labels or numbers, and whether it stays numbers although some have labels."""
    if metadata.readstat_variable_types[name] == "float":
        column = column.cast(pa.float32())
    if missing:  # the codes are gone once labels or dates replace them
        column = missing.replace_with_nulls(column, decimal=None)
    if period := _STATA_PERIOD.match(metadata.original_variable_types[name] or ""):
        return _first_days(column, period[1]), False
    labels = metadata.variable_value_labels.get(name, {})
    share = _labelled_share(column, labels)
    if share >= LABELLED_SHARE:
        return _with_labels(column, labels), False
    return column, share > 0


def _read(content: bytes, format_: str, encoding: str | None) -> tuple[Any, Any]:
    """Each variable's cells as a list, and the file's metadata."""
    stream = io.BytesIO(content)
    match format_:
        case "stata":
            return pyreadstat.read_dta(stream, output_format="dict", encoding=encoding)
        case "spss":
            return pyreadstat.read_sav(stream, output_format="dict", encoding=encoding)
        case "spss portable":
            return pyreadstat.read_por(stream, output_format="dict")
        case "sas7bdat":
            return pyreadstat.read_sas7bdat(stream, output_format="dict", encoding=encoding)
    # A transport file states neither its number of rows nor its encoding.
    if len(content) % _TRANSPORT_RECORD_BYTES:
        raise ValueError("a transport file is made of 80-byte records")
    return pyreadstat.read_xport(stream, output_format="dict", encoding=encoding or "latin1")


def _first_days(column: pa.Array, period: str) -> pa.Array:
    """The first day of each of Stata's periods. They count from 1960, except that a year is itself."""
    present = arrow.is_valid(column)
    periods = np.nan_to_num(arrow.to_floats(column)).astype(np.int64)
    years, within = np.divmod(periods, _PERIODS_IN_YEAR[period])
    if period != "y":
        years += _STATA_FIRST_YEAR
    months = 0 if period == "w" else within * 12 // _PERIODS_IN_YEAR[period]
    days = 7 * within if period == "w" else 0
    starts = (12 * (years - 1970) + months).astype("datetime64[M]").astype("datetime64[D]")
    return arrow.from_numpy((starts.astype(np.int64) + days).astype(np.int32), present).view(pa.date32())


def _distinct_values(column: pa.Array) -> list[float]:
    codes: list[float] = np.unique(arrow.to_floats(column)[arrow.is_valid(column)]).tolist()
    return codes


def _labelled_share(column: pa.Array, labels: Mapping[Any, str]) -> float:
    codes = _distinct_values(column) if labels else []
    return sum(code in labels for code in codes) / max(len(codes), 1)


def _with_labels(column: pa.Array, labels: Mapping[Any, str]) -> pa.Array:
    """Codes that share a label stay apart, as they do in Stata's and SPSS's own models: "agree (1)", "agree (2)"."""
    codes = _distinct_values(column)
    texts = {code: labels.get(code, "").strip() or cell_text(code) for code in codes}
    uses = Counter(text.casefold() for text in texts.values())
    levels = []
    for code, text in texts.items():
        is_shared = uses[text.casefold()] > 1
        levels.append(f"{text} ({cell_text(code)})" if is_shared else text)
    positions = arrow.from_numpy(np.searchsorted(codes, arrow.to_floats(column)), arrow.is_valid(column))
    return pa.DictionaryArray.from_arrays(positions, arrow.from_strings(levels))
