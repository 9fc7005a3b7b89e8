"""From the journal to a Workflow: which scores are reported, and which fits saw their rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from colsel_lint.code.journal import Journal, Score
from colsel_lint.code.rows import Overlap, describe, last_split, same_source, saw, touches
from colsel_lint.code.scoring import from_prediction
from colsel_lint.code.values import Site, Step
from colsel_lint.plan.workflow import Evaluation, Fit
from colsel_lint.result import Location

MAX_EXCERPT = 160
UNSCORED = "predict"


class Facts:
    def __init__(self, journal: Journal, shown: str) -> None:
        self.shown = shown
        self.scores = journal.scores + _unscored(journal)
        self.held_out = [score for score in self.scores if score.kind in ("cv", "test") and not score.best_of]
        behind = {step for score in self.scores for step, _ in score.fits}
        self.steps = sorted({*journal.steps, *behind}, key=_order)
        self.keys = _keys([*self.steps, *self.scores])

    def fits(self, evaluations: Iterable[Evaluation]) -> tuple[Fit, ...]:
        """Every fit that was traced, whether or not a score depends on it."""
        found = {fit.key: fit for evaluation in evaluations for fit in evaluation.shielded + evaluation.exposed}
        for step in self.steps:
            if step.role not in ("aggregate", "score") and not step.inferred:
                found.setdefault(self.keys[step.name, step.site], self._fit(step, step.saw_target, False))
        return tuple(sorted(found.values(), key=lambda fit: (fit.location.cell or 0, fit.location.line, fit.key)))

    def evaluations(self) -> tuple[Evaluation, ...]:
        """One for each place in the code. Of a helper's several runs, each that has something new to tell."""
        found: dict[object, Evaluation] = {}
        for score in sorted(self.scores, key=lambda score: score.time):
            evaluation = self._evaluation(score)
            if evaluation:
                found.setdefault(
                    (evaluation.key, evaluation.kind, evaluation.exposed, evaluation.chosen_at), evaluation
                )
        return tuple(found.values())

    def _evaluation(self, score: Score) -> Evaluation | None:
        chose = score.best_of or score.in_sweep or (score.choice and score.choice.compared)
        if chose and score.kind in ("cv", "test") and self._outer(score, later=True):
            return None  # it only steers a choice, which other rows then judge
        exposed: dict[str, Fit] = {}
        shielded: dict[str, Fit] = {}
        choices = [step for step in score.tuned if step.compared and step.role in ("search", "score")]
        for step in sorted({step for step, column in score.fits if not column or column != score.target}, key=_order):
            saw_target = step.saw_target or score.target in step.about
            if (step.role == "aggregate" and not saw_target) or (step.dropped and _is_target(step, score)):
                continue
            if step.role == "score" and (step.site == score.site or score.kind == "test"):
                choices.append(step)
                continue
            overlap = self._exposure(step, saw_target, score)
            fit = self._fit(step, saw_target, score.inferred or overlap == Overlap.LIKELY)
            group = exposed if overlap else shielded
            if fit.key not in group or fit.saw_target:
                group[fit.key] = fit
        picked = score.best_of or self._picked(score, choices)
        return Evaluation(
            name=score.name,
            kind=score.kind,
            location=self._location(score.site),
            key=self.keys[score.name, score.site],
            basis="inferred" if score.inferred or (picked and picked.inferred and not exposed) else "code",
            exposed=tuple(exposed.values()),
            shielded=tuple(fit for key, fit in shielded.items() if key not in exposed),
            candidates=None if picked else 1,
            chosen_at=self._location(picked.site) if picked else None,
            split=score.style,
        )

    def _outer(self, score: Score, later: bool) -> bool:
        """Is the same procedure also scored on rows that this score never met?"""
        for other in self.held_out:
            if other.nested and same_source(other.rows, score.rows):
                return bool(score.best_of)
            if (other.time > score.time or not later) and touches(other.trained_on, score.trained_on):
                submitted = other.inferred and not same_source(other.rows, score.rows)
                if not submitted and not touches(other.rows, score.rows) and not touches(other.rows, score.trained_on):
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
        overlap = saw(step.rows, score.rows)
        if step.inferred and overlap == Overlap.LIKELY:
            return Overlap.NONE  # a guess on top of a guess
        if score.name == UNSCORED and not (touches(step.rows, score.trained_on) or last_split(score.rows)):
            return Overlap.NONE  # new rows, prepared on their own
        if score.best_of and not saw_target and self._outer(score, later=False):
            return Overlap.NONE
        return overlap

    def _picked(self, score: Score, choices: list[Step]) -> Step | None:
        """The comparison, made on the scored rows, that this model won."""
        if score.kind not in ("cv", "test") or score.name == UNSCORED or self._outer(score, later=True):
            return None
        won = [step for step in choices if step.site != score.site and saw(step.rows, score.rows) == Overlap.SURE]
        if score.kind == "cv":
            won += [
                step for step in choices if step.role == "score" and step.site != score.site and _same_pool(step, score)
            ]
        return min(won, key=_order, default=None)

    def _fit(self, step: Step, saw_target: bool, inferred: bool) -> Fit:
        roles = {"select": "select", "score": "select", "resample": "resample", "model": "model"}
        return Fit(
            name=step.name,
            role=roles.get(step.role, "prepare"),  # type: ignore[arg-type]
            saw_target=saw_target,
            rows=describe(step.rows),
            location=self._location(step.site),
            key=self.keys[step.name, step.site],
            basis="inferred" if inferred or step.inferred else "code",
            method="target_encode" if step.role == "aggregate" else step.method,
        )

    def _location(self, site: Site) -> Location:
        line = site.cell.lines[site.line - 1].strip()
        excerpt = line if len(line) <= MAX_EXCERPT else line[: MAX_EXCERPT - 1] + "…"
        return Location(self.shown, site.line, site.cell.number, excerpt=excerpt)


def _same_pool(step: Step, score: Score) -> bool:
    """Were both cross-validated on the same rows?"""
    return [(part.source, part.cuts[:-1]) for part in step.rows] == [(p.source, p.cuts[:-1]) for p in score.rows]


def _is_target(step: Step, score: Score) -> bool:
    """Did this typed drop remove only the target?"""
    named = score.target and not score.target.lstrip("-").isdigit() and not score.target.startswith("?")
    return step.dropped <= {score.target} if named else len(step.dropped) == 1 and score.kind != "p-values"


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
    for event in sorted(events, key=_order):
        if (event.name, event.site) not in keys:
            seen[event.site.scope, event.name] += 1
            keys[event.name, event.site] = f"{event.site.scope}:{event.name}:{seen[event.site.scope, event.name]}"
    return keys
