"""Merges a run with the static trace of the same code, so that a fault which both show is one finding.

Where they disagree, the run is right. What remains of the trace is what a run cannot see: steps that are written by
hand, and choices among scores.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from colsel_lint.libraries import look_up
from colsel_lint.observe.facts.fit_facts import is_known_only_by_copies
from colsel_lint.observe.facts.program_source import ProgramSource
from colsel_lint.observe.facts.run_facts import AuditedScore, RunFacts
from colsel_lint.observe.facts.split_checks import SplitChecker
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_sets import is_subset
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.observe.scoring.run_scores import RunScore
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow

_WATCHED_FITS = ("select", "prepare", "resample", "model")
_WATCHED_SCORES = ("metric", "cross-validate")


class TraceMerger:
    """`fits_outside` are the places of traced fits that may have run before the watching began."""

    def __init__(
        self,
        lineage: Lineage,
        facts: RunFacts,
        source: ProgramSource,
        splits: SplitChecker,
        fits_outside: Collection[str] = (),
    ) -> None:
        self._lineage = lineage
        self._facts = facts
        self._source = source
        self._splits = splits
        self._fits_outside = fits_outside
        log = lineage.log
        self._saw_everything = not (log.other_processes or log.observer_error)

    def merge(self, run: Workflow, trace: Workflow) -> tuple[Workflow, Workflow]:
        """The run, with the trace's keys for the fits that both show, and the remainder of the trace."""
        observed_fits = [fit for evaluation in run.evaluations for fit in evaluation.exposed]
        twins: dict[str, Fit] = {}  # traced fits, by the key of the observed one
        remainder = []
        for evaluation in trace.evaluations:
            if self._never_ran(evaluation):
                continue
            only_traced = []
            for fit in evaluation.exposed:
                if observed := self._observed_twin(fit, observed_fits):
                    twins.setdefault(observed.key, fit)
                elif not self._is_refuted(fit):
                    only_traced.append(self._with_doubt(fit))
            evaluation = replace(evaluation, exposed=tuple(only_traced))
            evaluation = self._with_observed_split(self._without_observed_search(evaluation, run), run)
            if _adds_to_the_run(evaluation):
                remainder.append(evaluation)

        run = _with_traced_keys(run, twins)
        if trace.evaluations and not trace.lost:
            run = _without_unconfirmed_choices(run, {twin.key for twin in twins.values()})
        exposed_keys = {fit.key for evaluation in remainder for fit in evaluation.exposed}
        fits = tuple(fit for fit in trace.fits if fit.key in exposed_keys)
        # The run has followed the data where the trace lost them.
        return run, replace(trace, fits=fits, evaluations=tuple(remainder), not_checked=(), lost=())

    def _observed_twin(self, traced: Fit, observed_fits: Sequence[Fit]) -> Fit | None:
        """One line may fit several steps of the same kind, so the one with the same name and place comes first."""
        candidates = [observed for observed in observed_fits if self._may_be_same(observed, traced)]
        same_name = [observed for observed in candidates if observed.name == traced.name]
        same_name_and_place = [observed for observed in same_name if self._is_same_statement(observed, traced)]
        return next(iter(same_name_and_place or same_name or candidates), None)

    def _may_be_same(self, observed: Fit, traced: Fit) -> bool:
        if is_known_only_by_copies(observed):
            return traced.role == "resample"
        if (observed.role == "model") != (traced.role == "model"):
            return False
        is_same_statement = self._is_same_statement(observed, traced)
        is_same_kind = (observed.role, observed.saw_target) == (traced.role, traced.saw_target)
        if observed.name == traced.name:
            return is_same_statement or is_same_kind
        if _library_kind(traced) in _WATCHED_FITS:
            return is_same_statement and is_same_kind
        # The trace knows a choice from a ranking under another name, and at the line that reads the scores.
        is_ranking = observed.role == "select" and _library_kind(observed) != "select"
        return is_same_statement or (is_ranking and is_same_kind)

    def _is_same_statement(self, first: Fit | Evaluation, second: Fit | Evaluation) -> bool:
        return self._source.statement(first.location) == self._source.statement(second.location)

    def _has_run(self, fact: Fit | Evaluation) -> bool:
        return self._source.statement(fact.location) in self._source.statements_run

    def _never_ran(self, evaluation: Evaluation) -> bool:
        is_watched = evaluation.name == "score" or _library_kind(evaluation) in _WATCHED_SCORES
        return is_watched and self._saw_everything and bool(self._facts.audited) and not self._has_run(evaluation)

    def _is_refuted(self, traced: Fit) -> bool:
        """Whether the run shows that this fit spoilt no score."""
        if not self._saw_everything or traced.undersamples:  # the run does not judge the mix of classes
            return False
        if traced.copies:
            return self._are_judged_by_values(traced)
        if not self._has_run(traced):
            would_have_been_seen = _library_kind(traced) in _WATCHED_FITS and self._source.was_loaded(traced.location)
            # An earlier run may have left its result in a file, which this run then read.
            may_be_in_file = any(place.label == "written here" for place in traced.via)
            return would_have_been_seen and not may_be_in_file and str(traced.location) not in self._fits_outside
        statement = self._source.statement(traced.location)
        named = [fit for fit in self._lineage.log.calls_of(FitCall) if fit.name == traced.name and not fit.is_internal]
        calls = [fit for fit in named if statement in map(self._source.statement_at, fit.site)]
        scores = [audited.score for audited in self._facts.held_out]
        return bool(calls and scores) and all(self._is_unaffected(score, calls) for score in scores)

    def _are_judged_by_values(self, traced: Fit) -> bool:
        """Other rules report exact copies and groups that lie on both sides, and can correct the score."""
        held_out = self._facts.held_out
        if traced.copies == "exact":
            return bool(held_out)
        return any(self._splits.separates_named_groups(one.score) is not None for one in held_out)

    def _with_doubt(self, traced: Fit) -> Fit:
        """A library's fit inside a helper may have run before the block, or in no branch that was taken."""
        is_unseen = _library_kind(traced) in _WATCHED_FITS and not self._has_run(traced)
        if is_unseen and traced.via and str(traced.location) in self._fits_outside:
            return replace(traced, basis="inferred")
        return traced

    def _is_unaffected(self, score: RunScore, calls: Collection[FitCall]) -> bool:
        """For a score in which the run found these fits harmless. Whether it saw enough to be sure of that."""
        ids, fold = self._lineage.ids, score.folds[0]
        if not score.validation and any(is_subset(ids[call.X].rows, fold.train) for call in calls):
            return True
        upstream = self._lineage.upstream(fold.model.X)
        if any(call in upstream for call in calls):
            # Test rows that were not recognised may be new, or only changed beyond recognition.
            return fold.scored is not None and not ids[ids.before_transforms(fold.scored)].has_new_rows_only
        # A model that has the very columns which went into the step did not get its output.
        model_columns = set(ids[fold.model.X].columns.tolist())
        return all(set(ids[call.X].columns.tolist()) == model_columns for call in calls)

    def _without_observed_search(self, traced: Evaluation, run: Workflow) -> Evaluation:
        searches = [self._source.statement(one.chosen_at) for one in run.evaluations if one.chosen_at]
        if traced.chosen_at and self._source.statement(traced.chosen_at) in searches:
            return replace(traced, candidates=1, chosen_at=None)
        return traced

    def _with_observed_split(self, traced: Evaluation, run: Workflow) -> Evaluation:
        """Leaves a split to the run where that has judged it, and adds what the dates show about a time series."""
        audited = self._audited_twin(traced)
        observed_split = audited.evaluation.split if audited else None
        is_judged_by_values = observed_split is not None and bool(self._splits.group or self._splits.time)
        is_seen_too = not traced.target_features and any(one.split == traced.split for one in run.evaluations)
        if is_judged_by_values or is_seen_too:
            traced = replace(traced, split=None)

        has_lags = any(feature.reads == "earlier" for feature in traced.target_features)
        if audited is None or not (has_lags or traced.unit_order):
            return traced
        answer = self._splits.follows_some_date(audited.score)
        if answer is None:
            return traced
        follows_time, date_column = answer
        if follows_time:
            return replace(traced, unit_order=None, shuffled=False)
        return traced if observed_split == "group" else replace(traced, trains_on_later=date_column)

    def _audited_twin(self, traced: Evaluation) -> AuditedScore | None:
        return next((one for one in self._facts.held_out if self._is_same_statement(one.evaluation, traced)), None)


