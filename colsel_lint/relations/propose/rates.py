"""A number that is another times a rate, or plus a fee, where the rate or the fee depends on a category."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr, constant
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats import screens
from colsel_lint.stats.arrays import Floats, order_statistic
from colsel_lint.stats.snapping import choices

ROWS = 400
MOST_NOMINEES = 100
MOST_KEYS = 60
MOST_LEVELS = 60  # states and countries; with more, the constants are a column of their own
FEWEST_PAIRS = 10
MOST_WITHIN = 0.05  # how much the rate may differ within a level, against how much it does between any two rows
AGREEING = 0.75  # of a level's rows, that pin its constant down
ROUNDING_ERRORS = 1.1
SIMPLER_SHARE = 0.95  # of the rows that the median rate fits, which a simpler rate must fit to replace it


@dataclass(frozen=True)
class Guess:
    """`left` is a constant times `base`, or a constant plus `base`."""

    left: str
    base: Expr
    is_rate: bool

    def constants(self, values: dict[str, Floats]) -> Floats:
        base = self.base.compute(values)
        constants: Floats = values[self.left] / base if self.is_rate else values[self.left] - base
        return np.where(np.isfinite(constants), constants, np.nan)


def rates(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    keys = [name for name in scope.sources if pool.is_key(name) and not pool.is_date(name)]
    keys = [name for name in keys if pool.levels(name) <= MOST_LEVELS]
    guesses = list(_guesses(scope)) if keys else []
    if not guesses:
        return
    rows = np.arange(min(ROWS, pool.screened))
    values = pool.take(scope.numbers, rows)
    constants = np.array([guess.constants(values) for guess in guesses])
    # Most rows may share one rate, so the differences between any two rows are taken near their top.
    between = _typical(constants - np.roll(constants, len(rows) // 3, axis=1), 0.9)
    hits = []
    for key, order in zip(keys[:MOST_KEYS], scope.whole_ranks(keys)[:, : len(rows)], strict=False):
        first, second = screens.neighbours_of(order, only_ties=True)
        if len(first) >= FEWEST_PAIRS:
            within = _typical(constants[:, first] - constants[:, second], AGREEING) / between
            hits += [
                (round(float(within[row]), 6), pool.levels(key), key, row)
                for row in np.flatnonzero(within < MOST_WITHIN)
            ]
    for _, _, key, row in sorted(hits):
        guess = guesses[row]
        if scope.usable(guess.left, [key]) and key not in guess.base.columns:
            yield [_fit(pool, guess, key)]


def _guesses(scope: Scope) -> Iterator[Guess]:
    pool = scope.pool
    for left, partners in scope.loose_partners[:MOST_NOMINEES]:
        if pool.is_discrete(left) or pool.is_date(left):
            continue
        bases = [pool.term(name) for name in partners[:3] if not pool.is_date(name) and pool.levels(name) > 2]
        if len(bases) > 1:
            first, second = sorted(bases[:2], key=lambda base: base.name)
            bases.append(first * second)
        for base in bases:
            yield Guess(left, base, is_rate=True)
            yield Guess(left, base, is_rate=False)


def _typical(differences: Floats, share: float) -> Floats:
    """For each row, the size that this share of its differences stay below. Missing ones do not count."""
    ordered = np.sort(np.abs(differences), axis=1)
    places = (share * np.count_nonzero(~np.isnan(ordered), axis=1)).astype(int)
    typical: Floats = ordered[np.arange(len(ordered)), places]
    return typical


def _fit(pool: Pool, guess: Guess, key: str) -> Equation | None:
    names = [guess.left, key, *guess.base.columns]
    values = pool.take(names, np.flatnonzero(pool.are_complete(names)))
    constants, y = guess.constants(values), values[guess.left]
    rounding = ROUNDING_ERRORS * pool.rounding(guess.left).half_step(y) + 1e-12 * np.abs(y)
    allowed = rounding / np.abs(guess.base.compute(values)) if guess.is_rate else rounding
    table: list[Expr] = []
    for level in np.unique(values[key]):
        rows = (values[key] == level) & ~np.isnan(constants)
        if rows.any():
            table += [pool.level(key, float(level)), constant(_simplest(constants[rows], allowed[rows]))]
    found = {entry.value for entry in table[1::2]}
    if len(found) < 2 or (guess.is_rate and found == {0, 1}):  # the second is a choice
        return None
    by_level = Expr("table", (pool.term(key), *table), name="rate" if guess.is_rate else "fee")
    equation = fit_equation(pool, guess.left, [guess.base * by_level] if guess.is_rate else [guess.base, by_level])
    return equation if equation and set(equation.coefficients) == {1.0} and not equation.intercept else None


def _simplest(constants: Floats, allowed: Floats) -> float:
    """The simplest number that about as many rows agree with as with any."""
    median = order_statistic(constants, 0.5)
    distances = np.abs(constants - median)
    allowed = np.maximum(allowed, 2 * order_statistic(distances, AGREEING))  # the base may have been rounded too
    best = np.count_nonzero(distances <= allowed)
    agreeing = (
        one
        for one in choices(median, fractions=False)
        if np.count_nonzero(np.abs(constants - one) <= allowed) >= SIMPLER_SHARE * best
    )
    return next(agreeing, median)
