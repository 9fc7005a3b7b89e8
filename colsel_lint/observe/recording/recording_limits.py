"""Bounds the memory and time that recording takes. A loop is recorded only until its line has had its share."""

from collections import Counter
from collections.abc import Hashable
from itertools import count

from colsel_lint.observe.recording.call_sites import CodeLine, Site

# The sizes keep the memory that watching adds under 300 MB, with room left for the audit.
MB = 2**20
LARGEST_COPY = 32 * MB  # of one matrix
LARGEST_REPEATED_COPY = 2 * MB  # in the later rounds of a loop, where only the choice of rows is new
MAX_COPIED = 100 * MB  # in all. Past it, snapshots keep only their key columns.
MAX_KEPT = 130 * MB  # in all. Past it, loops over large matrices are no longer recorded.
MAX_KEPT_PER_SITE = 40 * MB
MAX_SNAPSHOTS_PER_SITE = 100  # enough for ten times repeated ten-fold cross-validation
MAX_CALLS_PER_SITE = 500  # enough for leave-one-out on a small table


class CallSkipped(Exception):
    """A call is not recorded. Most often its line has reached a limit."""


class RecordingLimits:
    """Counts for each site and each `kind` of call, since one line may fit all the steps of a pipeline."""

    def __init__(self) -> None:
        self.truncated_loops: dict[CodeLine, None] = {}
        self._calls: Counter[Hashable] = Counter()
        self._snapshots: Counter[Hashable] = Counter()
        self._bytes: Counter[Hashable] = Counter()
        self._total_bytes = 0
        self._clock = count()
        self._last_call: dict[Site, int] = {}
        self._call_before_last: dict[Site, int] = {}
        self._closed_sites: set[Site] = set()

    def count_call(self, site: Site, kind: Hashable) -> None:
        """Raises CallSkipped if there have been too many like it."""
        if site in self._closed_sites:
            raise CallSkipped
        if site in self._last_call:
            self._call_before_last[site] = self._last_call[site]
        self._last_call[site] = next(self._clock)
        self._calls[site, kind] += 1
        if self._calls[site, kind] > MAX_CALLS_PER_SITE:
            raise self._truncate_loop(site)

    def is_first_call(self, site: Site, kind: Hashable) -> bool:
        return self._calls[site, kind] == 1

    def count_array(self, site: Site, kind: Hashable, size: int) -> None:
        """For bytes that are kept outside a snapshot. Raises CallSkipped if the site has had its share."""
        if self._bytes[site, kind] > MAX_KEPT_PER_SITE:
            raise self._truncate_loop(site)
        self._bytes[site, kind] += size

    def require_room(self, site: Site, kind: Hashable) -> None:
        """Raises CallSkipped if the site may take no further snapshot."""
        used = self._bytes[site, kind]
        is_memory_full = self._total_bytes > MAX_KEPT and used > LARGEST_REPEATED_COPY
        if is_memory_full or used > MAX_KEPT_PER_SITE or self._snapshots[site, kind] >= MAX_SNAPSHOTS_PER_SITE:
            raise self._truncate_loop(site)

    def is_first_snapshot(self, site: Site, kind: Hashable) -> bool:
        return not self._snapshots[site, kind]

    def may_copy(self, size: int, *, is_first: bool) -> bool:
        largest = LARGEST_COPY if is_first else LARGEST_REPEATED_COPY
        return size <= largest and self._total_bytes + size <= MAX_COPIED

    def count_snapshot(self, site: Site, kind: Hashable, size: int, *, is_new: bool = True) -> None:
        self._snapshots[site, kind] += int(is_new)
        self._bytes[site, kind] += size
        self._total_bytes += size

    def _truncate_loop(self, site: Site) -> CallSkipped:
        """Closes the other sites of the same loop too, since half a round would look like another procedure."""
        self.truncated_loops[site[0]] = None
        self._closed_sites.add(site)
        round_start = self._call_before_last.get(site)
        if round_start is not None:
            repeated_sites = self._call_before_last.keys()
            self._closed_sites.update(other for other in repeated_sites if self._last_call[other] > round_start)
        return CallSkipped()
