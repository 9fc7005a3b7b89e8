"""What each part of a relation costs, shown by which of two true relations has the higher merit.

One of the two takes a detour of `value` bits. It wins as long as that is less than what the other one pays.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from relations.thresholds.probes import ROWS, case, first_rows, threshold
from scipy.stats import laplace
from search_samples import amounts, pool_of, random

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import OPERATIONS, Expr, apply
from colsel_lint.relations.mapping import look_up
from colsel_lint.relations.propose.bins import fit_bins
from colsel_lint.relations.relation import Closeness, Support
from colsel_lint.relations.score import score

A, B, C = (Expr("column", name=name) for name in "abc")


def with_detour(term, bits):
    """The term, negated until it is longer by so many bits. A whole number of bits keeps its sign."""
    for _ in range(round(bits / OPERATIONS["negative"].bits)):
        term = apply("negative", term)
    return term


def equation(term, detour=0):
    return Equation(left="z", terms=(with_detour(term, detour),), coefficients=(1.0,))


def beats(one, other, pool):
    return score(one, pool, searched=3).merit > score(other, pool, searched=3).merit


@pytest.fixture(scope="module")
def products():
    a, b = random().integers(1, 1_000, (2, ROWS))
    return pool_of(a=a, b=b, z=a * b)


@threshold("expression.COLUMN_BITS", yes=6, no=8)
def test_the_cost_of_mentioning_a_column_again(products, value, expected):
    assert beats(equation(A * B, detour=value), equation(apply("max", A, A) * B), products) == expected


@threshold("relation.FIT_BITS[ROUNDED]", yes=1, no=3)
def test_the_cost_of_a_rounded_result(products, value, expected):
    rounded = replace(equation(A * B), fit=Closeness.ROUNDED)
    assert beats(equation(A * B, detour=value), rounded, products) == expected


@threshold("relation.FIT_BITS[ALL_ROUNDED]", yes=8, no=12)
def test_the_cost_of_rounded_sources(products, value, expected):
    rounded = replace(equation(A * B), fit=Closeness.ALL_ROUNDED)
    assert beats(equation(A * B, detour=value), rounded, products) == expected


@threshold("relation.FIT_BITS[APPROXIMATE]", yes=16, no=24)
def test_the_cost_of_an_approximation(products, value, expected):
    approximate = replace(equation(A * B), fit=Closeness.APPROXIMATE)
    assert beats(equation(A * B, detour=value), approximate, products) == expected


@threshold("score.EXCEPTION_BITS", yes=5, no=7)
def test_the_cost_of_three_exceptions(products, value, expected):
    with_exceptions = replace(equation(A * B), support=Support(failing=3))
    assert beats(equation(A * B, detour=value), with_exceptions, products) == expected


@threshold("score.NAME_BITS", yes=5, no=7)
def test_the_worth_of_a_name_that_sounds_computed(value, expected):
    a, b = amounts(2, ROWS)
    pool = pool_of(a=a, b=b, z=a * b, total=a * b)
    total = replace(equation(A * B, detour=value), left="total")
    assert beats(total, equation(A * B), pool) == expected


@threshold("score.EXACT_CONSTANT_WEIGHT", yes=1, no=2)
def test_the_cost_of_two_long_constants_in_an_exact_equation(value, expected):
    a, b = random().integers(1, 1_000, (2, ROWS))
    factor, offset = 1.23456789012, 0.987654321098
    pool = pool_of(a=a, b=b, c=(b - offset / a) / factor, z=a * b)
    in_other_units = replace(equation(A * C), coefficients=(factor,), intercept=offset)
    assert beats(equation(A * B, detour=value), in_other_units, pool) == expected


@threshold("expression.FITTED_POWER_BITS", yes=7, no=10)
def test_the_cost_of_a_fitted_exponent(value, expected):
    a = random().uniform(1, 10, ROWS)
    assert beats(equation(A**2.5, detour=value), equation((A**1.25) ** 2), pool_of(a=a, z=a**2.5)) == expected


@threshold("equation.EPOCH_BITS", yes=2, no=5)
def test_the_cost_of_counting_days_from_1970(value, expected):
    days = random().integers(1, 32, ROWS)
    pool = pool_of(a=pd.to_datetime(12_417 + days, unit="D"), z=days)
    from_epoch = replace(equation(pool.term("a")), intercept=-12_417.0)
    assert beats(equation(apply("day", A), detour=value), from_epoch, pool) == expected


@threshold("mapping.LOOKUP_BITS, mapping.BINS_BITS", yes=0.5, no=2)
def test_a_cut_is_a_little_shorter_than_a_list_of_levels(value, expected):
    a = np.arange(4_000) % 10
    pool = pool_of(a=a, z=a >= 5)
    number = with_detour(A, value)
    assert beats(fit_bins(pool, "z", number), look_up(pool.rows, "z", [A]), pool) == expected


@threshold("mapping.RECURRING_BITS", yes=0.5, no=2)
def test_a_list_is_a_little_shorter_than_cuts_between_which_a_level_recurs(value, expected):
    a = np.arange(4_000) % 12
    pool = pool_of(a=a, z=(a < 3) | (a >= 9))
    key = with_detour(A, value)
    assert beats(look_up(pool.rows, "z", [key]), fit_bins(pool, "z", A), pool) == expected


@threshold("mapping.CUT_BITS", yes=28, no=24)
def test_enough_rows_must_pay_for_the_place_of_a_cut(value, expected):
    pool = pool_of(a=np.arange(value) * 0.37, z=first_rows(value / 2, rows=value))
    assert score(fit_bins(pool, "z", A), pool, searched=3).is_strong == expected


@pytest.mark.parametrize("mean_error", [case("equation.LAPLACE_WIDTH", 0.3)])
def test_the_errors_of_an_approximation_cost_the_entropy_of_a_laplace_distribution(products, mean_error):
    approximate = replace(equation(A * B), fit=Closeness.APPROXIMATE, mean_error=mean_error)
    assert np.log(approximate.uncertainty(products.rows)) == pytest.approx(laplace(scale=mean_error).entropy())
