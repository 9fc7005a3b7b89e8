"""What the cells of a text column look like. Surveys of batches add up, so a late change of type counts in full."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Mask
from colsel_lint.table import limits
from colsel_lint.table.arrays import matches, pick
from colsel_lint.table.parsing.cells import GAP_WORDS, BadColumn, spellings_of
from colsel_lint.table.parsing.dates import parse_dates
from colsel_lint.table.parsing.numbers import INTEGER, NUMBER, ZERO_PADDED, parse_integers
from colsel_lint.table.parsing.shapes import Shapes, shapes_of

FEW_WORDS = 10
# Rough patterns, which are far cheaper to compile and to match than the real ones.
_VALUE_LIKE = rf"{GAP_WORDS}|true|false|.?(?:inf|infinity|∞)|\D{{0,24}}\d.*"
_WITH_UNIT = r"[-+]?\d[\d.,]*(?: ?[a-zµ°][a-z²³/]{0,5}\.?)"
_NUMBER_LIKE = r"\D{0,8}\d[^:/]*|.?(?:inf|infinity|∞)"


@dataclass(frozen=True)
class Survey:
    """`cells` counts rows by what they could be:

    filled, gap, truth, number (with either decimal mark), "." and "," (with that mark only), either (a number that
    depends on the mark), with unit, digits, padded, huge, date (in any order), day-first and month-first (in that
    order only) and unordered (a date that depends on the order).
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
    counts = counts[counts > 0]
    cells, examples = Counter(filled=int(counts.sum())), {}
    other = np.ones(len(texts), np.bool_)
    # One pattern sets most labels and free text aside.
    likely = np.flatnonzero(matches(texts, _VALUE_LIKE))
    if len(likely):
        for sort, which in _sorts(texts if len(likely) == len(texts) else pick(texts, likely)):
            if len(found := likely[which]):
                cells[sort] += int(counts[found].sum())
                examples[sort] = texts[int(found[0])].as_py()
                other[found] = False
    words = _few_distinct(texts if other.all() else pick(texts, other))
    return Survey(cells, examples, words, _distinct(texts))


def _distinct(texts: pa.Array) -> pa.Array | None:
    distinct = pc.unique(texts)
    return distinct if len(distinct) <= limits.MAX_LEVELS else None


def _few_distinct(texts: pa.Array) -> frozenset[str]:
    """All of them, or else more than FEW_WORDS."""
    first = frozenset(texts.slice(0, 4 * FEW_WORDS).to_pylist())
    if len(first) > FEW_WORDS or len(texts) <= 4 * FEW_WORDS:
        return first
    return frozenset(pc.unique(texts).slice(0, FEW_WORDS + 1).to_pylist())


def _sorts(texts: pa.Array) -> Iterator[tuple[str, Mask]]:
    """The sorts that a Survey counts, each with the texts that are of it."""
    shapes = shapes_of(texts)
    if shapes.matches(r"\D*|#div/0!").any():
        yield "gap", shapes.matches(GAP_WORDS)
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
    yield "with unit", shapes.matches(_WITH_UNIT) & ~point & ~comma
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
