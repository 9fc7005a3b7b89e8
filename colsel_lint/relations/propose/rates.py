"""A number that is another times a rate, or plus a fee, where the rate or the fee depends on a category."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.equation import FLOAT_ERROR, Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr, Values, constant
from colsel_lint.relations.pool import ROWS_PER_VALUE, Pool
from colsel_lint.relations.scope import LEADING_PARTNERS, Attempt, Scope
from colsel_lint.stats.arrays import Floats, order_statistic, row_quantiles
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.neighbour_screen import neighbours_of
from colsel_lint.stats.robust_fit import FITTED_SHARE
from colsel_lint.stats.snapping import choices

ROWS = 400  # several for each level
MOST_NOMINEES, MOST_KEYS = 100, 60  # the screen takes each with each, within a few hundredths of a second
MOST_LEVELS = 60  # states and countries. With more, the constants are a column of their own
BETWEEN_SHARE = 0.9  # most rows may share one rate, so the differences between any two rows are taken near their top
MOST_WITHIN = 0.05  # of those: how much the rate may differ within a level, through rounding
ROUNDING_ERRORS = 1.1  # half steps by which a row may miss its rate, with room for float error
SIMPLER_SHARE = 0.95  # of the rows that the median rate fits, which a simpler rate must fit to replace it


class Guess(NamedTuple):
    """`left` is a constant times `base`, or a constant plus `base`."""

    left: str
    base: Expr
    is_rate: bool

    def constants(self, values: Values) -> Floats:
        """For each row, the constant that it would need."""
        base = self.base.compute(values)
        constants: Floats = values[self.left] / base if self.is_rate else values[self.left] - base
        constants[np.isinf(constants)] = np.nan
        return constants


def rates(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    keys = [name for name in scope.sources if pool.is_key(name) and not pool.is_date(name)]
    keys = [name for name in keys if pool.levels(name) <= MOST_LEVELS][:MOST_KEYS]
    guesses = list(_guesses(scope)) if keys else []
    if not guesses:
        return
    for key, guess in _constant_within_levels(scope, keys, guesses):
        if scope.usable(guess.left, [key]) and key not in guess.base.columns:
            yield [_fit(pool, guess, key)]


def _guesses(scope: Scope) -> Iterator[Guess]:
    pool = scope.pool
    for left, partners in scope.loose_partners[:MOST_NOMINEES]:
        if pool.is_discrete(left) or pool.is_date(left):
            continue
        bases = [
            pool.term(name) for name in partners[:LEADING_PARTNERS] if not pool.is_date(name) and pool.levels(name) > 2
        ]
        if len(bases) > 1:
            first, second = sorted(bases[:2], key=lambda base: base.name)
            bases.append(first * second)
        for base in bases:
            yield Guess(left, base, is_rate=True)
            yield Guess(left, base, is_rate=False)


def _constant_within_levels(scope: Scope, keys: Sequence[str], guesses: Sequence[Guess]) -> list[tuple[str, Guess]]:
    """The keys and guesses for which rows of one level need nearly the same constant. The closest come first."""
    pool = scope.pool
    rows = min(ROWS, pool.screened)
    values = {name: pool[name][:rows] for name in scope.numbers}
    constants = np.array([guess.constants(values) for guess in guesses])
    between = row_quantiles(np.abs(constants - np.roll(constants, rows // 3, axis=1)), BETWEEN_SHARE)
    scaled = (constants - row_quantiles(constants, 0.5)[:, None]) / between[:, None]
    by_row = np.ascontiguousarray(scaled.T, np.float32)
    hits = []
    for key, ranks in zip(keys, scope.whole_ranks(keys)[:, :rows], strict=True):
        first, second = neighbours_of(ranks, only_ties=True)
        if len(first) < FEWEST_ROWS:
            continue
        differences = np.abs(by_row.take(first, axis=0) - by_row.take(second, axis=0))
        # A count is much quicker than a quantile, and rules nearly all guesses out.
        far = (differences >= MOST_WITHIN).sum(axis=0, dtype=np.int16)
        likely = np.flatnonzero(far <= (1 - FITTED_SHARE) * len(first))
        within = row_quantiles(differences[:, likely].T, FITTED_SHARE)
        for place, size in zip(likely.tolist(), within.tolist(), strict=True):
            if size < MOST_WITHIN:
                hits.append((round(size, 6), pool.levels(key), key, place))
    return [(key, guesses[place]) for _, _, key, place in sorted(hits)]


def _fit(pool: Pool, guess: Guess, key: str) -> Equation | None:
    names = [guess.left, key, *guess.base.columns]
    values = pool.take(names, np.flatnonzero(pool.are_complete(names)))
    if len(values[key]) < ROWS_PER_VALUE * len(np.unique(values[key])):
        return None  # a constant for every other row fits anything
    constants, y = guess.constants(values), values[guess.left]
    rounding = ROUNDING_ERRORS * pool.rounding(guess.left).half_step(y) + FLOAT_ERROR * np.abs(y)
    allowed = rounding / np.abs(guess.base.compute(values)) if guess.is_rate else rounding
    table: list[Expr] = []
    for level in np.unique(values[key]):
        rows = (values[key] == level) & ~np.isnan(constants)
        if rows.any():
            table += [pool.level(key, float(level)), constant(_simplest(constants[rows], allowed[rows]))]
    distinct = {entry.value for entry in table[1::2]}
    if len(distinct) < 2 or (guess.is_rate and distinct == {0, 1}):  # the second is for the detector of choices
        return None
    by_level = Expr("table", (pool.term(key), *table), name="rate" if guess.is_rate else "fee")
    equation = fit_equation(pool, guess.left, [guess.base * by_level] if guess.is_rate else [guess.base, by_level])
    return equation if equation and set(equation.coefficients) == {1.0} and not equation.intercept else None


def _simplest(constants: Floats, allowed: Floats) -> float:
    """The simplest number that about as many rows agree with as with their median."""
    median = order_statistic(constants, 0.5)
    distances = np.abs(constants - median)
    allowed = np.maximum(allowed, 2 * order_statistic(distances, FITTED_SHARE))  # the base may have been rounded too
    enough = SIMPLER_SHARE * np.count_nonzero(distances <= allowed)
    for choice in choices(median, fractions=False):
        if np.count_nonzero(np.abs(constants - choice) <= allowed) >= enough:
            return choice
    return median
