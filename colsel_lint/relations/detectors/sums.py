"""Linear equations among three or more numbers: totals, means, differences and one-hot sets."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.relations.detectors.copies import adopt_copy
from colsel_lint.relations.detectors.terms import shortened
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.fitting import LOOSEST_ROUNDING, fit_equation, term_values
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import Singles
from colsel_lint.stats.cells import count_cells
from colsel_lint.stats.fitting import fewest_predictors, trimmed_fit

MOST_TERMS = 100
DIRECTIONS_TRIED = 6


def find_sums(search: Search) -> None:
    names = [name for name in search.screens.numbers if name not in search.originals]
    if len(names) < 3:
        return
    units = search.screens.clipped_units(names)
    for left, partners in search.screens.linear_partners(names, units, MOST_TERMS):
        search.partners[left] = partners
        if search.is_open(left) or not search.among_features:
            sources = _complete_partners(search, left, search.usable(left, partners), names, units)
            if len(sources) == 1:
                adopt_copy(search, left, sources[0])
            elif (
                sources
                and not _are_dummies_of_one(search.pool, [left, *sources])
                and (equation := fit_sum(search.pool, left, sources))
            ):
                equation = _mend(search, equation, names)
                directions = filter(None, [equation, *_solved_for_others(search, equation)])
                search.adopt_most_natural([shortened(search, one, names, fit_sum) for one in directions])


def fit_sum(pool: Pool, left: str, sources: Sequence[str]) -> Equation | None:
    return fit_equation(pool, left, [pool.term(name) for name in sorted(sources)])


def _complete_partners(search: Search, left: str, partners: list[str], names: list[str], units: Singles) -> list[str]:
    """Adds columns that explain what is left, which the screen can miss if they are small; then prunes."""
    pool = search.pool
    for _ in range(8):
        rows = pool.complete([left, *partners], 256 + 12 * len(partners)) if partners else np.empty(0, np.intp)
        if len(rows) < len(partners) + 3:
            return []
        matrix, y = np.vstack([pool[name][rows] for name in partners]), pool[left][rows]
        fit = trimmed_fit(matrix, y)
        if fit.typical > 0.4 * pool.spread(left):
            return []
        screened = fit.inliers & (rows < pool.screened)
        residuals = np.zeros(pool.screened, np.float32)
        residuals[rows[screened]] = fit.residuals[screened] / fit.typical
        z = (
            np.abs(units @ residuals)
            * np.sqrt(pool.screened / max(np.mean(residuals[rows[screened]] ** 2) * screened.sum(), 1e-30))
            if screened.any()
            else np.zeros(len(names))
        )
        best = [names[row] for row in np.argsort(-z)[:8] if z[row] > 4 and fit.typical > 1e-8 * pool.spread(left)]
        more = [name for name in search.usable(left, best) if name not in partners]
        if not more or len(partners) >= MOST_TERMS:
            break
        partners = partners + more
    else:
        return []
    if fit.typical > LOOSEST_ROUNDING / 2 * pool.spread(left):
        return []
    return [partners[index] for index in fewest_predictors(matrix[:, fit.inliers], y[fit.inliers])]


def _are_dummies_of_one(pool: Pool, names: list[str]) -> bool:
    """A code is a weighted sum of its own dummies, but "this dummy marks that code" says it better."""
    codes = [name for name in names if pool.levels(name) > 2]
    if len(codes) != 1 or not pool.is_discrete(codes[0]):
        return False
    tables = (count_cells([pool[codes[0]], pool[name]], pool.rows.rows) for name in names)
    return all(len(table.counts) <= pool.levels(codes[0]) for table in tables)


def _mend(search: Search, equation: Equation, names: list[str]) -> Equation:
    """A part that is nearly always zero looks like a few failing rows. Find the column that accounts for them."""
    pool = search.pool
    sparse = [name for name in search.usable(equation.left, names) if pool.mode_share(name) > 0.85]
    while equation.support.failing:
        judged, failing = equation.judge(pool.rows)
        suspects = [
            name
            for name in sparse
            if name not in equation.sources and _explains(failing[judged], pool[name][judged] != pool.mode(name))
        ]
        mended = fit_sum(pool, equation.left, [*equation.sources, *suspects]) if suspects else None
        if not mended or mended.support.failing >= equation.support.failing:
            break
        equation = mended
    return equation


def _explains(failing: np.ndarray, unusual: np.ndarray) -> bool:
    return bool(unusual.any() and failing[unusual].mean() >= 0.8)


def _solved_for_others(search: Search, equation: Equation) -> list[Equation | None]:
    pool, others = search.pool, search.other_lefts(equation)
    matrix, _, _ = term_values(pool, equation.left, equation.terms, 256)
    weights = dict(zip(equation.sources, np.abs(equation.slopes) * matrix.std(axis=1), strict=True))
    heaviest = sorted(others, key=lambda name: -weights[name])[: DIRECTIONS_TRIED if len(others) < 12 else 1]
    return [fit_sum(pool, name, list({equation.left, *equation.sources} - {name})) for name in heaviest]
