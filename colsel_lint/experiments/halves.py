"""Sample splits for inference: a half to select on, and an independent half to test on."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from colsel_lint.experiments.data import Data
from colsel_lint.experiments.folds import time_blocks
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Indices

FEWEST_CLUSTERS = 4  # in the half that is tested
FEWEST_MOMENTS = 12  # beside groups, fewer distinct times are visits or waves, not a series
GAP = 0.05  # of the time, left unused on each side of the tested half


@dataclass(frozen=True)
class Halves:
    select: Indices
    test: Indices
    clusterings: tuple[Indices, ...]  # of the tested rows, for their errors


def follows_time(data: Data) -> bool:
    return data.time is not None and (data.groups is None or len(np.unique(data.time)) >= FEWEST_MOMENTS)


def describe_errors(data: Data) -> str:
    by = [name for name, used in (("group", data.groups is not None), ("time block", follows_time(data))) if used]
    return f"split and clustered by {' and '.join(by)}" if by else "robust errors"


def halves(data: Data, rows: Indices, splits: int, rng: Generator) -> list[Halves]:
    """With groups and time together the halves share neither, so each may hold only a quarter of the rows."""
    timed, found = follows_time(data), []
    moment = _moments(data, rows) if timed else np.zeros(len(rows))
    units = np.arange(len(rows)) if data.groups is None else np.unique(data.groups[rows], return_inverse=True)[1]
    if data.groups is not None and units.max() + 1 < 2 * FEWEST_CLUSTERS:
        raise CannotMeasure(f"{units.max() + 1} groups are too few to split; it takes {2 * FEWEST_CLUSTERS}")
    for index in range(splits):
        select = test = np.ones(len(rows), dtype=bool)
        if timed:  # the tested half slides round the period
            phase = (moment + index / splits) % 1
            test, select = phase < 0.5, (phase >= 0.5 + GAP) & (phase < 1 - GAP)
        if data.groups is not None or not timed:
            # Groups that lie mostly in the tested period go there; otherwise chance decides.
            leaning = np.bincount(units, test) / np.bincount(units) + 0.5 * rng.random(units.max() + 1)
            tested = np.isin(units, np.argsort(leaning)[len(leaning) // 2 :])
            test, select = test & tested, select & ~tested
        found.append(Halves(rows[select], rows[test], _clusterings(data, rows[test], timed)))
    return found


def _moments(data: Data, rows: Indices) -> np.typing.NDArray[np.float64]:
    """The share of rows that are earlier than each."""
    assert data.time is not None
    return np.searchsorted(np.sort(data.time[rows]), data.time[rows]) / len(rows)


def _clusterings(data: Data, rows: Indices, timed: bool) -> tuple[Indices, ...]:
    clusterings = [] if data.groups is None else [np.unique(data.groups[rows], return_inverse=True)[1]]
    if timed:
        # Few, long blocks, so that even slowly fading dependence stays within them.
        clusterings.append(time_blocks(data, rows, int(np.clip(len(rows) ** 0.4, 5, 16))))
    return tuple(clusterings) or (np.arange(len(rows)),)
