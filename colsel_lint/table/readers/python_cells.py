"""Cells that a library hands over as Python objects, as those for workbooks, JSON and Stata do."""

from collections.abc import Sequence
from datetime import time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from colsel_lint.table import arrow
from colsel_lint.table.parsing.numbers import EXACT_INTEGER_LIMIT


def cell_text(cell: object) -> str:
    """A Python value as a text file would hold it."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def column_from_cells(cells: Sequence[Any]) -> pa.Array:
    """Doubles if those hold every cell exactly, and otherwise text. None is a missing value."""
    types = set(map(type, cells)) - {type(None)}
    if types & {time, timedelta}:
        return column_from_cells([_in_seconds(cell) for cell in cells])
    is_numeric = types <= {float, int}
    if is_numeric and int in types:
        is_numeric = all(abs(cell) < EXACT_INTEGER_LIMIT for cell in cells if type(cell) is int)
    if not is_numeric:
        return arrow.from_strings(list(map(cell_text, cells)))
    values = np.array(cells, np.float64)
    return arrow.from_numpy(values, ~np.isnan(values))


def _in_seconds(cell: Any) -> Any:
    """Spreadsheets and SPSS store a duration of under a day as a time of day, so both become seconds."""
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second, microseconds=cell.microsecond)
    return cell.total_seconds() if isinstance(cell, timedelta) else cell
