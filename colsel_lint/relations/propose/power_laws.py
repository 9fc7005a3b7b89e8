"""Products, ratios and power laws, which are sums among the logarithms."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import compress
from operator import mul

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import LOOSEST_FIT, fit_equation
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.terms import best_pairs
from colsel_lint.relations.relation import Fit, columns_of
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import Floats, Singles, order_statistic, spread_of, unit_rows
from colsel_lint.stats.robust_fit import Estimate, fewest_predictors, least_squares, trimmed_fit
from colsel_lint.stats.snapping import snap

ROWS = 512
MOST_FACTORS = 5
MOST_POWER_ERROR = 0.2  # between a fitted exponent and the simpler one that is tried for it
SIGNED_SHARE = 0.1  # of negative values, from which a root is taken of a column's size
SAME_LOGARITHM = 0.999999  # the correlation between the logarithms of a column and its power
CLOSE_FIT = 0.01  # of the logarithm's spread; fitted exponents can bend to anything looser
FEWEST_COLUMNS = 3  # a product and two factors
SPARE_ROWS = 8  # beyond one for each exponent; with fewer, some exponents always fit
LEAST_EFFECT = 1e-9  # on the logarithm; a factor that moves it less is the error of floats


def power_laws(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    names = [name for name in scope.numbers if not pool.is_date(name) and pool.levels(name) > 2]
    if len(names) < FEWEST_COLUMNS:
        return
    units = unit_rows(_logs(pool.matrix[pool.positions(names), : pool.screened]))
    names, units = _without_powers(pool, names, units)
    seen: set[frozenset[str]] = set()
    for left, partners in scope.linear_partners(names, units, 2 * MOST_FACTORS):
        if any(left in columns and columns <= {left, *partners} for columns in seen):
            continue
        equations = _fit_products(pool, left, partners)
        if any(len(equation.sources) > 2 for equation in equations):
            for pair in best_pairs(pool, left, scope.usable(left, names), _logs):
                equations += _fit_products(pool, left, pair)
        # Fitted exponents are round numbers only for the column that was computed.
        for fitted in [one for one in equations if one.terms[0].constants][:1]:
            for name in fitted.sources:
                equations += _fit_products(pool, name, [other for other in columns_of(fitted) if other != name])
        seen.update(frozenset(columns_of(one)) for one in equations if _is_final(one))
        yield equations


def _without_powers(pool: Pool, names: list[str], units: Singles) -> tuple[list[str], Singles]:
    """A column's square would stand in for it, and give sqrt(x²) for x. The one with the fewest digits stays."""
    kept = np.ones(len(names), bool)
    for pair in np.argwhere(np.triu(np.abs(units @ units.T) > SAME_LOGARITHM, 1)).tolist():
        kept[max(pair, key=lambda row: pool.spread(names[row]) / (pool.precision(names[row]).step or 1e-300))] = False
    return list(compress(names, kept)), units[kept]


def _logs(values: Floats) -> Floats:
    return np.log(np.abs(values))


def _fit_products(pool: Pool, left: str, partners: Sequence[str]) -> list[Equation]:
    """With whole and half powers, and failing that with fitted ones."""
    rows = pool.complete([left, *partners], ROWS)
    logs = _logs(np.array([pool[name][rows] for name in (*partners, left)]))
    logs = logs[:, np.isfinite(logs).all(axis=0)]
    if len(partners) < 2 or logs.shape[1] < len(partners) + SPARE_ROWS:
        return []
    fit, spread = trimmed_fit(logs[:-1], logs[-1]), spread_of(logs[-1])
    if fit.typical > LOOSEST_FIT * spread:
        return []
    chosen, estimate = _real_factors(logs[:, fit.inliers], order_statistic(np.abs(fit.residuals), 0.9))
    if estimate is None or len(chosen) > MOST_FACTORS:
        return []
    fitted = estimate.values[:-1]
    guesses = [tuple(np.round(2 * fitted) / 2)]
    rounding = np.median(pool.rounding(left).half_step(pool[left][rows]) / np.abs(pool[left][rows]))
    if fit.typical < max(CLOSE_FIT * spread, rounding):
        guesses += [snap(estimate, 20)[0], snap(estimate, 3)[0]]
    equations: list[Equation] = []
    for powers in dict.fromkeys(guesses):
        if all(powers) and np.abs(fitted - powers).max() < MOST_POWER_ERROR:
            term = _product(pool, {partners[index]: float(power) for index, power in zip(chosen, powers, strict=True)})
            equations += filter(None, [fit_equation(pool, left, [term])])
            if equations and _is_final(equations[-1]):
                break
    return equations


def _is_final(equation: Equation) -> bool:
    """An intercept, or the rounding of its sources, can make up for exponents that are a little off."""
    loosest = Fit.ROUNDED if equation.terms[0].constants else Fit.ALL_ROUNDED
    return equation.fit <= loosest and not equation.intercept


def _real_factors(logs: Floats, noise: float) -> tuple[list[int], Estimate | None]:
    """Rounding makes small values noisy in the logarithm, so trifling exponents can seem real."""
    chosen = fewest_predictors(logs[:-1], logs[-1])
    while len(chosen) >= 2 and (estimate := least_squares(logs[chosen], logs[-1])):
        effects = np.abs(estimate.values[:-1]) * logs[chosen].std(axis=1)
        if effects.min() > max(noise, LEAST_EFFECT):
            return chosen, estimate
        del chosen[int(effects.argmin())]
    return [], None


def _product(pool: Pool, powers: Mapping[str, float]) -> Expr:
    def raised(name: str, power: float) -> Expr:
        is_signed = power % 1 and np.mean(pool[name] < 0) > SIGNED_SHARE
        return (apply("abs", pool.term(name)) if is_signed else pool.term(name)) ** power

    above = [raised(name, power) for name, power in sorted(powers.items()) if power > 0]
    below = [raised(name, -power) for name, power in sorted(powers.items()) if power < 0]
    numerator = reduce(mul, above) if above else constant(1)
    return numerator / reduce(mul, below) if below else numerator
