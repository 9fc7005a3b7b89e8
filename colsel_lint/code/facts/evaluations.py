"""From journals to the facts of a Workflow: which scores are reported, and which fits saw their rows."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from colsel_lint.code.facts import exposure, time_series
from colsel_lint.code.facts.exposure import HeldOutScores
from colsel_lint.code.facts.places import Places, order
from colsel_lint.code.operations.scoring import from_prediction
from colsel_lint.code.operations.typed_lists import is_elimination_round
from colsel_lint.code.state.journal import Journal, Score
from colsel_lint.code.state.loops import is_fitted_per_file
from colsel_lint.code.state.rows import Overlap, describe, last_split, touches
from colsel_lint.code.state.traced_values import Role, TracedStep
from colsel_lint.plan.workflow import TEST_ROWS, Evaluation, Fit

MAX_FITS_PER_SCORE = 100  # of those behind a score, the last ones in the code are judged
_FIT_ROLES: dict[Role, Literal["select", "prepare", "resample", "model"]] = {
    "select": "select",
    "score": "select",
    "prepare": "prepare",
    "aggregate": "prepare",
    "lost": "prepare",
    "resample": "resample",
    "model": "model",
}


def all_scores(journal: Journal) -> list[Score]:
    """The scores, with one for each prediction of held-out rows that is scored elsewhere, as by a leaderboard."""
    unscored = [
        from_prediction(each, "predict", each.site, each.time) for each in journal.predictions if not each.scored
    ]
    return journal.scores + [replace(score, inferred=True, unseen=True) for score in unscored if score.kind != "train"]


class Facts:
    """The fits and evaluations of one script, which was followed once for each way through it."""

    def __init__(
        self,
        script: Path,
        journals: Sequence[Journal],
        later_stages: Sequence[Score],
        other_scripts: Callable[[], Iterable[Score]],
        show: Callable[[Path], str],
    ) -> None:
        self._other_scripts = other_scripts
        runs = [(journal, all_scores(journal)) for journal in journals]
        scores = [score for _, run_scores in runs for score in run_scores]
        steps = {step for journal in journals for step in journal.steps}
        steps.update(step for score in scores for step, _ in score.fits)
        models = {score.training.model for score in scores if score.training.model}
        self.places = Places(script, show, [*steps, *models, *scores])
        self._lost: dict[str, None] = {}
        self._elimination_rounds: set[str] = set()  # the keys of those fits

        distinct: dict[Evaluation, Evaluation] = {}
        for journal, run_scores in runs:
            held_out = HeldOutScores(run_scores, later_stages)
            for score in sorted(run_scores, key=lambda score: score.time):
                # A helper that is called many times gives one evaluation for each call that has something new to say.
                for evaluation in self._evaluations(score, held_out, journal):
                    distinct.setdefault(replace(evaluation, shielded=()), evaluation)
            for step in sorted(journal.lost, key=order):
                self._note_lost(step)
        self.evaluations = self._with_last_round_only(list(distinct.values()))
        self.fits = self._fits(steps)
        self.lost = tuple(self._lost)

    def _fits(self, steps: set[TracedStep]) -> tuple[Fit, ...]:
        """Every fit that was traced, whether or not a score depends on it."""
        fits = {fit.key: fit for evaluation in self.evaluations for fit in evaluation.shielded + evaluation.exposed}
        sure = [
            step for step in steps if step.role in _FIT_ROLES.values() and not (step.inferred or step.only_if_target)
        ]
        for step in sorted(sure, key=lambda step: (order(step), describe(step.rows))):
            if self.places.key(step) not in fits:
                fits[self.places.key(step)] = self._fit(step, step.saw_target, inferred=False)
        return tuple(sorted(fits.values(), key=_place_in_code))

    def _evaluations(self, score: Score, held_out: HeldOutScores, journal: Journal) -> Iterator[Evaluation]:
        # Such a score only makes a choice, which other rows then judge. But those of models are also read side by side.
        only_steers = _is_compared(score) and score.is_held_out and held_out.has_outer_score(score)
        if only_steers and not (score.in_model_loop and score.kind == "cv" and not score.best_of):
            return
        steps, choices = _steps_and_choices(score, self._steps_behind(score))
        if only_steers:
            steps = [step for step in steps if step.role != "lost" and exposure.saw_target(step, score)]
        winner = score.best_of or held_out.winning_choice(score, choices)
        if score.best_of and exposure.is_tested_elsewhere(score, self._other_scripts()):
            winner = None
        exposed, shielded = self._judge_steps(steps, score, held_out, journal)
        if only_steers and not exposed:
            return
        exposed += self._exposed_model(score, exposed, winner, journal)
        unit_order = time_series.unit_order(score, self.places)
        evaluation = Evaluation(
            name=score.name,
            kind=score.kind,
            location=self.places.location(score.site),
            key=self.places.key(score),
            basis="inferred" if score.inferred or only_steers else "code",
            exposed=exposed,
            shielded=shielded,
            split="time" if unit_order else score.style,
            rows=score.rows or None,
            target_features=time_series.target_features(score, self.places),
            shuffled=time_series.is_shuffled(score),
            unit_order=unit_order,
            ignored_groups=score.ignored_groups and self.places.location(score.ignored_groups),
        )
        if winner is None:
            yield evaluation
            return
        if winner.inferred and not score.inferred:
            yield evaluation  # the doubt about the choice is not a doubt about the fits
            evaluation = replace(evaluation, basis="inferred")
        yield replace(evaluation, candidates=None, chosen_at=self.places.location(winner.site))

    def _steps_behind(self, score: Score) -> list[TracedStep]:
        """A step that touched only the target's own column shaped no feature, and is not among them."""
        target = score.training.target
        steps = {step for step, column in score.fits if step.role in _FIT_ROLES and (not column or column != target)}
        in_order = sorted(steps, key=order)
        if len(in_order) > MAX_FITS_PER_SCORE:  # the passes of a loop repeat one step
            in_order = list({_identity(step): step for step in in_order}.values())
        if len(in_order) > MAX_FITS_PER_SCORE and score.kind != "train":
            self._note_unjudged(in_order[0], score)
        return [step for step in in_order[-MAX_FITS_PER_SCORE:] if not exposure.is_coincidence(step, score)]

    def _note_unjudged(self, first: TracedStep, score: Score) -> None:
        start, end = self.places.location(first.site), self.places.location(score.site)
        reason = f"more than {MAX_FITS_PER_SCORE} fits lie behind {score.name} ({end})"
        self._lost[f"{reason}, so the first ones, from {start} on, could not be followed"] = None

    def _judge_steps(
        self, steps: list[TracedStep], score: Score, held_out: HeldOutScores, journal: Journal
    ) -> tuple[tuple[Fit, ...], tuple[Fit, ...]]:
        """The fits that saw the scored rows, and those that did not."""
        exposed: dict[str, Fit] = {}
        shielded: dict[str, Fit] = {}
        for step in _without_priors(steps, score.training.target):
            saw_target = exposure.saw_target(step, score)
            overlap = held_out.overlap(step, saw_target, score)
            if step.role == "lost" and not (saw_target and overlap):
                may_hide_a_leak = overlap or not step.rows or score.kind == "p-values"
                if may_hide_a_leak and score.kind != "train":
                    self._note_lost(step)
                continue
            if (step.role == "aggregate" or step.only_if_target) and not saw_target:
                continue
            fit = self._fit_on_route(step, saw_target, score.inferred or overlap == Overlap.LIKELY, score, journal)
            if overlap and score.kind == "test" and not touches(step.rows, score.training.rows):
                fit = replace(fit, rows=TEST_ROWS)
            elif overlap and is_fitted_per_file(step, score.time):
                fit = replace(fit, rows="all rows of each file")
            if is_elimination_round(step):
                self._elimination_rounds.add(fit.key)
            fits = exposed if overlap else shielded
            if fit.key not in fits or fit.saw_target:
                fits[fit.key] = fit
        if any(map(_is_leaking_resampler, exposed.values())):  # that finding covers a changed mix of classes too
            exposed = {key: fit for key, fit in exposed.items() if not fit.undersamples}
        return tuple(exposed.values()), tuple(fit for key, fit in shielded.items() if key not in exposed)

    def _exposed_model(
        self, score: Score, exposed: Sequence[Fit], winner: TracedStep | None, journal: Journal
    ) -> tuple[Fit, ...]:
        """The model, if it saw the scored rows, unless a search or a resampling of all rows is the cause."""
        model = score.training.model
        if model is None or (winner and winner.site == model.site):
            return ()
        if any(map(_is_leaking_resampler, exposed)):
            return ()
        overlap = exposure.model_overlap(score, was_loaded=model in journal.disk.hops)
        return (self._fit_on_route(model, True, overlap == Overlap.LIKELY, score, journal),) if overlap else ()

    def _with_last_round_only(self, evaluations: list[Evaluation]) -> tuple[Evaluation, ...]:
        """Each round of an elimination by hand types another list, but all the rounds are one fault."""
        rounds = self._elimination_rounds
        last_round = {each.kind: fit for each in evaluations for fit in each.exposed if fit.key in rounds}

        def without_earlier_rounds(evaluation: Evaluation) -> Evaluation:
            kept = [fit for fit in evaluation.exposed if fit.key not in rounds or fit == last_round[evaluation.kind]]
            return replace(evaluation, exposed=tuple(kept))

        return tuple(map(without_earlier_rounds, evaluations) if rounds else evaluations)

    def _note_lost(self, step: TracedStep) -> None:
        place = self.places.location(step.site)
        self._lost[f"the data pass through {step.name} ({place}), which could not be followed"] = None

    def _fit_on_route(self, step: TracedStep, saw_target: bool, inferred: bool, score: Score, journal: Journal) -> Fit:
        fit = self._fit(step, saw_target, inferred)
        via = self.places.via(step.site, journal.disk.hops.get(step, ()), score.site)
        return replace(fit, via=via) if via else fit

    def _fit(self, step: TracedStep, saw_target: bool, inferred: bool) -> Fit:
        return Fit(
            name=step.name,
            role=_FIT_ROLES[step.role],
            saw_target=saw_target,
            rows=describe(exposure.rows_behind(step)),
            location=self.places.location(step.site),
            key=self.places.key(step),
            basis="inferred" if inferred or step.inferred or step.role == "lost" else "code",
            method="target_encode" if step.role == "aggregate" else step.method,
            undersamples=step.undersamples,
            copies=step.copies,
        )


