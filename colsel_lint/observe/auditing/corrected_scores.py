"""Measures what the faults of a run do to its scores, in the same way as for a plan or a live estimator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.json_values import json_value
from colsel_lint.engine.request import Request
from colsel_lint.experiments import metrics
from colsel_lint.experiments.results import CannotMeasure, Measured, guarded, plain
from colsel_lint.figures import shareable
from colsel_lint.observe.auditing.run_analysis import RunAnalysis
from colsel_lint.observe.facts.run_facts import AuditedScore
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.observe.scoring.scorers import metric_name, signed_values
from colsel_lint.plan.workflow import Evaluation, Fit
from colsel_lint.result import Experiment
from colsel_lint.words import listing

if TYPE_CHECKING:  # a run without faults need not import these
    from colsel_lint.experiments.analyses.score_comparison import ScoreComparison
    from colsel_lint.observe.refitting.replay import LeakingStep, Replay

MAX_REPLAYS = 5  # of different scores, since each refits a model many times
# Measuring each fault alone repeats the whole replay. That is skipped for a selector that searches so many columns.
MANY_COLUMNS = 200
_FAST_SELECTORS = ("anova", "correlation", "chi2", "variance")


class _Replayed(NamedTuple):
    comparison: ScoreComparison
    leaking_steps: Mapping[str, LeakingStep]


class CorrectedScores:
    """`traced` are the leaking steps that only the static trace shows."""

    def __init__(self, analysis: RunAnalysis, request: Request, audit: Audit, traced: Sequence[Fit]) -> None:
        self._analysis = analysis
        self._request = request
        self._audit = audit
        self._traced = traced
        self._held_out = analysis.facts.held_out
        final_fit = analysis.final.fit if analysis.final else None
        self._final = next((audited for audited in self._held_out if audited.score.model is final_fit), None)
        self._first_faulty: AuditedScore | None = None
        self._replayed: dict[tuple[int, tuple[str, ...]], _Replayed] = {}

    def of_fault(self, evaluation: Evaluation | None, fits: Sequence[Fit]) -> Measured | None:
        """The score without its faults. `fits` are those that a finding blames. None stands for the final score."""
        if evaluation and evaluation.kind == "p-values":
            return None
        audited = self._audited_as(evaluation) if evaluation else self._final
        if audited is None:
            return None
        self._first_faulty = self._first_faulty or audited
        if evaluation and evaluation.chosen_at and not fits and not audited.search:
            return _not_corrected(audited, "the choice among candidates is made by the program's own code")
        if evaluation and not (fits or evaluation.chosen_at or self._request.group or self._request.time):
            return _not_corrected(audited, "no column is known to hold the groups or the time; give --group or --time")
        return self._measure(audited, self._calls_behind(fits, audited), is_search=bool(audited.search and not fits))

    def overview(self) -> tuple[Experiment, ...]:
        """The score of the first finding, or else that of the final model."""
        audited = self._first_faulty or self._final
        if audited and (self._first_faulty or self._audit.leaking):
            result = self._measure(audited)
        elif audited and audited.score.values:
            result = _as_run(audited)
        else:
            return ()
        is_corrected = result.evidence.get("honest_score") is not None
        experiment = Experiment(
            name="scores",
            title="The score as run, and corrected" if is_corrected else "The score",
            summary=f"{result.measured[0].upper()}{result.measured[1:]}.",
            evidence=json_value(result.evidence),
            figures=shareable(result.figures, self._audit.words.redact),
        )
        return (experiment,)

    def _audited_as(self, evaluation: Evaluation) -> AuditedScore | None:
        """An observed evaluation may have been changed by the merge, and a traced one shares only its place."""
        statement = self._analysis.source.statement
        place = statement(evaluation.location)
        same_place = [one for one in self._held_out if statement(one.evaluation.location) == place]
        same_facts = [one for one in same_place if _identity(one.evaluation) == _identity(evaluation)]
        return next(iter(same_facts or same_place), self._final)

    def _calls_behind(self, fits: Sequence[Fit], audited: AuditedScore) -> list[FitCall]:
        """The recorded calls of the blamed fits. A choice from a ranking has another name than its call."""
        places, names = {str(fit.location) for fit in fits}, {fit.name for fit in fits}
        same_place = [call for call in audited.exposed if str(self._analysis.source.location(call.site[0])) in places]
        return [call for call in same_place if call.name in names] or same_place

    def _measure(self, audited: AuditedScore, blamed: Sequence[FitCall] = (), is_search: bool = False) -> Measured:
        def with_blamed_fault_alone() -> Measured:
            comparison, steps = self._replay(audited)
            blamed_steps = (name for name, step in steps.items() if any(call in step.fits for call in blamed))
            return comparison.measured("search" if is_search else next(blamed_steps, None))

        result: Measured = guarded(lambda: self._replay(audited).comparison.measured())
        if result.reason:
            return _not_corrected(audited, result.reason)
        if (blamed or is_search) and not any(map(_is_slow_selector, audited.exposed)):
            # This can fail by itself: a selector fitted on all words cannot keep those that a fold does not have.
            detailed: Measured = guarded(with_blamed_fault_alone)
            return result if detailed.reason else detailed
        return result

    def _replay(self, audited: AuditedScore) -> _Replayed:
        key = (id(audited), self._audit.leaking)
        if key not in self._replayed:
            if len(self._replayed) >= MAX_REPLAYS and audited is not self._first_faulty:
                raise CannotMeasure(f"only {MAX_REPLAYS} scores of a run are corrected")
            self._replayed[key] = self._run_replay(audited)
        return self._replayed[key]

    def _run_replay(self, audited: AuditedScore) -> _Replayed:
        from colsel_lint.experiments.analyses.score_comparison import ScoreComparison
        from colsel_lint.experiments.studies.from_estimator import study_of_estimator
        from colsel_lint.observe.refitting.replay import Replay, cannot_repeat

        analysis, request = self._analysis, self._request
        if audited.has_noisy_copies:
            raise CannotMeasure("the original of each noisy copy is not known; give --group a column that names it")
        replay = Replay(analysis.lineage, analysis.tables, audited, self._traced, request.seed)
        split_columns = self._split_columns(replay)
        corrections = list(replay.other_corrections())
        study = study_of_estimator(
            replay.estimator,
            replay.X,
            replay.y,
            cv=None if replay.reports_best_score else replay.cv,
            scoring=replay.scoring,
            metric=metric_name(audited.score),
            groups=split_columns.get("groups", replay.groups),
            time=split_columns.get("time"),
            weights=replay.weights,
            exposed={name: step.rows for name, step in replay.leaking_steps.items()},
            best_score=replay.reports_best_score,
            declared=replay.declared or None,
            corrected=corrections,
            leaking=self._leaking_columns(replay, audited),
            notes=replay.notes,
            seed=request.seed,
            progress=request.progress,
        )
        if not (study.faults or corrections):
            raise cannot_repeat(self._traced[0]) if self._traced else CannotMeasure("this fault cannot be undone here")
        exposed = study.pipelines.exposed
        labelled = {name: replace(step, name=replay.leaking_steps[str(name)].label) for name, step in exposed.items()}
        study = replace(study, pipelines=replace(study.pipelines, exposed=labelled))
        return _Replayed(ScoreComparison(study), replay.leaking_steps)

    def _leaking_columns(self, replay: Replay, audited: AuditedScore) -> list[str]:
        """The columns that give the target away. They were found in the final model, but another may use them too."""
        names = set(map(str, getattr(replay.X, "columns", ())))
        made_inside = [name for name in self._audit.leaking if name not in names]
        if made_inside and audited is self._final:
            raise CannotMeasure(f"{listing(made_inside)} cannot be taken out of the program's steps")
        return [name for name in self._audit.leaking if name in names]

    def _split_columns(self, replay: Replay) -> dict[str, Any]:
        """The groups and the time of the replay's rows. Where they are not known, a note says that the split stays."""
        splits, columns = self._analysis.splits, {}
        failed_rules = {finding.rule for finding in self._audit.findings}
        for role, name, values_of in (("groups", splits.group, splits.groups), ("time", splits.time, splits.times)):
            values = values_of(name, replay.rows) if name else None
            if values is not None and not np.isnan(values).any():
                columns[role] = values
            elif name or f"split-ignores-{role}" in failed_rules:
                replay.notes.append(f"on the program's own split, whether or not that respects the {role}")
        return columns


def _is_slow_selector(fit: FitCall) -> bool:
    return fit.entry.kind == "select" and fit.entry.method not in _FAST_SELECTORS and fit.X.width > MANY_COLUMNS


def _as_run(audited: AuditedScore) -> Measured:
    metric, mean = metric_name(audited.score), fmean(signed_values(audited.score))
    evidence = {"metric": metric, "declared_score": plain(mean), "honest_score": None}
    return Measured(measured=f"{metrics.label(metric)} {metrics.show(metric, mean)} as run", evidence=evidence)


def _not_corrected(audited: AuditedScore, reason: str) -> Measured:
    if not audited.score.values:
        return Measured(measured=f"not measured: {reason}", evidence={"not_measured": reason}, reason=reason)
    as_run = _as_run(audited)
    return Measured(
        measured=f"{as_run.measured}; no corrected score, since {reason}",
        evidence={**as_run.evidence, "no_honest_score": reason},
    )


def _identity(evaluation: Evaluation) -> tuple[object, ...]:
    """What tells apart the scores of one line, and stays the same when their fits take the keys of the trace."""
    steps = [(fit.role, fit.method) for fit in evaluation.exposed]
    return evaluation.key, evaluation.kind, evaluation.rows, evaluation.chosen_at, steps
