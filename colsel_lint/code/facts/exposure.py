"""Whether a step or a choice saw the rows that a score treats as new."""

from collections.abc import Iterable, Sequence

from colsel_lint.code.facts.places import order
from colsel_lint.code.state.journal import Score
from colsel_lint.code.state.loops import is_fitted_per_file
from colsel_lint.code.state.rows import TEST, Overlap, Rows, before, includes, last_split, same_source, saw, touches
from colsel_lint.code.state.traced_values import TracedStep, is_spelt_out

MAX_COMPARED = 300  # distinct held-out sets that are searched for an outer score


class HeldOutScores:
    """The held-out scores of one run, and of the later stages that read what it wrote."""

    def __init__(self, scores: Sequence[Score], later_stages: Sequence[Score]) -> None:
        self._of_later_stages = set(later_stages)
        held_out = [score for score in (*scores, *later_stages) if score.is_held_out and not score.best_of]
        held_out.sort(key=lambda score: score.time)
        latest = {(score.rows, score.training.rows, score.nested, score.inferred): score for score in held_out}
        self._distinct = list(latest.values())[-MAX_COMPARED:]
        self._tested_searches = {search for score in held_out for search in _searches_tested_by(score)}

    def has_outer_score(self, score: Score, must_follow: bool = True) -> bool:
        """Whether the same procedure is also scored on rows that this score never met."""
        if score.best_of in self._tested_searches:
            return True
        for other in reversed(self._distinct):
            if other.nested and score.best_of and same_source(other.rows, score.rows):
                return True
            if (not must_follow or self._may_follow(other, score)) and _is_outer(other, score):
                return True
        return False

    def _may_follow(self, other: Score, score: Score) -> bool:
        # A search's winner may be tested before its best score is read.
        return other.may_follow(score) or score.best_of in other.training.tuned or other in self._of_later_stages

    def overlap(self, step: TracedStep, saw_target: bool, score: Score) -> Overlap:
        """How surely the step saw the rows that the score treats as new."""
        if score.kind == "p-values":
            return saw(step.rows, score.rows) if saw_target and step.role in ("select", "score") else Overlap.NONE
        if score.kind == "train":
            return Overlap.NONE
        if step.role == "resample":
            return _overlap_of_resampling(step, score)
        overlap = saw(rows_behind(step), score.rows)
        if overlap == Overlap.LIKELY and (step.inferred or step.role == "lost" or _is_out_of_fold(step)):
            return Overlap.NONE  # a guess on top of a guess, or the accepted way to encode a column
        if score.unseen and not touches(step.rows, score.training.rows) and not last_split(score.rows):
            return Overlap.NONE  # new rows, prepared on their own
        if not saw_target and is_fitted_per_file(step, score.time) and not _is_split_by_row(score):
            return Overlap.NONE
        if score.best_of and not saw_target and self.has_outer_score(score, must_follow=False):
            return Overlap.NONE
        return overlap

    def winning_choice(self, score: Score, choices: list[TracedStep]) -> TracedStep | None:
        """The comparison, made on the scored rows, that this model won."""
        if not score.is_held_out or score.unseen or self.has_outer_score(score):
            return None
        if score.kind == "cv":  # a winner that is tested may well be cross-validated too
            choices = [step for step in choices if step not in self._tested_searches]
        on_scored_rows = [step for step in choices if saw(_all_folds(step.rows), score.rows) == Overlap.SURE]
        return min(on_scored_rows, key=order, default=None)


def is_tested_elsewhere(score: Score, of_other_scripts: Iterable[Score]) -> bool:
    """Whether another script tests a model of the searched class, whose settings were presumably typed in."""
    for other in of_other_scripts:
        is_test = other.kind == "test" and not (other.best_of or other.unseen)
        if is_test and other.training.model_names & score.training.model_names and _is_outer(other, score):
            return True
    return False


