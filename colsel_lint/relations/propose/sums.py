"""Linear equations among three or more numbers: totals, means and differences."""

from collections.abc import Iterator, Sequence

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import LOOSEST_FIT, fit_equation
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.copies import fit_line
from colsel_lint.relations.propose.terms import best_pairs
from colsel_lint.relations.relation import columns_of
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import Indices, Mask, Singles, unit_rows
from colsel_lint.stats.robust_fit import Trimmed, fewest_predictors, trimmed_fit

MOST_TERMS = 100
CLIPPED_SHARE = 0.1  # at each end, so that typos do not hide a sum from the screen
MOST_ADDITIONS = 6  # rounds in which the partners are completed
PROMISING_FIT = 0.4  # of the left side's spread: errors that further partners may yet explain
EXACT_FIT = 1e-8  # errors that need no further partners
RESIDUAL_Z = 4
LEAST_COMPLETE = 0.3  # of the left side's rows, that its partners must leave
RARE_PART = 0.8  # of a sparse column's unusual rows, on which a sum must fail for it to be tried as a part
NEAREST_PARTNERS = 12
MANY_MISSING = 0.7  # of the rows, or fewer, have a value
FEWEST_COLUMNS = 3  # a total and two parts
SPARE_ROWS = 3  # beyond one for each part; with fewer, some weights always fit
ALL_BUT_EXACT = LOOSEST_FIT / 10  # of the spread; a regression among merely related columns seldom comes this close
LEAST_HIT_SHARE = 0.25  # of a rare part's unusual rows, on which a sum that lacks it must fail


def sums(scope: Scope) -> Iterator[Attempt]:
    pool, names = scope.pool, scope.numbers
    if len(names) < FEWEST_COLUMNS:
        return
    units = _clipped_units(pool, names)
    seen: set[frozenset[str]] = set()
    nominees = dict(scope.linear_partners(names, units, MOST_TERMS))
    # The screen fills in missing values, which hides the sums of a column that has many.
    incomplete = [name for name in names if scope.is_left(name) and pool.present(name) < MANY_MISSING * len(pool.rows)]
    for left in dict.fromkeys([*nominees, *incomplete]):
        partners = nominees.get(left, [])
        # Series that rise together hide each other from the screen, so the most correlated columns get a try too.
        partners = _with_enough_rows(pool, left, [*partners, *list(scope.correlated(left))[:NEAREST_PARTNERS]])
        sources, is_close = _fewest_partners(scope, left, partners, units)
        options = [sources] if sources else []
        if (is_close and len(sources) != 2) or left in incomplete:
            options += best_pairs(pool, left, scope.usable(left, names))
        news = [option for option in options if frozenset([left, *option]) not in seen]
        equations = [_with_rare_parts(scope, fit_sum(pool, left, option)) for option in news]
        seen.update(frozenset(columns_of(equation)) for equation in equations if equation)
        if news or not options:
            yield [None if one and _is_overlap(pool, one) else one for one in equations]


def fit_sum(pool: Pool, left: str, sources: Sequence[str]) -> Equation | None:
    if len(sources) == 1:
        return fit_line(pool, left, sources[0])
    return fit_equation(pool, left, [pool.term(name) for name in sorted(sources)])


def _is_overlap(pool: Pool, equation: Equation) -> bool:
    """Among flags, such as symptoms, some sum nearly holds wherever a few overlap. Only dummies with typos count."""
    are_flags = all(pool.levels(name) == 2 for name in columns_of(equation))
    return are_flags and equation.support.failing > 0 and set(equation.coefficients) != {-1.0}


def _clipped_units(pool: Pool, names: Sequence[str]) -> Singles:
    """Values with their tails cut off. Sparse columns keep theirs."""
    values = pool.matrix[pool.positions(names), : pool.screened]
    ordered, present = np.sort(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1)
    cut = (np.array([0 if pool.is_sparse(name) else CLIPPED_SHARE for name in names]) * present).astype(int)
    each = np.arange(len(names))
    low, high = ordered[each, cut], ordered[each, present - 1 - cut]
    margin = (high - low) / 2
    return unit_rows(np.clip(values, (low - margin)[:, None], (high + margin)[:, None]))


