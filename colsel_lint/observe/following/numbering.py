"""Gives ids to the rows and columns of a run, so that each keeps its id from one matrix to the next."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following import column_matching, row_matching
from colsel_lint.observe.following.row_matching import NOT_FOUND
from colsel_lint.observe.following.row_sets import RowIds, are_among, positions_in
from colsel_lint.observe.recording.matrices import Positions, evenly_spaced
from colsel_lint.observe.recording.recorded_calls import DrawnSplit, FitCall, PredictCall, TransformCall
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.snapshot import Snapshot

# To keep the work linear, a new matrix is compared only with the latest ones, with the largest of those that a line
# saw first, and with the latest folds.
RECENT_MATRICES = 8
LARGEST_MATRICES = 8
RECENT_SPLITS = 100
COMPARED_ROWS = 1024  # of two matrices, to match their columns
MIN_SHARED_ROWS = 8  # on fewer, different columns are often equal
_COLUMNWISE_METHODS = ("impute", "standardize")

ColumnIds = NDArray[np.int64]


@dataclass
class MatrixIds:
    rows: RowIds
    columns: ColumnIds  # equal for columns with equal values
    variables: ColumnIds  # equal also after scaling and the like: the id of the column before that
    made_by: TransformCall | None = None
    has_new_rows_only: bool = False  # none of its rows was found in an earlier matrix
    parent: Snapshot | None = None  # an earlier matrix with the same columns that holds all these rows


class Numbering:
    """Maps each snapshot to its `MatrixIds`."""

    def __init__(self, log: RunLog) -> None:
        self.added_rows: dict[Snapshot, RowIds] = {}  # that a sampler made, or that repeat another row of the matrix
        self._ids: dict[Snapshot, MatrixIds] = {}
        self._numbered: list[Snapshot] = []
        self._largest: list[Snapshot] = []
        self._column_starts = [0]  # each snapshot has its own range of ids for the columns that are new in it
        self._row_count = 0
        self._splits = log.calls_of(DrawnSplit)
        self._supports: dict[Snapshot, list[Positions]] = defaultdict(list)
        for fit in log.calls_of(FitCall):
            if fit.support is not None:
                self._supports[fit.X].append(fit.support)
        self._number_all(log)

    def __getitem__(self, snapshot: Snapshot) -> MatrixIds:
        return self._ids[snapshot]

    def origin(self, column: int) -> tuple[Snapshot, int]:
        """The matrix in which a column first appeared, and its position there."""
        index = bisect_right(self._column_starts, column) - 1
        return self._numbered[index], column - self._column_starts[index]

    def by_origin(self, columns: ColumnIds) -> dict[Snapshot, ColumnIds]:
        """These columns, grouped by the matrix in which each first appeared."""
        indices = np.searchsorted(self._column_starts, columns, side="right") - 1
        return {self._numbered[index]: columns[indices == index] for index in dict.fromkeys(indices.tolist())}

    def before_transforms(self, snapshot: Snapshot) -> Snapshot:
        """The matrix that went into the chain of transformers which gave this one."""
        while made_by := self._ids[snapshot].made_by:
            snapshot = made_by.X
        return snapshot

    def without_added(self, rows: RowIds) -> RowIds:
        if not self.added_rows:
            return rows
        return rows[~are_among(rows, np.concatenate(list(self.added_rows.values())))]

    def _number_all(self, log: RunLog) -> None:
        fits = log.calls_of(FitCall)
        sampler_of = {fit.resampled: fit for fit in fits if fit.resampled}
        transform_of = {call.output: call for call in reversed(log.calls_of(TransformCall))}
        given_to = {call.X: call.fit for call in log.calls if isinstance(call, TransformCall | PredictCall)}
        given_to |= {fit.early_stopping.X: fit for fit in fits if fit.early_stopping}
        for call in transform_of.values():  # from last to first, so that a target reaches the start of a pipeline
            if call.X.target is None:
                call.X.target = call.output.target

        for snapshot in log.snapshots:
            transform, sampler = transform_of.get(snapshot), sampler_of.get(snapshot)
            if transform and transform.X in self._ids:
                self._ids[snapshot] = self._number_output(transform)
            elif sampler and sampler.X in self._ids and sampler.X.width == snapshot.width:
                self._ids[snapshot] = self._number_resampled(snapshot, sampler.X)
            else:
                self._ids[snapshot] = self._number_input(snapshot)
                if snapshot in given_to:
                    self._adopt_training_columns(snapshot, given_to[snapshot].X)
            self._numbered.append(snapshot)
            self._column_starts.append(self._column_starts[-1] + snapshot.width)
            if snapshot in log.first_snapshots:
                self._largest = sorted([snapshot, *self._largest], key=lambda one: -one.rows)[:LARGEST_MATRICES]

    def _new_column_ids(self, snapshot: Snapshot) -> ColumnIds:
        return self._column_starts[-1] + np.arange(snapshot.width, dtype=np.int64)

    def _fill_row_ids(self, snapshot: Snapshot, rows: RowIds, *, new_rows_are_added: bool = False) -> RowIds:
        """Gives new ids to the rows that were not found, and to each repeat of a row."""
        found = np.flatnonzero(rows != NOT_FOUND)
        first_position = np.empty(self._row_count, dtype=np.int32)
        first_position[rows[found[::-1]]] = found[::-1]  # of several assignments to one entry, the last stays
        repeats = found[first_position[rows[found]] != found]
        rows[repeats] = NOT_FOUND
        new = np.flatnonzero(rows == NOT_FOUND)
        rows[new] = self._row_count + np.arange(len(new))
        self._row_count += len(new)
        added = new if new_rows_are_added else repeats
        if len(added):
            self.added_rows[snapshot] = rows[added]
        return rows

    def _number_output(self, call: TransformCall) -> MatrixIds:
        """A transformer keeps the rows, so only its columns need matching."""
        X, output, fit = call.X, call.output, call.fit
        input_ids = self._ids[X]
        if output.target is None:
            output.target = X.target
        if fit.support is not None and len(fit.support) == output.width and X.width == fit.X.width:
            return MatrixIds(input_ids.rows, input_ids.columns[fit.support], input_ids.variables[fit.support], call)

        probe = evenly_spaced(output.rows, COMPARED_ROWS)
        guesses = column_matching.guess_maps(output, X)
        equal = column_matching.map_equal_columns(output, X, output.cells, X.cells, guesses, extrapolate=False)
        if fit.entry.method in _COLUMNWISE_METHODS and output.width == X.width:
            rescaled: Positions = np.arange(output.width)
        else:
            rescaled = column_matching.map_rescaled_columns(output, X, output.cells[probe], X.cells[probe])
        columns = _take(input_ids.columns, equal, default=self._new_column_ids(output))
        variables = _take(input_ids.variables, np.where(equal == NOT_FOUND, rescaled, equal), default=columns)
        return MatrixIds(input_ids.rows, columns, variables, call)

    def _number_resampled(self, output: Snapshot, source: Snapshot) -> MatrixIds:
        """A sampler keeps the columns, so only its rows need matching."""
        source_ids = self._ids[source]
        in_output, in_source = column_matching.comparable_pairs(output, source, np.arange(output.width))
        positions = row_matching.look_up_rows(output.cells[:, in_output], source.cells[:, in_source])
        rows = _take(source_ids.rows, positions, default=_unknown_rows(output))
        rows = self._fill_row_ids(output, rows, new_rows_are_added=True)
        return MatrixIds(rows, source_ids.columns, source_ids.variables)

    def _number_input(self, snapshot: Snapshot) -> MatrixIds:
        """For a matrix that the program's own code made, out of any earlier ones."""
        largest = sorted(self._largest, key=lambda one: -one.order)
        candidates = list(dict.fromkeys([*reversed(self._numbered[-RECENT_MATRICES:]), *largest]))
        rows = _unknown_rows(snapshot)
        for source, found in self._match_rows(snapshot, candidates):
            if source not in candidates:
                candidates.append(source)
            rows = np.where(rows == NOT_FOUND, found, rows)
            if source.target is None and np.array_equal(found, self._ids[source].rows):
                source.target = snapshot.target  # it tells these rows from later ones that look the same
            if (rows != NOT_FOUND).all():
                break
        is_new = bool((rows == NOT_FOUND).all())
        columns = self._new_column_ids(snapshot)
        ids = MatrixIds(self._fill_row_ids(snapshot, rows), columns, columns.copy(), has_new_rows_only=is_new)
        if is_new or self._match_columns(snapshot, ids, candidates):
            return ids
        if self._unite_blocks(snapshot, ids.rows, candidates):
            self._match_columns(snapshot, ids, candidates)
        return ids

    def _unite_blocks(self, joined: Snapshot, rows: RowIds, candidates: list[Snapshot]) -> bool:
        """Blocks of columns that were prepared separately prove to have the same rows once they are joined."""
        separate = [
            block
            for block in candidates
            if block.rows >= len(rows) and not are_among(rows, self._ids[block].rows).any()
        ]
        matches = dict(self._match_rows_in(joined, separate))
        for block_rows in matches.values():
            is_found = block_rows != NOT_FOUND
            new_id = np.arange(self._row_count, dtype=np.int32)
            new_id[block_rows[is_found]] = rows[is_found]
            for ids in self._ids.values():
                ids.rows = new_id[ids.rows]
        return bool(matches)

    def _adopt_training_columns(self, snapshot: Snapshot, training: Snapshot) -> None:
        """Other rows that are given to a fitted estimator have the columns that it was fitted on."""
        ids, training_ids = self._ids[snapshot], self._ids.get(training)
        if training_ids is None or snapshot.width != training.width or are_among(ids.rows, training_ids.rows).any():
            return
        is_unknown = ids.variables == self._new_column_ids(snapshot)
        adopted = is_unknown & ~self._are_transformer_outputs(training_ids.columns)
        ids.columns[adopted] = training_ids.columns[adopted]
        ids.variables[adopted] = training_ids.variables[adopted]

    def _match_rows(self, snapshot: Snapshot, candidates: list[Snapshot]) -> Iterator[tuple[Snapshot, RowIds]]:
        """Earlier matrices that hold some of these rows, with the ids of those. The surest matches come first."""
        end = bisect_right(self._splits, snapshot.order, key=lambda split: split.order)
        for split in reversed(self._splits[max(0, end - RECENT_SPLITS) : end]):
            for side in (split.train, split.test):
                if len(side) == snapshot.rows and row_matching.is_confirmed(snapshot, split.X, side):
                    yield split.X, self._ids[split.X].rows[side]
        yield from self._match_rows_in(snapshot, candidates)

    def _match_rows_in(self, snapshot: Snapshot, candidates: list[Snapshot]) -> Iterator[tuple[Snapshot, RowIds]]:
        for old in candidates:
            if snapshot.rows > old.rows:  # it may still be drawn from the older one, with replacement
                drawn = row_matching.find_by_index(snapshot.index, old.index)
                if drawn is not None and row_matching.is_confirmed(snapshot, old, drawn):
                    yield old, self._ids[old].rows[drawn]
            part, whole = _smaller_first(snapshot, old)
            for guess in row_matching.guess_positions(part, whole.index, whole.rows):
                if row_matching.is_confirmed(part, whole, guess):
                    yield old, self._ids_from_positions(snapshot, old, guess)
                    break
        for old in candidates:
            part, whole = _smaller_first(snapshot, old)
            pairs = [column_matching.comparable_pairs(snapshot, old, one) for one in self._guess_maps(snapshot, old)]
            if part is old:
                pairs = [(in_old, in_new) for in_new, in_old in pairs]
            positions = row_matching.find_by_value(part, whole, pairs)
            if positions is not None:
                yield old, self._ids_from_positions(snapshot, old, positions)

    def _guess_maps(self, snapshot: Snapshot, old: Snapshot) -> list[Positions]:
        return column_matching.guess_maps(snapshot, old, self._supports[old][-RECENT_MATRICES:])

    def _ids_from_positions(self, snapshot: Snapshot, old: Snapshot, positions: Positions) -> RowIds:
        """`positions` are those of the smaller matrix's rows in the larger one."""
        rows, old_rows = _unknown_rows(snapshot), self._ids[old].rows
        if snapshot.rows <= old.rows:
            return _take(old_rows, positions, default=rows)
        is_found = positions != NOT_FOUND
        rows[positions[is_found]] = old_rows[is_found]
        return rows

    def _match_columns(self, snapshot: Snapshot, ids: MatrixIds, candidates: list[Snapshot]) -> bool:
        """Gives each column the id of the latest one with its values. Returns whether all have an earlier form."""
        probe = evenly_spaced(snapshot.rows, COMPARED_ROWS)
        if snapshot in self.added_rows:
            probe = probe[~are_among(ids.rows[probe], self.added_rows[snapshot])]
        lacks_column = np.ones(snapshot.width, dtype=bool)
        lacks_variable = np.ones(snapshot.width, dtype=bool)
        for old in candidates:
            old_ids = self._ids[old]
            positions = positions_in(ids.rows[probe], old_ids.rows)
            is_shared = positions != NOT_FOUND
            if is_shared.sum() < min(MIN_SHARED_ROWS, len(probe)):
                continue
            cells = snapshot.cells[probe[is_shared]], old.cells[positions[is_shared]]
            guesses = self._guess_maps(snapshot, old)
            equal = column_matching.map_equal_columns(snapshot, old, *cells, guesses, extrapolate=True)
            if not is_shared.all():
                # A column that is pieced together from the outputs of several folds is not any one of those.
                equal = np.where(self._are_transformer_outputs(old_ids.columns)[equal], NOT_FOUND, equal)
            elif ids.parent is None and snapshot.width == old.width and (equal != NOT_FOUND).all():
                ids.parent = old

            is_equal = lacks_column & (equal != NOT_FOUND)
            ids.columns[is_equal] = old_ids.columns[equal[is_equal]]
            ids.variables[is_equal] = old_ids.variables[equal[is_equal]]
            lacks_column &= ~is_equal
            lacks_variable &= ~is_equal
            if not lacks_column.any():
                break
            if lacks_variable.any() and is_shared.all():
                rescaled = column_matching.map_rescaled_columns(snapshot, old, *cells)
                is_rescaled = lacks_variable & (rescaled != NOT_FOUND)
                ids.variables[is_rescaled] = old_ids.variables[rescaled[is_rescaled]]
                lacks_variable &= ~is_rescaled
        return not lacks_variable.any()

    def _are_transformer_outputs(self, columns: ColumnIds) -> NDArray[np.bool_]:
        outputs = [ids for origin, ids in self.by_origin(columns).items() if self._ids[origin].made_by]
        return np.isin(columns, np.concatenate(outputs)) if outputs else np.zeros(len(columns), dtype=bool)


def _unknown_rows(snapshot: Snapshot) -> RowIds:
    return np.full(snapshot.rows, NOT_FOUND, dtype=np.int32)


def _smaller_first(new: Snapshot, old: Snapshot) -> tuple[Snapshot, Snapshot]:
    return (new, old) if new.rows <= old.rows else (old, new)


def _take(values: NDArray[Any], positions: Positions, default: NDArray[Any]) -> NDArray[Any]:
    return np.where(positions == NOT_FOUND, default, values[positions])
