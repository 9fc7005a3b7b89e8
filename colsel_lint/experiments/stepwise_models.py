"""Fits of one outcome on subsets of terms, and what adding or removing each term would change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.least_squares import DEPENDENT, centre_within, independent_columns, solve
from colsel_lint.stats.regression import Outcome, RegressionFit

INTERCEPT_TERM = -1  # the number of the constant column's term
PERFECT_FIT = 1e-12  # a smaller share of the outcome's variation is rounding error, and is not worth a term
LARGEST_START = 10.0  # a larger standardized coefficient means separation, and is a bad start for the next fit


@dataclass(frozen=True, eq=False)
class Terms:
    """A design matrix whose columns enter and leave a model by terms, such as all the dummies of a category."""

    x: Floats  # (rows, columns), with no constant column and no missing values
    term_of_column: Indices
    count: int  # terms are numbered from 0
    forced: frozenset[int] = frozenset()
    parents: Mapping[int, frozenset[int]] = field(default_factory=dict)  # a:b is in a model only with a and b
    intercept: bool = True

    def rows(self, rows: Indices) -> Terms:
        return replace(self, x=self.x[rows])

    def with_parents(self, terms: frozenset[int]) -> frozenset[int]:
        return terms.union(*(self.with_parents(self.parents[term]) for term in terms if term in self.parents))

    @cached_property
    def required(self) -> frozenset[int]:
        """The terms of the smallest model: the forced ones and their parents."""
        return self.with_parents(self.forced)


class Submodel(NamedTuple):
    terms: frozenset[int]
    columns: Indices  # of `Submodels.x`, without those that the others determine
    fit: RegressionFit
    deviance: float  # -2 log-likelihood up to a constant, with any dispersion profiled out
    is_aliased: bool  # some columns were left out


@dataclass(eq=False)
class Submodels:
    """Fits any subset of the terms. `x` is their design: standardized, with its intercept, and stacked for classes."""

    terms: Terms
    outcome: Outcome
    x: Floats
    term_of_column: Indices
    scale: Floats  # the standard deviation of each column in its own units; 0 if it is constant on these rows
    rows: int  # of the data, also when `x` is compressed

    @classmethod
    def of(cls, terms: Terms, outcome: Outcome) -> Submodels:
        rows, is_cox = len(terms.x), outcome.family == "cox"
        x, term_of_column = terms.x, terms.term_of_column
        if outcome.strata is not None:
            x = centre_within(x, outcome.strata)
        elif terms.intercept or is_cox:
            x = x - x[:1]  # so that a constant column becomes exactly zero
            x -= x.mean(axis=0)
        scale = np.sqrt(np.einsum("ij,ij->j", x, x) / rows)
        x = x / np.where(scale > 0, scale, 1.0)
        if terms.intercept and not is_cox:
            x = np.column_stack([np.ones(rows), x])
            term_of_column = np.append(INTERCEPT_TERM, term_of_column)
            scale = np.append(1.0, scale)
        return cls(
            terms=terms,
            outcome=outcome,
            x=np.asfortranarray(outcome.stack(x)),
            term_of_column=np.tile(term_of_column, outcome.equations),
            scale=np.tile(scale, outcome.equations),
            rows=rows,
        )

    def compressed(self) -> Submodels:
        """Least squares needs only the cross-products, so a square root of them can stand in for the rows."""
        outcome = self.outcome
        if outcome.family != "gaussian" or len(self.x) <= 2 * self.x.shape[1]:
            return self
        y = outcome.y if outcome.offset is None else outcome.y - outcome.offset
        if self.terms.intercept:
            y = y - y.mean()
        unit = float(np.abs(y).max()) or 1.0
        joined = np.column_stack([self.x, y / unit]) * np.sqrt(outcome.prior_weights)[:, None]
        eigenvalues, eigenvectors = np.linalg.eigh(joined.T @ joined)
        root = (eigenvectors * np.sqrt(eigenvalues.clip(0))).T
        return replace(self, x=root[:, :-1] * (self.scale > 0), outcome=Outcome(root[:, -1] * unit))

    @cached_property
    def term_sizes(self) -> Indices:
        """How many coefficients each term has. A level that these rows lack has none."""
        return self._sum_by_term(self.scale > 0, self.term_of_column).astype(np.intp)

    def columns_of(self, terms: frozenset[int]) -> Indices:
        """Those of the intercept and these terms, unless they are constant."""
        is_wanted = np.zeros(self.terms.count + 1, dtype=bool)  # the last entry is the intercept's
        is_wanted[[*terms, INTERCEPT_TERM]] = True
        return np.flatnonzero(is_wanted[self.term_of_column] & (self.scale > 0))

    def fit(self, terms: frozenset[int], near: Submodel | None = None) -> Submodel:
        """`near` is a model with similar terms, from whose estimates the fit starts."""
        wanted = self.columns_of(terms)
        columns, x = wanted, self.x[:, wanted]
        is_known_independent = near is not None and not near.is_aliased and terms <= near.terms
        if not is_known_independent:
            independent = independent_columns(x)
            if len(independent) < len(wanted):
                columns, x = wanted[independent], x[:, independent]
        fit = regression.fit(x, self.outcome, *self._warm_start(columns, near))
        deviance = fit.deviance
        if self.outcome.estimates_dispersion:
            deviance = self.rows * float(np.log(max(deviance, self._least_deviance)))
        return Submodel(terms, columns, fit, deviance, is_aliased=len(columns) < len(wanted))

    def _warm_start(self, columns: Indices, near: Submodel | None) -> tuple[Floats | None, Floats | None]:
        """Starting coefficients from a similar model, and its information if it has all these columns."""
        if near is None or self.outcome.family == "gaussian":  # one step solves least squares from anywhere
            return None, None
        estimates = np.zeros(self.x.shape[1])
        estimates[near.columns] = near.fit.coefficients
        if np.abs(estimates[self.term_of_column != INTERCEPT_TERM]).max(initial=0) >= LARGEST_START:
            return None, None
        is_wanted = np.zeros(self.x.shape[1], dtype=bool)
        is_wanted[columns] = True
        staying = np.flatnonzero(is_wanted[near.columns])
        if len(staying) < len(columns):
            return estimates[columns], None
        # Columns only leave, so the quadratic approximation of the larger model gives the first step for nothing.
        rows = near.fit.information[staying]
        information = rows[:, staying]
        return solve(information, rows @ near.fit.coefficients), information

    def score_statistics(self, model: Submodel) -> tuple[Floats, Indices]:
        """For adding each term: Rao's statistic, for a dispersion of 1, and its degrees of freedom."""
        likelihood = model.fit.likelihood
        weighted = likelihood.weigh(self.x)
        cross_products = self.x[:, model.columns].T @ weighted
        projections = solve(model.fit.information, cross_products)
        scores = likelihood.residuals @ self.x

        # The information about each column alone, and what remains of it beside the model's columns.
        total = np.einsum("ij,ij->j", self.x, weighted)
        remaining = total - np.einsum("ij,ij->j", cross_products, projections)
        is_new = remaining > DEPENDENT * total
        statistics = self._sum_by_term(scores**2 / np.where(is_new, remaining, np.inf), self.term_of_column)
        df = self._sum_by_term(is_new, self.term_of_column).astype(np.intp)

        # Those sums are right only for terms of one column.
        for term in np.flatnonzero(df > 1):
            own = np.flatnonzero((self.term_of_column == term) & is_new)
            block = self.x[:, own].T @ weighted[:, own] - cross_products[:, own].T @ projections[:, own]
            eigenvalues, eigenvectors = np.linalg.eigh(block)
            is_positive = eigenvalues > DEPENDENT * total[own].max()
            statistics[term] = ((scores[own] @ eigenvectors[:, is_positive]) ** 2 / eigenvalues[is_positive]).sum()
            df[term] = is_positive.sum()
        return statistics, df

    def wald_statistics(self, model: Submodel) -> tuple[Floats, Indices]:
        """For removing each term: Wald's statistic, for a dispersion of 1, and its degrees of freedom."""
        term_of_column, coefficients = self.term_of_column[model.columns], model.fit.coefficients
        covariance = solve(model.fit.information, np.eye(len(coefficients)))
        statistics = self._sum_by_term(coefficients**2 / covariance.diagonal(), term_of_column)
        df = self._sum_by_term(np.ones(len(coefficients)), term_of_column).astype(np.intp)
        for term in np.flatnonzero(df > 1):
            own = np.flatnonzero(term_of_column == term)
            statistics[term] = coefficients[own] @ solve(covariance[own][:, own], coefficients[own])
        return statistics, df

    def deviance_change(self, model: Submodel, statistics: Floats, adding: bool) -> Floats:
        """What these statistics predict for the fall or rise in deviance. It is exact for least squares."""
        if not self.outcome.estimates_dispersion:
            return statistics
        shares = statistics / max(model.fit.deviance, self._least_deviance)
        if adding:
            return np.asarray(-self.rows * np.log((1 - shares).clip(PERFECT_FIT)))
        return np.asarray(self.rows * np.log1p(shares))

    @cached_property
    def _least_deviance(self) -> float:
        """Fits that come closer than this count as equally perfect."""
        if self.outcome.family != "gaussian":
            return PERFECT_FIT
        y = self.outcome.y
        is_compressed = len(y) != self.rows  # and so already centred
        variation = self.outcome.prior_weights @ (y if is_compressed else y - y.mean()) ** 2
        return max(PERFECT_FIT * float(variation), np.finfo(float).tiny)

    def _sum_by_term(self, values: np.typing.ArrayLike, term_of_column: Indices) -> Floats:
        sums = np.bincount(term_of_column - INTERCEPT_TERM, np.asarray(values, np.float64), self.terms.count + 1)
        return sums[1:].astype(np.float64)
