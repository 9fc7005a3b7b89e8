"""Products, ratios and power laws, which are sums among the logarithms."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import compress
from operator import mul

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import LEAST_TERM_GAIN, LOOSEST_FIT, fit_equation, term_gains
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.term_search import TRIAL_ROWS, best_pairs
from colsel_lint.relations.relation import Closeness, columns_of
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.relations.tolerances import NEGLIGIBLE_TERM
from colsel_lint.stats.arrays import TINY, Floats, Singles, order_statistic, spread_of, unit_rows
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.estimate import Estimate, estimate_coefficients
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.snapping import snap
from colsel_lint.stats.subsets import fewest_predictors

MOST_FACTORS = 5  # a longer product is a regression on logarithms
CLOSE_FIT = 0.01  # of the logarithm's spread. Fitted exponents can bend to anything looser
SNAP_ERRORS = (20, 3)  # standard errors by which exponents are rounded. Rounded values bias them, so the first is bold
NOISE_SHARE = 0.9  # a factor must move the logarithm by more than the error that this share of the rows stay within
SIGNED_SHARE = 0.1  # of negative values, beyond typos, from which a root is taken of a column's absolute value
LEAST_OWN_EXPONENT = 0.75  # from here it is rounded to 1, which is no share of another factor's exponent
SHORTER_R2 = 0.99  # of a pair that may replace a long product. Two or three digits leave noisy logarithms
SAME_LOGARITHM = 0.999999  # the correlation between the logarithms of a column and its power, in 32 bits

Fitted = dict[tuple[str, frozenset[str]], list[Equation]]  # for a left side and its factors


def power_laws(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    names = [name for name in scope.numbers if _can_be_factor(pool, name)]
    if len(names) < 3:  # a product and two factors
        return
    units = unit_rows(_logs(pool.screened_values[pool.positions(names)]))
    names, units = _without_powers(pool, names, units)
    explained: set[frozenset[str]] = set()
    fitted: Fitted = {}
    paired: set[str] = set()
    for left, partners in scope.linear_partners(names, units, 2 * MOST_FACTORS):
        if any(left in columns and columns <= {left, *partners} for columns in explained):
            continue
        equations = _fit_products(pool, left, partners, fitted)
        # Where ratios share a column, such as a / n and b / n, a long product can stand in for two short ones.
        in_long_products = {name for one in equations if len(one.sources) > 2 for name in columns_of(one)}
        for name in filter(scope.is_left, sorted(in_long_products - paired)):
            for pair in best_pairs(pool, name, scope.usable(name, names), _logs, SHORTER_R2):
                equations += _fit_products(pool, name, pair, fitted)
        paired |= in_long_products
        # Fitted exponents are round numbers only for the column that was computed, so each column gets a try.
        if with_exponents := next((one for one in equations if one.terms[0].constants), None):
            for name in with_exponents.sources:
                others = [other for other in columns_of(with_exponents) if other != name]
                equations += _fit_products(pool, name, others, fitted)
        explained.update(frozenset(columns_of(one)) for one in equations if _is_final(one))
        yield equations


def _can_be_factor(pool: Pool, name: str) -> bool:
    """Two values may be two sizes, such as the games in a long and a short season. A flag has no logarithm."""
    return not pool.is_date(name) and (pool.levels(name) > 2 or pool.table.columns[name].low > 0)


def _without_powers(pool: Pool, names: list[str], units: Singles) -> tuple[list[str], Singles]:
    """A column's square would stand in for it, and give sqrt(x²) for x. The one with the fewest digits stays."""

    def steps_per_spread(row: int) -> float:
        return pool.spread(names[row]) / (pool.precision(names[row]).step or TINY)

    kept = np.ones(len(names), bool)
    for pair in np.argwhere(np.triu(np.abs(units @ units.T) > SAME_LOGARITHM, 1)).tolist():
        kept[max(pair, key=steps_per_spread)] = False
    return list(compress(names, kept)), units[kept]


def _logs(values: Floats) -> Floats:
    return np.log(np.abs(values))


