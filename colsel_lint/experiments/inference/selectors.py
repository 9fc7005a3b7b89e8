"""A plan's selection in a form that can be run again: on half of the rows, or on a shuffled outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.experiments.estimators.formula_terms import term_of
from colsel_lint.experiments.inference import costs
from colsel_lint.experiments.inference.named_terms import NamedTerms, terms_of_formula, terms_of_frame
from colsel_lint.experiments.inference.sample_splitting import Halves
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise import Selection
from colsel_lint.experiments.stepwise_models import Submodels
from colsel_lint.experiments.stepwise_selector import is_category
from colsel_lint.experiments.studies.from_plan import FittedSteps, PlanStudy
from colsel_lint.models.declared import FAMILIES, MOST_CELLS
from colsel_lint.models.design import learn_coding, response
from colsel_lint.models.variables import Data, read_variables
from colsel_lint.plan.formula import Formula
from colsel_lint.plan.procedure import Step
from colsel_lint.stats.arrays import Indices
from colsel_lint.stats.regression import Outcome

SelectedTerms = tuple[NamedTerms, Outcome]

_SCREENS = ("correlation", "anova")
_SEARCHES = ("forward", "backward", "stepwise", "exhaustive")


@dataclass(frozen=True, eq=False)
class TermSelection:
    """Screening and stepwise searches, which run on the design matrix without a pipeline around them."""

    candidates: NamedTerms
    outcome: Outcome
    steps: Sequence[Selection]

    @cached_property
    def models(self) -> Submodels:
        return Submodels.of(self.candidates.terms, self.outcome)

    @cached_property
    def kept(self) -> frozenset[int]:
        return self.run(self.models)

    @cached_property
    def models_for_reruns(self) -> Submodels:
        return self.models.compressed()

    def run(self, models: Submodels) -> frozenset[int]:
        kept = frozenset(range(models.terms.count))
        for step in self.steps:
            kept = step.select(models, kept)
        return kept

    def keeps_the_same(self, models: Submodels) -> bool:
        """Whether the steps keep the same terms for another outcome. They stop once the answer is clear."""
        remaining = frozenset(range(models.terms.count))
        for step in self.steps:
            remaining = step.select(models, remaining, stop_without=self.kept)
            if not self.kept <= remaining:
                return False
        return remaining == self.kept

    def final(self) -> SelectedTerms:
        return self.candidates.subset(sorted(self.kept)), self.outcome

    def on_halves(self, halves: Halves) -> NamedTerms:
        """The terms that one half selects, on the rows of the other."""
        models = Submodels.of(self.candidates.terms.rows(halves.select), self.outcome.rows(halves.select))
        return self.candidates.subset(sorted(self.run(models))).rows(halves.test)

    def on_shuffled(self, donors: Indices) -> SelectedTerms:
        outcome = self.outcome.rows(donors)
        return self.candidates.subset(sorted(self.run(replace(self.models, outcome=outcome)))), outcome

    def cost(self, share_of_rows: float = 1.0) -> float:
        """Of one selection, in milliseconds."""
        rows = len(self.models.x) * share_of_rows
        return costs.preparation(rows, len(self.models.scale)) + self.search_cost(rows)

    def search_cost(self, rows: float) -> float:
        """The same for a design that is ready."""
        return costs.search(self.steps, self.models, rows, kept=len(self.kept))


@dataclass(frozen=True, eq=False)
class PipelineSelection:
    """Any other steps, which run as the plan's scikit-learn pipeline."""

    study: PlanStudy
    outcome: Outcome
    candidates: NamedTerms | None  # None if the steps build columns from the target, or rotate them

    def final(self) -> SelectedTerms:
        return self._fitted_on_all(self.study, self.outcome)

    def on_halves(self, halves: Halves) -> NamedTerms:
        fitted = self.study.select(halves.select)
        # All rows are coded, so that a category has the same levels in every half.
        frame = self._every_column(fitted).transform(self.study.data.all_rows)
        return self._terms_of(fitted, frame).rows(halves.test)

    def on_shuffled(self, donors: Indices) -> SelectedTerms:
        data, outcome = self.study.data.with_target_from(donors), self.outcome.rows(donors)
        return self._fitted_on_all(replace(self.study, data=replace(data, weights=outcome.weights)), outcome)

    def cost(self, share_of_rows: float = 1.0) -> float:
        return costs.PIPELINE_OVERHEAD + self.study.selection_cost(int(len(self.outcome.y) * share_of_rows))

    def _fitted_on_all(self, study: PlanStudy, outcome: Outcome) -> SelectedTerms:
        fitted = study.select(study.data.all_rows, corrected=False)
        frame, y = self._every_column(fitted).training
        if any(step.spec.kind == "resample" for step in study.steps.values()):
            outcome = Outcome(np.asarray(y, dtype=float), outcome.family)
        return self._terms_of(fitted, frame), outcome

    def _every_column(self, fitted: FittedSteps) -> FittedSteps:
        """A sparse model's choice among a formula's columns is applied to the terms, later."""
        return replace(fitted, nonzero=False) if self.study.plan.formula else fitted

    def _terms_of(self, fitted: FittedSteps, frame: pd.DataFrame) -> NamedTerms:
        design = _terms_after_steps(self.study, frame)
        return design.using_only(fitted.kept) if fitted.nonzero and self.study.plan.formula else design


