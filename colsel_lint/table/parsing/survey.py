"""Counts what the cells of a text column look like. The surveys of batches add up to that of the whole column."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum, auto
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Floats, Integers, Mask
from colsel_lint.table import arrow, limits
from colsel_lint.table.parsing.date_order import BothOrders
from colsel_lint.table.parsing.dates import OTHER_DATE, PERIOD, parse_dates, two_digit_years
from colsel_lint.table.parsing.numbers import CURRENCY, INTEGER, NUMBER, ZERO_PADDED, parse_integers
from colsel_lint.table.parsing.shapes import Shapes, shapes_of
from colsel_lint.table.parsing.spellings import MISSING_WORDS, Spellings
from colsel_lint.table.parsing.unit_suffixes import WITH_UNIT, count_units

FEW_PHRASES = 10  # a numeric column may hold so many different phrases, such as "refused" or "<0.5"
_MOST_COUNTED_UNITS = 10

# Rough patterns that set labels and free text aside. They are far cheaper to compile and to match than the exact ones.
_NUMBER_START = rf"[^a-z\d]{{0,8}}(?:{CURRENCY}[^a-z\d]*)*\d"
_INFINITY = ".?(?:inf|infinity|∞)"
_DATE_START = r"\D{3,24}\d\d?\D{1,24}\d\d|(?:\D{3,11}|q\d)[- ]\d{4}"  # of a date that begins with a letter
_VALUE_LIKE = rf"{MISSING_WORDS}|true|false|{_INFINITY}|(?:{_NUMBER_START}|{_DATE_START}).*"
_NUMBER_LIKE = rf"{_NUMBER_START}(?:[^-a-z:/]|e[-+]?\d)*[^a-z\d]*(?:{CURRENCY}[^a-z\d]*)?|{_INFINITY}"
_WITH_UNIT_LIKE = r"\D?\.?\d[^-:]*[^\d.,]\d?\.?"
_DATE_LIKE = rf"\D*\d+(?:\D+\d+\D+|t|\D{{3,}})\d.*|\D{{3,}}\d+\D+\d.*|{PERIOD}"
_LONG_INTEGER = r"[-+]?\d{19,}"  # it may not fit in 64 bits

# Matching every cell of free text or identifiers is slow. Where next to none of a random probe of the rows is
# a value, the rest is not matched. A column's kind turns on a share of 80%, which so few values cannot decide.
_PROBE_SIZE = 1_024
_FEWEST_TO_PROBE = 4 * _PROBE_SIZE
_NEGLIGIBLE_SHARE = 0.02


class CellType(StrEnum):
    """What a cell can be. One cell may be several of these."""

    FILLED = auto()
    MISSING_WORD = auto()
    BOOLEAN = auto()
    NUMBER = auto()  # with either decimal mark
    POINT_NUMBER = auto()  # only with a decimal point
    COMMA_NUMBER = auto()  # only with a decimal comma
    AMBIGUOUS_NUMBER = auto()  # a NUMBER whose value depends on the decimal mark
    INTEGER = auto()
    ZERO_PADDED = auto()
    OVERLONG_INTEGER = auto()  # too long for 64 bits
    NUMBER_WITH_UNIT = auto()
    DATE = auto()  # in either order of day and month
    DAY_FIRST_DATE = auto()  # only in that order
    MONTH_FIRST_DATE = auto()
    AMBIGUOUS_DATE = auto()  # a DATE whose value depends on the order
    OTHER_DATE = auto()  # looks like a date, but its format or its month's name is not known
    YEAR_FIRST_PERIOD = auto()  # a DATE such as 2024-01 or 2024Q1, which also sorts rightly as a label


class LabelCounts(NamedTuple):
    """The distinct cells of a column, and the number of rows that hold each."""

    texts: pa.Array
    rows: Integers

    @classmethod
    def of(cls, texts: pa.Array, rows: Integers) -> "LabelCounts | None":
        """Adds up the rows of equal texts. Returns None past the limit on levels."""
        encoded = pc.call_function("dictionary_encode", [texts])
        distinct = encoded.dictionary
        if len(distinct) > limits.MAX_LEVELS:
            return None
        if len(distinct) == len(texts):
            return cls(distinct, rows)
        return cls(distinct, np.bincount(arrow.raw_values(encoded.indices), rows).astype(np.int64))


class Survey(NamedTuple):
    rows: Counter[CellType]
    examples: dict[CellType, str]  # the first cell of each type, for messages
    units: Counter[str]  # the rows with each of the commonest units
    phrases: frozenset[str] = frozenset()  # the cells of no type; past FEW_PHRASES, only some of them
    labels: LabelCounts | None = None  # None past the limit on levels
    two_digit_years: frozenset[int] = frozenset()
    ambiguous_dates: frozenset[BothOrders] = frozenset()  # all dates, unless one of them shows the order
    dictionary: pa.Array | None = None  # of the first batch, if that is a dictionary array

    def merged_with(self, later: "Survey") -> "Survey":
        labels = None
        if self.labels is not None and later.labels is not None:
            texts = pa.concat_arrays([self.labels.texts, later.labels.texts])
            labels = LabelCounts.of(texts, np.concatenate([self.labels.rows, later.labels.rows]))
        return Survey(
            rows=self.rows + later.rows,
            examples=later.examples | self.examples,
            units=self.units + later.units,
            phrases=self.phrases if len(self.phrases) > FEW_PHRASES else self.phrases | later.phrases,
            labels=labels,
            two_digit_years=self.two_digit_years | later.two_digit_years,
            ambiguous_dates=self.ambiguous_dates | later.ambiguous_dates,
            dictionary=self.dictionary,
        )

    @property
    def non_missing(self) -> int:
        """The rows that are neither empty nor a word for a missing value."""
        return self.rows[CellType.FILLED] - self.rows[CellType.MISSING_WORD]

    @property
    def numbers(self) -> int:
        """The rows that are numbers, under the decimal mark that gives more of them."""
        return self.rows[CellType.NUMBER] + max(self.rows[CellType.POINT_NUMBER], self.rows[CellType.COMMA_NUMBER])

    @property
    def dates(self) -> int:
        """The rows that are dates, under the order that gives more of them."""
        return self.rows[CellType.DATE] + max(self.rows[CellType.DAY_FIRST_DATE], self.rows[CellType.MONTH_FIRST_DATE])


def survey_cells(spellings: Spellings, count_labels: bool) -> Survey:
    """The survey of one batch."""
    rows = spellings.row_counts()
    texts, rows = arrow.select(spellings.texts, rows > 0), rows[rows > 0]
    labels = LabelCounts.of(texts, rows) if count_labels else None
    if len(texts) >= _FEWEST_TO_PROBE and _is_free_text(texts, rows):
        survey, is_typed = Survey(Counter(), {}, Counter()), np.zeros(len(texts), np.bool_)
    else:
        survey, is_typed = _classify(texts, rows)
    survey.rows[CellType.FILLED] = int(rows.sum())
    return survey._replace(labels=labels, phrases=_some_distinct(arrow.select(texts, ~is_typed)))


def _is_free_text(texts: pa.Array, rows: Integers) -> bool:
    """Whether the texts are varied, and next to none of a random probe of their rows holds a value."""
    drawn_rows = (_probe_fractions() * rows.sum()).astype(np.int64)
    probe = arrow.take(texts, np.cumsum(rows).searchsorted(drawn_rows, side="right"))
    survey, _ = _classify(probe, np.ones(_PROBE_SIZE, np.int64))
    counts = survey.rows
    values = survey.numbers + survey.dates + counts[CellType.MISSING_WORD] + counts[CellType.BOOLEAN]
    near_values = sum(survey.units.values()) + counts[CellType.OTHER_DATE]
    return values + near_values <= _NEGLIGIBLE_SHARE * _PROBE_SIZE


@cache
def _probe_fractions() -> Floats:
    return np.random.default_rng(0).random(_PROBE_SIZE)


def _classify(texts: pa.Array, rows: Integers) -> tuple[Survey, Mask]:
    """The rows of each cell type, where each text stands in `rows` rows, and which texts have a type."""
    survey = Survey(Counter(), {}, Counter())
    is_typed = np.zeros(len(texts), np.bool_)
    is_candidate = arrow.fullmatch(texts, _VALUE_LIKE)
    if not is_candidate.any():
        return survey, is_typed

    candidates, positions = arrow.select(texts, is_candidate), np.flatnonzero(is_candidate)
    shapes = shapes_of(candidates)
    masks = dict(_word_types(shapes)) | dict(_number_types(candidates, shapes))
    if shapes.fullmatch(_DATE_LIKE).any():
        day_first, month_first = _parse_in_both_orders(candidates, shapes)
        masks.update(_date_types(shapes, day_first, month_first))
        if not (np.isnan(day_first) & np.isnan(month_first)).all():
            survey = survey._replace(
                two_digit_years=two_digit_years(candidates, shapes),
                ambiguous_dates=_ambiguous_dates(day_first, month_first),
            )
    for cell_type, mask in masks.items():
        found = positions[mask]
        if not len(found):
            continue
        survey.rows[cell_type] = int(rows[found].sum())
        survey.examples[cell_type] = texts[int(found[0])].as_py()
        is_typed[found] = True
        if cell_type is CellType.NUMBER_WITH_UNIT:
            units = count_units(arrow.take(texts, found), rows[found])
            survey.units.update(dict(units.most_common(_MOST_COUNTED_UNITS)))
    return survey, is_typed


def _word_types(shapes: Shapes) -> Iterator[tuple[CellType, Mask]]:
    if shapes.fullmatch(r"\D*|#div/0!").any():
        yield CellType.MISSING_WORD, shapes.fullmatch(MISSING_WORDS)
        yield CellType.BOOLEAN, shapes.fullmatch("true|false")


def _number_types(texts: pa.Array, shapes: Shapes) -> Iterator[tuple[CellType, Mask]]:
    with_point = with_comma = shapes.fullmatch(_NUMBER_LIKE)
    if with_point.any():
        with_point, with_comma = shapes.fullmatch(NUMBER["."]), shapes.fullmatch(NUMBER[","])
    is_number = with_point | with_comma
    if (shapes.fullmatch(_WITH_UNIT_LIKE) & ~is_number).any():
        yield CellType.NUMBER_WITH_UNIT, shapes.fullmatch(WITH_UNIT) & ~is_number
    if not is_number.any():
        return
    yield CellType.POINT_NUMBER, with_point & ~with_comma
    yield CellType.COMMA_NUMBER, with_comma & ~with_point
    yield CellType.NUMBER, with_point & with_comma
    yield CellType.AMBIGUOUS_NUMBER, with_point & with_comma & shapes.fullmatch(".*[.,].*")
    is_integer = shapes.fullmatch(INTEGER)
    yield CellType.INTEGER, is_integer
    yield CellType.ZERO_PADDED, shapes.fullmatch(ZERO_PADDED)
    is_long = shapes.fullmatch(_LONG_INTEGER)
    if is_long.any() and parse_integers(texts, shapes, is_integer, ".") is None:
        yield CellType.OVERLONG_INTEGER, is_long


def _parse_in_both_orders(texts: pa.Array, shapes: Shapes) -> tuple[Floats, Floats]:
    day_first = parse_dates(texts, shapes, "day-first")
    order_matters = shapes.fullmatch(r"\d\d?[-/]\d.*").any()
    return day_first, parse_dates(texts, shapes, "month-first") if order_matters else day_first


def _date_types(shapes: Shapes, day_first: Floats, month_first: Floats) -> Iterator[tuple[CellType, Mask]]:
    is_day_first, is_month_first = ~np.isnan(day_first), ~np.isnan(month_first)
    yield CellType.DATE, is_day_first & is_month_first
    yield CellType.AMBIGUOUS_DATE, is_day_first & is_month_first & (day_first != month_first)
    yield CellType.YEAR_FIRST_PERIOD, is_day_first & shapes.fullmatch(r"\d{4}[- ]?q?\d\d?")
    yield CellType.DAY_FIRST_DATE, is_day_first & ~is_month_first
    yield CellType.MONTH_FIRST_DATE, is_month_first & ~is_day_first
    is_other = ~is_day_first & ~is_month_first
    if is_other.any():
        yield CellType.OTHER_DATE, is_other & shapes.fullmatch(OTHER_DATE)


def _ambiguous_dates(day_first: Floats, month_first: Floats) -> frozenset[BothOrders]:
    is_date = ~np.isnan(day_first)
    if day_first is month_first or (is_date == np.isnan(month_first)).any():
        return frozenset()
    days = np.floor([day_first[is_date], month_first[is_date]]).astype(np.int64)
    return frozenset(zip(days[0].tolist(), days[1].tolist(), strict=True))


def _some_distinct(texts: pa.Array) -> frozenset[str]:
    """All distinct texts, or else more than FEW_PHRASES of them."""
    first_few = texts.slice(0, 4 * FEW_PHRASES)
    distinct = frozenset(first_few.to_pylist())
    if len(distinct) > FEW_PHRASES or len(first_few) == len(texts):
        return distinct
    return frozenset(pc.unique(texts).slice(0, FEW_PHRASES + 1).to_pylist())
