"""A number that is a curve of one other, or a copy of it on most rows."""

from collections.abc import Iterator

import numpy as np

from colsel_lint.relations.equation_fit import LOOSEST_FIT, term_values
from colsel_lint.relations.expression import DATE_PARTS, Expr, apply, constant
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.copies import fit_line
from colsel_lint.relations.propose.curve_families import shaped_terms
from colsel_lint.relations.propose.terms import ROWS, fit_terms, search_terms
from colsel_lint.relations.relation import Fit, Relation
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.relations.smooth import FEWEST_POINTS, fit_smooth
from colsel_lint.stats.arrays import Floats, order_statistic
from colsel_lint.stats.prediction import running_median
from colsel_lint.stats.robust_fit import Trimmed, trimmed_fit

TRIES = 3  # sources for each column
LEAST_CORRELATION = 0.8
FEWEST_ROWS = 6
EXACT_FIT = 1e-9  # of the spread
# A curve is sought where a smooth one leaves at most this much of the spread, and of what a line leaves.
MOST_OF_SPREAD, MOST_OF_LINE = 0.3, 0.55
CLOSE_R2 = 0.999  # a constant inside a curve is sought only where a smooth curve does this well
FEWEST_SOURCE_VALUES = 4  # a parabola goes through any three points
ROWS_PER_TRAVEL = 10  # a series that crosses its spread less often than once in so many rows only drifts
EXACT_CURVE = 3 * (1 - CLOSE_R2)  # of the spread; drift alone does not bring two series this close to a curve
HIGHEST_POWER = 6  # of the polynomial that stands in for any smooth curve there
MOST_SETTLING_CONSTANTS = 2  # a slope and an intercept; a fit that needs more may hide a simpler curve


def curves(scope: Scope) -> Iterator[Attempt]:
    """Every column's best source gets its turn before any column's second best."""
    pool, numbers = scope.pool, set(scope.numbers)
    nominees = {}
    for left in filter(numbers.__contains__, scope.lefts):
        ordering = [key.columns[0] for key in scope.determined[left] if key.op not in DATE_PARTS]
        close = [name for name, size in scope.correlated(left).items() if size > LEAST_CORRELATION]
        nominees[left] = [name for name in scope.usable(left, ordering + close) if name in numbers]
        # Of a column's powers, the one that was measured to a few digits should explain the others.
        nominees[left].sort(key=lambda name: not pool.precision(name).step)
    # A column that stands apart comes before one in a crowd.
    lefts = sorted(nominees, key=lambda name: (not scope.determined[name], len(nominees[name])))
    settled: set[frozenset[str]] = set()
    for turn in range(TRIES if len(scope.lefts) > 1 else 4 * TRIES):
        for left in lefts:
            if turn < len(nominees[left]) and frozenset(pair := (left, nominees[left][turn])) not in settled:
                attempt = _fit_curves(pool, *pair)
                if any(one and one.fit <= Fit.ROUNDED and not one.length.free for one in attempt):
                    settled.add(frozenset(pair))
                yield attempt


def _fit_curves(pool: Pool, left: str, source: str) -> list[Relation | None]:
    (x,), y, _ = term_values(pool, left, [pool.term(source)], ROWS)
    if len(y) < FEWEST_ROWS:
        return []
    line, spread = trimmed_fit(x[None], y), pool.spread(left)
    found: list[Relation | None] = [fit_line(pool, left, source)] if line.typical < LOOSEST_FIT * spread else []
    can_bend = (
        pool.levels(source) >= FEWEST_SOURCE_VALUES
        and pool.levels(left) > 2
        and not (pool.is_date(source) or pool.is_date(left))
    )
    # A line with exceptions may be one arm of a corner.
    if _is_settled(found) or not can_bend or not (any(found) or _is_bent(x, y, line, spread)):
        return found
    smooth = fit_smooth(pool, left, [source])
    if smooth is None and pool.travel(left, [source]) < len(y) / ROWS_PER_TRAVEL and not _is_exact(x, y, spread):
        return found  # two series that drift
    found += search_terms(pool, left, [source], _library(pool.term(source)))
    if _is_settled([one for one in found if one and one.length.free <= MOST_SETTLING_CONSTANTS]):
        return found
    if smooth is None or smooth.r2 > CLOSE_R2:
        for terms in shaped_terms(pool, left, source):
            found += fit_terms(pool, left, terms)
    return [*found, smooth]


def _is_settled(found: list[Relation | None]) -> bool:
    return any(one and one.fit != Fit.APPROXIMATE and not one.support.failing for one in found)


def _is_bent(x: Floats, y: Floats, line: Trimmed, spread: float) -> bool:
    """Whether a smooth curve fits well, and much better than the line."""
    if line.typical < EXACT_FIT * spread:
        return not line.inliers.all()  # one arm of a corner
    # A few rows can show only a curve that is exact, which leaves next to nothing.
    most = min(MOST_OF_LINE * line.typical / (1 if len(y) >= FEWEST_POINTS else 2), MOST_OF_SPREAD * spread)
    if _roughness(x, y) < most:
        return True
    scaled = (x - x.mean()) / max(x.std(), 1e-300)
    return trimmed_fit(np.vstack([scaled, scaled**2, scaled**3]), y).typical < most


def _roughness(x: Floats, y: Floats) -> float:
    """How far rows typically lie from their neighbours."""
    ordered = y[np.argsort(x, kind="stable")]
    return order_statistic(np.abs(ordered - running_median(ordered)), 0.75)


def _is_exact(x: Floats, y: Floats, spread: float) -> bool:
    scaled = (x - x.mean()) / max(x.std(), 1e-300)
    powers = np.vstack([scaled**power for power in range(1, HIGHEST_POWER + 1)])
    return trimmed_fit(powers, y).typical < EXACT_CURVE * spread


def _library(x: Expr) -> list[Expr]:
    one, log = constant(1), apply("log", x)
    terms = [x, x**2, x**3, x**0.5, one / x, log, apply("log", x + 1), one / x**2, x * log]
    terms += [apply(name, x) for name in ("abs", "exp", "sin", "cos", "tanh")]
    return terms + [x**power for power in range(4, 11)]
