"""The weights, offset and strata of a model's rows, from the columns that have those roles."""

import numpy as np

from colsel_lint.models.events import BadRole
from colsel_lint.models.factors import FactorEvaluator
from colsel_lint.models.variables import Categories, Variables, as_categories, as_numbers, combined_codes
from colsel_lint.plan.formula import parse_formula
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Indices


def role_columns(roles: Roles) -> list[str]:
    """Besides the target and the features, a model needs a value in each of these."""
    return [name for name in (roles.weights, roles.offset, roles.event, *roles.strata) if name]


def weights_of(roles: Roles, variables: Variables) -> Floats | None:
    if roles.weights is None:
        return None
    weights = numbers_for_role(variables, roles.weights, "weights")
    if (weights < 0).any():
        raise BadRole(f"the weights in {roles.weights!r} must not be negative", "weights")
    return weights


def offset_of(roles: Roles, variables: Variables) -> Floats | None:
    """The column, or what the formula's offset() makes of it. The logarithm of zero is not finite."""
    if roles.offset is None:
        return None
    column = numbers_for_role(variables, roles.offset, "offset")
    in_formula = parse_formula(roles.formula).offset if roles.formula else None
    if in_formula is None:
        return column
    return np.asarray(FactorEvaluator().values(in_formula, {roles.offset: column}))


def strata_of(roles: Roles, variables: Variables) -> Indices | None:
    if not roles.strata:
        return None
    return combined_codes([as_categories(variables[name]).codes for name in roles.strata])


def numbers_for_role(variables: Variables, name: str, role: str) -> Floats:
    values = variables[name]
    if isinstance(values, Categories) and not values.numbers:
        raise BadRole(f"{role} needs a column of numbers, and {name!r} holds labels", role)
    return as_numbers(values)