def _is_split_by_row(score: Score) -> bool:
    """Whether rows that belong together may lie on both sides. Groups and masks are taken to keep them together."""
    own_cuts = {each for part in score.rows for each in part.cuts}.difference(
        *(part.cuts for part in score.training.rows)
    )
    is_by_row = any(each.style in ("random", "time") for each in own_cuts)
    return is_by_row and score.style != "group" and same_source(score.rows, score.training.rows)


def _searches_tested_by(score: Score) -> list[TracedStep]:
    """The searches that picked this score's model on other rows than it scores."""
    if score.kind != "test" or score.unseen:
        return []
    searches = [step for step in score.training.tuned if step.role == "search"]
    return [step for step in searches if not touches(_all_folds(step.rows), score.rows)]


def _is_outer(outer: Score, inner: Score) -> bool:
    trained_on = inner.training.rows
    is_submission = outer.inferred and not same_source(outer.rows, inner.rows)
    if is_submission or not touches(outer.training.rows, trained_on):
        return False
    overlap = max(touches(outer.rows, inner.rows), touches(outer.rows, trained_on))
    # A test after another random split is flawed, but a search's own score is then not the only one.
    tolerated = Overlap.LIKELY if inner.best_of and outer.kind == "test" else Overlap.NONE
    return overlap <= tolerated


def _overlap_of_resampling(step: TracedStep, score: Score) -> Overlap:
    if step.undersamples and (score.ignores_class_mix or score.unseen):
        return Overlap.NONE
    if step.copies and not (_is_split_by_row(score) and touches(step.rows, score.training.rows)):
        return Overlap.NONE
    overlap = touches(step.rows, score.rows)
    # Copies that stay among the scored rows bias the score less surely than those that reach the training rows.
    return overlap if touches(step.rows, score.training.rows) else min(overlap, Overlap.LIKELY)


def _is_out_of_fold(step: TracedStep) -> bool:
    split = last_split(step.rows)
    return step.role in ("prepare", "aggregate") and split is not None and split.kind == "fold"


def model_overlap(score: Score, was_loaded: bool) -> Overlap:
    """How surely the model itself was fitted on the rows that were held out for it."""
    model = score.training.model
    if model is None or score.kind == "p-values" or score.inferred:
        return Overlap.NONE
    if score.kind == "train":
        return Overlap.LIKELY if _is_meant_as_test(score, model, was_loaded) else Overlap.NONE
    if includes(model.rows, score.rows):
        # Rows from several tables may only be our own summary of a list, or of an unknown function's result.
        return Overlap.SURE if len(model.rows) == 1 else Overlap.LIKELY
    return Overlap.NONE


def _is_meant_as_test(score: Score, model: TracedStep, was_loaded: bool) -> bool:
    """Scoring the training rows is no fault, but two such scores look like tests.

    One is of a model that was fitted on the held-out side. The other is of a model that is loaded from a file, and
    scored on the whole table that its training rows were split from.
    """
    split = last_split(model.rows)
    if split is None:
        return False
    if split.kind == "split" and split.side == TEST and includes(model.rows, score.rows):
        return True
    return was_loaded and not last_split(score.rows) and includes(score.rows, model.rows)


def saw_target(step: TracedStep, score: Score) -> bool:
    target = score.training.target
    if step.presumed and is_spelt_out(target):
        return target in step.about
    return step.saw_target or target in step.about


def rows_behind(step: TracedStep) -> Rows:
    return _all_folds(step.rows) if step.role == "score" else step.rows


def _all_folds(rows: Rows) -> Rows:
    """All the rows that a held-out fold stands for, since each of them is held out in turn."""
    split = last_split(rows)
    return before(rows, split) if split and split.kind == "fold" and split.side == TEST else rows


def is_coincidence(step: TracedStep, score: Score) -> bool:
    """Whether a typed list only drops the target, or follows a model of another target."""
    target = score.training.target
    if step.method != "manual":
        return False
    if not is_spelt_out(target):
        return len(step.dropped) == 1 and score.kind != "p-values"
    return step.dropped == {target} or (is_spelt_out(step.target) and step.target != target)
