"""Builds the model that a plan declares, on the rows of its table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.models.design import Coding, learn_coding, response
from colsel_lint.models.events import BadRole, event_indicator, is_coded_one_and_two, positive_class
from colsel_lint.models.model import Model
from colsel_lint.models.row_roles import numbers_for_role, offset_of, role_columns, strata_of, weights_of
from colsel_lint.models.term_design import ModelTerm, TermDesign, variables_in
from colsel_lint.models.variables import MISSING, Categories, Variables, is_known, read_variables, variables_of
from colsel_lint.plan.formula import Formula
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask
from colsel_lint.stats.regression import Family, Outcome
from colsel_lint.table.table import Table, draw_rows
from colsel_lint.words import count, listing

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 25_000_000  # of a design matrix, which a fit holds about five times: 1 GB
# A category is absorbed from the larger number of levels. On many rows it is absorbed from fewer, down to the smaller
# number, so that its dummies take at most a share of that memory.
MOST_EXPANDED_LEVELS, FEWEST_ABSORBED_LEVELS = 200, 30
DUMMIES_SHARE = 0.25
MOST_COX_LEVELS = 1_000  # a Cox model cannot be fitted with absorbed terms, so it expands far more
LARGEST_SIZE = 1e50  # of a column's values; a fit squares products of them, and floats end near 1e308

# By the short name of a plan's model.
FAMILIES: Mapping[str, Family] = {
    "ols": "gaussian",
    "logistic": "binomial",
    "poisson": "poisson",
    "negative_binomial": "negative_binomial",
    "gamma": "gamma",
    "cox": "cox",
}
MODEL_NAMES: Mapping[Family, str] = {
    "gaussian": "least squares",
    "binomial": "logistic regression",
    "multinomial": "multinomial logistic regression",
    "poisson": "Poisson regression",
    "negative_binomial": "negative binomial regression",
    "gamma": "gamma regression",
    "cox": "Cox regression",
}


class OutOfRange(InputError):
    """A column's values would overflow in a fit."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    formula: Formula
    roles: Roles
    family: Family
    most_rows: int | None = None
    fills_missing: bool = False  # a step imputes the numbers
    encodings: Mapping[str, str] = field(default_factory=dict)  # the method of the step that encodes each column
    encode: Callable[[pd.DataFrame], pd.DataFrame] | None = None  # fits those steps to a frame, and applies them


def declared_model(table: Table, declaration: Declaration) -> Model | None:
    """None if no row is complete. A table whose design would not fit in memory is sampled."""
    formula, roles = declaration.formula, declaration.roles
    rows, variables, coding = _rows_and_coding(table, declaration)
    sampled = len(rows)
    matrix = coding.matrix(variables)
    is_complete = _usable(declaration, variables) & is_known(matrix)
    if not is_complete.any():
        return None
    y = response(formula, variables)[is_complete] if formula.target else None
    offset = offset_of(roles, variables)
    _refuse_extreme_sizes(table, formula)
    if not is_complete.all():
        rows, matrix, variables = rows[is_complete], matrix[is_complete], _take(variables, is_complete)
        offset = None if offset is None else offset[is_complete]

    design = _design(coding, matrix, variables, strata_of(roles, variables))
    outcome = None if y is None else _outcome(declaration, y, offset, variables)
    limits = [*_row_limits(table, sampled, len(rows)), *_reading_limits(table, declaration, variables)]
    if declaration.family == "cox" and design.absorbed:
        outcome = None
        limits.append(
            "A Cox model with so many levels was not fitted, so its VIFs are those of least squares; "
            "put such a category in strata()"
        )
    weights = weights_of(roles, variables)
    return Model(
        name=MODEL_NAMES[outcome.family if outcome else "gaussian"],
        original=design,
        outcome=outcome,
        weights=np.ones(design.rows) if weights is None else weights,
        row_numbers=rows,
        is_sample=sampled < table.rows,
        encodings=declaration.encodings,
        preferred={*roles.keep, *roles.force},
        limits=tuple(limits),
    )