def _is_leaking_resampler(fit: Fit) -> bool:
    return fit.role == "resample" and not fit.undersamples


def _is_compared(score: Score) -> bool:
    """Whether it is one of several scores among which something is picked."""
    return bool(score.best_of or score.in_sweep or (score.choice and score.choice.compared))


def _steps_and_choices(score: Score, behind: list[TracedStep]) -> tuple[list[TracedStep], list[TracedStep]]:
    """The steps that shaped the features, and the comparisons of scores that picked the model."""
    is_compared = _is_compared(score)
    steps = []
    # A setting that merely fits the training rows best was not picked for a lucky held-out score.
    tuned = [step for step in score.training.tuned if step.compared and not step.in_sample]
    choices = [step for step in tuned if step.role in ("search", "score")]
    for step in behind:
        split = last_split(step.rows)
        # Columns that cross-validation picked are a selection. Those that a test score picked reuse the test rows.
        reuses_test_rows = score.kind == "test" and not (split and split.kind == "fold" and not is_compared)
        if step.role == "score" and (reuses_test_rows or (is_compared and not score.best_of)):
            choices.append(step)
        else:
            steps.append(step)
    if is_compared:  # only a finished search can have picked the model of a score that is still being compared
        choices = [step for step in choices if step.role == "search" and not step.inferred]
    return steps, choices


def _identity(step: TracedStep) -> Hashable:
    return order(step), step.role, step.rows, step.saw_target, step.inferred, step.about, step.column


def _without_priors(steps: list[TracedStep], target: str | None) -> list[TracedStep]:
    """The target's overall mean, in a smoothed encoding by its means in groups, is part of that encoding."""
    if not any(step.role == "aggregate" and target in step.about for step in steps):
        return steps
    return [step for step in steps if step.role != "prepare" or step.column != target or step.column is None]


def _place_in_code(fit: Fit) -> tuple[str, int, int, str]:
    return fit.location.path, fit.location.cell or 0, fit.location.line, fit.key
