"""Finds the terms that predict an outcome perfectly, so that no finite coefficient maximises the likelihood.

See Albert and Anderson (1984), On the existence of maximum likelihood estimates in logistic regression models.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.models.term_design import ModelTerm, TermDesign
from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.least_squares import independent_columns, solve, standardize
from colsel_lint.stats.regression import Outcome, RegressionFit

SETTLED_STEP = 0.1  # a Newton step moves separated rows by about 1 for ever, and other rows by nearly 0
SCREENED_ROWS, SCREENED_ROWS_PER_COLUMN = 2_000, 40  # so many rows overlap in nearly any model that is not separated
# In a sample, a level must be large enough to expect this many rows of the class that it lacks: a 1 in 20,000 chance.
LEAST_EXPECTED_IN_SAMPLE = 10
FIRST_CONSTRAINTS = 2_000  # rows that the linear program starts from, and that each later round may add
TOLERANCE = 1e-6  # of the solver's solution, in standardized units


class Separation(NamedTuple):
    kind: Literal["level", "threshold", "combination"]
    terms: tuple[ModelTerm, ...]
    rows: int  # that are predicted perfectly
    examples: tuple[int, ...] = ()  # for "level": the position of one row of each such level, largest level first
    levels: int = 0  # that the term has in all


def find_separation(design: TermDesign, outcome: Outcome, is_sample: bool) -> list[Separation]:
    """For counts and survival times, only levels without a single event are sought."""
    if outcome.family not in ("binomial", "poisson", "negative_binomial", "cox"):
        return []
    seeks_combinations = outcome.family == "binomial" and not design.absorbed
    if seeks_combinations and _overlaps_on_some_rows(design, outcome):
        return []
    found = list(_by_single_terms(design, outcome, is_sample)) if design.intercept else []
    if not seeks_combinations or design.residual_df < 1 or any(one.kind == "threshold" for one in found):
        return found

    # The rows of a separated level drop out of the fit, and the others may be separated in turn.
    rows = _rows_outside_levels(design, found)
    combination = _by_combination(design, outcome, rows) if len(rows) else None
    if combination is None or (is_sample and combination.rows < design.rows):  # a sample has some by chance
        return found
    return [*found, combination]


def _overlaps_on_some_rows(design: TermDesign, outcome: Outcome) -> bool:
    """If rows that give the design its full rank are not separated, further rows cannot make them so."""
    size = SCREENED_ROWS + SCREENED_ROWS_PER_COLUMN * len(design.names)
    if design.rows < 2 * size:
        return False
    rows = np.random.default_rng(0).choice(design.rows, size, replace=False)
    x = np.column_stack([np.ones(size), standardize(design.matrix[rows])])
    if len(independent_columns(x)) < x.shape[1]:
        return False
    return _is_finite(x, regression.fit(x, outcome.rows(rows)))


def _is_finite(x: Floats, fit: RegressionFit) -> bool:
    """Whether the fit has reached a maximum, and is not merely where the likelihood has stopped rising noticeably."""
    next_step = solve(fit.information, fit.likelihood.residuals @ x)
    return bool(np.abs(x @ next_step).max() < SETTLED_STEP)


def _by_single_terms(design: TermDesign, outcome: Outcome, is_sample: bool) -> Iterator[Separation]:
    """A term whose lower term separates is left out, since it has the same cause."""
    is_binomial = outcome.family == "binomial"
    has_event = (outcome.y if outcome.event is None else outcome.event) > 0
    has_non_event = outcome.y < 1 if is_binomial else np.ones(design.rows, bool)
    separating: set[ModelTerm] = set()
    for term in sorted(design.terms, key=lambda one: len(design.lower_terms[one.name])):
        if not separating.isdisjoint(design.lower_terms[term.name]):
            continue
        found = None
        cells = design.cells(term)
        if cells is not None:
            found = _by_levels(term, cells, (has_event, has_non_event), LEAST_EXPECTED_IN_SAMPLE if is_sample else 0)
        elif len(term.positions) == 1 and is_binomial:
            found = _by_threshold(term, design.matrix[:, term.positions[0]], has_event, has_non_event)
        if found:
            separating.add(term)
            yield found


def _by_levels(term: ModelTerm, cells: Indices, classes: tuple[Mask, Mask], least_expected: int) -> Separation | None:
    sizes = np.bincount(cells)
    lacks_a_class = np.zeros(len(sizes), bool)
    for has_class in classes:
        is_large_enough = sizes * has_class.mean() >= least_expected
        lacks_a_class |= is_large_enough & (np.bincount(cells, has_class) == 0)
    separated = np.flatnonzero(lacks_a_class)
    if len(sizes) < 2 or not len(separated):
        return None
    first_rows = np.unique(cells, return_index=True)[1][separated]
    examples = first_rows[np.lexsort((first_rows, -sizes[separated]))]
    return Separation("level", (term,), int(sizes[separated].sum()), tuple(examples.tolist()), len(sizes))


def _by_threshold(term: ModelTerm, values: Floats, has_event: Mask, has_non_event: Mask) -> Separation | None:
    for below, above in ((has_event, has_non_event), (has_non_event, has_event)):
        highest, lowest = values[below].max(), values[above].min()
        if highest <= lowest:
            at_threshold = np.count_nonzero(values == highest) if highest == lowest else 0
            return Separation("threshold", (term,), len(values) - int(at_threshold))
    return None


def _rows_outside_levels(design: TermDesign, separations: list[Separation]) -> Indices:
    is_outside = np.ones(design.rows, bool)
    for separation in separations:
        cells = design.cells(separation.terms[0])
        assert cells is not None
        is_outside &= ~np.isin(cells, cells[list(separation.examples)])
    return np.flatnonzero(is_outside)


def _by_combination(design: TermDesign, outcome: Outcome, rows: Indices) -> Separation | None:
    x = design.matrix if len(rows) == design.rows else design.matrix[rows]
    outcome, constants = outcome.rows(rows), int(design.intercept)
    x = np.column_stack([np.ones(len(x)), standardize(x)]) if design.intercept else x / (x.std() or 1.0)
    independent = independent_columns(x)
    x = x[:, independent]
    if len(independent) == constants:
        return None
    fit = regression.fit(x, outcome)
    if _is_finite(x, fit):
        return None

    # A row with a proportion between 0 and 1 has both classes, so it is in both parts.
    signed = np.vstack([x[outcome.y > 0], -x[outcome.y < 1]])
    margins = signed @ fit.coefficients
    direction = _separating_direction(signed, margins, design.intercept)
    if direction is None:
        return None
    sizes = np.abs(direction[constants:])
    used = set((independent[constants:][sizes > TOLERANCE * sizes.max()] - constants).tolist())
    terms = tuple(term for term in design.terms if not used.isdisjoint(term.positions))
    is_complete = (margins > 0).all()
    separated_rows = len(rows) if is_complete else int(np.count_nonzero(signed @ direction > TOLERANCE))
    return Separation("combination", terms, separated_rows)


def _separating_direction(signed: Floats, margins: Floats, has_intercept: bool) -> Floats | None:
    """Coefficients along which no row's fit gets worse and some row's gets better, scaled to at most 1.

    `signed` has the rows of events, and the negated rows of non-events. Of such directions the linear program takes the
    one with the least L1 norm, which names few terms. It starts from the rows that the fit predicts worst, and adds
    those that its solution violates.
    """
    from scipy.optimize import linprog

    costs = np.ones(signed.shape[1])
    if has_intercept:
        costs[0] = TOLERANCE
    total_gain = signed.sum(axis=0) / np.sqrt(len(signed))  # at least 1, which rules out the direction of zeros
    active = np.argsort(margins)[:FIRST_CONSTRAINTS]
    while True:
        constraints = -np.vstack([signed[active], total_gain])
        bounds = np.append(np.zeros(len(active)), -1)
        # The variables are the positive and the negative part of each coefficient.
        solution = linprog(np.tile(costs, 2), A_ub=np.hstack([constraints, -constraints]), b_ub=bounds)
        if not solution.success:
            return None
        positive, negative = solution.x.reshape(2, -1)
        direction: Floats = (positive - negative) / np.abs(positive - negative).max()
        gains = signed @ direction
        violated = np.setdiff1d(np.flatnonzero(gains < -TOLERANCE), active)
        if not len(violated):
            return direction
        worst_first = violated[np.argsort(gains[violated])]
        active = np.append(active, worst_first[:FIRST_CONSTRAINTS])