def _rows_and_coding(table: Table, declaration: Declaration) -> tuple[Integers, Variables, Coding]:
    """The width of the design is known only once the levels are, so the rows may be sampled twice."""
    formula = declaration.formula
    most_rows = declaration.most_rows or MOST_CELLS // (len(formula.columns) + 1)
    if table.rows <= most_rows:
        rows = table.row_numbers()
    else:
        rows = np.sort(draw_rows(table.rows, most_rows, table.passes.chosen))
    variables = _variables(table, declaration, rows)

    absorb_from = int(np.clip(DUMMIES_SHARE * MOST_CELLS / len(rows), FEWEST_ABSORBED_LEVELS, MOST_EXPANDED_LEVELS))
    if declaration.family == "cox":
        absorb_from = MOST_COX_LEVELS
        formula = replace(formula, intercept=True)  # the baseline hazard acts as one, whatever the formula says
    coding = learn_coding(formula, variables, _usable(declaration, variables), absorb_from)
    if len(rows) * len(coding.names) > MOST_CELLS:
        fewer = np.sort(np.random.default_rng(0).choice(len(rows), MOST_CELLS // len(coding.names), replace=False))
        rows, variables = rows[fewer], _take(variables, fewer)
        coding = learn_coding(formula, variables, _usable(declaration, variables), absorb_from)
    return rows, variables, coding


def _take(variables: Variables, rows: Mask | Indices) -> Variables:
    return {name: values[rows] for name, values in variables.items()}


def _refuse_extreme_sizes(table: Table, formula: Formula) -> None:
    for name in filter(None, [*formula.columns, formula.target]):
        column = table.columns[name]
        size = max(abs(column.low), abs(column.high))
        if column.kind == "numeric" and size and not 1 / LARGEST_SIZE < size < LARGEST_SIZE:
            raise OutOfRange(f"the values of {name} are too large or too small to fit a model to; change their unit")


def _row_limits(table: Table, sampled: int, complete: int) -> Iterator[str]:
    if sampled < table.rows:
        yield f"The model's terms were judged on a random sample of {count(sampled, 'row')}"
    if complete < sampled:
        yield f"The model leaves out {sampled - complete:,} of {count(sampled, 'row')} for a missing or infinite value"


def _reading_limits(table: Table, declaration: Declaration, variables: Variables) -> Iterator[str]:
    """Where the user's own software may read a column in another way."""
    roles = declaration.roles
    if roles.event and roles.positive is None and is_coded_one_and_two(variables[roles.event]):
        yield f"As in R, {roles.event} = 2 is taken for the event. If 1 is the event, set positive = 1"
    mixed = [name for name in declaration.formula.columns if table.columns[name].stray]
    if mixed and roles.formula:
        yield (
            f"The text among the numbers of {listing(mixed)} counts as missing. "
            f"R and statsmodels would make such a column a category; for that, write C({mixed[0]})"
        )


def _variables(table: Table, declaration: Declaration, rows: Integers) -> Variables:
    formula, roles = declaration.formula, declaration.roles
    names = [*formula.columns, *filter(None, [formula.target]), *role_columns(roles)]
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
    """The rows that have a value for the target and for each other role, and a weight above zero."""
    formula, roles = declaration.formula, declaration.roles
    usable = np.ones(len(variables[formula.columns[0]]), bool)
    for name in role_columns(roles):
        usable &= is_known(variables[name])
    if formula.target:
        usable &= is_known(response(formula, variables))
    weights, offset = weights_of(roles, variables), offset_of(roles, variables)
    if weights is not None:
        usable &= weights > 0
    if offset is not None:
        usable &= is_known(offset)
    return usable


def _design(coding: Coding, matrix: Floats, variables: Variables, strata: Indices | None) -> TermDesign:
    constants = int(coding.intercept)
    terms = tuple(
        ModelTerm(
            **vars(coding.term_name(term)),
            positions=tuple(position - constants for position in coding.terms.get(term.name, ())),
            variables=frozenset(name for factor in term.factors for name in variables_in(factor.expression)),
            absorbed_cells=coding.cells(term, variables) if term in coding.absorbed else None,
        )
        for term in coding.formula.terms
    )
    names = tuple(coding.names[constants:])
    return TermDesign(matrix=matrix[:, constants:], names=names, terms=terms, intercept=coding.intercept, strata=strata)


def _outcome(declaration: Declaration, y: Floats, offset: Floats | None, variables: Variables) -> Outcome | None:
    """None for a target that does not vary, or that has more than two classes."""
    roles, family = declaration.roles, declaration.family
    if family in ("gaussian", "binomial"):
        target = _numbers_or_classes(declaration, y, variables)
    else:
        target = _counts_or_times(declaration, y, variables)
    if target is None or (family != "cox" and np.ptp(target) == 0):
        return None
    event = None
    if family == "cox":
        event = event_indicator(variables[roles.event], roles.event, roles.positive) if roles.event else np.ones(len(y))
    return Outcome(target, family, weights_of(roles, variables), offset, event, strata_of(roles, variables))


def _is_categorical(formula: Formula, variables: Variables) -> bool:
    """Whether the response is a column of categories, so that its values are only their codes."""
    return formula.response.column is not None and isinstance(variables[formula.target], Categories)


def _numbers_or_classes(declaration: Declaration, y: Floats, variables: Variables) -> Floats | None:
    """For least squares or a logistic model. Two classes become 0 and 1."""
    target, positive = declaration.formula.target, declaration.roles.positive
    has_two_values = len(np.unique(y)) == 2
    if _is_categorical(declaration.formula, variables):
        return positive_class(variables[target], target, positive) if has_two_values else None
    if declaration.family == "gaussian":
        return y
    if has_two_values:
        return positive_class(y, target, positive)
    are_proportions = y.min() >= 0 and y.max() <= 1
    return y if are_proportions else None


def _counts_or_times(declaration: Declaration, y: Floats, variables: Variables) -> Floats:
    family, target = declaration.family, declaration.formula.target
    if _is_categorical(declaration.formula, variables):
        y = numbers_for_role(variables, target, "target")
    if family == "gamma" and y.min() <= 0:
        raise BadRole(f"{MODEL_NAMES[family]} needs a target that is above zero, and {target!r} is not", "model")
    if family != "cox" and y.min() < 0:
        raise BadRole(f"{MODEL_NAMES[family]} needs a target that is zero or more, and {target!r} is not", "model")
    return y
