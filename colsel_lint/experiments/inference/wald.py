"""Wald tests of each term and coefficient of a fit, with model-based or robust errors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, TermName
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise_models import INTERCEPT, PERFECT_FIT, Submodel, Submodels
from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.regression import Outcome
from colsel_lint.stats.selective import WaldTest, joint_p

Tests = dict[Key, WaldTest]

MOST_JACKKNIFED = 100  # with more clusters the plain sandwich is as good
SEPARATED_DEVIANCE = 0.1  # one misclassified row alone costs more than 1
HIGHEST_LEVERAGE = 1 - 1e-6  # a row that is alone in its level has 1


def keys_of(name: TermName, equations: int) -> list[Key]:
    """For each coefficient of a term, equation by equation."""
    return [
        Key(name.name, level, equation if equations > 1 else None)
        for equation in range(equations)
        for level in name.levels or [None]
    ]


def term_tests(keys: Sequence[Key], estimates: Floats, covariance: Floats, df: float) -> Tests:
    """The tests of one term's coefficients, and of all of them at once."""
    errors = np.sqrt(covariance.diagonal())
    tests = {key: WaldTest.of(value, error, df) for key, value, error in zip(keys, estimates, errors, strict=True)}
    whole = Key(keys[0].term)
    if whole not in tests:
        statistic = float(estimates @ regression.solve(covariance, estimates))
        tests[whole] = WaldTest(joint_p(statistic, len(keys), df))
    return tests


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
        if not outcome.effective_rows or (outcome.family != "cox" and np.ptp(outcome.y) == 0):
            raise CannotMeasure("the rows hold no event" if outcome.family == "cox" else "the target does not vary")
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
        return regression.solve(self.model.fit.information, np.eye(len(self.model.columns)))

    @property
    def df(self) -> float:
        return self.models.rows - len(self.model.columns) if self.models.outcome.estimates_dispersion else inf

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate, for the families that have one."""
        outcome = self.models.outcome
        if not outcome.estimates_dispersion:
            return 1.0
        return float(self.model.fit.expansion.residuals**2 @ (1 / outcome.prior_weights)) / self.df

    @property
    def scale(self) -> Floats:
        return self.models.scale[self.model.columns]

    def coefficients_of_terms(self) -> Iterator[tuple[int, list[Key], Indices, bool]]:
        """Each term that has coefficients, their keys and positions, and whether each means what its key says.

        It does not if a level had to be left out, as when these rows lack the reference level.
        """
        owners, columns = self.models.term_of_column, self.model.columns
        for term in np.unique(owners[columns]).tolist():
            if term != INTERCEPT:
                own = np.flatnonzero(owners == term)
                fitted = np.isin(own, columns)
                keys = keys_of(self.names[term], self.models.outcome.equations)
                keys = [key for key, is_fitted in zip(keys, fitted, strict=True) if is_fitted]
                yield term, keys, np.flatnonzero(owners[columns] == term), fitted.sum() == self.models.sizes[term]

    def tests(self, clusterings: Sequence[Indices] = ()) -> Tests:
        """`clusterings` each have a code for every row. No error is then less than the sum of their robust ones."""
        estimates = self.model.fit.coefficients / self.scale
        covariance = self.dispersion * self.inverse_information / np.outer(self.scale, self.scale)
        errors, df = np.sqrt(covariance.diagonal()), self.df
        if clusterings:
            errors = np.maximum(errors, np.sqrt(sum(map(self.robust_variances, clusterings))) / self.scale)
            df = min(df, *(float(codes.max()) for codes in clusterings))
        tests: Tests = {}
        for _, keys, at, identified in self.coefficients_of_terms():
            whole = Key(keys[0].term)
            each = {key: WaldTest.of(estimates[one], errors[one], df) for key, one in zip(keys, at, strict=True)}
            if whole not in each:
                p_value = term_tests(keys, estimates[at], covariance[np.ix_(at, at)], self.df)[whole].p_value
                if clusterings:
                    # A robust joint test needs more clusters than there often are; Bonferroni's bound does not.
                    p_value = max(p_value, min(len(at) * min(test.p_value for test in each.values()), 1.0))
                tests[whole] = WaldTest(p_value)
            if identified:
                tests |= each
        return tests

    def robust_variances(self, codes: Indices) -> Floats:
        """The sum of each coefficient's squared moves as each cluster is left out. For single rows this is HC3."""
        x, fit, equations = self.x, self.model.fit, self.models.outcome.equations
        scores, weighted = fit.expansion.row_scores(x), fit.expansion.curvature(x)
        clusters, rows = int(codes.max()) + 1, len(codes)
        if clusters == rows:
            leverage = np.einsum("ij,ij->i", x @ self.inverse_information, weighted).reshape(equations, -1).mean(axis=0)
            moves = scores @ self.inverse_information / (1 - leverage.clip(0, HIGHEST_LEVERAGE))[:, None]
        elif clusters <= MOST_JACKKNIFED:
            moves = np.empty((clusters, x.shape[1]))
            for cluster in range(clusters):
                own = np.tile(codes == cluster, equations)
                without = fit.information - HIGHEST_LEVERAGE * x[own].T @ weighted[own]
                moves[cluster] = regression.solve(without, scores[own[:rows]].sum(axis=0))
        else:
            sums = np.column_stack([np.bincount(codes, score) for score in scores.T])
            correction = clusters / (clusters - 1) * (rows - 1) / max(rows - x.shape[1], 1)
            moves = sums @ self.inverse_information * np.sqrt(correction)
        return np.asarray((moves**2).sum(axis=0))
