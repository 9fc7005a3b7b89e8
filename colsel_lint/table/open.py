"""Opens a file or a frame as a Table: reads it, decides what each column holds, and profiles every row."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Integers
from colsel_lint.table import limits
from colsel_lint.table.addresses import public_address
from colsel_lint.table.columns import Column
from colsel_lint.table.names import is_unnamed, tidy_names
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.convert import ColumnReading
from colsel_lint.table.passes import Passes
from colsel_lint.table.profile import Profile, profile_table
from colsel_lint.table.readers.dispatch import read_table
from colsel_lint.table.table import Table, draw_rows, sample_size
from colsel_lint.table.type_inference import infer_readings

_DEFAULT_OPTIONS = ReadOptions()
_BYTES_PER_VALUE = 8


def open_table(
    source: Any,
    *,
    shown: str,
    options: ReadOptions = _DEFAULT_OPTIONS,
    categorical: Iterable[str] = (),
    max_rows: int | None = None,
    scheduler: Any = None,
    like: Table | None = None,
) -> Table:
    """Reads and profiles a path, folder, glob, s3:// or gs:// address, or a pandas, Polars, Arrow or Dask frame.

    `shown` is the table's name in messages. Names in `categorical` that the table lacks are left for the caller to
    report. With `like`, the columns that both tables have get that table's kinds and level codes. `scheduler` is a Dask
    scheduler's address, or a client.
    """
    shown = public_address(shown)
    _check_arguments(options, max_rows, shown)
    raw = read_table(source, shown, options, scheduler)
    if options.join:
        from colsel_lint.table.reshape.join import joined

        raw = joined(raw, shown, options.join, options, scheduler, required=like is None)
    names, name_assumptions = tidy_names(raw.names)
    assumptions = [*raw.assumptions, *name_assumptions]

    rows = min(raw.rows, max_rows or raw.rows)
    chosen = None
    if rows < raw.rows:
        chosen = np.sort(draw_rows(raw.rows, rows))
        assumptions.append(f"only {rows:,} seeded random rows of {raw.rows:,} were checked")
    passes = Passes(raw, chosen, scheduler)

    like_readings = like.readings if like else {}
    readings, type_assumptions = infer_readings(passes, names, options, categorical, like_readings, shown)
    profile, readings = profile_table(passes, readings, _rows_to_copy(passes, rows), like_readings)
    return Table(
        path=shown,
        rows=rows,
        total_rows=raw.rows,
        columns=_columns(profile, readings, rows, shown),
        assumptions=(*assumptions, *type_assumptions),
        readings=readings,
        passes=passes,
        held=profile.batches,
    )


def _check_arguments(options: ReadOptions, max_rows: int | None, shown: str) -> None:
    if max_rows is not None and max_rows < 1:
        raise InputError("the number of rows to check must be at least 1", shown)
    if options.decimal not in (None, ".", ","):
        raise InputError('decimal must be "." or ","', shown)
    if options.date_order not in (None, "day-first", "month-first"):
        raise InputError('date_order must be "day-first" or "month-first"', shown)


def _rows_to_copy(passes: Passes, rows: int) -> Integers | None:
    """The sorted rows whose values are copied out of the batches. None keeps the batches themselves."""
    columns = len(passes.raw.names)
    if passes.on_dask or _BYTES_PER_VALUE * rows * columns > limits.KEPT_BYTES:
        return np.sort(draw_rows(rows, sample_size(columns), passes.chosen))
    if passes.raw.is_spilled and passes.chosen is None:
        return np.arange(1, rows + 1)  # a view of one column would keep the text of its whole block in memory
    return None


def _columns(profile: Profile, readings: Mapping[str, ColumnReading], rows: int, shown: str) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name, statistics in profile.columns.items():
        # Trailing separators and a sheet's margins leave columns with neither name nor values.
        if statistics.missing == rows and is_unnamed(name):
            continue
        is_index = not columns and is_unnamed(name)
        columns[name] = statistics.to_column(name, readings[name], unnamed=is_index)
    if not columns:
        raise InputError("the table has no columns", shown)
    return columns
