"""Joins a run with the static trace of the same files, so that a fault which both show is one finding.

What is left of the trace is what the run cannot see: steps written by hand, and choices among scores.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from colsel_lint.libraries import look_up
from colsel_lint.observe.facts.exposures import COPIES, RunFacts
from colsel_lint.observe.facts.source_files import Sources
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.recording.events import FitCall
from colsel_lint.observe.scoring.run_scores import RunScore
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow

_WATCHED_CLASSES = ("select", "prepare", "resample", "model")
_WATCHED_SCORES = ("metric", "cross-validate")


class Merger:
    def __init__(self, lineage: Lineage, facts: RunFacts, sources: Sources) -> None:
        self._lineage, self._facts, self._sources = lineage, facts, sources
        log = lineage.log
        self._statements = {sources.statement(sources.location(line)) for site in log.sites for line in site}
        self._saw_everything = not (log.other_processes or log.fault)

    def merge(self, run: Workflow, trace: Workflow) -> tuple[Workflow, Workflow]:
        """The run with the trace's keys for their shared fits, and the rest of the trace."""
        exposed = [fit for evaluation in run.evaluations for fit in evaluation.exposed]
        twins: dict[str, Fit] = {}
        rest = []
        for evaluation in trace.evaluations:
            if self._never_ran(evaluation):
                continue
            kept = []
            for fit in evaluation.exposed:
                if twin := next((one for one in exposed if self._are_twins(one, fit)), None):
                    twins.setdefault(twin.key, fit)
                elif not self._is_refuted(fit):
                    kept.append(fit)
            evaluation = self._without_shared(replace(evaluation, exposed=tuple(kept)), run.evaluations)
            if _has_more_to_say(evaluation):
                rest.append(evaluation)

        def joined(fit: Fit) -> Fit:
            twin = twins.get(fit.key)
            if twin is None:
                return fit
            if fit.key.endswith(COPIES):  # only the trace knows the line that made them
                fit = replace(fit, name=twin.name, rows=twin.rows, location=twin.location)
            basis = "observed" if twin.basis == "code" else fit.basis
            return replace(fit, key=twin.key, basis=basis, via=twin.via)

        evaluations = tuple(
            replace(one, exposed=tuple(map(joined, one.exposed)), shielded=tuple(map(joined, one.shielded)))
            for one in run.evaluations
        )
        still_exposed = {fit.key for evaluation in rest for fit in evaluation.exposed}
        left = tuple(fit for fit in trace.fits if fit.key in still_exposed)
        return (
            replace(run, fits=tuple(map(joined, run.fits)), evaluations=evaluations),
            # The run has followed the data where the trace lost them.
            replace(trace, fits=left, evaluations=tuple(rest), not_checked=(), lost=()),
        )

    def _are_twins(self, seen: Fit, traced: Fit) -> bool:
        if seen.key.endswith(COPIES):
            return traced.role == "resample"
        if (seen.role == "model") != (traced.role == "model"):
            return False
        is_same_place = self._sources.statement(seen.location) == self._sources.statement(traced.location)
        is_same_kind = (seen.role, seen.saw_target) == (traced.role, traced.saw_target)
        if seen.name == traced.name:
            return is_same_place or is_same_kind
        # The trace knows a choice from a ranking by the line that reads the scores, and by other words.
        is_ranking = seen.role == "select" and is_same_kind and not self._is_watched(traced)
        return (is_same_place and (is_same_kind or not self._is_watched(traced))) or (is_ranking and self._ranks(seen))

    def _ranks(self, seen: Fit) -> bool:
        entry = look_up(f"sklearn.{seen.name}")
        return entry is None or entry.kind != "select"

    def _is_watched(self, fit: Fit) -> bool:
        entry = look_up(f"sklearn.{fit.name}")
        return entry is not None and entry.kind in _WATCHED_CLASSES

    def _has_run(self, fact: Fit | Evaluation) -> bool:
        return self._sources.statement(fact.location) in self._statements

    def _never_ran(self, evaluation: Evaluation) -> bool:
        entry = look_up(f"sklearn.{evaluation.name}")
        is_watched = evaluation.name == "score" or (entry is not None and entry.kind in _WATCHED_SCORES)
        return is_watched and self._saw_everything and bool(self._facts.judged) and not self._has_run(evaluation)

    def _is_refuted(self, traced: Fit) -> bool:
        """Whether the run shows that this fit spoilt no score."""
        if not self._saw_everything:
            return False
        if not self._has_run(traced):
            # An earlier run may have left its result in a file, which this run then read.
            through_files = any(place.label == "written here" for place in traced.via)
            return self._is_watched(traced) and self._sources.was_run(traced.location) and not through_files
        place = self._sources.statement(traced.location)
        fits = [
            fit
            for fit in self._lineage.log.of_type(FitCall)
            if not fit.inner
            and fit.name == traced.name
            and any(self._sources.statement(self._sources.location(line)) == place for line in fit.site)
        ]
        scores = [judged.score for judged in self._facts.judged if judged.evaluation.kind != "train"]
        return bool(fits and scores) and all(self._is_clear_of(fits, score) for score in scores)

    def _is_clear_of(self, fits: Collection[FitCall], score: RunScore) -> bool:
        ids, fold = self._lineage.ids, score.folds[0]
        if not score.validation and any(ids.share(ids[fit.X].rows, fold.train) == 1 for fit in fits):
            return True  # it was fitted on training rows
        behind = self._lineage.behind(fold.model.X)
        if any(fit in behind for fit in fits):
            return fold.scored is not None and ids.were_seen_before(fold.scored)
        # The model has the very columns that went into the step, so it did not get what came out.
        held = ids[fold.model.X].columns
        return all(np.isin(ids[fit.X].columns, held).all() and np.isin(held, ids[fit.X].columns).all() for fit in fits)

    def _without_shared(self, traced: Evaluation, seen: Collection[Evaluation]) -> Evaluation:
        """Leave to the run the searches and splits that it has shown too."""
        statement = self._sources.statement
        if traced.chosen_at:
            searches = [statement(one.chosen_at) for one in seen if one.chosen_at]
            if statement(traced.chosen_at) in searches:
                traced = replace(traced, candidates=1, chosen_at=None)
        if traced.split and any(one.split == traced.split for one in seen) and not traced.target_features:
            traced = replace(traced, split=None)
        return traced


def _has_more_to_say(traced: Evaluation) -> bool:
    return bool(traced.exposed or traced.target_features or traced.ignored_groups or traced.chosen_at or traced.split)
