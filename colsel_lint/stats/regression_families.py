"""The likelihoods that the regression kernel maximises: generalised linear, multinomial and Cox models.

Each is a function of the linear predictor, and gives its first two derivatives there. Fitting, score tests and robust
errors are then written once for all of them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices

Family = Literal["gaussian", "binomial", "multinomial", "poisson", "negative_binomial", "gamma", "cox"]

LARGEST_EXPONENT = 200.0  # keeps exp() and its square finite when a coefficient runs off to infinity
THETA_RANGE = (1e-4, 1e5)  # of the negative binomial; at the upper end it cannot be told from a Poisson


@dataclass(frozen=True)
class Expansion:
    """The log-likelihood around one linear predictor, for a dispersion of 1."""

    deviance: float  # -2 log-likelihood, up to a constant of the outcome
    residuals: Floats  # its gradient: for a canonical link, the weight times (observed - expected)
    curvature: Callable[[Floats], Floats]  # x -> W x, where x' W x is the Fisher information
    row_scores: Callable[[Floats], Floats]  # x -> each row's share of the score, (rows, coefficients)


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a model predicts. Counts and gamma variables have the log link.

    `y` holds class codes from 0 for "multinomial", and times for "cox", where `event` is 1 for an event and 0 for a
    censored time. `weights` are R's prior weights and statsmodels' `var_weights`.
    """

    y: Floats
    family: Family = "gaussian"
    weights: Floats | None = None
    offset: Floats | None = None
    event: Floats | None = None

    def rows(self, rows: Indices) -> Outcome:
        weights, offset, event = (None if v is None else v[rows] for v in (self.weights, self.offset, self.event))
        return replace(self, y=self.y[rows], weights=weights, offset=offset, event=event)

    @property
    def estimates_dispersion(self) -> bool:
        return self.family in ("gaussian", "gamma")

    @cached_property
    def equations(self) -> int:
        """The number of linear predictors: one for each class but the first."""
        return max(int(self.y.max()), 1) if self.family == "multinomial" else 1

    @cached_property
    def effective_rows(self) -> int:
        """What limits the number of coefficients: the events, the rows of the rarest class, or else all rows."""
        if self.event is not None:
            return int(np.count_nonzero(self.event))
        if self.family == "multinomial":
            return int(np.unique(self.y, return_counts=True)[1].min())
        if self.family == "binomial":
            return int(min(np.count_nonzero(self.y > 0), np.count_nonzero(self.y < 1)))
        return len(self.y) if self.estimates_dispersion else int(np.count_nonzero(self.y))

    def stack(self, x: Floats) -> Floats:
        """The design with one diagonal block for each equation."""
        return x if self.equations == 1 else np.kron(np.eye(self.equations), x).astype(np.float64)

    @cached_property
    def prior_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def first_guess(self) -> float:
        """An intercept from which Newton's method converges in a few steps."""
        if self.family not in ("poisson", "negative_binomial", "gamma"):
            return 0.0
        exposure = np.ones(len(self.y)) if self.offset is None else _exp(self.offset)
        total = max(float(self.prior_weights @ self.y), 1e-12)
        return float(np.log(total / float(self.prior_weights @ exposure)))

    def expand(self, predictor: Floats) -> Expansion:
        """`predictor` is the stacked design times the coefficients, without the offset."""
        if self.offset is not None:
            predictor = predictor + self.offset
        if self.family == "cox":
            return self._risk_sets.expand(predictor)
        if self.family == "multinomial":
            return _multinomial(self.y, self.prior_weights, predictor.reshape(self.equations, -1))
        weights = self.prior_weights
        deviances, residuals, variances = _GLMS[self.family](self.y, weights, predictor)
        residuals, variances = weights * residuals, weights * variances
        return Expansion(
            deviance=float(weights @ deviances),
            residuals=residuals,
            curvature=lambda x: x * variances[:, None],
            row_scores=lambda x: x * residuals[:, None],
        )

    @cached_property
    def _risk_sets(self) -> _RiskSets:
        assert self.event is not None
        return _RiskSets(self.y, self.event > 0, self.prior_weights)


def _exp(values: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(values, -LARGEST_EXPONENT), LARGEST_EXPONENT))


# For each row: its deviance, and the first and the expected second derivative of its log-likelihood.
_Derivatives = tuple[Floats, Floats, Floats | float]


def _gaussian(y: Floats, weights: Floats, predictor: Floats) -> _Derivatives:
    residuals = y - predictor
    return residuals**2, residuals, 1.0


def _binomial(y: Floats, weights: Floats, predictor: Floats) -> _Derivatives:
    odds = _exp(predictor)
    failure = 1 / (1 + odds)
    success = odds * failure
    return -2 * (np.log(failure) + y * np.log(odds)), y - success, success * failure


def _poisson(y: Floats, weights: Floats, predictor: Floats) -> _Derivatives:
    mean = _exp(predictor)
    return 2 * (mean - y * np.log(mean)), y - mean, mean


def _gamma(y: Floats, weights: Floats, predictor: Floats) -> _Derivatives:
    ratio = y / _exp(predictor)
    return 2 * (ratio - 1 - np.log(ratio)), ratio - 1, 1.0


