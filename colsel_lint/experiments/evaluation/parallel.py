"""Runs fits in order or on threads, and reports progress."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # what is running, units done, units in all
MOST_THREADS = 8  # each holds a copy of the rows


def usable_threads() -> int:
    from joblib import cpu_count

    return min(int(cpu_count()), MOST_THREADS)


@dataclass(frozen=True)
class Worker:
    progress: Progress | None = None
    threads: int = 1

    def map(self, task: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """The results in the order of the items. `task` names the work for the progress bar."""
        if self.threads == 1 or len(items) == 1:
            return self._collect(task, map(function, items), len(items))
        # OpenMP's limit holds only for the thread that sets it.
        pool = ThreadPoolExecutor(self.threads, initializer=lambda: threadpool_limits(1, "openmp"))
        try:
            return self._collect(task, pool.map(function, items), len(items))
        finally:
            pool.shutdown(cancel_futures=True)

    def _collect(self, task: str, results: Iterable[R], total: int) -> list[R]:
        done = []
        for result in results:
            done.append(result)
            if self.progress:
                self.progress(task, len(done), total)
        return done
