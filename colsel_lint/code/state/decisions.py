"""Which way to go where two branches cannot be joined. The script is followed once for each set of answers."""

from collections.abc import Hashable, Iterator
from itertools import product
from math import prod

from colsel_lint.code.state.traced_values import Site

# Up to this many combinations, all are tried. Beyond it, each branch is still taken at least once.
MAX_COMBINATIONS = 8
MAX_RUNS = 24

Answers = dict[Hashable, int]  # for each fork, the arm to take


class Decisions:
    def __init__(self) -> None:
        self._arm_counts: dict[Hashable, int] = {}  # for each fork that was met
        self._answers: Answers = {}  # of the present run
        self._met: Answers = {}  # those of them that it was asked for
        self._earlier: list[Answers] = []
        self._sites: list[Site] = []  # of the forks in the code, in the order in which they were met
        self.is_complete = True  # every combination of arms was tried

    def choose(self, fork: Hashable, arm_count: int, site: Site | None = None) -> int:
        if arm_count == 1:
            return 0
        fork = (fork, arm_count)
        if site and fork not in self._arm_counts:
            self._sites.append(site)
        self._arm_counts[fork] = arm_count
        self._met[fork] = self._answers.setdefault(fork, 0)
        return self._met[fork]

    def runs(self) -> Iterator[None]:
        """Yields once for each time that the script is to be followed."""
        paths: list[Answers] = []
        for _ in range(MAX_RUNS):
            self._met = {}
            yield
            paths.append(self._met)
            self._earlier.append(self._answers)
            can_try_all = prod(self._arm_counts.values()) <= MAX_COMBINATIONS
            answers = self._next_combination() if can_try_all else self._untaken_arms()
            if answers is None:
                break
            self._answers = answers
        # Some forks lie within an arm of another, so fewer runs than the product may still have covered them.
        self.is_complete = self._has_tried_all(paths)

    @property
    def first_site(self) -> Site | None:
        return next(iter(self._sites), None)

    def _has_tried_all(self, runs: list[Answers]) -> bool:
        """Whether every arm of a fork that all these runs met was taken, and so on for the runs of each arm."""
        met = [fork for fork in self._arm_counts if all(fork in answers for answers in runs)]
        if not runs or not met:
            return bool(runs)
        fork = met[0]
        by_arm = (
            [
                {other: arm for other, arm in answers.items() if other != fork}
                for answers in runs
                if answers[fork] == taken
            ]
            for taken in range(self._arm_counts[fork])
        )
        return all(map(self._has_tried_all, by_arm))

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
