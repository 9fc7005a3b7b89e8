"""Which way to go where two branches cannot be joined. The script is followed once for each set of answers."""

from collections.abc import Hashable, Iterator
from itertools import product
from math import prod

# Up to this many combinations, all are tried. Beyond it, each branch is still taken at least once.
MAX_COMBINATIONS = 8
MAX_RUNS = 24

Answers = dict[Hashable, int]  # for each fork, the arm to take


class Decisions:
    def __init__(self) -> None:
        self._arm_counts: dict[Hashable, int] = {}  # for each fork that was met
        self._answers: Answers = {}  # of the present run
        self._earlier: list[Answers] = []

    def choose(self, fork: Hashable, arm_count: int) -> int:
        if arm_count == 1:
            return 0
        fork = (fork, arm_count)
        self._arm_counts[fork] = arm_count
        return self._answers.setdefault(fork, 0)

    def runs(self) -> Iterator[None]:
        """Yields once for each time that the script is to be followed."""
        for _ in range(MAX_RUNS):
            yield
            self._earlier.append(self._answers)
            can_try_all = prod(self._arm_counts.values()) <= MAX_COMBINATIONS
            answers = self._next_combination() if can_try_all else self._untaken_arms()
            if answers is None:
                return
            self._answers = answers

    def _next_combination(self) -> Answers | None:
        forks = self._arm_counts
        tried = {tuple(answers.get(fork, 0) for fork in forks) for answers in self._earlier}
        for arms in product(*map(range, forks.values())):
            if arms not in tried:
                return dict(zip(forks, arms, strict=True))
        return None

    def _untaken_arms(self) -> Answers | None:
        """A new arm at every fork that has one. The other forks take turns, which gives new combinations."""
        untaken = {
            fork: set(range(count)) - {answers.get(fork) for answers in self._earlier}
            for fork, count in self._arm_counts.items()
        }
        if not any(untaken.values()):
            return None
        turn = len(self._earlier)
        return {fork: min(arms, default=turn % self._arm_counts[fork]) for fork, arms in untaken.items()}
