"""What the cells of a text column look like. Surveys of batches add up, so a late change of type counts in full."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.table import arrays, limits
from colsel_lint.table.arrays import Integers, Mask, matches, pick
from colsel_lint.table.cells import GAP_WORDS, BadColumn, spellings_of
from colsel_lint.table.dates import DATE_LIKE, ORDERED, parse_dates, parse_form
from colsel_lint.table.numbers import INTEGER, NUMBER, ZERO_PADDED, parse_integers

FEW_WORDS = 10
_NUMBER_LIKE = r"\D{0,6}\d[^:/]*|.?(?:inf|infinity|∞)"  # far cheaper to compile than the real patterns


@dataclass(frozen=True)
class Survey:
    """`cells` counts rows by what they could be:

    filled, gap, truth, number (with either decimal mark), "." and "," (with that mark only), either (a number that
    depends on the mark), digits, padded, huge, date (in any order), day-first and month-first (in that order only)
    and unordered (a date that depends on the order).
    """

    cells: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the first cell of the kinds that messages quote
    words: frozenset[str] = frozenset()  # cells that are nothing of the above; only known to be many past FEW_WORDS
    labels: pa.Array | None = None  # the distinct cells, or None past the level limit

    def __add__(self, later: "Survey") -> "Survey":
        both = self.labels is not None and later.labels is not None
        return Survey(
            self.cells + later.cells,
            later.examples | self.examples,
            self.words if len(self.words) > FEW_WORDS else self.words | later.words,
            _distinct(pa.concat_arrays([self.labels, later.labels])) if both else None,
        )


def survey_column(array: pa.Array) -> Survey:
    spellings = spellings_of(array)
    if spellings.lengths().max(initial=0) > limits.MAX_CELL_BYTES:
        raise BadColumn(f"holds a cell longer than the limit of {limits.MAX_CELL_BYTES:,} bytes")
    counts = spellings.counts()
    texts = spellings.texts if counts.all() else pick(spellings.texts, counts > 0)
    tally = _Tally(texts, counts[counts > 0])
    for sort in (_sort_words, _sort_numbers, _sort_dates):
        if len(tally.texts):
            tally.set_aside(sort(tally))
    words = frozenset(_first_distinct(tally.texts, FEW_WORDS + 1))
    return Survey(tally.cells, tally.examples, words, _distinct(texts))


def _distinct(texts: pa.Array) -> pa.Array | None:
    distinct = pc.unique(texts)
    return distinct if len(distinct) <= limits.MAX_LEVELS else None


def _first_distinct(texts: pa.Array, most: int) -> list[str]:
    return list(dict.fromkeys(texts.slice(0, 100 * most).to_pylist()))[:most]


class _Tally:
    """The spellings that are still unsorted, and the counts so far."""

    def __init__(self, texts: pa.Array, counts: Integers) -> None:
        self.texts, self.counts = texts, counts
        self.cells = Counter(filled=int(counts.sum()))
        self.examples: dict[str, str] = {}

    def count(self, name: str, which: Mask) -> Mask:
        if which.any():
            self.cells[name] += int(self.counts[which].sum())
            self.examples.setdefault(name, self.texts[int(which.argmax())].as_py())
        return which

    def set_aside(self, which: Mask) -> None:
        if which.any():
            self.texts, self.counts = pick(self.texts, ~which), self.counts[~which]


def _sort_words(tally: _Tally) -> Mask:
    return tally.count("gap", matches(tally.texts, GAP_WORDS)) | tally.count(
        "truth", matches(tally.texts, "true|false")
    )


def _sort_numbers(tally: _Tally) -> Mask:
    texts = tally.texts
    likely = matches(texts, _NUMBER_LIKE)
    if not likely.any():
        return likely
    point, comma = matches(texts, NUMBER["."]), matches(texts, NUMBER[","])
    tally.count(".", point & ~comma)
    tally.count(",", comma & ~point)
    if tally.count("number", point & comma).any():
        tally.count("either", point & comma & matches(texts, ".*[.,].*"))
        digits = tally.count("digits", matches(texts, INTEGER))
        tally.count("padded", matches(texts, ZERO_PADDED))
        long = digits & (np.diff(arrays.offsets(texts)) > 18)
        if long.any() and parse_integers(texts, digits, ".") is None:
            tally.count("huge", long)
    return point | comma


def _sort_dates(tally: _Tally) -> Mask:
    texts = tally.texts
    likely = matches(texts, r".*\d.*\d.*")
    if likely.any():
        likely = matches(texts, DATE_LIKE)
    if not likely.any():
        return likely
    clear = tally.count("date", ~np.isnan(parse_dates(texts, None)))
    if clear.all():
        return clear
    by_day, by_month = (parse_form(texts, ORDERED[order]) for order in ("day-first", "month-first"))
    day_first, month_first = ~np.isnan(by_day), ~np.isnan(by_month)
    tally.count("date", day_first & month_first)
    tally.count("unordered", day_first & month_first & (by_day != by_month))
    tally.count("day-first", day_first & ~month_first)
    tally.count("month-first", month_first & ~day_first)
    return clear | day_first | month_first
