"""The fits upstream of a matrix: those that made its columns, chose them, or resampled its rows."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from colsel_lint.observe.following import row_matching
from colsel_lint.observe.following.column_choices import ChoiceFinder, ColumnChoice, Variables
from colsel_lint.observe.following.numbering import COMPARED_ROWS, Numbering
from colsel_lint.observe.following.row_matching import NOT_FOUND
from colsel_lint.observe.following.row_sets import RowIds, are_among, is_subset, positions_in, union
from colsel_lint.observe.recording.matrices import cells_of, cells_of_vector, evenly_spaced
from colsel_lint.observe.recording.recorded_calls import FitCall, PredictCall
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.snapshot import Snapshot

# A matrix that lacks all the rows which an undersampler removed is its output, if it would otherwise hold so many.
MIN_REMOVED_ROWS = 5
RECENT_PREDICTIONS = 10  # are sought among the columns of a matrix

UpstreamFits = dict[FitCall, ColumnChoice | None]  # with the choice, for a fit that chose columns


class Lineage:
    """`source_mentions` says whether the program's source holds a name, such as "coef_"."""

    def __init__(self, log: RunLog, source_mentions: Callable[[str], bool]) -> None:
        self.log = log
        self.ids = Numbering(log)
        self.upstream = cache(self._upstream)
        self.choices = cache(self._choices)
        self._choice_finder = ChoiceFinder(log, self.ids, source_mentions)
        self._samplers = [fit for fit in log.calls_of(FitCall) if fit.resampled]
        self._predictions = [call for call in log.calls_of(PredictCall) if call.predictions is not None]

    def rows_seen(self, fit: FitCall) -> RowIds:
        """Also the rows that a sampler made, and those of earlier calls of `partial_fit`."""
        matrices = [fit.X, fit.resampled] if fit.resampled else [fit.X]
        while fit.continues:
            fit = fit.continues
            matrices.append(fit.X)
        row_sets = [self.ids[matrix].rows for matrix in dict.fromkeys(matrices)]
        return row_sets[0] if len(row_sets) == 1 else union(*row_sets)

    def applied_to(self, snapshot: Snapshot) -> Iterator[FitCall]:
        """The transformers that gave this very matrix, the last one first."""
        while made_by := self.ids[snapshot].made_by:
            yield made_by.fit
            snapshot = made_by.X

    def _upstream(self, snapshot: Snapshot) -> UpstreamFits:
        found = self._upstream_of_columns(snapshot)
        for choice in self.choices(snapshot):
            found |= {**self.upstream(choice.fit.X), choice.fit: choice}
        for sampler in self._samplers:
            if sampler.order < snapshot.order and self._is_resampled_by(sampler, snapshot):
                found |= {**self.upstream(sampler.X), sampler: None}
        for model in self._models_that_predicted_columns(snapshot):
            found |= {**self.upstream(model.X), model: None}
        return found

    def _upstream_of_columns(self, snapshot: Snapshot) -> UpstreamFits:
        """The transformers that made its columns, and all that is upstream of those."""
        ids = self.ids[snapshot]
        found = dict(self.upstream(ids.made_by.X)) if ids.made_by else {}
        for origin in self.ids.by_origin(np.union1d(ids.columns, ids.variables)):
            if transform := self.ids[origin].made_by:
                found |= self.upstream(transform.X)
                if transform.fit.X.order < transform.output.order:  # not so for a transformation in place
                    found |= self.upstream(transform.fit.X)
                found[transform.fit] = None
        return found

    def _choices(self, snapshot: Snapshot) -> tuple[ColumnChoice, ...]:
        """The fits that chose the columns of this very matrix."""
        ids = self.ids[snapshot]
        variables = self._choice_finder.variables_of(snapshot)
        if ids.made_by:
            selects = ids.made_by.fit.support is not None and snapshot.width < ids.made_by.X.width
            return (ColumnChoice(ids.made_by.fit, variables),) if selects else ()

        explained: Variables = frozenset()
        for earlier_choice in self._upstream_of_columns(snapshot).values():
            if earlier_choice and earlier_choice.variables <= variables:
                explained |= earlier_choice.variables
        choices = self._choice_finder.find(snapshot, explained)
        if not choices and ids.parent:
            return self.choices(ids.parent)
        return tuple(choices)

    def _is_resampled_by(self, sampler: FitCall, snapshot: Snapshot) -> bool:
        assert sampler.resampled
        rows = self.ids[snapshot].rows
        if sampler.resampled in self.ids.added_rows:
            return bool(are_among(rows, self.ids.added_rows[sampler.resampled]).any())
        removed_share = 1 - sampler.resampled.rows / sampler.X.rows
        return len(rows) * removed_share >= MIN_REMOVED_ROWS and is_subset(rows, self.ids[sampler.resampled].rows)

    def _models_that_predicted_columns(self, snapshot: Snapshot) -> Iterator[FitCall]:
        """Models of the same target whose predictions are now a feature, as in stacking by hand."""
        if self.ids[snapshot].made_by or snapshot.target is None:
            return
        probe = evenly_spaced(snapshot.rows, COMPARED_ROWS)
        end = bisect_left(self._predictions, snapshot.order, key=lambda call: call.order)
        for call in self._predictions[max(0, end - RECENT_PREDICTIONS) : end]:
            if call.predictions is None or call.X.rows < snapshot.rows or not self._has_target_of(call.fit, snapshot):
                continue
            positions = positions_in(self.ids[snapshot].rows[probe], self.ids[call.X].rows)
            if (positions == NOT_FOUND).any():
                continue
            predicted = cells_of(call.predictions[positions].reshape(len(probe), -1))
            is_irregular = row_matching.count_turns(row_matching.directions(predicted)) >= row_matching.MIN_TURNS
            hashes = row_matching.column_hashes(predicted[:, is_irregular])
            is_prediction = np.isin(row_matching.column_hashes(snapshot.cells[probe]), hashes)
            # A tree may reproduce one of its own binary inputs exactly.
            is_input = np.isin(self.ids[snapshot].variables[snapshot.key_columns], self.ids[call.X].variables)
            if (is_prediction & ~is_input).any():
                yield call.fit

    def _has_target_of(self, model: FitCall, snapshot: Snapshot) -> bool:
        if model.y is None or snapshot.target is None:
            return False
        probe = evenly_spaced(snapshot.rows, COMPARED_ROWS)
        positions = positions_in(self.ids[snapshot].rows[probe], self.ids[model.X].rows)
        is_shared = positions != NOT_FOUND
        target, model_target = snapshot.target[probe[is_shared]], model.y[positions[is_shared]]
        return bool(is_shared.any()) and np.array_equal(cells_of_vector(target), cells_of_vector(model_target))
