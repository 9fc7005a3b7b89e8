"""A column whose values can be looked up from other columns, or read off the intervals of a number."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import DATE_PARTS, Expr
from colsel_lint.relations.relation import FIRST_ROWS, USUAL_SHARE, Fit, Length, Shape, Support
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.cells import Cells, commonest, count_cells, joint_codes
from colsel_lint.stats.coding import entropy_bits, flag_bits
from colsel_lint.stats.snapping import simplest
from colsel_lint.table.columns import Batch

LOOKUP_BITS, BINS_BITS = 5, 4  # as operations: a little more than a short formula that gives the same
CUT_BITS = 8  # to say between which rows a cut lies
FEWEST_WITH_EXCEPTIONS = 80  # rows; among fewer, typos cannot be told from a strong association
ROWS_TO_SHOW_TYPOS = 10  # for each entry
RARE = 0.005  # so few exceptions are taken for typos wherever they are
TYPOS = 1 - USUAL_SHARE  # the most that typos would spoil of any one entry
MOST_MIXED_BITS = 0.2  # of the bits that say where the exceptions are, that their entries may give away
MOST_MIXED_ENTRIES = 0.2  # for a look-up that is worth a note: exact but for so few of its entries


@dataclass(frozen=True, kw_only=True, eq=False)
class Lookup:
    """Rows that agree on `keys` agree on `left`."""

    left: str
    keys: tuple[Expr, ...]
    entries: Floats = field(default_factory=lambda: np.empty((0, 0)))  # a row for each key, and last the left side
    is_one_to_one: bool = False
    mixed_entries: int = 0  # if not 0, it is no rule with typos: so many entries are ambiguous and the rest exact
    support: Support = field(default_factory=Support)

    fit = Fit.EXACT
    is_linear = False

    @property
    def shape(self) -> Shape:
        return "formula" if any(key.args and key.op != "days" for key in self.keys) else "nested"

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
        known = self.entries.shape[1]
        codes, size = joint_codes(np.hstack([self.entries[:-1], values[:-1, complete]]))
        by_code, expected = np.full(size, np.nan), np.full(len(batch), np.nan)
        by_code[codes[:known]] = self.entries[-1]
        expected[complete] = by_code[codes[known:]]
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
        mixed = len(np.unique(keys[~holds])) if _exceptions_crowd(summary, holds, keys) else 0
        if mixed > MOST_MIXED_ENTRIES * holds.sum() or (mixed and len(self.keys) > 1):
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

    fit = Fit.EXACT
    is_linear = False

    @property
    def shape(self) -> Shape:
        return "nested" if len(self.sources) == 1 and self.number.op not in DATE_PARTS else "formula"

    @property
    def length(self) -> Length:
        recurring = len(self.values) - len(set(self.values))  # cuts read worse than a list if a level recurs
        return Length(shape=BINS_BITS + 2 * recurring + self.number.shape_bits, table=CUT_BITS * len(self.cuts))

    def uncertainty(self, batch: Batch) -> None:
        return None

    @property
    def sources(self) -> tuple[str, ...]:
        return self.number.columns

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
        if cuts != sorted(set(cuts)):
            return None
        bins = replace(self, cuts=tuple(cuts), upper_included=tuple(included), gap=max(gaps))
        entries = bins._bins(number)
        holds = np.take(self.values, entries) == left
        support = _support(summary, holds, entries)
        return replace(bins, support=support) if support and not _exceptions_crowd(summary, holds, entries) else None

    def _bins(self, number: Floats) -> Indices:
        edges = np.where(self.upper_included, np.nextafter(self.cuts, np.inf), self.cuts)
        bins: Indices = edges.searchsorted(number, "right")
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
    """`entries` gives each cell's entry. One row set each entry, so only the other rows count for it.

    Thus a nearly unique key predicts nothing.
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
    held_out = replace(support, rows=support.rows - len(np.unique(entries)))
    if not held_out.is_enough or (support.failing and support.rows < FEWEST_WITH_EXCEPTIONS):
        return None
    # With few rows to an entry, typos cannot be told from an attribute that changes now and then, as a player's team.
    if (
        support.rows < ROWS_TO_SHOW_TYPOS * (support.rows - held_out.rows)
        and support.failing > 2 * RARE * held_out.rows
    ):
        return None
    return support


def _exceptions_crowd(cells: Cells, holds: Mask, entries: Indices) -> bool:
    """Typos scatter. Exceptions that crowd into some entries show a strong association, and no rule."""
    rows, failing = np.bincount(entries, cells.counts), np.bincount(entries, cells.counts * ~holds)
    if failing.sum() <= RARE * rows.sum():
        return False
    anywhere = flag_bits(int(failing.sum()), int(rows.sum()))
    # An entry may have a rate of its own, for the bits that say which entry it is and what its rate is.
    spoilt = np.flatnonzero(failing > TYPOS * rows)
    own = sum(flag_bits(int(failing[entry]), int(rows[entry])) for entry in spoilt)
    own += len(spoilt) * np.log2(np.count_nonzero(rows)) + np.log2(rows[spoilt]).sum() / 2
    rest = flag_bits(int(failing.sum() - failing[spoilt].sum()), int(rows.sum() - rows[spoilt].sum()))
    return bool(own + rest < (1 - MOST_MIXED_BITS) * anywhere)
