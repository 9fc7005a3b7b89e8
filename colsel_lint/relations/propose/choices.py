"""A number that always equals one of a few others: their minimum or maximum, or a choice by some condition."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import LOOSEST_FIT, fit_equation
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.mapping import best_split, roundest_cut
from colsel_lint.relations.pool import FEWEST_ROUNDED_VALUES, Pool
from colsel_lint.relations.propose.term_search import TRIAL_ROWS
from colsel_lint.relations.relation import LEAST_SHARE
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import Floats, Indices, Mask, unit_rows

ROWS = 1_024  # place a condition's cut closely enough that the whole table agrees with it
MOST_NOMINEES, ALL_COMPARED = (
    150,
    200,
)  # so many are compared with so many columns; among more, only with their partners
MOST_OPTIONS = 8  # of a minimum or maximum: the days of a week, and a floor
MOST_CONDITIONAL_OPTIONS = 4  # a longer chain of conditions cannot be read
MOST_CATEGORIES = 40  # that are tried as conditions
NEARLY_EQUAL = 0.02  # of the spread: unrelated values come so close on about one row in a hundred
CHANCE_ERRORS = 2  # standard errors by which the matches must exceed those of unrelated rows
FEWEST_ROWS, LEAST_OPTION_SHARE = 3, 0.02  # on which each option must be the one taken
FLOAT_SLACK = 1.01  # on half a step


class Condition(NamedTuple):
    wrong: int  # the rows that it misplaces
    test: Expr


def choices(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    # Columns with fewer values are often equal by chance.
    names = dict.fromkeys(name for name in scope.numbers if pool.levels(name) > FEWEST_ROUNDED_VALUES)
    for left, partners in scope.loose_partners[:MOST_NOMINEES]:
        if left not in names:
            continue
        likely = _often_equal(pool, left, scope.usable(left, names if len(names) <= ALL_COMPARED else partners))
        if options := _covering(pool, left, likely):
            yield [_fit_choice(scope, left, options)]


def _often_equal(pool: Pool, left: str, names: Sequence[str]) -> list[str]:
    """The columns that equal `left`, away from its commonest value, more often than chance has it."""
    y, others = pool[left][:TRIAL_ROWS], pool.screened_values[pool.positions(names), :TRIAL_ROWS]
    y = np.where(y == pool.mode(left), np.nan, y)
    reach = NEARLY_EQUAL * pool.spread(left)
    # A wider step leaves so few values that the commonest has a large share. Most columns need no look at their step.
    if pool.mode_share(left) > NEARLY_EQUAL / 2 and not pool.is_count(left):
        reach = max(reach, pool.rounding(left).step / 2)
    matches = (np.abs(others - y) <= reach).sum(axis=1)
    # Columns on one coarse scale are often equal by chance, so other rows' values give the baseline.
    by_chance = (np.abs(others - np.append(y[-1], y[:-1])) <= reach).sum(axis=1)
    excess = matches - by_chance
    is_beyond_chance = excess > FEWEST_ROWS + CHANCE_ERRORS * np.sqrt(by_chance)
    best = np.argsort(-excess, kind="stable")[: 2 * MOST_OPTIONS]
    return [names[row] for row in best[is_beyond_chance[best]]]


def _covering(pool: Pool, left: str, candidates: Sequence[str]) -> list[Expr]:
    """The fewest columns, and perhaps one constant, among which nearly each row finds its value."""
    if not candidates:
        return []
    rows = pool.complete([left], ROWS)
    options = [pool.term(name) for name in candidates] + [constant(pool.mode(left))]
    is_equal = _equal_rows(pool, left, options, rows)
    chosen: list[Expr] = []
    uncovered = np.ones(len(rows), bool)
    while len(chosen) < MOST_OPTIONS:
        gains = (is_equal & uncovered).sum(axis=1)
        best = int(gains.argmax())
        if gains[best] < max(FEWEST_ROWS, LEAST_OPTION_SHARE * len(rows)):
            break
        chosen.append(options[best])
        uncovered &= ~is_equal[best]
    uncovered &= pool.are_complete([name for option in chosen for name in option.columns])[rows]
    if len(chosen) < 2 or uncovered.mean() > 1 - LEAST_SHARE:
        return []
    return sorted(chosen, key=lambda option: (not option.name, option.name))  # the constant goes last


def _equal_rows(pool: Pool, left: str, options: Sequence[Expr], rows: Indices) -> Mask:
    """For each option, the rows on which it equals `left`. Either of them may have been rounded."""
    y = pool[left][rows]
    own_reach, is_equal = _rounding_reach(pool, left, y), []
    for option in options:
        values = option.compute(pool.take(option.columns, rows))
        reach = own_reach + sum(_rounding_reach(pool, name, values) for name in option.columns)
        is_equal.append(np.abs(y - values) <= reach)
    return np.array(is_equal)


def _rounding_reach(pool: Pool, name: str, values: Floats) -> Floats | float:
    """How far rounding may have moved each value. Values that are coarse against their spread must match exactly."""
    reach = FLOAT_SLACK * pool.rounding(name).half_step(values)
    most = (NEARLY_EQUAL if pool.is_count(name) else LOOSEST_FIT) * pool.spread(name)
    return np.where(reach < most, reach, 0.0)


def _fit_choice(scope: Scope, left: str, options: list[Expr]) -> Equation | None:
    for term in _ways_to_choose(scope, left, options):
        equation = fit_equation(scope.pool, left, [term])
        if equation and equation.coefficients == (1.0,) and not equation.intercept:
            return equation
    return None


def _ways_to_choose(scope: Scope, left: str, options: list[Expr]) -> Iterator[Expr]:
    for extreme in ("max", "min"):
        yield reduce(partial(apply, extreme), options)
    if len(options) == 2:
        for first, second in (options, options[::-1]):
            if first.columns and scope.pool.table.columns[first.columns[0]].missing:
                yield apply("fill", first, second)
    if len(options) <= MOST_CONDITIONAL_OPTIONS:
        conditional = _by_condition(scope, left, options, scope.pool.complete([left], ROWS))
        if conditional:
            yield conditional


def _by_condition(scope: Scope, left: str, options: list[Expr], rows: Indices) -> Expr | None:
    """One option where some test holds, and elsewhere the other options in the same way."""
    pool = scope.pool
    if len(options) == 1:
        return options[0]
    is_equal = _equal_rows(pool, left, options, rows)
    is_decided = is_equal.sum(axis=0) == 1
    rows, is_equal = rows[is_decided], is_equal[:, is_decided]
    candidates = scope.usable(left, scope.sources)
    for index, (option, is_taken) in enumerate(zip(options, is_equal, strict=True)):
        names = _likeliest_deciders(pool, candidates, rows, is_taken)
        conditions = [condition for name in names for condition in _conditions(pool, name, rows, is_taken)]
        best = min(conditions, key=lambda one: (one.wrong, one.test.op != "=="), default=None)
        if best and best.wrong <= (1 - LEAST_SHARE) * min(len(rows), 2 * is_taken.sum()):
            rest = _by_condition(scope, left, options[:index] + options[index + 1 :], rows[~is_taken])
            return apply("if", best.test, option, rest) if rest else None
    return None


def _likeliest_deciders(pool: Pool, names: Sequence[str], rows: Indices, wanted: Mask) -> list[str]:
    """The columns whose ranks differ most between the wanted rows and the rest, and the categories."""
    ranked = np.flatnonzero(rows < pool.screened)[:TRIAL_ROWS]
    if not len(ranked):
        return []
    sizes = np.abs(unit_rows(pool.ranks_at(names, rows[ranked])) @ wanted[ranked].astype(np.float32))
    best = [names[row] for row in np.argsort(-sizes, kind="stable")[:MOST_OPTIONS]]
    categories = [name for name in names if pool.levels(name) > 2 and pool.is_discrete(name) and pool.is_key(name)]
    return list(dict.fromkeys(best + categories[:MOST_CATEGORIES]))


def _conditions(pool: Pool, name: str, rows: Indices, wanted: Mask) -> Iterator[Condition]:
    """The level of this column, and the cut through it, that best pick out the wanted rows."""
    term, is_present = pool.term(name), ~np.isnan(pool[name][rows])
    values, wanted = pool[name][rows][is_present], wanted[is_present]
    if wanted.sum() < FEWEST_ROWS or 2 * len(values) < len(rows) or pool.is_date(name):
        return
    if pool.is_discrete(name) and not pool.table.columns[name].level_numbers:
        levels, counts = np.unique(values[wanted], return_counts=True)
        level = float(levels[counts.argmax()])
        yield Condition(int(np.count_nonzero((values == level) != wanted)), apply("==", term, pool.level(name, level)))
    if pool.is_label(name):
        return
    order = np.argsort(values, kind="stable")
    if split := best_split(values[order], wanted[order], np.ones(len(order), np.intp)):
        below, above = split
        cut = roundest_cut(below, above)
        test = apply(">" if cut < above else ">=", term, cut)
        yield Condition(int(np.count_nonzero((values > below) != wanted)), test)
