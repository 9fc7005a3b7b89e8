"""Decides from the surveys of all rows how each text column is read."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date

from colsel_lint.table import limits
from colsel_lint.table.options import DateOrder, ReadOptions
from colsel_lint.table.parsing.cells import BadColumn
from colsel_lint.table.parsing.convert import TRUTH_LEVELS, Reading
from colsel_lint.table.parsing.dates import POSIX_LAST_YEAR
from colsel_lint.table.parsing.levels import levels_of
from colsel_lint.table.parsing.survey import FEW_WORDS, LabelCounts, Survey
from colsel_lint.table.parsing.units import MAGNITUDES
from colsel_lint.table.source import Source
from colsel_lint.words import listing

MOSTLY = 0.8
MANY_LABELS = 20  # more than this, in over half of the filled cells, is free text or an identifier
# Contracts and forecasts do reach the 2030s. A two-digit year from here to 68 is more likely in the 1900s.
_FAR_YEAR = 45
_BIRTH = re.compile(r"(?i)birth|bday|born|(?<![a-z])dob(?![a-z])|geburt|geboorte|naissance|nacimiento|nasci")


class Kinds:
    """One table's decisions. What one column leaves open, the others may settle."""

    def __init__(
        self,
        surveys: Mapping[str, Survey],
        options: ReadOptions,
        declared: Collection[str],
        source: Source,
        typed: Collection[str],
        units: Mapping[str, str],
    ) -> None:
        """`typed` columns were not text at first.

        The columns in `units` were surveyed without their unit.
        """
        self._surveys, self._options, self._declared, self._typed = surveys, options, declared, typed
        self._units = units
        self._has_date_type = source.has_date_type
        self._votes = source.hints.copy()
        for survey in surveys.values():
            if _is_numeric(survey) or _is_dates(survey):
                self._votes += survey.cells
        self._noted: dict[str, list[str]] = {}

    def reading(self, name: str, like: Reading | None = None) -> Reading:
        survey = self._surveys[name]
        if like is not None:
            return self._reading_like(name, like)
        if name in self._declared and survey.cells["filled"]:
            if survey.labels is None:
                self._note(name, f"read as text, having more than {limits.MAX_LEVELS:,} levels")
                return Reading("text")
            numbered = _numbers(survey) == _non_missing(survey) and not _is_code(survey)
            return self._levels(name, survey.labels, self._decimal(name) if numbered else None)
        if name in self._units:
            return self._numeric(name, Reading("numeric"))
        if survey.cells["truth"] == _non_missing(survey) > 0:
            return Reading("boolean", levels=TRUTH_LEVELS)
        if _is_code(survey):
            reason = "their leading zeros" if survey.cells["padded"] else "digits that 64 bits cannot hold"
            self._note(name, f"digits read as labels, to keep {reason}")
        elif _is_numeric(survey):
            return self._numeric(name, Reading("numeric"))
        elif _is_dates(survey) and self._has_date_type and survey.cells["unordered"] and not self._known_order(name):
            self._note(name, "read as text, since the day or the month could come first; set date_order for dates")
            return Reading("text")  # as labels they would be sorted alphabetically, which is no order in time
        elif _is_dates(survey):
            return self._dates(name, None)
        elif _numbers(survey) > (1 - MOSTLY) * _non_missing(survey):
            self._note(name, "read as labels, though many of the cells are numbers")
        elif (
            survey.cells["with unit"] >= MOSTLY * _non_missing(survey) and len(survey.units) > 1 and _is_varied(survey)
        ):
            self._note(name, "numbers in different units were read as labels; convert them to have them checked")
        elif survey.cells["worded date"] + survey.cells["date"] >= MOSTLY * _non_missing(survey):
            self._note(name, "dates with unknown month names were read as labels; write them like 2024-01-31")
        if survey.labels is None or len(survey.labels) > max(MANY_LABELS, survey.cells["filled"] / 2):
            return Reading("text")
        reading = self._levels(name, survey.labels, None)
        loose = {unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in reading.levels}
        if len(loose) < len(reading.levels):
            self._note(name, "labels that differ only in letter case, width or a final point were kept apart")
        return reading

    def assumptions(self) -> list[str]:
        return [f"{listing(sorted(names))}: {what}" for what, names in sorted(self._noted.items())]

    def _note(self, name: str, what: str) -> None:
        self._noted.setdefault(what, []).append(name)

    def _reading_like(self, name: str, like: Reading) -> Reading:
        if like.kind == "numeric":
            return self._numeric(name, like)
        if like.kind == "date":
            return self._dates(name, like)
        if like.kind != "categorical":
            return like
        if (labels := self._surveys[name].labels) is None:
            raise BadColumn(f"has more than the limit of {limits.MAX_LEVELS:,} levels")
        return self._levels(name, labels, self._decimal(name) if like.level_numbers else None, like)

    def _levels(self, name: str, labels: LabelCounts, decimal: str | None, like: Reading | None = None) -> Reading:
        levels = levels_of(labels.texts, labels.rows, decimal, like)
        if levels.merged_case:
            self._note(name, "words that differ only in letter case were read as one label")
        return levels.reading

    def _numeric(self, name: str, reading: Reading) -> Reading:
        unit = self._units.get(name)
        if unit:
            self._note(name, "read as numbers, without the unit that follows them")
        return replace(reading, decimal=self._decimal(name), unit=unit)

    def _dates(self, name: str, like: Reading | None) -> Reading:
        last_year = POSIX_LAST_YEAR
        if years := self._surveys[name].two_digit_years:
            last_year = like.last_year if like else _last_year(name, years)
            self._note(name, f"two-digit years were read as {last_year - 99} to {last_year}")
        return Reading(
            "date", date_order=self._date_order(name, like.date_order if like else None), last_year=last_year
        )

    def _decimal(self, name: str) -> str:
        if name in self._typed:
            return "."
        survey = self._surveys[name]
        mark = self._options.decimal or _winner(survey.cells, ".", ",")
        if mark is None and survey.cells["either"]:
            example = survey.examples["either"]
            mark = _winner(self._votes, ".", ",")
            if mark is None and "," not in example:
                mark = "."
                self._note(name, "a point before three digits is the decimal mark")
            if mark is None:
                raise BadColumn(
                    f"holds {example!r}, where the comma may group thousands or mark decimals; "
                    'set decimal to "." or "," (--decimal, or under [read] in a plan)',
                    quoted=repr(example),
                )
            if mark == "." and "," in example:
                self._note(name, "a comma groups thousands")
            elif mark == "," and "." in example:
                self._note(name, "a point groups thousands")
        if mark == "," and survey.cells[","]:
            self._note(name, "the decimal mark is a comma")
        return mark or "."

    def _known_order(self, name: str) -> str | None:
        """As the user set it, or as this column's dates show it, or as those of the other columns do."""
        own = _winner(self._surveys[name].cells, "day-first", "month-first")
        return self._options.date_order or own or _winner(self._votes, "day-first", "month-first")

    def _date_order(self, name: str, fallback: DateOrder | None) -> DateOrder:
        survey = self._surveys[name]
        order = self._known_order(name) or fallback
        if survey.cells["unordered"]:
            if order is None:
                raise BadColumn(
                    f"holds {survey.examples['unordered']!r}, and no date shows whether the day or the month comes "
                    'first; set date_order to "day-first" or "month-first" (--date-order, or under [read] in a plan)',
                    quoted=repr(survey.examples["unordered"]),
                )
            self._note(name, f"dates are {order}")
        return "month-first" if order == "month-first" else "day-first"


