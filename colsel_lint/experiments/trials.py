"""Runs a learner over splits, with its search inside or outside them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from colsel_lint.experiments.design import Target
from colsel_lint.experiments.folds import Split
from colsel_lint.experiments.replay import Fitted, Learner
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Indices

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # what is running, units done, units in all
MOST_THREADS = 8  # each holds a copy of the rows
LONG_ROWS = 10_000  # from here on, even linear fits spend their time outside the interpreter
Inner = Callable[[Indices], list[Split]]


def usable_threads() -> int:
    from joblib import cpu_count

    return min(int(cpu_count()), MOST_THREADS)


@dataclass(frozen=True)
class Worker:
    """Maps a function over items in order, on threads where the fits are long enough to gain from them."""

    progress: Progress | None = None
    threads: int = 1
    uses_sklearn: bool = False  # for every fit

    def map(self, what: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if self.threads == 1:
            return self._collect(what, map(function, items), len(items))
        # Libraries load before the threads start: each thread must limit OpenMP for itself, and imports can deadlock.
        if self.uses_sklearn:
            import_module("sklearn.ensemble")
        first = [] if self.uses_sklearn else [function(item) for item in items[:1]]
        pool = ThreadPoolExecutor(self.threads, initializer=lambda: threadpool_limits(1, "openmp"))
        try:
            return self._collect(what, chain(first, pool.map(function, items[len(first) :])), len(items))
        finally:
            pool.shutdown(cancel_futures=True)

    def _collect(self, what: str, results: Iterable[R], total: int) -> list[R]:
        done = []
        for result in results:
            done.append(result)
            if self.progress:
                self.progress(what, len(done), total)
        return done


@dataclass(frozen=True)
class Run:
    scores: tuple[float, ...]  # for each split; NaN where it gave none
    fits: tuple[Fitted, ...] = ()
    chosen: Any = None  # the candidate that won on these same splits

    @property
    def mean(self) -> float:
        known = [score for score in self.scores if np.isfinite(score)]
        return float(np.mean(known)) if known else np.nan


@dataclass(frozen=True)
class Trial:
    """With `inner`, each training part picks its own candidate. Without, the best mean over the splits is reported."""

    learner: Learner
    splits: Sequence[Split]
    inner: Inner | None = None

    def run(self, target: Target, worker: Worker | None = None, what: str = "") -> Run:
        worker, candidates = worker or Worker(), self.learner.candidates
        if len(candidates) == 1 or self.inner:
            scores, fits = zip(*worker.map(what, lambda split: self._fit(split, target), self.splits), strict=True)
            return Run(scores, fits)

        def each_candidate(split: Split) -> list[float]:
            return [self.learner.fit(candidate, split.train, target).score(split.held) for candidate in candidates]

        by_candidate = zip(*worker.map(what, each_candidate, self.splits), strict=True)
        runs = [Run(scores, chosen=candidate) for scores, candidate in zip(by_candidate, candidates, strict=True)]
        return max(runs, key=lambda run: np.nan_to_num(run.mean, nan=-np.inf))

    def choose(self, rows: Indices, target: Target) -> Any:
        if len(self.learner.candidates) == 1:
            return self.learner.candidates[0]
        if self.inner is None:
            raise CannotMeasure("there are no folds to choose among the candidates")
        return Trial(self.learner, self.inner(rows)).run(target).chosen

    def _fit(self, split: Split, target: Target) -> tuple[float, Fitted]:
        fitted = self.learner.fit(self.choose(split.train, target), split.train, target)
        return fitted.score(split.held), fitted
