"""Values such as −999 that stand for missing, and a view of the table in which they are missing."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from colsel_lint.relations.confirm import merge_each
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.columns import Batch
from colsel_lint.table.table import Table

T = TypeVar("T")
Codes = Mapping[str, tuple[float, ...]]

# 99, 9998, 999.9, 8888, 7777: what surveys and instruments write. −1 and −200 count only if they are negative.
_CODE_DIGITS = re.compile(r"9+[5-9]?(\.9+)?|9{3,}0|8{2,}|7{2,}|6{3,}")
MOST_CODES = 4  # at each end of a column: refused, not known, not asked, …
# How far a code must lie from the other values, in multiples of their range.
FAR = 3  # a top code, or the largest value of a long tail, lies closer
FAR_BELOW_ZERO = 0.25  # where no other value is negative
FAR_IF_RARE = 8  # for a code on very few rows, which may be the end of a long tail
FEWEST_ROWS = 3  # a value on fewer is rare, and may be a typo or a real extreme
FEWEST_SINGLE_DIGIT_ROWS = 5  # for a 9 beside 0 and 1
FEWEST_OTHER_ROWS = 10  # fewer do not show the range of the real values
SINGLE_DIGIT = 9  # codes up to this are often real values, and need more evidence
SCALE_STEPS = 2  # a negative value that lies no further below the others may be a step on their scale
LONGEST_SCALE = 10  # on a scale with a wider range, −1 is not the one step below zero
PRICES_SEEN = 100  # values are enough to tell a price list
PRICE_LIST = 0.5  # if a larger share of the other values end in 9, then 999 is a price like them


class Coded(NamedTuple):
    """A column's codes, and the range of its other values."""

    codes: tuple[float, ...]
    counts: tuple[int, ...]
    low: float
    high: float

    def merge(self, other: "Coded") -> "Coded":
        counts = tuple(one + more for one, more in zip(self.counts, other.counts, strict=True))
        return Coded(self.codes, counts, min(self.low, other.low), max(self.high, other.high))


def find_missing_codes(table: Table, names: Sequence[str], earlier: Mapping[str, Coded] = {}) -> dict[str, Coded]:
    """The sample nominates, and one pass over all rows confirms. `earlier` was found in other columns."""
    numbers = [name for name in names if table.columns[name].kind == "numeric" and not table.columns[name].offset]
    found = _confirmed(table, {name: _suspects(table, name, ()) for name in numbers}, ())
    # A negative code that one column proves need only lie outside the range of the others.
    known = {code for coded in (*earlier.values(), *found.values()) for code in coded.codes if code < 0}
    others = [name for name in numbers if name not in found and table.columns[name].low in known]
    return found | _confirmed(table, {name: _suspects(table, name, known) for name in others}, known)


def _suspects(table: Table, name: str, known: Iterable[float]) -> tuple[float, ...]:
    """The values that look like codes in the sample. `known` are the codes of other columns."""
    column = table.columns[name]
    if not (_looks_like_code(column.low) or _looks_like_code(column.high)):
        return ()
    sampled = table.sample[name]
    values, counts = np.unique(np.append(sampled[~np.isnan(sampled)], (column.low, column.high)), return_counts=True)
    lows = _run_of_codes(values[:MOST_CODES])
    highs = _run_of_codes(values[::-1][:MOST_CODES])
    # The most values at the two ends that lie far from all the rest. Their rows are counted later.
    for below, above in sorted(np.ndindex(lows + 1, highs + 1), key=sum, reverse=True):
        end = len(values) - above
        codes, others = (*values[:below].tolist(), *values[end:].tolist()), values[below:end]
        if not codes or len(others) < 2 or counts[below:end].sum() < FEWEST_OTHER_ROWS:
            continue
        if above and _are_prices(others):
            continue
        if _are_far(Coded(codes, (table.rows,) * len(codes), others[0], others[-1]), known):
            return codes
    return ()


