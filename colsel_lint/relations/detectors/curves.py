"""A number that is a curve of one other, or a copy of it on most rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from colsel_lint.relations.detectors.copies import adopt_copy
from colsel_lint.relations.detectors.terms import fit_terms, search_terms, simplest_of
from colsel_lint.relations.equation import Equation, Fit
from colsel_lint.relations.expression import DATE_PARTS, Expr, apply, constant
from colsel_lint.relations.fitting import FEWEST_APPROXIMATE, fit_equation, term_values
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import Floats, order_statistic
from colsel_lint.stats.fitting import Trimmed, least_squares, trimmed_fit
from colsel_lint.stats.prediction import running_median
from colsel_lint.stats.snapping import choices, snap

TRIES = 3
MOST_NOMINATED = 12
MOST_FRUITLESS = 50
ROWS = 256
ONE = constant(1)
PARAMETER = Expr("column", name="")  # no column has an empty name


def find_date_parts(search: Search) -> None:
    pool = search.pool
    if not any(pool.table.columns[name].kind == "date" for name in search.sources):
        return
    for left in filter(set(search.screens.numbers).__contains__, search.lefts):
        for key in search.screens.determined[left]:
            if key.op in DATE_PARTS and search.is_open(left) and search.usable(left, key.columns):
                equation = fit_equation(pool, left, [key])
                search.adopt(equation if equation and equation.slopes == (1.0,) else None)


def find_curves(search: Search) -> None:
    pool, screens = search.pool, search.screens
    numbers = set(screens.numbers)
    fruitless = 0
    # Columns that another one's order nearly fixes come before those that are merely correlated.
    for left in sorted(filter(numbers.__contains__, search.lefts), key=lambda name: not screens.determined[name]):
        close = [name for name, score in screens.correlated[left].items() if score > 0.8]
        nominated = [key.columns[0] for key in screens.determined[left] if key.op not in DATE_PARTS] + close
        sources = [name for name in search.usable(left, nominated[:MOST_NOMINATED]) if name in numbers]
        # Of a column's powers, the column itself should explain the others.
        sources.sort(key=lambda name: (not search.is_open(name), pool.precision(name).step == 0))
        for source in sources[: TRIES if search.among_features else 4 * TRIES]:
            points = _beyond_line(search, left, source) if search.is_open(left) or not search.among_features else None
            if points and fruitless <= MOST_FRUITLESS and _is_bent(*points, pool.spread(left)):
                fruitless += fruitless >= MOST_FRUITLESS or not _try_curve(search, left, source)
    if fruitless > MOST_FRUITLESS:
        search.limits.append(f"Curves were tried until {MOST_FRUITLESS} likely pairs had given none.")


def _try_curve(search: Search, left: str, source: str) -> bool:
    equation = _curve(search.pool, left, source)
    if equation is None:
        search.suspects.setdefault(left, [source])
        return False
    others = [_curve(search.pool, name, left) for name in search.other_lefts(equation)]
    return search.adopt_most_natural([equation, *others])


def _beyond_line(search: Search, left: str, source: str) -> tuple[Floats, Floats, Trimmed] | None:
    """Some points and their best line, unless no curve can come of them. A line that holds is adopted as a copy."""
    pool = search.pool
    (x,), y, _ = term_values(pool, left, [pool.term(source)], ROWS)
    if len(y) < 6:
        return None
    line = trimmed_fit(x[None], y)
    if line.typical < 0.15 * pool.spread(left) and adopt_copy(search, left, source) and not search.is_open(left):
        return None
    if min(pool.levels(source), pool.levels(left)) < 3 or "date" in (
        pool.table.columns[source].kind,
        pool.table.columns[left].kind,
    ):
        return None
    return x, y, line


def _is_bent(x: Floats, y: Floats, line: Trimmed, spread: float) -> bool:
    """Whether a smooth curve fits well, and much better than the line."""
    if line.typical < 1e-9 * spread:
        return not line.inliers.all()  # one arm of a corner
    # A few rows can show only a curve that is exact, which leaves next to nothing.
    most = min((0.55 if len(y) >= FEWEST_APPROXIMATE else 0.25) * line.typical, 0.3 * spread)
    ordered = y[np.argsort(x, kind="stable")]
    if order_statistic(np.abs(ordered - running_median(ordered)), 0.75) < most:
        return True
    scaled = (x - x.mean()) / max(x.std(), 1e-300)
    return trimmed_fit(np.vstack([scaled, scaled**2, scaled**3]), y).typical < most


def _curve(pool: Pool, left: str, source: str) -> Equation | None:
    x = pool.term(source)
    functions = [apply(name, x) for name in ("abs", "log", "exp", "sin", "cos", "tanh")]
    library = [x, x**2, x**3, x**0.5, ONE / x, *functions, apply("log", x + 1), ONE / x**2, x * functions[1]]
    library += [x**power for power in range(4, 11)]
    named = search_terms(pool, left, [source], library)
    if named and named.fit < Fit.APPROXIMATE and len(named.terms) == 1:
        return None if named.is_linear else named
    shaped = simplest_of(fit_terms(pool, left, terms) for terms in _shaped(pool, left, source))
    found = [one for one in (named, shaped) if one and not one.is_linear]
    return min(found, key=lambda one: (one.fit == Fit.APPROXIMATE, len(one.terms)), default=None)


@dataclass(frozen=True)
class Family:
    """Curves with one constant that does not enter linearly, and the values at which to start looking for it."""

    terms: Callable[[Expr], Sequence[Expr]]
    grid: Floats


def _shaped(pool: Pool, left: str, source: str) -> Iterator[Sequence[Expr]]:
    if min(pool.levels(source), pool.levels(left)) < 12:
        return
    term = pool.term(source)
    (x,), y, _ = term_values(pool, left, [term], ROWS)
    order = np.argsort(x, kind="stable")
    jumps = np.abs(y[order] - running_median(y[order]))
    near = np.abs(x[order] - order_statistic(x, 0.5)) < 30 * pool.spread(source)
    clean = order[(jumps <= max(order_statistic(jumps, 0.9), 0.1 * pool.spread(left))) & near]
    x, y = x[clean], y[clean]
    if len(y) < 10 or not x.std() or not y.std():
        return
    tried = [(_narrow(family, source, x, y, family.grid, 3), family) for family in _families(term, x)]
    for (_, grid), family in sorted(tried, key=lambda attempt: attempt[0][0])[:2]:
        yield family.terms(constant(_settle(family, source, x, y, grid)))
    if y.min() >= 0 and y.max() <= 1 and (middle := (y > 0.02) & (y < 0.98)).sum() > 10:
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
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 13)
    return float(errors[best]), grid


def _settle(family: Family, source: str, x: Floats, y: Floats, grid: Floats) -> float:
    """The simplest value of the constant that fits about as well as the best, on the rows that agree."""
    for _ in range(2):
        residuals = np.abs(_residuals(family, source, x, y, grid[6:7])[0])
        agreeing = residuals <= 3 * order_statistic(residuals, 0.8)
        x, y = x[agreeing], y[agreeing]
        _, grid = _narrow(family, source, x, y, family.grid, 4)
    least, grid = _narrow(family, source, x, y, grid, 11)
    simple = np.array(list(choices(float(grid[6]))))
    errors = (_residuals(family, source, x, y, simple) ** 2).sum(axis=1)
    return float(simple[np.argmax(errors <= least * (1 + 12 / len(y)) + 1e-24 * len(y) * y.var())]) or float(grid[6])
