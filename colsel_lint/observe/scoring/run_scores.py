"""The scores of a run, each with its folds: one for a test set, and several for a loop or a cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_sets import RowIds, is_subset, set_key
from colsel_lint.observe.recording.call_sites import Site
from colsel_lint.observe.recording.recorded_calls import (
    DrawnSplit,
    FitCall,
    MetricCall,
    PredictCall,
    RecordedCall,
    ValidationCall,
)
from colsel_lint.observe.recording.snapshot import Snapshot
from colsel_lint.observe.scoring.metric_pairing import Pairing
from colsel_lint.observe.scoring.postprocessing import Postprocessing

# The metric that stands for a report or a curve.
_METRIC_OF_SUMMARY = {
    "classification_report": "accuracy_score",
    "confusion_matrix": "accuracy_score",
    "roc_curve": "roc_auc_score",
    "precision_recall_curve": "average_precision_score",
}
_PARAMS_THAT_VARY_BY_FOLD = ("random_state", "seed", "random_seed", "scale_pos_weight")


@dataclass(frozen=True, eq=False)
class Fold:
    model: FitCall
    train: RowIds  # empty if the folds were not seen
    test: RowIds
    scored: Snapshot | None = None  # None inside a cross-validation call
    truth: NDArray[Any] | None = None
    predictions: NDArray[Any] | None = None  # of `predict`


@dataclass(frozen=True, eq=False)
class RunScore:
    call: RecordedCall  # that gave the number. It is a prediction if the program scored that by hand or not at all.
    folds: tuple[Fold, ...]
    end: int  # the order of its last call
    values: tuple[float, ...] = ()  # what the program got: one for each fold, or one for all
    metric: MetricCall | None = None
    method: str | None = "predict"  # as in `Pairing`
    postprocessing: Postprocessing | None = None
    validation: ValidationCall | None = None
    split: DrawnSplit | None = None  # that made the first fold, if it was seen

    @property
    def model(self) -> FitCall:
        """That of the first fold."""
        return self.folds[0].model

    @property
    def rows_key(self) -> Hashable:
        """Equal for scores whose first folds have the same test rows."""
        return set_key(self.folds[0].test)

    @property
    def is_bare_prediction(self) -> bool:
        return isinstance(self.call, PredictCall) and self.call.name != "score"

    @property
    def is_summary(self) -> bool:
        """Whether we computed the number, from a report or a curve that the program made."""
        return self.metric is not None and self.metric.name in _METRIC_OF_SUMMARY

    @property
    def is_cross_validated(self) -> bool:
        return self.validation is not None or len(self.folds) > 1


def find_scores(lineage: Lineage, pairings: Sequence[Pairing]) -> list[RunScore]:
    """In the order of the program."""
    scores = [_score_of_pairing(lineage, pairing) for pairing in pairings]
    scores += _scores_without_metric(lineage, pairings)
    splits = reversed(lineage.log.calls_of(DrawnSplit))
    split_by_rows: dict[Hashable, DrawnSplit] = {set_key(lineage.ids[one.X].rows[one.test]): one for one in splits}
    scores = [replace(score, split=score.split or split_by_rows.get(score.rows_key)) for score in scores]
    single_folds = [score for score in scores if not score.is_cross_validated]
    scores = [score for score in scores if score.is_cross_validated] + list(_join_loops(lineage, single_folds))
    return sorted(scores, key=lambda score: score.call.order)


def _scores_without_metric(lineage: Lineage, pairings: Sequence[Pairing]) -> Iterator[RunScore]:
    """Cross-validations, calls of `score`, and predictions that the program may have scored by hand."""
    log = lineage.log
    paired = {source for pairing in pairings for source in pairing.sources}
    predictions = log.calls_of(PredictCall)
    already_scored = {(call.fit, call.X) for call in predictions if call in paired or call.name == "score"}
    for validation in log.calls_of(ValidationCall):
        if validation not in paired:
            yield _score_of_validation(lineage, validation)
    for call in predictions:
        is_new = call.name == "score" or (call.fit, call.X) not in already_scored
        if is_new and not call.is_internal and call.fit.entry.saw_target:
            values = () if call.score is None else (call.score,)
            yield RunScore(call, (_fold_of(lineage, call, call.y),), call.order, values)


def _fold_of(lineage: Lineage, call: PredictCall, truth: NDArray[Any] | None) -> Fold:
    predictions = call.predictions if call.name == "predict" else None
    return Fold(call.fit, lineage.rows_seen(call.fit), lineage.ids[call.X].rows, call.X, truth, predictions)


def _score_of_pairing(lineage: Lineage, pairing: Pairing) -> RunScore:
    metric, first = _with_single_number(pairing), pairing.sources[0]
    if isinstance(first, ValidationCall):
        score = _score_of_validation(lineage, first)
    else:
        truth = pairing.truth if len(pairing.sources) == 1 else None
        folds = (_fold_of(lineage, call, truth) for call in pairing.sources if isinstance(call, PredictCall))
        score = RunScore(metric, tuple(folds), metric.order)
    return replace(
        score,
        end=metric.order,
        values=() if metric.score is None else (metric.score,),
        metric=metric,
        method=pairing.method,
        postprocessing=pairing.postprocessing,
    )


def _with_single_number(pairing: Pairing) -> MetricCall:
    """A report shows an accuracy, and a curve is drawn for the area under it."""
    metric = pairing.metric
    if metric.name not in _METRIC_OF_SUMMARY:
        return metric
    from sklearn import metrics

    function = getattr(metrics, _METRIC_OF_SUMMARY[metric.name])
    truth, scored = metric.arrays[::-1] if pairing.is_swapped else metric.arrays
    try:
        return replace(metric, function=function, options={}, score=float(function(truth, scored)))
    except (ValueError, TypeError):
        return metric


def _score_of_validation(lineage: Lineage, validation: ValidationCall) -> RunScore:
    rows = lineage.ids[validation.model.X].rows
    folds = tuple(Fold(validation.model, rows[split.train], rows[split.test]) for split in validation.splits)
    unseen_folds = (Fold(validation.model, rows[:0], rows),)  # each row is held out in one of them
    first_split = validation.splits[0] if validation.splits else None
    return RunScore(
        validation, folds or unseen_folds, validation.order, validation.scores, validation=validation, split=first_split
    )


@dataclass
class _Loop:
    rounds: list[RunScore] = field(default_factory=list)
    models: set[FitCall] = field(default_factory=set)
    test_sets: set[Hashable] = field(default_factory=set)

    def is_continued_by(self, score: RunScore) -> bool:
        """One model on several sets of rows is a breakdown by subgroup, unless a splitter drew those as its folds."""
        is_next_fold = bool(score.split and self.rounds[-1].split and score.split.site == self.rounds[-1].split.site)
        return score.rows_key not in self.test_sets and (score.model not in self.models or is_next_fold)

    def add(self, score: RunScore) -> None:
        self.rounds.append(score)
        self.models.add(score.model)
        self.test_sets.add(score.rows_key)


def _join_loops(lineage: Lineage, scores: list[RunScore]) -> Iterator[RunScore]:
    """The scores of one line are the folds of one loop as long as the steps stay the same and the rows change."""
    loops_by_procedure: dict[Hashable, list[_Loop]] = defaultdict(list)
    for score in sorted(scores, key=lambda score: score.end):
        loops = loops_by_procedure[_procedure_key(lineage, score)]
        if not loops or not loops[-1].is_continued_by(score):
            loops.append(_Loop())
        loops[-1].add(score)

    all_rounds = [loop.rounds for loops in loops_by_procedure.values() for loop in loops]
    loops_at_call = Counter(_call_key(rounds[0]) for rounds in all_rounds)
    for rounds in all_rounds:
        values = [value for score in rounds for value in score.values]
        if len(rounds) > 1 and loops_at_call[_call_key(rounds[0])] == 1:
            # The log also has the numbers of the rounds that were no longer recorded.
            values = lineage.log.scores_by_call.get(_call_key(rounds[0]), values)
        folds = tuple(score.folds[0] for score in rounds)
        yield replace(rounds[0], folds=folds, values=tuple(values), end=rounds[-1].end)


def _call_key(score: RunScore) -> tuple[Site, str]:
    return score.call.site, score.call.name


def _procedure_key(lineage: Lineage, score: RunScore) -> Hashable:
    """Equal for the rounds of one loop. It tells a loop's training scores from its test scores."""
    fold = score.folds[0]
    steps = frozenset(map(_step_key, (fold.model, *lineage.upstream(fold.model.X))))
    return _call_key(score), steps, is_subset(fold.test, fold.train)


def _step_key(fit: FitCall) -> Hashable:
    params = fit.spec.params if fit.spec else {}
    settings = {
        name: value
        for name, value in params.items()
        if isinstance(value, str | int | float | tuple) and name not in _PARAMS_THAT_VARY_BY_FOLD
    }
    return fit.site, fit.name, repr(settings)
