"""Finds the terms that predict an outcome perfectly, so that no finite coefficient maximises the likelihood."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from colsel_lint.models.terms import ModelTerm
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.regression import Outcome, fit, independent_columns, solve, standardize
from colsel_lint.stats.regression_families import Expansion

if TYPE_CHECKING:
    from colsel_lint.models.model import Model

# Under separation some fitted probability goes to 0 or 1. No link passes 0.999 before its predictor passes 1.9.
LEAST_SEPARATED_PREDICTOR = 1.9
SETTLED_STEP = 0.1  # a Newton step moves separated rows by about 1 for ever, and other rows by nearly 0
SCREENED_ROWS, SCREENED_ROWS_PER_COLUMN = 2_000, 40  # so many rows overlap in nearly any model that is not separated
# In a sample, a level must be large enough to expect this many rows of the class that it lacks: a 1 in 20,000 chance.
LEAST_EXPECTED_IN_SAMPLE = 10
FIRST_CONSTRAINTS = 2_000  # rows that the linear program starts from, and that each later round may add
TOLERANCE = 1e-6  # of the solver's solution, in standardised units


@dataclass(frozen=True)
class Separation:
    kind: Literal["level", "threshold", "combination"]
    terms: tuple[ModelTerm, ...]
    rows: int  # that are predicted perfectly
    examples: tuple[int, ...] = ()  # for "level": the position of one row of each such level, largest level first
    levels: int = 0  # that the term has in all


def find_separation(model: Model) -> list[Separation]:
    """For counts and survival times, only levels without a single event are sought."""
    outcome = model.outcome
    if outcome is None or outcome.family not in ("binomial", "poisson", "negative_binomial", "cox"):
        return []
    if outcome.family == "binomial" and not model.design.absorbed and _overlaps_on_some_rows(model, outcome):
        return []
    found = list(_by_single_terms(model, outcome)) if model.design.intercept else []
    if found or outcome.family != "binomial" or model.design.absorbed or model.spare_rows < 1:
        return found
    combination = None if _has_estimate(model, outcome) else _by_combination(model, outcome)
    if combination is None or (model.is_sample and combination.rows < model.design.rows):
        return []  # a few rows of a sample are separated by chance
    return [combination]


def _overlaps_on_some_rows(model: Model, outcome: Outcome) -> bool:
    """If rows that give the design its full rank are not separated, further rows cannot make them so."""
    design = model.design
    size = SCREENED_ROWS + SCREENED_ROWS_PER_COLUMN * len(design.names)
    if design.rows < 2 * size:
        return False
    rows = np.random.default_rng(0).choice(design.rows, size, replace=False)
    columns = np.column_stack([np.ones(size), standardize(design.matrix[rows])])
    if len(independent_columns(columns)) < columns.shape[1]:
        return False
    some = outcome.rows(rows)
    return _is_settled(columns, fit(columns, some).expansion)


def _is_settled(columns: Floats, expansion: Expansion) -> bool:
    step = solve(columns.T @ expansion.curvature(columns), expansion.residuals @ columns)
    return bool(np.abs(columns @ step).max() < SETTLED_STEP)


def _by_single_terms(model: Model, outcome: Outcome) -> Iterator[Separation]:
    design = model.design
    has_event = (outcome.y if outcome.event is None else outcome.event) > 0
    has_other = outcome.y < 1 if outcome.family == "binomial" else np.ones(design.rows, bool)
    separating: set[ModelTerm] = set()
    for term in sorted(design.terms, key=lambda one: len(design.lower_terms[one.name])):
        if not separating.isdisjoint(design.lower_terms[term.name]):
            continue
        found = None
        if (cells := design.cells(term)) is not None:
            found = _by_levels(term, cells, has_event, has_other, LEAST_EXPECTED_IN_SAMPLE if model.is_sample else 0)
        elif len(term.places) == 1 and outcome.family == "binomial":
            found = _by_threshold(term, design.matrix[:, term.places[0]], has_event, has_other)
        if found:
            separating.add(term)
            yield found


def _by_levels(
    term: ModelTerm, cells: Indices, has_event: Mask, has_other: Mask, least_expected: int
) -> Separation | None:
    sizes = np.bincount(cells)
    lacks = [(np.bincount(cells, has) == 0) & (sizes * has.mean() >= least_expected) for has in (has_event, has_other)]
    pure = np.flatnonzero(lacks[0] | lacks[1])
    if len(sizes) < 2 or not len(pure):
        return None
    first_rows = np.unique(cells, return_index=True)[1]
    examples = first_rows[pure[np.lexsort((first_rows[pure], -sizes[pure]))]]
    return Separation("level", (term,), int(sizes[pure].sum()), tuple(examples.tolist()), len(sizes))


def _by_threshold(term: ModelTerm, values: Floats, has_event: Mask, has_other: Mask) -> Separation | None:
    for lower, upper in ((has_event, has_other), (has_other, has_event)):
        highest, lowest = values[lower].max(), values[upper].min()
        if highest <= lowest:
            tied = np.count_nonzero(values == highest) if highest == lowest else 0
            return Separation("threshold", (term,), len(values) - int(tied))
    return None


def _has_estimate(model: Model, outcome: Outcome) -> bool:
    """Whether the fit shows that a finite maximum exists, which spares the linear program."""
    if np.abs(model.predictor).max() < LEAST_SEPARATED_PREDICTOR:
        return True
    return _is_settled(model.with_constant(model.orthonormal[0]), outcome.expand(model.likeliest_predictor))


def _by_combination(model: Model, outcome: Outcome) -> Separation | None:
    """Seeks a direction in which no row's fit gets worse and some row's gets better (Albert and Anderson, 1984).

    Of such directions it takes the one with the least L1 norm, which names few terms.
    """
    from scipy.optimize import linprog

    columns = model.design.matrix[:, model.estimable]
    columns = model.with_constant(standardize(columns) if model.design.intercept else columns / columns.std())
    # A row with a proportion between 0 and 1 has both classes, so it is in both lists.
    events, others = np.flatnonzero(outcome.y > 0), np.flatnonzero(outcome.y < 1)
    signed = np.vstack([columns[events], -columns[others]])
    margins = np.concatenate([model.likeliest_predictor[events], -model.likeliest_predictor[others]])
    costs = np.ones(signed.shape[1])
    costs[: model.design.intercept] = TOLERANCE
    active = np.argsort(margins)[:FIRST_CONSTRAINTS]
    while True:
        constraints = -np.vstack([signed[active], signed.sum(axis=0) / np.sqrt(len(signed))])
        bounds = np.append(np.zeros(len(active)), -1)
        solution = linprog(np.tile(costs, 2), A_ub=np.hstack([constraints, -constraints]), b_ub=bounds)
        if not solution.success:
            return None
        direction = np.subtract(*solution.x.reshape(2, -1))
        gains = signed @ direction / np.abs(direction).max()
        violated = np.setdiff1d(np.flatnonzero(gains < -TOLERANCE), active)
        if not len(violated):
            break
        active = np.append(active, violated[np.argsort(gains[violated])[:FIRST_CONSTRAINTS]])
    slopes = np.abs(direction[int(model.design.intercept) :])
    used = {place for place, slope in zip(model.estimable, slopes, strict=True) if slope > TOLERANCE * slopes.max()}
    terms = tuple(term for term in model.design.terms if not used.isdisjoint(term.places))
    rows = model.design.rows if (margins > 0).all() else int(np.count_nonzero(gains > TOLERANCE))
    return Separation("combination", terms, rows)
