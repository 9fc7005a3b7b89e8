"""Ordinary estimates, p-values and intervals. They come from statsmodels, so that they equal the user's."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, keys_of
from colsel_lint.experiments.inference.wald import KernelFit, Tests, joint_wald_p
from colsel_lint.models.design import INTERCEPT
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.regression import Outcome
from colsel_lint.stats.regression_families import bounded_exp, estimate_theta
from colsel_lint.stats.selective import WaldTest

SINGULAR = 1e-10  # a correlation matrix of estimates with a smaller eigenvalue has lost its rank


class Estimates(NamedTuple):
    """Coefficients by key, with the covariance that their tests use. A value that does not exist is NaN."""

    keys: Sequence[Key]
    values: Floats
    covariance: Floats
    df: float = inf  # of the t distribution
    clusters: float = inf  # of a cluster-robust covariance

    @classmethod
    def of(cls, result: Any, keys: Sequence[Key]) -> Estimates:
        """From a statsmodels result. A dispersion parameter after the coefficients is left out."""
        values = np.array(result.params, dtype=float).T.ravel()[: len(keys)]
        covariance = np.asarray(result.cov_params())[: len(keys), : len(keys)]
        df = getattr(result, "df_resid_inference", result.df_resid) if result.use_t else inf
        return cls(keys, values, covariance, float(df))

    def tests(self) -> Tests:
        """Of each coefficient, and of all the coefficients of each term at once."""
        tests: Tests = {}
        positions_by_term: dict[str, list[int]] = {}
        for position, key in enumerate(self.keys):
            value, variance = self.values[position], self.covariance[position, position]
            if np.isfinite(value) and 0 < variance < inf:
                tests[key] = WaldTest.of(value, np.sqrt(variance), self.df)
                positions_by_term.setdefault(key.term, []).append(position)
        for term, positions in positions_by_term.items():
            if Key(term) not in tests:
                tests[Key(term)] = WaldTest(self._joint_p(positions))
        return tests

    def _joint_p(self, positions: list[int]) -> float:
        """NaN if there is no such test, as for state effects with errors that are clustered by state."""
        covariance = self.covariance[np.ix_(positions, positions)]
        errors = np.sqrt(covariance.diagonal())
        is_singular = np.linalg.eigvalsh(covariance / np.outer(errors, errors))[0] < SINGULAR
        if is_singular or len(positions) >= max(self.clusters - 1, 2):
            return nan
        return joint_wald_p(self.values[positions], covariance, self.df)


def ordinary_tests(design: NamedTerms, outcome: Outcome) -> Tests:
    """Of the intercept, and of each term that the ones before it do not determine."""
    kernel = KernelFit.of(design, outcome)
    if outcome.family == "cox" and outcome.weights is not None:
        return kernel.tests([np.arange(len(outcome.y))])  # statsmodels has no such model
    x = design.terms.x
    with_columns = np.unique(design.terms.term_of_column)  # a category with one level has none
    keys = [key for term in with_columns for key in keys_of(design.names[term])]
    if design.terms.intercept and outcome.family != "cox":
        x, keys = np.column_stack([np.ones(len(x)), x]), [Key(INTERCEPT), *keys]
    estimable = kernel.model.columns[kernel.model.columns < x.shape[1]]  # in the first equation
    x, keys = x[:, estimable], [keys[column] for column in estimable]
    if outcome.equations > 1:
        keys = [key._replace(equation=equation) for equation in range(outcome.equations) for key in keys]

    # Columns of very different sizes, such as a date beside a share, would look dependent to statsmodels.
    units = np.abs(x).max(axis=0)
    scaled = Estimates.of(_statsmodels_fit(x / units, outcome, kernel, units), keys)
    units = np.tile(units, outcome.equations)
    return scaled._replace(values=scaled.values / units, covariance=scaled.covariance / np.outer(units, units)).tests()


def _statsmodels_fit(x: Floats, outcome: Outcome, kernel: KernelFit, units: Floats) -> Any:
    """`x` is the kernel's design over these `units`. Weights multiply each row's log-likelihood, as in R."""
    y, weights, offset = outcome.y, outcome.weights, outcome.offset
    if outcome.family == "gaussian":
        from statsmodels.regression.linear_model import WLS

        return WLS(y if offset is None else y - offset, x, weights=outcome.prior_weights).fit()
    if outcome.family == "multinomial":
        from statsmodels.discrete.discrete_model import MNLogit

        return MNLogit(y, x).fit(disp=False)
    if outcome.family == "cox":
        from statsmodels.duration.hazard_regression import PHReg

        # Each of PHReg's steps loops over the event times in Python, so it starts from the kernel's estimates.
        start = kernel.model.fit.coefficients / kernel.scale * units
        model = PHReg(y, x, status=outcome.event, strata=outcome.strata, offset=offset, ties="efron")
        return model.fit(start_params=start)

    from statsmodels.genmod.generalized_linear_model import GLM

    return GLM(y, x, family=_glm_family(outcome, kernel), offset=offset, var_weights=weights).fit()


def _glm_family(outcome: Outcome, kernel: KernelFit) -> Any:
    from statsmodels.genmod import families

    if outcome.family == "binomial":
        return families.Binomial()
    if outcome.family == "poisson":
        return families.Poisson()
    if outcome.family == "gamma":
        return families.Gamma(families.links.Log())
    # As in R's glm.nb, the tests treat the maximum-likelihood theta as known.
    predictor = kernel.x @ kernel.model.fit.coefficients
    means = bounded_exp(predictor if outcome.offset is None else predictor + outcome.offset)
    return families.NegativeBinomial(alpha=1 / estimate_theta(outcome.y, outcome.prior_weights, means))
