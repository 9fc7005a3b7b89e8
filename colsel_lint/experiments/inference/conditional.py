"""The conditional test after screening, stepwise selection or a lasso, for the terms whose data support it.

An offset of -t times a direction makes every fit see the data as if the estimate were larger by t. So running the real
selection again with such offsets finds the estimates that would have led to the same model. For least squares this is
exact; for the other families it holds in large samples, as their ordinary p-values do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key
from colsel_lint.experiments.inference.selectors import LassoSelection, TermSelection
from colsel_lint.experiments.inference.wald import KernelFit
from colsel_lint.stats import regression, selective
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.selective import AdjustedTest, WaldTest

SELECTIONS_PER_LINE = 25  # about what `find_windows` takes
FEWEST_RESIDUAL_DF = 30  # left by all the candidates, to estimate the dispersion from
FEWEST_EVENTS = 5  # for each kept coefficient; with fewer, estimates are far from normal
# The robust variance over the model's. With 200 rows and one true variance, chance gives over 1.4 in 2% of columns.
HIGHEST_VARIANCE_RATIO = 1.4
# Of the estimate. By Edgeworth's expansion, either limit adds about half to a tail probability of 0.005.
HIGHEST_SKEWNESS, HIGHEST_KURTOSIS = 0.25, 0.15


@dataclass(frozen=True, eq=False)
class ConditionalTests:
    selection: TermSelection | LassoSelection

    @cached_property
    def _fit(self) -> KernelFit:
        selection = self.selection
        return KernelFit(selection.candidates.names, selection.models, selection.models.fit(selection.kept))

    @cached_property
    def _for_dispersion(self) -> KernelFit | None:
        """The kept terms were chosen for leaving small residuals, so the dispersion is that beside all candidates."""
        models = self.selection.models
        if not models.outcome.estimates_dispersion:
            return self._fit
        if models.rows - models.x.shape[1] < FEWEST_RESIDUAL_DF:
            return None
        return replace(self._fit, model=models.fit(frozenset(range(models.terms.count))))

    @cached_property
    def _robust_variances(self) -> Floats:
        return self._fit.robust_variances(np.arange(self.selection.models.rows))

    @cached_property
    def _supported(self) -> list[tuple[list[Key], Indices]]:
        """Judged by the kept terms and their residuals alone, on which the test is conditional in any case."""
        fit, always = self._fit, self.selection.models.terms.always
        outcome = fit.models.outcome
        if self._for_dispersion is None:
            return []
        if not outcome.estimates_dispersion and outcome.effective_rows < FEWEST_EVENTS * len(fit.model.columns):
            return []
        root_weights = np.tile(np.sqrt(outcome.prior_weights), outcome.equations)
        influence = fit.x @ fit.inverse_information * root_weights[:, None]
        residuals = (fit.model.fit.expansion.residuals / root_weights)[:, None]
        (skew_x, kurtosis_x), (skew_e, kurtosis_e) = _shape(influence), _shape(residuals)
        # An estimate is a weighted sum of the errors, so its cumulants follow from those of both.
        regular = np.abs(skew_x * skew_e) / np.sqrt(len(residuals)) <= HIGHEST_SKEWNESS
        regular &= (kurtosis_x - 3) * (kurtosis_e - 3) / len(residuals) <= HIGHEST_KURTOSIS
        model_based = fit.dispersion * fit.inverse_information.diagonal()
        regular &= self._robust_variances <= HIGHEST_VARIANCE_RATIO * model_based
        return [
            (keys, at)
            for term, keys, at, identified in fit.coefficients_of_terms()
            if identified and term not in always and regular[at].all()
        ]

    @property
    def cost(self) -> float:
        """In milliseconds, as estimated from counts."""
        lines = sum(len(at) + (len(at) > 1) for _, at in self._supported)
        return lines * SELECTIONS_PER_LINE * self.selection.search_cost(len(self.selection.reruns_on.x))

    def run(self, level: float) -> dict[Key, AdjustedTest]:
        return {key: test for keys, at in self._supported for key, test in self._test_term(keys, at, level)}

    def _test_term(self, keys: list[Key], at: Indices, level: float) -> Iterator[tuple[Key, AdjustedTest]]:
        fit, reference = self._fit, self._for_dispersion
        assert reference is not None
        estimates, inverse = fit.model.fit.coefficients, fit.inverse_information
        model_based = reference.dispersion * inverse.diagonal()
        variances = np.maximum(model_based, self._robust_variances)
        for key, one in zip(keys, at, strict=True):
            error, scale = float(np.sqrt(variances[one])), fit.scale[one]
            test = WaldTest.of(estimates[one] / scale, error / scale, reference.df)
            assert test.estimate is not None
            observed = test.estimate / test.error
            is_selected = self._along(inverse[:, one] / inverse[one, one] * error, observed)
            adjusted = selective.truncated_test(test, selective.find_windows(is_selected, observed), level)
            yield key, adjusted
        whole = Key(keys[0].term)
        if len(at) > 1:
            # Scale all the term's coefficients at once, and keep their proportions.
            precision_weighted = regression.solve(inverse[np.ix_(at, at)], estimates[at])
            dispersion = reference.dispersion * np.mean(variances[at] / model_based[at])
            observed = float(np.sqrt(estimates[at] @ precision_weighted / dispersion))
            is_selected = self._along(inverse[:, at] @ precision_weighted / observed, observed)
            windows = selective.find_windows(is_selected, observed, lowest=0.0)
            yield whole, AdjustedTest(selective.truncated_joint_p(observed, len(at), reference.df, windows))
        elif whole not in keys:
            yield whole, AdjustedTest(adjusted.p_value)

    def _along(self, direction: Floats, observed: float) -> Callable[[float], bool]:
        """Whether the same terms are kept once the coefficients have moved by (position - observed) × `direction`."""
        models = self.selection.reruns_on
        shift = models.x[:, self._fit.model.columns] @ direction
        offset = 0.0 if models.outcome.offset is None else models.outcome.offset

        def is_selected(position: float) -> bool:
            outcome = replace(models.outcome, offset=offset - (position - observed) * shift)
            return self.selection.run(replace(models, outcome=outcome)) == self.selection.kept

        return is_selected


def _shape(values: Floats) -> tuple[Floats, Floats]:
    """The skewness and the kurtosis of each column, about zero."""
    squares = values**2
    variance = squares.mean(axis=0)
    return (squares * values).mean(axis=0) / variance**1.5, (squares**2).mean(axis=0) / variance**2
