"""Builds the model that a plan declares, on the rows of its table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.models.design import Coding, learn_coding, response
from colsel_lint.models.events import BadRole, event_indicator, is_coded_one_and_two, positive_class
from colsel_lint.models.model import Model
from colsel_lint.models.terms import ModelTerm, TermDesign, parts_of
from colsel_lint.models.variables import MISSING, Categories, Values, Variables, is_known, read_variables, variables_of
from colsel_lint.plan.formula import Formula
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Integers, Mask
from colsel_lint.stats.regression import Family, Outcome
from colsel_lint.table.table import Table, draw_rows
from colsel_lint.words import count

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 25_000_000  # of a design matrix, which a fit holds about five times: 1 GB
# A category is absorbed from this many levels, and from fewer where its dummies would take much of that memory.
MOST_EXPANDED_LEVELS, FEWEST_ABSORBED_LEVELS = 200, 30
MOST_COX_LEVELS = 1_000  # a Cox model cannot be fitted with absorbed terms, so it expands far more
LARGEST_SIZE = 1e50  # of a column's values; a fit squares products of them, and floats end near 1e308

FAMILIES: Mapping[str, tuple[Family, str]] = {
    "ols": ("gaussian", "least squares"),
    "logistic": ("binomial", "logistic regression"),
    "poisson": ("poisson", "Poisson regression"),
    "negative_binomial": ("negative_binomial", "negative binomial regression"),
    "gamma": ("gamma", "gamma regression"),
    "cox": ("cox", "Cox regression"),
}


class OutOfRange(InputError):
    """A column's values would overflow in a fit."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    formula: Formula
    roles: Roles
    method: str  # a key of FAMILIES
    most_rows: int | None = None
    fills_missing: bool = False  # a step imputes the numbers
    encodings: Mapping[str, str] = field(default_factory=dict)  # the method of the step that encodes each column
    encode: Callable[[pd.DataFrame], pd.DataFrame] | None = None  # fits those steps to a frame, and applies them


