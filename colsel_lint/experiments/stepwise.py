"""Selection by terms in a regression model: univariable screening, stepwise searches and best subsets."""

from __future__ import annotations

from dataclasses import dataclass
from math import log
from typing import Literal

import numpy as np
from scipy.special import betainc, chdtrc

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise_models import Submodel, Submodels
from colsel_lint.experiments.stepwise_subsets import best_subsets
from colsel_lint.stats.arrays import Floats, Indices

Method = Literal["univariable", "forward", "backward", "stepwise", "exhaustive"]
Criterion = Literal["aic", "bic", "p_value"]

DEFAULT_LEVEL = 0.05
MOST_FORWARD_STEPS = 150  # on a wide table AIC would go on until the fit is perfect
# A score or Wald statistic s is taken to be within s * sqrt(s / effective rows) of the likelihood ratio, times this.
APPROXIMATION_ERROR = 2.0
ALIASED_MERIT = -1e9  # of a term that the others determine, so that it is removed first
LOG_P_UNDERFLOW = -1_000.0  # below the logarithm of any float
# Criteria and shares of variation are rounded, so that copies of a column tie and the first one wins.
CRITERION_DIGITS, SHARE_DIGITS = 9, 12


@dataclass(frozen=True)
class Selection:
    """One step. `k` counts the terms that it chooses, beside the forced ones.

    For "univariable", a term must meet each of `k`, `p_value` and `threshold` (the least |r|) that is given. For the
    other methods `p_value` is the level to enter and to stay, if that is the criterion.
    """

    method: Method
    criterion: Criterion = "aic"
    p_value: float | None = None
    k: int | None = None
    threshold: float | None = None

    def select(
        self, models: Submodels, among: frozenset[int] | None = None, stop_without: frozenset[int] = frozenset()
    ) -> frozenset[int]:
        """The terms that are kept, with the forced ones.

        A caller who only asks whether some terms are all kept gives them as `stop_without`. Backward elimination then
        stops as soon as it has removed one of them.
        """
        candidates = frozenset(np.flatnonzero(models.term_sizes).tolist()) - models.terms.required
        if among is not None:
            candidates &= among
        if self.method == "univariable":
            return self._screen(models, candidates)
        search = _Search(self, models.compressed(), candidates)
        if self.method == "exhaustive":
            return search.exhaustive()
        if self.method == "backward":
            return search.backward(stop_without)
        return search.forward()

    def _screen(self, models: Submodels, candidates: frozenset[int]) -> frozenset[int]:
        shares, p_values = univariable_tests(models)
        passes = np.zeros(models.terms.count, dtype=bool)
        passes[list(candidates)] = True
        if self.p_value is not None:
            passes &= p_values < self.p_value
        if self.threshold is not None:
            passes &= shares >= self.threshold**2
        best_first = np.lexsort((-shares, p_values))
        chosen = best_first[passes[best_first]][: self.k]
        return models.terms.with_parents(frozenset(chosen.tolist())) | models.terms.required


def univariable_tests(models: Submodels) -> tuple[Floats, Floats]:
    """For each term alone: the share of the outcome's variation that it explains, and its p-value.

    The test is the score test. For least squares and for classes it is referred to the F distribution, which makes it
    the usual analysis of variance, as in scikit-learn's `f_regression` and `f_classif`.
    """
    outcome = models.outcome
    null_model = models.fit(frozenset())
    statistics, df = models.score_statistics(null_model)
    total = float(models.rows)
    if outcome.estimates_dispersion:
        total = max(outcome.pearson_statistic(null_model.fit.likelihood), np.finfo(float).tiny)
    shares = (statistics / total).round(SHARE_DIGITS)
    p_values = chdtrc(df.clip(1), shares * total)

    has_unweighted_classes = outcome.family in ("binomial", "multinomial") and outcome.weights is None
    if outcome.estimates_dispersion or has_unweighted_classes:
        residual_df = models.rows - int(models.terms.intercept) - df
        # A category against several classes is a contingency table, and keeps its χ² test.
        is_one_way = (outcome.equations == 1) | (df <= outcome.equations)
        p_values = np.where(is_one_way, _f_test(1 - shares, df, residual_df), p_values)
    return shares, np.where(df > 0, p_values, 1.0)


def _f_test(unexplained: Floats, df: Indices | int, residual_df: Indices | int) -> Floats:
    """The p-value, from the residual sum of squares with a term as a share of that without it."""
    return np.asarray(betainc(np.maximum(residual_df, 1) / 2, np.maximum(df, 1) / 2, unexplained.clip(0, 1)))


