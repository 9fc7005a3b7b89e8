"""From the journal to a Workflow: which scores are reported, and which fits saw their rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Literal

from colsel_lint.code.journal import Journal, Score
from colsel_lint.code.rows import TEST, Overlap, Rows, before, describe, last_split, same_source, saw, touches
from colsel_lint.code.scoring import from_prediction
from colsel_lint.code.values import Role, Site, Step
from colsel_lint.plan.workflow import Evaluation, Fit
from colsel_lint.result import Location

MAX_EXCERPT = 160
MAX_COMPARED = 300  # distinct held-out sets that are searched for an outer score
MAX_BEHIND = 100  # fits that are judged for each score, the latest first
UNSCORED = "predict"
ROLES: dict[Role, Literal["select", "prepare", "resample", "model"]] = {
    "select": "select",
    "score": "select",
    "prepare": "prepare",
    "aggregate": "prepare",
    "resample": "resample",
    "model": "model",
    "search": "model",
}


class Facts:
    def __init__(self, journal: Journal, shown: str) -> None:
        self.shown = shown
        self.scores = journal.scores + _unscored(journal)
        held_out = [score for score in self.scores if score.kind in ("cv", "test") and not score.best_of]
        latest = {(s.rows, s.trained_on, s.nested, s.inferred): s for s in sorted(held_out, key=lambda s: s.time)}
        self.held_out = list(latest.values())[-MAX_COMPARED:]
        self.fit = cache(self._fit)
        behind = {step for score in self.scores for step, _ in score.fits}
        self.steps = sorted({*journal.steps, *behind}, key=_order)
        self.keys = _keys([*self.steps, *self.scores])

    def fits(self, evaluations: Iterable[Evaluation]) -> tuple[Fit, ...]:
        """Every fit that was traced, whether or not a score depends on it."""
        found = {fit.key: fit for evaluation in evaluations for fit in evaluation.shielded + evaluation.exposed}
        for step in self.steps:
            if step.role in ("select", "prepare", "resample", "model") and not step.inferred:
                found.setdefault(self.keys[step.name, step.site], self.fit(step, step.saw_target, False))
        return tuple(sorted(found.values(), key=lambda fit: (fit.location.cell or 0, fit.location.line, fit.key)))

    def evaluations(self) -> tuple[Evaluation, ...]:
        """One for each place in the code. Of a helper's several runs, each that has something new to tell."""
        found: dict[object, Evaluation] = {}
        for score in sorted(self.scores, key=lambda score: score.time):
            for each in self._evaluations(score):
                found.setdefault((each.key, each.kind, each.exposed, each.chosen_at), each)
        return _one_elimination(list(found.values()))

    def _evaluations(self, score: Score) -> Iterator[Evaluation]:
        steers = score.best_of or score.in_sweep or (score.choice and score.choice.compared)
        if steers and score.kind in ("cv", "test") and self._outer(score, later=True):
            return  # it only makes a choice, which other rows then judge
        exposed: dict[str, Fit] = {}
        shielded: dict[str, Fit] = {}
        choices = [step for step in score.tuned if step.compared and step.role in ("search", "score")]
        behind = {step for step, column in score.fits if not column or column != score.target}
        for step in sorted(behind, key=_order)[-MAX_BEHIND:]:
            saw_target = step.saw_target or score.target in step.about
            if (step.role == "aggregate" and not saw_target) or _is_coincidence(step, score):
                continue
            if step.role == "score" and (score.kind == "test" or (steers and not score.best_of)):
                choices.append(step)
                continue
            overlap = self._exposure(step, saw_target, score)
            fit = self.fit(step, saw_target, score.inferred or overlap == Overlap.LIKELY)
            if overlap and score.kind == "test" and not touches(step.rows, score.trained_on):
                fit = replace(fit, rows="the test rows")
            group = exposed if overlap else shielded
            if fit.key not in group or fit.saw_target:
                group[fit.key] = fit
        evaluation = Evaluation(
            name=score.name,
            kind=score.kind,
            location=self._location(score.site),
            key=self.keys[score.name, score.site],
            basis="inferred" if score.inferred else "code",
            exposed=tuple(exposed.values()),
            shielded=tuple(fit for key, fit in shielded.items() if key not in exposed),
            split=score.style,
            rows=score.rows or None,
        )
        picked = score.best_of or (None if steers else self._picked(score, choices))
        if picked and picked.inferred and not score.inferred:
            yield evaluation  # the doubt about the choice is not a doubt about the fits
            evaluation = replace(evaluation, basis="inferred")
        yield replace(evaluation, candidates=None, chosen_at=self._location(picked.site)) if picked else evaluation

    def _outer(self, score: Score, later: bool) -> bool:
        """Is the same procedure also scored on rows that this score never met?"""
        for other in reversed(self.held_out):
            if other.nested and score.best_of and same_source(other.rows, score.rows):
                return True
            # A search's winner may be tested before its best score is read.
            follows = other.time > score.time or score.best_of in other.tuned
            if (follows or not later) and touches(other.trained_on, score.trained_on):
                submitted = other.inferred and not same_source(other.rows, score.rows)
                met = max(touches(other.rows, score.rows), touches(other.rows, score.trained_on))
                # A test after another random split is flawed, but a search's own score is then not the only one.
                tolerated = Overlap.LIKELY if score.best_of and other.kind == "test" else Overlap.NONE
                if not submitted and met <= tolerated:
                    return True
        return False

    def _exposure(self, step: Step, saw_target: bool, score: Score) -> Overlap:
        if score.kind == "p-values":
            return saw(step.rows, score.rows) if saw_target and step.role in ("select", "score") else Overlap.NONE
        if score.kind == "train":
            return Overlap.NONE
        if step.role == "resample":
            overlap = touches(step.rows, score.rows)
            return overlap if touches(step.rows, score.trained_on) else min(overlap, Overlap.LIKELY)
        overlap = saw(_pool(step.rows) if step.role == "score" else step.rows, score.rows)
        if overlap == Overlap.LIKELY:
            split = last_split(step.rows)
            out_of_fold = step.role in ("prepare", "aggregate") and split and split.kind == "fold"
            if step.inferred or out_of_fold:
                return Overlap.NONE  # a guess on top of a guess, or the accepted way to encode a column
        if score.name == UNSCORED and not (touches(step.rows, score.trained_on) or last_split(score.rows)):
            return Overlap.NONE  # new rows, prepared on their own
        if score.best_of and not saw_target and self._outer(score, later=False):
            return Overlap.NONE
        return overlap

    def _picked(self, score: Score, choices: list[Step]) -> Step | None:
        """The comparison, made on the scored rows, that this model won."""
        if score.kind not in ("cv", "test") or score.name == UNSCORED or self._outer(score, later=True):
            return None
        won = [step for step in choices if saw(_pool(step.rows), score.rows) == Overlap.SURE]
        return min(won, key=_order, default=None)

    def _fit(self, step: Step, saw_target: bool, inferred: bool) -> Fit:
        return Fit(
            name=step.name,
            role=ROLES[step.role],
            saw_target=saw_target,
            rows=describe(_pool(step.rows) if step.role == "score" else step.rows),
            location=self._location(step.site),
            key=self.keys[step.name, step.site],
            basis="inferred" if inferred or step.inferred else "code",
            method="target_encode" if step.role == "aggregate" else step.method,
        )

    def _location(self, site: Site) -> Location:
        line = site.cell.lines[site.line - 1].strip()
        excerpt = line if len(line) <= MAX_EXCERPT else line[: MAX_EXCERPT - 1] + "…"
        return Location(self.shown, site.line, site.cell.number, excerpt=excerpt)


