"""A number that is a curve of one other, or a copy of it on most rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from colsel_lint.relations.equation_fit import LOOSEST_FIT, term_values
from colsel_lint.relations.expression import DATE_PARTS, apply, constant
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.column_copies import fit_line
from colsel_lint.relations.propose.curve_families import shaped_terms
from colsel_lint.relations.propose.term_library import A, TermForm, TermLibrary
from colsel_lint.relations.propose.term_search import TRIAL_ROWS, fit_terms, search_terms
from colsel_lint.relations.relation import Closeness, Relation
from colsel_lint.relations.scope import Attempt, Scope
from colsel_lint.relations.smooth import FEWEST_POINTS, fit_smooth
from colsel_lint.relations.tolerances import NEGLIGIBLE_TERM
from colsel_lint.stats.arrays import TINY, Floats, centred_rows, order_statistic
from colsel_lint.stats.prediction import running_median
from colsel_lint.stats.robust_fit import FITTED_SHARE, TrimmedFit, trimmed_fit

TRIES = 3  # sources for each column: its own source may rank behind two other curves of that source
TARGET_TRIES = 12  # for the target alone, since each feature that gives it is a leak
LEAST_CORRELATION = 0.8  # a monotone curve with 5% of typos keeps about 0.9
FEWEST_ROWS = 6  # a cubic needs more than four, and the running median more than five
# A curve is sought where a smooth one leaves at most this much of the spread, and of what a line leaves.
MOST_OF_SPREAD, MOST_OF_LINE = 0.3, 0.55
MOST_SETTLING_CONSTANTS = 2  # a coefficient and an intercept. A fit that needs more may hide a simpler curve
CLOSE_R2 = 0.999  # a constant inside a curve is sought only where a smooth curve does this well

_ONE, _LOG = constant(1), apply("log", A)
_FORMS = (
    *(TermForm(term) for term in (A, A**2, A**3, A**0.5, _ONE / A, _LOG, apply("log", A + 1), _ONE / A**2, A * _LOG)),
    *(TermForm(apply(function, A)) for function in ("abs", "exp", "sin", "cos", "tanh")),
    TermForm(A / (_ONE - A)),
    *(TermForm(A**power) for power in range(4, 11)),
)


def curves(scope: Scope) -> Iterator[Attempt]:
    """Every column's best source gets its turn before any column's second best."""
    numbers = set(scope.numbers)
    nominees = {left: _likely_sources(scope, left, numbers) for left in scope.lefts if left in numbers}
    # A column with few likely sources comes first, since a crowd could use up the budget.
    lefts = sorted(nominees, key=lambda name: (not scope.determined[name], len(nominees[name])))
    settled: set[frozenset[str]] = set()
    for turn in range(TRIES if len(scope.lefts) > 1 else TARGET_TRIES):
        for pair in [(left, nominees[left][turn]) for left in lefts if turn < len(nominees[left])]:
            if frozenset(pair) in settled:
                continue
            attempt = _fit_curves(scope.pool, *pair)
            if any(one and one.fit <= Closeness.ROUNDED and not one.length.free for one in attempt):
                settled.add(frozenset(pair))
            yield attempt


def _likely_sources(scope: Scope, left: str, numbers: set[str]) -> list[str]:
    ordering = [key.columns[0] for key in scope.determined[left] if key.op not in DATE_PARTS]
    correlated = [name for name, size in scope.correlated(left).items() if size > LEAST_CORRELATION]
    sources = [name for name in scope.usable(left, ordering + correlated) if name in numbers]
    if len(sources) > 1:
        # Of a column's powers, the one that was measured to a few digits should explain the others.
        sources.sort(key=lambda name: not scope.pool.precision(name).step)
    return sources


def _fit_curves(pool: Pool, left: str, source: str) -> list[Relation | None]:
    """A line, then the library's curves, then curves with a constant inside, until one holds on every row."""
    (x,), y, _ = term_values(pool, left, [pool.term(source)], TRIAL_ROWS)
    if len(y) < FEWEST_ROWS:
        return []
    line, spread = trimmed_fit(x[None], y), pool.spread(left)
    found: list[Relation | None] = [fit_line(pool, left, source)] if line.typical < LOOSEST_FIT * spread else []
    if _is_settled(found) or not _can_bend(pool, left, source):
        return found
    # A line with exceptions may be one arm of a corner.
    if not any(found) and not _is_bent(x, y, line, spread):
        return found

    found += search_terms(pool, left, TermLibrary(_FORMS, [pool.term(source)]))
    if _is_settled([one for one in found if one and one.length.free <= MOST_SETTLING_CONSTANTS]):
        return found
    smooth = fit_smooth(pool, left, [source])
    if smooth is None or smooth.r2 > CLOSE_R2:
        for terms in shaped_terms(pool, left, source):
            found += fit_terms(pool, left, terms)
    return [*found, smooth]


def _is_settled(found: Sequence[Relation | None]) -> bool:
    return any(one and one.fit != Closeness.APPROXIMATE and not one.support.failing for one in found)


def _can_bend(pool: Pool, left: str, source: str) -> bool:
    has_dates = pool.is_date(source) or pool.is_date(left)
    return not has_dates and min(pool.levels(source), pool.levels(left)) > 2


def _is_bent(x: Floats, y: Floats, line: TrimmedFit, spread: float) -> bool:
    """Whether a smooth curve fits well, and much better than the line."""
    if line.typical < NEGLIGIBLE_TERM * spread:
        return not line.inliers.all()  # one arm of a corner
    # A few rows can show only a curve that is exact, which leaves next to nothing.
    share_of_line = MOST_OF_LINE if len(y) >= FEWEST_POINTS else MOST_OF_LINE / 2
    most = min(share_of_line * line.typical, MOST_OF_SPREAD * spread)
    return _roughness(x, y) < most or _cubic_error(x, y) < most


def _roughness(x: Floats, y: Floats) -> float:
    """How far rows typically lie from their neighbours."""
    ordered = y[x.argsort(kind="stable")]
    return order_statistic(np.abs(ordered - running_median(ordered)), FITTED_SHARE)


def _cubic_error(x: Floats, y: Floats) -> float:
    scaled = centred_rows(x)
    scaled /= max(np.abs(scaled).max(), TINY)
    return trimmed_fit(np.array([scaled, scaled * scaled, scaled * scaled * scaled]), y).typical
