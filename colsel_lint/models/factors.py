"""Computes the factors of a formula. It walks their parsed trees, so no text is ever run."""

from typing import Any

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.models.variables import MISSING, Values, Variables, as_categories, as_numbers, is_known
from colsel_lint.plan.formula_factors import BASES, SCALINGS
from colsel_lint.plan.formula_tree import ColumnReference, Expression, Factor, FunctionCall
from colsel_lint.stats.arrays import Floats


class FactorEvaluator:
    """Remembers the centres, scales and knots of the first rows that it sees, and applies them to later ones."""

    def __init__(self) -> None:
        self._states: dict[FunctionCall, dict[str, Any]] = {}

    def values(self, factor: Factor, variables: Variables) -> Values:
        """Categories, a number for each row, or the rows × columns of a polynomial or spline."""
        try:
            with np.errstate(all="ignore"):  # the logarithm of a negative number is a missing value
                return self._values(factor.expression, variables)
        except ValueError as error:
            raise InputError(f"cannot compute {factor.name} in the formula: {error}") from None

    def _values(self, expression: Expression, variables: Variables) -> Values:
        match expression:
            case ColumnReference(name):
                return variables[name]
            case FunctionCall("C", (argument,)):
                return as_categories(self._values(argument, variables))
            case FunctionCall("equal" | "not_equal" as function, (argument, str(label))):
                is_equal = self._has_label(self._values(argument, variables), label, expression)
                return is_equal if function == "equal" else 1 - is_equal
            case FunctionCall(function, arguments):
                numbers = [as_numbers(self._values(argument, variables)) for argument in arguments]
                if function in BASES:
                    return _basis(function, numbers[0], dict(expression.options), self._state(expression))
                if function in SCALINGS:
                    return _scaled(function, numbers[0], self._state(expression))
                return _elementwise(function, numbers)
        return np.array(expression, np.float64)

    def _has_label(self, values: Values, label: str, comparison: FunctionCall) -> Floats:
        """A label that the first rows lack is a typing error. Later rows, such as a fold's, may well lack it."""
        categories, state = as_categories(values), self._state(comparison)
        if not state and label not in categories.levels:
            raise ValueError(f"no row has the level {label!r}")
        state["checked"] = True
        return np.where(is_known(categories), categories.positions_in([label]) != MISSING, np.nan)

    def _state(self, call: FunctionCall) -> dict[str, Any]:
        return self._states.setdefault(call, {})


def _elementwise(function: str, arguments: list[Floats]) -> Floats:
    """`function` is one of the parser's own names. A comparison with a missing value is missing too."""
    result = np.asarray(getattr(np, function)(*arguments), np.float64)
    if function == "where":
        arguments = arguments[:1]  # the branch that is not taken may be missing
    for argument in arguments:
        result = np.where(np.isnan(argument), np.nan, result)
    return result


def _scaled(function: str, values: Floats, state: dict[str, Any]) -> Floats:
    if not state:
        known = values[np.isfinite(values)]
        if len(known) < 2:
            raise ValueError("it has fewer than two values")
        state["centre"] = known.mean()
        state["unit"] = 1.0
        if function != "center" and known.std():
            # R's scale() divides the squares by n − 1, and patsy's standardize() by n.
            state["unit"] = known.std(ddof=1 if function == "scale" else 0)
    scaled: Floats = (values - state["centre"]) / state["unit"]
    return scaled


def _basis(function: str, values: Floats, options: dict[str, Any], state: dict[str, Any]) -> Floats:
    """A polynomial or spline basis from formulaic's functions, which match those of patsy and R."""
    from formulaic.transforms import TRANSFORMS

    transforms: dict[str, Any] = TRANSFORMS
    known = np.isfinite(values)
    x = values[known]
    if not state and len(np.unique(x)) <= options.get("degree", 1):
        raise ValueError("the column has too few distinct values")
    if function == "poly":
        columns = np.asarray(transforms["poly"](x, **options, _state=state))
    elif function == "ns":
        # R's ns() spans the same natural splines as cr(), less the constant, with knots at quantiles of all values.
        if not state:
            quantiles = np.quantile(x, np.linspace(0, 1, options.get("df", 1) + 1)[1:-1])
            state["inner_knots"] = list(options.get("knots", quantiles))
        columns = _stacked(transforms["cr"](x, knots=state["inner_knots"], _state=state))[:, 1:]
    else:
        columns = _stacked(transforms[function](x, **options, extrapolation="extend", _state=state))
    basis = np.full((len(values), columns.shape[1]), np.nan)
    basis[known] = columns
    return basis


def _stacked(columns: dict[int, Floats]) -> Floats:
    return np.column_stack(list(columns.values()))