@dataclass(frozen=True, eq=False)
class LassoSelection(PipelineSelection):
    """A pipeline with a least-squares lasso. Like a `TermSelection`, it can run again with an offset."""

    candidates: NamedTerms

    @cached_property
    def models(self) -> Submodels:
        return Submodels.of(self.candidates.terms, self.outcome)

    @property
    def models_for_reruns(self) -> Submodels:
        return self.models

    @cached_property
    def kept(self) -> frozenset[int]:
        return self._run(self.models)

    def keeps_the_same(self, models: Submodels) -> bool:
        return self._run(models) == self.kept

    def _run(self, models: Submodels) -> frozenset[int]:
        y, offset = models.outcome.y, models.outcome.offset
        kept = set(self.study.select(self.study.data.all_rows, y if offset is None else y - offset).kept)
        return frozenset(term for term, name in enumerate(self.candidates.names) if name.name in kept)

    def search_cost(self, rows: float) -> float:
        return self.cost()


def selection_of(study: PlanStudy) -> TermSelection | PipelineSelection:
    """On all of the study's rows. Steps before the first that sees the target are fitted once, on all of them."""
    steps, later, outcome = study.steps.values(), from_first_supervised(study), outcome_of(study)
    if any(step.spec.kind == "resample" for step in steps) or not all(map(_keeps_columns, later)):
        return PipelineSelection(study, outcome, None)
    candidates = _candidates(study, len(steps) - len(later))
    if selects_by_terms(study):
        return TermSelection(candidates, outcome, [_term_step(step) for step in later])
    if _is_plain_lasso(study, outcome) and {name.name for name in candidates.names} <= set(study.data.names):
        return LassoSelection(study, outcome, candidates)
    return PipelineSelection(study, outcome, candidates)


def _is_plain_lasso(study: PlanStudy, outcome: Outcome) -> bool:
    """Ranks, trees and searches change their choice too erratically for a line search to follow."""
    is_least_squares = outcome.family == "gaussian" and outcome.offset is None
    has_search = len(study.candidates) > 1
    if not is_least_squares or has_search or study.plan.formula:
        return False
    choosing = from_first_supervised(study)
    if study.plan.model.penalty == "l1":
        choosing.append(study.plan.model)
    return all(step.method in ("lasso", "elastic_net", *_SCREENS) and not step.is_class for step in choosing)


def from_first_supervised(study: PlanStudy) -> list[Step]:
    """The first step that sees the target, and all after it."""
    return list(dropwhile(lambda step: not step.spec.sees_target, study.steps.values()))


def selects_by_terms(study: PlanStudy) -> bool:
    """Whether the selection can run as a `TermSelection`."""
    steps = study.steps.values()
    if study.plan.model.penalty == "l1" or any(step.search or step.spec.kind == "resample" for step in steps):
        return False
    return all(step.method in (*_SCREENS, *_SEARCHES) and not step.is_class for step in from_first_supervised(study))


def _keeps_columns(step: Step) -> bool:
    return step.selects or (step.method in ("impute", "standardize") and not step.spec.sees_target)


def _term_step(step: Step) -> Selection:
    method: Any = "univariable" if step.method in _SCREENS else step.method
    return Selection(method, **step.parameters)


def outcome_of(study: PlanStudy) -> Outcome:
    """A model without a likelihood of its own, such as ridge or a forest, is tested as least squares or logistic."""
    data, y = study.data, np.asarray(study.data.y, dtype=float)
    family = FAMILIES.get(study.plan.model.method, "gaussian")
    if data.classes:
        family = "binomial" if data.classes == 2 else "multinomial"
    elif formula := study.plan.formula:
        y = response(formula, read_variables(study.plan.inputs.table, [formula.target], data.numbers))
    event = None
    if family == "cox":
        event = np.ones(len(y)) if data.event is None else data.event
    return Outcome(y, family, data.weights, data.offset, event, data.strata)


def _candidates(study: PlanStudy, unsupervised: int) -> NamedTerms:
    """The terms after so many steps that do not see the target."""
    data, formula = study.data, study.plan.formula
    if unsupervised:
        return _terms_after_steps(study, study.select(data.all_rows, steps=unsupervised).transform(data.all_rows))
    if formula:
        return _coded(formula, read_variables(study.plan.inputs.table, formula.columns, data.numbers), study)
    return terms_of_frame(_in_declared_order(data.X, study), study.roles.force)


def _terms_after_steps(study: PlanStudy, frame: pd.DataFrame) -> NamedTerms:
    """Under a formula the steps leave the table's columns, or columns of its design matrix, or else components."""
    formula, frame = study.plan.formula, _in_declared_order(frame, study)
    if formula and set(frame.columns) <= set(formula.columns):
        terms = (term for term in formula.terms if set(term.columns) <= set(frame.columns))
        return _coded(formula.with_terms(terms), frame, study)
    if formula and set(map(term_of, frame.columns)) <= {term.name for term in formula.terms}:
        return _candidates(study, 0).with_columns(frame.to_numpy(dtype=float), list(map(term_of, frame.columns)))
    return terms_of_frame(frame, study.roles.force)


def _in_declared_order(frame: pd.DataFrame, study: PlanStudy) -> pd.DataFrame:
    """With each category's levels in the order that the table's source declares, since the first is the reference."""
    reordered = {}
    for column in study.plan.inputs.table.columns.values():
        if column.declared_levels and column.name in frame and is_category(frame[column.name].dtype):
            values = pd.Categorical(frame[column.name])
            levels = dict.fromkeys([*column.declared_levels, *values.categories])  # an imputer may have added one
            reordered[column.name] = values.set_categories(list(levels))
    return frame.assign(**reordered) if reordered else frame


def _coded(formula: Formula, data: Data, study: PlanStudy) -> NamedTerms:
    coding, rows = learn_coding(formula, data), len(study.data)
    if rows * len(coding.names) > MOST_CELLS:
        raise CannotMeasure(f"a selection among {len(coding.names):,} coefficients on {rows:,} rows is too large")
    return terms_of_formula(coding, coding.matrix(data), study.roles.force)
