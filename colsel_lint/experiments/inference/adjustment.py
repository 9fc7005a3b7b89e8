"""Chooses, for each kept term, the most powerful test that stays valid after the selection, and runs it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from colsel_lint.experiments.inference.conditional import ConditionalTests
from colsel_lint.experiments.inference.named_terms import Key
from colsel_lint.experiments.inference.ordinary import ordinary_tests
from colsel_lint.experiments.inference.sample_splitting import Dependence
from colsel_lint.experiments.inference.selectors import LassoSelection, TermSelection, from_first_supervised
from colsel_lint.experiments.inference.split_tests import SplitResult, SplitTests
from colsel_lint.experiments.inference.tested_rows import prepare
from colsel_lint.experiments.inference.wald import KernelFit
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.studies.from_plan import PlanStudy
from colsel_lint.plan.procedure import Step
from colsel_lint.stats.selective import LEVEL, AdjustedTest
from colsel_lint.stats.selective_splits import at_least_ordinary, weighted_bonferroni

Adjustment = Literal["full model", "conditional", "splits"]

CONDITIONAL_BUDGET = 8_000  # milliseconds, as `costs` estimates them
# After a close selection, the conditional test can miss even an overwhelming effect. So this share of its error rate
# goes to the sample splits.
SPLITS_SHARE = 0.1
ROWS_PER_COEFFICIENT = 3  # or events; with fewer, the model of all candidates is no basis for a test


@dataclass
class AdjustedTests:
    tests: dict[Key, AdjustedTest] = field(default_factory=dict)
    methods: dict[str, Adjustment] = field(default_factory=dict)  # by term
    splits: list[SplitResult] = field(default_factory=list)
    reason: str | None = None  # why some or all terms have no test

    def add(self, method: Adjustment, key: Key, test: AdjustedTest) -> None:
        self.tests[key] = test
        self.methods[key.term] = method


class SelectedModel:
    """The model that a plan's selection keeps, with its ordinary and its selection-adjusted tests."""

    def __init__(self, study: PlanStudy) -> None:
        self.study, self.selection = prepare(study)
        self.dependence = Dependence(self.study.data)
        self.design, self.outcome = self.selection.final()
        if not self.design.names:
            raise CannotMeasure("the selection keeps no column")
        self.kept = {name.name for name in self.design.names}
        self.ordinary = ordinary_tests(self.design, self.outcome)

    @cached_property
    def supervised_steps(self) -> list[Step]:
        """The steps that saw the target of these rows, and a model that selects."""
        steps = [step for step in self.study.procedure.steps if step.spec.sees_target]
        steps = [step for step in steps if step.replayable or step.fit_on != "external"]
        model = self.study.plan.model
        return [*steps, model] if model.penalty == "l1" else steps

    @property
    def step_not_replayed(self) -> Step | None:
        steps = (step for step in self.supervised_steps if step is not self.study.plan.model)
        return next((step for step in steps if not step.replayable), None)

    @cached_property
    def adjusted(self) -> AdjustedTests:
        if not self.supervised_steps:
            return AdjustedTests()
        if self.step_not_replayed:
            return AdjustedTests(reason=f"the {self.step_not_replayed.name} step cannot be run again on other rows")
        in_full_model, conditional = self._full_model_tests(), self._conditional_tests()
        remaining_terms = self.kept - {key.term for key in (*in_full_model, *conditional)}
        remaining = [key for key in self.ordinary if key.term in remaining_terms]
        by_splits = SplitTests(self.selection, self.dependence, self.design, self._related)
        failure = self._run_splits(by_splits, remaining)

        adjusted = AdjustedTests(splits=by_splits.splits, reason=failure if remaining else None)
        for key, ordinary in self.ordinary.items():
            method: Adjustment
            if key in in_full_model:
                method, test = "full model", in_full_model[key]
            elif key in conditional:
                backing = by_splits.test(key, LEVEL * SPLITS_SHARE)
                method, test = "conditional", weighted_bonferroni(conditional[key], backing, SPLITS_SHARE)
            elif key.term in remaining_terms and not failure:
                method, test = "splits", by_splits.test(key)
            else:
                continue
            # A half or the full model has other terms beside this one, and so may be surer of it than the final model.
            adjusted.add(method, key, at_least_ordinary(test, ordinary))
        return adjusted

    @cached_property
    def _related(self) -> dict[str, set[str]]:
        """For each kept term, the terms that share a column with it, as x, x² and x:z do."""
        candidates = (self.selection.candidates or self.design).names
        return {
            kept.name: {other.name for other in candidates if not set(kept.columns).isdisjoint(other.columns)}
            for kept in self.design.names
        }

    def _full_model_tests(self) -> dict[Key, AdjustedTest]:
        """Of the forced terms, beside every candidate. That model was not selected, and omits no confounder."""
        candidates, outcome, forced = self.selection.candidates, self.selection.outcome, set(self.design.forced)
        # A forced main effect gets its meaning from a selected interaction with it, and is then not tested here.
        tested = {term for term in forced if self._related[term].isdisjoint(self._kept_by_selection)}
        if not tested or candidates is None:
            return {}
        # An interaction or a square that was not kept would change what the forced coefficient means.
        candidates = candidates.without(set().union(*(self._related[term] for term in tested)) - self.kept)
        if outcome.effective_rows < ROWS_PER_COEFFICIENT * candidates.terms.x.shape[1]:
            return {}
        # The forced terms come last, so that one which the candidates determine gets no test here.
        full = candidates.without(forced).followed_by(self.design.without(self._kept_by_selection))
        try:
            tests = KernelFit.of(full, outcome).tests(self.dependence.clusterings(self.study.data.all_rows))
        except CannotMeasure:
            return {}
        return {key: AdjustedTest(test.p_value, *test.interval()) for key, test in tests.items() if key.term in tested}

    @property
    def _kept_by_selection(self) -> set[str]:
        return self.kept.difference(self.design.forced)

    def _conditional_tests(self) -> dict[Key, AdjustedTest]:
        if not isinstance(self.selection, TermSelection | LassoSelection) or not self.dependence.independent:
            return {}
        tests = ConditionalTests(self.selection)
        return tests.run(LEVEL * (1 - SPLITS_SHARE)) if tests.cost <= CONDITIONAL_BUDGET else {}

    def _run_splits(self, by_splits: SplitTests, keys: list[Key]) -> str | None:
        """Returns why the splits give no valid tests, if so."""
        if any(step.method == "pca" for step in from_first_supervised(self.study)):
            return "components that follow a selection differ from one half of the rows to another"
        try:
            by_splits.run(keys, self.study.worker)
        except CannotMeasure as reason:
            return str(reason)
        return by_splits.failure
