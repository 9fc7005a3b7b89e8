"""Which spellings in a categorical column are one level, and in what order the levels come."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrow
from colsel_lint.table.parsing.convert import ColumnReading
from colsel_lint.table.parsing.numbers import EXACT_INTEGER_LIMIT, parse_numbers
from colsel_lint.table.parsing.shapes import shapes_of
from colsel_lint.table.parsing.spellings import MISSING_WORDS

_SHORT_WORDS = frozenset(["no", "ok", "ja", "si", "sí", "oui", "up", "on", "да"])
# Three letters or more, among them a vowel and a consonant. A letter outside ASCII counts as either.
_WORD = r"\b(?=\w*[^\Wb-df-hj-np-tv-xz])(?=\w*[^\Waeiou])[^\W\d_]{3,}\b"
# Codes that look like words, and in which case has a meaning: genotypes (AaBb), credit ratings (Baa), DNA (acgt).
_CASE_SENSITIVE_CODE = r"(?:(.)\1)+|[abc]aa|[acgt]{4,}"
_LONG_WORD_LETTERS = 6  # from this length, a word in mixed case is a name such as McDonald, and not a code


def categorical_reading(
    spellings: pa.Array, rows: Integers, decimal: str | None, like: ColumnReading | None
) -> tuple[ColumnReading, bool]:
    """The reading for these distinct spellings, and whether some that differ in letter case became one level.

    `rows` counts each spelling. With a decimal mark they are numbers: 1 and 1.0 are one level, and 9 precedes 10. The
    levels of `like` come first, and keep their codes.
    """
    known = like.levels if like else ()
    labels: Sequence[str | None]
    numbers: dict[str, float] = {}
    respelled: dict[str, str] = {}
    if decimal is None:
        texts = [unicodedata.normalize("NFC", text) for text in spellings.to_pylist()]
        respelled = _unify_letter_case(dict(zip(texts, rows.tolist(), strict=True)), known)
        labels = [respelled.get(text, text) for text in texts]
    else:
        labels, numbers = _number_labels(spellings, decimal)

    new_levels = sorted({label for label in labels if label is not None}.difference(known))
    if numbers:
        new_levels.sort(key=lambda label: math.inf if math.isnan(numbers[label]) else numbers[label])
    levels = (*known, *new_levels)
    if like is not None:
        numbers |= zip(like.levels, like.level_numbers, strict=False)
    code_of: dict[str | None, float] = {label: code for code, label in enumerate(levels)}
    reading = ColumnReading(
        "categorical",
        levels=levels,
        level_numbers=tuple(numbers[label] for label in levels) if decimal else (),
        spellings=spellings,
        codes=np.array([code_of.get(label, math.nan) for label in (*labels, None)], np.float64),
    )
    return reading, bool(respelled)


def with_declared_order(reading: ColumnReading, dictionary: pa.Array) -> ColumnReading:
    """Adds the order in which the source's dictionary lists the levels. Levels that it lacks come last."""
    codes = reading.codes_of(dictionary)
    listed = [reading.levels[int(code)] for code in codes[~np.isnan(codes)]]
    return reading._replace(declared_levels=tuple(dict.fromkeys([*listed, *reading.levels])))


def _number_labels(spellings: pa.Array, decimal: str) -> tuple[list[str | None], dict[str, float]]:
    """Each spelling's label, or None if it means a missing value, and each label's number."""
    values = parse_numbers(spellings, shapes_of(spellings), decimal).tolist()
    missing = arrow.fullmatch(spellings, MISSING_WORDS).tolist()
    labels: list[str | None] = []
    numbers = {}
    for text, value, is_missing in zip(spellings.to_pylist(), values, missing, strict=True):
        label = repr(value + 0.0).removesuffix(".0") if abs(value) < EXACT_INTEGER_LIMIT else text
        labels.append(None if is_missing else label)
        numbers[label] = value
    return labels, numbers


def _unify_letter_case(rows: Mapping[str, int], known: Sequence[str]) -> dict[str, str]:
    """Maps the rarer spellings of an ordinary word to the known level, or else to its commonest spelling."""
    commonest_first = sorted(rows, key=lambda label: (-rows[label], label))
    by_folded: dict[str, list[str]] = {}
    for label in dict.fromkeys([*known, *commonest_first]):
        by_folded.setdefault(label.casefold(), []).append(label)
    variants = {folded: labels for folded, labels in by_folded.items() if len(labels) > 1}
    if any(_is_mixed_case_code(label) for labels in variants.values() for label in labels):
        return {}  # in a column of codes such as aBc, ABC and abc differ too

    known_levels = set(known)
    respelled: dict[str, str] = {}
    for folded, (usual, *others) in variants.items():
        if _is_ordinary_word(folded):
            respelled |= {label: usual for label in others if label not in known_levels}
    return respelled


def _is_ordinary_word(folded: str) -> bool:
    if folded in _SHORT_WORDS:
        return True
    return any(not re.fullmatch(_CASE_SENSITIVE_CODE, word) for word in re.findall(_WORD, folded))


def _is_mixed_case_code(label: str) -> bool:
    """Whether a short label is in neither lower case, capitals nor title case. A typing slip such as "yES" is not."""
    if not label.isalnum() or len(label) >= _LONG_WORD_LETTERS or label.casefold() in (*_SHORT_WORDS, "yes"):
        return False
    return label not in (label.lower(), label.upper(), label.title())