def _are_prices(values: Floats) -> bool:
    some = values[:: len(values) // PRICES_SEEN + 1].tolist()
    return sum(f"{value:.15g}".endswith("9") for value in some) > PRICE_LIST * len(some)


def _run_of_codes(values: Floats) -> int:
    """How many of the first values look like codes."""
    return next((place for place, value in enumerate(values.tolist()) if not _looks_like_code(value)), len(values))


def _looks_like_code(value: float) -> bool:
    is_round_negative = value <= -1 and float(f"{value:.1g}") == value
    return is_round_negative or bool(_CODE_DIGITS.fullmatch(f"{abs(value):.15g}"))


def _are_far(coded: Coded, known: Iterable[float]) -> bool:
    return all(_is_far(code, coded, code in known) for code in coded.codes)


def _is_far(code: float, coded: Coded, is_known: bool) -> bool:
    distance = max(coded.low - code, code - coded.high)
    span = coded.high - coded.low
    has_several_digits = abs(code) > SINGLE_DIGIT
    is_nearer_zero_than_code = distance >= abs(code) / 2
    if is_known and has_several_digits and is_nearer_zero_than_code:
        return True
    if is_known and coded.low >= 0 and (distance > SCALE_STEPS or span > LONGEST_SCALE):
        return True
    is_typical = has_several_digits and bool(_CODE_DIGITS.fullmatch(f"{abs(code):.15g}"))
    if sum(coded.counts) < (FEWEST_ROWS if has_several_digits else FEWEST_SINGLE_DIGIT_ROWS):
        return is_typical and distance > FAR_IF_RARE * span
    if code < 0 <= coded.low:
        # −999 beside incomes is a code, however large they are. −1 just below 0 or 1 is a step on the scale.
        return is_typical or (distance > SCALE_STEPS and distance > FAR_BELOW_ZERO * span)
    return distance > FAR * span


def _confirmed(table: Table, suspects: Codes, known: Iterable[float]) -> dict[str, Coded]:
    suspects = {name: codes for name, codes in suspects.items() if codes}
    counted = table.fold(partial(_count, suspects), merge_each, suspects) if suspects else []
    return {name: coded for name, coded in zip(suspects, counted, strict=True) if _are_far(coded, known)}


def _count(suspects: Codes, batch: Batch) -> list[Coded]:
    counted = []
    for name, codes in suspects.items():
        values = batch[name]
        rest = values[~np.isin(values, codes) & ~np.isnan(values)]
        counts = tuple(int(np.count_nonzero(values == code)) for code in codes)
        counted.append(Coded(codes, counts, float(rest.min(initial=np.inf)), float(rest.max(initial=-np.inf))))
    return counted


@dataclass(eq=False, kw_only=True)
class _WithoutCodes(Table):
    stored: Table
    codes: Codes

    @cached_property
    def sample(self) -> Batch:
        return _blanked(self.codes, self.stored.sample)

    @cached_property
    def rare(self) -> Batch:
        return _blanked(self.codes, self.stored.rare)

    def fold(self, function: Callable[[Batch], T], merge: Callable[[T, T], T], columns: Iterable[str]) -> T:
        return self.stored.fold(partial(_call_blanked, function, self.codes), merge, columns)

    def take(self, rows: ArrayLike, columns: Iterable[str]) -> Batch:
        return _blanked(self.codes, self.stored.take(rows, columns))

    def column(self, name: str) -> Floats:
        return _blank(self.stored.column(name), self.codes.get(name, ()))


def without_codes(table: Table, found: Mapping[str, Coded]) -> Table:
    if not found:
        return table
    columns = dict(table.columns)
    for name, coded in found.items():
        missing = columns[name].missing + sum(coded.counts)
        columns[name] = replace(columns[name], missing=missing, low=coded.low, high=coded.high)
    parts: dict[str, Any] = {field.name: getattr(table, field.name) for field in fields(table)} | {"columns": columns}
    return _WithoutCodes(**parts, stored=table, codes={name: coded.codes for name, coded in found.items()})


def _call_blanked(function: Callable[[Batch], T], codes: Codes, batch: Batch) -> T:
    return function(_blanked(codes, batch))


def _blanked(codes: Codes, batch: Batch) -> Batch:
    return Batch(batch.rows, {name: _blank(values, codes.get(name, ())) for name, values in batch.values.items()})


def _blank(values: Floats, codes: tuple[float, ...]) -> Floats:
    return np.where(np.isin(values, codes), np.nan, values) if codes else values
