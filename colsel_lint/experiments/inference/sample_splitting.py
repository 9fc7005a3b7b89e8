"""Sample splits: a half of the rows to select on, and an independent half to test on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.permutation import time_blocks
from colsel_lint.stats.arrays import Indices

FEWEST_CLUSTERS = 4  # in the rows that are tested
FEWEST_TIMES = 12  # beside groups, fewer distinct times are visits or waves, not a series
GAP = 0.05  # of the rows, left unused on each side of the stretch of time that is tested
FEWEST_BLOCKS, MOST_BLOCKS = 5, 16  # of time. They are few and long, so that slowly fading dependence stays within them
BLOCKS_EXPONENT = 0.4
GOLDEN_RATIO = (5**0.5 - 1) / 2  # steps of this share spread evenly round a circle, however many are taken
# The splits are part of the test, as the nodes of a quadrature are. With the audit's seed one could shop for a p-value.
SPLITS_SEED = 0


@dataclass(frozen=True)
class Halves:
    select: Indices
    test: Indices


@dataclass(frozen=True, eq=False)
class Dependence:
    """What ties the rows of a dataset together, for splits and for robust errors."""

    data: Dataset

    @cached_property
    def groups(self) -> Indices | None:
        """Copies of a row are a group too."""
        codes = self.data.groups
        if codes is None and self.data.time is None:
            codes = self.data.copies
        return None if codes is None else np.unique(codes, return_inverse=True)[1]

    @cached_property
    def follows_time(self) -> bool:
        time = self.data.time
        return time is not None and (self.groups is None or len(np.unique(time)) >= FEWEST_TIMES)

    @property
    def independent(self) -> bool:
        return self.groups is None and not self.follows_time

    def describe_errors(self) -> str:
        clusters = ["time block"] if self.follows_time else []
        if self.groups is not None:
            clusters.insert(0, "repeated row" if self.data.groups is None else "group")
        return f"errors clustered by {' and '.join(clusters)}" if clusters else "robust errors"

    def clusterings(self, rows: Indices) -> list[Indices]:
        """Codes for these rows, by which to cluster their errors."""
        found = [] if self.groups is None else [np.unique(self.groups[rows], return_inverse=True)[1]]
        if self.follows_time and len(rows):
            blocks = int(np.clip(len(rows) ** BLOCKS_EXPONENT, FEWEST_BLOCKS, MOST_BLOCKS))
            found.append(time_blocks(self.data, rows, blocks))
        if any(codes.max(initial=0) + 1 < FEWEST_CLUSTERS for codes in found) or not len(rows):
            raise CannotMeasure("there are too few groups or times to estimate errors from")
        return found or [np.arange(len(rows))]

    def halves(self) -> Iterator[Halves]:
        """Splits without end. With groups and time together the halves share neither, so each is smaller."""
        rows = self.data.all_rows
        units = rows if self.groups is None else self.groups
        total = int(units.max()) + 1
        if self.groups is not None and total < 2 * FEWEST_CLUSTERS:
            raise CannotMeasure(f"{total} groups are too few to split; it takes {2 * FEWEST_CLUSTERS}")
        return self._halves_in_time(units) if self.follows_time else self._random_halves(units)

    def _random_halves(self, units: Indices) -> Iterator[Halves]:
        """Each half takes both parts in turn, which halves the noise of the combined p-value."""
        rng, total = np.random.default_rng(SPLITS_SEED), int(units.max()) + 1
        while True:
            in_first = rng.permutation(total)[units] < total // 2
            first, second = np.flatnonzero(in_first), np.flatnonzero(~in_first)
            yield Halves(first, second)
            yield Halves(second, first)

    def _halves_in_time(self, units: Indices) -> Iterator[Halves]:
        """The tested stretch slides round the period."""
        time, rng = self.data.time, np.random.default_rng(SPLITS_SEED)
        assert time is not None
        share_before = np.searchsorted(np.sort(time), time) / len(time)
        for index in count():
            phase = (share_before + index * GOLDEN_RATIO) % 1
            test, select = phase < 0.5, (phase >= 0.5 + GAP) & (phase < 1 - GAP)
            if self.groups is not None:
                # Groups that lie mostly in the tested stretch go there; otherwise chance decides.
                leaning = np.bincount(units, test) / np.bincount(units) + 0.5 * rng.random(units.max() + 1)
                tested = np.isin(units, np.argsort(leaning)[len(leaning) // 2 :])
                test, select = test & tested, select & ~tested
            yield Halves(np.flatnonzero(select), np.flatnonzero(test))
