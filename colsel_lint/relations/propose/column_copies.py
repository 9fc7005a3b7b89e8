"""One column that is another: identical, under other labels, in other units, or a part of a date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from colsel_lint.relations.blocks import Dummies
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.keep import preference
from colsel_lint.relations.mapping import look_up
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.pool_correlations import DECIMALS
from colsel_lint.relations.relation import Closeness, Support
from colsel_lint.relations.scope import Attempt, Scope, date_parts_of
from colsel_lint.stats.arrays import unit_rows
from colsel_lint.table.table import Table

TRIES = 3  # originals for each column, as the first may be a copy with typos
LEAST_CORRELATION = 0.99  # coarse rounding can bring a copy down to this
SCREEN_ERROR = 2e-5  # of 1 − r², in 32 bits
DATE_PART_CORRELATION = 0.7  # typos and missing values bring it down from 1


def identical(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    for original, *copies in _identical_groups(scope, scope.lefts):
        for name in copies:
            copy = Equation(left=name, terms=(pool.term(original),), coefficients=(1.0,), mode=pool.mode(name))
            yield [copy.conclude(copy.summarise(pool.rows))]


def _identical_groups(scope: Scope, names: Sequence[str]) -> list[list[str]]:
    """By the digests of all rows. The column to keep comes first in each."""
    groups = defaultdict(list)
    for name in names:
        column = scope.pool.table.columns[name]
        groups[column.digest, column.kind, column.levels, column.offset].append(name)
    return [_best_first(scope, group) for group in groups.values() if len(group) > 1]


def identical_labels(table: Table, names: Sequence[str]) -> Iterator[Equation]:
    """Among identifiers and free text, which no search sees. Their digests are proof enough."""
    originals: dict[object, str] = {}
    for name in sorted(names):
        column = table.columns[name]
        original = originals.setdefault((column.digest, column.levels), name)
        if original != name:
            support = Support(rows=table.rows - column.missing, informative=table.rows - column.missing)
            yield Equation(left=name, terms=(Expr("column", name=original),), coefficients=(1.0,), support=support)


def relabelled(scope: Scope) -> Iterator[Attempt]:
    """Two categories pair off if their levels, numbered as they first occur, give the same sequence."""
    pool = scope.pool
    sizes = {pool.levels(name) for name in scope.names if pool.is_label(name)}
    if len(scope.lefts) < len(scope.names):
        sizes &= set(map(pool.levels, scope.lefts))
    groups = defaultdict(list)
    for name in scope.names:
        if pool.levels(name) in sizes and pool.is_key(name):
            _, first_rows, codes = np.unique(pool[name][: pool.screened], return_index=True, return_inverse=True)
            groups[first_rows[codes].tobytes()].append(name)
    for original, *others in (_best_first(scope, group) for group in groups.values() if len(group) > 1):
        for name in others:
            left, key = (name, original) if scope.is_left(name) else (original, name)
            if scope.is_left(left) and (pool.is_label(left) or pool.is_label(key)):
                yield [look_up(pool.rows, left, [pool.term(key)])]


def rescaled(scope: Scope) -> Iterator[Attempt]:
    """Columns whose correlation is as close to 1 as their rounding allows. The one to keep explains the other."""
    pool, rounding_share = scope.pool, cache(partial(_rounding_share, scope.pool))
    repeated = {name for _, *copies in _identical_groups(scope, scope.sources) for name in copies}
    correlated = {
        left: scope.correlated(left) for left in scope.numbers if scope.is_left(left) and left not in repeated
    }
    involved = {name for left, sizes in correlated.items() if sizes for name in (left, *sizes)}
    places = {name: place for place, name in enumerate(_best_first(scope, involved.intersection(scope.numbers)))}

    def may_be_original(source: str, left: str) -> bool:
        size = correlated[left][source]
        if size < LEAST_CORRELATION or source not in places:
            return False
        if scope.is_left(source) and (source in repeated or places[source] > places[left]):
            return False
        return 1 - size**2 <= rounding_share(left) + rounding_share(source) + SCREEN_ERROR

    for left in filter(correlated.__contains__, places):
        sources = [source for source in correlated[left] if may_be_original(source, left)]
        for source in sorted(sources, key=places.__getitem__)[:TRIES]:
            copy = fit_line(pool, left, source)
            yield [copy]
            if copy and _is_plain(copy) and scope.is_left(source):
                break


def _is_plain(copy: Equation) -> bool:
    """In a chain of copies, such as a price, its tax and a fee, only the true original gives round constants."""
    is_tight = copy.fit <= Closeness.ROUNDED and not copy.support.failing
    return is_tight and (copy.fit == Closeness.EXACT or copy.has_simple_coefficients)


def fit_line(pool: Pool, left: str, source: str) -> Equation | None:
    """A number that was rounded to a few values is bins of the other, and not the other in new units."""
    equation = fit_equation(pool, left, [pool.term(source)])
    if equation is None or equation.fit == Closeness.EXACT:
        return equation
    coarse, fine = sorted((left, source), key=pool.levels)
    is_binned = pool.is_discrete(coarse) and pool.levels(fine) > 2 * pool.levels(coarse)
    is_age = pool.is_date(fine) and equation.coefficients[0] < 0  # it has too many values to be read as bins
    return equation if is_age or not is_binned else None


def date_parts(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    lefts = [name for name in scope.numbers if scope.is_left(name) and not pool.is_date(name)]
    if not lefts:
        return
    nominees = []
    for date in filter(pool.is_date, scope.sources):
        parts = date_parts_of(pool, date)
        values = np.vstack([part.compute({date: pool[date][: pool.screened]}) for part in parts])
        correlations = np.abs(pool.value_units[pool.positions(lefts)] @ unit_rows(values).T)
        for left, own in zip(lefts, correlations, strict=True):
            likely = np.flatnonzero(own > DATE_PART_CORRELATION)
            if len(likely):
                nominees.append((round(float(own.max()), DECIMALS), left, [parts[place] for place in likely]))
    # Any trend is correlated with the year, so the closest come first.
    for _, left, parts in sorted(nominees, key=lambda nominee: -nominee[0]):
        equations = [fit_equation(pool, left, [part]) for part in parts]
        yield [one for one in equations if one and _is_part(one)]


def sum_of_dummies(pool: Pool, dummies: Dummies) -> Equation | None:
    """The commonest level makes the best baseline, so its dummy is the one that the others give."""
    left, *others = dummies.columns
    terms = tuple(pool.term(name) for name in sorted(others))
    guess = Equation(left=left, terms=terms, coefficients=(-1.0,) * len(terms), intercept=1.0, mode=pool.mode(left))
    return guess.conclude(guess.summarise(pool.rows))


def _is_part(equation: Equation) -> bool:
    """The time of day may be in hours or minutes. Any other part is only shifted, or counted back as an age is."""
    if equation.terms[0].op == "time of day":
        return equation.has_simple_coefficients and not equation.intercept
    # With exceptions, the age more likely changes on the birthday.
    is_age = equation.coefficients == (-1.0,) and not equation.support.failing
    return (equation.coefficients == (1.0,) or is_age) and equation.fit == Closeness.EXACT


def _rounding_share(pool: Pool, name: str) -> float:
    """The most of a column's variance that its rounding can account for: six times that of uniform errors."""
    column = pool.table.columns[name]
    largest = np.array([max(-column.low, column.high)])
    return float(2 * (np.max(pool.rounding(name).half_step(largest)) / pool.spread(name)) ** 2)


def _best_first(scope: Scope, names: Iterable[str]) -> list[str]:
    """The column to keep first. Of equals, a category or a date holds more than the number that stands for it."""
    columns = scope.pool.table.columns

    def order(name: str) -> tuple[object, ...]:
        is_plain_number = columns[name].kind not in ("categorical", "date")
        return *preference(scope.roles, columns[name]), is_plain_number, name

    return sorted(names, key=order)
