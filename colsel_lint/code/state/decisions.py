"""Which way to go where two branches cannot be joined. The script is followed once for each set of answers."""

from collections.abc import Hashable, Iterator
from itertools import product
from math import prod

# Up to this many combinations, all are tried. Beyond it, each branch is still taken at least once.
MAX_COMBINATIONS = 8
MAX_RUNS = 24


class Decisions:
    def __init__(self) -> None:
        self._arms: dict[Hashable, int] = {}  # how many there are at each fork that was met
        self._answers: dict[Hashable, int] = {}
        self._taken: dict[Hashable, set[int]] = {}

    def choose(self, fork: Hashable, arms: int) -> int:
        if arms == 1:
            return 0
        fork = (fork, arms)
        self._arms[fork] = arms
        self._taken.setdefault(fork, set())
        return self._answers.setdefault(fork, 0)

    def runs(self) -> Iterator[None]:
        """Yields once for each time that the script is to be followed."""
        tried: list[dict[Hashable, int]] = []
        while len(tried) < MAX_RUNS:
            yield
            tried.append(self._answers)
            for fork, answer in self._answers.items():
                self._taken[fork].add(answer)
            answers = self._next_answers(tried)
            if answers is None:
                return
            self._answers = answers

    def _next_answers(self, tried: list[dict[Hashable, int]]) -> dict[Hashable, int] | None:
        if prod(self._arms.values()) <= MAX_COMBINATIONS:
            done = {tuple(answers.get(fork, 0) for fork in self._arms) for answers in tried}
            left = (each for each in product(*map(range, self._arms.values())) if each not in done)
            return next((dict(zip(self._arms, each, strict=True)) for each in left), None)
        untaken = {fork: set(range(arms)) - self._taken[fork] for fork, arms in self._arms.items()}
        if not any(untaken.values()):
            return None
        return {fork: min(arms, default=len(tried) % self._arms[fork]) for fork, arms in untaken.items()}