class _Search:
    """Compares nested fits by their likelihood ratio, or by the F test where there is a dispersion to estimate."""

    def __init__(self, step: Selection, models: Submodels, candidates: frozenset[int]) -> None:
        self.step, self.models, self.candidates = step, models, candidates
        self.required = models.terms.required
        # As in R, the sample size of a Cox model is its number of events.
        size = models.outcome.effective_rows if models.outcome.family == "cox" else models.rows
        self.penalty = log(max(size, 1)) if step.criterion == "bic" else 2.0

    def forward(self) -> frozenset[int]:
        """Forward selection. For "stepwise", each addition is followed by the removals that the criterion asks for."""
        k, also_removes = self.step.k, self.step.method == "stepwise"
        model = self.models.fit(self.required)
        visited: set[frozenset[int]] = set()  # by p-values, a stepwise search can go round in a circle
        while len(model.terms - self.required) < (k or MOST_FORWARD_STEPS) and model.terms not in visited:
            visited.add(model.terms)
            larger = self._best_move(model, adding=True, must_improve=also_removes or k is None)
            if larger is None:
                break
            model = larger
            while also_removes and (smaller := self._best_move(model, adding=False, must_improve=True)):
                model = smaller
        return model.terms

    def backward(self, stop_without: frozenset[int]) -> frozenset[int]:
        k, terms = self.step.k, self.candidates | self.required
        if len(self.models.columns_of(terms)) >= self.models.rows * self.models.outcome.equations:
            raise CannotMeasure("backward elimination needs more rows than columns")
        model = self.models.fit(terms)
        while len(model.terms - self.required) > (k or 0) and stop_without <= model.terms:
            smaller = self._best_move(model, adding=False, must_improve=k is None)
            if smaller is None:
                break
            model = smaller
        return model.terms

    def exhaustive(self) -> frozenset[int]:
        def criterion(model: Submodel) -> float:
            return round(model.deviance + self.penalty * len(model.columns), CRITERION_DIGITS)

        best = min(best_subsets(self.models, self.candidates, self.step.k), key=criterion, default=None)
        return self.required if best is None else best.terms

    def _best_move(self, model: Submodel, adding: bool, must_improve: bool) -> Submodel | None:
        """The best model with one term more, or one fewer. Only terms that might give it are refitted."""
        movable = sorted(self._addable(model) if adding else self._removable(model))
        if not movable:
            return None
        bounds = self._gain_bounds(model, movable, adding)
        best = None
        best_gain = 0.0 if must_improve else -np.inf
        for position in np.argsort(-bounds, kind="stable"):
            if bounds[position] <= best_gain:
                break
            trial = self.models.fit(model.terms ^ {movable[position]}, near=model)
            gain = self._merit_between(model, trial) if adding else -self._merit_between(trial, model)
            if gain > best_gain:
                best, best_gain = trial, gain
        return best

    def _gain_bounds(self, model: Submodel, terms: list[int], adding: bool) -> Floats:
        """The most that the criterion could gain by moving each term, judged by its score or Wald statistic."""
        models = self.models
        if model.is_aliased and not adding:
            return np.full(len(terms), np.inf)  # a column that was left out may take the place of a removed one
        statistics, df = models.score_statistics(model) if adding else models.wald_statistics(model)
        change, df = models.deviance_change(model, statistics[terms], adding), df[terms]
        margin: Floats | float = 1.0
        if models.outcome.family != "gaussian":
            margin = 1 + APPROXIMATION_ERROR * np.sqrt(change / max(models.outcome.effective_rows, 1))
        if not adding:
            return -self._merit(change / margin, df, len(model.columns))
        coefficients = len(model.columns) + df
        can_be_fitted = (df > 0) & (coefficients < models.rows)
        return np.where(can_be_fitted, self._merit(change * margin, df, coefficients), -np.inf)

    def _addable(self, model: Submodel) -> frozenset[int]:
        lacking_parents = {term for term, parents in self.models.terms.parents.items() if not parents <= model.terms}
        return self.candidates - model.terms - lacking_parents

    def _removable(self, model: Submodel) -> frozenset[int]:
        needed = (parents for term, parents in self.models.terms.parents.items() if term in model.terms)
        return model.terms.difference(self.required, *needed)

    def _merit_between(self, smaller: Submodel, larger: Submodel) -> float:
        df = len(larger.columns) - len(smaller.columns)
        return float(self._merit(smaller.deviance - larger.deviance, df, len(larger.columns)))

    def _merit(self, change: Floats | float, df: Indices | int, coefficients: Indices | int) -> Floats:
        """Above 0 if a term meets the criterion, given its fall in deviance and the size of the model with it."""
        fall = np.asarray(np.maximum(change, 0))
        if self.step.criterion == "p_value":
            merit = log(self.step.p_value or DEFAULT_LEVEL) - self._log_p_value(fall, df, coefficients)
        else:
            merit = fall - self.penalty * df
        return np.where(df > 0, merit, ALIASED_MERIT).round(CRITERION_DIGITS)

    def _log_p_value(self, fall: Floats, df: Indices | int, coefficients: Indices | int) -> Floats:
        rows = self.models.rows
        if self.models.outcome.estimates_dispersion:
            p_value = _f_test(np.exp(-fall / rows), df, rows - coefficients)
        else:
            p_value = chdtrc(np.maximum(df, 1), fall)
        # Where the p-value underflows, the fall in deviance still ranks the terms.
        return np.where(p_value > 0, np.log(np.maximum(p_value, np.finfo(float).tiny)), LOG_P_UNDERFLOW - fall)
