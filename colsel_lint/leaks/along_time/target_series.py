"""The target sorted by group and time, and its statistics over many windows at once."""

from functools import cached_property
from typing import Literal

import numpy as np

from colsel_lint.leaks.group_keys import DAY
from colsel_lint.leaks.target_table import median_value
from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask

Statistic = Literal["mean", "sum", "min", "max", "std", "var", "median", "range"]

REGULAR_SHARE = 0.3  # of the steps between rows, so many have the usual length if there is one
SHORTEST_MONTH = 28 * DAY
LARGEST_CLOCK = 2**60  # of all groups' times laid end to end, so that it fits an integer
LONG_GROUP = 16  # rows; in a shorter group no two rows are far apart
MEDIAN_CELLS = 1 << 21  # are sorted at a time


class TargetSeries:
    def __init__(self, y: Floats, groups: Floats, times: Floats | None = None, is_date: bool = False) -> None:
        """The rows are sorted by group and time. `times` are whole numbers, which for a date are seconds."""
        self.y, self.is_date, self._times = y, is_date, times
        self.every_row = np.arange(len(y))
        starts = np.flatnonzero(np.diff(groups, prepend=np.nan) != 0)
        sizes = np.diff(starts, append=len(y))
        self._group = np.repeat(np.arange(len(starts)), sizes)
        self._first = starts[self._group]
        self._end = self._first + sizes[self._group]
        self.position: Indices = self.every_row - self._first  # within the group

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def periods(self) -> list[int]:
        """The units of time in which a window may be counted, where that differs from counting rows."""
        if self._times is None:
            return []
        steps = np.diff(self._times)[self.position[1:] > 0]
        lengths, counts = np.unique(steps[steps > 0], return_counts=True)
        if not len(lengths) or counts.max() == len(steps) or np.ptp(self._times) * len(self) > LARGEST_CLOCK:
            return []
        if counts.max() < REGULAR_SHARE * counts.sum():
            return [DAY if self.is_date else 1]
        usual = int(lengths[counts.argmax()])
        return [] if self.is_date and usual >= SHORTEST_MONTH else [usual]  # months differ in length

    def shifted(self, values: Floats, rows: int = 1) -> Floats:
        """For each row, the value so many rows earlier in its group. The last axis runs over the rows."""
        return np.where(self.position >= rows, values[..., np.maximum(self.every_row - rows, 0)], np.nan)

    def at_offset(self, values: Floats, at: Indices, offset: int) -> Floats:
        """For these rows, the value so many rows later in the same group."""
        rows = at + offset
        return np.where((rows >= self._first[at]) & (rows < self._end[at]), values.take(rows, mode="clip"), np.nan)

    def bounds(
        self, at: Indices, first: Integers | int, last: Integers | int, period: int | None
    ) -> tuple[Indices, Indices, Mask]:
        """The window from `first` to `last` rows or periods after each row: its start, its stop, and if it is whole."""
        group_start, group_end = self._first[at], self._end[at]
        if period is None:
            start, stop = at + first, at + last + 1
            is_inside = (start >= group_start) & (stop <= group_end)
        else:
            clock = self._clock
            earliest, latest = clock[at] + first * period, clock[at] + last * period
            start = clock.searchsorted(earliest - period, "right")
            stop = np.where(last == 0, at + 1, clock.searchsorted(latest, "right"))
            is_inside = (earliest >= clock[group_start]) & (latest <= clock[group_end - 1])
        start = np.minimum(np.maximum(start, group_start), group_end)
        stop = np.minimum(np.maximum(stop, start), group_end)
        return start, stop, is_inside

    def distant_rows(self, rows: Indices) -> Indices:
        """For each row, the one half its group away. In a group too short for that to be far, any row."""
        first, sizes = self._first[rows], (self._end - self._first)[rows]
        anywhere = np.random.default_rng(0).permutation(rows)
        return np.where(sizes >= LONG_GROUP, first + (self.position[rows] + sizes // 2) % sizes, anywhere)

    def changes_within(self, last: int, period: int | None) -> Mask:
        """Whether the row's target, or one up to `last` later, differs from the previous target."""
        changes = np.append(0, np.cumsum(self.y != self.shifted(self.y)))
        _, stop, _ = self.bounds(self.every_row, 0, max(last, 0), period)
        differs: Mask = changes[stop] > changes[:-1]
        return differs

    def has_every_period(self, start: Indices, stop: Indices) -> Mask:
        """Whether no period is missing between these rows and the rows that the windows belong to."""
        assert self._times is not None
        breaks = np.cumsum(np.diff(self._times, prepend=self._times[0]) != self.periods[0])
        first, last = np.minimum(start, self.every_row), np.maximum(stop - 1, self.every_row)
        is_unbroken: Mask = breaks[first] == breaks[last]
        return is_unbroken

    def statistic(self, statistic: Statistic, start: Indices, stop: Indices) -> Floats:
        """Of the target from each start up to its stop. Missing targets are skipped, and an empty window gives NaN."""
        if statistic in ("min", "max"):
            return self._extreme(np.fmin if statistic == "min" else np.fmax, start, stop)
        if statistic == "range":
            return self._extreme(np.fmax, start, stop) - self._extreme(np.fmin, start, stop)
        if statistic == "median":
            return self._median(start, stop)
        centre, counts, sums, squares = self._running_sums
        count = counts[stop] - counts[start]
        total = sums[stop] - sums[start]
        mean = total / np.where(count > 0, count, np.nan)
        if statistic == "mean":
            return mean + centre
        if statistic == "sum":
            return (mean + centre) * count
        variance = np.maximum(squares[stop] - squares[start] - total * mean, 0) / np.where(count > 1, count - 1, np.nan)
        spread: Floats = variance if statistic == "var" else np.sqrt(variance)
        return spread

    def decayed_sums(self, values: Floats, decay: Floats | float) -> Floats:
        """The sum of each row's value and the earlier ones of its group, each step back weighted by `decay` again."""
        sums = values + np.zeros_like(decay)
        reach, longest = 1, self.position.max()
        while reach <= longest:  # a prefix scan: each round doubles the rows that a sum covers
            sums[..., reach:] += decay**reach * sums[..., :-reach] * (self.position[reach:] >= reach)
            reach *= 2
        return np.asarray(sums)

    def with_targets(self, y: Floats) -> "TargetSeries":
        return TargetSeries(y, self._group.astype(np.float64), self._times, self.is_date)

    def head(self, rows: int) -> "TargetSeries":
        return TargetSeries(self.y[:rows], self._group[:rows].astype(np.float64))

    @cached_property
    def _clock(self) -> Integers:
        """Times, moved so that each group follows the one before and one search serves all."""
        assert self._times is not None
        times = (self._times - self._times.min()).astype(np.int64)
        clock: Integers = self._group * (times.max() + 1) + times
        return clock

    @cached_property
    def _running_sums(self) -> tuple[float, Floats, Floats, Floats]:
        """A centre, and running counts, sums and squares around it. Centring keeps the digits of their differences."""
        present = ~np.isnan(self.y)
        centre = median_value(self.y)
        centred = np.where(present, self.y - centre, 0)
        counts, sums, squares = (np.append(0.0, np.cumsum(values)) for values in (present, centred, centred**2))
        return centre, counts, sums, squares

    def _extreme(self, pick: np.ufunc, start: Indices, stop: Indices) -> Floats:
        """A sparse table: a window is covered by two spans whose length is a power of two."""
        extremes = np.full(start.shape, np.nan)
        lengths = stop - start
        spans, length = self.y, 1
        while length <= lengths.max(initial=0):
            fitting = (lengths >= length) & (lengths < 2 * length)
            extremes[fitting] = pick(spans[start[fitting]], spans[stop[fitting] - length])
            spans, length = pick(spans[:-length], spans[length:]), 2 * length
        return extremes

    def _median(self, start: Indices, stop: Indices) -> Floats:
        steps = np.arange((stop - start).max(initial=1))
        padded = np.append(self.y, np.nan)
        chunks = 1 + start.size * len(steps) // MEDIAN_CELLS
        medians = []
        for starts, stops in zip(*(np.array_split(one.ravel(), chunks) for one in (start, stop)), strict=True):
            places = starts[:, None] + steps
            windows = np.sort(padded[np.where(places < stops[:, None], places, -1)], axis=1)
            counts, each = np.count_nonzero(~np.isnan(windows), axis=1), np.arange(len(windows))
            medians.append((windows[each, (counts - 1) // 2] + windows[each, counts // 2]) / 2)
        return np.concatenate(medians).reshape(start.shape)
