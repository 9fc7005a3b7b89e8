"""A flag or grade that cuts a number or a small formula at thresholds, or that needs two such conditions at once."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from colsel_lint.relations.equation_fit import term_values
from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.mapping import RARE, Bins, Lookup, look_up, roundest_cut
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import Floats, Indices, Mask, spread_of
from colsel_lint.stats.snapping import digits_of

WINDOW = 8  # sampled rows on each side of a cut
ROWS_PER_BIN = 10
ROWS = 512
FEWEST_ROWS = 60
MOST_LEVELS = 6
MOST_PARTNERS = 4
TRIES = 3
FEWEST_WITH_EXCEPTIONS = 400  # rows, for a cut through a formula
WIDEST_GAP = 0.25  # of the formula's spread
MOST_CUT_DIGITS = 10  # a longer cut runs between values that differ by float error
CONDITION_ROWS = 2_048
HOPELESS_SHARE = 0.3  # of neighbouring rows that differ in their level, along the best formula
ON_THE_CUT = 0.1  # of the informative rows: float error, or rounding afterwards, puts some on the wrong side
TYPO_SHARE = 0.12  # of neighbouring rows that differ in their level, if 5% of the rows are typos
NEAR_CUT = 0.15  # of the rows, at most, count as near the cuts
MOST_EXCESS_NEAR_CUT = 0.25  # of the exceptions, beyond those that fall near the cuts by chance
ROUNDED_OVER_CUT = 0.01  # the same, of all rows
FEWEST_EXCLUDED = 8  # rows that each of two conditions alone keeps out
MOST_RUNS = 6  # a stretch with a sixth of its value's rows is no typo, however short it is


def thresholds(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    for left, partners in scope.loose_partners:
        if not pool.is_discrete(left) or pool.levels(left) > MOST_LEVELS:
            continue
        # A number that is correlated with a partner adds too little to be nominated, though it may decide the cut.
        related = [other for name in partners for other in scope.correlated(name)]
        numbers = [name for name in scope.usable(left, partners + related) if not pool.is_discrete(name)]
        numbers = numbers[:MOST_PARTNERS]
        rows = pool.complete([left, *numbers], ROWS)
        if len(numbers) < 2 or len(rows) < FEWEST_ROWS:
            continue
        library = _library([pool.term(name) for name in sorted(numbers)])
        values = pool.take(numbers, rows)
        orders = np.argsort([term.compute(values) for term in library], axis=1)
        changes = np.count_nonzero(np.diff(pool[left][rows][orders], axis=1), axis=1)
        if changes.min() > pool.levels(left) + HOPELESS_SHARE * len(rows):
            yield []
            continue
        fitted: list[Bins | None] = []
        if changes.min() <= pool.levels(left) + TYPO_SHARE * len(rows):
            best = [library[index] for index in np.argsort(changes, kind="stable")[:TRIES]]
            fitted = [fit_bins(pool, left, term) for term in best if len(term.columns) > 1]
        if any(fitted):
            # If one formula leaves a wide gap, the classes are simply distinct, and many formulas divide them.
            are_distinct = any(_has_wide_gap(pool, bins) for bins in fitted if bins)
            yield [] if are_distinct else [bins for bins in fitted if bins and _is_definition(bins)]
        elif pool.levels(left) == 2:
            further = np.flatnonzero(pool.are_complete([left, *numbers]))[:CONDITION_ROWS]
            yield list(_two_conditions(pool, left, library, np.union1d(rows, further)))
        else:
            yield fitted


def fit_bins(pool: Pool, left: str, number: Expr) -> Bins | None:
    (x,), y, _ = term_values(pool, left, [number], len(pool.rows), balanced=False)
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    values, ends = _runs(y)
    if not 2 <= len(values) <= min(pool.levels(left) + 2, len(y) / ROWS_PER_BIN):
        return None
    windows = tuple((float(x[max(end - WINDOW, 0)]), float(x[min(start + WINDOW, len(x) - 1)])) for end, start in ends)
    guess = Bins(left=left, number=number, values=tuple(values), windows=windows)
    bins = guess.conclude(guess.summarise(pool.rows))
    if bins is None or bins.support.failing <= RARE * bins.support.informative:
        return bins
    # Exceptions that crowd around the cuts show a noisy measure of the number, and not its bins with typos.
    _, failing = bins.judge(pool.rows)
    places, cuts = x.searchsorted(number.compute(pool.rows.values)[failing]), x.searchsorted(bins.cuts)
    reach = min(2.5 * bins.support.failing, NEAR_CUT * len(x)) / len(cuts)
    near = (np.abs(places[:, None] - cuts).min(axis=1) <= reach).mean()
    share = ROUNDED_OVER_CUT if len(number.columns) == 1 else ROUNDED_OVER_CUT / 5  # a formula is chosen to fit
    is_rounding = bins.support.failing <= min(share * bins.support.rows, ON_THE_CUT * bins.support.informative)
    return bins if is_rounding or near <= 2 * reach * len(cuts) / len(x) + MOST_EXCESS_NEAR_CUT else None


def _has_wide_gap(pool: Pool, bins: Bins) -> bool:
    """A class that is defined by a cut has rows right up to it. A difference of whole numbers may jump at zero."""
    numbers = bins.number.compute(pool.take(bins.sources, pool.complete(bins.sources, ROWS)))
    return bins.gap > WIDEST_GAP * spread_of(numbers[np.isfinite(numbers)]) and bins.cuts != (0,)


def _is_definition(bins: Bins) -> bool:
    """Among so many formulas, one nearly divides the classes of a small table."""
    if bins.support.failing and bins.support.rows < FEWEST_WITH_EXCEPTIONS:
        return False
    return max(map(digits_of, bins.cuts)) <= MOST_CUT_DIGITS


def _runs(ordered: Floats) -> tuple[list[float], list[tuple[int, int]]]:
    """The stretches of one value, without those short enough to be typos; and where each ends and the next starts."""
    starts = np.flatnonzero(np.diff(ordered, prepend=np.nan) != 0)
    lengths = np.diff(starts, append=len(ordered))
    _, codes, counts = np.unique(ordered, return_inverse=True, return_counts=True)
    long = lengths >= np.clip(counts[codes[starts]] / MOST_RUNS, 1, WINDOW)
    starts, lengths = starts[long], lengths[long]
    changes = np.flatnonzero(np.diff(ordered[starts]))
    ends = [(int(starts[run] + lengths[run] - 1), int(starts[run + 1])) for run in changes]
    return ordered[np.append(starts[:1], starts[changes + 1])].tolist(), ends


def _library(columns: Sequence[Expr]) -> list[Expr]:
    """Simplest first. Of dates only differences mean anything."""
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


def _two_conditions(pool: Pool, left: str, library: Sequence[Expr], rows: Indices) -> Iterator[Lookup]:
    """Two limits that every row at one level keeps, and that no other row keeps both of."""
    values, y = pool.take([name for term in library for name in term.columns], rows), pool[left][rows]
    matrix = np.vstack([term.compute(values) for term in library])
    signed = [(term, sign) for sign in (1, -1) for term in library]
    limits, bits = np.vstack([matrix, -matrix]), np.array([term.shape_bits for term, _ in signed])
    for level in np.unique(y):
        beyond = limits[:, y != level] > limits[:, y == level].max(axis=1, keepdims=True)
        within = (~beyond).astype(np.float32)
        pairs = np.argwhere(np.triu(within @ within.T == 0, 1))
        # These rows leave many pairs possible, so the simplest few are tried on all of the pool.
        for pair in pairs[np.argsort(bits[pairs].sum(axis=1), kind="stable")[:TRIES]]:
            tests = _tests(pool, pool[left] == level, [signed[index] for index in pair])
            lookup = look_up(pool.rows, left, tests) if tests else None
            if lookup and lookup.support.failing <= ON_THE_CUT * lookup.support.informative:
                yield lookup


def _tests(pool: Pool, at_level: Mask, limits: Sequence[tuple[Expr, int]]) -> list[Expr] | None:
    """Each limit lies between the last row at the level and the first other row that only this limit keeps out."""
    values = np.vstack([sign * term.compute(pool.rows.values) for term, sign in limits])
    lasts = np.nanmax(values[:, at_level], axis=1)
    tests = []
    for place, (term, sign) in enumerate(limits):
        outside = values[place, (values[1 - place] <= lasts[1 - place]) & (values[place] > lasts[place])]
        if len(outside) < FEWEST_EXCLUDED:
            return None
        cut = roundest_cut(float(lasts[place]), float(outside.min()))
        is_strict = cut > lasts[place]
        tests.append(apply(("<" if sign > 0 else ">") + ("" if is_strict else "="), term, sign * cut))
    return tests
