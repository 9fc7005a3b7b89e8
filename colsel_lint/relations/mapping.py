"""A column whose values can be looked up from other columns, or read off the intervals of a number."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import DATE_PARTS, Expr
from colsel_lint.relations.relation import FIRST_ROWS, Closeness, Length, Shape, Support
from colsel_lint.relations.typos import crowd_into_entries
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.coding import entropy_bits
from colsel_lint.stats.contingency import Cells, commonest, count_cells, joint_codes
from colsel_lint.stats.snapping import simplest
from colsel_lint.table.columns import Batch

LOOKUP_BITS, BINS_BITS = 5, 4  # as operations: a little more than a short formula that gives the same
CUT_BITS = 8  # to say between which rows a cut lies
RECURRING_BITS = 2  # for each level that returns in a later bin, since cuts then read worse than a list
FEWEST_WITH_EXCEPTIONS = 80  # rows; among fewer, typos cannot be told from a strong association
MOST_UNCHECKED_TYPOS = 0.01  # a larger share of exceptions must be shown to be scattered,
ROWS_TO_SHOW_TYPOS = 10  # which takes so many rows for each entry. With fewer, a player's new team looks like a typo
MOST_MIXED_ENTRIES = 0.25  # the share of entries that may be ambiguous, in an association that is still worth a note


@dataclass(frozen=True, kw_only=True, eq=False)
class Lookup:
    """Rows that agree on `keys` agree on `left`."""

    left: str
    keys: tuple[Expr, ...]
    entries: Floats = field(default_factory=lambda: np.empty((0, 0)))  # a row for each key, and last the left side
    is_one_to_one: bool = False
    mixed_entries: int = 0  # if not 0, it is no rule with typos: so many entries are ambiguous and the rest exact
    support: Support = field(default_factory=Support)

    fit = Closeness.EXACT
    is_linear = False

    @property
    def shape(self) -> Shape:
        return "nested" if all(key.is_column for key in self.keys) else "formula"

    @cached_property
    def length(self) -> Length:
        entries = entropy_bits(np.unique(self.entries[-1], return_counts=True)[1])
        cuts = sum(len(key.parts("constant")) for key in self.keys)
        return Length(shape=LOOKUP_BITS + sum(key.shape_bits for key in self.keys), table=entries + CUT_BITS * cuts)

    def uncertainty(self, batch: Batch) -> None:
        return None

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for key in self.keys for name in key.columns))

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        values = np.vstack([*(key.compute(batch.values) for key in self.keys), batch[self.left]])
        complete = ~np.isnan(values).any(axis=0)
        codes, size = joint_codes(np.hstack([self.entries[:-1], values[:-1, complete]]))
        entry_codes, row_codes = np.split(codes, [self.entries.shape[1]])
        by_code = np.full(size, np.nan)
        by_code[entry_codes] = self.entries[-1]
        expected = np.full(len(batch), np.nan)
        expected[complete] = by_code[row_codes]
        judged = ~np.isnan(expected)
        return judged, judged & (expected != values[-1])

    def summarise(self, batch: Batch) -> Cells:
        return count_cells([*(key.compute(batch.values) for key in self.keys), batch[self.left]], batch.rows)

    def conclude(self, summary: Cells) -> "Lookup | None":
        keys, _ = joint_codes(summary.values[:-1])
        holds = commonest(keys, summary.counts)
        support = _support(summary, holds, keys)
        if support is None:
            return None
        # Two keys with few rows to each combination can absorb most of what one key leaves open.
        if len(self.keys) > 1 and support.failing and support.rows < ROWS_TO_SHOW_TYPOS * holds.sum():
            return None
        mixed = 0
        if _is_association(support, summary, holds, keys):
            mixed = len(np.unique(keys[~holds]))
            if len(self.keys) > 1 or mixed > MOST_MIXED_ENTRIES * holds.sum():
                return None
        holds_in_reverse = commonest(joint_codes(summary.values[-1:])[0], summary.counts)
        return replace(
            self,
            entries=summary.values[:, holds],
            is_one_to_one=len(self.keys) == 1 and bool((holds == holds_in_reverse).all()),
            mixed_entries=mixed,
            support=support,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Bins:
    """`left` takes `values[i]` where `number` lies between `cuts[i - 1]` and `cuts[i]`."""

    left: str
    number: Expr
    values: tuple[float, ...]
    windows: tuple[tuple[float, float], ...]  # each cut lies in one; the sample cannot say where
    cuts: tuple[float, ...] = ()
    upper_included: tuple[bool, ...] = ()  # for each cut: whether a row on it belongs below
    gap: float = 0.0  # the widest stretch without rows around a cut
    support: Support = field(default_factory=Support)

    fit = Closeness.EXACT
    is_linear = False

    @property
    def shape(self) -> Shape:
        return "nested" if len(self.sources) == 1 and self.number.op not in DATE_PARTS else "formula"

    @property
    def length(self) -> Length:
        recurring = len(self.values) - len(set(self.values))
        shape = BINS_BITS + RECURRING_BITS * recurring + self.number.shape_bits
        return Length(shape=shape, table=CUT_BITS * len(self.cuts))

    def uncertainty(self, batch: Batch) -> None:
        return None

    @property
    def sources(self) -> tuple[str, ...]:
        return self.number.columns

    @property
    def edges(self) -> Floats:
        """The least number of each bin but the first."""
        return np.where(self.upper_included, np.nextafter(self.cuts, np.inf), self.cuts)

    @property
    def is_sign(self) -> bool:
        """Whether zero has a level of its own between two others, as a draw has."""
        return self.cuts == (0, 0) and self.upper_included == (False, True)

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        number, left = self.number.compute(batch.values), batch[self.left]
        judged = np.isfinite(number + left)
        return judged, judged & (np.take(self.values, self._bins(number)) != left)

    def summarise(self, batch: Batch) -> Cells:
        """Values outside the windows are merged, which leaves few cells however many rows there are."""
        number = self.number.compute(batch.values)
        number = np.where(np.isinf(number), np.nan, number)
        lows, highs = np.array([(-np.inf, -np.inf), *self.windows]).T
        highs = np.maximum.accumulate(highs)
        before = highs[lows.searchsorted(number, "right") - 1]
        merged = np.where(number > before, np.nextafter(before, np.inf), number)
        return count_cells([np.maximum(merged, np.nextafter(lows[1], -np.inf)), batch[self.left]], batch.rows)

    def conclude(self, summary: Cells) -> "Bins | None":
        number, left = summary.values
        cuts, included, gaps = [], [], []
        for lower, upper, (low, high) in zip(self.values, self.values[1:], self.windows, strict=False):
            pair = ((left == lower) | (left == upper)) & (number >= low) & (number <= high)
            split = best_split(number[pair], left[pair] == upper, summary.counts[pair])
            if split is None:
                return None
            below, above = split
            cuts.append(roundest_cut(below, above))
            included.append(cuts[-1] < above)
            gaps.append(above - below)
        bins = replace(self, cuts=tuple(cuts), upper_included=tuple(included), gap=max(gaps))
        if cuts != sorted(set(cuts)) and not bins.is_sign:
            return None
        entries = bins._bins(number)
        holds = np.take(self.values, entries) == left
        support = _support(summary, holds, entries)
        return (
            replace(bins, support=support)
            if support and not _is_association(support, summary, holds, entries)
            else None
        )

    def _bins(self, number: Floats) -> Indices:
        bins: Indices = self.edges.searchsorted(number, "right")
        return bins


def look_up(rows: Batch, left: str, keys: Sequence[Expr]) -> Lookup | None:
    """The look-up that these rows give, if one holds."""
    guess = Lookup(left=left, keys=tuple(keys))
    summary = guess.summarise(rows)
    return guess.conclude(summary) if len(summary.counts) else None


def best_split(ordered: Floats, is_upper: Mask, counts: Indices) -> tuple[float, float] | None:
    """The neighbouring values between which a cut misplaces the fewest rows."""
    places = np.flatnonzero(np.diff(ordered) > 0)
    if not len(places):
        return None
    best = places[np.cumsum(np.where(is_upper, counts, -counts))[places].argmin()]
    return float(ordered[best]), float(ordered[best + 1])


def roundest_cut(below: float, above: float) -> float:
    """The simplest number that divides two values, which may be either of them."""
    cut = simplest((below + above) / 2, (above - below) / 2 * (1 + 1e-9), fractions=False)
    return min(max(cut, below), above)


def _support(cells: Cells, holds: Mask, entries: Indices) -> Support | None:
    """The support of a mapping, or None if it is too weak. `entries` gives each cell's entry.

    One row sets each entry, so only the other rows count for it. Thus a nearly unique key predicts nothing.
    """
    levels = joint_codes(cells.values[-1:])[0]
    unusual = levels != np.bincount(levels, cells.counts).argmax()
    support = Support(
        rows=int(cells.counts.sum()),
        failing=int(cells.counts[~holds].sum()),
        first_failing=tuple(np.sort(cells.first_rows[~holds])[:FIRST_ROWS].tolist()),
        informative=int(cells.counts[unusual].sum()) - len(np.unique(entries[unusual & holds])),
        informative_failing=int(cells.counts[unusual & ~holds].sum()),
    )
    used_entries = len(np.unique(entries))
    held_out = replace(support, rows=support.rows - used_entries)
    if not held_out.is_enough or (support.failing and support.rows < FEWEST_WITH_EXCEPTIONS):
        return None
    if support.rows < ROWS_TO_SHOW_TYPOS * used_entries and support.failing > MOST_UNCHECKED_TYPOS * held_out.rows:
        return None
    return support


def _is_association(support: Support, cells: Cells, holds: Mask, entries: Indices) -> bool:
    return support.failing > MOST_UNCHECKED_TYPOS * support.informative and crowd_into_entries(cells, holds, entries)
