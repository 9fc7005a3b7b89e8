"""Decides from the surveys of a table's text columns whether each holds numbers, dates, booleans, labels or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from colsel_lint.table import arrow, limits
from colsel_lint.table.options import DateOrder, ReadOptions
from colsel_lint.table.parsing.convert import BOOLEAN_READING, ColumnReading
from colsel_lint.table.parsing.date_order import order_by_constant_field, order_by_spacing
from colsel_lint.table.parsing.dates import POSIX_LAST_YEAR
from colsel_lint.table.parsing.levels import categorical_reading, with_declared_order
from colsel_lint.table.parsing.survey import FEW_PHRASES, CellType, LabelCounts, Survey
from colsel_lint.table.parsing.unit_suffixes import MAGNITUDE_SUFFIXES
from colsel_lint.words import listing

DECIDING_SHARE = 0.8  # of the cells must be numbers, or dates, for the column to be of that kind
MANY_LABELS = 20  # more labels than this, if they also outnumber half of the filled cells, are text or identifiers
MOST_PLACEHOLDERS = 2  # distinct numbers among dates, such as 0 and −1. More may be dates in another form
# Cells such as M7A and 10C make a column of whole numbers one of codes,
LEAST_CODE_SHARE = 0.01  # if they are commoner than typos
FEWEST_LETTERINGS = 5  # and have more different letters than K, M, B and T, or the spellings of a unit
_CODE = r"[a-z\d -]*(?:[a-z]-?\d|\d-?[a-z])[a-z\d -]*"
# Contracts and forecasts do reach the 2030s. A two-digit year from here to 68 is more likely in the 1900s.
_FIRST_UNLIKELY_FUTURE_YEAR = 45
_BIRTH_NAME = r"(?i)birth|bday|born|(?<![a-z])dob(?![a-z])|geburt|geboorte|naissance|nacimiento|nasci"
_SET_DATE_ORDER = 'set date_order to "day-first" or "month-first" (--date-order, or under [read] in a plan)'


class ColumnError(Exception):
    """A column that cannot be read. The caller adds the names of the column and the file to the message."""

    def __init__(self, problem: str, quoted: str = "") -> None:
        super().__init__(problem)
        self.quoted = quoted  # the part of the message that shows a cell


class SurveyedColumn(NamedTuple):
    name: str
    survey: Survey
    unit: str | None  # the unit that was taken off its cells for the survey
    is_declared: bool  # the user or the source declares it categorical
    has_level_order: bool  # the source declares it, so its dictionary gives the order of its levels
    is_typed: bool  # it holds numbers that Arrow spelled for the survey, always with a decimal point
    like: ColumnReading | None  # how the same column is read in a table that this one must agree with


class KindChooser:
    """Chooses the readings of one table. What one column leaves open, such as the decimal mark, others may settle."""

    def __init__(
        self,
        columns: Sequence[SurveyedColumn],
        options: ReadOptions,
        decimal_votes: Counter[str],
        format_has_dates: bool,
        has_typed_dates: bool,
    ) -> None:
        """`decimal_votes` and `has_typed_dates` tell of the table's columns that needed no survey."""
        self._options, self._format_has_dates = options, format_has_dates
        self._assumptions: dict[str, list[str]] = {}

        date_surveys = [column.survey for column in columns if _is_dates(column.survey) and column.survey.dates]
        self._date_columns = len(date_surveys) + (1 if has_typed_dates else 0)
        votes = Counter({CellType.POINT_NUMBER: decimal_votes["."], CellType.COMMA_NUMBER: decimal_votes[","]})
        for column in columns:
            if _is_numeric(column.survey) or _is_dates(column.survey):
                votes.update(column.survey.rows)
        self._table_decimal = _voted_decimal(votes)
        self._table_date_order = _voted_date_order(votes)
        orders = {order_by_spacing(survey.ambiguous_dates) for survey in date_surveys} - {None}
        self._evenly_spaced_order = orders.pop() if len(orders) == 1 else None

    def reading(self, column: SurveyedColumn) -> ColumnReading:
        survey = column.survey
        if column.like is not None:
            return self._reading_like(column, column.like)
        if column.is_declared and survey.rows[CellType.FILLED]:
            return self._declared_reading(column)
        if column.unit:
            return self._numeric_reading(column, ColumnReading("numeric"))
        if survey.rows[CellType.BOOLEAN] == survey.non_missing > 0:
            return BOOLEAN_READING
        if _is_digit_code(survey):
            reason = "their leading zeros" if survey.rows[CellType.ZERO_PADDED] else "digits that 64 bits cannot hold"
            self._assume(column, f"digits read as labels, to keep {reason}")
        elif _is_mixed_code(survey):
            self._assume(column, "read as labels, since codes with letters stand among the numbers")
        elif _is_numeric(survey):
            return self._numeric_reading(column, ColumnReading("numeric"))
        elif _is_dates(survey):
            return self._date_reading(column)
        elif remark := _why_not_values(survey):
            self._assume(column, remark)
        return self._label_reading(column)

    def assumptions(self) -> list[str]:
        return [f"{listing(sorted(names))}: {assumption}" for assumption, names in sorted(self._assumptions.items())]

    def _assume(self, column: SurveyedColumn, assumption: str) -> None:
        self._assumptions.setdefault(assumption, []).append(column.name)

    def _reading_like(self, column: SurveyedColumn, like: ColumnReading) -> ColumnReading:
        if like.kind == "numeric":
            return self._numeric_reading(column, like)
        if like.kind == "date":
            return self._date_reading(column)
        if like.kind != "categorical":
            return like
        if column.survey.labels is None:
            raise ColumnError(f"has more than the limit of {limits.MAX_LEVELS:,} levels")
        return self._categorical_reading(column, column.survey.labels, are_numbers=bool(like.level_numbers))

    def _declared_reading(self, column: SurveyedColumn) -> ColumnReading:
        survey = column.survey
        if survey.labels is None:
            self._assume(column, f"read as text, having more than {limits.MAX_LEVELS:,} levels")
            return ColumnReading("text")
        are_numbers = survey.numbers == survey.non_missing and not _is_digit_code(survey)
        reading = self._categorical_reading(column, survey.labels, are_numbers)
        if column.has_level_order and survey.dictionary is not None:
            return with_declared_order(reading, survey.dictionary)
        return reading

    def _label_reading(self, column: SurveyedColumn) -> ColumnReading:
        labels = column.survey.labels
        if labels is None or len(labels.texts) > max(MANY_LABELS, column.survey.rows[CellType.FILLED] / 2):
            return ColumnReading("text")
        reading = self._categorical_reading(column, labels, are_numbers=False)
        simplified = {unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in reading.levels}
        if len(simplified) < len(reading.levels):
            self._assume(column, "labels that differ only in letter case, width or a final point were kept apart")
        return reading

    def _categorical_reading(self, column: SurveyedColumn, labels: LabelCounts, are_numbers: bool) -> ColumnReading:
        decimal = self._decimal_mark(column) if are_numbers else None
        reading, merged_letter_case = categorical_reading(labels.texts, labels.rows, decimal, column.like)
        if merged_letter_case:
            self._assume(column, "words that differ only in letter case were read as one label")
        return reading

    def _numeric_reading(self, column: SurveyedColumn, reading: ColumnReading) -> ColumnReading:
        if column.unit:
            self._assume(column, "read as numbers, without the unit that follows them")
        return reading._replace(decimal=self._decimal_mark(column), unit=column.unit)

    def _decimal_mark(self, column: SurveyedColumn) -> str:
        if column.is_typed:
            return "."
        rows = column.survey.rows
        mark = self._options.decimal or _voted_decimal(rows)
        if mark is None and rows[CellType.AMBIGUOUS_NUMBER]:
            mark = self._decimal_mark_of_ambiguous(column)
        if mark == "," and rows[CellType.COMMA_NUMBER]:
            self._assume(column, "the decimal mark is a comma")
        return mark or "."

    def _decimal_mark_of_ambiguous(self, column: SurveyedColumn) -> str:
        """For a column in which every number with a mark is like 1.234 or 1,234."""
        example = column.survey.examples[CellType.AMBIGUOUS_NUMBER]
        if self._table_decimal == "." and "," in example:
            self._assume(column, "a comma groups thousands")
        elif self._table_decimal == "," and "." in example:
            self._assume(column, "a point groups thousands")
        if self._table_decimal:
            return self._table_decimal
        if "," in example:
            raise ColumnError(
                f"holds {example!r}, where the comma may group thousands or mark decimals; "
                'set decimal to "." or "," (--decimal, or under [read] in a plan)',
                quoted=repr(example),
            )
        self._assume(column, "a point before three digits is the decimal mark")
        return "."

    def _date_reading(self, column: SurveyedColumn) -> ColumnReading:
        survey, like = column.survey, column.like
        if like is not None and like.date_order_is_assumed:
            # The order does not matter within the first table, but it does between the two.
            raise ColumnError(f"is compared with dates in which the day or the month may come first; {_SET_DATE_ORDER}")
        order = self._date_order(column)
        is_assumed = order is None
        if order is None and self._format_has_dates and like is None:
            self._assume(column, "read as text, since the day or the month could come first; set date_order for dates")
            return ColumnReading("text")  # as labels they would be sorted alphabetically, which is no order in time
        if order is None:
            order = self._harmless_date_order(column)
        last_year = POSIX_LAST_YEAR
        if survey.two_digit_years:
            last_year = like.last_year if like else _last_year(column.name, survey.two_digit_years)
            self._assume(column, f"two-digit years were read as {last_year - 99} to {last_year}")
        needs_order = survey.rows[CellType.AMBIGUOUS_DATE] or survey.dates > survey.rows[CellType.DATE]
        return ColumnReading(
            "date", date_order=order if needs_order else None, date_order_is_assumed=is_assumed, last_year=last_year
        )

    def _date_order(self, column: SurveyedColumn) -> DateOrder | None:
        """The order that the user set or the dates show, or None if it is needed and nothing shows it."""
        order = self._options.date_order or _voted_date_order(column.survey.rows) or self._table_date_order
        if order is None and column.like is not None:
            order = column.like.date_order
        if not column.survey.rows[CellType.AMBIGUOUS_DATE]:
            return order or "day-first"
        if order is not None:
            self._assume(column, f"dates are {order}")
        elif self._evenly_spaced_order is not None:
            order = self._evenly_spaced_order
            self._assume(column, f"dates are {order}, since only that gives evenly spaced dates")
        return order

    def _harmless_date_order(self, column: SurveyedColumn) -> DateOrder:
        """An order for dates whose true order does not matter. Where it does, the table is refused.

        It matters if it changes the sequence of the rows, or the time between this date and another in the same row.
        """
        dates = column.survey.ambiguous_dates
        stands_alone = column.like is None and (self._date_columns == 1 or len(dates) == 1)
        order = order_by_constant_field(dates) if stands_alone else None
        if order is None:
            example = repr(column.survey.examples[CellType.AMBIGUOUS_DATE])
            problem = f"holds {example}, and no date shows whether the day or the month comes first; {_SET_DATE_ORDER}"
            raise ColumnError(problem, quoted=example)
        self._assume(column, f"no date shows its order; read as {order}, which sorts the rows as the other order does")
        return order


