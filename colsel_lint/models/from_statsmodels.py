"""Reads a fitted statsmodels result. Only its arrays and names are read: its formula is not evaluated again."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.tools.sm_exceptions import ModelWarning

from colsel_lint.errors import InputError
from colsel_lint.models.declared import MOST_EXPANDED_LEVELS
from colsel_lint.models.model import Coefficient, Model
from colsel_lint.models.statsmodels_design import coefficient_names, design_of, main_effects_of, unused_name
from colsel_lint.models.terms import TermDesign
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.regression import Family, Outcome
from colsel_lint.words import listing

SUPPORTED = ("OLS", "WLS", "GLM", "Logit", "Probit", "Poisson", "NegativeBinomial", "NegativeBinomialP", "PHReg")
_NAMES = {"Gaussian": "least squares", "NegativeBinomial": "negative binomial regression"}


@dataclass(kw_only=True, eq=False)
class FittedModel(Model):
    result: Any
    family: Any  # the statsmodels family that has the result's link and variance; None for a Cox model
    used: Mask  # of the result's rows, those with a weight above zero
    offset: Floats

    @cached_property
    def design(self) -> TermDesign:
        """The information of a Cox model is the result's own, which has every dummy."""
        return (self.given if self.family is None else self.given.absorbing(MOST_EXPANDED_LEVELS)).with_intercept()

    @cached_property
    def _positions(self) -> list[int]:
        """Where each column of the design is among the result's parameters."""
        positions = {name: position for position, name in enumerate(coefficient_names(self.result.model))}
        return [positions[name] for name in self.design.names]

    @cached_property
    def predictor(self) -> Floats:
        exog = np.asarray(self.result.model.exog, np.float64)
        return np.asarray((exog @ np.asarray(self.result.params)[: exog.shape[1]])[self.used])

    @property
    def is_linear(self) -> bool:
        is_gaussian = isinstance(self.family, families.Gaussian) and isinstance(self.family.link, links.Identity)
        return self.outcome is None or is_gaussian

    @cached_property
    def working_weights(self) -> Floats:
        if self.family is None or self.is_linear:
            return self.weights
        with np.errstate(all="ignore"):  # separated classes give means of exactly 0 and 1
            weights = self.weights * self.family.weights(self.family.fitted(self.predictor + self.offset))
        return np.asarray(np.maximum(np.nan_to_num(weights, posinf=0), np.finfo(float).tiny))

    def cox_information(self) -> Floats:
        """The result's own, which knows its strata, entry times and ties."""
        model, places = self.result.model, [self._positions[place] for place in self.estimable]
        if model.groups is None and len(places) == len(self.result.params):
            information = np.linalg.inv(np.asarray(self.result.cov_params()))
        else:  # the covariance is a robust one, or singular
            information = -model.hessian(np.asarray(self.result.params))
        inverse = np.linalg.inv(self.orthonormal[1])
        return np.asarray(inverse.T @ information[np.ix_(places, places)] @ inverse)

    def standard_errors(self) -> dict[int, float]:
        """The result's own, which may be robust or clustered."""
        try:
            variances = np.asarray(self.result.cov_params()).diagonal()[self._positions]
        except ValueError:  # statsmodels could not invert the Hessian
            return {}
        return {place: float(np.sqrt(variances[place])) for place in self.estimable if variances[place] > 0}

    def alone(self, place: int) -> Coefficient:
        assert self.outcome is not None
        column, y, model = self.design.matrix[:, [place]], self.outcome.y, self.result.model
        spread = float(column.std())
        columns = self.with_constant((column - column.mean()) / spread)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ModelWarning)  # the user's own fit has already warned of its link
            if self.family is None:
                options = {name: getattr(model, name) for name in ("status", "entry", "strata", "offset", "ties")}
                fit = PHReg(y, columns, **options).fit()
            else:
                fit = GLM(y, columns, family=self.family, offset=self.offset, var_weights=self.weights).fit()
        return Coefficient(float(fit.params[-1]) / spread, float(fit.bse[-1]) / spread)

    @property
    def direction(self) -> int:
        assert self.outcome is not None
        return 1 if self.family is None else int(np.sign(self.family.link.deriv(self.outcome.y.mean())))


@dataclass(frozen=True)
class ReadFit:
    model: FittedModel
    frame: pd.DataFrame  # the target, and the main effects as a table would hold them
    target: str
    event: str | None
    method: str  # the nearest short name of a plan's model
    formula: str | None


