"""The table of coefficients of a fitted statsmodels result, with its own estimates and covariance."""

from math import inf

import numpy as np

from colsel_lint.experiments.inference import methods_section
from colsel_lint.experiments.inference.coefficient_table import RATIOS, CoefficientTable
from colsel_lint.experiments.inference.fixed_model import (
    keys_by_position,
    measured_table,
    named_terms,
    overdispersion_notes,
)
from colsel_lint.experiments.inference.named_terms import Key
from colsel_lint.experiments.inference.ordinary import Estimates
from colsel_lint.experiments.results import CannotMeasure, Measured
from colsel_lint.models.design import INTERCEPT
from colsel_lint.models.fitted_model import FittedModel
from colsel_lint.table.privacy import Labels
from colsel_lint.words import count, listing, number

# What exp(coefficient) is under the log link, by the class of the statsmodels family.
_LOG_LINK_RATIOS = {"Binomial": "risk ratio", "Poisson": RATIOS["poisson"], "NegativeBinomial": RATIOS["poisson"]}
_LINKS_THAT_CAN_DIVERGE = ("log", "logit", "probit", "cloglog")


def fitted_coefficients(model: FittedModel, target: str, labels: Labels) -> Measured:
    # Where statsmodels could not invert the Hessian, this is None, or a frame of NaN.
    covariance = getattr(model.result, "normalized_cov_params", None)
    if model.outcome is None or np.isnan(np.asarray(covariance, dtype=float)).all():
        raise CannotMeasure("the fit has no valid standard errors, since it is penalised, constrained or has failed")
    design = named_terms(model.original)
    table = CoefficientTable(
        design=design,
        ordinary=_estimates(model).tests(),
        labels=labels,
        ratio=_ratio(model),
        can_diverge=_link(model) in _LINKS_THAT_CAN_DIVERGE,
    )
    sentences = [
        methods_section.model_sentence(_describe_model(model), target, model.outcome, _model_details(model)),
        methods_section.fixed_terms_sentence([name.name for name in design.names]),
        methods_section.ordinary_tests_sentence(_describe_errors(model)),
    ]
    notes = list(overdispersion_notes(model, model.result.df_resid)) if _assumes_poisson_variance(model) else []
    return measured_table(table, sentences, notes)


def _estimates(model: FittedModel) -> Estimates:
    keys = [Key(INTERCEPT)] * model.result.model.exog.shape[1]  # the one parameter that the design lacks
    parameters = model.parameter_positions(model.original)
    for position, key in keys_by_position(model.original).items():
        keys[parameters[position]] = key
    estimates = Estimates.of(model.result, keys)
    estimates.values[model.unidentified_parameters()] = np.nan
    return estimates._replace(clusters=min(_cluster_counts(model), default=inf))


def _cluster_counts(model: FittedModel) -> list[int]:
    """One for each way of clustering."""
    if model.clusters is None:
        return []
    labels = np.asarray(model.clusters).reshape(model.original.rows, -1)
    return [len(np.unique(column)) for column in labels.T]


def _link(model: FittedModel) -> str:
    return "log" if model.family is None else type(model.family.link).__name__.lower()


def _ratio(model: FittedModel) -> str | None:
    if model.family is None:
        return RATIOS["cox"]
    if _link(model) == "logit":
        return RATIOS["binomial"]
    if _link(model) == "log":
        return _LOG_LINK_RATIOS.get(type(model.family).__name__, RATIOS["gamma"])
    return None


def _assumes_poisson_variance(model: FittedModel) -> bool:
    theirs = model.result.model
    is_poisson = "Poisson" in (type(theirs).__name__, type(getattr(theirs, "family", None)).__name__)
    return is_poisson and _link(model) == "log" and model.result.scale == 1 and not model.has_robust_errors


def _describe_model(model: FittedModel) -> str:
    theirs = model.result.model
    match type(theirs).__name__:
        case "PHReg":
            return f"Cox proportional hazards regression ({theirs.ties.capitalize()}'s method for ties)"
        case "GLM" if not model.is_linear and _link(model) not in ("logit", "probit"):
            return f"{model.name} ({_link(model)} link)"
        case "OLS":
            return methods_section.describe_family("gaussian")
        case "WLS":
            return "weighted least squares"
        case "NegativeBinomial" | "NegativeBinomialP":
            return methods_section.describe_family("negative_binomial")
    return model.name


def _model_details(model: FittedModel) -> list[str]:
    theirs, details = model.result.model, []
    if model.original.strata is not None:
        details.append(count(int(model.original.strata.max()) + 1, "stratum", "strata"))
    if model.family is None and np.any(theirs.entry):
        details.append("delayed entry")
    if any(np.any(getattr(theirs, name, 1) != 1) for name in ("freq_weights", "var_weights")):
        details.append("weights")
    if model.offset.any():
        details.append("an offset")
    return details


def _describe_errors(model: FittedModel) -> str:
    result = model.result
    if clusters := _cluster_counts(model):
        return f"cluster-robust standard errors ({listing([f'{size:,}' for size in clusters])} clusters)"
    if model.has_robust_errors:
        return f"robust ({result.cov_type}) standard errors"
    is_quasi_likelihood = type(model.family).__name__ in _LOG_LINK_RATIOS and result.scale != 1
    if is_quasi_likelihood:
        return f"standard errors scaled for a dispersion of {number(result.scale)}"
    return methods_section.MODEL_BASED
