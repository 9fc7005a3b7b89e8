"""A model with its rows. Each fit and factorisation is made on first use, once."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from colsel_lint.collinearity.factorised import FactorisedTerms
from colsel_lint.models.diagnostics.aliasing import Aliased, find_aliased
from colsel_lint.models.diagnostics.separation import Separation, find_separation
from colsel_lint.models.fixed_effects import fit_absorbed
from colsel_lint.models.information import (
    factorise,
    information_root,
    net_of_lower_terms,
    partialled,
    triangular_factor,
)
from colsel_lint.models.term_design import ABSORBED, ModelTerm, TermDesign
from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.stats.regression import Outcome


class Coefficient(NamedTuple):
    value: float
    standard_error: float

    @property
    def t(self) -> float:
        return self.value / max(self.standard_error, 1e-300)  # a perfect fit has no error


@dataclass(kw_only=True, eq=False)
class Model:
    """A model that a plan declares. `FittedModel` takes the estimates from a statsmodels result instead."""

    name: str  # for sentences: "logistic regression"
    original: TermDesign  # with or without an intercept, as its author wrote it
    outcome: Outcome | None  # None if the model cannot be fitted here; its terms are then judged as in least squares
    weights: Floats
    row_numbers: Integers  # in the table
    is_sample: bool = False
    encodings: Mapping[str, str]  # for each column that a step replaces by a code, that step's method
    preferred: Collection[str] = ()  # of the terms in an exact relation, these columns are kept
    limits: tuple[str, ...] = ()

    @cached_property
    def design(self) -> TermDesign:
        """The same model, in the form in which it is judged."""
        return self.original.with_intercept()

    # The design alone, with the declared weights.

    @cached_property
    def design_root(self) -> Floats:
        return information_root(self.design, self.weights, self._within)

    @cached_property
    def _within(self) -> Floats | None:
        """Absorbing is slow, so its result is kept. Centring is not worth the memory."""
        return partialled(self.design, self.weights) if self.design.absorbed else None

    @cached_property
    def rank(self) -> FactorisedTerms:
        """The last term of an exact relation is called aliased: a power before its base, a number before a category."""
        design, width = self.design, len(self.design.names)
        terms = [term for term in design.terms if term.positions]
        terms.sort(key=lambda term: term.column not in self.preferred)
        terms.sort(key=lambda term: (len(design.lower_terms[term.name]), -term.df))
        absorbed = {ABSORBED: range(width, 2 * width)} if design.absorbed else {}
        return factorise(self.design_root, {**absorbed, **{term.name: term.positions for term in terms}})

    @cached_property
    def aliased(self) -> list[Aliased]:
        return find_aliased(self.design, self.rank, self.original)

    @cached_property
    def estimable(self) -> list[int]:
        """The columns of the design that are not aliased."""
        return _design_columns(self.rank)

    @cached_property
    def _qr(self) -> tuple[Floats, Floats]:
        """Q and R of the estimable columns, net of the intercept and the absorbed terms. Fits on Q lose no digits."""
        within = partialled(self.design, self.weights) if self._within is None else self._within
        r = triangular_factor(self.design_root[-len(self.design.names) :, self.estimable])
        return within[:, self.estimable] @ np.linalg.inv(r), r

    # The fit.

    @cached_property
    def predictor(self) -> Floats:
        """The linear predictor at the estimate, without the offset."""
        assert self.outcome is not None
        q, _ = self._qr
        if self.design.absorbed:
            return fit_absorbed(q, self.design.groupings, self.outcome)
        x = self.with_constant(q)
        return x @ regression.fit(x, self.outcome).coefficients

    def with_constant(self, columns: Floats) -> Floats:
        """With a first column of ones, if the model has a coefficient for one."""
        if not self.design.intercept or self.is_cox:
            return columns
        return np.column_stack([np.ones(len(columns)), columns])

    @property
    def is_cox(self) -> bool:
        return self.outcome is not None and self.outcome.family == "cox"

    @property
    def is_linear(self) -> bool:
        """Whether the information follows from the design and the weights, whatever the target."""
        return self.outcome is None or self.outcome.family == "gaussian"

    @property
    def has_robust_errors(self) -> bool:
        return False

    @property
    def link_direction(self) -> int:
        """1 if a higher linear predictor means a higher outcome, and −1 under a link such as the inverse."""
        return 1

    @cached_property
    def separations(self) -> list[Separation]:
        return [] if self.outcome is None else find_separation(self.design, self.outcome, self.is_sample)

    @cached_property
    def separated_terms(self) -> set[ModelTerm]:
        """Those that have a coefficient which does not exist. Absorbed terms have none to show."""
        return {term for separation in self.separations for term in separation.terms if term.positions}

    @property
    def is_wholly_separated(self) -> bool:
        """Whether no coefficient can be trusted. A separated level that leaves other rows spoils only its own."""
        return any(one.kind != "level" or one.rows == self.design.rows for one in self.separations)

    @cached_property
    def working_weights(self) -> Floats:
        """Each row's weight in the information of a generalised linear model."""
        if self.outcome is None or self.is_linear or self.is_cox:
            return self.weights
        return np.maximum(self.outcome.likelihood(self.predictor).working_weights(), np.finfo(float).tiny)

    @cached_property
    def root(self) -> Floats:
        """The root of the information at the estimate, for a dispersion of 1."""
        if self.is_linear:
            return self.design_root
        if not self.is_cox:
            return information_root(self.design, self.working_weights)
        q, r = self._qr
        eigenvalues, eigenvectors = np.linalg.eigh(self._cox_information(q, r))
        root = np.zeros((len(r), len(self.design.names)))
        root[:, self.estimable] = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))).T @ r
        return root

    def _cox_information(self, q: Floats, r: Floats) -> Floats:
        """About the coefficients of Q."""
        assert self.outcome is not None
        return self.outcome.likelihood(self.predictor).information(q)

    @cached_property
    def information(self) -> FactorisedTerms:
        return factorise(self.root, self.rank.terms)

    @property
    def residual_df(self) -> int:
        """Aliased coefficients use up no row."""
        return self.design.residual_df + len(self.design.names) - len(self.estimable)

    def covariance(self) -> tuple[list[int], Floats]:
        """The columns of the design about which the fit has information, and the covariance of their coefficients."""
        assert self.outcome is not None
        columns = _design_columns(self.information)
        lengths = np.linalg.norm(self.root[:, columns], axis=0)
        dispersion = self.outcome.dispersion(self.outcome.likelihood(self.predictor), self.residual_df)
        return columns, dispersion * self.information.inverse.block(columns) / np.outer(lengths, lengths)

    @cached_property
    def coefficients(self) -> dict[int, Coefficient]:
        """By column of the design, for those that can be estimated."""
        q, r = self._qr
        values = np.linalg.solve(r, (self.weights * self.predictor) @ q)
        estimates = dict(zip(self.estimable, values.tolist(), strict=True))
        columns, covariance = self.covariance()
        return {
            position: Coefficient(estimates[position], sqrt(variance))
            for position, variance in zip(columns, covariance.diagonal().tolist(), strict=True)
        }

    def univariable(self, position: int) -> Coefficient:
        """The coefficient of one column, in the same kind of model with no other term."""
        column = self.design.matrix[:, [position]]
        scale = float(column.std())
        standardized = self._last_coefficient(self.with_constant((column - column.mean()) / scale))
        return Coefficient(standardized.value / scale, standardized.standard_error / scale)

    def _last_coefficient(self, x: Floats) -> Coefficient:
        """Fits the same kind of model on other columns."""
        assert self.outcome is not None
        fit = regression.fit(x, self.outcome)
        dispersion = self.outcome.dispersion(fit.likelihood, len(x) - x.shape[1])
        variance = dispersion * np.linalg.pinv(fit.information)[-1, -1]
        return Coefficient(float(fit.coefficients[-1]), float(np.sqrt(variance)))

    # VIFs.

    @cached_property
    def gvifs(self) -> dict[str, float]:
        """As R's car::vif gives them. Without an intercept, the columns are not centred."""
        information = self.information
        if not self.original.intercept and self.design.intercept and not self.design.absorbed:
            root = information_root(self.original, self.working_weights)
            information = factorise(root, {term.name: term.positions for term in self.original.terms})
        return {name: information.gvif(name) for name in information.terms}

    def net_information(self, without: Collection[str], at_estimate: bool) -> FactorisedTerms:
        """Without these terms, and without the inflation that a term's own powers and interactions cause."""
        terms = {name: positions for name, positions in self.rank.terms.items() if name not in without}
        lower_terms = {
            name: list(dict.fromkeys(term.name if term.positions else ABSORBED for term in lower))
            for name, lower in self.design.lower_terms.items()
        }
        root = self.root if at_estimate else self.design_root
        return factorise(net_of_lower_terms(root, terms, lower_terms), terms)


def _design_columns(factorised: FactorisedTerms) -> list[int]:
    """Those that are not aliased, without the further columns that stand for the absorbed terms."""
    return [position for name, positions in factorised.terms.items() if name != ABSORBED for position in positions]
