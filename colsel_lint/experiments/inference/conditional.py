"""The conditional test after screening, stepwise selection or a lasso, for the terms whose data support it.

An offset of -t times a direction makes every fit see the data as if the estimate were larger by t. So running the real
selection again with such offsets finds the estimates that would have led to the same model. For least squares this is
exact. For the other families it holds in large samples, as their ordinary p-values do.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key
from colsel_lint.experiments.inference.selectors import LassoSelection, TermSelection
from colsel_lint.experiments.inference.wald import KernelFit, TermCoefficients
from colsel_lint.experiments.stepwise_models import Submodel, Submodels
from colsel_lint.stats import selective
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.least_squares import solve
from colsel_lint.stats.selective import AdjustedTest, WaldTest

SELECTIONS_PER_LINE = 25  # about what `find_windows` takes
FEWEST_RESIDUAL_DF = 30  # beside all the candidates, to estimate the dispersion from
FEWEST_EVENTS = 5  # for each kept coefficient; with fewer, estimates are far from normal
# The robust variance over the model's. With 200 rows and one true variance, chance gives over 1.4 in 2% of columns.
HIGHEST_VARIANCE_RATIO = 1.4
# Of the estimate. By Edgeworth's expansion, either limit adds about half to a tail probability of 0.005.
HIGHEST_SKEWNESS, HIGHEST_EXCESS_KURTOSIS = 0.25, 0.15


@dataclass(eq=False)
class _ShiftedModels(Submodels):
    """Fits of the outcome under an offset that moves the coefficients of the kept terms.

    A model that has all those columns takes up the offset exactly, so its fit is the same under every such offset but
    for its coefficients. Backward elimination meets almost only such models, and each is fitted once.
    """

    shift: Floats  # of the coefficient of each column
    unshifted_fits: dict[frozenset[int], Submodel]

    def fit(self, terms: frozenset[int], near: Submodel | None = None) -> Submodel:
        known = self.unshifted_fits.get(terms)
        if known is not None and self._takes_up_offset(known):
            return _shifted(known, self.shift)
        model = super().fit(terms, near)
        if self._takes_up_offset(model):
            self.unshifted_fits[terms] = _shifted(model, -self.shift)
        return model

    def _takes_up_offset(self, model: Submodel) -> bool:
        return bool(np.count_nonzero(self.shift[model.columns]) == np.count_nonzero(self.shift))


def _shifted(model: Submodel, shift: Floats) -> Submodel:
    return model._replace(fit=model.fit._replace(coefficients=model.fit.coefficients + shift[model.columns]))


@dataclass(frozen=True, eq=False)
class ConditionalTests:
    selection: TermSelection | LassoSelection
    _unshifted_fits: dict[frozenset[int], Submodel] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        """In milliseconds. There is a line for each coefficient, and one more for a term that has several."""
        sizes = [len(term.positions) for term in self._supported_terms]
        lines = sum(size + 1 if size > 1 else 1 for size in sizes)
        return lines * SELECTIONS_PER_LINE * self.selection.search_cost(len(self.selection.models_for_reruns.x))

    def run(self, level: float) -> dict[Key, AdjustedTest]:
        return {key: test for term in self._supported_terms for key, test in self._test_term(term, level)}

    @cached_property
    def _fit(self) -> KernelFit:
        selection = self.selection
        return KernelFit(selection.candidates.names, selection.models, selection.models.fit(selection.kept))

    @cached_property
    def _fit_for_dispersion(self) -> KernelFit:
        """The kept terms were chosen for leaving small residuals, so the dispersion is that beside all candidates."""
        models = self.selection.models
        if not models.outcome.estimates_dispersion:
            return self._fit
        return replace(self._fit, model=models.fit(frozenset(range(models.terms.count))))

    @cached_property
    def _robust_variances(self) -> Floats:
        return self._fit.robust_variances(np.arange(self.selection.models.rows))

    @cached_property
    def _supported_terms(self) -> list[TermCoefficients]:
        """Judged by the kept terms and their residuals alone, on which the test is conditional in any case."""
        if not self._has_enough_rows():
            return []
        is_regular = self._is_nearly_normal() & self._has_model_variance()
        forced = self.selection.models.terms.required
        selected = (term for term in self._fit.term_coefficients() if term.term not in forced)
        return [term for term in selected if term.is_identified and is_regular[term.positions].all()]

    def _has_enough_rows(self) -> bool:
        models = self.selection.models
        if models.outcome.estimates_dispersion:
            return bool(models.rows - models.x.shape[1] >= FEWEST_RESIDUAL_DF)
        return models.outcome.effective_rows >= FEWEST_EVENTS * len(self._fit.model.columns)

    def _is_nearly_normal(self) -> Mask:
        """For each estimate. It is a weighted sum of the errors, so its cumulants follow from those of both."""
        fit, outcome = self._fit, self.selection.models.outcome
        root_weights = np.tile(np.sqrt(outcome.prior_weights), outcome.equations)[:, None]
        weight_skewness, weight_kurtosis = _shape(fit.x @ fit.inverse_information * root_weights)
        error_skewness, error_kurtosis = _shape(fit.model.fit.likelihood.residuals[:, None] / root_weights)
        skewness = weight_skewness * error_skewness / np.sqrt(len(root_weights))
        excess_kurtosis = weight_kurtosis * error_kurtosis / len(root_weights)
        return np.asarray((np.abs(skewness) <= HIGHEST_SKEWNESS) & (excess_kurtosis <= HIGHEST_EXCESS_KURTOSIS))

    def _has_model_variance(self) -> Mask:
        """For each estimate. Unequal variance and overdispersion make the robust variance larger."""
        model_based = self._fit.dispersion * self._fit.inverse_information.diagonal()
        return np.asarray(self._robust_variances <= HIGHEST_VARIANCE_RATIO * model_based)

    @cached_property
    def _variance_ratios(self) -> Floats:
        """The tests use the larger of the robust and the model-based variance. This is that over the model-based."""
        model_based = self._fit_for_dispersion.dispersion * self._fit.inverse_information.diagonal()
        return np.asarray(np.maximum(self._robust_variances / model_based, 1))

    def _test_term(self, term: TermCoefficients, level: float) -> Iterator[tuple[Key, AdjustedTest]]:
        tests = [self._test_coefficient(position, level) for position in term.positions]
        yield from zip(term.keys, tests, strict=True)
        whole_term = Key(term.keys[0].term)
        if len(tests) > 1:
            yield whole_term, AdjustedTest(self._joint_p(term.positions))
        elif whole_term not in term.keys:  # a category with two levels
            yield whole_term, AdjustedTest(tests[0].p_value)

    def _test_coefficient(self, position: int, level: float) -> AdjustedTest:
        fit, reference = self._fit, self._fit_for_dispersion
        estimate, inverse = fit.model.fit.coefficients[position], fit.inverse_information[:, position]
        error = float(np.sqrt(reference.dispersion * inverse[position] * self._variance_ratios[position]))
        test = WaldTest.of(estimate / fit.scale[position], error / fit.scale[position], reference.df)
        assert test.estimate is not None
        observed = test.estimate / test.error
        is_selected = self._selection_along(inverse / inverse[position] * error, observed)
        return selective.truncated_test(test, selective.find_windows(is_selected, observed), level)

    def _joint_p(self, positions: Indices) -> float:
        """The line scales all the term's coefficients at once, and keeps their proportions."""
        reference, inverse = self._fit_for_dispersion, self._fit.inverse_information
        estimates = self._fit.model.fit.coefficients[positions]
        precision_weighted = solve(inverse[np.ix_(positions, positions)], estimates)
        dispersion = reference.dispersion * self._variance_ratios[positions].mean()
        observed = float(np.sqrt(estimates @ precision_weighted / dispersion))
        is_selected = self._selection_along(inverse[:, positions] @ precision_weighted / observed, observed)
        windows = selective.find_windows(is_selected, observed, lowest=0.0)
        return selective.truncated_joint_p(observed, len(positions), reference.df, windows)

    def _selection_along(self, direction: Floats, observed: float) -> Callable[[float], bool]:
        """Whether the same terms are kept once the coefficients have moved by (position - observed) × `direction`."""
        models, columns = self.selection.models_for_reruns, self._fit.model.columns
        offset = 0.0 if models.outcome.offset is None else models.outcome.offset
        common = {own.name: getattr(models, own.name) for own in fields(Submodels) if own.name != "outcome"}

        def is_selected(position: float) -> bool:
            shift = np.zeros(models.x.shape[1])
            shift[columns] = (position - observed) * direction
            outcome = replace(models.outcome, offset=offset - models.x @ shift)
            shifted = _ShiftedModels(**common, outcome=outcome, shift=shift, unshifted_fits=self._unshifted_fits)
            return self.selection.keeps_the_same(shifted)

        return is_selected


def _shape(values: Floats) -> tuple[Floats, Floats]:
    """The skewness and the excess kurtosis of each column, about zero."""
    squares = values**2
    variance = squares.mean(axis=0)
    return (squares * values).mean(axis=0) / variance**1.5, (squares**2).mean(axis=0) / variance**2 - 3
