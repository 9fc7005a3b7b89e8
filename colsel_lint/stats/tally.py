"""The counts, the median and the mode of a column, from one sort."""

from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats

RARELY_REPEATS = 0.02  # with a smaller share of repeats no value is common, and the median stands in for the mode


class Tally(NamedTuple):
    present: int
    distinct: int
    median: float
    mode: float
    mode_share: float  # of the values that are present


def tally(values: Floats) -> Tally:
    """Missing values do not count."""
    ordered = values.copy()
    ordered.sort()
    present = int(ordered.searchsorted(np.nan))
    if not present:
        return Tally(0, 0, np.nan, np.nan, 0.0)
    changes = ordered[1:present] != ordered[: present - 1]
    distinct, median = int(np.count_nonzero(changes)) + 1, ordered.item((present - 1) // 2)
    if present - distinct <= RARELY_REPEATS * present:
        return Tally(present, distinct, median, median, 1 / present)
    ends = np.concatenate([[-1], changes.nonzero()[0], [present - 1]])  # of the runs of equal values
    lengths = ends[1:] - ends[:-1]
    longest = lengths.argmax()
    return Tally(present, distinct, median, ordered.item(ends[longest + 1]), lengths.item(longest) / present)
