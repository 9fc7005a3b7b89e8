"""Opens any source as a Table: settles the names, surveys the text columns, and profiles every row."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import iadd
from typing import Any

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Integers
from colsel_lint.table import limits
from colsel_lint.table.addresses import public_address
from colsel_lint.table.columns import Batch
from colsel_lint.table.names import tidy_names
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import BadColumn
from colsel_lint.table.parsing.convert import Reading, typed_reading
from colsel_lint.table.parsing.kinds import Kinds, unit_of
from colsel_lint.table.parsing.missing import MissingCodes
from colsel_lint.table.parsing.numbers import EXACT_INTEGERS
from colsel_lint.table.parsing.survey import Survey, survey_column
from colsel_lint.table.parsing.units import without_unit
from colsel_lint.table.passes import Passes, Raw
from colsel_lint.table.profile import Profile, profile_batch
from colsel_lint.table.readers.formats import read_source
from colsel_lint.table.table import Table, draw_rows, sample_size

_DEFAULTS = ReadOptions()


def open_table(
    source: Any,
    *,
    shown: str,
    options: ReadOptions = _DEFAULTS,
    categorical: Iterable[str] = (),
    max_rows: int | None = None,
    scheduler: Any = None,
    like: Table | None = None,
) -> Table:
    """Reads and profiles a path, folder, glob, s3:// or gs:// address, or a pandas, Polars, Arrow or Dask frame.

    Names in `categorical` that the table lacks are left for the caller to report. With `like`, the columns that both
    tables have get that table's kinds and level codes. `scheduler` is a Dask scheduler's address, or a client.
    """
    if max_rows is not None and max_rows < 1:
        raise InputError("the number of rows to check must be at least 1", shown)
    if options.decimal not in (None, ".", ",") or options.date_order not in (None, "day-first", "month-first"):
        raise InputError('decimal must be "." or ",", and date_order "day-first" or "month-first"', shown)
    shown = public_address(shown)
    read = read_source(source, shown, options, scheduler)
    if options.join:
        from colsel_lint.table.reshape.join import joined

        read = joined(read, shown, options.join, options, scheduler, required=like is None)
    total_rows = sum(read.sizes)
    names, assumptions = tidy_names(read.names)
    rows = min(total_rows, max_rows or total_rows)
    passes = Passes(read, np.sort(draw_rows(total_rows, rows)) if rows < total_rows else None, scheduler)
    if rows < total_rows:
        assumptions.append(f"only {rows:,} seeded random rows of {total_rows:,} were checked")

    declared = {*categorical, *(names[position] for position in read.labelled)}
    missing = MissingCodes.of(options.missing) if options.missing else None
    readings, decided = _readings(passes, names, options, missing, declared, like, shown)
    if missing or like:
        readings = {name: replace(reading, missing=missing) for name, reading in readings.items()}
    kept = not passes.on_dask and 8 * rows * len(names) <= limits.KEPT_BYTES
    wanted = None if kept else np.sort(draw_rows(rows, sample_size(len(names)), passes.chosen))
    profile = passes.run(partial(profile_batch, readings, wanted), iadd, range(len(names)))
    _offset_large_integers(passes, profile, readings, wanted, fixed=like.columns if like else ())

    # Trailing separators and a sheet's margins leave columns with neither name nor values.
    unnamed = {name for name in names if re.fullmatch(r"Unnamed: \d+", name)}
    real = [name for name in names if name not in unnamed or profile.columns[name].missing < rows]
    if not real:
        raise InputError("the table has no columns", shown)
    index = real[0] if real[0] in unnamed else None
    return Table(
        path=shown,
        rows=rows,
        total_rows=total_rows,
        columns={name: profile.columns[name].column(name, readings[name], name == index) for name in real},
        assumptions=(*read.assumptions, *assumptions, *decided),
        readings=readings,
        passes=passes,
        held=profile.batches,
    )


def _readings(
    passes: Passes,
    names: Sequence[str],
    options: ReadOptions,
    missing: MissingCodes | None,
    declared: Collection[str],
    like: Table | None,
    shown: str,
) -> tuple[dict[str, Reading], list[str]]:
    """How each column is read, and what had to be assumed for that."""
    models = like.readings if like else {}
    by_type = {type_: typed_reading(type_) for type_ in set(passes.source.types)}
    readings, unsettled = {}, {}
    for position, (name, type_) in enumerate(zip(names, passes.source.types, strict=True)):
        typed, model = by_type[type_], models.get(name)
        if typed and model and typed.kind == model.kind:
            readings[name] = replace(typed, offset=model.offset)
        elif typed and not model and (name not in declared or typed.kind == "boolean"):
            readings[name] = typed
        else:
            unsettled[name] = position
    if not unsettled:
        return readings, []

    surveys = passes.run(
        partial(_survey, dict.fromkeys(unsettled), missing, shown), _add_surveys, [*unsettled.values()]
    )
    units = {
        name: unit for name in unsettled if name not in declared and (unit := unit_of(surveys[name], models.get(name)))
    }
    if units:  # the numbers show their decimal mark only once the unit is off
        surveys |= passes.run(
            partial(_survey, units, missing, shown), _add_surveys, [unsettled[name] for name in units]
        )
    # Numbers that Arrow spelled for the survey have a decimal point, whatever the file's text has.
    types = {name: passes.source.types[position] for name, position in unsettled.items()}
    typed_names = {name for name, type_ in types.items() if by_type[type_] or pa.types.is_decimal(type_)}
    kinds = Kinds(surveys, options, declared, passes.source, typed_names, units)
    for name in unsettled:
        try:
            readings[name] = kinds.reading(name, models.get(name))
        except BadColumn as problem:
            raise InputError(f"column {name!r} {problem}", shown, quoted=problem.quoted) from None
    return {name: readings[name] for name in names}, kinds.assumptions()


def _survey(units: Mapping[str, str | None], missing: MissingCodes | None, shown: str, raw: Raw) -> dict[str, Survey]:
    """`units` has each column of the batch, with the unit to take off its cells."""
    surveys = {}
    for (name, unit), array in zip(units.items(), raw[1], strict=True):
        if unit:
            array = without_unit(array, unit)
        if missing:
            array = missing.blank_out(array, None)
        try:
            surveys[name] = survey_column(array)
        except BadColumn as problem:
            raise InputError(f"column {name!r} {problem}", shown, quoted=problem.quoted) from None
    return surveys


def _add_surveys(earlier: dict[str, Survey], later: dict[str, Survey]) -> dict[str, Survey]:
    return {name: survey + later[name] for name, survey in earlier.items()}


def _offset_large_integers(
    passes: Passes, profile: Profile, readings: dict[str, Reading], wanted: Integers | None, fixed: Collection[str]
) -> None:
    """Reads again, less their least value, the columns whose integers are too large for floats to tell apart."""
    shifted, positions = {}, []
    for position, (name, column) in enumerate(profile.columns.items()):
        if column.least_integer is not None and column.high - column.low < EXACT_INTEGERS and name not in fixed:
            least = int(column.low) if abs(column.low) < EXACT_INTEGERS else column.least_integer
            shifted[name] = replace(readings[name], offset=least)
            positions.append(position)
    if not shifted:
        return
    again = passes.run(partial(profile_batch, shifted, wanted), iadd, positions)
    readings |= shifted
    for name, column in again.columns.items():
        # The first digest stands: it is of the values themselves.
        profile.columns[name] = replace(column, digest=profile.columns[name].digest)
    pairs = zip(profile.batches, again.batches, strict=True)
    profile.batches = [Batch(first.rows, {**first.values, **second.values}) for first, second in pairs]
