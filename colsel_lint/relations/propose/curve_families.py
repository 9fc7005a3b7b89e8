"""Curves with one constant that does not enter linearly, such as a power, a rate of growth or a corner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from colsel_lint.relations.equation_fit import term_values
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.pool import Pool
from colsel_lint.stats.arrays import Floats, order_statistic
from colsel_lint.stats.prediction import running_median
from colsel_lint.stats.robust_fit import least_squares, trimmed_fit
from colsel_lint.stats.snapping import choices, snap

ROWS = 256
FEWEST_VALUES = 12
FARTHEST = 30  # spreads from the median; rows beyond would decide the constant alone
UNSATURATED = 0.02  # how far from 0 and 1 a probability must be for its logit to be precise
ONE = constant(1)
PARAMETER = Expr("column", name="")  # no column has an empty name
# A row is a typo if it is further from its neighbours than this share of rows, and by this much of the spread.
SMOOTH_SHARE, LEAST_JUMP = 0.9, 0.1
# A row disagrees with the curve if its error is this many times what this share of rows stay within.
FAR_ERROR, AGREEING = 3, 0.8
SIMPLER_SLACK = 12  # rows' worth of squared error that a simpler constant may add: about 3.5 standard errors
FLOAT_VARIANCE = 1e-24  # of the column's; two exact fits differ by this much through floats alone
GRID_POINTS = 13  # odd, so that the best value so far is in the middle
MIDDLE = GRID_POINTS // 2


@dataclass(frozen=True)
class Family:
    """The terms for a value of the constant, and the values at which to start looking for it."""

    terms: Callable[[Expr], Sequence[Expr]]
    grid: Floats


def shaped_terms(pool: Pool, left: str, source: str) -> Iterator[Sequence[Expr]]:
    """The terms of the two families that fit best, of a logistic curve, and of a cubic."""
    if min(pool.levels(source), pool.levels(left)) < FEWEST_VALUES:
        return
    term = pool.term(source)
    (x,), y, _ = term_values(pool, left, [term], ROWS)
    order = np.argsort(x, kind="stable")
    jumps = np.abs(y[order] - running_median(y[order]))
    near = np.abs(x[order] - order_statistic(x, 0.5)) < FARTHEST * pool.spread(source)
    clean = order[(jumps <= max(order_statistic(jumps, SMOOTH_SHARE), LEAST_JUMP * pool.spread(left))) & near]
    x, y = x[clean], y[clean]
    if len(y) < FEWEST_VALUES or not x.std() or not y.std():
        return
    tried = [(_narrow(family, source, x, y, family.grid, 3), family) for family in _families(term, x)]
    for (_, grid), family in sorted(tried, key=lambda attempt: attempt[0][0])[:2]:
        yield family.terms(constant(_settle(family, source, x, y, grid)))
    if y.min() >= 0 and y.max() <= 1 and (middle := np.minimum(y, 1 - y) > UNSATURATED).sum() >= FEWEST_VALUES:
        logits = np.log(y[middle] / (1 - y[middle]))
        inliers = trimmed_fit(x[middle][None], logits).inliers
        if estimate := least_squares(x[middle][inliers][None], logits[inliers]):
            (slope,), intercept = snap(estimate, 3)
            yield [ONE / (ONE + apply("exp", _times(constant(-slope), term) - intercept))]
    yield [term, term**2, term**3]


def _families(x: Expr, values: Floats) -> list[Family]:
    spread, low = float(values.std()), float(values.min())
    shifts, inside = spread * np.geomspace(1e-3, 30, 24) - low, np.linspace(low, values.max(), 26)[1:-1]

    def plus(shift: Expr, sign: float = 1) -> Expr:
        return x + sign * shift.value if shift.op == "constant" else apply("+" if sign > 0 else "-", x, shift)

    return [
        Family(lambda power: [apply("^", x, power)], np.linspace(-4.1, 8.1, 30)),
        Family(lambda rate: [apply("exp", _times(rate, x))], np.linspace(-4, 4, 30) / spread),
        Family(lambda shift: [apply("log", plus(shift))], shifts),
        Family(lambda shift: [ONE / plus(shift)], shifts),
        Family(lambda shift: [plus(shift) ** 0.5], shifts),
        Family(lambda corner: [apply("abs", plus(corner, -1))], inside),
        Family(lambda corner: [apply("max", x, corner)], inside),
        Family(lambda corner: [apply("min", x, corner)], inside),
        Family(lambda rate: [apply("tanh", _times(rate, x))], np.geomspace(0.05, 10, 16) / spread),
        Family(
            lambda rate: [apply(wave, _times(rate, x)) for wave in ("sin", "cos")], np.linspace(0.2, 16, 80) / spread
        ),
    ]


def _times(factor: Expr, x: Expr) -> Expr:
    return x if factor == ONE else apply("negative", x) if factor == constant(-1) else factor * x


def _residuals(family: Family, source: str, x: Floats, y: Floats, grid: Floats) -> Floats:
    """A row for each value of the constant, after fitting the linear ones."""
    residuals = np.tile(y - y.mean(), (len(grid), 1))
    earlier: list[Floats] = []
    with np.errstate(all="ignore"):
        for term in family.terms(PARAMETER):
            values = term.compute({source: x, PARAMETER.name: grid[:, None]})
            values = values - values.mean(axis=1, keepdims=True)
            for other in earlier:
                values -= other * (values * other).sum(axis=1, keepdims=True)
            values /= np.sqrt((values**2).sum(axis=1, keepdims=True))
            residuals -= values * (residuals * values).sum(axis=1, keepdims=True)
            earlier.append(values)
    return np.where(np.isnan(residuals), y - y.mean(), residuals)


def _narrow(family: Family, source: str, x: Floats, y: Floats, grid: Floats, rounds: int) -> tuple[float, Floats]:
    """The least error on ever finer grids, and the next grid."""
    for _ in range(rounds):
        errors = (_residuals(family, source, x, y, grid) ** 2).sum(axis=1)
        best = int(errors.argmin())
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], GRID_POINTS)
    return float(errors[best]), grid


def _settle(family: Family, source: str, x: Floats, y: Floats, grid: Floats) -> float:
    """The simplest value of the constant that fits about as well as the best, on the rows that agree."""
    for _ in range(2):
        residuals = np.abs(_residuals(family, source, x, y, grid[MIDDLE : MIDDLE + 1])[0])
        agreeing = residuals <= FAR_ERROR * order_statistic(residuals, AGREEING)
        x, y = x[agreeing], y[agreeing]
        _, grid = _narrow(family, source, x, y, family.grid, 4)
    least, grid = _narrow(family, source, x, y, grid, 11)
    simple = np.array(list(choices(float(grid[MIDDLE]))))
    errors = (_residuals(family, source, x, y, simple) ** 2).sum(axis=1)
    allowed = least * (1 + SIMPLER_SLACK / len(y)) + FLOAT_VARIANCE * len(y) * y.var()
    return float(simple[np.argmax(errors <= allowed)]) or float(grid[MIDDLE])