def read_fit(result: Any) -> ReadFit:
    """Raises InputError for a kind of model that is not supported, or a result without its data."""
    model = result.model
    kind = type(model).__name__
    if kind not in SUPPORTED:
        raise InputError(f"a fitted {kind} cannot be checked, only {listing(SUPPORTED, len(SUPPORTED))}")
    if model.exog is None or model.endog is None:
        raise InputError("this result holds no rows; check it before remove_data()")
    rows = len(model.exog)
    weights = np.ones(rows)
    for name in ("weights",) if kind == "WLS" else ("freq_weights", "var_weights", "n_trials"):
        weights = weights * np.asarray(getattr(model, name, 1.0), np.float64)
    used = weights > 0
    offset = np.zeros(rows)
    for name in ("offset", "exposure"):  # statsmodels has already taken the logarithm of the exposure
        if getattr(model, name, None) is not None:
            offset = offset + np.asarray(getattr(model, name), np.float64)

    family, y = _family(result), np.asarray(model.endog, np.float64).reshape(rows)[used]
    design = design_of(model, used)
    if not (np.isfinite(design.matrix).all() and np.isfinite(y).all()):
        raise InputError('this model was fitted on missing values; fit it with missing="drop"')
    event = np.asarray(model.status, np.float64) if family is None else None
    outcome = _nearest_outcome(family, Outcome(y, "cox", weights[used], offset[used], event))
    is_penalised = re.search("Regularized|^L1", type(result).__name__) is not None
    has_estimates = np.isfinite(np.asarray(result.params)).all()
    fitted = FittedModel(
        name=_name(family),
        given=design,
        outcome=outcome if has_estimates and not is_penalised else None,
        weights=weights[used],
        row_numbers=np.arange(1, design.rows + 1),
        encodings={},
        limits=tuple(_limits(result, has_estimates)),
        result=result,
        family=family,
        used=used,
        offset=offset[used],
    )
    columns = dict(main_effects_of(model, design))
    names = model.endog_names
    target = unused_name(str(names if isinstance(names, str) else names[0]), columns)
    event_name = None if event is None else unused_name("event", [target, *columns])
    frame = pd.DataFrame({target: y} | ({event_name: event} if event_name else {}) | columns)
    method = {"gaussian": "ols", "binomial": "logistic"}.get(outcome.family, outcome.family)
    formula = getattr(model, "formula", None)
    return ReadFit(fitted, frame, target, event_name, method, formula if isinstance(formula, str) else None)


def _limits(result: Any, has_estimates: bool) -> Iterator[str]:
    converged = (getattr(result, "mle_retvals", None) or {}).get("converged", getattr(result, "converged", True))
    if not has_estimates:
        yield "The fit has no estimates, so its VIFs are those of least squares"
    elif not converged:
        yield "The fit did not converge, so its VIFs and signs are those of its last iteration"


def _family(result: Any) -> Any:
    model = result.model
    match type(model).__name__:
        case "PHReg":
            return None
        case "GLM":
            return model.family
        case "Logit":
            return families.Binomial()
        case "Probit":
            return families.Binomial(links.Probit())
        case "Poisson":
            return families.Poisson()
        case "NegativeBinomial" | "NegativeBinomialP":
            if getattr(model, "loglike_method", "nb2") == "nb1" or getattr(model, "parameterization", 2) == 1:
                return families.Poisson()  # its variance is proportional to the mean too
            extra = np.asarray(result.params)[model.exog.shape[1] :]
            return families.NegativeBinomial(alpha=max(float(extra[0]), 1e-12) if len(extra) else 1.0)
    return families.Gaussian()


def _name(family: Any) -> str:
    if family is None:
        return "Cox regression"
    kind, link = type(family).__name__, type(family.link).__name__.lower()
    if kind == "Binomial":
        return {"logit": "logistic regression", "probit": "probit regression"}.get(link, "binomial regression")
    if kind == "Gaussian" and link != "identity":
        return "Gaussian regression"
    return _NAMES.get(kind, "gamma regression" if kind == "Gamma" else f"{kind} regression")


def _nearest_outcome(family: Any, outcome: Outcome) -> Outcome:
    """Our own family that is most like the result's. It only screens for separation and for changes of sign."""
    if family is None:
        return outcome
    nearest: Family = "gaussian"
    if isinstance(family, families.Binomial):
        nearest = "binomial"
    elif isinstance(family.link, links.Log) and outcome.y.min() >= 0:
        nearest = "gamma" if isinstance(family, families.Gamma) else "poisson"
    return replace(outcome, family=nearest)
