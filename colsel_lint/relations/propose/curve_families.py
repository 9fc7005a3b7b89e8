"""Curves with one constant that does not enter linearly, such as a power, a rate of growth or a corner.

The constant is found on ever finer grids, with the linear coefficients fitted afresh for each value.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.equation_fit import LOOSEST_FIT, term_values
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.term_search import TRIAL_ROWS
from colsel_lint.stats.arrays import Floats, centred_rows, order_statistic
from colsel_lint.stats.estimate import estimate_coefficients
from colsel_lint.stats.prediction import running_median
from colsel_lint.stats.robust_fit import FITTED_SHARE, trimmed_fit
from colsel_lint.stats.snapping import choices, snap

FEWEST_VALUES = 12  # four for each constant of such a curve
# A row is a typo if it is further from its neighbours than this share of rows, and by this much of the spread.
SMOOTH_SHARE, LEAST_JUMP = 0.9, 0.1
# A row disagrees with the curve if its error is this many times what this share of rows stay within.
FAR_ERROR, AGREEING = 3, 0.8
UNSATURATED = 0.02  # how far from 0 and 1 a probability must be for its logit to be precise
STANDARD_ERRORS = 3.5  # by which a constant may move to a simpler value
FLOAT_VARIANCE = 1e-24  # of the column's: two exact fits differ by this much through floats alone
GRID_POINTS = 13  # odd, so that the best value so far is in the middle. Each round gains a factor of 6
RANKING_ROUNDS, RANKING_GAIN = 3, 0.1  # families are compared after so many, or once one gains under this share
FINAL_ROUNDS = 15  # bring the constant of an exact curve to 12 digits

ONE = constant(1)
PARAMETER = Expr("column", name="")  # no column has an empty name
_UNIT_GRID = np.linspace(0, 1, GRID_POINTS)
# The first grids. Powers avoid 0, where the term is constant. The others are in units of the source's deviation.
_POWERS, _RATES, _FREQUENCIES = np.linspace(-4.1, 8.1, 30), np.linspace(-4, 4, 30), np.linspace(0.2, 16, 80)
_SHIFTS, _STEEPNESSES = np.geomspace(1e-3, 30, 24), np.geomspace(0.05, 10, 16)


class CurveFamily(NamedTuple):
    terms: Callable[[Expr], Sequence[Expr]]  # for a value of the constant
    grid: Floats  # the values at which to start looking for it


def shaped_terms(pool: Pool, left: str, source: str) -> Iterator[Sequence[Expr]]:
    """The terms of the family that fits best, of a logistic curve, and of a cubic."""
    if min(pool.levels(source), pool.levels(left)) < FEWEST_VALUES:
        return
    term = pool.term(source)
    x, y = _rows_without_typos(pool, left, source)
    if len(y) < FEWEST_VALUES or not x.std() or not y.std():
        return
    searches = [_ConstantSearch(family, source, x, y) for family in _families(term, x)]
    for search in searches:
        search.narrow(RANKING_ROUNDS, RANKING_GAIN)
    best = min(searches, key=lambda search: search.error)
    if order_statistic(best.error_sizes(), FITTED_SHARE) < 2 * LOOSEST_FIT * pool.spread(left):
        yield best.family.terms(constant(best.simplest_constant()))
    if logistic := _logistic(term, x, y):
        yield [logistic]
    yield [term, term**2, term**3]


def _rows_without_typos(pool: Pool, left: str, source: str) -> tuple[Floats, Floats]:
    (x,), y, _ = term_values(pool, left, [pool.term(source)], TRIAL_ROWS)
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    jumps = np.abs(y - running_median(y))
    is_smooth = jumps <= max(order_statistic(jumps, SMOOTH_SHARE), LEAST_JUMP * pool.spread(left))
    return x[is_smooth], y[is_smooth]


def _logistic(term: Expr, x: Floats, y: Floats) -> Expr | None:
    """From a line through the logits, if `y` can be a probability."""
    is_precise = np.minimum(y, 1 - y) > UNSATURATED
    if y.min() < 0 or y.max() > 1 or is_precise.sum() < FEWEST_VALUES:
        return None
    x, logits = x[is_precise], np.log(y[is_precise] / (1 - y[is_precise]))
    inliers = trimmed_fit(x[None], logits).inliers
    estimate = estimate_coefficients(x[None, inliers], logits[inliers])
    if estimate is None:
        return None
    (coefficient,), intercept = snap(estimate, STANDARD_ERRORS)
    return ONE / (ONE + apply("exp", _times(constant(-coefficient), term) - intercept))


def _families(x: Expr, values: Floats) -> list[CurveFamily]:
    deviation, low = float(values.std()), float(values.min())
    shifts, corners = deviation * _SHIFTS - low, np.linspace(low, values.max(), 26)[1:-1]

    def plus(shift: Expr) -> Expr:
        return x + (shift if shift == PARAMETER else shift.value)

    def minus(shift: Expr) -> Expr:
        return x - (shift if shift == PARAMETER else shift.value)

    return [
        CurveFamily(lambda power: [apply("^", x, power) if power == PARAMETER else x**power.value], _POWERS),
        CurveFamily(lambda rate: [apply("exp", _times(rate, x))], _RATES / deviation),
        CurveFamily(lambda shift: [apply("log", plus(shift))], shifts),
        CurveFamily(lambda shift: [ONE / plus(shift)], shifts),
        CurveFamily(lambda pole: [ONE / (pole - x)], values.max() + deviation * _SHIFTS[::-1]),
        CurveFamily(lambda shift: [plus(shift) ** 0.5], shifts),
        CurveFamily(lambda corner: [apply("abs", minus(corner))], corners),
        CurveFamily(lambda corner: [apply("max", x, corner)], corners),
        CurveFamily(lambda corner: [apply("min", x, corner)], corners),
        CurveFamily(lambda rate: [apply("tanh", _times(rate, x))], _STEEPNESSES / deviation),
        CurveFamily(lambda rate: [apply(wave, _times(rate, x)) for wave in ("sin", "cos")], _FREQUENCIES / deviation),
    ]


def _times(factor: Expr, x: Expr) -> Expr:
    if factor == ONE:
        return x
    return apply("negative", x) if factor == constant(-1) else factor * x


class _ConstantSearch:
    """The search for one family's constant. `error` is the residual sum of squares at the best `value` so far."""

    value: float
    error: float
    _grid: Floats  # the values to try next
    _possible_gain: float  # how much more error the best value's neighbours left

    def __init__(self, family: CurveFamily, source: str, x: Floats, y: Floats) -> None:
        self.family, self._source, self._terms = family, source, family.terms(PARAMETER)
        self._start(x, y)

    def narrow(self, rounds: int, least_gain: float) -> None:
        """Stops early where the neighbouring values fit within the share `least_gain` of the best."""
        for _ in range(rounds):
            if self._possible_gain <= least_gain * self.error:
                return
            errors = self._errors(self._grid)
            best = int(errors.argmin())
            before, after = max(best - 1, 0), min(best + 1, len(errors) - 1)
            self.value, self.error = self._grid.item(best), errors.item(best)
            self._possible_gain = max(errors[before], errors[after]) - self.error
            self._grid = self._grid[before] + (self._grid[after] - self._grid[before]) * _UNIT_GRID

    def error_sizes(self) -> Floats:
        sizes: Floats = np.abs(self._residuals(np.array([self.value]))[0])
        return sizes

    def simplest_constant(self) -> float:
        """The simplest value that fits about as well as the best, on the rows that agree with the curve."""
        for _ in range(2):
            sizes = self.error_sizes()
            agreeing = sizes <= FAR_ERROR * order_statistic(sizes, AGREEING)
            if not agreeing.all():
                self._start(self._x[agreeing], self._y[agreeing])
            self.narrow(RANKING_ROUNDS + 1, 1 / len(self._y))
        self.narrow(FINAL_ROUNDS, 1 / len(self._y))  # a gain of one row's share is one standard error
        simple = np.array(list(choices(self.value)))
        allowed = self.error * (1 + STANDARD_ERRORS**2 / len(self._y)) + FLOAT_VARIANCE * (self._y @ self._y)
        return float(simple[np.argmax(self._errors(simple) <= allowed)]) or self.value

    def _start(self, x: Floats, y: Floats) -> None:
        self._x, self._y, self._grid = x, centred_rows(y), self.family.grid
        self.value, self.error, self._possible_gain = 0.0, 0.0, np.inf

    def _errors(self, values: Floats) -> Floats:
        residuals = self._residuals(values)
        errors: Floats = np.fmin(_row_products(residuals, residuals)[:, 0], self._y @ self._y)
        return errors

    def _residuals(self, values: Floats) -> Floats:
        """A row for each value of the constant. It is NaN where the curve is undefined on some row."""
        residuals = self._y[None]
        earlier: list[Floats] = []
        for term in self._terms:
            direction = centred_rows(term.compute({self._source: self._x, PARAMETER.name: values[:, None]}))
            for other in earlier:
                direction -= other * _row_products(direction, other)
            direction /= np.sqrt(_row_products(direction, direction))
            residuals = residuals - direction * _row_products(direction, residuals)
            earlier.append(direction)
        return residuals


def _row_products(these: Floats, those: Floats) -> Floats:
    products: Floats = (these[:, None, :] @ those[:, :, None])[:, 0]
    return products
