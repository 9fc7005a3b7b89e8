"""The likelihoods of generalised linear and multinomial models, as functions of the linear predictor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats

LARGEST_EXPONENT = 200.0  # keeps exp() and its square finite when a coefficient diverges
THETA_RANGE = (1e-4, 1e5)  # of the negative binomial; at the upper end it cannot be told from a Poisson
THETA_PRECISION = 1e-5  # relative


class Likelihood(NamedTuple):
    """A log-likelihood and its first two derivatives at one linear predictor, for a dispersion of 1.

    Fitting, score tests and robust errors need no more than this, so they are written once for all families. The
    functions take a design matrix x. W is the expected negative Hessian with respect to the linear predictor.
    """

    deviance: float  # -2 log-likelihood, up to a constant
    residuals: Floats  # the gradient: for a canonical link, the weight times (observed - expected)
    weigh: Callable[[Floats], Floats]  # W x
    information: Callable[[Floats], Floats]  # x' W x, the Fisher information
    row_scores: Callable[[Floats], Floats]  # each row's contribution to the score, (rows, coefficients)

    def working_weights(self) -> Floats:
        """The diagonal of W. Only a generalised linear model has nothing beside the diagonal."""
        return self.weigh(np.ones((len(self.residuals), 1)))[:, 0]


def bounded_exp(values: Floats) -> Floats:
    return np.exp(_bounded(values))


def _bounded(predictor: Floats) -> Floats:
    return np.minimum(np.maximum(predictor, -LARGEST_EXPONENT), LARGEST_EXPONENT)  # np.clip is slower on small arrays


def weighted_gram(x: Floats, weights: Floats) -> Floats:
    scaled = x * np.sqrt(weights)[:, None]
    return scaled.T @ scaled  # numpy sees that this is symmetric, and does half of the work


def glm_likelihood(family: str, y: Floats, weights: Floats, predictor: Floats) -> Likelihood:
    """Counts and gamma variables have the log link."""
    if family == "negative_binomial":
        # Theta is profiled out, so each fit estimates it afresh, as MASS::glm.nb does.
        theta = estimate_theta(y, weights, bounded_exp(predictor))
        rows = _negative_binomial(y, predictor, theta)
    else:
        rows = _WITHOUT_SHAPE[family](y, predictor)
    residuals = weights * rows.gradients
    working_weights = weights * rows.curvatures
    return Likelihood(
        deviance=float(weights @ rows.deviances),
        residuals=residuals,
        weigh=lambda x: x * working_weights[:, None],
        information=lambda x: weighted_gram(x, working_weights),
        row_scores=lambda x: x * residuals[:, None],
    )


class _RowTerms(NamedTuple):
    """Each row's deviance, and the first and the expected negative second derivative of its log-likelihood."""

    deviances: Floats
    gradients: Floats
    curvatures: Floats | float


def _gaussian(y: Floats, predictor: Floats) -> _RowTerms:
    residuals = y - predictor
    return _RowTerms(residuals**2, residuals, 1.0)


def _binomial(y: Floats, predictor: Floats) -> _RowTerms:
    log_odds = _bounded(predictor)
    odds = np.exp(log_odds)
    failure = 1 / (1 + odds)
    success = odds * failure
    return _RowTerms(-2 * (np.log(failure) + y * log_odds), y - success, success * failure)


def _poisson(y: Floats, predictor: Floats) -> _RowTerms:
    log_mean = _bounded(predictor)
    mean = np.exp(log_mean)
    return _RowTerms(2 * (mean - y * log_mean), y - mean, mean)


def _gamma(y: Floats, predictor: Floats) -> _RowTerms:
    ratio = y / bounded_exp(predictor)
    return _RowTerms(2 * (ratio - 1 - np.log(ratio)), ratio - 1, 1.0)


_WITHOUT_SHAPE = {"gaussian": _gaussian, "binomial": _binomial, "poisson": _poisson, "gamma": _gamma}


def _negative_binomial(y: Floats, predictor: Floats, theta: float) -> _RowTerms:
    from scipy.special import gammaln

    mean = bounded_exp(predictor)
    shrinkage = theta / (theta + mean)
    log_likelihoods = gammaln(y + theta) - gammaln(theta)
    log_likelihoods += theta * np.log(shrinkage) + y * np.log(mean / (theta + mean))
    return _RowTerms(-2 * log_likelihoods, (y - mean) * shrinkage, mean * shrinkage)


def estimate_theta(y: Floats, weights: Floats, mean: Floats) -> float:
    """The maximum-likelihood shape of a negative binomial with these means.

    The variance is mean + mean² / theta, so statsmodels' alpha is 1 / theta.
    """
    from scipy.optimize import brentq
    from scipy.special import digamma

    # There are few distinct counts, and digamma is slow.
    counts, count_of_row = np.unique(y, return_inverse=True)
    weight_of_count = np.bincount(count_of_row, weights)

    def score(log_theta: float) -> float:
        theta = np.exp(log_theta)
        from_counts = weight_of_count @ (digamma(counts + theta) - digamma(theta))
        from_means = weights @ ((mean - y) / (mean + theta) - np.log1p(mean / theta))
        return float(from_counts + from_means)

    low, high = np.log(THETA_RANGE)
    if score(high) >= 0:
        return THETA_RANGE[1]
    if score(low) <= 0:
        return THETA_RANGE[0]
    return float(np.exp(brentq(score, low, high, xtol=THETA_PRECISION)))


def multinomial_likelihood(codes: Floats, weights: Floats, logits: Floats) -> Likelihood:
    """`logits` is (classes - 1, rows), each against the first class. A design has a block of rows for each."""
    odds = bounded_exp(logits)
    total = 1 + odds.sum(axis=0)
    probabilities = odds / total
    observed = codes == np.arange(1, len(logits) + 1)[:, None]
    residuals = weights * (observed - probabilities)
    log_likelihoods = (observed * np.log(odds)).sum(axis=0) - np.log(total)

    def weigh(x: Floats) -> Floats:
        blocks = x.reshape(*logits.shape, -1)
        shares = probabilities[:, :, None]
        centred = blocks - (shares * blocks).sum(axis=0)
        return np.asarray(weights[:, None] * shares * centred).reshape(x.shape)

    return Likelihood(
        deviance=-2 * float(weights @ log_likelihoods),
        residuals=residuals.ravel(),
        weigh=weigh,
        information=lambda x: x.T @ weigh(x),
        row_scores=lambda x: (x.reshape(*logits.shape, -1) * residuals[:, :, None]).sum(axis=0),
    )
