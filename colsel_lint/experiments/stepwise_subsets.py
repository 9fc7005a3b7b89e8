"""Best-subset selection: ranks every subset of the terms, and refits the best of each size."""

from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise_models import INTERCEPT_TERM, Submodel, Submodels
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.least_squares import solve

MOST_SUBSETS = 70_000  # all subsets of 16 terms
REFITTED_SUBSETS = 5  # of each size, where the ranking is only approximate
BATCH_CELLS = 2_000_000  # in one stack of small systems
RANKED_DIGITS = 12  # so that subsets which differ by a copy of a column tie, and the first one wins


def subset_count(terms: int, k: int | None) -> int:
    return int(2**terms) if k is None else comb(terms, min(k, terms))


def best_subsets(models: Submodels, candidates: frozenset[int], k: int | None) -> Iterator[Submodel]:
    """Fits of the best subsets of `k` candidates, or of any number. Each also has the required terms.

    The ranking uses a quadratic approximation of the likelihood, which is exact for least squares.
    """
    if subset_count(len(candidates), k) > MOST_SUBSETS:
        raise CannotMeasure(f"an exhaustive search of {len(candidates):,} columns tries over {MOST_SUBSETS:,} subsets")
    required = models.terms.required
    columns = models.columns_of(candidates | required)
    centre = _centre_of_approximation(models, candidates)
    likelihood, x = centre.fit.likelihood, models.x[:, columns]
    weighted = likelihood.weigh(x)
    predictor = models.x[:, centre.columns] @ centre.fit.coefficients
    gram = x.T @ weighted
    moments = likelihood.residuals @ x + predictor @ weighted

    refitted = 1 if models.outcome.family == "gaussian" else REFITTED_SUBSETS
    for subsets, positions in _subsets_by_size(models, sorted(candidates), k, models.term_of_column[columns]):
        explained = _explained_squares(gram, moments, positions)
        shares = explained / (np.abs(explained).max() or 1.0)
        for index in np.argsort(-shares.round(RANKED_DIGITS), kind="stable")[:refitted]:
            yield models.fit(required.union(subsets[index].tolist()), near=centre)


def _centre_of_approximation(models: Submodels, candidates: frozenset[int]) -> Submodel:
    """The full model if it can be fitted, and else the smallest."""
    every_term = candidates | models.terms.required
    if len(models.columns_of(every_term)) < models.outcome.effective_rows:
        full = models.fit(every_term)
        if full.fit.converged:
            return full
    return models.fit(models.terms.required)


def _explained_squares(gram: Floats, moments: Floats, positions: Indices) -> Floats:
    """For each row of `positions`, the sum of squares that those columns explain."""
    cells = positions.size * positions.shape[1]
    explained = []
    for batch in np.array_split(positions, 1 + cells // BATCH_CELLS):
        coefficients = solve(gram[batch[:, :, None], batch[:, None, :]], moments[batch, None])
        explained.append((coefficients[:, :, 0] * moments[batch]).sum(axis=1))
    return np.concatenate(explained)


def _subsets_by_size(
    models: Submodels, candidates: list[int], k: int | None, term_of_column: Indices
) -> Iterator[tuple[Indices, Indices]]:
    """Subsets with equally many terms and columns: their terms, and their columns' positions in `term_of_column`."""
    required = models.terms.required
    # `has_term` gets a column for each of these terms only, since a screen may have left few of very many.
    terms = np.array(sorted({INTERCEPT_TERM, *required, *candidates}))
    is_required = ~np.isin(terms, candidates)
    for size in range(len(candidates) + 1) if k is None else [min(k, len(candidates))]:
        subsets = np.array(list(combinations(candidates, size)), dtype=np.intp)
        has_term = np.tile(is_required, (len(subsets), 1))
        np.put_along_axis(has_term, np.searchsorted(terms, subsets), True, axis=1)
        has_column = has_term[:, np.searchsorted(terms, term_of_column)]
        widths = has_column.sum(axis=1)

        is_allowed = widths < models.rows
        for term, parents in models.terms.parents.items():
            has_parents = np.isin(subsets, list(parents)).sum(axis=1) == len(parents - required)
            is_allowed &= has_parents | ~(subsets == term).any(axis=1)
        for width in np.unique(widths[is_allowed]):
            chosen = np.flatnonzero(is_allowed & (widths == width))
            yield subsets[chosen], np.nonzero(has_column[chosen])[1].reshape(len(chosen), width)
