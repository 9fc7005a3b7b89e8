"""Finds the selector or ranking by which the program's own code chose the columns of a matrix.

`X[kept]` leaves no record. A fit is taken for its cause if the matrix holds just the columns that the fit favours, and
so many other choices were possible that this is no coincidence.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np

from colsel_lint.observe.following.numbering import Numbering
from colsel_lint.observe.following.row_sets import RowIds, share_among
from colsel_lint.observe.recording.recorded_calls import FitCall, TransformCall
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.snapshot import Snapshot

RECENT_CHOOSERS = 40  # are tried for a matrix, besides the first of each line. That keeps the work linear.
CHOICES_FOR_CERTAIN = 1000
CHOICES_FOR_LIKELY = 20
MAX_COUNTED_COLUMNS = 12  # with more, the number of choices is above every threshold anyway
# The attributes and methods through which a program learns what a selector kept.
_SUPPORT_ATTRIBUTES = ("support", "ranking_", "feature_names_out", "k_feature", "features_to_drop")
_IMPORTANCE_ATTRIBUTES = {"scores_": ("scores_", "pvalues_"), "coef_": ("coef_",)}

Variables = frozenset[int]


@dataclass(frozen=True)
class ColumnChoice:
    """A fit that explains which of its input columns a later matrix has."""

    fit: FitCall
    variables: Variables
    by_ranking: bool = False  # the program took the best columns by the fit's scores
    is_certain: bool = True
    is_narrowed: bool = False  # the program's own code then dropped some of the chosen columns


class ChoiceFinder:
    """`source_mentions` says whether the program's source holds a name, such as "coef_"."""

    def __init__(self, log: RunLog, ids: Numbering, source_mentions: Callable[[str], bool]) -> None:
        self._ids = ids
        self._source_mentions = source_mentions
        self.variables_of = cache(lambda snapshot: frozenset(ids[snapshot].variables.tolist()))
        transforms = log.calls_of(TransformCall)
        for call in transforms:
            self._recognise_selector(call)
        self._fits_that_transform = {call.fit for call in transforms}
        self._choosers = [fit for fit in log.calls_of(FitCall) if fit.support is not None or self._is_ranking(fit)]
        self._first_choosers = {fit.site: fit for fit in reversed(self._choosers)}.values()

    def find(self, snapshot: Snapshot, explained: Variables) -> list[ColumnChoice]:
        """The choices that explain its other variables.

        The latest fit that fits is taken, so that an earlier one, made only for a look at the data, is not blamed.
        """
        choices = []
        for fit in self._choosers_before(snapshot):
            if self.variables_of(snapshot) <= explained:
                break
            if not self.variables_of(fit.X).isdisjoint(explained):
                continue
            choice = self._choice_by(fit, snapshot)
            if choice and self._are_nested_or_disjoint(self._ids[snapshot].rows, self._ids[fit.X].rows):
                choices.append(choice)
                explained |= choice.variables
        return choices

    def _recognise_selector(self, call: TransformCall) -> None:
        """A step that only passes on some of its columns is a selector, whatever its class says."""
        fit = call.fit
        if fit.support is not None or fit.entry.kind not in ("select", "prepare") or call.X.width != fit.X.width:
            return
        inputs, outputs = self._ids[call.X].columns, self._ids[call.output].columns
        is_kept = np.isin(inputs, outputs)
        if not is_kept.all() and np.isin(outputs, inputs).all():
            fit.support = np.flatnonzero(is_kept)
            fit.entry = fit.entry._replace(kind="select")

    def _is_ranking(self, fit: FitCall) -> bool:
        """Whether the fit scores each column against the target, and the program may have read those scores."""
        if fit.importance is None or fit.importance.shape != (fit.X.width,) or not fit.entry.saw_target:
            return False
        attributes = _IMPORTANCE_ATTRIBUTES.get(fit.importance_name or "")
        return attributes is None or any(map(self._source_mentions, attributes))

    def _is_support_read(self, selector: FitCall) -> bool:
        """Whether the program can know which columns a selector kept. It may only have printed their scores."""
        if selector in self._fits_that_transform or selector.entry.kind == "rank":
            return True
        return any(map(self._source_mentions, _SUPPORT_ATTRIBUTES))

    def _choosers_before(self, snapshot: Snapshot) -> list[FitCall]:
        """The latest first."""
        end = bisect_left(self._choosers, snapshot.order, key=lambda fit: fit.order)
        candidates = {*self._choosers[max(0, end - RECENT_CHOOSERS) : end], *self._first_choosers}
        earlier = (fit for fit in candidates if fit.order < snapshot.order and not fit.is_internal)
        return sorted(earlier, key=lambda fit: -fit.order)

    def _are_nested_or_disjoint(self, first: RowIds, second: RowIds) -> bool:
        """The training rows of two folds are neither, and may each lead to the same columns independently."""
        smaller, larger = sorted((self._ids.without_added(first), self._ids.without_added(second)), key=len)
        return share_among(smaller, larger) in (0, 1)

    def _choice_by(self, fit: FitCall, snapshot: Snapshot) -> ColumnChoice | None:
        offered = self.variables_of(fit.X)
        taken = self.variables_of(snapshot) & offered
        if not taken or taken == offered:
            return None
        if fit.support is not None and self._is_support_read(fit):
            selected = frozenset(self._ids[fit.X].variables[fit.support].tolist())
            if taken == selected:
                return ColumnChoice(fit, taken)
            # On fewer rows, the program's own code may have picked some of the same strong columns independently.
            if taken < selected and snapshot.rows == fit.X.rows:
                odds = _count_choices(len(offered), len(taken)) / _count_choices(len(selected), len(taken))
                return ColumnChoice(fit, taken, is_narrowed=True) if odds >= CHOICES_FOR_CERTAIN else None
        possible = _count_choices(len(offered), len(taken))
        if possible >= CHOICES_FOR_LIKELY and self._are_best_ranked(fit, taken) and self._has_only(snapshot, taken):
            return ColumnChoice(fit, taken, by_ranking=True, is_certain=possible >= CHOICES_FOR_CERTAIN)
        return None

    def _has_only(self, snapshot: Snapshot, variables: Variables) -> bool:
        """Constant columns do not count, since statsmodels takes its intercept as one."""
        constants = self._ids[snapshot].variables[snapshot.constant_columns]
        return self.variables_of(snapshot) <= variables.union(constants.tolist())

    def _are_best_ranked(self, fit: FitCall, taken: Variables) -> bool:
        if fit.importance is None or not self._is_ranking(fit):
            return False
        scores = np.nan_to_num(fit.importance, nan=-np.inf)
        is_taken = np.isin(self._ids[fit.X].variables, list(taken))
        best_of_the_rest = scores[~is_taken].max()
        return bool(scores[is_taken].min() >= best_of_the_rest and scores[is_taken].max() > best_of_the_rest)


def _count_choices(offered: int, taken: int) -> int:
    return comb(offered, min(taken, offered - taken, MAX_COUNTED_COLUMNS))
