"""How many rows, candidates, splits and repeats a replay can afford.

Work is estimated from counts and never from the clock, so that every machine makes the same cuts. The unit is that of
`fit_costs.py`: roughly a millisecond on one core.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.studies.fit_costs import Size, costs_of_steps
from colsel_lint.plan.procedure import Step

SCORES_BUDGET = 20_000  # the declared and the corrected score on one set of folds, with the fewest shuffles
REPEATS_BUDGET = 8_000  # further sets of folds
SHUFFLES_BUDGET = 1_500
HARD_LIMIT = 6 * SCORES_BUDGET  # what is still larger after every cut is not measured
FEWEST_SHUFFLES = 3

# These hold whatever the cost, and bound the memory.
MOST_ROWS = 50_000
MOST_CELLS = 5_000_000
FEWEST_ROWS_OF_WIDE_TABLE = 500
MOST_CANDIDATES = 100

# To save time, rows are cut first, then candidates, then rows again.
ROWS_AFTER_FIRST_CUT = 2_000
FEWEST_CANDIDATES = 4
FEWEST_ROWS = 800

# A user's splits are thinned only if there are more than the first number, and always if more than the second.
SPLITS_ALWAYS_RUN = 100
MOST_SPLITS = 2_000
MOST_INNER_SPLITS_COUNTED = 10


@dataclass(frozen=True)
class Workload:
    """The fits that a procedure needs. Its methods give their cost for a table of some size."""

    steps: Sequence[Step]  # the last is the model
    is_exposed: Sequence[bool]  # for each of the first steps, whether it is declared to be fitted once for all folds
    splits: int
    inner_splits: int
    nested: bool = False
    is_live: bool = False  # a search object refits every step for every candidate

    def corrected(self, size: Size) -> float:
        return self._cost(size, self.splits * self._fits_in_a_split(size), is_exposed=())

    def declared(self, size: Size, shuffled: bool = False) -> float:
        fits = self.splits * self._fits_in_a_split(size) if self.nested else self.splits
        return self._cost(size, fits, self.is_exposed, shuffled)

    def selection(self, size: Size) -> float:
        """The steps on one set of rows, with any search."""
        if size.candidates > 1:
            return self._cost(size, self.inner_splits + 1, is_exposed=())
        return sum(costs_of_steps(self.steps, size)[:-1])

    def affordable_size(self, size: Size, refuse: bool = True) -> Size:
        """The most rows and candidates that the budget allows."""
        fewest_candidates = size.candidates if self.is_live else FEWEST_CANDIDATES  # a search object is run whole
        size = _within_memory_limits(size, max(MOST_CANDIDATES, fewest_candidates))
        while self._total(size) > SCORES_BUDGET:
            if size.rows > ROWS_AFTER_FIRST_CUT:
                size = _with_fewer_rows(size, ROWS_AFTER_FIRST_CUT)
            elif size.candidates > fewest_candidates:
                size = replace(size, candidates=size.candidates - 1)
            elif size.rows > FEWEST_ROWS:
                size = _with_fewer_rows(size, FEWEST_ROWS)
            else:
                break
        if refuse and self._total(size) > HARD_LIMIT:
            raise CannotMeasure(f"the replay would be too large, even on {size.rows:,} rows")
        return size

    def affordable_splits(self, size: Size) -> int:
        """How many of a user's splits are run. Leave-one-out on a small table needs them all."""
        within_budget = int(SCORES_BUDGET / replace(self, splits=1)._total(size))
        return min(self.splits, MOST_SPLITS, max(within_budget, SPLITS_ALWAYS_RUN))

    def affordable_repeats(self, size: Size, wanted: int, asked_for: bool = False) -> int:
        """A number of repeats that the plan has `asked_for` gets a larger budget."""
        budget = HARD_LIMIT if asked_for else REPEATS_BUDGET
        return min(wanted, 1 + int(budget / (self.corrected(size) + self.declared(size))))

    def _fits_in_a_split(self, size: Size) -> int:
        return min(self.inner_splits, MOST_INNER_SPLITS_COUNTED) if size.candidates > 1 else 1

    def _total(self, size: Size) -> float:
        # A costly shuffle is scored on one fold, unless a search needs them all.
        shuffle = self.declared(size) if size.candidates > 1 else self._cost(size, 1, self.is_exposed, shuffled=True)
        return self.declared(size) + self.corrected(size) + FEWEST_SHUFFLES * shuffle

    def _cost(self, size: Size, splits: int, is_exposed: Sequence[bool], shuffled: bool = False) -> float:
        """The steps are refitted for each split, or each candidate, only from the first one that depends on it."""
        total, times_for_splits = 0.0, 1
        times_for_candidates = size.candidates if self.is_live else 1
        for index, cost in enumerate(costs_of_steps(self.steps, size, shuffled)):
            if index >= len(is_exposed) or not is_exposed[index]:
                times_for_splits = splits
            if self.steps[index].candidates > 1:
                times_for_candidates = size.candidates
            total += cost * times_for_splits * times_for_candidates
        return total


def _within_memory_limits(size: Size, most_candidates: int) -> Size:
    rows_within_cells = max(MOST_CELLS // max(size.width + size.dummies, 1), FEWEST_ROWS_OF_WIDE_TABLE)
    rows = min(size.rows, MOST_ROWS, rows_within_cells)
    return replace(size, rows=rows, candidates=min(size.candidates, most_candidates))


def _with_fewer_rows(size: Size, fewest: int) -> Size:
    """A fifth fewer, in round hundreds."""
    return replace(size, rows=max(size.rows * 4 // 5 // 100 * 100, fewest))
