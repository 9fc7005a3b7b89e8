"""Fits each model that a plan can name with statsmodels, so that its coefficients and p-values equal the user's."""

from typing import Any

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.stats.arrays import Floats

MOST_ITERATIONS = 100
LOG_ALPHA_RANGE = (-12.0, 6.0)  # from a negative binomial that is a Poisson to one that is nearly all zeros


def fit_statsmodels(
    method: str,
    y: Floats,
    x: Floats,
    *,
    weights: Floats | None = None,
    offset: Floats | None = None,
    event: Floats | None = None,
) -> Any:
    """The statsmodels result, with one parameter for each column of `x`. `x` holds the intercept; for cox, none.

    Weights multiply each row's log-likelihood, as in R's `lm` and `glm`.
    """
    from statsmodels.duration.hazard_regression import PHReg
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import WLS

    if method == "ols":
        return WLS(y if offset is None else y - offset, x, weights=1.0 if weights is None else weights).fit()
    if method == "cox":
        if weights is not None:
            raise InputError("statsmodels cannot fit a Cox model with weights")
        return PHReg(y, x, status=event, offset=offset, ties="efron").fit()

    def fit_glm(family: Any) -> Any:
        return GLM(y, x, family=family, offset=offset, var_weights=weights).fit(maxiter=MOST_ITERATIONS)

    if method == "logistic":
        return fit_glm(families.Binomial())
    if method == "gamma":
        return fit_glm(families.Gamma(families.links.Log()))
    result = fit_glm(families.Poisson())
    if method == "poisson":
        return result
    # As R's glm.nb does: estimate the dispersion at the fitted means, and the means at that dispersion, in turn.
    alpha = 0.0
    for _ in range(MOST_ITERATIONS):
        previous, alpha = alpha, _likeliest_alpha(y, result.mu, weights)
        result = fit_glm(families.NegativeBinomial(alpha=alpha))
        if np.isclose(alpha, previous, rtol=1e-6):
            break
    return result


def _likeliest_alpha(y: Floats, means: Floats, weights: Floats | None) -> float:
    from scipy.optimize import minimize_scalar
    from statsmodels.genmod.families import NegativeBinomial

    def loss(log_alpha: float) -> float:
        family = NegativeBinomial(alpha=np.exp(log_alpha))
        return -float(family.loglike(y, means, var_weights=1.0 if weights is None else weights))

    return float(np.exp(minimize_scalar(loss, bounds=LOG_ALPHA_RANGE, method="bounded", options={"xatol": 1e-8}).x))