def _fit_products(pool: Pool, left: str, partners: Sequence[str], fitted: Fitted) -> list[Equation]:
    """Products of some of the partners. Several nominees may lead to the same factors, so `fitted` keeps each fit."""
    rows = pool.complete([left, *partners], 2 * TRIAL_ROWS)
    logs = _logs(pool.stack([*partners, left], rows))
    logs = logs.compress(np.isfinite(logs).all(axis=0), axis=1)
    if len(partners) < 2 or logs.shape[1] < len(partners) + FEWEST_ROWS:
        return []
    fit, spread = trimmed_fit(logs[:-1], logs[-1]), spread_of(logs[-1])
    if fit.typical > LOOSEST_FIT * spread:
        return []
    chosen, estimate = _real_factors(logs[:, fit.inliers], order_statistic(np.abs(fit.residuals), NOISE_SHARE))
    factors = [partners[index] for index in chosen]
    if estimate is None or len(factors) > MOST_FACTORS:
        return []
    key = left, frozenset(factors)
    if key not in fitted:
        y = pool[left][rows]
        is_close = fit.typical < max(CLOSE_FIT * spread, np.median(pool.rounding(left).half_step(y) / np.abs(y)))
        fitted[key] = _fit_powers(pool, left, factors, estimate, is_close)
    return list(fitted[key])


def _fit_powers(pool: Pool, left: str, factors: Sequence[str], estimate: Estimate, is_close: bool) -> list[Equation]:
    """With whole and half powers. Failing that, if the logarithms fit closely, with the estimated ones."""
    guesses = [tuple((np.round(2 * estimate.values[:-1]) / 2).tolist())]
    if is_close:
        guesses += [snap(estimate, errors)[0] for errors in SNAP_ERRORS]
    equations: list[Equation] = []
    for powers in filter(all, dict.fromkeys(guesses)):
        by_factor = dict(zip(factors, powers, strict=True))
        if any(pool.levels(name) == 2 and abs(power) != 1 for name, power in by_factor.items()):
            continue  # some power takes two values to any two rates
        if equation := fit_equation(pool, left, [_product(pool, by_factor)]):
            equations.append(equation)
            if _is_final(equation):
                break
    return equations


def _is_final(equation: Equation) -> bool:
    """An intercept, or the rounding of its sources, can make up for exponents that are a little off."""
    loosest = Closeness.ROUNDED if equation.terms[0].constants else Closeness.ALL_ROUNDED
    return equation.fit <= loosest and not equation.intercept


def _real_factors(logs: Floats, noise: float) -> tuple[list[int], Estimate | None]:
    """Rounding makes small values noisy in the logarithm, so tiny exponents can seem real."""
    chosen = fewest_predictors(logs[:-1], logs[-1])
    while len(chosen) >= 2:
        estimate = estimate_coefficients(logs[chosen], logs[-1])
        if estimate is None:
            break
        effects = np.abs(estimate.values[:-1]) * logs[chosen].std(axis=1)
        gains = term_gains(estimate, logs.shape[1])
        # Columns that can stand in for each other share an exponent between them, and then each adds little.
        is_stand_in = (gains < LEAST_TERM_GAIN) & (np.abs(estimate.values[:-1]) < LEAST_OWN_EXPONENT)
        if effects.min() <= max(noise, NEGLIGIBLE_TERM):
            del chosen[int(effects.argmin())]
        elif is_stand_in.any():
            del chosen[int(np.where(is_stand_in, gains, np.inf).argmin())]
        else:
            return chosen, estimate
    return [], None


def _product(pool: Pool, powers: Mapping[str, float]) -> Expr:
    def raised(name: str, power: float) -> Expr:
        is_root_of_signed = not power.is_integer() and np.mean(pool[name] < 0) > SIGNED_SHARE
        return (apply("abs", pool.term(name)) if is_root_of_signed else pool.term(name)) ** power

    above = [raised(name, power) for name, power in sorted(powers.items()) if power > 0]
    below = [raised(name, -power) for name, power in sorted(powers.items()) if power < 0]
    numerator = reduce(mul, above) if above else constant(1)
    return numerator / reduce(mul, below) if below else numerator
