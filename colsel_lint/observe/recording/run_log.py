"""Holds the events and snapshots of one run, within fixed limits of memory and time."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import count
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from colsel_lint.observe.recording.events import Event, FitCall
from colsel_lint.observe.recording.sites import CodeLine, OwnCode, Site

if TYPE_CHECKING:
    from colsel_lint.observe.recording.matrices import Positions
    from colsel_lint.observe.recording.snapshot import Snapshot

T = TypeVar("T")
E = TypeVar("E", bound=Event)

MB = 2**20
LARGEST_COPY = 32 * MB  # of one matrix
LARGEST_REPEATED_COPY = 2 * MB  # in later rounds of a loop, where only the rows are new
MOST_COPIED = 100 * MB  # in all. Past it, only key columns are kept.
MOST_KEPT = 130 * MB  # in all. Past it, loops over large matrices are followed no further.
MOST_KEPT_AT_A_SITE = 40 * MB
MOST_SNAPSHOTS_AT_A_SITE = 100  # ten times repeated ten-fold cross-validation
MOST_EVENTS_AT_A_SITE = 500


class NotFollowed(Exception):
    """A call is passed over, mostly because its line has used up its share of the limits."""


class NoMatrix(NotFollowed):
    """The argument is an iterator, a tensor or something else that cannot be read without effect."""


class ByIdentity(Generic[T]):
    """A value for each of the program's objects, which need not be hashable and are not kept alive.

    Those that allow no weak reference are left out, or with `keeps_others` are kept alive after all.
    """

    def __init__(self, keeps_others: bool = False) -> None:
        self._keeps_others = keeps_others
        self._items: dict[int, tuple[Callable[[], object], T]] = {}

    def get(self, thing: object) -> T | None:
        reference, value = self._items.get(id(thing), (None, None))
        return value if reference is not None and reference() is thing else None

    def set(self, thing: object, value: T) -> None:
        try:
            self._items[id(thing)] = (weakref.ref(thing), value)
        except TypeError:
            if self._keeps_others:
                self._items[id(thing)] = (lambda: thing, value)

    def forget(self, thing: object) -> None:
        self._items.pop(id(thing), None)


class RunLog:
    def __init__(self) -> None:
        self.own_code = OwnCode()
        self.events: list[Event] = []
        self.snapshots: dict[Snapshot, int] = {}  # with the time of each
        self.first_at_site: set[Snapshot] = set()
        self.fits: ByIdentity[FitCall] = ByIdentity(keeps_others=True)  # the latest fit of each estimator
        self.passed_over: ByIdentity[bool] = ByIdentity()  # estimators whose fit was seen, if not recorded
        self.datasets: ByIdentity[tuple[Snapshot, Any]] = ByIdentity()  # a booster's features and target
        # The names and strides of arrays that were taken from frames, by the array that owns their memory.
        self._array_names: ByIdentity[tuple[tuple[str, ...], tuple[int, ...]]] = ByIdentity()
        self.own_files: dict[str, None] = {}  # the program's modules
        self.files_read: dict[Path, tuple[str, ...] | None] = {}  # with the names of their columns
        self.sites: dict[Site, None] = {}  # of all watched calls, recorded or not
        self.scores_at: dict[tuple[Site, str], list[float]] = {}  # by call, whether or not that was followed
        self.vector_names: ByIdentity[str] = ByIdentity()  # of arrays that were taken from a named column
        self.dummies: set[str] = set()  # the names of columns that get_dummies made
        self.saved: dict[Hashable, FitCall | None] = {}  # by the state that was pickled. None if two share one.
        self.cut_short: dict[CodeLine, None] = {}  # loops whose later rounds were not followed
        self.other_processes: dict[CodeLine, None] = {}  # lines that started some
        self.library_workers: dict[CodeLine, None] = {}  # watched calls that did some of their work in other processes
        self.unseen_fits: dict[CodeLine, str] = {}  # lines that use an estimator whose fit was not seen
        self.fault: tuple[Site, Exception] | None = None  # the first of the observer itself
        self._clock = count()
        self._taken: ByIdentity[Snapshot] = ByIdentity()
        self._events_at: Counter[Hashable] = Counter()
        self._snapshots_at: Counter[Hashable] = Counter()
        self._bytes_at: Counter[Hashable] = Counter()
        self._bytes = 0
        self._visits: dict[Site, tuple[int | None, int]] = {}  # the times of the last two
        self._closed: set[Site] = set()

    def of_type(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def add(self, event: E) -> E:
        event.time = next(self._clock)
        self.events.append(event)
        return event

    def visit(self, site: Site, what: Hashable) -> None:
        """Count a call, and raise NotFollowed if there have been too many like it."""
        if site in self._closed:
            raise NotFollowed
        self._events_at[site, what] += 1
        self._visits[site] = (self._visits.get(site, (None, None))[1], next(self._clock))
        if self._events_at[site, what] > MOST_EVENTS_AT_A_SITE:
            raise self._cut_short(site)

    def visits(self, site: Site, what: Hashable) -> int:
        return self._events_at[site, what]

    def note_score(self, site: Site, name: str, result: object) -> float | None:
        """Returns the result of a call that scores, if that is one number."""
        if not isinstance(result, Real):
            return None
        self.scores_at.setdefault((site, name), []).append(float(result))
        return float(result)

    def charge(self, site: Site, what: Hashable, size: int) -> None:
        """Count bytes that are kept outside a snapshot, and raise NotFollowed if the line has had its share."""
        if self._bytes_at[site, what] > MOST_KEPT_AT_A_SITE:
            raise self._cut_short(site)
        self._bytes_at[site, what] += size

    def snapshot(
        self, data: Any, site: Site, what: Hashable, *, sampled: bool = False, wanted: Positions | None = None
    ) -> Snapshot:
        """`sampled` asks for some whole rows even of a large matrix, and `wanted` for some of these columns."""
        from colsel_lint.observe.recording import matrices  # not above: the program decides when numpy loads, and how
        from colsel_lint.observe.recording.snapshot import Snapshot

        if dataset := self.datasets.get(data):
            return dataset[0]
        key = (site, what)
        is_full = self._bytes > MOST_KEPT and self._bytes_at[key] > LARGEST_REPEATED_COPY
        if is_full or self._snapshots_at[key] >= MOST_SNAPSHOTS_AT_A_SITE or self._bytes_at[key] > MOST_KEPT_AT_A_SITE:
            raise self._cut_short(site)
        matrix = matrices.as_matrix(data)
        if matrix is None or 0 in matrix.shape:
            raise NoMatrix
        is_first = not self._snapshots_at[key]

        snapshot = self._taken.get(data)
        lacks_columns = snapshot and wanted is not None and len(snapshot.compared) < snapshot.width
        size_before = 0
        if snapshot is None or lacks_columns or not snapshot.is_of(data, matrix):
            size = matrices.size_of(matrix)
            whole = size <= (LARGEST_COPY if is_first else LARGEST_REPEATED_COPY) and self._bytes + size <= MOST_COPIED
            snapshot = Snapshot(data, matrix, whole=whole, wanted=wanted)
            snapshot.names = snapshot.names or self._names_of_array(data)
            self._taken.set(data, snapshot)
            self.snapshots[snapshot] = next(self._clock)
            self._snapshots_at[key] += 1
        else:
            size_before = snapshot.size
        if is_first:
            self.first_at_site.add(snapshot)
            if sampled and snapshot.copy is None and snapshot.sample is None:
                snapshot.keep_sample(matrix)
        self._bytes += snapshot.size - size_before
        self._bytes_at[key] += snapshot.size - size_before
        return snapshot

    def name_array(self, array: Any, names: tuple[str, ...]) -> None:
        self._array_names.set(_owner(array), (names, array.strides))

    def _names_of_array(self, data: Any) -> tuple[str, ...] | None:
        """The names of the frame that an array was taken from, also if it is a slice of that array's rows."""
        names, strides = self._array_names.get(_owner(data)) or ((), ())
        return names if names and data.shape[1:] == (len(names),) and data.strides == strides else None

    def _cut_short(self, site: Site) -> NotFollowed:
        """The other calls of the same round end too, since half a round would pass for another procedure."""
        self.cut_short[site[0]] = None
        round_began = self._visits[site][0] if site in self._visits else None
        self._closed.add(site)
        for other, (earlier, latest) in self._visits.items():
            if round_began is not None and earlier is not None and latest > round_began:
                self._closed.add(other)
        return NotFollowed()


def _owner(array: Any) -> Any:
    is_view = type(array).__name__ == "ndarray" and array.base is not None
    return array.base if is_view else array
