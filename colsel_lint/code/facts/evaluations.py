"""From journals to the facts of a Workflow: which scores are reported, and which fits saw their rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from colsel_lint.code.facts import exposure
from colsel_lint.code.facts.exposure import UNSCORED, Exposure
from colsel_lint.code.facts.places import Places, order
from colsel_lint.code.operations.derived import FORMULA
from colsel_lint.code.operations.scoring import from_prediction
from colsel_lint.code.state.journal import Journal, Score
from colsel_lint.code.state.rows import Overlap, describe, last_split, touches
from colsel_lint.code.state.values import Role, Step, is_spelt_out
from colsel_lint.plan.workflow import Evaluation, Fit, TargetFeature

MAX_BEHIND = 100  # fits that are judged for each score, the latest first
ROLES: dict[Role, Literal["select", "prepare", "resample", "model"]] = {
    "select": "select",
    "score": "select",
    "prepare": "prepare",
    "aggregate": "prepare",
    "lost": "prepare",
    "resample": "resample",
    "model": "model",
}


def all_scores(journal: Journal) -> list[Score]:
    """With the predictions for held-out rows that are scored out of our sight: elsewhere, or by a leaderboard."""
    unscored = [from_prediction(p, UNSCORED, p.site, p.time) for p in journal.predictions if not p.scored]
    return journal.scores + [replace(score, inferred=True) for score in unscored if score.kind != "train"]


class Facts:
    """Of one script, which was followed once for each way through it."""

    def __init__(
        self, script: Path, journals: Sequence[Journal], later_stages: Sequence[Score], show: Callable[[Path], str]
    ) -> None:
        runs = [(journal, all_scores(journal)) for journal in journals]
        scores = [score for _, each in runs for score in each]
        behind = {step for score in scores for step, _ in score.fits}
        behind |= {score.training.model for score in scores if score.training.model}
        learnt = {step for journal in journals for step in journal.steps}
        self.places = Places(script, show, [*learnt, *behind, *scores])
        self._lost: dict[str, None] = {}
        found: dict[object, Evaluation] = {}
        for journal, each in runs:
            judge = Exposure(each, later_stages)
            for score in sorted(each, key=lambda score: score.time):
                # One for each place in the code. Of a helper's several runs, each that has something new to tell.
                for evaluation in self._evaluations(score, judge, journal):
                    found.setdefault(replace(evaluation, shielded=()), evaluation)
            for step in journal.lost:
                self._note_lost(step)
        self.evaluations = _one_elimination(list(found.values()))
        self.fits = self._fits(learnt | {step for step in behind if step.role != "model"})
        self.lost = tuple(self._lost)

    def _fits(self, steps: set[Step]) -> tuple[Fit, ...]:
        """Every fit that was traced, whether or not a score depends on it."""
        found = {fit.key: fit for evaluation in self.evaluations for fit in evaluation.shielded + evaluation.exposed}
        for step in sorted(steps, key=lambda step: (order(step), describe(step.rows))):
            is_fit = step.role in ("select", "prepare", "resample", "model") and not (
                step.inferred or step.only_if_target
            )
            if is_fit and self.places.key(step) not in found:
                found[self.places.key(step)] = self._fit(step, step.saw_target, False)
        return tuple(
            sorted(found.values(), key=lambda f: (f.location.path, f.location.cell or 0, f.location.line, f.key))
        )

    def _evaluations(self, score: Score, judge: Exposure, journal: Journal) -> Iterator[Evaluation]:
        steers = bool(score.best_of or score.in_sweep or (score.choice and score.choice.compared))
        if steers and score.kind in ("cv", "test") and judge.has_outer_score(score):
            return  # it only makes a choice, which other rows then judge
        choices = [step for step in score.training.tuned if step.compared and step.role in ("search", "score")]
        steps: list[Step] = []
        for step in _steps_behind(score):
            is_choice = step.role == "score" and (score.kind == "test" or (steers and not score.best_of))
            (choices if is_choice else steps).append(step)
        if steers:  # it is one of the scores that are compared, so only a finished search can have picked its model
            choices = [step for step in choices if step.role == "search" and not step.inferred]
        picked = score.best_of or judge.winning_choice(score, choices)
        exposed, shielded = self._judge_steps(steps, score, judge, journal)
        model = score.training.model
        # A search or a resampling of all rows is one fault, which already names the cause.
        is_named = any(fit.role == "resample" for fit in exposed) or (picked and model and picked.site == model.site)
        if model and not is_named and (overlap := exposure.of_model(score, model in journal.disk.hops)):
            exposed += (self._on_route(model, True, overlap == Overlap.LIKELY, score, journal),)
        split = last_split(score.rows)
        evaluation = Evaluation(
            name=score.name,
            kind=score.kind,
            location=self.places.location(score.site),
            key=self.places.key(score),
            basis="inferred" if score.inferred else "code",
            exposed=exposed,
            shielded=shielded,
            split=score.style,
            rows=score.rows or None,
            target_features=self._target_features(score),
            shuffled=bool(split and split.shuffled),
            ignored_groups=score.ignored_groups and self.places.location(score.ignored_groups),
        )
        if picked and picked.inferred and not score.inferred:
            yield evaluation  # the doubt about the choice is not a doubt about the fits
            evaluation = replace(evaluation, basis="inferred")
        yield (
            replace(evaluation, candidates=None, chosen_at=self.places.location(picked.site)) if picked else evaluation
        )

    def _judge_steps(
        self, steps: list[Step], score: Score, judge: Exposure, journal: Journal
    ) -> tuple[tuple[Fit, ...], tuple[Fit, ...]]:
        """The fits that saw the scored rows, and those that did not."""
        exposed: dict[str, Fit] = {}
        shielded: dict[str, Fit] = {}
        for step in steps:
            saw_target = exposure.saw_target(step, score)
            overlap = judge.of_step(step, saw_target, score)
            if step.role == "lost" and not (saw_target and overlap):
                if score.kind != "train" and (overlap or not step.rows or score.kind == "p-values"):
                    self._note_lost(step)
                continue
            if (step.role == "aggregate" or step.only_if_target) and not saw_target:
                continue
            fit = self._on_route(step, saw_target, score.inferred or overlap == Overlap.LIKELY, score, journal)
            if overlap and score.kind == "test" and not touches(step.rows, score.training.rows):
                fit = replace(fit, rows="the test rows")
            group = exposed if overlap else shielded
            if fit.key not in group or fit.saw_target:
                group[fit.key] = fit
        return tuple(exposed.values()), tuple(fit for key, fit in shielded.items() if key not in exposed)

    def _note_lost(self, step: Step) -> None:
        place = self.places.location(step.site)
        self._lost[f"the data pass through {step.name} ({place}), which could not be followed"] = None

    def _target_features(self, score: Score) -> tuple[TargetFeature, ...]:
        target = score.training.target
        about_target = [(step, column) for step, column in score.fits if target in step.about and column != target]
        encoded = {column for step, column in about_target if step.role == "aggregate"}
        features: dict[tuple[str, str], TargetFeature] = {}
        for step, column in sorted(about_target, key=lambda fit: (order(fit[0]), fit[1] or "", fit[0].inferred)):
            # A formula in a column that is an encoding of the target is part of that fit, and is judged with it.
            if step.role == "derive" and not (step.name == FORMULA and (column is None or column in encoded)):
                feature = TargetFeature(
                    column=column if is_spelt_out(column) else None,
                    operation=step.name,
                    reads=step.reads,
                    location=self.places.location(step.site),
                    key=self.places.key(step),
                    basis="inferred" if step.inferred else "code",
                    across_rows=step.reads == "later" or step.name.endswith("()"),
                )
                features.setdefault((column or feature.key, feature.reads), feature)
        return tuple(features.values())

    def _on_route(self, step: Step, saw_target: bool, inferred: bool, score: Score, journal: Journal) -> Fit:
        via = self.places.via(step.site, journal.disk.hops.get(step, ()), score.site)
        return replace(self._fit(step, saw_target, inferred), via=via)

    def _fit(self, step: Step, saw_target: bool, inferred: bool) -> Fit:
        return Fit(
            name=step.name,
            role=ROLES[step.role],
            saw_target=saw_target,
            rows=describe(exposure.rows_behind(step)),
            location=self.places.location(step.site),
            key=self.places.key(step),
            basis="inferred" if inferred or step.inferred or step.role == "lost" else "code",
            method="target_encode" if step.role == "aggregate" else step.method,
        )


def _steps_behind(score: Score) -> list[Step]:
    """Those that shaped the features. One that touched only the target's own column is not among them."""
    target = score.training.target
    steps = {step for step, column in score.fits if step.role in ROLES and (not column or column != target)}
    return [step for step in sorted(steps, key=order)[-MAX_BEHIND:] if not exposure.is_coincidence(step, score)]


def _one_elimination(evaluations: list[Evaluation]) -> tuple[Evaluation, ...]:
    """Each round of an elimination by hand types another list, but it is one fault: the last round speaks."""

    def is_round(fit: Fit) -> bool:
        return fit.method == "manual" and fit.name.endswith("p-values")

    for kind in ("p-values", "test", "cv"):
        rounds = [fit for each in evaluations if each.kind == kind for fit in each.exposed if is_round(fit)]
        for position, each in enumerate(evaluations):
            if each.kind == kind and rounds:
                kept = tuple(fit for fit in each.exposed if not is_round(fit) or fit == rounds[-1])
                evaluations[position] = replace(each, exposed=kept)
    return tuple(evaluations)
