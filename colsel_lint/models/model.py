"""A model with its rows. Each fit and factorisation is made on first use, once."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from colsel_lint.models.aliasing import Aliased, find_aliased
from colsel_lint.models.fixed_effects import fit_absorbed, within
from colsel_lint.models.information import (
    ABSORBED,
    Factorised,
    centred,
    factorise,
    information_root,
    net_of_lower_terms,
    triangular_factor,
)
from colsel_lint.models.separation import Separation, find_separation
from colsel_lint.models.terms import ModelTerm, TermDesign
from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.stats.regression import Outcome


@dataclass(frozen=True)
class Coefficient:
    value: float
    error: float

    @property
    def t(self) -> float:
        return self.value / max(self.error, 1e-300)


@dataclass(kw_only=True, eq=False)
class Model:
    """A model that a plan declares. `FittedModel` takes the estimates from a statsmodels result instead."""

    name: str  # for sentences: "logistic regression"
    given: TermDesign  # with or without an intercept, as its author wrote it
    outcome: Outcome | None  # None if the model cannot be fitted here; its terms are then judged as in least squares
    weights: Floats
    row_numbers: Integers  # in the table
    is_sample: bool = False
    encodings: Mapping[str, str]  # for each column that a step replaces by a code, that step's method
    preferred: Collection[str] = ()  # columns that are not the ones to blame for an exact relation
    limits: tuple[str, ...] = ()

    @cached_property
    def design(self) -> TermDesign:
        return self.given.with_intercept()

    @property
    def spare_rows(self) -> int:
        return self.design.rows - self.design.width - self.design.intercept

    @cached_property
    def terms(self) -> dict[str, ModelTerm]:
        return {term.name: term for term in self.design.terms}

    def terms_named(self, name: str) -> list[ModelTerm]:
        return self.design.absorbed if name == ABSORBED else [self.terms[name]]

    # The design alone, with the declared weights.

    @cached_property
    def design_root(self) -> Floats:
        return information_root(self.design, self.weights)

    @cached_property
    def rank(self) -> Factorised:
        """The order decides which term of an exact relation is blamed: a number before a category, a power first."""
        design, width = self.design, len(self.design.names)

        def precedence(term: ModelTerm) -> tuple[int, int, bool]:
            return len(design.lower_terms[term.name]), -term.df, term.column not in self.preferred

        places = {ABSORBED: range(width, 2 * width)} if design.absorbed else {}
        ordered = sorted((term for term in design.terms if term.places), key=precedence)
        return factorise(self.design_root, {**places, **{term.name: term.places for term in ordered}})

    @cached_property
    def aliased(self) -> list[Aliased]:
        return find_aliased(self)

    @cached_property
    def estimable(self) -> list[int]:
        """The columns of the design that are not aliased."""
        return [place for name, places in self.rank.kept.items() if name != ABSORBED for place in places]

    @cached_property
    def orthonormal(self) -> tuple[Floats, Floats]:
        """Q and R of the estimable columns, net of the intercept and the fixed effects. Fits on Q lose no digits."""
        columns = centred(self.design, self.weights)[:, self.estimable]
        if self.design.absorbed:
            columns = within(columns, self.design.groupings, self.weights)
        factor = triangular_factor(self.design_root[-len(self.design.names) :, self.estimable])
        return columns @ np.linalg.inv(factor), factor

    # The fit.

    @cached_property
    def likeliest_predictor(self) -> Floats:
        """The linear predictor that maximises the likelihood of `outcome`, without the offset."""
        assert self.outcome is not None
        if self.design.absorbed:
            return fit_absorbed(self.orthonormal[0], self.design.groupings, self.outcome)
        columns = self.with_constant(self.orthonormal[0])
        return columns @ regression.fit(columns, self.outcome).coefficients

    def with_constant(self, columns: Floats) -> Floats:
        has_constant = self.design.intercept and not (self.outcome and self.outcome.family == "cox")
        return np.column_stack([np.ones(len(columns)), columns]) if has_constant else columns

    @property
    def predictor(self) -> Floats:
        return self.likeliest_predictor

    @cached_property
    def separations(self) -> list[Separation]:
        return find_separation(self)

    @property
    def is_wholly_separated(self) -> bool:
        """Whether no coefficient can be trusted. A separated level that leaves other rows spoils only its own."""
        return any(one.kind != "level" or one.rows == self.design.rows for one in self.separations)

    @property
    def is_linear(self) -> bool:
        """Whether the information follows from the design and the weights, whatever the target."""
        return self.outcome is None or self.outcome.family == "gaussian"

    @cached_property
    def working_weights(self) -> Floats:
        """Each row's weight in the information of a generalised linear model."""
        if self.outcome is None or self.is_linear or self.outcome.family == "cox":
            return self.weights
        weights = self.outcome.expand(self.predictor).curvature(np.ones((self.design.rows, 1)))[:, 0]
        return np.maximum(weights, np.finfo(float).tiny)

    @cached_property
    def root(self) -> Floats:
        """The root of the information at the estimate, for a dispersion of 1."""
        if self.outcome is None or self.is_linear:
            return self.design_root
        if self.outcome.family != "cox":
            return information_root(self.design, self.working_weights)
        values, vectors = np.linalg.eigh(self.cox_information())
        root = np.zeros((len(values), len(self.design.names)))
        root[:, self.estimable] = (vectors * np.sqrt(np.maximum(values, 0))).T @ self.orthonormal[1]
        return root

    def cox_information(self) -> Floats:
        """About the coefficients of the orthonormal columns."""
        assert self.outcome is not None
        columns = self.orthonormal[0]
        return columns.T @ self.outcome.expand(self.predictor).curvature(columns)

    @cached_property
    def information(self) -> Factorised:
        return factorise(self.root, self.rank.kept)

    @cached_property
    def coefficients(self) -> dict[int, Coefficient]:
        """By column of the design, for those that can be estimated."""
        assert self.outcome is not None
        columns, factor = self.orthonormal
        values = np.linalg.solve(factor, (self.weights * self.predictor) @ columns)
        estimates = dict(zip(self.estimable, values.tolist(), strict=True))
        return {place: Coefficient(estimates[place], error) for place, error in self.standard_errors().items()}

    def standard_errors(self) -> dict[int, float]:
        assert self.outcome is not None
        information = self.information
        places = [information.columns[index] for index in information.basis.kept]
        variances = information.basis.inverse.diagonal() / (self.root[:, places] ** 2).sum(axis=0)
        errors = np.sqrt(variances * dispersion(self.outcome, self.predictor, self.spare_rows)).tolist()
        return {place: error for place, error in zip(places, errors, strict=True) if place < len(self.design.names)}

    def alone(self, place: int) -> Coefficient:
        """The coefficient of one column in the same kind of model with no other term."""
        assert self.outcome is not None
        column = self.design.matrix[:, [place]]
        spread = float(column.std())
        columns = self.with_constant((column - column.mean()) / spread)
        fit = regression.fit(columns, self.outcome)
        scale = dispersion(self.outcome, columns @ fit.coefficients, len(columns) - 2)
        variance = scale * np.linalg.pinv(fit.information)[-1, -1]
        return Coefficient(float(fit.coefficients[-1]) / spread, float(np.sqrt(variance)) / spread)

    @property
    def direction(self) -> int:
        """1 if a higher linear predictor means a higher outcome, and −1 under a link such as the inverse."""
        return 1

    # VIFs.

    @cached_property
    def gvifs(self) -> dict[str, float]:
        """As R's car::vif gives them. Without an intercept, the columns are not centred."""
        information = self.information
        if not self.given.intercept and self.design.intercept and not self.design.absorbed:
            root = information_root(self.given, self.working_weights)
            information = factorise(root, {term.name: term.places for term in self.given.terms})
        return {name: information.gvif(name) for name in information.terms}

    def net_information(self, without: Collection[str], at_estimate: bool) -> Factorised:
        """Without these terms, and without the inflation that a term's own powers and interactions cause."""
        terms = {name: places for name, places in self.rank.kept.items() if name not in without}
        lower = {
            name: list(dict.fromkeys(term.name if term.places else ABSORBED for term in others))
            for name, others in self.design.lower_terms.items()
        }
        return factorise(net_of_lower_terms(self.root if at_estimate else self.design_root, terms, lower), terms)


def dispersion(outcome: Outcome, predictor: Floats, spare_rows: int) -> float:
    """Pearson's estimate, for the families that have one."""
    if not outcome.estimates_dispersion:
        return 1.0
    residuals = outcome.expand(predictor).residuals
    return float((residuals**2 / outcome.prior_weights).sum()) / max(spare_rows, 1)
