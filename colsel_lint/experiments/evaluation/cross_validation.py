"""Scores candidates over repeated splits, with their search inside or outside those splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from colsel_lint.experiments.evaluation.fitting import Fitted, Fitter, Steps
from colsel_lint.experiments.evaluation.parallel import Worker
from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.evaluation.splitter import Folds, Split
from colsel_lint.stats.arrays import Indices

MOST_FITS_KEPT = 10  # for stability and importance; a fitted forest can take hundreds of megabytes


@dataclass(frozen=True)
class Scores:
    values: tuple[float, ...]  # for each split of each repeat; NaN where the metric is not defined on its rows
    splits: tuple[Split, ...] = ()
    repeats: int = 1
    fits: tuple[Fitted, ...] = ()  # of the first splits of the first repeat

    @property
    def known(self) -> list[float]:
        return [value for value in self.values if np.isfinite(value)]

    @property
    def mean(self) -> float:
        return float(np.mean(self.known)) if self.known else np.nan


@dataclass(frozen=True)
class CrossValidation:
    fitter: Fitter
    candidates: Sequence[Steps]
    scorer: Scorer
    worker: Worker = field(default_factory=Worker)

    def nested(self, folds: Folds, inner: Callable[[Indices], list[Split]], what: str = "") -> Scores:
        """Each training part picks its own candidate, on the `inner` splits of its rows."""
        splits = tuple(split for repeat in folds for split in repeat)
        kept = min(len(folds[0]), MOST_FITS_KEPT)

        def fit_and_score(index: int) -> tuple[float, Fitted | None]:
            train, held = splits[index]
            fitted = self.fitter.fit(self.choose(train, inner), train)
            return fitted.score(self.scorer, held), fitted if index < kept else None

        results = self.worker.map(what, fit_and_score, range(len(splits)))
        fits = tuple(fitted for _, fitted in results if fitted)
        return Scores(tuple(score for score, _ in results), splits, len(folds), fits)

    def best(self, folds: Folds, what: str = "") -> Scores:
        """In each repeat, the scores of the candidate that does best on those same splits."""
        splits = tuple(split for repeat in folds for split in repeat)
        by_split = np.array(self.worker.map(what, self._score_each, splits))
        ends = np.cumsum([len(repeat) for repeat in folds])
        values = [scores[:, _winner(scores)] for scores in np.split(by_split, ends[:-1])]
        return Scores(tuple(np.concatenate(values).tolist()), splits, len(folds))

    def choose(self, rows: Indices, inner: Callable[[Indices], list[Split]]) -> Steps:
        if len(self.candidates) == 1:
            return self.candidates[0]
        return self.candidates[_winner(np.array([self._score_each(split) for split in inner(rows)]))]

    def _score_each(self, split: Split) -> list[float]:
        recent: dict[Any, Any] = {}
        scores, failures = [], []
        for steps in self.candidates:
            try:
                scores.append(self.fitter.fit(steps, split.train, recent).score(self.scorer, split.held))
            except ValueError as failure:  # such as more neighbours than rows. As in `GridSearchCV`, it cannot win
                scores.append(-np.inf)
                failures.append(failure)
        if len(failures) == len(self.candidates):
            raise failures[0]
        return scores


def _winner(scores: Any) -> int:
    """The column with the best mean. Of equal ones the first wins, as in `GridSearchCV`."""
    return int(np.nan_to_num(np.nanmean(scores, axis=0), nan=-np.inf).argmax())
