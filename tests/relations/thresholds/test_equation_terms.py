"""Which terms and constants an equation gets, and in which forms it is written."""

import numpy as np
import pandas as pd
from relations.thresholds.probes import ROWS, says, threshold
from search_samples import amounts, noise, numbered, pool_of, random, scope_of

from colsel_lint.relations.algebra import factored, solved_for
from colsel_lint.relations.equation import Equation, scaled
from colsel_lint.relations.equation_fit import fit_equation, term_values
from colsel_lint.relations.expression import Expr, apply, constant
from colsel_lint.relations.forms import scored_forms
from colsel_lint.relations.propose.sums import fit_sum

A, B, C, Z = (Expr("column", name=name) for name in "abcz")


def keeps_small_term(weight, error):
    a, b, c = random(4).uniform(1, 2, (3, ROWS))
    pool = pool_of(a=a, b=b, c=c, z=a * b + weight * c + noise(error, ROWS))
    equation = fit_equation(pool, "z", [A * B, C])
    return equation is not None and "c" in equation.sources


@threshold("equation_fit.LEAST_TERM_ERRORS", yes=0.015, no=0.0066)
def test_a_term_must_move_the_result_by_several_errors(value, expected):
    assert keeps_small_term(weight=value, error=0.002) == expected


@threshold("equation_fit.SINGLE_ERROR", yes=9e-6, no=4.5e-6)
def test_a_term_must_move_the_result_by_more_than_32_bit_arithmetic_does(value, expected):
    assert keeps_small_term(weight=value, error=1e-7) == expected


@threshold("equation_fit.LARGEST_INTERCEPT", yes=630.0, no=1_100.0)
def test_a_curve_may_not_imitate_a_line(value, expected):
    """The larger the scale, the closer the curve is to a line, and the larger its intercept."""
    a = random(2).uniform(0, 1, ROWS)
    pool = pool_of(a=a, z=value * np.expm1(a / value))
    assert bool(fit_equation(pool, "z", [apply("exp", A / value)])) == expected


@threshold("equation_fit.LARGEST_TERM", yes=0.7e150, no=1.4e150)
def test_a_row_is_fitted_only_if_the_square_of_its_term_cannot_overflow(value, expected):
    a, z = amounts(2)
    a[0] = value**0.5
    _, fitted, _ = term_values(pool_of(a=a, z=z), "z", [A**2], most=len(z))
    assert (len(fitted) == len(z)) == expected


@threshold("equation_fit.SAME_FACTOR", yes=0.07, no=0.13)
def test_two_dates_with_nearly_opposite_coefficients_are_fitted_as_a_duration(value, expected):
    start, end = random(4).integers(0, 9_000, (2, ROWS))
    dates = {"start": pd.to_datetime(start, unit="D"), "end": pd.to_datetime(end, unit="D")}
    pool = pool_of(**dates, z=(end - (1 - value) * start) / 7)
    equation = fit_equation(pool, "z", [pool.term("start"), pool.term("end")])
    assert (equation is None or len(equation.terms) == 1) == expected


@threshold("equation_fit.CALENDAR_UNITS", yes=[365.25, 365, 30.4375], no=[365.2, 30.44])
def test_an_age_is_stated_in_the_usual_units_of_the_calendar(value, expected):
    born, seen = random(4).integers(0, 9_000, (2, ROWS))
    seen += 12_000
    dates = {"born": pd.to_datetime(born, unit="D"), "seen": pd.to_datetime(seen, unit="D")}
    assert says(rf"z = \(seen − born\) / {value},", dates | {"z": (seen - born) // value}) == expected


@threshold("equation.LONG_CONSTANT", yes=8, no=11)
def test_dividing_by_a_fraction_must_save_several_digits(value, expected):
    fraction = float("0." + "7" * value)
    assert (scaled(1 / fraction, A).op == "/") == expected


@threshold("equation.WRITTEN_AS_DIVISION", yes=[0.5, 0.1, 0.01, 0.001], no=[0.2, 0.05, 0.02, 0.002])
def test_only_the_usual_factors_are_written_as_divisions(value, expected):
    assert (scaled(value, A).op == "/") == expected


@threshold("expression.LARGEST_INTEGER", yes=7e8, no=1.4e9)
def test_a_large_constant_stays_a_float_in_code(value, expected):
    product = pd.DataFrame({"a": [3]}).eval((constant(value) * A).code())
    assert pd.api.types.is_integer_dtype(product) == expected


@threshold("algebra.LARGEST_EXPONENT", yes=1e12, no=1e20)
def test_a_constant_is_taken_out_of_a_power_unless_it_would_become_huge(value, expected):
    equation = Equation(left="z", terms=(A**0.5,), coefficients=(value,))
    assert (solved_for(equation, "a", Z) == [Z**2]) == expected


@threshold("algebra.KEPT_DIGITS", yes=1e-13, no=1e-9)
def test_coefficients_that_differ_only_by_float_error_are_one_factor(value, expected):
    equation = Equation(left="z", terms=(A / C, B / C), coefficients=(1.0, 1 + value))
    assert (factored(equation) == [(A + B) / C]) == expected


@threshold("forms.MOST_DIRECTIONS", yes=6, no=7)
def test_only_a_short_sum_is_solved_for_each_of_its_parts(value, expected):
    parts = numbered(amounts(value))
    scope = scope_of(**parts, z=sum(parts.values()))
    forms = scored_forms(fit_sum(scope.pool, "z", list(parts)), scope, set())
    assert ({form.relation.left for form in forms} == {"z", *parts}) == expected


@threshold("forms.MOST_RESCUED_CONSTANTS", yes=2, no=3)
def test_a_rejected_equation_is_tried_in_other_forms_if_it_has_few_constants(value, expected):
    scope = scope_of(**dict(zip("abcz", amounts(4), strict=True)))
    rejected = Equation(left="z", terms=(A, B, C)[:value], coefficients=(2.0, 3.0, 4.0)[:value])
    tried = set()
    scored_forms(rejected, scope, tried)
    assert any(left == "a" for left, _ in tried) == expected
