"""Other forms of one equation: with a shared factor taken out, or solved for another of its columns.

Each form is given as its terms. Their coefficients are fitted afresh.
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import mul

from colsel_lint.relations.equation import Equation, added, scaled
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.stats.snapping import rounded

Powers = dict[Expr, float]  # a product: each factor with its power

ONE = constant(1)
LARGEST_EXPONENT = 30  # of ten, for a constant that is taken out of a power
KEPT_DIGITS = 12  # of a constant that comes from arithmetic on others

_POWERS = {"square": 2, "cube": 3, "sqrt": 0.5}
# For each operation, its first argument and then its second, from the result and the other argument.
_INVERSES: dict[str, tuple[Callable[..., Expr], ...]] = {
    "+": (lambda result, other: result - other, lambda result, other: result - other),
    "-": (lambda result, other: result + other, lambda result, other: other - result),
    "*": (lambda result, other: result / other, lambda result, other: result / other),
    "/": (lambda result, other: result * other, lambda result, other: other / result),
    "^": (lambda result, power: result ** (1 / power.value),),
    "negative": (lambda result: apply("negative", result),),
    "square": (lambda result: result**0.5,),
    "cube": (lambda result: result ** (1 / 3),),
    "sqrt": (lambda result: result**2,),
    "log": (lambda result: apply("exp", result),),
    "exp": (lambda result: apply("log", result),),
}


def factored(equation: Equation) -> list[Expr] | None:
    """a / d + b / d as (a + b) / d. None if the terms share no factor."""
    parts = [_factors(term) for term in equation.terms]
    shared = {}
    for base in parts[0][1]:
        powers = [own.get(base, 0) for _, own in parts]
        if min(powers) > 0 or max(powers) < 0:
            shared[base] = min(powers, key=abs)
    if len(parts) == 1 or len(equation.sources) == 1 or not shared:
        return None
    rests = [
        (coefficient * size, _product(_multiplied(own, shared, -1)))
        for coefficient, (size, own) in zip(equation.coefficients, parts, strict=True)
    ]
    return [_product(_multiplied(shared, {_sum(rests)[1]: 1}, 1))]


def solved_for(equation: Equation, name: str, left: Expr) -> list[Expr] | None:
    """The terms that give the column `name`. `left` is the equation's left side as a term.

    None unless the column occurs once, under operations that can be inverted.
    """
    side, result = equation.right, left
    while side.op not in ("column", "flag", "days"):
        places = [place for place, arg in enumerate(side.args) if name in arg.columns]
        if len(places) != 1 or places[0] >= len(_INVERSES.get(side.op, ())):
            return None
        (place,) = places
        result = _INVERSES[side.op][place](result, *side.args[:place], *side.args[place + 1 :])
        side = side.args[place]
    return sorted({term for _, term in _summands(result) if term != ONE}, key=_reading_order)


def _summands(expression: Expr) -> list[tuple[float, Expr]]:
    """The coefficient and the simplified term of each summand. A constant is a multiple of the term 1."""
    if expression.op in ("+", "-"):
        first, second = map(_summands, expression.args)
        sign = 1 if expression.op == "+" else -1
        return first + [(sign * coefficient, term) for coefficient, term in second]
    size, powers = _factors(expression)
    term = _product(powers)
    if term.op in ("+", "-"):
        return [(size * coefficient, inner) for coefficient, inner in _summands(term)]
    return [(size, term)]


def _factors(expression: Expr) -> tuple[float, Powers]:
    """An expression as a constant times a product of powers."""
    op, args = expression.op, expression.args
    if op == "constant":
        return expression.value, {}
    if op in ("+", "-"):
        return _over_common_denominator(_summands(expression))
    if op not in ("negative", "*", "/", "^", *_POWERS):
        return 1.0, {expression: 1}
    size, powers = _factors(args[0])
    if op == "negative":
        return -size, powers
    if op in ("*", "/"):
        other_size, others = _factors(args[1])
        sign = 1 if op == "*" else -1
        return size * other_size**sign, _multiplied(powers, others, sign)
    power = _POWERS.get(op, args[-1].value)
    if (size < 0 and power % 1) or abs(power * math.log10(abs(size))) > LARGEST_EXPONENT:
        return 1.0, {expression: 1}
    return size**power, _multiplied({}, powers, power)


def _over_common_denominator(summands: list[tuple[float, Expr]]) -> tuple[float, Powers]:
    """A sum as a factor: b / a + 1 becomes (a + b) / a."""
    parts = [(coefficient, _factors(term)[1]) for coefficient, term in summands]
    denominator: Powers = {}
    for _, powers in parts:
        denominator |= {base: power for base, power in powers.items() if power < 0 and not base.args}
    size, total = _sum([(coefficient, _product(_multiplied(powers, denominator, -1))) for coefficient, powers in parts])
    return size, {total: 1, **denominator}


def _multiplied(powers: Powers, others: Powers, power: float) -> Powers:
    """The first product, times the second raised to a power."""
    product = {base: powers.get(base, 0) + power * others.get(base, 0) for base in powers | others}
    return {base: own for base, own in product.items() if own}


def _product(powers: Powers) -> Expr:
    ordered = sorted(powers, key=_reading_order)
    above = [base ** powers[base] for base in ordered if powers[base] > 0]
    below = [base ** -powers[base] for base in ordered if powers[base] < 0]
    numerator = reduce(mul, above) if above else ONE
    return numerator / reduce(mul, below) if below else numerator


def _sum(summands: list[tuple[float, Expr]]) -> tuple[float, Expr]:
    """The summands as a factor times a sum whose first term has the coefficient 1."""
    ordered = sorted(summands, key=lambda part: (part[0] < 0, part[1] == ONE, _reading_order(part[1])))
    factor = ordered[0][0]
    signed = []
    for coefficient, term in ordered:
        size = rounded(abs(coefficient / factor), KEPT_DIGITS)
        signed.append((coefficient / factor > 0, constant(size) if term == ONE else scaled(size, term)))
    return factor, added(signed)


def _reading_order(term: Expr) -> tuple[bool, tuple[str, ...], float]:
    return bool(term.args), term.columns, term.shape_bits
