"""Chooses, for each kept term, the most powerful test that stays valid after the selection, and runs it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np

from colsel_lint.experiments.inference.conditional import ConditionalTests
from colsel_lint.experiments.inference.named_terms import Key
from colsel_lint.experiments.inference.ordinary import ordinary_tests
from colsel_lint.experiments.inference.sample_splitting import Dependence, Halves
from colsel_lint.experiments.inference.selectors import LassoSelection, TermSelection, from_first_supervised
from colsel_lint.experiments.inference.tested_rows import prepare
from colsel_lint.experiments.inference.wald import KernelFit, Tests
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.permutation import permuted_rows
from colsel_lint.experiments.studies.from_plan import PlanStudy
from colsel_lint.stats.selective import LEVEL, AdjustedTest
from colsel_lint.stats.selective_splits import combine, either, no_bolder

Method = Literal["full model", "conditional", "splits"]

# Budgets are in milliseconds, as estimated from counts, so that every machine does the same work.
CONDITIONAL_BUDGET, SHUFFLES_BUDGET = 8_000, 300
USUAL_SPLITS_BUDGET, MORE_SPLITS_BUDGET = 4_000, 1_300
FEWEST_SPLITS, USUAL_SPLITS, MOST_SPLITS = 8, 40, 400
UNSETTLED = (0.002, 0.3)  # more than the usual splits are run while a p-value in this range rests on them
FEWEST_SHUFFLES, MOST_SHUFFLES = 5, 200
ENOUGH_SHUFFLED_TESTS = 400  # they give the false-positive rate to within 5 points
# A narrow window can hide even an overwhelming effect from the conditional test. So this share of its error rate goes
# to the sample splits.
SPLITS_SHARE = 0.1
ROWS_PER_COEFFICIENT = 3  # or events; with fewer, the model of all candidates is no basis for a test


@dataclass(frozen=True)
class Split:
    kept: tuple[str, ...]  # the terms that one half selected
    tests: Tests | CannotMeasure  # on the other half


@dataclass
class Adjusted:
    tests: dict[Key, AdjustedTest] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)  # by term
    splits: list[Split] = field(default_factory=list)
    reason: str | None = None  # why some or all terms have no test

    def add(self, method: Method, tests: dict[Key, AdjustedTest]) -> None:
        self.tests |= tests
        self.methods |= {key.term: method for key in tests}

    @property
    def shares(self) -> dict[str, float]:
        """Of the halves that selected each term."""
        counts = Counter(term for split in self.splits for term in split.kept)
        return {term: times / len(self.splits) for term, times in counts.items()}


class SelectedModel:
    """The model that a plan's selection keeps, with its ordinary and its selection-adjusted tests."""

    def __init__(self, study: PlanStudy) -> None:
        self.study, self.selection = prepare(study)
        self.dependence = Dependence(self.study.data)
        self.design, self.outcome = self.selection.final()
        if not self.design.names:
            raise CannotMeasure("the selection keeps no column")
        self.ordinary = ordinary_tests(self.design, self.outcome)
        self._kept = {name.name for name in self.design.names}
        self._tested = [name.name for name in self.design.names if Key(name.name) in self.ordinary]
        steps = (step for step in study.procedure.steps if step.spec.sees_target)
        self.supervised_steps = [step for step in steps if step.replayable or step.fit_on != "external"]
        self._not_replayed = [step for step in self.supervised_steps if not step.replayable]
        if study.plan.model.penalty == "l1":
            self.supervised_steps.append(study.plan.model)

    @cached_property
    def adjusted(self) -> Adjusted:
        """No test is bolder than the ordinary one, since a half or the full model may test another coefficient."""
        if not self.supervised_steps:
            return Adjusted()
        if self._not_replayed:
            return Adjusted(reason=f"the {self._not_replayed[0].name} step cannot be run again on other rows")
        adjusted = Adjusted()
        adjusted.add("full model", self._forced_terms())
        conditional = self._conditional()
        settled = {key.term for key in (*adjusted.tests, *conditional)}
        left = [key for key in self.ordinary if key.term in self._tested and key.term not in settled]
        try:
            adjusted.splits = self._run_splits(left)
        except CannotMeasure as reason:
            adjusted.reason = str(reason)
        for key, test in conditional.items():
            beside = self._combine(key, adjusted.splits, LEVEL * SPLITS_SHARE)
            adjusted.add("conditional", {key: either(test, beside, SPLITS_SHARE)})
        failed = [split.tests for split in adjusted.splits if isinstance(split.tests, CannotMeasure)]
        if len(failed) > len(adjusted.splits) / 2:
            adjusted.reason = f"on half of the rows, {failed[0]}"
        if not adjusted.reason:
            adjusted.add("splits", {key: self._combine(key, adjusted.splits, LEVEL) for key in left})
        elif not left:
            adjusted.reason = None
        tests = adjusted.tests
        adjusted.tests = {key: no_bolder(tests[key], test) for key, test in self.ordinary.items() if key in tests}
        return adjusted

    @cached_property
    def _related(self) -> dict[str, set[str]]:
        """For each kept term, the terms that share a column with it, as x, x² and x:z do."""
        names = (self.selection.candidates or self.design).names
        return {
            kept.name: {name.name for name in names if not set(kept.columns).isdisjoint(name.columns)}
            for kept in self.design.names
        }

    def _forced_terms(self) -> dict[Key, AdjustedTest]:
        """Their tests beside every candidate. That model was not selected, and omits no confounder by chance."""
        candidates, outcome = self.selection.candidates, self.selection.outcome
        # Beside a selected interaction, a forced main effect has been chosen with it.
        forced = [term for term in self.design.forced if self._related[term] & self._kept <= set(self.design.forced)]
        if not forced or candidates is None:
            return {}
        # An interaction or a square that was not kept would change what the forced coefficient means.
        left_out = set().union(*(self._related[term] for term in forced)) - self._kept
        candidates = candidates.keep(term for term, name in enumerate(candidates.names) if name.name not in left_out)
        if outcome.effective_rows < ROWS_PER_COEFFICIENT * candidates.terms.x.shape[1]:
            return {}
        # The forced terms come last, so that one which the candidates determine gets no test here.
        full = self.design.keep(sorted(self.design.terms.always)).after(candidates)
        try:
            tests = KernelFit.of(full, outcome).tests(self.dependence.clusterings(self.study.data.all_rows))
        except CannotMeasure:
            return {}
        return {key: AdjustedTest(test.p_value, *test.interval()) for key, test in tests.items() if key.term in forced}

    def _conditional(self) -> dict[Key, AdjustedTest]:
        if not isinstance(self.selection, TermSelection | LassoSelection) or not self.dependence.independent:
            return {}
        tests = ConditionalTests(self.selection)
        return tests.run(LEVEL * (1 - SPLITS_SHARE)) if tests.cost <= CONDITIONAL_BUDGET else {}

    def _run_splits(self, keys: list[Key]) -> list[Split]:
        """`keys` are the tests that rest on the splits alone."""
        if any(step.method == "pca" for step in from_first_supervised(self.study)):
            raise CannotMeasure("components that follow a selection differ from one half of the rows to another")
        halves, worker = self.dependence.halves(), self.study.worker
        cost = self.selection.cost(0.5) + self._cost_of_test()
        # In fours, so that a quarter of them is a whole number.
        usual = int(np.clip(USUAL_SPLITS_BUDGET / cost, FEWEST_SPLITS, USUAL_SPLITS)) // 4 * 4
        most = int(min(MORE_SPLITS_BUDGET / cost, MOST_SPLITS)) // 4 * 4
        splits = worker.map("sample splits", self._split, list(islice(halves, usual)))
        while len(splits) < most and self._unsettled(keys, splits):
            splits += worker.map(
                "sample splits", self._split, list(islice(halves, min(most - len(splits), len(splits))))
            )
        return splits

    def _unsettled(self, keys: list[Key], splits: list[Split]) -> bool:
        low, high = UNSETTLED
        return any(low < self._combine(key, splits, LEVEL).p_value < high for key in keys if key == Key(key.term))

    def _split(self, halves: Halves) -> Split:
        kept: tuple[str, ...] = ()
        try:
            clusterings = self.dependence.clusterings(halves.test)
            self.dependence.clusterings(halves.select)  # refuses a half that is too small to select on
            design = self.selection.on_halves(halves)
            kept = tuple(name.name for name in design.names)
            if not kept:
                return Split(kept, {})
            return Split(kept, KernelFit.of(design, self.selection.outcome.rows(halves.test)).tests(clusterings))
        except CannotMeasure as reason:
            return Split(kept, reason)

    def _combine(self, key: Key, splits: list[Split], level: float) -> AdjustedTest:
        forced = set(self.design.forced)
        chosen = max(len(self.design.names) - len(forced), 1)
        related, tests = self._related[key.term], []
        for split in splits:
            means_the_same = related.intersection(split.kept) == related & self._kept
            if not isinstance(split.tests, CannotMeasure) and key in split.tests and means_the_same:
                # A half that keeps more terms than all rows did gets more chances, and pays for them.
                factor = 1.0 if key.term in forced else max((len(split.kept) - len(forced)) / chosen, 1.0)
                tests.append((split.tests[key], factor))
        return combine(tests, len(splits), level) if splits else AdjustedTest(1.0)

    def _cost_of_test(self) -> float:
        rows, columns = len(self.outcome.y), len(self.design.terms.term_of_column)
        fits = 1 if self.outcome.family == "gaussian" else 3 * self.outcome.equations**2
        return 0.4 + columns * 0.05 + fits * rows * (4e-5 + columns * 8e-6 + columns**2 * 1e-7)

    def shuffled_p_values(self) -> list[list[float]]:
        """For each shuffle of the outcome: the ordinary p-values of the terms that the selection then chooses."""
        if self._not_replayed:
            return []
        affordable = SHUFFLES_BUDGET / (self.selection.cost() + self._cost_of_test())
        runs: list[list[float]] = []
        for index in range(int(np.clip(affordable, FEWEST_SHUFFLES, MOST_SHUFFLES))):
            donors = permuted_rows(self.study.data, np.random.default_rng([self.study.seed, index]))
            try:
                design, outcome = self.selection.on_shuffled(donors)
                chosen = {name.name for name in design.names}.difference(design.forced)
                tests = KernelFit.of(design, outcome).tests() if chosen else {}
            except CannotMeasure:
                continue
            runs.append([test.p_value for key, test in tests.items() if key == Key(key.term) and key.term in chosen])
            if sum(map(len, runs)) >= ENOUGH_SHUFFLED_TESTS:
                break
        return runs