def _with_enough_rows(pool: Pool, left: str, partners: Sequence[str]) -> list[str]:
    """The partners, in turn, as long as their missing values leave enough rows."""
    complete, kept = pool.are_complete([left]), []
    for name in dict.fromkeys(partners):
        with_it = complete & pool.are_complete([name])
        if pool.enters_formulas(name) and np.count_nonzero(with_it) >= LEAST_COMPLETE * pool.present(left):
            complete = with_it
            kept.append(name)
    return kept[: np.count_nonzero(complete) // 2]


def _fewest_partners(scope: Scope, left: str, partners: list[str], units: Singles) -> tuple[list[str], bool]:
    """Adds small parts that the screen missed, and then prunes. Also says whether the fit was all but exact."""
    pool, spread = scope.pool, scope.pool.spread(left)
    for _ in range(MOST_ADDITIONS):
        rows = pool.complete([left, *partners], 256 + 12 * len(partners))
        if not partners or len(rows) < len(partners) + SPARE_ROWS:
            break
        matrix, y = np.vstack([pool[name][rows] for name in partners]), pool[left][rows]
        fit = trimmed_fit(matrix, y)
        if fit.typical > PROMISING_FIT * spread:
            break
        more = (
            _explaining(scope, rows, fit, units)
            if fit.typical > EXACT_FIT * spread
            else _unusual_where(scope, rows, ~fit.inliers)
        )
        more = [name for name in scope.usable(left, more) if name not in partners]
        if more and len(partners) < MOST_TERMS:
            partners = partners + more
        elif fit.typical <= LOOSEST_FIT * spread:
            chosen = fewest_predictors(matrix[:, fit.inliers], y[fit.inliers])
            return [partners[index] for index in chosen], fit.typical < ALL_BUT_EXACT * spread
        else:
            break
    return [], False


def _explaining(scope: Scope, rows: Indices, fit: Trimmed, units: Singles) -> list[str]:
    """The columns that are correlated with a fit's residuals."""
    screened = fit.inliers & (rows < scope.pool.screened)
    residuals = (fit.residuals[screened] / fit.typical).astype(np.float32)
    z = np.abs(units[:, rows[screened]] @ residuals) * np.sqrt(
        scope.pool.screened / max(float(residuals @ residuals), 1e-30)
    )
    return [scope.numbers[row] for row in np.argsort(-z)[:8] if z[row] > RESIDUAL_Z]


def _with_rare_parts(scope: Scope, equation: Equation | None) -> Equation | None:
    """A part that is nearly always zero looks like a few failing rows, which the rows of the fit may not include."""
    while equation and equation.support.failing:
        judged, failing = equation.judge(scope.pool.rows)
        parts = _unusual_where(scope, np.flatnonzero(judged), failing[judged])
        parts = [name for name in scope.usable(equation.left, parts) if name not in equation.sources]
        longer = fit_sum(scope.pool, equation.left, [*equation.sources, *parts]) if parts else None
        if not longer or longer.support.failing >= equation.support.failing:
            break
        equation = longer
    return equation


def _unusual_where(scope: Scope, rows: Indices, failing: Mask) -> list[str]:
    """The sparse columns that leave their commonest value hardly anywhere but on the failing rows."""
    pool, names = scope.pool, scope.sparse_numbers
    if not names or not failing.any():
        return []
    hits = _count_unusual(pool, names, rows[failing])
    # No column can qualify that is unusual far more often than the sum fails.
    shares = np.array([1 - pool.mode_share(name) for name in names])
    fewest_hits = LEAST_HIT_SHARE * shares * len(rows)
    likely = [row for row in np.argsort(-hits, kind="stable").tolist() if hits[row] > fewest_hits[row]]
    if not likely:
        return []
    counts = _count_unusual(pool, [names[row] for row in likely], rows)
    parts = [names[row] for row, count in zip(likely, counts, strict=True) if hits[row] > RARE_PART * count]
    return parts[:NEAREST_PARTNERS]


def _count_unusual(pool: Pool, names: Sequence[str], rows: Indices) -> Indices:
    values = pool.grid(pool.matrix, names, rows)
    modes = np.array([pool.mode(name) for name in names])
    counts: Indices = np.count_nonzero((values != modes[:, None]) & ~np.isnan(values), axis=1)
    return counts
