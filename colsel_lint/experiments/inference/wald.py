"""Wald tests of each term and coefficient of a fit, with model-based or robust errors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from math import inf
from typing import NamedTuple

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, keys_of
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise_models import INTERCEPT_TERM, PERFECT_FIT, Submodel, Submodels
from colsel_lint.models.term_design import TermName
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.least_squares import solve
from colsel_lint.stats.regression import Outcome
from colsel_lint.stats.selective import WaldTest, joint_p

Tests = dict[Key, WaldTest]

MOST_JACKKNIFED = 100  # clusters; with more, the plain sandwich is as good
SEPARATED_DEVIANCE = 0.1  # one misclassified row alone costs more than 1
HIGHEST_LEVERAGE = 1 - 1e-6  # a row that is alone in its level has 1


def joint_wald_p(estimates: Floats, covariance: Floats, df: float) -> float:
    """For the hypothesis that all these coefficients are zero."""
    return joint_p(float(estimates @ solve(covariance, estimates)), len(estimates), df)


class TermCoefficients(NamedTuple):
    term: int
    keys: list[Key]
    positions: Indices  # among the coefficients of the fit
    # False if a level had to be left out, as when these rows lack the reference. The others then change their meaning.
    is_identified: bool


@dataclass(frozen=True, eq=False)
class KernelFit:
    """A model fitted by the regression kernel. Its coefficients are those of the standardized columns."""

    names: Sequence[TermName]
    models: Submodels
    model: Submodel

    @classmethod
    def of(cls, design: NamedTerms, outcome: Outcome) -> KernelFit:
        """Of all the terms. Raises CannotMeasure if no test would mean anything."""
        rows, columns = design.terms.x.shape
        if rows <= columns + 1:
            raise CannotMeasure(f"{columns:,} coefficients cannot be tested on {rows:,} rows")
        if outcome.family == "cox" and not outcome.effective_rows:
            raise CannotMeasure("the rows hold no event")
        if outcome.family != "cox" and (not outcome.effective_rows or np.ptp(outcome.y) == 0):
            raise CannotMeasure("the target does not vary")
        models = Submodels.of(design.terms, outcome)
        model = models.fit(frozenset(range(design.terms.count)))
        if outcome.family in ("binomial", "multinomial"):
            if model.fit.deviance < SEPARATED_DEVIANCE * outcome.prior_weights.mean():
                raise CannotMeasure("the kept columns separate the classes, so a logistic fit has no p-values")
        elif outcome.estimates_dispersion and model.fit.deviance <= PERFECT_FIT * models.fit(frozenset()).fit.deviance:
            raise CannotMeasure("the kept columns give the target exactly")
        if not model.fit.converged:
            raise CannotMeasure("the fit of the kept columns does not converge")
        return cls(design.names, models, model)

    @cached_property
    def x(self) -> Floats:
        return self.models.x[:, self.model.columns]

    @cached_property
    def inverse_information(self) -> Floats:
        return solve(self.model.fit.information, np.eye(len(self.model.columns)))

    @property
    def df(self) -> float:
        return self.models.rows - len(self.model.columns) if self.models.outcome.estimates_dispersion else inf

    @cached_property
    def dispersion(self) -> float:
        return self.models.outcome.dispersion(self.model.fit.likelihood, self.df)

    @property
    def scale(self) -> Floats:
        return self.models.scale[self.model.columns]

    def term_coefficients(self) -> Iterator[TermCoefficients]:
        """For each term that has any."""
        models, columns = self.models, self.model.columns
        term_of_coefficient = models.term_of_column[columns]
        is_fitted = np.isin(np.arange(len(models.term_of_column)), columns)
        for term in sorted(set(term_of_coefficient.tolist()) - {INTERCEPT_TERM}):
            every_key = keys_of(self.names[term], models.outcome.equations)
            keys = list(compress(every_key, is_fitted[models.term_of_column == term]))
            positions = np.flatnonzero(term_of_coefficient == term)
            yield TermCoefficients(term, keys, positions, is_identified=len(keys) == models.term_sizes[term])

    def tests(self, clusterings: Sequence[Indices] = ()) -> Tests:
        """Each clustering has a code for every row. No variance is then less than the sum of their robust ones."""
        estimates = self.model.fit.coefficients / self.scale
        covariance = self.dispersion * self.inverse_information / np.outer(self.scale, self.scale)
        errors, df = np.sqrt(covariance.diagonal()), self.df
        if clusterings:
            robust_variances = sum(self.robust_variances(codes) for codes in clusterings)
            errors = np.maximum(errors, np.sqrt(robust_variances) / self.scale)
            fewest_clusters = min(int(codes.max()) + 1 for codes in clusterings)
            df = min(df, fewest_clusters - 1)
        tests: Tests = {}
        for _, keys, positions, is_identified in self.term_coefficients():
            single = [WaldTest.of(estimates[position], errors[position], df) for position in positions]
            if not keys[0].is_whole_term:
                p_value = joint_wald_p(estimates[positions], covariance[np.ix_(positions, positions)], self.df)
                if clusterings:
                    # A robust joint test needs more clusters than there often are. Bonferroni's bound does not.
                    bonferroni = len(single) * min(test.p_value for test in single)
                    p_value = max(p_value, min(bonferroni, 1.0))
                tests[Key(keys[0].term)] = WaldTest(p_value)
            if is_identified:
                tests.update(zip(keys, single, strict=True))
        return tests

    def robust_variances(self, clusters: Indices) -> Floats:
        """The sum of each coefficient's squared changes as each cluster is left out. For single rows this is HC3."""
        scores = self.model.fit.likelihood.row_scores(self.x)
        cluster_count = int(clusters.max()) + 1
        if cluster_count == len(clusters):
            changes = self._changes_without_each_row(scores)
        elif cluster_count <= MOST_JACKKNIFED:
            changes = self._changes_without_each_cluster(scores, clusters)
        else:
            changes = self._sandwich_changes(scores, clusters)
        return np.asarray((changes**2).sum(axis=0))

    def _changes_without_each_row(self, scores: Floats) -> Floats:
        weighted = self.model.fit.likelihood.weigh(self.x)
        leverages = np.einsum("ij,ij->i", self.x @ self.inverse_information, weighted)
        leverages = leverages.reshape(self.models.outcome.equations, -1).mean(axis=0)
        return np.asarray(scores @ self.inverse_information / (1 - leverages.clip(0, HIGHEST_LEVERAGE))[:, None])

    def _changes_without_each_cluster(self, scores: Floats, clusters: Indices) -> Floats:
        """The jackknife, with one Newton step in place of each refit."""
        x, fit = self.x, self.model.fit
        weighted = fit.likelihood.weigh(x)
        changes = np.empty((clusters.max() + 1, x.shape[1]))
        for cluster in range(len(changes)):
            is_member = clusters == cluster
            own = np.tile(is_member, self.models.outcome.equations)
            information = fit.information - HIGHEST_LEVERAGE * x[own].T @ weighted[own]
            changes[cluster] = solve(information, scores[is_member].sum(axis=0))
        return changes

    def _sandwich_changes(self, scores: Floats, clusters: Indices) -> Floats:
        """With the small-sample correction of Stata and statsmodels (CR1)."""
        sums = np.column_stack([np.bincount(clusters, column) for column in scores.T])
        rows, coefficients = scores.shape
        correction = len(sums) / (len(sums) - 1) * (rows - 1) / max(rows - coefficients, 1)
        return np.asarray(sums @ self.inverse_information * np.sqrt(correction))
