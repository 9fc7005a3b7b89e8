"""What the cells of a text column look like. Surveys of batches add up, so a late change of type counts in full."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Integers, Mask
from colsel_lint.table import limits
from colsel_lint.table.arrays import matches, pick, stored
from colsel_lint.table.parsing.cells import MISSING_WORDS, BadColumn, spellings_of
from colsel_lint.table.parsing.dates import WORDED_DATE, parse_dates, two_digit_years
from colsel_lint.table.parsing.numbers import INTEGER, NUMBER, ZERO_PADDED, parse_integers
from colsel_lint.table.parsing.shapes import Shapes, shapes_of
from colsel_lint.table.parsing.units import WITH_UNIT, count_units

FEW_WORDS = 10
# Rough patterns, which are far cheaper to compile and to match than the real ones.
_VALUE_LIKE = rf"{MISSING_WORDS}|true|false|.?(?:inf|infinity|∞)|\D{{0,24}}\d.*"
_NUMBER_LIKE = r"\D{0,8}\d[^:/]*(?:/\D.*)?|.?(?:inf|infinity|∞)"


@dataclass(frozen=True)
class LabelCounts:
    """The distinct cells of a column, and the number of rows that hold each."""

    texts: pa.Array
    rows: Integers

    @classmethod
    def of(cls, texts: pa.Array, rows: Integers) -> "LabelCounts | None":
        """None past the limit on levels."""
        encoded = pc.dictionary_encode(texts)
        if len(encoded.dictionary) > limits.MAX_LEVELS:
            return None
        return cls(encoded.dictionary, np.bincount(stored(encoded.indices), rows).astype(np.int64))

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Survey:
    """`cells` counts the rows of each sort. One cell may be of several.

    filled, missing word, truth
    number                    with either decimal mark
    "." and ","               a number with that decimal mark only
    either                    a number whose value depends on the mark
    digits, padded, huge      whole numbers; with leading zeros; too long for 64 bits
    with unit                 a number followed by letters
    date                      in either order of day and month
    day-first, month-first    a date in that order only
    unordered                 a date whose value depends on the order
    worded date               looks like a date, but its month is not understood
    """

    cells: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the first cell of each sort, for messages
    words: frozenset[str] = frozenset()  # cells of none of those sorts; past FEW_WORDS, only some of them
    labels: LabelCounts | None = None
    units: Counter[str] = field(default_factory=Counter)  # rows with each of the commonest units
    two_digit_years: frozenset[int] = frozenset()

    def __add__(self, later: "Survey") -> "Survey":
        labels = None
        if self.labels is not None and later.labels is not None:
            texts = pa.concat_arrays([self.labels.texts, later.labels.texts])
            labels = LabelCounts.of(texts, np.concatenate([self.labels.rows, later.labels.rows]))
        return Survey(
            cells=self.cells + later.cells,
            examples=later.examples | self.examples,
            words=self.words if len(self.words) > FEW_WORDS else self.words | later.words,
            labels=labels,
            units=self.units + later.units,
            two_digit_years=self.two_digit_years | later.two_digit_years,
        )


def survey_column(array: pa.Array) -> Survey:
    spellings = spellings_of(array)
    if spellings.lengths().max(initial=0) > limits.MAX_CELL_BYTES:
        raise BadColumn(f"holds a cell longer than the limit of {limits.MAX_CELL_BYTES:,} bytes")
    rows = spellings.counts()
    texts = spellings.texts if rows.all() else pick(spellings.texts, rows > 0)
    rows = rows[rows > 0]
    cells, examples = Counter(filled=int(rows.sum())), {}
    units: Counter[str] = Counter()
    years: frozenset[int] = frozenset()
    is_word = np.ones(len(texts), np.bool_)
    # One pattern sets most labels and free text aside.
    likely = np.flatnonzero(matches(texts, _VALUE_LIKE))
    if len(likely):
        values = texts if len(likely) == len(texts) else pick(texts, likely)
        shapes = shapes_of(values)
        for sort, which in _sorts(values, shapes):
            if not len(found := likely[which]):
                continue
            cells[sort] += int(rows[found].sum())
            examples[sort] = texts[int(found[0])].as_py()
            is_word[found] = False
            if sort == "with unit":
                units = Counter(dict(count_units(pick(texts, found), rows[found]).most_common(FEW_WORDS)))
        if cells["date"] + cells["day-first"] + cells["month-first"]:
            years = two_digit_years(values, shapes)
    words = _few_distinct(texts if is_word.all() else pick(texts, is_word))
    return Survey(cells, examples, words, LabelCounts.of(texts, rows), units, years)


def _few_distinct(texts: pa.Array) -> frozenset[str]:
    """All of them, or else more than FEW_WORDS."""
    first = frozenset(texts.slice(0, 4 * FEW_WORDS).to_pylist())
    if len(first) > FEW_WORDS or len(texts) <= 4 * FEW_WORDS:
        return first
    return frozenset(pc.unique(texts).slice(0, FEW_WORDS + 1).to_pylist())


def _sorts(texts: pa.Array, shapes: Shapes) -> Iterator[tuple[str, Mask]]:
    """The sorts that a Survey counts, each with the texts that are of it."""
    if shapes.matches(r"\D*|#div/0!").any():
        yield "missing word", shapes.matches(MISSING_WORDS)
        yield "truth", shapes.matches("true|false")
    if shapes.matches(_NUMBER_LIKE).any():
        yield from _number_sorts(texts, shapes)
    yield from _date_sorts(texts, shapes)


def _number_sorts(texts: pa.Array, shapes: Shapes) -> Iterator[tuple[str, Mask]]:
    point, comma = shapes.matches(NUMBER["."]), shapes.matches(NUMBER[","])
    yield ".", point & ~comma
    yield ",", comma & ~point
    yield "number", point & comma
    yield "either", point & comma & shapes.matches(".*[.,].*")
    yield "digits", (digits := shapes.matches(INTEGER))
    if not (point | comma).all():
        yield "with unit", shapes.matches(WITH_UNIT) & ~point & ~comma
    yield "padded", shapes.matches(ZERO_PADDED)
    long = shapes.matches(r"[-+]?\d{19,}")
    if long.any() and parse_integers(texts, shapes, digits, ".") is None:
        yield "huge", long


def _date_sorts(texts: pa.Array, shapes: Shapes) -> Iterator[tuple[str, Mask]]:
    by_day = parse_dates(texts, shapes, "day-first")
    by_month = parse_dates(texts, shapes, "month-first") if shapes.matches(r"\d\d?[-/]\d.*").any() else by_day
    day_first, month_first = ~np.isnan(by_day), ~np.isnan(by_month)
    yield "date", day_first & month_first
    yield "unordered", day_first & month_first & (by_day != by_month)
    yield "day-first", day_first & ~month_first
    yield "month-first", month_first & ~day_first
    if not (day_first | month_first).all():
        yield "worded date", shapes.matches(WORDED_DATE) & ~day_first
