"""Whether a step or a choice saw the rows that a score treats as new."""

from collections.abc import Sequence

from colsel_lint.code.facts.places import order
from colsel_lint.code.state.journal import Score
from colsel_lint.code.state.rows import TEST, Overlap, Rows, before, includes, last_split, same_source, saw, touches
from colsel_lint.code.state.values import Step, is_spelt_out

MAX_COMPARED = 300  # distinct held-out sets that are searched for an outer score
UNSCORED = "predict"  # the name of a score that is presumed for predictions that leave our sight


class Exposure:
    def __init__(self, scores: Sequence[Score], later_stages: Sequence[Score]) -> None:
        """`later_stages` are the scores of the scripts that read what this one wrote."""
        self._later = set(later_stages)
        held_out = [score for score in (*scores, *later_stages) if score.kind in ("cv", "test") and not score.best_of]
        latest = {(s.rows, s.training.rows, s.nested, s.inferred): s for s in sorted(held_out, key=lambda s: s.time)}
        self._held_out = list(latest.values())[-MAX_COMPARED:]

    def has_outer_score(self, score: Score, later: bool = True) -> bool:
        """Is the same procedure also scored on rows that this score never met?"""
        trained_on = score.training.rows
        for other in reversed(self._held_out):
            if other.nested and score.best_of and same_source(other.rows, score.rows):
                return True
            if (not later or self._may_follow(other, score)) and touches(other.training.rows, trained_on):
                submitted = other.inferred and not same_source(other.rows, score.rows)
                met = max(touches(other.rows, score.rows), touches(other.rows, trained_on))
                # A test after another random split is flawed, but a search's own score is then not the only one.
                tolerated = Overlap.LIKELY if score.best_of and other.kind == "test" else Overlap.NONE
                if not submitted and met <= tolerated:
                    return True
        return False

    def _may_follow(self, other: Score, score: Score) -> bool:
        # A search's winner may be tested before its best score is read.
        return other.may_follow(score) or score.best_of in other.training.tuned or other in self._later

    def of_step(self, step: Step, saw_target: bool, score: Score) -> Overlap:
        if score.kind == "p-values":
            return saw(step.rows, score.rows) if saw_target and step.role in ("select", "score") else Overlap.NONE
        if score.kind == "train":
            return Overlap.NONE
        trained_on = score.training.rows
        if step.role == "resample":
            overlap = touches(step.rows, score.rows)
            return overlap if touches(step.rows, trained_on) else min(overlap, Overlap.LIKELY)
        overlap = saw(rows_behind(step), score.rows)
        if overlap == Overlap.LIKELY:
            split = last_split(step.rows)
            out_of_fold = step.role in ("prepare", "aggregate") and split and split.kind == "fold"
            if step.inferred or out_of_fold or step.role == "lost":
                return Overlap.NONE  # a guess on top of a guess, or the accepted way to encode a column
        if score.name == UNSCORED and not (touches(step.rows, trained_on) or last_split(score.rows)):
            return Overlap.NONE  # new rows, prepared on their own
        if score.best_of and not saw_target and self.has_outer_score(score, later=False):
            return Overlap.NONE
        return overlap

    def winning_choice(self, score: Score, choices: list[Step]) -> Step | None:
        """The comparison, made on the scored rows, that this model won."""
        if score.kind not in ("cv", "test") or score.name == UNSCORED or self.has_outer_score(score):
            return None
        won = [step for step in choices if saw(pool(step.rows), score.rows) == Overlap.SURE]
        return min(won, key=order, default=None)


def of_model(score: Score, was_loaded: bool) -> Overlap:
    """Was the model itself fitted on the rows that were held out for it?"""
    model = score.training.model
    if model is None or score.kind == "p-values" or score.inferred:
        return Overlap.NONE
    if score.kind == "train":
        # Scoring the training rows is no fault. These two look like tests, though: a model that is fitted on the
        # held-out side, and a script that loads a model and scores it on the whole table that it was split from.
        split = last_split(model.rows)
        is_held_out = split and split.kind == "split" and split.side == TEST and includes(model.rows, score.rows)
        is_whole_table = was_loaded and split and not last_split(score.rows) and includes(score.rows, model.rows)
        return Overlap.LIKELY if is_held_out or is_whole_table else Overlap.NONE
    if includes(model.rows, score.rows):
        # Rows from several tables may only be our own summary of a list, or of an unknown function's result.
        return Overlap.SURE if len(model.rows) == 1 else Overlap.LIKELY
    return Overlap.NONE


def saw_target(step: Step, score: Score) -> bool:
    target = score.training.target
    if step.presumed and is_spelt_out(target):
        return target in step.about
    return step.saw_target or target in step.about


def rows_behind(step: Step) -> Rows:
    return pool(step.rows) if step.role == "score" else step.rows


def pool(rows: Rows) -> Rows:
    """All the rows that a held-out fold stands for, since each of them is held out in turn."""
    split = last_split(rows)
    return before(rows, split) if split and split.kind == "fold" and split.side == TEST else rows


def is_coincidence(step: Step, score: Score) -> bool:
    """Is this typed list only the target being dropped, or the columns of a model for another target?"""
    target = score.training.target
    if step.method != "manual":
        return False
    if not is_spelt_out(target):
        return len(step.dropped) == 1 and score.kind != "p-values"
    return step.dropped == {target} or (is_spelt_out(step.target) and step.target != target)
