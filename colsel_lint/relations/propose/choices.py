"""A number that always equals one of a few others: their minimum or maximum, or a choice by some condition."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np

from colsel_lint.relations.equation_fit import LOOSEST_FIT, fit_equation
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.mapping import best_split, roundest_cut
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import LEAST_SHARE
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import Floats, Indices, Mask, unit_rows

ROWS = 1_024
COMPARED_ROWS = 256
ALL_COMPARED = 200  # among more columns, only a column's likeliest partners are
MOST_NOMINEES = 150
MOST_OPTIONS = 8
MOST_CATEGORIES = 40  # tried as conditions
MOST_CONDITIONAL_OPTIONS = 4
FEWEST_VALUES = 8  # columns with fewer are often equal by chance
NEARLY_EQUAL = 0.02  # of the spread
FEWEST_ROWS, LEAST_OPTION_SHARE = 3, 0.02  # on which each option must be the one taken
MOST_WRONG, MOST_WRONG_OF_OPTION = 0.03, 0.2  # rows that a condition may misplace: of all, and of its option's
CHANCE_ERRORS = 2  # standard errors by which the matches must exceed those of unrelated rows


def choices(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    names = [name for name in scope.numbers if pool.levels(name) >= FEWEST_VALUES]
    for left, partners in scope.loose_partners[:MOST_NOMINEES]:
        if left not in names:
            continue
        likely = _often_equal(pool, left, scope.usable(left, names if len(names) <= ALL_COMPARED else partners))
        if options := _covering(pool, left, likely):
            equations = (fit_equation(pool, left, [term]) for term in _explanations(scope, left, options))
            plain = (one for one in equations if one and one.coefficients == (1.0,) and not one.intercept)
            yield [next(plain, None)]


def _often_equal(pool: Pool, left: str, names: Sequence[str]) -> list[str]:
    y = pool[left][:COMPARED_ROWS]
    others, reach = (
        pool.matrix[pool.positions(names), :COMPARED_ROWS],
        max(NEARLY_EQUAL * pool.spread(left), 0 if pool.is_count(left) else pool.rounding(left).step / 2),
    )
    y = np.where(y == pool.mode(left), np.nan, y)
    # Columns on one coarse scale are often equal by chance, so other rows' values give the baseline.
    matches, by_chance = ((np.abs(others - values) <= reach).sum(axis=1) for values in (y, np.roll(y, 1)))
    best = np.argsort(by_chance - matches, kind="stable")[: 2 * MOST_OPTIONS]
    return [
        names[row]
        for row in best
        if matches[row] - by_chance[row] > FEWEST_ROWS + CHANCE_ERRORS * np.sqrt(by_chance[row])
    ]


def _reach(pool: Pool, name: str, values: Floats) -> Floats:
    """Values this close count as equal, since either may have been rounded. Coarse ones must match exactly."""
    reach = 1.01 * pool.rounding(name).half_step(values) + np.zeros_like(values)
    return np.where(reach < (NEARLY_EQUAL if pool.is_count(name) else LOOSEST_FIT) * pool.spread(name), reach, 0)


def _equal(pool: Pool, left: str, options: Sequence[Expr], rows: Indices) -> Mask:
    y, equal = pool[left][rows], []
    for option in options:
        values = option.compute(pool.take(option.columns, rows))
        own = sum(_reach(pool, name, values) for name in option.columns)
        equal.append(np.abs(y - values) <= _reach(pool, left, y) + own)
    return np.array(equal)


def _covering(pool: Pool, left: str, candidates: Sequence[str]) -> list[Expr]:
    """The fewest columns, and perhaps one constant, among which each row finds its value."""
    if not candidates:
        return []
    rows = pool.complete([left], ROWS)
    options = [pool.term(name) for name in candidates] + [constant(pool.mode(left))]
    equal = _equal(pool, left, options, rows)
    chosen: list[Expr] = []
    open_rows = np.ones(len(rows), bool)
    while len(chosen) < MOST_OPTIONS:
        gains = np.count_nonzero(equal & open_rows, axis=1)
        if gains.max() < max(FEWEST_ROWS, LEAST_OPTION_SHARE * len(rows)):
            break
        chosen.append(options[int(gains.argmax())])
        open_rows &= ~equal[gains.argmax()]
    for name in (name for option in chosen for name in option.columns):
        open_rows &= ~np.isnan(pool[name][rows])
    if len(chosen) < 2 or open_rows.mean() > 1 - LEAST_SHARE:
        return []
    return sorted(chosen, key=lambda one: (not one.name, one.name))


def _explanations(scope: Scope, left: str, options: list[Expr]) -> Iterator[Expr]:
    for extreme in ("max", "min"):
        yield reduce(partial(apply, extreme), options)
    if len(options) == 2:
        for first, second in (options, options[::-1]):
            if first.columns and scope.pool.table.columns[first.columns[0]].missing:
                yield apply("fill", first, second)
    if len(options) <= MOST_CONDITIONAL_OPTIONS:
        yield from filter(None, [_by_condition(scope, left, options, scope.pool.complete([left], ROWS))])


def _by_condition(scope: Scope, left: str, options: list[Expr], rows: Indices) -> Expr | None:
    """The first option where some test holds, and else the rest in the same way."""
    pool = scope.pool
    if len(options) == 1:
        return options[0]
    equal = _equal(pool, left, options, rows)
    decided = equal.sum(axis=0) == 1
    rows, equal = rows[decided], equal[:, decided]
    candidates = scope.usable(left, scope.sources)
    for index, option in enumerate(options):
        tests = [
            test
            for name in _likeliest(pool, candidates, rows, equal[index])
            for test in _tests(pool, name, rows, equal[index])
        ]
        wrong, test = min(tests, key=lambda scored: (scored[0], scored[1].op != "=="), default=(len(rows), option))
        if wrong <= min(MOST_WRONG * len(rows), MOST_WRONG_OF_OPTION * equal[index].sum()):
            rest = _by_condition(scope, left, options[:index] + options[index + 1 :], rows[~equal[index]])
            return rest and apply("if", test, option, rest)
    return None


def _likeliest(pool: Pool, names: Sequence[str], rows: Indices, wanted: Mask) -> list[str]:
    """The columns whose ranks differ most between the wanted rows and the rest, and the categories."""
    screened = rows < pool.screened
    if not screened.any():
        return []
    ranks = unit_rows(pool.grid(pool.ranks, names, rows[screened][:COMPARED_ROWS]))
    sizes = np.abs(ranks @ wanted[screened][:COMPARED_ROWS].astype(np.float32))
    best = [names[row] for row in np.argsort(-sizes, kind="stable")[:MOST_OPTIONS]]
    categories = [name for name in names if pool.levels(name) > 2 and pool.is_discrete(name) and pool.is_key(name)]
    return list(dict.fromkeys(best + categories[:MOST_CATEGORIES]))


def _tests(pool: Pool, name: str, rows: Indices, wanted: Mask) -> Iterator[tuple[int, Expr]]:
    """Tests on this column that pick out the wanted rows, each with the rows that it gets wrong."""
    column, term = pool.table.columns[name], pool.term(name)
    present = ~np.isnan(pool[name][rows])
    values, wanted = pool[name][rows][present], wanted[present]
    if wanted.sum() < FEWEST_ROWS or 2 * present.sum() < len(rows) or column.kind == "date":
        return
    if pool.is_discrete(name):
        levels, counts = np.unique(values[wanted], return_counts=True)
        level = float(levels[counts.argmax()])
        if column.level_numbers:
            return
        yield int(np.count_nonzero((values == level) != wanted)), apply("==", term, pool.level(name, level))
    order = np.argsort(values, kind="stable")
    if not pool.is_label(name) and (split := best_split(values[order], wanted[order], np.ones(len(order), np.intp))):
        below, above = split
        cut = roundest_cut(below, above)
        yield int(np.count_nonzero((values > below) != wanted)), apply(">" if cut < above else ">=", term, cut)
