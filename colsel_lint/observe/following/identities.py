"""Numbers the rows and columns of a run, so that each keeps its number from one matrix to the next."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following import column_matching, row_matching
from colsel_lint.observe.following.column_matching import UNKNOWN
from colsel_lint.observe.recording.events import DrawnSplit, FitCall, Predicted, Transformed
from colsel_lint.observe.recording.matrices import Positions
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.snapshot import Snapshot, spread

# A new matrix is compared with the latest ones, and with the largest of those that a line saw first.
RECENT = 8
LARGEST = 8
MOST_SPLITS_TRIED = 100
COMPARED_ROWS = 1024  # of two matrices that share more
FEWEST_SHARED_ROWS = 8
_COLUMN_BY_COLUMN = ("impute", "standardize")

Ids = NDArray[np.int32]


@dataclass
class Identity:
    rows: Ids
    columns: NDArray[np.int64]  # equal for columns with equal values
    variables: NDArray[np.int64]  # equal also after scaling and the like: the number of the first such column
    made_by: Transformed | None = None
    is_new: bool = False  # none of its rows was found in an earlier matrix
    parent: Snapshot | None = None  # an earlier matrix with the same columns, and with all these rows


class Identities:
    def __init__(self, log: RunLog) -> None:
        self._log = log
        self._known: dict[Snapshot, Identity] = {}
        self._order: list[Snapshot] = []
        self._first_columns: list[int] = []  # the first number that each snapshot may give to a new column
        self._row_count = 0
        self.added_rows: dict[Snapshot, Ids] = {}  # that a resampler made, or that repeat another row of the matrix
        self._splits = log.of_type(DrawnSplit)
        self._supports: dict[Snapshot, list[Positions]] = {}
        self._largest: list[Snapshot] = []

        fits = log.of_type(FitCall)
        for fit in fits:
            if fit.support is not None:
                self._supports.setdefault(fit.X, []).append(fit.support)
        resampled = {fit.output: fit for fit in fits if fit.output}
        transformed = {event.output: event for event in reversed(log.of_type(Transformed))}
        given_to = {event.X: event.fit for event in log.events if isinstance(event, Transformed | Predicted)}
        for event in transformed.values():  # last first, so that a target reaches the start of a pipeline
            if event.X.target is None:
                event.X.target = event.output.target
        for snapshot in log.snapshots:
            self._first_columns.append(self._first_columns[-1] + self._order[-1].width if self._order else 0)
            made_by, resampler = transformed.get(snapshot), resampled.get(snapshot)
            if made_by and made_by.X in self._known:
                self._known[snapshot] = self._of_output(made_by)
            elif resampler and resampler.X in self._known and resampler.X.width == snapshot.width:
                self._known[snapshot] = self._of_resampled(snapshot, resampler.X)
            else:
                self._known[snapshot] = self._of_input(snapshot)
                if snapshot in given_to:
                    self._name_like_training(snapshot, given_to[snapshot].X)
            self._order.append(snapshot)
            if snapshot in log.first_at_site:
                self._largest = sorted([snapshot, *self._largest], key=lambda one: -one.rows)[:LARGEST]

    def __getitem__(self, snapshot: Snapshot) -> Identity:
        return self._known[snapshot]

    def origin(self, column: int) -> tuple[Snapshot, int]:
        """The matrix in which a column first appeared, and its position there."""
        index = bisect_right(self._first_columns, column) - 1
        return self._order[index], column - self._first_columns[index]

    def origins(self, columns: NDArray[np.int64]) -> dict[Snapshot, NDArray[np.int64]]:
        """These columns, by the matrix in which each first appeared."""
        indices = np.searchsorted(self._first_columns, columns, side="right") - 1
        return {self._order[index]: columns[indices == index] for index in dict.fromkeys(indices.tolist())}

    def positions(self, rows: Ids, among: Ids) -> Positions:
        """Where each of these rows is among those, or −1."""
        table = np.full(self._row_count, UNKNOWN, dtype=np.int32)
        table[among] = np.arange(len(among), dtype=np.int32)
        return table[rows]

    def are_among(self, rows: Ids, among: Ids) -> NDArray[np.bool_]:
        table = np.zeros(self._row_count, dtype=bool)
        table[among] = True
        return table[rows]

    def union(self, *some_rows: Ids) -> Ids:
        """In the order in which the rows were first seen."""
        table = np.zeros(self._row_count, dtype=bool)
        for rows in some_rows:
            table[rows] = True
        return np.flatnonzero(table).astype(np.int32)

    def share(self, rows: Ids, among: Ids) -> float:
        return float(self.are_among(rows, among).mean()) if len(rows) else 0.0

    def were_seen_before(self, snapshot: Snapshot) -> bool:
        """Whether its rows were recognised. If not, they may be new, or only too changed to be recognised."""
        while made_by := self._known[snapshot].made_by:
            snapshot = made_by.X
        return not self._known[snapshot].is_new

    def without_added(self, rows: Ids) -> Ids:
        if not self.added_rows:
            return rows
        return rows[~self.are_among(rows, np.concatenate(list(self.added_rows.values())))]

    def _new_columns(self, snapshot: Snapshot) -> NDArray[np.int64]:
        return self._first_columns[-1] + np.arange(snapshot.width, dtype=np.int64)

    def _complete(self, snapshot: Snapshot, rows: Ids, *, new_are_added: bool = False) -> Ids:
        """Give numbers to the rows that were not found, and to each repeat of a row."""
        known = np.flatnonzero(rows != UNKNOWN)
        first = np.empty(self._row_count, dtype=np.int32)
        first[rows[known[::-1]]] = known[::-1]
        repeats = known[first[rows[known]] != known]
        rows[repeats] = UNKNOWN
        new = np.flatnonzero(rows == UNKNOWN)
        rows[new] = self._row_count + np.arange(len(new))
        self._row_count += len(new)
        if len(added := new if new_are_added else repeats):
            self.added_rows[snapshot] = rows[added]
        return rows

    def _of_output(self, event: Transformed) -> Identity:
        output, given, fit = event.output, self._known[event.X], event.fit
        if output.target is None:
            output.target = event.X.target
        if fit.support is not None and len(fit.support) == output.width and event.X.width == fit.X.width:
            return Identity(given.rows, given.columns[fit.support], given.variables[fit.support], event)
        guesses = list(column_matching.column_maps(output, event.X))
        equal = column_matching.equal_columns(output, event.X, output.cells, event.X.cells, guesses, extend=False)
        if fit.entry.method in _COLUMN_BY_COLUMN and output.width == event.X.width:
            rescaled: Positions = np.arange(output.width)
        else:
            probe = spread(output.rows, COMPARED_ROWS)
            rescaled = column_matching.rescaled_columns(output, event.X, output.cells[probe], event.X.cells[probe])
        columns = _taken(given.columns, equal, self._new_columns(output))
        variables = _taken(given.variables, equal, _taken(given.variables, rescaled, columns))
        return Identity(given.rows, columns, variables, event)

    def _of_resampled(self, output: Snapshot, source: Snapshot) -> Identity:
        given = self._known[source]
        ours, theirs = column_matching.comparable(output, source, np.arange(output.width))
        positions = row_matching.look_up_rows(output.cells[:, ours], source.cells[:, theirs])
        rows = _taken(given.rows, positions, np.full(output.rows, UNKNOWN, dtype=np.int32))
        return Identity(self._complete(output, rows, new_are_added=True), given.columns, given.variables)

    def _of_input(self, snapshot: Snapshot) -> Identity:
        largest = sorted(self._largest, key=self._log.snapshots.__getitem__, reverse=True)
        candidates = list(dict.fromkeys([*reversed(self._order[-RECENT:]), *largest]))
        rows = np.full(snapshot.rows, UNKNOWN, dtype=np.int32)
        for source, found in self._row_matches(snapshot, candidates):
            if source not in candidates:
                candidates.append(source)
            rows = np.where(rows == UNKNOWN, found, rows)
            if source.target is None and np.array_equal(found, self._known[source].rows):
                source.target = snapshot.target  # it tells these rows from later ones that look the same
            if (rows != UNKNOWN).all():
                break
        is_new = (rows == UNKNOWN).all()
        columns = self._new_columns(snapshot)
        identity = Identity(self._complete(snapshot, rows), columns, columns.copy(), is_new=bool(is_new))
        if not is_new and not self._match_columns(snapshot, identity, candidates):
            # Blocks of columns that were prepared apart are seen to have the same rows only now that they are joined.
            apart = [old for old in candidates if self._is_apart(identity.rows, old)]
            joined = dict(self._row_matches(snapshot, apart, by_split=False))
            for found in joined.values():
                self._renumber(found, identity.rows)
            if joined:
                self._match_columns(snapshot, identity, candidates)
        return identity

    def _name_like_training(self, snapshot: Snapshot, training: Snapshot) -> None:
        """New rows that are given to a fitted estimator have the columns that it was fitted on."""
        identity, known = self._known[snapshot], self._known.get(training)
        if identity.is_new and known and snapshot.width == training.width and training is not snapshot:
            is_plain = ~self._are_outputs(known.columns)
            identity.columns[is_plain], identity.variables[is_plain] = (
                known.columns[is_plain],
                known.variables[is_plain],
            )

    def _is_apart(self, rows: Ids, old: Snapshot) -> bool:
        return old.rows >= len(rows) and not self.are_among(rows, self._known[old].rows).any()

    def _renumber(self, old: Ids, new: Ids) -> None:
        numbers = np.arange(self._row_count, dtype=np.int32)
        numbers[old[old != UNKNOWN]] = new[old != UNKNOWN]
        for identity in self._known.values():
            identity.rows = numbers[identity.rows]

    def _row_matches(
        self, snapshot: Snapshot, candidates: list[Snapshot], by_split: bool = True
    ) -> Iterator[tuple[Snapshot, Ids]]:
        """Earlier matrices with some of these rows, each with the numbers of those. The surest ways come first."""
        now = self._log.snapshots[snapshot]
        end = bisect_right(self._splits, now, key=lambda split: split.time) if by_split else 0
        for split in reversed(self._splits[max(0, end - MOST_SPLITS_TRIED) : end]):
            for side in (split.train, split.test):
                if len(side) == snapshot.rows and row_matching.confirms(snapshot, split.X, side):
                    yield split.X, self._known[split.X].rows[side]
        for old in candidates:
            if snapshot.rows > old.rows:  # it may still be drawn from the older one, with repeats
                drawn = row_matching.by_index(snapshot, old)
                if drawn is not None and row_matching.confirms(snapshot, old, drawn):
                    yield old, self._known[old].rows[drawn]
            part, whole = _by_size(snapshot, old)
            confirmed = (one for one in row_matching.guesses(part, whole) if row_matching.confirms(part, whole, one))
            if (positions := next(confirmed, None)) is not None:
                yield old, self._numbers(snapshot, old, positions)
        for old in candidates:
            part, whole = _by_size(snapshot, old)
            guesses = column_matching.column_maps(snapshot, old, self._supports.get(old, ())[-RECENT:])
            maps = [column_matching.comparable(snapshot, old, guess) for guess in guesses]
            maps = maps if part is snapshot else [(theirs, ours) for ours, theirs in maps]
            if (positions := row_matching.find_by_value(part, whole, maps)) is not None:
                yield old, self._numbers(snapshot, old, positions)

    def _numbers(self, snapshot: Snapshot, old: Snapshot, positions: Positions) -> Ids:
        """`positions` are those of the smaller matrix's rows in the larger."""
        rows = np.full(snapshot.rows, UNKNOWN, dtype=np.int32)
        if snapshot.rows <= old.rows:
            return _taken(self._known[old].rows, positions, rows)
        found = positions != UNKNOWN
        rows[positions[found]] = self._known[old].rows[found]
        return rows

    def _match_columns(self, snapshot: Snapshot, identity: Identity, candidates: list[Snapshot]) -> bool:
        """Each column is the latest earlier one that has its values. Returns whether all were accounted for."""
        probe = spread(snapshot.rows, COMPARED_ROWS)
        added = self.added_rows.get(snapshot)
        if added is not None:
            probe = probe[~self.are_among(identity.rows[probe], added)]
        unmatched, unrelated = np.ones(snapshot.width, dtype=bool), np.ones(snapshot.width, dtype=bool)
        for old in candidates:
            known = self._known[old]
            positions = self.positions(identity.rows[probe], known.rows)
            shared = positions != UNKNOWN
            if shared.sum() < min(FEWEST_SHARED_ROWS, len(probe)):
                continue
            ours, theirs = snapshot.cells[probe[shared]], old.cells[positions[shared]]
            guesses = list(column_matching.column_maps(snapshot, old, self._supports.get(old, ())[-RECENT:]))
            equal = column_matching.equal_columns(snapshot, old, ours, theirs, guesses, extend=True)
            if not shared.all():
                # A column that is pieced together from the outputs of several folds is none of them.
                equal = np.where(self._are_outputs(known.columns)[equal], UNKNOWN, equal)
            elif identity.parent is None and snapshot.width == old.width and (equal != UNKNOWN).all():
                identity.parent = old
            taken = unmatched & (equal != UNKNOWN)
            identity.columns[taken], identity.variables[taken] = (
                known.columns[equal[taken]],
                known.variables[equal[taken]],
            )
            unmatched &= ~taken
            unrelated &= ~taken
            if not unmatched.any():
                break
            if unrelated.any() and shared.all():
                rescaled = column_matching.rescaled_columns(snapshot, old, ours, theirs)
                taken = unrelated & (rescaled != UNKNOWN)
                identity.variables[taken] = known.variables[rescaled[taken]]
                unrelated &= ~taken
        return not unrelated.any()

    def _are_outputs(self, columns: NDArray[np.int64]) -> NDArray[np.bool_]:
        made = [some for origin, some in self.origins(columns).items() if self._known[origin].made_by]
        return np.isin(columns, np.concatenate(made)) if made else np.zeros(len(columns), dtype=bool)


def _by_size(new: Snapshot, old: Snapshot) -> tuple[Snapshot, Snapshot]:
    return (new, old) if new.rows <= old.rows else (old, new)


def _taken(values: NDArray[Any], positions: Positions, otherwise: NDArray[Any]) -> NDArray[Any]:
    return np.where(positions == UNKNOWN, otherwise, values[positions])
