"""Linear equations among three or more numbers: totals, means and differences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from colsel_lint.relations.equation import FLOAT_ERROR, Equation
from colsel_lint.relations.equation_fit import LOOSEST_FIT, fit_equation
from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.column_copies import fit_line
from colsel_lint.relations.propose.term_search import TRIAL_ROWS, best_pairs
from colsel_lint.relations.relation import LEAST_SHARE, Closeness, columns_of
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.stats.arrays import Indices, Mask, Singles, unit_rows
from colsel_lint.stats.robust_fit import TrimmedFit, trimmed_fit
from colsel_lint.stats.subsets import fewest_predictors

MOST_TERMS = 100  # the items of a long questionnaire
CLIPPED_SHARE = 0.1  # at each end, so that 5% of typos do not hide a sum from the screen
MANY_MISSING = 0.7  # the screen cannot see the sums of a column that has a value on fewer of the rows
LEAST_COMPLETE = 0.3  # of the left side's rows, that its partners' missing values must leave
ROWS_PER_PART = 12  # beyond the trial rows, so that a long sum can still be told from a regression
EXTRA_ROWS = 3  # beyond one for each part. With fewer, some weights always fit
MOST_ADDITIONS, ADDED_AT_ONCE = 6, 12  # rounds in which parts that the screen missed are added, and parts in each
RESIDUAL_Z = 4  # standard errors, from which a column's correlation with the residuals makes it such a part
# These three are in units of the left side's spread.
PROMISING_FIT = 0.4  # errors that further parts may yet explain
ALL_BUT_EXACT = LOOSEST_FIT / 10  # a regression among merely related columns seldom comes this close
EXACT_FIT = 1e-8  # errors that need no further parts
RARE_PART = 0.8  # a sparse column is tried as a part if the sum fails on this share of its unusual rows,
LEAST_HIT_SHARE = 0.25  # and on this share of the unusual rows that it is expected to have


def sums(scope: Scope) -> Iterator[Attempt]:
    pool = scope.pool
    names = [name for name in scope.names if _can_be_part(pool, name)]
    lefts = list(filter(scope.is_left, scope.numbers))
    if len(names) < 3 or not lefts:  # a total and two parts
        return
    search = _SumSearch(scope, names)
    nominated = scope.linear_partners(names, search.units, MOST_TERMS)
    nominees = {left: partners for left, partners in nominated if not pool.is_label(left)}
    incomplete = [name for name in lefts if pool.present(name) < MANY_MISSING * len(pool.rows)]
    seen: set[frozenset[str]] = set()
    for left in dict.fromkeys([*nominees, *incomplete]):
        # Series that rise together hide each other from the screen, so the most correlated columns get a try too.
        partners = [*nominees.get(left, ()), *list(scope.correlated(left))[:ADDED_AT_ONCE]]
        parts, is_close = search.fewest_parts(left, _with_enough_rows(pool, left, partners))
        options = [parts] if parts else []
        if (is_close and len(parts) != 2) or left in incomplete:
            options += best_pairs(pool, left, scope.usable(left, scope.numbers))
        new = [option for option in options if frozenset([left, *option]) not in seen]
        if options and not new:
            continue
        equations = [search.with_rare_parts(fit_sum(pool, left, option)) for option in new]
        equations += filter(None, [_plainer_sum(pool, one) for one in equations if one])
        seen.update(frozenset(columns_of(equation)) for equation in equations if equation)
        yield [None if one and _is_overlap(pool, one) else one for one in equations]


def sums_with_blanks(scope: Scope) -> Iterator[Attempt]:
    """Totals of parts that are left blank where they are zero, as in a payroll. Hardly a row has all of them."""
    pool = scope.pool
    names = [name for name in scope.numbers if pool.term(name).op == "column"]
    if len(names) < 3 or not any(map(pool.has_missing, names)):
        return
    units = unit_rows(np.nan_to_num(pool.screened_values[pool.positions(names)]))
    for left, partners in scope.linear_partners(names, units, MOST_TERMS):
        complete = np.count_nonzero(pool.are_complete([left, *partners]))
        if complete < pool.present(left):
            yield [_fit_with_blanks(pool, left, partners)]


def _fit_with_blanks(pool: Pool, left: str, partners: Sequence[str]) -> Equation | None:
    """Only a plain sum is taken, and only if it holds on the rows that have blanks."""
    rows = pool.complete([left], pool.screened)
    matrix, y = np.nan_to_num(pool.stack(partners, rows)), pool[left][rows]
    fit = trimmed_fit(matrix, y)
    if fit.typical > ALL_BUT_EXACT * pool.spread(left):
        return None
    parts = sorted(partners[index] for index in fewest_predictors(matrix[:, fit.inliers], y[fit.inliers]))
    has_blanks = pool.are_complete([left]) & ~pool.are_complete(parts)
    if len(parts) < 2 or not has_blanks.any():
        return None
    terms = [apply("or zero", pool.term(name)) if pool.has_missing(name) else pool.term(name) for name in parts]
    equation = fit_equation(pool, left, terms)
    if equation is None or equation.length.free or len(equation.sources) < 2:
        return None
    _, failing = equation.judge(pool.rows)
    return equation if failing[has_blanks].mean() <= 1 - LEAST_SHARE else None


def fit_sum(pool: Pool, left: str, sources: Sequence[str]) -> Equation | None:
    if len(sources) == 1:
        return None if pool.is_label(sources[0]) else fit_line(pool, left, sources[0])
    equation = fit_equation(pool, left, [_part(pool, name) for name in sorted(sources)])
    # With weights, a few answers can add up to any code or price list, which is a look-up and no sum.
    if equation and any(map(pool.is_label, equation.sources)) and not _counts_answers(equation):
        return None
    return equation


def _plainer_sum(pool: Pool, equation: Equation) -> Equation | None:
    """Fitted coefficients may stand in for a related column that the screen missed, or set aside as a copy.

    A tax that is a rounded share of a wage is such a copy, but only with it is the net wage an exact sum.
    """
    if equation.fit == Closeness.EXACT or not equation.length.free:
        return None
    left, columns = equation.left, columns_of(equation)
    related = {other for name in columns for other in list(pool.correlated.get(name, ()))[:ADDED_AT_ONCE]}
    related -= set(columns)
    parts = _with_enough_rows(pool, left, [*equation.sources, *sorted(related)][:MOST_TERMS])
    if related.isdisjoint(parts):
        return None
    rows = pool.complete([left, *parts], TRIAL_ROWS + ROWS_PER_PART * len(parts))
    matrix, y = pool.stack(parts, rows), pool[left][rows]
    inliers = trimmed_fit(matrix, y).inliers
    chosen = [parts[index] for index in fewest_predictors(matrix[:, inliers], y[inliers])]
    other = fit_sum(pool, left, chosen) if len(chosen) > 1 else None
    return other if other and other.length.constants < equation.length.constants else None


def _can_be_part(pool: Pool, name: str) -> bool:
    """A number, or an answer such as yes or no, which a total may count."""
    return pool.enters_formulas(name) or (pool.is_label(name) and pool.levels(name) == 2)


def _part(pool: Pool, name: str) -> Expr:
    return apply("==", pool.term(name), pool.level(name, 1.0)) if pool.is_label(name) else pool.term(name)


def _counts_answers(equation: Equation) -> bool:
    is_plain = equation.fit == Closeness.EXACT and set(map(abs, equation.coefficients)) == {1.0}
    return is_plain and len(equation.sources) > 2


def _with_plain_part(pool: Pool, equation: Equation, name: str) -> Iterator[Equation | None]:
    """The sum with one more part added or taken off. Beside typos, a trimmed fit would trim a rare part's rows too."""
    if pool.enters_formulas(name) and pool.mode(name) == 0:
        for sign in (1.0, -1.0):
            terms, coefficients = (*equation.terms, pool.term(name)), (*equation.coefficients, sign)
            guess = replace(equation, terms=terms, coefficients=coefficients, float_error=FLOAT_ERROR)
            yield guess.conclude(guess.summarise(pool.rows))


