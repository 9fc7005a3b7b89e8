"""The scores of a run, each with its folds: one for a test set, and several for a loop or a call that validates."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following.identities import Ids
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.recording.events import CrossValidated, DrawnSplit, Event, FitCall, MetricCalled, Predicted
from colsel_lint.observe.recording.snapshot import Snapshot
from colsel_lint.observe.scoring.pairing import Pairing

_SUMMARIES = {
    "classification_report": "accuracy_score",
    "confusion_matrix": "accuracy_score",
    "roc_curve": "roc_auc_score",
    "precision_recall_curve": "average_precision_score",
}
_DIFFER_BY_FOLD = ("random_state", "seed", "random_seed", "scale_pos_weight")


@dataclass(frozen=True, eq=False)
class Fold:
    model: FitCall
    train: Ids
    test: Ids
    scored: Snapshot | None = None  # None inside a call that validates
    truth: NDArray[Any] | None = None
    predictions: NDArray[Any] | None = None  # of `predict`


@dataclass(frozen=True, eq=False)
class RunScore:
    event: Event  # the call that gave the number. A prediction, if the program scored that by hand or not at all.
    folds: tuple[Fold, ...]
    values: tuple[float, ...] = ()  # what the program got: for each fold, or one number for all
    metric: MetricCalled | None = None
    method: str | None = "predict"  # as in Pairing
    validation: CrossValidated | None = None
    split: DrawnSplit | None = None  # that made the first fold, if it was seen
    time: int = 0  # of its last fold

    @property
    def is_unscored(self) -> bool:
        return isinstance(self.event, Predicted) and self.event.name != "score"

    @property
    def is_summary(self) -> bool:
        """Whether the number is ours, from a report or a curve that the program made."""
        return self.metric is not None and self.metric.name in _SUMMARIES

    @property
    def is_cross_validated(self) -> bool:
        return self.validation is not None or len(self.folds) > 1


def find_scores(lineage: Lineage, pairings: Sequence[Pairing]) -> list[RunScore]:
    log = lineage.log
    scored = {source for pairing in pairings for source in pairing.sources}
    whole: list[RunScore] = []
    single: list[RunScore] = []  # these may be the folds of a loop
    for pairing in pairings:
        score = _of_pairing(lineage, pairing)
        (whole if score.is_cross_validated else single).append(score)
    has_score = {(source.fit, source.X) for source in scored if isinstance(source, Predicted)}
    has_score |= {(event.fit, event.X) for event in log.of_type(Predicted) if event.name == "score"}
    for event in log.events:
        if isinstance(event, CrossValidated) and event not in scored:
            whole.append(_of_validation(lineage, event))
        elif isinstance(event, Predicted) and not event.inner and event.fit.entry.saw_target:
            is_scored_elsewhere = event.name != "score" and (event.fit, event.X) in has_score
            if not is_scored_elsewhere:
                values = () if event.score is None else (event.score,)
                single.append(RunScore(event, (_fold(lineage, event, event.y),), values, time=event.time))
    scores = [*whole, *_join_loops(lineage, single)]
    held_out = {
        _set_digest(lineage.ids[split.X].rows[split.test]): split for split in reversed(log.of_type(DrawnSplit))
    }
    scores = [replace(score, split=score.split or held_out.get(rows_key(score))) for score in scores]
    return sorted(scores, key=lambda score: score.event.time)


def _fold(lineage: Lineage, event: Predicted, truth: NDArray[Any] | None) -> Fold:
    train, test = lineage.ids[event.fit.X].rows, lineage.ids[event.X].rows
    return Fold(event.fit, train, test, event.X, truth, event.values if event.name == "predict" else None)


def _of_pairing(lineage: Lineage, pairing: Pairing) -> RunScore:
    metric, first = _with_one_number(pairing), pairing.sources[0]
    values = () if metric.score is None else (metric.score,)
    if isinstance(first, CrossValidated):
        score = _of_validation(lineage, first)
        return replace(score, values=values, metric=metric, method=pairing.method, time=metric.time)
    truth = pairing.truth if len(pairing.sources) == 1 else None
    folds = tuple(_fold(lineage, source, truth) for source in pairing.sources if isinstance(source, Predicted))
    return RunScore(metric, folds, values, metric, pairing.method, time=metric.time)


def _with_one_number(pairing: Pairing) -> MetricCalled:
    """A report shows an accuracy, and a curve is drawn for the area under it."""
    metric = pairing.metric
    if metric.name not in _SUMMARIES:
        return metric
    from sklearn import metrics

    function = getattr(metrics, _SUMMARIES[metric.name])
    try:
        return replace(metric, function=function, options={}, score=float(function(pairing.truth, pairing.scored)))
    except (ValueError, TypeError):
        return metric


def _of_validation(lineage: Lineage, event: CrossValidated) -> RunScore:
    rows = lineage.ids[event.model.X].rows
    folds = tuple(Fold(event.model, rows[split.train], rows[split.test]) for split in event.splits)
    unknown = (Fold(event.model, rows[:0], rows),)  # each row is held out in turn
    split = event.splits[0] if event.splits else None
    return RunScore(event, folds or unknown, event.scores, validation=event, split=split, time=event.time)


def _join_loops(lineage: Lineage, scores: list[RunScore]) -> Iterator[RunScore]:
    """Scores of one line are the folds of one loop while the steps stay the same, and the rows change."""
    loops: dict[Hashable, list[list[RunScore]]] = {}
    seen: dict[Hashable, set[Hashable]] = {}
    for score in sorted(scores, key=lambda score: score.time):
        fold = score.folds[0]
        steps = frozenset(map(_settings, (fold.model, *lineage.behind(fold.model.X))))
        key = (score.event.site, score.event.name, steps, lineage.ids.share(fold.test, fold.train) == 1)
        marks = {fold.model, _set_digest(fold.test)}
        if key not in loops or not marks.isdisjoint(seen[key]):
            loops.setdefault(key, []).append([])
            seen[key] = set()
        loops[key][-1].append(score)
        seen[key] |= marks
    every_loop = [rounds for several in loops.values() for rounds in several]
    loops_at = Counter((rounds[0].event.site, rounds[0].event.name) for rounds in every_loop)
    for rounds in every_loop:
        folds = tuple(score.folds[0] for score in rounds)
        values = tuple(value for score in rounds for value in score.values)
        place = (rounds[0].event.site, rounds[0].event.name)
        if len(rounds) > 1 and loops_at[place] == 1:  # its later rounds may not have been followed
            values = tuple(lineage.log.scores_at.get(place, values))
        yield replace(rounds[0], folds=folds, values=values, time=rounds[-1].time)


def _settings(fit: FitCall) -> Hashable:
    params = fit.blueprint.params if fit.blueprint else {}
    plain = {name: value for name, value in params.items() if isinstance(value, str | int | float | tuple)}
    return fit.site, fit.name, repr([item for item in plain.items() if item[0] not in _DIFFER_BY_FOLD])


def _set_digest(rows: Ids) -> tuple[int, int, int]:
    """Equal for the same rows in any order."""
    wide = rows.astype(np.uint64)
    return len(rows), int(wide.sum()), int((wide * wide * wide).sum())


def rows_key(score: RunScore) -> tuple[int, int, int]:
    return _set_digest(score.folds[0].test)
