"""Which spellings in a categorical column are one level, and in what order the levels come."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrays
from colsel_lint.table.parsing.cells import MISSING_WORDS
from colsel_lint.table.parsing.convert import Reading
from colsel_lint.table.parsing.numbers import EXACT_INTEGERS, parse_numbers
from colsel_lint.table.parsing.shapes import shapes_of

_SHORT_WORDS = frozenset(["no", "ok", "ja", "si", "sí", "oui", "up", "on", "да"])
# Three letters or more, among them a vowel and a consonant. A letter outside ASCII counts as either.
_WORD = re.compile(r"\b(?=\w*[^\Wb-df-hj-np-tv-xz])(?=\w*[^\Waeiou])[^\W\d_]{3,}\b")
# Codes that look like words, and in which case has a meaning: genotypes (AaBb), credit ratings (Baa), DNA (acgt).
_CODE = re.compile(r"(?:(.)\1)+|[abc]aa|[acgt]{4,}")
_LONG_WORD_LETTERS = 6  # from this length, a word in odd case is a name such as McDonald, and not a code


@dataclass(frozen=True)
class Levels:
    reading: Reading
    merged_case: bool  # some spellings that differ in letter case are one level


def levels_of(spellings: pa.Array, rows: Integers, decimal: str | None, like: Reading | None = None) -> Levels:
    """`rows` counts each spelling. With a decimal mark they are numbers: 1 and 1.0 are one level, and 9 precedes 10.

    The levels of `like` come first, and keep their codes.
    """
    known = like.levels if like else ()
    labels: list[str | None]
    numbers: dict[str, float] = {}
    merged_case = False
    if decimal is None:
        texts = [unicodedata.normalize("NFC", text) for text in spellings.to_pylist()]
        usual = _usual_case(dict(zip(texts, rows.tolist(), strict=True)), known)
        labels, merged_case = [usual.get(text, text) for text in texts], bool(usual)
    else:
        labels, numbers = _number_labels(spellings, decimal)
    new = sorted({label for label in labels if label is not None}.difference(known))
    if numbers:
        new.sort(key=lambda label: math.inf if math.isnan(numbers[label]) else numbers[label])
    levels = (*known, *new)
    if like is not None:
        numbers |= zip(like.levels, like.level_numbers, strict=False)
    code_of: dict[str | None, float] = {label: code for code, label in enumerate(levels)}
    reading = Reading(
        "categorical",
        levels=levels,
        level_numbers=tuple(numbers[label] for label in levels) if decimal else (),
        spellings=spellings,
        codes=np.array([code_of.get(label, math.nan) for label in (*labels, None)], np.float64),
    )
    return Levels(reading, merged_case)


def _number_labels(spellings: pa.Array, decimal: str) -> tuple[list[str | None], dict[str, float]]:
    """Each spelling's label, or None if it means a missing value, and each label's number."""
    values = parse_numbers(spellings, shapes_of(spellings), decimal).tolist()
    missing = arrays.matches(spellings, MISSING_WORDS).tolist()
    labels: list[str | None] = []
    numbers = {}
    for text, value, is_missing in zip(spellings.to_pylist(), values, missing, strict=True):
        label = repr(value + 0.0).removesuffix(".0") if abs(value) < EXACT_INTEGERS else text
        labels.append(None if is_missing else label)
        numbers[label] = value
    return labels, numbers


def _usual_case(rows: Mapping[str, int], known: Sequence[str]) -> dict[str, str]:
    """For each ordinary word that is written in several ways, the known level or else the commonest way."""
    variants: dict[str, list[str]] = {}
    for label in dict.fromkeys([*known, *sorted(rows, key=lambda label: (-rows[label], label))]):
        variants.setdefault(label.casefold(), []).append(label)
    groups = {folded: group for folded, group in variants.items() if len(group) > 1}
    if any(_has_odd_case(label) for group in groups.values() for label in group):
        return {}  # a column of codes such as aBc, in which ABC and abc differ too
    is_known = set(known)
    return {
        label: group[0]
        for folded, group in groups.items()
        if _is_ordinary(folded)
        for label in group[1:]
        if label not in is_known
    }


def _is_ordinary(folded: str) -> bool:
    return folded in _SHORT_WORDS or any(not _CODE.fullmatch(word) for word in _WORD.findall(folded))


def _has_odd_case(label: str) -> bool:
    """Whether a short label is in neither lower case, capitals nor title case. A slip such as "yES" is not odd."""
    if not label.isalnum() or len(label) >= _LONG_WORD_LETTERS or label.casefold() in (*_SHORT_WORDS, "yes"):
        return False
    return label not in (label.lower(), label.upper(), label.title())