def _is_overlap(pool: Pool, equation: Equation) -> bool:
    """Among flags, such as symptoms, some sum nearly holds wherever a few overlap. Only dummies with typos count."""
    are_flags = all(pool.levels(name) == 2 for name in columns_of(equation))
    return are_flags and equation.support.failing > 0 and set(equation.coefficients) != {-1.0}


def _with_enough_rows(pool: Pool, left: str, partners: Sequence[str]) -> list[str]:
    """The partners, in turn, as long as their missing values leave enough rows."""
    complete, kept = pool.are_complete([left]), []
    for name in dict.fromkeys(partners):
        if not _can_be_part(pool, name):
            continue
        if pool.has_missing(name):
            with_it = complete & pool.are_complete([name])
            if np.count_nonzero(with_it) < LEAST_COMPLETE * pool.present(left):
                continue
            complete = with_it
        kept.append(name)
    return kept[: np.count_nonzero(complete) // 2]


class _SumSearch:
    """Completes and prunes the parts of a sum, among some columns of a scope."""

    def __init__(self, scope: Scope, names: Sequence[str]) -> None:
        self._scope, self._pool, self._names = scope, scope.pool, names
        self.units = _clipped_units(scope.pool, names)
        self._sparse = list(filter(scope.pool.is_sparse, names))
        self._unusual_shares = np.array([1 - scope.pool.mode_share(name) for name in self._sparse])

    def fewest_parts(self, left: str, partners: list[str]) -> tuple[list[str], bool]:
        """Adds small parts that the screen missed, and then prunes. Also says whether the fit was all but exact."""
        pool, spread = self._pool, self._pool.spread(left)
        for _ in range(MOST_ADDITIONS):
            rows = pool.complete([left, *partners], TRIAL_ROWS + ROWS_PER_PART * len(partners))
            if not partners or len(rows) < len(partners) + EXTRA_ROWS:
                break
            matrix, y = pool.stack(partners, rows), pool[left][rows]
            fit = trimmed_fit(matrix, y)
            if fit.typical > PROMISING_FIT * spread:
                break
            if fit.typical > EXACT_FIT * spread:
                missed = self._correlated_with_residuals(rows, fit)
            else:
                missed = self._unusual_where(rows, ~fit.inliers)
            missed = [name for name in self._scope.usable(left, missed) if name not in partners]
            if missed and len(partners) < MOST_TERMS:
                partners = partners + missed
            elif fit.typical <= LOOSEST_FIT * spread:
                chosen = fewest_predictors(matrix[:, fit.inliers], y[fit.inliers])
                return [partners[index] for index in chosen], fit.typical < ALL_BUT_EXACT * spread
            else:
                break
        return [], False

    def with_rare_parts(self, equation: Equation | None) -> Equation | None:
        """A part that is nearly always zero looks like a few failing rows, which the trial rows may not include."""
        while equation and equation.support.failing and self._sparse:
            judged, failing = equation.judge(self._pool.rows)
            parts = self._unusual_where(np.flatnonzero(judged), failing[judged])
            parts = [name for name in self._scope.usable(equation.left, parts) if name not in equation.sources]
            if not parts:
                break
            refitted = fit_sum(self._pool, equation.left, [*equation.sources, *parts])
            options = filter(None, [refitted, *_with_plain_part(self._pool, equation, parts[0])])
            longer = min(options, key=lambda one: one.support.failing, default=equation)
            if longer.support.failing >= equation.support.failing:
                break
            equation = longer
        return equation

    def _correlated_with_residuals(self, rows: Indices, fit: TrimmedFit) -> list[str]:
        screened = self._pool.screened
        is_used = fit.inliers & (rows < screened)
        residuals = np.zeros(rows[is_used].max(initial=0) + 1, np.float32)
        residuals[rows[is_used]] = fit.residuals[is_used] / fit.typical
        z = np.abs(self.units[:, : len(residuals)] @ residuals) * np.sqrt(screened / (residuals @ residuals))
        return [self._names[row] for row in np.argsort(-z)[:ADDED_AT_ONCE] if z[row] > RESIDUAL_Z]

    def _unusual_where(self, rows: Indices, failing: Mask) -> list[str]:
        """The sparse columns that leave their commonest value hardly anywhere but on the failing rows."""
        if not self._sparse or not failing.any():
            return []
        hits = self._is_unusual[rows[failing]].sum(axis=0)
        likely = np.flatnonzero(hits > LEAST_HIT_SHARE * self._unusual_shares * len(rows))
        parts = likely[hits[likely] > RARE_PART * self._is_unusual[rows[:, None], likely].sum(axis=0)]
        return [self._sparse[part] for part in parts[np.argsort(-hits[parts], kind="stable")[:ADDED_AT_ONCE]]]

    @cached_property
    def _is_unusual(self) -> Mask:
        """For each row of the pool, which sparse columns have a value other than their commonest."""
        pool = self._pool
        by_column = np.array([(pool[name] != pool.mode(name)) & ~np.isnan(pool[name]) for name in self._sparse])
        return np.ascontiguousarray(by_column.T)


def _clipped_units(pool: Pool, names: Sequence[str]) -> Singles:
    """The screened values with their tails cut off, as unit rows. Sparse columns keep their tails."""
    values = pool.screened_values[pool.positions(names)]
    dense = [row for row, name in enumerate(names) if not pool.is_sparse(name)]
    ordered, each = np.sort(values[dense], axis=1), np.arange(len(dense))
    present = np.count_nonzero(~np.isnan(ordered), axis=1)
    cut = (CLIPPED_SHARE * present).astype(int)
    low, high = ordered[each, cut, None], ordered[each, present - 1 - cut, None]
    margin = (high - low) / 2
    values[dense] = np.clip(values[dense], low - margin, high + margin)
    return unit_rows(values)
