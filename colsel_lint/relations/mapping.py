"""A column whose values can be looked up from other columns, or read off the intervals of a number."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import Expr
from colsel_lint.relations.relation import FIRST_ROWS, Support
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.cells import Cells, commonest, count_cells, joint_codes
from colsel_lint.stats.snapping import simplest
from colsel_lint.table.columns import Batch

LEAST_SHARE = 0.92  # of rows that did not set their key's entry
MOST_UNEXPLAINED = 0.3  # failing rows, as a share of those that it gets right and the commonest value does not
FEWEST_WITH_EXCEPTIONS = 80  # rows
RARE = 0.005  # so few exceptions are taken for typos wherever they are
TYPOS = 0.065  # the most that typos would spoil of any one entry


@dataclass(frozen=True, kw_only=True, eq=False)
class Lookup:
    """Rows that agree on `keys` agree on `left`."""

    left: str
    keys: tuple[Expr, ...]
    entries: Floats = field(default_factory=lambda: np.empty((0, 0)))  # a row for each key, and last the left side
    is_one_to_one: bool = False
    support: Support = field(default_factory=lambda: Support(rows=0, failing=0))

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
        support = _support(summary, holds, keys, 0.0)
        if support is None:
            return None
        holds_in_reverse = commonest(joint_codes(summary.values[-1:])[0], summary.counts)
        return replace(
            self,
            entries=summary.values[:, holds],
            is_one_to_one=len(self.keys) == 1 and bool((holds == holds_in_reverse).all()),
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
    support: Support = field(default_factory=lambda: Support(rows=0, failing=0))

    @property
    def sources(self) -> tuple[str, ...]:
        return self.number.columns

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        number, left = self.number.compute(batch.values), batch[self.left]
        judged = ~np.isnan(number + left)
        return judged, judged & (np.take(self.values, self._bins(number)) != left)

    def summarise(self, batch: Batch) -> Cells:
        """Values outside the windows are merged, which leaves few cells however many rows there are."""
        number = self.number.compute(batch.values)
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
            # The roundest number that divides them, which may be either of them.
            cuts.append(min(max(simplest((below + above) / 2, (above - below) / 2 * (1 + 1e-9), False), below), above))
            included.append(cuts[-1] < above)
            gaps.append(above - below)
        if cuts != sorted(set(cuts)):
            return None
        bins = replace(self, cuts=tuple(cuts), upper_included=tuple(included), gap=max(gaps))
        entries = bins._bins(number)
        support = _support(
            summary, np.take(self.values, entries) == left, entries, len(cuts) * math.log(summary.counts.sum())
        )
        return replace(bins, support=support) if support else None

    def _bins(self, number: Floats) -> Indices:
        edges = np.where(self.upper_included, np.nextafter(self.cuts, np.inf), self.cuts)
        bins: Indices = edges.searchsorted(number, "right")
        return bins


def best_split(ordered: Floats, is_upper: Mask, counts: Indices) -> tuple[float, float] | None:
    """The neighbouring values between which a cut misplaces the fewest rows."""
    places = np.flatnonzero(np.diff(ordered) > 0)
    if not len(places):
        return None
    best = places[np.cumsum(np.where(is_upper, counts, -counts))[places].argmin()]
    return float(ordered[best]), float(ordered[best + 1])


def _support(cells: Cells, holds: Mask, entries: Indices, cost: float) -> Support | None:
    """`entries` gives each cell's entry. One row set each entry, so only the other rows count for it.

    Thus a nearly unique key predicts nothing.
    """
    rows, failing = int(cells.counts.sum()), int(cells.counts[~holds].sum())
    levels = joint_codes(cells.values[-1:])[0]
    totals = np.bincount(levels, cells.counts)
    unusual = holds & (levels != totals.argmax())
    held_out = rows - len(np.unique(entries))
    telling = int(cells.counts[unusual].sum()) - len(np.unique(entries[unusual]))
    if telling < 1 or failing > min((1 - LEAST_SHARE) * held_out, MOST_UNEXPLAINED * telling):
        return None
    if failing and (rows < FEWEST_WITH_EXCEPTIONS or (failing > RARE * held_out and _crowd(cells, holds, entries))):
        return None
    # What the entries save in describing the left side, less what it takes to write the exceptions down.
    exceptions = rows * chance.entropy(np.array([failing, rows - failing], float))
    exceptions += failing * math.log(np.count_nonzero(totals) - 1)
    surprise = held_out * chance.entropy(totals.astype(float)) - exceptions - cost
    first = tuple(np.sort(cells.first_rows[~holds])[:FIRST_ROWS].tolist())
    return Support(rows=rows, failing=failing, first_failing=first, informative=telling, surprise=surprise)


def _crowd(cells: Cells, holds: Mask, entries: Indices) -> bool:
    """Typos scatter. Exceptions that crowd into some entries show a strong association, and no rule."""
    rows, failing = np.bincount(entries, cells.counts), np.bincount(entries, cells.counts * ~holds)
    mixed = failing > TYPOS * rows + 2.3 * np.sqrt(TYPOS * rows)
    expected = rows * failing.sum() / rows.sum()
    spared = (failing == 0) & (expected > 8)
    return bool(failing[mixed].sum() > 0.3 * failing.sum() or rows[spared].sum() > 0.25 * rows.sum())