def unit_of(survey: Survey, like: ColumnReading | None) -> str | None:
    """The one unit in which a column's numbers are written, if there is one."""
    if not survey.units or survey.rows[CellType.ZERO_PADDED]:
        return None
    if like is not None and like.kind != "numeric":
        return None
    if like is not None and like.unit:
        return like.unit
    unit, rows = survey.units.most_common(1)[0]
    if rows < DECIDING_SHARE * survey.non_missing or (survey.numbers and unit in MAGNITUDE_SUFFIXES):
        return None
    # Among a few set answers, such as "1 year", "2 years" and "longer", the odd one is a level and not stray text.
    has_other_text = rows + survey.numbers < survey.non_missing
    return None if has_other_text and not _is_varied(survey) else unit


def _why_not_values(survey: Survey) -> str | None:
    """A remark on a column that is read as labels although it looks like numbers or dates."""
    enough = DECIDING_SHARE * survey.non_missing
    if survey.numbers > (1 - DECIDING_SHARE) * survey.non_missing:
        return "read as labels, though many of the cells are numbers"
    if survey.rows[CellType.NUMBER_WITH_UNIT] >= enough and len(survey.units) > 1 and _is_varied(survey):
        return "numbers in different units were read as labels; convert them to have them checked"
    other_dates = survey.rows[CellType.OTHER_DATE]
    if other_dates and other_dates + survey.rows[CellType.DATE] >= enough:
        return "dates in an unknown format or language were read as labels; write them like 2024-01-31"
    return None


