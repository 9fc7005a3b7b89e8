"""Computes the factors of a formula. It walks their parsed trees, so no text is ever run."""

from typing import Any

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.models.variables import MISSING, Categories, Values, Variables, as_categories, is_known
from colsel_lint.plan.formula import Factor
from colsel_lint.plan.formula_factors import BASES, SCALINGS, Call, Expression, Variable
from colsel_lint.stats.arrays import Floats


class FactorEvaluator:
    """Remembers the centres, scales and knots of the first rows that it sees, and applies them to later ones."""

    def __init__(self) -> None:
        self._states: dict[Call, dict[str, Any]] = {}

    def values(self, factor: Factor, variables: Variables) -> Values:
        """Categories, a number for each row, or the rows × columns of a polynomial or spline."""
        try:
            with np.errstate(all="ignore"):  # the logarithm of a negative number is a missing value
                return self._values(factor.expression, variables)
        except ValueError as error:
            raise InputError(f"cannot compute {factor.name} in the formula: {error}") from None

    def _values(self, expression: Expression, variables: Variables) -> Values:
        match expression:
            case Variable(name):
                return variables[name]
            case Call("C", (argument,)):
                return as_categories(self._values(argument, variables))
            case Call("equal" | "not_equal" as function, (argument, str(label))):
                categories = as_categories(self._values(argument, variables))
                if label not in categories.levels and expression not in self._states:
                    raise ValueError(f"no row has the level {label!r}")
                self._states[expression] = {}
                matches = (categories.positions_in([label]) != MISSING) == (function == "equal")
                return np.where(is_known(categories), matches, np.nan)
            case Call(function, arguments):
                numbers = [self._numbers(argument, variables) for argument in arguments]
                if function in BASES:
                    return _basis(function, numbers[0], dict(expression.options), self._state(expression))
                if function in SCALINGS:
                    return _scaled(function, numbers[0], self._state(expression))
                return _elementwise(function, numbers)
        return np.array(expression, np.float64)

    def _numbers(self, expression: Expression, variables: Variables) -> Floats:
        values = self._values(expression, variables)
        if not isinstance(values, Categories):
            return values
        if not values.numbers:
            raise ValueError("it needs numbers, and the column holds labels")
        return np.array([*values.numbers, np.nan])[values.codes]

    def _state(self, call: Call) -> dict[str, Any]:
        return self._states.setdefault(call, {})


def _elementwise(function: str, arguments: list[Floats]) -> Floats:
    """`function` is one of the parser's own names. A comparison with a missing value is missing too."""
    result = np.asarray(getattr(np, function)(*arguments), np.float64)
    for argument in arguments[:1] if function == "where" else arguments:
        result = np.where(np.isnan(argument), np.nan, result)
    return result


def _scaled(function: str, values: Floats, state: dict[str, Any]) -> Floats:
    if not state:
        known = values[np.isfinite(values)]
        if len(known) < 2:
            raise ValueError("it has fewer than two values")
        state["centre"] = known.mean()
        # R's scale() divides by n − 1, and patsy's standardize() by n.
        state["unit"] = 1.0 if function == "center" else known.std(ddof=int(function == "scale")) or 1.0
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
