"""Reads a fitted statsmodels result. Only its arrays and names are read: its formula is not evaluated again."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from statsmodels.genmod import families
from statsmodels.genmod.families import links

from colsel_lint.errors import InputError
from colsel_lint.models.declared import FAMILIES, MODEL_NAMES
from colsel_lint.models.fitted_model import FittedModel
from colsel_lint.models.statsmodels_design import design_of, main_effects_of, unused_name
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.regression import Family, Outcome
from colsel_lint.words import listing

SUPPORTED = ("OLS", "WLS", "GLM", "Logit", "Probit", "Poisson", "NegativeBinomial", "NegativeBinomialP", "PHReg")
LEAST_ALPHA = 1e-12  # a negative binomial family needs a positive one, and an estimate may not be

# By the class of a statsmodels family, and of its link where the name depends on that.
_MODEL_NAMES = {
    ("Gaussian", "Identity"): MODEL_NAMES["gaussian"],
    ("Binomial", "Logit"): MODEL_NAMES["binomial"],
    ("Binomial", "Probit"): "probit regression",
    ("Binomial", None): "binomial regression",
    ("NegativeBinomial", None): MODEL_NAMES["negative_binomial"],
    ("Gamma", None): MODEL_NAMES["gamma"],
    ("InverseGaussian", None): "inverse Gaussian regression",
}


class ReadFit(NamedTuple):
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
    weights = _weights(model)
    used = weights > 0
    design = design_of(model, used)
    y = np.asarray(model.endog, np.float64).reshape(len(used))[used]
    if not (np.isfinite(design.matrix).all() and np.isfinite(y).all()):
        raise InputError('this model was fitted on missing values; fit it with missing="drop"')

    family, weights, offset = _family(result), weights[used], _offset(model)[used]
    event = np.asarray(model.status, np.float64) if family is None else None
    outcome = Outcome(y, _nearest_family(family, y), weights, offset, event, design.strata)
    has_estimates = bool(np.isfinite(np.asarray(result.params)).all())
    fitted = FittedModel(
        name=_model_name(family),
        original=design,
        outcome=outcome if has_estimates and not _is_penalised(result) else None,
        weights=weights,
        row_numbers=np.arange(1, design.rows + 1),
        encodings={},
        limits=tuple(_limits(result, has_estimates)),
        result=result,
        family=family,
        used=used,
        offset=offset,
    )

    features = dict(main_effects_of(design))
    target = unused_name(str(np.atleast_1d(model.endog_names)[0]), features)  # counts of both classes have two names
    columns, event_name = {target: y}, None
    if event is not None:
        event_name = unused_name("event", [target, *features])
        columns[event_name] = event
    formula = getattr(model, "formula", None)
    return ReadFit(
        model=fitted,
        frame=pd.DataFrame(columns | features),
        target=target,
        event=event_name,
        method=next(method for method, own in FAMILIES.items() if own == outcome.family),
        formula=formula if isinstance(formula, str) else None,
    )


def _weights(model: Any) -> Floats:
    """A GLM has an attribute `weights` too, but those are its working weights."""
    names = ("weights",) if type(model).__name__ == "WLS" else ("freq_weights", "var_weights", "n_trials")
    weights = np.ones(len(model.exog))
    for name in names:
        weights *= np.asarray(getattr(model, name, 1.0), np.float64)
    return weights


def _offset(model: Any) -> Floats:
    offset = np.zeros(len(model.exog))
    for name in ("offset", "exposure"):  # statsmodels has already taken the logarithm of the exposure
        if getattr(model, name, None) is not None:
            offset += np.asarray(getattr(model, name), np.float64)
    return offset


def _is_penalised(result: Any) -> bool:
    """`fit_regularized` returns classes such as RegularizedResultsWrapper and L1BinaryResultsWrapper."""
    return type(result).__name__.startswith(("Regularized", "L1"))


def _limits(result: Any, has_estimates: bool) -> Iterator[str]:
    optimiser = getattr(result, "mle_retvals", None) or {}
    converged = optimiser.get("converged", getattr(result, "converged", True))
    if not has_estimates:
        yield "The fit has no estimates, so its VIFs are those of least squares"
    elif not converged:
        yield "The fit did not converge, so its VIFs and signs are those of its last iteration"


def _family(result: Any) -> Any:
    """The statsmodels family with the result's link and variance; None for a Cox model."""
    match type(result.model).__name__:
        case "PHReg":
            return None
        case "GLM":
            return result.model.family
        case "Logit":
            return families.Binomial()
        case "Probit":
            return families.Binomial(links.Probit())
        case "Poisson":
            return families.Poisson()
        case "NegativeBinomial" | "NegativeBinomialP":
            return _negative_binomial_family(result)
    return families.Gaussian()


def _negative_binomial_family(result: Any) -> Any:
    model = result.model
    is_nb1 = getattr(model, "loglike_method", "nb2") == "nb1" or getattr(model, "parameterization", 2) == 1
    if is_nb1:
        return families.Poisson()  # its variance is proportional to the mean too
    after_coefficients = np.asarray(result.params)[model.exog.shape[1] :]
    alpha = float(after_coefficients[0]) if len(after_coefficients) else 1.0  # the geometric model has none
    return families.NegativeBinomial(alpha=max(alpha, LEAST_ALPHA))


def _model_name(family: Any) -> str:
    if family is None:
        return MODEL_NAMES["cox"]
    kind, link = type(family).__name__, type(family.link).__name__
    return _MODEL_NAMES.get((kind, link)) or _MODEL_NAMES.get((kind, None), f"{kind} regression")


def _nearest_family(family: Any, y: Floats) -> Family:
    if family is None:
        return "cox"
    if isinstance(family, families.Binomial):
        return "binomial"
    if isinstance(family.link, links.Log) and y.min() >= 0:
        return "gamma" if isinstance(family, families.Gamma) else "poisson"
    return "gaussian"
