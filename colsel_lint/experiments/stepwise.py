"""Selection by terms in a regression model: univariable screening, stepwise searches and best subsets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import comb, log
from typing import Literal

import numpy as np
from scipy.special import betainc, chdtrc

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise_models import INTERCEPT, Submodel, Submodels
from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats, Indices

Method = Literal["univariable", "forward", "backward", "stepwise", "exhaustive"]
Criterion = Literal["aic", "bic", "p_value"]

DEFAULT_LEVEL = 0.05
MOST_SUBSETS = 70_000  # all subsets of 16 terms
MOST_FORWARD_STEPS = 150  # on a wide table AIC would go on until the fit is perfect
REFITTED_SUBSETS = 5  # of each size, after a quadratic approximation has ranked them
SUBSET_CELLS = 2_000_000  # in one batch of small systems
# A score or Wald statistic s is taken to be within s * sqrt(s / effective rows) of the likelihood ratio, times this.
APPROXIMATION_ERROR = 2.0
USELESS = -1e9  # the worth of a term that the others determine, so that it is removed first
DIGITS = 9  # criteria are compared to this many decimals, so that copies of a column tie and the first one wins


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

    def select(self, models: Submodels, among: frozenset[int] | None = None) -> frozenset[int]:
        """The terms that are kept, with the forced ones."""
        always = models.terms.always
        candidates = frozenset(np.flatnonzero(models.sizes).tolist()) - always
        if among is not None:
            candidates &= among
        if self.method == "univariable":
            return self._screen(models, candidates)
        search = _Search(self, models.compressed(), candidates)
        if self.method == "exhaustive":
            return search.exhaustive()
        return search.backward() if self.method == "backward" else search.forward()

    def _screen(self, models: Submodels, candidates: frozenset[int]) -> frozenset[int]:
        shares, p_values = univariable_tests(models)
        passes = np.zeros(models.terms.count, dtype=bool)
        passes[list(candidates)] = True
        if self.p_value is not None:
            passes &= p_values < self.p_value
        if self.threshold is not None:
            passes &= shares >= self.threshold**2
        order = np.lexsort((-shares, p_values))
        return models.terms.with_parents(frozenset(order[passes[order]][: self.k].tolist())) | models.terms.always


def univariable_tests(models: Submodels) -> tuple[Floats, Floats]:
    """For each term alone: the share of the outcome's variation that it explains, and its p-value.

    The test is the score test. For least squares and for classes it is referred to the F distribution, which makes it
    the usual analysis of variance, as in scikit-learn's `f_regression` and `f_classif`.
    """
    outcome, rows = models.outcome, models.rows
    empty = models.fit(frozenset())
    statistics, df = models.score_statistics(empty)
    by_f = outcome.estimates_dispersion or (outcome.family in ("binomial", "multinomial") and outcome.weights is None)
    total = float(rows)
    if outcome.estimates_dispersion:
        total = max(float(empty.fit.expansion.residuals**2 @ (1 / outcome.prior_weights)), np.finfo(float).tiny)
    shares = (statistics / total).round(DIGITS + 3)
    p_values = chdtrc(df.clip(1), shares * total)
    if by_f:
        left = (rows - models.terms.intercept - df).clip(1)
        one_way = (outcome.equations == 1) | (df <= outcome.equations)
        p_values = np.where(one_way, betainc(left / 2, df.clip(1) / 2, (1 - shares).clip(0, 1)), p_values)
    return shares, np.where(df > 0, p_values, 1.0)


def subset_count(terms: int, k: int | None) -> int:
    return int(2**terms) if k is None else comb(terms, min(k, terms))


class _Search:
    """Compares nested fits by their likelihood ratio, or by the F test where there is a dispersion to estimate."""

    def __init__(self, selection: Selection, models: Submodels, candidates: frozenset[int]) -> None:
        self.selection, self.models, self.candidates = selection, models, candidates
        self.always = models.terms.always
        # As in R, the sample size of a Cox model is its number of events.
        size = models.outcome.effective_rows if models.outcome.family == "cox" else models.rows
        self.penalty = log(size) if selection.criterion == "bic" else 2.0

    def forward(self) -> frozenset[int]:
        """Forward selection. For "stepwise", each addition is followed by the removals that the criterion asks for."""
        k, removes = self.selection.k, self.selection.method == "stepwise"
        model, visited = self.models.fit(self.always), set()
        while len(model.terms - self.always) < (k or MOST_FORWARD_STEPS) and model.terms not in visited:
            visited.add(model.terms)
            larger = self._best_move(model, adding=True, must_improve=removes or k is None)
            if larger is None:
                break
            model = larger
            while removes and (smaller := self._best_move(model, adding=False, must_improve=True)):
                model = smaller
        return model.terms

    def backward(self) -> frozenset[int]:
        k, terms = self.selection.k, self.candidates | self.always
        if len(self.models.columns_of(terms)) >= self.models.rows * self.models.outcome.equations:
            raise CannotMeasure("backward elimination needs more rows than columns")
        model = self.models.fit(terms)
        while len(model.terms - self.always) > (k or 0):
            smaller = self._best_move(model, adding=False, must_improve=k is None)
            if smaller is None:
                break
            model = smaller
        return model.terms

    def _best_move(self, model: Submodel, adding: bool, must_improve: bool) -> Submodel | None:
        """The best model with one term more, or one fewer. Only terms that might give it are refitted."""
        movable = np.array(sorted(self._addable(model) if adding else self._removable(model)), dtype=np.intp)
        if not len(movable):
            return None
        models, sign = self.models, 1 if adding else -1
        statistics, df = models.score_statistics(model) if adding else models.wald_statistics(model)
        change, df = models.deviance_change(model, statistics[movable], adding), df[movable]
        if models.outcome.family != "gaussian":
            error = 1 + APPROXIMATION_ERROR * np.sqrt(change / max(models.outcome.effective_rows, 1))
            change = change * error**sign
        coefficients = len(model.columns) + df * adding
        at_best = sign * self._worth(change, df, coefficients)
        if adding:
            at_best[(df == 0) | (coefficients >= models.rows)] = -np.inf
        elif model.aliased:  # a column that was left out may take the place of a removed one
            at_best[:] = np.inf

        best, best_gain = None, 0.0 if must_improve else -np.inf
        for position in np.argsort(-at_best, kind="stable"):
            if at_best[position] <= best_gain:
                break
            trial = models.fit(model.terms ^ {int(movable[position])}, near=model)
            smaller, larger = (model, trial) if adding else (trial, model)
            size = len(larger.columns)
            gain = sign * float(self._worth(smaller.deviance - larger.deviance, size - len(smaller.columns), size))
            if gain > best_gain:
                best, best_gain = trial, gain
        return best

    def _addable(self, model: Submodel) -> frozenset[int]:
        orphans = {term for term, parents in self.models.terms.parents.items() if not parents <= model.terms}
        return self.candidates - model.terms - orphans

    def _removable(self, model: Submodel) -> frozenset[int]:
        needed = (parents for term, parents in self.models.terms.parents.items() if term in model.terms)
        return model.terms.difference(self.always, *needed)

    def _worth(self, change: Floats | float, df: Indices | int, coefficients: Indices | int) -> Floats:
        """Above 0 if a term deserves its place, given its fall in deviance and the size of the model with it."""
        change, rows = np.maximum(change, 0), self.models.rows
        if self.selection.criterion != "p_value":
            worth = change - self.penalty * df
        else:
            if self.models.outcome.estimates_dispersion:
                left = np.maximum(rows - coefficients, 1)
                p_value = betainc(left / 2, np.maximum(df, 1) / 2, np.exp(-change / rows))
            else:
                p_value = chdtrc(np.maximum(df, 1), change)
            # Where the p-value underflows, the change in deviance still ranks the terms.
            log_p = np.where(p_value > 0, np.log(np.maximum(p_value, np.finfo(float).tiny)), -change - 1000)
            worth = log(self.selection.p_value or DEFAULT_LEVEL) - log_p
        return np.where(df > 0, worth, USELESS).round(DIGITS)

    def exhaustive(self) -> frozenset[int]:
        """Ranks every subset by a quadratic approximation, which is exact for least squares, and refits the best."""
        k, count = self.selection.k, len(self.candidates)
        if subset_count(count, k) > MOST_SUBSETS:
            raise CannotMeasure(f"an exhaustive search of {count:,} columns tries over {MOST_SUBSETS:,} subsets")
        models = self.models
        fits_in = len(models.columns_of(self.candidates | self.always)) < models.outcome.effective_rows
        centre = models.fit(self.candidates | self.always if fits_in else self.always)
        if not centre.fit.converged:
            centre = models.fit(self.always)
        columns = models.columns_of(self.candidates | self.always)
        x, expansion = models.x[:, columns], centre.fit.expansion
        weighted = expansion.curvature(x)
        gram = x.T @ weighted
        right = expansion.residuals @ x + (models.x[:, centre.columns] @ centre.fit.coefficients) @ weighted

        refitted = 1 if models.outcome.family == "gaussian" else REFITTED_SUBSETS
        finalists = []
        for subsets, positions in self._subsets_by_size(models.term_of_column[columns]):
            explained = []
            for batch in np.array_split(positions, 1 + positions.size * positions.shape[1] // SUBSET_CELLS):
                coefficients = regression.solve(gram[batch[:, :, None], batch[:, None, :]], right[batch, None])
                explained.append((coefficients[:, :, 0] * right[batch]).sum(axis=1))
            shares = np.concatenate(explained) / (np.abs(np.concatenate(explained)).max() or 1.0)
            for index in np.argsort(-shares.round(DIGITS + 3), kind="stable")[:refitted]:
                finalists.append(models.fit(self.always.union(subsets[index].tolist()), near=centre))
        criteria = [round(model.deviance + self.penalty * len(model.columns), DIGITS) for model in finalists]
        return finalists[int(np.argmin(criteria))].terms if finalists else self.always

    def _subsets_by_size(self, owners: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Subsets with equally many terms and columns: their terms, and the positions of their columns in `owners`."""
        k, terms = self.selection.k, sorted(self.candidates)
        labels, owners = np.unique([INTERCEPT, *owners.tolist()], return_inverse=True)
        for size in range(len(terms) + 1) if k is None else [min(k, len(terms))]:
            subsets = np.array(list(combinations(terms, size)), dtype=np.intp)
            member = np.tile(np.isin(labels, [INTERCEPT, *self.always]), (len(subsets), 1))
            np.put_along_axis(member, np.searchsorted(labels, subsets), True, axis=1)
            allowed = np.ones(len(subsets), dtype=bool)
            for term, parents in self.models.terms.parents.items():
                has_parents = np.isin(subsets, list(parents)).sum(axis=1) == len(parents - self.always)
                allowed &= has_parents | ~(subsets == term).any(axis=1)
            inside = member[:, owners[1:]]
            widths = inside.sum(axis=1)
            for width in np.unique(widths[allowed & (widths < self.models.rows)]):
                alike = allowed & (widths == width)
                yield subsets[alike], np.nonzero(inside[alike])[1].reshape(int(alike.sum()), width)
