"""One column that is another: identical, under other labels, in other units, or a part of a date."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from colsel_lint.relations.blocks import Dummies
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import DATE_PARTS, Expr, apply
from colsel_lint.relations.keep import preference
from colsel_lint.relations.mapping import look_up
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Fit, Support
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import unit_rows
from colsel_lint.table.table import Table

TRIES = 3  # partners of each column
LEAST_CORRELATION = 0.99  # coarse rounding can bring a copy down to this
SCREEN_ERROR = 2e-5  # of 1 − r², in 32 bits
DATE_PART_CORRELATION = 0.7  # typos and missing values lower it
DATE_PART_SLACK = 0.1  # below the best correlation; month, week and quarter correlate almost alike, so each is tried


def identical(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    for original, *copies in identical_groups(scope, scope.lefts):
        for name in copies:
            copy = Equation(left=name, terms=(pool.term(original),), coefficients=(1.0,), mode=pool.mode(name))
            yield [copy.conclude(copy.summarise(pool.rows))]


def identical_groups(scope: Scope, names: Sequence[str]) -> list[list[str]]:
    """By the digests of all rows. The column to keep comes first."""
    groups = defaultdict(list)
    for name in _best_first(scope, names):
        column = scope.pool.table.columns[name]
        groups[column.digest, column.kind, column.levels, column.offset].append(name)
    return [group for group in groups.values() if len(group) > 1]


def identical_labels(table: Table, names: Sequence[str]) -> Iterator[Equation]:
    """Among identifiers and free text, which no search sees. Their digests are proof enough."""
    originals: dict[int, str] = {}
    for name in sorted(names):
        column = table.columns[name]
        if (original := originals.setdefault(column.digest, name)) != name and column.levels == table.columns[
            original
        ].levels:
            support = Support(rows=table.rows - column.missing, informative=table.rows - column.missing)
            yield Equation(left=name, terms=(Expr("column", name=original),), coefficients=(1.0,), support=support)


def relabelled(scope: Scope) -> Iterator[Attempt]:
    """Two categories pair off if their levels, numbered as they first occur, give the same sequence."""
    pool = scope.pool
    sizes = {pool.levels(name) for name in scope.names if pool.is_label(name)}
    groups = defaultdict(list)
    for name in _best_first(scope, [name for name in scope.names if pool.levels(name) in sizes and pool.is_key(name)]):
        _, firsts, codes = np.unique(pool[name][: pool.screened], return_index=True, return_inverse=True)
        groups[firsts[codes].tobytes()].append(name)
    for original, *others in groups.values():
        for name in others:
            left, key = (name, original) if scope.is_left(name) else (original, name)
            if scope.is_left(left) and (pool.is_label(left) or pool.is_label(key)):
                yield [look_up(pool.rows, left, [pool.term(key)])]


def rescaled(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    places = {name: place for place, name in enumerate(_best_first(scope, scope.numbers))}
    repeated = {name for _, *copies in identical_groups(scope, scope.sources) for name in copies}
    for left in [name for name in places if scope.is_left(name) and name not in repeated]:
        close = [
            name
            for name, size in scope.correlated(left).items()
            if size >= LEAST_CORRELATION
            and name in places
            and (not scope.is_left(name) or (places[name] < places[left] and name not in repeated))
            and 1 - size**2 <= _rounding_share(pool, left) + _rounding_share(pool, name) + SCREEN_ERROR
        ]
        for source in sorted(close, key=places.__getitem__)[:TRIES]:
            copy = fit_line(pool, left, source)
            yield [copy]
            if copy and not copy.support.failing and scope.is_left(source):
                break


def fit_line(pool: Pool, left: str, source: str) -> Equation | None:
    equation = fit_equation(pool, left, [pool.term(source)])
    # Rounded down to a few values, a number is binned, and not in other units.
    coarse, fine = sorted((left, source), key=pool.levels)
    is_binned = pool.is_discrete(coarse) and pool.levels(fine) > 2 * pool.levels(coarse)
    return None if equation and is_binned and equation.fit != Fit.EXACT else equation


def date_parts(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    lefts = [name for name in scope.numbers if scope.is_left(name) and not pool.is_date(name)]
    for date in filter(pool.is_date, scope.sources if lefts else ()):
        parts = [apply(part, pool.term(date).args[0]) for part in DATE_PARTS]
        values = np.vstack([part.compute({date: pool[date][: pool.screened]}) for part in parts])
        correlations = pool.value_units[pool.positions(lefts)] @ unit_rows(values).T
        for left, own in zip(lefts, correlations, strict=True):
            likely = [
                part
                for part, r in zip(parts, own, strict=True)
                if r > max(DATE_PART_CORRELATION, own.max() - DATE_PART_SLACK)
            ]
            if likely:
                equations = (fit_equation(pool, left, [part]) for part in likely)
                yield [one for one in equations if one and _is_part(one)]


def sum_of_dummies(pool: Pool, dummies: Dummies) -> Equation | None:
    """The commonest level makes the best baseline, so its dummy is the one that the others give."""
    left, *others = dummies.columns
    terms = tuple(pool.term(name) for name in sorted(others))
    guess = Equation(left=left, terms=terms, coefficients=(-1.0,) * len(terms), intercept=1.0, mode=pool.mode(left))
    return guess.conclude(guess.summarise(pool.rows))


def _is_part(equation: Equation) -> bool:
    """The time of day may be in hours or minutes. Any other part is stored as it is, perhaps counted from 1."""
    if equation.terms[0].op == "time of day":
        return equation.has_simple_coefficients and not equation.intercept
    return equation.coefficients == (1.0,) and equation.fit == Fit.EXACT


def _rounding_share(pool: Pool, name: str) -> float:
    """The most of a column's variance that its rounding can account for, with room to spare."""
    column = pool.table.columns[name]
    largest = np.array([max(-column.low, column.high)])
    return float(2 * (np.max(pool.rounding(name).half_step(largest)) / pool.spread(name)) ** 2)


def _best_first(scope: Scope, names: Sequence[str]) -> list[str]:
    """A category holds more than its numbers for a linear model, and a date more than a count of days."""
    columns = scope.pool.table.columns

    def order(name: str) -> tuple[object, ...]:
        return *preference(scope.roles, columns[name]), columns[name].kind not in ("categorical", "date"), name

    return sorted(names, key=order)
