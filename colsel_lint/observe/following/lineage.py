"""Which fits are behind a matrix: those that made its columns, chose them, or resampled its rows."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np

from colsel_lint.observe.following.identities import Identities, Ids
from colsel_lint.observe.recording.events import FitCall, Transformed
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.snapshot import Snapshot

MOST_CHOOSERS_TRIED = 40  # the latest ones, besides the first of each line
# A matrix that holds just the best columns of a ranking was chosen by it, if so many other choices were possible.
SURE_CHOICES = 1000
LIKELY_CHOICES = 20
FEWEST_MISSED_ROWS = 5  # that an undersampler removed and a matrix would otherwise hold
_NAMES_OF_A_CHOICE = ("support", "ranking_", "feature_names_out", "k_feature", "features_to_drop")

Variables = frozenset[int]


@dataclass(frozen=True)
class ColumnChoice:
    """A fit that accounts for which of its columns a matrix has."""

    fit: FitCall
    variables: Variables
    by_ranking: bool = False  # the program took the best columns by the fit's scores
    is_sure: bool = True
    is_narrowed: bool = False  # the program's own code then dropped some of the chosen columns


class Lineage:
    """`mentions` says whether the program's source holds a name, such as "coef_"."""

    def __init__(self, log: RunLog, mentions: Callable[[str], bool]) -> None:
        self.log = log
        self.ids = Identities(log)
        self._mentions = mentions
        for event in log.of_type(Transformed):
            self._recognise_selector(event)
        self._transforming = {event.fit for event in log.of_type(Transformed)}
        fits = log.of_type(FitCall)
        self._choosers = [fit for fit in fits if fit.support is not None or self._ranks(fit)]
        self._first_choosers = list({fit.site: fit for fit in reversed(self._choosers)}.values())
        self._resamplers = [fit for fit in fits if fit.output]
        self.behind = cache(self._behind)
        self.choices = cache(self._choices)
        self._variables = cache(lambda snapshot: frozenset(self.ids[snapshot].variables.tolist()))

    def rows_seen(self, fit: FitCall) -> Ids:
        rows = self.ids[fit.X].rows
        return self.ids.union(rows, self.ids[fit.output].rows) if fit.output else rows

    def applied_to(self, snapshot: Snapshot) -> Iterator[FitCall]:
        """The steps that gave this very matrix, last first."""
        while made_by := self.ids[snapshot].made_by:
            yield made_by.fit
            snapshot = made_by.X

    def _behind(self, snapshot: Snapshot) -> dict[FitCall, ColumnChoice | None]:
        found = self._behind_columns(snapshot)
        for choice in self.choices(snapshot):
            found |= {**self.behind(choice.fit.X), choice.fit: choice}
        for resampler in self._resamplers:
            if resampler.time < self.log.snapshots[snapshot] and self._is_resampled(snapshot, resampler):
                found |= {**self.behind(resampler.X), resampler: None}
        return found

    def _behind_columns(self, snapshot: Snapshot) -> dict[FitCall, ColumnChoice | None]:
        identity = self.ids[snapshot]
        found = dict(self.behind(identity.made_by.X)) if identity.made_by else {}
        for origin in self.ids.origins(np.union1d(identity.columns, identity.variables)):
            if made_by := self.ids[origin].made_by:
                found |= {**self.behind(made_by.X), **self._behind_input(made_by), made_by.fit: None}
        return found

    def _behind_input(self, event: Transformed) -> dict[FitCall, ColumnChoice | None]:
        is_earlier = self.log.snapshots[event.fit.X] < self.log.snapshots[event.output]
        return self.behind(event.fit.X) if is_earlier else {}

    def _is_resampled(self, snapshot: Snapshot, resampler: FitCall) -> bool:
        assert resampler.output
        ids, rows = self.ids, self.ids[snapshot].rows
        added = ids.added_rows.get(resampler.output)
        if added is not None:
            return bool(ids.are_among(rows, added).any())
        removed_share = 1 - resampler.output.rows / resampler.X.rows
        return len(rows) * removed_share >= FEWEST_MISSED_ROWS and ids.share(rows, ids[resampler.output].rows) == 1

    def _recognise_selector(self, event: Transformed) -> None:
        """A step that only hands on some of its columns is a selector, whatever its class calls itself."""
        fit, given, output = event.fit, self.ids[event.X].columns, self.ids[event.output].columns
        if fit.support is None and fit.entry.kind in ("select", "prepare") and event.X.width == fit.X.width:
            kept = np.isin(given, output)
            if not kept.all() and np.isin(output, given).all():
                fit.support, fit.entry = np.flatnonzero(kept), fit.entry._replace(kind="select")

    def _shows_its_choice(self, selector: FitCall) -> bool:
        """Whether the program can know which columns a selector kept. It may only have printed their scores."""
        is_used = selector in self._transforming or selector.entry.kind == "rank"
        return is_used or any(map(self._mentions, _NAMES_OF_A_CHOICE))

    def _ranks(self, fit: FitCall) -> bool:
        if fit.importance is None or fit.importance.shape != (fit.X.width,) or not fit.entry.saw_target:
            return False
        if fit.importance_name == "scores_":
            return self._mentions("scores_") or self._mentions("pvalues_")
        return fit.importance_name != "coef_" or self._mentions("coef_")

    def _choices(self, snapshot: Snapshot) -> tuple[ColumnChoice, ...]:
        identity, held = self.ids[snapshot], self._variables(snapshot)
        if made_by := identity.made_by:
            is_selected = made_by.fit.support is not None and snapshot.width < made_by.X.width
            return (ColumnChoice(made_by.fit, held),) if is_selected else ()

        # The latest fit that accounts for the columns is taken, so that one made earlier for a look is not blamed.
        settled = [choice.variables for choice in self._behind_columns(snapshot).values() if choice]
        explained: Variables = frozenset().union(*(variables for variables in settled if variables <= held))
        choices = []
        for fit in self._choosers_before(snapshot):
            if held <= explained:
                break
            choice = self._choice(fit, snapshot) if self._variables(fit.X).isdisjoint(explained) else None
            if choice and self._are_nested_or_apart(identity.rows, self.ids[fit.X].rows):
                choices.append(choice)
                explained |= choice.variables
        if not choices and identity.parent:
            return self.choices(identity.parent)
        return tuple(choices)

    def _choosers_before(self, snapshot: Snapshot) -> list[FitCall]:
        now = self.log.snapshots[snapshot]
        end = bisect_left(self._choosers, now, key=lambda fit: fit.time)
        tried = {*self._choosers[max(0, end - MOST_CHOOSERS_TRIED) : end], *self._first_choosers}
        return sorted((fit for fit in tried if fit.time < now and not fit.inner), key=lambda fit: -fit.time)

    def _are_nested_or_apart(self, first: Ids, second: Ids) -> bool:
        """The training rows of two folds are neither, and may lead to the same columns each by itself."""
        smaller, larger = sorted((self.ids.without_added(first), self.ids.without_added(second)), key=len)
        return self.ids.share(smaller, larger) in (0, 1)

    def _choice(self, fit: FitCall, snapshot: Snapshot) -> ColumnChoice | None:
        held = self._variables(snapshot)
        offered, variables = self._variables(fit.X), self.ids[fit.X].variables
        taken = held & offered
        if not taken or len(taken) == len(offered):
            return None
        chosen = frozenset(variables[fit.support].tolist()) if fit.support is not None else frozenset()
        if taken == chosen and self._shows_its_choice(fit):
            return ColumnChoice(fit, taken)
        # On fewer rows, the program's own code may have picked among the same strong columns without the selector.
        if taken < chosen and snapshot.rows == fit.X.rows and self._shows_its_choice(fit):
            is_by_chance = SURE_CHOICES * _ways(len(chosen), len(taken)) > _ways(len(offered), len(taken))
            return None if is_by_chance else ColumnChoice(fit, taken, is_narrowed=True)
        possible = _ways(len(offered), len(taken))
        if self._ranks(fit) and taken == held and possible >= LIKELY_CHOICES:
            assert fit.importance is not None
            scores = np.nan_to_num(fit.importance, nan=-np.inf)
            is_taken = np.isin(variables, list(taken))
            if scores[is_taken].min() >= scores[~is_taken].max() and scores[is_taken].max() > scores[~is_taken].max():
                return ColumnChoice(fit, taken, by_ranking=True, is_sure=possible >= SURE_CHOICES)
        return None


def _ways(offered: int, taken: int) -> int:
    """In how many ways so many columns can be taken. Past a dozen columns it is large enough in any case."""
    return comb(offered, min(taken, offered - taken, 12))
