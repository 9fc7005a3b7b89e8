"""Scores candidates over repeated splits, with their search inside or outside those splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from colsel_lint.experiments.evaluation.fitting import FittedPipeline, OutputCache, PipelineFitter
from colsel_lint.experiments.evaluation.parallel import Worker
from colsel_lint.experiments.evaluation.pipelines import Steps
from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.evaluation.splitter import Folds, Split
from colsel_lint.stats.arrays import Indices

MOST_FITS_KEPT = 10  # for stability and importance; a fitted forest can take hundreds of megabytes

InnerSplits = Callable[[Indices], list[Split]]  # splits the rows of a training part, for a search


@dataclass(frozen=True)
class SplitScores:
    values: tuple[float, ...]  # for each split of each repeat; NaN where the metric is not defined on its rows
    splits: tuple[Split, ...] = ()
    repeats: int = 1
    fits: tuple[FittedPipeline, ...] = ()  # of the first splits of the first repeat

    @property
    def defined(self) -> list[float]:
        return [value for value in self.values if np.isfinite(value)]

    @property
    def mean(self) -> float:
        return float(np.mean(self.defined)) if self.defined else np.nan


@dataclass(frozen=True)
class CrossValidation:
    """`task` names the work for the progress bar."""

    fitter: PipelineFitter
    candidates: Sequence[Steps]
    scorer: Scorer
    worker: Worker = field(default_factory=Worker)

    def nested(self, folds: Folds, inner_splits: InnerSplits, task: str = "") -> SplitScores:
        """Each training part chooses its own candidate, which is then scored on the held-out rows."""
        splits = tuple(split for repeat in folds for split in repeat)
        fits_kept = min(len(folds[0]), MOST_FITS_KEPT)

        def fit_and_score(index: int) -> tuple[float, FittedPipeline | None]:
            train, held_out = splits[index]
            fitted = self.fitter.fit(self.choose(train, inner_splits), train)
            return fitted.score(self.scorer, held_out), fitted if index < fits_kept else None

        results = self.worker.map(task, fit_and_score, range(len(splits)))
        values = tuple(score for score, _ in results)
        return SplitScores(values, splits, len(folds), fits=tuple(fitted for _, fitted in results if fitted))

    def unnested(self, folds: Folds, task: str = "") -> SplitScores:
        """In each repeat, the scores of the candidate that does best on those same splits."""
        splits = tuple(split for repeat in folds for split in repeat)
        by_split = np.array(self.worker.map(task, self._score_candidates, splits))
        ends_of_repeats = np.cumsum([len(repeat) for repeat in folds])
        values: list[float] = []
        for scores in np.split(by_split, ends_of_repeats[:-1]):
            values += scores[:, _best_candidate(scores)].tolist()
        return SplitScores(tuple(values), splits, len(folds))

    def choose(self, rows: Indices, inner_splits: InnerSplits) -> Steps:
        """The candidate that a search on these rows picks."""
        if len(self.candidates) == 1:
            return self.candidates[0]
        scores = np.array([self._score_candidates(split) for split in inner_splits(rows)])
        return self.candidates[_best_candidate(scores)]

    def _score_candidates(self, split: Split) -> list[float]:
        cache: OutputCache = {}
        scores, failures = [], []
        training = features = None
        for steps in self.candidates:
            try:
                fitted = self.fitter.fit(steps, split.train, cache)
                if fitted.training is not training:  # candidates that differ only in the model share these rows
                    features, training = fitted.transform(split.held_out), fitted.training
                scores.append(fitted.score_transformed(self.scorer, split.held_out, features))
            except ValueError as failure:  # such as more neighbours than rows. As in `GridSearchCV`, it cannot win
                scores.append(-np.inf)
                failures.append(failure)
        if len(failures) == len(self.candidates):
            raise failures[0]
        return scores


def _best_candidate(scores: Any) -> int:
    """`scores` is splits × candidates. Of candidates with equal means the first wins, as in `GridSearchCV`."""
    means = np.nanmean(scores, axis=0)
    return int(np.nan_to_num(means, nan=-np.inf).argmax())