def most_likely_theta(y: Floats, weights: Floats, mean: Floats) -> float:
    """Of a negative binomial, whose variance is mean + mean² / theta. statsmodels' alpha is 1 / theta."""
    from scipy.optimize import brentq
    from scipy.special import digamma

    counts, count_of_row = np.unique(y, return_inverse=True)
    weight_of_count = np.bincount(count_of_row, weights)

    def score(log_theta: float) -> float:
        theta = np.exp(log_theta)
        by_count = weight_of_count @ (digamma(counts + theta) - digamma(theta))
        return float(by_count + weights @ ((mean - y) / (mean + theta) - np.log1p(mean / theta)))

    low, high = np.log(THETA_RANGE)
    if score(high) >= 0:
        return THETA_RANGE[1]
    if score(low) <= 0:
        return THETA_RANGE[0]
    return float(np.exp(brentq(score, low, high, xtol=1e-5)))


def _negative_binomial(y: Floats, weights: Floats, predictor: Floats) -> _Derivatives:
    """Theta is estimated afresh for each fit, as in MASS::glm.nb."""
    from scipy.special import gammaln

    mean = _exp(predictor)
    theta = most_likely_theta(y, weights, mean)
    shrinkage = theta / (theta + mean)
    likelihood = gammaln(y + theta) - gammaln(theta) + theta * np.log(shrinkage) + y * np.log(mean / (theta + mean))
    return -2 * likelihood, (y - mean) * shrinkage, mean * shrinkage


_GLMS = {
    "gaussian": _gaussian,
    "binomial": _binomial,
    "poisson": _poisson,
    "negative_binomial": _negative_binomial,
    "gamma": _gamma,
}


def _multinomial(codes: Floats, weights: Floats, logits: Floats) -> Expansion:
    """`logits` is (classes - 1, rows), each against the first class."""
    odds = _exp(logits)
    total = 1 + odds.sum(axis=0)
    probabilities = odds / total
    observed = codes == np.arange(1, len(logits) + 1)[:, None]
    residuals = weights * (observed - probabilities)

    def curvature(x: Floats) -> Floats:
        blocks, each = x.reshape(*logits.shape, -1), probabilities[:, :, None]
        centred = blocks - (each * blocks).sum(axis=0)
        return np.asarray(weights[:, None] * each * centred).reshape(x.shape)

    return Expansion(
        deviance=2 * float(weights @ (np.log(total) - (observed * np.log(odds)).sum(axis=0))),
        residuals=residuals.ravel(),
        curvature=curvature,
        row_scores=lambda x: (x.reshape(*logits.shape, -1) * residuals[:, :, None]).sum(axis=0),
    )


class _RiskSets:
    """Cox's partial likelihood, with Efron's method for ties and the case weights of R's `coxph`.

    Efron's method takes the d events of one time in turn. At the l-th turn, from 0, each of them has left the risk set
    by the fraction l / d.
    """

    def __init__(self, time: Floats, event: np.typing.NDArray[np.bool_], weights: Floats) -> None:
        self.weights, self.event = weights, event
        self.order = np.argsort(time, kind="stable")
        self.events = self.order[event[self.order]]  # their rows, earliest first
        times, self.first_turn, self.time_of_turn, ties = np.unique(
            time[self.events], return_index=True, return_inverse=True, return_counts=True
        )
        self.first_at_risk = np.searchsorted(time[self.order], times)
        self.times_passed = np.searchsorted(times, time, side="right")  # event times at which each row is at risk
        self.ties = ties[self.time_of_turn, None]
        self.fraction = (np.arange(len(self.events)) - self.first_turn[self.time_of_turn])[:, None] / self.ties
        self.turn_weights = self._sum_of_ties(weights[self.events, None]) / self.ties

    def _sum_of_ties(self, by_turn: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_turn, self.first_turn)[self.time_of_turn])

    def _sum_at_risk(self, by_row: Floats) -> Floats:
        """For each turn, the sum over its risk set."""
        between_times = np.add.reduceat(by_row[self.order], self.first_at_risk)
        at_risk = between_times[::-1].cumsum(axis=0)[::-1]
        return np.asarray(at_risk[self.time_of_turn] - self.fraction * self._sum_of_ties(by_row[self.events]))

    def _sum_of_turns(self, by_turn: Floats) -> Floats:
        """For each row, the sum over the turns at which it is at risk."""
        cumulative = np.zeros((len(self.first_turn) + 1, by_turn.shape[1]))
        cumulative[1:] = np.add.reduceat(by_turn, self.first_turn).cumsum(axis=0)
        by_row = cumulative[self.times_passed]
        by_row[self.events] -= self._sum_of_ties(self.fraction * by_turn)
        return by_row

    def expand(self, predictor: Floats) -> Expansion:
        relative_risk = _exp(predictor - predictor.max())
        risk = (self.weights * relative_risk)[:, None]
        total_risk = self._sum_at_risk(risk)
        hazard = self.turn_weights / total_risk
        expected = risk * self._sum_of_turns(hazard)
        observed = self.weights * self.event

        def means_at_risk(x: Floats) -> Floats:
            return self._sum_at_risk(risk * x) / total_risk

        def curvature(x: Floats) -> Floats:
            return np.asarray(expected * x - risk * self._sum_of_turns(hazard * means_at_risk(x)))

        def row_scores(x: Floats) -> Floats:
            scores = -curvature(x)
            means = self._sum_of_ties(means_at_risk(x)) / self.ties
            scores[self.events] += observed[self.events, None] * (x[self.events] - means)
            return scores

        likelihood = observed @ np.log(relative_risk) - np.vdot(self.turn_weights, np.log(total_risk))
        return Expansion(-2 * float(likelihood), observed - expected[:, 0], curvature, row_scores)
