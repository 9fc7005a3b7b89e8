"""Everything that is recorded of one run.

The modules that need numpy are imported late throughout `recording`, because the program decides when numpy loads,
and with how many threads.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Mapping
from itertools import count
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from colsel_lint.observe.recording.call_sites import CodeLine, Site, UserCode
from colsel_lint.observe.recording.identity_map import IdentityMap
from colsel_lint.observe.recording.recorded_calls import BoosterData, FitCall, RecordedCall
from colsel_lint.observe.recording.recording_limits import LARGEST_COPY, CallSkipped, RecordingLimits

if TYPE_CHECKING:
    from colsel_lint.observe.recording.matrices import Positions
    from colsel_lint.observe.recording.snapshot import Snapshot

CallT = TypeVar("CallT", bound=RecordedCall)

MAX_TABLES_KEPT = 10  # a program that reads more files joins them, and the joined frame is the useful one


class NotAMatrix(CallSkipped):
    """The argument is an iterator, a tensor or something else that cannot be read without side effects."""


class RunLog:
    """With `keeps_large_tables`, tables that are too large to copy are kept alive for their group or time column."""

    def __init__(self, keeps_large_tables: bool = False) -> None:
        self.user_code = UserCode()
        self.user_files: dict[str, None] = {}  # the program's modules
        self.limits = RecordingLimits()

        self.calls: list[RecordedCall] = []
        self.sites: dict[Site, None] = {}  # of all watched calls, recorded or not
        self.scores_by_call: dict[tuple[Site, str], list[float]] = {}  # likewise
        self.snapshots: list[Snapshot] = []
        self.first_snapshots: set[Snapshot] = set()  # of each site

        self.latest_fits: IdentityMap[FitCall] = IdentityMap(allow_strong=True)  # by estimator
        self.fitted_here: IdentityMap[bool] = IdentityMap()  # estimators whose fit was seen, recorded or not
        self.pickled_fits: dict[Hashable, FitCall | None] = {}  # by fitted state. None if two fits share a state.
        self.booster_data: IdentityMap[BoosterData] = IdentityMap()

        self.files_read: dict[Path, tuple[str, ...] | None] = {}  # with the names of their columns
        self.tables_read: list[Callable[[], Any]] = []  # each gives a frame, or None if that is gone
        self.variables: Mapping[str, Any] = {}  # of the main module or the watched block, as it ended
        self.vector_names: IdentityMap[str] = IdentityMap()  # of arrays that were taken from a named column
        self.dummy_names: set[str] = set()  # of the columns that `get_dummies` made

        self.other_processes: dict[CodeLine, None] = {}  # the lines that started some
        self.library_workers: dict[CodeLine, None] = {}  # watched calls that did part of their work in other processes
        self.unseen_fits: dict[CodeLine, str] = {}  # the lines that use an estimator whose fit was not seen
        self.observer_error: tuple[Site, Exception] | None = None  # the first one

        self._keeps_large_tables = keeps_large_tables
        self._table_bytes = 0
        self._clock = count()
        self._snapshot_of: IdentityMap[Snapshot] = IdentityMap()
        # The column names and strides of arrays that were taken from frames, by the array that owns the memory.
        self._array_names: IdentityMap[tuple[tuple[str, ...], tuple[int, ...]]] = IdentityMap()

    def calls_of(self, kind: type[CallT]) -> list[CallT]:
        return [call for call in self.calls if isinstance(call, kind)]

    def add(self, call: CallT) -> CallT:
        call.order = next(self._clock)
        self.calls.append(call)
        return call

    def add_score(self, site: Site, name: str, result: object) -> float | None:
        """Returns the result of a scoring call, if that is one number."""
        if not isinstance(result, Real):
            return None
        self.scores_by_call.setdefault((site, name), []).append(float(result))
        return float(result)

    def add_table(self, frame: Any) -> None:
        """Keeps a table as it was read. Its group and time columns seldom reach the model."""
        from colsel_lint.observe.recording import matrices

        if len(self.tables_read) >= MAX_TABLES_KEPT:
            return
        size = matrices.size_of(frame)
        if self._keeps_large_tables or self._table_bytes + size <= LARGEST_COPY:
            self._table_bytes += size
            kept = matrices.shallow_copy_of(frame)
            self.tables_read.append(lambda: kept)
        else:
            self.tables_read.append(weakref.ref(frame))

    def snapshot(
        self, data: Any, site: Site, kind: Hashable, *, with_sample: bool = False, wanted: Positions | None = None
    ) -> Snapshot:
        """The snapshot of a matrix, which is taken again only if the matrix has changed.

        Of a matrix that is too large to copy, `with_sample` also keeps some whole rows, and `wanted` some of these
        columns.
        """
        from colsel_lint.observe.recording import matrices
        from colsel_lint.observe.recording.snapshot import Snapshot

        if booster_data := self.booster_data.get(data):
            return booster_data.X
        self.limits.require_room(site, kind)
        matrix = matrices.as_matrix(data)
        if matrix is None or 0 in matrix.shape:
            raise NotAMatrix
        is_first = self.limits.is_first_snapshot(site, kind)

        snapshot = self._snapshot_of.get(data)
        may_lack_columns = snapshot is not None and wanted is not None and not snapshot.has_all_columns
        if snapshot is None or may_lack_columns or not snapshot.is_of(data, matrix):
            whole = self.limits.may_copy(matrices.size_of(matrix), is_first=is_first)
            snapshot = Snapshot(data, matrix, order=next(self._clock), whole=whole, wanted=wanted)
            snapshot.names = snapshot.names or self._names_of_array(data)
            self._snapshot_of.set(data, snapshot)
            self.snapshots.append(snapshot)
            self.limits.count_snapshot(site, kind, snapshot.size)
        if is_first:
            self.first_snapshots.add(snapshot)
            if with_sample and snapshot.copy is None and snapshot.sample is None:
                snapshot.keep_sample(matrix)
                self.limits.count_snapshot(site, kind, matrices.size_of(snapshot.sample), is_new=False)
        return snapshot

    def name_array(self, array: Any, names: tuple[str, ...]) -> None:
        self._array_names.set(_memory_owner(array), (names, array.strides))

    def _names_of_array(self, data: Any) -> tuple[str, ...] | None:
        """The names of the frame that an array was taken from. A slice of that array's rows has them too."""
        names, strides = self._array_names.get(_memory_owner(data)) or ((), ())
        if names and data.shape[1:] == (len(names),) and data.strides == strides:
            return names
        return None


def _memory_owner(array: Any) -> Any:
    is_view = type(array).__name__ == "ndarray" and array.base is not None
    return array.base if is_view else array