def _last_year(name: str, two_digit_years: frozenset[int]) -> int:
    """The latest year that a column's two-digit years can stand for: the current one if they must lie in the past."""
    posix_last = POSIX_LAST_YEAR % 100
    reaches_far_ahead = any(_FIRST_UNLIKELY_FUTURE_YEAR <= year <= posix_last for year in two_digit_years)
    suggests_1900s = max(two_digit_years) > posix_last or min(two_digit_years) >= _FIRST_UNLIKELY_FUTURE_YEAR
    if re.search(_BIRTH_NAME, name) or (reaches_far_ahead and suggests_1900s):
        return date.today().year
    return POSIX_LAST_YEAR


def _voted_decimal(rows: Counter[CellType]) -> str | None:
    points, commas = rows[CellType.POINT_NUMBER], rows[CellType.COMMA_NUMBER]
    if points == commas:
        return None
    return "." if points > commas else ","


def _voted_date_order(rows: Counter[CellType]) -> DateOrder | None:
    day_first, month_first = rows[CellType.DAY_FIRST_DATE], rows[CellType.MONTH_FIRST_DATE]
    if day_first == month_first:
        return None
    return "day-first" if day_first > month_first else "month-first"


def _is_digit_code(survey: Survey) -> bool:
    """Whether the numbers are all integers, some of which a float would change: 02134, or one of 30 digits."""
    rows = survey.rows
    return rows[CellType.INTEGER] == survey.numbers and rows[CellType.ZERO_PADDED] + rows[CellType.OVERLONG_INTEGER] > 0


