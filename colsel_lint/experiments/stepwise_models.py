"""Fits of one outcome on subsets of terms, and what adding or removing each term would change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.regression import Outcome

INTERCEPT = -1  # the term of the constant column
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
    def always(self) -> frozenset[int]:
        """The terms of the smallest model."""
        return self.with_parents(self.forced)

    def columns_of(self, terms: frozenset[int]) -> Indices:
        wanted = np.zeros(self.count, dtype=bool)
        wanted[list(terms)] = True
        return np.flatnonzero(wanted[self.term_of_column])


@dataclass(frozen=True)
class Submodel:
    terms: frozenset[int]
    columns: Indices  # of `Submodels.x`, without those that the others determine
    fit: regression.Fit
    deviance: float  # -2 log-likelihood up to a constant, with any dispersion profiled out
    aliased: bool  # some columns were left out


@dataclass(eq=False)
class Submodels:
    """`x` is the design as the kernel needs it: scaled, with its intercept, and stacked for several classes."""

    terms: Terms
    outcome: Outcome
    x: Floats
    term_of_column: Indices
    scale: Floats  # of each column, in its own units
    rows: int

    @classmethod
    def of(cls, terms: Terms, outcome: Outcome) -> Submodels:
        rows = len(terms.x)
        x = terms.x
        if terms.intercept or outcome.family == "cox":
            x = x - x[:1]  # so that a constant column becomes exactly zero
            x -= x.mean(axis=0)
        scale = np.sqrt(np.einsum("ij,ij->j", x, x) / rows)
        x = x / np.where(scale > 0, scale, 1.0)
        owners = terms.term_of_column
        if terms.intercept and outcome.family != "cox":
            x, owners, scale = np.column_stack([np.ones(rows), x]), np.append(INTERCEPT, owners), np.append(1.0, scale)
        owners, scale = np.tile(owners, outcome.equations), np.tile(scale, outcome.equations)
        return cls(terms, outcome, np.asfortranarray(outcome.stack(x)), owners, scale, rows)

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
        spectrum, axes = np.linalg.eigh(joined.T @ joined)
        root = (axes * np.sqrt(spectrum.clip(0))).T
        return replace(self, x=root[:, :-1] * (self.scale > 0), outcome=Outcome(root[:, -1] * unit))

    @cached_property
    def sizes(self) -> Indices:
        """How many coefficients each term has. A level that these rows lack has none."""
        return np.bincount(self.term_of_column[self.scale > 0] + 1, minlength=self.terms.count + 1)[1:]

    @cached_property
    def _least_deviance(self) -> float:
        y = self.outcome.y
        if self.outcome.family != "gaussian":
            return PERFECT_FIT
        spread = y - y.mean() if len(y) == self.rows else y
        return max(PERFECT_FIT * float(self.outcome.prior_weights @ spread**2), np.finfo(float).tiny)

    def columns_of(self, terms: frozenset[int]) -> Indices:
        wanted = np.zeros(self.terms.count + 1, dtype=bool)
        wanted[[*terms, INTERCEPT]] = True
        return np.flatnonzero(wanted[self.term_of_column] & (self.scale > 0))

    def fit(self, terms: frozenset[int], near: Submodel | None = None) -> Submodel:
        wanted = self.columns_of(terms)
        columns = wanted[regression.independent_columns(self.x[:, wanted])]
        start = None
        if near is not None and self.outcome.family != "gaussian":
            known = np.zeros(self.x.shape[1])
            known[near.columns] = near.fit.coefficients
            if np.abs(known[self.term_of_column != INTERCEPT]).max(initial=0) < LARGEST_START:
                start = known[columns]
        fit = regression.fit(self.x[:, columns], self.outcome, start)
        deviance = fit.deviance
        if self.outcome.estimates_dispersion:
            deviance = self.rows * float(np.log(max(deviance, self._least_deviance)))
        return Submodel(terms, columns, fit, deviance, aliased=len(columns) < len(wanted))

    def score_statistics(self, model: Submodel) -> tuple[Floats, Indices]:
        """For adding each term: Rao's statistic, for a dispersion of 1, and its degrees of freedom."""
        weighted = model.fit.expansion.curvature(self.x)
        cross = self.x[:, model.columns].T @ weighted
        through = regression.solve(model.fit.information, cross)
        lengths = np.einsum("ij,ij->j", self.x, weighted)
        scores = model.fit.expansion.residuals @ self.x

        # What the model leaves of each column. Terms of one column are all done at once.
        left = lengths - np.einsum("ij,ij->j", cross, through)
        new = left > regression.DEPENDENT * lengths
        statistics = self._by_term(scores**2 / np.where(new, left, np.inf), self.term_of_column)
        df = self._by_term(new.astype(float), self.term_of_column).astype(np.intp)
        for term in np.flatnonzero(df > 1):
            own = np.flatnonzero((self.term_of_column == term) & new)
            block = self.x[:, own].T @ weighted[:, own] - cross[:, own].T @ through[:, own]
            spectrum, axes = np.linalg.eigh(block)
            real = spectrum > regression.DEPENDENT * lengths[own].max()
            statistics[term] = ((scores[own] @ axes[:, real]) ** 2 / spectrum[real]).sum()
            df[term] = real.sum()
        return statistics, df

    def wald_statistics(self, model: Submodel) -> tuple[Floats, Indices]:
        """For removing each term: Wald's statistic, for a dispersion of 1, and its degrees of freedom."""
        owners, coefficients = self.term_of_column[model.columns], model.fit.coefficients
        covariance = regression.solve(model.fit.information, np.eye(len(owners)))
        statistics = self._by_term(coefficients**2 / covariance.diagonal(), owners)
        df = self._by_term(np.ones(len(owners)), owners).astype(np.intp)
        for term in np.flatnonzero(df > 1):
            own = np.flatnonzero(owners == term)
            statistics[term] = coefficients[own] @ regression.solve(covariance[np.ix_(own, own)], coefficients[own])
        return statistics, df

    def deviance_change(self, model: Submodel, statistics: Floats, adding: bool) -> Floats:
        """What these statistics predict for the fall or rise in deviance. It is exact for least squares."""
        if not self.outcome.estimates_dispersion:
            return statistics
        shares = statistics / max(model.fit.deviance, self._least_deviance)
        if adding:
            return np.asarray(-self.rows * np.log((1 - shares).clip(PERFECT_FIT)))
        return np.asarray(self.rows * np.log1p(shares))

    def _by_term(self, values: Floats, owners: Indices) -> Floats:
        return np.bincount(owners + 1, values, self.terms.count + 1)[1:].astype(np.float64)