def _pool(rows: Rows) -> Rows:
    """All the rows that a held-out fold stands for, since each of them is held out in turn."""
    split = last_split(rows)
    return before(rows, split) if split and split.kind == "fold" and split.side == TEST else rows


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


def _is_coincidence(step: Step, score: Score) -> bool:
    """Is this typed list only the target being dropped, or the columns of a model for another target?"""
    if step.method != "manual":
        return False
    if not _is_name(score.target):
        return len(step.dropped) == 1 and score.kind != "p-values"
    return step.dropped == {score.target} or (_is_name(step.target) and step.target != score.target)


def _is_name(label: str | None) -> bool:
    return bool(label and not label.startswith("?") and not label.lstrip("-").isdigit())


def _unscored(journal: Journal) -> list[Score]:
    """Predictions for held-out rows that are scored out of our sight: by hand, elsewhere or by a leaderboard."""
    scores = [from_prediction(p, UNSCORED, p.site, p.time) for p in journal.predictions if not p.scored]
    return [replace(score, inferred=True) for score in scores if score.kind != "train"]


def _order(step: Step | Score) -> tuple[int, int, int, str]:
    return step.site.cell.number or 0, step.site.line, step.site.column, step.name


def _keys(events: list[Step | Score]) -> dict[tuple[str, Site], str]:
    """Names that survive edits elsewhere: the function, the step, and which of its kind it is there."""
    keys: dict[tuple[str, Site], str] = {}
    seen: Counter[tuple[str, str]] = Counter()
    lines = set()
    for event in sorted(events, key=_order):
        site, kind = event.site, (event.site.scope, event.name)
        if (kind, site.cell, site.line) not in lines:
            lines.add((kind, site.cell, site.line))
            seen[kind] += 1
        keys[event.name, site] = f"{site.scope}:{event.name}:{seen[kind]}"
    return keys