def _is_mixed_code(survey: Survey) -> bool:
    """Whether whole numbers stand among codes with all sorts of letters, as do postal codes and flat numbers."""
    if survey.labels is None or not 0 < survey.rows[CellType.INTEGER] == survey.numbers < survey.non_missing:
        return False
    if not _is_numeric(survey):
        return False
    is_code = arrow.fullmatch(survey.labels.texts, _CODE)
    letters = {re.sub(r"[^A-Z]", "", code) for code in arrow.select(survey.labels.texts, is_code).to_pylist()}
    is_common = survey.labels.rows[is_code].sum() >= LEAST_CODE_SHARE * survey.non_missing
    return bool(is_common) and len(letters - {""}) >= FEWEST_LETTERINGS


def _is_dates_with_placeholders(survey: Survey) -> bool:
    """Varied dates beside a number such as 0, and perhaps a few set phrases, however often those occur."""
    if survey.labels is None or not survey.numbers or not survey.dates or len(survey.phrases) > FEW_PHRASES:
        return False
    numbers = int(arrow.fullmatch(survey.labels.texts, r"[-+]?\d+(?:[.,]\d+)?").sum())
    return numbers <= MOST_PLACEHOLDERS and survey.dates > MANY_LABELS and _is_varied(survey)


def _is_varied(survey: Survey) -> bool:
    return survey.labels is None or len(survey.labels.texts) > MANY_LABELS + FEW_PHRASES


def _is_numeric(survey: Survey) -> bool:
    if _is_dates_with_placeholders(survey):
        return False
    if survey.numbers >= DECIDING_SHARE * survey.non_missing:
        return True
    # Measurements beside a few set phrases, such as "<0.5" or "refused", however often those occur.
    return _is_varied(survey) and len(survey.phrases) <= FEW_PHRASES and survey.numbers > max(survey.dates, MANY_LABELS)


def _is_dates(survey: Survey) -> bool:
    """A few periods such as 2024-01 stay labels. They may be cohorts, or seasons such as 2011-12."""
    has_few_labels = survey.labels is not None and len(survey.labels.texts) <= MANY_LABELS
    if has_few_labels and survey.rows[CellType.YEAR_FIRST_PERIOD] == survey.dates > 0:
        return False
    return survey.dates >= DECIDING_SHARE * survey.non_missing or _is_dates_with_placeholders(survey)
