"""Tests by sample splitting: the whole selection runs on half of the rows, and the other half tests what it kept."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from colsel_lint.experiments.evaluation.parallel import Worker
from colsel_lint.experiments.inference import costs
from colsel_lint.experiments.inference.named_terms import Key, NamedTerms
from colsel_lint.experiments.inference.sample_splitting import Dependence, Halves
from colsel_lint.experiments.inference.selectors import PipelineSelection, TermSelection
from colsel_lint.experiments.inference.wald import KernelFit, Tests
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.selective import LEVEL, AdjustedTest
from colsel_lint.stats.selective_splits import QUANTILE, combine

FEWEST_SPLITS, USUAL_SPLITS, MOST_SPLITS = 8, 40, 400
USUAL_SPLITS_BUDGET, MORE_SPLITS_BUDGET = 4_000, 1_300  # milliseconds, as `costs` estimates them
UNSETTLED = (0.002, 0.3)  # more than the usual splits are run while a p-value in this range rests on them


class SplitResult(NamedTuple):
    kept: tuple[str, ...]  # the terms that one half selected
    tests: Tests  # on the other half
    failure: str | None = None  # why there are no tests


def selection_shares(splits: Sequence[SplitResult]) -> dict[str, float]:
    """For each term, the share of the halves that selected it."""
    counts = Counter(term for split in splits for term in split.kept)
    return {term: times / len(splits) for term, times in counts.items()}


class SplitTests:
    def __init__(
        self,
        selection: TermSelection | PipelineSelection,
        dependence: Dependence,
        final: NamedTerms,
        related: Mapping[str, set[str]],
    ) -> None:
        """`final` are the terms that all rows select. `related` gives the terms that share a column with each."""
        self._selection, self._dependence, self._final, self._related = selection, dependence, final, related
        self._kept = {name.name for name in final.names}
        self.splits: list[SplitResult] = []

    def run(self, keys: Sequence[Key], worker: Worker) -> None:
        """`keys` are the tests that rest on the splits alone. Raises CannotMeasure if the rows cannot be split."""
        halves = self._dependence.halves()
        test_cost = costs.wald_tests(self._selection.outcome, self._final.terms.x.shape[1])
        cost = self._selection.cost(share_of_rows=0.5) + test_cost
        usual = _whole_quantile(np.clip(USUAL_SPLITS_BUDGET / cost, FEWEST_SPLITS, USUAL_SPLITS))
        most = _whole_quantile(min(MORE_SPLITS_BUDGET / cost, MOST_SPLITS))
        self.splits = worker.map("sample splits", self._split, list(islice(halves, usual)))
        while len(self.splits) < most and self._is_unsettled(keys):
            more = min(len(self.splits), most - len(self.splits))
            self.splits += worker.map("sample splits", self._split, list(islice(halves, more)))

    @property
    def failure(self) -> str | None:
        """Why the splits give no valid test, if most of them failed."""
        failures = [split.failure for split in self.splits if split.failure]
        return f"on half of the rows, {failures[0]}" if len(failures) > len(self.splits) / 2 else None

    def test(self, key: Key, level: float = LEVEL) -> AdjustedTest:
        if not self.splits:
            return AdjustedTest(1.0)
        forced, related = self._final.forced, self._related[key.term]
        selected = max(len(self._kept) - len(forced), 1)
        tests = []
        for split in self.splits:
            # Beside other powers or interactions of its columns, the coefficient would mean something else.
            means_the_same = related.intersection(split.kept) == related & self._kept
            if key in split.tests and means_the_same:
                # A half that selects more terms than all rows did has more chances of a small p-value.
                chances = max((len(split.kept) - len(forced)) / selected, 1.0)
                tests.append((split.tests[key], 1.0 if key.term in forced else chances))
        return combine(tests, len(self.splits), level)

    def _is_unsettled(self, keys: Sequence[Key]) -> bool:
        low, high = UNSETTLED
        return any(low < self.test(key).p_value < high for key in keys if key.is_whole_term)

    def _split(self, halves: Halves) -> SplitResult:
        kept: tuple[str, ...] = ()
        try:
            clusterings = self._dependence.clusterings(halves.test)
            self._dependence.clusterings(halves.select)  # refuses a half that is too small to select on
            design = self._selection.on_halves(halves)
            kept = tuple(name.name for name in design.names)
            if not kept:
                return SplitResult(kept, {})
            fit = KernelFit.of(design, self._selection.outcome.rows(halves.test))
            return SplitResult(kept, fit.tests(clusterings))
        except CannotMeasure as reason:
            return SplitResult(kept, {}, str(reason))


def _whole_quantile(splits: float) -> int:
    """Rounds down to a number of splits of which the quantile is a whole number."""
    unit = round(1 / QUANTILE)
    return int(splits) // unit * unit
