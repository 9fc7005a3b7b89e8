"""Whether an equation holds exactly, to rounding or approximately."""

import numpy as np
from relations.thresholds.probes import ROWS, alternating, first_rows, has_equation, says, threshold
from search_samples import amounts, noise, numbered, pool_of, random

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation


@threshold("equation.FLOAT_ERROR", yes=1.4e-12, no=2.8e-12)
def test_a_row_may_miss_by_the_float_error_of_both_sides(value, expected):
    (a,) = amounts(1)
    pool = pool_of(a=a, z=a * (1 + value))
    _, failing = Equation(left="z", terms=(pool.term("a"),), coefficients=(1.0,)).judge(pool.rows)
    assert (not failing.any()) == expected


def sum_with_tiny_errors(size):
    a, b = random(2).normal(0, 1, (2, ROWS))
    return {"a": a, "b": b, "z": a + b + random(3).uniform(-size, size, ROWS)}


@threshold("tolerances.NEGLIGIBLE_TERM", yes=9.3e-10, no=1.6e-9)
def test_a_sum_with_negligible_errors_is_exact(value, expected):
    assert says("b on all", sum_with_tiny_errors(value)) == expected


@threshold("tolerances.NEGLIGIBLE_ERROR", yes=2.4e-6, no=4.2e-6)
def test_tiny_errors_always_count_as_rounding(value, expected):
    assert says("to rounding", sum_with_tiny_errors(value)) == expected


def product_that_misses(steps, share, factor, decimals):
    """A rounded product, except that a share of the rows is off by so many steps."""
    a, b = amounts(2, ROWS)
    misses = first_rows(share * ROWS) * alternating(steps / 10**decimals)
    return {"a": a, "b": b, "z": (factor * a * b + misses).round(decimals)}


@threshold("equation.ROUNDING_SLACK", yes=0.12, no=0.18)
def test_a_row_may_miss_by_a_little_more_than_half_a_step(value, expected):
    columns = product_that_misses(steps=value, share=0.05, factor=1, decimals=0)
    assert says("rounding, on all", columns) == expected


@threshold("tolerances.NEAR_MISS", yes=3.2, no=1.4)
def test_typos_miss_by_far(value, expected):
    columns = product_that_misses(steps=value, share=0.04, factor=0.73, decimals=2)
    assert says("to rounding", columns) == expected


@threshold("tolerances.MOST_NEAR_MISSES_IF_FITTED", yes=0.003, no=0.0066)
def test_a_fitted_factor_may_leave_hardly_any_near_misses(value, expected):
    columns = product_that_misses(steps=1.5, share=value, factor=0.73, decimals=2)
    assert says("to rounding", columns) == expected


@threshold("tolerances.MOST_NEAR_MISSES", yes=0.014, no=0.027)
def test_plain_weights_may_leave_a_few_near_misses(value, expected):
    a, b = random(2).uniform(1, 10, (2, ROWS))
    misses = first_rows(value * ROWS) * alternating(0.015)
    assert says("to rounding", {"a": a, "b": b, "z": (3 * a + 7 * b + misses).round(2)}) == expected


@threshold("tolerances.MOST_VARIANCE", yes=0.03, no=0.11)
def test_errors_may_not_vary_much_more_than_those_of_rounding(value, expected):
    parts = random(2).uniform(0, 50, (8, ROWS))
    total = parts.sum(axis=0) + noise(value, ROWS)
    assert says("to rounding", numbered(parts.round(1)) | {"z": total.round(1)}) == expected


@threshold("tolerances.LEAST_VARIANCE", yes=0.17, no=0.11)
def test_counts_that_were_rounded_are_often_off_by_one(value, expected):
    a, b = (amounts(2, ROWS) * 50).round()
    misses = first_rows(value * ROWS) * alternating(1)
    assert says("to rounding", {"a": a, "b": b, "z": a + b + misses}) == expected


@threshold("tolerances.MOST_STILL_FAILING", yes=11, no=23)
def test_rounding_must_explain_a_good_part_of_the_failing_rows(value, expected):
    a, b = amounts(2, ROWS)
    rounding, typos = 0.001 * first_rows(12), 5 * first_rows(value)[::-1]
    assert says("to rounding", {"a": a, "b": b, "z": a + b + rounding + typos}) == expected


def noisy_product(errors):
    a, b = amounts(2, len(errors))
    return {"a": a, "b": b, "z": a * b + errors}


@threshold("tolerances.LOOSEST_APPROXIMATION", yes=0.89, no=1.6)
def test_an_approximate_equation_must_be_close(value, expected):
    assert has_equation(noisy_product(noise(value, ROWS))) == expected


@threshold("tolerances.FEWEST_APPROXIMATE_ROWS", yes=80, no=45)
def test_an_approximate_equation_needs_enough_rows(value, expected):
    assert has_equation(noisy_product(noise(0.2, rows=value))) == expected


@threshold("tolerances.MARGIN_ERRORS", yes=1.0, no=1.8)
def test_a_row_of_an_approximate_equation_may_miss_by_several_usual_errors(value, expected):
    errors = np.where(first_rows(1), value, noise(0.2, ROWS))
    assert says("z is close to a × b .* on all", noisy_product(errors)) == expected


@threshold("equation_fit.LOOSEST_FIT", yes=0.3, no=0.55)
def test_rounding_may_be_only_so_coarse_against_the_spread(value, expected):
    a = noise(1 / value, ROWS)
    pool = pool_of(a=a, z=a.round())
    assert bool(fit_equation(pool, "z", [pool.term("a")])) == expected