def declared_model(table: Table, declaration: Declaration) -> Model | None:
    """None if no row is complete. A table too large to fit in memory is sampled."""
    formula, roles = declaration.formula, declaration.roles
    rows = _rows(table, declaration.most_rows or MOST_CELLS // (len(formula.columns) + 1))
    variables = _variables(table, declaration, rows)
    absorb_from = int(np.clip(MOST_CELLS / 4 / len(rows), FEWEST_ABSORBED_LEVELS, MOST_EXPANDED_LEVELS))
    if declaration.method == "cox":
        absorb_from = MOST_COX_LEVELS
    coding = learn_coding(formula, variables, _usable(declaration, variables), absorb_from)
    if len(rows) * len(coding.names) > MOST_CELLS:
        some = np.sort(np.random.default_rng(0).choice(len(rows), MOST_CELLS // len(coding.names), replace=False))
        rows, variables = rows[some], {name: values[some] for name, values in variables.items()}
        coding = learn_coding(formula, variables, _usable(declaration, variables), absorb_from)

    matrix = coding.matrix(variables)
    complete = _usable(declaration, variables) & is_known(matrix)
    if not complete.any():
        return None
    y = response(formula, variables)[complete] if formula.target else None
    _refuse_extreme_sizes(table, [*formula.columns, formula.target])
    if not complete.all():
        matrix, variables = matrix[complete], {name: values[complete] for name, values in variables.items()}
    design = _design(coding, matrix, variables, has_baseline=declaration.method == "cox")
    weights = _numbers(variables, roles, "weights")
    outcome = None if y is None else _outcome(declaration, y, variables)
    limits = list(_row_limits(table, len(rows), design.rows))
    if roles.event and roles.positive is None and is_coded_one_and_two(variables[roles.event]):
        limits.append(f"As in R, {roles.event} = 2 is taken for the event. If 1 is the event, set positive = 1")
    if declaration.method == "cox" and design.absorbed:
        outcome = None
        limits.append("A Cox model with so many levels was not fitted, so its VIFs are those of least squares")
    return Model(
        name=FAMILIES[declaration.method if outcome else "ols"][1],
        given=design,
        outcome=outcome,
        weights=np.ones(design.rows) if weights is None else weights,
        row_numbers=rows[complete],
        is_sample=len(rows) < table.rows,
        encodings=declaration.encodings,
        preferred={*roles.keep, *roles.force},
        limits=tuple(limits),
    )


def _refuse_extreme_sizes(table: Table, names: Sequence[str]) -> None:
    for name in filter(None, names):
        column = table.columns[name]
        size = max(abs(column.low), abs(column.high))
        if column.kind == "numeric" and size and not 1 / LARGEST_SIZE < size < LARGEST_SIZE:
            raise OutOfRange(f"the values of {name} are too large or too small to fit a model to; change their unit")


def _rows(table: Table, most: int) -> Integers:
    return table.row_numbers() if table.rows <= most else np.sort(draw_rows(table.rows, most, table.passes.chosen))


def _row_limits(table: Table, read: int, complete: int) -> Iterator[str]:
    if read < table.rows:
        yield f"The model's terms were judged on a random sample of {count(read, 'row')}"
    if complete < read:
        yield f"The model leaves out {read - complete:,} of {count(read, 'row')} for a missing or infinite value"


def _variables(table: Table, declaration: Declaration, rows: Integers) -> Variables:
    formula, roles = declaration.formula, declaration.roles
    names = [*formula.columns, *filter(None, (formula.target, roles.weights, roles.offset, roles.event))]
    variables = read_variables(table, names, rows if len(rows) < table.rows else None)
    if declaration.encode:
        frame = table.frame([*formula.columns, formula.target], max_rows=len(rows))
        labelled = frame[frame[formula.target].notna()]
        variables |= variables_of(declaration.encode(labelled).reindex(frame.index), declaration.encodings)
    for name in formula.columns:
        values = variables[name]
        if not table.columns[name].missing or name in declaration.encodings:
            continue
        if isinstance(values, Categories):
            # statsmodels leaves such rows out of a formula's model; a pipeline's one-hot encoder gives them a level.
            variables[name] = values if roles.formula else _with_missing_level(values)
        elif declaration.fills_missing and is_known(values).any():
            variables[name] = np.where(is_known(values), values, np.nanmedian(values))
    return variables


def _with_missing_level(values: Categories) -> Categories:
    return Categories(np.where(values.codes == MISSING, len(values.levels), values.codes), (*values.levels, ""))


def _usable(declaration: Declaration, variables: Variables) -> Mask:
    """The rows that have a target, an offset and an event, and a weight above zero."""
    formula, roles = declaration.formula, declaration.roles
    needed: list[Values] = [variables[name] for name in (roles.weights, roles.offset, roles.event) if name]
    if formula.target:
        needed.append(response(formula, variables))
    usable = np.ones(len(next(iter(variables.values()))), bool)
    for values in needed:
        usable &= is_known(values)
    if (weights := _numbers(variables, roles, "weights")) is not None:
        if (weights < 0).any():
            raise BadRole(f"the weights in {roles.weights!r} must not be negative", "weights")
        usable &= weights > 0
    return usable


def _numbers(variables: Variables, roles: Roles, key: str) -> Floats | None:
    name = getattr(roles, key)
    if name is None:
        return None
    values = variables[name]
    if not isinstance(values, Categories):
        return values
    if not values.numbers:
        raise BadRole(f"{key} needs a column of numbers, and {name!r} holds labels", key)
    return np.array([*values.numbers, np.nan])[values.codes]


def _design(coding: Coding, matrix: Floats, variables: Variables, has_baseline: bool) -> TermDesign:
    first = int(coding.intercept)
    terms = tuple(
        ModelTerm(
            name=term.name,
            columns=term.columns,
            places=tuple(place - first for place in coding.terms.get(term.name, ())),
            parts=frozenset(part for factor in term.factors for part in parts_of(factor.expression)),
            column=term.factors[0].column if len(term.factors) == 1 else None,
            absorbed_cells=coding.cells(term, variables) if term in coding.absorbed else None,
        )
        for term in coding.formula.terms
    )
    design = TermDesign(matrix=matrix[:, first:], names=tuple(coding.names[first:]), terms=terms, intercept=bool(first))
    # The baseline hazard of a Cox model takes the place of an intercept.
    return replace(design.with_intercept(), intercept=True) if has_baseline else design


def _outcome(declaration: Declaration, y: Floats, variables: Variables) -> Outcome | None:
    """None for a target that does not vary, or that has more than two classes."""
    roles, method, target = declaration.roles, declaration.method, declaration.formula.target
    values, distinct = variables[target], np.unique(y)
    has_classes = isinstance(values, Categories) and declaration.formula.response.column is not None
    if method in ("poisson", "negative_binomial", "gamma", "cox"):
        if isinstance(values, Categories) and has_classes:
            y = np.asarray(_numbers(variables, roles, "target"))
        if method != "cox" and (y.min() < 0 or (method == "gamma" and y.min() == 0)):
            bound = "above zero" if method == "gamma" else "zero or more"
            raise BadRole(f"{FAMILIES[method][1]} needs a target that is {bound}, and {target!r} is not", "model")
    elif len(distinct) == 2 and (has_classes or method == "logistic"):
        y = positive_class(values if has_classes else y, target, roles.positive)
    elif has_classes or (method == "logistic" and not 0 <= y.min() <= y.max() <= 1):
        return None
    if len(distinct) < 2:
        return None
    weights, offset = _numbers(variables, roles, "weights"), _numbers(variables, roles, "offset")
    event = None
    if method == "cox":
        event = event_indicator(variables[roles.event], roles.event, roles.positive) if roles.event else np.ones(len(y))
    return Outcome(y, FAMILIES[method][0], weights, offset, event)