def unit_of(survey: Survey, like: Reading | None) -> str | None:
    """The one unit in which a column's numbers are written, if there is one."""
    if not survey.units or survey.cells["padded"]:
        return None
    unit, rows = survey.units.most_common(1)[0]
    if like is not None:
        if like.kind != "numeric":
            return None
        if like.unit:
            return like.unit
    bare = _numbers(survey)
    # Among a few set answers, such as "1 year", "2 years" and "longer", the odd one is a level and not stray text.
    understood = rows + bare == _non_missing(survey) or _is_varied(survey)
    if not understood or rows < MOSTLY * _non_missing(survey) or (bare and unit in MAGNITUDES):
        return None
    return unit


def _last_year(name: str, years: frozenset[int]) -> int:
    """The latest year that a column's two-digit years can stand for: this year if they lie in the past."""
    far_ahead = any(_FAR_YEAR <= year <= POSIX_LAST_YEAR % 100 for year in years)
    also_past = max(years) > POSIX_LAST_YEAR % 100 or min(years) >= _FAR_YEAR
    return date.today().year if _BIRTH.search(name) or (far_ahead and also_past) else POSIX_LAST_YEAR


def _winner(votes: Counter[str], one: str, other: str) -> str | None:
    return None if votes[one] == votes[other] else max(one, other, key=votes.__getitem__)


def _non_missing(survey: Survey) -> int:
    """The cells that are neither empty nor a word for a missing value."""
    return survey.cells["filled"] - survey.cells["missing word"]


def _numbers(survey: Survey) -> int:
    return survey.cells["number"] + max(survey.cells["."], survey.cells[","])


def _is_code(survey: Survey) -> bool:
    cells = survey.cells
    return cells["digits"] == _numbers(survey) and cells["padded"] + cells["huge"] > 0


def _is_varied(survey: Survey) -> bool:
    return survey.labels is None or len(survey.labels) > MANY_LABELS + FEW_WORDS


def _is_numeric(survey: Survey) -> bool:
    if _numbers(survey) >= MOSTLY * _non_missing(survey):
        return True
    # Measurements beside a few set phrases, such as "<0.5" or "refused", however often those occur.
    dates = survey.cells["date"] + survey.cells["day-first"] + survey.cells["month-first"]
    return _is_varied(survey) and len(survey.words) <= FEW_WORDS and _numbers(survey) > max(dates, MANY_LABELS)


def _is_dates(survey: Survey) -> bool:
    cells = survey.cells
    return cells["date"] + max(cells["day-first"], cells["month-first"]) >= MOSTLY * _non_missing(survey)
