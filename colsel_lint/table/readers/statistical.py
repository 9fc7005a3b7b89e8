"""Stata, SPSS and SAS files, through ReadStat."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from colsel_lint.table import arrays
from colsel_lint.table.files import File
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import from_cells, spelled
from colsel_lint.table.parsing.missing import MissingCodes
from colsel_lint.table.source import Source, dictionaries, in_memory
from colsel_lint.words import listing

# A variable is categorical if this share of its distinct values has labels. Below it are quantities with a labelled
# code ("-9 refused") and scales on which only the ends and the middle are labelled.
LABELLED_SHARE = 0.75
_STATA_PERIOD = re.compile(r"%-?t([wmqhy])")  # the formats of weeks, months, quarters, half-years and years
_PERIODS_IN_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2, "y": 1}
_STATA_FIRST_YEAR = 1960
_TRANSPORT_RECORD_BYTES = 80


def read_statistical(file: File, package: str, options: ReadOptions) -> Source:
    failures = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    # ReadStat's warnings are about repeated names, which are numbered and listed later.
    with file.failures(*failures), warnings.catch_warnings(action="ignore"):
        cells, metadata = _read(file.unpacked(), package, options.encoding)
    missing = MissingCodes.of(options.missing) if options.missing else None
    names, columns, partly_labelled = list(cells), [], []
    for name in names:
        column = from_cells(cells.pop(name))
        if pa.types.is_floating(column.type):
            if metadata.readstat_variable_types[name] == "float":
                column = column.cast(pa.float32())
            if missing:  # the codes are gone once labels or dates replace them
                column = missing.blank_out(column, None)
            labels = metadata.variable_value_labels.get(name, {})
            share = _labelled_share(column, labels)
            if period := _STATA_PERIOD.match(metadata.original_variable_types[name] or ""):
                column = _first_days(column, period[1])
            elif share >= LABELLED_SHARE:
                column = _with_labels(column, labels)
            elif share:
                partly_labelled.append(name)
        columns.append(column)
    assumptions = []
    if partly_labelled:
        assumptions.append(
            f"{listing(sorted(partly_labelled))}: read as numbers, since only some of the values have labels; "
            "list any code that means a missing value under missing"
        )
    source = in_memory(names, columns)
    return replace(source, labelled=dictionaries(source.types), assumptions=assumptions)


def _read(content: bytes, package: str, encoding: str | None) -> tuple[Any, Any]:
    """Each variable's cells as a list, and the file's metadata."""
    stream = io.BytesIO(content)
    match package:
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
    present = arrays.valid(column)
    periods = np.nan_to_num(arrays.floats(column)).astype(np.int64)
    years, within = np.divmod(periods, _PERIODS_IN_YEAR[period])
    if period != "y":
        years += _STATA_FIRST_YEAR
    months, days = (0, 7 * within) if period == "w" else (within * 12 // _PERIODS_IN_YEAR[period], 0)
    starts = (12 * (years - 1970) + months).astype("datetime64[M]").astype("datetime64[D]")
    return arrays.from_numpy((starts.astype(np.int64) + days).astype(np.int32), present).view(pa.date32())


def _codes(column: pa.Array) -> list[float]:
    codes: list[float] = np.unique(arrays.floats(column)[arrays.valid(column)]).tolist()
    return codes


def _labelled_share(column: pa.Array, labels: Mapping[Any, str]) -> float:
    codes = _codes(column) if labels else []
    return sum(code in labels for code in codes) / max(len(codes), 1)


def _with_labels(column: pa.Array, labels: Mapping[Any, str]) -> pa.Array:
    """Codes that share a label stay apart, as they do in Stata's and SPSS's own models: "agree (1)", "agree (2)"."""
    codes = _codes(column)
    texts = {code: labels.get(code, "").strip() or spelled(code) for code in codes}
    uses = Counter(text.casefold() for text in texts.values())
    levels = [f"{text} ({spelled(code)})" if uses[text.casefold()] > 1 else text for code, text in texts.items()]
    positions = arrays.from_numpy(np.searchsorted(codes, arrays.floats(column)), arrays.valid(column))
    return pa.DictionaryArray.from_arrays(positions, arrays.from_strings(levels))
