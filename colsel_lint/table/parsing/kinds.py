"""Decides from the surveys of all rows how each text column is read."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from colsel_lint.table import arrays, limits
from colsel_lint.table.options import DateOrder, ReadOptions
from colsel_lint.table.parsing.cells import GAP_WORDS, BadColumn
from colsel_lint.table.parsing.convert import TRUTH_LEVELS, Reading
from colsel_lint.table.parsing.numbers import EXACT_INTEGERS, parse_numbers
from colsel_lint.table.parsing.shapes import shapes_of
from colsel_lint.table.parsing.survey import FEW_WORDS, Survey
from colsel_lint.words import listing

MOSTLY = 0.8
MANY_LABELS = 20  # more than this, in over half of the filled cells, is free text or an identifier


class Kinds:
    """One table's decisions. What one column leaves open, the others may settle."""

    def __init__(
        self,
        surveys: Mapping[str, Survey],
        options: ReadOptions,
        declared: Collection[str],
        hints: Counter[str],
        typed: Collection[str],
    ) -> None:
        """`hints` counts signs of a decimal mark from outside the surveys. `typed` columns were not text at first."""
        self._surveys, self._options, self._declared, self._typed = surveys, options, declared, typed
        self._votes = hints.copy()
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
            numbered = _numbers(survey) == _said(survey) and not _is_code(survey)
            return _levels(survey.labels, self._decimal(name) if numbered else None)
        if survey.cells["truth"] == _said(survey) > 0:
            return Reading("boolean", levels=TRUTH_LEVELS)
        if _is_code(survey):
            reason = "their leading zeros" if survey.cells["padded"] else "digits that 64 bits cannot hold"
            self._note(name, f"digits read as labels, to keep {reason}")
        elif _is_numeric(survey):
            return Reading("numeric", decimal=self._decimal(name))
        elif _is_dates(survey):
            return Reading("date", date_order=self._date_order(name))
        elif _numbers(survey) > (1 - MOSTLY) * _said(survey):
            self._note(name, "read as labels, though many of the cells are numbers")
        elif survey.cells["with unit"] >= MOSTLY * _said(survey) and _is_varied(survey):
            self._note(name, "numbers with a unit in the cell were read as labels; remove it to have them checked")
        if survey.labels is None or len(survey.labels) > max(MANY_LABELS, survey.cells["filled"] / 2):
            return Reading("text")
        reading = _levels(survey.labels, None)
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
            return replace(like, decimal=self._decimal(name))
        if like.kind == "date":
            return replace(like, date_order=self._date_order(name, like.date_order))
        if like.kind != "categorical":
            return like
        if (labels := self._surveys[name].labels) is None:
            raise BadColumn(f"has more than the limit of {limits.MAX_LEVELS:,} levels")
        return _levels(labels, self._decimal(name) if like.level_numbers else None, like)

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

    def _date_order(self, name: str, fallback: DateOrder | None = None) -> DateOrder:
        survey = self._surveys[name]
        order = self._options.date_order or _winner(survey.cells, "day-first", "month-first")
        if survey.cells["unordered"]:
            order = order or _winner(self._votes, "day-first", "month-first") or fallback
            if order is None:
                raise BadColumn(
                    f"holds {survey.examples['unordered']!r}, and no date shows whether the day or the month comes "
                    'first; set date_order to "day-first" or "month-first" (--date-order, or under [read] in a plan)',
                    quoted=repr(survey.examples["unordered"]),
                )
            self._note(name, f"dates are {order}")
        return "month-first" if order == "month-first" else "day-first"


def _winner(votes: Counter[str], one: str, other: str) -> str | None:
    return None if votes[one] == votes[other] else max(one, other, key=votes.__getitem__)


def _said(survey: Survey) -> int:
    return survey.cells["filled"] - survey.cells["gap"]


def _numbers(survey: Survey) -> int:
    return survey.cells["number"] + max(survey.cells["."], survey.cells[","])


def _is_code(survey: Survey) -> bool:
    cells = survey.cells
    return cells["digits"] == _numbers(survey) and cells["padded"] + cells["huge"] > 0


def _is_varied(survey: Survey) -> bool:
    return survey.labels is None or len(survey.labels) > MANY_LABELS + FEW_WORDS


def _is_numeric(survey: Survey) -> bool:
    if _numbers(survey) >= MOSTLY * _said(survey):
        return True
    # Measurements beside a few set phrases, such as "<0.5" or "refused", however often those occur.
    dates = survey.cells["date"] + survey.cells["day-first"] + survey.cells["month-first"]
    return _is_varied(survey) and len(survey.words) <= FEW_WORDS and _numbers(survey) > max(dates, MANY_LABELS)


def _is_dates(survey: Survey) -> bool:
    cells = survey.cells
    return cells["date"] + max(cells["day-first"], cells["month-first"]) >= MOSTLY * _said(survey)


def _levels(spellings: pa.Array, decimal: str | None, like: Reading | None = None) -> Reading:
    """With a decimal mark the spellings are numbers: 1 and 1.0 are one level, and 9 sorts before 10."""
    texts: list[str] = spellings.to_pylist()
    numbers: dict[str, float] = {}
    labels: list[str | None] = [unicodedata.normalize("NFC", text) for text in texts]
    if decimal is not None:
        gaps = arrays.matches(spellings, GAP_WORDS)
        for index, value in enumerate(parse_numbers(spellings, shapes_of(spellings), decimal).tolist()):
            exact = abs(value) < EXACT_INTEGERS
            label = repr(value + 0.0).removesuffix(".0") if exact else texts[index]
            labels[index], numbers[label] = None if gaps[index] else label, value
    known = like.levels if like else ()
    new = {label for label in labels if label is not None}.difference(known)
    ordered = sorted(new)
    if numbers:
        ordered.sort(key=lambda label: math.inf if math.isnan(numbers[label]) else numbers[label])
    levels = (*known, *ordered)
    if like is not None:
        numbers |= zip(like.levels, like.level_numbers, strict=False)
    code_of: dict[str | None, float] = {label: code for code, label in enumerate(levels)}
    return Reading(
        "categorical",
        levels=levels,
        level_numbers=tuple(numbers[label] for label in levels) if decimal else (),
        spellings=spellings,
        codes=np.array([code_of.get(label, math.nan) for label in (*labels, None)], np.float64),
    )
