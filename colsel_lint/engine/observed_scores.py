"""Measures the faults of a watched run, on the same path as those of a plan or a live estimator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.evidence import strict
from colsel_lint.engine.request import Request
from colsel_lint.experiments import metrics
from colsel_lint.experiments.results import CannotMeasure, Measured, guarded, plain
from colsel_lint.figures import shareable
from colsel_lint.observe.scoring.scorers import metric_of, signed_values
from colsel_lint.plan.workflow import Evaluation, Fit
from colsel_lint.result import Experiment
from colsel_lint.words import listing

if TYPE_CHECKING:
    from colsel_lint.experiments.analyses.score_comparison import ScoreComparison
    from colsel_lint.experiments.studies.study import Study
    from colsel_lint.observe.analysis import Analysis
    from colsel_lint.observe.facts.exposures import Judged
    from colsel_lint.observe.recording.events import FitCall
    from colsel_lint.observe.refitting.replaying import Replay

MOST_REPLAYS = 5  # of different scores, since each refits a model many times
# Measuring each fault alone repeats the whole replay. That is left out for a selector that searches so many columns.
MANY_COLUMNS = 200
_FILTERS = ("anova", "correlation", "chi2", "variance")


class Corrections:
    """`traced` are the leaking steps that only the static trace shows, and that cannot be fitted again."""

    def __init__(self, analysis: Analysis, request: Request, audit: Audit, traced: Sequence[Fit]) -> None:
        self._audit = audit
        self._analysis, self._request, self._traced = analysis, request, traced
        self._held_out = [one for one in analysis.facts.judged if one.evaluation.kind != "train"]
        self._replays: dict[tuple[int, tuple[str, ...]], tuple[ScoreComparison, Mapping[FitCall, str]]] = {}
        self._faulty: list[Judged] = []

    def of_fault(self, evaluation: Evaluation | None, fits: Sequence[Fit]) -> Measured | None:
        """The score without its faults. `fits` are those that a finding blames. None stands for the final score."""
        if evaluation and evaluation.kind == "p-values":
            return None
        judged = self._final() if evaluation is None else self._judged_as(evaluation)
        if judged is None:
            return None
        self._faulty.append(judged)
        if evaluation and evaluation.chosen_at and not fits and not judged.search:
            return _not_corrected(judged, "the choice among candidates is made by the program's own code")
        if evaluation and not (fits or evaluation.chosen_at or self._request.group or self._request.time):
            return _not_corrected(judged, "no column is known to hold the groups or the time; give --group or --time")
        sources, places = self._analysis.sources, [(fit.location.path, fit.location.line) for fit in fits]
        located = ((fit, sources.location(fit.site[0])) for fit in judged.exposed)
        blamed = [fit for fit, place in located if (place.path, place.line) in places]
        named = [fit for fit in blamed if fit.name in {one.name for one in fits}]
        return self._compare(judged, named or blamed, is_search=bool(judged.search and not fits))

    def overview(self) -> tuple[Experiment, ...]:
        """The score of the first finding, or else that of the final model."""
        audit, final = self._audit, self._final()
        judged = self._faulty[0] if self._faulty else final
        leaking = audit.leaking if judged is final else ()
        if judged and (self._faulty or leaking):
            result = self._compare(judged, leaking=leaking)
        elif judged and judged.score.values:
            result = _as_run(judged)
        else:
            return ()
        is_corrected = result.evidence.get("honest_score") is not None
        experiment = Experiment(
            name="scores",
            title="The score as run, and corrected" if is_corrected else "The score",
            summary=f"{result.measured[0].upper()}{result.measured[1:]}.",
            evidence=strict(result.evidence),
            figures=shareable(result.figures, audit.words.redact),
        )
        return (experiment,)

    def _final(self) -> Judged | None:
        final = self._analysis.final
        return next((one for one in self._held_out if final and one.score.folds[0].model is final[0]), None)

    def _judged_as(self, evaluation: Evaluation) -> Judged | None:
        """The fits of an observed score may have taken their keys from the trace. A traced score has only a place."""
        statement = self._analysis.sources.statement
        there = [one for one in self._held_out if statement(one.evaluation.location) == statement(evaluation.location)]
        same = [one for one in there if _essence(one.evaluation) == _essence(evaluation)]
        return next(iter(same or there), None) or self._final()

    def _compare(
        self, judged: Judged, blamed: Sequence[FitCall] = (), is_search: bool = False, leaking: tuple[str, ...] = ()
    ) -> Measured:
        def compare(alone: bool) -> Measured:
            comparison, step_of = self._replay(judged, leaking)
            blame = "search" if is_search else next((step_of[fit] for fit in blamed if fit in step_of), None)
            return comparison.measured(blame if alone else None)

        result = guarded(lambda: compare(alone=not any(map(_is_slow_selector, judged.exposed))))
        if result.reason and (id(judged), leaking) in self._replays:
            # One fault cannot always be left in alone: a selector cannot keep words that a fold does not have.
            result = guarded(lambda: compare(alone=False))
        return _not_corrected(judged, result.reason) if result.reason else result

    def _replay(self, judged: Judged, leaking: tuple[str, ...]) -> tuple[ScoreComparison, Mapping[FitCall, str]]:
        from colsel_lint.experiments.analyses.score_comparison import ScoreComparison
        from colsel_lint.experiments.studies.from_estimator import study_of_estimator
        from colsel_lint.observe.refitting.replaying import prepare_replay

        key, request = (id(judged), leaking), self._request
        if key not in self._replays:
            if blocking := [fit for fit in self._traced if fit.saw_target or not judged.exposed]:
                step = f"{blocking[0].name} ({blocking[0].location})"
                raise CannotMeasure(f"{step} cannot be run again; --write-plan gives a plan that `report` can measure")
            if len(self._replays) >= MOST_REPLAYS and judged is not self._faulty[0]:
                raise CannotMeasure(f"only {MOST_REPLAYS} scores of a run are corrected")
            replay = prepare_replay(self._analysis.lineage, judged, request.seed)
            replay.options["notes"] += [f"{fit.name} stays as it was fitted" for fit in self._traced]
            self._correct_split(replay)
            options = {**replay.options, "leaking": leaking, "seed": request.seed, "progress": request.progress}
            study = study_of_estimator(replay.estimator, replay.X, replay.y, **options)
            self._replays[key] = ScoreComparison(_with_own_names(study, replay.step_of)), replay.step_of
        return self._replays[key]

    def _correct_split(self, replay: Replay) -> None:
        """Give the replay the groups and the time, or else say that a wrong split stays in its score."""
        rules = {finding.rule for finding in self._audit.findings}
        columns = list(getattr(replay.X, "columns", ()))
        for option, name in (("groups", self._request.group), ("time", self._request.time)):
            if name is not None and name in columns:
                replay.options[option] = replay.X[name].to_numpy()
            elif name is not None or f"split-ignores-{option}" in rules:
                replay.options["notes"].append(f"on the program's own split, whether or not that respects the {option}")


def _is_slow_selector(fit: FitCall) -> bool:
    return fit.entry.kind == "select" and fit.entry.method not in _FILTERS and fit.X.width > MANY_COLUMNS


def _with_own_names(study: Study, step_of: Mapping[FitCall, str]) -> Study:
    """A step of the replay may stand for several of the program's, or for its choice from a ranking."""

    def name_of(step: object) -> str:
        fits = [fit for fit, name in step_of.items() if name == step]
        names = (f"the choice by {fit.name}" if fit.entry.kind in ("model", "rank") else fit.name for fit in fits)
        return listing(list(dict.fromkeys(names)))

    exposed = {step: replace(one, name=name_of(step)) for step, one in study.pipelines.exposed.items()}
    return replace(study, pipelines=replace(study.pipelines, exposed=exposed))


def _as_run(judged: Judged) -> Measured:
    metric, mean = metric_of(judged.score), fmean(signed_values(judged.score))
    evidence = {"metric": metric, "declared_score": plain(mean), "honest_score": None}
    return Measured(measured=f"{metrics.label(metric)} {metrics.show(metric, mean)} as run", evidence=evidence)


def _not_corrected(judged: Judged, reason: str) -> Measured:
    if not judged.score.values:
        return Measured(measured=f"not measured: {reason}", evidence={"not_measured": reason}, reason=reason)
    declared = _as_run(judged)
    return Measured(
        measured=f"{declared.measured}; no corrected score, since {reason}",
        evidence={**declared.evidence, "no_honest_score": reason},
    )


def _essence(evaluation: Evaluation) -> tuple[object, ...]:
    fits = [(fit.role, fit.method) for fit in evaluation.exposed]
    return evaluation.key, evaluation.kind, evaluation.rows, evaluation.chosen_at, fits
