"""A number that always equals one of a few others: their minimum or maximum, or a choice by some condition."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.fitting import fit_equation
from colsel_lint.relations.mapping import best_split
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.screens import Nominees
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.snapping import simplest

ROWS = 1_024
COMPARED_ROWS = 256
ALL_COMPARED = 200  # among more columns, only a column's likeliest partners are
MOST_OPTIONS = 8
FEWEST_VALUES = 8  # columns with fewer are often equal by chance


def find_choices(search: Search, nominees: Nominees) -> None:
    pool, partners = search.pool, dict(nominees)
    names = [
        name for name in search.screens.numbers if name not in search.originals and pool.levels(name) >= FEWEST_VALUES
    ]
    for left in filter(set(search.lefts).__contains__, names):
        if not search.is_open(left) or left not in partners:
            continue
        likely = _often_equal(pool, left, names if len(names) <= ALL_COMPARED else partners[left])
        options = _covering(pool, left, search.usable(left, likely))
        for term in _explanations(search, left, options) if options else ():
            equation = fit_equation(pool, left, [term])
            if _is_plain(equation) and search.adopt(equation):
                break


def _often_equal(pool: Pool, left: str, names: Sequence[str]) -> list[str]:
    y = pool[left][:COMPARED_ROWS]
    others, reach = pool.matrix[pool.positions(names), :COMPARED_ROWS], 0.02 * pool.spread(left)
    y = np.where(y == pool.mode(left), np.nan, y)
    # Columns on one coarse scale are often equal by chance, so other rows' values give the baseline.
    matches, by_chance = ((np.abs(others - values) <= reach).sum(axis=1) for values in (y, np.roll(y, 1)))
    best = np.argsort(by_chance - matches, kind="stable")[: 2 * MOST_OPTIONS]
    return [names[row] for row in best if matches[row] - by_chance[row] > 3 + 2 * by_chance[row] ** 0.5]


def _reach(pool: Pool, name: str, values: Floats) -> Floats:
    """Values this close count as equal, since either may have been rounded. Coarse ones must match exactly."""
    reach = 1.01 * pool.precision(name).half_step(values) + np.zeros_like(values)
    return np.where(reach < 0.03 * pool.spread(name), reach, 0)


def _equal(pool: Pool, left: str, options: Sequence[Expr], rows: Indices) -> Mask:
    y, equal = pool[left][rows], []
    for option in options:
        values = option.compute(pool.take(option.columns, rows))
        own = sum(_reach(pool, name, values) for name in option.columns)
        equal.append(np.abs(y - values) <= _reach(pool, left, y) + own)
    return np.array(equal)


def _is_plain(equation: Equation | None) -> bool:
    return equation is not None and equation.slopes == (1.0,) and not equation.intercept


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
        if gains.max() < max(3, 0.02 * len(rows)):
            break
        chosen.append(options[int(gains.argmax())])
        open_rows &= ~equal[gains.argmax()]
    for name in (name for option in chosen for name in option.columns):
        open_rows &= ~np.isnan(pool[name][rows])
    return (
        sorted(chosen, key=lambda one: (not one.name, one.name)) if len(chosen) > 1 and open_rows.mean() < 0.12 else []
    )


def _explanations(search: Search, left: str, options: list[Expr]) -> Iterator[Expr]:
    for extreme in ("max", "min"):
        yield reduce(partial(apply, extreme), options)
    if len(options) == 2:
        for first, second in (options, options[::-1]):
            if first.columns and search.pool.table.columns[first.columns[0]].missing:
                yield apply("fill", first, second)
    if len(options) <= 4:
        yield from filter(None, [_by_condition(search, left, options, search.pool.complete([left], ROWS))])


def _by_condition(search: Search, left: str, options: list[Expr], rows: Indices) -> Expr | None:
    """The first option where some test holds, and else the rest in the same way."""
    pool = search.pool
    if len(options) == 1:
        return options[0]
    equal = _equal(pool, left, options, rows)
    decided = equal.sum(axis=0) == 1
    rows, equal = rows[decided], equal[:, decided]
    candidates = search.usable(left, search.screens.searched)
    for index, option in enumerate(options):
        tests = [test for name in candidates for test in _tests(pool, name, rows, equal[index])]
        wrong, test = min(tests, key=lambda scored: scored[0], default=(len(rows), option))
        if wrong <= min(0.03 * len(rows), 0.2 * equal[index].sum()):
            rest = _by_condition(search, left, options[:index] + options[index + 1 :], rows[~equal[index]])
            return rest and apply("if", test, option, rest)
    return None


def _tests(pool: Pool, name: str, rows: Indices, wanted: Mask) -> Iterator[tuple[int, Expr]]:
    """Tests on this column that pick out the wanted rows, each with the rows that it gets wrong."""
    column, term = pool.table.columns[name], pool.term(name)
    present = ~np.isnan(pool[name][rows])
    values, wanted = pool[name][rows][present], wanted[present]
    if wanted.sum() < 3 or present.mean() < 0.5 or column.kind == "date":
        return
    if pool.is_discrete(name):
        levels, counts = np.unique(values[wanted], return_counts=True)
        level = float(levels[counts.argmax()])
        label = Expr("level", name=column.levels[int(level)], value=level) if pool.is_label(name) else constant(level)
        if column.level_numbers:
            return
        yield int(np.count_nonzero((values == level) != wanted)), apply("==", term, label)
    order = np.argsort(values, kind="stable")
    if not pool.is_label(name) and (split := best_split(values[order], wanted[order], np.ones(len(order), np.intp))):
        below, above = split
        cut = simplest((below + above) / 2, (above - below) / 2 * (1 + 1e-9), fractions=False)
        yield int(np.count_nonzero((values > below) != wanted)), apply(">" if cut < above else ">=", term, cut)
