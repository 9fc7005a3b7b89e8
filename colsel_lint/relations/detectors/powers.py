"""Products, ratios and power laws, which are sums among the logarithms."""

from collections.abc import Mapping
from functools import reduce
from operator import mul

import numpy as np

from colsel_lint.relations.detectors.formulas import formulas_among
from colsel_lint.relations.detectors.terms import fit_terms, shortened, simplest_of
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.fitting import FEWEST_APPROXIMATE
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import order_statistic, spread_of
from colsel_lint.stats.fitting import fewest_predictors, least_squares, trimmed_fit
from colsel_lint.stats.snapping import snap

MOST_FACTORS = 5


def find_power_laws(search: Search) -> None:
    pool = search.pool
    names = [name for name in search.screens.numbers if name not in search.originals and is_quantity(pool, name)]
    if len(names) < 3:
        return
    for left, partners in search.screens.linear_partners(names, search.screens.log_units(names), 2 * MOST_FACTORS):
        partners = search.usable(left, partners)
        if search.is_open(left) and len(partners) > 1 and (equation := _power_law(pool, left, partners)):
            equation = shortened(search, equation, names, _power_law, lambda values: np.log(np.abs(values)))
            members, lefts = {left, *equation.sources}, search.other_lefts(equation)
            directions = [equation, *(_power_law(pool, name, sorted(members - {name})) for name in lefts)]
            # Over a narrow range a power law can pass for something else, such as a ratio to a mean.
            if any(one and one.right.uses("^", "sqrt") for one in directions):
                directions += formulas_among(pool, members, [left, *lefts])
            search.adopt_most_natural(directions)


def is_quantity(pool: Pool, name: str) -> bool:
    return pool.table.columns[name].kind == "numeric" and pool.levels(name) > 2


def _power_law(pool: Pool, left: str, partners: list[str]) -> Equation | None:
    rows = pool.complete([left, *partners], 512)
    values = np.abs([pool[name][rows] for name in (*partners, left)])
    logs = np.log(values[:, values.all(axis=0)])
    if logs.shape[1] < len(partners) + 8:
        return None
    fit = trimmed_fit(logs[:-1], logs[-1])
    if fit.typical > (0.15 if len(rows) >= FEWEST_APPROXIMATE else 0.02) * spread_of(logs[-1]):
        return None
    logs = logs[:, fit.inliers]
    chosen = fewest_predictors(logs[:-1], logs[-1])
    # Rounding makes small values noisy in the logarithm, so trifling exponents can seem real.
    while len(chosen) >= 2 and (estimate := least_squares(logs[chosen], logs[-1])):
        effects = np.abs(estimate.values[:-1]) * logs[chosen].std(axis=1)
        if effects.min() > max(order_statistic(np.abs(fit.residuals), 0.9), 1e-9):
            break
        del chosen[int(effects.argmin())]
    if not 2 <= len(chosen) <= MOST_FACTORS or estimate is None:
        return None
    fitted = estimate.values[:-1]
    guesses = [tuple(np.round(2 * fitted) / 2), snap(estimate, 20)[0], snap(estimate, 3)[0]]
    return simplest_of(
        fit_terms(
            pool, left, [_product(pool, {partners[i]: float(power) for i, power in zip(chosen, powers, strict=True)})]
        )
        for powers in dict.fromkeys(guesses)
        if all(powers) and np.abs(fitted - powers).max() < 0.2
    )


def _product(pool: Pool, powers: Mapping[str, float]) -> Expr:
    def raised(name: str, power: float) -> Expr:
        signed = power % 1 and np.mean(pool[name] < 0) > 0.1
        return (apply("abs", pool.term(name)) if signed else pool.term(name)) ** power

    above = [raised(name, power) for name, power in sorted(powers.items()) if power > 0]
    below = [raised(name, -power) for name, power in sorted(powers.items()) if power < 0]
    numerator = reduce(mul, above) if above else constant(1)
    return numerator / reduce(mul, below) if below else numerator
