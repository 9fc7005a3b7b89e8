"""Sample splits: a half of the rows to select on, and an independent half to test on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.permutation import time_blocks
from colsel_lint.stats.arrays import Indices

FEWEST_CLUSTERS = 4  # in the rows that are tested
LARGEST_MATCHED_SET = 20  # rows, on average; a half of such a stratum would hold too few rows to compare
FEWEST_TIMES = 12  # beside groups, fewer distinct times are visits or waves, not a series
GAP = 0.05  # of the rows, left unused on each side of the stretch of time that is tested
FEWEST_BLOCKS, MOST_BLOCKS = 5, 16  # of time. They are few and long, so that slowly fading dependence stays within them
BLOCKS_EXPONENT = 0.4  # between those limits, the number of blocks is the number of rows to this power
GROUP_JITTER = 0.5  # added at random to a group's share of tested rows, so that the splits of a panel differ
GOLDEN_RATIO = (5**0.5 - 1) / 2  # steps of this share spread evenly round a circle, however many are taken
# The splits do not follow the audit's seed, since one could then try seeds until a p-value is small.
SPLITS_SEED = 0
_TOO_FEW_CLUSTERS = "there are too few groups or times to estimate errors from"


class Halves(NamedTuple):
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
        clusters = []
        if self.groups is not None:
            clusters.append("repeated row" if self.data.groups is None else "group")
        if self.follows_time:
            clusters.append("time block")
        return f"errors clustered by {' and '.join(clusters)}" if clusters else "robust errors"

    def clusterings(self, rows: Indices) -> list[Indices]:
        """Codes for these rows, by which to cluster their errors. Independent rows are each a cluster."""
        if not len(rows):
            raise CannotMeasure(_TOO_FEW_CLUSTERS)
        clusterings = []
        if self.groups is not None:
            clusterings.append(np.unique(self.groups[rows], return_inverse=True)[1])
        if self.follows_time:
            blocks = int(np.clip(len(rows) ** BLOCKS_EXPONENT, FEWEST_BLOCKS, MOST_BLOCKS))
            clusterings.append(time_blocks(self.data, rows, blocks))
        if any(codes.max() + 1 < FEWEST_CLUSTERS for codes in clusterings):
            raise CannotMeasure(_TOO_FEW_CLUSTERS)
        return clusterings or [np.arange(len(rows))]

    def halves(self) -> Iterator[Halves]:
        """Splits without end. With groups and time together the halves share neither, so each is smaller."""
        units = self._units()
        total = int(units.max()) + 1
        if self.groups is not None and total < 2 * FEWEST_CLUSTERS:
            raise CannotMeasure(f"{total} groups are too few to split; it takes {2 * FEWEST_CLUSTERS}")
        return self._halves_in_time(units) if self.follows_time else self._random_halves(units)

    def _units(self) -> Indices:
        """Codes of the rows that a split keeps together."""
        if self.groups is not None:
            return self.groups
        if self.data.strata is not None:
            strata = np.unique(self.data.strata, return_inverse=True)[1]
            if len(strata) <= LARGEST_MATCHED_SET * strata.max():
                return strata
        return self.data.all_rows

    def _random_halves(self, units: Indices) -> Iterator[Halves]:
        """Each half selects once and is tested once, which makes the combined p-value less noisy."""
        rng, total = np.random.default_rng(SPLITS_SEED), int(units.max()) + 1
        while True:
            in_first = rng.permutation(total)[units] < total // 2
            first, second = np.flatnonzero(in_first), np.flatnonzero(~in_first)
            yield Halves(first, second)
            yield Halves(second, first)

    def _halves_in_time(self, units: Indices) -> Iterator[Halves]:
        """One stretch of time is tested. It moves through the period, and wraps round at its end."""
        time, rng = self.data.time, np.random.default_rng(SPLITS_SEED)
        assert time is not None
        share_before = np.searchsorted(np.sort(time), time) / len(time)
        for index in count():
            phase = (share_before + index * GOLDEN_RATIO) % 1
            test = phase < 0.5
            select = (phase >= 0.5 + GAP) & (phase < 1 - GAP)
            if self.groups is not None:
                # Groups that lie mostly in the tested stretch go there; otherwise chance decides.
                tested_shares = np.bincount(units, test) / np.bincount(units)
                order = np.argsort(tested_shares + GROUP_JITTER * rng.random(len(tested_shares)))
                in_tested_group = np.isin(units, order[len(order) // 2 :])
                test, select = test & in_tested_group, select & ~in_tested_group
            yield Halves(np.flatnonzero(select), np.flatnonzero(test))
