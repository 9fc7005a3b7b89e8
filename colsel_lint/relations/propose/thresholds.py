"""A flag or grade that cuts a small formula at thresholds, or that needs two such conditions at once."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.mapping import Bins, Lookup, look_up, roundest_cut
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.bins import fit_bins
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import Mask, spread_of
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.snapping import digits_of

ON_THE_CUT = 0.1  # of the informative rows: float error, or rounding afterwards, puts some on the wrong side of a cut
ROWS = 512  # on which each formula is tried
CONDITION_ROWS = 2_048  # two conditions need more, as few rows tell each from its rivals
FEWEST_TRIED_ROWS = 60  # among fewer, one of the formulas divides any classes
FEWEST_WITH_EXCEPTIONS = 400  # among fewer rows, one of them nearly does
MOST_LEVELS = 6  # the grades from A to F
MOST_PARTNERS = 4  # two conditions, each on two columns
TRIES = 3  # formulas, or pairs of conditions, that are fitted on all of the pool
# These two are shares of neighbouring rows that differ in their level, when sorted by the best formula.
TYPO_SHARE = 0.12  # what 5% of typos give
HOPELESS_SHARE = 0.3  # one of two conditions leaves less
WIDEST_GAP = 0.25  # of the formula's spread, around a cut
MOST_CUT_DIGITS = 10  # a longer cut runs between values that differ only by float error


class Limit(NamedTuple):
    term: Expr
    sign: int  # 1 for an upper limit, and −1 for a lower one


def thresholds(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    for left, partners in scope.loose_partners:
        if not pool.is_discrete(left) or pool.levels(left) > MOST_LEVELS:
            continue
        # A number that is correlated with a partner adds too little to be nominated, though it may decide the cut.
        related = [other for name in partners for other in scope.correlated(name)]
        numbers = [name for name in scope.usable(left, partners + related) if not pool.is_discrete(name)]
        numbers = numbers[:MOST_PARTNERS]
        if len(numbers) > 1 and len(pool.complete([left, *numbers], ROWS)) >= FEWEST_TRIED_ROWS:
            yield _fit_thresholds(pool, left, numbers)


def _fit_thresholds(pool: Pool, left: str, numbers: Sequence[str]) -> Attempt:
    rows = pool.complete([left, *numbers], ROWS)
    library = _library([pool.term(name) for name in sorted(numbers)])
    values = pool.take(numbers, rows)
    orders = np.argsort([term.compute(values) for term in library], axis=1)
    changes = np.count_nonzero(np.diff(pool[left][rows][orders], axis=1), axis=1)
    disorder = (changes.min() - pool.levels(left)) / len(rows)
    if disorder > HOPELESS_SHARE:
        return []
    best = [library[index] for index in np.argsort(changes, kind="stable")[:TRIES]] if disorder <= TYPO_SHARE else []
    tried = [fit_bins(pool, left, term) for term in best if len(term.columns) > 1]
    if fitted := list(filter(None, tried)):
        # If one formula leaves a wide gap, the classes are simply distinct, and many formulas divide them.
        if any(_has_wide_gap(pool, bins) for bins in fitted):
            return []
        return [bins for bins in fitted if _is_definition(bins)]
    return list(_two_conditions(pool, left, numbers, library)) if pool.levels(left) == 2 else tried


def _has_wide_gap(pool: Pool, bins: Bins) -> bool:
    """A class that is defined by a cut has rows right up to it. A difference of whole numbers may jump at zero."""
    numbers = bins.number.compute(pool.take(bins.sources, pool.complete(bins.sources, ROWS)))
    return bins.gap > WIDEST_GAP * spread_of(numbers[np.isfinite(numbers)]) and any(bins.cuts)


def _is_definition(bins: Bins) -> bool:
    if bins.support.failing and bins.support.rows < FEWEST_WITH_EXCEPTIONS:
        return False
    return max(map(digits_of, bins.cuts)) <= MOST_CUT_DIGITS


def _library(columns: Sequence[Expr]) -> list[Expr]:
    """The formulas to try, simplest first. Of dates, only differences mean anything."""
    numbers = [column for column in columns if column.op != "days"]
    terms = [*numbers, *(a - b for a, b in combinations(columns, 2) if (a in numbers) == (b in numbers))]
    for a, b in combinations(numbers, 2):
        terms += [a + b, a * b, a / b, apply("abs", a - b), apply("max", a, b), apply("min", a, b)]
    terms += [a / b**2 for a, b in permutations(numbers, 2)]
    for a, b, c in combinations(numbers, 3):
        terms += [a + b + c, a * b * c]
        for first, second, third in ((a, b, c), (b, a, c), (c, a, b)):
            terms += [second + third - first, (second + third) / first, second * third / first]
    return sorted(terms, key=lambda term: term.shape_bits)


def _two_conditions(pool: Pool, left: str, numbers: Sequence[str], library: Sequence[Expr]) -> Iterator[Lookup]:
    """Two limits that every row at one level keeps, and that no other row keeps both of."""
    first_rows = np.flatnonzero(pool.are_complete([left, *numbers]))[:CONDITION_ROWS]
    rows = np.union1d(pool.complete([left, *numbers], ROWS), first_rows)
    values, y = pool.take(numbers, rows), pool[left][rows]
    matrix = np.vstack([term.compute(values) for term in library])
    limits = [Limit(term, sign) for sign in (1, -1) for term in library]
    bits = np.array([limit.term.shape_bits for limit in limits])
    for level in np.unique(y):
        own, others = matrix.compress(y == level, axis=1), matrix.compress(y != level, axis=1)
        is_beyond = np.vstack([others > own.max(axis=1, keepdims=True), others < own.min(axis=1, keepdims=True)])
        is_within = (~is_beyond).astype(np.float32)
        pairs = np.argwhere(np.triu(is_within @ is_within.T == 0, 1))
        # These rows leave many pairs possible, so the simplest few are tried on all of the pool.
        for pair in pairs[np.argsort(bits[pairs].sum(axis=1), kind="stable")[:TRIES]]:
            tests = _tests(pool, pool[left] == level, [limits[index] for index in pair])
            lookup = look_up(pool.rows, left, tests) if tests else None
            if lookup and lookup.support.failing <= ON_THE_CUT * lookup.support.informative:
                yield lookup


def _tests(pool: Pool, at_level: Mask, limits: Sequence[Limit]) -> list[Expr] | None:
    """Each limit lies between the last row at the level and the first other row that only this limit keeps out."""
    values = np.vstack([sign * term.compute(pool.rows.values) for term, sign in limits])
    lasts = np.nanmax(values[:, at_level], axis=1)
    tests = []
    for own, other in ((0, 1), (1, 0)):
        kept_out = values[own, (values[own] > lasts[own]) & (values[other] <= lasts[other])]
        if len(kept_out) < FEWEST_ROWS:
            return None
        term, sign = limits[own]
        cut = roundest_cut(float(lasts[own]), float(kept_out.min()))
        comparison = "<" if sign > 0 else ">"
        tests.append(apply(comparison if cut > lasts[own] else f"{comparison}=", term, sign * cut))
    return tests
