"""Maximum-likelihood regression by Fisher scoring, for loops that fit thousands of small models.

statsmodels makes the fits that a user reads, and is the reference for these in the tests. A design holds its own
intercept. The steps solve the normal equations, so centre columns that lie far from zero.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.least_squares import least_squares, solve
from colsel_lint.stats.regression_cox import RiskSets
from colsel_lint.stats.regression_families import Likelihood, bounded_exp, glm_likelihood, multinomial_likelihood

Family = Literal["gaussian", "binomial", "multinomial", "poisson", "negative_binomial", "gamma", "cox"]

MOST_ITERATIONS = 50
MOST_HALVINGS = 30
BORROWED_STEPS = 4  # that may use a similar model's information; a fit that needs more is not so similar
CONVERGED = 1e-4  # the fall in deviance from the last Newton step; the next one would gain about its square
LEAST_TOTAL = 1e-12  # stands in for the sum of counts that are all zero, whose logarithm does not exist


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a model predicts, and from which family.

    `y` holds class codes from 0 for "multinomial". It holds times for "cox", where `event` is 1 for an event and 0 for
    a censored time, and `strata` are codes from 0. `weights` are R's prior weights and statsmodels' `var_weights`.
    """

    y: Floats
    family: Family = "gaussian"
    weights: Floats | None = None
    offset: Floats | None = None
    event: Floats | None = None
    strata: Indices | None = None

    def rows(self, rows: Indices) -> Outcome:
        names = ("y", "weights", "offset", "event", "strata")
        return replace(self, **{name: getattr(self, name)[rows] for name in names if getattr(self, name) is not None})

    @property
    def estimates_dispersion(self) -> bool:
        return self.family in ("gaussian", "gamma")

    @cached_property
    def equations(self) -> int:
        """The number of linear predictors: for several classes, one for each but the first."""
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

    @cached_property
    def prior_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def starting_intercept(self) -> float:
        """An intercept from which Newton's method converges in a few steps."""
        if self.family not in ("poisson", "negative_binomial", "gamma"):
            return 0.0
        exposure = np.ones(len(self.y)) if self.offset is None else bounded_exp(self.offset)
        total = max(float(self.prior_weights @ self.y), LEAST_TOTAL)
        return float(np.log(total / float(self.prior_weights @ exposure)))

    def stack(self, x: Floats) -> Floats:
        """The design with one diagonal block for each equation."""
        return x if self.equations == 1 else np.kron(np.eye(self.equations), x).astype(np.float64)

    def likelihood(self, predictor: Floats) -> Likelihood:
        """`predictor` is the stacked design times the coefficients, without the offset."""
        if self.offset is not None:
            predictor = predictor + self.offset
        if self.family == "cox":
            return self._risk_sets.likelihood(predictor)
        if self.family == "multinomial":
            return multinomial_likelihood(self.y, self.prior_weights, predictor.reshape(self.equations, -1))
        return glm_likelihood(self.family, self.y, self.prior_weights, predictor)

    def pearson_statistic(self, likelihood: Likelihood) -> float:
        """For least squares and gamma models, whose gradient is the Pearson residual times the weight."""
        return float(likelihood.residuals**2 @ (1 / self.prior_weights))

    def dispersion(self, likelihood: Likelihood, residual_df: float) -> float:
        """Pearson's estimate, or 1 for the families that have no dispersion."""
        if not self.estimates_dispersion:
            return 1.0
        return self.pearson_statistic(likelihood) / max(residual_df, 1)

    @cached_property
    def _risk_sets(self) -> RiskSets:
        assert self.event is not None
        return RiskSets(self.y, self.event > 0, self.prior_weights, self.strata)


class RegressionFit(NamedTuple):
    coefficients: Floats
    likelihood: Likelihood  # at the estimate
    converged: bool
    compute_information: Callable[[], Floats]  # the costliest part, which a search needs only of the models it moves to

    @property
    def information(self) -> Floats:
        """For a dispersion of 1."""
        return self.compute_information()

    @property
    def deviance(self) -> float:
        """-2 log-likelihood up to a constant; for least squares, the residual sum of squares."""
        return self.likelihood.deviance


def fit(x: Floats, outcome: Outcome, start: Floats | None = None, borrowed: Floats | None = None) -> RegressionFit:
    """The maximum-likelihood fit. For several classes, `x` is `outcome.stack(design)`.

    `borrowed` is the information about the same columns in a similar model. The first steps use it in place of their
    own (the chord method). If the classes are separated the deviance converges, though the coefficients keep growing.
    """
    coefficients = _starting_values(x, outcome) if start is None else start
    likelihood = outcome.likelihood(x @ coefficients)
    if outcome.family == "gaussian":
        gram = likelihood.information(x)
        coefficients = coefficients + solve(gram, likelihood.residuals @ x)
        return RegressionFit(coefficients, outcome.likelihood(x @ coefficients), True, lambda: gram)

    converged = False
    for iteration in range(MOST_ITERATIONS):
        information = likelihood.information(x) if borrowed is None or iteration >= BORROWED_STEPS else borrowed
        score = likelihood.residuals @ x
        step = solve(information, score)
        dispersion = likelihood.deviance / len(x) if outcome.estimates_dispersion else 1.0
        converged = bool(score @ step <= CONVERGED * dispersion)
        for _ in range(MOST_HALVINGS):
            trial = outcome.likelihood(x @ (coefficients + step))
            if converged or trial.deviance <= likelihood.deviance:
                break
            step = step / 2
        else:
            break
        coefficients, likelihood = coefficients + step, trial
        if converged:
            break
    return RegressionFit(coefficients, likelihood, converged, cache(lambda: likelihood.information(x)))


def _starting_values(x: Floats, outcome: Outcome) -> Floats:
    if not outcome.starting_intercept:
        return np.zeros(x.shape[1])
    return least_squares(x, np.full(len(x), outcome.starting_intercept))