def _library_kind(fact: Fit | Evaluation) -> str | None:
    """None for what the trace describes in words, such as "the best roc_auc_score", which is no call."""
    entry = look_up(f"sklearn.{fact.name}") if fact.name.isidentifier() else None
    return entry.kind if entry else None


def _with_traced_keys(run: Workflow, twins: dict[str, Fit]) -> Workflow:
    """A finding then has the fingerprint that `check` gives it."""

    def merged(fit: Fit) -> Fit:
        twin = twins.get(fit.key)
        if twin is None:
            return fit
        if is_known_only_by_copies(fit):  # only the trace knows the line that made them
            fit = replace(fit, name=twin.name, rows=twin.rows, location=twin.location)
        basis = "observed" if twin.basis == "code" else fit.basis
        return replace(fit, key=twin.key, basis=basis, via=twin.via)

    evaluations = tuple(
        replace(one, exposed=tuple(map(merged, one.exposed)), shielded=tuple(map(merged, one.shielded)))
        for one in run.evaluations
    )
    return replace(run, fits=tuple(map(merged, run.fits)), evaluations=evaluations)


def _without_unconfirmed_choices(run: Workflow, confirmed_keys: Collection[str]) -> Workflow:
    """A few strong columns lead every ranking. If a complete trace shows no use of the ranking, it was not used."""

    def stays(fit: Fit) -> bool:
        return fit.role != "select" or fit.basis != "inferred" or fit.key in confirmed_keys

    evaluations = tuple(replace(one, exposed=tuple(filter(stays, one.exposed))) for one in run.evaluations)
    return replace(run, evaluations=evaluations)


def _adds_to_the_run(traced: Evaluation) -> bool:
    facts = (traced.exposed, traced.target_features, traced.ignored_groups, traced.chosen_at, traced.unit_order)
    return any(facts) or traced.split is not None
