"""A `Model` whose estimates are those of a statsmodels result."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS
from statsmodels.tools.sm_exceptions import ModelWarning

from colsel_lint.models.declared import MOST_EXPANDED_LEVELS
from colsel_lint.models.information import factorise, information_root
from colsel_lint.models.model import Coefficient, Model
from colsel_lint.models.statsmodels_design import coefficient_names
from colsel_lint.models.term_design import TermDesign
from colsel_lint.stats.arrays import Floats, Mask

_MODEL_BASED = ("nonrobust", "fixed scale")  # values of a result's `cov_type`


@dataclass(kw_only=True, eq=False)
class FittedModel(Model):
    """Its `outcome` is only the nearest of our own families, and serves to screen for separation and sign flips."""

    result: Any
    family: Any  # the statsmodels family that has the result's link and variance; None for a Cox model
    used: Mask  # of the result's rows, those with a weight above zero
    offset: Floats

    @cached_property
    def design(self) -> TermDesign:
        """A Cox model keeps all its dummies, since its information is the result's own."""
        design = self.original if self.family is None else self.original.absorbing(MOST_EXPANDED_LEVELS)
        return design.with_intercept()

    def parameter_positions(self, design: TermDesign) -> list[int]:
        """Where each column of `original` or `design` is among the result's parameters."""
        positions = {name: position for position, name in enumerate(coefficient_names(self.result.model))}
        return [positions[name] for name in design.names]

    @cached_property
    def predictor(self) -> Floats:
        exog = np.asarray(self.result.model.exog, np.float64)
        coefficients = np.asarray(self.result.params)[: exog.shape[1]]  # a dispersion may follow them
        return np.asarray((exog @ coefficients)[self.used])

    @property
    def is_linear(self) -> bool:
        is_gaussian = isinstance(self.family, families.Gaussian) and isinstance(self.family.link, links.Identity)
        return self.outcome is None or is_gaussian

    @property
    def has_robust_errors(self) -> bool:
        return self.clusters is not None or getattr(self.result, "cov_type", "nonrobust") not in _MODEL_BASED

    @property
    def clusters(self) -> Any:
        """The labels by which the result's errors are clustered, in one column or two; or None."""
        if self.family is None:
            return self.result.model.groups
        if getattr(self.result, "cov_type", None) != "cluster":
            return None
        return np.asarray(self.result.cov_kwds["groups"])[self.used]

    @property
    def link_direction(self) -> int:
        assert self.outcome is not None
        return 1 if self.family is None else int(np.sign(self.family.link.deriv(self.outcome.y.mean())))

    @cached_property
    def working_weights(self) -> Floats:
        if self.family is None or self.is_linear:
            return self.weights
        with np.errstate(all="ignore"):  # separated classes give means of exactly 0 and 1
            weights = self.weights * self.family.weights(self.family.fitted(self.predictor + self.offset))
        return np.asarray(np.maximum(np.nan_to_num(weights, posinf=0), np.finfo(float).tiny))

    def _cox_information(self, q: Floats, r: Floats) -> Floats:
        """The result's own, which knows its entry times and its method for ties."""
        positions = np.array(self.parameter_positions(self.design))[self.estimable]
        if not self.has_robust_errors and len(positions) == len(self.result.params):
            information = np.linalg.inv(np.asarray(self.result.cov_params()))
        else:  # the covariance is a robust one, or singular
            information = -self.result.model.hessian(np.asarray(self.result.params))
        inverse = np.linalg.inv(r)
        return np.asarray(inverse.T @ information[np.ix_(positions, positions)] @ inverse)

    def covariance(self) -> tuple[list[int], Floats]:
        """The result's own, which may be robust or clustered."""
        try:
            covariance = np.asarray(self.result.cov_params())
        except ValueError:  # statsmodels could not invert the Hessian
            return [], np.empty((0, 0))
        positions = self.parameter_positions(self.design)
        columns = [column for column in self.estimable if covariance[positions[column], positions[column]] > 0]
        parameters = [positions[column] for column in columns]
        return columns, covariance[np.ix_(parameters, parameters)]

    def _last_coefficient(self, x: Floats) -> Coefficient:
        """With the same kind of standard error as the result has."""
        assert self.outcome is not None
        y, model = self.outcome.y, self.result.model
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ModelWarning)  # the user's own fit has already warned of its link
            if self.family is None:
                options = {name: getattr(model, name) for name in ("status", "entry", "strata", "offset", "ties")}
                fit = PHReg(y, x, **options).fit(groups=self.clusters)
            elif self.is_linear:
                fit = WLS(y - self.offset, x, weights=self.weights).fit(**self._covariance_options())
            else:
                glm = GLM(y, x, family=self.family, offset=self.offset, var_weights=self.weights)
                fit = glm.fit(scale=getattr(model, "scaletype", None), **self._covariance_options())
        return Coefficient(float(fit.params[-1]), float(fit.bse[-1]))

    def _covariance_options(self) -> dict[str, Any]:
        if self.clusters is not None:
            return {"cov_type": "cluster", "cov_kwds": {"groups": self.clusters}}
        if not self.has_robust_errors:
            return {}
        # Errors that allow for autocorrelation take further options. Those for unequal variance come nearest.
        kind = self.result.cov_type.upper()
        return {"cov_type": kind if kind in ("HC0", "HC1", "HC2", "HC3") else "HC0"}

    def unidentified_parameters(self) -> list[int]:
        """Those in an exact relation, among which statsmodels shares the effect arbitrarily, by a pseudoinverse."""
        if not self.aliased:
            return []
        design = self.original
        root = information_root(design, self.weights)
        rank = factorise(root, {"all": range(len(design.names))})
        in_relation = {int(column) for members in rank.basis.dependencies for column in members}
        positions = self.parameter_positions(design)
        unidentified = [positions[column] for column in in_relation]

        # The intercept takes part in a relation among centred columns unless their means obey it too.
        lengths = np.linalg.norm(root, axis=0)
        means = self.weights @ design.matrix / self.weights.sum() / np.where(lengths > 0, lengths, 1)
        if not np.allclose(means[rank.basis.kept] @ rank.basis.coefficients, means[rank.basis.aliased]):
            unidentified += set(range(self.result.model.exog.shape[1])).difference(positions)
        return unidentified
