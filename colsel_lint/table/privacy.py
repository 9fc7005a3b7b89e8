"""Which of a table's values an output may show."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from colsel_lint.figures import FEWEST_SUMMARISED_ROWS
from colsel_lint.words import HIDDEN, Words, listing, number

if TYPE_CHECKING:
    from colsel_lint.table.table import Table

MOST_NAMED_LEVELS = 30  # a category with more may well be people or accounts, whatever it is called

# A column's name is judged by its last word: `patient` and `patient_id` identify, `patient_type` does not.
_IDENTIFIER_WORDS = frozenset(
    """id ids uid uuid guid identifier name names surname firstname lastname fullname username nickname initials login
    email mail phone telephone mobile address ssn mrn nhs passport iban isin vin imei ip pid sid eid usubjid subjid
    patid seqn dob birthdate birthday""".split()  # noqa: SIM905
)
_UNIT_WORDS = frozenset(
    """patient subject participant person people individual respondent customer client user member account holder
    borrower applicant employee worker staff agent manager driver student pupil teacher doctor physician surgeon nurse
    rater donor player owner author household family firm company supplier vendor merchant store shop branch school
    hospital clinic site centre center device machine sensor vehicle animal sample specimen unit case record order
    invoice policy loan contract card ticket serial""".split()  # noqa: SIM905
)
_NUMBERING_WORDS = frozenset({"no", "nr", "num", "number", "code", "key", "ref", "reference"})

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_JOINED_ID = re.compile(rf"({'|'.join(sorted(_UNIT_WORDS))})(id|no|nr|name)")  # customerid
# MRN770013, P-07, 078-05-1120, a hash, or an e-mail address. Bands such as "100-199" and "2020-Q1" are no codes.
_CODE = re.compile(r"[A-Za-z]+[-_ #]?\d{2,}\w*|\+?\(?\d+\)?([-. ]\d{2,}){2,}|[\da-fA-F-]{12,}|\d{5,}|\S+@\S+\.\w+")
_FULL_NAME = re.compile(r"(?:[A-ZÀ-Þ][\w'’.-]*,? ){1,3}[A-ZÀ-Þ][\w'’-]+\.?")
_FEWEST_FULL_NAMES = 5  # fewer are more often grades, such as "Very Good"
_MOST_LABELS = 0.8  # that must have the form, so that an "unknown" among the names changes nothing


@lru_cache(maxsize=4_096)
def is_identifier_name(name: str) -> bool:
    """Whether a column's name says that it identifies people or units: `mrn`, `CustomerID`, `patient_no`, `store`."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words:
        return False
    last = words[-1]
    if last in _NUMBERING_WORDS:
        return len(words) == 1 or words[-2] in _UNIT_WORDS or words[-2] in _IDENTIFIER_WORDS
    return last in _IDENTIFIER_WORDS or last in _UNIT_WORDS or words[0] == "id" or bool(_JOINED_ID.fullmatch(last))


@lru_cache(maxsize=4_096)
def look_like_identifiers(labels: tuple[str, ...]) -> bool:
    """Whether labels have the form of record numbers, addresses or people's names."""
    least = _MOST_LABELS * len(labels)
    if labels and sum(bool(_CODE.fullmatch(label)) for label in labels) >= least:
        return True
    return len(labels) >= _FEWEST_FULL_NAMES and sum(bool(_FULL_NAME.fullmatch(label)) for label in labels) >= least


@dataclass(frozen=True)
class Labels:
    """A table's values in words. Every value in a message, in evidence or in a plot passes through here.

    Values are given as a `Batch` holds them: a category by its code, a date in days since 1970.
    """

    table: Table
    words: Words
    group: str | None = None  # its values identify units

    def identifies(self, name: str) -> bool:
        """Whether the column may identify people or units, so that none of its values is ever shown."""
        column = self.table.columns[name]
        if name == self.group or column.kind == "text" or len(column.levels) > MOST_NAMED_LEVELS:
            return True
        if column.kind == "boolean" or (column.kind == "numeric" and not column.whole):
            return False
        return is_identifier_name(name) or look_like_identifiers(column.levels)

    def may_show(self, name: str) -> bool:
        return not self.words.redact and not self.identifies(name)

    def may_summarise(self, rows: int) -> bool:
        """Whether a statistic of so many rows may be shown. The median of one row is somebody's value."""
        return not self.words.redact or rows >= FEWEST_SUMMARISED_ROWS

    def label(self, name: str, value: float) -> str | None:
        """One of a column's values for a plot or for evidence, if it may be shown."""
        column = self.table.columns[name]
        if not self.may_show(name):
            return None
        if column.levels:
            return column.levels[int(value)] if value < len(column.levels) else "(empty)"
        return date_text(value) if column.kind == "date" else number(value + column.offset, 6)

    def value(self, name: str, value: float) -> str:
        """The same for a sentence: quoted, or else `HIDDEN`. A code past the last level is a missing value."""
        column = self.table.columns[name]
        if column.levels and value >= len(column.levels):
            return "empty"
        label = self.label(name, value)
        if label is None:
            return HIDDEN
        is_word = column.kind == "categorical" and not column.level_numbers
        return self.words.label(label) if is_word else label

    def among(self, name: str, values: Sequence[float]) -> str:
        """That a column has one of these values."""
        shown = [self.value(name, value) for value in values]
        if HIDDEN not in shown:
            return f"{name} is {listing(shown, 4, 'or')}"
        return f"{name} is at one level" if len(shown) == 1 else f"{name} is at one of {len(shown)} levels"


def date_text(days: float) -> str:
    """A date, with its time of day unless that is midnight."""
    moment = datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400))
    return moment.isoformat(" ").removesuffix(" 00:00:00")
