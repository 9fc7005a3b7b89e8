"""Which few of many predictors give a target. Predictors are the rows of a matrix."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.stats.arrays import TINY, Floats, Indices, Mask, centred_rows, row_quantiles
from colsel_lint.stats.least_squares import solve
from colsel_lint.stats.robust_fit import FITTED_SHARE, FLOAT_NOISE, INLIER_ERRORS

# These five are shares of a sum of squares that float error alone can leave.
EXACT_RESIDUAL = 1e-22  # of the target's, after a QR decomposition
DEPENDENT = 1e-18  # of a predictor's, once the chosen ones are projected out
NOTHING_LEFT = 1e-9  # of the target's, from correlations: all terms that fit this well fit equally well
SAME_TERM = 1e-10  # of a term's, once another is projected out by their correlation
VANISHED = 1e-14  # of a term's, once a given term is projected out row by row

KEPT_F = 16  # a predictor stays if it is four standard errors from zero,
KEPT_SHARE = 0.1  # and if dropping it would add this share to the residual sum of squares
DRAWS = 8  # small sets of rows; with 5% of typos, one of them is clean 97 times in 100
DRAW_ROWS = 20
BLOCK_TERMS = 24  # paired with all later terms at once, so that the arrays stay in the processor's cache
CONCENTRATION_STEPS = 2  # enough to tell good starts from bad ones (Rousseeuw and Van Driessen, 2006)

Subset = tuple[int, ...]


def fewest_predictors(predictors: Floats, y: Floats) -> list[int]:
    """A small set of the predictors that fits as well as all of them: forward selection, then backward elimination."""
    stacked = centred_rows(np.vstack([predictors, y]))
    sizes = np.abs(stacked).max(axis=1, keepdims=True)
    # The triangular factor has the same cross-products as the data, in far fewer rows.
    factor = np.asarray(np.linalg.qr((stacked / np.where(sizes > 0, sizes, 1)).T, mode="r"))
    columns, target = factor[:, :-1], factor[:, -1]
    floor = EXACT_RESIDUAL * float(target @ target)
    chosen = _select_forward(columns, target, floor)

    least_loss = max(KEPT_F / max(len(y) - len(chosen) - 1, 1), KEPT_SHARE)
    inverse = np.linalg.pinv(columns[:, chosen], rcond=1e-13)
    while chosen:
        coefficients = inverse @ target
        residual = target - columns[:, chosen] @ coefficients
        losses = coefficients**2 / (inverse**2).sum(axis=1)
        weakest = int(losses.argmin())
        if losses[weakest] > least_loss * (residual @ residual) + floor:
            break
        del chosen[weakest]
        # Without a column, the pseudo-inverse is its other rows with that column's row projected out.
        dropped, inverse = inverse[weakest], np.delete(inverse, weakest, axis=0)
        inverse -= np.outer(inverse @ dropped / (dropped @ dropped), dropped)
    return sorted(chosen)


def _select_forward(columns: Floats, target: Floats, floor: float) -> list[int]:
    """All columns that add anything, each time the one that adds most, until the residual is down to `floor`."""
    rest, residual, lengths = columns.copy(), target.copy(), (columns**2).sum(axis=0)
    chosen: list[int] = []
    while residual @ residual > floor:
        free = (rest**2).sum(axis=0)
        gains = (residual @ rest) ** 2 / np.where(free > DEPENDENT * lengths, free, np.inf)
        best = int(np.argmax(gains >= gains.max() * (1 - NOTHING_LEFT)))  # the first of equals
        if gains[best] <= 0:
            break
        chosen.append(best)
        direction = rest[:, best] / np.sqrt(free[best])
        residual -= direction * (direction @ residual)
        rest -= direction[:, None] * (direction @ rest)
    return chosen


class Draws:
    """A library of terms on a few small sets of rows. One set is likely free of typos, and there the true terms fit.

    A term may have missing values. It then takes no part in the sets that hold those rows.
    """

    def __init__(self, terms: Floats, y: Floats) -> None:
        self._terms, self._y = terms, y
        shape = (DRAWS, DRAW_ROWS) if len(y) > DRAW_ROWS else (1, len(y))
        self._rows = np.resize(np.arange(len(y)), shape)
        drawn = np.concatenate([terms[:, self._rows], y[self._rows][None]]).transpose(1, 0, 2)
        drawn = np.nan_to_num(centred_rows(np.ascontiguousarray(drawn)), copy=False)
        self._units = _unit_length(drawn / np.maximum(np.abs(drawn).max(axis=2, keepdims=True), TINY))

    def best_subsets(self, bits: Floats, given: Subset = (), least_r2: float = -1) -> dict[Subset, int]:
        """For each set of rows, the best term and the best pair, beside any `given`. A term must pay for its `bits`.

        Each subset comes with the set of rows that it fits best. Sets on which no pair reaches `least_r2` give none.
        """
        units = self._units
        for index in given:
            units = _unit_length(units - units @ units[:, index, :, None] * units[:, None, index])
        terms, target = units[:, :-1], units[:, -1]
        correlations = (terms @ target[:, :, None])[:, :, 0]
        # Description length acts as a factor on the share of the variance that is unexplained.
        factors = 2.0 ** (2 * bits / DRAW_ROWS)
        single_costs = np.maximum(1 - correlations**2, NOTHING_LEFT) * factors
        pairs, pair_costs = _best_pairs(terms, target, correlations, factors)

        least: dict[Subset, tuple[float, int]] = {}
        for draw, (single, pair) in enumerate(zip(single_costs.argmin(axis=1).tolist(), pairs.tolist(), strict=True)):
            if 1 - pair_costs[draw] / factors[pair].prod() < least_r2:
                continue
            for chosen, cost in (([single], single_costs[draw, single]), (pair, pair_costs[draw])):
                subset = tuple(sorted({*given, *chosen}))
                least[subset] = min((cost, draw), least.get(subset, (np.inf, 0)))
        return {subset: draw for subset, (_, draw) in least.items()}

    def typical_errors(self, subsets: Sequence[Subset], draws: Sequence[int]) -> tuple[Floats, Mask]:
        """Least trimmed squares of all subsets at once, each started from its set of rows.

        Returns the typical error of each on all rows, and the rows on which its terms have values.
        """
        # A system's rows are the intercept, the terms, zeros in place of the terms that it lacks, and the target.
        systems = np.zeros((len(subsets), max(map(len, subsets)) + 2, len(self._y)))
        for system, subset in zip(systems, subsets, strict=True):
            system[1 : 1 + len(subset)] = self._terms[list(subset)]
        systems[:, -1] = self._y
        is_defined = ~np.asarray(np.isnan(systems).any(axis=1))
        fitted = np.zeros_like(is_defined)
        np.put_along_axis(fitted, self._rows[list(draws)], True, axis=1)
        fitted &= is_defined

        systems = np.nan_to_num(systems, copy=False)
        systems -= systems @ (fitted / np.maximum(fitted.sum(axis=1, keepdims=True), 1))[:, :, None]
        scales = np.maximum(np.abs(systems * fitted[:, None]).max(axis=2, keepdims=True), TINY)
        systems /= scales
        systems[:, 0] = 1
        for reach in [1] * CONCENTRATION_STEPS + [INLIER_ERRORS]:
            errors, typical = _fit_each(systems, fitted, is_defined)
            fitted = errors <= reach * typical[:, None]
        _, typical = _fit_each(systems, fitted, is_defined)
        return typical * scales[:, -1, 0], is_defined


def _unit_length(vectors: Floats) -> Floats:
    """Those of which only float error is left become zero."""
    squares = np.einsum("ijk,ijk->ij", vectors, vectors)
    units: Floats = vectors / np.sqrt(np.where(squares > VANISHED, squares, np.inf))[:, :, None]
    return units


def _best_pairs(terms: Floats, target: Floats, correlations: Floats, factors: Floats) -> tuple[Indices, Floats]:
    """For each draw, the pair of terms with the least unexplained share times their `factors`, and that product."""
    draws, count = correlations.shape
    each = np.arange(draws)
    residuals = target[:, None] - correlations[:, :, None] * terms  # of the target, on each term alone
    unexplained, transposed = 1 - correlations**2, np.ascontiguousarray(terms.transpose(0, 2, 1))
    seconds, costs = np.empty((draws, count), np.intp), np.empty((draws, count))
    for first in range(0, count, BLOCK_TERMS):
        block, later = slice(first, first + BLOCK_TERMS), transposed[:, :, first:]
        # A second term gains its squared covariance with the residual, over what the first leaves of its own variance.
        free, cost = terms[:, block] @ later, residuals[:, block] @ later
        np.subtract(1 + SAME_TERM, np.square(free, out=free), out=free)
        np.divide(np.square(cost, out=cost), free, out=cost)
        np.subtract(unexplained[:, block, None], cost, out=cost)
        np.maximum(cost, NOTHING_LEFT, out=cost)
        cost *= factors[first:]
        best = cost.argmin(axis=2)
        seconds[:, block] = first + best
        costs[:, block] = cost[each[:, None], np.arange(best.shape[1]), best] * factors[block]
    firsts = costs.argmin(axis=1)
    return np.column_stack([firsts, seconds[each, firsts]]), costs[each, firsts]


def _fit_each(systems: Floats, fitted: Mask, is_defined: Mask) -> tuple[Floats, Floats]:
    """Fits each system's last row on its others. Returns the errors' sizes, and each system's typical one."""
    design = systems[:, :-1]
    products = (design * fitted[:, None]) @ systems.transpose(0, 2, 1)
    coefficients = solve(products[:, :, :-1], products[:, :, -1:])
    errors = np.abs(systems[:, -1] - (coefficients.transpose(0, 2, 1) @ design)[:, 0])
    errors[~is_defined] = np.nan
    return errors, np.maximum(row_quantiles(errors, FITTED_SHARE), FLOAT_NOISE)
