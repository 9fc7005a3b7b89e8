"""Decides how each column is read: by its Arrow type where that tells, and otherwise by a survey of all its cells."""

from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import arrow, limits
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.convert import ColumnReading, reading_of_type
from colsel_lint.table.parsing.kinds import ColumnError, KindChooser, SurveyedColumn, unit_of
from colsel_lint.table.parsing.missing import MissingCodes
from colsel_lint.table.parsing.spellings import spellings_of
from colsel_lint.table.parsing.survey import Survey, survey_cells
from colsel_lint.table.parsing.unit_suffixes import without_unit
from colsel_lint.table.passes import Passes
from colsel_lint.table.raw_table import RawBatch


def infer_readings(
    passes: Passes,
    names: Sequence[str],
    options: ReadOptions,
    categorical: Iterable[str],
    like: Mapping[str, ColumnReading],
    shown: str,
) -> tuple[dict[str, ColumnReading], list[str]]:
    """Each column's reading, and the assumptions to report. `like` has the readings of a table to agree with."""
    raw = passes.raw
    declared = {*categorical, *(names[position] for position in raw.categorical)}
    missing = MissingCodes.of(options.missing) if options.missing else None
    readings: dict[str, ColumnReading] = {}
    to_survey: dict[str, int] = {}
    for position, (name, type_) in enumerate(zip(names, raw.types, strict=True)):
        if reading := _reading_without_survey(type_, name in declared, like.get(name)):
            readings[name] = reading
        else:
            to_survey[name] = position

    surveys = _SurveyPass(to_survey, {}, missing, shown).run(passes)
    units = {}
    for name, survey in surveys.items():
        if name not in declared and (unit := unit_of(survey, like.get(name))):
            units[name] = unit
    # Numbers show their decimal mark only once their unit is taken off.
    surveys |= _SurveyPass({name: to_survey[name] for name in units}, units, missing, shown).run(passes)

    columns = [
        SurveyedColumn(
            name,
            surveys[name],
            unit=units.get(name),
            is_declared=name in declared,
            has_level_order=position in raw.categorical,
            is_typed=_holds_typed_values(raw.types[position]),
            like=like.get(name),
        )
        for name, position in to_survey.items()
    ]
    has_typed_dates = any(reading.kind == "date" for reading in readings.values())
    chooser = KindChooser(columns, options, raw.decimal_votes, raw.has_date_type, has_typed_dates)
    for column in columns:
        try:
            readings[column.name] = chooser.reading(column)
        except ColumnError as error:
            raise InputError(f"column {column.name!r} {error}", shown, quoted=error.quoted) from None
    if missing or like:
        readings = {name: reading._replace(missing=missing) for name, reading in readings.items()}
    return {name: readings[name] for name in names}, chooser.assumptions()


def _reading_without_survey(type_: pa.DataType, is_declared: bool, like: ColumnReading | None) -> ColumnReading | None:
    reading = reading_of_type(type_)
    if reading is None:
        return None
    if like is not None:
        return reading._replace(offset=like.offset) if reading.kind == like.kind else None
    return None if is_declared and reading.kind != "boolean" else reading


def _holds_typed_values(type_: pa.DataType) -> bool:
    return arrow.is_number(type_) or bool(pa.types.is_decimal(type_))


class _SurveyPass:
    """Surveys some columns in one pass over all rows."""

    def __init__(
        self, positions: Mapping[str, int], units: Mapping[str, str], missing: MissingCodes | None, shown: str
    ) -> None:
        """`units` has the unit to take off the cells of some columns."""
        self._positions, self._units, self._missing, self._shown = positions, units, missing, shown
        # Once a column is past the limit on levels, later batches need not count its labels. This only saves time:
        # the merged survey is the same whether or not a thread or a worker has learnt of it.
        self._past_level_limit: set[str] = set()

    def run(self, passes: Passes) -> dict[str, Survey]:
        if not self._positions:
            return {}
        return passes.run(self._survey_batch, self._merge, list(self._positions.values()))

    def _survey_batch(self, batch: RawBatch) -> dict[str, Survey]:
        return {name: self._survey(name, cells) for name, cells in zip(self._positions, batch.columns, strict=True)}

    def _survey(self, name: str, cells: pa.Array) -> Survey:
        if name in self._units:
            cells = without_unit(cells, self._units[name])
        if self._missing:
            cells = self._missing.replace_with_nulls(cells, decimal=None)
        spellings = spellings_of(cells)
        if arrow.string_lengths(spellings.texts).max(initial=0) > limits.MAX_CELL_BYTES:
            problem = f"column {name!r} holds a cell longer than the limit of {limits.MAX_CELL_BYTES:,} bytes"
            raise InputError(problem, self._shown)
        survey = survey_cells(spellings, count_labels=name not in self._past_level_limit)
        return survey._replace(dictionary=spellings.texts) if isinstance(cells, pa.DictionaryArray) else survey

    def _merge(self, earlier: dict[str, Survey], later: dict[str, Survey]) -> dict[str, Survey]:
        merged = {name: survey.merged_with(later[name]) for name, survey in earlier.items()}
        self._past_level_limit.update(name for name, survey in merged.items() if survey.labels is None)
        return merged
