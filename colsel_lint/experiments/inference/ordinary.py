"""Ordinary estimates, p-values and intervals, from statsmodels, so that they equal the user's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, TermName
from colsel_lint.experiments.inference.wald import KernelFit, Tests, keys_of, term_tests
from colsel_lint.models.declared import FAMILIES
from colsel_lint.models.design import INTERCEPT
from colsel_lint.models.estimation import fit_statsmodels
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.regression import Outcome

INTERCEPT_NAME = TermName(INTERCEPT, ())


@dataclass(frozen=True)
class Estimates:
    """Coefficients by key, with the covariance that their tests use."""

    keys: Sequence[Key]
    values: Floats
    covariance: Floats
    df: float = inf

    @classmethod
    def of(cls, result: Any, keys: Sequence[Key]) -> Estimates:
        """From a statsmodels result. A dispersion parameter after the coefficients is left out."""
        values = np.array(result.params, dtype=float).T.ravel()[: len(keys)]
        covariance = np.asarray(result.cov_params())[: len(keys), : len(keys)]
        df = getattr(result, "df_resid_inference", result.df_resid) if result.use_t else inf
        return cls(keys, values, covariance, float(df))

    def tests(self) -> Tests:
        positions: dict[str, list[int]] = {}
        for position, key in enumerate(self.keys):
            if np.isfinite(self.values[position]) and 0 < self.covariance[position, position] < inf:
                positions.setdefault(key.term, []).append(position)
        tests: Tests = {}
        for at in positions.values():
            tests |= term_tests(
                [self.keys[one] for one in at], self.values[at], self.covariance[np.ix_(at, at)], self.df
            )
        return tests


def ordinary_tests(design: NamedTerms, outcome: Outcome) -> Tests:
    """Of the intercept, and of each term that the ones before it do not determine."""
    kernel = KernelFit.of(design, outcome)
    if outcome.family == "cox" and outcome.weights is not None:
        return kernel.tests([np.arange(len(outcome.y))])  # statsmodels has no such model
    has_intercept = design.terms.intercept and outcome.family != "cox"
    x, names = design.terms.x, [name for name in design.names if name.levels or not name.reference]
    if has_intercept:
        x, names = np.column_stack([np.ones(len(x)), x]), [INTERCEPT_NAME, *names]
    keys = [key for name in names for key in keys_of(name, 1)]
    columns = kernel.model.columns[kernel.model.columns < x.shape[1]]
    keys = [keys[column] for column in columns]
    # Columns of very different sizes, such as a date beside a share, would look dependent to statsmodels.
    units = np.abs(x[:, columns]).max(axis=0)
    x = x[:, columns] / units
    if outcome.family == "multinomial":
        from statsmodels.discrete.discrete_model import MNLogit

        result = MNLogit(outcome.y, x).fit(disp=False)
        keys = [key._replace(equation=equation) for equation in range(outcome.equations) for key in keys]
    else:
        method = next(method for method, (family, _) in FAMILIES.items() if family == outcome.family)
        result = fit_statsmodels(
            method, outcome.y, x, weights=outcome.weights, offset=outcome.offset, event=outcome.event
        )
    scaled, units = Estimates.of(result, keys), np.tile(units, outcome.equations)
    return Estimates(keys, scaled.values / units, scaled.covariance / np.outer(units, units), scaled.df).tests()
