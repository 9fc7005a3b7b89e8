"""Which of a table's values an output may show, and which columns may identify people or units."""

from __future__ import annotations

import math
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
MOST_UNEXPLAINED_LEVELS = 4  # so few are grades or flags, even where the column's name does not say so
_LEAST_RECORD_NUMBER = 10_000  # smaller whole numbers are counts, years and scores
_ROUND_AMOUNT = 50  # prices and salaries are mostly multiples of it, and record numbers are not
_CACHED_COLUMNS = 4_096

# A column's name is judged by its last word: `patient` and `patient_id` identify, and `patient_type` does not.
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
# These are too uncertain to call a column an identifier, but they are reason enough to withhold its labels:
# abbreviations, and words for people in German, French, Spanish, Portuguese, Italian and Dutch.
_PERSON_WORDS = frozenset(
    """pat subj ppt cust emp acct assignee operator interviewer therapist clinician reviewer caller guest
    vorname nachname kunde patientin proband mitarbeiter teilnehmer arzt nom prenom salarie nombre apellido paciente
    cliente usuario empleado nome sobrenome cognome paziente utente naam achternaam klant medewerker""".split()  # noqa: SIM905
)
_PLACEHOLDER_WORDS = frozenset(
    "col column var variable field attr attribute feat feature cat factor unnamed key label code".split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SHORTEST_TELLING_WORD = 3

_CODE_FORMS = (
    r"[A-Za-z]+[-_ #]?\d{2,}\w*",  # MRN770013, P-07
    r"\+?\(?\d+\)?([-. ]\d{2,}){2,}",  # 078-05-1120, but no band such as 100-199
    r"[\da-fA-F-]{12,}",  # a hash or a UUID
    r"(?=.*\d[A-Za-z])(?=.*[A-Za-z]\d)[A-Za-z\d]{4,}",  # a pseudonym such as k7qx
    r"\d{5,}",
    r"\S+@\S+\.\w+",
)
_FULL_NAME = r"(?:[A-ZÀ-Þ][\w'’.-]*,? ){1,3}[A-ZÀ-Þ][\w'’-]+\.?"
_FEWEST_FULL_NAMES = 5  # fewer are more often grades, such as "Very Good"
_LEAST_MATCHING_SHARE = 0.8  # of the labels must have the form, so that an "unknown" among names changes nothing

_SCALE_WORDS = frozenset(
    """not never rarely sometimes often always very strongly somewhat slightly extremely agree disagree neutral low
    medium high poor fair good excellent mild moderate severe less more than under over level grade stage class type
    group""".split()  # noqa: SIM905
)
_BAND = r"[<>≤≥(\[].*\d.*|\d[\d.,]* ?(?:[-–+]|to ).*"  # <18, (0, 5], 18-24, 65+
_LEAST_SCALE_SHARE = 0.5


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=_CACHED_COLUMNS)
def is_identifier_name(name: str) -> bool:
    """Whether a column's name says that it identifies people or units: `mrn`, `CustomerID`, `patient_no`, `store`."""
    words = _words(name)
    if not words:
        return False
    last = words[-1]
    if last in _NUMBERING_WORDS:
        return len(words) == 1 or words[-2] in _UNIT_WORDS or words[-2] in _IDENTIFIER_WORDS
    if last in _IDENTIFIER_WORDS or last in _UNIT_WORDS or words[0] == "id":
        return True
    return any(last.removesuffix(ending) in _UNIT_WORDS for ending in ("id", "no", "nr", "name"))  # customerid


@lru_cache(maxsize=_CACHED_COLUMNS)
def names_an_attribute(name: str) -> bool:
    """Whether a name has a word that describes the column. `V3`, `col_7`, `grp` and `Nachname` could hold people."""
    words = _words(name)
    if words and words[-1] in _PERSON_WORDS:
        return False
    telling = [word for word in words if len(word) >= _SHORTEST_TELLING_WORD and word not in _PLACEHOLDER_WORDS]
    return any(set(word) & set("aeiouy") for word in telling)


@lru_cache(maxsize=_CACHED_COLUMNS)
def look_like_identifiers(labels: tuple[str, ...]) -> bool:
    """Whether labels have the form of record numbers, pseudonyms, e-mail addresses or people's names."""
    if labels and _share_matching("|".join(_CODE_FORMS), labels) >= _LEAST_MATCHING_SHARE:
        return True
    return len(labels) >= _FEWEST_FULL_NAMES and _share_matching(_FULL_NAME, labels) >= _LEAST_MATCHING_SHARE


def _look_like_a_scale(labels: tuple[str, ...]) -> bool:
    """Whether labels are grades or bands, as are the answers to a survey whose columns are called Q1, Q2 and so on."""
    steps = [label for label in labels if re.fullmatch(_BAND, label) or not _SCALE_WORDS.isdisjoint(_words(label))]
    return len(steps) >= _LEAST_SCALE_SHARE * len(labels)


def _share_matching(pattern: str, labels: tuple[str, ...]) -> float:
    return sum(re.fullmatch(pattern, label) is not None for label in labels) / len(labels)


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
        if column.kind == "numeric" and (column.low + column.offset, column.high + column.offset) == (0, 1):
            return False  # a flag, whatever it is called
        if is_identifier_name(name):
            return True
        if column.kind == "numeric":
            return not names_an_attribute(name) and self._holds_record_numbers(name)
        if look_like_identifiers(column.levels):
            return True
        # Surnames and nicknames look like any other word, so labels are shown only if something speaks for them.
        if len(column.levels) <= MOST_UNEXPLAINED_LEVELS or column.level_numbers or _look_like_a_scale(column.levels):
            return False
        has_a_label_for_most_rows = len(column.levels) > (self.table.rows - column.missing) / 2
        return has_a_label_for_most_rows or not names_an_attribute(name)

    def _holds_record_numbers(self, name: str) -> bool:
        """Whether a column of whole numbers repeats a few values, which are long and not round."""
        column = self.table.columns[name]
        if column.low + column.offset < _LEAST_RECORD_NUMBER:
            return False
        values = {value for value in self.table.sample[name].tolist() if not math.isnan(value)}
        has_few_values = len(values) <= min(MOST_NAMED_LEVELS, (self.table.rows - column.missing) / 2)
        return has_few_values and any(value % _ROUND_AMOUNT for value in values)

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
        """A value for a sentence, or `HIDDEN`. A code past the last level stands for a missing value."""
        column = self.table.columns[name]
        if column.levels and value >= len(column.levels):
            return "empty"
        label = self.label(name, value)
        if label is None:
            return HIDDEN
        is_word = column.kind == "categorical" and not column.level_numbers
        return self.words.label(label) if is_word else label

    def among(self, name: str, values: Sequence[float]) -> str:
        """A clause which says that a column has one of these values."""
        shown = [self.value(name, value) for value in values]
        if HIDDEN not in shown:
            return f"{name} is {listing(shown, 4, 'or')}"
        return f"{name} is at one level" if len(shown) == 1 else f"{name} is at one of {len(shown)} levels"


def date_text(days: float) -> str:
    """A date, with its time of day unless that is midnight."""
    moment = datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400))
    return moment.isoformat(" ").removesuffix(" 00:00:00")
