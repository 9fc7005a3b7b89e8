"""Stata, SPSS and SAS files, through ReadStat."""

import io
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
_TRANSPORT_RECORD_BYTES = 80


def read_statistical(file: File, package: str, options: ReadOptions) -> Source:
    failures = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    # ReadStat's warnings are about repeated names, which are numbered and listed later.
    with file.failures(*failures), warnings.catch_warnings(action="ignore"):
        cells, metadata = _read(file.unpacked(), package, options.encoding)
    names, columns, partly_labelled = list(cells), [], []
    for name in names:
        column = from_cells(cells.pop(name))
        if metadata.readstat_variable_types[name] == "float" and pa.types.is_floating(column.type):
            column = column.cast(pa.float32())
        labels = metadata.variable_value_labels.get(name)
        if labels and pa.types.is_floating(column.type):
            if options.missing:  # the codes are gone once labels replace them
                column = MissingCodes.of(options.missing).blank_out(column, None)
            values = arrays.floats(column)
            codes = np.unique(values[~np.isnan(values)])
            labelled = sum(code in labels for code in codes.tolist())
            if labelled and labelled >= LABELLED_SHARE * len(codes):
                positions = arrays.from_numpy(codes.searchsorted(values), ~np.isnan(values))
                column = pa.DictionaryArray.from_arrays(positions, _levels(codes.tolist(), labels))
            elif labelled:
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


def _levels(codes: list[float], labels: Mapping[Any, str]) -> pa.Array:
    """Codes that share a label stay apart, as they do in Stata's and SPSS's own models: "agree (1)", "agree (2)"."""
    texts = [labels.get(code, "").strip() or spelled(code) for code in codes]
    uses = Counter(text.casefold() for text in texts)
    pairs = zip(codes, texts, strict=True)
    return arrays.from_strings(
        [f"{text} ({spelled(code)})" if uses[text.casefold()] > 1 else text for code, text in pairs]
    )
